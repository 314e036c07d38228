"""What a function does with arguments of one shape, so that it is followed once for all such calls.

A context is a call's arguments and the objects that they lead to, with the objects numbered in order and
each taint replaced by a numbered placeholder. Constants, classes and lambdas stay, so a helper is judged
by what it is really given.
"""

from collections.abc import Hashable, Sequence
from enum import IntEnum

from msgspec import Struct

from redline.checks.data_flow.frame import Frame, Reach
from redline.checks.data_flow.state import LENGTH, NO_FIELDS, STATICS, Fields, Heap, is_static
from redline.checks.data_flow.taints import (
    MAX_PARTS,
    MAX_TAINTS,
    Clearances,
    Root,
    Taint,
    Taints,
    followed_by,
    merge,
    without_cleared,
)
from redline.checks.data_flow.values import OPAQUE, UNKNOWN, ObjectId, Truth, Value
from redline.program.symbols import DeclaredFunction

_MAX_DEPTH = 6
_SHALLOW_DEPTH = 2
_MAX_OBJECTS = 150
_MAX_IDLE_OBJECTS = 24
"""Past this many objects, a context only takes those that hold tainted data."""


class Summary(Struct, frozen=True):
    returned: Value | None
    """None if it never returns."""
    written: Heap = {}
    """The objects that it changed or made, as far as the caller can get at them."""
    given: Heap = {}
    """The context's heap, to tell a field that was left alone."""
    cleared: Clearances = {}
    thrown: Taints = ()
    reaches: tuple[Reach, ...] = ()
    consulted: frozenset[DeclaredFunction] = frozenset()
    emits: bool = False
    """It hands its caller data from a source of its own."""
    idle_depth: int = 0


class Detail(IntEnum):
    """How much of a call a context keeps. The less, the more calls share one summary."""

    OUTLINE = 0
    """The types of the arguments, and nothing that is in them. For calls without tainted data."""
    SHALLOW = 1
    """The arguments, their fields and the fields of those. What lies deeper, or in statics, is hidden."""
    COARSE = 2
    """No constants, and no objects that hold nothing tainted."""
    EXACT = 3


