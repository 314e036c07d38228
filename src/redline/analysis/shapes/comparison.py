"""The two ends of each request, before and after a change."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import islice

from msgspec.structs import replace

from redline.analysis.shapes.client.analysis import ClientAnalysis
from redline.analysis.shapes.client.focus import Focus, Shapes
from redline.analysis.shapes.client.values import Place, Request
from redline.analysis.shapes.matching import Match, address_of, last_word
from redline.analysis.shapes.side import Side
from redline.analysis.shapes.sources import addressing, may_read, spelling_any_segment
from redline.program.backend_changes import takes_as_before
from redline.program.routes import Route
from redline.program.script.angular import component_selector
from redline.program.shapes import UNKNOWN_SHAPE, Field, Shape, differences, is_compatible

_CLIENT_SETTINGS = re.compile(r"\.env.*|.*\.conf(ig)?\.\w+|.*nginx.*")
# When more files than these call the back end, a scan reads all their users and spares the search.
_MANY_SOURCES = 60
_FEW_SOURCES = 15


class Comparison:
    def __init__(self, new: Side, old: Side | None, routes: Mapping[Route, Route | None]) -> None:
        """`routes` are the base's that change, each with what it is now; in a scan, those under review."""
        self.new, self.old = new, old
        self.routes = {route for route, now in routes.items() if self._may_break_client(route, now)}
        self._words = set(filter(None, (last_word(route.url) for route in self.routes)))
        self._matches: dict[Request, Match | None] = {}
        self._reaching: dict[Request, bool] = {}
        self._compatible: set[tuple[Shape, Shape]] = set()
        self._is_relevant_cached = cache(self._is_relevant)

    @cached_property
    def has_work(self) -> bool:
        return bool(self.routes) or (
            bool(self.new.client_paths and self.new.backend.serving_files)
            and (self._is_whole_scan or bool(self._edits))
        )

    @cached_property
    def client(self) -> ClientAnalysis:
        files, analysis = self.new.files, self._analysis(self.new, self._edits)
        if self._is_whole_scan or (self.old is None and len(self.routes) > _MANY_SOURCES):
            routes = self._checked_routes if self._is_whole_scan else self.routes
            sources = spelling_any_segment(files, routes)
            if len(sources) > _MANY_SOURCES:
                analysis.follow(files.depending_on(sources), is_everything=True)
                return analysis
        else:
            sources = []
        scripts = [path for path in self._edits if not path.endswith(".html")]
        analysis.follow([*sources, *addressing(files, self.routes), *scripts])
        return analysis

    @cached_property
    def old_client(self) -> ClientAnalysis:
        """Asked for only when a fault is found, to tell whether it is an old one."""
        if self.old is None or not (self.old.client_paths or self.new.client_paths):
            return self.client
        analysis = self._analysis(self.old, {})
        scripts = [path for path in self.old.client_paths if not path.endswith(".html")]
        analysis.follow([*self.client.examined, *scripts, *addressing(self.old.files, self.routes)])
        return analysis

    def field_named(self, shape: Shape, name: str) -> Field | None:
        """The field that a read of `name` gets, where either end may convert the keys."""
        if name in shape.fields or (similar := shape.field_spelt_like(name)) is None:
            return shape.fields.get(name)
        if "_" in name:
            return similar if self.new.backend.has_own_naming else None
        return similar if "_" in (similar.name or "") and self.new.converts_keys else None

    def reaches_changed_route(self, request: Request) -> bool:
        """In a scan, a route of the files under review."""
        if request not in self._reaching:
            is_possible = not self._words.isdisjoint(address_of(request).segments)
            match = (self.old or self.new).matcher.best(request) if is_possible else None
            self._reaching[request] = match is not None and match.route in self.routes
        return self._reaching[request]

    def involves(self, request: Request) -> bool:
        """Whether either end of a request is under review."""
        is_touched = not self.new.client_paths.isdisjoint(request.files | request.readers)
        return is_touched or self.reaches_changed_route(request)

    def is_live(self, request: Request) -> bool:
        """False for a function of an API module that nothing uses."""
        index, path = self.new.index, request.site.path
        if request.callers or request.readers or path.endswith(".vue") or not request.function.isidentifier():
            return True
        users = self.new.files.users_of(path)
        name = rf"(?<![\w$/-]){re.escape(request.function)}(?![\w$/-])"
        is_used_at_home = len(re.findall(name, index.text(path))) > 1
        is_component = any(map(component_selector, index.resolver.file(path).facts.types))
        return (
            not users
            or is_used_at_home
            or is_component
            or bool(index.mentioning(request.function, among=users))
        )

    def old_match(self, request: Request) -> Match | None:
        return self.old.matcher.best(request) if self.old else None

    def new_match(self, request: Request) -> Match | None:
        """The route that it reaches now, with the proxies and prefixes that it had before."""
        if request not in self._matches:
            before = self.old_match(request) if self.reaches_changed_route(request) else None
            best = self.new.matcher.best(request)
            pinned = self._match_with_same_prefixes(request, before) if before else best
            # Only an analysis of the base tells whether it was made before, so that is asked last.
            self._matches[request] = pinned if pinned != best and self.was_made_before(request) else best
        return self._matches[request]

    def new_shape(self, request: Request) -> Shape:
        match = self.new_match(request)
        return self.new.backend.response(match.route) if match else UNKNOWN_SHAPE

    def old_shape(self, request: Request) -> Shape:
        match = self.old_match(request)
        return self.old.backend.response(match.route) if match and self.old else UNKNOWN_SHAPE

    @cached_property
    def _is_whole_scan(self) -> bool:
        return self.old is None and 2 * len(self.new.client_paths) > len(self.new.files.all)

    @cached_property
    def _edits(self) -> dict[str, set[int]]:
        if self._is_whole_scan:
            return {}
        edits = self.new.edits_since(self.old.index if self.old else None)
        if apart := {path for path in edits if not self._calls_back_end(path)}:
            # In a project that does not call the back end, only a near miss of a route can be a fault.
            sides = [self.new, *filter(None, [self.old])]
            near = {
                path
                for side in sides
                for path in spelling_any_segment(side.files, self._checked_routes, apart)
            }
            return {path: lines for path, lines in edits.items() if path in near or path not in apart}
        return edits

    def _calls_back_end(self, path: str) -> bool:
        """Whether its project may. Many repositories have a small server that their front end never calls."""
        return self._calling_projects is None or self.new.files.project_of(path) in self._calling_projects

    @cached_property
    def _checked_routes(self) -> list[Route]:
        return list(filter(self.new.backend.is_checked, self.new.backend.routes))

    @cached_property
    def _calling_projects(self) -> set[str] | None:
        """None where it takes longer to tell than to go on."""
        if self.new.backend.count_controllers() > _MANY_SOURCES:
            return None
        files = self.new.files
        sources = list(islice(addressing(files, self._checked_routes), _FEW_SOURCES + 1))
        if len(sources) > _FEW_SOURCES:
            return None
        analysis = ClientAnalysis(files, Focus(lambda _: None, lambda _: False, lambda *_: False))
        analysis.follow(sources, is_everything=True)
        matches = {request: self.new.matcher.best(request) for request in analysis.usage.requests}
        return {
            files.project_of(path)
            for request, match in matches.items()
            if match and self.new.backend.is_checked(match.route)
            for path in (*request.files, *(user for each in request.files for user in files.users_of(each)))
        }

    def _may_break_client(self, route: Route, now: Route | None) -> bool:
        """Not if it only loses fields that no file of the front end names."""
        if self.old is None or now is None:
            return True
        old, new = self.old.backend, self.new.backend
        _, removed, retyped = differences(old.response(route), new.response(now))
        if retyped or not takes_as_before(old, route, new, now):
            return True
        return may_read(self.new.files, {each.rpartition(".")[2] for each in removed})

    def _analysis(self, side: Side, edits: dict[str, set[int]]) -> ClientAnalysis:
        is_change = self.old is not None
        return ClientAnalysis(
            side.files,
            Focus(
                lambda request: self._shapes_of(request, side),
                self._is_wanted,
                self._is_relevant_cached,
                edits,
                is_change,
                new_words={
                    path: side.new_words(path, self.old.index if self.old else None)
                    for path in filter(self._calls_back_end, edits)
                },
                infers_by_type=is_change and bool(self.routes) and side is self.new,
            ),
        )

    def _is_wanted(self, request: Request) -> bool:
        if self.old is not None:
            return self.reaches_changed_route(request)
        return (self._is_whole_scan or self.reaches_changed_route(request)) and bool(
            self._shapes_of(request, self.new)
        )

    def _shapes_of(self, request: Request, side: Side) -> Shapes | None:
        if self.old is not None and self.reaches_changed_route(request):
            now = self.new.matcher.best(request)
            return self.old_shape(request), self.new.backend.response(now.route) if now else UNKNOWN_SHAPE
        if not self._checks_reads:
            return None
        # Only a change to its route is held against a request that rests on a guess.
        match = side.matcher.best(request)
        if match is None or match.is_loose or not side.backend.is_checked(match.route):
            return None
        return (side.backend.response(match.route),) * 2

    @cached_property
    def _checks_reads(self) -> bool:
        return self.old is None or bool(self._edits)

    def _is_relevant(self, old: Shape, new: Shape) -> bool:
        if self._checks_reads and (old.has_parts or new.has_parts):
            return True
        return not is_compatible(old, new, self._compatible)

    def was_made_before(self, request: Request) -> bool:
        if self.old is None:
            return False
        return self.old_client is self.client or call_key(request) in self._old_calls

    @cached_property
    def _old_calls(self) -> set[tuple[str, str, str]]:
        return set(map(call_key, self.old_client.usage.requests))

    def _match_with_same_prefixes(self, request: Request, before: Match) -> Match | None:
        assert self.old
        root = self.old.backend.application(before.route).root
        earlier = {
            (self.old.backend.application(each.route).root, each.route.label)
            for each in self.old.matcher.matches(request)
        }
        for match in self.new.matcher.matches(request):
            own_root = self.new.backend.application(match.route).root
            is_new = (own_root, match.route.label) not in earlier
            has_same_prefixes = (match.dropped, match.assumed) == (before.dropped, before.assumed)
            is_as_close = own_root == root and match.filled_variables <= before.filled_variables
            if (has_same_prefixes or self._has_new_settings) and (is_new or is_as_close):
                return replace(match, is_loose=match.is_loose or before.is_loose)
        return None

    @cached_property
    def _has_new_settings(self) -> bool:
        """The change may also move the proxy or the base URL."""
        return any(_CLIENT_SETTINGS.fullmatch(posixpath.basename(path)) for path in self.new.paths)


def call_key(request: Request) -> tuple[str, str, str]:
    return (request.method, request.base, request.url)


def by_site(requests: Iterable[Request]) -> dict[Place, list[Request]]:
    """One call in the source is one request for each URL that it may have."""
    sites: dict[Place, list[Request]] = {}
    for request in requests:
        sites.setdefault(request.site, []).append(request)
    return dict(sorted(sites.items()))
