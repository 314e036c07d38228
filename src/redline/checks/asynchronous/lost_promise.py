"""A promise whose end, or whose failure, never comes to the code that waits for it."""

import re
from collections.abc import Iterator

from redline.analysis.promises import is_http_request, pending
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, returned_values, spelling, walk

_FEWEST_RETURNED = 2


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            is_gathering = call.arguments and inspection.fits("gatherers", spelling(call.callee))
            if is_gathering and (fault := _of_gathering(scope, call)):
                yield inspection.hit(scope, call, fault, gatherer=spelling(call.callee))
        yield from _dropped_request(inspection, scope)
        for made in scope.nodes(ir.New):
            match made:
                case ir.New(type=ir.TypeName(name="Promise"), arguments=(ir.Lambda() as executor,)):
                    for chain in _unforwarded(scope, executor):
                        yield inspection.hit(scope, chain, "unsettled")


def _dropped_request(inspection: Inspection, scope: Scope) -> Iterator[Hit]:
    """A function that only makes a request or a promise, among others that return theirs."""
    for body in (scope.function.function.body, *(each.body for each in scope.nodes(ir.Lambda))):
        match body:
            case (ir.Evaluate(value=ir.Operation(operator="await", operands=(made,)) | made),) if (
                start := _start(made)
            ):
                text = inspection.index.text(scope.path)
                returned = len(re.findall(rf"(?:return|=>)\s+(?:await )?{re.escape(start)}\b", text))
                is_awaited = type(scope.parents[made]) is ir.Operation
                if returned >= _FEWEST_RETURNED and not (is_awaited and not _is_query(made)):
                    yield inspection.hit(scope, made, "dropped", function=start)


def _start(made: ir.Expression) -> str:
    if type(made) is ir.New:
        return "new Promise" if made.type.name == "Promise" else ""
    is_request = (
        type(made) is ir.Call
        and is_http_request(made)
        and called_name(made) not in ("then", "catch", "finally")
    )
    return spelling(made.callee).partition(".")[0] if is_request and type(made) is ir.Call else ""


def _is_query(made: ir.Expression) -> bool:
    return type(made) is ir.Call and called_name(made) == "get"


def _of_gathering(scope: Scope, call: ir.Call) -> str:
    if len(call.arguments) > 1:
        return "not-a-list"
    match scope.only_value(call.arguments[0]):
        case ir.Call(callee=ir.Member(name="map"), arguments=(ir.Lambda() as each,)):
            returns = "async" in each.modifiers or any(returned_values(each.body))
            return "" if returns else "not-returned"
    return ""


def _unforwarded(scope: Scope, executor: ir.Lambda) -> Iterator[ir.Call]:
    """Each `request().then(...)` that resolves the new promise, with nothing for the case that it fails."""
    resolving = set(scope.mentions(executor.parameters[0])) if executor.parameters else set()
    for statement in executor.body:
        call = statement.value if isinstance(statement, ir.Evaluate) else None
        if not isinstance(call, ir.Call) or called_name(call) != "then" or resolving.isdisjoint(walk(call)):
            continue
        links, start = chain_of(call)
        source = next((each for each in reversed(links) if called_name(each) != "then"), start)
        is_handled = any(len(each.arguments) > 1 for each in links if called_name(each) == "then")
        is_handled = is_handled or any(called_name(each) in ("catch", "finally") for each in links)
        if (
            not is_handled
            and isinstance(source, ir.Call)
            and (found := pending(scope, source))
            and found.callee
        ):
            yield source
