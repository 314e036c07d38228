"""Strings of which parts are known, and the truth of conditions about them."""

import re
from functools import lru_cache
from itertools import product
from math import prod

from redline.analysis.shapes.client.values import (
    HOLE,
    UNKNOWN,
    Atom,
    Closure,
    Object,
    Payload,
    Place,
    Text,
    Value,
    Values,
    only,
)

# Past these a part becomes a hole, so that a text which a loop appends to stops growing.
_MAX_COMPUTED = 12
_MAX_COMBINATIONS = 48
_MAX_LENGTH = 300

_HOLES = re.compile(f"{HOLE}+")
_LETTER = re.compile("[A-Za-z]")
_URL = re.compile(rf"(?:https?:)?[\w.:{HOLE}-]*/[^\s<>]*")
GIVEN_URL = "\1"
"""Stands for the URL that an interceptor is given."""
_UNKNOWN_TEXT = Text(HOLE)


def is_url(text: Text) -> bool:
    return "/" in text.text and _URL.fullmatch(text.text) is not None


def is_prose(text: str) -> bool:
    """Neither a URL nor a key, so that nothing is gained by following it."""
    return (" " in text or not text.isascii()) and "/" not in text and "=" not in text


def bounded(known: Values, new: Values) -> Values:
    """`new` for a place with many values, with a hole in place of the texts that cannot tell anything.

    Those are the words beside parts of responses, which are data and no keys, and, among too many
    computed ones, a further variant of one.
    """
    if not only(Text, new):
        return new
    is_data = Atom.UNFOLLOWED in known or bool(only(Payload, known))
    computed = [text.origin for text in only(Text, known) if text.is_computed]
    repeated = set(computed) if len(computed) >= _MAX_COMBINATIONS else set()
    return tuple(
        _UNKNOWN_TEXT
        if type(each) is Text
        and ((is_data and "/" not in each.text) or (each.is_computed and each.origin in repeated))
        else each
        for each in new
    )


def concatenate(parts: list[Values]) -> Values:
    has_text = any(type(value) is Text for part in parts for value in part)
    return _concatenated(tuple(map(tuple, map(_alternatives, parts)))) if has_text else UNKNOWN


@lru_cache(maxsize=4096)
def _concatenated(parts: tuple[tuple[Text, ...], ...]) -> Values:
    choices = list(parts)
    while prod(map(len, choices)) > max(_MAX_COMBINATIONS, *map(len, choices)):
        # The parts that spell a path are the last to go.
        several = [position for position, texts in enumerate(choices) if len(texts) > 1]
        choices[min(several, key=lambda at: sum(map(is_url, choices[at])))] = (_UNKNOWN_TEXT,)
    return tuple(dict.fromkeys(map(_joined, product(*choices))))


def truth(values: Values) -> bool | None:
    """None when it could be either."""
    truths = {_truth(value) for value in values}
    return truths.pop() if len(truths) == 1 else None


def equality(left: Values, right: Values) -> bool | None:
    outcomes = (_equal(one, other) for one in left for other in right)
    first = next(outcomes, None)
    return first if first is not None and all(each is first for each in outcomes) else None


def from_truth(outcome: bool | None) -> Values:
    return UNKNOWN if outcome is None else (Atom.TRUE if outcome else Atom.FALSE,)


def _alternatives(values: Values) -> list[Text]:
    texts = only(Text, values)
    # A variable that starts empty and is filled later is not known to be empty.
    is_partly_known = any(type(value) is not Text and value is not Atom.NOTHING for value in values)
    if sum(text.is_computed for text in texts) > _MAX_COMPUTED:
        texts, is_partly_known = [text for text in texts if not text.is_computed] + _widened(texts), True
    if is_partly_known or not texts:
        return [*(text for text in texts if "/" in text.text), _UNKNOWN_TEXT]
    return texts


def _widened(texts: list[Text]) -> list[Text]:
    """One computed URL for each place that spells one. Variants of it leave its query unknown."""
    kept: dict[Place | None, Text] = {}
    for text in texts:
        if text.is_computed and is_url(text) and (first := kept.setdefault(text.origin, text)) is not text:
            kept[text.origin] = Text(f"{first.text.partition('?')[0]}?{HOLE}", text.origin, is_computed=True)
    return list(kept.values())


def _joined(texts: tuple[Text, ...]) -> Text:
    whole = ""
    origin = None
    for text in texts:
        before_query = "" if "?" in whole else text.text.partition("?")[0]
        if _LETTER.search(before_query) and ("/" in before_query or origin is None):
            origin = text.origin or origin
        whole += text.text[: _MAX_LENGTH + 1]
    path, mark, query = _HOLES.sub(HOLE, whole).partition("?")
    whole = path + mark + "&".join(dict.fromkeys(query.split("&")))
    if HOLE in whole and not any(sign in whole for sign in f"/?={GIVEN_URL}"):
        return _UNKNOWN_TEXT
    return Text(whole if len(whole) <= _MAX_LENGTH else whole[:_MAX_LENGTH] + HOLE, origin, is_computed=True)


def _truth(value: Value) -> bool | None:
    if type(value) is Text:
        return None if value.text == HOLE else bool(value.text)
    if isinstance(value, Object | Closure) or value is Atom.TRUE:
        return True
    return False if value in (Atom.FALSE, Atom.NOTHING) else None


def _equal(one: Value, other: Value) -> bool | None:
    for value in (one, other):
        if value in (Atom.UNKNOWN, Atom.UNFOLLOWED) or not isinstance(value, Text | Atom):
            return None
        if type(value) is Text and HOLE in value.text:
            return None
    return one.text == other.text if type(one) is Text and type(other) is Text else one is other
