"""What a call of a library does to tainted data, by its library file's entries or else by convention."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from redline.analysis.taint import formats
from redline.checks.data_flow import folding, objects, pages, sinks, sources
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.library import Behaviour, Symbol
from redline.checks.data_flow.operations import OPERATIONS
from redline.checks.data_flow.operations.functions import run_callback
from redline.checks.data_flow.strings import as_text
from redline.checks.data_flow.taints import Taints, clearing, merge, only
from redline.checks.data_flow.values import (
    NOTHING_KNOWN,
    OPAQUE,
    SOME_CONSTANT,
    UNKNOWN,
    BoundMethod,
    Closure,
    Value,
    condition,
    constant,
    negated,
)

_TASKS = {"Runnable": "run", "Callable": "call", "Supplier": "get", "Consumer": "accept"}
"""The method that a library calls on an object of each of these types."""
_ACCESSOR = re.compile(r"(?:get|set|is)([A-Z])(\w*)")


@lru_cache(maxsize=8192)
def property_of(method: str) -> str | None:
    found = _ACCESSOR.fullmatch(method)
    return found[1].lower() + found[2] if found else None


def call(
    frame: Frame, call: Invocation, behaviour: Behaviour | None = None, run: Callable[[], Value] | None = None
) -> Value:
    """`run` follows the body of a project's function that a team's file also describes."""
    behaviour = behaviour or call.symbol.behaviour
    if not behaviour.has_entries:
        return _outcome(frame, call, behaviour)
    if behaviour.sinks:
        sinks.check_call(frame, call, behaviour.sinks)
    for page in behaviour.pages:
        pages.check_call(frame, call, page)
    for misuse in behaviour.misuses:
        sinks.check_misuse(frame, call, misuse)
    sanitisers = [each for each in behaviour.sanitisers if sinks.applies(frame, each, call)]
    for sanitiser in sanitisers:
        if sanitiser.arguments:
            _sanitise_arguments(frame, call, sanitiser)
    is_described = behaviour.sinks or behaviour.propagators
    result = _outcome(frame, call, behaviour) if run is None or is_described else run()
    if behaviour.sinks and result.taints:
        result = _after_sinks(frame, call, behaviour.sinks, result)
    for sanitiser in sanitisers:
        if not sanitiser.arguments:
            result = _sanitised(frame, result, sanitiser)
    if behaviour.sources and (taints := sources.from_call(frame, call, behaviour.sources)):
        result = replace(result, taints=merge(taints, result.taints), constant=UNKNOWN)
    for propagator in behaviour.propagators:
        if propagator.to != "result":
            _propagate_into(frame, call, propagator, result)
    for mark in behaviour.marks:
        target = result if mark.on == "result" else call.receiver
        if target is not None and sinks.applies(frame, mark, call):
            objects.write(frame, target, f"#{mark.name}", constant(mark.value))
    for validator in behaviour.validators:
        result = _validate(frame, call, validator, result)
    return result


def _outcome(frame: Frame, call: Invocation, behaviour: Behaviour) -> Value:
    for propagator in behaviour.propagators:
        if propagator.to == "result" and sinks.applies(frame, propagator, call):
            return _folded(call) or _propagated(frame, call, propagator)
    result = _folded(call)
    is_read = behaviour.sources and behaviour.operation != "convert-each"
    is_described = behaviour.callbacks or is_read or _is_fluent(call)
    if result is None and behaviour.operation and not is_described:
        result = OPERATIONS[behaviour.operation](frame, call)
    if result is not None:
        return result
    if call.symbol.is_safe or (call.receiver is not None and call.receiver.is_safe):
        return safe_result(frame, call, call.symbol if call.symbol.is_safe else frame.library.number)
    return _as_accessor(frame, call) or _by_convention(frame, call, behaviour)


def _is_fluent(call: Invocation) -> bool:
    """`client.get()` goes on building a request, whatever `get` means for a map."""
    owner = call.receiver.symbol if call.receiver else None
    is_same = owner is not None and call.symbol.is_known and call.symbol.names[-1] == owner.names[-1]
    return is_same and not call.symbol.is_text


def _folded(call: Invocation) -> Value | None:
    if call.receiver is None or type(call.receiver.constant) is not str:
        return None
    if not all(argument.is_constant for argument in call.arguments):
        return None
    folded = folding.string_method(call.name, [operand.constant for operand in call.operands])
    return None if folded is UNKNOWN else constant(folded)


def safe_result(frame: Frame, call: Invocation, symbol: Symbol | None) -> Value:
    taints = merge(argument_taints(frame, call), call.receiver.taints if call.receiver else ())
    return Value(only(taints, frame.kinds.any_type), symbol=symbol)


def argument_taints(frame: Frame, call: Invocation) -> Taints:
    return _taints_of(frame, [*call.arguments, *call.keywords.values()] if call.keywords else call.arguments)


def _taints_of(frame: Frame, values: Sequence[Value]) -> Taints:
    taints: Taints = ()
    for value in values:
        if value.taints or value.objects:
            taints = merge(taints, frame.state.contents(value))
    return taints


def _as_accessor(frame: Frame, call: Invocation) -> Value | None:
    receiver, name = call.receiver, property_of(call.name)
    if receiver is None or name is None or receiver.is_fixed:
        return None
    if call.name.startswith("set"):
        if len(call.arguments) == 1 and _taints_of(frame, call.operands):
            objects.write(frame, receiver, name, call.arguments[0])
        return receiver
    if call.name.startswith("is"):
        return None if call.arguments else NOTHING_KNOWN
    key = call.arguments[0].constant if len(call.arguments) == 1 else UNKNOWN if call.arguments else name
    if not isinstance(key, str):
        return None
    value = objects.read(frame, receiver, key, Value(symbol=call.symbol))
    return sources.by_name(frame, key, value, call.line)


def _by_convention(frame: Frame, call: Invocation, behaviour: Behaviour) -> Value:
    """A result is made of its receiver. It is made of the arguments too, unless they only select it."""
    receiver = call.receiver
    held = frame.state.contents(receiver) if receiver is not None else ()
    given = argument_taints(frame, call)
    is_text = receiver is not None and (receiver.is_fixed or receiver.text != OPAQUE)
    if given and receiver is not None and not is_text and not frame.library.transforms(call.name):
        given = only(given, frame.kinds.any_type)
    taints = merge(held, given)
    if taints:
        taints = frame.derive(taints, f"{call.name}@{call.line}")
    result = frame.opaque(call.symbol, taints)
    if any(
        argument.is_function or argument.objects for argument in (*call.arguments, *call.keywords.values())
    ):
        _run_callbacks(frame, call, behaviour, result)
    if not taints and is_text and all(operand.is_fixed for operand in call.operands):
        return replace(result, constant=SOME_CONSTANT)
    _inherit_marks(frame, call, result)
    return result


def _run_callbacks(frame: Frame, call: Invocation, behaviour: Behaviour, result: Value) -> None:
    """A lambda that a library is given may be run on what the receiver holds, or on the call's result."""
    for argument in (*call.arguments, *call.keywords.values()):
        for function in _functions_in(frame, argument):
            if callback := next(
                (each for each in behaviour.callbacks if sinks.applies(frame, each, call)), None
            ):
                given = [sources.given_to(frame, call, callback, name) for name in callback.parameters]
                run_callback(frame, function, given, call, is_independent=callback.origin is None)
                continue
            subject = call.receiver or next(
                (each for each in call.arguments if not each.is_function), NOTHING_KNOWN
            )
            given = [NOTHING_KNOWN, NOTHING_KNOWN] if behaviour.sinks else [objects.elements(frame, subject)]
            if frame.language == "java" and not behaviour.sinks and _takes_two(function):
                given.insert(0, objects.keys(frame, subject))
            is_task = (
                function is not argument
                and BoundMethod("accept") not in function.referents
                and function.classes
            )
            run_callback(frame, function, [] if is_task else given, call)


