"""What holds at one point of a function: its variables, its objects, and what its tests have shown."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint.taints import (
    Clearances,
    Key,
    Path,
    Taint,
    cleared_kinds,
    either,
    is_any_element,
    is_computed,
)
from redline.analysis.taint.values import Scalar, Value, join, knowing
from redline.program.solver import meet_maps

INTERNAL = "\x00"
"""Starts the name of a field that only the analysis has."""
LENGTH = INTERNAL + "length"
CLOSED = INTERNAL + "closed"
"""The object was made here, and has no field but those in the heap."""
KEYS = INTERNAL + "keys"
TEXT = INTERNAL + "text"
STAMP = INTERNAL + "stamp"
"""Its basis names the calls that were given the object, but not followed."""
MARK = INTERNAL + "mark "
STATICS = "<statics>"
"""The input whose fields are the static and top-level variables."""

Fields = dict[Key, Value]
NO_FIELDS: Fields = {}
Condition = tuple[str, str, Scalar]
"""A local variable, an operator, and the constant that it is compared with."""

_MAX_RECENT = 48
_MAX_GATES = 16


class Gate(Struct, frozen=True, eq=False):
    """What a variable holds, depending on how an earlier test came out."""

    condition: Condition
    when_true: Value
    when_false: Value


class State(Struct, frozen=True, eq=False):
    """A Path keys an object's Fields, and anything else a Value. A change copies `recent` only."""

    recent: dict[Hashable, Any] = {}
    older: dict[Hashable, Any] = {}
    cleared: Clearances = {}
    known: dict[Condition, bool] = {}
    gates: dict[Hashable, Gate] = {}

    def get(self, key: Hashable) -> Any:
        found = self.recent.get(key)
        return self.older.get(key) if found is None else found

    def with_entries(self, entries: dict[Hashable, Any]) -> State:
        recent, older = self.recent | entries, self.older
        if len(recent) > _MAX_RECENT + len(older) // 64:
            recent, older = {}, older | recent
        return State(recent, older, self.cleared, self.known, self.gates)

    def without(self, keys: set[Hashable]) -> State:
        is_older_kept = keys.isdisjoint(self.older)
        entries = self.recent if is_older_kept else self.entries()
        kept = {key: held for key, held in entries.items() if key not in keys}
        return replace(self, recent=kept) if is_older_kept else replace(self, recent={}, older=kept)

    def entries(self) -> dict[Hashable, Any]:
        return self.older | self.recent

    def differences(self, other: State) -> list[tuple[Hashable, Any, Any]]:
        """Each key for which the two hold different things, with this one's and the other's."""
        is_related = self.older is other.older
        first, second = (self.recent, other.recent) if is_related else (self.entries(), other.entries())
        if first is second:
            return []
        keys = [key for key, held in second.items() if first.get(key) is not held]
        keys += [key for key in first if key not in second]
        return [
            (key, mine, theirs) for key in keys if (mine := self.get(key)) is not (theirs := other.get(key))
        ]

    def decides(self, condition: Condition) -> bool | None:
        if condition in self.known or condition[1] != "==":
            return self.known.get(condition)
        is_other = any(holds and each[:2] == condition[:2] for each, holds in self.known.items())
        return False if is_other else None

    def forgetting(self, variable: Hashable) -> State:
        """Without what was known of a variable that changes."""
        known = {each: holds for each, holds in self.known.items() if each[0] != variable}
        gates = {key: gate for key, gate in self.gates.items() if variable not in (key, gate.condition[0])}
        is_same = len(known) == len(self.known) and len(gates) == len(self.gates)
        return self if is_same else State(self.recent, self.older, self.cleared, known, gates)


def join_states(known: State, other: State, live: int, last: State | None = None) -> State:
    """`known` itself if `other` adds nothing. `live` is what the function's inputs may harm.

    `last` was joined into `known` before. Without it, the many ways into one handler take quadratic time.
    """
    cleared = either(known.cleared, other.cleared)
    # A check that only one side has passed still counts for what only that side holds.
    mine = known.cleared if cleared is not known.cleared else {}
    theirs = other.cleared if other.cleared and other.cleared != cleared else {}
    split = next((each for each, holds in known.known.items() if other.known.get(each, holds) != holds), None)
    gates = meet_maps(known.gates, other.gates)
    changes = {}
    if last and not split and either(last.cleared, other.cleared) is last.cleared:
        differences = [(key, known.get(key), second) for key, _, second in last.differences(other)]
    else:
        differences = known.differences(other)
    for key, first, second in differences:
        if first is second:
            continue
        if isinstance(key, tuple):
            joined: Any = _joined_object(key, first, second, (known.cleared, other.cleared), live)
        elif first is None or second is None:
            joined = second if first is None else first
        else:
            options = knowing(first, mine), knowing(second, theirs)
            joined = join(*options)
            if split and (first.taints or second.taints) and len(gates) < _MAX_GATES:
                gates = gates | {key: Gate(split, *(options if known.known[split] else options[::-1]))}
        if joined is not first:
            changes[key] = joined
    conditions = meet_maps(known.known, other.known)
    if not changes and cleared is known.cleared and conditions is known.known and gates is known.gates:
        return known
    return State(known.recent, known.older, cleared, conditions, gates).with_entries(changes)


