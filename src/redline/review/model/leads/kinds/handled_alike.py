"""New code treats a new name like an old one beside it, and the old one has uses that the new one lacks."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, code_rows
from redline.review.model.listing import Place, Row
from redline.review.model.names import is_plain_code
from redline.review.model.words import is_distinctive, is_import, keys_in, whole_word

RANK = 3

_WORD = re.compile(r"([\w$]+(?:-[\w$]+)*)")
_NEAR_LINES = 3
_SAME_PLACE_LINES = 30
_MAX_FILES = 16
_MIN_TOGETHER = 3
_MAX_ALONE = 2
_MAX_ROWS = 200


def find(edit: Edit) -> Iterator[Lead]:
    seen = set()
    for row in [row for run in edit.runs for row in run.added][:_MAX_ROWS]:
        near = code_rows(edit.listing.between(row.line - _NEAR_LINES, row.line + _NEAR_LINES))
        for neighbour in sorted(near, key=lambda each: abs(each.line - row.line)):
            pair = (
                _counterparts(neighbour, row) if neighbour.mark == " " and not is_import(row.text) else None
            )
            if pair is None or pair[1] in seen:
                continue
            old, new = pair
            seen.add(new)
            if edit.comparison.is_new_word(new, edit.path) and (lacking := _lacking(edit, old, new)):
                question = f"`{new}` is treated like `{old}` here, but not wherever that is. Must it be?"
                yield edit.lead(row, question, lacking)


def _counterparts(old: Row, new: Row) -> tuple[str, str] | None:
    """The last words in which two lines of one shape differ."""
    before, after = (_WORD.split(row.text.strip().rstrip(",;")[:300]) for row in (old, new))
    if before[::2] != after[::2]:
        return None
    pairs = [pair for pair in zip(before[1::2], after[1::2], strict=True) if pair[0] != pair[1]]
    telling = [pair for pair in pairs if is_distinctive(pair[0]) or (pair[0].isupper() and len(pair[0]) > 3)]
    return telling[-1] if telling and len(pairs) <= 2 else None


def _lacking(edit: Edit, old: str, new: str) -> list[Place]:
    """Only where the two mostly go together, and the new one has no such places of its own."""
    together, alone = _places(edit, old, new)
    if len(together) < _MIN_TOGETHER or not 0 < len(alone) <= _MAX_ALONE or _places(edit, new, old)[1]:
        return []
    uses = (place for place in alone if edit.names.is_use(old, place) or old in keys_in(place.row.text))
    return edit.untouched(uses)


def _places(edit: Edit, word: str, other: str) -> tuple[list[Place], list[Place]]:
    """The stretches of code that name `word`: those that name `other` too, and those that do not."""
    sources = edit.sources
    paths = [path for path in sources.containing([word], edit.path) if not sources.is_peripheral(path)]
    together: list[Place] = []
    alone: list[Place] = []
    for place in filter(is_plain_code, sources.mentions(word, paths if len(paths) <= _MAX_FILES else [])):
        near = place.listing.between(place.row.line - _SAME_PLACE_LINES, place.row.line + _SAME_PLACE_LINES)
        places = together if any(whole_word(other).search(row.text) for row in near) else alone
        last = places[-1] if places else None
        if not last or last.path != place.path or place.row.line - last.row.line > _SAME_PLACE_LINES:
            places.append(place)
    return together, alone
