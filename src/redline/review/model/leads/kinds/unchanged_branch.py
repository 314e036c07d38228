"""Most branches of a `switch` or an `if` chain got the same addition, and one or two did not."""

import re
from collections import Counter
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, code_rows, quoted
from redline.review.model.listing import Place, Row, indent_of
from redline.review.model.words import is_distinctive, words_in

RANK = 3

_FIRST = re.compile(r"\s*(?:if|try)\b")
_NEXT = re.compile(r"\s*(?:\}\s*)?(?:case|default|else|elif|except|catch)\b")
_MAX_LEFT_OUT = 2


def find(edit: Edit) -> Iterator[Lead]:
    for rewrite in edit.rewrites:
        for branches in _chains(rewrite.rows("+ ")):
            added = [
                {name for row in rows if row.mark == "+" for name in words_in(row.text)} for rows in branches
            ]
            counts = Counter(name for names in added for name in sorted(names) if is_distinctive(name))
            for name in (name for name, count in counts.most_common() if count > 1):
                having = [rows for rows in branches if any(name in words_in(row.text) for row in rows)]
                others = [rows for rows in branches if rows not in having and len(rows) > 1]
                left = [rows for rows in others if all(row.mark == " " for row in rows)]
                if left and len(others) <= min(_MAX_LEFT_OUT, len(having)):
                    row = next(row for rows in having for row in rows if row.mark == "+" and name in row.text)
                    question = f"Other branches now use {quoted([name])}, and this one does not. Should it?"
                    yield edit.lead(row, question, [Place(edit.listing, rows[0]) for rows in left])
                    break


def _chains(rows: list[Row]) -> list[list[list[Row]]]:
    """The rows of each branch, for each statement with three branches or more."""
    chains: list[list[list[Row]]] = []
    open_at: dict[int, list[list[Row]]] = {}
    for row in code_rows(rows):
        level = indent_of(row.text)
        goes_on = bool(_NEXT.match(row.text))
        open_at = {at: chain for at, chain in open_at.items() if at < level or (at == level and goes_on)}
        if level not in open_at and (goes_on or _FIRST.match(row.text)):
            chains.append(open_at.setdefault(level, []))
        if level in open_at:
            open_at[level].append([])
        for chain in open_at.values():
            chain[-1].append(row)
    return [chain for chain in chains if len(chain) > 2]
