"""The values of Go's literals."""

import re

from redline.regexes import lazy_regex

_ESCAPE = lazy_regex(rb"\\(?:([0-7]{3})|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))")
_LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_TAG = lazy_regex(r'([^\s:"]+):("(?:[^"\\]|\\.)*+")')
_LAST_CHARACTER = 0x10FFFF
_WIDEST = 64


def string_value(literal: str) -> str:
    """Of a literal in any kind of quotes. Bytes that are not UTF-8 become replacement characters."""
    inside = literal[1:-1]
    if literal.startswith("`"):
        return inside.replace("\r", "")
    return _ESCAPE.sub(_unescaped, inside.encode()).decode(errors="replace") if "\\" in inside else inside


def rune_value(literal: str) -> str:
    escape = _ESCAPE.fullmatch(literal[1:-1].encode())
    # In a rune, `\xff` is a code point and not a byte.
    return chr(_unescaped(escape)[0]) if escape and (escape[1] or escape[2]) else string_value(literal)


def number_value(literal: str) -> int | float | None:
    """None for a number that no machine type holds."""
    digits = literal.replace("_", "").lower()
    is_hexadecimal = digits.startswith("0x")
    try:
        if re.search("p" if is_hexadecimal else "[.e]", digits):
            return float.fromhex(digits) if is_hexadecimal else float(digits)
        whole = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
        return whole if whole.bit_length() <= _WIDEST else float(whole)
    except (ValueError, OverflowError):
        return None


def tag_values(literal: str) -> list[tuple[str, str]]:
    """Each key of a struct tag, with its value."""
    return [(key, string_value(value)) for key, value in _TAG.findall(string_value(literal))]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, byte, short, long, letter = escape.groups()
    if letter:
        return bytes([_LETTERS.get(letter[0], letter[0])])
    if octal or byte:
        return bytes([int(octal, 8) % 256 if octal else int(byte, 16)])
    return chr(min(int(short or long, 16), _LAST_CHARACTER)).encode(errors="replace")
