"""A flag or a Redis key that serves as a lock, and is given back on the wrong paths."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for take in scope.nodes(ir.Call):
            is_flag = called_name(take) == "compareAndSet" and list(map(spelling, take.arguments)) == [
                "False",
                "True",
            ]
            if is_flag:
                reset = f"{spelling(receiver_of(take))}.set(False)"
                gives = [each for each in scope.nodes(ir.Call) if spelling(each) == reset]
            elif called_name(take) == "setIfAbsent" and take.arguments:
                key = [spelling(take.arguments[0])]
                gives = [
                    each
                    for each in scope.nodes(ir.Call)
                    if called_name(each) == "delete" and list(map(spelling, each.arguments)) == key
                ]
            else:
                continue
            if len(gives) == 1 and (fault := _fault(scope, take, gives[0], is_flag)):
                yield inspection.hit(scope, gives[0], fault)


def _fault(scope: Scope, take: ir.Call, give: ir.Call, is_flag: bool) -> str:
    attempt = next(
        (each for each, part in scope.ancestors(give) if isinstance(each, ir.Try) and part in each.final),
        None,
    )
    if attempt is None:
        work = [each for each in scope.nodes(ir.Call) if take.end < each.start < give.start]
        is_handled = any(take.end < each.start < give.start for each in scope.nodes(ir.Try))
        is_last = scope.parents.get(give) is (scope.function.function.body or (None,))[-1]
        return "kept" if is_flag and work and is_last and not is_handled else ""
    # The test of the attempt stands inside the `try`, so its failure also comes to the `finally`.
    holder = scope.parents.get(take)
    outcome = {take, *(scope.mentions(holder) if isinstance(holder, ir.Declare) else ())}
    is_tested_inside = any(
        not outcome.isdisjoint(walk(each.test)) for each in attempt.body if isinstance(each, ir.If)
    )
    is_guarded = any(isinstance(each, ir.If) and give in calls_in(each) for each in attempt.final)
    return "foreign" if is_tested_inside and not is_guarded else ""
