"""A `Mono` or a `Flux` that nobody subscribes to, or that is blocked on inside a reactive chain."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, names_any, receiver_of

_PUBLISHERS = ("Mono", "Flux")


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        is_offloaded = any(inspection.fits("offloading", each.name) for each in scope.nodes(ir.Member))
        for call in scope.nodes(ir.Call):
            if _is_dropped(inspection, scope, call) and _is_publisher(inspection, scope, call):
                yield inspection.hit(scope, call, "dropped")
            elif inspection.fits("on_values", called_name(call)) and _is_empty(scope, receiver_of(call)):
                yield inspection.hit(scope, call, "empty", method=called_name(call))
            elif inspection.fits("blocking", called_name(call)) and not is_offloaded:
                inner = scope.lambda_around(call)
                taker = scope.locals.arguments.get(id(inner))
                is_reactive = not inner and names_any(scope.function.function.returns, _PUBLISHERS)
                if is_reactive or (taker and _is_publisher(inspection, scope, taker.call)):
                    yield inspection.hit(scope, call, "blocked", method=called_name(call))


def _is_dropped(inspection: Inspection, scope: Scope, call: ir.Call) -> bool:
    """It is a statement, or the result of a lambda whose result nobody subscribes to."""
    parent = scope.parents.get(call)
    taker = scope.locals.arguments.get(id(scope.parents.get(parent))) if isinstance(parent, ir.Jump) else None
    if taker is None:
        return isinstance(parent, ir.Evaluate)
    name, following = called_name(taker.call), getattr(scope.parents.get(taker.call), "name", "")
    return inspection.fits("consumers", name) or (name == "map" and following.startswith("then"))


def _is_empty(scope: Scope, source: ir.Expression | None) -> bool:
    if isinstance(source, ir.Call) and called_name(source) == "then":
        return not source.arguments
    found = scope.type_of(source)
    return found is not None and str(found) == "Mono<Void>"


def _is_publisher(inspection: Inspection, scope: Scope, call: ir.Call) -> bool:
    """By its type, or because only operators follow something that is one."""
    chain, start = chain_of(call)
    links: list[ir.Expression] = [*reversed(chain), start]
    for link in links:
        name = called_name(link) if isinstance(link, ir.Call) else ""
        found = scope.type_of(link)
        if (found and found.simple_name in _PUBLISHERS) or inspection.fits("sources", name):
            return True
        store = scope.type_of(receiver_of(link)) if isinstance(link, ir.Call) else None
        if inspection.fits("store_methods", name) and scope.resolver.is_subtype(
            store, *inspection.options["stores"]
        ):
            return True
        if not inspection.fits("operators", name):
            return False
    return False
