"""Lists, maps and other containers."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.checks.data_flow import objects, sources
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.operations.functions import access_field, is_member, run_callback
from redline.checks.data_flow.state import LENGTH, NAME
from redline.checks.data_flow.strings import as_number
from redline.checks.data_flow.taints import ELEMENT, Taint
from redline.checks.data_flow.values import NOTHING_KNOWN, NULL, UNKNOWN, Value, constant, join, join_all

_SETTING = 2
_UNORDERED = ("set", "tree", "priority", "map", "dict", "table", "properties", "parser", "namespace")


def stored(frame: Frame, call: Invocation, value: Value) -> Value:
    return value.after(frame.step(call.line, f"stored by `{call.name}`")) if value.taints else value


def _new_collection(frame: Frame, call: Invocation) -> Value:
    is_ordered = not any(word in call.symbol.written[0].lower() for word in _UNORDERED)
    made = frame.allocate(
        call.symbol if call.symbol.is_class else frame.library.collection,
        {LENGTH: constant(0)} if is_ordered else {},
    )
    for source in call.arguments[:1]:
        items = objects.items_of(frame, source)
        if items is not None and is_ordered:
            objects.set_items(frame, made, items)
        elif is_ordered and objects.is_mapping(frame, source):
            objects.mix_in(frame, made, objects.keys(frame, source))
        elif not (source.is_safe or type(source.constant) is int or source.referents):
            objects.copy_fields(frame, made, source)
            objects.shuffle(frame, made)
    for name, value in call.keywords.items():
        objects.write(frame, made, name, value)
    return made


def _list_of(frame: Frame, call: Invocation) -> Value:
    first = call.arguments[0].symbol if len(call.arguments) == 1 else None
    is_array = first is not None and (
        first.simple_name == "[]" or first.simple_name.endswith(("split", "Values"))
    )
    return call.arguments[0] if is_array else objects.new_list(frame, call.arguments)


def _map_of(frame: Frame, call: Invocation) -> Value:
    made = frame.allocate(None, {})
    for key, value in zip(call.arguments[::2], call.arguments[1::2], strict=False):
        objects.put(frame, made, key, value)
    return made


def _entry(frame: Frame, call: Invocation) -> Value | None:
    if len(call.arguments) != 2:
        return None
    key, value = call.arguments
    return _java_entry(frame, key, value)


def _java_entry(frame: Frame, key: Value, value: Value) -> Value:
    return frame.allocate(None, {"key": key, "value": value})


def _box(frame: Frame, call: Invocation) -> Value:
    """An object whose `value` is the argument, or what that computes. Other code may change it."""
    held = call.arguments[0] if call.arguments else NOTHING_KNOWN
    if held.is_function:
        held = run_callback(frame, held, [], call)
    return frame.allocate(call.symbol, {"value": replace(held, constant=UNKNOWN)})


def _name(frame: Frame, call: Invocation) -> Value:
    """Names the receiver, or a new object. A model, or one key and its value, may follow."""
    named = call.receiver or frame.allocate(call.symbol, {})
    if call.arguments:
        objects.write(frame, named, NAME, call.arguments[0])
    if len(call.arguments) == 2:
        objects.copy_fields(frame, named, call.arguments[1])
    elif len(call.arguments) == 3:
        objects.put(frame, named, *call.arguments[1:])
    return named


def _add(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or not call.arguments:
        return None
    container, added = call.receiver, list(call.arguments)
    position: object = objects.length_of(frame, container)
    if len(added) == 2 and frame.language != "javascript":
        if not (added[0].is_safe or type(added[0].constant) is int):
            return _put_maybe(frame, call)
        position = added.pop(0).constant
    _insert(frame, container, position, [stored(frame, call, value) for value in added])
    return container


def _add_first(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is not None:
        _insert(frame, call.receiver, 0, [stored(frame, call, value) for value in call.arguments])
    return None


def _insert_at(frame: Frame, call: Invocation) -> Value | None:
    """The element comes before its position."""
    return _add(frame, replace(call, arguments=call.arguments[::-1]))


def _insert(frame: Frame, container: Value, position: object, added: list[Value]) -> None:
    items = objects.items_of(frame, container)
    if items is not None and type(position) is int:
        items[position:position] = added
        objects.set_items(frame, container, items)
        return
    if position is not None:
        objects.shuffle(frame, container)
    # Lengths that differ by path leave the new element at one of several places, but overwrite nothing.
    for object_id in container.objects:
        length = frame.state.fields(object_id).get(LENGTH)
        for place in sorted(map(str, length.possibilities)) if length else ():
            old = frame.state.fields(object_id).get(int(place))
            if old is not None:
                objects.write(frame, Value(objects=(object_id,)), int(place), join_all([old, *added]))
    objects.mix_in(frame, container, join_all(added))


def _add_all(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None:
        return None
    for source in call.arguments:
        items = objects.items_of(frame, source)
        if items is not None:
            _insert(frame, call.receiver, objects.length_of(frame, call.receiver), items)
        elif objects.is_mapping(frame, source) or objects.is_mapping(frame, call.receiver):
            objects.copy_fields(frame, call.receiver, source)
        else:
            objects.mix_in(frame, call.receiver, objects.elements(frame, source))
    for name, value in call.keywords.items():
        objects.write(frame, call.receiver, name, value)
    return call.receiver


def _merge(frame: Frame, call: Invocation) -> Value | None:
    for source in call.arguments[1:]:
        objects.copy_fields(frame, call.arguments[0], source)
    return call.arguments[0] if call.arguments else None


def _put(frame: Frame, call: Invocation) -> Value | None:
    if is_member(frame, call.receiver):
        return access_field(frame, call)
    if len(call.operands) < 2 or (call.symbol.behaviour.sinks and call.name != "setAttribute"):
        return None
    container, *keys, value = call.operands
    value = stored(frame, call, value)
    if not keys:
        objects.put(frame, container, constant(0), value)
    elif len(keys) == _SETTING and frame.language == "python":
        objects.put(frame, container, _section_key(keys[0], keys[1]), value)
    else:
        objects.put(frame, container, keys[0], stored(frame, call, call.operands[2]) if keys[1:] else value)
    return container if frame.language == "javascript" or not keys else NOTHING_KNOWN


def _section_key(section: Value, option: Value) -> Value:
    """The key of a setting that is named in two steps, as in an INI file."""
    is_known = section.is_constant and option.is_constant
    return constant(f"{section.constant}.{option.constant}") if is_known else NOTHING_KNOWN


def _put_maybe(frame: Frame, call: Invocation) -> Value | None:
    if len(call.operands) < 2:
        return None
    container, key, *rest = call.operands
    value = rest[0] if rest else key
    if value.is_function:
        value = run_callback(frame, value, [key, objects.get(frame, container, key)], call)
    value = join(objects.get(frame, container, key), stored(frame, call, value))
    if rest and type(key.constant) is not int:
        objects.put(frame, container, key, value)
    else:
        objects.mix_in(frame, container, value)
    return container if call.name == "insert" else value


def _get(frame: Frame, call: Invocation) -> Value | None:
    if is_member(frame, call.receiver):
        return access_field(frame, call)
    if not call.operands or any(each.is_function for each in call.arguments) or _is_request(frame, call):
        return None
    container, *rest = call.operands
    if not rest:
        return objects.elements(frame, container) if call.receiver else None
    key = rest[0]
    if call.name == "getattr":
        if not isinstance(key.constant, str):
            return objects.elements(frame, container)
        return join_all([frame.read_member(container, key.constant, call.line), *rest[1:]])
    if len(rest) == _SETTING and any(
        _section_key(*rest).constant in frame.state.fields(each) for each in container.objects
    ):
        return objects.get(frame, container, _section_key(*rest))
    value = objects.get(frame, container, key)
    if (
        value.symbol is None
        and not value.is_fixed
        and not value.referents
        and not objects.is_fully_known(frame, container)
    ):
        value = replace(value, symbol=call.symbol)
    if isinstance(key.constant, str):
        value = sources.by_name(frame, key.constant, value, call.line)
    defaults = [*rest[1:], *(each for name, each in call.keywords.items() if name in ("default", "fallback"))]
    if (converter := call.keywords.get("type")) is not None and converter.is_safe:
        return as_number(frame, value.taints)
    # A key that may be missing gives null, so what was found is never certain.
    return join_all([value, *defaults]) if defaults or key.is_constant else join(value, NULL)


def _is_request(frame: Frame, call: Invocation) -> bool:
    """`client.get(url)` shares its name with a map's method."""
    return any(not sink.when for sink in call.symbol.behaviour.sinks)


