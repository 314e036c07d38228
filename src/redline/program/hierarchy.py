"""What names mean across files: declarations, their members, and which type extends which."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from msgspec.structs import replace

from redline.program.declarations import DeclaredFile
from redline.program.facts import CONSTRUCTOR, FileFacts
from redline.program.files import Files
from redline.program.ir import TypeName
from redline.program.recursion import Recursion
from redline.program.semantics import Semantics
from redline.program.symbols import (
    LIBRARY,
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    Meaning,
    Module,
    Property,
    ResolvedType,
    type_parameters_of,
)
from redline.program.walking import last_name

Bindings = Mapping[str, ResolvedType]


class Names(ABC):
    """A language's rules for what is named outside the bodies of functions."""

    languages: ClassVar[tuple[str, ...]]
    """Those whose files can use each other's declarations."""
    wrappers: ClassVar[tuple[str, ...]] = ()
    """Types that resolve to their argument, as a pointer does to what it points to."""
    semantics: ClassVar[Semantics]
    library_path: ClassVar[str] = LIBRARY
    """Stands for the `library_types.txt` in the language's folder; its extension tells the language."""
    boxes: ClassVar[Mapping[str, str]] = {}
    """The class that stands for each type which is no object."""

    def __init__(self, resolver: Hierarchy) -> None:
        self._resolver = resolver

    @abstractmethod
    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        """What a name that is not local stands for; None if nothing declares or imports it."""

    @abstractmethod
    def type_named(self, name: str, path: str, inside: DeclaredType | None) -> ResolvedType: ...

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return None

    def module_named(self, name: str, path: str) -> Meaning | None:
        """What loading a module by its name gives, as `require` does."""
        return None

    def variable_named(
        self, dotted_name: str, path: str, inside: DeclaredType | None
    ) -> DeclaredVariable | None:
        found = self.meaning(dotted_name, path, inside)
        return found if isinstance(found, DeclaredVariable) else None

    def is_fixed(self, declared: DeclaredVariable) -> bool:
        """Whether a variable keeps its first value."""
        return not {"final", "const", "readonly"}.isdisjoint(declared.variable.modifiers)

    def overrides(self, method: DeclaredFunction, other: DeclaredFunction) -> bool:
        """For a method and its namesake in a supertype."""
        return True

    def owner_elsewhere(self, name: str, path: str) -> DeclaredType | None:
        """The type of a method that is declared in another file than its type."""
        return None

    def method_files(self, declared: DeclaredType, name: str = "") -> list[str]:
        """The files that may hold a type's own methods, or those with this name."""
        return [declared.path]

    def implementers(self, declared: DeclaredType, method: str = "") -> list[DeclaredType] | None:
        """Where types do not name their interfaces: all subtypes, or those with a body for `method`."""
        return None

    def implemented(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        """The methods that it implements, of interfaces that its type does not name."""
        return []

    def calling_files(self, function: DeclaredFunction) -> list[str] | None:
        """The files that may call it, where the language's rules of visibility tell."""
        return None

    def files_seeing(self, path: str, among: list[str]) -> list[str]:
        """Those of `among` that may use what `path` declares at its top, also through re-exports."""
        index, reached = self._resolver.index, [path]
        seen = {path}
        for module in reached:
            importers = self.possible_importers(module)
            if importers is None or len(seen) + len(importers) > len(among):
                return among
            index.prefetch(importers)
            fresh = [each for each in importers if each not in seen]
            seen.update(fresh)
            reached += [each for each in fresh if self.exports_from(each, module)]
        return [each for each in among if each in seen]

    def possible_importers(self, path: str) -> list[str] | None:
        """Found without parsing; None if any file may use it."""
        return None

    def exports_from(self, path: str, module: str) -> bool:
        """Whether importing `path` may give something of `module`."""
        return True

    def accessor_names(self, declared: DeclaredVariable) -> list[str]:
        """The names by which other files read a variable."""
        return [declared.variable.name]

    def library(self) -> DeclaredFile:
        """The signatures of common library types."""
        return self._resolver.file(self.library_path)

    def other_names(self, name: str, path: str) -> set[tuple[str, str]]:
        """The names, each with its file, under which what `path` calls `name` may be imported or exported."""
        index = self._resolver.index
        return {
            (each.alias, other)
            for other in {path, *index.renaming(name, self.languages)}
            for each in self._resolver.file(other).facts.imports
            if each.name == name and each.alias != name and (other == path or name != "default")
        }

    def own_properties(self, owner: DeclaredType, bindings: Bindings) -> list[Property]:
        resolve = self._resolver.resolve_type
        return [
            Property(
                name=field.name,
                type=resolve(field.type, owner.path, owner, bindings) if field.type else None,
                owner=owner,
                line=field.line,
                field=field,
                is_readable=True,
                is_writable="final" not in field.modifiers,
            )
            for field in owner.declaration.fields
            if "static" not in field.modifiers
        ]


class Hierarchy(ABC):
    def __init__(self, index: Files) -> None:
        self.index = index
        self.recursion = Recursion()
        self._files: dict[str, DeclaredFile] = {}
        self._supertypes: dict[ResolvedType, list[ResolvedType]] = {}
        self._subtypes: dict[DeclaredType, list[DeclaredType]] = {}
        self._implementations: dict[tuple[DeclaredFunction, DeclaredType], list[DeclaredFunction]] = {}
        self._properties: dict[ResolvedType, dict[str, Property]] = {}

    @abstractmethod
    def names(self, path: str) -> Names:
        """Those of the file's language."""

    def file(self, path: str) -> DeclaredFile:
        """A file without facts declares nothing; `Index.failures` says why it has none."""
        if path not in self._files:
            is_library = path.startswith(LIBRARY) and path not in self.index.snapshot
            facts = self._library_facts(path) if is_library else self.index.facts(path)
            self._files[path] = DeclaredFile(
                path,
                facts or FileFacts(language=""),
                lambda name: self.names(path).owner_elsewhere(name, path),
            )
        return self._files[path]

    def types_in(self, path: str) -> list[DeclaredType]:
        return list(self.file(path).types.values())

    def functions_in(self, path: str) -> list[DeclaredFunction]:
        return self.file(path).functions

    def function_at(self, path: str, line: int) -> DeclaredFunction | None:
        """The innermost function around a line."""
        return self.file(path).function_at(line)

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None = None) -> Meaning | None:
        """What a name that is not local stands for; None if nothing declares or imports it."""
        return self.names(path).meaning(dotted_name, path, inside)

    def resolve_type(
        self,
        written: TypeName | str,
        path: str,
        inside: DeclaredType | DeclaredFunction | None = None,
        bindings: Bindings | None = None,
    ) -> ResolvedType:
        """The type that `written` means at a place, with the type parameters in `bindings` replaced."""
        written = TypeName(written) if isinstance(written, str) else written
        if bindings and written.name in bindings:
            return bindings[written.name]
        if written.name in type_parameters_of(inside):
            return ResolvedType(written.name, is_variable=True)
        if written.arguments and written.name in self.names(path).wrappers:
            return self.resolve_type(written.arguments[0], path, inside, bindings)
        owner = inside.owner if isinstance(inside, DeclaredFunction) else inside
        found = self.names(path).type_named(written.name, path, owner)
        if not written.arguments:
            return found
        if written.name == "{}":
            properties = [
                ResolvedType(each.name, (self.resolve_type(each.arguments[0], path, inside, bindings),))
                for each in written.arguments
            ]
            return ResolvedType("{}", tuple(properties))
        arguments = [self.resolve_type(argument, path, inside, bindings) for argument in written.arguments]
        return ResolvedType(found.name, tuple(arguments), found.declared)

    def definition(self, resolved: ResolvedType) -> DeclaredType | None:
        """Its declaration, or else what is known of a Java library's type."""
        return resolved.declared or self._library_type(resolved)

    def bindings(self, resolved: ResolvedType) -> dict[str, ResolvedType]:
        """What each type parameter stands for in `resolved`."""
        definition = self.definition(resolved) if resolved.arguments else None
        names = definition.declaration.type_parameters if definition else ()
        return dict(zip(names, resolved.arguments, strict=False))

    def supertypes(self, resolved: ResolvedType) -> list[ResolvedType]:
        """Every ancestor, the nearest first, with its type arguments as `resolved` gives them."""
        if resolved not in self._supertypes:
            self._supertypes[resolved] = []
            lineage = [resolved]
            seen = {resolved.name}
            for each in lineage:
                for parent in self._parents(each):
                    if parent.name not in seen:
                        seen.add(parent.name)
                        lineage.append(parent)
            self._supertypes[resolved] = lineage[1:]
        return self._supertypes[resolved]

    def ancestor(self, resolved: ResolvedType, *names: str) -> ResolvedType | None:
        """`resolved` or its nearest ancestor with one of these names, simple or qualified."""
        if resolved.name in names or resolved.simple_name in names:
            return resolved
        return next(
            (each for each in self.supertypes(resolved) if each.name in names or each.simple_name in names),
            None,
        )

    def is_subtype(self, resolved: ResolvedType | None, *names: str) -> bool:
        return resolved is not None and self.ancestor(resolved, *names) is not None

    def lineage(self, declared: DeclaredType) -> list[DeclaredType]:
        """`declared` and those of its ancestors that the project declares."""
        ancestors = self.supertypes(declared.as_type()) if declared.declaration.supertypes else []
        return [declared, *[each.declared for each in ancestors if each.declared]]

    def spellings(self, name: str, path: str) -> set[str]:
        """`name`, which `path` declares at its top, and whatever imports and exports may rename it to."""
        found = [(name, path)]
        seen = set(found)
        for each in found:
            found += (fresh := self.names(path).other_names(*each) - seen)
            seen |= fresh
        return {spelling for spelling, _ in found if spelling}

    def subtypes(self, declared: DeclaredType) -> list[DeclaredType]:
        """Every type of the project that extends or implements `declared`, however indirectly."""
        if (implementers := self.names(declared.path).implementers(declared)) is not None:
            return implementers
        family = {declared: None}
        pending = [declared]
        while pending:
            children = [child for child in self._children(pending.pop()) if child not in family]
            family |= dict.fromkeys(children)
            pending += children
        return list(family)[1:]

    def methods(self, declared: DeclaredType) -> list[DeclaredFunction]:
        """Its own, constructors included."""
        paths = self.names(declared.path).method_files(declared)
        return [each for path in paths for each in self.file(path).functions_of(declared)]

    def own_methods_named(self, declared: DeclaredType, name: str) -> list[DeclaredFunction]:
        found: list[DeclaredFunction] = []
        for path in self.names(declared.path).method_files(declared, name):
            if methods := self.file(path).methods.get(declared):
                found += methods.get(name, ())
        return found

    def methods_named(self, declared: DeclaredType, name: str) -> list[DeclaredFunction]:
        """Its own first, then the inherited ones that those do not override."""
        found: list[DeclaredFunction] = []
        for owner in [declared] if name == CONSTRUCTOR else self.lineage(declared):
            candidates = self.own_methods_named(owner, name)
            found += [each for each in candidates if not any(self._overrides(known, each) for known in found)]
        return found

    def field_named(self, declared: DeclaredType, name: str) -> DeclaredVariable | None:
        """Its own or an inherited one, static or not."""
        fields = (self.file(owner.path).variables(owner).get(name) for owner in self.lineage(declared))
        return next(filter(None, fields), None)

    def variable_named(
        self, dotted_name: str, path: str, inside: DeclaredType | None
    ) -> DeclaredVariable | None:
        """The field or top-level variable that a name such as `LIMIT` or `Paging.LIMIT` means."""
        return self.names(path).variable_named(dotted_name, path, inside)

    def properties(self, resolved: ResolvedType) -> dict[str, Property]:
        """The instance fields and accessors of a project's type by name, the inherited ones first."""
        if resolved not in self._properties:
            found: dict[str, Property] = {}
            for each in reversed([resolved, *self.supertypes(resolved)]):
                for own in self._own_properties(each):
                    found[own.name] = _overriding(own, found[own.name]) if own.name in found else own
            self._properties[resolved] = found
        return self._properties[resolved]

    def implementations(
        self, method: DeclaredFunction, below: DeclaredType | None = None
    ) -> list[DeclaredFunction]:
        """The methods with a body that a subtype runs in its place; given `below`, a subtype of that."""
        is_fixed = not {"static", "private", "final"}.isdisjoint(method.function.modifiers)
        if method.owner is None or is_fixed or method.name == CONSTRUCTOR:
            return []
        below = below or method.owner
        if (method, below) not in self._implementations:
            types = [below, *self._types_running(method, below)]
            found = dict.fromkeys(each for owner in types for each in self.methods_named(owner, method.name))
            self._implementations[method, below] = [
                each
                for each in found
                if each.function.body is not None
                and each.owner is not method.owner
                and self._overrides(each, method)
            ]
        return self._implementations[method, below]

    def overridden(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        if method.owner is None or method.name == CONSTRUCTOR:
            return []
        ancestors = self.lineage(method.owner)[1:]
        candidates = [each for owner in ancestors for each in self.own_methods_named(owner, method.name)]
        named = [
            each
            for each in candidates
            if "final" not in each.function.modifiers and self._overrides(method, each)
        ]
        return list(dict.fromkeys([*named, *self.names(method.path).implemented(method)]))

    def _types_running(self, method: DeclaredFunction, below: DeclaredType) -> list[DeclaredType]:
        """The subtypes that may have a version of their own, found by reading the fewer files."""
        names = self.names(method.path)
        if (implementers := names.implementers(below, method.name)) is not None:
            return implementers
        if method.function.body is not None and below not in self._subtypes:
            paths = self.index.mentioning(method.name, languages=names.languages)
            if len(paths) < len(self.index.extending(below.name, names.languages)):
                types = [each for path in paths for each in self.types_in(path)]
                own = [each for each in types if self.own_methods_named(each, method.name)]
                return [each for each in own if below in self.lineage(each)]
        return self.subtypes(below)

    def _parents(self, resolved: ResolvedType) -> list[ResolvedType]:
        definition = self.definition(resolved)
        if definition is None:
            return []
        own_variables = dict(
            zip(definition.declaration.type_parameters, definition.as_type().arguments, strict=True)
        )
        bindings = own_variables | self.bindings(resolved)
        return [
            self.resolve_type(written, definition.path, definition.outer, bindings)
            for written in definition.declaration.supertypes
        ]

    def _children(self, declared: DeclaredType) -> list[DeclaredType]:
        if declared not in self._subtypes:
            languages = self.names(declared.path).languages
            spellings = self.spellings(declared.name, declared.path)
            paths = sorted({path for name in spellings for path in self.index.extending(name, languages)})
            self.index.prefetch(paths)
            self._subtypes[declared] = [
                each
                for path in paths
                for each in self.types_in(path)
                if any(last_name(written.name) in spellings for written in each.declaration.supertypes)
                and any(parent.declared is declared for parent in self._parents(each.as_type()))
            ]
        return self._subtypes[declared]

    def _overrides(self, method: DeclaredFunction, other: DeclaredFunction) -> bool:
        return self.names(method.path).overrides(method, other)

    def _own_properties(self, resolved: ResolvedType) -> list[Property]:
        owner = resolved.declared
        return self.names(owner.path).own_properties(owner, self.bindings(resolved)) if owner else []

    @abstractmethod
    def _library_facts(self, path: str) -> FileFacts | None: ...

    @abstractmethod
    def _library_type(self, resolved: ResolvedType) -> DeclaredType | None: ...


def _overriding(own: Property, inherited: Property) -> Property:
    """One property of a subclass's and its superclass's, which may each have a part of it."""
    return replace(
        own if own.field or not inherited.field else inherited,
        getter=own.getter or inherited.getter,
        setter=own.setter or inherited.setter,
        is_readable=own.is_readable or inherited.is_readable,
        is_writable=own.is_writable or inherited.is_writable,
    )
