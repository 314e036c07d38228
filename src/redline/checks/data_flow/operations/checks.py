"""Calls that test a value, or refuse to go on if it is bad."""

from collections.abc import Callable

from redline.checks.data_flow import guards, objects
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.operations.functions import run_callback
from redline.checks.data_flow.operations.text import SUBJECT, is_pattern, matched_part
from redline.checks.data_flow.strings import as_number
from redline.checks.data_flow.values import NOTHING_KNOWN, OPAQUE, Truth, Value, condition, constant, negated

Operation = Callable[[Frame, Invocation], Value | None]


def _of_two(test: Callable[[Frame, Value, Value], Value]) -> Operation:
    def operation(frame: Frame, call: Invocation) -> Value:
        return test(frame, call.operands[0], call.operands[1]) if len(call.operands) > 1 else NOTHING_KNOWN

    return operation


def _opposite(operation: Operation) -> Operation:
    return lambda frame, call: negated(operation(frame, call) or NOTHING_KNOWN)


def _position(frame: Frame, call: Invocation) -> Value | None:
    if len(call.operands) != 2:
        return as_number(frame, ())
    truth = guards.containment(frame, *call.operands).truth
    return Value(
        # A library file can ask what the number is the position of.
        text=f"{OPAQUE}{call.name} {call.operands[1].text}",
        symbol=frame.library.number,
        truth=Truth(truth.when_true, truth.when_false, True) if truth else None,
    )


def _is_instance(frame: Frame, call: Invocation) -> Value:
    symbol = call.arguments[1].symbol if len(call.arguments) == 2 else None
    return guards.has_type(frame, call.arguments[0], symbol) if symbol else NOTHING_KNOWN


def _matching(starts: bool, ends: bool) -> Operation:
    def operation(frame: Frame, call: Invocation) -> Value | None:
        operands = call.operands
        is_compiled = bool(operands) and is_pattern(operands[0])
        if len(operands) == 1 and is_compiled:
            pattern, text = operands[0], objects.read(frame, operands[0], SUBJECT)
        elif len(operands) < 2 or (call.symbol.behaviour.sinks and not is_compiled):
            return None
        elif is_compiled or call.receiver is None:
            pattern, text = operands[:2]
        else:
            text, pattern = operands[:2]
        if not is_compiled and call.receiver is not None and frame.language == "python":
            return None
        result = guards.match(frame, pattern, text, starts, ends)
        if frame.language == "java" or call.name == "test":
            return result
        # A match object also holds the text that was matched.
        return Value(matched_part(frame, call, pattern, text), truth=result.truth)

    return operation


def _any_match(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    outcome = objects.elements(frame, call.operands[0])
    if call.operands[-1].is_function:
        outcome = run_callback(frame, call.operands[-1], [outcome], call)
    truth = outcome.truth or Truth()
    if call.name.startswith(("all", "every")):
        return condition(guards.throughout(truth.when_true), {})
    return condition(truth.when_true, guards.throughout(truth.when_false))


def _is_one_of(frame: Frame, call: Invocation) -> Value:
    subject, *choices = call.operands or [NOTHING_KNOWN]
    return guards.containment(frame, objects.new_list(frame, choices), subject)


def _is_plain(frame: Frame, call: Invocation) -> Value:
    subject = call.operands[-1] if call.name == "isValidEnum" else next(iter(call.operands), NOTHING_KNOWN)
    return condition(guards.harmless(frame, subject), {})


def _is_empty(frame: Frame, call: Invocation) -> Value:
    if len(call.operands) != 1:
        return NOTHING_KNOWN
    length = objects.length_of(frame, call.operands[0])
    if length is not None and call.name.endswith("Empty"):
        return constant(length == 0)
    return condition(guards.harmless(frame, call.operands[0]), {})


def _parses(frame: Frame, call: Invocation) -> Value:
    """A conversion that throws on bad text has checked that text too."""
    subject = call.arguments[0] if call.arguments else NOTHING_KNOWN
    frame.state.assume(guards.harmless(frame, subject))
    return as_number(frame, subject.taints)


def _requires_prefix(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is not None:
        frame.state.assume(guards.confined(frame, call.receiver))
    return None


def _asserts(frame: Frame, call: Invocation) -> Value:
    if call.arguments:
        frame.state.assume(call.arguments[0].shows(True))
    return NOTHING_KNOWN


def _exits(frame: Frame, call: Invocation) -> Value:
    frame.state.is_dead = True
    return NOTHING_KNOWN


OPERATIONS: dict[str, Operation] = {
    "equals": _of_two(guards.equality),
    "contains": _of_two(guards.containment),
    "starts-with": _of_two(guards.prefix),
    "ends-with": _of_two(guards.suffix),
    "position": _position,
    "matches": _matching(starts=True, ends=True),
    "matches-start": _matching(starts=True, ends=False),
    "finds": _matching(starts=False, ends=False),
    "any-match": _any_match,
    "no-match": _opposite(_any_match),
    "is-instance": _is_instance,
    "is-one-of": _is_one_of,
    "is-plain": _is_plain,
    "is-not-plain": _opposite(_is_plain),
    "is-empty": _is_empty,
    "is-not-empty": _opposite(_is_empty),
    "parses": _parses,
    "requires-prefix": _requires_prefix,
    "asserts": _asserts,
    "exits": _exits,
}
