"""Two handlers for the same requests."""

import posixpath
import re
from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit, Message
from redline.program.route import UNKNOWN_PART, Route
from redline.program.walking import last_name, without_positions


def find(inspection: Inspection) -> Iterator[Hit]:
    index = inspection.index
    for path in inspection.paths:
        own = [
            each for each in index.routes.in_file(path) if each.path == path and _is_sure(inspection, each)
        ]
        others = [
            each for other in _neighbours(inspection, path, own) for each in index.routes.in_file(other)
        ]
        first: dict[tuple[str, ...], Route] = {}
        for route in [*(each for each in others if _is_sure(inspection, each)), *own]:
            twin = first.setdefault(_requests(inspection, route), route)
            if route in own and twin.function is not route.function:
                yield Hit(
                    path=path,
                    line=route.line,
                    message=Message.of(route=route.label, other=twin.handler),
                    evidence=(note(twin.path, twin.line, "other", other=twin.handler),),
                )


def _neighbours(inspection: Inspection, path: str, routes: list[Route]) -> list[str]:
    """Those of its package that have its prefix. Another package may be another application."""
    if not routes:
        return []
    prefix = posixpath.commonprefix([each.url for each in routes]).rpartition("/")[0]
    prefix = re.sub(r"\{[^}]*\}?", "", prefix)
    found = inspection.index.mentioning(prefix or "Controller", languages=("java",))
    return [each for each in found if each != path and posixpath.dirname(each) == posixpath.dirname(path)]


def _is_sure(inspection: Inspection, route: Route) -> bool:
    if route.mapping is None or route.controller is None or UNKNOWN_PART in route.url:
        return False
    written = [route.mapping, *route.controller.declaration.annotations]
    is_conditional = any(inspection.fits("conditions", last_name(each.name)) for each in written)
    # A pattern in a variable tells two addresses apart, and the route does not keep it.
    return not is_conditional and not re.search(r"\{\w+:", without_positions(written))


def _requests(inspection: Inspection, route: Route) -> tuple[str, ...]:
    assert route.mapping and route.controller
    written = [route.mapping, *route.controller.declaration.annotations]
    narrowing = [
        f"{name}={without_positions(value)}"
        for each in written
        for name, value in each.arguments.items()
        if inspection.fits("narrowing", name)
    ]
    return route.method, re.sub(r"\{\w+\}", "{}", route.url), *sorted(narrowing)
