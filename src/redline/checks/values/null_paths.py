"""Why a value may be null, by the function's own tests and assignments."""

from redline.analysis.values.facts import Doubt, State
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null
from redline.checks.values.reporting import (
    ends_in_jump,
    is_caught,
    later_tests,
    may_be_ruled_out,
    note,
)
from redline.findings import Note
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, receiver_of, spelling, strings_of, walk

# Further down, a test of a field is usually about what other code may have done to it.
_NEAR_LINES = 10


def of_doubt(
    values: Values,
    flow: Flow,
    step: ir.Node,
    value: ir.Expression,
    doubt: Doubt,
    origin: ir.Expression | None,
) -> tuple[str, Note, bool] | None:
    scope = flow.scope
    member = step.callee if type(step) is ir.Call and flow.uses.get(step) is value else step
    name = member.name if type(member) is ir.Member and step is not value else ""
    is_sure = not may_be_ruled_out(flow, doubt, step) and (
        doubt.is_certain or not _is_defensive(scope, doubt)
    )
    if doubt.cause == "failed":
        source = values.source(scope, origin)
        return ("failed", note(scope, doubt.node, "tested_here"), is_sure) if source.may_be_null else None
    if doubt.cause in ("declared", "chained"):
        # A loop over a part of it, too, may run only if it is there.
        is_alone = not any(each.test.line >= doubt.node.line for each in tests_before(scope, step))
        is_alone = is_alone and not is_caught(scope, step)
        return doubt.cause, note(scope, doubt.node, "assigned_here"), is_alone
    if doubt.cause == "assigned":
        if (
            scope.semantics.has_pointers
            and type(step) is ir.Call
            and not scope.targets(step)
            and not doubt.is_certain
        ):
            is_sure = is_sure and name != "Error"
        is_left = _is_left_null(flow, step, value) and not _is_guarded_cleanup(scope, step)
        is_sure = is_sure and (doubt.is_certain or is_left)
        return "assigned", note(scope, doubt.node, "assigned_here"), is_sure
    if doubt.cause == "falsy":
        is_keyed = type(step) is ir.Subscript and bool(strings_of(step.key))
        if (
            not (name or is_keyed)
            or not member.end
            or (
                is_named("of_empty_values", name)
                and not (doubt.is_certain and _is_same_test(scope, doubt.node, step))
            )
        ):
            return None
        # An empty container is false as well.
        if not doubt.is_certain and (
            (scope.semantics.empty_is_false and not _is_warned_of(scope, doubt.node))
            or _is_habit(scope, doubt.node, value)
        ):
            is_sure = is_sure and values.source(scope, origin).may_be_null
    elif doubt.cause == "blank":
        is_sure = is_sure and (doubt.is_certain or _is_warned_of(scope, doubt.node))
    if not doubt.is_certain or doubt.cause == "blank":
        source = values.source(scope, origin)
        if source.kind and not source.may_be_null:
            return None
        is_sure = is_sure and not is_caught(scope, step) and not _is_case_by_case(flow, value, doubt)
    return (
        "is_null" if doubt.is_certain and doubt.cause == "tested" else "tested",
        note(scope, doubt.node, "tested_here"),
        is_sure,
    )


def _is_case_by_case(flow: Flow, value: ir.Expression, doubt: Doubt) -> bool:
    """Several tests each pair it with another value's null, and together they may cover every case."""
    tests = [each for each in flow.tests[flow.terms.of(value) or ""] if each.start <= doubt.node.start]
    wholes = {flow.scope.parents.get(each) for each in tests}
    pairs = [each for each in wholes if type(each) is ir.Operation and each.operator == "&&"]
    return sum(sum(map(is_null, walk(each))) > 1 for each in pairs) > 1


def absent_key(flow: Flow, value: ir.Expression) -> Doubt | None:
    """For `map.get(key)` on a path where a test has shown that the key is missing."""
    if type(value) is not ir.Call or called_name(value) != "get" or len(value.arguments) != 1:
        return None
    holder, key = flow.terms.of(receiver_of(value) or value), flow.terms.of(value.arguments[0])
    state = flow.before(value)
    return state.doubts.get(f"{key} in {holder}") if state else None


