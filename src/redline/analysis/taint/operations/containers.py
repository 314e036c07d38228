"""Lists, maps and other containers."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.analysis.taint import names
from redline.analysis.taint.elements import as_key
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations.functions import access_field, is_member, run_callback
from redline.analysis.taint.project import place_name
from redline.analysis.taint.sources import by_name
from redline.analysis.taint.state import LENGTH
from redline.analysis.taint.strings import as_number
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    NULL,
    Value,
    constant,
    join,
    join_all,
)

NAME = "<name>"
"""The field of a view that holds its name."""
_UNORDERED = ("set", "tree", "priority", "map", "dict", "table", "properties", "parser", "namespace")


def stored(frame: Frame, call: Call, value: Value) -> Value:
    return value.after(frame.note("stored by", call.name)) if value.taints else value


def _new_collection(frame: Frame, call: Call) -> Value:
    is_ordered = not any(word in call.type.written[0].lower() for word in _UNORDERED)
    made = frame.allocate(
        call.type if call.type.is_class else frame.library.collection,
        {LENGTH: constant(0)} if is_ordered else {},
    )
    for source in call.arguments[:1]:
        items = frame.items_of(source)
        if items is not None and is_ordered:
            frame.set_items(made, items)
        elif is_ordered and frame.is_mapping(source):
            frame.mix_in(made, frame.keys(source))
        elif not (source.is_safe or type(source.constant) is int or source.referents):
            frame.copy_fields(made, source)
            frame.shuffle(made)
    for name, value in call.keywords.items():
        frame.write(made, name, value)
    return made


def _appended(frame: Frame, call: Call) -> Value | None:
    """`append(list, ...)` gives a longer list."""
    if not call.arguments:
        return None
    start, *added = call.arguments
    items = [] if start.constant is None else frame.items_of(start) if frame.is_closed(start) else None
    if items is not None and not call.is_spread:
        return frame.new_list([*items, *added])
    return frame.new_bag([frame.elements(start), *added])


def _list_of(frame: Frame, call: Call) -> Value:
    first = call.arguments[0].type if len(call.arguments) == 1 else None
    is_array = first is not None and (
        first.simple_name == "[]" or first.simple_name.endswith(("split", "Values"))
    )
    return call.arguments[0] if is_array else frame.new_list(call.arguments)


def _map_of(frame: Frame, call: Call) -> Value:
    made = frame.allocate(None, {})
    for key, value in zip(call.arguments[::2], call.arguments[1::2], strict=False):
        frame.put(made, key, value)
    return made


def _entry(frame: Frame, call: Call) -> Value | None:
    if len(call.arguments) != 2:
        return None
    key, value = call.arguments
    return _pair(frame, key, value)


def _pair(frame: Frame, key: Value, value: Value) -> Value:
    """An entry of a map, which some languages take apart by name and others by position."""
    return frame.allocate(None, {"key": key, "value": value, 0: key, 1: value, LENGTH: constant(2)})


def _box(frame: Frame, call: Call) -> Value:
    """An object whose `value` is the argument, or what that computes. Other code may change it."""
    held = call.arguments[0] if call.arguments else NOTHING_KNOWN
    held = frame.read(held, "get") if frame.has_field(held, "get") else held
    if held.is_function:
        held = run_callback(frame, held, [])
    return frame.allocate(call.type, {"value": replace(held, constants=None)})


def _name(frame: Frame, call: Call) -> Value:
    """Names the receiver, or a new object. A model, or one key and its value, may follow."""
    named = call.receiver or frame.allocate(call.type, {})
    if call.arguments:
        frame.write(named, NAME, call.arguments[0])
    if len(call.arguments) == 2:
        frame.copy_fields(named, call.arguments[1])
    elif len(call.arguments) == 3:
        frame.put(named, *call.arguments[1:])
    return named


def _add(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or not call.arguments:
        return None
    container, added = call.receiver, list(call.arguments)
    if not frame.is_closed(container) and len(added) == 1:
        # A caller adds it to its own list.
        frame.mix_in(container, stored(frame, call, added[0]))
        return container
    position: object = frame.length_of(container)
    if len(added) == 2 and call.name != "push":
        if not (added[0].is_safe or type(added[0].constant) is int):
            return _put_maybe(frame, call)
        position = added.pop(0).constant
    _insert(frame, container, position, [stored(frame, call, value) for value in added])
    return container


def _add_first(frame: Frame, call: Call) -> Value | None:
    if call.receiver is not None:
        _insert(frame, call.receiver, 0, [stored(frame, call, value) for value in call.arguments])
    return None


def _insert_at(frame: Frame, call: Call) -> Value | None:
    """The element comes before its position."""
    return _add(frame, replace(call, arguments=call.arguments[::-1]))


def _insert(frame: Frame, container: Value, position: object, added: list[Value]) -> None:
    items = frame.items_of(container)
    if items is not None and type(position) is int:
        items[position:position] = added
        frame.set_items(container, items)
        return
    if position is not None:
        frame.shuffle(container)
    # Lengths that differ by path leave the new element at one of several places, but overwrite nothing.
    for place in frame.read(container, LENGTH).constants or ():
        if frame.has_field(container, as_key(place)):
            frame.write(container, as_key(place), replace(join_all(added), inherits=True))
    frame.mix_in(container, join_all(added))


def _add_all(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None:
        return None
    for source in call.arguments:
        items = frame.items_of(source)
        if items is not None:
            _insert(frame, call.receiver, frame.length_of(call.receiver), items)
        elif frame.is_mapping(source) or frame.is_mapping(call.receiver):
            frame.copy_fields(call.receiver, source)
        else:
            frame.mix_in(call.receiver, frame.elements(source))
    for name, value in call.keywords.items():
        frame.write(call.receiver, name, value)
    return call.receiver


def _merge(frame: Frame, call: Call) -> Value | None:
    for source in call.arguments[1:]:
        frame.copy_fields(call.arguments[0], source)
    return call.arguments[0] if call.arguments else None


def _put(frame: Frame, call: Call) -> Value | None:
    if is_member(frame, call.receiver):
        return access_field(frame, call)
    if len(call.operands) < 2 or (frame.library.behaviour(call.type).sinks and call.name != "setAttribute"):
        return None
    container, *keys, value = call.operands
    value = stored(frame, call, value)
    if not keys:
        frame.put(container, constant(0), value)
    elif len(keys) == 2 and _has_sections(container):
        frame.put(container, _section_key(keys[0], keys[1]), value)
    else:
        frame.put(container, keys[0], stored(frame, call, call.operands[2]) if keys[1:] else value)
    return container if not (keys and frame.semantics.has_static_types) else NOTHING_KNOWN


def _put_chained(frame: Frame, call: Call) -> Value | None:
    return _put(frame, call) and call.receiver


def _has_sections(container: Value) -> bool:
    return container.type is not None and container.type.simple_name.endswith("Parser")


def _section_key(section: Value, option: Value) -> Value:
    """The key of a setting that is named in two steps, as in an INI file."""
    is_known = section.is_constant and option.is_constant
    return constant(f"{section.constant}.{option.constant}") if is_known else NOTHING_KNOWN


def _put_maybe(frame: Frame, call: Call) -> Value | None:
    if len(call.operands) < 2:
        return None
    container, key, *rest = call.operands
    value = rest[0] if rest else key
    if value.is_function:
        value = run_callback(frame, value, [key, frame.get(container, key)])
    value = join(frame.get(container, key), stored(frame, call, value))
    if rest and type(key.constant) is not int:
        frame.put(container, key, value)
    else:
        frame.mix_in(container, value)
    return container if call.name == "insert" else value


def _get(frame: Frame, call: Call) -> Value | None:
    if is_member(frame, call.receiver):
        return access_field(frame, call)
    if not call.operands or any(each.is_function for each in call.arguments) or _is_request(frame, call):
        return None
    container, *rest = call.operands
    if not rest:
        return frame.elements(container) if call.receiver else None
    key = rest[0]
    if call.name == "getattr":
        if not isinstance(key.constant, str):
            return frame.elements(container)
        return join_all([frame.read_member(container, key.constant), *rest[1:]])
    if len(rest) == 2 and _has_sections(container):
        return frame.get(container, _section_key(*rest))
    value = frame.get(container, key, f"@{frame.line}")
    if value.type is None and not value.is_fixed and not value.referents and not frame.is_closed(container):
        value = replace(value, type=call.type)
    if isinstance(key.constant, str):
        value = by_name(frame, key.constant, value)
    defaults = [*rest[1:], *(each for name, each in call.keywords.items() if name in ("default", "fallback"))]
    converter = call.keywords.get("type") or next(iter(rest[2:]), None)
    if converter is not None and converter.is_safe and converter.referents:
        return as_number(frame, value.taints)
    # A key that may be missing gives null, so what was found is never certain.
    return join_all([value, *defaults]) if defaults or key.is_constant else join(value, NULL)


def _is_request(frame: Frame, call: Call) -> bool:
    """`client.get(url)` shares its name with a map's method."""
    return any(not sink.when for sink in frame.library.behaviour(call.type).sinks)


