"""Reading and writing the fields of objects.

An object is a path. One that starts with a number was made in this routine; one that starts with a name is
an input, whose unwritten fields are inputs too.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

from msgspec.structs import replace

from redline.analysis.taint.library import Library
from redline.analysis.taint.state import (
    CLOSED,
    INTERNAL,
    LENGTH,
    MARK,
    NO_FIELDS,
    STAMP,
    STATICS,
    TEXT,
    Fields,
    State,
    join_fields,
)
from redline.analysis.taint.summary import Context
from redline.analysis.taint.taints import (
    ANY,
    DEEP,
    DERIVED,
    MAX_PATH,
    Key,
    Path,
    Taint,
    Taints,
    cleared_kinds,
    is_derived,
    kinds_of,
    merge,
    only,
    without_cleared,
)
from redline.analysis.taint.unknowns import Unknowns
from redline.analysis.taint.values import (
    INITIAL,
    NOTHING_KNOWN,
    OPAQUE,
    Type,
    Value,
    constant,
    join,
    join_all,
)

_FEW_OBJECTS = 3
_TRUE = constant(True)


def is_input(path: Path) -> bool:
    return type(path[0]) is str


def is_internal(key: Key) -> bool:
    return type(key) is str and key[:1] == INTERNAL


def child_of(path: Path, key: Key) -> Path:
    if path[-1] == DEEP:
        return path
    return (*path, DEEP if len(path) >= MAX_PATH or path[1:].count(key) > (key == ANY) else key)


class Heap:
    def __init__(self, library: Library, context: Context, unknowns: Unknowns) -> None:
        self.library = library
        self.kinds = library.kinds
        self.context = context
        self.unknowns = unknowns
        self.state = State()
        self.step: Hashable = None
        self.serial = 0
        """How many objects the running step has made."""
        self.facts = dict(context.facts)
        self.live: dict[Key, int] = {}
        self.live_fields: dict[Path, dict[Key, int]] = {}
        """For each input, or field of one, that is not tainted as a whole: the fields that hold taint."""
        for path, kinds in context.live:
            self.live[path[0]] = self.live.get(path[0], 0) | kinds
            for length in range(1, len(path)):
                fields = self.live_fields.setdefault(path[:length], {})
                fields[path[length]] = fields.get(path[length], 0) | kinds
        self.models: dict[Path, Callable[[], Fields]] = {}
        self.has_tainted_model = False
        self.has_marks = any(is_internal(path[-1]) for path in self.facts)
        self.input_types: dict[Path, Type | None] = {}
        self.touched: dict[Path, None] = {}
        self.makers: list[Hashable] = [None]
        """The step that makes the object of each number."""
        self.statics = self.input(STATICS, None)
        self._harmless: set[Path] = set()
        self._harmless_in: object = None
        self._numbers: dict[Hashable, int] = {}
        self._modelled: dict[Path, tuple[Path, ...]] = {}

    def input(self, name: str, declared: Type | None) -> Value:
        taints = (Taint((name,), self.live[name]),) if name in self.live else ()
        return self._as_input((name,), Value(taints, type=declared), 0)

    def fields(self, path: Path) -> Fields:
        return self.state.get(path) or NO_FIELDS

    def store(self, path: Path, fields: Fields) -> None:
        entries: dict[Hashable, Fields] = {path: fields}
        # What is written below an object must be found from that object.
        while len(path) > 1 and path[-1] not in (above := self.fields(path[:-1])):
            entries[path[:-1]] = above | {path[-1]: Value(objects=(path,), inherits=True)}
            path = path[:-1]
        self.state = self.state.with_entries(entries)

    def new_path(self, key: Hashable = None) -> Path:
        self.serial += key is None
        site = (self.step, self.serial, key)
        if (number := self._numbers.get(site)) is None:
            number = self._numbers[site] = len(self.makers)
            self.makers.append(self.step)
        return (number,)

    def opaque(self, made: Type | None, taints: Taints = ()) -> Value:
        """An object of which nothing is known but this."""
        is_scalar = made is not None and made.is_scalar
        return Value(taints, type=made, objects=() if is_scalar else (self.new_path(),))

    def allocate(self, made: Type | None, fields: Mapping[Key, Value]) -> Value:
        path = self.new_path()
        self.create(path, {CLOSED: _TRUE, **fields})
        return Value(type=made, objects=(path,))

    def create(self, path: Path, fields: Fields) -> None:
        earlier = self.state.get(path)
        self.store(path, join_fields(earlier, fields) if earlier else fields)

    def derive(self, taints: Taints, step: str, kept: int = -1) -> Taints:
        """The taints of something that is computed from a value."""
        taints = only(taints, kept & ~self.kinds.verbatim)
        derived = tuple([taint.part(DERIVED + step) for taint in taints])
        return without_cleared(derived, self.state.cleared) if self.state.cleared else derived

    def read(self, owner: Value, key: Key, unwritten: Value = NOTHING_KNOWN) -> Value:
        """`unwritten` is what the field's declaration says of it."""
        found = None
        for path in owner.objects:
            fields = self.fields(path)
            held = fields.get(key)
            if held is None:
                held = self._inherited(owner, path, key, unwritten, fields)
            elif held.inherits:
                held = join(
                    self._inherited(owner, path, key, unwritten, fields), replace(held, inherits=False)
                )
            found = held if found is None else join(found, held)
        if found is None:
            taints = () if is_internal(key) else self._below(owner, key)
            found = replace(unwritten, taints=merge(taints, unwritten.taints), basis=owner.basis, objects=())
        return self.pruned(found.without(self.state.cleared))

    def _inherited(self, owner: Value, path: Path, key: Key, unwritten: Value, fields: Fields) -> Value:
        child = child_of(path, key)
        basis = owner.basis & self.unknowns.calls if is_input(path) else owner.basis
        if is_internal(key):
            fact = self.facts.get(child) if key[1:2] == MARK[1] or not self._is_touched(path) else None  # type: ignore[index]
            is_asked = is_input(path) and fact is None
            return fact or Value(basis=basis | (self.unknowns.of_input(child) if is_asked else 0))
        basis |= fields[STAMP].basis if STAMP in fields else 0
        modelled = [each[key] for each in self._models_of(path) if key in each] if self._modelled else ()
        value = self._adopted(join_all(modelled) if modelled else unwritten, child)
        if taints := self._below(owner, key):
            value = replace(value, taints=merge(taints, value.taints), constants=None)
        if is_input(path):
            value = self._as_input(child, value, basis)
        elif CLOSED in fields and not (value.objects or value.referents or owner.taints):
            objects = () if value.is_fixed or (value.type and value.type.is_text) else (child,)
            value = replace(
                value, constants=value.constants or (), objects=objects, basis=value.basis | basis
            )
        else:
            value = replace(value, objects=value.objects or (child,), basis=value.basis | basis)
        if ANY in fields and key != ANY:
            value = join(value, self._stray(fields[ANY]))
        return value

    def _stray(self, value: Value) -> Value:
        """What is stored under an unknown key, as any named one may hold it. A secret stays under its own."""
        kinds = kinds_of(self.contents(value)) if self.kinds_in(value) & self.kinds.verbatim else 0
        if kinds and not kinds & ~self.kinds.verbatim:
            return Value(basis=value.basis)
        return replace(value.keeping(~self.kinds.verbatim), inherits=False)

    def _as_input(self, path: Path, value: Value, basis: int) -> Value:
        basis |= value.basis | self.unknowns.of_input(path)
        fact = self.facts.get(path) if self.facts else None
        if fact is None or fact.type is None:
            self.input_types[path] = value.type
        if fact is None:
            return replace(value, objects=value.objects or (path,), basis=basis)
        is_current = len(path) == 1 or not self._is_touched(path[:-1])
        return Value(
            value.taints,
            fact.constants if is_current and not value.taints else None,
            fact.text,
            fact.type or value.type,
            fact.objects or (path,),
            fact.classes,
            fact.referents,
            basis=basis,
        )

    def has_changed(self, place: Path) -> bool:
        """Whether this routine, or what it is told of its callers, bears on the field of an input."""
        if len(place) < 2 or place[1] in self.fields(place[:1]):
            return True
        return any(path[:2] == place[:2] for path in self.facts)

    def _is_touched(self, path: Path) -> bool:
        return any(path[:length] in self.touched for length in range(1, len(path) + 1))

    def _adopted(self, value: Value, path: Path) -> Value:
        """A variable's initial objects become the model of the input that stands for them."""
        models = tuple([each for each in value.objects if each[0] == INITIAL])
        if not models:
            return value
        self._modelled[path] = models
        return replace(value, objects=(path, *[each for each in value.objects if each[0] != INITIAL]))

    def _models_of(self, path: Path) -> list[Fields]:
        return [self.models[each]() for each in self._modelled.get(path, ())]

    def _below(self, owner: Value, key: Key, label: str = "") -> Taints:
        """The taints of a field that nothing has written."""
        taints: list[Taint] = []
        for taint in owner.taints:
            identity = taint.identity
            root = identity[0]
            is_alias = taint.source is None and any(path[0] == root for path in owner.objects)
            if is_alias and not any(map(is_derived, identity)):
                fields = self.live_fields.get(identity) if key != ANY else None
                kinds = taint.kinds if fields is None else taint.kinds & fields.get(key, 0)
                step = child_of(identity, ANY + label if key == ANY else key)
                below = taint.named(step).keeping(kinds)
            else:
                kinds = taint.kinds & ~self.kinds.verbatim & (-1 if key == ANY else ~self.kinds.any_type)
                below = taint.part(ANY + label if key == ANY else f"{DERIVED}{key}").keeping(kinds)
            if kinds:
                taints.append(below)
        return tuple(taints)

    def write(self, owner: Value, key: Key, value: Value) -> None:
        self.has_marks = self.has_marks or (type(key) is str and key.startswith(MARK))
        if value.taints or value.objects:
            self._note_write(owner, value)
        is_sure = self.is_single(owner) and not value.inherits
        for path in owner.objects:
            fields = self.fields(path)
            if path[-1] == DEEP:
                self.store(path, fields | {ANY: join(fields.get(ANY, value), value)})
            elif is_sure:
                self.store(path, fields | {key: value})
            else:
                held = (
                    join(fields[key], replace(value, inherits=False))
                    if key in fields
                    else replace(value, inherits=True)
                )
                self.store(path, fields | {key: held})

    def pruned(self, value: Value) -> Value:
        """Of many objects that nothing has written, one stands for all."""
        if len(value.objects) <= _FEW_OBJECTS:
            return value
        kept = [
            path for path in value.objects if is_input(path) or self.state.get(path) or path in self._modelled
        ]
        blank = [path for path in value.objects if path not in kept]
        return replace(value, objects=(*kept, *blank[:1])) if blank[1:] else value

    def is_single(self, owner: Value) -> bool:
        """Whether it is surely one object, so that a write replaces what the field held."""
        if len(owner.objects) != 1:
            return False
        path = owner.objects[0]
        return ANY not in path and path[-1] != DEEP and not (type(path[0]) is int and path[0] < 0)

    def _note_write(self, owner: Value, value: Value) -> None:
        """The result of a call that was not followed may be an object that other code reads."""
        if owner.basis & self.unknowns.calls and self.contents(value):
            self.unknowns.force(owner.basis)

    def is_closed(self, value: Value) -> bool:
        return bool(value.objects) and all(CLOSED in self.fields(path) for path in value.objects)

    def has_field(self, value: Value, key: Key) -> bool:
        return any(
            key in self.fields(path) or any(key in each for each in self._models_of(path))
            for path in value.objects
        )

    def reachable(self, value: Value, into_code: bool = False) -> Iterable[Value]:
        """`value` and all that it holds. A function's captured variables count only `into_code`."""
        found = [value]
        seen: set[Path] = set()
        for each in found:
            for path in each.objects if into_code or not each.is_function else ():
                if path not in seen:
                    seen.add(path)
                    found += [
                        held
                        for held in self.fields(path).values()
                        if held.taints or held.objects or held.basis
                    ]
                    for model in self._models_of(path) if self.has_tainted_model else ():
                        found += [self._adopted(held, child_of(path, key)) for key, held in model.items()]
        return found

    def contents(self, value: Value, into_code: bool = False) -> Taints:
        if not value.objects:
            return value.taints
        held = [
            each.taints
            for each in self.reachable(value, into_code)
            if each.taints and (into_code or not each.is_function)
        ]
        taints = merge(held[0], tuple([taint for each in held[1:] for taint in each])) if held else ()
        return without_cleared(taints, self.state.cleared) if taints and self.state.cleared else taints

    def holds_taint(self, value: Value) -> bool:
        """Also in what a function has captured."""
        return bool(value.taints) or (bool(value.objects) and self.kinds_in(value) != 0)

    def kinds_in(self, value: Value, with_sources: bool = True) -> int:
        """As `contents` into code, but far sooner."""
        if self._harmless_in is not self.state.recent:
            self._harmless_in, self._harmless = self.state.recent, set()
        kinds, pending, seen = 0, [value], set()
        for each in pending:
            for taint in each.taints if with_sources else [one for one in each.taints if one.source is None]:
                kinds |= taint.kinds & ~(
                    cleared_kinds(self.state.cleared, taint.identity) if self.state.cleared else 0
                )
            for path in each.objects:
                if path not in seen and path not in self._harmless:
                    seen.add(path)
                    pending += [held for held in self.fields(path).values() if held.taints or held.objects]
        if not kinds and with_sources:
            self._harmless |= seen
        return (
            kinds_of(self.contents(value, into_code=True))
            if self.has_tainted_model and with_sources
            else kinds
        )

    def is_live(self, place: Path) -> bool:
        steps = ((self.live_fields.get(place[:length]), place[length]) for length in range(1, len(place)))
        return place[0] in self.live and all(fields is None or key in fields for fields, key in steps)

    def deep_basis(self, value: Value) -> int:
        basis = 0
        for each in self.reachable(value):
            basis |= each.basis
        return basis

    def want(self, value: Value, aspects: int) -> None:
        stamps = [self.fields(path).get(STAMP, NOTHING_KNOWN).basis for path in value.objects]
        self.unknowns.want(
            value.basis | sum(set(stamps)) if len(stamps) < 2 else self.deep_basis(value), aspects
        )

    def mark_of(self, value: Value, name: str) -> Value | None:
        """A setting of the object, or of one that it was taken from."""
        key = MARK + name
        for path in value.objects if self.has_marks else ():
            for length in range(len(path), 0, -1):
                holders = (self.fields(path[:length]), *self._models_of(path[:length]))
                found = next((each[key] for each in holders if key in each), None)
                if found := found or self.facts.get((*path[:length], key)):
                    return found
        return None

    def touch(self, value: Value, stamp: int, depth: int = 2) -> None:
        """Forgets what is constant in an object, since code that is not followed was given it."""
        depths = dict.fromkeys(value.objects, 0)
        pending = list(depths)
        for path in pending:
            if is_input(path):
                self.touched[path] = None
            fields = self.fields(path)
            changes = {
                key: _unsure(held) for key, held in fields.items() if held.constants and _may_change(key)
            }
            is_stamped = CLOSED in fields or (value.type is not None and value.type.is_known)
            if stamp and not depths[path] and is_stamped and (not is_input(path) or self.context.exact > 1):
                changes[STAMP] = fields.get(STAMP, NOTHING_KNOWN).based_on(stamp)
            if changes:
                self.store(path, fields | changes)
            for held in fields.values() if depths[path] < depth else ():
                new = [each for each in held.objects if each not in depths]
                depths |= dict.fromkeys(new, depths[path] + 1)
                pending += new


def _may_change(key: Key) -> bool:
    return key in (LENGTH, TEXT) or not is_internal(key)


def _unsure(value: Value) -> Value:
    return replace(value, constants=(), text=value.text + OPAQUE * (OPAQUE not in value.text))
