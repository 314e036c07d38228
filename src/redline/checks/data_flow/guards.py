"""What a test of tainted data shows about it."""

from collections.abc import Iterable

from redline.checks.data_flow import characters, objects
from redline.checks.data_flow.folding import ORDERINGS, are_equal
from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.library import Symbol
from redline.checks.data_flow.strings import in_context
from redline.checks.data_flow.taints import ELEMENT, Clearances, Taints, both, clearing
from redline.checks.data_flow.values import NOTHING_KNOWN, Truth, Value, condition, constant, negated

_CHARACTER_PARTS = (ELEMENT, "charAt")
_RANGE_ENDS = tuple("zZ9fF")


def shows(frame: Frame, value: Value, outcome: bool) -> Clearances | None:
    """What is known once `value`, used as a condition, has this outcome; None if it cannot."""
    if value.taints and not outcome:
        return both(chosen(frame, value.taints), value.shows(False) or {})
    return value.shows(outcome)


def harmless(frame: Frame, value: Value) -> Clearances:
    """What is known of a value that is empty, or holds only letters and digits."""
    return clearing(value.taints, frame.kinds.injections)


def chosen(frame: Frame, taints: Taints) -> Clearances:
    """What is known of data that has turned out to be one of the program's own values."""
    return both(clearing(taints, frame.kinds.injections), _through_deciding_part(frame, taints))


def _through_deciding_part(frame: Frame, taints: Taints) -> Clearances:
    clearances: Clearances = {}
    for taint in taints:
        if taint.part:
            kinds = frame.kinds.mask(
                name for name, kind in frame.kinds.by_name.items() if taint.part[-1] in kind.decided_by
            )
            if kinds:
                clearances[taint.root, taint.part[:-1]] = kinds
    return clearances


def equality(frame: Frame, left: Value, right: Value) -> Value:
    if left.is_constant and right.is_constant:
        are_same = are_equal(frame.language, left.constant, right.constant)
        return NOTHING_KNOWN if are_same is None else constant(are_same)
    if (left.is_constant and left.truth is None) or (right.taints and not left.taints):
        left, right = right, left
    if left.taints and right.constant is None:
        return condition(shows(frame, left, False), shows(frame, left, True))
    if left.truth is not None and right.is_constant and not left.taints:
        if left.truth.is_position:
            return _position_test(
                left.truth, right.constant == -1, right.constant != -1, right.constant == -1
            )
        return left if right.constant is True else negated(left) if not right.constant else NOTHING_KNOWN
    if not left.taints or right.taints:
        return NOTHING_KNOWN
    return _among(frame, left.taints, _texts(right))


def _among(frame: Frame, taints: Taints, texts: Iterable[str]) -> Value:
    """The test of being one of the program's own values. A character that equals `<` is still a `<`."""
    singles = {text for text in texts if len(text) == 1}
    signs = _characters(taints) if singles else ()
    when_true = chosen(frame, taints)
    harmed = frame.kinds.mask(
        name
        for name, kind in frame.kinds.by_name.items()
        if singles & {*kind.dangerous, *kind.harmless_without}
    )
    when_true = when_true | {each.identity: when_true.get(each.identity, 0) & ~harmed for each in signs}
    return condition(when_true, clearing(signs, _harmless_without(frame, singles)))


def _characters(taints: Taints) -> Taints:
    return tuple([taint for taint in taints if taint.part and taint.part[-1].startswith(_CHARACTER_PARTS)])


def has_type(frame: Frame, value: Value, symbol: Symbol) -> Value:
    ruled_out = (
        frame.kinds.injections if symbol.is_safe else frame.kinds.lost_in_text if symbol.is_text else 0
    )
    return condition(clearing(value.taints, ruled_out), {})


def ordering(frame: Frame, sign: str, left: Value, right: Value) -> Value:
    """Reads `text.indexOf(part) >= 0` and its kin as `text.contains(part)`."""
    if left.taints and right.constant in _RANGE_ENDS and sign in ("<=", ">"):
        # Nobody tests the end of a range of letters or digits without its start.
        is_inside = condition(clearing(_characters(left.taints), frame.kinds.injections), {})
        return is_inside if sign == "<=" else negated(is_inside)
    if left.truth is None or not left.truth.is_position or type(right.constant) is not int:
        return NOTHING_KNOWN
    if_absent, at_start, later = (ORDERINGS[sign](place, right.constant) for place in (-1, 0, 2**31))
    return _position_test(left.truth, if_absent, at_start or later, not (at_start and later))


