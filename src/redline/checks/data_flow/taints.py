"""Data that matters, the way it has come, and what checks have shown about it."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from redline.program.symbols import DeclaredFunction

ELEMENT = "*"
"""The part that stands for any element or character."""
PROBE = "probe"
"""The origin of a parameter whose callers have not been looked at."""

MAX_TAINTS = 24
MAX_PARTS = 5
_MAX_STEPS = 400

Root = str | int
"""Names one piece of data. In a summary, a number stands for whatever the caller passes."""
Identity = tuple[Root, tuple[str, ...]]
Clearances = dict[Identity, int]
"""The kinds of sink for which each piece of data, and every part of it, has been shown harmless."""


class Step(Struct, frozen=True, gc=False):
    function: DeclaredFunction
    line: int
    note: str


class Joined(Struct, frozen=True, eq=False, gc=False):
    earlier: Trail
    later: Trail


Trail = Step | Joined | None


class Source(Struct, frozen=True, gc=False):
    origin: str
    label: str
    function: DeclaredFunction
    line: int


class Taint(Struct, frozen=True, gc=False):
    root: Root
    part: tuple[str, ...]
    """What was taken out of the root. Checking a file's extension says nothing about its name."""
    kinds: int
    """The kinds of sink that it can still harm."""
    source: Source | None = None
    trail: Trail = None

    @property
    def identity(self) -> Identity:
        return self.root, self.part

    def keeping(self, kinds: int) -> Taint:
        return Taint(self.root, self.part, kinds, self.source, self.trail)

    def kept_in(self, holder: str) -> Taint:
        """As left by one pass of a loop. A check of what the next pass draws says nothing about it."""
        for position, piece in enumerate(self.part):
            if piece.startswith(ELEMENT) or "@" in piece:
                renamed = f"{piece.partition(' in ')[0]} in {holder}"
                part = (*self.part[:position], renamed, *self.part[position + 1 :])
                return Taint(self.root, part, self.kinds, self.source, self.trail)
        return self

    def after(self, step: Trail) -> Taint:
        return Taint(self.root, self.part, self.kinds, self.source, followed_by(self.trail, step))


Taints = tuple[Taint, ...]


def followed_by(earlier: Trail, later: Trail) -> Trail:
    if earlier is None or later is None:
        return earlier or later
    return Joined(earlier, later)


def steps_of(trail: Trail) -> list[Step]:
    """The steps in order. Shared stretches can make a trail exponential, so each is walked once."""
    steps = []
    seen = set()
    pending = [trail]
    while pending:
        piece = pending.pop()
        if isinstance(piece, Step):
            steps.append(piece)
        elif piece is not None and id(piece) not in seen:
            seen.add(id(piece))
            pending += (piece.later, piece.earlier)
    return steps if len(steps) <= _MAX_STEPS else steps[: _MAX_STEPS // 2] + steps[-_MAX_STEPS // 2 :]


def merge(first: Taints, second: Taints) -> Taints:
    """Both, without a taint that another makes redundant."""
    if not first or first is second:
        return second
    return merge_all((first, second)) if second else first


def merge_all(groups: Iterable[Taints]) -> Taints:
    merged: list[Taint] = []
    positions: dict[Identity, list[int]] = {}
    for group in groups:
        for new in group:
            namesakes = positions.setdefault((new.root, new.part), [])
            for position in namesakes:
                old_kinds = merged[position].kinds
                if not new.kinds & ~old_kinds:
                    break
                if not old_kinds & ~new.kinds:
                    merged[position] = new
                    break
            else:
                namesakes.append(len(merged))
                merged.append(new)
    return tuple(merged) if len(merged) <= MAX_TAINTS else _fewest(merged)


def _fewest(taints: list[Taint]) -> Taints:
    """Keeps one taint of each harm first, so that dropping the rest hides no sink."""
    representatives = {(taint.kinds, taint.source is None): taint for taint in reversed(taints)}
    chosen = {id(taint): taint for taint in (*representatives.values(), *taints)}
    return tuple(chosen.values())[:MAX_TAINTS]


def only(taints: Taints, kinds: int) -> Taints:
    return tuple(
        [
            taint.keeping(taint.kinds & kinds) if taint.kinds & ~kinds else taint
            for taint in taints
            if taint.kinds & kinds
        ]
    )


def cleared_kinds(clearances: Clearances, root: Root, part: tuple[str, ...]) -> int:
    kinds = 0
    for length in range(len(part) + 1):
        kinds |= clearances.get((root, part[:length]), 0)
    return kinds


def without_cleared(taints: Taints, clearances: Clearances) -> Taints:
    """`taints` itself if the clearances concern none of them."""
    remaining = []
    is_changed = False
    for taint in taints:
        kinds = taint.kinds & ~cleared_kinds(clearances, taint.root, taint.part)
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
    """What is known when one of the checks has passed."""
    if first is second or first == second:
        return first
    if not first or not second:
        return {}
    shared: Clearances = {}
    for identity in first | second:
        kinds = first.get(identity, 0)
        if kinds != second.get(identity, 0):
            kinds = cleared_kinds(first, *identity) & cleared_kinds(second, *identity)
        if kinds:
            shared[identity] = kinds
    return shared


def clearing(taints: Iterable[Taint], kinds: int) -> Clearances:
    clearances: Clearances = {}
    for taint in taints:
        if taint.kinds & kinds:
            clearances[taint.identity] = clearances.get(taint.identity, 0) | taint.kinds & kinds
    return clearances
