"""Which parts of which responses a question is about. The back end's shapes bound the paths into them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from redline.analysis.shapes.client.values import BELOW, UNFOLLOWED, Payload, Request, Values, only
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
    is_relevant: Callable[[Shape, Shape], bool]
    """Whether a use of a part with these shapes can lead to a finding."""
    edits: dict[str, set[int]] = field(default_factory=dict)
    """The changed lines of the front end. What they read and hand on is followed too."""
    is_change: bool = False
    """What requests send, and the kinds of values that the code expects, are followed."""
    infers_by_type: bool = False
    """A value that cannot be followed is taken for the responses that have its declared type."""
    seeks_users: bool = True
    """False when all that may use a response is examined from the start."""
    new_words: dict[str, set[str]] = field(default_factory=dict)
    """The words that each edit adds. If an input is read under one, the file's users are examined."""
    _shapes: dict[Payload, Shapes | None] = field(default_factory=dict)
    _parts: dict[tuple[Payload, str], Values] = field(default_factory=dict)
    _matters: dict[Payload, bool] = field(default_factory=dict)
    _replaced: dict[Payload, dict[Payload, None]] = field(default_factory=dict)

    def matters(self, payload: Payload) -> bool:
        """Whether it is worth following into components and helpers."""
        if payload not in self._matters:
            shapes = None if payload.is_inferred and not self.infers_by_type else self._shapes_at(payload)
            is_placeholder = payload.request.stands_for is not None
            self._matters[payload] = is_placeholder or (shapes is not None and self.is_relevant(*shapes))
        return self._matters[payload]

    def child(self, payload: Payload, key: str) -> Payload:
        return replace(payload, keys=self._keys(payload, key))

    def part(self, payload: Payload, key: str) -> Values:
        """`child`, unless nothing can follow from it."""
        part = self._parts.get((payload, key))
        if part is None:
            child = self.child(payload, key)
            shapes = self._shapes_at(child)
            may_be_object = child.keys[-1] != BELOW and (shapes is None or shapes[1].has_parts)
            # In a change, an object may be sent back, or share its declared type with one that matters.
            is_kept = self.matters(child) or (self.is_change and may_be_object)
            part = self._parts[payload, key] = (child,) if is_kept else UNFOLLOWED
        return part

    def stand_in(self, held: Payload, arriving: Payload) -> Payload:
        """What a full cell keeps in place of one more part of a response.

        A scan reports only a field that all responses in a place lack. So it is enough to follow one of
        them, and to look at the others where that one lacks a field.
        """
        if arriving.request.stands_for is not None:
            return arriving
        payload = replace(held, is_merged=True, is_stand_in=True)
        self._replaced.setdefault(payload, {})[arriving] = None
        return payload

    def with_represented(self, payloads: Collection[Payload]) -> Iterator[Payload]:
        """These, then the parts that the stand-ins among them stand for. Ask once the analysis is done."""
        yield from payloads
        for payload in payloads:
            if payload.is_stand_in:
                yield from (replace(each, is_merged=True) for each in self._represented.get(payload, ()))

    @cached_property
    def _represented(self) -> dict[Payload, set[Payload]]:
        # What a stand-in represents carries over to its parts, and to any stand-in for it.
        following: dict[Payload, list[tuple[Payload, str | None]]] = defaultdict(list)
        for (payload, key), parts in self._parts.items():
            following[payload] += [(part, key) for part in only(Payload, parts) if payload.is_stand_in]
        pending = [(payload, other) for payload, others in self._replaced.items() for other in others]
        for payload, other in pending:
            following[other].append((payload, None))
        represented: dict[Payload, set[Payload]] = defaultdict(set)
        for payload, other in pending:
            if other not in represented[payload]:
                represented[payload].add(other)
                pending += [
                    (to, other if key is None else self.child(other, key)) for to, key in following[payload]
                ]
        return represented

    def _keys(self, payload: Payload, key: str) -> tuple[str, ...]:
        if payload.keys[-1:] == (BELOW,):
            return payload.keys
        shapes = self._shapes_at(payload)
        if shapes is None:
            return (
                *payload.keys,
                key if len(payload.keys) < _KEYS_WITHOUT_SHAPE and key not in payload.keys[1:] else BELOW,
            )
        old, new = shapes
        if not old.has_parts and not new.has_parts:
            return (*payload.keys, BELOW)
        inner = (old.part(key), new.part(key))
        # A tree's `children[].children[]` is the same as its `children[]`.
        for length in range(1, len(payload.keys) + 1) if inner[0].kind == "object" else ():
            if self._shapes_at(Payload(payload.request, payload.keys[:length])) == inner:
                return payload.keys[:length]
        return (*payload.keys, key)

    def _shapes_at(self, payload: Payload) -> Shapes | None:
        if payload not in self._shapes:
            if payload.keys or payload.is_inferred or payload.is_merged:
                whole = self._shapes_at(Payload(payload.request))
                self._shapes[payload] = whole and (whole[0].at(payload.keys), whole[1].at(payload.keys))
            else:
                is_placeholder = payload.request.stands_for is not None
                self._shapes[payload] = None if is_placeholder else self.shapes_of(payload.request)
        return self._shapes[payload]
