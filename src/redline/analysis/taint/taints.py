"""Data that matters, the way it has come, and what checks have shown about it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from operator import or_
from typing import Literal

from msgspec import Struct

Key = str | int
Path = tuple[Key, ...]
"""An access path: an input's name or an object's number, and the fields that lead on from it."""

DERIVED = "\x01"
"""Starts a step of a path that is no field, but something computed from the whole value."""
ANY = "\x02"
"""The step to any element. A label may follow, which tells one drawn element from another."""
DEEP = "\x03"
"""The last step of a path that was cut short. It stands for everything below."""
OUTSIDE = "!"
"""Starts the name of data from a source, as opposed to an input of the function."""

MERGED, ROUGH = 1, 2
"""Degrees of doubt: knowledge was merged at a bound; an estimate has also ignored checks or fields."""

MAX_PATH = 6
_MAX_TAINTS = 32
_MAX_STEPS = 120

Clearances = dict[Path, int]
"""The kinds of sink for which each piece of data, and every part of it, has been shown harmless."""

Move = Literal[
    "passed to", "assigned to", "returned by", "comes back from", "stored by", "stored in", "appended"
]


class Step(Struct, frozen=True, array_like=True, gc=False):
    routine: str
    line: int
    """Counted from the start of the function, so that it survives the function's moving."""
    move: Move
    name: str = ""


class Trail(Struct, frozen=True, eq=False, array_like=True, gc=False):
    """`earlier`, then `steps`, then `later`. It is evidence only: no fixpoint looks at it."""

    steps: tuple[Step, ...] = ()
    earlier: Trail | None = None
    later: Trail | None = None


class Source(Struct, frozen=True, array_like=True, gc=False):
    origin: str
    label: str
    routine: str
    line: int
    needs_open_route: bool = False


class Taint(Struct, frozen=True, array_like=True, gc=False):
    identity: Path
    """Which data, and what was taken out of it. Checking a file's extension says nothing about its name."""
    kinds: int
    """The kinds of sink that it can still harm."""
    source: Source | None = None
    """None for whatever a caller passes in the input that `identity` starts with."""
    trail: Trail | None = None
    doubt: int = 0
    is_in_focus: bool = False
    """It has passed the part of the routine that an edit touches."""

    def keeping(self, kinds: int) -> Taint:
        return Taint(self.identity, kinds, self.source, self.trail, self.doubt, self.is_in_focus)

    def named(self, identity: Path) -> Taint:
        return Taint(identity, self.kinds, self.source, self.trail, self.doubt, self.is_in_focus)

    def after(self, step: Step) -> Taint:
        return Taint(
            self.identity,
            self.kinds,
            self.source,
            Trail((step,), self.trail),
            self.doubt,
            self.is_in_focus,
        )

    def doubted(self, doubt: int = MERGED) -> Taint:
        return Taint(
            self.identity, self.kinds, self.source, self.trail, max(doubt, self.doubt), self.is_in_focus
        )

    def in_focus(self) -> Taint:
        return Taint(self.identity, self.kinds, self.source, self.trail, self.doubt, True)

    def part(self, step: Key) -> Taint:
        """What is computed from it. A step that comes again, as in a loop, makes no longer path."""
        identity = self.identity
        if identity[-1] == DEEP:
            return self
        kept = identity.index(step, 1) if step in identity[1:] else MAX_PATH + 1
        if is_computed(step):
            # The first and the last of such steps tell enough.
            kept = min(
                [kept, *[position for position, each in enumerate(identity) if is_computed(each)][1:2]]
            )
        return self.named((*identity[:kept], step))


Taints = tuple[Taint, ...]


def is_derived(step: Key) -> bool:
    return type(step) is str and step[:1] == DERIVED


def is_computed(step: Key) -> bool:
    """Whether a step is a call at some line, as opposed to a part with a name."""
    return type(step) is str and step[:1] == DERIVED and "@" in step


def is_any_element(step: Key) -> bool:
    return type(step) is str and step[:1] == ANY


def place_of(identity: Path) -> Path:
    """The input, or the field of one, that the data was computed from."""
    place: list[Key] = []
    for step in identity:
        if is_derived(step):
            break
        place.append(ANY if is_any_element(step) else step)
    return tuple(place)


