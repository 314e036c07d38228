"""A query or remote call that runs once for each element of a collection: N+1."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.loops import CUE, collection_name
from redline.analysis.memoising import memory_in
from redline.analysis.round_trips.batching import Batching, Unbatched
from redline.analysis.round_trips.libraries import LANGUAGES
from redline.analysis.round_trips.sizes import is_unbounded
from redline.analysis.round_trips.trips import RoundTrips, Trip
from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions, namesakes
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span, Value
from redline.program import ir
from redline.program.call_graph import Edge
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, calls_in, dotted_name
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    batching, base = program.index.shared(Batching), program.base
    paths = [path for path in program.paths_in(*LANGUAGES) if not batching.is_exempt(path)]
    if base is None:
        for function in (body.declared for path in paths for body in bodies_in(program.index, path, CUE)):
            for loop in batching.unbatched_in(function):
                scope, source = program.index.resolver.scope(function), loop.loop.source
                is_long = loop.is_for_all and source and is_unbounded(program.index, scope, source)
                yield replace(_hit(function, loop, loop.trips[0]), is_minor_if_old=not is_long)
        return
    edited = dict.fromkeys(each for path in paths for each in edited_functions(program, path, with_held=True))
    for function in [each for each in edited if each.outer is None]:
        yield from (hit for hit, _ in _compared(program, base, function))
    for caller in _callers(program, base, [each for each in edited if _begins_to_query(program, base, each)]):
        if caller not in edited:
            yield from (hit for hit, is_new in _compared(program, base, caller) if is_new)


def _compared(program: Program, base: Program, function: DeclaredFunction) -> Iterator[tuple[Hit, bool]]:
    """Each loop's hit, and whether it is new. A loop that gains a round trip is reported at that one."""
    loops = program.index.shared(Batching).unbatched_in(function)
    versions = namesakes(base, function) if loops else []
    before = [loop for old in versions for loop in base.index.shared(Batching).unbatched_in(old)]
    old_names = [[_name(trip.call) for trip in loop.trips] for loop in before]
    for loop in loops:
        names = {_name(trip.call) for trip in loop.trips}
        known = max(old_names, key=lambda each: len(names.intersection(each)), default=[])
        if added := [trip for trip in loop.trips if _name(trip.call) not in known]:
            yield _hit(function, loop, added[0]), True
        else:
            yield _hit(function, loop, loop.trips[0], known[0]), False


def _begins_to_query(program: Program, base: Program, function: DeclaredFunction) -> bool:
    """Whether the change puts a round trip into a helper that had none."""
    old, trips = namesakes(base, function), program.index.shared(RoundTrips)
    if not old or function.name in (MODULE_CODE, TEMPLATE_CODE):
        return False
    if len(old) == 1 and _context_of_calls(old[0]) <= _context_of_calls(function):
        # Then only a new call can be the cause, and following the others would read many files.
        known = set(map(_name, calls_in(old[0].function.body)))
        added = [call for call in calls_in(function.function.body) if _name(call) not in known]
        if not any(trips.of_call(program.index.resolver.scope(function), call) for call in added):
            return False
    now = trips.of_function(function)
    return (
        bool(now)
        and not now.reads_and_writes
        and not all(map(base.index.shared(RoundTrips).of_function, old))
    )


def _context_of_calls(declared: DeclaredFunction) -> set[object]:
    """What gives its calls their meaning, or may answer them from a cache."""
    function = declared.function
    fields = declared.owner.declaration.fields if declared.owner else ()
    return {
        *((each.name, each.type) for each in (*fields, *function.parameters)),
        *(each.name for each in function.annotations),
        *memory_in(function.body),
    }


def _callers(program: Program, base: Program, helpers: list[DeclaredFunction]) -> list[DeclaredFunction]:
    """Those that now make a round trip through one of the helpers, and made none before."""
    now, before = program.index.shared(RoundTrips), base.index.shared(RoundTrips)

    def is_changed(edge: Edge) -> bool:
        if edge.callee in helpers:
            return not program.index.is_test(edge.site.caller.path)
        trips = now.of_function(edge.callee)
        is_batchable = bool(trips) and not trips.reads_and_writes
        return is_batchable and not all(map(before.of_function, namesakes(base, edge.callee)))

    return [each.function for each in program.index.calls.above(helpers, is_changed)]


def _name(call: ir.Call) -> str:
    return (dotted_name(call.callee) or called_name(call)).removeprefix("this.").removeprefix("self.")


def _hit(function: DeclaredFunction, unbatched: Unbatched, trip: Trip, old_name: str = "") -> Hit:
    line, name = unbatched.loop.node.line, _name(trip.call)
    collection = collection_name(unbatched.loop)
    is_counting = isinstance(unbatched.loop.node, ir.While)
    turn = Message.of("turn" if is_counting else "element-of" if collection else "element", name=collection)
    *way, last = trip.steps()
    values: dict[str, Value] = {
        "call": name,
        "last": _name(last.call),
        "kind": Message.of(trip.access.kind),
        "turn": turn,
    }
    evidence = [Note(function.path, line, Message.of("repeats", turn=turn))]
    evidence += [
        Note(each.path, each.call.line, Message.shared("calls `$NAME`", name=each.helper.label))
        for each in way
        if each.helper
    ]
    return Hit(
        path=function.path,
        line=trip.call.line,
        message=Message.of("indirect" if way else "", **values),
        severity="info" if unbatched.is_local or unbatched.is_delegated else None,
        evidence=(*evidence, Note(last.path, last.call.line, Message.of("trip", **values))),
        key=f"{function.label} {old_name or name}",
        causes=(Span(function.path, line, line),),
        subject=name,
        question=None if unbatched.is_sure else Message.of("question", **values),
    )
