"""The elements and keys of lists, sets and maps in the heap."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from redline.analysis.taint.heap import Heap, child_of, is_input, is_internal
from redline.analysis.taint.library import Library
from redline.analysis.taint.state import (
    CLOSED,
    KEYS,
    LENGTH,
    MARK,
    STAMP,
    TEXT,
)
from redline.analysis.taint.summary import CONSTANT
from redline.analysis.taint.taints import (
    ANY,
    Key,
    only,
)
from redline.analysis.taint.values import (
    FIXED,
    NOTHING_KNOWN,
    Type,
    Value,
    constant,
    join,
    join_all,
)

_MAX_ITEMS = 64


class Collections(Heap):
    def new_list(self, items: Sequence[Value]) -> Value:
        if len(items) > _MAX_ITEMS:
            return self.new_bag(items)
        return self.allocate(
            self.library.collection, {LENGTH: constant(len(items)), **dict(enumerate(items))}
        )

    def new_bag(self, items: Sequence[Value]) -> Value:
        """A collection whose order is not known."""
        return self.allocate(self.library.collection, {ANY: join_all(items)} if items else {})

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


def as_key(value: object) -> Key:
    return value if type(value) is int or type(value) is str else str(value)


def element_type(container: Type | None, library: Library) -> Type | None:
    if container is None or container.is_text:
        return container
    element = container.arguments[-1] if container.arguments else None
    return None if element == library.unknown else element
