"""Positions outside a list or text."""

from collections.abc import Iterator
from math import floor, inf

from msgspec.structs import replace

from redline.analysis.blocks import block_around
from redline.analysis.values.facts import ANY, State
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import measured, number_of
from redline.checks.values.corroboration import is_outside_data
from redline.checks.values.evidence import is_known_present, is_of_table
from redline.checks.values.inputs import has_own_keys, is_decoded
from redline.checks.values.positions import finds_position, misread_position, unchecked_position
from redline.checks.values.ranges import refused_ranges
from redline.checks.values.reporting import (
    calls_before,
    ends_in_jump,
    fault,
    is_caught,
    later_tests,
    may_be_checked,
    may_be_ruled_out,
    note,
    shown,
)
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tested_before, tests_before
from redline.program.walking import called_name, last_name, receiver_of, spelling, walk

_HANDLED = ("IndexError", "OutOfBounds", "LookupError", "NoSuchElement")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    seen = set()
    for step, holder, position in _reads(scope):
        flow = values.flow(scope)
        term, state = flow.terms.of(holder), flow.before(step)
        if state is None or (term and term in seen):
            continue
        number = 0 if position is None else number_of(position)
        if position and term and flow.terms.linear(position) == (flow.terms.length(term), -1):
            number = 0
        if (
            number == -1
            and scope.semantics.has_undefined
            and type(step) is ir.Subscript
            and not _is_map(scope, holder)
        ):
            yield fault(scope, step, "negative")
        if type(made := flow.fact(holder, state).origin) is ir.Call and _is_made_empty(flow, term, made):
            hit: Hit | None = fault(scope, step, "made_empty", value=shown(holder))
        elif number is not None:
            hit = _too_short(values, flow, step, holder, int(number), state)
        else:
            hit = _past_bound(flow, step, holder, position, state) if position and term else None
        if hit and not is_caught(scope, step, *_HANDLED):
            seen.add(term)
            yield hit
    for call in scope.nodes(ir.Call):
        if finds_position(scope, call):
            yield from misread_position(scope, call)
            yield from unchecked_position(values, scope, call)
    if scope.semantics.has_overloads:
        yield from refused_ranges(scope)


def _reads(scope: Scope) -> Iterator[tuple[ir.Expression, ir.Expression, ir.Expression | None]]:
    """Each read of an element, with its holder and its position; None for the first."""
    for each in scope.nodes(ir.Subscript):
        parent = scope.parents.get(each)
        is_stored = type(parent) is ir.Assign and parent.target is each
        if each.access != "?" and not (is_stored and scope.semantics.has_undefined):
            yield parent if is_stored and type(parent) is ir.Assign else each, each.owner, each.key
    for part in scope.nodes(ir.Operation) if scope.semantics.has_pointers else ():
        # `text[:8]` needs the element at 7.
        end = number_of(part.operands[-1]) if part.operator == "slice" and len(part.operands) > 1 else None
        if end and end > 1:
            yield part, part.operands[0], ir.Constant(part.line, int(end) - 1)
    for call in scope.nodes(ir.Call) if scope.semantics.has_overloads else ():
        name, receiver = called_name(call), receiver_of(call)
        if receiver and len(call.arguments) == 1 and is_named("element_at", name):
            yield call, receiver, call.arguments[0]
        elif receiver and not call.arguments and is_named("first_element", name):
            yield call, receiver, None
        elif name == "next" and type(receiver) is ir.Call and called_name(receiver) == "iterator":
            yield call, receiver_of(receiver) or receiver, None


def _is_made_empty(flow: Flow, term: str | None, made: ir.Call) -> bool:
    scope = flow.scope
    if term not in flow.terms.stable or term in flow.terms.reassigned:
        return False
    is_list = scope.semantics.has_pointers and [each.name for each in made.type_arguments] == ["[]"]
    return (
        is_list and called_name(made) == "make" and bool(made.arguments) and number_of(made.arguments[0]) == 0
    )


def _late_test(flow: Flow, step: ir.Node, length: str) -> ir.Node | None:
    """A guard against emptiness that follows a read in the same block."""
    scope = flow.scope
    statement = next(each for each, _ in scope.ancestors(step) if isinstance(each, ir.Statement))
    block = block_around(scope, statement)
    guards = (
        [each for each in block[block.index(statement) + 1 :] if type(each) is ir.If]
        if statement in block
        else []
    )
    for guard in guards[:1]:
        claims = [
            each for each in flow.claims.of(guard.test, True) if each.term == length and each.fact.high == 0
        ]
        between = [each for each in scope.nodes(ir.Call) if step.end < each.end < guard.test.start]
        is_changed = any(not is_named("pure", called_name(each)) for each in between)
        is_changed |= any(
            flow.terms.of(each.target) in flow.terms.parts[length]
            for each in scope.nodes(ir.Assign)
            if each.line >= step.line
        )
        if (
            claims
            and ends_in_jump(guard.then)
            and not is_changed
            and not spelling(getattr(step, "callee", None)).endswith(".remove")
        ):
            return guard
    return None


