"""Whether a loop's collection is kept short: one page, one document's lines, or a few ids."""

import re

from msgspec import Struct

from redline.analysis.loops import Loop, Loops, follows_data
from redline.analysis.origins import derivation, inputs_of, parameters_behind
from redline.analysis.round_trips.trips import RoundTrips, Trip
from redline.data_files import read_beside
from redline.program import ir
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name, spelling, walk


class _Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    paging_call: str
    paging_argument: str
    parts_name: str
    key_name: str
    keys_name: str
    one_record_function: str


_KNOWN = read_beside(__file__, _Knowledge, "sizes.toml")
# A list is seldom handed down further than from a controller to a service and its helper.
_CALLERS_DEEP = 2


class Sizes:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._loops = index.shared(Loops)
        self._trips = index.shared(RoundTrips)

    def is_short(self, scope: Scope, loop: Loop, trip: Trip) -> bool:
        """Loops inside each other multiply, however short each is."""
        if loop.source is None:
            return False
        around = {parent for parent, _ in scope.ancestors(trip.call)}
        for other in self._loops.all_in(scope):
            is_around = other.node is not loop.node and (other.function or other.node) in around
            if is_around and (isinstance(other.node, ir.While) or follows_data(scope, other)):
                return False
        return self._is_short(scope, loop.source, _CALLERS_DEEP)

    def _is_short(self, scope: Scope, source: ir.Expression, depth: int) -> bool:
        calls = [each for each in inputs_of(scope, source) if isinstance(each, ir.Call)]
        loads = [each for each in calls if self._trips.of_call(scope, each)]
        names = [each.name for each in derivation(scope, source) if isinstance(each, ir.Name | ir.Member)]
        if loads:
            return any(_is_page(scope, each) for each in loads) or all(
                _is_of_few(scope, each, names) for each in loads
            )
        given = list(parameters_behind(scope, source))
        if any(re.fullmatch(_KNOWN.keys_name, each.name) for each in given):
            return True
        return bool(depth and given) and all(self._is_given_short(scope, each, depth) for each in given)

    def _is_given_short(self, scope: Scope, parameter: Variable, depth: int) -> bool:
        resolver, parameters = self._index.resolver, scope.function.function.parameters
        if parameter not in parameters:
            return False
        at = parameters.index(parameter)
        sites = [
            each for each in resolver.callers(scope.function) if not self._index.is_test(each.caller.path)
        ]
        return bool(sites) and all(
            len(each.call.arguments) == len(parameters)
            and self._is_short(resolver.scope(each.caller), each.call.arguments[at], depth - 1)
            for each in sites
        )


def _is_page(scope: Scope, load: ir.Call) -> bool:
    calls = [each for each in derivation(scope, load) if isinstance(each, ir.Call)]
    return any(re.fullmatch(_KNOWN.paging_call, called_name(each)) for each in calls) or any(
        re.fullmatch(_KNOWN.paging_argument, last_name(spelling(each))) for each in load.arguments
    )


def _is_of_few(scope: Scope, load: ir.Call, names: list[str]) -> bool:
    """The query gives the rows of some ids, or what belongs to one record."""
    if any(re.fullmatch(_KNOWN.keys_name, each.name) for each in parameters_behind(scope, load.arguments)):
        return True
    words = [each.name for each in walk(load.arguments) if isinstance(each, ir.Name | ir.Member)]
    if not any(re.fullmatch(_KNOWN.key_name, each) for each in words):
        return False
    loaded = re.sub(r"By[A-Z].*|_by_.*", "", called_name(load))
    return bool(
        any(re.fullmatch(_KNOWN.parts_name, each) for each in (*names, loaded))
        or any(re.fullmatch(_KNOWN.keys_name, each) for each in names)
        or re.fullmatch(_KNOWN.one_record_function, scope.function.name)
    )
