"""An HTTP route, in the same terms for every framework."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType

ANY_METHOD = "ANY"
UNKNOWN_PART = "${?}"
"""Stands in a URL for a part that is not a constant."""

# Routers that mount each other twice double the prefixes each time.
_MAX_PREFIXES = 500

ParameterPlace = Literal["path", "query", "body", "form", "header", "cookie", "model"]


class RouteParameter(Struct, frozen=True):
    name: str
    """As the client spells it."""
    place: ParameterPlace
    """A `model` is an object whose fields are query or form parameters."""
    is_required: bool
    variable: Variable


class Route(Struct, frozen=True, kw_only=True, eq=False):
    method: str
    url: str
    """With every prefix but the server's context path, and variables as `{name}`."""
    path: str
    line: int
    """Of the mapping."""
    handler: str
    framework: str
    """`spring`, `fastapi`, `flask`, `express`, or a table's name in go/routes.toml."""
    function: DeclaredFunction | None = None
    parameters: tuple[RouteParameter, ...] = ()
    mapping: Annotation | None = None
    controller: DeclaredType | None = None
    """The class that serves it, which may inherit `function`."""
    prefixes: tuple[tuple[str, int], ...] = ()
    """The file and line of each prefix of `url`, the nearest first."""
    sends_result: bool = True
    """What the function returns is the body of the response, and not the name of a page."""
    segments: frozenset[str] = frozenset()
    """The variables of `url` that can hold no slash."""
    middleware: tuple[ir.Expression, ...] = ()
    """What is given to the route itself to run before its handler."""
    router_middleware: tuple[ir.Expression, ...] = ()
    """The same, given to its router in the function that declares the route."""

    @property
    def label(self) -> str:
        return f"{self.method} {self.url}"


def join_url(*parts: str) -> str:
    """The parts with one slash before each. A slash at the very end is kept, as some servers mind it."""
    url = "".join(f"/{part.strip('/')}" for part in parts if part.strip("/"))
    return url + "/" if not url or parts[-1].endswith("/") else url


class Prefix(Struct, frozen=True):
    url: str = ""
    places: tuple[tuple[str, int], ...] = ()
    """As `Route.prefixes`."""


def joined_prefix(*parts: Prefix) -> Prefix:
    places = tuple(place for part in reversed(parts) for place in part.places)
    return Prefix(join_url(*(part.url for part in parts)).rstrip("/"), places)


def distinct_prefixes(prefixes: Sequence[Prefix]) -> list[Prefix]:
    """One for each URL. Past a limit, one that is not known stands for all."""
    distinct = list({prefix.url: prefix for prefix in prefixes}.values())
    return distinct if len(distinct) <= _MAX_PREFIXES else [Prefix(f"/{UNKNOWN_PART}")]
