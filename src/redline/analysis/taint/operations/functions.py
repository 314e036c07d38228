"""Calls that run a function which they are given, or which they find by its name."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from redline.analysis.taint import declarations, names
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.summary import TYPE
from redline.analysis.taint.taints import ANY
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    OPAQUE,
    Referent,
    Value,
    constant,
    join,
    join_all,
)

GIVEN = "<given>"
"""The field of a function that holds the arguments which it was given in advance."""
_MEMBER = "<member>"
"""The type of a reflected method or field, whose text is its name."""


def run_callback(
    frame: Frame, function: Value, arguments: Sequence[Value], keywords: Mapping[str, Value] | None = None
) -> Value:
    """Runs a function that a library may call any number of times, until what it captured stops growing."""
    result = None
    before, now = None, _captured_kinds(frame, function)
    while now != before:
        serial = frame.serial
        value = frame.attempt(lambda: frame.apply(function, arguments, keywords))
        result = value if result is None else join(result, value)
        before, now = now, _captured_kinds(frame, function)
        frame.serial = frame.serial if now == before else serial
    return result or NOTHING_KNOWN


def _captured_kinds(frame: Frame, function: Value) -> set[tuple[object, object, int]]:
    cells = (each for path in function.objects for each in frame.fields(path).items())
    return {(name, taint.identity[0], taint.kinds) for name, held in cells for taint in frame.contents(held)}


def arity(frame: Frame, function: Value) -> int:
    routines = (each.name for each in function.referents if each.kind == "function")
    return max((len(declarations.signature(frame.project, each).parameters) for each in routines), default=1)


def _split(frame: Frame, call: Call) -> tuple[Value | None, Value]:
    """The function among the operands, and what it is applied to."""
    functions = [each for each in call.arguments if each.referents]
    subject = next((each for each in call.operands if not each.referents), NOTHING_KNOWN)
    for each in call.arguments if not functions and frame.contents(subject) else ():
        frame.want(each, TYPE if each is not subject else 0)
    return next(iter(functions), None), subject


def _map(frame: Frame, call: Call) -> Value | None:
    function, subject = _split(frame, call)
    if function is None:
        return None
    if call.name == "submit":
        subject = NOTHING_KNOWN
    result = run_callback(frame, function, [frame.elements(subject)])
    is_flat = "flat" in call.name or call.name in ("concatMap", "thenCompose", "defer")
    return frame.new_bag([frame.elements(result) if is_flat else result])


def _filter(frame: Frame, call: Call) -> Value | None:
    function, subject = _split(frame, call)
    if function is None:
        return None
    element = frame.elements(subject)
    passed = run_callback(frame, function, [element]).shows(True) or {}
    return frame.new_bag([element.without(passed)])


def _peek(frame: Frame, call: Call) -> Value | None:
    function, subject = _split(frame, call)
    if function is None:
        return None
    run_callback(frame, function, [frame.elements(subject)])
    return subject


def _publish(frame: Frame, call: Call) -> Value:
    """Runs the listeners that take an event of the argument's class."""
    event = call.arguments[0] if call.arguments else NOTHING_KNOWN
    is_wanted = frame.contents(event) or frame.context.through or frame.context.is_thorough
    declared = event.type.declared if event.type and is_wanted else ""
    for listener in declarations.listeners(frame.project, declared) if declared else ():
        run_callback(frame, Value(referents=(Referent("function", listener),)), [event])
    return NOTHING_KNOWN


def _watch(frame: Frame, call: Call) -> Value | None:
    """The second function gets what the first returns, or what a box holds."""
    if len(call.arguments) < 2 or not call.arguments[1].is_function:
        return None
    watched = call.arguments[0]
    value = run_callback(frame, watched, []) if watched.is_function else frame.read(watched, "value")
    run_callback(frame, call.arguments[1], [value, value])
    return NOTHING_KNOWN


def _find(frame: Frame, call: Call) -> Value | None:
    passed = _filter(frame, call)
    return frame.elements(passed) if passed else None


def _reduce(frame: Frame, call: Call) -> Value | None:
    function, subject = _split(frame, call)
    if function is None:
        return None
    element = frame.elements(subject)
    total = next((each for each in call.arguments if not each.referents and each is not subject), element)
    for _ in range(2):
        total = join(total, run_callback(frame, function, [total, element]))
    return total if total.constants is None else replace(total, constants=())


def _then(frame: Frame, call: Call) -> Value | None:
    """A promise is treated as the value that it will have."""
    function, subject = _split(frame, call)
    return run_callback(frame, function, [subject]) if function else None


def _promise(frame: Frame, call: Call) -> Value | None:
    if not call.arguments or not call.arguments[0].is_function:
        return None
    results = frame.new_bag([])
    run_callback(frame, call.arguments[0], [replace(results, referents=(Referent("method", "push"),))])
    return frame.elements(results)


