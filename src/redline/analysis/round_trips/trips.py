"""The round trips that a call makes, through any number of helpers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from redline.analysis.loops import is_for_one_kind, usual_calls
from redline.analysis.memoising import is_cached, is_memoised
from redline.analysis.round_trips.knowledge import KNOWLEDGE
from redline.analysis.round_trips.libraries import (
    Access,
    access_by,
    says_it_writes,
    spells_address,
    store_of,
    waited_calls,
)
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name


class Trip(Struct, frozen=True, eq=False):
    path: str
    call: ir.Call
    access: Access
    helper: DeclaredFunction | None = None
    inner: Trip | None = None
    """The rest of the way, in `helper`."""

    def steps(self) -> Iterator[Trip]:
        step: Trip | None = self
        while step:
            yield step
            step = step.inner


class Trips(Struct, frozen=True, eq=False):
    """One example of each sort. Once there is a read and a write, no more are looked for."""

    read: Trip | None = None
    write: Trip | None = None
    download: Trip | None = None
    """A request to whatever address it is given. A caller that spells the address makes it a read."""
    lacks_bulk_form: bool = False
    """Of some write."""
    is_for_all: bool = False
    """Some trip is made whatever kind of thing the function is given."""

    def __bool__(self) -> bool:
        return bool(self.read or self.write or self.download)

    @property
    def reads_and_writes(self) -> bool:
        return bool(self.read and self.write)

    def joined(self, other: Trips) -> Trips:
        mine, theirs = astuple(self), astuple(other)
        if all(known or not new for known, new in zip(mine, theirs, strict=True)):
            return self
        return Trips(*(known or new for known, new in zip(mine, theirs, strict=True)))


_NONE = Trips()


class RoundTrips:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._summaries = Summaries(self._compute, _NONE, Trips.joined)

    def of_function(self, function: DeclaredFunction) -> Trips:
        """What it does each time: not what it remembers, nor what it does when something has failed."""
        return self._summaries.get(function)

    def of_call(self, scope: Scope, call: ir.Call) -> Trips:
        if access := access_by(scope, call):
            trip = Trip(scope.path, call, access)
            if access.writes:
                return Trips(write=trip, lacks_bulk_form=not access.has_bulk_form, is_for_all=True)
            return _addressed(scope, trip) if access.needs_address else Trips(read=trip, is_for_all=True)
        found, is_for_all = _NONE, True
        for target in scope.targets(call):
            inner = self.of_function(target) if target.function.body else _NONE
            # Which of several implementations runs is not known, so each must make one.
            if not inner:
                return _NONE
            read, write, download = (
                _through(scope, call, target, each) if each else None
                for each in (inner.read, inner.write, inner.download)
            )
            # Under another name, a helper does more to a row than to store it.
            is_plain = re.fullmatch(KNOWLEDGE.plain_write, called_name(call))
            found = found.joined(
                Trips(read, write, None, bool(write) and (inner.lacks_bulk_form or not is_plain))
            )
            is_for_all &= inner.is_for_all
            if download and says_it_writes(scope, call):
                found = found.joined(Trips(write=download, lacks_bulk_form=True))
            elif download:
                found = found.joined(_addressed(scope, download))
        return replace(found, is_for_all=is_for_all) if found else found

    def _compute(self, function: DeclaredFunction) -> Trips:
        scope = self._index.resolver.scope(function)
        found = _NONE
        usual: set[ir.Expression] | None = None
        waited = waited_calls(scope)
        for site in self._index.calls.sites_in(function):
            call = site.call
            if not isinstance(call, ir.Call) or (waited is not None and call not in waited):
                continue
            if found.joined(more := self.of_call(scope, call)) is found:
                continue
            # Most functions make no round trip, and so need no graph.
            if usual is None:
                if is_cached(scope):
                    break
                usual = {each.callee for each in usual_calls(scope)}
            if call.callee in usual and not is_memoised(scope, call):
                is_for_all = more.is_for_all and not is_for_one_kind(scope, call)
                found = found.joined(replace(more, is_for_all=is_for_all))
            if found.reads_and_writes:
                break
        return found


def _through(scope: Scope, call: ir.Call, helper: DeclaredFunction, inner: Trip) -> Trip:
    """A method of a base mapper works on the rows of the mapper that it is called on."""
    is_generic = helper.owner is not None and helper.owner.declaration.type_parameters
    access = replace(inner.access, store=store_of(scope, call)) if is_generic else inner.access
    return Trip(scope.path, call, access, helper, inner)


def _addressed(scope: Scope, trip: Trip) -> Trips:
    is_api = spells_address(scope, trip.call)
    return Trips(read=trip, is_for_all=True) if is_api else Trips(download=trip, is_for_all=True)
