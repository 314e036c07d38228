"""A product that wraps at 32 bits before it becomes a long."""

import math
from collections.abc import Iterator

from redline.analysis.fields import field_name
from redline.analysis.numbers import converted_to, kind_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name

_LIMIT = 2**31
_MILLISECONDS = 1000
_HOUR = 3_600_000
_LARGE_FACTOR = 1_000_000


def find(inspection: Inspection) -> Iterator[Hit]:
    scopes = list(inspection.scopes())
    scopes += [
        inspection.resolver.scope(inspection.resolver.file(owner.path).initialiser(owner))
        for owner in inspection.types()
        if any(isinstance(each.value, ir.Operation) for each in owner.declaration.fields)
    ]
    for scope in scopes:
        for product in scope.nodes(ir.Operation):
            if product.operator != "*" or getattr(scope.parents.get(product), "operator", "") == "*":
                continue
            # From the first long on, the product is exact.
            factors = _factors(product)
            narrow = next((at for at, each in enumerate(factors) if kind_of(scope, each) != "int"), None)
            values = [scope.constant(each) for each in factors[:narrow]]
            factor = abs(math.prod(each for each in values if isinstance(each, int)))
            if factor >= _LIMIT:
                yield inspection.hit(scope, product, "certain")
            elif None in values and factor >= _MILLISECONDS and not _is_bounded(inspection, scope, factors):
                # A field is mostly a setting, which nobody makes that large.
                if factor < _HOUR and any(field_name(scope, each) for each in factors):
                    continue
                is_long = narrow is None and converted_to(scope, product) == "long"
                if (is_long and factor >= _LARGE_FACTOR) or _is_time(inspection, scope, product, narrow):
                    yield inspection.hit(scope, product, limit=_LIMIT // factor)


def _factors(value: ir.Expression) -> list[ir.Expression]:
    if isinstance(value, ir.Operation) and value.operator == "*":
        return [*_factors(value.operands[0]), *value.operands[1:]]
    return [value]


def _is_bounded(inspection: Inspection, scope: Scope, factors: list[ir.Expression]) -> bool:
    return any(
        getattr(each, "operator", "") == "%"
        or (isinstance(each, ir.Call) and inspection.fits("bounded", called_name(each)))
        for each in map(scope.only_value, factors)
    )


def _is_time(inspection: Inspection, scope: Scope, product: ir.Operation, narrow: int | None) -> bool:
    """It is a point in time, or is added to one."""
    match parent := scope.parents.get(product) if narrow is None else None:
        case ir.New():
            return inspection.fits("instants", last_name(parent.type.name))
        case ir.Call():
            return inspection.fits("instants", called_name(parent))
        case ir.Operation(operator="+" | "-"):
            others = [scope.only_value(each) for each in parent.operands]
            return any(
                isinstance(each, ir.Call) and inspection.fits("clocks", called_name(each)) for each in others
            )
    return False
