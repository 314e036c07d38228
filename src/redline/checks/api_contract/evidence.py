"""The routes, calls and readers that a finding shows."""

import sys
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.shapes.client.usage import Read
from redline.analysis.shapes.client.values import Payload, Place, Request
from redline.analysis.shapes.comparison import Comparison, by_site
from redline.findings import Message, Note, Severity, Span
from redline.program.routes import Route
from redline.program.shapes import span_of

_SHOWN_PLACES = 12
_SHOWN_ROUTES = 3


class Reader(Struct, frozen=True):
    place: Place
    request: Request
    note: Message
    is_merged: bool = False


def reader_of(read: Read, owner: Payload) -> Reader:
    return Reader(read.place, owner.request, Message.shared("reads `$NAME`", name=read.name), owner.is_merged)


def likeliest_owners(read: Read) -> list[Payload]:
    return [payload for payload in read.owners if not payload.is_inferred] or list(read.owners)


def severity_of(readers: list[Reader]) -> Severity | None:
    """What rests on merged calls alone is a warning."""
    return "warning" if all(reader.is_merged for reader in readers) else None


def whole_file(path: str) -> Span:
    return Span(path, 1, sys.maxsize)


def route_note(route: Route) -> Note:
    answers = Message.shared("`$HANDLER` answers $ROUTE", handler=route.handler, route=route.label)
    return Note(route.path, route.line, answers)


def caller_notes(requests: list[Request], message: Message) -> tuple[Note, ...]:
    """Each call, followed by the nearest place in each other file that leads to it."""
    notes = []
    for site, group in by_site(requests).items():
        notes.append(Note(site.path, site.line, message))
        pages = {each.path: each for request in group for each in reversed(request.callers)}
        notes += [
            Note(page.path, page.line, Message.shared("is called from here"))
            for page in sorted(pages.values())
            if page.path != site.path
        ]
    return tuple(notes[:_SHOWN_PLACES])


def shown_first(readers: list[Reader]) -> list[Reader]:
    """One for each place, with one of each file before a file's second."""
    by_place = {reader.place: reader for reader in sorted(readers, key=_order, reverse=True)}
    ranks: dict[str, int] = {}
    ranked = []
    for place in sorted(by_place):
        ranks[place.path] = ranks.get(place.path, 0) + 1
        ranked.append((ranks[place.path], place))
    return [by_place[place] for _, place in sorted(ranked)]


def reader_notes(comparison: Comparison, readers: list[Reader]) -> tuple[Note, ...]:
    """Each route with the client's call, then its readers."""
    by_call: dict[Place, list[Reader]] = {}
    for reader in readers[:_SHOWN_PLACES]:
        by_call.setdefault(reader.request.site, []).append(reader)
    notes = []
    for position, (site, group) in enumerate(by_call.items()):
        if position < _SHOWN_ROUTES and (match := comparison.new_match(group[0].request)):
            notes += [
                route_note(match.route),
                Note(site.path, site.line, Message.shared("the front end calls it")),
            ]
        notes += [Note(each.place.path, each.place.line, each.note) for each in sorted(group, key=_order)]
    return tuple(dict.fromkeys(notes))


def who_reads(readers: list[Reader]) -> str | Message:
    first, *others = dict.fromkeys(reader.place.path for reader in readers)
    if len(others) > 1:
        return Message.shared("$FILE and $COUNT other files", file=first, count=len(others))
    return Message.shared("$FILE and 1 other file", file=first) if others else first


def defining_spans(comparison: Comparison, payload: Payload) -> Iterator[Span]:
    """Where an edit changes what lies at `payload`: its type, the fields that lead there, and the handler."""
    match = comparison.new_match(payload.request)
    if match is None:
        return
    shapes = [
        comparison.new_shape(payload.request).at(payload.keys[:length])
        for length in range(len(payload.keys) + 1)
    ]
    for shape, key in reversed(list(zip(shapes, payload.keys, strict=False))):
        yield from shape.fields[key].spans if key in shape.fields else ()
    route = match.route
    if route.function is not None:
        function = route.function.function
        yield Span(route.function.path, function.start_line, function.line)
    yield from (shape.span for shape in reversed(shapes) if shape.span)
    if route.function is not None:
        yield span_of(route.function.path, route.function.function)
    yield from comparison.new.backend.application(route).settings


def _order(reader: Reader) -> tuple[Place, bool, Place]:
    return (reader.place, reader.is_merged, reader.request.site)
