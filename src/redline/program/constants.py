"""The values of constant expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from msgspec import Struct

from redline.program import ir
from redline.program.semantics import Semantics
from redline.program.symbols import DeclaredType
from redline.program.walking import dotted_name, last_name

Value = str | int | float | bool | None
"""None stands for a value that is not known."""


class EnumMember(Struct, frozen=True):
    owner: DeclaredType
    name: str
    value: Value = None
    """What it stands for, in the languages where it stands for something."""


class Collection(Struct, frozen=True, eq=False):
    """A list, set, tuple or array. An item that is not known is None."""

    items: tuple[Constant, ...]
    can_change: bool = True
    """By its type. A variable has this value only if nothing changes it."""


class Table(Struct, frozen=True, eq=False):
    """A map or an object whose keys are all known."""

    entries: dict[Constant, Constant]
    can_change: bool = True


Constant = Value | EnumMember | Collection | Table
Lookup = Callable[[ir.Name | ir.Member], Constant]

# Constants that double each other would otherwise fill the memory. Past these a value is not known.
_MAX_LENGTH = 100_000
_MAX_NUMBER = 2**63
_INT = 2**31
_FRACTIONAL = ("float", "double", "float32", "float64")
_LIMITS = {
    "byte": 2**7,
    "short": 2**15,
    "int": _INT,
    "int32": _INT,
    "long": _MAX_NUMBER,
    "int64": _MAX_NUMBER,
}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def scalar(constant: Constant) -> Value:
    if isinstance(constant, EnumMember):
        return constant.value
    return None if isinstance(constant, Collection | Table) else constant


class Evaluator(Struct, frozen=True):
    """`lookup` gives the value of a variable, or None."""

    semantics: Semantics
    lookup: Lookup

    def of(self, expression: ir.Expression | None) -> Constant:
        match expression:
            case ir.Constant(value=value):
                return value
            case ir.Name():
                return self.lookup(expression)
            case ir.Member(owner=owner, name=name):
                found = self.lookup(expression)
                return self._member(owner, name) if found is None else found
            case ir.Subscript(owner=owner, key=key):
                return _item(self.of(owner), self.of(key))
            case ir.Cast(type=written, value=inner):
                found = self.of(inner)
                return _converted(found, written.name) if self.semantics.has_static_types else found
            case ir.Conditional() if (test := scalar(self.of(expression.test))) is not None:
                return self.of(expression.then if test else expression.otherwise)
            case ir.Items(items=items, kind=kind):
                return self._collection(items, can_change=kind != "tuple")
            case ir.Record(pairs=pairs):
                return self._table(pairs)
            case ir.Operation():
                return self._operation(expression)
            case ir.Call(callee=callee):
                return self._made(dotted_name(callee) or "", expression.arguments)
            case ir.New(type=written, methods=()):
                return self._made(f"new {last_name(written.name)}", expression.arguments)
        return None

    def _member(self, owner: ir.Expression, name: str) -> Constant:
        if name in ("name", "value") and isinstance(member := self.of(owner), EnumMember):
            return member.name if name == "name" else member.value
        # A Go struct is a record too.
        is_object = self.semantics.keys_are_members or self.semantics.embeds
        return _item(self.of(owner), name) if is_object else None

    def _collection(self, written: Sequence[ir.Expression], can_change: bool) -> Collection | None:
        items: list[Constant] = []
        for each in written:
            if not isinstance(each, ir.Operation) or each.operator != "...":
                items.append(self.of(each))
            elif each.operands and isinstance(spread := self.of(each.operands[0]), Collection):
                items += spread.items
            else:
                return None
        return Collection(tuple(items), can_change) if len(items) <= _MAX_LENGTH else None

    def _table(self, pairs: Sequence[ir.Pair]) -> Table | None:
        entries: dict[Constant, Constant] = {}
        for pair in pairs:
            if pair.key is None and isinstance(spread := self.of(pair.value), Table):
                entries |= spread.entries
            elif (key := self.of(pair.key)) is not None:
                entries[self._key(key)] = self.of(pair.value)
            else:
                return None
        return Table(entries)

    def _key(self, key: Constant) -> Constant:
        return scalar(key) if self.semantics.keys_are_members else key

    def _made(self, maker: str, arguments: Sequence[ir.Expression]) -> Constant:
        """What a library's function such as `List.of` makes."""
        makers = self.semantics.collection_makers
        form, _, fixed = (makers.get(".".join(maker.split(".")[-2:])) or "").partition(" ")
        given = self._collection(arguments, not fixed) if form else None
        if given is None:
            return None
        first = given.items[0] if len(given.items) == 1 else None
        if form == "items":
            return Collection(first.items, not fixed) if isinstance(first, Collection) else given
        if form == "copy":
            if isinstance(first, Table):
                return Table(first.entries, not fixed)
            return Collection(first.items, not fixed) if isinstance(first, Collection) else None
        if form == "pairs":
            pairs = [given.items[at : at + 2] for at in range(0, len(given.items), 2)]
        else:
            listed = first.items if form == "listed" and isinstance(first, Collection) else given.items
            pairs = [each.items if isinstance(each, Collection) else () for each in listed]
        is_known = bool(pairs) and all(len(pair) == 2 and pair[0] is not None for pair in pairs)
        return Table({pair[0]: pair[1] for pair in pairs}, not fixed) if is_known else None

    def _operation(self, operation: ir.Operation) -> Constant:
        sign, operands = operation.operator, operation.operands
        if sign in ("&&", "||", "??"):
            for operand in operands:
                found = self.of(operand)
                if scalar(found) is None or sign == "??" or bool(scalar(found)) == (sign == "||"):
                    return found if sign == "??" or scalar(found) is not None else None
            return found if operands else None
        if sign not in (*ARITHMETIC, *_COMPARISONS, "template", "!") or not operands:
            return None
        given = []
        for operand in operands:
            if (found := self.of(operand)) is None:
                return None
            given.append(found)
        if sign == "+" and self.semantics.overloads_operators and isinstance(given[0], Collection):
            return self._collection([ir.Operation(0, "...", (each,)) for each in operands], can_change=True)
        values = [scalar(each) for each in given]
        has_character = any(isinstance(each, ir.Constant) and each.kind == "char" for each in operands[:2])
        if None in values or (has_character and not any(map(_is_text, operands[:2], values))):
            return None
        if sign == "template":
            return self._joined(values)
        if len(values) == 1:
            value = values[0]
            if sign == "!":
                return not value
            return self._step(sign, 0, value, True) if sign in "+-" and not isinstance(value, str) else None
        is_wide = any(isinstance(each, ir.Constant) and each.kind == "long" for each in operands)
        return reduce(lambda left, right: self._step(sign, left, right, is_wide), values)

    def _step(self, sign: str, left: Value, right: Value, is_wide: bool) -> Value:
        if left is None or right is None:
            return None
        if sign in _COMPARISONS:
            return _COMPARISONS[sign](left, right) if type(left) is type(right) else None
        if isinstance(left, str | bool) or isinstance(right, str | bool):
            return self._joined([left, right]) if sign == "+" and str in (type(left), type(right)) else None
        is_whole = isinstance(left, int) and isinstance(right, int)
        # Languages disagree about the sign of a remainder.
        if (sign in ("/", "//", "%") and (right <= 0 or left < 0)) or (
            sign in "<<>>" and not 0 <= right < 63
        ):
            return None
        if not is_whole and sign in "<<>>&|^":
            return None
        is_static = self.semantics.has_static_types
        result: int | float = ARITHMETIC["//" if sign == "/" and is_whole and is_static else sign](
            left, right
        )
        may_wrap = is_whole and self.semantics.has_short_integers and not is_wide
        overflows = may_wrap and max(abs(left), abs(right)) < _INT <= abs(result)
        return None if overflows or not abs(result) < _MAX_NUMBER else result

    def _joined(self, values: Sequence[Value]) -> str | None:
        # Languages disagree about how `1.0` is spelt.
        if any(isinstance(each, float) and each.is_integer() for each in values):
            return None
        texts = [self.semantics.truth_texts[each] if isinstance(each, bool) else str(each) for each in values]
        return "".join(texts) if sum(map(len, texts)) <= _MAX_LENGTH else None


def _converted(value: Constant, type_name: str) -> Constant:
    """A number after a cast. One that does not fit, or that becomes a character, is not known."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return value
    if type_name in _FRACTIONAL:
        return float(value)
    if type_name in _LIMITS:
        return int(value) if -_LIMITS[type_name] <= value < _LIMITS[type_name] else None
    return None if type_name in ("char", "string") else value


def _is_text(operand: ir.Expression, value: Value) -> bool:
    return isinstance(value, str) and not (isinstance(operand, ir.Constant) and operand.kind == "char")


def _item(owner: Constant, key: Constant) -> Constant:
    if isinstance(owner, Table):
        return owner.entries.get(key, owner.entries.get(scalar(key)))
    if isinstance(owner, Collection) and type(key) is int and 0 <= key < len(owner.items):
        return owner.items[key]
    return None
