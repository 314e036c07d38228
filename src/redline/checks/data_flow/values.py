"""What the analysis knows about one value."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.data_flow.library import Symbol
from redline.checks.data_flow.taints import Clearances, Taints, Trail, both, either, merge, only
from redline.program import ir
from redline.program.symbols import DeclaredFunction, DeclaredType, Module

OPAQUE = "\x00"
"""Stands for unknown text in a value's shape."""
UNTRUSTED = "\x01"
"""Stands for tainted text in a value's shape."""

MAX_TEXT = 240
_MAX_CHOICES = 16
_MAX_ALTERNATIVES = 12

Item = TypeVar("Item")
ObjectId = Hashable
"""A number, or a pair of an object and a field for what that field held before the analysis began."""


class Choices(Struct, frozen=True, gc=False):
    """One of these constants; one of some that the program spells out, if there are none."""

    values: frozenset[object] = frozenset()


class EnumMember(Struct, frozen=True, gc=False):
    name: str


UNKNOWN = object()
SOME_CONSTANT = Choices()


class Closure(Struct, frozen=True, eq=False):
    """A lambda or nested function. Its value's object holds the variables that it captured."""

    node: ir.Lambda
    function: DeclaredFunction
    names: tuple[str, ...]


class Namespace(Struct, frozen=True):
    """A library's package, class or function, as opposed to something that it made."""

    package: str = ""
    """The dotted name so far, while it may yet lead to a Java class."""


class BoundMethod(Struct, frozen=True):
    """The method `name` of the value that holds this."""

    name: str
    is_static: bool = False


Referent = Closure | Namespace | BoundMethod | DeclaredFunction | DeclaredType | Module
_CALLABLE = frozenset({Closure, DeclaredFunction, BoundMethod})


class Truth(Struct, frozen=True, eq=False):
    """What testing a value shows about tainted data."""

    when_true: Clearances = {}
    when_false: Clearances = {}
    is_position: bool = False
    """The value is an index, and counts as true when something was found."""


class Value(Struct, frozen=True, gc=False):
    taints: Taints = ()
    """Of the value itself, and so of any field that the heap says nothing about."""
    constant: object = UNKNOWN
    text: str = OPAQUE
    """Its shape as a string, such as `/orders/\\x01`."""
    symbol: Symbol | None = None
    objects: tuple[ObjectId, ...] = ()
    classes: tuple[DeclaredType, ...] = ()
    """The classes that it was constructed as, where all are known."""
    referents: tuple[Referent, ...] = ()
    truth: Truth | None = None
    inherits: bool = False
    """In the heap: the field may instead still hold what it held before."""

    @property
    def is_constant(self) -> bool:
        return self.constant is not UNKNOWN and type(self.constant) is not Choices

    @property
    def possibilities(self) -> frozenset[object]:
        """Every constant that it can be; empty if that is not known."""
        if isinstance(self.constant, Choices):
            return self.constant.values
        return frozenset() if self.constant is UNKNOWN else frozenset([self.constant])

    @property
    def is_safe(self) -> bool:
        return self.symbol is not None and self.symbol.is_safe

    @property
    def is_fixed(self) -> bool:
        """It is text that the program spells out, or of a type that cannot hold an attack."""
        return self.constant is not UNKNOWN or self.is_safe

    @property
    def is_namespace(self) -> bool:
        return bool(self.referents) and type(self.referents[0]) is Namespace

    @property
    def package(self) -> str:
        referent = self.referents[0] if self.referents else None
        return referent.package if type(referent) is Namespace else ""

    @property
    def is_function(self) -> bool:
        return bool(self.referents) and type(self.referents[0]) in _CALLABLE

    @property
    def shape(self) -> str:
        return UNTRUSTED if self.taints and self.text == OPAQUE else self.text

    def with_taints(self, taints: Taints) -> Value:
        return self if taints is self.taints else replace(self, taints=taints)

    def keeping(self, kinds: int) -> Value:
        return self.with_taints(only(self.taints, kinds)) if self.taints else self

    def after(self, step: Trail) -> Value:
        return self.with_taints(tuple([taint.after(step) for taint in self.taints])) if self.taints else self

    def shows(self, outcome: bool) -> Clearances | None:
        """What is known if a test of it has this outcome; None if it cannot."""
        if self.constant is not UNKNOWN:
            possibilities = self.possibilities
            if possibilities and all(bool(each) != outcome for each in possibilities):
                return None
        if self.truth is None or self.truth.is_position:
            return {}
        return self.truth.when_true if outcome else self.truth.when_false


