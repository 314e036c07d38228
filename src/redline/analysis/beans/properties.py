"""Questions about the classes that hold values."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.findings import Message, Note, Span
from redline.program.facts import FileFacts
from redline.program.properties import property_named
from redline.program.resolver import Resolver
from redline.program.shapes import span_of
from redline.program.symbols import DeclaredType, Property, ResolvedType
from redline.program.walking import names_any
from redline.rules.messages import hint


def declared_in(resolved: ResolvedType | None) -> Iterator[DeclaredType]:
    """The project's types in `resolved` and in its arguments."""
    if resolved is not None:
        if resolved.declared:
            yield resolved.declared
        for argument in resolved.arguments:
            yield from declared_in(argument)


def is_fully_known(resolver: Resolver, resolved: ResolvedType | None) -> bool:
    """Whether all its properties can be listed: no superclass is a library's, and none is half-written."""
    declared = resolved.declared if resolved else None
    if declared is None or declared.declaration.kind not in ("class", "record"):
        return False
    for each in resolver.lineage(declared):
        if resolver.file(each.path).facts.damaged_lines:
            return False
        if each.declaration.has_superclass:
            parent = resolver.supertypes(each.as_type())[:1]
            if any(
                not one.declared and one.simple_name not in KNOWLEDGE.empty_superclasses for one in parent
            ):
                return False
    return True


def has_property(resolver: Resolver, resolved: ResolvedType, name: str) -> bool:
    """In `resolved`, or in a subclass that could stand in its place."""
    if find_property(resolver, resolved, name):
        return True
    subtypes = resolver.subtypes(resolved.declared) if resolved.declared else []
    return any(find_property(resolver, subtype.as_type(), name) for subtype in subtypes)


def find_property(resolver: Resolver, resolved: ResolvedType, name: str) -> Property | None:
    return property_named(resolver.properties(resolved), name)


def missing_step(resolver: Resolver, start: ResolvedType | None, names: list[str]) -> "Absence | None":
    """The first of a path of properties that surely does not exist."""
    for name in names:
        if start is None or start.declared is None:
            return None
        found = find_property(resolver, start, name)
        if found is None:
            is_sure = is_fully_known(resolver, start) and not has_property(resolver, start, name)
            return Absence(start.declared, name) if is_sure else None
        start = found.type
    return None


class Absence(Struct, frozen=True):
    """A property that a class does not have."""

    owner: DeclaredType
    name: str

    def evidence(self) -> Note:
        message = Message.shared("`$OWNER` has no `$NAME`", owner=self.owner.name, name=self.name)
        return Note(self.owner.path, self.owner.declaration.line, message)

    def hint(self, resolver: Resolver) -> Message | str:
        return hint(self.name, resolver.properties(self.owner.as_type()))


def spans_of(resolver: Resolver, declared: DeclaredType) -> tuple[Span, ...]:
    """Where a class and its ancestors are declared."""
    return tuple(span_of(each.path, each.declaration) for each in resolver.lineage(declared))


def files_handling(resolver: Resolver, classes: list[DeclaredType], among: Collection[str]) -> list[str]:
    """The files that name one of `classes`, or can get an object of it from a method or a field."""
    index = resolver.index
    names = {each.name for each in classes}
    naming = (
        [path for path in index.mentioning_any(names, ("java",)) if not index.is_test(path)] if among else []
    )
    paths = set(naming).intersection(among)
    for words in {words for path in naming for words in _suppliers(resolver.file(path).facts, names)}:
        paths.update(index.mentioning(*words, languages=("java",), among=among))
    return sorted(paths)


def _suppliers(facts: FileFacts, names: set[str]) -> Iterator[tuple[str, ...]]:
    """The words with which another file could get an object of such a class from this file's types."""
    for function in facts.functions:
        if function.owner and "private" not in function.modifiers and names_any(function.returns, names):
            yield (function.owner, function.name)
    for declared in facts.types:
        held = (*declared.supertypes, *[field.type for field in declared.fields])
        if any(names_any(each, names) for each in held):
            yield (declared.name,)
