"""What one solving of a routine has left open: its inputs, and the calls that it did not follow.

Each has a bit, and a value's `basis` holds the bits of all that it was computed from. When a value turns out
to matter, its calls are followed in another solving, and its inputs are asked of the caller.
"""

from collections.abc import Hashable, Iterator

from redline.analysis.taint.summary import CLASS, CONSTANT, KNOWN, SHAPE, TYPE
from redline.analysis.taint.taints import Path

Followed = dict[Hashable, int]
"""For each call, what is wanted of it in full."""


FOCUS = 1
"""The bit of a value that was computed in the part of the routine that an edit touches."""


class Unknowns:
    def __init__(self, followed: Followed) -> None:
        self.followed = followed
        self.calls = 0
        """The bits that stand for calls."""
        self.asked = 0
        self.exposed = 0
        self._forced = 0
        self._wanted = dict.fromkeys((CONSTANT, CLASS, KNOWN, TYPE, SHAPE), 0)
        self._bits: dict[Hashable, int] = {}
        self._meanings: list[Hashable] = [None]

    def of_input(self, place: Path) -> int:
        if (bit := self._bits.get(place)) is None:
            bit = self._bits[place] = 1 << len(self._meanings)
            self._meanings.append(place)
        return bit

    def of_call(self, call: Hashable, part: int) -> int:
        bit = self.of_input((call, part))  # type: ignore[arg-type]
        self.calls |= bit
        return bit

    def force(self, basis: int) -> None:
        self._forced |= basis

    def want(self, basis: int, aspects: int) -> None:
        """No call is followed for a constant or a class, which only make a summary more precise."""
        for aspect in self._wanted:
            self._wanted[aspect] |= basis if aspects & aspect else 0
        self._forced |= basis if aspects & (TYPE | SHAPE) else 0

    @property
    def must_solve_again(self) -> bool:
        """Whether a call that was not followed has turned out to matter."""
        forced = self._each(self._forced & self.calls)
        return any(not self.followed.get(call, 0) & int(part) for call, part in forced)

    def follow_forced(self) -> None:
        for call, part in self._each(self._forced & self.calls):
            self.followed[call] = self.followed.get(call, 0) | int(part)

    def inputs(self, basis: int) -> tuple[Path, ...]:
        return tuple(self._each(basis & ~self.calls & ~FOCUS))

    def wants(self) -> dict[Path, int]:
        wants: dict[Path, int] = {}
        for aspect, basis in self._wanted.items():
            for place in self.inputs(basis):
                wants[place] = wants.get(place, 0) | aspect
        return wants

    def _each(self, basis: int) -> Iterator[Path]:
        while basis:
            lowest = basis & -basis
            basis ^= lowest
            yield self._meanings[lowest.bit_length() - 1]  # type: ignore[misc]
