"""Values that no name or place gives away, but their look does: alone, or near a word such as `password`."""

from bisect import bisect
from collections.abc import Callable, Iterator

from redline.secrets.candidates import Candidate, find_candidates
from redline.secrets.knowledge import regex
from redline.secrets.looks import WORD, is_wordy
from redline.secrets.randomness import PROBABLY, evidence
from redline.secrets.secret import Piece, Secret, possible
from redline.secrets.source import Source
from redline.secrets.surroundings import Surroundings, surroundings_of
from redline.secrets.values import is_placeholder

_NEXT_LINE = r"""(?x)
    (?:\\n)? ["']? [ +\\]{0,9} \n [ \t+]{0,200}+ ["']? ([\w+/-]{2,}+={0,2})
    (?= (?:\\n)? ["']? [ +\\;,)]{0,9} (?:\n|\Z) )"""
_FILE_ENDING = r"(?i)[\w-]{0,60}+(?:\.[\w-]{1,20})?\.(?:[a-z]{2,5}|woff2|mp[34])(?![\w(-])"
# Such as `Winter#2031` or `P@ssw0rd!`, which no sentence has for another reason.
_PLAINLY_A_PASSWORD = (
    r"(?<![/@])(?!.*(?:%\d[\dA-F][A-Za-z]|&#))(?=.*\d{3}|.*[a-z][0134][a-z].*[\d!]$)[\w!@#$%^&*]+"
)
_UNLIKE_A_NAME = r"""(?x)
    [a-z]{16,} | [A-Z]{16,} | (?=.*\d[A-Za-z].*\d|.*[a-z][A-Z]{2}[a-z]) [A-Za-z\d]{14,}
  | (?=.*[A-Za-z]\d|.*\d[A-Za-z]) (?=.*[!@\#$%^&*]) [^\s\\/<>]{14,}"""
_WRAPPED_LINE = 40


def find_unplaced(
    source: Source, found: list[Piece], holds_secret: Callable[[str], bool]
) -> Iterator[Secret]:
    """Those besides `found`. `holds_secret` tells whether a value with a public name encodes a secret."""
    if source.is_lock_file:
        return
    settled = 0
    for candidate in find_candidates(source):
        start, end, look, _ = candidate
        if end <= settled or (found and _adds_nothing(source.text, start, end, found)):
            continue
        around = surroundings_of(source, start)
        is_word = regex(WORD).fullmatch(source.text, start, end) is not None
        if around == "public" or _is_secret(source, candidate, around):
            # No name in a program is this random, and it may be in a kind of string that is not known.
            is_no_name = is_word and look == "random" and end - start >= 20
            if is_no_name or not source.is_code(start, end):
                secret = (
                    possible(*_with_wrapped_lines(source.text, start, end))
                    if is_word
                    else possible((start, end))
                )
                settled = secret.end if is_word or around != "public" else settled
                if around != "public" or holds_secret(secret.value(source.text)):
                    yield secret
        elif look in ("hex", "uuid"):
            settled = end


def _adds_nothing(text: str, start: int, end: int, found: list[Piece]) -> bool:
    """Whether a span is only a secret that has been found, with ordinary text around it."""
    number = bisect(found, start, key=lambda piece: piece.end)
    overlapping = found[number : bisect(found, end - 1, number, key=lambda piece: piece.start)]
    edges = [start, *(edge for piece in overlapping for edge in (piece.start, piece.end)), end]
    rest = "".join(text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True))
    parts = regex(r"[A-Za-z\d]+").findall(regex(r"\\[nrt]").sub(" ", rest))
    letters = "".join(parts)
    return bool(overlapping) and (
        len(letters) < 4 or evidence(letters) < PROBABLY or is_wordy(" ".join(parts))
    )


def _is_secret(source: Source, candidate: Candidate, around: Surroundings) -> bool:
    start, end, look, is_quoted = candidate
    text, length = source.text, end - start
    before = text[max(0, start - 5) : start]
    is_near = around not in ("neutral", "hashes")
    if regex(_FILE_ENDING).match(text, end) and not before.endswith(("=", ":")):
        return False
    if look == "random":
        return is_near or length >= 16 or _is_whole_value(source, candidate)
    if look == "strong":
        is_plain_to_see = is_quoted or regex(_PLAINLY_A_PASSWORD).fullmatch(text, start, end) is not None
        return is_near or is_plain_to_see or _is_whole_value(source, candidate)
    if look == "hex":
        return (
            (around != "key" or length >= 32)
            if is_near
            else around == "neutral" and _may_be_a_key(source, candidate)
        )
    if look == "uuid":
        return is_near and (around != "key" or before in ("?key=", "&key="))
    value = text[start:end]
    if look == "irregular" and regex(_UNLIKE_A_NAME).fullmatch(value):
        return is_near or _is_whole_value(source, candidate)
    if not is_near or around == "key" or source.holds_labels or is_placeholder(value):
        return False
    if (
        before.endswith(("@", "#", "$", ".", "\\"))
        or value.startswith(("@", "#", "$"))
        or "://" in source.line_before(start, 60).rpartition(" ")[2]
    ):
        return False
    if look == "irregular":
        return length >= (10 if value.isalpha() else 8)
    has_digits = regex(r"\d.*[\d!@#$%^&*]|[!@#$%^&*].*\d").search(value) is not None
    if around == "password":
        # In a list of names, `"password", "email1"` has no more to do with it than the others.
        return has_digits or (is_quoted and not before.endswith(('", "', "', '")))
    is_set_apart = is_quoted or regex(r"\d{3}").search(value) is not None
    return has_digits and length >= 8 and is_set_apart and not is_wordy(value)


def _is_whole_value(source: Source, candidate: Candidate) -> bool:
    """All of a string or of a setting. Between backticks in prose it is only quoted."""
    before = source.text[max(0, candidate.start - 2) : candidate.start]
    if candidate.is_quoted:
        return source.is_program or not before.endswith("`")
    is_setting = source.syntax_at(candidate.start) == "settings" and before in (": ", "= ", "- ")
    return (before.endswith("=") or is_setting) and not source.text[candidate.end : candidate.end + 1].strip()


def _may_be_a_key(source: Source, candidate: Candidate) -> bool:
    """Hexadecimal text is a hash or an id in prose and in rows of data."""
    before = source.line_before(candidate.start)
    if (
        candidate.end - candidate.start < 32
        or source.path.endswith(".sql")
        or regex(r"(?i)\bvalues ?\(").search(before)
    ):
        return False
    return _is_whole_value(source, candidate) or regex(r"[?&]\w+=$|://\S*/v\d/$").search(before) is not None


def _with_wrapped_lines(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The last line of wrapped base64 may be too short to look like anything."""
    spans = [(start, end)]
    while spans[-1][1] - spans[-1][0] >= _WRAPPED_LINE and text[spans[-1][1] - 1] != "=":
        line = regex(_NEXT_LINE).match(text, spans[-1][1])
        if line is None or (len(line[1]) < _WRAPPED_LINE and (len(line[1]) % 4 or line[1].islower())):
            break
        spans.append(line.span(1))
    return spans
