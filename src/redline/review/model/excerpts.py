"""Pieces of code that are shown besides the change, and how much of a declaration or a use they take."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from redline.program.symbols import Location
from redline.review.model.listing import Listing, Place, Row
from redline.review.model.passages import in_order
from redline.review.model.words import NAME, is_comment, tells_an_outcome, whole_word
from redline.text import shortened

FUNCTION_KINDS = ("function", "method", "constructor")
_MAX_LINE_CHARACTERS = 240
_MAX_COMMENT_LINES = 5
_MAX_SIGNATURE_LINES = 12
_MAX_EXITS = 8
_MAX_VALUE_LINES = 25
_MAX_STATEMENT_LINES = 10
_MAX_WHOLE_CALLER_LINES = 14
_LINES_THAT_USE_A_RESULT = 4
_ASSIGNED = re.compile(rf"({NAME})(?:\s*,\s*{NAME})*\s*(?::[^=]{{0,60}})?:?=(?![=>])")


class Excerpt(Struct, frozen=True, eq=False):
    listing: Listing
    rows: tuple[Row, ...]
    value: float = 0
    """How much it is likely to tell. A caller of a changed function is worth about 10."""
    note: str = ""
    """Why its file is shown."""


def excerpt(listing: Listing, rows: Iterable[Row], value: float = 0, note: str = "") -> Excerpt:
    short = (replace(row, text=shortened(row.text, _MAX_LINE_CHARACTERS)) for row in in_order(rows))
    return Excerpt(listing, tuple(short), value, note)


def signature_rows(listing: Listing, location: Location) -> list[Row]:
    """How a function or type begins, with the start of what its comment promises."""
    rows = listing.between(location.line, location.end_line)
    name = whole_word(location.name.rpartition(".")[2])
    start = next((at for at, row in enumerate(rows) if name.search(row.text) and not is_comment(row.text)), 0)
    header = rows[start : start + _MAX_SIGNATURE_LINES]
    end = next((at for at, row in enumerate(header) if row.text.rstrip().endswith(("{", ":", ";", "}"))), 0)
    return [*_comment_above(listing, rows[:1]), *rows[: start + end + 1]]


def outcome_rows(listing: Listing, location: Location) -> list[Row]:
    """The signature of a long function, and the ways out of it, each with the condition that leads there."""
    exits = [row for row in listing.between(location.line, location.end_line) if tells_an_outcome(row.text)]
    kept = [*exits[: _MAX_EXITS - 1], *exits[-1:]]
    conditions = (heading for row in kept for heading in listing.headings_of(row)[:1])
    return [*signature_rows(listing, location), *kept, *conditions]


def declaration_rows(listing: Listing, location: Location) -> list[Row]:
    """All of a function or a variable. Of a type, what is not the body of a method."""
    rows = listing.between(location.line, location.end_line)
    if location.kind in ("variable", "field"):
        rows = [row for first in rows for row in listing.item_at(first, _MAX_VALUE_LINES)]
    elif location.kind not in FUNCTION_KINDS and listing.facts:
        bodies = {
            line
            for function in listing.facts.functions
            if function.body is not None and location.line < function.start_line <= location.end_line
            for line in range(function.start_line, function.end_line + 1)
        }
        rows = [row for row in rows if row.line not in bodies and not is_comment(row.text)]
    return [*_comment_above(listing, rows[:1]), *rows]


def call_rows(place: Place) -> list[Row]:
    """A short caller whole. Of a long one, the call, what leads to it, and what becomes of its result."""
    listing, row = place.listing, place.row
    block = listing.block_of(row)
    rows = [each for each in block.rows if each.mark != "-" and not is_comment(each.text)]
    if block.is_function and len(rows) <= _MAX_WHOLE_CALLER_LINES:
        return rows
    statement = listing.item_at(row, _MAX_STATEMENT_LINES)
    shown = [each for each in rows if row.line - 3 <= each.line <= statement[-1].line + 3]
    if assigned := _ASSIGNED.search(row.text[:_MAX_LINE_CHARACTERS]):
        result = whole_word(assigned[1])
        later = [each for each in rows if each.line > row.line and result.search(each.text)]
        shown += later[:_LINES_THAT_USE_A_RESULT]
    heading = listing.between(block.heading_line, block.heading_line) if block.is_function else []
    around = [
        each for each in listing.headings_of(row)[:2] if not heading or each.position in block.positions
    ]
    return [*heading, *around, row, *shown]


def mention_rows(place: Place, distance: int = 1) -> list[Row]:
    """A line, its neighbours and what it lies in."""
    listing, row = place.listing, place.row
    if row.mark == "-":
        return [row]
    block = listing.block_of(row)
    heading = listing.between(block.heading_line, block.heading_line) if block.is_function else []
    near = listing.between(row.line - distance, row.line + distance)
    inside = [each for each in near if each.position in block.positions and not is_comment(each.text)]
    return [*(heading or listing.headings_of(row)[:1]), row, *inside]


def _comment_above(listing: Listing, first: list[Row]) -> list[Row]:
    above = listing.preamble_of(first[0]) if first else []
    telling = [row for row in above if any(map(str.isalpha, row.text)) and "@param" not in row.text]
    return telling[:_MAX_COMMENT_LINES]
