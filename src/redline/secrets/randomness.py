"""Telling what a generator made from what a person wrote, by how common its pairs of characters are."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from operator import getitem, sub
from pathlib import Path
from string import ascii_letters, digits

from ahocorasick_rs import BytesAhoCorasick, Implementation

from redline.secrets.knowledge import regex

# In bits. With 16 letters and digits, 99 in 100 random values reach the higher one.
SURELY = 20
PROBABLY = 6

_FIRST = ord("!")
_RARE = 11
_SIGNS = "!@#$%^&*"
_MAX_SCORED = 256
_BYTES_AT_A_TIME = 1 << 16
_WORD = r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])"
_CAMEL_CASE = r"[a-z/_.-]*+(?:[A-Z][a-z][a-z/_.-]*+){3,}"
# Abbreviations such as `qrtz_job_v2` are as surprising as random letters, but come in short groups.
_SHORT_GROUPS = r"(?:(?:[A-Z]?[a-z]{1,10}+|[A-Z]{1,10}+)?\d{0,14}+(?:[^A-Za-z\d]{1,3}+|\Z))++"


def is_random(value: str, bits: int = SURELY) -> bool:
    """Whether a generator is that many bits likelier to have made `value` than a programmer."""
    value = value[:_MAX_SCORED]
    if len(value) < 8 or not value.isascii() or evidence(value) < bits:
        return False
    data = value.encode()
    steps = list(map(sub, data[1:], data))
    if steps.count(1) + steps.count(0) > len(steps) * 0.45:
        return False
    in_words = sum(len(part) for part in regex(_WORD).findall(value) if is_word(part)) / len(value)
    if in_words >= 0.25 and regex(_CAMEL_CASE).fullmatch(value):
        return False
    # A long random part makes up for any words before it.
    if evidence(value) >= min(100, max(40, 1.8 * len(value))) and regex(r"[A-Za-z\d]{16}").search(value):
        return True
    is_name = not value.isalnum() and regex(r"[\w./:+-]+").fullmatch(value)
    return in_words < 0.5 and not (is_name and regex(_SHORT_GROUPS).fullmatch(value))


def is_word(letters: str) -> bool:
    return evidence(letters.lower()) < 1


@lru_cache(maxsize=4096)
def evidence(value: str) -> float:
    """The log-likelihood ratio, in bits, of an even draw from the value's alphabet to ordinary code."""
    # Constants are spelled as other names are, and the table knows those better.
    data = (value.lower() if value.isupper() else value).encode("ascii", "replace")
    surprise: int = sum(map(getitem, map(_surprises().__getitem__, data), data[1:]))
    kinds = set(data.translate(_kinds()))
    size = 26 * len(kinds & {*b"aA"}) + 10 * (ord("0") in kinds) + 2 * (ord("+") in kinds)
    size += 22 * (ord("!") in kinds)
    return surprise - (len(data) - 1) * math.log2(size or 1)


def odd_pairs(data: bytes) -> Iterator[tuple[list[int], list[int]]]:
    """In batches: the offsets of all odd pairs, and of those among them that have a sign such as `#`.

    A random value has many, a password with a digit has some, and ordinary code has few.
    """
    finder, without_signs = _odd_pair_finder()
    end = 0
    while (start := end) < len(data):
        # A batch ends with a line, if one ends soon, so that a value's pairs are counted together.
        least = start + _BYTES_AT_A_TIME
        end = max(least, data.find(b"\n", least, least + _BYTES_AT_A_TIME))
        if found := finder.find_matches_as_indexes(data[start : end + 1], overlapping=True):
            offsets = [start + first for _, first, _ in found]
            yield offsets, [start + first for number, first, _ in found if number >= without_signs]


@cache
def _surprises() -> list[bytes]:
    """By the codes of both characters."""
    lines = (Path(__file__).parent / "pairs.txt").read_bytes().splitlines()
    values = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))
    rows = [bytes(_FIRST) + line.translate(values) + bytes(1) for line in lines if not line.startswith(b"#")]
    return [bytes(128)] * _FIRST + rows + [bytes(128)]


@cache
def _kinds() -> bytes:
    kinds = bytearray(b"!" * 256)
    for characters, kind in (
        (ascii_letters[:26], "a"),
        (ascii_letters[26:], "A"),
        (digits, "0"),
        ("+/-_=", "+"),
    ):
        for character in characters:
            kinds[ord(character)] = ord(kind)
    return bytes(kinds)


@cache
def _odd_pair_finder() -> tuple[BytesAhoCorasick, int]:
    """With the number of its patterns that come before those with a sign."""
    rows = _surprises()

    def is_rare(pair: str) -> bool:
        one, other = (pair.lower() if pair.isupper() else pair).encode()
        return rows[one][other] >= _RARE

    def pairs(ones: str, others: str) -> list[str]:
        return [one + other for one in ones for other in others]

    plain = [*filter(is_rare, pairs(ascii_letters, ascii_letters))]
    plain += pairs(ascii_letters, digits) + pairs(digits, ascii_letters)
    plain += [f"{letter}_{digit}" for letter in ascii_letters[:26] for digit in digits]
    signed = [*filter(is_rare, pairs(ascii_letters, _SIGNS) + pairs(_SIGNS, ascii_letters))]
    signed += pairs(digits, _SIGNS) + pairs(_SIGNS, digits + "\"'")
    # Minified scripts spell true and false this way.
    signed = [pair for pair in signed if pair not in ("!0", "!1")]
    signed += [f"!{pair}" for pair in pairs("01", digits + ascii_letters)]
    patterns = [pattern.encode() for pattern in plain + signed]
    return BytesAhoCorasick(patterns, implementation=Implementation.DFA), len(plain)
