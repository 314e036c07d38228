"""A query or remote call that runs once for each element of a collection: N+1."""

import re
from collections.abc import Iterator

from redline.checks.edits import edited_functions, namesakes
from redline.checks.loop_queries.knowledge import KNOWLEDGE
from redline.checks.loop_queries.loops import Loops, Repeated
from redline.checks.loop_queries.round_trips import CACHE_READS, MAX_HELPERS, RoundTrip, RoundTrips, call_name
from redline.checks.program import Program
from redline.findings import Evidence, Hit, Span
from redline.program import ir
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, calls_in
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES

_LANGUAGES = ("java", "python", *SCRIPT_LANGUAGES)


class _Search:
    def __init__(self, program: Program) -> None:
        self.resolver = program.index.resolver
        self.loops = Loops(self.resolver)
        self.trips = RoundTrips(self.resolver)

    def hits_in(self, function: DeclaredFunction) -> list[Hit]:
        path = function.path
        if (
            self.resolver.index.is_test(path)
            or re.fullmatch(KNOWLEDGE.one_off_path, path)
            or function.name == "<template>"
        ):
            return []
        hits: dict[int, Hit] = {}
        for each in self.loops.repeated_in(function):
            call = each.node if isinstance(each.node, ir.Call) else ir.Call(each.node.line, each.node)
            trip = self.trips.of_call(self.resolver.scope(function), call)
            if trip and trip.could_be_batched:
                hits.setdefault(call.line, _hit(function, each, call_name(call), trip))
        called = map(called_name, calls_in(function.function.body) if hits else ())
        return list(hits.values()) if KNOWLEDGE.batching_methods.isdisjoint(called) else []


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    search = program.shared(_Search)
    paths = [path for path in program.paths_in(*_LANGUAGES) if not program.index.is_test(path)]
    functions = {each: None for path in paths for each in edited_functions(program, path)}
    for function in functions:
        yield from search.hits_in(function)

    if program.base is None:
        return
    before = program.base.shared(_Search)
    for caller in _callers(
        search, [each for each in functions if _begins_to_query(program, program.base, each)]
    ):
        if caller not in functions:
            known = {hit.key for old in namesakes(program.base, caller) for hit in before.hits_in(old)}
            yield from (hit for hit in search.hits_in(caller) if hit.key not in known)


def _begins_to_query(program: Program, base: Program, function: DeclaredFunction) -> bool:
    """Whether the change puts a round trip into a helper that had none."""
    old = namesakes(base, function)
    trips = program.shared(_Search).trips
    if not old:
        return False
    if len(old) == 1 and _setting(old[0]) == _setting(function):
        # Then only a new call can be the cause, and following the others would read many files.
        known = set(map(call_name, calls_in(old[0].function.body)))
        added = [call for call in calls_in(function.function.body) if call_name(call) not in known]
        if not any(trips.of_call(program.index.resolver.scope(function), call) for call in added):
            return False
    return bool(trips.of_function(function)) and not all(map(base.shared(_Search).trips.of_function, old))


def _setting(declared: DeclaredFunction) -> set[object]:
    """What gives its calls their meaning, or may answer them from a cache."""
    function = declared.function
    fields = declared.owner.declaration.fields if declared.owner else ()
    look_ups = [
        call_name(call) for call in calls_in(function.body) if called_name(call).startswith(CACHE_READS)
    ]
    return {
        *((each.name, each.type) for each in (*fields, *function.parameters)),
        *(each.name for each in function.annotations),
        *look_ups,
    }


def _callers(search: _Search, helpers: list[DeclaredFunction]) -> list[DeclaredFunction]:
    found = dict.fromkeys(helpers)
    for _ in range(MAX_HELPERS):
        callers = [site.caller for helper in helpers for site in search.resolver.callers(helper)]
        helpers = [caller for caller in dict.fromkeys(callers) if caller not in found]
        found |= dict.fromkeys(helpers)
    return list(found)


def _hit(function: DeclaredFunction, repeated: Repeated, name: str, trip: RoundTrip) -> Hit:
    loop = repeated.loop
    how = (
        f"is a {trip.kind} that runs"
        if len(trip.steps) == 1
        else f"makes a {trip.kind} (`{trip.name}`), and runs"
    )
    return Hit(
        path=function.path,
        line=repeated.node.line,
        message=f"`{name}` {how} once for {loop.description} (N+1).",
        evidence=(Evidence(function.path, loop.line, f"repeats for {loop.description}"), *trip.steps),
        key=f"{function.label} {name}",
        causes=(Span(function.path, loop.line, loop.line),),
        subject=name,
    )
