"""Computing with constants, so that a branch that cannot run is not followed."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from redline.analysis.taint.values import Value, constant
from redline.program.constants import ARITHMETIC

_MAX_NUMBER = 2**31
_MAX_STRING = 4000

_ARITHMETIC = ARITHMETIC | {
    "<<": lambda number, bits: number << min(bits, 64),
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


def arithmetic(sign: str, left: object, right: object, is_whole: bool) -> Value | None:
    """`is_whole` says that dividing whole numbers gives one. None where languages differ, as in overflow."""
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return None
    try:
        if sign in ORDERINGS:
            return constant(ORDERINGS[sign](left, right))
        if sign == "/" and is_whole and isinstance(left, int) and isinstance(right, int):
            return constant(math.trunc(left / right))
        is_alike = sign != "%" or (left >= 0 and right > 0)
        result = _ARITHMETIC[sign](left, right) if sign in _ARITHMETIC and is_alike else None
    except _REFUSALS:
        return None
    return constant(result) if isinstance(result, int | float) and abs(result) < _MAX_NUMBER else None


def are_equal(left: object, right: object) -> bool | None:
    """None where a conversion could decide, as between a character and a number."""
    is_mixed = isinstance(left, str) != isinstance(right, str) and None not in (left, right)
    return None if is_mixed else left == right


def spelt(value: object) -> str | None:
    """The text that a constant becomes in a string."""
    is_plain = isinstance(value, str | int) and not isinstance(value, bool)
    return str(value) if is_plain and len(str(value)) <= _MAX_STRING else None


def string_method(name: str, operands: Sequence[object]) -> Value | None:
    try:
        result = _STRING_METHODS[name](*operands) if name in _STRING_METHODS else None
    except _REFUSALS:
        return None
    return constant(result) if isinstance(result, str | int) else None
