"""A comparator whose answer is cut to 32 bits, or is never negative."""

from collections.abc import Iterator

from redline.analysis.numbers import kind_of
from redline.analysis.values.terms import number_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, returned_values

_PAIR = 2


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        bodies = [scope.function.function.body] if inspection.fits("methods", scope.function.name) else []
        for inner in scope.nodes(ir.Lambda):
            taker = scope.locals.arguments.get(id(inner))
            is_given = taker is not None and inspection.fits("takers", called_name(taker.call))
            if len(inner.parameters) == _PAIR and (is_given or inspection.fits("methods", inner.name)):
                bodies.append(inner.body)
        for body in bodies:
            for value in returned_values(body):
                if _is_narrowed(scope, value):
                    yield inspection.hit(scope, value, "narrowed")
                elif (
                    _is_never_zero(value)
                    and scope.semantics.has_overloads
                    and len(list(returned_values(body))) == 1
                ):
                    yield inspection.hit(scope, value, "no-tie")
                elif body is not scope.function.function.body and _is_test(value):
                    yield inspection.hit(scope, value, "boolean")
        for call in scope.nodes(ir.Call) if not scope.semantics.has_static_types else ():
            if called_name(call) in ("sort", "toSorted") and not call.arguments:
                element = scope.element_type(scope.type_of(receiver_of(call)))
                if element and element.name == "number":
                    yield inspection.hit(scope, call, "as-text")


def _is_narrowed(scope: Scope, value: ir.Expression) -> bool:
    match value:
        case ir.Cast(type=ir.TypeName(name="int"), value=ir.Operation(operator="-") as difference):
            return kind_of(scope, difference) in ("long", "float")
        case ir.Call(callee=ir.Member(name="intValue", owner=ir.Call() as difference)):
            return called_name(difference) == "subtract"
    return False


def _is_never_zero(value: ir.Expression) -> bool:
    return isinstance(value, ir.Conditional) and {number_of(value.then), number_of(value.otherwise)} == {
        1,
        -1,
    }


def _is_test(value: ir.Expression) -> bool:
    return isinstance(value, ir.Operation) and value.operator in ("<", ">", "<=", ">=")
