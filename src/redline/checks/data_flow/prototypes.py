"""JavaScript's classes from before `class`: a function, and the methods put on its prototype."""

from collections.abc import Hashable

from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.values import Value
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, dotted_name

_MAX_ANCESTORS = 8


def methods_of(frame: Frame, constructor: DeclaredFunction, depth: int = 0) -> dict[Hashable, Value]:
    """What an object made by `new constructor()` inherits, by name."""
    functions = frame.project.resolver.functions_in(constructor.path)
    module = next((each for each in functions if each.name == MODULE_CODE), None)
    if module is None or depth > _MAX_ANCESTORS:
        return {}
    methods: dict[Hashable, Value] = {}
    for statement in module.function.body or ():
        given = _given_to_prototype(statement, constructor.name)
        if isinstance(given, ir.Record):
            for pair in given.pairs:
                if isinstance(pair.key, ir.Constant) and (method := _function(frame, pair.value, module)):
                    methods[pair.key.value] = method
        elif given is not None:
            parent = _function(frame, _parent_named(given), module)
            if parent and isinstance(ancestor := parent.referents[0], DeclaredFunction):
                methods = methods_of(frame, ancestor, depth + 1) | methods
    return methods


def _given_to_prototype(statement: ir.Statement, name: str) -> ir.Expression | None:
    """A record of methods, or an expression that names the parent."""
    prototype = f"{name}.prototype"
    match statement.value if isinstance(statement, ir.Evaluate) else None:
        case ir.Assign(target=target, value=value) if dotted_name(target) == prototype:
            return value
        case ir.Assign(target=ir.Member() as target, value=value) if dotted_name(target.owner) == prototype:
            return ir.Record(target.line, (ir.Pair(ir.Constant(target.line, target.name), value),))
        case ir.Call(arguments=(first, second)) as call:
            is_extended = called_name(call) in ("assign", "extend") and dotted_name(first) == prototype
            inherits = called_name(call) == "inherits" and dotted_name(first) == name
            return second if is_extended or inherits else None
    return None


def _parent_named(written: ir.Expression) -> ir.Expression:
    """`Parent`, from `new Parent()`, `Parent.prototype` or `Object.create(Parent.prototype)`."""
    if isinstance(written, ir.Call) and written.arguments:
        written = written.arguments[0]
    if isinstance(written, ir.New):
        return ir.Name(written.line, written.type.name)
    return written.owner if isinstance(written, ir.Member) else written


def _function(frame: Frame, written: ir.Expression, module: DeclaredFunction) -> Value | None:
    if isinstance(written, ir.Lambda):
        return Value(referents=(frame.engine.closure(written, module),))
    meaning = frame.project.meaning(written.name, module) if isinstance(written, ir.Name) else None
    return meaning if isinstance(meaning, Value) and meaning.is_function else None