def _position_test(
    found: Truth, holds_if_absent: bool, may_hold_if_found: bool, may_fail_if_found: bool
) -> Value:
    if holds_if_absent:
        return condition({} if may_hold_if_found else found.when_false, found.when_true)
    return condition(found.when_true, {} if may_fail_if_found or not may_hold_if_found else found.when_false)


def containment(frame: Frame, whole: Value, part: Value) -> Value:
    if isinstance(whole.constant, str) and isinstance(part.constant, str):
        return constant(part.constant in whole.constant)
    items = objects.items_of(frame, whole) if part.is_constant else None
    if items is not None and all(item.is_constant for item in items):
        return constant(any(item.constant == part.constant for item in items))
    if part.taints:
        if frame.state.is_tainted(whole):
            return NOTHING_KNOWN
        return _among(frame, part.taints, _texts(objects.elements(frame, whole)))
    if not whole.taints:
        return NOTHING_KNOWN
    if all(taint.part[-1:] == ("parents",) for taint in whole.taints):
        return condition(
            {(root, path[:-1]): kinds for (root, path), kinds in confined(frame, whole).items()}, {}
        )
    return condition({}, clearing(whole.taints, _harmless_without(frame, _texts(part))))


def without(frame: Frame, removed: Value) -> int:
    """The kinds that text cannot harm once every `removed` has been replaced."""
    return _harmless_without(frame, [text for text in _texts(removed) if len(text) == 1])


def confined(frame: Frame, path: Value) -> Clearances:
    """What is known of a path that has been found to lie in a directory."""
    clearances: Clearances = {}
    for name, kind in frame.kinds.by_name.items():
        if kind.confined_if_free_of:
            normalised = [
                taint for taint in path.taints if not taint.kinds & frame.kinds.bits[kind.confined_if_free_of]
            ]
            clearances = both(clearances, clearing(normalised, frame.kinds.bits[name]))
    return clearances


def prefix(frame: Frame, text: Value, start: Value) -> Value:
    if not text.taints or start.taints:
        return NOTHING_KNOWN
    starts = _texts(start if start.is_fixed else objects.elements(frame, start)) or [start.text]
    when_true = both(confined(frame, text), _after_all(frame, text.taints, starts))
    refused = (
        name for name, kind in frame.kinds.by_name.items() if set(starts) & set(kind.harmless_without_prefix)
    )
    return condition(when_true, clearing(text.taints, frame.kinds.mask(refused)))


def suffix(frame: Frame, text: Value, end: Value) -> Value:
    """A host that ends with `.example.com` is the program's choice. Without the first dot it is not."""
    ends = _texts(end if end.is_fixed else objects.elements(frame, end)) or [end.text]
    is_domain = not end.taints and all(each.startswith(".") for each in ends)
    return condition(_through_deciding_part(frame, text.taints), {}) if is_domain else NOTHING_KNOWN


def match(frame: Frame, pattern: Value, text: Value, starts: bool, ends: bool) -> Value:
    """The result of a regular expression. `starts` and `ends` say where the call itself anchors it."""
    if not text.taints or not isinstance(pattern.constant, str):
        return NOTHING_KNOWN
    expression = pattern.constant
    when_true = clearing(text.taints, characters.kinds_matching(frame.kinds, expression, starts, ends))
    if start := characters.literal_start(expression, starts):
        when_true = both(when_true, _after_all(frame, text.taints, [start]))
    if starts and expression.startswith(".*") and expression.endswith(".*"):
        expression, starts = expression[2:-2], False
    refused = 0 if starts else characters.kinds_excluding(frame.kinds, expression, is_removal=False)
    return condition(when_true, clearing(text.taints, refused))


def throughout(clearances: Clearances) -> Clearances:
    """What holds for every element or character holds for the whole."""
    return {
        (root, part[:-1] if part and part[-1].startswith(_CHARACTER_PARTS) else part): kinds
        for (root, part), kinds in clearances.items()
    }


def _after_all(frame: Frame, taints: Taints, starts: list[str]) -> Clearances:
    clearances = {}
    for taint in taints:
        left = 0
        for start in starts:
            left |= sum(each.kinds for each in in_context(frame, start, (taint,)))
        if left != taint.kinds:
            clearances[taint.identity] = taint.kinds & ~left
    return clearances


def _texts(value: Value) -> list[str]:
    return [each for each in value.possibilities if isinstance(each, str)]


def _harmless_without(frame: Frame, absent: Iterable[str]) -> int:
    missing = set(absent)
    return frame.kinds.mask(
        name
        for name, kind in frame.kinds.by_name.items()
        if missing
        and (missing & set(kind.harmless_without) or (kind.dangerous and missing >= set(kind.dangerous)))
    )
