"""The values of names and fields, and assignments to them."""

import re

from msgspec.structs import replace

from redline.checks.data_flow import objects, sinks, sources
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.project import LIBRARY_NAME, Meaning
from redline.checks.data_flow.state import CAPTURED, OUTER, STATICS
from redline.checks.data_flow.taints import merge, only
from redline.checks.data_flow.values import (
    FIXED,
    NOTHING_KNOWN,
    BoundMethod,
    Namespace,
    Value,
    constant,
    join,
    join_all,
)
from redline.program import ir
from redline.program.facts import MODULE_CODE, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, Module
from redline.program.walking import annotation_named, called_name

THIS = "this"

_STATICS = Value(objects=(STATICS,))


def read_name(frame: Frame, name: str, line: int) -> Value:
    """A name that is not a local variable."""
    if name == THIS:
        # The methods of `module.exports = {...}` find each other through it.
        is_exported = "export" in frame.function.function.modifiers and frame.function.owner is None
        return Value(referents=(Module(frame.function.path),)) if is_exported else NOTHING_KNOWN
    this = frame.state.variables.get(THIS, NOTHING_KNOWN)
    if any(CAPTURED + name in frame.state.fields(each) for each in this.objects):
        return objects.read(frame, this, CAPTURED + name)
    meaning = frame.project.meaning(name, frame.function)
    if isinstance(meaning, DeclaredVariable) and not is_shared(frame, meaning):
        return read_field(frame, instance_of(frame, meaning.owner), meaning, line)
    return value_of(frame, meaning, line)


def instance_of(frame: Frame, declared: DeclaredType | None) -> Value:
    """The current object, or the one around it that is a `declared`."""
    instance = frame.state.variables.get(THIS, NOTHING_KNOWN)
    inner = frame.function.owner
    while (
        inner is not None
        and inner.outer is not None
        and declared not in frame.project.resolver.lineage(inner)
    ):
        inner = inner.outer
        instance = objects.read(frame, instance, OUTER, Value(symbol=frame.project.class_symbol(inner)))
    return instance


def value_of(frame: Frame, meaning: Meaning, line: int) -> Value:
    if isinstance(meaning, Value):
        return meaning
    key = static_key(meaning)
    if key in frame.engine.replaced:
        frame.consulted |= {frame.engine.home_of(meaning)}
    value = objects.read(frame, _STATICS, key, frame.engine.initial_value(meaning))
    return sources.by_name(frame, meaning.variable.name, value, line)


def is_rule_like(variable: Variable) -> bool:
    """Whether it may be a pattern that guards a sink, so that changing it could open a flow."""
    written = variable.value
    if isinstance(written, ir.Constant):
        return isinstance(written.value, str) and not {"[", "\\"}.isdisjoint(written.value)
    if isinstance(written, ir.Call):
        return called_name(written) == "compile"
    return isinstance(written, ir.New) and written.type.name == "RegExp"


def static_key(variable: DeclaredVariable) -> str:
    return f"{variable.path}:{variable.owner.name if variable.owner else ''}.{variable.variable.name}"


def is_shared(frame: Frame, variable: DeclaredVariable) -> bool:
    """Whether there is one of it for the whole program."""
    modifiers = variable.variable.modifiers
    if variable.owner is None or "static" in modifiers or "constant" in modifiers:
        return True
    return frame.language == "java" and variable.owner.declaration.kind == "interface"


def read_field(frame: Frame, owner: Value, field: DeclaredVariable, line: int) -> Value:
    name = field.variable.name
    if is_shared(frame, field):
        return value_of(frame, field, line)
    value = objects.read(frame, owner, name, frame.engine.initial_value(field))
    if value.taints and owner.taints:
        frame.consulted |= {frame.engine.home_of(field)}
        value = sources.validated(frame, value, field)
    elif owner.is_safe and not value.taints:
        value = join(FIXED, value) if value.is_fixed else replace(value, constant=FIXED.constant)
    return sources.by_name(frame, name, value, line)


def classes_of(value: Value) -> tuple[DeclaredType, ...]:
    if value.classes or value.symbol is None or value.symbol.declared is None:
        return value.classes
    return (value.symbol.declared,)


