"""Calls that test a value, or refuse to go on if it is bad."""

from collections.abc import Callable

from redline.analysis.taint import guards, results
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations.functions import run_callback
from redline.analysis.taint.operations.text import SUBJECT, is_pattern, matched_part
from redline.analysis.taint.strings import as_number
from redline.analysis.taint.summary import CONSTANT, SHAPE
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    OPAQUE,
    Truth,
    Value,
    condition,
    constant,
    join_all,
    negated,
)

Operation = Callable[[Frame, Call], Value | None]


def _of_two(test: Callable[[Frame, Value, Value], Value]) -> Operation:
    def operation(frame: Frame, call: Call) -> Value:
        return test(frame, call.operands[0], call.operands[1]) if len(call.operands) > 1 else NOTHING_KNOWN

    return operation


def _opposite(operation: Operation) -> Operation:
    return lambda frame, call: negated(operation(frame, call) or NOTHING_KNOWN)


def _position(frame: Frame, call: Call) -> Value | None:
    if len(call.operands) != 2:
        return as_number(frame, ())
    truth = guards.containment(frame, *call.operands).truth
    return Value(
        # A library file can ask what the number is the position of.
        text=f"{OPAQUE}{call.name} {call.operands[1].text}",
        type=frame.library.number,
        truth=Truth(truth.when_true, truth.when_false, True) if truth else None,
    )


def _is_instance(frame: Frame, call: Call) -> Value:
    found = call.arguments[1].type if len(call.arguments) == 2 else None
    return guards.has_type(frame, call.arguments[0], found) if found else NOTHING_KNOWN


def _matching(starts: bool, ends: bool) -> Operation:
    def operation(frame: Frame, call: Call) -> Value | None:
        operands, is_typed = call.operands, frame.semantics.has_static_types
        if call.receiver and not call.receiver.taints and any(each.taints for each in call.arguments):
            frame.want(call.receiver, SHAPE)
        is_compiled = bool(operands) and is_pattern(operands[0])
        if len(operands) == 1 and is_compiled:
            pattern, text = operands[0], frame.read(operands[0], SUBJECT)
        elif len(operands) < 2 or (frame.library.behaviour(call.type).sinks and not is_compiled):
            return None
        elif is_compiled or call.receiver is None:
            pattern, text = operands[:2]
        elif is_typed or is_pattern(operands[1]):
            text, pattern = operands[:2]
        else:
            frame.want(operands[1], SHAPE if operands[0].taints else 0)
            return None
        result = guards.match(frame, pattern, text, starts, ends)
        # A match object also holds the text that was matched.
        is_boolean = is_typed or call.name == "test"
        return result if is_boolean else Value(matched_part(frame, pattern, text), truth=result.truth)

    return operation


def _any_match(frame: Frame, call: Call) -> Value | None:
    if not call.operands:
        return None
    outcome = frame.elements(call.operands[0])
    if call.operands[-1].is_function:
        outcome = run_callback(frame, call.operands[-1], [outcome])
    truth = outcome.truth or Truth()
    if call.name.startswith(("all", "every")):
        return condition(guards.throughout(truth.when_true), {})
    return condition(truth.when_true, guards.throughout(truth.when_false))


def _is_one_of(frame: Frame, call: Call) -> Value:
    subject, *choices = call.operands or [NOTHING_KNOWN]
    return guards.containment(frame, frame.new_list(choices), subject)


def _is_plain(frame: Frame, call: Call) -> Value:
    subject = (
        call.operands[-1] if call.name.startswith("isValidEnum") else next(iter(call.operands), NOTHING_KNOWN)
    )
    return condition(guards.harmless(frame, subject), {})


def _is_empty(frame: Frame, call: Call) -> Value:
    if len(call.operands) != 1:
        return NOTHING_KNOWN
    length = frame.length_of(call.operands[0])
    if length is not None and call.name.endswith("Empty"):
        return constant(length == 0)
    return condition(guards.harmless(frame, call.operands[0]), {})


def _parses(frame: Frame, call: Call) -> Value:
    """A conversion that throws on bad text has checked that text too."""
    subject = call.arguments[0] if call.arguments else NOTHING_KNOWN
    frame.learn(guards.harmless(frame, subject))
    return as_number(frame, subject.taints)


def _parses_or_fails(frame: Frame, call: Call) -> Value:
    """Gives a number and an error, which is null if the text was one."""
    subject = call.arguments[0] if call.arguments else NOTHING_KNOWN
    error = condition({}, guards.harmless(frame, subject))
    return results.several(frame, [as_number(frame, subject.taints), error])


def _requires_prefix(frame: Frame, call: Call) -> Value | None:
    if call.receiver is not None:
        frame.learn(guards.confined(frame, call.receiver))
    return None


def _asserts(frame: Frame, call: Call) -> Value:
    if call.arguments:
        frame.want(call.arguments[0], CONSTANT)
        frame.learn(call.arguments[0].shows(True))
    return NOTHING_KNOWN


def _requiring(test: Operation) -> Operation:
    """A call that throws unless the test passes."""

    def operation(frame: Frame, call: Call) -> Value:
        frame.learn((test(frame, call) or NOTHING_KNOWN).shows(True))
        return NOTHING_KNOWN

    return operation


def _contains_any(frame: Frame, call: Call) -> Value:
    text, *parts = call.operands or [NOTHING_KNOWN]
    choices = join_all(each if each.is_fixed else frame.elements(each) for each in parts)
    return condition({}, guards.containment(frame, text, choices).shows(False) or {})


def _contains_character(frame: Frame, call: Call) -> Value:
    """Any character of the second operand."""
    if len(call.operands) != 2:
        return NOTHING_KNOWN
    text, characters = call.operands
    return condition({}, guards.containment(frame, text, frame.elements(characters)).shows(False) or {})


def _exits(frame: Frame, call: Call) -> Value:
    frame.is_dead = True
    return NOTHING_KNOWN


OPERATIONS: dict[str, Operation] = {
    "equals": _of_two(guards.equality),
    "differs": _opposite(_of_two(guards.equality)),
    "contains-any": _contains_any,
    "contains-character": _contains_character,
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
    "parses-or-fails": _parses_or_fails,
    "error": lambda frame, call: results.FAILURE,
    "requires-prefix": _requires_prefix,
    "asserts": _asserts,
    "asserts-not": _requiring(_opposite(lambda frame, call: next(iter(call.arguments), None))),
    "requires-absent": _requiring(_opposite(_of_two(guards.containment))),
    "requires-match": _requiring(_of_two(lambda frame, text, by: guards.match(frame, by, text, True, True))),
    "exits": _exits,
}
