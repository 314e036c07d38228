"""Pointers and structs. A pointer has the value of what it points to, and shares an object with it."""

from msgspec.structs import replace

from redline.analysis.taint.frame import Frame
from redline.analysis.taint.heap import is_internal
from redline.analysis.taint.taints import Taints, merge, only
from redline.analysis.taint.values import FIXED, OPAQUE, Type, Value, join

FILLED = "<filled>"
"""The field that holds what was written over a whole object, as a decoder does."""


def addressed(frame: Frame, value: Value) -> Value:
    """`value`, with an object through which others can write to it."""
    is_scalar = value.type is not None and value.type.is_scalar
    if value.referents or (value.objects and not is_scalar):
        return value
    box = new_struct(frame, None)
    return replace(value, objects=(*value.objects, *box.objects), constants=None, text=OPAQUE, truth=None)


def new_struct(frame: Frame, made: Type | None) -> Value:
    """A project's struct is left open, since each of its fields is an object before it is assigned."""
    if made is not None and not made.declared:
        return frame.allocate(made, {})
    path = frame.new_path()
    frame.create(path, {FILLED: FIXED})
    return Value(type=made, objects=(path,), classes=(made.declared,) if made else ())


def fill(frame: Frame, target: Value, taints: Taints) -> None:
    """Each field gets data of its own, so that checking one says nothing of the others."""
    whole = Value(taints)
    frame.unknowns.force(target.basis)
    for path in target.objects:
        fields = frame.fields(path)
        changed = {
            key: join(held, whole if key == FILLED else frame.read(whole, key))
            for key, held in fields.items()
            if not is_internal(key)
        }
        frame.store(path, {FILLED: whole} | fields | changed)


def assign_through(frame: Frame, pointer: Value, value: Value) -> None:
    if value.objects and not (value.type and value.type.is_scalar):
        frame.copy_fields(pointer, value)
    if value.taints:
        fill(frame, pointer, value.taints)


def with_filled(frame: Frame, value: Value) -> Value:
    """`value`, with what has been written to it through a pointer."""
    for path in value.objects:
        if (filled := frame.fields(path).get(FILLED)) and filled.taints:
            taints = only(filled.taints, frame.kinds.any_type) if value.is_safe else filled.taints
            value = replace(value, taints=merge(value.taints, taints), constants=None)
    return value.without(frame.state.cleared)
