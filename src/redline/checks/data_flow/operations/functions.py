"""Calls that run a function which they are given, or which they find by its name."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from redline.checks.data_flow import objects
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.state import ANY, GIVEN
from redline.checks.data_flow.taints import without_cleared
from redline.checks.data_flow.values import (
    NOTHING_KNOWN,
    OPAQUE,
    SOME_CONSTANT,
    UNKNOWN,
    BoundMethod,
    Value,
    constant,
    join,
    join_all,
)
from redline.program.symbols import DeclaredType

_MEMBER = "<member>"
"""The type of a reflected method or field, whose text is its name."""


def run_callback(
    frame: Frame,
    function: Value,
    arguments: Sequence[Value],
    call: Invocation,
    is_independent: bool = False,
    keywords: Mapping[str, Value] | None = None,
) -> Value:
    """Runs a function that a library may or may not call; an independent one affects nothing after it."""
    if is_independent and any(each.symbol and each.symbol.is_source for each in arguments):
        frame.engine.summariser.start_afresh(frame)
    skipped = frame.state.copy()
    result = frame.apply(function, arguments, call.line, keywords)
    if is_independent:
        frame.engine.leftovers.keep(frame)
        frame.state = skipped
    else:
        frame.state.absorb(skipped)
    return result


def _split(call: Invocation) -> tuple[Value | None, Value]:
    """The function among the operands, and what it is applied to."""
    functions = [each for each in call.arguments if each.is_function or each.is_namespace]
    subjects = [each for each in call.operands if not each.referents]
    return next(iter(functions), None), next(iter(subjects), NOTHING_KNOWN)


def _map(frame: Frame, call: Invocation) -> Value | None:
    function, subject = _split(call)
    if function is None:
        return None
    if call.name == "submit" and frame.language == "java":
        subject = NOTHING_KNOWN
    result = run_callback(frame, function, [objects.elements(frame, subject)], call)
    is_flat = "flat" in call.name or call.name in ("concatMap", "thenCompose", "defer")
    return objects.new_bag(frame, [objects.elements(frame, result) if is_flat else result])


def _filter(frame: Frame, call: Invocation) -> Value | None:
    function, subject = _split(call)
    if function is None:
        return None
    element = objects.elements(frame, subject)
    passed = run_callback(frame, function, [element], call).shows(True) or {}
    return objects.new_bag(frame, [element.with_taints(without_cleared(element.taints, passed))])


def _peek(frame: Frame, call: Invocation) -> Value | None:
    function, subject = _split(call)
    if function is None:
        return None
    run_callback(frame, function, [objects.elements(frame, subject)], call)
    return subject


def _publish(frame: Frame, call: Invocation) -> Value:
    """Runs the listeners that take an event of the argument's class."""
    event = call.arguments[0] if call.arguments else NOTHING_KNOWN
    declared = event.symbol.declared if event.symbol and frame.state.is_tainted(event) else None
    for listener in frame.project.listeners(declared) if declared else ():
        run_callback(frame, Value(referents=(listener,)), [event], call, is_independent=True)
    return NOTHING_KNOWN


def _find(frame: Frame, call: Invocation) -> Value | None:
    passed = _filter(frame, call)
    return objects.elements(frame, passed) if passed else None


def _reduce(frame: Frame, call: Invocation) -> Value | None:
    function, subject = _split(call)
    if function is None:
        return None
    element = objects.elements(frame, subject)
    total = next((each for each in call.arguments if not each.referents and each is not subject), element)
    for _ in range(2):
        total = join(total, run_callback(frame, function, [total, element], call))
    return total if total.constant is UNKNOWN else replace(total, constant=SOME_CONSTANT)


def _then(frame: Frame, call: Invocation) -> Value | None:
    """A promise is treated as the value that it will have."""
    function, subject = _split(call)
    return run_callback(frame, function, [subject], call) if function else None


def _promise(frame: Frame, call: Invocation) -> Value | None:
    if not call.arguments or not call.arguments[0].is_function:
        return None
    results = objects.new_list(frame, [])
    run_callback(frame, call.arguments[0], [replace(results, referents=(BoundMethod("push"),))], call)
    return objects.elements(frame, results)


def _state(frame: Frame, call: Invocation) -> Value:
    """A value and its setter. What is set later shows in the value, as it will on the next render."""
    held = objects.new_bag(frame, call.arguments[:1])
    return objects.new_list(
        frame, [replace(held, symbol=None), replace(held, referents=(BoundMethod("push"),))]
    )


