"""Values that a pattern points out: providers' tokens, and credentials in URLs, headers and statements."""

from collections.abc import Iterator
from functools import cache

from redline.secrets.illustrations import is_in_example_url
from redline.secrets.knowledge import Format, format_regex, formats, places, regex
from redline.secrets.secret import Certainty, Piece
from redline.secrets.source import Source
from redline.secrets.values import is_placeholder, judge, looks_random


def shaped_values(source: Source, with_places: bool = True) -> Iterator[tuple[Format, Piece]]:
    known_formats, by_cue = _formats(with_places)
    offsets: dict[int, list[int]] = {}
    for cue in by_cue.keys() & source.cues.keys():
        for number, spelling in by_cue[cue]:
            if spelled := [start for start in source.cues[cue] if source.text.startswith(spelling, start)]:
                offsets.setdefault(number, []).extend(spelled)
    for number in sorted(offsets):
        known = known_formats[number]
        pattern = format_regex(known.pattern, known.anchored)
        for start, end in source.lines_at(offsets[number], known.lines):
            for found in pattern.finditer(source.text, start, end):
                group = next((name for name, value in found.groupdict().items() if value), 0)
                yield known, Piece(*found.span(group))


def shaped_certainty(source: Source, known: Format, piece: Piece) -> Certainty | None:
    certainty = _certainty(known, source.text[piece.start : piece.end])
    if certainty and (not known.reported or (certainty == "chosen" and is_in_example_url(source, piece))):
        return "possible"
    return certainty


@cache
def _formats(with_places: bool) -> tuple[tuple[Format, ...], dict[str, list[tuple[int, str]]]]:
    """The formats, and for each cue those that it calls for, with how they spell it."""
    known_formats = formats() + places().format if with_places else formats()
    by_cue: dict[str, list[tuple[int, str]]] = {}
    for number, known in enumerate(known_formats):
        for hint in known.hints:
            by_cue.setdefault(hint.lower(), []).append((number, hint))
        for phrase in known.phrases:
            by_cue.setdefault(phrase, []).append((number, ""))
    return known_formats, by_cue


def _certainty(known: Format, value: str) -> Certainty | None:
    if known.evidence == "password":
        return judge(value, "password", is_setting=True)
    is_made_up = is_placeholder(value)
    if known.evidence == "random" and looks_random(value):
        return "possible" if is_made_up else "random"
    # Such as the style sheet class `sk-fading-circle-wrapper`, or `Bearer authentication`.
    if regex(r"[a-z]+(?:[-_./][a-z]+\d?)*+\.?|[A-Z]+(?:_[A-Z]+)++|[A-Z][a-z]+").fullmatch(value) and (
        known.evidence == "random" or not regex(r"[a-z]{20}").search(value)
    ):
        return None
    return "possible" if is_made_up or known.evidence == "random" or len(set(value)) < 9 else "issued"
