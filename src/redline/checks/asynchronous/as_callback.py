"""An `async` function that is given to something which will not await what it returns."""

from collections.abc import Iterator

from redline.analysis.promises import async_function, awaits
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            name = called_name(call)
            fault = inspection.options["takers"].get(name)
            if (
                not fault
                or _is_plain(call)
                or scope.declared_targets(call)
                or not _is_harmful(inspection, scope, call, fault)
            ):
                continue
            given = [*call.arguments[: 2 if inspection.fits("second", name) else 1]]
            given += [each.value for each in call.keywords if inspection.fits("keywords", each.name)]
            for value in given:
                is_inline = isinstance(value, ir.Lambda)
                # `js-async-callback` reports the others, and one that awaits nothing ends at once.
                if isinstance(value, ir.Lambda) and fault == "truthy" and awaits(value.body):
                    continue
                if async_function(scope, _unwrapped(value)):
                    function = "async" if is_inline else spelling(_unwrapped(value))
                    callee = next(iter(scope.declared_targets(ir.Call(value.line, value))), None)
                    yield inspection.hit(scope, call, fault, callee=callee, function=function, taker=name)


def _is_plain(call: ir.Call) -> bool:
    """It is given nothing, or only an arrow function that is not `async`, as most are."""
    return not call.keywords and all(getattr(each, "modifiers", ()) == ("arrow",) for each in call.arguments)


def _unwrapped(value: ir.Expression) -> ir.Expression:
    """What `partial(f, x)` and Python's `lambda: f(x)` call."""
    match value:
        case ir.Call(arguments=(first, *_)) if called_name(value) == "partial":
            return first
        case ir.Lambda(modifiers=(), body=(ir.Jump(value=ir.Call(callee=callee)),)):
            return callee
    return value


def _is_harmful(inspection: Inspection, scope: Scope, call: ir.Call, fault: str) -> bool:
    parent = scope.parents.get(call)
    if fault == "array":
        return getattr(parent, "operator", "") == "await" and not scope.semantics.starts_when_awaited
    if inspection.fits("ambiguous", called_name(call)):
        return inspection.fits("libraries", scope.library_name(call))
    return fault != "truthy" or getattr(parent, "operator", "") != "await"