def _invoke_bound(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or not call.receiver.is_function or not call.arguments:
        return None
    this, *given = call.arguments
    if call.name == "apply" and given:
        given = _spread(frame, given[0])
    return frame.apply(call.receiver, given, call.line, receiver=this if this.objects else None)


def _spread(frame: Frame, arguments: Value) -> list[Value]:
    items = objects.items_of(frame, arguments)
    return [objects.elements(frame, arguments)] if items is None else items


def _partial(frame: Frame, call: Invocation) -> Value | None:
    """The function is followed at once with the arguments given so far."""
    if not call.operands or not call.operands[0].is_function:
        return None
    function = call.operands[0]
    given = call.arguments[1:]
    if given or call.keywords:
        run_callback(frame, function, given, call, keywords=call.keywords)
    if not given:
        return function
    holder = frame.allocate(None, {GIVEN: objects.new_list(frame, given)})
    return replace(function, objects=function.objects + holder.objects)


def _call_with(frame: Frame, call: Invocation) -> Value | None:
    """The first function among the arguments gets those after it, or a thread's `target` its `args`."""
    if target := call.keywords.get("target"):
        given = _spread(frame, call.keywords["args"]) if "args" in call.keywords else []
        run_callback(frame, target, given, call)
        return NOTHING_KNOWN
    for position, function in enumerate(call.arguments[:2]):
        if function.referents:
            return run_callback(frame, function, call.arguments[position + 1 :], call, keywords=call.keywords)
    return None


def _later(frame: Frame, call: Invocation) -> Value | None:
    """A timer's function gets the arguments that follow the delay."""
    if not call.arguments or not call.arguments[0].is_function:
        return None
    run_callback(frame, call.arguments[0], call.arguments[2:], call)
    return NOTHING_KNOWN


def _require(frame: Frame, call: Invocation) -> Value | None:
    module = call.arguments[0].constant if call.arguments else None
    return frame.project.required(module, frame.function.path) if isinstance(module, str) else None


def _class_named(frame: Frame, call: Invocation) -> Value | None:
    name = call.arguments[0].constant if call.arguments else None
    declared = frame.project.resolver.find_type(name, frame.function.path) if isinstance(name, str) else None
    return frame.project.class_value(declared) if declared else None


def _class_of(frame: Frame, call: Invocation) -> Value:
    symbol = call.receiver.symbol if call.receiver else None
    return (
        frame.project.class_value(symbol.declared)
        if symbol and symbol.declared
        else Value(symbol=call.symbol)
    )


def _member_named(frame: Frame, call: Invocation) -> Value | None:
    if not call.arguments or not isinstance(call.arguments[0].constant, str):
        return None
    owner = call.receiver or NOTHING_KNOWN
    made = frame.allocate(frame.library.named(_MEMBER), {ANY: owner})
    return replace(made, text=call.arguments[0].text)


def is_member(frame: Frame, value: Value | None) -> bool:
    return value is not None and value.symbol is frame.library.named(_MEMBER) and value.text != OPAQUE


def access_field(frame: Frame, call: Invocation) -> Value:
    """`field.get(owner)` or `field.set(owner, value)`."""
    name = call.receiver.text if call.receiver else ""
    if len(call.arguments) == 2:
        objects.put(frame, call.arguments[0], constant(name), call.arguments[1])
    return frame.read_member(call.arguments[0], name, call.line) if call.arguments else NOTHING_KNOWN


def _constructor(frame: Frame, call: Invocation) -> Value | None:
    return call.receiver if call.receiver and call.receiver.referents else None


def _instantiate(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or not any(isinstance(each, DeclaredType) for each in call.receiver.referents):
        return None
    return frame.apply(call.receiver, _unpacked(frame, call.arguments), call.line)


def _invoke_member(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or not call.arguments:
        return None
    if not is_member(frame, call.receiver):
        return Value(join_all(Value(frame.state.contents(each)) for each in call.arguments).taints)
    target, owner = call.arguments[0], objects.elements(frame, call.receiver)
    if target.constant is None:
        target = owner
    elif target.symbol is None or target.symbol.declared is None:
        target = replace(target, symbol=owner.symbol if owner.referents else target.symbol)
    return frame.call_method(target, call.receiver.text, _unpacked(frame, call.arguments[1:]), call.line)


def _unpacked(frame: Frame, arguments: Sequence[Value]) -> Sequence[Value]:
    items = objects.items_of(frame, arguments[0]) if len(arguments) == 1 else None
    return arguments if items is None else items


OPERATIONS: dict[str, Callable[[Frame, Invocation], Value | None]] = {
    "map": _map,
    "filter": _filter,
    "peek": _peek,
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
