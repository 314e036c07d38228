"""New code starts or takes something, and nothing in its file stops it or gives it back."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, knowledge
from redline.review.model.words import code_of, whole_word

RANK = 4


def find(edit: Edit) -> Iterator[Lead]:
    for pattern, releases in knowledge("releases").items():
        starts = re.compile(pattern)
        if starts.search(edit.listing.text) and not any(
            starts.search(line) for line in edit.listing.old_lines
        ):
            rows = (row for run in edit.runs for row in run.added if starts.search(code_of(row.text)))
            row = next(rows, None)
            if row and not any(whole_word(word).search(edit.listing.text) for word in releases):
                yield edit.lead(row, f"Nothing in this file calls `{releases[0]}`. Is this ever released?")
