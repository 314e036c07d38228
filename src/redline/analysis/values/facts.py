"""The domain: what holds on every path, and what the program shows to be possible on some."""

from math import inf
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.program import ir

SYMBOL = "§"
"""Around the holder of a named constant, which differs from the holder's others but may equal the rest."""


class Fact(Struct, frozen=True, gc=False):
    """The values that a term can have."""

    is_null: bool | None = None
    truth: bool | None = None
    one_of: frozenset[str] | None = None
    excluded: frozenset[str] = frozenset()
    low: float = -inf
    high: float = inf
    by: ir.Node | None = None
    """The test, use or assignment that showed it last."""
    origin: ir.Expression | None = None
    """The call or length that gave the value. What it returns is asked only when that matters."""
    is_stale: bool = False
    """Other code has run since, so it excuses a use but decides no test."""


ANY = Fact()
NULL = Fact(is_null=True, truth=False)
NOT_NULL = Fact(is_null=False)
Facts = dict[str, Fact]
Cause = Literal["tested", "falsy", "blank", "assigned", "failed", "declared", "chained"]


class Doubt(Struct, frozen=True, gc=False):
    """On some path a term is null, empty, zero or a missing key."""

    cause: Cause
    node: ir.Node
    when: Facts
    """What else is known on that path, the term's own value included. A test against it ends the doubt."""
    is_certain: bool = True
    """Every path to here is such a path."""


class State(Struct, frozen=True, eq=False, gc=False):
    facts: Facts
    doubts: dict[str, Doubt]


START = State({}, {})


def meet(known: Fact, new: Fact) -> Fact | None:
    """Both at once; None if no value is."""
    is_null = known.is_null if new.is_null is None else new.is_null
    truth = known.truth if new.truth is None else new.truth
    if known.is_null not in (None, is_null) or known.truth not in (None, truth):
        return None
    excluded, one_of = known.excluded | new.excluded, new.one_of or known.one_of
    if known.one_of and new.one_of and len(set(map(_family, known.one_of | new.one_of))) == 1:
        one_of = known.one_of & new.one_of
    if one_of is not None and not (one_of := one_of - excluded):
        return None
    low, high = max(known.low, new.low), min(known.high, new.high)
    if low > high or (low == high and f"{low:g}" in excluded):
        return None
    return Fact(is_null, truth, one_of, excluded, low, high, new.by, known.origin, new.is_stale)


def _family(constant: str) -> str:
    return constant[: constant.rfind(SYMBOL) + 1] if constant[0] == SYMBOL else ""


def either(known: Fact, other: Fact) -> Fact:
    """`known` itself if `other` adds nothing."""
    if known is other:
        return known
    is_open = known.is_null is not False and other.is_null is not False
    joined = Fact(
        known.is_null if known.is_null == other.is_null else None,
        known.truth if known.truth == other.truth else None,
        known.one_of | other.one_of if known.one_of and other.one_of else None,
        known.excluded & other.excluded,
        min(known.low, other.low),
        max(known.high, other.high),
        known.by,
        known.origin if is_open or known.origin is other.origin else None,
        known.is_stale or other.is_stale,
    )
    return known if joined == known else joined


def join(known: State, other: State) -> State:
    facts, theirs = known.facts, other.facts
    if facts is not theirs:
        joined = {
            key: fact if fact is same else either(fact, same)
            for key, fact in facts.items()
            if (same := theirs.get(key)) is not None
        }
        facts = facts if joined == facts else joined
    doubts = known.doubts
    lost: dict[State, Facts] = {}
    for key in known.doubts | other.doubts:
        ours, others = known.doubts.get(key), other.doubts.get(key)
        if ours is others and key in known.doubts[key].when:
            continue
        if ours and others:
            doubt, when = ours, _on_both(key, (known, other), facts)
        else:
            side = known if ours else other
            if side not in lost:
                lost[side] = {name: fact for name, fact in side.facts.items() if fact is not facts.get(name)}
            doubt = side.doubts[key]
            when = lost[side] | ({key: side.facts[key]} if key in side.facts else {}) | doubt.when
        is_certain = bool(ours and others and ours.is_certain and others.is_certain)
        if is_certain != doubt.is_certain or not _say_the_same(when, doubt.when, facts):
            doubt = replace(doubt, when=when, is_certain=is_certain)
        if doubt is not ours:
            doubts = doubts | {key: doubt}
    return known if facts is known.facts and doubts is known.doubts else State(facts, doubts)


def _on_both(key: str, sides: tuple[State, State], facts: Facts) -> Facts:
    """What is known on the paths of a doubt that both sides have, beyond the `facts` of all paths."""
    when = {}
    first, second = sides
    ours, theirs = first.doubts[key].when, second.doubts[key].when
    for name in {key: ANY} | ours | theirs:
        one, other = ours.get(name) or first.facts.get(name), theirs.get(name) or second.facts.get(name)
        if one and other and ((fact := either(one, other)) != facts.get(name) or name == key):
            when[name] = fact
    return when


def _say_the_same(one: Facts, other: Facts, facts: Facts) -> bool:
    return one == other or all(
        (one.get(name) or facts.get(name)) == (other.get(name) or facts.get(name)) for name in one | other
    )


def narrowed(state: State, key: str, fact: Fact) -> State | None:
    """With a term's value among those of `fact`; None if it cannot be."""
    old = state.facts.get(key)
    new = fact if old is None else meet(old, fact)
    if old is not None and (old.is_stale or (new is None and fact.is_stale)):
        new = replace(fact, origin=old.origin)
    if new is None:
        return None
    doubts = state.doubts
    for name, doubt in state.doubts.items():
        if (held := doubt.when.get(key, old)) is not None:
            both = meet(held, fact)
            if both is None:
                doubts = {each: kept for each, kept in doubts.items() if each != name}
            elif key in doubt.when:
                doubts = doubts | {name: replace(doubt, when=doubt.when | {key: both})}
    return State(state.facts | {key: new}, doubts)
