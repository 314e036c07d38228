"""A value that the program shows can be null, used or unboxed with no test."""

from collections.abc import Iterator

from redline.analysis.values.facts import Doubt, State
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null, number_of
from redline.checks.values.evidence import is_expected, is_optional_input, is_vouched_for
from redline.checks.values.reporting import (
    fault,
    is_caught,
    is_excused,
    is_screened,
    later_tests,
    note,
    shown,
)
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name, spelling

_NUMERIC = frozenset({"-", "*", "/", "%", "<", ">", "<=", ">=", "+", "==", "!=", "!", "&&", "||"})
# Further down, a test of a field is usually about what other code may have done to it.
_NEAR_LINES = 10
_HANDLED = ("NullPointerException", "AttributeError", "TypeError")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    flow = values.flow(scope)
    seen: set[object] = set()
    uses = [(step, value, "used") for step, value in flow.uses.items()]
    uses += [
        (each.iterable, each.iterable, "used")
        for each in scope.nodes(ir.ForEach)
        if not scope.semantics.has_pointers
    ]
    uses += [(value, value, "unboxed") for value in _unboxed(scope)]
    uses += [
        (call, value, "passed")
        for call in scope.nodes(ir.Call)
        for value in call.arguments
        if _may_matter(flow, call, value)
    ]
    for step, value, how in uses:
        if (term := flow.terms.of(value)) in seen and term:
            continue
        state = flow.before(step)
        if state and (hit := _judge(values, flow, step, value, how, state)):
            seen.add(term)
            yield hit


def _may_matter(flow: Flow, call: ir.Call, value: ir.Expression) -> bool:
    """Only where the function itself shows a null is it worth reading what is called."""
    if is_null(value) or _needs_argument(flow.scope, call):
        return True
    return any(claim.cause == "tested" for claim in flow.tests.get(flow.terms.of(value) or "", {}).values())


def _needs_argument(scope: Scope, call: ir.Call) -> bool:
    """Where there are pointers, a nil list or map is as good as an empty one."""
    return not scope.semantics.has_pointers and is_named("needs_argument", spelling(call.callee))


def _judge(
    values: Values, flow: Flow, step: ir.Node, value: ir.Expression, how: str, state: State
) -> Hit | None:
    scope, term = flow.scope, flow.terms.of(value) or ""
    fact, doubt = flow.fact(value, state), state.doubts.get(term)
    if doubt and not doubt.when[term].is_null:
        doubt = None
    if fact.is_null is False or not (doubt or fact.origin or fact.is_null or term in flow.tests):
        return None
    found: tuple[str, Note, bool] | None = None
    if how == "unboxed" and not _is_boxed(scope, value):
        return None
    if doubt:
        found = _of_doubt(values, flow, step, value, doubt, fact.origin)
    elif is_null(value):
        found = ("literal", note(scope, value, "assigned_here"), True) if how == "passed" else None
    else:
        is_tested = term in state.facts and type(value) is ir.Call
        found = None if is_tested else _of_origin(values, flow, step, value, fact.origin, how)
        found = found or (_of_other_test(flow, step, value, state) if how != "passed" else None)
    if found is None or is_caught(scope, step, *_HANDLED):
        return None
    reason, why, is_sure = found
    notes = [why]
    if how == "passed":
        assert type(step) is ir.Call
        if needing := values.needing(scope, step, step.arguments.index(value)):
            notes.append(Note(needing[0].path, needing[1], Message.of("needed_here")))
        elif not (_needs_argument(scope, step) and value is step.arguments[0]):
            return None
    elif how == "used" and step is not value and not values.fails_for_null(scope, step):
        return None
    if _is_asserted(step) or is_screened(values, flow, value, step):
        return None
    claim = Message.of(reason, value=shown(value), source=shown(_call_of(scope, fact.origin)))
    return fault(
        scope,
        step,
        how,
        *notes,
        is_sure=is_sure,
        why=claim,
        function=called_name(step) if type(step) is ir.Call else "",
    )


def _is_asserted(step: ir.Node) -> bool:
    return getattr(step.callee if type(step) is ir.Call else step, "access", "") == "!"


def _call_of(scope: Scope, origin: ir.Expression | None) -> ir.Expression | None:
    return scope.only_value(origin.operands[0]) if type(origin) is ir.Operation else origin


