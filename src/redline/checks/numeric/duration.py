"""A `time.Duration` of Go that is multiplied by its unit twice."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import dotted_name


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for product in scope.nodes(ir.Operation):
            units = [each for each in product.operands if inspection.fits("units", dotted_name(each))]
            if (
                product.operator == "*"
                and units
                and any(_is_scaled(inspection, scope, each) for each in product.operands)
            ):
                yield inspection.hit(scope, product)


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
