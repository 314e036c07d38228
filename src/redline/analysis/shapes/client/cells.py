"""The places that hold values. They only gain values, and whatever has read one runs again when it does.

Where objects keep arriving in one place they are merged, and from then on share their fields.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.texts import bounded
from redline.analysis.shapes.client.usage import Stored
from redline.analysis.shapes.client.values import (
    Atom,
    Cell,
    Frame,
    Object,
    Payload,
    Request,
    Response,
    Value,
    Values,
    join,
    only,
    union,
)

_MAX_OBJECTS = 8
"""A cell with more values than this merges its objects."""
_MAX_PAYLOADS = 4
"""In a scan, a cell with this many parts of responses takes a stand-in for any further one."""
_MAX_PRECISE_RUNS = 4
"""A frame that has run more often merges all the objects that it stores in one cell."""
_NO_DATA = frozenset({Atom.UNKNOWN, Atom.NOTHING, Atom.TRUE, Atom.FALSE})


class Cells:
    def __init__(self, focus: Focus, root: Frame, invalidate: Callable[[Frame], None]) -> None:
        self.focus = focus
        self.current = root
        """The frame that is running."""
        self._root = root
        self._invalidate = invalidate
        self._merging: list[list[Object]] = []

    def read(self, cell: Cell) -> Values:
        cell.readers[self.current] = None
        return cell.values

    def own(self, owner: Object, name: str) -> Values:
        cell = owner.fields.get(name)
        if cell is None:
            cell = owner.fields[name] = Cell()
        cell.readers[self.current] = None
        return cell.values

    def names(self, owner: Object) -> list[str]:
        """Those of its own fields."""
        if owner.listers is None:
            owner.listers = {}
        owner.listers[self.current] = None
        return [name for name, cell in owner.fields.items() if cell.values]

    def add(self, cell: Cell, values: Values, limit: int | None = _MAX_OBJECTS) -> None:
        known = cell.values
        joined = self.widened(known, values, limit)
        if joined is not known:
            # Merging may have added to this very cell.
            cell.values = joined if cell.values is known else join(joined, cell.values)
            # One more `true` or unknown value leads to no further read.
            is_news = not known or not _NO_DATA.issuperset(set(joined).difference(known))
            self._requeue(each for each in cell.readers if is_news or each.decides_conditions)

    def put(self, owner: Object, name: str, values: Values, keeps_apart: bool = False) -> Values:
        """Adds to a field, and gives the owner."""
        cell = owner.fields.get(name)
        if owner.listers and values and (cell is None or not cell.values):
            self._requeue(owner.listers)
        if owner.merged is not None:
            self.add(cell or owner.fields.setdefault(name, Cell()), as_merged(values), limit=0)
        elif cell is None:
            owner.fields[name] = Cell(values)
        else:
            self.add(cell, values, None if keeps_apart else _MAX_OBJECTS)
        if owner.frame is not self.current:
            self.note_stored(values, owner.frame)
        return (owner,)

    def spread(self, holder: Object, values: Values, reveals: bool = False) -> None:
        if not values:
            return
        cell = holder.spreads = holder.spreads or Cell()
        known = cell.values
        self.add(cell, *((as_merged(values), 0) if holder.merged else (values, _MAX_OBJECTS)))
        if cell.values is not known or reveals:
            self._requeue(holder.readers)
        if holder.frame is not self.current:
            self.note_stored(values, holder.frame)

    def widened(self, known: Values, values: Values, limit: int | None = _MAX_OBJECTS) -> Values:
        """Their join; `known` itself if that says nothing new."""
        joined = join(known, values)
        if joined is known or limit is None or (limit and not known and len(joined) <= _MAX_OBJECTS):
            return joined
        if limit and not known:
            return tuple(dict.fromkeys(self._bounded(joined, 0)))
        if self.current.runs > _MAX_PRECISE_RUNS:
            limit = min(limit, 1)
        if len(joined) > limit:
            self._merge_beyond(limit, only(Object, joined), known)
        kept = representatives(
            known + self._bounded(joined, len(known)) if len(joined) > _MAX_OBJECTS else joined
        )
        return known if set(kept).issubset(known) else kept

    def note_stored(self, values: Values, holder: Frame) -> None:
        if self.focus.seeks_users and (self.current.unit is not holder.unit or holder.unit.is_module):
            self.current.notes += [Stored(payload, holder) for payload in self.payloads_in(values)]

    def note_handed_up(self, values: Values) -> None:
        """They go to whoever uses the running function or component, as an event's do."""
        if self.focus.seeks_users:
            self.current.notes += [Stored(payload, self.current) for payload in self.payloads_in(values)]

    def payloads_in(self, values: Values, depth: int | None = None) -> list[Payload]:
        """The parts of responses that matter among the values and what they hold, as in `reachable`."""
        return self._mattering(tuple(self.reachable(values, depth)))

    def reachable(self, values: Values, depth: int | None = None) -> dict[Value, None]:
        """The values and all that they hold now. Nothing runs again if they come to hold more."""
        found = dict.fromkeys(values)
        level, opened = only(Object, values), set[Value]()
        while level and depth != 0:
            level = [each for each in only(Object, representatives(level)) if each not in opened]
            opened.update(level)
            held = dict.fromkeys(chain.from_iterable(map(_held_by, level)))
            found |= held
            level, depth = only(Object, tuple(held)), depth and depth - 1
        return found

    def requests_in(self, results: dict[Frame, Values]) -> Iterator[tuple[Request, Frame]]:
        """Each request with each frame whose result holds, at any depth, a part of it that matters.

        The search goes up from the few such parts, as many results share a large heap.
        """
        holders: dict[Value, list[Value]] = defaultdict(list)
        everything = tuple(self.reachable(union(results.values())))
        for each in only(Object, representatives(everything)):
            for value in representatives(_held_by(each)):
                holders[value].append(each)
        parts: dict[Request, list[Value]] = defaultdict(list)
        for part in everything:
            for payload in self._mattering((part,)) if type(part) in (Payload, Response) else ():
                parts[payload.request].append(part)
        returning: dict[Value, list[Frame]] = defaultdict(list)
        for frame, values in results.items():
            for value in representatives(values):
                returning[value].append(frame)
        for request, pending in parts.items():
            seen = set(pending)
            for value in pending:
                yield from ((request, frame) for frame in returning.get(value, ()))
                above = [each for each in holders.get(value, ()) if each not in seen]
                seen.update(above)
                pending += above

    def _mattering(self, values: Values) -> list[Payload]:
        payloads = only(Payload, values) + [Payload(each.request) for each in only(Response, values)]
        return [payload for payload in payloads if self.focus.matters(payload)]

    def _bounded(self, joined: Values, known: int) -> Values:
        """What a place with many values takes of the new ones."""
        focus, old = self.focus, joined[:known]
        new = [
            Atom.UNFOLLOWED if type(each) is Payload and not focus.matters(each) else each
            for each in joined[known:]
        ]
        if not focus.is_change and Payload in map(type, new):
            held = [
                each for each in only(Payload, old) if focus.matters(each) and each.request.stands_for is None
            ]
            if len(held) >= _MAX_PAYLOADS:
                new = [focus.stand_in(held[0], each) if type(each) is Payload else each for each in new]
        return bounded(old, tuple(new))

    def _requeue(self, readers: Iterable[Frame]) -> None:
        for reader in readers:
            self._invalidate(reader)

    def _merge_beyond(self, limit: int, objects: list[Object], known: Values) -> None:
        for is_box in (False, True) if len(objects) > limit else ():
            alike = [
                each for each in objects if each.is_box == is_box and not each.is_class and not each.props
            ]
            apart = {each.merged[0] if each.merged else each: None for each in alike}
            if len(apart) > limit and apart.keys() - only(Object, known):
                self._merge(list(apart))

    def _merge(self, objects: list[Object]) -> None:
        """What their fields hold is merged in turn, through a list, which keeps Python's stack flat."""
        is_outermost = not self._merging
        self._merging.append(objects)
        for batch in self._merging if is_outermost else ():
            groups = {group[0]: group for group in map(self._group, batch)}
            largest, *others = sorted(groups.values(), key=len, reverse=True)
            self._absorb(largest, others)
        if is_outermost:
            self._merging.clear()

    def _group(self, each: Object) -> list[Object]:
        if each.merged is None:
            each.merged, each.overriding = [each], frozenset()
            each.spreads, each.listers = each.spreads or Cell(), each.listers or {}
            self._requeue(each.readers)
            for cell in (*each.fields.values(), each.spreads):
                cell.values = as_merged(cell.values)
        return each.merged

    def _absorb(self, group: list[Object], others: list[list[Object]]) -> None:
        """All at once, since each addition to a place costs as much as the place holds."""
        first = group[0]
        assert first.listers is not None
        arriving: dict[str, list[Values]] = {}
        spreads = []
        for members in others:
            other = members[0]
            assert other.listers is not None and other.spreads
            self._requeue((*other.readers, *other.listers))
            spreads.append(other.spreads.values)
            for name, cell in other.fields.items():
                if first.fields.setdefault(name, cell) is not cell:
                    self._requeue(cell.readers)
                    arriving.setdefault(name, []).append(cell.values)
                elif cell.values:
                    self._requeue(first.listers)
            for each in members:
                each.merged, each.fields, each.spreads = group, first.fields, first.spreads
                each.readers, each.listers = first.readers, first.listers
            group += members
        for name, values in arriving.items():
            self.put(first, name, union(values))
        self.spread(first, union(spreads))


def _held_by(holder: Object) -> Iterator[Value]:
    return chain.from_iterable([cell.values for cell in (*holder.fields.values(), holder.spreads) if cell])


def representatives(values: Iterable[Value]) -> Values:
    """With one object for each group of merged ones."""
    return tuple({each.merged[0] if type(each) is Object and each.merged else each: None for each in values})


def as_merged(values: Values) -> Values:
    return tuple({replace(each, is_merged=True) if type(each) is Payload else each: None for each in values})
