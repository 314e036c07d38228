"""Times in different units that meet, as far as names and libraries tell their units."""

import re
from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.scope import Scope
from redline.program.walking import called_name, dotted_name, last_name, spelling

_MEETING = frozenset({"+", "-", "<", ">", "<=", ">="})


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for node, value, wanted in _meetings(inspection, scope):
            if wanted and (unit := _unit(inspection, scope, value)) and unit != wanted:
                yield inspection.hit(scope, node, unit=Message.of(unit), wanted=Message.of(wanted))


def _meetings(inspection: Inspection, scope: Scope) -> Iterator[tuple[ir.Node, ir.Expression, str]]:
    """Each value with the unit that its place asks for."""
    for operation in scope.nodes(ir.Operation):
        if operation.operator in _MEETING and not any(map(_is_text, operation.operands)):
            wanted = _unit(inspection, scope, operation.operands[0])
            yield from ((operation, each, wanted) for each in operation.operands[1:])
    for declaration in scope.nodes(ir.Declare):
        if declaration.value:
            yield declaration, declaration.value, _matching(inspection, "names", declaration.name)
    for assignment in scope.nodes(ir.Assign):
        if isinstance(assignment.target, ir.Member) and not assignment.operator:
            yield assignment, assignment.value, _matching(inspection, "names", assignment.target.name)
    for call in scope.nodes(ir.Call):
        for position, argument in enumerate(call.arguments):
            if _unit(inspection, scope, argument):
                yield call, argument, _asked_for(inspection, scope, call, position)
        yield from ((call, each.value, _matching(inspection, "names", each.name)) for each in call.keywords)


def _asked_for(inspection: Inspection, scope: Scope, call: ir.Call, position: int) -> str:
    if spelling(call.callee) == "time.Duration":
        product = scope.parents.get(call)
        if not isinstance(product, ir.Operation) or product.operator != "*":
            return "nanoseconds"
        factors = [spelling(each) for each in product.operands if each is not call]
        return _matching(inspection, "factors", "*".join(factors))
    stated = dotted_name(call.arguments[position + 1]) if position + 1 < len(call.arguments) else None
    if stated and stated.startswith(("TimeUnit.", "ChronoUnit.")):
        return _matching(inspection, "names", last_name(stated))
    if targets := scope.declared_targets(call):
        parameters = parameters_for(scope.semantics, targets[0])
        is_plain = len(targets) == 1 and len(parameters) == len(call.arguments)
        return _matching(inspection, "names", parameters[position].name) if is_plain else ""
    return _matching(inspection, "arguments", f"{spelling(call.callee)}#{position}")


def _unit(inspection: Inspection, scope: Scope, value: ir.Expression) -> str:
    match value:
        case ir.Name() | ir.Member():
            if unit := _matching(inspection, "names", value.name):
                # A variable that is assigned again may have been converted.
                local = scope.local(value) if isinstance(value, ir.Name) else None
                return "" if local and scope.locals.assignments.get(id(local)) else unit
            source = scope.only_value(value)
            return _unit(inspection, scope, source) if isinstance(source, ir.Call) else ""
        case ir.Call(arguments=()) if called_name(value):
            return _matching(inspection, "results", spelling(value.callee))
        case ir.Operation(operator="-" | "+"):
            units = {_unit(inspection, scope, each) for each in value.operands} - {""}
            return units.pop() if len(units) == 1 else ""
    return ""


def _matching(inspection: Inspection, option: str, name: str) -> str:
    return next(
        (unit for unit, pattern in inspection.options[option].items() if re.fullmatch(pattern, name)), ""
    )


def _is_text(value: ir.Expression) -> bool:
    return isinstance(value, ir.Constant) and isinstance(value.value, str)
