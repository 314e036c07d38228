"""Applying a summary at a call: its inputs become what the caller passes."""

from collections.abc import Hashable, Mapping
from functools import partial, reduce
from operator import or_

from msgspec.structs import replace

from redline.analysis.taint import strings
from redline.analysis.taint.declarations import members
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.heap import child_of, is_input, is_internal
from redline.analysis.taint.names import may_name
from redline.analysis.taint.project import label_of, path_of
from redline.analysis.taint.services import fields_used, is_service
from redline.analysis.taint.state import CLOSED, KEYS, LENGTH, MARK, STAMP, STATICS, TEXT, Fields
from redline.analysis.taint.summary import (
    CLASS,
    CONSTANT,
    EFFECTS,
    KNOWN,
    RESULT,
    SHAPE,
    THIS,
    TYPE,
    Context,
    Flow,
    Live,
    Summary,
    united,
)
from redline.analysis.taint.taints import (
    ANY,
    DEEP,
    MERGED,
    OUTSIDE,
    Clearances,
    Key,
    Path,
    Taint,
    Taints,
    Trail,
    is_any_element,
    is_derived,
    merge,
    without_cleared,
)
from redline.analysis.taint.unknowns import FOCUS
from redline.analysis.taint.values import INITIAL, NOTHING_KNOWN, OPAQUE, Truth, Value, join, join_all

SPLICE = "mybatis"
_MAX_DEPTH = 2
"""How often a constant may be computed from another before a call goes back to the general summary."""
_MAX_LIVE_FIELDS = 3
_MAX_LIVE_DEPTH = 2


