"""The parts of a text that have the look of a secret, wherever they stand."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple

from redline.secrets.knowledge import regex
from redline.secrets.looks import WORD, Look, is_directory, look_of
from redline.secrets.randomness import evidence, odd_pairs
from redline.secrets.source import Source

_STRING = r"""(?x)
    (?<![\w)\]]{3}) (?: \\"(?P<escaped>[^"]{6,}?)\\" | "(?P<double>(?:[^"\\]|\\.)*+)"
      | '(?P<single>(?:[^'\\]|\\.|'')*+)' | `(?P<back>[^`]*+)` ) (?!\w)
  | >(?P<element>[^<]{6,}+)</"""
_BARE = r"""(?:[\w.-]{1,60}+[=:](?!=|//))?(?P<value>[^"'`].*?)(?:\\n)?(?:["'`][/>),;]{0,4})?[.,;]?$"""
_WORD = rf"(?:\\[nrt]|%[\dA-F]{{2}})?+(?P<word>{WORD})"
_PART = r"(?:\\[nrt]|%[\dA-F]{2})?+[*?]*+(?P<part>(?:(?![&?]\w+=|@[a-z\d-]+[.:/]\w)[\w!@#$%^&*.+~?-])++)"
_MAX_STRETCH = 240
# A random value has three odd pairs within this many characters.
_CROWD = 24
_REACH = 120
_LONGEST_WORD = 16
_CASES = bytes.maketrans(ascii_letters.encode(), b"a" * 26 + b"A" * 26)
_IN_PASSWORDS = ascii_letters + digits + "_!@#$%^&*.+?~=-"
_GAP = r"""[\s"'`]"""
# Escapes, times and drawings lack these letters; then a file's name; and minified code, with its many signs.
_ORDINARY_WINDOW = r"""(?x)
    [^GIJKNOPRWXYgijknoprwxy]*$ | [\da-f-]+\.[a-z]{3}$ | (?:[^(),;={}.]{0,4}+[(),;={}.]){5}"""
_NUMBERED = r"[A-Za-z][\W_]?\d\d|\d\d\W?[A-Za-z]|[A-Za-z]{2}\d|\d[A-Za-z]{2}"
_MIXED = r"(?=.{8})(?=.*\d)(?=.*[a-z])(?=.*[A-Z])"


def _shape(breaks: bytes) -> bytes:
    return bytes(ord(" ") if byte <= ord(" ") or byte in breaks else ord("w") for byte in range(256))


_BETWEEN_SPACES = _shape(b"")
_BETWEEN_QUOTES = _shape(b"\"'`")
_BETWEEN_SIGNS = _shape(b"\"'`!#$&()*,.:;<>?@[]^{|}~")


class Candidate(NamedTuple):
    start: int
    end: int
    look: Look
    is_quoted: bool


def find_candidates(source: Source) -> Iterator[Candidate]:
    """In order; after each come those within it."""
    for start, end in _odd_stretches(source):
        stretch = source.text[start:end]
        for first, last, look, is_quoted in (_remembered if len(stretch) <= 80 else _candidates)(stretch):
            yield Candidate(start + first, start + last, look, is_quoted)


def _odd_stretches(source: Source) -> Iterator[tuple[int, int]]:
    """Text between white space. Minified text is cut at its quotes, or else at its signs."""
    data = source.narrow
    shapes: dict[bytes, bytes] = {}
    end = 0
    tests = _odd_offsets(source)
    for offset in sorted(tests):
        if offset < end or not tests[offset](source.text, offset):
            continue
        floor = max(0, end - 1)
        for cut in (_BETWEEN_SPACES, _BETWEEN_QUOTES, _BETWEEN_SIGNS):
            shape = shapes.get(cut) or shapes.setdefault(cut, data.translate(cut))
            first, last = (
                (floor, len(data))
                if cut is _BETWEEN_SIGNS
                else (offset - _MAX_STRETCH, offset + _MAX_STRETCH)
            )
            start = shape.rfind(b" ", max(0, first), offset) + 1 or max(0, first)
            end = shape.find(b" ", offset + 1, last)
            end = min(last, len(data)) if end < 0 else end
            is_minified = cut is _BETWEEN_SPACES and end - start > 90 and data.count(b'"', start, end) > 2
            if end - start < _MAX_STRETCH and not is_minified:
                break
        is_short_names = cut is _BETWEEN_QUOTES and not regex(r"\w{20}").search(source.text, start, end)
        if end - start >= 6 and not (is_short_names and source.is_code(start, end)):
            margin = cut is not _BETWEEN_SPACES and start > 0 and data[start - 1] in b"\"'`"
            yield start - margin, end + margin


def _odd_offsets(source: Source) -> dict[int, Callable[[str, int], bool]]:
    """Where a closer look may pay, each with a quick test of whether it does."""
    tests: dict[int, Callable[[str, int], bool]] = {}
    for offsets, signs in odd_pairs(source.narrow):
        crowds = [one for one, third in zip(offsets, offsets[2:], strict=False) if third - one < _CROWD]
        tests |= dict.fromkeys(crowds, _is_odd)
        mentions, last = source.mentions, 0
        for number in range(bisect_left(mentions, offsets[0] - _REACH), bisect_left(mentions, offsets[-1])):
            first = bisect_left(offsets, mentions[number], last)
            last = bisect_left(offsets, mentions[number] + _REACH, first)
            tests |= dict.fromkeys(offsets[first:last], _is_unlike_a_name)
        tests |= dict.fromkeys(
            (offset for offset in signs if _is_mixed(source.text, offset)), lambda *_: True
        )
    return tests | dict.fromkeys(_long_runs(source.narrow), _is_odd)


def _is_mixed(text: str, offset: int) -> bool:
    return regex(_MIXED).match(_run_at(text, offset)) is not None


def _is_odd(text: str, offset: int) -> bool:
    first = max(0, offset - 8)
    window = regex(_GAP).split(text[first:offset])[-1] + regex(_GAP).split(text[offset : offset + 20])[0]
    if len(window) < 6 or regex(_ORDINARY_WINDOW).match(window):
        return regex(r"[\da-fA-F]{12}").search(window) is not None
    return evidence(window) >= 0


def _is_unlike_a_name(text: str, offset: int) -> bool:
    window = text[max(0, offset - 6) : offset + 8]
    return regex(_NUMBERED).search(window) is not None or _is_odd(text, offset)


def _long_runs(data: bytes) -> Iterator[int]:
    """Random letters of one case may have few odd pairs, but words are not so long."""
    shape = data.translate(_CASES)
    for run in (b"a" * _LONGEST_WORD, b"A" * _LONGEST_WORD):
        offset = -len(run)
        while (offset := shape.find(run, offset + len(run))) >= 0:
            yield offset


def _run_at(text: str, offset: int) -> str:
    before = text[max(0, offset - 64) : offset + 1]
    after = text[offset + 1 : offset + 64]
    return (
        before[len(before.rstrip(_IN_PASSWORDS)) :] + after[: len(after) - len(after.lstrip(_IN_PASSWORDS))]
    )


def _candidates(stretch: str) -> tuple[Candidate, ...]:
    found: dict[tuple[int, int], Candidate] = {}
    for start, end, is_quoted in _spans(stretch, 0, len(stretch), depth=0):
        if end - start >= 6 and (start, end) not in found and (look := look_of(stretch[start:end])):
            found[start, end] = Candidate(start, end, look, is_quoted)
    return tuple(sorted(found.values(), key=lambda candidate: (candidate.start, -candidate.end)))


_remembered = lru_cache(maxsize=16384)(_candidates)


def _spans(text: str, start: int, end: int, depth: int) -> Iterator[tuple[int, int, bool]]:
    """Each string, and the spans within it and between the strings."""
    for string in regex(_STRING).finditer(text, start, end) if depth < 3 else ():
        first, last = string.span(string.lastgroup or 0)
        yield from _bare_spans(text, start, string.start())
        yield first, last, True
        yield from _spans(text, first, last, depth + 1)
        start = string.end()
    yield from _bare_spans(text, start, end)


def _bare_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    if end - start < 6:
        return
    if end - start <= _MAX_STRETCH:
        if bare := regex(_BARE).match(text, start, end):
            yield *bare.span("value"), False
        for part in regex(_PART).finditer(text, start, end):
            yield part.start("part"), part.start("part") + len(part["part"].rstrip(".*?")), False
    for word in regex(_WORD).finditer(text, start, end):
        first, last = word.span("word")
        if last - first > _MAX_STRETCH or (last - first >= 6 and "/" not in word[0]):
            yield first, last, False
        elif last - first >= 6:
            # Base64 has slashes as a path does, so the directories around it are cut off.
            segments = list(regex(r"[^/]+").finditer(text, first, last))
            others = [segment.span() for segment in segments if not is_directory(segment[0])]
            if others:
                yield (
                    (first, last, False)
                    if len(others) == len(segments)
                    else (others[0][0], others[-1][1], False)
                )
            yield from ((*span, False) for span in others)
