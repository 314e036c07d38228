"""The values of Java's literals."""

import re
from textwrap import dedent

_ESCAPE = re.compile(r"\\(?:u+([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "s": " ", "\n": ""}
_LONG_BITS = 64


def string_value(literal: str) -> str:
    """The text of a string, a text block or a character."""
    if literal.startswith('"""'):
        # The closing quotes count for the indentation.
        block = dedent(literal.partition("\n")[2]).removesuffix('"""')
        content = "\n".join(line.rstrip(" \t") for line in block.split("\n"))
    else:
        content = literal[1:-1]
    if "\\" not in content:
        return content
    # Escapes spell UTF-16, in which two halves make one character.
    halves = _ESCAPE.sub(_unescape, content).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "replace")


def integer_value(literal: str) -> int | None:
    """None for a number that Java does not allow."""
    digits = literal.replace("_", "").rstrip("lL")
    is_octal = digits.startswith("0") and digits.isdigit()
    try:
        value = int(digits, 8 if is_octal else 0)
    except ValueError:
        return None
    return value if value.bit_length() <= _LONG_BITS else None


def float_value(literal: str) -> float | None:
    digits = literal.replace("_", "").rstrip("fFdD")
    try:
        return float.fromhex(digits) if digits[:2] in ("0x", "0X") else float(digits)
    except (ValueError, OverflowError):
        return None


def _unescape(escape: re.Match[str]) -> str:
    if escape[3] is not None:
        return _ESCAPED.get(escape[3], escape[3])
    return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))