def _of_doubt(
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
    is_sure = not is_excused(flow, doubt, step)
    if doubt.cause == "failed":
        source = values.source(scope, origin)
        return ("failed", note(scope, doubt.node, "tested_here"), is_sure) if source.may_be_null else None
    if doubt.cause == "assigned":
        if (
            scope.semantics.has_pointers
            and type(step) is ir.Call
            and not scope.targets(step)
            and not doubt.is_certain
        ):
            is_sure = is_sure and name != "Error"
        is_sure = is_sure and (doubt.is_certain or _is_left_null(flow, step, value))
        return "assigned", note(scope, doubt.node, "assigned_here"), is_sure
    if doubt.cause == "falsy":
        if not name or (
            is_named("of_empty_values", name)
            and not (doubt.is_certain and _is_same_test(scope, doubt.node, step))
        ):
            return None
    elif doubt.cause == "blank":
        is_sure = is_sure and (doubt.is_certain or _is_warned_of(scope, doubt.node))
    if not doubt.is_certain or doubt.cause == "blank":
        source = values.source(scope, origin)
        if source.kind and not source.may_be_null:
            return None
        is_sure = is_sure and not is_caught(scope, step)
    return (
        "is_null" if doubt.is_certain and doubt.cause == "tested" else "tested",
        note(scope, doubt.node, "tested_here"),
        is_sure,
    )


def _is_same_test(scope: Scope, test: ir.Node, use: ir.Node) -> bool:
    whole = [
        each
        for each, _ in scope.ancestors(test)
        if type(each) is ir.Operation and each.operator in ("&&", "||")
    ]
    return any(each in whole for each, _ in scope.ancestors(use))


def _is_warned_of(scope: Scope, test: ir.Node) -> bool:
    """The test has a branch of its own for the missing value, which only logs."""
    branch = scope.parents.get(test)
    calls = (
        [getattr(each, "value", None) for each in branch.then]
        if type(branch) is ir.If and not branch.otherwise
        else []
    )
    return bool(calls) and all(
        type(each) is ir.Call and is_named("logs", spelling(each.callee)) for each in calls
    )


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
            and (each.catches or each.final)
            and not (each in around_use and _is_in_body(scope, each, use))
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


def _is_in_body(scope: Scope, attempt: ir.Try, node: ir.Node) -> bool:
    return any(each is attempt and child in attempt.body for each, child in scope.ancestors(node))


def _of_origin(
    values: Values, flow: Flow, step: ir.Node, value: ir.Expression, origin: ir.Expression | None, how: str
) -> tuple[str, Note, bool] | None:
    scope, call = flow.scope, _call_of(flow.scope, origin)
    if type(call) is not ir.Call or (type(value) is ir.Call and call is not value):
        return None
    source = values.source(scope, origin)
    if not source.may_be_null:
        if how == "unboxed" and (field := is_optional_input(values, flow, call)):
            return "optional", Note(field.path, field.line, Message.of("declared_here")), True
        return None
    if source.kind == "failure" and scope.semantics.error_type:
        return None
    if is_vouched_for(flow, call, source):
        return None
    why = (
        Note(source.path, source.line, Message.of("returned_here"))
        if source.path
        else note(scope, call, "assigned_here")
    )
    is_sure = not is_caught(scope, step) and is_expected(values, flow, call, source)
    if is_sure and origin is not call:
        is_sure = source.kind == "returned"
    if not is_sure and source.kind in ("state", "argument", "entry"):
        return None if source.kind != "entry" else (source.kind, why, False)
    return source.kind if source.kind in ("entry", "input", "lookup", "search") else "returned", why, is_sure


def _of_other_test(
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
        if claim.cause == "tested" and claim.fact.is_null
    ]
    for test in tests:
        there = flow.at_test(test)
        known = there.facts.get(term) if there else None
        if known and known.by is step and test.end and type(scope.parents.get(test)) is not ir.Jump:
            is_near = term in flow.terms.stable or test.line - step.line <= _NEAR_LINES
            is_sure = (
                is_near
                and not later_tests(scope, test, step)
                and scope.lambda_around(test) is scope.lambda_around(step)
            )
            return "late", note(scope, test, "tested_here"), is_sure
        inner, other = scope.lambda_around(step), scope.lambda_around(test)
        is_beside = (
            inner and other and inner is not other and scope.parents.get(inner) is scope.parents.get(other)
        )
        if is_beside and type(scope.parents.get(inner)) is ir.Call:  # type: ignore[arg-type]
            return "sibling", note(scope, test, "tested_here"), True
    return None


def _is_boxed(scope: Scope, value: ir.Expression) -> bool:
    found = scope.type_of(value)
    return found is not None and is_named("boxes", found.simple_name)


def _unboxed(scope: Scope) -> Iterator[ir.Expression]:
    """The values that are unboxed if they have a boxed type."""
    if not scope.semantics.has_short_integers:
        return
    found: list[ir.Expression | None] = [
        *[each.test for each in scope.nodes(ir.If)],
        *[each.test for each in scope.nodes(ir.Conditional)],
    ]
    found += [each.subject for each in scope.nodes(ir.Switch)]
    found += [each.value for each in scope.nodes(ir.Declare) if _is_primitive(each.type)]
    if _is_primitive(scope.function.function.returns):
        found += [
            each.value
            for each in scope.nodes(ir.Jump)
            if each.kind == "return" and not scope.lambda_around(each) and not scope.nodes(ir.Switch)
        ]
    for operation in scope.nodes(ir.Operation):
        operands = operation.operands
        if operation.operator in ("==", "!="):
            found += operands if any(number_of(each) is not None for each in operands) else ()
        elif operation.operator == "+":
            found += (
                operands
                if len(operands) == 2
                and (number_of(operands[1]) is not None or all(_is_boxed(scope, each) for each in operands))
                else ()
            )
        elif operation.operator in _NUMERIC:
            found += operands
    yield from (each for each in found if isinstance(each, ir.Name | ir.Call | ir.Member))


def _is_primitive(written: ir.TypeName | None) -> bool:
    return written is not None and is_named("primitives", last_name(written.name))
