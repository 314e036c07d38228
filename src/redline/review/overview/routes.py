"""The routes and response fields that a change touches, and the pages that use them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from redline.findings import Alteration, Touched
from redline.program.index import Index
from redline.program.route import UNKNOWN_PART, Route
from redline.review.overview.edits import Edits
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

if TYPE_CHECKING:
    from redline.analysis.shapes.client.files import ClientFiles
    from redline.analysis.shapes.impact import Dependents
    from redline.analysis.touched_routes import RouteChange


def touched_interfaces(edits: Edits, reached: list[Route]) -> tuple[tuple[Touched, ...], tuple[Touched, ...]]:
    """The routes and the fields. `reached` are the routes that run edited code."""
    changes = _changes(edits)
    losing = [
        each.before for each in changes if each.before and (not each.now or each.removed or each.retyped)
    ]
    routes: dict[Route, Alteration] = dict.fromkeys(reached, "reached")
    for each in changes:
        if each.before is None or each.now is None:
            routes |= {each.now: "added"} if each.now else {each.before: "removed"} if each.before else {}
        elif each.requires_more or each.has_edit:
            routes[each.now] = "stricter" if each.requires_more else "changed"
    kept = [route for route, change in routes.items() if change not in ("added", "removed")]
    users = _dependents(edits, edits.base.index, losing, with_reads=True)
    users |= _dependents(edits, edits.head.index, kept, with_reads=False)
    touched = (
        Touched(route.label, change, route.path, route.line, pages=_pages(users.get(route)))
        for route, change in routes.items()
        if route.url != f"/{UNKNOWN_PART}"
    )
    return tuple(touched), _fields(changes, users)


def _changes(edits: Edits) -> "list[RouteChange]":
    sides = (edits.base.index, edits.head.index)
    if not any(
        language_of(path) in ("java", "python") or any(side.routes.may_serve(path) for side in sides)
        for path in edits.code_paths
    ):
        return []
    from redline.analysis.touched_routes import touched_routes

    return touched_routes(*sides, edits.code_paths)


def _dependents(
    edits: Edits, index: Index, routes: list[Route], *, with_reads: bool
) -> "dict[Route, Dependents]":
    if not routes or not index.paths_in(*SCRIPT_LANGUAGES):
        return {}
    from redline.analysis.shapes.client.files import ClientFiles
    from redline.analysis.shapes.sources import addressing

    files = index.shared(ClientFiles)
    calling = {route: addressing(files, [route]) for route in routes}
    # What a change takes away is worth any search.
    called = [
        route
        for route, paths in calling.items()
        if paths and (with_reads or edits.may_read(_with_users(files, paths)))
    ]
    if not called:
        return {}
    from redline.analysis.shapes.impact import dependents

    return dependents(index, called, with_reads=with_reads)


def _with_users(files: "ClientFiles", paths: list[str]) -> list[str]:
    return [each for path in paths for each in (path, *files.users_of(path))]


def _pages(users: "Dependents | None") -> tuple[str, ...]:
    """A module of API calls stands in only where no page is known to use it."""
    return tuple(users.pages or [call.path for call in users.calls]) if users else ()


def _fields(changes: Iterable["RouteChange"], users: "dict[Route, Dependents]") -> tuple[Touched, ...]:
    """One for each name, however many routes send it and however deep."""
    fields: dict[tuple[str, Alteration], Touched] = {}
    for each in changes:
        if each.before is None or each.now is None:
            continue
        reads = users[each.before].reads if each.before in users else []
        ways: dict[Alteration, tuple[str, ...]] = {
            "removed": each.removed,
            "retyped": each.retyped,
            "added": each.added,
        }
        for change, listed in ways.items():
            for name in dict.fromkeys(way.rpartition(".")[2].rstrip("[]") or "$" for way in listed):
                field = fields.get((name, change)) or Touched(name, change, each.now.path, each.now.line)
                pages = [read.place.path for read in reads if read.field.name == name]
                fields[name, change] = replace(
                    field, routes=(*field.routes, each.now.label), pages=(*field.pages, *pages)
                )
    return tuple(fields.values())
