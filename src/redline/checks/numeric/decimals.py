"""`BigDecimal`s that are compared by `equals` or after truncation, or divided without a scale."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

from redline.analysis.numbers import kind_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling

_TRUNCATING = ("intValue", "longValue")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


def find(inspection: Inspection) -> Iterator[Hit]:
    is_faulty = _FAULTS[inspection.options["fault"]]
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            if (receiver := receiver_of(call)) and is_faulty(scope, call, receiver):
                yield inspection.hit(scope, call, method=called_name(call))


def _compares_scales(scope: Scope, call: ir.Call, receiver: ir.Expression) -> bool:
    sides = (receiver, *call.arguments)[-2:]
    if called_name(call) != "equals" or not call.arguments or scope.function.name == "equals":
        return False
    match scope.parents.get(call):
        case ir.If(then=(ir.Jump(kind="return" | "continue", value=None),)) if not any(
            spelling(each).startswith("BigDecimal.") for each in sides
        ):
            # It only spares the work of writing the same number again.
            return False
    is_normalised = any(
        isinstance(each, ir.Call) and called_name(each) in ("setScale", "stripTrailingZeros")
        for each in map(scope.only_value, sides)
    )
    return not is_normalised and all(kind_of(scope, each) == "decimal" for each in sides)


def _may_not_end(scope: Scope, call: ir.Call, receiver: ir.Expression) -> bool:
    if len(call.arguments) != 1 or called_name(call) not in ("divide", "setScale"):
        return False
    if kind_of(scope, receiver) != "decimal":
        return False
    if called_name(call) == "setScale":
        source = scope.only_value(receiver)
        is_of_double = (
            isinstance(source, ir.New)
            and bool(source.arguments)
            and kind_of(scope, source.arguments[0]) == "float"
        )
        return is_of_double or (isinstance(source, ir.Call) and called_name(source) == "multiply")
    try:
        digits = Fraction(str(_number(scope, call.arguments[0]))).numerator
    except ValueError:
        return True
    # Only twos and fives divide a power of ten.
    return digits != 0 and 10 ** abs(digits).bit_length() % digits != 0


def _number(scope: Scope, value: ir.Expression) -> object:
    """What a `BigDecimal` is made from. A field that cannot be read counts as a round number."""
    value = scope.only_value(value)
    name = getattr(value, "name", "")
    if name.isupper():
        field = scope.resolver.variable_named(name, scope.path, scope.function.owner)
        if field is None or field.path != scope.path or field.variable.value is None:
            return 1
        value = field.variable.value
    if isinstance(value, ir.Call) and called_name(value) == "pow" and (base := receiver_of(value)):
        return _number(scope, base)
    if isinstance(value, ir.Call) and called_name(value) == "multiply" and (left := receiver_of(value)):
        factors = [_number(scope, each) for each in (left, *value.arguments)]
        return (
            math.prod(each for each in factors if isinstance(each, int))
            if all(isinstance(each, int) for each in factors)
            else None
        )
    is_made = isinstance(value, ir.New) or (isinstance(value, ir.Call) and called_name(value) == "valueOf")
    arguments = getattr(value, "arguments", ()) if is_made else ()
    return scope.constant(arguments[0]) if arguments else None


def _truncates_for_test(scope: Scope, call: ir.Call, receiver: ir.Expression) -> bool:
    test = scope.parents.get(call)
    if called_name(call) not in _TRUNCATING or not isinstance(test, ir.Operation):
        return False
    if test.operator not in _MIRRORED or kind_of(scope, receiver) not in ("decimal", "float"):
        return False
    is_left = test.operands[0] is call
    other, sign = test.operands[is_left], test.operator if is_left else _MIRRORED[test.operator]
    source = scope.only_value(receiver)
    made_by = called_name(source) if isinstance(source, ir.Call) else ""
    if made_by in ("setScale", "divide", "divideToIntegralValue", "remainder"):
        return False
    if isinstance(other, ir.Call) and called_name(other) in _TRUNCATING:
        return is_left
    # For a positive bound, `>=` and `<` come out as they would without truncation.
    bound = scope.constant(other)
    return (bound == 0 and (sign != "!=" or made_by == "subtract")) or (
        bound is not None and sign in (">", "<=")
    )


_FAULTS: dict[str, Callable[[Scope, ir.Call, ir.Expression], bool]] = {
    "equality": _compares_scales,
    "division": _may_not_end,
    "truncation": _truncates_for_test,
}