class Context:
    def __init__(self, frame: Frame, arguments: Sequence[Value], detail: Detail) -> None:
        self._state = frame.state
        self.kinds = frame.kinds
        self.detail = detail
        self._is_coarse = detail is Detail.COARSE
        self.hides_objects = detail <= Detail.SHALLOW
        self.taints: list[Taint] = []
        """What each placeholder stands for."""
        self.objects: list[ObjectId] = []
        """What each numbered object stands for. Those that a function makes have positive numbers."""
        self.heap: Heap = {}
        self._placeholders: dict[Hashable, Taint] = {}
        self._numbers: dict[ObjectId, ObjectId] = {}
        self.arguments = tuple([self._abstract(argument, 0) for argument in arguments])
        if STATICS in self._state.heap and not self.hides_objects:
            self._number(STATICS, 0)
        self.cleared = self._cleared_parts() if self._state.cleared else {}
        shapes = tuple([(number, tuple(fields.items())) for number, fields in self.heap.items()])
        self.key = (self.arguments, shapes, tuple(self.cleared.items()))

    def _abstract(self, value: Value, depth: int) -> Value:
        if not (value.taints or value.objects or value.truth or self._is_coarse):
            return value
        is_flat = not self.hides_objects and (depth > _MAX_DEPTH or len(self.objects) > _MAX_OBJECTS)
        taints = self._state.contents(value) if is_flat else value.taints
        is_crowded = self._is_coarse or len(self.objects) > _MAX_IDLE_OBJECTS
        if depth and is_crowded and not (is_flat or self.hides_objects or value.is_function):
            is_flat = not self._state.is_tainted(value)
        return Value(
            self._placeholders_for(taints) if taints else (),
            UNKNOWN if self._is_coarse else value.constant,
            OPAQUE if self._is_coarse else value.text,
            value.symbol,
            () if is_flat else tuple([self._number(object_id, depth) for object_id in value.objects]),
            value.classes,
            value.referents,
            None,
            value.inherits,
        )

    def _placeholders_for(self, taints: Taints) -> Taints:
        return tuple({each.root: each for each in map(self._placeholder, taints)}.values())

    def _placeholder(self, taint: Taint) -> Taint:
        key: Hashable = (taint.root, taint.part, taint.kinds)
        if len(self.taints) >= MAX_TAINTS and key not in self._placeholders:
            # Telling ever more parts of the same data apart would multiply the work of every call below.
            key = (taint.root, taint.kinds)
        if key not in self._placeholders:
            self._placeholders[key] = Taint(len(self.taints), (), taint.kinds)
            self.taints.append(taint)
        return self._placeholders[key]

    def _number(self, object_id: ObjectId, depth: int) -> ObjectId:
        if object_id not in self._numbers:
            self.objects.append(object_id)
            keeps_name = is_static(object_id) and self.detail is not Detail.OUTLINE
            number = self._numbers[object_id] = object_id if keeps_name else -len(self.objects)
            if self._shows_fields_at(depth) and (fields := self._state.heap.get(object_id)):
                self.heap[number] = {key: self._abstract(value, depth + 1) for key, value in fields.items()}
        return self._numbers[object_id]

    def _shows_fields_at(self, depth: int) -> bool:
        if self.detail is Detail.SHALLOW:
            return depth == 0 or (depth < _SHALLOW_DEPTH and len(self.objects) <= _MAX_IDLE_OBJECTS)
        return self.detail is not Detail.OUTLINE

    def _cleared_parts(self) -> Clearances:
        """A field that the caller has checked stays checked when the function reads it again."""
        numbers: dict[Root, list[int]] = {}
        for number, taint in enumerate(self.taints):
            numbers.setdefault(taint.root, []).append(number)
        cleared: Clearances = {}
        for (root, part), kinds in self._state.cleared.items():
            for number in numbers.get(root, ()):
                passed = self.taints[number].part
                if len(part) > len(passed) and part[: len(passed)] == passed:
                    cleared[number, part[len(passed) :]] = kinds
        return cleared


def summarise(frame: Frame, returned: Value, context: Context) -> Summary:
    """What `frame`, which has run to its end in `context`, leaves for its caller."""
    state = frame.state
    _forget_idle_statics(frame, context)
    written: Heap = {}
    seen = set()
    pending = [*returned.objects, STATICS, *range(-len(context.objects), 0)] if state.heap else []
    taints = list(returned.taints)
    while pending:
        object_id = pending.pop()
        if object_id not in seen and (fields := state.heap.get(object_id)):
            seen.add(object_id)
            if fields is not context.heap.get(object_id):
                written[object_id] = fields
                is_near = not isinstance(object_id, tuple) and object_id != STATICS
                taints += [taint for value in fields.values() for taint in value.taints if is_near]
            pending += [each for value in fields.values() for each in value.objects]
    thrown: Taints = ()
    for value, _ in frame.scope.throws:
        thrown = merge(thrown, value.taints)
    return Summary(
        returned=None if state.is_dead else returned,
        written=written,
        given=context.heap,
        cleared={} if state.cleared is context.cleared else state.cleared,
        thrown=thrown,
        reaches=tuple(frame.reaches.values()),
        consulted=frame.consulted,
        idle_depth=frame.idle_depth,
        emits=any(taint.source and taint.kinds & ~frame.kinds.verbatim for taint in (*taints, *thrown)),
    )


def _forget_idle_statics(frame: Frame, context: Context) -> None:
    """Statics go with every later call, so only those that hold a constant or tainted data are kept."""
    heap = frame.state.heap
    given = context.heap.get(STATICS, NO_FIELDS)
    if heap.get(STATICS, given) is not given:
        heap[STATICS] = {
            key: value
            for key, value in heap[STATICS].items()
            if key in given or value.is_constant or frame.state.is_tainted(value)
        }


