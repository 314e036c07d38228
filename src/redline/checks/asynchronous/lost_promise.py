"""A promise whose end, or whose failure, never comes to the code that waits for it."""

from collections.abc import Iterator

from redline.analysis.promises import pending
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, returned_values, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            is_gathering = call.arguments and inspection.fits("gatherers", spelling(call.callee))
            if is_gathering and (fault := _of_gathering(scope, call)):
                yield inspection.hit(scope, call, fault, gatherer=spelling(call.callee))
        for made in scope.nodes(ir.New):
            match made:
                case ir.New(type=ir.TypeName(name="Promise"), arguments=(ir.Lambda() as executor,)):
                    for chain in _unforwarded(scope, executor):
                        yield inspection.hit(scope, chain, "unsettled")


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
