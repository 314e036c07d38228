"""What a test of tainted data shows about it."""

from collections.abc import Iterable

from redline.analysis.taint import characters
from redline.analysis.taint.folding import ORDERINGS, are_equal
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.strings import in_context
from redline.analysis.taint.summary import SHAPE
from redline.analysis.taint.taints import (
    DERIVED,
    Clearances,
    Path,
    Taints,
    both,
    clearing,
    is_any_element,
    kinds_of,
)
from redline.analysis.taint.values import NOTHING_KNOWN, Truth, Type, Value, condition, constant, negated
from redline.program import ir
from redline.program.walking import names_in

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


def _last_step(identity: Path) -> str:
    return str(identity[-1]).removeprefix(DERIVED) if len(identity) > 1 else ""


def _through_deciding_part(frame: Frame, taints: Taints) -> Clearances:
    clearances: Clearances = {}
    for taint in taints:
        if (part := _last_step(taint.identity).partition("@")[0]) and (
            kinds := frame.kinds.mask(
                name for name, kind in frame.kinds.by_name.items() if part in kind.decided_by
            )
        ):
            clearances[taint.identity[:-1]] = kinds
    return clearances


def equality(frame: Frame, left: Value, right: Value) -> Value:
    if left.constants and right.constants and not (left.truth or right.truth):
        outcomes = {are_equal(mine, theirs) for mine in left.constants for theirs in right.constants}
        return constant(outcomes.pop()) if len(outcomes) == 1 and None not in outcomes else NOTHING_KNOWN
    if (left.is_constant and left.truth is None) or (right.taints and not left.taints):
        left, right = right, left
    if left.taints and right.constant is None:
        return condition(shows(frame, left, False), shows(frame, left, True))
    if left.truth is not None and right.is_constant and not left.taints:
        if left.truth.is_position:
            is_absent = right.constant == -1
            return _position_test(left.truth, is_absent, not is_absent, is_absent)
        return left if right.constant is True else negated(left) if not right.constant else NOTHING_KNOWN
    if not left.taints or right.taints:
        return NOTHING_KNOWN
    return _among(frame, left.taints, right.texts)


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


def _is_character(identity: Path) -> bool:
    return is_any_element(identity[-1]) or _last_step(identity).startswith("charAt")


def _characters(taints: Taints) -> Taints:
    return tuple([taint for taint in taints if _is_character(taint.identity)])


def has_type(frame: Frame, value: Value, tested: Type) -> Value:
    ruled_out = (
        frame.kinds.injections if tested.is_safe else frame.kinds.lost_in_text if tested.is_text else 0
    )
    known = value.type
    if tested.declared and known and tested.written[0] in known.written:
        return condition({}, chosen(frame, value.taints))
    if tested.declared and value.taints:
        frame.want(value, SHAPE)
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
    items = frame.items_of(whole) if part.is_constant and frame.is_closed(whole) else None
    if items is not None and all(item.is_constant for item in items):
        return constant(any(item.constant == part.constant for item in items))
    if part.taints:
        # What a search only supposes of an input does not make an allow-list the attacker's.
        is_theirs = any(each.source or not frame.context.is_root for each in frame.contents(whole))
        return NOTHING_KNOWN if is_theirs else _among(frame, part.taints, frame.elements(whole).texts)
    if not whole.taints:
        return NOTHING_KNOWN
    if all(_last_step(taint.identity) == "parents" for taint in whole.taints):
        return condition({identity[:-1]: kinds for identity, kinds in confined(frame, whole).items()}, {})
    frame.want(part, SHAPE)
    absent = _refused_with(frame, part.texts[0]) if len(part.texts) == 1 else part.texts
    return condition({}, clearing(whole.taints, _harmless_without(frame, absent)))


def _refused_with(frame: Frame, sign: str) -> list[str]:
    """All that the function looks for by the same test, as in `has(text, ";") || has(text, "|")`."""
    if len(sign) > 1:
        return [sign]
    scope = frame.layout.scope
    tests: list[tuple[ir.Node, tuple[ir.Expression, ...]]] = [
        *((each, each.arguments) for each in scope.nodes(ir.Call)),
        *((each, each.operands) for each in scope.nodes(ir.Operation) if each.operator == "in"),
    ]
    sought: dict[frozenset[str], list[str]] = {}
    for test, parts in tests:
        if texts := [each.value for each in parts if type(each) is ir.Constant and type(each.value) is str]:
            sought.setdefault(frozenset(names_in(test)), []).extend(texts)
    alike = [each for each in sought.values() if sign in each]
    return min(alike, key=len, default=[sign])


def without(frame: Frame, removed: Value) -> int:
    """The kinds that text cannot harm once every `removed` has been replaced."""
    return _harmless_without(frame, [text for text in removed.texts if len(text) == 1])


def confined(frame: Frame, path: Value) -> Clearances:
    """What is known of a path that has been found to lie in a directory."""
    clearances: Clearances = {}
    for name, kind in frame.kinds.by_name.items():
        if kind.confined_if_free_of:
            dots = frame.kinds.bits[kind.confined_if_free_of]
            normalised = [taint for taint in path.taints if not taint.kinds & dots]
            clearances = both(clearances, clearing(normalised, frame.kinds.bits[name]))
    return clearances


def _choices(frame: Frame, value: Value) -> list[str]:
    frame.want(value, SHAPE)
    return (value if value.is_fixed else frame.elements(value)).texts or [value.text]


def prefix(frame: Frame, text: Value, start: Value) -> Value:
    if not text.taints or start.taints:
        return NOTHING_KNOWN
    starts = _choices(frame, start)
    when_true = both(confined(frame, text), _after_all(frame, text.taints, starts))
    refused = (
        name for name, kind in frame.kinds.by_name.items() if set(starts) & set(kind.harmless_without_prefix)
    )
    when_false = clearing(text.taints, frame.kinds.mask(refused))
    if all(each.startswith("..") for each in starts):
        # A relative path that is normalised can climb only at its start.
        when_false = both(when_false, confined(frame, text))
    return condition(when_true, when_false)


def suffix(frame: Frame, text: Value, end: Value) -> Value:
    """A host that ends with `.example.com` is the program's choice. Without the first dot it is not."""
    is_domain = text.taints and not end.taints and all(each.startswith(".") for each in _choices(frame, end))
    return condition(_through_deciding_part(frame, text.taints), {}) if is_domain else NOTHING_KNOWN


def match(frame: Frame, pattern: Value, text: Value, starts: bool, ends: bool) -> Value:
    """The result of a regular expression. `starts` and `ends` say where the call itself anchors it."""
    expression = pattern.constant
    if text.taints and not pattern.taints:
        frame.want(pattern, SHAPE)
    if not text.taints or not isinstance(expression, str):
        return NOTHING_KNOWN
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
        identity[:-1] if _is_character(identity) else identity: kinds
        for identity, kinds in clearances.items()
    }


def _after_all(frame: Frame, taints: Taints, starts: list[str]) -> Clearances:
    clearances = {}
    for taint in taints:
        left = kinds_of(each for start in starts for each in in_context(frame, start, (taint,)))
        if left != taint.kinds:
            clearances[taint.identity] = taint.kinds & ~left
    return clearances


def _harmless_without(frame: Frame, absent: Iterable[str]) -> int:
    missing = set(absent)
    return frame.kinds.mask(
        name
        for name, kind in frame.kinds.by_name.items()
        if missing
        and (missing & set(kind.harmless_without) or (kind.dangerous and missing >= set(kind.dangerous)))
    )
