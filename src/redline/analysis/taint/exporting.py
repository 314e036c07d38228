"""Turning the state at a routine's end into its summary."""

from zlib import crc32

from msgspec.structs import replace

from redline.analysis.taint.frame import Frame
from redline.analysis.taint.heap import is_input
from redline.analysis.taint.project import function_of
from redline.analysis.taint.state import KEYS, LENGTH, MARK, STAMP, Fields, join_fields
from redline.analysis.taint.summary import CLASS, CONSTANT, EFFECTS, RESULT, Summary, coarsened
from redline.analysis.taint.taints import (
    ANY,
    DEEP,
    DERIVED,
    Key,
    Path,
    Taint,
    Trail,
    is_computed,
    merge,
    steps_of,
)
from redline.analysis.taint.values import INITIAL, NOTHING_KNOWN, Value

_MAX_DEPTH = 7
_MAX_APART = 3
_MAX_OBJECTS = 64
_MAX_HARMLESS_DEPTH = 2
_MAX_HARMLESS_OBJECTS = 3
_MAX_CONSTANTS_WANTED = 8
_MAX_WANTED = 12
_SHALLOW = 2
_MAX_READS = 12


def summarise(frame: Frame, result: Value | None) -> Summary:
    """`frame.state` is the state at the end. `result` is None if the routine never returns."""
    unknowns, exact = frame.unknowns, frame.context.exact
    export = _Export(frame)
    exported = export.value(result or NOTHING_KNOWN, ("result",))
    export.finish()
    unknowns.force(export.basis if exact & RESULT and not frame.context.focus else 0)
    result_basis, export.basis = export.basis, 0
    export.effects()
    unknowns.force(export.basis if exact & EFFECTS else 0)
    basis = result_basis | export.basis
    unknowns.exposed |= basis if frame.context.is_thorough and not frame.context.focus else 0
    unknowns.force(unknowns.exposed)
    wants = unknowns.wants()
    # What only makes a summary more precise is not worth another one where no tainted data is at stake.
    is_tainted = (
        exported.taints
        or exported.truth
        or any(held.taints for each in export.heap.values() for held in each.values())
    )
    is_at_stake = frame.reaches or frame.flows or frame.has_marks or is_tainted or not frame.live
    optional = [place for place, aspects in wants.items() if not aspects & ~(CONSTANT | CLASS)]
    for place in optional[_MAX_CONSTANTS_WANTED if is_at_stake else 0 :]:
        del wants[place]
    # What callees want of the depths of an input would pile up in every caller.
    wants = dict(
        sorted(wants.items(), key=lambda each: len(each[0]) > _SHALLOW)[
            : max(_MAX_WANTED, sum(len(each) <= _SHALLOW for each in wants))
        ]
    )
    reads = unknowns.inputs(basis)
    summary = Summary(
        returns=result is not None,
        live=frame.live,
        result=exported,
        heap=export.heap,
        thrown=Value(tuple(map(_flattened, frame.thrown.taints))),
        cleared=frame.state.cleared,
        reaches=tuple([replace(each, taint=_flattened(each.taint)) for each in frame.reaches.values()]),
        flows=tuple([replace(each, trail=Trail(steps_of(each.trail))) for each in frame.flows.values()]),
        wants=wants,
        types={place: found for place in wants if (found := frame.input_types.get(place))},
        asks=unknowns.inputs(unknowns.asked),
        reads=reads if len(reads) <= _MAX_READS else tuple(dict.fromkeys([place[:2] for place in reads])),
        exposed=unknowns.inputs(unknowns.exposed),
        touched=tuple(dict.fromkeys([place[:2] for place in frame.touched])),
        mappers=tuple(frame.mappers),
        followed=tuple(frame.followed),
        work=frame.work,
        is_partial=bool(basis & unknowns.calls),
    )
    return coarsened(summary)


def _computed_as(taint: Taint, step: str) -> Taint:
    identity = taint.identity
    position = next((position for position, each in enumerate(identity) if is_computed(each)), None)
    return taint if position is None else taint.named((*identity[:position], step))


def _flattened(taint: Taint) -> Taint:
    return replace(taint, trail=Trail(steps_of(taint.trail))) if taint.trail else taint


