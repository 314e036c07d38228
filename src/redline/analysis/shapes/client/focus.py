"""Which parts of which responses a question is about. The back end's shapes bound the paths into them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from redline.analysis.shapes.client.values import BELOW, UNFOLLOWED, Request, Values, Wire, only
from redline.program.shapes import Shape

Shapes = tuple[Shape, Shape]
"""Before and after the change."""

# Where no shape is known, this is enough for an envelope, a page and its rows.
_KEYS_WITHOUT_SHAPE = 3


@dataclass
class Focus:
    shapes_of: Callable[[Request], Shapes | None]
    """None for a request about whose response nothing can be reported."""
    is_wanted: Callable[[Request], bool]
    """Whether all the readers of its response have to be found."""
    is_telling: Callable[[Shape, Shape], bool]
    """Whether the use of a part with these shapes may show something."""
    edits: dict[str, set[int]] = field(default_factory=dict)
    """The changed lines of the front end. What they read and hand on is followed too."""
    is_change: bool = False
    """What requests send, and the kinds of values that the code expects, are followed."""
    bridges_gaps: bool = False
    """Declared types lead on where a value cannot be followed."""
    seeks_users: bool = True
    """False when all that may use a response is examined from the start."""
    new_words: dict[str, set[str]] = field(default_factory=dict)
    """Those that each edited file has more often than before. To read one of an input takes its users."""
    _shapes: dict[Wire, Shapes | None] = field(default_factory=dict)
    _parts: dict[tuple[Wire, str], Values] = field(default_factory=dict)
    _matters: dict[Wire, bool] = field(default_factory=dict)
    _replaced: dict[Wire, dict[Wire, None]] = field(default_factory=dict)

    def matters(self, wire: Wire) -> bool:
        """Whether it is worth following into components and helpers."""
        if wire not in self._matters:
            shapes = None if wire.is_inferred and not self.bridges_gaps else self._shapes_at(wire)
            is_placeholder = wire.request.stands_for is not None
            self._matters[wire] = is_placeholder or (shapes is not None and self.is_telling(*shapes))
        return self._matters[wire]

    def child(self, wire: Wire, key: str) -> Wire:
        return replace(wire, keys=self._keys(wire, key))

    def part(self, wire: Wire, key: str) -> Values:
        """`child`, unless nothing can follow from it."""
        part = self._parts.get((wire, key))
        if part is None:
            child = self.child(wire, key)
            shapes = self._shapes_at(child)
            may_be_object = child.keys[-1] != BELOW and (shapes is None or shapes[1].has_parts)
            # In a change, an object may be sent back, or share its declared type with one that matters.
            is_kept = self.matters(child) or (self.is_change and may_be_object)
            part = self._parts[wire, key] = (child,) if is_kept else UNFOLLOWED
        return part

    def stand_in(self, held: Wire, arriving: Wire) -> Wire:
        """What a crowded place keeps in place of one more part of a response.

        A scan reports only a field that all responses in a place lack. So it is enough to follow one of
        them, and to look at the others where that one lacks a field.
        """
        if arriving.request.stands_for is not None:
            return arriving
        wire = replace(held, is_merged=True, is_stand_in=True)
        self._replaced.setdefault(wire, {})[arriving] = None
        return wire

    def with_those_behind(self, wires: Collection[Wire]) -> Iterator[Wire]:
        """These, then the parts that the stand-ins among them stand for. Ask once the survey is done."""
        yield from wires
        for wire in wires:
            if wire.is_stand_in:
                yield from (replace(each, is_merged=True) for each in self._behind.get(wire, ()))

    @cached_property
    def _behind(self) -> dict[Wire, set[Wire]]:
        # What is behind a stand-in is also behind its parts, and behind any that stands in for it.
        following: dict[Wire, list[tuple[Wire, str | None]]] = defaultdict(list)
        for (wire, key), parts in self._parts.items():
            following[wire] += [(part, key) for part in only(Wire, parts) if wire.is_stand_in]
        pending = [(wire, other) for wire, others in self._replaced.items() for other in others]
        for wire, other in pending:
            following[other].append((wire, None))
        behind: dict[Wire, set[Wire]] = defaultdict(set)
        for wire, other in pending:
            if other not in behind[wire]:
                behind[wire].add(other)
                pending += [
                    (to, other if key is None else self.child(other, key)) for to, key in following[wire]
                ]
        return behind

    def _keys(self, wire: Wire, key: str) -> tuple[str, ...]:
        if wire.keys[-1:] == (BELOW,):
            return wire.keys
        shapes = self._shapes_at(wire)
        if shapes is None:
            return (
                *wire.keys,
                key if len(wire.keys) < _KEYS_WITHOUT_SHAPE and key not in wire.keys[1:] else BELOW,
            )
        old, new = shapes
        if not old.has_parts and not new.has_parts:
            return (*wire.keys, BELOW)
        inner = (old.part(key), new.part(key))
        # A tree's `children[].children[]` is the same as its `children[]`.
        for length in range(1, len(wire.keys) + 1) if inner[0].kind == "object" else ():
            if self._shapes_at(Wire(wire.request, wire.keys[:length])) == inner:
                return wire.keys[:length]
        return (*wire.keys, key)

    def _shapes_at(self, wire: Wire) -> Shapes | None:
        if wire not in self._shapes:
            if wire.keys or wire.is_inferred or wire.is_merged:
                whole = self._shapes_at(Wire(wire.request))
                self._shapes[wire] = whole and (whole[0].at(wire.keys), whole[1].at(wire.keys))
            else:
                is_placeholder = wire.request.stands_for is not None
                self._shapes[wire] = None if is_placeholder else self.shapes_of(wire.request)
        return self._shapes[wire]
