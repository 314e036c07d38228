"""What the analysis knows about one value. It is plain data, so that summaries can be stored and compared."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint.taints import (
    DEEP,
    Clearances,
    Path,
    Step,
    Taints,
    both,
    either,
    merge,
    only,
    without_cleared,
)

OPAQUE = "\x00"
"""Stands for unknown text in a value's shape."""
UNTRUSTED = "\x01"
"""Stands for tainted text in a value's shape."""
INITIAL = "<initial>"
"""Starts the path of what a variable was initialised with. It is a model for the input, and never written."""
UNKNOWN = object()
MAX_TEXT = 240
_MAX_CONSTANTS = 16
_MAX_OBJECTS = 10

Item = TypeVar("Item")
Scalar = str | int | float | bool | None


class Type(Struct, frozen=True, array_like=True, cache_hash=True):
    """A class, or a library's function and what it returns. A Library makes them."""

    written: tuple[str, ...]
    """Its name, and those of its ancestors."""
    names: tuple[str, ...]
    """What its members are looked up by: the first of `written` and its aliases, if it has any."""
    simple_name: str
    is_known: bool = False
    """A library file says what it is, which counts for more than a variable's declared type."""
    is_safe: bool = False
    is_text: bool = False
    declared: str = ""
    """The project's class."""
    arguments: tuple[Type, ...] = ()

    @property
    def is_scalar(self) -> bool:
        return self.is_safe or self.is_text

    @property
    def is_class(self) -> bool:
        """It is named like a class, and not like a function whose result it stands for."""
        return self.simple_name[:1].isupper() and not self.simple_name.isupper()


class Referent(Struct, frozen=True, array_like=True, gc=False):
    """Code or a namespace that a value stands for.

    A `bare` function is one without its decorators. A `method` is bound to the value that holds it, and an
    `unbound` one is named through its class.
    """

    kind: Literal[
        "function", "bare", "method", "unbound", "class", "module", "library", "package", "variable"
    ]
    name: str = ""


_CALLABLE = frozenset({"function", "bare", "method", "unbound"})
LIBRARY = (Referent("library"),)


class Truth(Struct, frozen=True, eq=False, array_like=True):
    """What testing a value shows about tainted data."""

    when_true: Clearances = {}
    when_false: Clearances = {}
    is_position: bool = False
    """The value is an index, and counts as true when something was found."""
    is_sure: bool = False
    """The value is true, whatever else it is."""


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    taints: Taints = ()
    """Of the value itself, and so of any field that the heap says nothing about."""
    constants: tuple[Scalar, ...] | None = None
    """It is one of these; one of some that the program spells out, if there are none."""
    text: str = OPAQUE
    """Its shape as a string, such as `/orders/\\x01`."""
    type: Type | None = None
    objects: tuple[Path, ...] = ()
    classes: tuple[str, ...] = ()
    """The classes that it was constructed as, where all are known."""
    referents: tuple[Referent, ...] = ()
    truth: Truth | None = None
    basis: int = 0
    """A bit for each input, and each call that was not followed, of which more could be known."""
    inherits: bool = False
    """In the heap: the field may instead still hold what it held before."""
    is_joined: bool = False
    """It may also be something that is none of its objects."""

    @property
    def constant(self) -> object:
        constants = self.constants
        return constants[0] if constants is not None and len(constants) == 1 else UNKNOWN

    @property
    def is_constant(self) -> bool:
        return self.constants is not None and len(self.constants) == 1

    @property
    def texts(self) -> list[str]:
        return [each for each in self.constants or () if isinstance(each, str)]

    @property
    def is_safe(self) -> bool:
        return self.type is not None and self.type.is_safe

    @property
    def is_fixed(self) -> bool:
        """It is text that the program spells out, or of a type that cannot hold an attack."""
        return self.constants is not None or (self.type is not None and self.type.is_safe)

    @property
    def is_library(self) -> bool:
        return bool(self.referents) and self.referents[0].kind in ("library", "package")

    @property
    def is_function(self) -> bool:
        return bool(self.referents) and self.referents[0].kind in _CALLABLE

    @property
    def shape(self) -> str:
        return UNTRUSTED if self.taints and self.text == OPAQUE else self.text

    def with_taints(self, taints: Taints) -> Value:
        return self if taints is self.taints else replace(self, taints=taints)

    def based_on(self, basis: int) -> Value:
        return replace(self, basis=self.basis | basis) if basis & ~self.basis else self

    def keeping(self, kinds: int) -> Value:
        return self.with_taints(only(self.taints, kinds)) if self.taints else self

    def without(self, clearances: Clearances) -> Value:
        """Data that has passed every check is as good as the program's own."""
        taints = without_cleared(self.taints, clearances) if self.taints and clearances else self.taints
        return (
            self.with_taints(taints) if taints or not self.taints else replace(self, taints=(), constants=())
        )

    def after(self, step: Step) -> Value:
        return self.with_taints(tuple([taint.after(step) for taint in self.taints])) if self.taints else self

    def shows(self, outcome: bool) -> Clearances | None:
        """What is known if a test of it has this outcome; None if it cannot."""
        if self.constants and all(bool(each) != outcome for each in self.constants):
            return None
        if self.truth is None or self.truth.is_position:
            return {}
        return self.truth.when_true if outcome else None if self.truth.is_sure else self.truth.when_false


NOTHING_KNOWN = Value()
NULL = Value(constants=(None,))
FIXED = Value(constants=())


