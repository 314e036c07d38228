"""A use of a `ChatResponse`'s `getResult()` that nothing has checked for null."""

from collections.abc import Iterator

from redline.analysis.origins import derivation
from redline.analysis.values.results import Values, is_tested
from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.checks.values.reporting import may_be_checked
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tested_before
from redline.program.walking import called_name, calls_in, receiver_of, referenced_call, spelling
from redline.rules.rule import Rule

_OF_GENERATION = ("getOutput", "getMetadata")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    values = program.index.shared(Values)
    for body in bodies_with(program, rule, with_tests=False):
        scope = body.scope
        for call in calls_in(body.block):
            result = receiver_of(call) if called_name(call) in _OF_GENERATION else None
            source = scope.only_value(result) if result else None
            is_result = isinstance(source, ir.Call) and called_name(source) == "getResult"
            response = receiver_of(source) if isinstance(source, ir.Call) and is_result else None
            if result is None or source is None or response is None:
                continue
            known = scope.type_of(response)
            if known is not None and known.simple_name != "ChatResponse":
                continue
            flow = values.flow(scope)
            if (state := flow.before(call)) is None or any(
                flow.fact(each, state).is_null is False for each in (result, source)
            ):
                continue
            if not any(
                may_be_checked(values, flow, each, call) for each in (result, source)
            ) and not _is_filtered(values, scope, response):
                yield Hit(path=body.path, line=call.line, key=f"{body.declared.label} {spelling(call)}")


def _is_filtered(values: Values, scope: Scope, response: ir.Expression) -> bool:
    """By a test of all its results, or by an earlier step of the stream that it comes out of."""
    tests = tested_before(scope, response)
    if f"{spelling(response)}.getResults()" in map(spelling, calls_in(tests)):
        return True
    local = scope.local(response) if isinstance(response, ir.Name) else None
    parameter = scope.locals.lambda_parameters.get(id(local))
    argument = scope.locals.arguments.get(id(parameter.function)) if parameter else None
    earlier = derivation(scope, argument.call)[1:] if argument else []
    filters = [link for link in earlier if isinstance(link, ir.Call) and called_name(link) == "filter"]
    return any(
        _tests_argument(values, scope, function, f".{getter}()")
        for link in filters
        for function in link.arguments
        for getter in ("getResult", "getResults")
    )


def _tests_argument(values: Values, scope: Scope, function: ir.Expression, rest: str) -> bool:
    """Whether a lambda or a method reference tests what `rest` spells after its first parameter."""
    if isinstance(function, ir.Lambda) and function.parameters:
        written = function.parameters[0].name + rest
        is_passed_on = any(values.is_tested_by(scope, call, written) for call in calls_in(function.body))
        return is_passed_on or is_tested(values.flow(scope), written)
    call = referenced_call(function)
    return any(values.tests(each, 0, rest) for each in (scope.targets(call) if call else ()))
