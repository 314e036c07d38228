"""A condition that made a function stop early is gone, or has lost a part, while what it tested stays."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, Rewrite
from redline.review.model.listing import Row
from redline.review.model.words import code_of, words_in
from redline.text import shortened

RANK = 3

_CONDITION = re.compile(r"\s*(?:\}\s*else\s+)?(?:if|elif|while|unless)\b")
# A `return` of something computed is a branch, and no guard.
_EXIT = re.compile(
    r"\b(?:throw|raise|continue|break|panic|exit)\b|\breturn\s*(?:[;}]|$|\[\]|-?\d|\"\")"
    r"|\breturn\b.*(?i:null|nil|none|undefined|false|err|fail|empty)"
)
_BODY = re.compile(r"(?:\s\{|:\s).*")
_JOINT = re.compile(r"&&|\|\||\band\b|\bor\b")
_TESTS_A_VALUE = re.compile(r"\b(?:if|elif|while|case|when)\b|\?|&&|\|\|")
_LINES_TO_AN_EXIT = 4


def find(edit: Edit) -> Iterator[Lead]:
    for rewrite in edit.rewrites:
        yield from _in(edit, rewrite)


def _in(edit: Edit, rewrite: Rewrite) -> Iterator[Lead]:
    removed, added = edit.taken_out(rewrite), rewrite.rows("+")
    remaining = {name for row in rewrite.rows("+ ") for name in words_in(row.text)}
    tested = {
        name for row in added if _TESTS_A_VALUE.search(code_of(row.text)) for name in words_in(row.text)
    }
    for at, row in enumerate(removed):
        if not _CONDITION.match(row.text) or edit.is_reported(row):
            continue
        names = words_in(row.text)
        parts = [part for part in _JOINT.split(_BODY.sub("", code_of(row.text))) if words_in(part)]
        lost = [part for part in parts if words_in(part).isdisjoint(tested) and words_in(part) & remaining]
        is_replaced = not names.isdisjoint(tested)
        if lost and is_replaced and len(_JOINT.findall(row.text)) > _most_joints(added):
            part = shortened(_CONDITION.sub("", lost[0]).strip(" \t(){:"), 60)
            yield edit.lead(
                row, f"This condition lost `{part}`. What did that keep out, and can it get in now?"
            )
            return
        below = [each for each in removed[at : at + _LINES_TO_AN_EXIT] if each.line == row.line]
        if lost and not is_replaced and any(_EXIT.search(code_of(each.text)) for each in below):
            yield edit.lead(row, "This guard is gone. Can the case that it stopped now reach the code below?")
            return


def _most_joints(rows: list[Row]) -> int:
    return max((len(_JOINT.findall(row.text)) for row in rows), default=0)
