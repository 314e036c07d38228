"""Whether a result that can be null is likely to be so where it is used."""

import re

from redline.analysis.origins import parameters_behind
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.sources import Source
from redline.analysis.values.terms import is_null
from redline.checks.values.entries import may_lack_key
from redline.checks.values.habits import SAMPLED_CALLERS, is_usually_tested, tested_share
from redline.checks.values.inputs import has_own_keys, is_from_request
from redline.checks.values.reporting import calls_before
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import (
    called_name,
    receiver_of,
    spelling,
    strings_of,
    walk,
)


def is_known_present(flow: Flow, call: ir.Call, source: Source) -> bool:
    """Whether the key was validated or stored just before, or is one of the holder's own."""
    scope, receiver = flow.scope, receiver_of(call)
    holder = spelling(receiver) if receiver else None
    keys = {spelling(each) for each in call.arguments if type(each) is not ir.Constant} - {"…"}
    keys |= {each.removesuffix(".getId()") for each in keys}
    tested = {
        node
        for each in tests_before(scope, call)
        if not isinstance(each.test, ir.ForEach)
        for node in walk(each.test)
    }
    for earlier in calls_before(scope, call):
        name, given = called_name(earlier), {spelling(each) for each in earlier.arguments}
        is_same_holder = holder is not None and spelling(receiver_of(earlier)) == holder
        if (is_same_holder or holder in given) and (
            is_named("shows_keys", name) or is_named("fills", name) or earlier in tested
        ):
            return True
        if is_same_holder and is_named("stores", name) and not name.startswith("update"):
            return True
        if not keys.isdisjoint(given) and (
            is_named("asserts", name)
            or is_named("stores", name)
            or (earlier in tested and scope.targets(earlier))
        ):
            return True
    if any(
        type(each) is ir.Operation and each.operator == "in" and spelling(each.operands[-1]) == holder
        for each in tested
    ):
        return True
    return source.kind == "search" and any(
        each in tested for each in scope.nodes(ir.Name) if each.name == holder
    )


