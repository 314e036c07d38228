"""The kind of number that an expression is, and the kind that its place converts it to."""

from typing import Literal

from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.scope import Scope
from redline.program.symbols import ResolvedType
from redline.program.walking import TESTS

Kind = Literal["int", "long", "float", "decimal", ""]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("int", "Integer", "short", "Short", "byte", "Byte"), "int"),
    **dict.fromkeys(("long", "Long", "int64", "uint64", "int32", "uint32", "uint"), "long"),
    **dict.fromkeys(("double", "Double", "float", "Float", "float32", "float64"), "float"),
    "BigDecimal": "decimal",
}
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%"})
_WIDEST_FIRST: tuple[Kind, ...] = ("float", "", "long", "int")


def kind_of_type(found: ResolvedType | None) -> Kind:
    return "" if found is None or found.declared else _KINDS.get(found.simple_name, "")


def kind_of(scope: Scope, value: ir.Expression) -> Kind:
    if isinstance(value, ir.Operation) and value.operator in _ARITHMETIC:
        kinds = {kind_of(scope, each) for each in value.operands}
        return next((each for each in _WIDEST_FIRST if each in kinds), "")
    return kind_of_type(scope.type_of(value))


def converted_to(scope: Scope, value: ir.Expression) -> Kind:
    """By a declaration, an assignment, a cast, a `return`, a parameter or another operand."""
    match parent := scope.parents.get(value):
        case ir.Declare(type=ir.TypeName() as written) | ir.Cast(type=written):
            return kind_of_type(scope.resolve(written))
        case ir.Assign():
            return kind_of(scope, parent.target)
        case ir.Jump(kind="return") if scope.function.function.returns and not scope.lambda_around(parent):
            return kind_of_type(scope.resolve(scope.function.function.returns))
        case ir.Operation() if parent.operator in _ARITHMETIC | TESTS:
            kinds = {kind_of(scope, each) for each in parent.operands if each is not value}
            if parent.operator == "+" and "" in kinds:
                return ""
            wider: Kind = "float" if "float" in kinds else "long" if "long" in kinds else ""
            return wider or ("" if parent.operator in TESTS else converted_to(scope, parent))
        case ir.Call() | ir.New() if value in parent.arguments:
            return _parameter_kind(scope, parent, parent.arguments.index(value))
    return ""


def _parameter_kind(scope: Scope, call: ir.Call | ir.New, position: int) -> Kind:
    targets = scope.declared_targets(call)
    if len(targets) != 1:
        accessed = scope.accessed_property(call) if isinstance(call, ir.Call) else None
        return kind_of_type(accessed.type) if accessed else ""
    parameters = parameters_for(scope.semantics, targets[0])
    written = parameters[position].type if position < len(parameters) else None
    return _KINDS.get(written.name, "") if written else ""
