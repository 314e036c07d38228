"""A call that lacks something which its route requires, and that lacked nothing before the change."""

from collections.abc import Iterator

from redline.analysis.shapes.client.values import Request
from redline.analysis.shapes.comparison import Comparison
from redline.analysis.shapes.requirements import newly_unmet
from redline.checks.api_contract.evidence import caller_notes, route_note, whole_file
from redline.findings import Hit, Message, Note
from redline.program.backend import Requirement
from redline.program.routes import Route
from redline.program.shapes import span_of


def hits(comparison: Comparison) -> Iterator[Hit]:
    for (route, requirement), requests in newly_unmet(comparison).items():
        if live := list(filter(comparison.is_live, requests)):
            yield _hit(route, requirement, live)


def _hit(route: Route, requirement: Requirement, requests: list[Request]) -> Hit:
    span, site = requirement.span, requests[0].site
    kind = "field" if requirement.place == "body" else "parameter"
    what = Message.of(kind, name=requirement.name) if requirement.name else Message.of("body")
    handler = [span_of(route.function.path, route.function.function)] if route.function else []
    files = dict.fromkeys(place.path for request in requests for place in (request.site, *request.callers))
    return Hit(
        path=site.path,
        line=site.line,
        message=Message.of(route=route.label, what=what, file=site.path),
        evidence=(
            route_note(route),
            Note(span.path, span.end_line, Message.of("requires", what=what)),
            *caller_notes(requests, Message.of("calls")),
        ),
        key=f"{route.label} {requirement.name}",
        causes=(span, *handler, *map(whole_file, files)),
        subject=requirement.keys[-1][0] if requirement.keys else route.label,
    )
