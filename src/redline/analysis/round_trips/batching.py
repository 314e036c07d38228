"""The loops whose round trips follow the size of the data, and could be made all at once."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from redline.analysis.loops import (
    Loop,
    Loops,
    collection_name,
    follows_data,
    is_for_one_kind,
    repeated_calls,
    tests_inside,
)
from redline.analysis.memoising import is_memoised
from redline.analysis.origins import derivation, inputs_of, parameters_behind
from redline.analysis.round_trips.libraries import waited_calls
from redline.analysis.round_trips.trips import RoundTrips, Trip
from redline.data_files import read_beside
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE, Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    receiver_of,
    spelling,
    walk,
    walk_here,
)


class _Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    batching_methods: frozenset[str]
    set_up_path: str
    set_up_function: str
    set_up_annotations: tuple[str, ...]
    set_up_supertypes: tuple[str, ...]
    selection_name: str
    selection_types: tuple[str, ...]
    command_name: str
    checking_name: str
    working_name: str
    inserting_name: str
    entity_write: str
    item_write: str
    manifests: tuple[str, ...]
    server_driver: str
    gorm_server_driver: str


_KNOWN = read_beside(__file__, _Knowledge, "batching.toml")


class Unbatched(Struct, frozen=True):
    loop: Loop
    trips: list[Trip]
    """In the order in which they run."""
    is_sure: bool
    """Otherwise they are made only for elements of one kind, of which there may be few."""
    is_local: bool
    """The database runs in the process."""
    is_for_all: bool
    """Every element costs a trip, which an ORM does not hold back as it does the saving of an entity."""
    is_delegated: bool
    """Each trip is made by the project's own method for writing one item, which does more than store it."""


class Batching:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._loops = index.shared(Loops)
        self._trips = index.shared(RoundTrips)

    def is_exempt(self, path: str) -> bool:
        # Java's packages are often called `example`.
        directory = re.sub(r"(?<=src/main/)java/.*?/(?=migration|upgrade|[^/]*$)", "", path)
        return self._index.is_test(path) or re.fullmatch(_KNOWN.set_up_path, directory) is not None

    def unbatched_in(self, function: DeclaredFunction) -> list[Unbatched]:
        """Of loops inside each other, only the outermost one that could be batched."""
        if function.name == TEMPLATE_CODE or self.is_exempt(function.path):
            return []
        scope = self._index.resolver.scope(function)
        found: list[Unbatched] = []
        taken: set[ir.Expression] = set()
        waited = waited_calls(scope)
        for loop in self._loops.all_in(scope) if waited is None or waited else ():
            is_idle = (
                waited is not None
                and not isinstance(loop.function, ir.Name)
                and waited.isdisjoint(walk(loop.function or loop.node))
            )
            trips = [] if is_idle or not follows_data(scope, loop) else self._batchable(scope, loop)
            if trips and taken.isdisjoint(each.call.callee for each in trips):
                taken.update(each.call.callee for each in trips)
                if not self._is_over_selection(scope, loop, trips):
                    found.append(self._judged(scope, loop, trips))
        called = map(called_name, calls_in(function.function.body) if found else ())
        is_fine = not found or not _KNOWN.batching_methods.isdisjoint(called) or self._is_set_up(function)
        return [] if is_fine else found

    def _batchable(self, scope: Scope, loop: Loop) -> list[Trip]:
        """Its reads, if it at most inserts into other tables; or its writes, if it does nothing else."""
        reads: list[Trip] = []
        writes: list[Trip] = []
        lacks_bulk_form = False
        for call in repeated_calls(scope, loop):
            trips = self._trips.of_call(scope, call)
            if not trips or is_memoised(scope, call):
                continue
            # Each element is then a piece of work of its own, which no one query would replace.
            is_work = (
                trips.read and trips.read.helper and re.fullmatch(_KNOWN.working_name, called_name(call))
            )
            if _is_own_statement(scope, loop, call):
                return []
            if is_work or trips.reads_and_writes or trips.download or _is_failover(scope, loop, call):
                return []
            is_insert = re.fullmatch(_KNOWN.inserting_name, called_name(call))
            if trips.lacks_bulk_form and not is_insert:
                return []
            reads += filter(None, [trips.read])
            writes += filter(None, [trips.write])
            lacks_bulk_form |= trips.lacks_bulk_form
        # Writes that may fail one by one are apart on purpose.
        if any(any(_attempts_around(scope, loop, each.call)) for each in writes):
            return []
        if not reads:
            # A mapper that loops over its own method is where the bulk form is written.
            is_own = any(spelling(receiver_of(each.call)) == "this" for each in writes)
            return [] if lacks_bulk_form or is_own else writes
        written = {each.access.store for each in writes}
        return [each for each in reads if each.access.store not in written]

    def _judged(self, scope: Scope, loop: Loop, trips: list[Trip]) -> Unbatched:
        for_all = [
            each
            for each in trips
            if self._trips.of_call(scope, each.call).is_for_all
            and not (each.helper and _is_element(scope, loop, receiver_of(each.call)))
            and not is_for_one_kind(scope, each.call, loop)
        ]
        # A write under any condition is mostly the exception, as when stale rows are cleared away.
        if trips[0].access.writes:
            is_sure = any(not tests_inside(scope, each.call, loop) for each in for_all)
        else:
            # A helper that asks only sometimes mostly falls back on a query for what it was not given.
            asks_always = any(self._trips.of_call(scope, each.call).is_for_all for each in trips)
            is_sure = bool(for_all) or (asks_always and self._is_loaded(scope, loop))
        is_local = trips[0].access.kind == "query" and (
            self._has_only_sqlite or "sqlite3" in self._index.text(scope.path)
        )
        is_of_entity = re.fullmatch(_KNOWN.entity_write, called_name(trips[0].call))
        is_for_all = bool(for_all) and not is_of_entity
        return Unbatched(
            loop, for_all or trips, is_sure, is_local, is_for_all, all(map(_is_item_write, trips))
        )

    @cached_property
    def _has_only_sqlite(self) -> bool:
        manifests = [each for each in _KNOWN.manifests if each in self._index.snapshot]
        text = "\n".join(self._index.snapshot.text(each) or "" for each in manifests)
        servers = _KNOWN.gorm_server_driver if "gorm.io/gorm" in text else _KNOWN.server_driver
        return "sqlite" in text and not re.search(servers, text)

    def _is_loaded(self, scope: Scope, loop: Loop) -> bool:
        """Whether its elements come from a query of the same function."""
        inputs = inputs_of(scope, loop.source) if loop.source else ()
        return any(self._trips.of_call(scope, each) for each in inputs if isinstance(each, ir.Call))

    def _is_over_selection(self, scope: Scope, loop: Loop, trips: list[Trip]) -> bool:
        """The ids that somebody has ticked, or their rows, in a function that acts on them."""
        if loop.source is None:
            return False
        function = scope.function
        given = list(parameters_behind(scope, loop.source))
        if not any(self._holds_keys(scope, each) for each in given):
            # Otherwise only what a form holds, and is not loaded.
            if self._is_loaded(scope, loop):
                return False
            if all(re.fullmatch(_KNOWN.checking_name, called_name(each.call)) for each in trips):
                return True
            links = derivation(scope, loop.source)
            is_typed_in = any(isinstance(each, ir.Call) and called_name(each) == "split" for each in links)
            name = collection_name(loop) or spelling(loop.source)
            is_named = re.fullmatch(_KNOWN.selection_name, name)
            if is_named and re.fullmatch(_KNOWN.command_name, function.name):
                return True
            if not given or not (is_typed_in or is_named):
                return False
        return bool(
            re.fullmatch(_KNOWN.command_name, function.name) or self._trips.of_function(function).write
        )

    def _holds_keys(self, scope: Scope, parameter: Variable) -> bool:
        element = scope.element_type(scope.type_of_local(parameter))
        is_key = element is not None and element.simple_name in _KNOWN.selection_types
        return is_key or re.fullmatch(_KNOWN.selection_name, parameter.name) is not None

    def _is_set_up(self, function: DeclaredFunction) -> bool:
        """It runs once at the start, or is private to functions that do."""
        graph = self._index.calls

        def is_helper(each: DeclaredFunction) -> bool:
            is_private = "private" in each.function.modifiers or each.name.startswith("_")
            return is_private and not self._sets_up(each) and bool(graph.incoming(each))

        if not is_helper(function):
            return self._sets_up(function)
        reached = [each.function for each in graph.above([function], lambda edge: is_helper(edge.callee))]
        roots = [each for each in reached if not is_helper(each)]
        return bool(roots) and all(map(self._sets_up, roots))

    def _sets_up(self, function: DeclaredFunction) -> bool:
        owner = function.owner.as_type() if function.owner and function.name in ("run", "handle") else None
        return bool(
            re.fullmatch(_KNOWN.set_up_function, function.name)
            or annotation_named(function.function.annotations, *_KNOWN.set_up_annotations)
            or self._index.resolver.is_subtype(owner, *_KNOWN.set_up_supertypes)
        )


