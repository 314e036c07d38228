"""The fields of a class that nothing in the program gives a value."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from redline.analysis.beans.copies import Copies, Copy
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.properties import declared_in, files_handling, has_property, is_fully_known
from redline.analysis.beans.uses import ANY_COLUMN, Origin, Uses, column_of
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType, Property, enclosing, shared_directories
from redline.program.walking import annotation_named, receiver_of, walk


class Unfilled(Struct, frozen=True):
    field: Property
    origins: list[Origin]


class Filling:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._resolver = index.resolver
        self._copies = index.shared(Copies)
        self._uses: dict[str, Uses] = {}
        self._holders: dict[DeclaredType, list[DeclaredType]] = {}

    def unfilled(self, view: DeclaredType) -> list[Unfilled]:
        """The fields of `view` that stay empty, wherever its objects are made."""
        resolver = self._resolver
        fields = [each for each in resolver.properties(view.as_type()).values() if each.owner is view]
        fields = [each for each in fields if _needs_value(each)]
        if not fields or not is_fully_known(resolver, view.as_type()):
            return []
        family = [view, *resolver.subtypes(view)]
        related = {*family, *resolver.lineage(view)}
        # Most fields are explained by the first copy or setter, so those are tried before anything costly.
        for path in self._makers_first(view, self._naming(family, "java")):
            copies = [each for each in self._copies.in_file(path) if each.target.declared in related]
            fields = [each for each in fields if not any(self._fills(copy, each.name) for copy in copies)]
            fields = [each for each in fields if not self._is_written_in(path, each, related)]
            if not fields:
                return []
        return [
            each
            for each in self._not_filled_otherwise(fields, family)
            if not self._is_written_elsewhere(each.field, family)
        ]

    def _makers_first(self, view: DeclaredType, paths: list[str]) -> Iterator[str]:
        """Many files use a class and few make its objects, which their text shows before they are parsed."""
        cues = (
            f"{view.name}.class",
            f"new {view.name}",
            f"{view.name}.builder",
            f"{view.name}::new",
            "mapstruct",
        )
        users = []
        for path in sorted(paths, key=lambda path: -shared_directories(path, view.path)):
            text = self._index.text(path)
            if any(cue in text for cue in cues):
                yield path
            else:
                users.append(path)
        yield from users

    def _not_filled_otherwise(self, fields: list[Property], family: list[DeclaredType]) -> list[Unfilled]:
        relatives = []
        for relative in self._with_holders(family):
            if not KNOWLEDGE.only_describe(relative.declaration.annotations):
                return []
            relatives.append(relative)
        origins: list[Origin] = []
        for path in self._naming(relatives, "java", "xml"):
            uses = self._uses_in(path)
            columns = {column for member in family for column in uses.columns.get(member, ())}
            if (
                not uses.opaque.isdisjoint(relatives)
                or not uses.complete.isdisjoint(family)
                or ANY_COLUMN in columns
            ):
                return []
            fields = [
                each for each in fields if column_of(each.name) not in columns and each.name not in uses.named
            ]
            origins += [origin for member in family for origin in uses.origins.get(member, ())]
        copies = [origin.copy for origin in origins if origin.copy]
        empty = [each for each in fields if not any(self._fills(copy, each.name) for copy in copies)]
        return [Unfilled(each, origins) for each in empty] if origins else []

    def _naming(self, classes: Iterable[DeclaredType], *languages: str) -> list[str]:
        names = {each.declaration.name.partition(".")[0] for each in classes}
        aliases = {name[0].lower() + name[1:] for name in names} if "xml" in languages else ()
        paths = self._index.mentioning_any(names, languages) + self._index.mentioning_any(aliases, ("xml",))
        return [path for path in dict.fromkeys(paths) if not self._index.is_test(path)]

    def _uses_in(self, path: str) -> Uses:
        if path not in self._uses:
            self._uses[path] = Uses(self._resolver, path, self._copies.in_file(path))
        return self._uses[path]

    def _fills(self, copy: Copy, name: str) -> bool:
        resolver = self._resolver
        return name in copy.handled or any(
            source is None or has_property(resolver, source, name) or not is_fully_known(resolver, source)
            for source in copy.sources
        )

    def _with_holders(self, family: list[DeclaredType]) -> Iterator[DeclaredType]:
        """`family` and the classes that hold its objects, and may be filled with them."""
        relatives, seen = list(family), set(family)
        for held in relatives:
            yield held
            fresh = [each for each in self._holders_of(held) if each not in seen]
            seen.update(fresh)
            relatives += fresh

    def _holders_of(self, held: DeclaredType) -> list[DeclaredType]:
        if held not in self._holders:
            resolver = self._resolver
            holders = [
                declared
                for path in self._naming([held], "java")
                for declared in resolver.types_in(path)
                if not annotation_named(declared.declaration.annotations, *KNOWLEDGE.component_annotations)
                for field in declared.declaration.fields
                if field.type and held in declared_in(resolver.resolve_type(field.type, path, declared))
            ]
            family = [each for holder in holders for each in (holder, *resolver.subtypes(holder))]
            self._holders[held] = list(dict.fromkeys(family))
        return self._holders[held]

    def _is_written_elsewhere(self, field: Property, family: list[DeclaredType]) -> bool:
        """In a file that gets the object from elsewhere, and so need not name its class."""
        setting = [
            path
            for path in self._index.mentioning_any(_setters(field), ("java",))
            if not self._index.is_test(path)
        ]
        related = {*family, *self._resolver.lineage(field.owner)}
        paths = files_handling(self._resolver, list(related), set(setting))
        return any(self._is_written_in(path, field, related) for path in paths)

    def _is_written_in(self, path: str, field: Property, related: set[DeclaredType]) -> bool:
        """By a setter, a builder or an assignment; one on an object of unknown type counts."""
        resolver = self._resolver
        file = resolver.file(path)
        for name in (*_setters(field), field.name):
            for site in file.call_sites.get(name, ()):
                scope, call = resolver.scope(site.caller), site.call
                gives_value = isinstance(call, ir.Call) and (
                    call.arguments or id(call.callee) in scope.locals.references
                )
                if isinstance(call, ir.Call) and gives_value and _may_be(scope, receiver_of(call), related):
                    return True
        can_assign = path == field.path or not (field.field and "private" in field.field.modifiers)
        return can_assign and any(_assigns(resolver.scope(each), field, related) for each in file.functions)


def _setters(field: Property) -> set[str]:
    stem = field.name[:1].upper() + field.name[1:]
    return {f"set{stem}", f"set{field.name}", f"with{stem}", f"set{stem.removeprefix('Is')}"}


def _needs_value(field: Property) -> bool:
    """A plain field with no initial value, whose getter computes nothing."""
    if field.field is None or field.field.value is not None or not KNOWLEDGE.only_describe(field.annotations):
        return False
    if annotation_named(field.annotations, "JsonIgnore") or "transient" in field.field.modifiers:
        return False
    match field.getter.function.body if field.getter else None:
        case None | (ir.Jump(value=ir.Name() | ir.Member(owner=ir.Name(name="this"))),):
            return field.is_readable
    return False


def _may_be(scope: Scope, target: ir.Expression | None, classes: set[DeclaredType]) -> bool:
    """Whether `target`, or else the current object, may be one of `classes` or a builder of one."""
    if target is None:
        return scope.function.owner in classes
    known = scope.type_of(target)
    if known is None or known.declared in classes:
        return True
    return known.simple_name.endswith("Builder") and (
        not known.arguments or known.arguments[0].declared in classes
    )


def _assigns(scope: Scope, field: Property, related: set[DeclaredType]) -> bool:
    """Whether the function assigns the field, other than as its plain setter."""
    if scope.function is field.setter:
        return False
    for node in walk(scope.function.function.body):
        match node:
            case ir.Assign(target=ir.Member(name=field.name, owner=owner)) if _may_be(scope, owner, related):
                return True
            case ir.Assign(target=ir.Name(name=field.name) as target) if scope.local(target) is None:
                if not related.isdisjoint(enclosing(scope.function.owner)):
                    return True
    return False
