"""The variables and objects at one point of a function."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from redline.checks.data_flow.taints import Clearances, Root, Taints, both, either, merge_all, without_cleared
from redline.checks.data_flow.values import SOME_CONSTANT, ObjectId, Value, join, knowing

Fields = Mapping[Hashable, Value]
"""Never changed once stored, so that copying a state is cheap."""
Heap = dict[ObjectId, Fields]

STATICS = "statics"
"""The object whose fields are the program's static and top-level variables."""

# Fields that the analysis keeps for itself start with `#`.
ANY = "#any"
"""What was stored under a key that is not known."""
KEYS = "#keys"
LENGTH = "#length"
TEXT = "#text"
"""The content of a string builder."""
OUTER = "#outer"
"""The object that an instance of an inner class was made in."""
CAPTURED = "#captured "
"""Starts the field for each variable that a lambda or a local class takes from around it."""
GIVEN = "#given"
"""The first arguments of a function that was partly applied."""
NAME = "#name"
"""The page that an object such as a `ModelAndView` stands for."""
NEW = "#new"
"""Present if the analysis saw the object made, and so knows of everything in it."""

NO_FIELDS: Fields = {}


class State:
    __slots__ = ("cleared", "heap", "initial", "is_dead", "variables")

    def __init__(self, variables: dict[str, Value], heap: Heap, cleared: Clearances, initial: Heap) -> None:
        self.variables = variables
        self.heap = heap
        self.cleared = cleared
        self.initial = initial
        """What initialisers put into static objects. All states share it."""
        self.is_dead = False
        """No run of the program gets here."""

    def copy(self) -> State:
        state = State(self.variables.copy(), self.heap.copy(), self.cleared, self.initial)
        state.is_dead = self.is_dead
        return state

    def fields(self, object_id: ObjectId) -> Fields:
        return self.heap.get(object_id) or self.initial.get(object_id, NO_FIELDS)

    def store(self, object_id: ObjectId, fields: Fields) -> None:
        self.heap[object_id] = fields
        # Whoever holds the parent must be able to find what is now known about its field.
        while type(object_id) is tuple:
            parent, key = object_id
            siblings = self.fields(parent)
            if key not in siblings:
                siblings = {**siblings, key: Value(objects=(object_id,), inherits=True)}
            elif parent in self.heap:
                break
            self.heap[parent] = siblings
            object_id = parent

    def contents(self, value: Value) -> Taints:
        """The taints of `value` and of everything in it."""
        if not value.objects or value.is_function:
            return value.taints
        inner = list(self._taints_inside(value))
        if len(inner) > 1 or (inner and value.taints):
            return merge_all([value.taints, *inner])
        return inner[0] if inner else value.taints

    def is_tainted(self, value: Value) -> bool:
        """Whether it has any `contents`."""
        return bool(value.taints) or (not value.is_function and any(self._taints_inside(value)))

    def _taints_inside(self, value: Value) -> Iterator[Taints]:
        seen = set()
        pending = list(value.objects)
        while pending:
            object_id = pending.pop()
            if object_id not in seen:
                seen.add(object_id)
                for key, field in self.fields(object_id).items():
                    if field.taints and key != OUTER:
                        yield field.taints
                    if field.objects and key != OUTER and not (field.referents and field.is_function):
                        pending += field.objects

    def assume(self, clearances: Clearances | None) -> None:
        """Goes on knowing that a check has passed, or that it cannot have if `clearances` is None."""
        if clearances is None:
            self.is_dead = True
        if not clearances:
            return
        self.cleared = both(self.cleared, clearances)
        roots = {root for root, _ in clearances}
        for name, value in self.variables.items():
            if value.taints and _comes_from(value, roots):
                self.variables[name] = _cleared(value, clearances)
        for object_id, fields in self.heap.items():
            for key, value in fields.items():
                is_concerned = value.taints and _comes_from(value, roots)
                if is_concerned and (checked := _cleared(value, clearances)) is not value:
                    self.heap[object_id] = {**self.heap[object_id], key: checked}

    def absorb(self, other: State) -> None:
        """Becomes the state after either this path or the other."""
        if other.is_dead:
            return
        if self.is_dead:
            self.variables, self.heap = other.variables.copy(), other.heap.copy()
            self.cleared, self.is_dead = other.cleared, False
            return
        variables = self.variables
        for name, theirs in other.variables.items():
            mine = variables.setdefault(name, theirs)
            if mine is not theirs:
                if self.cleared is not other.cleared and _is_flag(mine) and _is_flag(theirs):
                    mine, theirs = knowing(mine, self.cleared), knowing(theirs, other.cleared)
                variables[name] = join(mine, theirs)
        if self.heap or other.heap:
            self._absorb_heap(other)
        self.cleared = either(self.cleared, other.cleared)

    def end_pass(self, head: State) -> None:
        """Sets what one pass of a loop has stored apart from what the next will draw from the same place."""
        for name, value in self.variables.items():
            if value.taints and value is not head.variables.get(name):
                self.variables[name] = _kept_in(value, name)
        for object_id, fields in self.heap.items():
            before = head.fields(object_id)
            for key, value in () if fields is before else fields.items():
                if value.taints and value is not before.get(key):
                    self.heap[object_id] = {**self.heap[object_id], key: _kept_in(value, f".{key}")}

    def has_grown_from(self, earlier: State) -> bool:
        """Whether running a loop's body again from here could find more than it did from `earlier`."""
        for name, old in earlier.variables.items():
            new = self.variables.get(name, old)
            if new is not old and _has_grown(old, new):
                return True
            # A variable that walks along linked objects has more of them to visit.
            if new is not old and any(
                each in earlier.heap and each not in old.objects for each in new.objects
            ):
                return True
        for object_id, fields in self.heap.items():
            before = earlier.fields(object_id)
            if fields is not before and (before or NEW not in fields):
                for key, value in fields.items():
                    if _has_grown(before[key], value) if key in before else value.taints:
                        return True
        return False

    def _absorb_heap(self, other: State) -> None:
        heap = self.heap
        for object_id, theirs in other.heap.items():
            if heap.get(object_id) is not theirs:
                heap[object_id] = _joined_fields(self.fields(object_id), theirs)
        if len(heap) > len(other.heap):
            for object_id in [each for each in heap if each not in other.heap]:
                heap[object_id] = _joined_fields(heap[object_id], other.fields(object_id))


