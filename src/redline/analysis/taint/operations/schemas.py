"""Validators that describe data as a whole: by calls, as zod does, or by a class, as pydantic does."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.analysis.taint import characters, declarations
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.library import UNVALIDATED
from redline.analysis.taint.taints import Taints, merge, only
from redline.analysis.taint.values import NOTHING_KNOWN, Value, constant

_SCHEMA = "Schema"
_RULED_OUT = "ruled out"
"""The field of a schema that holds the kinds which valid data cannot harm."""
_FIELDS = "fields"
_MAX_DEPTH = 4

Operation = Callable[[Frame, Call], Value | None]


def _ruled_out(frame: Frame, schema: Value) -> int:
    kinds = frame.read(schema, _RULED_OUT).constant
    return kinds if type(kinds) is int else 0


def _narrowed(frame: Frame, call: Call, kinds: int = 0, fields: Value | None = None) -> Value:
    """The receiver, if it is a schema, with one more constraint."""
    base = call.receiver or NOTHING_KNOWN
    held = {_RULED_OUT: constant(kinds | _ruled_out(frame, base))}
    if fields or frame.has_field(base, _FIELDS):
        held[_FIELDS] = fields or frame.read(base, _FIELDS)
    return frame.allocate(frame.library.named(_SCHEMA), dict(held.items()))


def _object(frame: Frame, call: Call) -> Value:
    return _narrowed(frame, call, fields=next(iter(call.arguments), None))


def _list(frame: Frame, call: Call) -> Value:
    """A list is as harmless as its elements."""
    return _narrowed(frame, call, _ruled_out(frame, call.arguments[0]) if len(call.arguments) == 1 else 0)


def _pattern(frame: Frame, call: Call) -> Value:
    pattern = call.arguments[0].constant if call.arguments else None
    kinds = characters.kinds_matching(frame.kinds, pattern, False, False) if isinstance(pattern, str) else 0
    return _narrowed(frame, call, kinds)


def _conforming(frame: Frame, schema: Value, data: Value, depth: int = 0) -> Value:
    taints = only(frame.contents(data), ~_ruled_out(frame, schema))
    if not taints:
        return frame.opaque(None).based_on(data.basis)
    frame.unknowns.force(schema.basis)
    if depth == _MAX_DEPTH or not frame.has_field(schema, _FIELDS):
        return data if taints == frame.contents(data) else frame.opaque(None, taints)
    # Fields that the schema does not name may be kept, but they are no filter's operators.
    made = frame.opaque(None, only(data.taints, ~frame.kinds.lost_in_text))
    if frame.is_closed(data):
        frame.copy_fields(made, data)
    fields = frame.read(schema, _FIELDS)
    for name in frame.keys(fields).texts:
        frame.write(
            made, name, _conforming(frame, frame.read(fields, name), frame.read(data, name), depth + 1)
        )
    return made


def _parsed(frame: Frame, call: Call) -> Value | None:
    return _conforming(frame, call.receiver, call.arguments[0]) if call.receiver and call.arguments else None


def _outcome(frame: Frame, call: Call) -> Value:
    outcome = frame.opaque(None)
    frame.write(outcome, "data", _parsed(frame, call) or NOTHING_KNOWN)
    return outcome


def _validated(frame: Frame, call: Call) -> Value | None:
    """Joi gives an outcome with the data as its `value`, and yup the data itself. This stands for both."""
    data = _parsed(frame, call)
    if data is None or frame.has_field(data, "value"):
        return data
    outcome = frame.opaque(None, data.taints)
    for path in data.objects:
        for name, held in frame.fields(path).items():
            frame.write(outcome, name, held)
    frame.write(outcome, "value", data)
    return outcome


def _given(frame: Frame, call: Call) -> Taints:
    taints: Taints = ()
    for each in call.given:
        taints = merge(taints, frame.contents(each))
    return frame.derive(taints, f"{call.name}@{frame.line}", ~frame.kinds.bits[UNVALIDATED])


def _validated_object(frame: Frame, call: Call) -> Value | None:
    """An object of the receiver's class, whose fields have the types and constraints that it declares."""
    return frame.opaque(call.receiver.type, _given(frame, call)) if call.receiver else None


def validated_fields(frame: Frame, form: Value, data: Value) -> Value:
    """A mapping with the fields that the class of `form` declares, less what their constraints rule out."""
    declared = form.type.declared if form.type and data.taints else ""
    if not declared:
        return data
    made = frame.opaque(data.type, data.taints)
    for owner in declarations.class_facts(frame.project, declared).lineage:
        for name in declarations.class_facts(frame.project, owner).fields:
            field = declarations.members(frame.project, declared, name).field
            if field and field.ruled_out:
                frame.write(made, name, frame.read(made, name).keeping(~field.ruled_out))
    return made


OPERATIONS: dict[str, Operation] = {
    "schema": _narrowed,
    "schema-any": lambda frame, call: _narrowed(frame, replace(call, receiver=None)),
    "schema-plain": lambda frame, call: _narrowed(frame, call, frame.kinds.injections),
    "schema-text": lambda frame, call: _narrowed(frame, call, frame.kinds.lost_in_text),
    "schema-pattern": _pattern,
    "schema-list": _list,
    "schema-object": _object,
    "schema-parse": _parsed,
    "schema-outcome": _outcome,
    "schema-validate": _validated,
    "validated-object": _validated_object,
    "validated-fields": lambda frame, call: validated_fields(
        frame, call.receiver or NOTHING_KNOWN, frame.opaque(None, _given(frame, call))
    ),
}
