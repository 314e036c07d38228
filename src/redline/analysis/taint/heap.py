"""Reading and writing the fields and elements of objects.

An object is a path. One that starts with a number was made in this routine; one that starts with a name is
an input, whose unwritten fields are inputs too.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from redline.analysis.taint.library import Library
from redline.analysis.taint.state import (
    CLOSED,
    INTERNAL,
    KEYS,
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
from redline.analysis.taint.summary import CONSTANT, Context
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
    FIXED,
    INITIAL,
    NOTHING_KNOWN,
    OPAQUE,
    Type,
    Value,
    constant,
    join,
    join_all,
)

_MAX_ITEMS = 64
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

    def new_list(self, items: Sequence[Value]) -> Value:
        if len(items) > _MAX_ITEMS:
            return self.new_bag(items)
        return self.allocate(
            self.library.collection, {LENGTH: constant(len(items)), **dict(enumerate(items))}
        )

    def new_bag(self, items: Sequence[Value]) -> Value:
        """A collection whose order is not known."""
        return self.allocate(self.library.collection, {ANY: join_all(items)} if items else {})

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
        kinds = kinds_of(self.contents(value))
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

    def elements(self, container: Value, label: str = "") -> Value:
        """Any of its elements, or characters. `label` tells one that is drawn from another."""
        held: list[Value] = []
        element = element_type(container.type, self.library)
        for path in container.objects:
            fields = self.fields(path)
            held += [replace(each, inherits=False) for key, each in fields.items() if not is_internal(key)]
            held += [Value(fields[TEXT].taints)] if TEXT in fields else []
            modelled = [
                each for model in self._models_of(path) for key, each in model.items() if not is_internal(key)
            ]
            basis = container.basis | (fields[STAMP].basis if STAMP in fields else 0)
            child = child_of(path, ANY)
            if modelled:
                held.append(self._adopted(join_all(modelled), child))
            elif is_input(path):
                held.append(self._as_input(child, Value(type=element), basis & self.unknowns.calls))
            elif CLOSED not in fields:
                held.append(Value(type=element, objects=(child,), basis=basis))
        if taints := self._below(container, ANY, label):
            held.append(Value(taints, type=element))
        if not container.objects and not taints:
            characters = {each for text in container.texts for each in text if len(text) < _MAX_ITEMS}
            drawn = tuple(sorted(characters)) if container.is_fixed else None
            return Value(constants=drawn, type=element, basis=container.basis)
        found = self.pruned(join_all(held, FIXED))
        found = found if found.type or found.referents else replace(found, type=element)
        return (
            found.keeping(self.kinds.any_type)
            if element and element.is_safe
            else found.without(self.state.cleared)
        )

    def keys(self, container: Value) -> Value:
        held = []
        for path in container.objects:
            for fields in (self.fields(path), *self._models_of(path)):
                held += [constant(key) for key in fields if key != ANY and not is_internal(key)]
                held += [replace(fields[KEYS], inherits=False)] if KEYS in fields else []
            if CLOSED not in self.fields(path) and path not in self._modelled:
                child = child_of(path, KEYS)
                basis = self.unknowns.of_input(child) if is_input(path) else container.basis
                held.append(Value(objects=(child,) if is_input(path) else (), basis=basis))
        if taints := self._below(container, KEYS):
            held.append(Value(taints))
        return join_all(held, FIXED if container.objects else NOTHING_KNOWN).without(self.state.cleared)

    def get(self, container: Value, key: Value, label: str = "") -> Value:
        if not key.constants or len(key.constants) > 4:
            return self.elements(container, label)
        found = []
        for each in key.constants:
            if type(each) is int and each < 0:
                length = self.length_of(container)
                found.append(
                    self.elements(container, str(each))
                    if length is None
                    else self.read(container, length + each)
                )
            else:
                found.append(
                    self.read(container, as_key(each), Value(type=element_type(container.type, self.library)))
                )
        return join_all(found)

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

    def put(self, container: Value, key: Value, value: Value) -> None:
        if key.is_constant and not (type(key.constant) is int and key.constant < 0):
            self.write(container, as_key(key.constant), value)
            return
        self._note_write(container, join(key, value))
        # Only its data may end up under another key, or every field would come to hold every object.
        stray = replace(
            self._stray(value), objects=(), taints=only(self.contents(value), ~self.kinds.verbatim)
        )
        for path in container.objects:
            fields = {
                name: held if is_internal(name) else self.pruned(join(held, stray))
                for name, held in self.fields(path).items()
            }
            fields[ANY] = join(fields.get(ANY, value), value)
            if not key.is_safe:
                fields[KEYS] = join(fields.get(KEYS, key), key)
            self.store(path, fields)

    def mix_in(self, container: Value, value: Value) -> None:
        """Adds an element at a place that is not known."""
        self._note_write(container, value)
        for path in container.objects:
            fields = self.fields(path)
            unknown_length = {LENGTH: FIXED} if LENGTH in fields or is_input(path) else {}
            self.store(path, fields | unknown_length | {ANY: join(fields.get(ANY, value), value)})

    def write_anywhere(self, target: Value, value: Value) -> None:
        self.put(target, Value(type=self.library.number), value)

    def copy_fields(self, target: Value, source: Value) -> None:
        is_open = (
            bool(source.taints)
            or not self.is_closed(source)
            or any(ANY in self.fields(p) for p in source.objects)
        )
        if is_open and not source.is_fixed:
            rest = replace(
                source, objects=tuple([path for path in source.objects if CLOSED not in self.fields(path)])
            )
            held = [self.fields(path)[ANY] for path in source.objects if ANY in self.fields(path)]
            held += [Value(self._below(rest, ANY), basis=source.basis)]
            self.put(target, self.keys(source), join_all(held))
        for path in source.objects:
            for fields in (*self._models_of(path), self.fields(path)):
                for key in [key for key in fields if key != ANY and not is_internal(key)]:
                    held_there = self.read(source, key)
                    self.write(target, key, replace(held_there, inherits=len(source.objects) > 1))

    def is_closed(self, value: Value) -> bool:
        return bool(value.objects) and all(CLOSED in self.fields(path) for path in value.objects)

    def has_field(self, value: Value, key: Key) -> bool:
        return any(
            key in self.fields(path) or any(key in each for each in self._models_of(path))
            for path in value.objects
        )

    def is_mapping(self, value: Value) -> bool:
        named = (key for path in value.objects for key in self.fields(path) if type(key) is str)
        return any(key == KEYS or not (key == ANY or is_internal(key)) for key in named)

    def length_of(self, container: Value) -> int | None:
        if not container.objects:
            return None
        length = self.read(container, LENGTH).constant
        return length if type(length) is int else None

    def items_of(self, container: Value, aspects: int = CONSTANT) -> list[Value] | None:
        """Its elements in order, if their number is known. A caller is asked for that of an input."""
        if not container.objects:
            return None
        length = self.read(container, LENGTH)
        if type(length.constant) is not int:
            self.unknowns.want(length.basis, aspects)
            return None
        return [self.read(container, position) for position in range(length.constant)]

    def set_items(self, container: Value, items: Sequence[Value]) -> None:
        if not self.is_single(container) or len(items) > _MAX_ITEMS:
            self.shuffle(container)
            return self.mix_in(container, join_all(items, FIXED))
        path = container.objects[0]
        kept = {
            key: held for key, held in self.fields(path).items() if key == CLOSED or str(key).startswith(MARK)
        }
        kept[LENGTH] = constant(len(items))
        kept.update(enumerate(items))
        return self.store(path, kept)

    def shuffle(self, container: Value) -> None:
        """Forgets where in a list each element is."""
        for path in container.objects:
            fields = self.fields(path)
            held = [each for key, each in fields.items() if type(key) is int or key == ANY]
            if held or LENGTH in fields:
                rest = {key: each for key, each in fields.items() if type(key) is not int}
                self.store(path, rest | {LENGTH: FIXED} | ({ANY: join_all(held)} if held else {}))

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
        for path in value.objects:
            if is_input(path):
                self.touched[path] = None
            fields = self.fields(path)
            changes = {
                key: _unsure(held) for key, held in fields.items() if held.constants and _may_change(key)
            }
            is_stamped = stamp and (CLOSED in fields or (value.type is not None and value.type.is_known))
            if is_stamped and (not is_input(path) or self.context.exact > 1):
                changes[STAMP] = fields.get(STAMP, NOTHING_KNOWN).based_on(stamp)
            if changes:
                self.store(path, fields | changes)
            for held in fields.values() if depth else ():
                if held.objects:
                    self.touch(held, 0, depth - 1)


def _may_change(key: Key) -> bool:
    return key in (LENGTH, TEXT) or not is_internal(key)


def _unsure(value: Value) -> Value:
    return replace(value, constants=(), text=value.text + OPAQUE * (OPAQUE not in value.text))


def as_key(value: object) -> Key:
    return value if type(value) is int or type(value) is str else str(value)


def element_type(container: Type | None, library: Library) -> Type | None:
    if container is None or container.is_text:
        return container
    element = container.arguments[-1] if container.arguments else None
    return None if element == library.unknown else element
