"""`Optional.get()` on a path where nothing has shown that there is a value."""

from collections.abc import Iterator

from redline.analysis.origins import derivation
from redline.analysis.values.library import is_call_of
from redline.analysis.values.results import Values
from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.checks.values.corroboration import is_outside_data
from redline.checks.values.inputs import has_own_keys
from redline.checks.values.reporting import is_caught, may_be_checked
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tested_before
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk
from redline.rules.rule import Rule

_GETTERS = ("get", "getAsInt", "getAsLong", "getAsDouble")
_TYPES = ("Optional", "OptionalInt", "OptionalLong", "OptionalDouble")
_OF_STREAM = ("findFirst", "findAny", "max", "min", "reduce", "average")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    values = program.index.shared(Values)
    for body in bodies_with(program, rule, r"\.get(?:As(?:Int|Long|Double))?\(\)", with_tests=False):
        scope = body.scope
        for call in calls_in(body.block):
            optional = receiver_of(call) if called_name(call) in _GETTERS and not call.arguments else None
            if (
                optional is None
                or not _may_be_empty(scope, optional)
                or is_caught(scope, call, "NoSuchElementException")
            ):
                continue
            flow = values.flow(scope)
            state, term = flow.before(call), flow.terms.of(optional)
            known = state.facts.get(flow.terms.length(term)) if state and term else None
            if state and not (known and known.low > 0) and not may_be_checked(values, flow, optional, call):
                message, is_minor = Message.of(method=called_name(call)), _is_at_hand(values, scope, optional)
                yield Hit(path=body.path, line=call.line, message=message, is_minor_if_old=is_minor)


def _is_at_hand(values: Values, scope: Scope, optional: ir.Expression) -> bool:
    """What is picked from a list, or looked up by a key that a row holds, is mostly known to be there."""
    source = scope.only_value(optional)
    if not isinstance(source, ir.Call):
        return False
    if called_name(source) in _OF_STREAM:
        return not is_outside_data(values, scope, source)
    return has_own_keys(values, scope, source)


def _may_be_empty(scope: Scope, optional: ir.Expression) -> bool:
    if isinstance(optional, ir.Name | ir.Member):
        local = scope.local(optional) if isinstance(optional, ir.Name) else None
        # A field may be checked by another method, and a lambda's parameter by an earlier `filter`.
        if local is None or id(local) in scope.locals.lambda_parameters:
            return False
    source, found = scope.only_value(optional), scope.type_of(optional)
    if found is not None and found.simple_name not in _TYPES:
        return False
    if not isinstance(source, ir.Call):
        return found is not None
    if is_call_of("makes_present", source):
        return False
    chain = {called_name(link) for link in derivation(scope, source) if isinstance(link, ir.Call)}
    is_of_stream = called_name(source) in _OF_STREAM and not chain.isdisjoint(("stream", "parallelStream"))
    if found is None and not is_of_stream and called_name(source) not in ("findById", "ofNullable"):
        return False
    tests = tested_before(scope, optional)
    examined = {spelling(node) for node in walk(tests) if isinstance(node, ir.Name | ir.Call)}
    # A test of what a helper makes of it may stand for a test of its presence.
    judged = [scope.only_value(node) for node in walk(tests) if isinstance(node, ir.Name)]
    if isinstance(optional, ir.Name) and any(
        isinstance(each, ir.Call) and optional.name in map(spelling, each.arguments) for each in judged
    ):
        return False
    if is_of_stream and "filter" not in chain:
        return examined.isdisjoint(node.name for node in walk(source) if isinstance(node, ir.Name))
    return spelling(source).replace("findBy", "existsBy") not in examined - {spelling(source)}
