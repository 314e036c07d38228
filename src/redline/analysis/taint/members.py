"""The values of names and fields, and assignments to them."""

from msgspec.structs import replace

from redline.analysis.taint import declarations, invoking, names, sinks, sources
from redline.analysis.taint.binding import Binding
from redline.analysis.taint.declarations import Field, Members, class_facts, signature
from redline.analysis.taint.formats import Source
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations.schemas import validated_fields
from redline.analysis.taint.project import place_name
from redline.analysis.taint.services import is_service
from redline.analysis.taint.state import INTERNAL, MARK, STATICS
from redline.analysis.taint.summary import EFFECTS, RESULT, THIS, TYPE, Context
from redline.analysis.taint.taints import ANY, cleared_kinds, merge, only
from redline.analysis.taint.values import (
    LIBRARY,
    NOTHING_KNOWN,
    OPAQUE,
    Referent,
    Type,
    Value,
    constant,
    join_all,
)
from redline.analysis.taint.variables import assigned_by_constructor, is_configured_later, keeps_its_value
from redline.program import ir

OUTER = "<outer>"
"""The field of an inner class's object that holds the object around it."""


def classes_of(value: Value) -> tuple[str, ...]:
    if value.classes or value.type is None or not value.type.declared:
        return value.classes
    return (value.type.declared,)


def members_of(frame: Frame, value: Value, name: str) -> list[Members]:
    return [declarations.members(frame.project, each, name) for each in classes_of(value)]


def special_method(frame: Frame, value: Value, role: str) -> str:
    """The method by which the project says what the language does with this object, such as `__getitem__`."""
    name = frame.semantics.special_methods.get(role, "")
    return (
        name
        if name and not value.referents and any(each.methods for each in members_of(frame, value, name))
        else ""
    )


def properties_of(frame: Frame, path: str) -> Value:
    """What a component was given by its parent."""
    return frame.read(frame.statics, place_name(path, "<properties>"))


def read_name(frame: Frame, name: str) -> Value:
    """A name that is not a local variable."""
    function = frame.function
    if name in (THIS, "super"):
        # The methods of `module.exports = {...}` find each other through it.
        is_exported = "export" in function.function.modifiers and function.owner is None
        return Value(referents=(Referent("module", function.path),)) if is_exported else frame.this
    if function.owner and function.owner.outer and name in class_facts(frame.project, frame.home).captured:
        return frame.read(frame.this, name)
    value = names.meaning(frame.project, frame.home, name)
    if (
        function.name == declarations.TEMPLATE_CODE
        and value.is_library
        and (given := properties_of(frame, function.path)).taints
    ):
        return frame.read(given, name)
    return resolved(frame, value)


def resolved(frame: Frame, meaning: Value) -> Value:
    """The value of a variable that a name means, or else the meaning itself."""
    if not meaning.referents or meaning.referents[0].kind != "variable":
        return meaning
    field = declarations.field(frame.project, meaning.referents[0].name)
    return read_field(frame, NOTHING_KNOWN if field.is_static else instance_of(frame, field.owner), field)


def instance_of(frame: Frame, wanted: str) -> Value:
    """The current object, or the one around it that is of the class `wanted`."""
    instance, inner = frame.this, frame.home
    while frame.function.owner and wanted != inner:
        facts = class_facts(frame.project, inner)
        if not facts.outer or wanted in facts.lineage:
            break
        inner = facts.outer
        instance = frame.read(instance, OUTER, Value(type=names.class_value(frame.project, inner).type))
    return instance


def read_static(frame: Frame, name: str) -> Value:
    if name.endswith("="):
        return read_field(frame, frame.statics, declarations.field(frame.project, name))
    return frame.read(frame.statics, name)


def read_field(frame: Frame, owner: Value, field: Field) -> Value:
    if field.is_constant:
        return replace(constant(field.name), type=names.class_value(frame.project, field.owner).type)
    if field.is_static:
        value = _initial(frame, field)
        # No caller can know more of a constant.
        value = value if value.constants else frame.read(frame.statics, field.variable, value)
    elif owner.is_safe:
        return Value(constants=(), type=field.type)
    else:
        value = frame.read(owner, field.name, _initial(frame, field))
        if value.taints and (field.ruled_out or field.validators):
            value = sources.validated(frame, value, field)
    if value.taints and not frame.semantics.has_static_types and _holds_service(frame, field):
        # Data from outside is no service, but some of a service's own fields may hold such data.
        kept = (each for each in value.taints if each.identity in frame.live_fields)
        value = value.with_taints(tuple(kept))
    if value.taints or value.type is None:
        value = frame.typed(value, field.type)
    if field.type and (field.type.is_safe or _lists_safe_values(frame, field.type)) and owner.taints:
        value = replace(value, taints=only(value.taints, frame.kinds.any_type), type=field.type)
    return sources.by_name(frame, field.name, value)