def _functions_in(frame: Frame, value: Value) -> list[Value]:
    if value.is_function:
        return [value]
    if frame.language != "java":
        return []
    if value.classes and value.symbol is not None:
        tasks = (_TASKS.get(name.rpartition(".")[2]) for name in value.symbol.written)
        return [replace(value, referents=(BoundMethod(task),)) for task in tasks if task][:1]
    fields = [frame.state.fields(object_id) for object_id in value.objects]
    return [held for each in fields for held in each.values() if held.is_function and not held.inherits]


def _takes_two(function: Value) -> bool:
    return any(isinstance(each, Closure) and len(each.node.parameters) == 2 for each in function.referents)


def _inherit_marks(frame: Frame, call: Invocation, result: Value) -> None:
    """A parser has the settings of the factory that made it."""
    for operand in call.operands:
        for fields in objects.fields_upward(frame, operand) if operand.objects else ():
            for mark in frame.library.marks:
                if mark in fields and not objects.mark_of(frame, result, mark):
                    objects.write(frame, result, mark, fields[mark])


def _propagated(frame: Frame, call: Invocation, propagator: formats.Propagator) -> Value:
    inputs = [value for selector in propagator.inputs for value in sinks.select(frame, call, selector)]
    taints = _taints_of(frame, inputs)
    if propagator.restores:
        restored = frame.kinds.mask(propagator.restores)
        taints = tuple(
            [
                each.keeping(each.kinds | restored) if _is_encoded(frame, each.kinds) else each
                for each in taints
            ]
        )
    if not propagator.whole:
        taints = frame.derive(taints, f"{call.name}@{call.line}")
    is_same_type = call.receiver is not None and call.receiver.symbol is frame.library.text
    result = frame.opaque(
        frame.library.text if is_same_type and not call.symbol.is_known else call.symbol, taints
    )
    if not taints and inputs and all(value.is_fixed for value in inputs):
        return replace(result, constant=SOME_CONSTANT, text=inputs[0].text if len(inputs) == 1 else OPAQUE)
    return replace(result, text=as_text(frame, inputs[0]).text) if len(inputs) == 1 else result