def _joined_object(
    path: Path, first: Fields | None, second: Fields | None, cleared: tuple[Clearances, Clearances], live: int
) -> Fields | None:
    if (first is None or second is None) and len(path) == 1 and type(path[0]) is int:
        return second if first is None else first
    first, second = first or NO_FIELDS, second or NO_FIELDS
    changes = {}
    for key in first | second:
        mine, theirs = first.get(key), second.get(key)
        if mine is theirs or mine == theirs:
            continue
        if mine is not None and theirs is not None:
            joined = join(mine.without(cleared[0]), theirs.without(cleared[1]))
        else:
            joined = (mine or second[key]).without(cleared[mine is None])
            # What the other side still holds does not count if that side has found it harmless, or null.
            is_harmless = live and not live & ~cleared_kinds(cleared[mine is not None], (*path, key))
            joined = joined if joined.inherits or is_harmless else replace(joined, inherits=True)
        if joined is not mine:
            changes[key] = joined
    return first | changes if changes else first or None


def join_fields(first: Fields, second: Fields) -> Fields:
    return _joined_object((), first, second, ({}, {}), 0) or first


def aged(
    head: State, state: State, is_made_inside: Callable[[int], bool], is_local: Callable[[Hashable], bool]
) -> State:
    """`state` at the end of one pass of a loop, which the next pass must not mistake for its own.

    The objects that the pass made join those of earlier passes. Elements that it drew get new names, since
    a check of what the next pass draws says nothing about them. The pass's own variables end with it, and so
    do the objects that only they held: the loop would otherwise go round until those had settled too.
    """
    changed = [(key, old, new) for key, old, new in head.differences(state) if new is not None]
    numbers = (key[0] for key, old, _ in changed if isinstance(key, tuple) and old is None and len(key) == 1)
    made = {number for number in numbers if type(number) is int and number > 0 and is_made_inside(number)}
    gone = {key for key, _, _ in changed if not isinstance(key, tuple) and is_local(key)}
    lost = made - _held_among(made, [(key, new) for key, _, new in changed if key not in gone])
    gone.update([key for key, _, _ in changed if isinstance(key, tuple) and key[0] in lost])
    changed = [each for each in changed if each[0] not in gone]

    def renamed(path: Path) -> Path:
        return (-int(path[0]), *path[1:]) if path[0] in made else path

    def kept(value: Value, old: Value | None, holder: str) -> Value:
        if value is old:
            return value
        if made and any(each[0] in made for each in value.objects):
            value = replace(value, objects=tuple(dict.fromkeys(map(renamed, value.objects))))
        if old is not None and type(value.constant) is int and value.constants != old.constants:
            value = replace(value, constants=())
        before = {taint.identity for taint in old.taints} if old and value.taints else ()
        taints = [each if each.identity in before else _kept_in(each, holder) for each in value.taints]
        return replace(value, taints=tuple(taints)) if taints else value

    changes: dict[Hashable, Any] = {}
    for key, old, new in changed:
        if not isinstance(key, tuple):
            changes[key] = kept(new, old, key if isinstance(key, str) else "")
            continue
        path = renamed(key)
        fields = {name: kept(held, (old or NO_FIELDS).get(name), str(path[0])) for name, held in new.items()}
        if path is not key:
            gone.add(key)
        earlier = changes.get(path) or (state.get(path) if path is not key else None)
        changes[path] = join_fields(earlier, fields) if earlier else fields
    state = state.without(gone).with_entries(changes)
    return replace(state, gates=meet_maps(head.gates, state.gates))


def _held_among(made: set[int], entries: list[tuple[Hashable, Any]]) -> set[int]:
    """Those of these objects that a variable or an older object leads to."""
    holds: dict[object, set[Key]] = {}
    for key, entry in entries:
        values = entry.values() if isinstance(key, tuple) else [entry]
        holder = key[0] if isinstance(key, tuple) and key[0] in made else None
        holds.setdefault(holder, set()).update([path[0] for value in values for path in value.objects])
    held: set[int] = set()
    pending: list[object] = [None]
    while pending:
        new = made.intersection(holds.get(pending.pop(), ())) - held
        held |= new
        pending += new
    return held


def _kept_in(taint: Taint, holder: str) -> Taint:
    identity = taint.identity
    for position, step in enumerate(identity):
        if is_any_element(step) or is_computed(step):
            renamed = f"{str(step).partition(' in ')[0]} in {holder}"
            return taint.named((*identity[:position], renamed, *identity[position + 1 :]))
    return taint
