"""A key that a map lacks on some path, read or deleted where that throws."""

from collections.abc import Iterator

from redline.analysis.values.results import Values
from redline.checks.values.reporting import fault, is_caught, is_excused, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import spelling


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
    if scope.semantics.has_pointers:
        yield from _asserted_entries(scope)


def _asserted_entries(scope: Scope) -> Iterator[Hit]:
    """An assertion of a type panics for a key that the map lacks."""
    casts = [(each, each.value) for each in scope.nodes(ir.Cast) if type(each.value) is ir.Subscript]
    asserted = {entry for cast, entry in casts if cast.is_assertion}
    for cast, entry in casts:
        if not (cast.is_assertion and type(entry.key) is ir.Constant and isinstance(entry.key.value, str)):
            continue
        if all(each in asserted for each in scope.nodes(ir.Subscript) if spelling(each) == spelling(entry)):
            # A function that tests the types of other entries does not trust the map.
            tested = [each for each in scope.nodes(ir.Operation) if each.operator == "instanceof"]
            entries = (spelling(scope.only_value(each.operands[0])) for each in tested)
            is_sure = any(each.startswith(f"{spelling(entry.owner)}[") for each in entries)
            yield fault(
                scope, cast, "asserted", is_sure=is_sure, value=shown(entry.owner), key=shown(entry.key)
            )
