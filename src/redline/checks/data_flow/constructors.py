"""Making an object of one of the project's classes."""

from msgspec.structs import replace

from redline.checks.data_flow import library_calls, members, objects
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.project_calls import each_of, fitting, invoke
from redline.checks.data_flow.state import CAPTURED, OUTER
from redline.checks.data_flow.values import Value
from redline.program.facts import CONSTRUCTOR
from redline.program.symbols import DeclaredType, DeclaredVariable


def construct(frame: Frame, declared: DeclaredType, call: Invocation) -> Value:
    symbol = frame.project.class_symbol(declared)
    if symbol.is_safe:
        return Value(symbol=symbol)
    is_concrete = declared.declaration.kind != "interface"
    made = replace(frame.allocate(symbol, {}), classes=(declared,) if is_concrete else ())
    is_inner = (
        declared.outer is not None and declared.declaration.kind == "class" and frame.language == "java"
    )
    if is_inner and "static" not in declared.declaration.modifiers and members.THIS in frame.state.variables:
        objects.write(frame, made, OUTER, members.instance_of(frame, declared.outer))
    if is_inner:
        _capture(frame, made, declared)
    if frame.library.has_team_files and symbol.team_behaviour:
        call.symbol = symbol
        return library_calls.call(
            frame, call, symbol.team_behaviour, lambda: _initialise(frame, made, declared, call)
        )
    return _initialise(frame, made, declared, call)


def _capture(frame: Frame, made: Value, declared: DeclaredType) -> None:
    """Gives an object of a class that the running method declares the variables that the class names."""
    method = frame.function.function
    if (
        declared.path != frame.function.path
        or not method.line <= declared.declaration.line <= method.end_line
    ):
        return
    members_words = [frame.project.words_of(each) for each in frame.project.resolver.methods(declared)]
    for name, value in frame.state.variables.items():
        is_named = name != members.THIS and any(name in words for words in members_words)
        if is_named and frame.project.field(declared, name) is None:
            objects.write(frame, made, CAPTURED + name, value)


def _initialise(frame: Frame, made: Value, declared: DeclaredType, call: Invocation) -> Value:
    name = "__init__" if frame.language == "python" else CONSTRUCTOR
    owners = frame.project.resolver.lineage(declared) if frame.language == "javascript" else [declared]
    candidates = (fitting(frame, frame.project.methods(owner, name), call) for owner in owners)
    if constructors := next(filter(None, candidates), None):
        each_of(frame, constructors, lambda constructor: invoke(frame, constructor, made, call))
        if declared.declaration.kind != "record" or len(frame.state.fields(made.objects[0])) > 1:
            return made
    # Records, Lombok, dataclasses and pydantic take the fields in order, or by name.
    fields = [DeclaredVariable(declared.path, each, declared) for each in declared.declaration.fields]
    fields = [field for field in fields if not members.is_shared(frame, field)]
    required = [
        field for field in fields if "final" in field.variable.modifiers and field.variable.value is None
    ]
    for position, value in enumerate(call.arguments):
        order = required if len(required) == len(call.arguments) else fields
        if position < len(order):
            members.write_member(frame, made, order[position].variable.name, value, call.line)
        else:
            objects.mix_in(frame, made, value)
    for keyword, value in call.keywords.items():
        if keyword == "**":
            objects.copy_fields(frame, made, value)
        else:
            members.write_member(frame, made, keyword, value, call.line)
    return made
