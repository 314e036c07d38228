"""Computing with constants, so that a branch that cannot run is not followed."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from redline.checks.data_flow.values import UNKNOWN

_MAX_NUMBER = 2**31
_MAX_STRING = 4000

_ARITHMETIC: dict[str, Callable[[Any, Any], object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda number, bits: number << min(bits, 64),
    ">>": operator.rshift,
    "**": lambda number, power: number ** min(power, 64),
}
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_STRING_METHODS: dict[str, Callable[..., object]] = {
    "charAt": lambda text, position: text[position],
    "length": len,
    "substring": lambda text, start, end=None: text[start:end],
    "indexOf": str.find,
    "find": str.find,
    "lastIndexOf": str.rfind,
    "isEmpty": operator.not_,
    "startsWith": str.startswith,
    "startswith": str.startswith,
    "endsWith": str.endswith,
    "endswith": str.endswith,
    "equalsIgnoreCase": lambda text, other: text.lower() == str.lower(other),
    "toUpperCase": lambda text, *_: text.upper(),
    "upper": str.upper,
    "toLowerCase": lambda text, *_: text.lower(),
    "lower": str.lower,
    "trim": str.strip,
    "strip": str.strip,
}
_REFUSALS = (ArithmeticError, TypeError, ValueError, IndexError)


def arithmetic(language: str, sign: str, left: object, right: object) -> object:
    """UNKNOWN where the languages differ from each other in ways that are not modelled, as in overflow."""
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return UNKNOWN
    try:
        if sign in ORDERINGS:
            return ORDERINGS[sign](left, right)
        are_whole = isinstance(left, int) and isinstance(right, int)
        if sign == "/" and language == "java" and are_whole:
            return int(left / right)
        if sign == "%" and language != "python":
            return int(math.fmod(left, right)) if are_whole else math.fmod(left, right)
        result = _ARITHMETIC[sign](left, right) if sign in _ARITHMETIC else UNKNOWN
    except _REFUSALS:
        return UNKNOWN
    return result if isinstance(result, int | float) and abs(result) < _MAX_NUMBER else UNKNOWN


def are_equal(language: str, left: object, right: object) -> bool | None:
    """None where a conversion would decide, as between a Java char and a number."""
    is_mixed = isinstance(left, str) != isinstance(right, str) and None not in (left, right)
    return None if is_mixed and language != "python" else left == right


def spelt(language: str, value: object) -> str | None:
    """The text that a constant becomes in a string."""
    if isinstance(value, bool):
        return str(value) if language == "python" else str(value).lower()
    return str(value) if isinstance(value, str | int) and len(str(value)) <= _MAX_STRING else None


def string_method(name: str, operands: Sequence[object]) -> object:
    try:
        return _STRING_METHODS[name](*operands) if name in _STRING_METHODS else UNKNOWN
    except _REFUSALS:
        return UNKNOWN
