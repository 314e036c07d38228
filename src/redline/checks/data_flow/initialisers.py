"""What a field or top-level variable holds before the code that is being followed touches it."""

import re
from collections import Counter
from collections.abc import Hashable

from msgspec.structs import replace

from redline.checks.data_flow import members, objects, sources
from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.state import LENGTH, NEW, STATICS
from redline.checks.data_flow.values import NOTHING_KNOWN, UNKNOWN, EnumMember, ObjectId, Value
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Function
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import annotation_named

_SETTING = re.compile(r"\$\{([^:{}]+)(?::([^{}]*))?\}")
_CHANGE = r"(?:[-+*/%|&^]?=(?![=>])|\+\+|--)"
_ASSIGNMENT = re.compile(rf"(?<![\w$])([\w$]++)(?=(?::[^=\n]{{1,80}})?\s*{_CHANGE})|(?:\+\+|--)([\w$]+)")
_MAX_DEPTH = 5


def home_of(variable: DeclaredVariable) -> DeclaredFunction:
    """A function to stand for the initialiser in evidence."""
    line = variable.variable.line
    owner = variable.owner.declaration.name if variable.owner else None
    function = Function(name=variable.variable.name, owner=owner, line=line, start_line=line, end_line=line)
    return DeclaredFunction(variable.path, function, variable.owner)


def initial_value(frame: Frame, declared: DeclaredVariable) -> Value:
    """`frame` is an empty one in the variable's own file."""
    variable, owner = declared.variable, declared.owner
    if (
        owner is not None
        and owner.declaration.kind == "enum"
        and ("constant" in variable.modifiers or frame.language != "java")
    ):
        return Value(constant=EnumMember(variable.name), symbol=frame.project.class_symbol(owner))
    symbol = frame.project.type_named(variable.type, declared)
    written = variable.value or _set_by_constructor(frame, declared)
    if written is None or (
        frame.language == "python"
        and symbol is not None
        and owner is not None
        and owner.declaration.supertypes
    ):
        return _configured(frame, declared, Value(symbol=symbol))
    _bind_constructor_parameters(frame, declared)
    value = objects.typed(frame, frame.evaluate(written), symbol)
    value = members.stored(frame, variable.name, value, variable.line) if value.taints else value
    if not _keeps_its_value(frame, declared, value):
        # Other code may put an object of another class here.
        classes = value.classes if symbol is None else ()
        value = replace(
            value,
            constant=UNKNOWN,
            classes=classes,
            truth=None,
            symbol=symbol if value.classes and symbol else value.symbol,
        )
    has_marks = any(objects.mark_of(frame, value, mark) for mark in frame.library.marks)
    keeps_marks = has_marks and not _is_configured_later(frame, declared)
    if members.is_shared(frame, declared) or keeps_marks:
        return _published(frame, value, (STATICS, members.static_key(declared)), keeps_marks, 0)
    return replace(value, objects=(), taints=frame.state.contents(value))


def _is_configured_later(frame: Frame, declared: DeclaredVariable) -> bool:
    """Whether a static block, a constructor or the like may change the settings that it was made with."""
    name, calls = re.escape(declared.variable.name), "|".join(map(re.escape, frame.library.marking_calls))
    use = rf"\b{name}\s*\.\s*(?:{calls})\b|\(\s*(?:this\.)?{name}\s*\)"
    return re.search(use, frame.project.text(declared.path)) is not None


def _configured(frame: Frame, declared: DeclaredVariable, value: Value) -> Value:
    """With `@Value("${key:default}")`, the text that the repository's settings give."""
    annotation = annotation_named(
        declared.variable.annotations, *frame.library.parameters.setting_annotations
    )
    written = annotation.arguments.get("value") if annotation else None
    found = _SETTING.fullmatch(str(written.value)) if isinstance(written, ir.Constant) else None
    text = next(iter(frame.project.settings(found[1])), found[2]) if found else None
    return replace(value, text=text) if text else value


def _set_by_constructor(frame: Frame, declared: DeclaredVariable) -> ir.Expression | None:
    """The object that a constructor makes for the field, whose class may say more than the field's type."""
    constructors = frame.project.methods(declared.owner, CONSTRUCTOR) if declared.owner else []
    for statement in (each for constructor in constructors for each in constructor.function.body or ()):
        change = statement.value if isinstance(statement, ir.Evaluate) else None
        if isinstance(change, ir.Assign) and isinstance(change.target, ir.Name | ir.Member):
            is_made = isinstance(change.value, ir.New) or frame.language != "java"
            if change.target.name == declared.variable.name and is_made:
                return change.value
    return None


def _bind_constructor_parameters(frame: Frame, declared: DeclaredVariable) -> None:
    is_in_constructor = "instance" in declared.variable.modifiers or declared.variable.value is None
    name = "__init__" if frame.language == "python" else CONSTRUCTOR
    for constructor in (
        frame.project.methods(declared.owner, name) if declared.owner and is_in_constructor else ()
    ):
        for parameter in constructor.function.parameters:
            frame.state.variables[parameter.name] = sources.parameter_value(frame, parameter, None, False, "")
        frame.state.variables[members.THIS] = NOTHING_KNOWN


def _keeps_its_value(frame: Frame, declared: DeclaredVariable, value: Value) -> bool:
    variable, owner = declared.variable, declared.owner
    if variable.value is None:
        return False
    if not {"final", "const", "readonly"}.isdisjoint(variable.modifiers) or (
        owner and owner.declaration.kind == "interface"
    ):
        return True
    if value.constant is UNKNOWN and not value.classes:
        return True
    if owner is not None:
        is_managed = variable.annotations or owner.declaration.annotations
        is_hidden = "private" in variable.modifiers if frame.language != "python" else variable.name.isupper()
        if is_managed or not (is_hidden or _is_unused_switch(frame, declared, value)):
            return False
    return frame.engine.is_assigned_once(declared)


def _is_unused_switch(frame: Frame, declared: DeclaredVariable, value: Value) -> bool:
    """Whether it is a static flag or number of Java's that no other file assigns."""
    variable = declared.variable
    if frame.language != "java" or "static" not in variable.modifiers or not isinstance(value.constant, int):
        return False
    paths = frame.project.index.mentioning(variable.name, languages=("java",))
    assignment = re.compile(
        rf"\b{re.escape(variable.name)}\s*{_CHANGE}|(?:\+\+|--)[\w.]*{re.escape(variable.name)}"
    )
    return not any(assignment.search(frame.project.text(path)) for path in paths if path != declared.path)


def count_assignments(text: str) -> Counter[str]:
    """At least as many as there are: a local of the same name only makes a constant pass for a variable."""
    return Counter(found[1] or found[2] for found in _ASSIGNMENT.finditer(text))


def _published(frame: Frame, value: Value, place: ObjectId, keeps_marks: bool, depth: int) -> Value:
    """`value` with its object moved to where every later state finds it."""
    if len(value.objects) != 1 or depth > _MAX_DEPTH:
        return replace(value, objects=(), taints=frame.state.contents(value)) if value.objects else value
    fields: dict[Hashable, Value] = {}
    for key, held in frame.state.fields(value.objects[0]).items():
        # Other code may add to it, so neither its size nor the absence of a key is relied on.
        if key not in (LENGTH, NEW) and (keeps_marks or key not in frame.library.marks):
            fields[key] = _published(frame, held, (place, key), keeps_marks, depth + 1)
    if fields:
        frame.state.initial[place] = fields
    return replace(value, objects=(place,))
