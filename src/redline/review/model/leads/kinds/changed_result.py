"""A function gives or throws something else than before, and some of its calls are as they were."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, Rewrite, knowledge
from redline.review.model.listing import Row
from redline.review.model.words import code_of, names_in

RANK = 4

_RETURNED = re.compile(r"\breturn\b\s*(.*?)[\s;}]*$")
_CONSTANT = re.compile(
    r"""-?\d+|[tT]rue|[fF]alse|null|None|nil|undefined|\[\]|["'][\w.-]*["']|(?:\w+\.)?[A-Z_]{3,}"""
)
_KEY = re.compile(r"""[{,]\s*["']?(\w+)""")
_BRACKETED = re.compile(r"[(\[{<].*")


def find(edit: Edit) -> Iterator[Lead]:
    for rewrite in edit.rewrites:
        difference = next(_differences(edit, rewrite), None)
        if difference and (callers := edit.untouched_callers(rewrite.new)):
            row, what = difference
            yield edit.lead(
                row, f"`{rewrite.new.called_as}` {what}. Does each unchanged caller cope?", callers
            )


def _differences(edit: Edit, rewrite: Rewrite) -> Iterator[tuple[Row, str]]:
    old, new, added, removed = (rewrite.rows(marks) for marks in ("- ", "+ ", "+", "-"))
    gave_something = any(_returned(row) for row in old)
    if gave_something and not any(map(_gives_nothing, old)):
        yield from ((row, f"can now return `{_returned(row)}`") for row in added if _gives_nothing(row))
    if not any(map(_throws, old)):
        yield from ((row, "can now throw") for row in added if _throws(row) and "(" in row.text)
    if not any(map(_throws, new)):
        yield from ((row, "no longer throws") for row in edit.taken_out(rewrite) if _throws(row))
    before, now = ([row for row in rows if _returned(row)] for rows in (removed, added))
    if len(before) == len(now) == 1 and _shape(before[0]) != _shape(now[0]) and _shape(before[0]):
        yield now[0], "returns another value or shape than before"


def _shape(row: Row) -> list[str]:
    """What a caller may count on: a constant, the keys of a record, or how many values there are."""
    written = _RETURNED.search(row.text[:300])
    value = written[1] if written else ""
    if _CONSTANT.fullmatch(value):
        return [value]
    if value.startswith("{"):
        return sorted(_KEY.findall(value))
    return re.findall(",", _BRACKETED.sub("", _returned(row)))


def _returned(row: Row) -> str:
    found = _RETURNED.search(code_of(row.text))
    return found[1] if found else ""


def _gives_nothing(row: Row) -> bool:
    """Also `return nil, nil`, but not `return nil, err`."""
    return all(part.strip() in knowledge("words")["nothing"] for part in _returned(row).split(","))


def _throws(row: Row) -> bool:
    return any(name in knowledge("words")["throwing"] for name in names_in(row.text))