NOTHING_KNOWN = Value()
NULL = Value(constant=None)
FIXED = Value(constant=SOME_CONSTANT)


def constant(value: object) -> Value:
    return Value(constant=value, text=shortened(value) if type(value) is str else OPAQUE)


def shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 41] + OPAQUE + text[-40:]


def condition(when_true: Clearances | None, when_false: Clearances | None) -> Value:
    """A boolean that shows these things. None marks an outcome that cannot happen."""
    truth = Truth(when_true or {}, when_false or {}) if when_true or when_false else None
    if when_true is None or when_false is None:
        return Value(constant=when_false is None, truth=truth)
    return Value(truth=truth) if truth else NOTHING_KNOWN


def negated(value: Value) -> Value:
    return condition(value.shows(False), value.shows(True))


def knowing(value: Value, clearances: Clearances) -> Value:
    """`value` as it was made on a path where `clearances` held: testing it later recalls them."""
    if not clearances or (value.truth is not None and value.truth.is_position):
        return value
    truth = value.truth or Truth()
    return replace(value, truth=Truth(both(truth.when_true, clearances), both(truth.when_false, clearances)))


def one_of(first: Clearances | None, second: Clearances | None) -> Clearances | None:
    if first is None or second is None:
        return second if first is None else first
    return either(first, second)


def join(first: Value, second: Value) -> Value:
    """A value that may be either."""
    if first is second:
        return first
    truth = None
    if first.truth is not None or second.truth is not None:
        when_true = one_of(first.shows(True), second.shows(True))
        when_false = one_of(first.shows(False), second.shows(False))
        truth = Truth(when_true or {}, when_false or {}) if when_true or when_false else None
    return Value(
        merge(first.taints, second.taints) if second.taints else first.taints,
        _joined_constant(first, second),
        first.text if first.text == second.text else _joined_text(first, second),
        _joined_symbol(first.symbol, second.symbol),
        _union(first.objects, second.objects),
        _joined_classes(first, second),
        _union(first.referents, second.referents),
        truth,
        first.inherits or second.inherits,
    )


def join_all(values: Iterable[Value], otherwise: Value = NOTHING_KNOWN) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else join(joined, value)
    return otherwise if joined is None else joined


def _joined_constant(first: Value, second: Value) -> object:
    if first.constant is UNKNOWN or second.constant is UNKNOWN:
        return (
            SOME_CONSTANT
            if first.is_fixed and second.is_fixed and first.is_safe != second.is_safe
            else UNKNOWN
        )
    if first.constant == second.constant:
        return first.constant
    mine, theirs = first.possibilities, second.possibilities
    return Choices(mine | theirs) if mine and theirs and len(mine | theirs) <= _MAX_CHOICES else SOME_CONSTANT


def _joined_text(first: Value, second: Value) -> str:
    # The shape is used to judge tainted text, and a placeholder such as null or "" says nothing about that.
    if bool(first.taints) != bool(second.taints):
        return first.text if first.taints else second.text
    if first.constant is None or second.constant is None:
        return first.text if second.constant is None else second.text
    start = _common_start(first.text, second.text)
    end = _common_start(first.text[len(start) :][::-1], second.text[len(start) :][::-1])[::-1]
    return start.rstrip(OPAQUE + UNTRUSTED) + (UNTRUSTED if first.taints else OPAQUE) + end


def _common_start(first: str, second: str) -> str:
    for position, (mine, theirs) in enumerate(zip(first, second, strict=False)):
        if mine != theirs:
            return first[:position]
    return min(first, second, key=len)


def _joined_symbol(first: Symbol | None, second: Symbol | None) -> Symbol | None:
    if first is None or second is None:
        return first or second
    return (
        second if first.is_safe or (second.is_known and not first.is_known and not second.is_safe) else first
    )


def _joined_classes(first: Value, second: Value) -> tuple[DeclaredType, ...]:
    if first.classes and second.classes:
        return tuple(dict.fromkeys(first.classes + second.classes))
    return second.classes if first.constant is None else first.classes if second.constant is None else ()


def _union(first: tuple[Item, ...], second: tuple[Item, ...]) -> tuple[Item, ...]:
    if not first or not second or first == second:
        return first or second
    return tuple(dict.fromkeys(first + second))[-_MAX_ALTERNATIVES:]