class Binding:
    def __init__(self, frame: Frame, routine: str, inputs: Mapping[str, Value], call: Hashable) -> None:
        self._frame = frame
        self._label = label_of(routine) if routine.count("\0") < 3 else ""
        self._routine = routine
        self._inputs = inputs
        self._call = call
        self._actuals: dict[Path, Value] = {(name,): value for name, value in inputs.items()}
        self._actuals[(STATICS,)] = frame.statics
        self._live: dict[Key, int] = {}
        self._basis = 0
        self._is_widened = False
        self._is_in_focus = False
        self._texts: dict[Path, Taints] = {}
        self._model = ""

    def live(self, receiver: str) -> Live:
        """Which inputs hold tainted data. Of an object that holds much else, only the fields that do."""
        frame = self._frame
        live: list[tuple[Path, int]] = []
        for name, value in (*self._inputs.items(), (STATICS, frame.statics)):
            is_own = name in (receiver, THIS)
            parts = (
                live_parts(frame, value, is_own or name == STATICS) if value.taints or value.objects else {}
            )
            for path, kinds in sorted(parts.items(), key=str):
                if name == STATICS and path and not may_read(frame, self._routine, str(path[0])):
                    # Code in other files gets at what is left in a static when stored taints are followed.
                    continue
                if path and is_own:
                    # A secret in a field is known by that field's name wherever it is read.
                    kinds &= frame.kinds.injections if may_use(frame, self._routine, path[0]) else 0
                live += [((name, *path), frame.kinds.general(kinds))] if kinds else []
        return united(tuple(live), ())

    def actual(self, place: Path) -> Value:
        """What the caller has where the summary says `place`."""
        if (found := self._actuals.get(place)) is None:
            self._frame.work += 1
            found = self._actuals[place] = (
                self._step(self.actual(place[:-1]), place[-1]) if place[1:] else NOTHING_KNOWN
            )
        return found

    def _step(self, owner: Value, key: Key) -> Value:
        frame = self._frame
        if key == DEEP:
            held = frame.contents(owner, into_code=True)
            is_exact = held is owner.taints and not (owner.type and owner.type.declared)
            taints = tuple([each.part(DEEP) if is_exact else each.part(DEEP).doubted() for each in held])
            return Value(
                taints,
                objects=tuple([child_of(path, DEEP) for path in owner.objects if is_input(path)]),
                basis=owner.basis,
            )
        if is_any_element(key):
            label = str(key)[1:]
            return frame.elements(owner, f"{label}@{frame.line}" if label else "")
        if key == KEYS:
            return frame.keys(owner)
        if owner is frame.statics or is_internal(key) or type(key) is int:
            return frame.read_static(str(key)) if owner is frame.statics else frame.read(owner, key)
        classes = owner.classes or ((owner.type.declared,) if owner.type and owner.type.declared else ())
        if not owner.is_function and any(members(frame.project, each, str(key)).field for each in classes):
            return frame.read_member(owner, str(key))
        return frame.read(owner, key)

    def specialised(self, context: Context, summary: Summary) -> Context:
        """`context` with what the caller knows of the inputs that the summary asks about."""
        frame = self._frame
        facts, depth = dict(context.facts), context.depth
        for place, aspects in summary.wants.items():
            if place[0] == STATICS and not frame.has_changed(place):
                # The callee reads the variable's first value by itself.
                frame.unknowns.want(frame.unknowns.of_input(place), aspects)
                continue
            value = self.actual(place)
            is_settled = (
                aspects == TYPE and value.type is not None and (value.type.is_scalar or value.classes)
            )
            if value.basis or frame.is_closed(value):
                frame.want(value, 0 if is_settled else aspects)
            frame.unknowns.asked |= value.basis if place in summary.asks and not value.constants else 0
            fact = self._fact(value, aspects, facts.get(place))
            if fact.type is not None and fact.type == summary.types.get(place):
                fact = replace(fact, type=None)
            if frame.facts and value.basis & ~frame.unknowns.calls and fact not in frame.facts.values():
                if frame.context.depth >= _MAX_DEPTH:
                    fact = replace(fact, constants=None, text=OPAQUE)
                elif fact.constants or fact.text != OPAQUE:
                    depth = frame.context.depth + 1
            if fact != NOTHING_KNOWN:
                facts[place] = fact
                depth = max(depth, frame.context.depth) if fact.constants or fact.text != OPAQUE else depth
            for name in frame.library.marks if aspects & TYPE and frame.has_marks else ():
                if (mark := frame.mark_of(value, name)) and mark.constants:
                    facts[(*place, MARK + name)] = Value(constants=mark.constants)
        return replace(context, facts=tuple(facts.items()), depth=depth)

    def _fact(self, value: Value, aspects: int, known: Value | None) -> Value:
        library = self._frame.library
        known = known or NOTHING_KNOWN
        constants = value.constants or None if aspects & (CONSTANT | SHAPE) and not value.taints else None
        text = (
            strings.as_text(self._frame, value).text
            if aspects & SHAPE
            else value.text
            if constants
            else OPAQUE
        )
        found = value.type if aspects & (TYPE | SHAPE) else None
        if aspects & KNOWN and value.type and value.type.is_known:
            found = value.type
        if found and found.written[0][:1] == "?" and not found.is_known:
            found = None
        if aspects & TYPE and not found and self._frame.is_closed(value) and not value.referents:
            found = library.record
        return Value(
            constants=constants or known.constants,
            text=text if text != OPAQUE else known.text,
            type=found or known.type,
            objects=known.objects,
            classes=value.classes if aspects & (CLASS | TYPE) else known.classes,
            referents=value.referents if aspects & TYPE else known.referents,
        )

    def bring_into_focus(self) -> None:
        self._is_in_focus = True

    def apply(self, summary: Summary, context: Context, is_traced: bool = False) -> Value:
        """Reports what reaches the summary's sinks, makes its changes, and gives its result."""
        frame = self._frame
        self._prepare(summary)
        for reach in summary.reaches:
            taints = self._taints(reach.taint, is_alias=False)
            for taint in (
                without_cleared(taints, self._clearances(reach.checked)) if reach.checked else taints
            ):
                frame.reach(taint, reach.site)
            if is_traced and reach.site.rule_kind == SPLICE and not taints:
                self._note_open_splice(reach.taint.identity, Flow(None, reach.site, frame.routine))
        if summary.thrown.taints:
            frame.throw(self._value(summary.thrown))
        result = self._value(summary.result)
        cleared = self._clearances(summary.cleared)
        self._basis |= (
            frame.unknowns.of_call(self._call, EFFECTS) if summary.is_partial and summary.heap else 0
        )
        made = {
            self._made(path): self._fields(fields)
            for path, fields in summary.heap.items()
            if not is_input(path)
        }
        effects = [
            (path, self.actual(path), self._fields(fields))
            for path, fields in summary.heap.items()
            if is_input(path)
        ]
        for place in summary.touched:
            frame.touch(self.actual(place), 0)
        for path, fields in made.items():
            frame.create(path, fields)
        for path, owner, fields in effects:
            if path[-1] == DEEP:
                self._change_below(self.actual(path[:-1]), fields)
            else:
                self._change(owner, fields, context.is_advice)
        frame.learn(cleared if summary.returns else None)
        result = self._returned(result)
        is_bare = not (
            result.objects or result.is_fixed or result.referents or (result.type and result.type.is_text)
        )
        return replace(result, objects=(frame.new_path(),)) if is_bare else result

    def as_model(self, summary: Summary, value: Value, name: str, keeps_marks: bool) -> Value:
        """A variable's first value. Its objects are read only when they are asked for."""
        frame = self._frame
        self._prepare(summary)
        self._model = name

        def model(path: Path, fields: Fields) -> Fields:
            # Its fields may lead back to it, as when a constant is kept in a table of constants.
            made: Fields = {}
            frame.models[path] = lambda: made
            # Other code may add to it, so neither its size nor the absence of a key is relied on.
            kept = (key for key in fields if key not in (LENGTH, CLOSED, STAMP))
            kept = (key for key in kept if keeps_marks or not str(key).startswith(MARK))
            made |= {key: replace(self._value(fields[key]), inherits=False) for key in kept}
            return made

        for path, fields in summary.heap.items():
            if not is_input(path):
                frame.models[self._made(path)] = partial(model, self._made(path), fields)
                frame.has_tainted_model |= any(held.taints for held in fields.values())
                frame.has_marks |= any(str(key).startswith(MARK) for key in fields)
        return self._value(value)

    def _prepare(self, summary: Summary) -> None:
        self._live, self._is_widened = summary.live, summary.is_widened
        self._basis = self._frame.unknowns.of_call(self._call, RESULT) if summary.is_partial else 0
        self._basis |= FOCUS if self._is_in_focus else 0
        for place in summary.reads:
            is_as_declared = place[0] == STATICS and not self._frame.has_changed(place)
            self._basis |= (
                self._frame.unknowns.of_input(place) if is_as_declared else self.actual(place).basis
            )

    def _note_open_splice(self, place: Path, flow: Flow) -> None:
        frame, value = self._frame, self.actual(place)
        if not (strings.as_text(frame, value).is_fixed or frame.contents(value)):
            frame.report(replace(flow, trail=Trail((frame.note("passed to", self._label),))))

    def _change_below(self, owner: Value, fields: Fields) -> None:
        """Something was written deep in an object, so any part of it may hold that."""
        frame = self._frame
        nothing: tuple[Taint, ...] = ()
        taints = reduce(merge, map(frame.contents, fields.values()), nothing)
        if written := tuple([each.part(DEEP).doubted() for each in taints]):
            paths = [path for each in frame.reachable(owner) for path in each.objects]
            frame.write_anywhere(Value(objects=tuple(dict.fromkeys(paths))), Value(written))

    def _change(self, owner: Value, fields: Fields, is_advice: bool) -> None:
        frame = self._frame
        if LENGTH in fields and not fields[LENGTH].is_constant:
            frame.mix_in(owner, fields.get(ANY, Value(constants=())))
        elif ANY in fields:
            frame.put(
                owner,
                fields.get(KEYS, Value(type=frame.library.number)),
                replace(fields[ANY], inherits=False),
            )
        for key, held in fields.items():
            if key == TEXT and held.inherits:
                strings.append(frame, owner, replace(held, inherits=False))
            elif key not in (ANY, KEYS) and (key != LENGTH or held.is_constant):
                # What an aspect sets is the project's own choice, unless it is tainted.
                is_chosen = is_advice and not held.taints and held.constants is None and not held.objects
                frame.write(owner, key, replace(held, constants=()) if is_chosen else held)

    def _made(self, path: Path) -> Path:
        if self._model:
            return INITIAL, self._model, path[0]
        number = self._frame.new_path((self._call, path[0]))[0]
        return (number if int(path[0]) > 0 else -int(number),)

    def _returned(self, value: Value) -> Value:
        return value.after(self._frame.note("comes back from", self._label)) if self._label else value

    def _fields(self, fields: Fields) -> Fields:
        return {
            key: self._returned(self._value(held))
            if any(each.source for each in held.taints)
            else self._value(held)
            for key, held in fields.items()
        }

    def _value(self, value: Value) -> Value:
        if not (value.taints or value.objects or value.truth):
            return value.based_on(self._basis)
        inputs = [path for path in value.objects if is_input(path)]
        roots = {path[0] for path in inputs}
        taints: Taints = ()
        for taint in value.taints:
            is_alias = taint.identity[0] in roots and not any(map(is_derived, taint.identity))
            taints = merge(taints, self._taints(taint, is_alias))
        truth = value.truth
        if truth:
            truth = Truth(
                self._clearances(truth.when_true), self._clearances(truth.when_false), truth.is_position
            )
        made = tuple([self._made(path) for path in value.objects if not is_input(path)])
        own = replace(value, taints=taints, objects=made, truth=truth, basis=self._basis)
        if not inputs:
            return own
        # The value is an input itself. What of that was not live has passed through unseen.
        passed = join_all(self.actual(path).keeping(~self._live.get(path[0], 0)) for path in inputs)
        is_only = len(inputs) == 1 and not made and value.text == OPAQUE and not value.is_joined
        passed = self._frame.typed(replace(passed, taints=merge(taints, passed.taints)), value.type)
        if is_only:
            return replace(passed, truth=truth or passed.truth, inherits=value.inherits)
        return replace(join(own, passed), truth=truth)

    def _taints(self, taint: Taint, is_alias: bool) -> Taints:
        if taint.source is not None:
            return without_cleared(
                (taint.in_focus() if self._is_in_focus else taint,), self._frame.state.cleared
            )
        found = self._at(taint.identity, is_alias)
        self._frame.work += len(found)
        restored = taint.kinds & ~self._live.get(taint.identity[0], -1)
        passed = (self._frame.note("passed to", self._label),) if self._label else ()
        return tuple(
            [
                Taint(
                    each.identity,
                    kinds,
                    each.source,
                    Trail(passed, each.trail, taint.trail),
                    max(each.doubt, taint.doubt, MERGED * self._is_widened),
                    each.is_in_focus or self._is_in_focus,
                )
                for each in found
                if (
                    kinds := each.kinds & taint.kinds
                    | (restored if self._frame.kinds.is_encoded(each.kinds) else 0)
                )
            ]
        )

    def _at(self, identity: Path, is_alias: bool) -> Taints:
        """The caller's data that a summary calls `identity`."""
        frame = self._frame
        length = next((position for position, step in enumerate(identity) if is_derived(step)), len(identity))
        value = self.actual(identity[:length])
        if not (is_alias or identity[:length] in self._texts):
            self._texts[identity[:length]] = (
                strings.as_text(frame, value).taints if frame.holds_taint(value) else ()
            )
        taints = value.taints if is_alias else self._texts[identity[:length]]
        for step in identity[length:]:
            step = f"{step}@{frame.line}" if "@" in str(step) else step
            taints = tuple([taint.part(step) for taint in taints])
        return without_cleared(taints, frame.state.cleared) if frame.state.cleared else taints

    def _clearances(self, clearances: Clearances) -> Clearances:
        own: Clearances = {}
        collection = self._frame.library.collection
        for identity, kinds in clearances.items():
            is_outside = str(identity[0]).startswith(OUTSIDE)
            # What holds for variable arguments holds for each of them.
            is_list = not identity[1:] and not is_outside and self.actual(identity).type == collection
            found = () if is_outside else self._at(identity, not is_list)
            for each in [identity] if is_outside else [taint.identity for taint in found]:
                own[each] = own.get(each, 0) | kinds
        return own


