"""The function and the file around a passage."""

from collections.abc import Iterator

from redline.review.model.excerpts import Excerpt, excerpt
from redline.review.model.listing import Listing, Row
from redline.review.model.passages import Passage, rows_near
from redline.review.model.words import is_comment

_MAX_WHOLE_FUNCTION_LINES = 200
_MAX_SECTION_LINES = 70
_NEAR_LINES = 8
_SMALL_FILE_LINES = 60
_MODEST_FILE_LINES = 200


def function_around(passage: Passage) -> Excerpt | None:
    """All of it. One of hundreds of lines is many functions in one, and gives the parts that were edited."""
    block = passage.block
    if not block.is_function or passage.is_part:
        return None
    is_whole = sum(row.mark == " " for row in block.rows) <= _MAX_WHOLE_FUNCTION_LINES
    return excerpt(passage.listing, block.rows if is_whole else _sections(passage))


def sections_around(passage: Passage) -> Excerpt | None:
    """For a function that there is no room for."""
    is_function = passage.block.is_function and not passage.is_part
    return excerpt(passage.listing, _sections(passage)) if is_function else None


def small_file(listing: Listing) -> Excerpt | None:
    is_small = listing.lines and len(listing.lines) <= _SMALL_FILE_LINES
    return excerpt(listing, _after_licence(listing)) if is_small else None


def wider(passage: Passage) -> Iterator[Excerpt]:
    """What is worth showing if there is room."""
    listing, block = passage.listing, passage.block
    if passage.is_part:
        return
    yield excerpt(listing, block.rows, 12 if block.is_function else 4)
    yield excerpt(listing, _sections(passage), 10 if block.is_function else 3)
    yield excerpt(listing, rows_near(block, passage.focus, _NEAR_LINES), 5 if block.is_function else 2)


def rest_of_file(listing: Listing) -> Iterator[Excerpt]:
    if listing.lines and len(listing.lines) <= _MODEST_FILE_LINES:
        yield excerpt(listing, _after_licence(listing), 6)


def _sections(passage: Passage) -> list[Row]:
    """For each edit, the largest part around it that is still short, and the lines that lead into that."""
    listing, block = passage.listing, passage.block
    rows = rows_near(block, passage.focus, _NEAR_LINES)
    covered = 0
    for row in passage.focus:
        if row.line <= covered:
            continue
        headings = [each for each in listing.headings_of(row) if each.position in block.positions]
        items = (listing.item_at(heading, _MAX_SECTION_LINES + 1) for heading in reversed(headings))
        section = next((each for each in items if len(each) <= _MAX_SECTION_LINES), [row])
        rows += [*headings, *section]
        covered = max(row.line, section[-1].line)
    return rows


def _after_licence(listing: Listing) -> list[Row]:
    rows = listing.present
    start = next((at for at, row in enumerate(rows) if not is_comment(row.text)), 0)
    opening = " ".join(row.text for row in rows[:start]).lower()
    return rows[start:] if "licen" in opening or "copyright" in opening else rows
