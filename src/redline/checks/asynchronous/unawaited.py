"""A promise that is not awaited although the code around it counts on its end."""

from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.analysis.promises import awaits, is_in_async, pending
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling, walk_here


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            statement = scope.parents.get(call)
            if not isinstance(statement, ir.Evaluate | ir.Jump) or called_name(call) in _CHAINING:
                continue
            if not (reason := _reason(inspection, scope, statement, call)):
                continue
            found = pending(scope, call)
            if not found and not inspection.fits(
                "library_promises", scope.library_name(call) or spelling(call.callee)
            ):
                continue
            callee = found.callee if found else None
            if reason != "caught" or not (callee and _handles_its_errors(callee.function.body or ())):
                yield inspection.hit(scope, call, reason, callee=callee, function=called_name(call))


_CHAINING = ("then", "catch", "finally")


def _reason(inspection: Inspection, scope: Scope, statement: ir.Evaluate | ir.Jump, call: ir.Call) -> str:
    name, is_dropped = called_name(call), isinstance(statement, ir.Evaluate)
    if any(isinstance(each, ir.Lambda) for each in call.arguments) and is_dropped:
        return ""
    if attempt := _try_around(scope, statement):
        is_last = not is_dropped or statement is attempt.body[-1]
        if is_last and _ends_what_it_uses(inspection, attempt, call):
            return "finally"
        is_only = sum(type(each) is ir.Call for each in map(_value, attempt.body)) == 1
        has_handler = any(each.body for each in attempt.catches)
        if has_handler and is_last and is_only and not awaits(attempt.body) and is_in_async(scope, call):
            return "caught"
    if not is_dropped:
        return ""
    inner = scope.lambda_around(call)
    taker = scope.locals.arguments.get(id(inner)) if inner else None
    follower = scope.parents.get(taker.call) if taker and called_name(taker.call) == "then" else None
    if inner and statement is inner.body[-1] and getattr(follower, "name", "") == "then":
        return "chain"
    if inner and taker and inspection.fits("transactions", called_name(taker.call)):
        given = {each.name for each in inner.parameters}
        if any(type(each) is ir.Name and each.name in given for each in walk_here(call)):
            return "transaction"
    if inspection.fits("pauses", name):
        return "pause" if statements_after(scope, statement) or _is_in_loop(scope, statement) else ""
    if inspection.fits("checks", name):
        return "check" if is_in_async(scope, call) and awaits(statements_after(scope, statement)) else ""
    if inspection.fits("writes", name):
        after = [_value(each) for each in statements_after(scope, statement)]
        if any(
            isinstance(each, ir.Call) and inspection.fits("after_writes", spelling(each)) for each in after
        ):
            return "write"
    return ""


def _value(statement: ir.Statement) -> ir.Expression | None:
    value = statement.value if isinstance(statement, ir.Evaluate | ir.Jump | ir.Declare) else None
    return value.operands[0] if isinstance(value, ir.Operation) and value.operator == "await" else value


def _try_around(scope: Scope, statement: ir.Statement) -> ir.Try | None:
    parent = scope.parents.get(statement)
    return parent if isinstance(parent, ir.Try) and statement in parent.body else None


def _ends_what_it_uses(inspection: Inspection, attempt: ir.Try, call: ir.Call) -> bool:
    used = {spelling(each) for each in (receiver_of(call), *call.arguments) if each}
    return any(
        isinstance(each, ir.Call)
        and inspection.fits("endings", called_name(each))
        and (called_name(each).startswith(("unlock", "release")) or spelling(receiver_of(each)) in used)
        for each in walk_here(attempt.final)
    )


def _is_in_loop(scope: Scope, statement: ir.Statement) -> bool:
    return isinstance(scope.parents.get(statement), ir.While | ir.ForEach)


def _handles_its_errors(body: ir.Block) -> bool:
    return any(isinstance(each, ir.Try) and each.catches for each in body)
