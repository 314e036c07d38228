"""The places that hold values. They only gain values, and whatever has read one runs again when it does.

Where objects keep arriving in one place they are merged, and from then on share their fields.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.texts import bounded
from redline.analysis.shapes.client.usage import Stored
from redline.analysis.shapes.client.values import (
    Atom,
    Cell,
    Frame,
    Object,
    Response,
    Value,
    Values,
    Wire,
    join,
    only,
)

_OBJECTS = 8
"""A place that has so many keeps no further one apart."""
_WIRES = 4
_RUNS = 4
"""A frame that has run more often keeps none apart."""
_NO_DATA = frozenset({Atom.UNKNOWN, Atom.NOTHING, Atom.TRUE, Atom.FALSE})


class Cells:
    def __init__(self, focus: Focus, root: Frame, invalidate: Callable[[Frame], None]) -> None:
        self.focus = focus
        self.current = root
        """The frame that is running."""
        self._root = root
        self._invalidate = invalidate
        self._merging: list[tuple[Object, Object]] = []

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

    def add(self, cell: Cell, values: Values, limit: int | None = _OBJECTS) -> None:
        known = cell.values
        joined = self.widened(known, values, limit)
        if joined is not known:
            # Merging may have added to this very cell.
            cell.values = joined if cell.values is known else join(joined, cell.values)
            # One more `true` or unknown value leads to no further read.
            is_news = not known or not _NO_DATA.issuperset(set(joined).difference(known))
            self._wake(each for each in cell.readers if is_news or each.decides_conditions)

    def put(self, owner: Object, name: str, values: Values, keeps_apart: bool = False) -> Values:
        """Adds to a field, and gives the owner."""
        cell = owner.fields.get(name)
        if owner.listers and values and (cell is None or not cell.values):
            self._wake(owner.listers)
        if owner.merged is not None:
            self.add(cell or owner.fields.setdefault(name, Cell()), as_merged(values), limit=0)
        elif cell is None:
            owner.fields[name] = Cell(values)
        else:
            self.add(cell, values, None if keeps_apart else _OBJECTS)
        if owner.frame is not self.current:
            self.note_stored(values, owner.frame)
        return (owner,)

    def spread(self, holder: Object, values: Values, reveals: bool = False) -> None:
        if not values:
            return
        cell = holder.spreads = holder.spreads or Cell()
        known = cell.values
        self.add(cell, *((as_merged(values), 0) if holder.merged else (values, _OBJECTS)))
        if cell.values is not known or reveals:
            self._wake(holder.readers)
        if holder.frame is not self.current:
            self.note_stored(values, holder.frame)

    def widened(self, known: Values, values: Values, limit: int | None = _OBJECTS) -> Values:
        """Their join; `known` itself if that says nothing new."""
        joined = join(known, values)
        if joined is known or limit is None or (limit and not known and len(joined) <= _OBJECTS):
            return joined
        if limit and not known:
            return tuple(dict.fromkeys(self._bounded(joined, 0)))
        if self.current.runs > _RUNS:
            limit = min(limit, 1)
        if len(joined) > limit:
            for is_box in (False, True):
                objects = [each for each in standing(joined) if _may_merge(each, is_box)]
                if len(objects) > limit and any(each not in known for each in objects):
                    self._merge(objects)  # type: ignore[arg-type]
        kept = standing(known + self._bounded(joined, len(known)) if len(joined) > _OBJECTS else joined)
        return known if set(kept).issubset(known) else kept

    def note_stored(self, values: Values, holder: Frame) -> None:
        if self.focus.seeks_users and (self.current.unit is not holder.unit or holder.unit.is_module):
            self.current.notes += [Stored(wire, holder) for wire in self.wires_in(values, 2)]

    def note_handed_up(self, values: Values) -> None:
        """They go to whoever uses the running function or component, as an event's do."""
        if self.focus.seeks_users:
            self.current.notes += [Stored(wire, self.current) for wire in self.wires_in(values, 2)]

    def wires_in(self, values: Values, depth: int | None) -> list[Wire]:
        """The parts of responses that matter among the values and, to this depth, their fields."""
        found = tuple(self.reachable(values, depth))
        wires = only(Wire, found) + [Wire(each.request) for each in only(Response, found)]
        return [wire for wire in wires if self.focus.matters(wire)]

    def reachable(self, values: Values, depth: int | None = None) -> dict[Value, None]:
        """The values and all that they hold now. Nothing runs again if they come to hold more."""
        found = dict.fromkeys(values)
        level = only(Object, values)
        while level and depth != 0:
            cells = [cell for each in level for cell in (*each.fields.values(), each.spreads) if cell]
            fresh = {value: None for cell in cells for value in cell.values if value not in found}
            found |= fresh
            level, depth = only(Object, tuple(fresh)), depth and depth - 1
        return found

    def _bounded(self, joined: Values, known: int) -> Values:
        """What a place with many values takes of the new ones."""
        new = joined[known:]
        # A scan reports only a field that all responses in a place lack, which so many hardly do.
        is_full = not self.focus.is_change and len(only(Wire, joined[:known])) >= _WIRES
        new = tuple(
            Atom.UNFOLLOWED if type(each) is Wire and (is_full or not self.focus.matters(each)) else each
            for each in new
        )
        return bounded(joined[:known], new)

    def _wake(self, readers: Iterable[Frame]) -> None:
        for reader in readers:
            self._invalidate(reader)

    def _merge(self, objects: list[Object]) -> None:
        """What their fields hold is merged in turn, through a list, which keeps Python's stack flat."""
        is_outermost = not self._merging
        self._merging += [(objects[0], other) for other in objects[1:]]
        for pair in self._merging if is_outermost else ():
            groups = sorted((self._group(each) for each in pair), key=len, reverse=True)
            if groups[0] is not groups[1]:
                self._absorb(*groups)
        if is_outermost:
            self._merging.clear()

    def _group(self, each: Object) -> list[Object]:
        if each.merged is None:
            each.merged, each.overriding = [each], frozenset()
            each.spreads, each.listers = each.spreads or Cell(), each.listers or {}
            self._wake(each.readers)
            for cell in (*each.fields.values(), each.spreads):
                cell.values = as_merged(cell.values)
        return each.merged

    def _absorb(self, group: list[Object], others: list[Object]) -> None:
        first, other = group[0], others[0]
        fields, spreads, readers, listers = other.fields, other.spreads, other.readers, other.listers
        assert first.listers is not None and listers is not None and spreads
        for each in others:
            each.merged, each.fields, each.spreads = group, first.fields, first.spreads
            each.readers, each.listers = first.readers, first.listers
        group += others
        self._wake((*readers, *listers))
        for name, cell in fields.items():
            if first.fields.setdefault(name, cell) is not cell:
                self._wake(cell.readers)
                self.put(first, name, cell.values)
            elif cell.values:
                self._wake(first.listers)
        self.spread(first, spreads.values)


def _may_merge(value: Value, is_box: bool) -> bool:
    return type(value) is Object and value.is_box == is_box and not value.is_class and value.props is None


def standing(values: Values) -> Values:
    """With one object for each group of merged ones."""
    return tuple({each.merged[0] if type(each) is Object and each.merged else each: None for each in values})


def as_merged(values: Values) -> Values:
    return tuple({replace(each, is_merged=True) if type(each) is Wire else each: None for each in values})