def _is_item_write(trip: Trip) -> bool:
    """A helper that only hands the item on to a plain write has that write's bulk form."""
    if trip.helper is None or not re.fullmatch(_KNOWN.item_write, called_name(trip.call)):
        return False
    helpers = [each.helper for each in trip.steps() if each.helper]
    return not trip.access.writes or any(len(calls_in(each.function.body)) > 1 for each in helpers)


def _is_element(scope: Scope, loop: Loop, value: ir.Expression | None) -> bool:
    """An element's own methods decide by its state whether to ask."""
    return (
        isinstance(loop.node, ir.ForEach)
        and isinstance(value, ir.Name)
        and scope.local(value) is loop.node.variable
    )


def _is_own_statement(scope: Scope, loop: Loop, call: ir.Call) -> bool:
    """Each element is a statement of its own, as in a script, and not a value for the same one."""
    receiver = receiver_of(call)
    made = scope.only_value(receiver) if receiver and called_name(call).startswith("execute") else None
    is_prepared = isinstance(made, ir.Call) and called_name(made).startswith("prepare")
    return (
        isinstance(made, ir.Call)
        and is_prepared
        and any(_is_element(scope, loop, each) for each in made.arguments)
    )


def _attempts_around(scope: Scope, loop: Loop, call: ir.Call) -> Iterator[ir.Try]:
    """Those inside the loop after whose failure it goes on."""
    for parent, _ in scope.ancestors(call):
        if parent is loop.node:
            return
        if isinstance(parent, ir.Try) and any(not _throws(catch) for catch in parent.catches):
            yield parent


def _throws(catch: ir.Catch) -> bool:
    return any(isinstance(node, ir.Jump) and node.kind == "throw" for node in catch.body)


def _is_failover(scope: Scope, loop: Loop, call: ir.Call) -> bool:
    """The loop ends with the first attempt that succeeds, as with a list of mirrors."""
    if isinstance(loop.node, ir.Call):
        return False
    return any(
        isinstance(node, ir.Jump) and node.kind in ("return", "break") and node.start > call.start
        for attempt in _attempts_around(scope, loop, call)
        for node in walk_here(attempt.body)
    )
