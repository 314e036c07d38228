"""Outlines, definitions, references and HTTP endpoints."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from redline.errors import RedlineError
from redline.secrets import mask
from redline.syntax.languages import language_of
from redline.text import split_lines
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.files import LineNumber
from redline.tools.searching import excerpt
from redline.tools.tool import Page, PageParameters, tool

if TYPE_CHECKING:
    from redline.program.index import Index
    from redline.tools.symbol_servers import Position

Relation = Literal["definitions", "references"]

_NOT_INDEXED = ("kotlin", "scala", "rust", "ruby", "php", "swift", "csharp", "c", "cpp", "lua", "bash")


class OneFile(PageParameters, frozen=True, kw_only=True):
    path: str


class Declaration(Struct, frozen=True):
    name: str
    kind: str
    line: int
    end_line: int
    text: str


class Outline(Page, kw_only=True):
    path: str
    symbols: list[Declaration]


class Symbol(PageParameters, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=300)]
    path: str | None = None
    line: LineNumber | None = None


class Occurrence(Struct, frozen=True):
    path: str
    line: int
    text: str
    source: Literal["index", "language server"]


class Occurrences(Page, kw_only=True):
    locations: list[Occurrence]
    unsearched: list[str] = []


class RouteFilter(PageParameters, frozen=True, kw_only=True):
    url_contains: str = ""


class Endpoint(Struct, frozen=True):
    method: str
    url: str
    handler: str
    path: str
    line: int


class Endpoints(Page, kw_only=True):
    endpoints: list[Endpoint]
    unsearched: list[str] = []


@tool("read", paged="symbols")
def outline(context: ToolContext, wanted: OneFile) -> Outline:
    """List the types, functions and fields that a file declares, with their lines."""
    from redline.program import navigation

    files = VisibleFiles(context)
    path = files.existing(wanted.path)
    with context.workspace.index_of(files.public()) as index:
        if index.facts(path) is None:
            reason = index.failures.get(path, "Redline does not index its language")
            raise RedlineError(f"has no outline ({reason}); use read_file", path)
        found = navigation.outline(index, path)
    symbols = [
        Declaration(place.name, place.kind, place.line, place.end_line, excerpt(files.line(path, place.line)))
        for place in found
    ]
    return Outline(path=path, symbols=symbols)


@tool("read", paged="locations")
def find_definition(context: ToolContext, symbol: Symbol) -> Occurrences:
    """Find where a name such as `Order` or `Order.total` is defined. `path` and `line` may point to a use."""
    return _look_up(context, symbol, "definitions")


@tool("read", paged="locations")
def find_references(context: ToolContext, symbol: Symbol) -> Occurrences:
    """Find the uses of a name such as `Order` or `Order.total`. `path` and `line` may point to one."""
    return _look_up(context, symbol, "references")


@tool("read", paged="endpoints")
def list_endpoints(context: ToolContext, wanted: RouteFilter) -> Endpoints:
    """List the HTTP routes that the code serves."""

    with context.workspace.index_of(VisibleFiles(context).public()) as index:
        endpoints = [
            Endpoint(route.method, route.url, route.handler, route.path, route.line)
            for route in index.routes.all()
            if wanted.url_contains.lower() in mask(route.url).lower()
        ]
        endpoints.sort(key=lambda endpoint: (endpoint.url, endpoint.method))
        return Endpoints(endpoints=endpoints, unsearched=_failures(index))


def _look_up(context: ToolContext, symbol: Symbol, relation: Relation) -> Occurrences:
    from redline.program import navigation
    from redline.tools.symbol_servers import Position, SymbolServers, position_of

    files = VisibleFiles(context)
    name = symbol.name.strip().removesuffix("()").replace("::", ".").replace("#", ".")
    word = name.rpartition(".")[2]
    if not word.replace("$", "_").isidentifier():
        raise RedlineError(f"`{symbol.name}` is not a name; search finds any text")
    servers = SymbolServers(context, files)
    path = files.existing(symbol.path) if symbol.path else None
    if path and symbol.line and servers.serves(path):
        start = position_of(files, word, path, [symbol.line])
        if start is None:
            raise RedlineError(f"`{word}` is not on this line", path, symbol.line)
        return Occurrences(locations=_shown(files, word, servers.ask(relation, [start]), "language server"))

    with context.workspace.index_of(files.public()) as index:
        definitions = navigation.definitions(index, name)
        found = definitions if relation == "definitions" else navigation.references(index, name)
        unsearched = _failures(index)
    indexed = [Position(place.path, place.line, 0) for place in found if not servers.serves(place.path)]
    starts = servers.starting_points(word, definitions, is_qualified=word != name)
    locations = _shown(files, word, indexed, "index")
    locations += _shown(files, word, servers.ask(relation, starts), "language server")
    if not locations:
        unsearched += _unindexed_mentions(files, word, servers.serves)
    locations.sort(key=lambda location: location.path != path)
    return Occurrences(locations=locations, unsearched=unsearched)


def _shown(
    files: VisibleFiles,
    word: str,
    positions: Iterable["Position"],
    source: Literal["index", "language server"],
) -> list[Occurrence]:
    shown = []
    for path, line in dict.fromkeys((position.path, position.line) for position in positions):
        masked = files.line(path, line)
        if files.lines(path) and (word in masked or not _is_in_real_line(files, word, path, line)):
            shown.append(Occurrence(path, line, excerpt(masked, max(masked.find(word), 0)), source))
    return shown


def _is_in_real_line(files: VisibleFiles, word: str, path: str, line: int) -> bool:
    """A name that stands there, and not in the masked line, was a guess at a secret."""
    return any(word in text for text in split_lines(files.snapshot.text(path) or "")[line - 1 : line])


def _unindexed_mentions(files: VisibleFiles, word: str, is_served: Callable[[str], bool]) -> list[str]:
    """No result must not read as "there is none" where nothing could look."""
    paths = [path for path in files.below() if language_of(path) in _NOT_INDEXED and not is_served(path)]
    mentions = [path for path, text in files.texts(paths, []) if word in text]
    return [f"{path}: mentions it, but its language is not indexed; use search" for path in mentions]


def _failures(index: "Index") -> list[str]:
    return [f"{path}: {reason}" for path, reason in index.failures.items()]
