"""What becomes of the known values when a variable is assigned or other code runs."""

from collections.abc import Iterable

from msgspec.structs import replace

from redline.analysis.values.facts import Doubt, Fact, State
from redline.analysis.values.terms import Terms
from redline.program import ir


def without(terms: Terms, term: str | None, state: State) -> State:
    """Without what rests on a term that gets another value."""
    parts = terms.parts
    if not state.doubts and term not in state.facts and term not in terms.contained:
        return state
    facts = {key: fact for key, fact in state.facts.items() if term not in parts[key]}
    doubts = {}
    for name, doubt in state.doubts.items():
        if term not in parts[name]:
            when = {key: fact for key, fact in doubt.when.items() if term not in parts[key]}
            doubts[name] = doubt if len(when) == len(doubt.when) else replace(doubt, when=when)
    return State(facts, doubts)


def disturbed(terms: Terms, state: State, touched: Iterable[str | None]) -> State:
    """After other code has run, which may also have mended what lies inside `touched`."""
    stable, parts = terms.stable, terms.parts
    can_fill = terms.scope.semantics.empty_is_false
    stale = {
        key: replace(fact, is_stale=True)
        for key, fact in state.facts.items()
        if not fact.is_stale
        and (
            key not in stable
            or (can_fill and fact.truth is not None and not fact.is_null and not fact.one_of)
        )
    }
    doubts = state.doubts
    if doubts:
        mended = set(touched)
        doubts = {
            key: doubt for key, doubt in doubts.items() if key in stable or mended.isdisjoint(parts[key])
        }
    return State(state.facts | stale, doubts) if stale or len(doubts) != len(state.doubts) else state


def missing_keys(terms: Terms, term: str, record: ir.Record, node: ir.Node) -> dict[str, Doubt]:
    """The literal keys that are stored somewhere in the function, and that a new map lacks."""
    if not all(type(pair.key) is ir.Constant for pair in record.pairs) or term not in terms.stable:
        return {}
    present = {terms.of(pair.key) for pair in record.pairs if pair.key}
    stores = [each.target for each in terms.scope.nodes(ir.Assign) if type(each.target) is ir.Subscript]
    keys = [
        terms.of(each.key)
        for each in stores
        if type(each.key) is ir.Constant and terms.of(each.owner) == term
    ]
    missing = [terms.membership(key, term) for key in keys if key and key not in present]
    return {each: Doubt("assigned", node, {each: Fact(truth=False)}) for each in missing}