def is_expected(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    """Whether the evidence is enough for a finding."""
    if source.kind == "argument":
        return any(map(is_null, call.arguments))
    if source.kind == "search" and not source.path:
        # A cast says that the author knows better, and a table of constants usually covers all cases.
        is_cast = scope.semantics.has_undefined and type(scope.parents.get(call)) is ir.Cast
        return not is_cast and not is_of_table(scope, call)
    if source.kind in ("search", "returned"):
        return _expects_returned_null(values, scope, call, source)
    if source.kind in ("entry", "failure", "lookup") and source.path:
        is_given = any(parameters_behind(scope, call.arguments)) and not has_own_keys(values, scope, call)
        if is_given and is_usually_tested(values, scope, call):
            return True
    judge = _BY_KIND.get(source.kind)
    return judge is not None and judge(values, scope, call, source)


def _expects_returned_null(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    target = scope.targets(call)[0]
    # A flag may ask for an exception in place of null.
    given = (*call.arguments, *[word.value for word in call.keywords])
    if any(getattr(each, "value", None) is True for each in given):
        return False
    if target.owner and target.owner.declaration.kind == "enum":
        return any(is_from_request(values, scope, each) for each in call.arguments)
    is_own = target is values.index.resolver.function_at(source.path, source.line)
    if is_own and _is_search(values, source) and len(scope.resolver.callers(target)) <= SAMPLED_CALLERS:
        return True
    if has_own_keys(values, scope, call):
        return False
    share = tested_share(values, scope, call)
    return is_own if share is None else share > 0.5 or (is_own and share == 0.5)


def _expects_no_row(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    if not (source.path or call.arguments or scope.semantics.has_static_types):
        # The end of a query, such as `first()`.
        return is_usually_tested(values, scope, call, fewest=2) and not tests_before(scope, call)
    # A call with the same key that came first has probably failed already.
    keys = {spelling(each) for each in call.arguments}
    for each in calls_before(scope, call):
        is_step = type(scope.parents.get(each)) is ir.Evaluate and not is_named("fills", called_name(each))
        if is_step and not keys.isdisjoint(map(spelling, each.arguments)) and scope.targets(each):
            return False
    if has_own_keys(values, scope, call):
        return False
    if any(is_from_request(values, scope, each) for each in call.arguments):
        return True
    # Any caller of a public function may name a row that is not there.
    is_open = "public" in scope.function.function.modifiers and _has_given_keys(scope, call)
    share = tested_share(values, scope, call) if is_open else 0
    return share is None or share >= 0.5


def _expects_no_entry(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    if source.path:
        is_given = scope.semantics.has_overloads and _has_given_keys(scope, call)
        is_given = is_given and not has_own_keys(values, scope, call)
        return is_given and (tested_share(values, scope, call) or 0) > 0.5
    if is_chain_of_entries(scope, call) or _is_new_map(scope, call) or may_lack_key(values, scope, call):
        return True
    holder, key = receiver_of(call), call.arguments[0]
    is_shared = holder is not None and not (type(holder) is ir.Name and scope.local(holder))
    is_given = type(key) is ir.Name and isinstance(scope.local(key), Variable)
    return is_shared and is_given and (tested_share(values, scope, call) or 0) > 0.5


def _expects_no_input(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    if source.path:
        share = tested_share(values, scope, call)
        if share is not None and share < 0.5:
            return False
    elif is_named("mostly_there", called_name(call)) and has_fixed_arguments(scope, call):
        return False
    key = scope.constant(call.arguments[0]) if scope.semantics.has_overloads and call.arguments else None
    if called_name(call) == "getProperty" or (source.path and "." in str(key)):
        # A setting that the project's own files define is there.
        words = re.findall(r"\w+", key) if isinstance(key, str) else []
        return bool(words) and not values.index.mentioning(*words, languages=("properties", "yaml"))
    # A narrower type, such as that of a particular exception, may always have the value.
    tests = [each.test for each in tests_before(scope, call) if each.outcome]
    typed = [each for each in tests if getattr(each, "operator", "") == "instanceof"]
    return spelling(receiver_of(call)) not in map(spelling, walk(typed))


def _expects_failure(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    if not scope.semantics.has_overloads or source.path != scope.path:
        return False
    share = tested_share(values, scope, call)
    return (share is None or share >= 0.5) and not (call.arguments and has_fixed_arguments(scope, call))


def _expects_declared_null(values: Values, scope: Scope, call: ir.Call, source: Source) -> bool:
    return bool(call.arguments) and (tested_share(values, scope, call) or 0) >= 0.5


_BY_KIND = {
    "lookup": _expects_no_row,
    "entry": _expects_no_entry,
    "input": _expects_no_input,
    "failure": _expects_failure,
    "declared": _expects_declared_null,
}


def is_chain_of_entries(scope: Scope, call: ir.Call) -> bool:
    """`get` says that the key may be missing, and what follows it at once says that it is not."""
    is_used = isinstance(scope.parents.get(call), ir.Member | ir.Subscript)
    return scope.semantics.missing_keys_throw and is_used and any(map(strings_of, call.arguments[:1]))


def _has_given_keys(scope: Scope, call: ir.Call) -> bool:
    """Not the id of the user who is logged in, nor the bounds of a sum, which always has its row."""
    keys = [each for each in call.arguments if type(each) is not ir.Constant]
    if list(map(spelling, keys)) == ["userId"] or re.search("^valid|Summary|Statistic", called_name(call)):
        return False
    found = [local for each in walk(keys) if type(each) is ir.Name and (local := scope.local(each))]
    return bool(found) and all(isinstance(each, Variable) for each in found)


def has_fixed_arguments(scope: Scope, call: ir.Call) -> bool:
    return all(
        scope.constant(each) is not None or spelling(each).endswith(".class") for each in call.arguments
    )


def is_of_table(scope: Scope, call: ir.Call) -> bool:
    """Whether it searches a list of constants."""
    names = spelling(receiver_of(call)).split(".")
    is_constant = names[-1][:1].isupper() or names[0].startswith("const")
    return scope.semantics.has_undefined and is_constant and called_name(call) != "exec"


def _is_new_map(scope: Scope, call: ir.Call) -> bool:
    """Made empty in this function, and mentioned nowhere before the statement of this read."""
    holder = receiver_of(call)
    made = scope.only_value(holder) if type(holder) is ir.Name else None
    if type(made) is not ir.New or made.arguments or made.methods or scope.lambda_around(call):
        return False
    start = next((each.start for each, _ in scope.ancestors(call) if isinstance(each, ir.Statement)), 0)
    others = [each for each in scope.nodes(ir.Name) if each.name == spelling(holder)]
    return all(each.start >= start for each in others) and not tests_before(scope, call)[1:]


def _is_search(values: Values, source: Source) -> bool:
    """The function goes through candidates, and ends with null when none fits."""
    function = values.index.resolver.function_at(source.path, source.line)
    body = function.function.body or () if function else ()
    return len(body) > 1 and body[-1].line == source.line and isinstance(body[-2], ir.ForEach | ir.While)
