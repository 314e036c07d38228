"""An HTTP response that is used as if it were its body."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            name = called_name(call)
            if inspection.fits("called", name) and inspection.fits("requests", scope.library_name(call)):
                for use in _uses(scope, call):
                    if _needs_body(inspection, scope, use):
                        yield inspection.hit(scope, use, function=name)
                        break
        for cast in scope.nodes(ir.Cast):
            yield from _forced(inspection, scope, cast)


def _uses(scope: Scope, value: ir.Expression) -> list[ir.Expression]:
    """The awaited value, or the mentions of the variable that holds nothing else."""
    parent = scope.parents.get(value)
    if isinstance(parent, ir.Operation) and parent.operator == "await":
        return _uses(scope, parent)
    if isinstance(value, ir.Call) and not scope.semantics.starts_when_awaited:
        return []
    target = parent.target if isinstance(parent, ir.Assign) else None
    variable = scope.local(target) if isinstance(target, ir.Name) else parent
    if isinstance(variable, ir.Declare):
        return list(scope.mentions(variable)) if len(scope.values_of(variable)) == 1 else []
    return [value]


def _needs_body(inspection: Inspection, scope: Scope, response: ir.Expression) -> bool:
    match parent := scope.parents.get(response):
        case ir.Member():
            return inspection.fits("payload_members", parent.name)
        case ir.Subscript():
            return parent.owner is response
        case ir.Call():
            return inspection.fits("parsers", spelling(parent.callee))
    return False


def _forced(inspection: Inspection, scope: Scope, cast: ir.Cast) -> Iterator[Hit]:
    """A cast to a string or a number of what other callers unwrap."""
    value: ir.Expression = cast
    while isinstance(value, ir.Cast) and inspection.fits("scalars", cast.type.name):
        value = scope.only_value(value.value)
    call = value.operands[0] if isinstance(value, ir.Operation) and value.operator == "await" else None
    targets = scope.declared_targets(call) if isinstance(call, ir.Call) else []
    for site in inspection.resolver.callers(targets[0]) if len(targets) == 1 else ():
        other = inspection.resolver.scope(site.caller)
        for use in _uses(other, site.call):
            if getattr(other.parents.get(use), "name", "") == "data":
                shown = (note(other.path, use.line, "unwrapped"),)
                yield inspection.hit(
                    scope, cast, "cast", shown, function=targets[0].name, type=cast.type.name
                )
                return