def _get_setting(frame: Frame, call: Invocation) -> Value | None:
    """A property's value in the repository's files is a good guess, but deployments may change it."""
    key = call.arguments[0].constant if call.arguments else None
    if call.receiver is None or not isinstance(key, str):
        return _get(frame, call)
    value = objects.get(frame, call.receiver, call.arguments[0])
    if value.is_constant or value.taints:
        return value
    defaults = [each.text for each in call.arguments[1:2]]
    return Value(
        text=next(iter([*frame.project.settings(key), *defaults]), value.text), symbol=frame.library.text
    )


def _remove(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None:
        return None
    if not call.arguments:
        return _take(-1 if frame.language == "python" else 0)(frame, call)
    container, key = call.receiver, call.arguments[0]
    if type(key.constant) is int and objects.items_of(frame, container) is not None:
        return _take(key.constant)(frame, call)
    value = objects.get(frame, container, key)
    if (
        key.is_constant
        and any(key.constant in frame.state.fields(each) for each in container.objects)
        and type(key.constant) is str
    ):
        objects.write(frame, container, key.constant, NULL)
    else:
        objects.shuffle(frame, container)
    return value


def _take(position: int, removes: bool = True) -> Callable[[Frame, Invocation], Value | None]:
    def take(frame: Frame, call: Invocation) -> Value | None:
        if call.receiver is None or (call.arguments and not removes):
            return _get(frame, call)
        items = objects.items_of(frame, call.receiver)
        if items is None or not -len(items) <= position < len(items):
            value = objects.elements(frame, call.receiver)
            if removes:
                objects.shuffle(frame, call.receiver)
            return value
        value = items.pop(position)
        if removes:
            objects.set_items(frame, call.receiver, items)
        return value

    return take


def _element(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    container, *fallbacks = call.operands
    defaults = [run_callback(frame, each, [], call) if each.is_function else each for each in fallbacks]
    element = objects.elements(frame, container)
    if call.name.startswith("next"):
        element = element.with_taints(tuple([_drawn_at(each, call.line) for each in element.taints]))
    return join_all([element, *defaults]) if call.name != "orElseThrow" else element


def _drawn_at(taint: Taint, line: int) -> Taint:
    """An iterator gives another element each time, so checking one says nothing of the next."""
    is_element = taint.part[-1:] == (ELEMENT,)
    return replace(taint, part=(*taint.part[:-1], f"{ELEMENT}@{line}")) if is_element else taint


def _keys(frame: Frame, call: Invocation) -> Value | None:
    return objects.new_bag(frame, [objects.keys(frame, call.operands[0])]) if call.operands else None


def _values(frame: Frame, call: Invocation) -> Value | None:
    is_plain = len(call.operands) == 1 and not call.keywords
    return objects.new_bag(frame, [objects.elements(frame, call.operands[0])]) if is_plain else None


def _entries(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    key, value = objects.keys(frame, call.operands[0]), objects.elements(frame, call.operands[0])
    entry = (
        _java_entry(frame, key, value) if frame.language == "java" else objects.new_list(frame, [key, value])
    )
    return objects.new_bag(frame, [entry])


def _enumerate(frame: Frame, call: Invocation) -> Value | None:
    if not call.arguments:
        return None
    pair = objects.new_list(frame, [as_number(frame, ()), objects.elements(frame, call.arguments[0])])
    return objects.new_bag(frame, [pair])


def _zip(frame: Frame, call: Invocation) -> Value:
    row = objects.new_list(frame, [objects.elements(frame, each) for each in call.arguments])
    return objects.new_bag(frame, [row])


def _from_entries(frame: Frame, call: Invocation) -> Value | None:
    """A map out of pairs, or out of another map."""
    source = call.arguments[0] if call.arguments else NOTHING_KNOWN
    pairs = objects.items_of(frame, source) or [objects.elements(frame, source)]
    if not all(objects.length_of(frame, pair) == 2 for pair in pairs) or objects.is_mapping(frame, source):
        return _new_collection(frame, call)
    made = frame.allocate(None, {})
    for pair in pairs:
        objects.put(frame, made, objects.read(frame, pair, 0), objects.read(frame, pair, 1))
    return made


def _size(frame: Frame, call: Invocation) -> Value:
    subject = call.operands[0] if call.operands else NOTHING_KNOWN
    length = len(subject.constant) if isinstance(subject.constant, str) else objects.length_of(frame, subject)
    return as_number(frame, ()) if length is None else constant(length)


def _reset(frame: Frame, call: Invocation) -> Value | None:
    is_whole = not call.arguments or call.arguments[0].constant == 0
    if call.receiver is not None and len(call.receiver.objects) == 1 and is_whole:
        objects.set_items(frame, call.receiver, [])
    return NOTHING_KNOWN


def _same(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or call.receiver.referents:
        return next(iter(call.arguments), None)
    if call.name not in ("copy", "clone") or not objects.is_fully_known(frame, call.receiver):
        return call.receiver
    copy = frame.allocate(call.receiver.symbol, frame.state.fields(call.receiver.objects[0]))
    return replace(copy, classes=call.receiver.classes) if len(call.receiver.objects) == 1 else call.receiver


def _reorder(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    container = call.operands[0]
    for added in call.arguments[2:] if call.name == "splice" else ():
        objects.mix_in(frame, container, added)
    objects.shuffle(frame, container)
    return container if not container.is_function else None


OPERATIONS: dict[str, Callable[[Frame, Invocation], Value | None]] = {
    "new-collection": _new_collection,
    "list-of": _list_of,
    "map-of": _map_of,
    "entry": _entry,
    "box": _box,
    "name": _name,
    "zip": _zip,
    "from-entries": _from_entries,
    "add": _add,
    "add-first": _add_first,
    "insert-at": _insert_at,
    "add-all": _add_all,
    "merge": _merge,
    "put": _put,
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
