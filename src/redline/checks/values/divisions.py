"""A division by what the function shows can be zero."""

from collections.abc import Iterator

from redline.analysis.values.results import Values
from redline.analysis.values.terms import measured
from redline.checks.values.reporting import fault, is_caught, later_tests, may_be_ruled_out, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    for division in scope.nodes(ir.Operation):
        if division.operator not in ("/", "//", "%") or len(division.operands) < 2:
            continue
        # There, `%` also formats a text.
        if (
            division.operator == "%"
            and scope.semantics.overloads_operators
            and type(division.operands[0]) is not ir.Name
        ):
            continue
        flow, divisor = values.flow(scope), division.operands[-1]
        term, state = flow.terms.of(divisor) or "", flow.before(division)
        doubt = state.doubts.get(term) if state else None
        if (
            doubt
            and doubt.when[term].high == 0
            and not is_caught(scope, division, "ZeroDivision", "Arithmetic")
        ):
            why = note(scope, doubt.node, "assigned_here" if doubt.cause == "assigned" else "tested_here")
            is_sure = not may_be_ruled_out(flow, doubt, division)
            yield fault(scope, divisor, "zero", why, is_sure=is_sure, value=shown(divisor))
        elif (
            state
            and (whole := measured(divisor))
            and term not in flow.tests
            and not is_caught(scope, division)
        ):
            origin = flow.fact(whole, state).origin
            if values.source(scope, origin).kind == "rows" or _is_filtered(origin):
                is_sure = not later_tests(scope, origin or whole, division) and not scope.lambda_around(
                    division
                )
                yield fault(scope, divisor, "none", is_sure=is_sure, value=shown(divisor))


def _is_filtered(origin: ir.Expression | None) -> bool:
    return type(origin) is ir.Call and any(called_name(each) == "filter" for each in chain_of(origin)[0])
