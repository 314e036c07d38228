"""A key that a map lacks on some path, read or deleted where that throws."""

from collections.abc import Iterator

from redline.analysis.values.results import Values
from redline.checks.values.reporting import fault, is_caught, is_excused, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    for read in scope.nodes(ir.Subscript) if scope.semantics.missing_keys_throw else ():
        flow = values.flow(scope)
        holder, key, state = flow.terms.of(read.owner), flow.terms.of(read.key), flow.before(read)
        doubt = state.doubts.get(flow.terms.membership(key, holder)) if holder and key and state else None
        if doubt is None or is_caught(scope, read, "KeyError", "LookupError"):
            continue
        made = scope.type_of(read.owner)
        if made is None or made.simple_name.lower() not in ("defaultdict", "counter"):
            is_deleted = getattr(scope.parents.get(read), "operator", "") == "delete"
            why = note(scope, doubt.node, "made_here" if doubt.cause == "assigned" else "tested_here")
            is_sure = is_deleted or not is_excused(flow, doubt, read)
            yield fault(
                scope, read, "missing", why, is_sure=is_sure, value=shown(read.owner), key=shown(read.key)
            )
