"""What a routine does, in terms of its inputs, and the question that such a summary answers.

A routine is a function, a lambda, or a variable's initialiser. Its inputs are its parameters, its receiver,
the variables that it captured, and the statics.
"""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint.state import Fields, join_fields
from redline.analysis.taint.taints import (
    ANY,
    DEEP,
    Clearances,
    Key,
    Path,
    Source,
    Taint,
    Taints,
    Trail,
    either,
    merge,
    place_of,
)
from redline.analysis.taint.values import NOTHING_KNOWN, Type, Value, join
from redline.findings import Severity

THIS = "this"
_MAX_SIZE = 100
_MAX_ROUNDS = 3

CONSTANT, CLASS, KNOWN, TYPE, SHAPE = 1, 2, 4, 8, 16
"""What a routine can want to know of an input: its constant; its class; its type, if a library file describes
that; any type, code or marks; its text."""
RESULT, EFFECTS = 1, 2
"""What a caller can want in full: the result, and what becomes of the objects that it passes."""

Live = tuple[tuple[Path, int], ...]
"""The inputs, or fields of one, that hold tainted data, with the kinds of sink that it can harm."""


class Site(Struct, frozen=True, array_like=True, cache_hash=True):
    """A sink, or a call that is a fault by itself."""

    rule_kind: str
    kind: str
    routine: str
    line: int
    label: str
    severity: Severity | None = None
    is_minor: bool = False
    origins: tuple[str, ...] = ()


class Reach(Struct, frozen=True, array_like=True):
    """An input gets to a sink."""

    taint: Taint
    site: Site
    checked: Clearances = {}
    """What functions that are inputs have shown on the way, which may be about the same data."""


class Flow(Struct, frozen=True, array_like=True):
    """A finding. Without a source it is a misuse, or a `${}` that is given more than constants."""

    source: Source | None
    site: Site
    routine: str
    """Where the data meets the way to the sink."""
    trail: Trail | None = None
    doubt: int = 0
    kinds: int = 0
    """What the data can still harm."""
    name: str = ""
    """What the request calls it."""

    @property
    def key(self) -> tuple[Source | None, Site, str]:
        return self.source, self.site, self.routine


class Focus(Struct, frozen=True, array_like=True, cache_hash=True):
    """Only data that passes these lines, or variables of these names, is followed into calls."""

    lines: tuple[int, ...] = ()
    names: tuple[str, ...] = ()


class Hop(Struct, frozen=True, array_like=True):
    """A callee that must be followed, because a search has climbed from it."""

    routine: str
    live: Live = ()
    places: tuple[Path, ...] = ()
    """The inputs for whose sake the search climbed."""
    focus: Focus | None = None
    has_lost_check: bool = False
    only_takes: bool = False
    """The search is after its sinks, and not after what it hands back."""
    solved: Context | None = None
    """In which it was solved, less `through`. That summary spares solving the whole chain for each caller."""


