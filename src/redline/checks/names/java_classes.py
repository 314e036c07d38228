"""Java classes that do not fit their supertypes, or declare a member twice."""

from collections.abc import Iterator

from redline.checks.names.faults import Fault, duplicate
from redline.checks.names.java_members import JavaMembers
from redline.checks.program import Program
from redline.findings import Message
from redline.program.symbols import DeclaredFunction, DeclaredType, type_parameters_of
from redline.program.walking import annotation_named, last_name


def dependents(program: Program) -> list[str]:
    """The files that a new abstract method or a new field breaks, though they name neither."""
    if program.other is None:
        return []
    index = program.index
    found: set[str] = set()
    for path in program.paths_in("java"):
        others = program.other.index.resolver.file(program.path_on_other_side(path)).types
        for declared in index.resolver.types_in(path):
            if (other := others.get(declared.declaration.name)) is None:
                continue
            sides = [
                (side.shared(JavaMembers), each)
                for side, each in ((program, declared), (program.other, other))
            ]
            here, there = (
                {m.name for m in side.resolver.methods(each) if _is_abstract(m)} for side, each in sides
            )
            if here != there:
                found.update(each.path for each in index.resolver.subtypes(declared))
            counts, other_counts = (side.generated_constructors(each) for side, each in sides)
            if counts != other_counts:
                users = index.mentioning(declared.name, "new", languages=("java",))
                found.update(each for each in users if f"new {declared.name}" in index.text(each))
    return sorted(found)


def class_faults(members: JavaMembers, declared: DeclaredType) -> Iterator[Fault]:
    methods = members.resolver.methods(declared)
    seen: dict[object, DeclaredFunction] = {}
    for method in methods:
        function = method.function
        written = [
            (each.type.name, each.type.name == "[]" and each.type)
            for each in function.parameters
            if each.type
        ]
        first = seen.setdefault((method.name, *written), method)
        if (
            first is not method
            and method.name not in ("<static>", "<instance>")
            and not function.type_parameters
        ):
            yield duplicate(
                method.path, "function", method.called_as, function.line, first.function.line, "critical"
            )
    orphans = [fault for method in methods if (fault := _orphan(members, declared, method))]
    # A renamed method would be both an orphan and missing.
    yield from orphans or _unimplemented(members, declared)


def _is_abstract(method: DeclaredFunction) -> bool:
    return method.function.body is None and "native" not in method.function.modifiers


def _matches(method: DeclaredFunction, other: DeclaredFunction) -> bool:
    mine, theirs = method.function.parameters, other.function.parameters
    variables = {*type_parameters_of(method), *type_parameters_of(other)}
    return len(mine) == len(theirs) and all(
        len(names := {last_name(own.type.name), last_name(their.type.name)}) == 1 or names & variables
        for own, their in zip(mine, theirs, strict=True)
        if own.type and their.type
    )


def _overridden(
    members: JavaMembers, owner: DeclaredType, method: DeclaredFunction
) -> list[DeclaredFunction]:
    ancestors = members.resolver.lineage(owner)[1:]
    namesakes = [
        each for parent in ancestors for each in members.resolver.own_methods_named(parent, method.name)
    ]
    return [each for each in namesakes if _matches(method, each)]


def _orphan(members: JavaMembers, declared: DeclaredType, method: DeclaredFunction) -> Fault | None:
    name = method.name
    if not annotation_named(method.function.annotations, "Override") or _overridden(
        members, declared, method
    ):
        return None
    inherited = members.of_libraries(declared)
    if name in (inherited or ()) or name.lower() in members.generated(declared):
        return None
    if inherited is None:
        earlier = members.earlier(declared)
        was = _overridden(*earlier, method) if earlier else []
        is_same = earlier and earlier[1].declaration.supertypes == declared.declaration.supertypes
        if not (was and is_same) or any(
            annotation_named(each.function.annotations, "Override") for each in was
        ):
            return None
    return Fault(
        "override", method.path, method.function.line, name, Message.of("nothing", name=method.label)
    )


def _unimplemented(members: JavaMembers, declared: DeclaredType) -> Iterator[Fault]:
    declaration, resolver = declared.declaration, members.resolver
    is_concrete = declaration.kind in ("class", "record", "enum") and "abstract" not in declaration.modifiers
    if not declaration.supertypes or not is_concrete or members.has_library_superclass(declared):
        return
    lineage = resolver.lineage(declared)
    in_constants = {each.name for field in declaration.fields for each in getattr(field.value, "methods", ())}
    supplied = in_constants | {"equals", "hashCode", "toString", "clone", "name", "ordinal", "compareTo"}
    for wanted in (each for owner in lineage[1:] for each in resolver.methods(owner) if _is_abstract(each)):
        name = wanted.name
        namesakes = (each for owner in lineage for each in resolver.own_methods_named(owner, name))
        if any(not _is_abstract(each) and _matches(each, wanted) for each in namesakes):
            continue
        if name not in supplied and name.lower() not in members.generated(declared):
            message = Message.of("missing", owner=declared.name, name=wanted.label)
            place = (wanted.path, wanted.function.line)
            yield Fault("override", declared.path, declaration.line, name, message, None, place)
