"""Which route a request reaches.

Proxies, gateways and base URLs add and remove prefixes that the code does not always show. So a match may
drop a prefix of the request's path, or assume one of the route's, and the match that needs least wins.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.outlines import is_mount_point, segment_hash
from redline.analysis.shapes.client.values import HOLE, Request
from redline.program import ir
from redline.program.backend import Backend
from redline.program.routes import ANY_METHOD, Route
from redline.program.walking import walk
from redline.regexes import lazy_regex

Segments = tuple[str, ...]

_ORIGIN = lazy_regex(r"(?:\w+:)?//([^/]*)")
_LOCAL_HOST = lazy_regex(
    rf"localhost|127\.|0\.0\.0\.0|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|10\.|{HOLE}|[\w-]+(:|$)"
)
_WORDS = lazy_regex(r"[a-z]{3,}")
_NUMERIC_TYPES = frozenset({"int", "long", "Integer", "Long", "UUID", "uuid.UUID"})
_MAX_PREFIX = 3


class Address(Struct, frozen=True):
    """A request's path, in which a hole is a whole segment."""

    segments: Segments
    base_length: int
    """How many of them come from the client's base URL."""
    has_unknown_start: bool
    is_foreign: bool
    """It names a host that may be somebody else's."""


class Match(Struct, frozen=True):
    route: Route
    dropped: Segments
    assumed: Segments
    filled_variables: int
    """How many of the route's variables take a word that the client spells out."""
    cost: int
    is_loose: bool
    """It rests on a guess."""


def address_of(request: Request) -> Address:
    return _address(request.base, request.url)


@lru_cache(maxsize=20_000)
def _address(base: str, whole: str) -> Address:
    url = re.split(r"[?#]", whole, maxsplit=1)[0]
    base = "" if _ORIGIN.match(url) else base
    origin = _ORIGIN.match(base or url)
    has_unknown_start = (base or url).startswith(HOLE)
    is_foreign = origin is not None and not _LOCAL_HOST.match(origin[1])
    own, shared = (_segments(_ORIGIN.sub("", part, count=1).lstrip(HOLE)) for part in (url, base))
    if base and url.startswith(HOLE):
        has_unknown_start = True
    return Address(shared + own, len(shared), has_unknown_start, is_foreign)


def label_of(request: Request) -> str:
    segments = ("{…}" if segment == HOLE else segment for segment in address_of(request).segments)
    return f"{request.method} /{'/'.join(segments)}"


def route_segments(route: Route) -> Segments:
    return tuple(segment for segment in route.url.split("/") if segment)


def resource_of(segments: Segments) -> str | None:
    """The first segment after such as `api` and `v1`."""
    return next((each for each in segments if not is_mount_point(each)), None)


def is_variable(segment: str) -> bool:
    return "{" in segment or "*" in segment


@lru_cache(maxsize=20_000)
def last_word(url: str) -> str | None:
    """A route's last fixed segment, which every request for it spells out."""
    return next(
        (segment for segment in reversed(url.split("/")) if segment and not is_variable(segment)), None
    )