def _is_behind_wrong_test(scope: Scope, use: ir.Node) -> bool:
    """The branch around the use tests another variable for null, and never mentions that one."""
    branch, child = next(
        ((each, child) for each, child in scope.ancestors(use) if type(each) is ir.If), (None, None)
    )
    match branch:
        case ir.If(test=ir.Operation(operator="!=", operands=(ir.Name(name=name), ir.Constant(value=None)))):
            is_mentioned = any(type(each) is ir.Name and each.name == name for each in walk(branch.then))
            return child in branch.then and not is_mentioned and not is_named("errors", name)
    return False


def _is_defensive(scope: Scope, doubt: Doubt) -> bool:
    """`a || b`, `a && a.b` and a template's `v-if` are written whether or not a null is expected."""
    if doubt.cause == "falsy":
        return scope.function.name == TEMPLATE_CODE or not _is_guard(scope, doubt.node)
    return doubt.cause == "assigned" and type(doubt.node) is ir.Operation


def _is_habit(scope: Scope, test: ir.Node, value: ir.Expression) -> bool:
    """`a && a.b` asks about `b`, and no type says that `a` may be missing."""
    whole = scope.parents.get(test)
    if type(whole) is not ir.Operation or whole.operator != "&&" or scope.type_of(value):
        return False
    return any(type(each) is ir.Member and spelling(each.owner) == spelling(value) for each in walk(whole))


def _is_same_test(scope: Scope, test: ir.Node, use: ir.Node) -> bool:
    whole = [
        each
        for each, _ in scope.ancestors(test)
        if type(each) is ir.Operation and each.operator in ("&&", "||")
    ]
    return any(each in whole for each, _ in scope.ancestors(use))


def has_own_branch(scope: Scope, test: ir.Node) -> bool:
    """The test alone leads to a branch for the missing value, which a mere habit would not write."""
    branch = next((each for each, _ in scope.ancestors(test) if getattr(each, "operator", "") != "||"), None)
    is_refusal = type(branch) is ir.If and getattr(test, "operator", "") == "=="
    return is_refusal or _is_warned_of(scope, test)


def _is_warned_of(scope: Scope, test: ir.Node) -> bool:
    """The test has a branch of its own for the missing value, which only logs."""
    branch = scope.parents.get(test)
    branch = scope.parents.get(branch) if branch and getattr(branch, "operator", "") == "!" else branch
    calls = (
        [getattr(each, "value", None) for each in branch.then]
        if type(branch) is ir.If and not branch.otherwise
        else []
    )
    return bool(calls) and all(is_call_of("logs", each) for each in calls)


def _is_left_null(flow: Flow, use: ir.Node, value: ir.Expression) -> bool:
    """A failed `try` or a fruitless search leaves it null; other branches may cover all cases."""
    scope, term = flow.scope, flow.terms.of(value)
    stores = [
        each
        for each in scope.nodes(ir.Assign)
        if flow.terms.of(each.target) == term and not is_null(each.value)
    ]
    around_use = {each for each, _ in scope.ancestors(use)}
    for store in stores:
        around = [each for each, _ in scope.ancestors(store)]
        if any(
            type(each) is ir.Try
            and (each.final or not all(map(_never_happens, each.catches)))
            and not (each in around_use and _is_in_body(scope, each, use))
            and not _is_surely_reached(each, store)
            for each in around
        ):
            return True
        own = [type(each) for each in around if each not in around_use]
        is_search = ir.If in own and (ir.ForEach in own or ir.While in own)
        if is_search and term not in flow.tests and len(stores) == 1:
            return True
        branches = [each for each in around if each not in around_use and type(each) is ir.If]
        if (
            len(stores) == 1
            and len(own) == 2
            and len(branches) == 1
            and not branches[0].otherwise
            and term not in flow.tests
        ):
            return True
    return not stores


def _is_guarded_cleanup(scope: Scope, use: ir.Node) -> bool:
    """In `finally`, inside a `try` that takes any exception."""
    is_final = any(type(each) is ir.Try and child in each.final for each, child in scope.ancestors(use))
    return is_final and is_caught(scope, use, "'Exception'", "'Throwable'")