def read_member(frame: Frame, owner: Value, name: str, line: int) -> Value:
    """`owner.name`, where it is not called."""
    if owner.referents and not owner.is_function:
        return join_all(_static_member(frame, owner, referent, name, line) for referent in owner.referents)
    for declared in classes_of(owner):
        if field := frame.project.field(declared, name):
            return read_field(frame, owner, field, line)
        if frame.language != "java" and (methods := frame.project.methods(declared, name)):
            if any(map(_is_property, methods)):
                return frame.call_method(owner, name, (), line)
            return replace(owner, referents=(BoundMethod(name),))
    if owner.is_safe:
        return Value(only(owner.taints, frame.kinds.any_type), FIXED.constant)
    if name == "__dict__":
        return owner
    symbol = (owner.symbol or frame.library.unknown).member(name)
    if frame.language != "java" and classes_of(owner) and not (symbol.is_known or symbol.behaviour.sources):
        symbol = frame.library.unknown.hinted(name)
    value = objects.read(frame, owner, name, Value(symbol=symbol))
    behaviour = symbol.behaviour
    if behaviour.sources:
        call = Invocation(line, name, symbol, owner)
        value = value.with_taints(merge(sources.from_call(frame, call, behaviour.sources), value.taints))
    for sanitiser in behaviour.sanitisers if value.taints else ():
        # `row.count` may be any field, whereas `text.count()` is surely the method.
        if sanitiser.kinds:
            value = value.keeping(~frame.kinds.mask(sanitiser.kinds))
        elif name == "length":
            value = Value(symbol=frame.library.number)
    return sources.by_name(frame, name, value, line)


def _is_property(method: DeclaredFunction) -> bool:
    function = method.function
    return "get" in function.modifiers or bool(
        annotation_named(function.annotations, "property", "cached_property")
    )


def is_setter(method: DeclaredFunction) -> bool:
    function = method.function
    return "set" in function.modifiers or bool(annotation_named(function.annotations, "setter", "deleter"))


def has_method(frame: Frame, owner: Value, name: str) -> bool:
    """Whether the project says what the language does with this object, as with `__getitem__`."""
    return any(frame.project.methods(declared, name) for declared in classes_of(owner))


def _static_member(frame: Frame, owner: Value, referent: object, name: str, line: int) -> Value:
    project = frame.project
    if isinstance(referent, Module):
        return value_of(frame, project.module_member(referent, name), line)
    if name == "class":
        return owner
    if isinstance(referent, DeclaredType):
        if field := project.field(referent, name):
            return value_of(frame, field, line)
        if nested := project.nested_class(referent, name):
            return nested
        if project.methods(referent, name):
            return replace(owner, referents=(BoundMethod(name, is_static=True),))
    elif isinstance(referent, Namespace) and referent.package:
        return project.package_member(referent.package, name, frame.function)
    owner_symbol = owner.symbol or frame.library.unknown
    symbol = owner_symbol.member(name)
    if symbol.behaviour.sources:
        taints = sources.from_call(frame, Invocation(line, name, symbol), symbol.behaviour.sources)
        return frame.opaque(symbol, taints)
    if name in frame.state.fields((STATICS, owner_symbol.written[0])):
        return objects.read(frame, _library_object(frame, owner), name)
    if isinstance(referent, DeclaredType) or (frame.language == "java" and not symbol.is_class):
        return Value(symbol=symbol)
    if name.isupper() and (setting := sources.by_name(frame, name, Value(symbol=symbol), line)).taints:
        return setting
    return Value(symbol=symbol, referents=LIBRARY_NAME)


def _library_object(frame: Frame, namespace: Value) -> Value:
    """Where to keep what the program stores on a library's global, such as Flask's `g`."""
    return Value(objects=((STATICS, (namespace.symbol or frame.library.unknown).written[0]),))


def hinted(frame: Frame, value: Value, expression: ir.Expression) -> Value:
    """Without declared types, the name of a variable such as `cursor` is the best guess at its type."""
    if frame.language == "java" or not isinstance(expression, ir.Name | ir.Member) or value.referents:
        return value
    symbol = value.symbol or frame.library.unknown
    if (
        symbol.is_known
        or symbol.declared is not None
        or symbol.is_scalar
        or symbol is frame.library.collection
    ):
        return value
    return replace(value, symbol=symbol.hinted(expression.name.lstrip("_")))


def stored(frame: Frame, name: str, value: Value, line: int) -> Value:
    """`value` as it is once a variable or field called `name` holds it."""
    if value.taints and name[:1] != "<":
        sinks.check_name(frame, name, value, line)
        value = value.after(frame.step(line, f"assigned to `{name}`"))
    return sources.by_name(frame, name, value, line)


