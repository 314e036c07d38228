"""Whether a loop's collection is shown to grow with a table."""

import re

from msgspec import Struct

from redline.analysis.origins import arguments_for, derivation, inputs_of, parameters_behind
from redline.analysis.round_trips.trips import RoundTrips
from redline.data_files import read_beside
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name, spelling


class _Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    paging_call: str
    paging_argument: str
    whole_call: str
    key_name: str


_KNOWN = read_beside(__file__, _Knowledge, "sizes.toml")


def is_unbounded(index: Index, scope: Scope, source: ir.Expression) -> bool:
    """Its elements come from a query with no page and no key, in this function or in a caller."""
    pending, seen = [(scope, source)], {source}
    for scope, source in pending:
        calls = [each for each in inputs_of(scope, source) if isinstance(each, ir.Call)]
        if loads := [each for each in calls if _is_query(index, scope, each)]:
            is_paged = any(_is_page(scope, each) for each in loads)
            if not is_paged and any(_is_whole(scope, each) for each in loads):
                return True
            continue
        for parameter in parameters_behind(scope, source):
            for caller, given in arguments_for(scope, parameter):
                if given and given not in seen:
                    seen.add(given)
                    pending.append((caller, given))
    return False


def _is_query(index: Index, scope: Scope, call: ir.Call) -> bool:
    """Nothing tells how long the answer of a remote service is."""
    read = index.shared(RoundTrips).of_call(scope, call).read
    return read is not None and read.access.kind == "query"


def _is_page(scope: Scope, load: ir.Call) -> bool:
    """One page, and not each in turn."""
    if any(isinstance(each, ir.While) for each, _ in scope.ancestors(load)):
        return False
    calls = [each for each in derivation(scope, load) if isinstance(each, ir.Call)]
    calls += [each for each in scope.nodes(ir.Call) if called_name(each) == "startPage"]
    return any(re.fullmatch(_KNOWN.paging_call, called_name(each)) for each in calls) or any(
        re.fullmatch(_KNOWN.paging_argument, last_name(spelling(each))) for each in load.arguments
    )


def _is_whole(scope: Scope, load: ir.Call) -> bool:
    """A key among the function's parameters may have gone into a query object."""
    names = [each.name for each in inputs_of(scope, load) if isinstance(each, ir.Name | ir.Member)]
    names += [each.name for each in scope.function.function.parameters] + [
        each.name for each in load.keywords
    ]
    is_keyed = any(re.fullmatch(_KNOWN.key_name, each) for each in names)
    return not is_keyed or re.fullmatch(_KNOWN.whole_call, called_name(load)) is not None
