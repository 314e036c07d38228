"""A value that the program shows can be null, used or unboxed with no test."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.values.facts import Doubt, State
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values, options_of
from redline.analysis.values.sources import UNKNOWN
from redline.analysis.values.terms import is_chained, is_null, is_optional
from redline.checks.values.corroboration import is_given_null, is_left_out, is_result_missed, is_test_meant
from redline.checks.values.evidence import is_expected, is_known_present
from redline.checks.values.fields import guarded_fields, unguarded_field
from redline.checks.values.getters import unguarded_getters
from redline.checks.values.inputs import is_decoded, is_optional_input
from redline.checks.values.null_paths import absent_key, has_own_branch, of_doubt, of_other_test
from redline.checks.values.reporting import (
    fault,
    is_caught,
    later_tests,
    may_be_checked,
    may_be_ruled_out,
    note,
    shown,
)
from redline.checks.values.unboxing import is_boxed, unboxed
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE, Variable
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling

_HANDLED = ("NullPointerException", "AttributeError", "TypeError")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    by_habit = (
        {spelling(call): hit for call, hit in reversed(list(unguarded_getters(values, scope)))}
        if scope.semantics.has_overloads
        else {}
    )
    yield from by_habit.values()
    if not _has_cue(values, scope):
        return
    flow = values.flow(scope)
    seen: set[object] = set()
    uses = [(step, value, "used") for step, value in flow.uses.items()]
    uses += [
        (each.iterable, each.iterable, "used")
        for each in scope.nodes(ir.ForEach)
        if not scope.semantics.has_pointers and scope.function.name != TEMPLATE_CODE
    ]
    uses += [
        (each, value, "used") for each in scope.nodes(ir.Operation) for value in _needed_operands(scope, each)
    ]
    uses += [(each, each.callee, "used") for each in scope.nodes(ir.Call) if _calls_variable(scope, each)]
    if scope.semantics.has_short_integers:
        uses += [(each.subject, each.subject, "used") for each in scope.nodes(ir.Switch)]
    uses += [(value, value, "unboxed") for value in unboxed(scope)]
    uses += [
        (call, value, "passed")
        for call in scope.nodes(ir.Call)
        for value in call.arguments
        if _may_matter(flow, call, value)
    ]
    for step, value, how in sorted(uses, key=lambda each: (each[0].line, each[2] == "passed")):
        if type(value) is ir.Call and not flow.tests and is_named("builds", called_name(value)):
            continue
        if (term := flow.terms.of(value)) in seen and term:
            continue
        state = None if by_habit and spelling(value) in by_habit else flow.before(step)
        if state and (hit := _judge(values, flow, step, value, how, state)):
            seen.add(term)
            yield hit


def _calls_variable(scope: Scope, call: ir.Call) -> bool:
    is_plain = type(call.callee) is ir.Name and not call.access and not scope.semantics.has_overloads
    return is_plain and type(call.callee) is ir.Name and scope.local(call.callee) is not None


def _needed_operands(scope: Scope, operation: ir.Operation) -> tuple[ir.Expression, ...]:
    """Where operators are methods, null has none."""
    if not scope.semantics.overloads_operators or not operation.end:
        return ()
    if operation.operator in ("+", "-", "*", "/", "//", "<", ">", "<=", ">="):
        return operation.operands
    return {"in": operation.operands[1:], "slice": operation.operands[:1]}.get(operation.operator, ())


def _has_cue(values: Values, scope: Scope) -> bool:
    """Most functions have no test, no null and no result that can be null."""
    function = scope.function
    if any(scope.nodes(kind) for kind in (ir.If, ir.Conditional)) or any(
        map(is_null, scope.nodes(ir.Constant))
    ):
        return True
    if any(map(is_optional, function.function.parameters)) or guarded_fields(values, scope):
        return True
    if any(scope.nodes(kind) for kind in (ir.ForEach, ir.Switch)):
        return True
    if any(each.operator in ("&&", "||", "result") for each in scope.nodes(ir.Operation)):
        return True
    owners = [each.owner for each in (*scope.nodes(ir.Member), *scope.nodes(ir.Subscript))]  # type: ignore[attr-defined]
    if next(unboxed(scope), None) or any(map(is_chained, scope.nodes(ir.Member))):
        return True
    owners += [value for each in scope.nodes(ir.Operation) for value in _needed_operands(scope, each)]
    owners += [
        each.arguments[0] for each in scope.nodes(ir.Call) if each.arguments and _needs_argument(scope, each)
    ]
    names = {each.name for each in owners if type(each) is ir.Name}
    owners += [each.value for each in scope.nodes(ir.Declare) if each.name in names]
    owners += [each.value for each in scope.nodes(ir.Assign) if spelling(each.target) in names]
    results = (each for owner in owners for each in options_of(scope, owner, set()))
    return any(type(each) is ir.Call and values.may_give_null(scope, each) for each in results)


def _may_matter(flow: Flow, call: ir.Call, value: ir.Expression) -> bool:
    """Only where the function itself shows a null is it worth reading what is called."""
    if type(value) is ir.Name and type(local := flow.scope.local(value)) is Variable and is_optional(local):
        return True
    if is_null(value) or _needs_argument(flow.scope, call):
        return True
    found = flow.scope.only_value(value) if type(value) is ir.Name else None
    if type(found) is ir.Call and found.arguments and is_named("queries", called_name(found)):
        return True
    return any(claim.cause == "tested" for claim in flow.tests.get(flow.terms.of(value) or "", {}).values())


def _needs_argument(scope: Scope, call: ir.Call) -> bool:
    """Where there are pointers, a nil list or map is as good as an empty one."""
    return bool(call.end) and not scope.semantics.has_pointers and is_call_of("needs_argument", call)


def _judge(
    values: Values, flow: Flow, step: ir.Node, value: ir.Expression, how: str, state: State
) -> Hit | None:
    scope, term = flow.scope, flow.terms.of(value) or ""
    fact, doubt = flow.fact(value, state), state.doubts.get(term)
    if doubt and not doubt.when[term].is_null:
        doubt = None
    if fact.is_null is False:
        return None
    if not (doubt or fact.origin or fact.is_null or term in flow.tests):
        return _of_field(values, flow, step, value) if how == "used" else None
    found: tuple[str, Note, bool] | None = None
    if how == "unboxed" and not is_boxed(scope, value):
        return None
    if doubt:
        found = of_doubt(values, flow, step, value, doubt, fact.origin)
    elif absent := absent_key(flow, value):
        found = ("absent", note(scope, absent.node, "tested_here"), not may_be_ruled_out(flow, absent, step))
    elif is_null(value):
        found = ("literal", note(scope, value, "assigned_here"), True) if how == "passed" else None
    else:
        is_tested = term in state.facts and type(value) is ir.Call
        found = None if is_tested else _of_origin(values, flow, step, value, fact.origin, how)
        if how != "passed" and not (found and found[2]):
            found = of_other_test(flow, step, value, state) or found
    if found is None or is_caught(scope, step, *_HANDLED):
        return None
    reason, why, is_sure = found
    notes = [why]
    if how == "passed":
        if type(step) is not ir.Call or not (is_sure or doubt):
            return None
        if needing := values.needing(scope, step, step.arguments.index(value)):
            notes.append(Note(needing[0].path, needing[1], Message.of("needed_here")))
        elif not (_needs_argument(scope, step) and value is step.arguments[0]):
            return None
    elif how == "used" and step is not value and not values.fails_for_null(scope, step):
        return None
    if _is_asserted(step) or may_be_checked(values, flow, value, step):
        return None
    source = _call_of(scope, fact.origin)
    claim = Message.of(reason, value=shown(value), source=shown(source))
    hit = fault(
        scope,
        step,
        how,
        *notes,
        is_sure=is_sure,
        why=claim,
        function=called_name(step) if type(step) is ir.Call else "",
    )
    is_minor = is_sure and not _is_corroborated(values, flow, reason, value, source, doubt)
    return replace(hit, is_minor_if_old=is_minor)


def _is_corroborated(
    values: Values,
    flow: Flow,
    reason: str,
    value: ir.Expression,
    call: ir.Expression | None,
    doubt: Doubt | None,
) -> bool:
    """`reason` names the message, and `call` gave the value."""
    scope = flow.scope
    if reason == "tested" and doubt and not doubt.is_certain:
        return is_test_meant(values, scope, value, has_own_branch(scope, doubt.node))
    if reason == "declared":
        return is_given_null(values, scope, value)
    if reason == "late":
        claims = flow.tests[flow.terms.of(value) or ""].items()
        is_refused = any(claim.cause == "tested" and has_own_branch(scope, test) for test, claim in claims)
        return is_test_meant(values, scope, value, is_refused)
    if reason == "optional" and type(call) is ir.Call and (field := scope.accessed_property(call)):
        return is_left_out(values, field)
    if reason in ("entry", "input", "lookup", "search", "returned") and type(call) is ir.Call:
        return is_result_missed(values, scope, call)
    return reason != "chained"


def _of_field(values: Values, flow: Flow, step: ir.Node, value: ir.Expression) -> Hit | None:
    scope = flow.scope
    # A component's `props` are always there, so a `?.` after them is only a habit.
    if (
        step is value
        and is_chained(value)
        and spelling(getattr(value, "owner", None)) not in ("props", "this")
    ):
        return fault(scope, step, "used", why=Message.of("chained", value=shown(value)))
    if type(value) is ir.Member and is_decoded(scope, value) and _is_pointer(scope, value):
        return fault(scope, step, "used", why=Message.of("optional", source=shown(value)))
    if found := unguarded_field(values, scope, step, value):
        return fault(
            scope, step, "used", found[0], is_sure=found[1], why=Message.of("sibling", value=shown(value))
        )
    return None


def _is_pointer(scope: Scope, value: ir.Member) -> bool:
    holder = scope.type_of(value.owner)
    field = scope.resolver.field_named(holder.declared, value.name) if holder and holder.declared else None
    return field is not None and field.variable.type is not None and field.variable.type.name == "*"


def _is_asserted(step: ir.Node) -> bool:
    return getattr(step.callee if type(step) is ir.Call else step, "access", "") == "!"


def _call_of(scope: Scope, origin: ir.Expression | None) -> ir.Expression | None:
    return scope.only_value(origin.operands[0]) if type(origin) is ir.Operation else origin


def _of_origin(
    values: Values, flow: Flow, step: ir.Node, value: ir.Expression, origin: ir.Expression | None, how: str
) -> tuple[str, Note, bool] | None:
    scope, call = flow.scope, _call_of(flow.scope, origin)
    if type(call) is not ir.Call or (type(value) is ir.Call and call is not value):
        return None
    source = (
        values.source(scope, origin) if origin is not call or values.may_give_null(scope, call) else UNKNOWN
    )
    if not source.may_be_null:
        if how != "passed" and (field := is_optional_input(values, flow, call)):
            return "optional", Note(field.path, field.line, Message.of("declared_here")), how == "unboxed"
        return None
    if source.kind == "failure" and scope.semantics.error_type:
        return _of_unchecked_error(flow, step, call)
    # An assignment inside a test is tested there.
    holder = scope.parents.get(call)
    is_tested = type(holder) is ir.Assign and type(scope.parents.get(holder)) is not ir.Evaluate
    if is_tested or is_known_present(flow, call, source):
        return None
    why = (
        Note(source.path, source.line, Message.of("returned_here"))
        if source.path
        else note(scope, call, "assigned_here")
    )
    is_sure = not is_caught(scope, step) and is_expected(values, scope, call, source)
    if is_sure and any(
        each.access == "?" and spelling(each.owner) == spelling(value) for each in scope.nodes(ir.Member)
    ):
        is_sure = not later_tests(scope, call, step)
    if is_sure and origin is not call:
        is_sure = source.kind == "returned"
    if not is_sure and source.kind in ("state", "argument", "entry"):
        return None if source.kind != "entry" else (source.kind, why, False)
    return source.kind if source.kind in ("entry", "input", "lookup", "search") else "returned", why, is_sure


def _of_unchecked_error(flow: Flow, step: ir.Node, call: ir.Call) -> tuple[str, Note, bool] | None:
    """A result is used although its error is dropped, or is looked at only later."""
    scope = flow.scope
    results = [
        each
        for each in scope.nodes(ir.Operation)
        if each.operator == "result" and scope.only_value(each.operands[0]) is call
    ]
    holder = scope.parents.get(results[-1]) if results else None
    name = holder.name if type(holder) is ir.Declare else spelling(getattr(holder, "target", None))
    later = [each for each in scope.nodes(ir.Name) if each.name == name and each.start > call.end]
    if name == "_":
        # The rule on dropped errors has the libraries' functions.
        return ("dropped", note(scope, call, "assigned_here"), True) if scope.targets(call) else None
    is_late = (
        later and later[0].start > step.end and getattr(scope.parents.get(later[0]), "operator", "") == "!="
    )
    is_deferred = any(
        getattr(each, "operator", "") == "defer" or type(each) is ir.Lambda
        for each, _ in scope.ancestors(step)
    )
    # Only one kind of failure is looked for.
    takers = [scope.parents[each] for each in later if each.start < step.start]
    if takers and all(
        type(each) is ir.Call
        and called_name(each) in ("IsNotExist", "Is")
        and type(scope.parents[each]) is ir.If
        for each in takers
    ):
        return "failed", note(scope, later[0], "tested_here"), True
    return ("early", note(scope, later[0], "tested_here"), True) if is_late and not is_deferred else None