def _fails_when_missing(flow: Flow, step: ir.Node) -> bool:
    """Where a missing element is merely undefined, only its use fails."""
    if not flow.scope.semantics.has_undefined:
        return True
    term = flow.terms.of(step)
    return any(each is step for each in flow.uses.values()) and not flow.tests.get(term or "")


def _may_bound(tests: list[ir.Expression], holder: ir.Expression) -> bool:
    """Whether one of them may tell more of a length than a test of an element does."""
    elements = {each.owner for each in walk(tests) if type(each) is ir.Subscript}
    return any(spelling(each) == spelling(holder) and each not in elements for each in walk(tests)) or any(
        not any(part in elements for part in walk(each)) for each in tests
    )


def _too_short(
    values: Values, flow: Flow, step: ir.Node, holder: ir.Expression, position: int, state: State
) -> Hit | None:
    scope, term = flow.scope, flow.terms.of(holder)
    length = flow.terms.length(term) if term else ""
    needed = position + 1 if position >= 0 else -position
    doubt = state.doubts.get(length)
    if doubt and doubt.when[length].high < needed:
        if not _fails_when_missing(flow, step) or may_be_checked(values, flow, holder, step):
            return None
        return fault(
            scope,
            step,
            "short",
            note(scope, doubt.node, "tested_here"),
            is_sure=not may_be_ruled_out(flow, doubt, step),
            value=shown(holder),
        )
    known, origin = state.facts.get(length, ANY), flow.fact(holder, state).origin
    if (
        length in flow.tests
        and known is ANY
        and _fails_when_missing(flow, step)
        and (guard := _late_test(flow, step, length))
    ):
        return fault(scope, step, "late", note(scope, guard, "tested_here"), value=shown(holder))
    if known.by and not known.is_stale and known.high < needed and _fails_when_missing(flow, step):
        return fault(scope, step, "loose", note(scope, known.by, "tested_here"), value=shown(holder))
    is_bound = (
        known.by
        and not known.is_stale
        and type(known.by) is ir.Operation
        and 0 < known.low <= position
        and (position == known.low or type(step) is ir.Operation)
        and known.high == inf
    )
    # A match has all its groups or none.
    is_bound = is_bound and not (type(origin) is ir.Call and is_named("matches", called_name(origin)))
    if (
        is_bound
        and known.by
        and not known.excluded
        and _fails_when_missing(flow, step)
        and not _may_bound(later_tests(scope, known.by, step), holder)
    ):
        return fault(scope, step, "loose", note(scope, known.by, "tested_here"), value=shown(holder))
    if is_decoded(scope, holder):
        return fault(scope, step, "empty", value=shown(holder))
    if (
        type(origin) is not ir.Call
        or length in flow.tests
        or length in state.facts
        or not _fails_when_missing(flow, step)
    ):
        return None
    if any(
        measured(each) and spelling(measured(each)) == spelling(holder)
        for each in (*scope.nodes(ir.Call), *scope.nodes(ir.Member))
    ):
        return None
    is_search = spelling(origin.callee) in ("strings.Fields", "bytes.Fields") or (
        scope.semantics.has_pointers and called_name(origin).endswith("Submatch")
    )
    if is_search and not flow.tests.get(term or "") and not tests_before(scope, step):
        return fault(scope, step, "empty", value=shown(origin))
    if called_name(origin) in ("split", "Split", "SplitN") and position > 0:
        text = (
            origin.arguments[0] if called_name(origin)[0] == "S" and origin.arguments else receiver_of(origin)
        )
        tests = tested_before(scope, step)
        if text is None or any(spelling(each) == spelling(text) for each in walk(tests)):
            return None
        is_outside = is_outside_data(values, scope, text)
        is_sure = (
            (is_outside or is_named("foreign_texts", last_name(spelling(text))))
            and not is_caught(scope, step)
            and any(scope.constant(each) for each in origin.arguments)
        )
        hit = fault(scope, step, "split", is_sure=is_sure, value=shown(text))
        return replace(hit, is_minor_if_old=not is_outside)
    source = values.source(scope, origin)
    if (
        source.kind in ("rows", "filtered")
        and not is_known_present(flow, origin, source)
        and not may_be_checked(values, flow, holder, step)
    ):
        is_filtered = (
            source.kind == "rows"
            or "filter" in spelling(origin.callee)
            or called_name(origin) in ("findall", "fetchall", "glob")
        )
        if is_filtered and not any(
            spelling(receiver_of(each)) == spelling(holder) and is_named("fills", called_name(each))
            for each in calls_before(scope, step)
        ):
            is_safe = is_caught(scope, step) or _is_narrowed(scope, origin, step, holder)
            is_safe = is_safe or is_of_table(scope, origin)
            hit = fault(scope, step, "empty", is_sure=not is_safe, value=shown(origin))
            # What is picked out of a list at hand, or by a key that a row holds, is mostly there.
            is_known = "filter" in spelling(origin.callee) or has_own_keys(values, scope, origin)
            return replace(hit, is_minor_if_old=is_known)
    return None


