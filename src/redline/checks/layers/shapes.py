"""Questions about the classes that hold values."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from redline.checks.edits import declarations
from redline.checks.layers.knowledge import KNOWLEDGE
from redline.checks.program import Program
from redline.errors import did_you_mean
from redline.findings import Evidence, Hit, Span
from redline.program.facts import FileFacts, Function, TypeDeclaration
from redline.program.properties import property_named
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredType, Property, ResolvedType
from redline.program.walking import annotation_named, names_any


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

    def evidence(self) -> Evidence:
        return Evidence(
            self.owner.path, self.owner.declaration.line, f"`{self.owner.name}` has no `{self.name}`"
        )

    def hint(self, resolver: Resolver) -> str:
        return did_you_mean(self.name, resolver.properties(self.owner.as_type()))


def spans_of(resolver: Resolver, declared: DeclaredType) -> tuple[Span, ...]:
    """Where a class and its ancestors are declared."""
    return tuple(span_of(each.path, each.declaration) for each in resolver.lineage(declared))


def span_of(path: str, declaration: Function | TypeDeclaration) -> Span:
    return Span(path, declaration.start_line, declaration.end_line)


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


def value_classes(program: Program) -> list[DeclaredType]:
    """The classes under review that hold values and whose properties may have changed, with subclasses."""
    resolver = program.index.resolver
    found = [
        declared
        for path in program.paths_in("java")
        for declared in resolver.types_in(path)
        if declared.declaration.kind in ("class", "record")
        and not annotation_named(declared.declaration.annotations, *KNOWLEDGE.component_annotations)
        and _may_have_changed(program, declared)
    ]
    return list(
        dict.fromkeys(each for declared in found for each in (declared, *resolver.subtypes(declared)))
    )


def _may_have_changed(program: Program, declared: DeclaredType) -> bool:
    if program.base is None:
        return True
    before = program.base.index.resolver
    old = before.file(declared.path).types.get(declared.declaration.name)
    resolver = program.index.resolver
    # A changed superclass is under review itself, and brings its subclasses along.
    if old and declarations(before.file(old.path).facts) == declarations(resolver.file(declared.path).facts):
        return False
    return old is None or _shape(before, old) != _shape(resolver, declared)


def _shape(resolver: Resolver, declared: DeclaredType) -> set[str]:
    properties = resolver.properties(declared.as_type()).values()
    return {f"{each.name} {each.type} {each.is_readable} {each.is_writable}" for each in properties}


def reviews_everything(program: Program) -> bool:
    """Whether it is quicker to go through all files than to search for those that the review concerns."""
    return program.base is None and 2 * len(program.paths_in("java")) > len(program.index.paths_in("java"))


def concerned(program: Program, hits: Iterable[Hit]) -> Iterator[Hit]:
    """The hits that involve a file under review."""
    paths = program.shared(_paths_under_review)
    for hit in hits:
        if not paths.isdisjoint(
            [hit.path, *[step.path for step in hit.evidence], *[span.path for span in hit.causes]]
        ):
            yield hit


def _paths_under_review(program: Program) -> frozenset[str]:
    return frozenset(program.paths)