class _Export:
    """An object is named after the way to it, so that it has the same name in each round of a recursion."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self.heap: dict[Path, Fields] = {}
        self.basis = 0
        self._names: dict[Path, Path] = {}
        self._pending: list[tuple[Path, Path, int]] = []

    def effects(self) -> None:
        frame = self._frame
        for path, fields in frame.state.entries().items():
            if isinstance(path, tuple) and is_input(path):
                written = {key: held for key, held in fields.items() if self._is_effect(path, key, held)}
                if written:
                    self.heap[path] = {
                        key: self.value(held, (*path, key), 1) for key, held in written.items()
                    }
        self.finish()

    def _is_effect(self, path: Path, key: Key, held: Value) -> bool:
        """Harmless writes would pile up in every caller, so most only make the object count as touched."""
        frame = self._frame
        if held.inherits and held.objects == ((*path, key),) and not held.taints:
            return False
        if frame.holds_taint(held) or key == STAMP or str(key).startswith(MARK):
            return True
        if key == LENGTH and frame.holds_taint(frame.fields(path).get(ANY, NOTHING_KNOWN)):
            return True
        overwrites = not held.inherits and key not in (ANY, KEYS, LENGTH) and ANY not in path
        is_relevant = len(path) == 1 and (held.objects or held.constants or held.referents or held.type)
        is_shared = frame.context.exact & EFFECTS or not self._names.keys().isdisjoint(held.objects)
        if (is_shared and len(path) <= _MAX_HARMLESS_DEPTH) or (
            overwrites and (is_relevant or frame.is_live((*path, key)))
        ):
            return True
        frame.touched[path] = None
        return False

    def finish(self) -> None:
        for path, way, depth in self._pending:
            fields = self._frame.fields(path)
            name = self._names[path]
            own = {key: self.value(held, (*way, key), depth + 1) for key, held in fields.items()}
            self.heap[name] = join_fields(self.heap[name], own) if name in self.heap else own
        self._pending = []

    def _is_configuration(self, taint: Taint) -> bool:
        source, frame = taint.source, self._frame
        if source is None or not frame.kinds.origins[source.origin].is_setting:
            return False
        return function_of(source.routine) != function_of(frame.routine)

    def value(self, value: Value, way: Path, depth: int = 0) -> Value:
        frame = self._frame
        value = frame.pruned(value.without(frame.state.cleared))
        self.basis |= value.basis
        if any(map(self._is_configuration, value.taints)):
            value = value.with_taints(
                tuple([each for each in value.taints if not self._is_configuration(each)])
            )
        if not (value.taints or value.basis or value.objects):
            return value
        taints, objects = value.taints, []
        is_harmless = not frame.holds_taint(value)
        is_left_out = (
            is_harmless
            and not value.referents
            and (depth > _MAX_HARMLESS_DEPTH or len(value.objects) > _MAX_HARMLESS_OBJECTS)
        )
        for path in value.objects if not is_left_out else ():
            if is_input(path):
                objects += [path] if path[0] != INITIAL else []
            elif path in self._names:
                objects.append(self._names[path])
            elif not frame.fields(path):
                continue
            elif depth < _MAX_DEPTH and len(self._names) < _MAX_OBJECTS:
                # The rest share a name, or each round of a recursion would add an object.
                position = min(len(objects), _MAX_APART)
                number = crc32(repr((way, position)).encode(errors="replace")) + 1
                is_single = position < _MAX_APART and frame.is_single(Value(objects=(path,)))
                self._names[path] = (number if is_single else -number,)
                objects.append(self._names[path])
                self._pending.append((path, way, depth))
            else:
                below = frame.contents(Value(objects=(path,)), into_code=True)
                taints = merge(taints, tuple([each.part(DEEP).doubted() for each in below]))
        if any(is_computed(step) for taint in taints for step in taint.identity):
            # A caller need only tell one output from another, and not how each was computed.
            step = f"{DERIVED}@{crc32(repr(way).encode(errors='replace')):x}"
            first, *others = [_computed_as(each, step) for each in taints]
            taints = merge((first,), tuple(others))
        return replace(
            value, taints=tuple(map(_flattened, taints)), objects=tuple(dict.fromkeys(objects)), basis=0
        )
