"""Wrappers, and copies of one object's content into another."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.analysis.taint import declarations
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations.containers import stored
from redline.analysis.taint.taints import merge
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    Value,
)


def _argument(frame: Frame, call: Call) -> Value | None:
    """The result is the first argument, or a wrapper that behaves as it does."""
    if not call.arguments or (frame.library.behaviour(call.type).sinks and call.arguments[0].taints):
        return None
    return call.arguments[0]


def _wrap(frame: Frame, call: Call) -> Value | None:
    """What is written to the result ends up in the first argument."""
    return replace(call.arguments[0], type=call.type) if call.arguments else None


def _class_among(call: Call) -> Value | None:
    return next((each for each in call.arguments if each.referents and not each.is_function), None)


def _copy_properties(frame: Frame, call: Call) -> Value | None:
    """Libraries disagree on whether the source comes first, so the one that holds tainted data is it."""
    if len(call.arguments) < 2:
        return None
    source, target = call.arguments[:2]
    if (wanted := _class_among(call)) is not None:
        return replace(source, type=wanted.type, classes=())
    if target.type is not None and target.type.simple_name == "Class":
        return replace(source, type=None, classes=(), is_joined=True)
    if not frame.contents(source):
        source, target = target, source
    declared = source.type.declared if source.type and source.taints else ""
    lineage = declarations.class_facts(frame.project, declared).lineage if declared else ()
    fields = [name for each in lineage for name in declarations.class_facts(frame.project, each).fields]
    for name in fields:
        if frame.contents(value := frame.read_member(source, name)):
            frame.write(target, name, stored(frame, call, value))
    if not fields and frame.contents(source):
        frame.copy_fields(target, source)
    frame.touch(target, 0)
    return NOTHING_KNOWN


def _convert(frame: Frame, call: Call) -> Value | None:
    """Parses text or copies an object into the class that is named."""
    wanted = _class_among(call)
    taints = frame.contents(call.receiver) if call.receiver else ()
    for argument in call.arguments:
        taints = merge(taints, frame.contents(argument))
    value = frame.opaque(None, frame.derive(taints, f"{call.name}@{frame.line}"))
    return frame.typed(value, wanted.type if wanted else call.type)


def _instance(frame: Frame, call: Call) -> Value | None:
    """An object of the class that is named, as a container gives it."""
    wanted = _class_among(call)
    return frame.opaque(wanted.type) if wanted else None


def _convert_each(frame: Frame, call: Call) -> Value | None:
    """As `convert`, for a stream of such objects."""
    element = _convert(frame, call)
    if element is None or element.type is None:
        return None
    return frame.opaque(frame.library.named("Stream", arguments=(element.type,)), element.taints)


OPERATIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    "argument": _argument,
    "wrap": _wrap,
    "copy-properties": _copy_properties,
    "instance": _instance,
    "convert": _convert,
    "convert-each": _convert_each,
}
