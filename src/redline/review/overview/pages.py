"""The pages that use a route."""

import re

from msgspec import Struct

from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.sources import addressing
from redline.program.facts import MODULE_CODE
from redline.program.index import Index
from redline.program.routes import Route
from redline.regexes import lazy_regex
from redline.review.overview.edits import Edits
from redline.syntax.languages import language_of
from redline.text import line_at

_FIXED_THEN_VARIABLES = lazy_regex(r"/([^{}*]+?)((?:/\{[^{}/]+\})*)")
_VARIABLE = lazy_regex(r"(?<=\{)[^{}]*")
_REQUEST = lazy_regex(r"""(?:\burl\s*:|\b(?:get|post|put|patch|delete|fetch)(?:<.*>)?\()\s*['"`]/?\Z""")
_REQUEST_REACH = 120


class Users(Struct, frozen=True):
    pages: tuple[str, ...]
    readers: tuple[tuple[str, str], ...] = ()
    """A response field's name, and a file that reads it."""


def users_of(index: Index, routes: list[Route], edits: Edits | None) -> dict[Route, Users]:
    """With `edits`, within its allowance. Without, in full and with the readers of fields."""
    files = index.shared(ClientFiles)
    found: dict[Route, Users] = {}
    followed = []
    for route in routes:
        if edits and (pages := _plain_users(files, route)):
            found[route] = Users(pages)
        elif (paths := list(addressing(files, [route]))) and (
            not edits
            or (
                edits.may_read(paths)
                and edits.may_read([each for path in paths for each in files.users_of(path)])
            )
        ):
            followed.append(route)
    if followed:
        from redline.analysis.shapes.impact import dependents

        for route, each in dependents(index, followed, with_reads=edits is None).items():
            # A module of API calls stands in only where no page is known to use it.
            pages = tuple(each.pages or [call.path for call in each.calls])
            found[route] = Users(
                pages, tuple((read.field.name or "", read.place.path) for read in each.reads)
            )
    return found


def _plain_users(files: ClientFiles, route: Route) -> tuple[str, ...]:
    """Mostly a function spells the whole URL of one route, and pages import it. Empty if it is less plain.

    Following the values instead would cost a small review a sixth of its time.
    """
    index, parts = files.index, _FIXED_THEN_VARIABLES.fullmatch(route.url)
    if parts is None:
        return ()
    ending = r"""/(?:['"]\s*\+|\$\{)""" if parts[2] else r"""['"`?]"""
    url = re.compile(rf"""{re.escape(parts[1])}{ending}""")
    pages: list[str] = []
    for path in files.mentioning(parts[1]):
        text = index.text(path)
        for found in url.finditer(text):
            # A page's own address is often spelt like a route.
            around = text[max(0, found.start() - _REQUEST_REACH) : found.start()]
            if not _REQUEST.search(around):
                continue
            file, line = index.resolver.file(path), line_at(text, found.start())
            held = (
                each
                for each in file.held_functions.values()
                if each.function.line <= line <= each.function.end_line
            )
            function = next(held, None) or file.function_at(line)
            if language_of(path) == "vue":
                pages.append(path)
            elif function is None or function.name == MODULE_CODE or function.owner:
                return ()
            else:
                users = files.users_of(path, function.function.owner or function.name)
                pages += index.mentioning(function.name, among=users) or [path]
    return () if pages and _has_competing_route(index, route, parts[1]) else tuple(sorted(set(pages)))


def _has_competing_route(index: Index, route: Route, fixed: str) -> bool:
    """Another method, or another application, with this URL."""
    language = language_of(route.path) or ""
    paths = filter(index.routes.may_serve, index.mentioning(fixed, languages=(language,)))
    others = (
        each for path in {route.path, *paths} for each in index.routes.in_file(path) if each is not route
    )
    return any(_VARIABLE.sub("", each.url) == _VARIABLE.sub("", route.url) for each in others)
