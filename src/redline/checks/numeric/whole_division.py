"""A division of whole numbers whose result is then treated as a fraction."""

from collections.abc import Iterator

from redline.analysis.numbers import converted_to, kind_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name, spelling

_PERCENT = 100
_HALF = 2


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for division in scope.nodes(ir.Operation):
            if division.operator != "/" or kind_of(scope, division) not in ("int", "long"):
                continue
            *_, dividend, divisor = map(scope.constant, division.operands)
            is_exact = (
                isinstance(dividend, int) and isinstance(divisor, int) and not dividend % (divisor or 1)
            )
            if not is_exact and _is_fraction(inspection, scope, division, divisor):
                yield inspection.hit(scope, division)


def _is_fraction(inspection: Inspection, scope: Scope, division: ir.Operation, divisor: object) -> bool:
    parent = scope.parents.get(division)
    if isinstance(parent, ir.Cast) and isinstance(scope.parents.get(parent), ir.Call):
        parent = scope.parents[parent]
    match parent:
        case ir.Call() if inspection.fits("takes_fractions", spelling(parent.callee)):
            return True
        case ir.Call() if inspection.fits("rounds_down", called_name(parent)):
            return False
        case ir.New() if inspection.fits("takes_fractions", last_name(parent.type.name)):
            return True
        case ir.Operation(operator="*") if divisor is None and _PERCENT in map(
            scope.constant, parent.operands
        ):
            return True
    # Half a pixel is not missed, and `x * 100 / y / 100.0` cuts digits off on purpose.
    is_meant = divisor == _HALF or getattr(division.operands[0], "operator", "") == "*"
    return not is_meant and converted_to(scope, division) == "float"