def _is_narrowed(scope: Scope, origin: ir.Call, step: ir.Node, holder: ir.Expression) -> bool:
    """Whether a test may show that a result has elements. One for null does not."""
    return any(
        sorted(map(spelling, getattr(each, "operands", ()))) != sorted(("None", spelling(holder)))
        for each in later_tests(scope, origin, step)
    )


def _past_bound(
    flow: Flow, step: ir.Node, holder: ir.Expression, position: ir.Expression, state: State
) -> Hit | None:
    scope, terms = flow.scope, flow.terms
    length = terms.length(terms.of(holder) or "")
    index, offset = terms.linear(position)
    if not index or _is_map(scope, holder):
        return None
    known = state.facts.get(index, ANY)
    starts_at_end = (
        known.origin is not None and terms.of(known.origin) == length and not _is_filled(scope, holder)
    )
    if offset >= 0 and (index == length or (starts_at_end and not _bounds(flow, index, length, state))):
        return fault(scope, step, "at_length", value=shown(holder))
    bounds = _bounds(flow, index, length, state)
    if bounds and (bound := min(bounds, key=lambda each: each[0]))[0] + offset >= 0:
        test = bound[1]
        loop = next(
            (each for each, _ in scope.ancestors(test) if type(each) is ir.While and test in walk(each.test)),
            None,
        )
        others = [
            each
            for each in later_tests(scope, test, step)
            if any(terms.of(part) == index for part in walk(each))
        ]
        if (
            others
            or (offset and not _fails_when_missing(flow, step))
            or (loop and offset and not _may_be_odd(flow, loop))
        ):
            return None
        is_sure = loop is not None or not offset or type(scope.parents.get(test)) is ir.ForEach
        place = test if not offset else step
        return fault(
            scope,
            place,
            "past_end",
            note(scope, step if not offset else test, "read_here" if not offset else "tested_here"),
            is_sure=is_sure and not (offset and later_tests(scope, test, step)),
            value=shown(holder),
        )
    if (
        offset < 0 <= known.low <= -offset - 1
        and known.by
        and not scope.semantics.missing_keys_throw
        and _fails_when_missing(flow, step)
    ):
        loop = next((each for each, _ in scope.ancestors(step) if type(each) is ir.While and each.step), None)
        is_counter = loop is not None and any(
            terms.of(getattr(getattr(each, "value", each), "target", each)) == index for each in loop.step
        )
        if (
            loop
            and is_counter
            and not [each for each in later_tests(scope, loop.test, step) if each not in walk(loop.test)]
        ):
            return fault(scope, step, "before_start", value=shown(holder))
    return None


def _bounds(flow: Flow, index: str, length: str, state: State) -> list[tuple[float, ir.Node]]:
    """The most that the index can exceed the length by, for each test that says so."""
    terms, found = flow.terms, []
    names = [
        term
        for term, fact in state.facts.items()
        if fact.origin and terms.of(fact.origin) == length and term != index
    ]
    for name in (length, *names):
        term, sign = terms.difference(index, name)
        fact = state.facts.get(term, ANY)
        if (most := fact.high if sign > 0 else -fact.low) < inf and fact.by:
            found.append((float(floor(most)), fact.by))
    return found


def _may_be_odd(flow: Flow, loop: ir.While) -> bool:
    """A loop in strides trusts the length, unless the function sees a remainder and goes on."""
    strides = [
        flow.terms.linear(each.value.value)[1]
        for each in loop.step
        if type(each) is ir.Evaluate and type(each.value) is ir.Assign
    ]
    if strides == [1]:
        return True
    branches = [
        each
        for each in flow.scope.nodes(ir.If)
        if each.line < loop.line and any(getattr(part, "operator", "") == "%" for part in walk(each.test))
    ]
    return any(
        not ends_in_jump(each.then)
        and loop not in walk(each)
        and not any(type(part) is ir.Assign for part in walk(each.then))
        and not _fills(each.then)
        for each in branches
    )


def _fills(block: ir.Block) -> bool:
    return any(type(each) is ir.Call and is_named("fills", called_name(each)) for each in walk(block))


def _is_filled(scope: Scope, holder: ir.Expression) -> bool:
    calls = [each for each in scope.nodes(ir.Call) if is_named("fills", called_name(each))]
    filled = [each for call in calls for each in (receiver_of(call), *call.arguments)]
    if scope.semantics.has_undefined:
        filled += [each.target.owner for each in scope.nodes(ir.Assign) if type(each.target) is ir.Subscript]
    return spelling(holder) in map(spelling, filled)


def _is_map(scope: Scope, holder: ir.Expression) -> bool:
    found = scope.type_of(holder)
    return found is not None and found.simple_name.lower().endswith(("map", "dict"))
