"""What happens as a routine starts, and to what a handler returns."""

from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from redline.analysis.taint import invoking, names, pages, sinks, sources
from redline.analysis.taint.binding import Binding
from redline.analysis.taint.declarations import class_facts, owner_of, signature
from redline.analysis.taint.endpoints import RESPONSE_ENTITIES, Endpoint
from redline.analysis.taint.expressions import name
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.heap import is_input
from redline.analysis.taint.state import STATICS
from redline.analysis.taint.summary import THIS, TYPE, Question, Summary, held_in
from redline.analysis.taint.values import NOTHING_KNOWN, Value, constant, join
from redline.program import ir
from redline.program.locals import Local

_LATER = ("Mono", "Flux", "Future", "Callable", "DeferredResult", "Optional")


def enter(frame: Frame) -> None:
    function, inner = frame.function, frame.inner
    called = signature(frame.project, frame.routine)
    own = names.class_value(frame.project, frame.home) if function.owner else NOTHING_KNOWN
    inputs = [
        *called.captured,
        *([invoking.ANONYMOUS] if inner and inner.name and frame.semantics.has_implicit_this else []),
    ]
    values: dict[Hashable, Value] = {key: frame.input(key, None) for key in inputs}
    if not frame.semantics.receiver_is_parameter and (own.type or inner or frame.semantics.has_prototypes):
        values[THIS] = frame.input(THIS, own.type)
    frame.state = frame.state.with_entries(values)
    bound = {each.name: each for each in frame.endpoint.parameters} if frame.endpoint else {}
    written: Sequence[Local] = inner.parameters if inner else function.function.parameters
    arguments = []
    for position, (parameter, declared) in enumerate(zip(called.parameters, written, strict=True)):
        frame.step, frame.serial, frame.line = parameter.key, 0, declared.line - function.function.start_line
        found = frame.declared[parameter.key] = frame.type_named(declared.type)
        is_receiver = not position and called.is_method and frame.semantics.receiver_is_parameter
        if is_receiver and "static" not in called.modifiers:
            value = frame.input(parameter.key, own.type)
            value = (
                replace(value, referents=value.referents or own.referents)
                if "class" in called.modifiers
                else value
            )
            frame.want(value, TYPE if "class" in called.modifiers else 0)
        elif frame.endpoint and parameter.name in bound:
            value = sources.bound_value(frame, bound[parameter.name], frame.endpoint.origin, frame.routine)
        else:
            value = frame.typed(
                frame.input(parameter.key, None if parameter.gathers else found),
                None if parameter.gathers and not frame.semantics.has_static_types else found,
            )
            if isinstance(declared.value, ir.Name):
                value = join(value, name(frame, declared.value))
        arguments.append(sources.by_name(frame, parameter.name, value))
        frame.set_variable(parameter.key, arguments[-1])
    for hoisted in frame.layout.hoisted.get(inner, ()):
        if isinstance(hoisted.value, ir.Lambda) and (key := frame.layout.keys.get(hoisted)):
            frame.step, frame.serial = hoisted, 0
            frame.set_variable(
                key, invoking.closure_of(frame, frame.project.lambda_name(function, hoisted.value))
            )
    frame.step, frame.serial, frame.line = "<entry>", 0, function.function.line - function.function.start_line
    for earlier in frame.context.after:
        _inherit(frame, earlier)
    if frame.context.is_advised or (frame.context.is_root and frame.context.is_thorough) or frame.endpoint:
        invoking.run_advice(frame, arguments)


def _inherit(frame: Frame, earlier: Question) -> None:
    """Takes over the tainted data that another routine has left in fields and statics."""
    summary, called = frame.summary_of(earlier), signature(frame.project, earlier.routine)
    receiver = (
        called.parameters[0].key if frame.semantics.receiver_is_parameter and called.parameters else THIS
    )
    is_related = (
        frame.function.owner
        and owner_of(frame.project, earlier.routine) in class_facts(frame.project, frame.home).lineage
    )
    roots = (STATICS, receiver) if is_related else (STATICS,)
    heap = {
        path: {key: replace(held, inherits=True) for key, held in fields.items() if held_in(summary, held)}
        if is_input(path)
        else fields
        for path, fields in summary.heap.items()
        if not is_input(path) or path[0] in roots
    }
    Binding(frame, earlier.routine, {receiver: frame.this}, earlier).apply(
        Summary(heap=heap), earlier.context
    )


def check_response(frame: Frame, endpoint: Endpoint, value: Value) -> None:
    """What a handler returns is as good as passed to the framework's `return`."""
    if endpoint.returns is None:
        return
    options = {option: constant(text) for option, text in endpoint.options.items()}
    parts = frame.items_of(value) if frame.semantics.overloads_operators and frame.is_closed(value) else None
    if parts and len(parts) in (2, 3) and not parts[1].taints:
        # A body, then a status or headers.
        value, options["headers"] = parts[0], parts[-1]
    returning = frame.library.member(frame.library.named(endpoint.returns), "return")
    behaviour = frame.library.behaviour(returning)
    for page in behaviour.pages:
        pages.check_call(frame, Call("return", returning, None, [value]), page)
    value = _text_response(frame, value) if frame.semantics.has_static_types else value
    if value.taints:
        sinks.check_call(frame, Call("return", returning, None, [value], options), behaviour.sinks)


def _text_response(frame: Frame, value: Value) -> Value:
    """The text that a handler returns, perhaps in a wrapper such as `ResponseEntity`."""
    declared = frame.type_named(frame.function.function.returns) if frame.contents(value) else None
    while declared is not None and declared.simple_name.endswith((*RESPONSE_ENTITIES, *_LATER)):
        if declared.simple_name.endswith(_LATER):
            value = frame.elements(value)
        declared = next((each for each in declared.arguments if each != frame.library.unknown), None)
    found = declared or value.type
    return frame.typed(value, found) if found is not None and found.is_text else NOTHING_KNOWN