class Context(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """What a summary assumes. It names no caller, so all callers that pass such things share one summary."""

    live: Live = ()
    facts: tuple[tuple[Path, Value], ...] = ()
    """What is known of the inputs that the summary without them asks about."""
    depth: int = 0
    """How often the constants among the facts were computed from others, on the way here."""
    exact: int = 0
    is_advised: bool = False
    """The call passes a proxy, and so the advice of aspects."""
    is_advice: bool = False
    is_one_of_many: bool = False
    """Many other routines may run in its place, so it gets a general summary."""
    is_rough: bool = False
    """An estimate is asked for."""
    is_root: bool = False
    """No caller is known: a handler's parameters are request data, and no lambda is left unread."""
    is_thorough: bool = False
    """The routine was edited, so each call in focus is followed."""
    focus: Focus | None = None
    reads_sources: bool = False
    """Its sources are followed although it is no root, as in a root's lambda, or they are out of focus."""
    through: tuple[Hop, ...] = ()
    after: tuple[Question, ...] = ()
    """Routines that may have run before, and have left data in fields and statics."""


class Question(Struct, frozen=True, array_like=True, cache_hash=True):
    routine: str
    context: Context = Context()


class Summary(Struct, frozen=True, omit_defaults=True):
    returns: bool = True
    live: dict[Key, int] = {}
    """The kinds that it was made for, by input."""
    is_widened: bool = False
    """It stands in for a summary that would have known more of its inputs."""
    result: Value = NOTHING_KNOWN
    heap: dict[Path, Fields] = {}
    """The fields that it writes in its inputs, and the objects that it makes and hands out."""
    thrown: Value = NOTHING_KNOWN
    cleared: Clearances = {}
    """What its returning shows. What its result shows is in that result's truth."""
    reaches: tuple[Reach, ...] = ()
    flows: tuple[Flow, ...] = ()
    wants: dict[Path, int] = {}
    """The inputs of which more knowledge would change the summary, such as those that it calls."""
    types: dict[Path, Type] = {}
    """What it knows of those by itself."""
    asks: tuple[Path, ...] = ()
    """Those of `wants` that alone can make a finding: an algorithm's name, a callback that gets a source."""
    reads: tuple[Path, ...] = ()
    """The inputs that its outputs are computed from, tainted or not."""
    exposed: tuple[Path, ...] = ()
    """The inputs that would matter to a search if they were tainted."""
    touched: tuple[Path, ...] = ()
    """The inputs that it gives to calls which were not followed."""
    mappers: tuple[str, ...] = ()
    """The methods with a `${}` that an edited routine calls."""
    followed: tuple[str, ...] = ()
    """The names of the calls that an edited routine followed, since they were in focus."""
    work: int = 0
    """What it took to make, in steps and in values bound. It is the same on any machine."""
    rounds: int = 0
    is_coarse: bool = False
    is_partial: bool = False
    """Its outputs rest on calls that were not followed."""


BOTTOM = Summary(returns=False)


def united(first: Live, second: Live) -> Live:
    """Both, without a path that lies within another."""
    paths = {path for path, _ in (*first, *second)}
    kinds: dict[Path, int] = {}
    for path, harmed in (*second, *first):
        path = next(path[:length] for length in range(1, len(path) + 1) if path[:length] in paths)
        kinds[path] = kinds.get(path, 0) | harmed
    return tuple(kinds.items())


def held_in(summary: Summary, value: Value) -> list[Taint]:
    """The taints of a value in a summary, and of the objects that the routine made for it."""
    values, seen = [value], set()
    for each in values:
        for path in each.objects:
            if type(path[0]) is int and path not in seen:
                seen.add(path)
                values += summary.heap.get(path, {}).values()
    return [taint for each in values for taint in each.taints]


def coarsened(summary: Summary, size: int = _MAX_SIZE) -> Summary:
    """A large summary without the structure of its objects: each output holds all that was anywhere in it."""
    values = [summary.result, *(held for fields in summary.heap.values() for held in fields.values())]
    if sum(len(each.taints) * 2 + len(each.objects) for each in values) <= size:
        return summary

    def flat(value: Value) -> Taints:
        cut = [
            each.named(place_of(each.identity)[: 1 if each.source else 2]).part(DEEP).doubted()
            for each in held_in(summary, value)
        ]
        return merge(tuple(cut[:1]), tuple(cut[1:]))

    heap: dict[Path, Fields] = {}
    touched = dict.fromkeys(summary.touched)
    for path, fields in summary.heap.items():
        for key, held in fields.items() if type(path[0]) is str else ():
            root, field = (*path, key)[:2]
            touched[root,] = None
            if taints := flat(held):
                is_direct = len(path) == 1
                own = heap.setdefault((root,) if is_direct else (root, field, DEEP), {})
                name = key if is_direct else ANY
                own[name] = Value(merge(own.get(name, NOTHING_KNOWN).taints, taints), inherits=True)
    result = summary.result
    is_alias = all(type(path[0]) is str for path in result.objects)
    result = (
        result
        if is_alias and len(result.taints) <= 4
        else replace(result, taints=flat(result), objects=(), referents=())
    )
    return replace(summary, result=result, heap=heap, touched=tuple(touched), is_coarse=True)


def widen(known: Summary, new: Summary) -> Summary:
    """What either says; `known` itself if `new` adds nothing."""
    if known is BOTTOM or new is BOTTOM:
        return new if known is BOTTOM else known
    # Once it is coarse, what is added must be too, or it would seem to grow for ever.
    new = coarsened(new, 0) if known.is_coarse else new
    exits = known if known.returns else new
    if known.returns and new.returns:
        heap = dict(known.heap)
        for path in known.heap | new.heap:
            is_made = type(path[0]) is int and (path not in heap or path not in new.heap)
            mine, theirs = heap.get(path, {}), new.heap.get(path, {})
            heap[path] = (mine or theirs) if is_made else join_fields(mine, theirs)
        result, cleared = join(known.result, new.result), either(known.cleared, new.cleared)
        exits = replace(known, result=result, heap=heap, cleared=cleared)
    reached = {(each.taint.identity, each.site, each.taint.kinds) for each in known.reaches}
    found = {flow.key for flow in known.flows}
    merged = replace(
        exits,
        thrown=join(known.thrown, new.thrown),
        reaches=known.reaches
        + tuple(
            [
                each
                for each in new.reaches
                if (each.taint.identity, each.site, each.taint.kinds) not in reached
            ]
        ),
        flows=known.flows + tuple([flow for flow in new.flows if flow.key not in found]),
        wants=known.wants
        | {path: wanted | known.wants.get(path, 0) for path, wanted in new.wants.items() if len(path) <= 2},
        asks=tuple(dict.fromkeys(known.asks + new.asks)),
        reads=tuple(
            dict.fromkeys(known.reads + tuple([each[:2] for each in new.reads if each not in known.reads]))
        ),
        exposed=tuple(dict.fromkeys(known.exposed + new.exposed)),
        touched=tuple(dict.fromkeys(known.touched + new.touched)),
        mappers=tuple(dict.fromkeys(known.mappers + new.mappers)),
        followed=tuple(dict.fromkeys(known.followed + new.followed)),
        is_partial=known.is_partial or new.is_partial,
    )
    if merged == known:
        return known
    # A recursion that keeps finding deeper paths is cut short.
    merged = replace(merged, rounds=known.rounds + 1)
    return merged if known.is_coarse else coarsened(merged, _MAX_SIZE if known.rounds < _MAX_ROUNDS else 8)