def passing_through(context: Context) -> Summary:
    """The guess for a function that is not followed: its result is made of whatever it was given."""
    given = tuple([Taint(number, (), each.kinds) for number, each in enumerate(context.taints)])
    return Summary(Value(given).keeping(context.kinds.injections))


class Application:
    """One use of a summary: its placeholders and numbers turned back into the caller's."""

    def __init__(self, frame: Frame, function: DeclaredFunction, context: Context, line: int) -> None:
        self._frame = frame
        self._function = function
        self._context = context
        self._passed = frame.step(line, f"passed to `{function.label}`")
        self._returned = frame.step(line, f"comes back from `{function.label}`")
        self._made: dict[ObjectId, ObjectId] = {}

    def result(self, summary: Summary) -> Value:
        frame, state = self._frame, self._frame.state
        if self._context.taints or summary.emits:
            frame.consulted = frame.consulted | summary.consulted | {self._function}
        for reach in summary.reaches:
            taint = self._taint(reach.taint, is_sunk=True)
            if taint.kinds & frame.kinds.bits[reach.site.kind]:
                frame.reach(taint, reach.site, reach)
        if summary.thrown:
            frame.scope.throws.append((self._value(Value(summary.thrown)), state.copy()))
        if summary.returned is None:
            state.is_dead = True
            return Value()
        for number, fields in summary.written.items():
            object_id = self._object(number)
            given = summary.given.get(number, NO_FIELDS)
            state.store(object_id, self._fields(fields, given, state.fields(object_id)))
        returned = self._value(summary.returned)
        state.assume(self._clearances(summary.cleared))
        return (
            returned.with_taints(without_cleared(returned.taints, state.cleared))
            if summary.cleared
            else returned
        )

    def _fields(self, fields: Fields, given: Fields, current: Fields) -> Fields:
        is_hidden = self._context.hides_objects and not given
        unseen = {key: value for key, value in current.items() if key != LENGTH} if is_hidden else {}
        return unseen | {
            key: current[key] if value is given.get(key) and key in current else self._value(value)
            for key, value in fields.items()
        }

    def _taint(self, taint: Taint, is_sunk: bool = False) -> Taint:
        if not isinstance(taint.root, int):
            return taint
        given = self._context.taints[taint.root]
        trail = followed_by(
            given.trail, followed_by(self._passed, taint.trail) if taint.trail or is_sunk else None
        )
        return Taint(given.root, _joined_parts(given.part, taint.part), taint.kinds, given.source, trail)

    def _value(self, value: Value) -> Value:
        if not (value.taints or value.objects or value.truth):
            return value
        taints = [
            self._taint(each).after(self._returned if each.trail or each.source else None)
            for each in value.taints
        ]
        truth = value.truth
        if truth is not None:
            truth = Truth(
                self._clearances(truth.when_true), self._clearances(truth.when_false), truth.is_position
            )
        return Value(
            tuple(taints),
            value.constant,
            value.text,
            value.symbol,
            tuple([self._object(number) for number in value.objects]),
            value.classes,
            value.referents,
            truth,
            value.inherits,
        )

    def _object(self, number: ObjectId) -> ObjectId:
        if isinstance(number, tuple):
            return self._object(number[0]), number[1]
        if not isinstance(number, int):
            return number
        if number < 0:
            return self._context.objects[-number - 1]
        if number not in self._made:
            self._made[number] = self._frame.engine.new_object()
        return self._made[number]

    def _clearances(self, clearances: Clearances) -> Clearances:
        translated: Clearances = {}
        for (root, part), kinds in clearances.items():
            if isinstance(root, int):
                given = self._context.taints[root]
                root, part = given.root, _joined_parts(given.part, part)
            translated[root, part] = translated.get((root, part), 0) | kinds
        return translated


def _joined_parts(outer: tuple[str, ...], inner: tuple[str, ...]) -> tuple[str, ...]:
    path = outer + inner
    return path if len(path) <= MAX_PARTS else (*path[: MAX_PARTS - 1], path[-1])
