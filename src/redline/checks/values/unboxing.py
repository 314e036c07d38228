"""Where a boxed value is unboxed."""

from collections.abc import Iterator

from redline.analysis.values.library import is_named
from redline.analysis.values.terms import number_of
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import last_name

_NUMERIC = frozenset({"-", "*", "/", "%", "<", ">", "<=", ">=", "!", "&&", "||"})


def is_boxed(scope: Scope, value: ir.Expression) -> bool:
    found = scope.type_of(value)
    return found is not None and is_named("boxes", found.simple_name)


def unboxed(scope: Scope) -> Iterator[ir.Expression]:
    """The values that are unboxed if they have a boxed type."""
    if not scope.semantics.has_short_integers:
        return
    found: list[ir.Expression | None] = [
        *[each.test for each in scope.nodes(ir.If)],
        *[each.test for each in scope.nodes(ir.Conditional)],
    ]
    found += [each.subject for each in scope.nodes(ir.Switch)]
    found += [each.value for each in scope.nodes(ir.Declare) if _is_primitive(each.type)]
    if _is_primitive(scope.function.function.returns):
        found += [
            each.value
            for each in scope.nodes(ir.Jump)
            if each.kind == "return" and not scope.lambda_around(each) and not scope.nodes(ir.Switch)
        ]
    for operation in scope.nodes(ir.Operation):
        operands = operation.operands
        if operation.operator in ("==", "!="):
            found += operands if any(number_of(each) is not None for each in operands) else ()
        elif operation.operator == "+":
            found += (
                operands
                if len(operands) == 2
                and (number_of(operands[1]) is not None or _adds_numbers(scope, operands))
                else ()
            )
        elif operation.operator in _NUMERIC:
            found += operands
    yield from (each for each in found if isinstance(each, ir.Name | ir.Call | ir.Member))


def _is_primitive(written: ir.TypeName | None) -> bool:
    return written is not None and is_named("primitives", last_name(written.name))


def _adds_numbers(scope: Scope, operands: tuple[ir.Expression, ...]) -> bool:
    if any(type(each) is ir.Constant for each in operands):
        return False
    types = (scope.type_of(each) for each in operands)
    return all(
        each and (is_named("boxes", each.simple_name) or is_named("primitives", each.name)) for each in types
    )