def _lists_safe_values(frame: Frame, found: Type) -> bool:
    is_container = frame.semantics.has_static_types and bool(found.arguments) and not found.declared
    return is_container and all(each.is_safe for each in found.arguments)


def _holds_service(frame: Frame, field: Field) -> bool:
    return field.type is not None and is_service(frame.project, field.type.declared)


def _initial(frame: Frame, field: Field) -> Value:
    """What a variable holds before the code that is being followed touches it."""
    if (found := frame.initial_values.get(field.variable)) is None:
        frame.initial_values[field.variable] = Value(type=field.type)
        found = frame.initial_values[field.variable] = _first_value(frame, field)
    return found


def _first_value(frame: Frame, field: Field) -> Value:
    project, key = frame.project, (None, field.variable)
    plain = Value(text=field.text or OPAQUE, type=field.type)
    routine = field.variable
    if not field.has_value:
        is_relevant = field.type is None or field.type.is_known
        if field.is_static or not is_relevant:
            return plain
        if field.type is None and key not in frame.unknowns.followed:
            return plain.based_on(frame.unknowns.of_call(key, RESULT))
        if not (routine := assigned_by_constructor(project, field.owner, field.name)):
            return plain
    called = signature(project, routine)
    binding = Binding(frame, routine, {}, key)
    wanted = Context(exact=0 if field.has_value else EFFECTS)
    summary = invoking.solved(frame, called, binding, {}, wanted, key)[1]
    receiver = (
        called.parameters[0].key if frame.semantics.receiver_is_parameter and called.parameters else THIS
    )
    value = summary.result if field.has_value else summary.heap.get((receiver,), {}).get(field.name, plain)
    has_marks = any(str(name).startswith(MARK) for fields in summary.heap.values() for name in fields)
    keeps_marks = has_marks and not is_configured_later(project, field.variable)
    value = frame.typed(binding.as_model(summary, value, field.variable, keeps_marks), field.type)
    is_decided = value.constants is not None or value.classes
    if is_decided and not (field.has_value and keeps_its_value(project, field.variable)):
        # Other code may put another value here, or an object of another class.
        found = field.type if value.classes and field.type else value.type
        value = replace(value, constants=None, classes=() if field.type else value.classes, type=found)
    return replace(value, inherits=False, truth=None)


def read_member(frame: Frame, owner: Value, name: str) -> Value:
    """`owner.name`, where it is not called."""
    if owner.referents and not owner.is_function:
        return join_all(_static_member(frame, owner, referent, name) for referent in owner.referents)
    for found in members_of(frame, owner, name):
        if found.field:
            return read_field(frame, owner, found.field)
        if found.methods and not frame.semantics.has_implicit_this:
            if any("get" in each.modifiers for each in found.methods):
                return frame.call_method(owner, name)
            return replace(owner, referents=(Referent("method", name),))
    if owner.is_safe:
        return Value(only(owner.taints, frame.kinds.any_type), ())
    if name == "__dict__":
        return owner
    library = frame.library
    member = library.member(owner.type, name)
    behaviour = library.behaviour(member)
    if classes_of(owner) and not (member.is_known or behaviour.sources):
        member = library.hinted(None, name)
    value = frame.read(owner, name, Value(type=member))
    if behaviour.sources:
        taints = sources.from_call(frame, Call(name, member, owner), behaviour.sources)
        value = replace(value, taints=merge(taints, value.taints), constants=None)
    if behaviour.operation == "validated-fields":
        return validated_fields(frame, owner, value)
    for sanitiser in behaviour.sanitisers if value.taints else ():
        # `row.count` may be any field, whereas `text.count()` is surely the method.
        if sanitiser.kinds:
            value = value.keeping(~frame.kinds.mask(sanitiser.kinds))
        elif name == "length":
            value = Value(type=library.number)
    return sources.by_name(frame, name, value)


def _static_member(frame: Frame, owner: Value, referent: Referent, name: str) -> Value:
    project, library = frame.project, frame.library
    if referent.kind == "module":
        found = names.module_member(project, referent.name, name)
        return resolved(frame, found) if found else Value(type=library.hinted(None, name))
    if referent.kind == "package":
        return resolved(frame, names.meaning(project, frame.home, f"{referent.name}.{name}"))
    if name == "class":
        return owner
    if referent.kind == "class":
        held = declarations.members(project, referent.name, name)
        if held.field:
            return read_field(frame, frame.statics, replace(held.field, is_static=True))
        if held.nested:
            return names.class_value(project, held.nested)
        if held.methods:
            return replace(owner, referents=(Referent("unbound", name),))
    member = library.member(owner.type, name)
    if entries := library.behaviour(member).sources:
        return frame.opaque(member, sources.from_call(frame, Call(name, member), entries))
    if frame.fields((STATICS,)) or STATICS in frame.live:
        kept = frame.read(_library_object(frame, owner), name)
        if frame.contents(kept):
            return kept
    if referent.kind == "class" or (frame.semantics.has_static_types and not member.is_class):
        return Value(type=member)
    if name.isupper() and (setting := sources.by_name(frame, name, Value(type=member))).taints:
        return setting
    return Value(type=member, referents=LIBRARY)


