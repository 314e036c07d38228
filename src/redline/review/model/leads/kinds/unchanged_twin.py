"""Code was corrected in one place, and a copy of it was not."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, Run, code_rows
from redline.review.model.listing import Place, Row
from redline.review.model.names import is_plain_code
from redline.review.model.words import is_import, names_in, words_in
from redline.text import squeezed

RANK = 4

_ASSIGNS = re.compile(r"\s*(?!if\b)[^(]*[^=!<>]=(?!=)")
_MIN_CHARACTERS = 22
_MIN_CHARACTERS_IN_ANOTHER_FILE = 45
_MAX_TWINS = 4
_MAX_FILES = 5
_MAX_RUN_ROWS = 10
_NEAR_LINES = 8


def find(edit: Edit) -> Iterator[Lead]:
    seen: set[str] = set()
    for run in edit.runs:
        if not run.added or len(run.added) > _MAX_RUN_ROWS or len(run.removed) > _MAX_RUN_ROWS:
            continue
        for original, row in _rewritten(edit, run) if run.removed else _guarded(edit, run):
            text = squeezed(original.text)
            if (
                text not in seen
                and edit.listing.block_of(row).is_function
                and (twins := _twins(edit, original, row))
            ):
                seen.add(text)
                yield edit.lead(
                    row, "The same code stands elsewhere without this edit. Does it need it too?", twins
                )
                break


def _rewritten(edit: Edit, run: Run) -> Iterator[tuple[Row, Row]]:
    """Each old line with what it became."""
    added = {squeezed(row.text)[:300]: row for row in run.added}
    for row in run.removed:
        text = squeezed(row.text)
        if text not in edit.comparison.added_lines:
            close = (added[each] for each in get_close_matches(text[:300], added, 1, 0.7))
            # With a name gone, it is more likely a refactoring than a correction.
            yield from ((row, new) for new in close if set(names_in(row.text)) <= set(names_in(new.text)))


def _guarded(edit: Edit, run: Run) -> Iterator[tuple[Row, Row]]:
    """The lines beside an insertion that it has to do with."""
    first, last = run.added[0], run.added[-1]
    block = edit.listing.block_of(first)
    inserted = {name for row in run.added for name in words_in(row.text)}
    before = code_rows(edit.listing.between(first.line - 2, first.line - 1))[-1:]
    after = code_rows(edit.listing.between(last.line + 1, last.line + 2))[:1]
    for row in (*before, *after) if block.is_function and not _ASSIGNS.match(first.text) else ():
        is_inside = row.position in block.positions and row.line != block.heading_line
        if row.mark == " " and is_inside and "(" in row.text and len(words_in(row.text) & inserted) > 0:
            yield row, first


def _twins(edit: Edit, original: Row, edited: Row) -> list[Place]:
    text = squeezed(original.text)
    words = sorted(words_in(original.text), key=lambda word: (-len(word), word))
    if len(text) < _MIN_CHARACTERS or len(words) < 2 or is_import(original.text):
        return []
    paths = (
        edit.sources.containing(words[:4], edit.path) if len(text) >= _MIN_CHARACTERS_IN_ANOTHER_FILE else []
    )
    if original.mark != "-" or not 0 < len(paths) <= _MAX_FILES:
        paths = [edit.path]
    equal = [
        place
        for place in edit.sources.mentions(words[0], paths)
        if squeezed(place.row.text) == text and place.row != original and is_plain_code(place)
    ]
    twins = [place for place in edit.untouched(equal) if not _has_nearby(place, edited, original)]
    return twins if len(equal) <= _MAX_TWINS else []


def _has_nearby(place: Place, edited: Row, original: Row) -> bool:
    """Whether it has what the edit brought, or an edit of its own."""
    brought = words_in(edited.text) - words_in(original.text)
    near = place.listing.between(place.row.line - _NEAR_LINES, place.row.line + _NEAR_LINES)
    block = place.listing.block_of(place.row)
    rows = [row for row in near if row.position in block.positions and row != edited]
    is_insertion = original.mark == " "
    return any(brought and brought <= words_in(row.text) for row in rows) or (
        is_insertion and any(row.mark == "+" for row in rows)
    )
