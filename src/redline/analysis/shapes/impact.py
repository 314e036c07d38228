"""Which calls and pages depend on a route and its response fields."""

from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from redline.analysis.shapes.client.analysis import ClientAnalysis
from redline.analysis.shapes.client.focus import Focus, Shapes
from redline.analysis.shapes.client.values import Place, Request
from redline.analysis.shapes.side import Side
from redline.analysis.shapes.sources import addressing
from redline.program.backend import Backend
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.shapes import Field


class FieldRead(Struct, frozen=True):
    place: Place
    field: Field
    """Its `owner`, `declared_name` and `spans` tell where the back end declares it."""
    is_certain: bool
    """False if a declared type, a guessed route or merged calls led there."""


class Dependents(Struct):
    calls: list[Place] = []
    """Where the front end names the route's URL."""
    pages: list[str] = []
    """The other files that lead to those calls, or read the response."""
    reads: list[FieldRead] = []


def dependents(index: Index, routes: Iterable[Route], with_reads: bool = True) -> dict[Route, Dependents]:
    """What the front end does with each of these routes, which are those of `index.routes`."""
    side, found = Side(Backend(index)), {route: Dependents() for route in routes}
    match_of = cache(side.matcher.best)

    def route_of(request: Request) -> Route | None:
        match = match_of(request)
        return match.route if match and match.route in found else None

    def shapes_of(request: Request) -> Shapes | None:
        route = route_of(request)
        return (side.backend.response(route),) * 2 if route and with_reads else None

    focus = Focus(
        shapes_of,
        lambda request: bool(route_of(request)),
        lambda _, new: new.has_parts,
        infers_by_type=with_reads,
    )
    analysis = ClientAnalysis(side.files, focus)
    analysis.follow(addressing(side.files, found))
    for request in analysis.usage.requests:
        if route := route_of(request):
            pages = {place.path for place in request.callers} | request.readers
            found[route].calls = sorted({*found[route].calls, request.site})
            found[route].pages = sorted({*found[route].pages, *pages} - {request.site.path})
    for read in analysis.usage.reads.values():
        for payload in focus.with_represented(read.owners):
            route, match = route_of(payload.request), match_of(payload.request)
            if (
                route
                and match
                and (field := side.backend.response(route).at(payload.keys).fields.get(read.name))
            ):
                is_certain = not (payload.is_inferred or payload.is_merged or match.is_loose)
                found[route].reads.append(FieldRead(read.place, field, is_certain))
    for each in found.values():
        each.reads = sorted(
            dict.fromkeys(each.reads), key=lambda read: (read.place, read.field.declared_name)
        )
    return found
