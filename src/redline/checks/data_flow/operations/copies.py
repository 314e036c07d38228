"""Wrappers, and copies of one object's content into another."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.checks.data_flow import objects
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.operations.containers import stored
from redline.checks.data_flow.taints import merge
from redline.checks.data_flow.values import NOTHING_KNOWN, Value
from redline.program.symbols import DeclaredType


def _argument(frame: Frame, call: Invocation) -> Value | None:
    """The result is the first argument, or a wrapper that behaves as it does."""
    if not call.arguments or (call.symbol.behaviour.sinks and call.arguments[0].taints):
        return None
    return call.arguments[0]


def _wrap(frame: Frame, call: Invocation) -> Value | None:
    """What is written to the result ends up in the first argument."""
    return replace(call.arguments[0], symbol=call.symbol) if call.arguments else None


def _class_among(call: Invocation) -> Value | None:
    return next((each for each in call.arguments if each.referents and not each.is_function), None)


def _copy_properties(frame: Frame, call: Invocation) -> Value | None:
    """Libraries disagree on whether the source comes first, so the one that holds tainted data is it."""
    if len(call.arguments) < 2:
        return None
    source, target = call.arguments[:2]
    if (wanted := _class_among(call)) is not None:
        return replace(source, symbol=wanted.symbol, classes=())
    if not frame.state.contents(source):
        source, target = target, source
    declared = source.symbol.declared if source.symbol else None
    names = _field_names(frame, declared) if declared and source.taints else ()
    for name in names:
        if (value := frame.read_member(source, name, call.line)).taints:
            objects.write(frame, target, name, stored(frame, call, value))
    if not names and frame.state.contents(source):
        objects.copy_fields(frame, target, source)
    return NOTHING_KNOWN


def _field_names(frame: Frame, declared: DeclaredType) -> list[str]:
    return [
        field.name for each in frame.project.resolver.lineage(declared) for field in each.declaration.fields
    ]


def _convert(frame: Frame, call: Invocation) -> Value | None:
    """Parses text or copies an object into the class that is named."""
    wanted = _class_among(call)
    taints = frame.state.contents(call.receiver) if call.receiver else ()
    for argument in call.arguments:
        taints = merge(taints, frame.state.contents(argument))
    value = frame.opaque(None, frame.derive(taints, f"{call.name}@{call.line}"))
    return objects.typed(frame, value, wanted.symbol if wanted else call.symbol)


def _convert_each(frame: Frame, call: Invocation) -> Value | None:
    """As `convert`, for a stream of such objects."""
    element = _convert(frame, call)
    if element is None or element.symbol is None:
        return None
    return frame.opaque(frame.library.named("Stream", arguments=(element.symbol,)), element.taints)


OPERATIONS: dict[str, Callable[[Frame, Invocation], Value | None]] = {
    "argument": _argument,
    "wrap": _wrap,
    "copy-properties": _copy_properties,
    "convert": _convert,
    "convert-each": _convert_each,
}
