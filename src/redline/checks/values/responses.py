"""An error is answered or made in a branch, and the function goes on as if there were none."""

from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import number_of
from redline.checks.values.reporting import does_work, fault
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, last_name, spelling

_FIRST_ERROR_STATUS = 400


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    branches: list[tuple[ir.Node, ir.Block]] = [(each, each.then) for each in scope.nodes(ir.If)]
    branches += [(attempt, catch.body) for attempt in scope.nodes(ir.Try) for catch in attempt.catches]
    for statement, block in branches:
        calls = [each.value for each in block if type(each) is ir.Evaluate and type(each.value) is ir.Call]
        if not calls or any(type(each) is ir.Jump for each in block):
            continue
        for call in calls:
            if is_call_of("makes_failure", call) and _gives_result(scope, call):
                yield fault(scope, call, "not_returned")
            elif _sends_error(call) and does_work(rest := _following(scope, statement)):
                # An aborted chain skips its next handlers by itself.
                if called_name(call).startswith("Abort") and spelling(
                    getattr(rest[0], "value", None)
                ).endswith(".Next()"):
                    continue
                yield fault(scope, call, "goes_on")


def _gives_result(scope: Scope, call: ir.Call) -> bool:
    returns = scope.function.function.returns
    return returns is not None and last_name(returns.name) == spelling(call.callee).partition(".")[0]


def _sends_error(call: ir.Call) -> bool:
    if is_call_of("sends_error", call):
        return True
    links = chain_of(call)[0]
    for link in links:
        if (
            is_named("sends", called_name(link))
            and link.arguments
            and (called_name(link) != "status" or link is not call)
        ):
            status = link.arguments[0]
            is_error = _FIRST_ERROR_STATUS <= (number_of(status) or 0) < 600 or is_named(
                "error_status", last_name(spelling(status))
            )
            # A header alone is followed by its body.
            return is_error and called_name(link) != "WriteHeader"
    return False


def _following(scope: Scope, statement: ir.Node) -> ir.Block:
    """What runs next, also after the `if`s that end with the statement."""
    rest = statements_after(scope, statement)
    parent = scope.parents.get(statement)
    if not rest and isinstance(parent, ir.If | ir.Nested):
        return _following(scope, parent)
    return rest[:1] if rest and type(rest[0]) is ir.Jump else rest
