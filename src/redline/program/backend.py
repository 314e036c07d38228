"""One side's routes, each with what it sends and what it requires."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from redline.findings import Span
from redline.program import ir
from redline.program.index import Index
from redline.program.java.jackson import JacksonSettings, JacksonShapes, views_of
from redline.program.python.pydantic_models import PydanticShapes
from redline.program.routes import Route, RouteParameter
from redline.program.shape_reader import ShapeReader
from redline.program.shapes import ELEMENT, Shape, variable_span
from redline.regexes import lazy_regex
from redline.text import line_at

SERVER_LANGUAGES = ("java", "python")
SETTINGS_FILE = lazy_regex(r"(.*/)?(application|bootstrap)(-dev|-local)?\.(ya?ml|properties)")

_CONTEXT_PATH = lazy_regex(
    r"^[ \t]*+(?:server[\w.]*\.)?context-?[pP]ath[ \t]*+[:=][^/\n]*+([\w/.-]++)", re.MULTILINE
)
_NAMING = lazy_regex(r"^[ \t]*+[\w.]*property-naming-strategy[ \t]*+[:=][ \t'\"]*+([\w.]++)", re.MULTILINE)
_SOURCES = lazy_regex(r"(^|/)src/main/")
_OWN_SERIALISERS = ("addSerializer", "serializerByType", "JsonComponent", "FastJsonHttpMessageConverter")
_DEEP_BODY = 4
_CHECKED_FRAMEWORKS = ("spring", "fastapi")


class Application(Struct, frozen=True):
    """A module of the repository, which may be a server of its own."""

    root: str
    context_path: str = ""
    naming: str = ""
    settings: tuple[Span, ...] = ()
    """The lines that set these."""


class Requirement(Struct, frozen=True):
    """Something without which a request is refused."""

    place: str
    keys: tuple[tuple[str, ...], ...]
    """The way to it in the query or the body, each step with the names that it may have."""
    span: Span

    @property
    def name(self) -> str:
        return ".".join(step[0] for step in self.keys if step[0] != ELEMENT)


class Backend:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.listing = index.routes
        self._applications: dict[str, Application] = {}
        self._readers: dict[JacksonSettings | None, ShapeReader] = {}
        self._responses: dict[Route, Shape] = {}

    @cached_property
    def languages(self) -> tuple[str, ...]:
        has_fastapi = bool(self.index.mentioning("fastapi", languages=("python",)))
        return ("java", "python") if has_fastapi else ("java",)

    def is_checked(self, route: Route) -> bool:
        """Whether its contract is known. Other routes only explain why a call is not a mistake."""
        return route.framework in _CHECKED_FRAMEWORKS

    @cached_property
    def serving_files(self) -> set[str]:
        return set(self.listing.serving_files(*self.languages))

    @cached_property
    def routes(self) -> list[Route]:
        return self.listing.all(*self.languages)

    def count_controllers(self) -> int:
        """The serving files of which `routes_near` reads only some."""
        return len(self.serving_files.intersection(self.index.paths_in("java")))

    def routes_near(self, words: Iterable[str]) -> list[Route]:
        """Those of the files that spell one of these words; a constant or a parent may hide others."""
        files = self.serving_files.intersection(self.index.mentioning_any(words, ("java",)))
        self.index.prefetch(files)
        routes = [route for path in sorted(files) for route in self.listing.in_file(path)]
        return routes + self.listing.all("python") if "python" in self.languages else routes

    @cached_property
    def context_paths(self) -> list[str]:
        texts = [self.index.text(path) for path in self._settings_files]
        return [found for text in texts for found in _CONTEXT_PATH.findall(text)]

    @cached_property
    def has_own_naming(self) -> bool:
        """Code sets a naming strategy somewhere, which may or may not be that of the responses."""
        words = ("setPropertyNamingStrategy", "propertyNamingStrategy")
        return bool(self.index.mentioning_any(words, ("java",)))

    def application(self, route: Route) -> Application:
        path = route.controller.path if route.controller else route.path
        sources = _SOURCES.search(path)
        root = path[: sources.start()] if sources else self._python_root(path)
        if root not in self._applications:
            self._applications[root] = self._configured(root)
        return self._applications[root]

    def response(self, route: Route) -> Shape:
        if route not in self._responses:
            self._responses[route] = self._reader(route).response(route)
        return self._responses[route]

    def reads_body(self, route: Route) -> bool:
        return self._reader(route).reads_body(route)

    def requirements(self, route: Route) -> list[Requirement]:
        bodies = [each for each in route.parameters if each.place == "body"]
        return [
            requirement
            for parameter in route.parameters
            if parameter.place in ("query", "form", "body", "model")
            for requirement in self._required(route, parameter, is_embedded=len(bodies) > 1)
        ]

    def _required(self, route: Route, parameter: RouteParameter, is_embedded: bool) -> Iterator[Requirement]:
        span = variable_span(route.function.path if route.function else route.path, parameter.variable)
        shape = self._reader(route).request(route, parameter)
        place = "body" if parameter.place == "body" else "query"
        marker = parameter.variable.value
        is_embedded |= isinstance(marker, ir.Call) and any(each.name == "embed" for each in marker.keywords)
        is_whole = parameter.place == "model" or (place == "body" and not is_embedded)
        keys = () if is_whole else ((parameter.name,),)
        if parameter.is_required and parameter.place != "model":
            yield Requirement(place, keys, span)
        yield from _required_fields(shape, place, keys, span, self._reader(route).groups(route, parameter))

    def _reader(self, route: Route) -> ShapeReader:
        resolver = self.index.resolver
        settings = self._jackson_settings(route) if route.framework == "spring" else None
        if settings not in self._readers:
            self._readers[settings] = (
                JacksonShapes(resolver, settings) if settings else PydanticShapes(resolver)
            )
        return self._readers[settings]

    def _jackson_settings(self, route: Route) -> JacksonSettings:
        views = views_of(self.index.resolver, route.function)
        return JacksonSettings(
            naming=self.application(route).naming,
            writes_dates_as_text=not self._has_own_dates,
            views=views,
            shows_members_without_view=bool(views) and self._configures("DEFAULT_VIEW_INCLUSION"),
        )

    @cached_property
    def _has_own_dates(self) -> bool:
        has_serialisers = bool(self.index.mentioning_any(_OWN_SERIALISERS, ("java",)))
        return has_serialisers or self._configures("WRITE_DATES_AS_TIMESTAMPS")

    def _configures(self, feature: str) -> bool:
        """Whether code or settings name one of Jackson's features."""
        texts = (self.index.text(path) for path in self._settings_files)
        is_set = any(feature in text.upper().replace("-", "_") for text in texts)
        return is_set or bool(self.index.mentioning(feature, languages=("java",)))

    def _python_root(self, path: str) -> str:
        directory = posixpath.dirname(path)
        markers = ("pyproject.toml", "requirements.txt", "setup.py", "pom.xml", "build.gradle")
        while directory and not any(f"{directory}/{name}" in self.index.snapshot for name in markers):
            directory = posixpath.dirname(directory)
        return directory

    def _configured(self, root: str) -> Application:
        found: dict[re.Pattern[str], tuple[str, Span]] = {}
        resources = posixpath.join(root, "src/main/resources/")
        for path in (path for path in self._settings_files if path.startswith(resources)):
            text = self.index.text(path)
            for pattern in (_CONTEXT_PATH, _NAMING):
                if setting := pattern.search(text):
                    line = line_at(text, setting.start(1))
                    found.setdefault(pattern, (setting[1], Span(path, line, line)))
        context_path, naming = (
            found[pattern][0] if pattern in found else "" for pattern in (_CONTEXT_PATH, _NAMING)
        )
        return Application(root, context_path.strip("/"), naming, tuple(span for _, span in found.values()))

    @cached_property
    def _settings_files(self) -> list[str]:
        """Those of no profile first."""
        return sorted(filter(SETTINGS_FILE.fullmatch, self.index.paths_in("yaml", "properties")), key=len)


def _required_fields(
    shape: Shape,
    place: str,
    keys: tuple[tuple[str, ...], ...],
    span: Span,
    groups: frozenset[str],
    around: tuple[Shape, ...] = (),
) -> Iterator[Requirement]:
    # A type inside itself makes the same demands again.
    if around.count(shape) > (len(around) < _DEEP_BODY):
        return
    around = (*around, shape)
    if shape.kind == "array" and shape.element:
        yield from _required_fields(shape.element, place, (*keys, (ELEMENT,)), span, groups, around)
    for member in shape.members:
        inner = (*keys, member.request_names or (member.declared_name,))
        own = member.spans[0] if member.spans else span
        if member.is_required and member.groups & groups:
            yield Requirement(place, inner, own)
        if member.is_validated and member.spans and place == "body":
            yield from _required_fields(member.shape, place, inner, own, groups, around)
