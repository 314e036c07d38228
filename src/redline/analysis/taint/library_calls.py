"""What a call of a library does to tainted data, by its library file's entries or else by convention."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from redline.analysis.taint import folding, formats, pages, pointers, sinks, sources
from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.library import Behaviour
from redline.analysis.taint.operations import OPERATIONS
from redline.analysis.taint.operations.functions import arity, run_callback
from redline.analysis.taint.state import MARK
from redline.analysis.taint.strings import as_text
from redline.analysis.taint.summary import TYPE
from redline.analysis.taint.taints import OUTSIDE, Source, Taint, Taints, clearing, merge, only
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    OPAQUE,
    Referent,
    Type,
    Value,
    basis_of,
    condition,
    constant,
    negated,
)
from redline.regexes import lazy_regex

_ACCESSOR = lazy_regex(r"(?:get|set|is)([A-Z])(\w*)")
_PREDICATE = lazy_regex(r"(?:is|has)[A-Z_]")


@lru_cache(maxsize=8192)
def property_of(method: str) -> str | None:
    found = _ACCESSOR.fullmatch(method)
    return found[1].lower() + found[2] if found else None


def call_library(
    frame: Frame, call: Call, behaviour: Behaviour | None = None, run: Callable[[], Value] | None = None
) -> Value:
    """`run` follows the body of a project's function that a team's file also describes."""
    behaviour = behaviour or frame.library.behaviour(call.type)
    result = (
        _described(frame, call, behaviour, run) if behaviour.has_entries else _outcome(frame, call, behaviour)
    )
    return result.based_on(basis_of(call.given) | (call.receiver.basis if call.receiver else 0))


def _described(frame: Frame, call: Call, behaviour: Behaviour, run: Callable[[], Value] | None) -> Value:
    if behaviour.sinks:
        sinks.check_call(frame, call, behaviour.sinks)
    for page in behaviour.pages:
        pages.check_call(frame, call, page)
    misused = [each.kind for each in behaviour.misuses if sinks.check_misuse(frame, call, each)]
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
    taints = sources.from_call(frame, call, behaviour.sources) if behaviour.sources else ()
    for output in (each.to for each in behaviour.sources if each.to != "result"):
        _write_to(frame, call, output, taints)
        taints = ()
    if taints := taints + _followed_for_excuse(frame, misused):
        result = replace(result, taints=merge(taints, result.taints), constants=None)
    for propagator in behaviour.propagators:
        if propagator.to != "result" and sinks.applies(frame, propagator, call):
            _propagate_into(frame, call, propagator, result)
    for mark in behaviour.marks:
        target = result if mark.on == "result" else call.receiver
        if target is not None and sinks.applies(frame, mark, call):
            frame.write(target, MARK + mark.name, constant(mark.value))
    for validator in behaviour.validators:
        result = _validate(frame, call, validator, result)
    return result


def _followed_for_excuse(frame: Frame, misused: list[str]) -> Taints:
    """The result of a misuse is followed, if what becomes of it can make it harmless."""
    excuses = filter(None, (frame.kinds.by_name[kind].excused_by for kind in misused))
    return tuple(
        Taint(
            (f"{OUTSIDE}{origin} {frame.line}",),
            frame.kinds.bits[kind],
            Source(origin, "", frame.routine, frame.line),
        )
        for kind in excuses
        for origin in frame.kinds.by_name[kind].origins
    )


def _outcome(frame: Frame, call: Call, behaviour: Behaviour) -> Value:
    result = _folded(call)
    for propagator in behaviour.propagators:
        if propagator.to == "result" and sinks.applies(frame, propagator, call):
            return result or _propagated(frame, call, propagator)
    is_read = behaviour.sources and behaviour.operation != "convert-each"
    if result is None and behaviour.operation and not (behaviour.callbacks or is_read or _is_fluent(call)):
        result = OPERATIONS[behaviour.operation](frame, call)
    if result is not None:
        return result
    if call.type.is_safe or (call.receiver is not None and call.receiver.is_safe):
        return safe_result(frame, call, call.type if call.type.is_safe else frame.library.number)
    return _as_accessor(frame, call) or _by_convention(frame, call, behaviour)


def _is_fluent(call: Call) -> bool:
    """`client.get()` goes on building a request, whatever `get` means for a map."""
    owner = call.receiver.type if call.receiver else None
    return (
        owner is not None
        and call.type.is_known
        and call.type.names[-1] == owner.names[-1]
        and not call.type.is_text
    )


def _folded(call: Call) -> Value | None:
    if call.receiver is None or type(call.receiver.constant) is not str:
        return None
    if not all(argument.is_constant for argument in call.arguments):
        return None
    return folding.string_method(call.name, [operand.constant for operand in call.operands])


def safe_result(frame: Frame, call: Call, made: Type | None) -> Value:
    return Value(only(taints_of(frame, call.operands), frame.kinds.any_type), type=made)


def taints_of(frame: Frame, values: Sequence[Value]) -> Taints:
    taints: Taints = ()
    for value in values:
        if (value.taints or value.objects) and not value.is_function:
            taints = merge(taints, frame.contents(value))
    return taints


def _as_accessor(frame: Frame, call: Call) -> Value | None:
    receiver, name = call.receiver, property_of(call.name)
    if receiver is None or name is None or receiver.is_fixed:
        return None
    if call.name.startswith("set"):
        if len(call.arguments) == 1 and taints_of(frame, call.operands) and not call.arguments[0].is_function:
            frame.write(receiver, name, call.arguments[0])
        return receiver
    if call.name.startswith("is"):
        return None if call.arguments else NOTHING_KNOWN
    key = call.arguments[0].constant if len(call.arguments) == 1 else None if call.arguments else name
    if not isinstance(key, str):
        return None
    value = frame.read(receiver, key, Value(type=call.type))
    if value.constants == ():
        value = replace(value, constants=None)
    return sources.by_name(frame, key, value)


def _by_convention(frame: Frame, call: Call, behaviour: Behaviour) -> Value:
    """A result is made of its receiver. It is made of the arguments too, unless they only select it."""
    receiver = call.receiver
    held = taints_of(frame, [receiver]) if receiver is not None else ()
    given = taints_of(frame, call.given)
    is_text = receiver is not None and (receiver.is_fixed or receiver.text != OPAQUE)
    if given and receiver is not None and not is_text and not frame.library.transforms(call.name):
        given = only(given, frame.kinds.any_type)
    taints = () if _PREDICATE.match(call.name) else merge(held, given)
    if taints:
        taints = frame.derive(taints, f"{call.name}@{frame.line}")
    result = frame.opaque(call.type, taints)
    if any(argument.objects or argument.referents for argument in call.given):
        _run_callbacks(frame, call, behaviour)
    if not taints and is_text and all(operand.is_fixed for operand in call.operands):
        return replace(result, constants=())
    # A parser has the settings of the factory that made it.
    for name in frame.library.marks if frame.has_marks else ():
        if mark := next(filter(None, (frame.mark_of(operand, name) for operand in call.operands)), None):
            frame.write(result, MARK + name, replace(mark, inherits=False))
    return result


def _run_callbacks(frame: Frame, call: Call, behaviour: Behaviour) -> None:
    """A lambda that a library is given may be run on what the receiver holds."""
    selectors = (selector for each in behaviour.callbacks for selector in each.arguments)
    further = [value for selector in selectors for value in sinks.select(frame, call, selector)]
    subject = call.receiver or next((each for each in call.arguments if not each.is_function), NOTHING_KNOWN)
    is_clean, has_run = not frame.contents(subject), False
    for argument in (*call.given, *further):
        if behaviour.callbacks and not (argument.is_function or argument.taints):
            frame.want(argument, TYPE)
        for function in _functions_in(frame, argument):
            if callback := next(
                (each for each in behaviour.callbacks if sinks.applies(frame, each, call)), None
            ):
                run_callback(
                    frame,
                    function,
                    [sources.given_to(frame, call, callback, name) for name in callback.parameters],
                )
                continue
            given = [NOTHING_KNOWN, NOTHING_KNOWN] if behaviour.sinks else [frame.elements(subject)]
            if has_run and is_clean:
                # A second function handles an error, which does not hold what the first one has stored.
                given = [frame.opaque(each.type) for each in given]
            has_run = True
            if (
                frame.semantics.has_functional_interfaces
                and not behaviour.sinks
                and arity(frame, function) == 2
            ):
                given.insert(0, frame.keys(subject))
            is_task = function is not argument and function.referents[0].name in ("run", "call", "get")
            run_callback(frame, function, [] if is_task else given)


def _functions_in(frame: Frame, value: Value) -> list[Value]:
    if value.is_function:
        is_handler = frame.semantics.decorators_wrap and any(
            each.kind == "function" and each.name in frame.closures and endpoint(frame.project, each.name)
            for each in value.referents
        )
        return [] if is_handler else [value]
    if not frame.semantics.has_functional_interfaces:
        # A library may call a function that this one was given.
        frame.want(value, TYPE) if value.taints and value.type is None and frame.is_parameter(value) else None
        return []
    tasks = frame.library.conventions.tasks
    if value.classes and value.type is not None:
        found = (tasks.get(name.rpartition(".")[2]) for name in value.type.written)
        return [replace(value, referents=(Referent("method", task),)) for task in found if task][:1]
    if value.type is not None and value.type.simple_name in tasks:
        frame.want(value, TYPE)
    fields = [frame.fields(path) for path in value.objects]
    return [held for each in fields for key, held in each.items() if str(key).startswith(sinks.METHOD)]


def _propagated(frame: Frame, call: Call, propagator: formats.Propagator) -> Value:
    inputs = [value for selector in propagator.inputs for value in sinks.select(frame, call, selector)]
    taints = taints_of(frame, inputs)
    if propagator.restores:
        restored = frame.kinds.mask(propagator.restores)
        taints = tuple(
            [
                each.keeping(each.kinds | restored) if frame.kinds.is_encoded(each.kinds) else each
                for each in taints
            ]
        )
    if not propagator.whole:
        taints = frame.derive(taints, f"{call.name}@{frame.line}")
    elif propagator.restores:
        # What was checked before decoding says nothing of the result, which is other data.
        frame.forget_checks(taints, restored)
    is_same_type = call.receiver is not None and call.receiver.type == frame.library.text
    result = frame.opaque(
        frame.library.text if is_same_type and not call.type.is_known else call.type, taints
    )
    if not taints and inputs and all(value.is_fixed for value in inputs):
        return replace(result, constants=(), text=inputs[0].text if len(inputs) == 1 else OPAQUE)
    keeps_text = len(inputs) == 1 and not inputs[0].classes
    return replace(result, text=as_text(frame, inputs[0]).text) if keeps_text else result


def _propagate_into(frame: Frame, call: Call, propagator: formats.Propagator, result: Value) -> None:
    inputs = [
        value
        for selector in propagator.inputs
        for value in ([result] if selector == "result" else sinks.select(frame, call, selector))
    ]
    if taints := taints_of(frame, inputs):
        _write_to(frame, call, propagator.to, taints)


def _write_to(frame: Frame, call: Call, output: formats.Selector, taints: Taints) -> None:
    for target in sinks.select(frame, call, output):
        if frame.semantics.has_pointers:
            pointers.fill(frame, target, taints)
        else:
            frame.write_anywhere(target, Value(taints))


def _after_sinks(frame: Frame, call: Call, found: Sequence[formats.Sink], result: Value) -> Value:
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
        taints = only(frame.contents(value), frame.kinds.any_type)
        # With static types these are numbers and digests; elsewhere they may be any object.
        known = value.type if value.type and value.type.is_known else None
        made = frame.library.number if frame.semantics.has_static_types else known
        return Value(taints, value.constants if value.is_constant else None, type=made, truth=value.truth)
    kept = ~frame.kinds.mask(sanitiser.kinds)
    if sanitiser.doubts_others:
        return frame.opaque(value.type, tuple([each.doubted() for each in only(frame.contents(value), kept)]))
    if value.objects and (contents := frame.contents(value)) != value.taints:
        return frame.opaque(value.type, only(contents, kept))
    return value.keeping(kept)


def _sanitise_arguments(frame: Frame, call: Call, sanitiser: formats.Sanitiser) -> None:
    chosen = [value for selector in sanitiser.arguments for value in sinks.select(frame, call, selector)]

    def cleaned(value: Value) -> Value:
        return _sanitised(frame, value, sanitiser) if any(value is each for each in chosen) else value

    call.arguments = [cleaned(value) for value in call.arguments]
    call.keywords = {name: cleaned(value) for name, value in call.keywords.items()}


def _validate(frame: Frame, call: Call, validator: formats.Validator, result: Value) -> Value:
    checked = taints_of(
        frame, [value for each in validator.arguments for value in sinks.select(frame, call, each)]
    )
    kinds = frame.kinds.mask(validator.kinds) or frame.kinds.injections
    clearances = clearing(checked, kinds)
    if validator.passes == "returning":
        frame.learn(clearances)
        return result.keeping(~kinds)
    passed = condition(clearances, {})
    return passed if validator.passes == "true" else negated(passed)