def join_states(states: Iterable[State], otherwise: State) -> State:
    """The state after any of these, which it uses up; `otherwise`, as unreachable, if there are none."""
    joined = None
    for state in states:
        if joined is None:
            joined = state
        else:
            joined.absorb(state)
    if joined is None:
        joined = otherwise.copy()
        joined.is_dead = True
    return joined


def is_static(object_id: ObjectId) -> bool:
    while type(object_id) is tuple:
        object_id = object_id[0]
    return object_id == STATICS


def is_bookkeeping(key: Hashable) -> bool:
    return type(key) is str and key[:1] == "#" and key != ANY


def _kept_in(value: Value, holder: str) -> Value:
    return value.with_taints(merge_all([tuple([taint.kept_in(holder) for taint in value.taints])]))


def _is_flag(value: Value) -> bool:
    return value.truth is not None or value.constant is None or type(value.constant) is bool


def _comes_from(value: Value, roots: set[Root]) -> bool:
    return not roots.isdisjoint([taint.root for taint in value.taints])


def _cleared(value: Value, clearances: Clearances) -> Value:
    taints = without_cleared(value.taints, clearances)
    if taints is value.taints:
        return value
    return replace(value, taints=taints) if taints else replace(value, taints=(), constant=SOME_CONSTANT)


def _joined_fields(first: Fields, second: Fields) -> Fields:
    if (not first and NEW in second) or (not second and NEW in first):
        return first or second
    joined = {}
    for key, mine in first.items():
        theirs = second.get(key)
        joined[key] = _perhaps(mine) if theirs is None else join(mine, theirs)
    for key, theirs in second.items():
        if key not in first:
            joined[key] = _perhaps(theirs)
    return joined


def _perhaps(value: Value) -> Value:
    return value if value.inherits else replace(value, inherits=True)


def _has_grown(old: Value, new: Value) -> bool:
    if old is new:
        return False
    if old.constant != new.constant and old.possibilities:
        return True
    return any(
        not any(known.root == taint.root and not taint.kinds & ~known.kinds for known in old.taints)
        for taint in new.taints
    )