def set_local(frame: Frame, name: str, value: Value) -> None:
    frame.state.variables[name] = value
    frame.forks.note_assignment(name)
    if frame.overwritten is not None and value.taints:
        earlier = frame.overwritten.get(name)
        frame.overwritten[name] = value if earlier is None else join(earlier, value)


def assign(frame: Frame, target: ir.Expression, value: Value, line: int) -> None:
    if isinstance(target, ir.Name):
        assign_name(frame, target.name, stored(frame, target.name, value, line))
    elif isinstance(target, ir.Member):
        owner = hinted(frame, frame.evaluate(target.owner), target.owner)
        write_member(frame, owner, target.name, value, line)
    elif isinstance(target, ir.Subscript):
        owner = hinted(frame, frame.evaluate(target.owner), target.owner)
        key = frame.evaluate(target.key)
        sinks.check_assignment(frame, owner, key, value, line)
        if value.taints and isinstance(target.owner, ir.Name | ir.Member):
            sinks.check_name(frame, target.owner.name, value, line)
            value = value.after(frame.step(line, f"stored in `{target.owner.name}`"))
        if frame.language == "python" and has_method(frame, owner, "__setitem__"):
            frame.call_method(owner, "__setitem__", [key, value], line)
        else:
            objects.put(frame, owner, key, value)


def assign_name(frame: Frame, name: str, value: Value) -> None:
    variables = frame.state.variables
    if name in variables:
        old = variables[name].symbol
        is_declared = frame.language == "java" and old is not None and (old.is_scalar or old.is_class)
        keeps_type = is_declared and (
            value.symbol is None or not (value.symbol.is_class or value.symbol.is_safe)
        )
        set_local(frame, name, objects.typed(frame, value, old) if keeps_type else value)
        return
    is_local = frame.language == "python" and not is_top_level(frame) and not _is_global(frame, name)
    meaning = None if is_local else frame.project.meaning(name, frame.function)
    if isinstance(meaning, DeclaredVariable):
        write_field(frame, instance_of(frame, meaning.owner), meaning, value)
    else:
        set_local(frame, name, value)


def is_top_level(frame: Frame) -> bool:
    return frame.function.name == MODULE_CODE and not frame.running


def _is_global(frame: Frame, name: str) -> bool:
    return name in frame.engine.globals_of(frame.function)


def declared_globals(lines: str) -> frozenset[str]:
    return frozenset(
        name for names in re.findall(r"(?m)^[ \t]*global (.*)", lines) for name in re.findall(r"\w+", names)
    )


def write_field(frame: Frame, owner: Value, field: DeclaredVariable, value: Value) -> None:
    value = objects.typed(frame, value, frame.project.type_named(field.variable.type, field))
    if not is_shared(frame, field):
        objects.write(frame, owner, field.variable.name, value)
    elif not (is_top_level(frame) and frame.engine.is_assigned_once(field)):
        objects.write(frame, _STATICS, static_key(field), value)


def write_member(frame: Frame, owner: Value, name: str, value: Value, line: int) -> None:
    if value.taints or value.objects:
        sinks.check_assignment(frame, owner, constant(name), value, line)
    value = stored(frame, name, value, line)
    for referent in owner.referents:
        meaning: Meaning | None = None
        if isinstance(referent, Module):
            meaning = frame.project.module_member(referent, name)
        elif isinstance(referent, DeclaredType):
            meaning = frame.project.field(referent, name)
        elif isinstance(referent, Namespace) and value.taints:
            owner = _library_object(frame, owner)
        if isinstance(meaning, DeclaredVariable):
            objects.write(frame, _STATICS, static_key(meaning), value)
            return
    fields = (frame.project.field(declared, name) for declared in classes_of(owner))
    if field := next(filter(None, fields), None):
        write_field(frame, owner, field, value)
    elif setter := _setter(frame, owner, name):
        frame.apply(Value(referents=(setter,)), [value], line, receiver=owner)
    else:
        objects.write(frame, owner, name, value)


def _setter(frame: Frame, owner: Value, name: str) -> DeclaredFunction | None:
    methods = (method for declared in classes_of(owner) for method in frame.project.methods(declared, name))
    return next((each for each in methods if is_setter(each) and len(each.function.parameters) <= 2), None)
