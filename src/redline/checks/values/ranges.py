"""Positions and ranges that a library's method refuses."""

from collections.abc import Iterator

from redline.analysis.origins import inputs_of
from redline.analysis.values.library import is_named
from redline.analysis.values.terms import measured, number_of
from redline.checks.values.reporting import fault, is_caught, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, chain_of, receiver_of, spelling, walk

_SHORTEST_EXCERPT = 20
"""A shorter end mostly cuts a text of known form, such as a date."""


def refused_ranges(scope: Scope) -> Iterator[Hit]:
    for call in scope.nodes(ir.Call):
        if not call.arguments or (holder := receiver_of(call)) is None:
            continue
        name, message = called_name(call), ""
        if name in ("substring", "subList", "deleteCharAt", "setLength"):
            message = _of_end(scope, call, holder)
        elif name == "get" and len(call.arguments) == 1:
            message = _of_choice(scope, call.arguments[0], holder)
        if not message and name.startswith(("get", "set")) and _is_first_column(scope, call):
            message = "from_one"
        if message and not is_caught(scope, call, "OutOfBounds"):
            yield fault(scope, call, message, value=shown(holder))


def _of_end(scope: Scope, call: ir.Call, holder: ir.Expression) -> str:
    end, written = scope.only_value(call.arguments[-1]), spelling(holder)
    tests = [each.test for each in tests_before(scope, call) if not isinstance(each.test, ir.ForEach)]
    match end:
        case ir.Operation(operator="-", operands=(length, ir.Constant())) if (
            spelling(measured(length)) == written
        ):
            return "no_separator" if _is_joined(scope, call, holder, tests) else ""
    if len(call.arguments) != 2:
        return ""
    limit, is_list = scope.constant(end), called_name(call) == "subList"
    for test in walk(tests):
        match test:
            case ir.Operation(operator=">" | ">=", operands=(length, bound)) if (
                spelling(measured(length)) == written
            ):
                least = scope.constant(bound)
                return (
                    "loose"
                    if isinstance(limit, int) and isinstance(least, int) and 0 < least < limit - 1
                    else ""
                )
    around: list[ir.Call | ir.Member] = [*scope.nodes(ir.Call), *scope.nodes(ir.Member)]
    if any(measured(each) for each in around):
        return ""
    if is_list:
        is_unbounded = isinstance(limit, int) or all(
            type(each) is not ir.Call or not each.arguments for each in inputs_of(scope, end)
        )
        return "unclamped" if is_unbounded and not tests and (limit or type(end) is ir.Operation) else ""
    is_fixed = any(
        is_named("has_fixed_length", called_name(each))
        for each in inputs_of(scope, holder)
        if type(each) is ir.Call
    )
    is_excerpt = (
        isinstance(limit, int)
        and limit >= _SHORTEST_EXCERPT
        and limit % 5 == 0
        and number_of(call.arguments[0]) == 0
    )
    return "unclamped" if is_excerpt and not is_fixed else ""


def _is_joined(scope: Scope, call: ir.Call, holder: ir.Expression, tests: list[ir.Expression]) -> bool:
    """Whether a builder is filled only by loops, over something that nothing shows to have elements."""
    made = scope.only_value(holder)
    if type(made) is not ir.New or made.arguments:
        return False
    appends = [
        each
        for each in scope.nodes(ir.Call)
        if called_name(each) == "append"
        and spelling(chain_of(each)[1]) == spelling(holder)
        and each.end < call.start
    ]
    loops = [
        next(
            (one for one, _ in scope.ancestors(each) if type(one) is ir.ForEach and one.end < call.start),
            None,
        )
        for each in appends
    ]
    sources = [each for each in walk([loop.iterable for loop in loops if loop]) if type(each) is ir.Name]
    is_given = any(
        isinstance(scope.local(each), Variable) or type(scope.only_value(each)) is ir.Call for each in sources
    )
    is_tested = not {spelling(holder), *map(spelling, sources)}.isdisjoint(map(spelling, walk(tests)))
    is_split = any("split" in spelling(scope.only_value(loop.iterable)) for loop in loops if loop)
    return all(loops) and is_given and not is_tested and not is_split


def _of_choice(scope: Scope, position: ir.Expression, holder: ir.Expression) -> str:
    match scope.only_value(position):
        case ir.Call(
            callee=ir.Member(name="nextInt"),
            arguments=(ir.Operation(operator="+" | "-" as sign, operands=(length, ir.Constant(value=1))),),
        ) if spelling(measured(length)) == spelling(holder):
            return "past_end" if sign == "+" else "never_last"
        case ir.Operation(operator="%", operands=(ir.Call() as counter, _)) if called_name(counter) in (
            "getAndIncrement",
            "incrementAndGet",
        ):
            is_reset = any(called_name(each) in ("set", "compareAndSet") for each in scope.nodes(ir.Call))
            return "" if is_reset else "wraps"
    return ""


def _is_first_column(scope: Scope, call: ir.Call) -> bool:
    position = call.arguments[0]
    local = scope.local(position) if type(position) is ir.Name else None
    if type(local) is ir.Declare and spelling(local.value) == "0":
        steps = [each for each in scope.nodes(ir.Assign) if spelling(each.target) == local.name]
        if not any(step in walk(loop.step) for step in steps[:1] for loop in scope.nodes(ir.While)):
            return False
    elif number_of(position) != 0:
        return False
    return is_named("counts_from_one", scope.library_name(call) or "")
