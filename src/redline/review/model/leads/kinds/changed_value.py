"""A constant, a field's default or a setting has another value, and its readers are as they were."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit
from redline.review.model.listing import Row
from redline.review.model.names import is_plain_code
from redline.review.model.words import NAME, is_distinctive, names_in
from redline.text import shortened, squeezed

RANK = 5

_ASSIGNMENT = re.compile(rf"""({NAME}(?:[.-]{NAME})*+)["']?\s*(?::[^=]{{1,80}}=|=|:)\s*(.*?)[,;]?\s*$""")
_LITERAL = re.compile(r"""\b(?:\d[\d_.]*|[tT]rue|[fF]alse|null|None|nil)\b|"[^"\s]*"|'[^'\s]*'""")
_VERSION = re.compile(r"\d\.\d+\.\d")
_MAX_FILES = 12
_MAX_ROWS = 50


def find(edit: Edit) -> Iterator[Lead]:
    for run in edit.runs:
        before = dict(filter(None, map(_assigned, run.removed)))
        moved = {squeezed(row.text) for row in run.removed}
        for row in run.added[:_MAX_ROWS] if before else ():
            name, value = _assigned(row) or ("", "")
            old = before.get(name, value)
            if (
                set(_LITERAL.findall(old)) <= set(_LITERAL.findall(value))
                or edit.listing.block_of(row).is_function
            ):
                continue
            if _VERSION.search(value) or squeezed(row.text) in moved:
                continue
            if declared := edit.names.declared_in(edit.path, name):
                owner = declared[0].name.rpartition(".")[0]
                readers = [] if declared[0].kind == "alias" else edit.names.uses(name, edit.path, owner)
            elif edit.listing.facts:
                continue
            else:
                paths = edit.sources.containing([name], edit.path) if is_distinctive(name) else []
                mentions = edit.sources.mentions(name, paths if len(paths) <= _MAX_FILES else [])
                readers = [each for each in mentions if is_plain_code(each) and each.path != edit.path]
            if readers := edit.untouched(readers):
                change = f"`{name}` was `{shortened(old, 40)}`."
                yield edit.lead(row, f"{change} Does unchanged code rely on the old value?", readers)


def _assigned(row: Row) -> tuple[str, str] | None:
    """Only a value that is written out: a call's arguments are not what readers get."""
    found = _ASSIGNMENT.search(row.text[:300])
    return (
        (found[1], found[2]) if found and len(names_in(found[2])) <= 3 and _LITERAL.search(found[2]) else None
    )
