"""The callers of a changed function, and of its overrides and namesakes."""

from collections.abc import Iterator

from redline.program.symbols import DeclaredFunction
from redline.review.model.excerpts import Excerpt, call_rows, excerpt
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.sources import Sources
from redline.review.model.words import is_comment, names_of, tells_an_outcome

_MAX_CALLERS = 6
_MAX_SIBLINGS = 3
_MIN_NAMES_TO_COMPARE = 10
_NEIGHBOURS = 12
_MAX_LOOKALIKE_LINES = 80
_ALIKE = 0.45


def callers(passage: Passage, function: DeclaredFunction, names: Names) -> Iterator[Excerpt]:
    """They matter most when what the function takes or gives has changed."""
    header = max([function.function.line, *(each.line for each in function.function.parameters)])
    shows_outside = any(row.line <= header or tells_an_outcome(row.text) for row in passage.focus)
    value = 15 if shows_outside else 10
    for rank, place in enumerate(names.callers(function)[:_MAX_CALLERS]):
        yield excerpt(place.listing, call_rows(place), value / (1 + rank * 0.7), f"uses {function.called_as}")


def siblings(passage: Passage, function: DeclaredFunction, sources: Sources) -> Iterator[Excerpt]:
    """What it implements, the other implementations, its SQL, and the function that it most resembles."""
    resolver = sources.index.resolver
    overridden = resolver.overridden(function)
    family = [
        *overridden,
        *(each for root in (function, *overridden) for each in resolver.implementations(root)),
    ]
    others = [
        each for each in dict.fromkeys([*family, *_namesakes(function, sources)]) if each is not function
    ]
    spans = [(each.path, each.function.start_line, each.function.end_line) for each in others[:_MAX_SIBLINGS]]
    statements = resolver.statements_of(function) if function.function.body is None else []
    spans += [(each.path, each.statement.line, each.statement.end_line) for each in statements]
    for rank, (path, first, last) in enumerate(spans):
        if listing := sources.listing(path):
            yield excerpt(listing, listing.between(first, last), 6 / (1 + rank / 2), f"its {function.name}")
    yield from _lookalike(passage)


def _namesakes(function: DeclaredFunction, sources: Sources) -> list[DeclaredFunction]:
    """Methods of this name in the files beside it, as where interfaces are implicit."""
    if function.owner is None or not function.name.isidentifier() or function.name.startswith("__"):
        return []
    directory = function.path.rpartition("/")[0]
    paths = sources.containing([function.name], function.path)
    beside = [
        path for path in paths if path.rpartition("/")[0] == directory and not sources.is_peripheral(path)
    ]
    return [
        each
        for path in beside[: 2 * _MAX_SIBLINGS]
        for each in sources.index.resolver.functions_in(path)
        if each.name == function.name and len(each.function.parameters) == len(function.function.parameters)
    ]


def _lookalike(passage: Passage) -> Iterator[Excerpt]:
    own = names_of(row.text for row in passage.block.rows)
    if len(own) < _MIN_NAMES_TO_COMPARE:
        return
    best, most = None, _ALIKE
    for block in passage.listing.blocks_near(passage.block.rows[0], _NEIGHBOURS):
        if block.is_function and block is not passage.block and len(block.rows) <= _MAX_LOOKALIKE_LINES:
            theirs = names_of(row.text for row in block.rows)
            if (share := len(own & theirs) / len(own | theirs)) > most:
                best, most = block, share
    if best:
        yield excerpt(passage.listing, (row for row in best.rows if not is_comment(row.text)), 14 * most)