def _is_surely_reached(attempt: ir.Try, store: ir.Assign) -> bool:
    """Up to and with the store, the `try` only makes objects of plain types."""
    for statement in attempt.body:
        value = getattr(statement, "value", None) if type(statement) in (ir.Declare, ir.Evaluate) else None
        made = store.value if value is store else value
        if type(made) is not ir.New or not _only_allocates(made):
            return False
        if value is store:
            return True
    return False


def _only_allocates(value: ir.Expression) -> bool:
    if type(value) is ir.New:
        is_plain = value.type is not None and is_named("plain_types", value.type.name)
        return is_plain and all(map(_only_allocates, value.arguments))
    return isinstance(value, ir.Name | ir.Constant | ir.Lambda)


def _never_happens(catch: ir.Catch) -> bool:
    return catch.variable.type is not None and is_named("never_thrown", catch.variable.type.name)


def _is_in_body(scope: Scope, attempt: ir.Try, node: ir.Node) -> bool:
    return any(each is attempt and child in attempt.body for each, child in scope.ancestors(node))


def _is_late_guard(scope: Scope, test: ir.Node, use: ir.Node) -> bool:
    """`if (!a) return`, after a use that an empty text or list would not explain."""
    if scope.semantics.empty_is_false:
        return False
    member = use.callee if type(use) is ir.Call else use
    branch = next((each for each, _ in scope.ancestors(test) if type(each) is ir.If), None)
    is_object = type(member) is ir.Member and not is_named("of_empty_values", member.name)
    return (is_object or _is_same_test(scope, test, use)) and branch is not None and ends_in_jump(branch.then)


def _refuses(scope: Scope, call: ir.Call) -> bool:
    bodies = [each.function.body for each in scope.targets(call)]
    return any(type(each) is ir.Jump and each.kind == "throw" for body in bodies for each in walk(body))


def _is_guard(scope: Scope, test: ir.Node) -> bool:
    return (
        type(
            next(each for each, _ in (*scope.ancestors(test), (None, None)) if type(each) is not ir.Operation)
        )
        is ir.If
    )


def of_other_test(
    flow: Flow, step: ir.Node, value: ir.Expression, state: State
) -> tuple[str, Note, bool] | None:
    """The function tests the value for null, but only afterwards or on another path."""
    scope, term = flow.scope, flow.terms.of(value) or ""
    if term not in flow.tests or (
        term in state.facts and state.facts[term].by and not state.facts[term].origin
    ):
        return None
    if term in flow.terms.volatile or any(
        flow.terms.of(each.target) in flow.terms.parts[term]
        for each in scope.nodes(ir.Assign)
        if each.line >= step.line or type(value) is not ir.Name
    ):
        return None
    tests = [
        test
        for test, claim in flow.tests.get(term, {}).items()
        if claim.fact.is_null
        and (claim.cause == "tested" or (claim.cause == "falsy" and _is_late_guard(scope, test, step)))
    ]
    for test in tests:
        there = flow.at_test(test)
        known = there.facts.get(term) if there else None
        if known and known.by is step and test.end and _is_guard(scope, test):
            is_near = term in flow.terms.stable or test.line - step.line <= _NEAR_LINES
            is_sure = (
                is_near
                and not later_tests(scope, test, step)
                and scope.lambda_around(test) is scope.lambda_around(step)
            )
            # After a function that throws for a missing value, it is the test that is idle.
            origin = flow.fact(value, state).origin
            is_sure = is_sure and not (type(origin) is ir.Call and _refuses(scope, origin))
            # A context's default is usually an empty object, which leaves its test idle too.
            is_sure = is_sure and not (type(origin) is ir.Call and called_name(origin) == "useContext")
            return "late", note(scope, test, "tested_here"), is_sure
        if (
            type(value) is ir.Name
            and test.end
            and _is_guard(scope, test)
            and _is_behind_wrong_test(scope, step)
        ):
            return "sibling", note(scope, test, "tested_here"), len(tests_before(scope, step)) == 1
        inner, other = scope.lambda_around(step), scope.lambda_around(test)
        is_beside = (
            inner and other and inner is not other and scope.parents.get(inner) is scope.parents.get(other)
        )
        if is_beside and type(scope.parents.get(inner)) is ir.Call:  # type: ignore[arg-type]
            return "sibling", note(scope, test, "tested_here"), True
    return None