def _library_object(frame: Frame, namespace: Value) -> Value:
    """Where to keep what the program stores on a library's global, such as Flask's `g`."""
    return frame.read(
        frame.statics, place_name("<library>", (namespace.type or frame.library.unknown).written[0])
    )


def hinted(frame: Frame, value: Value, expression: ir.Expression) -> Value:
    """Where no type is known, the name of a variable such as `cursor` is the best guess at it."""
    if not isinstance(expression, ir.Name | ir.Member) or value.referents or frame.semantics.has_static_types:
        return value
    found = value.type
    if found and (found.is_known or found.declared or found.is_scalar or found == frame.library.collection):
        return value
    if frame.is_closed(value) and not frame.has_field(value, ANY):
        # The program has spelt out all that it is.
        return value
    return replace(value, type=frame.library.hinted(found, expression.name.lstrip("_")))


def stored(frame: Frame, name: str, value: Value) -> Value:
    """`value` as it is once a variable or field called `name` holds it."""
    if value.taints and name[:1] != "<":
        sinks.check_name(frame, name, value)
        value = value.after(frame.note("assigned to", name))
    return sources.by_name(frame, name, value)


def assign_name(frame: Frame, name: str, value: Value) -> None:
    """A name that is not a local variable."""
    referents = names.meaning(frame.project, frame.home, name).referents
    if referents[0].kind == "variable":
        field = declarations.field(frame.project, referents[0].name)
        write_field(frame, instance_of(frame, field.owner), field, value)
    else:
        frame.set_variable(name, value)


def write_field(frame: Frame, owner: Value, field: Field, value: Value) -> None:
    value = _without_named_secret(frame, field.name, frame.typed(value, field.type))
    if field.is_static:
        frame.write(frame.statics, field.variable, value)
    elif not _is_made_on_demand(frame, owner, field.name, value):
        frame.write(owner, field.name, value)


def _without_named_secret(frame: Frame, name: str, value: Value) -> Value:
    """A field with a secret's name is known for one wherever it is read, so nothing need carry that there."""
    is_named = value.taints and any(isinstance(each, Source) for each in frame.library.entries_named(name))
    return value.keeping(~frame.kinds.verbatim) if is_named else value


def _is_made_on_demand(frame: Frame, owner: Value, name: str, value: Value) -> bool:
    """Whether an empty collection takes the place of a null. The input goes on standing for both."""
    if len(owner.objects) != 1 or not frame.is_closed(value) or value.classes:
        return False
    live = frame.live.get(owner.objects[0][0], 0) & frame.kinds.injections
    is_null = live and not live & ~cleared_kinds(frame.state.cleared, (*owner.objects[0], name))
    return bool(is_null) and all(str(key).startswith(INTERNAL) for key in frame.fields(value.objects[0]))


def as_held(frame: Frame, owner: Value, name: str, value: Value) -> Value:
    """`value` in a field of a library's struct, such as a URL's path, where it harms fewer kinds."""
    if value.taints and frame.semantics.has_pointers:
        for sanitiser in frame.library.behaviour(frame.library.member(owner.type, name)).sanitisers:
            value = value.keeping(~frame.kinds.mask(sanitiser.kinds))
    return value


def write_member(frame: Frame, owner: Value, name: str, value: Value) -> None:
    value = as_held(frame, owner, name, value)
    if value.taints or value.objects or frame.context.is_thorough:
        sinks.check_assignment(frame, owner, constant(name), value)
    value = stored(frame, name, value)
    for referent in owner.referents:
        found = names.module_member(frame.project, referent.name, name) if referent.kind == "module" else None
        variables = [each.name for each in found.referents if each.kind == "variable"] if found else []
        if referent.kind == "class" and (
            field := declarations.members(frame.project, referent.name, name).field
        ):
            variables = [field.variable]
        elif referent.kind == "library" and frame.contents(value):
            if frame.library.assignments.find(frame.library.member(owner.type, name).written):
                return None
            owner = _library_object(frame, owner)
        for variable in variables:
            return frame.write(frame.statics, variable, value)
    for held in members_of(frame, owner, name) if not owner.referents else ():
        if held.field:
            return write_field(frame, owner, held.field, value)
        for setter in (
            each for each in held.methods if "set" in each.modifiers and len(each.parameters) <= 2
        ):
            frame.apply(Value(referents=(Referent("bare", setter.routine),)), [value], receiver=owner)
            return None
    if value.taints and not frame.semantics.has_static_types and not classes_of(owner):
        frame.want(owner, TYPE)
    return frame.write(owner, name, _without_named_secret(frame, name, value) if classes_of(owner) else value)
