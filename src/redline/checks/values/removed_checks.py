"""A use that the change leaves without the test for null that it stood behind."""

import re
from collections.abc import Iterator

from redline.analysis.values.flow import Flow
from redline.analysis.values.results import Values
from redline.checks.program import Program
from redline.checks.values.evidence import is_known_present
from redline.checks.values.reporting import fault, may_be_checked, shown
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import spelling


def removed_checks(values: Values, now: Flow, before: Flow) -> Iterator[Hit]:
    """The old test is the evidence that a lookup lacks by itself."""
    guarded = {
        term: spelling(fact.origin)
        for term, step, value in _uses(before)
        if before.tests.get(term) and not now.tests.get(term) and (state := before.before(step))
        if (fact := before.fact(value, state)).is_null is False and fact.by in before.tests[term]
    }
    for term, step, value in _uses(now) if guarded else ():
        state = now.before(step)
        if state is None or term not in guarded:
            continue
        fact = now.fact(value, state)
        if fact.is_null is not None or guarded.pop(term) != spelling(fact.origin):
            continue
        source = values.source(now.scope, fact.origin)
        if may_be_checked(values, now, value, step) or not values.fails_for_null(now.scope, step):
            continue
        if not (type(fact.origin) is ir.Call and is_known_present(now, fact.origin, source)):
            why = Message.of("removed", value=shown(value))
            is_sure = source.may_be_null or _is_from_project(now.scope, value)
            yield fault(now.scope, step, "used", is_sure=is_sure, why=why)


def _is_from_project(scope: Scope, value: ir.Expression) -> bool:
    """A parameter or a result that no type keeps from being null. Tests of a library's are often idle."""
    found = scope.only_value(value)
    if not scope.semantics.has_overloads:
        return False
    if type(found) is ir.Call:
        return bool(scope.accessed_property(found) or scope.declared_targets(found))
    return type(found) is ir.Name and scope.local(found) in scope.function.function.parameters


def _uses(flow: Flow) -> Iterator[tuple[str, ir.Node, ir.Expression]]:
    return ((term, step, value) for step, value in flow.uses.items() if (term := flow.terms.of(value)))


def is_told_as_removed(program: Program, function: DeclaredFunction, hit: Hit) -> bool:
    """Whether the hit's line uses a variable that a removed refusal of its function tested."""
    from redline.checks.removed import losses

    scope = program.index.resolver.scope(function)
    names = {each.name for each in scope.nodes(ir.Name) if each.line == hit.line and scope.local(each)}
    for lost in program.shared(losses.hits).get("validation", []):
        is_here = (
            lost.path == hit.path and program.index.resolver.function_at(lost.path, lost.line) is function
        )
        guard = dict(lost.message.values).get("GUARD") if isinstance(lost.message, Message) else None
        if is_here and not names.isdisjoint(re.findall(r"\w+", str(guard))):
            return True
    return False
