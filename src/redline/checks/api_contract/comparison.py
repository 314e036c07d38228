"""The two ends of each request, before and after a change."""

import posixpath
import re
from functools import cache, cached_property, partial

from msgspec.structs import replace

from redline.checks.api_contract.client.application import is_client_code
from redline.checks.api_contract.client.hooks import converts_keys
from redline.checks.api_contract.client.interpreter import Interpreter
from redline.checks.api_contract.client.survey import addressing, components_of, survey, users_of
from redline.checks.api_contract.client.values import Request
from redline.checks.api_contract.matching import Match, Matcher, address_of, last_word, route_segments
from redline.checks.api_contract.server.backend import Backend
from redline.checks.api_contract.server.changes import routes_under_review
from redline.checks.api_contract.server.shapes import UNKNOWN_SHAPE, Shape
from redline.checks.program import Program
from redline.findings import Evidence
from redline.program.routes import Route
from redline.program.script.modules import SCRIPTS
from redline.syntax.languages import language_of

_CLIENT_SETTINGS = re.compile(r"\.env.*|.*\.conf(ig)?\.\w+|.*nginx.*")
# A component's rows may come from its parent's parent, but a much-used helper must not pull in everything.
_MAX_INDIRECT_USERS = 30


class Side:
    """The back end and the front end at one moment."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.index = program.index
        self.backend = program.shared(Backend)
        self.matcher = Matcher(self.backend)

    @cached_property
    def client_paths(self) -> set[str]:
        """The front end's files under review; for an Angular template, its component too."""
        paths = {path for path in self.program.paths_in(*SCRIPTS) if is_client_code(self.program.index, path)}
        for template in self.program.paths_in("html"):
            if components := components_of(self.index, template):
                paths.update([template, *components])
        return paths

    @cached_property
    def converts_keys(self) -> bool:
        return converts_keys(self.index)

    def survey(self, routes: list[Route], matcher: Matcher, is_scan: bool = False) -> Interpreter:
        """Follows the files under review, and the callers of `routes`, which are those of `matcher`."""
        wanted = set(routes)
        words = _last_words(routes)

        best = cache(matcher.best)

        @cache
        def is_wanted(request: Request) -> bool:
            match = None if words.isdisjoint(address_of(request).segments) else best(request)
            return match is not None and match.route in wanted and not (is_scan and match.is_loose)

        def is_certain(request: Request) -> bool:
            """Only a change to its route is held against a request that rests on a guess."""
            return (match := best(request)) is not None and not match.is_loose

        def matters(request: Request) -> bool:
            if is_wanted(request):
                return True
            is_touched = not self.client_paths.isdisjoint([*request.files, *request.readers])
            return is_touched and is_certain(request)

        def may_matter(request: Request) -> bool:
            return is_wanted(request) or (bool(self.client_paths) and is_certain(request))

        scripts = sorted(path for path in self.client_paths if language_of(path) != "html")
        if is_scan and 2 * len(scripts) > sum(
            map(partial(is_client_code, self.program.index), self.index.paths_in(*SCRIPTS))
        ):
            # The responses lead from the calls to every page that counts.
            served = {segment for route in matcher.backend.routes for segment in route_segments(route)}
            paths = addressing(self.index, served)
        else:
            paths = [*addressing(self.index, words), *self._with_neighbours(scripts)]
        return survey(Interpreter(self.index, may_matter), paths, matters)

    def _with_neighbours(self, paths: list[str]) -> list[str]:
        direct = [user for path in paths for user in users_of(self.index, path)]
        further = [user for path in direct[:_MAX_INDIRECT_USERS] for user in users_of(self.index, path)]
        sources = [source for path in paths for source in self.index.resolver.scripts.imported_by(path)]
        return [*paths, *sources, *direct, *(further if len(set(further)) <= _MAX_INDIRECT_USERS else ())]


class Comparison:
    def __init__(self, program: Program) -> None:
        self.new = Side(program)
        self.old = Side(program.base) if program.base else None
        self.routes = program.shared(routes_under_review)
        self._matches: dict[Request, Match | None] = {}
        self._reaching: dict[Request, bool] = {}

    @cached_property
    def has_work(self) -> bool:
        has_client_change = bool(self.new.client_paths) and bool(self.new.backend.serving_files)
        return has_client_change or bool(self.routes)

    @cached_property
    def client(self) -> Interpreter:
        client = self.new.survey(self.routes, (self.old or self.new).matcher, self.old is None)
        self.new.program.failures |= client.failures
        return client

    @cached_property
    def old_client(self) -> Interpreter:
        old = self.old
        if old is None or not (old.client_paths or self.new.client_paths):
            return self.client
        # A new file's users are changed files, so the same files are looked at on both sides.
        return old.survey(self.routes, old.matcher)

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

    @cached_property
    def _words(self) -> set[str]:
        return _last_words(self.routes)

    def old_match(self, request: Request) -> Match | None:
        return self.old.matcher.best(request) if self.old else None

    def new_match(self, request: Request) -> Match | None:
        """The route that it reaches now, with the proxies and prefixes that it had before."""
        if request not in self._matches:
            before = self.old_match(request)
            is_pinned = before is not None and self._was_made_before(request)
            self._matches[request] = (
                self._same_way(request, before) if before and is_pinned else self.new.matcher.best(request)
            )
        return self._matches[request]

    def new_shape(self, request: Request) -> Shape:
        match = self.new_match(request)
        return self.new.backend.response(match.route) if match else UNKNOWN_SHAPE

    def old_shape(self, request: Request) -> Shape:
        match = self.old_match(request)
        return self.old.backend.response(match.route) if match and self.old else UNKNOWN_SHAPE

    def evidence(self, request: Request) -> list[Evidence]:
        """The route, and the client's call of it."""
        match = self.new_match(request)
        if match is None:
            return []
        route = match.route
        return [
            Evidence(route.path, route.line, f"`{route.handler}` answers {route.label}"),
            Evidence(request.site.path, request.site.line, "the front end calls it"),
        ]

    def _was_made_before(self, request: Request) -> bool:
        return self.old_client is self.client or call_key(request) in self._old_calls

    @cached_property
    def _old_calls(self) -> set[tuple[str, str, str]]:
        return set(map(call_key, self.old_client.usage.requests))

    def _same_way(self, request: Request, before: Match) -> Match | None:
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
        return any(_CLIENT_SETTINGS.fullmatch(posixpath.basename(path)) for path in self.new.program.paths)


def call_key(request: Request) -> tuple[str, str, str]:
    return (request.method, request.base, request.url)


def _last_words(routes: list[Route]) -> set[str]:
    return set(filter(None, (last_word(route.url) for route in routes)))