def _is_encoded(frame: Frame, kinds: int) -> bool:
    """Whether this is outside data that has at most been escaped, as opposed to checked."""
    return bool(kinds & frame.kinds.bits["command"] and kinds & frame.kinds.bits["nosql"])


def _propagate_into(frame: Frame, call: Invocation, propagator: formats.Propagator, result: Value) -> None:
    inputs = [
        value
        for selector in propagator.inputs
        for value in ([result] if selector == "result" else sinks.select(frame, call, selector))
    ]
    if taints := _taints_of(frame, inputs):
        for target in sinks.select(frame, call, propagator.to):
            objects.write_anywhere(frame, target, Value(taints))


def _after_sinks(frame: Frame, call: Invocation, found: Sequence[formats.Sink], result: Value) -> Value:
    """One fault is reported once: what a sink gives back does not harm the same kind again."""
    for sink in found:
        is_given = any(sinks.select(frame, call, selector) for selector in sink.arguments)
        is_plain = is_given and not (sink.only_types or sink.when or sink.unless or sink.if_marked)
        if sink.minor or is_plain or sinks.fires(frame, sink, call):
            for kind in sink.kinds:
                result = result.keeping(0 if frame.kinds.by_name[kind].consumes else ~frame.kinds.bits[kind])
    return result


def _sanitised(frame: Frame, value: Value, sanitiser: formats.Sanitiser) -> Value:
    if not sanitiser.kinds:
        taints = only(frame.state.contents(value), frame.kinds.any_type)
        # In Java these are numbers and digests; elsewhere they may be any object.
        known = value.symbol if value.symbol and value.symbol.is_known else None
        symbol = frame.library.number if frame.language == "java" else known
        return Value(
            taints, value.constant if value.is_constant else UNKNOWN, symbol=symbol, truth=value.truth
        )
    kept = ~frame.kinds.mask(sanitiser.kinds)
    if value.objects and (contents := frame.state.contents(value)) is not value.taints:
        return frame.opaque(value.symbol, only(contents, kept))
    return value.keeping(kept)


def _sanitise_arguments(frame: Frame, call: Invocation, sanitiser: formats.Sanitiser) -> None:
    chosen = [value for selector in sanitiser.arguments for value in sinks.select(frame, call, selector)]

    def cleaned(value: Value) -> Value:
        return _sanitised(frame, value, sanitiser) if any(value is each for each in chosen) else value

    call.arguments = [cleaned(value) for value in call.arguments]
    call.keywords = {name: cleaned(value) for name, value in call.keywords.items()}


def _validate(frame: Frame, call: Invocation, validator: formats.Validator, result: Value) -> Value:
    checked = _taints_of(
        frame, [value for each in validator.arguments for value in sinks.select(frame, call, each)]
    )
    clearances = clearing(checked, frame.kinds.mask(validator.kinds) or frame.kinds.injections)
    if validator.passes == "returning":
        frame.state.assume(clearances)
        return result.keeping(~(frame.kinds.mask(validator.kinds) or frame.kinds.injections))
    passed = condition(clearances, {})
    return passed if validator.passes == "true" else negated(passed)
