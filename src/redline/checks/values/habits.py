"""Whether the rest of the program tests the results of a call. A test shows that its author expects null."""

from collections.abc import Iterable

from redline.analysis.values.results import Values
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling

# More than these many callers would tell nothing new about a function's habits.
SAMPLED_CALLERS = 12
_CAREFUL_CALLERS = 3
_CAREFUL_SHARE = 0.8


def votes(values: Values, scope: Scope, call: ir.Call) -> list[bool]:
    """For each other call of the same function whose result is tested or used, whether it is tested.

    For a library's function, those are the calls in this file that have the same receiver.
    """
    resolver = values.index.resolver
    targets = [each for each in scope.targets(call)[:1] if not each.is_library]
    if not targets:
        others = (
            (other, each)
            for other in map(resolver.scope, resolver.functions_in(scope.path))
            for each in other.nodes(ir.Call)
            if called_name(each) == called_name(call) and each is not call
            if not call.arguments or spelling(each.callee) == spelling(call.callee)
        )
        return _tested(values, others)
    sites = [site for site in resolver.callers(targets[0]) if site.call is not call]
    sites.sort(key=lambda each: (each.caller.path, each.call.line))
    sample = sites[:: len(sites) // SAMPLED_CALLERS + 1]
    return _tested(values, ((resolver.scope(each.caller), each.call) for each in sample))


def tested_share(values: Values, scope: Scope, call: ir.Call) -> float | None:
    """None if no other call has a vote."""
    found = votes(values, scope, call)
    return sum(found) / len(found) if found else None


def is_usually_tested(values: Values, scope: Scope, call: ir.Call, fewest: int = _CAREFUL_CALLERS) -> bool:
    found = votes(values, scope, call)
    return sum(found) >= max(fewest, _CAREFUL_SHARE * len(found))


def _tested(values: Values, calls: Iterable[tuple[Scope, ir.Expression]]) -> list[bool]:
    found = []
    for scope, call in calls:
        flow, holder = values.flow(scope), scope.parents.get(call)
        if type(holder) is ir.Operation and holder.operator == "await":
            holder = scope.parents.get(holder)
        term = (
            flow.terms.variable(holder)
            if type(holder) is ir.Declare
            else flow.terms.of(holder if type(holder) is ir.Assign else call)
        )
        if flow.tests.get(term or "") or getattr(holder, "access", "") == "?":
            found.append(True)
        elif any(flow.terms.of(each) == term for each in flow.uses.values()):
            found.append(False)
    return found