def constant(value: Scalar) -> Value:
    return Value((), (value,), shortened(value) if type(value) is str else OPAQUE)


def shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 41] + OPAQUE + text[-40:]


def basis_of(values: Iterable[Value]) -> int:
    basis = 0
    for value in values:
        basis |= value.basis
    return basis


def condition(when_true: Clearances | None, when_false: Clearances | None) -> Value:
    """A boolean that shows these things. None marks an outcome that cannot happen."""
    truth = Truth(when_true or {}, when_false or {}) if when_true or when_false else None
    if when_true is None or when_false is None:
        return Value(constants=(when_false is None,), truth=truth)
    return Value(truth=truth) if truth else NOTHING_KNOWN


def negated(value: Value) -> Value:
    return condition(value.shows(False), value.shows(True))


def knowing(value: Value, clearances: Clearances) -> Value:
    """`value` as it is on a path where `clearances` hold: testing it later recalls them."""
    truth = value.truth or Truth()
    if not clearances or truth.is_position:
        return value
    recalled = Truth(
        both(truth.when_true, clearances), both(truth.when_false, clearances), False, truth.is_sure
    )
    return replace(value.without(clearances), truth=recalled)


def join(first: Value, second: Value) -> Value:
    """A value that may be either; `first` itself if it stands for `second` too."""
    if first is second or first == second:
        return first
    joined = Value(
        merge(first.taints, second.taints),
        _joined_constants(first, second),
        first.text if first.text == second.text else _joined_text(first, second),
        _joined_type(first.type, second.type),
        _joined_objects(first.objects, second.objects),
        _joined_classes(first, second),
        _union(first.referents, second.referents),
        _joined_truth(first, second) if first.truth or second.truth else None,
        first.basis | second.basis,
        first.inherits or second.inherits,
        first.is_joined or second.is_joined or bool(first.objects) != bool(second.objects),
    )
    return first if joined == first else joined


def join_all(values: Iterable[Value], otherwise: Value = NOTHING_KNOWN) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else join(joined, value)
    return otherwise if joined is None else joined


def _joined_truth(first: Value, second: Value) -> Truth | None:
    known = first.truth
    if known and known.is_position and second.truth and second.truth.is_position:
        sides = [
            either(known.when_true, second.truth.when_true),
            either(known.when_false, second.truth.when_false),
        ]
        return known if sides == [known.when_true, known.when_false] else Truth(sides[0], sides[1], True)
    sides = []
    for outcome in (True, False):
        mine, theirs = first.shows(outcome), second.shows(outcome)
        sides.append(
            either(mine, theirs) if mine is not None and theirs is not None else mine or theirs or {}
        )
    if not (first.constants and second.constants) and first.shows(False) is second.shows(False) is None:
        # As the operands that decide `a || b || c` are.
        return (
            known
            if known and known.is_sure and known.when_true == sides[0]
            else Truth(sides[0], is_sure=True)
        )
    if known and not (known.is_position or known.is_sure) and sides == [known.when_true, known.when_false]:
        return known
    return Truth(sides[0], sides[1]) if any(sides) else None


def _joined_constants(first: Value, second: Value) -> tuple[Scalar, ...] | None:
    mine, theirs = first.constants, second.constants
    if mine is None or theirs is None:
        is_fixed = first.is_fixed and second.is_fixed and not (first.is_safe and second.is_safe)
        return () if is_fixed else None
    joined = _union(mine, theirs)
    return joined if mine and theirs and len(joined) <= _MAX_CONSTANTS else ()


def _joined_text(first: Value, second: Value) -> str:
    # The shape is used to judge tainted text, and a placeholder such as null or "" says nothing about that.
    if bool(first.taints) != bool(second.taints):
        return first.text if first.taints else second.text
    if first.constant is None or second.constant is None:
        return first.text if second.constant is None else second.text
    start = _common_start(first.text, second.text)
    end = _common_start(first.text[len(start) :][::-1], second.text[len(start) :][::-1])[::-1]
    holes = OPAQUE + UNTRUSTED
    return start.rstrip(holes) + (UNTRUSTED if first.taints else OPAQUE) + end.lstrip(holes)


def _common_start(first: str, second: str) -> str:
    for position, (mine, theirs) in enumerate(zip(first, second, strict=False)):
        if mine != theirs:
            return first[:position]
    return min(first, second, key=len)


def _joined_type(first: Type | None, second: Type | None) -> Type | None:
    if first is None or second is None or second.is_safe:
        return first or second
    return second if first.is_safe or (second.is_known and not first.is_known) else first


def _joined_classes(first: Value, second: Value) -> tuple[str, ...]:
    if first.classes and second.classes:
        return _union(first.classes, second.classes)
    return second.classes if first.constant is None else first.classes if second.constant is None else ()


def _joined_objects(first: tuple[Path, ...], second: tuple[Path, ...]) -> tuple[Path, ...]:
    """Too many parts of one object become that object's DEEP, which stands for them all."""
    if not first or not second or first == second:
        return first or second
    joined = _union(first, tuple([each for each in second if len(each) == 1 or (each[0], DEEP) not in first]))
    if joined is first or len(joined) <= _MAX_OBJECTS:
        return joined
    return tuple(
        dict.fromkeys([each if len(each) == 1 or each[0] == INITIAL else (each[0], DEEP) for each in joined])
    )


def _union(first: tuple[Item, ...], second: tuple[Item, ...]) -> tuple[Item, ...]:
    added = [each for each in second if each not in first]
    return (*first, *added) if added else first