def may_read(frame: Frame, routine: str, static: str) -> bool:
    # What was stored under another key than a variable's may be in any of them.
    if "\0" not in static[1:]:
        return True
    if path_of(routine) == path_of(static) and static[-1] != "=":
        return True
    return may_name(frame.project, path_of(routine), static)


def may_use(frame: Frame, routine: str, field: Key) -> bool:
    """Whether a method, or one that it calls on the same object, may get at a field of that object."""
    used = fields_used(frame.project, routine)
    return used is None or field in used


def live_parts(frame: Frame, value: Value, is_large: bool, depth: int = 0) -> dict[Path, int]:
    """The kinds that a value holds, by the path from it. The empty path is all of it."""
    parts: dict[Path, int] = {}
    for taint in value.taints:
        length = len(taint.identity)
        is_partly = taint.identity in frame.live_fields and value.objects
        below = [
            (path[length:], kinds)
            for path, kinds in frame.context.live
            if is_partly and path[:length] == taint.identity
        ]
        for path, kinds in below or [((), -1)]:
            parts[path] = parts.get(path, 0) | kinds & taint.kinds
    for key, held in (each for path in value.objects for each in frame.fields(path).items()):
        if kinds := frame.kinds_in(held):
            is_named = not (type(key) is int or key == ANY or is_internal(key))
            inner = (
                live_parts(frame, held, False, depth + 1)
                if is_named and depth < _MAX_LIVE_DEPTH
                else {(): kinds}
            )
            for path, harmed in inner.items():
                path = (key, *path)[: _MAX_LIVE_DEPTH + 1] if is_named else ()
                parts[path] = parts.get(path, 0) | harmed
    if frame.has_tainted_model and not parts and value is not frame.statics:
        parts[()] = frame.kinds_in(value)
    parts = {path: kinds for path, kinds in parts.items() if kinds}
    is_many = len(parts) > _MAX_LIVE_FIELDS and not (
        is_large or (value.type and is_service(frame.project, value.type.declared))
    )
    return {(): reduce(or_, parts.values())} if () in parts or is_many else parts
