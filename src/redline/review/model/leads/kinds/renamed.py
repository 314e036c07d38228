"""A key, a string or a name got a spelling that nothing had before, and the old one is still in use."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit
from redline.review.model.listing import Row
from redline.review.model.names import is_plain_code
from redline.review.model.words import is_distinctive, keys_in, parts_of

RANK = 2

_WORD = re.compile(r"[\w$]+(?:-[\w$]+)*")
_MAX_FILES = 6
_MAX_ROWS = 40


def find(edit: Edit) -> Iterator[Lead]:
    seen = set()
    for run in edit.runs:
        for old_row in run.removed[:_MAX_ROWS]:
            for row in run.added[:_MAX_ROWS]:
                old, new = _renaming(old_row.text, row.text) or ("", "")
                if not old or old in seen or _is_local(edit, row, new):
                    continue
                seen.add(old)
                paths = edit.sources.containing([old], edit.path, in_settings=True)
                if len(paths) > _MAX_FILES or not edit.comparison.is_new_word(new, edit.path):
                    continue
                # A name that is still declared is another thing, which the line has only stopped using.
                if any(edit.names.declared_in(path, old) for path in paths):
                    continue
                if stale := edit.untouched(filter(is_plain_code, edit.sources.mentions(old, paths))):
                    yield edit.lead(
                        row, f"`{old}` became `{new}` here, but not everywhere. Must they match?", stale
                    )


def _is_local(edit: Edit, row: Row, name: str) -> bool:
    block = edit.listing.block_of(row)
    binding = re.compile(rf"""(?<![\w$."']){re.escape(name)}\s*(?::[^=]{{0,60}})?=(?!=)""")
    return block.is_function and any(binding.search(each.text[:400]) for each in block.rows)


def _renaming(before: str, after: str) -> tuple[str, str] | None:
    """The one key or word in which two lines differ, if its two spellings are related."""
    for words in (keys_in, _WORD.findall):
        old, new = words(before[:400]), words(after[:400])
        pairs = (
            {pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]}
            if len(old) == len(new)
            else set()
        )
        if len(pairs) == 1:
            [(gone, come)] = pairs
            is_only_change = before.replace(gone, come).split() == after.split()
            if is_only_change and is_distinctive(gone) and set(parts_of(gone)) & set(parts_of(come)):
                return gone, come
    return None