def _get_setting(frame: Frame, call: Call) -> Value | None:
    """A property's value in the repository's files is a good guess, but deployments may change it."""
    key = call.arguments[0].constant if call.arguments else None
    if call.receiver is None or not isinstance(key, str):
        return _get(frame, call)
    value = frame.get(call.receiver, call.arguments[0])
    if value.is_constant or value.taints:
        return value
    defaults = [each.text for each in call.arguments[1:2]]
    text = names.setting(frame.project, key) or next(iter(defaults), value.text)
    return replace(value, constants=None, text=text, type=frame.library.text)


def _remove(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None:
        return None
    if not call.arguments:
        return _take(-1 if call.name == "pop" else 0)(frame, call)
    container, key = call.receiver, call.arguments[0]
    if type(key.constant) is int and frame.items_of(container) is not None:
        return _take(key.constant)(frame, call)
    value = frame.get(container, key)
    if (
        key.is_constant
        and any(key.constant in frame.fields(each) for each in container.objects)
        and type(key.constant) is str
    ):
        frame.write(container, key.constant, NULL)
    else:
        frame.shuffle(container)
    return value


def _take(position: int, removes: bool = True) -> Callable[[Frame, Call], Value | None]:
    def take(frame: Frame, call: Call) -> Value | None:
        if call.receiver is None or (call.arguments and not removes):
            return _get(frame, call)
        items = frame.items_of(call.receiver)
        if items is None or not -len(items) <= position < len(items):
            value = frame.elements(call.receiver, f"@{frame.line}")
            if removes:
                frame.shuffle(call.receiver)
            return value
        value = items.pop(position)
        if removes:
            frame.set_items(call.receiver, items)
        return value

    return take


def _element(frame: Frame, call: Call) -> Value | None:
    if not call.operands:
        return None
    container, *fallbacks = call.operands
    defaults = [run_callback(frame, each, []) if each.is_function else each for each in fallbacks]
    # An iterator gives another element each time, so checking one says nothing of the next.
    element = frame.elements(container, f"@{frame.line}" if call.name.startswith("next") else "")
    return join_all([element, *defaults]) if call.name != "orElseThrow" else element


def _keys(frame: Frame, call: Call) -> Value | None:
    return frame.new_bag([frame.keys(call.operands[0])]) if call.operands else None


def _values(frame: Frame, call: Call) -> Value | None:
    is_plain = len(call.operands) == 1 and not call.keywords
    return frame.new_bag([frame.elements(call.operands[0])]) if is_plain else None


def _entries(frame: Frame, call: Call) -> Value | None:
    if not call.operands:
        return None
    return frame.new_bag([_pair(frame, frame.keys(call.operands[0]), frame.elements(call.operands[0]))])


def _enumerate(frame: Frame, call: Call) -> Value | None:
    if not call.arguments:
        return None
    pair = frame.new_list([as_number(frame, ()), frame.elements(call.arguments[0])])
    return frame.new_bag([pair])


def _zip(frame: Frame, call: Call) -> Value:
    row = frame.new_list([frame.elements(each) for each in call.arguments])
    return frame.new_bag([row])


def _from_entries(frame: Frame, call: Call) -> Value | None:
    """A map out of pairs, or out of another map."""
    source = call.arguments[0] if call.arguments else NOTHING_KNOWN
    pairs = frame.items_of(source) or [frame.elements(source)]
    if not all(frame.length_of(pair) == 2 for pair in pairs) or frame.is_mapping(source):
        return _new_collection(frame, call)
    made = frame.allocate(None, {})
    for pair in pairs:
        frame.put(made, frame.read(pair, 0), frame.read(pair, 1))
    return made


def _size(frame: Frame, call: Call) -> Value:
    subject = call.operands[0] if call.operands else NOTHING_KNOWN
    length = len(subject.constant) if isinstance(subject.constant, str) else frame.length_of(subject)
    return (
        as_number(frame, ()).based_on(frame.read(subject, LENGTH).basis)
        if length is None
        else constant(length)
    )


def _reset(frame: Frame, call: Call) -> Value | None:
    is_whole = not call.arguments or call.arguments[0].constant == 0
    if call.receiver is not None and len(call.receiver.objects) == 1 and is_whole:
        frame.set_items(call.receiver, [])
    return NOTHING_KNOWN


def _properties(frame: Frame, call: Call) -> Value:
    """What a component's parent gives it."""
    return frame.read(frame.statics, place_name(frame.function.path, "<properties>"))


def _model(frame: Frame, call: Call) -> Value:
    """One of those, as a box. It may also be taken apart into the box and its modifiers."""
    name = next((each.constant for each in call.arguments if isinstance(each.constant, str)), "modelValue")
    value = frame.read(_properties(frame, call), name)
    return frame.allocate(None, {"value": value, 0: frame.allocate(None, {"value": value})})


def _combined(frame: Frame, call: Call) -> Value:
    """A new collection of the receiver's elements, and of each argument or its elements."""
    given = [part for each in call.arguments for part in (each, frame.elements(each))]
    return frame.new_bag([frame.elements(call.receiver or NOTHING_KNOWN), *given])


def _same(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or call.receiver.referents:
        return next(iter(call.arguments), None)
    if call.name not in ("copy", "clone") or not frame.is_closed(call.receiver):
        return call.receiver
    copy = frame.allocate(call.receiver.type, frame.fields(call.receiver.objects[0]))
    return replace(copy, classes=call.receiver.classes) if len(call.receiver.objects) == 1 else call.receiver


def _reorder(frame: Frame, call: Call) -> Value | None:
    if not call.operands:
        return None
    container = call.operands[0]
    for added in call.arguments[2:] if call.name == "splice" else ():
        frame.mix_in(container, added)
    frame.shuffle(container)
    return container if not container.is_function else None


OPERATIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    "new-collection": _new_collection,
    "list-of": _list_of,
    "appended": _appended,
    "empty": lambda frame, call: frame.new_bag([]),
    "map-of": _map_of,
    "entry": _entry,
    "box": _box,
    "properties": _properties,
    "model": _model,
    "combined": _combined,
    "name": _name,
    "zip": _zip,
    "from-entries": _from_entries,
    "add": _add,
    "add-first": _add_first,
    "insert-at": _insert_at,
    "add-all": _add_all,
    "merge": _merge,
    "put": _put,
    "put-chained": _put_chained,
    "put-maybe": _put_maybe,
    "get": _get,
    "get-setting": _get_setting,
    "remove": _remove,
    "first": _take(0, removes=False),
    "last": _take(-1, removes=False),
    "take-first": _take(0),
    "take-last": _take(-1),
    "element": _element,
    "keys": _keys,
    "values": _values,
    "entries": _entries,
    "enumerate": _enumerate,
    "size": _size,
    "reset": _reset,
    "same": _same,
    "reorder": _reorder,
}
