"""A lock, a clean-up, a handler, a check or an `await` is gone from a function that stays."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, knowledge
from redline.review.model.words import code_of, names_in
from redline.text import squeezed

RANK = 3


def find(edit: Edit) -> Iterator[Lead]:
    for rewrite in edit.rewrites:
        removed = [row for row in edit.taken_out(rewrite) if not edit.is_reported(row)]
        for what, pattern in knowledge("protections").items():
            found = ((row, re.search(pattern, code_of(row.text))) for row in removed)
            gone = (
                row for row, match in found if match and not edit.added_names.issuperset(names_in(match[0]))
            )
            if row := next(gone, None):
                yield edit.lead(row, f"This was {what}. Is what it protected still protected?")
        awaited = {squeezed(row.text.replace("await ", "")) for row in removed if "await " in row.text}
        for row in rewrite.rows("+") if awaited else ():
            if squeezed(row.text) in awaited:
                yield edit.lead(row, "This is no longer awaited. Does later code need it done, or its error?")
