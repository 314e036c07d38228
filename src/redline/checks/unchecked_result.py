"""A use of a `ChatResponse`'s `getResult()` that nothing has checked for null."""

import re
from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk
from redline.rules.rule import Rule

_OF_GENERATION = ("getOutput", "getMetadata")
_GIVES_RESULTS = ("getResult", "getResults")
_TESTS_PRESENCE = re.compile(r"(?i).*(null|empty).*|size")
_MESSAGE = (
    "`getResult()` is null when the model returns no generation, as it does after a content filter or in "
    "the last chunk of a stream."
)


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, with_tests=False):
        for call in calls_in(body.block):
            response = (
                _response_behind(body, receiver_of(call)) if called_name(call) in _OF_GENERATION else None
            )
            if response is None or _is_checked(body, response, call.line):
                continue
            known = body.scope.type_of(response)
            if known is None or known.simple_name == "ChatResponse":
                key = f"{body.declared.label} {spelling(call)}"
                yield Hit(path=body.path, line=call.line, message=_MESSAGE, key=key)


def _response_behind(body: Body, value: ir.Expression | None) -> ir.Expression | None:
    """`response`, for `response.getResult()` or a variable that holds it."""
    source = body.scope.only_value(value) if value else None
    if isinstance(source, ir.Call) and called_name(source) in _GIVES_RESULTS:
        return receiver_of(source)
    return None


def _is_checked(body: Body, response: ir.Expression, line: int) -> bool:
    for checked in _checked_responses(body):
        # An earlier step of a stream may call the same response by another name.
        is_same = spelling(checked) == spelling(response) or (
            _is_lambda_parameter(body, checked) and _is_lambda_parameter(body, response)
        )
        if is_same and checked.line <= line:
            return True
    for call in calls_in(body.block):
        if call.line <= line and _is_given(call, response):
            helpers = body.scope.targets(call)
            scopes = [body.scope.resolver.scope(helper) for helper in helpers]
            if any(any(_checked_responses(Body(scope.function, scope, {}))) for scope in scopes):
                return True
    return False


def _checked_responses(body: Body) -> Iterator[ir.Expression]:
    for node in walk(body.block):
        tested: list[ir.Expression | None] = []
        if isinstance(node, ir.Operation) and node.operator in ("==", "!=", "instanceof"):
            tested = [*node.operands]
        elif isinstance(node, ir.Call) and _TESTS_PRESENCE.fullmatch(called_name(node)):
            tested = [receiver_of(node), *node.arguments]
        yield from filter(None, (_response_behind(body, each) for each in tested))


def _is_given(call: ir.Call, response: ir.Expression) -> bool:
    return any(spelling(argument) == spelling(response) for argument in call.arguments)


def _is_lambda_parameter(body: Body, value: ir.Expression) -> bool:
    return isinstance(value, ir.Name) and id(body.scope.local(value)) in body.scope.locals.lambda_parameters
