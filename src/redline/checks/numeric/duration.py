"""Go's `time.Duration`, which counts nanoseconds, made from a number in another unit."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import dotted_name, spelling

_LARGEST_SLIP = 100_000


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            if call.arguments and inspection.fits("takers", spelling(call.callee)):
                last = call.arguments[-1]
                if (
                    isinstance(last, ir.Constant)
                    and isinstance(last.value, int)
                    and 1 < last.value < _LARGEST_SLIP
                ):
                    yield inspection.hit(scope, call, "bare", value=last.value)
        for product in scope.nodes(ir.Operation):
            units = [each for each in product.operands if inspection.fits("units", dotted_name(each))]
            if (
                product.operator == "*"
                and units
                and any(_is_scaled(inspection, scope, each) for each in product.operands)
            ):
                yield inspection.hit(scope, product, "twice")


def _is_scaled(inspection: Inspection, scope: Scope, value: ir.Expression) -> bool:
    """A variable or a constant that was itself multiplied by a unit."""
    if not isinstance(value, ir.Name):
        return False
    declared = None if scope.local(value) else scope.resolver.variable_named(value.name, scope.path, None)
    source = declared.variable.value if declared else scope.only_value(value)
    is_product = isinstance(source, ir.Operation) and source.operator == "*"
    return is_product and any(
        inspection.fits("units", dotted_name(each)) for each in getattr(source, "operands", ())
    )
