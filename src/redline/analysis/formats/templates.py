"""The text of a template, through constants, enum members and the objects that constants hold."""

from msgspec import Struct

from redline.analysis.formats.placeholders import UNKNOWN
from redline.program import ir
from redline.program.arguments import constructor_fields
from redline.program.properties import accessed_name
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType, DeclaredVariable
from redline.program.walking import dotted_name, returned_values, spelling

_TEMPLATE_WORDS = ("format", "fmt", "template", "pattern", "msg", "message", "prefix", "suffix")


class Template(Struct, frozen=True):
    text: str
    holder: DeclaredVariable | None = None
    """The constant that has it."""
    is_open: bool = False
    """A part that is not known may hold more placeholders."""


def templates_of(scope: Scope, value: ir.Expression, accessor: str = "") -> list[Template]:
    """Of `value`, or of its member `accessor`. Empty when they are not known."""
    value = scope.only_value(value)
    if accessor:
        holder = constant_named(scope, value)
        return _held(scope, holder, accessor) if holder else []
    if isinstance(text := scope.constant(value), str):
        return [Template(text, constant_named(scope, value))]
    match value:
        case ir.Call(callee=ir.Member(owner=owner, name=name), arguments=()):
            return templates_of(scope, owner, name)
        case ir.Operation(operator="+" | "template", operands=parts):
            texts = [scope.constant(each) for each in parts]
            unknown = [spelling(each) for each, text in zip(parts, texts, strict=True) if text is None]
            is_open = any(
                each.isupper() or each.lower().endswith((*_TEMPLATE_WORDS, "…")) for each in unknown
            )
            if any(isinstance(each, str) for each in texts):
                return [
                    Template("".join(UNKNOWN if each is None else str(each) for each in texts), None, is_open)
                ]
    return []


def constant_named(scope: Scope, value: ir.Expression) -> DeclaredVariable | None:
    dotted = dotted_name(value)
    if dotted is None or (isinstance(value, ir.Name) and scope.local(value)):
        return None
    found = scope.resolver.variable_named(dotted, scope.path, scope.function.owner)
    is_member = found and found.owner and found.owner.declaration.kind == "interface"
    return found if found and (is_member or scope.resolver.names(found.path).is_fixed(found)) else None


def _held(scope: Scope, holder: DeclaredVariable, accessor: str) -> list[Template]:
    resolver, made = scope.resolver, holder.variable.value
    owner = (
        resolver.resolve_type(made.type, holder.path, holder.owner).declared
        if isinstance(made, ir.New)
        else None
    )
    if owner is None or not isinstance(made, ir.New) or made.methods:
        return []
    getters = resolver.own_methods_named(owner, accessor)
    returned = [each for getter in getters for each in returned_values(getter.function.body)]
    arms = [
        arm
        for each in returned
        for arm in ((each.then, each.otherwise) if isinstance(each, ir.Conditional) else (each,))
    ]
    fields = list(map(spelling, arms)) or [accessed_name(accessor, "get") or accessor]
    given = dict(zip(_filled_fields(scope, owner, len(made.arguments)), made.arguments, strict=False))
    texts = [resolver.constant(given.get(field), holder.path, holder.owner) for field in fields]
    return (
        [Template(str(text), holder) for text in texts]
        if all(isinstance(each, str) for each in texts)
        else []
    )


def _filled_fields(scope: Scope, owner: DeclaredType, count: int) -> list[str]:
    """The field that each argument of the constructor goes to."""
    for constructor in scope.resolver.own_methods_named(owner, scope.semantics.constructor):
        if len(constructor.function.parameters) == count:
            assignments = scope.resolver.scope(constructor).nodes(ir.Assign)
            fields = {spelling(each.value): spelling(each.target) for each in assignments}
            return [fields.get(each.name, "") for each in constructor.function.parameters]
    return [each.name for each in constructor_fields(owner, count)]
