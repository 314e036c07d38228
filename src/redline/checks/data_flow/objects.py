"""Reading and writing the fields, keys and elements of objects."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.library import Symbol
from redline.checks.data_flow.state import ANY, KEYS, LENGTH, NEW, TEXT, Fields, is_bookkeeping
from redline.checks.data_flow.taints import ELEMENT, Taints, merge, only
from redline.checks.data_flow.values import (
    FIXED,
    NOTHING_KNOWN,
    OPAQUE,
    SOME_CONSTANT,
    UNKNOWN,
    Choices,
    ObjectId,
    Value,
    constant,
    join,
    join_all,
)

MAX_ELEMENTS = 32
"""A longer list is kept as one element that stands for all."""
_MAX_FIELDS = 200
_MAX_DEPTH = 8


def typed(frame: Frame, value: Value, symbol: Symbol | None) -> Value:
    """`value` as held by something declared as `symbol`."""
    known = value.symbol
    if symbol is None or symbol is known:
        return value
    if symbol.is_safe:
        # Only Java enforces what it declares.
        if value.taints and (frame.language != "java" or known is frame.library.character_code):
            return value
        text = value.text if value.is_safe else OPAQUE
        return Value(
            only(value.taints, frame.kinds.any_type), value.constant, text, symbol, truth=value.truth
        )
    if known is not None and not symbol.is_text and _says_more(known, symbol):
        return value
    if symbol.is_text and frame.language == "java":
        fixed = SOME_CONSTANT if value.is_safe and value.constant is UNKNOWN else value.constant
        return Value(frame.state.contents(value), fixed, value.text, symbol, truth=value.truth)
    referents = () if value.is_namespace and not value.objects else value.referents
    return replace(value, symbol=symbol, referents=referents)


def _says_more(known: Symbol, declared: Symbol) -> bool:
    if declared.declared is not None:
        return known.declared is not None
    return known.is_known or known.simple_name[:1] == "<" or (known.is_class and not declared.arguments)


def read(frame: Frame, owner: Value, key: Hashable, unwritten: Value = NOTHING_KNOWN) -> Value:
    """A field or the value under a key. `unwritten` is what is known of it if the heap does not say."""
    stored = None
    is_inherited = not owner.objects
    for object_id in owner.objects:
        fields = frame.state.fields(object_id)
        value = fields.get(key)
        if value is None or value.inherits:
            is_inherited = is_inherited or NEW not in fields or bool(owner.taints)
            if ANY in fields:
                unplaced = _guessed_at(frame, key, fields[ANY])
                value = unplaced if value is None else join(value, unplaced)
        if value is not None:
            stored = value if stored is None else join(stored, value)
    if stored is not None and stored.inherits:
        stored = replace(stored, inherits=False, constant=SOME_CONSTANT if stored.is_fixed else UNKNOWN)
    if stored is not None and not is_inherited:
        return stored
    original = _original(frame, owner, key, unwritten)
    return (
        original
        if stored is None
        else replace(join(original, stored), classes=stored.classes or original.classes)
    )


def _guessed_at(frame: Frame, key: Hashable, value: Value) -> Value:
    """What may be under a name. An attacker may choose the name; a secret or a random number does not."""
    if type(key) is not str:
        return value
    inside = frame.state.contents(value) if value.objects else ()
    if inside and not only(inside, frame.kinds.injections):
        return NOTHING_KNOWN
    return value.keeping(frame.kinds.injections)


def _original(frame: Frame, owner: Value, key: Hashable, unwritten: Value) -> Value:
    symbol = unwritten.symbol
    taints = unwritten.taints
    if owner.taints:
        inherited = frame.derive(owner.taints, str(key))
        if frame.language != "java" and type(key) is str and key not in (ELEMENT, TEXT):
            inherited = only(inherited, frame.kinds.injections)
        taints = merge(taints, only(inherited, frame.kinds.any_type) if unwritten.is_safe else inherited)
    objects = unwritten.objects
    if not objects and not (symbol is not None and symbol.is_scalar):
        objects = tuple([(object_id, key) for object_id in owner.objects if _depth(object_id) < _MAX_DEPTH])
    known = UNKNOWN if taints else unwritten.constant
    return Value(taints, known, unwritten.text, symbol, objects, unwritten.classes, unwritten.referents)


def _depth(object_id: ObjectId) -> int:
    return 1 + _depth(object_id[0]) if type(object_id) is tuple else 0


def write(frame: Frame, owner: Value, key: Hashable, value: Value) -> None:
    for object_id in owner.objects:
        fields = frame.state.fields(object_id)
        if key not in fields and len(fields) >= _MAX_FIELDS:
            frame.state.store(object_id, _with_any(fields, value))
        elif len(owner.objects) == 1:
            frame.state.store(object_id, {**fields, key: value})
        else:
            either = join(fields[key], value) if key in fields else replace(value, inherits=True)
            frame.state.store(object_id, {**fields, key: either})


def write_anywhere(frame: Frame, owner: Value, value: Value, key: Value | None = None) -> None:
    """Stores `value` under a key that is not known, so any existing one may have been overwritten."""
    for object_id in owner.objects:
        fields = frame.state.fields(object_id)
        changed = {
            name: old if is_bookkeeping(name) else join(old, _guessed_at(frame, name, value))
            for name, old in fields.items()
        }
        if key is not None:
            changed[KEYS] = join(changed[KEYS], key) if KEYS in changed else key
        frame.state.store(object_id, _with_any(changed, value))


def mix_in(frame: Frame, owner: Value, value: Value) -> None:
    """Adds `value` to what an object holds, at no particular place."""
    for object_id in owner.objects:
        fields = _with_any(frame.state.fields(object_id), value)
        fields.pop(LENGTH, None)
        frame.state.store(object_id, fields)


def _with_any(fields: Fields, value: Value) -> dict[Hashable, Value]:
    return {**fields, ANY: join(fields[ANY], value) if ANY in fields else value}


def element_symbol(container: Value) -> Symbol | None:
    symbol = container.symbol
    if symbol is None or symbol.is_text:
        return symbol
    element = symbol.arguments[-1] if symbol.arguments else None
    return None if element is symbol.library.unknown else element


def elements(frame: Frame, container: Value) -> Value:
    """Any of the values in a list, a map, a stream or a wrapper."""
    if isinstance(container.constant, str) and 1 < len(set(container.constant)) <= MAX_ELEMENTS:
        return Value(constant=Choices(frozenset(container.constant)))
    stored = [
        replace(value, inherits=False) if value.inherits else value
        for object_id in container.objects
        for key, value in frame.state.fields(object_id).items()
        if not is_bookkeeping(key)
    ]
    if stored and not container.taints and is_fully_known(frame, container):
        return join_all(stored)
    unwritten = Value(
        constant=SOME_CONSTANT if container.is_fixed else UNKNOWN, symbol=element_symbol(container)
    )
    return join_all([_original(frame, container, ELEMENT, unwritten), *stored])


def keys(frame: Frame, container: Value) -> Value:
    found = [Value(frame.derive(container.taints, "key"))] if not is_fully_known(frame, container) else []
    for object_id in container.objects:
        for key, value in frame.state.fields(object_id).items():
            if key == KEYS:
                found.append(value)
            elif key != ANY and not is_bookkeeping(key):
                found.append(constant(key))
    return join_all(found)


def is_fully_known(frame: Frame, value: Value) -> bool:
    return (
        bool(value.objects)
        and not value.taints
        and all(NEW in frame.state.fields(object_id) for object_id in value.objects)
    )


def is_mapping(frame: Frame, value: Value) -> bool:
    fields = [frame.state.fields(object_id) for object_id in value.objects]
    return any(key == KEYS or (type(key) is str and key[:1] != "#") for each in fields for key in each)


def get(frame: Frame, container: Value, key: Value) -> Value:
    """`container[key]`."""
    if key.is_constant and key.constant is not None:
        position = key.constant
        if type(position) is int and position < 0:
            length = length_of(frame, container)
            if length is None:
                return elements(frame, container)
            position += length
        return read(frame, container, position, Value(symbol=element_symbol(container)))
    if key.possibilities:
        return join_all(read(frame, container, each) for each in sorted(key.possibilities, key=repr))
    return picked_by(frame, elements(frame, container), key.taints)


def picked_by(frame: Frame, value: Value, selector: Taints) -> Value:
    """A character picked from an alphabet is as predictable as the number that picked it."""
    inherited = only(selector, frame.kinds.any_type) if selector else ()
    return replace(value, taints=merge(value.taints, inherited), constant=UNKNOWN) if inherited else value


def put(frame: Frame, container: Value, key: Value, value: Value) -> None:
    """`container[key] = value`."""
    if not key.is_constant or (type(key.constant) is int and key.constant < 0):
        write_anywhere(frame, container, value, key)
        return
    length = length_of(frame, container)
    if length is not None and type(key.constant) is int and key.constant >= length:
        write(frame, container, LENGTH, constant(key.constant + 1))
    write(frame, container, key.constant, value)


def length_of(frame: Frame, container: Value) -> int | None:
    if len(container.objects) != 1:
        return None
    length = frame.state.fields(container.objects[0]).get(LENGTH)
    return length.constant if length and type(length.constant) is int and not length.inherits else None


def items_of(frame: Frame, container: Value) -> list[Value] | None:
    """The elements of a list in order, if their number is known."""
    length = length_of(frame, container)
    if length is None or length > MAX_ELEMENTS or container.taints or is_mapping(frame, container):
        return None
    return [read(frame, container, position) for position in range(length)]


def set_items(frame: Frame, container: Value, items: Sequence[Value]) -> None:
    frame.state.store(container.objects[0], {NEW: FIXED, **_list_fields(items)})


def new_list(frame: Frame, items: Sequence[Value]) -> Value:
    return frame.allocate(frame.library.collection, _list_fields(items))


def new_bag(frame: Frame, items: Iterable[Value]) -> Value:
    """A collection of any number of these, in any order."""
    return frame.allocate(frame.library.collection, {ANY: join_all(items)})


def other_keywords(frame: Frame, keywords: Mapping[str, Value], taken: Collection[str]) -> Value:
    """What `**options` gathers."""
    others: dict[Hashable, Value] = {key: each for key, each in keywords.items() if key not in taken}
    return keywords.get("**") or frame.allocate(None, others)


def _list_fields(items: Sequence[Value]) -> dict[Hashable, Value]:
    if len(items) > MAX_ELEMENTS:
        return {ANY: join_all(items)}
    return {LENGTH: constant(len(items)), **dict(enumerate(items))}


def shuffle(frame: Frame, container: Value) -> None:
    """Forgets which element is where."""
    for object_id in container.objects:
        fields = frame.state.fields(object_id)
        if moved := [value for key, value in fields.items() if type(key) is int]:
            kept = {key: value for key, value in fields.items() if type(key) is not int and key != LENGTH}
            frame.state.store(object_id, _with_any(kept, join_all(moved)))


def copy_fields(frame: Frame, target: Value, source: Value) -> None:
    """Puts everything that `source` has into `target`, under the same keys."""
    if source.taints:
        write_anywhere(frame, target, Value(frame.derive(source.taints, ELEMENT)), Value(source.taints))
    elif not is_fully_known(frame, source):
        mix_in(frame, target, NOTHING_KNOWN)
    for object_id in source.objects:
        for key, value in frame.state.fields(object_id).items():
            if key == ANY:
                write_anywhere(frame, target, value)
            elif key == KEYS or not is_bookkeeping(key):
                is_certain = len(source.objects) == 1 and not value.inherits
                write(frame, target, key, value if is_certain else join(read(frame, target, key), value))


def fields_upward(frame: Frame, value: Value) -> list[Fields]:
    """What is known of the object, and of those that it was got from."""
    found = []
    for object_id in value.objects:
        while True:
            if fields := frame.state.fields(object_id):
                found.append(fields)
            if type(object_id) is not tuple:
                break
            object_id = object_id[0]
    return found


def mark_of(frame: Frame, value: Value, mark: str) -> Value | None:
    return next((fields[mark] for fields in fields_upward(frame, value) if mark in fields), None)