class Matcher:
    def __init__(self, backend: Backend, files: ClientFiles) -> None:
        self._files = files
        self.backend = backend
        self._best: dict[tuple[str, Address, str], Match | None] = {}
        self._near: dict[str, list[Route]] = {}
        self._proxies: dict[str, set[str]] = {}
        self._affinities: dict[str, Counter[str]] = {}

    def best(self, request: Request) -> Match | None:
        project = self._files.project_of(request.site.path)
        key = (request.method, address_of(request), project)
        if key not in self._best:
            self._best[key] = self._choose(self.matches(request), request, project)
        return self._best[key]

    def matches(self, request: Request, any_method: bool = False) -> list[Match]:
        """Every route that the request may reach, the likeliest first."""
        address = address_of(request)
        words = [part for part in address.segments if part != HOLE and not _is_prefix(part)]
        if not words:
            return []
        # The first word mostly names the controller, which spares reading all the others.
        if words[0] not in self._near:
            self._near[words[0]] = self.backend.routes_near(words[:1])
        found = self._matches_among(self._near[words[0]], address, request, any_method)
        if all(match.filled_variables for match in found):
            ending = [
                route
                for word in dict.fromkeys(address.segments)
                for route in self._by_last_word.get(word, ())
            ]
            found = self._matches_among(
                sorted(ending, key=self._order.__getitem__), address, request, any_method
            )
        return sorted(
            found, key=lambda match: (match.cost, match.route.method not in (request.method, "GET"))
        )

    def _matches_among(
        self, routes: list[Route], address: Address, request: Request, any_method: bool
    ) -> list[Match]:
        return [
            match
            for route in routes
            if any_method or ANY_METHOD in (request.method, route.method) or route.method == request.method
            if last_word(route.url) in address.segments
            for match in self._alignments(address, route, request)
        ]

    def _choose(self, matches: list[Match], request: Request, project: str) -> Match | None:
        roots = {self.backend.application(match.route).root for match in matches}
        if len(roots) > 1:
            # Several applications have such a route; the front end talks to the one that serves most of it.
            affinity = self._affinity(project)
            most = max(affinity[root] for root in roots)
            matches = [
                each for each in matches if affinity[self.backend.application(each.route).root] == most
            ]
        best = {match.route: match for match in reversed(matches) if match.cost == matches[0].cost}
        if len({route.function or route for route in best}) <= 1 or request.method == ANY_METHOD:
            return matches[0] if matches else None
        words = set(_WORDS.findall(f"{project} {request.base}".lower()))
        shared = {route: len(words.intersection(_WORDS.findall(route.path.lower()))) for route in best}
        likeliest = [route for route in best if shared[route] == max(shared.values())]
        if len(likeliest) > 1 and matches[0].is_loose:
            return None
        return replace(best[likeliest[-1]], is_loose=len(likeliest) > 1 or matches[0].is_loose)

    def _alignments(self, address: Address, route: Route, request: Request) -> Iterator[Match]:
        context = _segments(self.backend.application(route).context_path)
        served = context + route_segments(route)
        takes_rest = served[-1].startswith(("**", "{*"))
        for drop in range(min(_MAX_PREFIX + address.base_length, len(address.segments) - 1) + 1):
            dropped, asked = address.segments[:drop], address.segments[drop:]
            if drop > address.base_length and not self._is_mount_point(dropped[-1], request):
                return
            assume = max(len(served) - len(asked), 0)
            assumed, rest = served[:assume], served[assume:]
            is_explained = all(_is_prefix(part) for part in assumed[len(context) :])
            may_be_hidden = (
                address.has_unknown_start and assume <= _MAX_PREFIX and not any(map(is_variable, assumed))
            )
            filled = _filled_variables(asked[: len(rest)] if takes_rest else asked, rest, route)
            if filled is not None and (is_explained or may_be_hidden):
                cost = 2 * filled + drop + max(assume - len(context), 0) * (1 if is_explained else 3)
                is_loose = not is_explained or request.method == ANY_METHOD or request.is_guessed
                yield Match(route, dropped, assumed, filled, cost, is_loose or address.is_foreign)

    def _is_mount_point(self, segment: str, request: Request) -> bool:
        if _is_prefix(segment) or segment in self._context_segments:
            return True
        return segment in self._proxied(request.site.path)

    def _proxied(self, path: str) -> set[str]:
        """The segments of the prefixes that the development server hands to a back end and rewrites."""
        index = self.backend.index
        projects = index.resolver.scripts.projects
        root = projects.root_of(path)
        if root not in self._proxies:
            functions = [
                each for file in projects.build_settings(root) for each in index.resolver.functions_in(file)
            ]
            records = [
                node for each in functions for node in walk(each.function.body) if isinstance(node, ir.Record)
            ]
            self._proxies[root] = {
                segment
                for record in records
                for pair in record.pairs
                if isinstance(pair.key, ir.Constant) and _rewrites(pair.value)
                for segment in _segments(str(pair.key.value).lstrip("^"))
            }
        return self._proxies[root]

    def _affinity(self, project: str) -> Counter[str]:
        """For each application, how many of the paths that a front end spells out it serves."""
        if project not in self._affinities:
            paths = [path for path in self._files.all if self._files.project_of(path) == project]
            written = set().union(*(outline.segments for outline in self._files.outlines.of(paths).values()))
            served = {
                (self.backend.application(route).root, _fixed_start(route)) for route in self.backend.routes
            }
            self._affinities[project] = Counter(
                root for root, start in served if len(start) > 1 and _hash_of_end(start) in written
            )
        return self._affinities[project]

    @cached_property
    def _order(self) -> dict[Route, int]:
        return {route: position for position, route in enumerate(self.backend.routes)}

    @cached_property
    def _by_last_word(self) -> dict[str | None, list[Route]]:
        routes: dict[str | None, list[Route]] = {}
        for route in self.backend.routes:
            routes.setdefault(last_word(route.url), []).append(route)
        return routes

    @cached_property
    def _context_segments(self) -> set[str]:
        return {segment for path in self.backend.context_paths for segment in _segments(path)}


def _is_prefix(segment: str) -> bool:
    return segment.startswith("${") or is_mount_point(segment)


def _segments(path: str) -> Segments:
    parts = [part for part in path.split("/") if part not in ("", ".", "..")]
    if parts and len(parts[-1]) > 1 and parts[-1].find(HOLE) == len(parts[-1]) - 1:
        # In `/orders${query}` the hole is the query.
        parts[-1] = parts[-1][:-1]
    return tuple(HOLE if HOLE in part or part[0] in "{:" else part for part in parts)


def _filled_variables(asked: Segments, served: Segments, route: Route) -> int | None:
    """None when the paths differ."""
    if len(asked) != len(served) or all(map(is_variable, served)):
        return None
    filled = 0
    for own, theirs in zip(asked, served, strict=True):
        if not is_variable(theirs):
            if own != theirs:
                return None
        elif own != HOLE and not any(character.isdigit() for character in own):
            types = [each.variable.type for each in route.parameters if f"{{{each.name}}}" == theirs]
            if any(written and written.name in _NUMERIC_TYPES for written in types):
                return None
            filled += 1
    return filled


def _fixed_start(route: Route) -> Segments:
    return tuple(takewhile(lambda segment: not is_variable(segment), route_segments(route)))


def _hash_of_end(segments: Segments) -> int:
    return segment_hash("" if is_mount_point(segments[-2]) else segments[-2], segments[-1])


def _rewrites(proxy: ir.Expression) -> bool:
    keys = [pair.key for pair in proxy.pairs] if isinstance(proxy, ir.Record) else []
    return any(isinstance(key, ir.Constant) and key.value in ("rewrite", "pathRewrite") for key in keys)