def steps_of(trail: Trail | None) -> tuple[Step, ...]:
    """In order. Shared stretches can make a trail exponential, so each is walked once."""
    steps: list[Step] = []
    seen = set()
    pending: list[Trail | tuple[Step, ...] | None] = [trail]
    while pending:
        piece = pending.pop()
        if isinstance(piece, tuple):
            steps += piece
        elif piece is not None and piece not in seen:
            seen.add(piece)
            pending += (piece.later, piece.steps, piece.earlier)
    half = _MAX_STEPS // 2
    return tuple(steps if len(steps) <= _MAX_STEPS else steps[:half] + steps[-half:])


def merge(first: Taints, second: Taints) -> Taints:
    """Both, without a taint that another makes redundant; `first` itself if `second` adds nothing."""
    if not second or first is second:
        return first
    if not first:
        return second
    if first == second:
        return first
    known: dict[Path, int] = {}
    for taint in first:
        known[taint.identity] = known.get(taint.identity, 0) | taint.kinds
    added: list[Taint] = []
    for taint in second:
        identity = taint.identity
        covered = known.get(identity, 0) | known.get((identity[0], DEEP), 0)
        if taint.source is not None:
            covered |= known.get(_any_from(taint.source), 0)
        if taint.kinds & ~covered or (
            taint.is_in_focus and not any(each.is_in_focus for each in (*first, *added))
        ):
            known[identity] = known.get(identity, 0) | taint.kinds
            added.append(taint)
    if not added:
        return first
    wider = {taint.identity: taint.kinds for taint in added}
    merged = (*[taint for taint in first if taint.kinds & ~wider.get(taint.identity, 0)], *added)
    return merged if len(merged) <= _MAX_TAINTS else _widened(merged)


def _any_from(source: Source) -> Path:
    return OUTSIDE + source.origin, DEEP


def _widened(taints: Taints) -> Taints:
    """One taint for all parts of an input, and one for all data of an origin."""
    groups: dict[Path, list[Taint]] = {}
    for taint in taints:
        wide = (taint.identity[0], DEEP) if taint.source is None else _any_from(taint.source)
        groups.setdefault(wide, []).append(taint)
    widened = []
    for identity, group in groups.items():
        first = max(group, key=lambda taint: taint.kinds.bit_count())
        widened.append(first.named(identity).keeping(kinds_of(group)) if group[1:] else first)
    return tuple(widened)


def kinds_of(taints: Iterable[Taint]) -> int:
    kinds = 0
    for taint in taints:
        kinds |= taint.kinds
    return kinds


def kinds_of_all(kinds: Mapping[Key, int]) -> int:
    return reduce(or_, kinds.values(), 0)


def only(taints: Taints, kinds: int) -> Taints:
    """`taints` itself if that takes nothing away."""
    if not any(taint.kinds & ~kinds for taint in taints):
        return taints
    return tuple([taint.keeping(taint.kinds & kinds) for taint in taints if taint.kinds & kinds])


def cleared_kinds(clearances: Clearances, identity: Path) -> int:
    kinds = 0
    for path in _prefixes(identity) if clearances else ():
        if path in clearances:
            kinds |= clearances[path]
    return kinds


@lru_cache(maxsize=4096)
def _prefixes(identity: Path) -> tuple[Path, ...]:
    return tuple([identity[:length] for length in range(1, len(identity) + 1)])


def without_cleared(taints: Taints, clearances: Clearances) -> Taints:
    """`taints` itself if the clearances concern none of them."""
    remaining = []
    is_changed = False
    for taint in taints:
        kinds = taint.kinds & ~cleared_kinds(clearances, taint.identity)
        is_changed = is_changed or kinds != taint.kinds
        if kinds:
            remaining.append(taint if kinds == taint.kinds else taint.keeping(kinds))
    return tuple(remaining) if is_changed else taints


def both(first: Clearances, second: Clearances) -> Clearances:
    """What is known when both checks have passed."""
    if not first or not second:
        return first or second
    return first | {identity: kinds | first.get(identity, 0) for identity, kinds in second.items()}


def either(first: Clearances, second: Clearances) -> Clearances:
    """What is known when one of the checks has passed; `first` itself if that is all of it."""
    if not first or first is second:
        return first
    shared: Clearances = {}
    for identity in (first | second) if second else ():
        if kinds := cleared_kinds(first, identity) & cleared_kinds(second, identity):
            shared[identity] = kinds
    is_kept = all(not kinds & ~shared.get(identity, 0) for identity, kinds in first.items())
    return first if is_kept else shared


def clearing(taints: Iterable[Taint], kinds: int) -> Clearances:
    clearances: Clearances = {}
    for taint in taints:
        if taint.kinds & kinds:
            clearances[taint.identity] = clearances.get(taint.identity, 0) | kinds
    return clearances
