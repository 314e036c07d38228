"""Where the resolver knows the type of each expression, that type counts and not the name of a call."""

from collections import deque

from msgspec.structs import replace

from redline.analysis.taint import members, names, pointers
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.project import Project, class_name, query
from redline.analysis.taint.values import Type, Value
from redline.program import ir
from redline.program.symbols import DeclaredType


def static_type(frame: Frame, node: ir.Expression) -> Type | None:
    position = frame.layout.positions.get(node)
    return None if position is None else names.static_type(frame.project, frame.routine, position)


def retyped(frame: Frame, node: ir.Expression, value: Value) -> Value:
    """The value of an expression that has just run."""
    value = pointers.with_filled(frame, value) if value.objects else value
    known = value.type
    if (
        type(node) is ir.Constant
        or value.referents
        or value.classes
        or (known and known.simple_name[:1] == "<")
    ):
        return value
    if type(node) is ir.Name and known is not None:
        return value
    static = static_type(frame, node)
    if static is None or static == known or static.simple_name == "()":
        return value
    if static.is_scalar:
        # A pointer to it must keep its objects.
        return replace(
            frame.typed(value, static), objects=value.objects if value.type and value.type.is_scalar else ()
        )
    if known and known.is_known and static.declared:
        return value
    if known and not (static.declared or static.arguments or known.declared) and "." in known.written[0]:
        # A library file may also name it by what gave it, as in `Request.URL.Query`.
        static = frame.library.named(*dict.fromkeys((*static.written, known.written[0])))
    return replace(value, type=static)


def holder(frame: Frame, owner: Value, name: str) -> Value:
    """`owner`, or the embedded field from which it has the member `name`."""
    classes = members.classes_of(owner) if frame.semantics.embeds and not owner.referents else ()
    for field in embedded_way(frame.project, classes[0], name) if len(classes) == 1 else ():
        owner = pointers.with_filled(frame, members.read_member(frame, owner, field))
    return owner


@query
def embedded_way(project: Project, owner: str, name: str) -> tuple[str, ...]:
    """A member that the project does not declare is a library's, by preference one that is described."""
    resolver, library = project.resolver, project.library
    pending: deque[tuple[DeclaredType, tuple[str, ...]]] = deque([(project.declared_class(owner), ())])
    seen = {owner}
    foreign: list[tuple[bool, tuple[str, ...]]] = []
    while pending:
        declared, way = pending.popleft()
        is_struct = declared.declaration.kind == "class"
        methods = (
            resolver.own_methods_named(declared, name)
            if is_struct
            else resolver.methods_named(declared, name)
        )
        if methods or name in resolver.file(declared.path).variables(declared):
            return way
        for field in declared.declaration.fields:
            if "embedded" in field.modifiers and field.type:
                found = resolver.resolve_type(field.type, declared.path, declared)
                if found.declared is None:
                    is_described = library.behaviour(
                        library.member(library.named(found.name), name)
                    ).has_entries
                    foreign.append((not is_described, (*way, field.name)))
                elif class_name(found.declared) not in seen:
                    seen.add(class_name(found.declared))
                    pending.append((found.declared, (*way, field.name)))
    return min(foreign)[1] if foreign else ()
