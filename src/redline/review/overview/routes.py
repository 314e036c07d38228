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
    from redline.analysis.touched_routes import RouteChange
    from redline.review.overview.pages import Users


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
    # What a change takes away is worth any search.
    users = _users(edits.base.index, losing, None) | _users(edits.head.index, kept, edits)
    touched = (
        Touched(
            route.label, change, route.path, route.line, pages=users[route].pages if route in users else ()
        )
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


def _users(index: Index, routes: list[Route], edits: Edits | None) -> "dict[Route, Users]":
    if not routes or not index.paths_in(*SCRIPT_LANGUAGES):
        return {}
    from redline.review.overview.pages import users_of

    return users_of(index, routes, edits)


def _fields(changes: Iterable["RouteChange"], users: "dict[Route, Users]") -> tuple[Touched, ...]:
    """One for each name, however many routes send it and however deep."""
    fields: dict[tuple[str, Alteration], Touched] = {}
    for each in changes:
        if each.before is None or each.now is None:
            continue
        readers = users[each.before].readers if each.before in users else ()
        ways: dict[Alteration, tuple[str, ...]] = {
            "removed": each.removed,
            "retyped": each.retyped,
            "added": each.added,
        }
        for change, listed in ways.items():
            for name in dict.fromkeys(way.rpartition(".")[2].rstrip("[]") or "$" for way in listed):
                field = fields.get((name, change)) or Touched(name, change, each.now.path, each.now.line)
                pages = [path for read, path in readers if read == name]
                fields[name, change] = replace(
                    field, routes=(*field.routes, each.now.label), pages=(*field.pages, *pages)
                )
    return tuple(fields.values())
