"""Which routes and response fields a change touches."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from redline.program.backend import SERVER_LANGUAGES, Backend
from redline.program.backend_changes import is_edited, routes_of_files, takes_as_before
from redline.program.facts import FileFacts
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.shapes import differences
from redline.program.walking import without_positions
from redline.syntax.languages import language_of


class RouteChange(Struct, frozen=True):
    """A field is named by the keys that lead to it, as in `data.list[].orderSn`."""

    before: Route | None
    now: Route | None
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    retyped: tuple[str, ...] = ()
    requires_more: bool = False
    has_edit: bool = False
    """Its handler reads differently."""


def touched_routes(base: Index, head: Index, paths: Sequence[str]) -> list[RouteChange]:
    """Those that changing these files adds or removes, or gives another handler, request or response."""
    old, new = Backend(base), Backend(head)
    reshaped = [path for path in paths if _has_other_properties(base, head, path)]
    senders = {(route.controller or route).path for route in routes_of_files(new, reshaped, old)}
    before, now = (
        [route for path in sorted({*senders, *_serving(side, paths)}) for route in side.routes.in_file(path)]
        for side in (base, head)
    )
    changes = []
    for earlier, later in _paired(before, now):
        if earlier is None or later is None:
            changes.append(RouteChange(earlier, later))
            continue
        has_edit = later.path in paths and is_edited(earlier, later)
        change = RouteChange(earlier, later, has_edit=has_edit)
        if new.is_checked(later) and (has_edit or (later.controller or later).path in senders):
            fields = differences(old.response(earlier), new.response(later))
            requires_more = not takes_as_before(old, earlier, new, later)
            change = RouteChange(earlier, later, *fields, requires_more, has_edit)
        if change != RouteChange(earlier, later):
            changes.append(change)
    return changes


def _serving(index: Index, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if index.routes.may_serve(path)]


def _paired(before: list[Route], now: list[Route]) -> Iterator[tuple[Route | None, Route | None]]:
    """Two applications may serve one URL, so a route that stays in its file is paired first."""
    left = {(route.path, route.label): route for route in before}
    kept = {route: left.pop((route.path, route.label), None) for route in now}
    moved = {route.label: route for route in left.values()}
    for route, earlier in kept.items():
        yield earlier or moved.pop(route.label, None), route
    yield from ((route, None) for route in moved.values())


def _has_other_properties(base: Index, head: Index, path: str) -> bool:
    """Of a type that was there before. A new one shows where something starts to use it."""
    if language_of(path) not in SERVER_LANGUAGES or head.is_test(path):
        return False
    before, now = base.facts(path), head.facts(path)
    return before is not None and now is not None and _properties(before) != _properties(now)


def _properties(facts: FileFacts) -> list[str]:
    fields = (field for each in facts.types for field in each.fields if "static" not in field.modifiers)
    getters = (
        (each.name, each.returns, each.annotations)
        for each in facts.functions
        if each.owner
        and each.body is not None
        and not each.parameters
        and each.name.startswith(("get", "is"))
    )
    headings = ((each.name, each.supertypes, each.annotations) for each in facts.types)
    return [without_positions(each) for each in (*fields, *getters, *headings)]
