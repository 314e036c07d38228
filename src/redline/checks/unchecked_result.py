"""A use of a `ChatResponse`'s `getResult()` that nothing has checked for null."""

from collections.abc import Iterator

from redline.analysis.origins import derivation
from redline.analysis.presence import NULL, Presence
from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, calls_in, receiver_of, spelling
from redline.rules.rule import Rule

_OF_GENERATION = ("getOutput", "getMetadata")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    presence = program.index.shared(Presence)
    for body in bodies_with(program, rule, with_tests=False):
        scope = body.scope
        for call in calls_in(body.block):
            result = receiver_of(call) if called_name(call) in _OF_GENERATION else None
            source = scope.only_value(result) if result else None
            is_result = isinstance(source, ir.Call) and called_name(source) == "getResult"
            response = receiver_of(source) if isinstance(source, ir.Call) and is_result else None
            if result is None or response is None:
                continue
            known = scope.type_of(response)
            if known is not None and known.simple_name != "ChatResponse":
                continue
            if not presence.is_present(scope, result, NULL) and not _is_screened(presence, scope, response):
                yield Hit(path=body.path, line=call.line, key=f"{body.declared.label} {spelling(call)}")


def _is_screened(presence: Presence, scope: Scope, response: ir.Expression) -> bool:
    """By a test of all its results, or by an earlier step of the stream that it comes out of."""
    tests = [each.test for each in tests_before(scope, response) if not isinstance(each.test, ir.ForEach)]
    if f"{spelling(response)}.getResults()" in map(spelling, calls_in(tests)):
        return True
    local = scope.local(response) if isinstance(response, ir.Name) else None
    parameter = scope.locals.lambda_parameters.get(id(local))
    argument = scope.locals.arguments.get(id(parameter.function)) if parameter else None
    earlier = derivation(scope, argument.call)[1:] if argument else []
    filters = [link for link in earlier if isinstance(link, ir.Call) and called_name(link) == "filter"]
    return any(
        presence.tests_argument(scope, function, f".{getter}()", NULL)
        for link in filters
        for function in link.arguments
        for getter in ("getResult", "getResults")
    )