def _state(frame: Frame, call: Call) -> Value:
    """A value and its setter. What is set later shows in the value, as it will on the next render."""
    held = frame.new_bag(call.arguments[:1])
    return frame.new_list([replace(held, type=None), replace(held, referents=(Referent("method", "push"),))])


def _invoke_bound(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or not call.receiver.is_function or not call.arguments:
        return None
    this, *given = call.arguments
    if call.name == "apply" and given:
        given = _spread(frame, given[0])
    return frame.apply(call.receiver, given, receiver=this if this.objects else None)


def _spread(frame: Frame, arguments: Value) -> list[Value]:
    items = frame.items_of(arguments)
    return [frame.elements(arguments)] if items is None else items


def _partial(frame: Frame, call: Call) -> Value | None:
    """The function is followed at once with the arguments given so far."""
    if not call.operands or not call.operands[0].is_function:
        return None
    function = call.operands[0]
    given = call.arguments[1:]
    if given or call.keywords:
        run_callback(frame, function, given, call.keywords)
    if not given:
        return function
    holder = frame.allocate(None, {GIVEN: frame.new_list(given)})
    return replace(function, objects=function.objects + holder.objects)


def _call_with(frame: Frame, call: Call) -> Value | None:
    """The first function among the arguments gets those after it, or a thread's `target` its `args`."""
    if target := call.keywords.get("target"):
        given = _spread(frame, call.keywords["args"]) if "args" in call.keywords else []
        run_callback(frame, target, given)
        return NOTHING_KNOWN
    for position, function in enumerate(call.arguments[:2]):
        if function.referents:
            return run_callback(frame, function, call.arguments[position + 1 :], call.keywords)
    return None


def _later(frame: Frame, call: Call) -> Value | None:
    """A timer's function gets the arguments that follow the delay."""
    if not call.arguments or not call.arguments[0].is_function:
        return None
    run_callback(frame, call.arguments[0], call.arguments[2:])
    return NOTHING_KNOWN


def _require(frame: Frame, call: Call) -> Value | None:
    module = call.arguments[0].constant if call.arguments else None
    return names.module_named(frame.project, frame.home, module) if isinstance(module, str) else None


def _class_named(frame: Frame, call: Call) -> Value | None:
    name = call.arguments[0].constant if call.arguments else None
    return names.class_called(frame.project, frame.home, name) if isinstance(name, str) else None


def _class_of(frame: Frame, call: Call) -> Value:
    found = call.receiver.type if call.receiver else None
    return (
        names.class_value(frame.project, found.declared)
        if found and found.declared
        else Value(type=call.type)
    )


def _member_named(frame: Frame, call: Call) -> Value | None:
    if not call.arguments or not isinstance(call.arguments[0].constant, str):
        return None
    owner = call.receiver or NOTHING_KNOWN
    made = frame.allocate(frame.library.named(_MEMBER), {ANY: owner})
    return replace(made, text=call.arguments[0].text)


def is_member(frame: Frame, value: Value | None) -> bool:
    return value is not None and value.type == frame.library.named(_MEMBER) and value.text != OPAQUE


def access_field(frame: Frame, call: Call) -> Value:
    """`field.get(owner)` or `field.set(owner, value)`."""
    name = call.receiver.text if call.receiver else ""
    if len(call.arguments) == 2:
        frame.put(call.arguments[0], constant(name), call.arguments[1])
    return frame.read_member(call.arguments[0], name) if call.arguments else NOTHING_KNOWN


def _constructor(frame: Frame, call: Call) -> Value | None:
    return call.receiver if call.receiver and call.receiver.referents else None


def _instantiate(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or not any(each.kind == "class" for each in call.receiver.referents):
        return None
    return frame.apply(call.receiver, _unpacked(frame, call.arguments))


def _invoke_member(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or not call.arguments:
        return None
    if not is_member(frame, call.receiver):
        return Value(join_all(Value(frame.contents(each)) for each in call.arguments).taints)
    target, owner = call.arguments[0], frame.elements(call.receiver)
    if target.constant is None:
        target = owner
    elif target.type is None or not target.type.declared:
        target = replace(target, type=owner.type if owner.referents else target.type)
    return frame.call_method(target, call.receiver.text, _unpacked(frame, call.arguments[1:]))


def _unpacked(frame: Frame, arguments: Sequence[Value]) -> Sequence[Value]:
    items = frame.items_of(arguments[0]) if len(arguments) == 1 else None
    return arguments if items is None else items


OPERATIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    "map": _map,
    "filter": _filter,
    "peek": _peek,
    "watch": _watch,
    "publish": _publish,
    "find": _find,
    "reduce": _reduce,
    "then": _then,
    "state": _state,
    "promise": _promise,
    "invoke-bound": _invoke_bound,
    "partial": _partial,
    "call-with": _call_with,
    "later": _later,
    "require": _require,
    "class-named": _class_named,
    "class-of": _class_of,
    "member-named": _member_named,
    "constructor": _constructor,
    "instantiate": _instantiate,
    "invoke-member": _invoke_member,
}
