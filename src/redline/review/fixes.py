"""Applying the rules' own rewrites to the files on disk."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from redline.errors import RedlineError
from redline.findings import Finding
from redline.git.writing import place_in, write_file
from redline.review.stages import Prepared, ReviewedFile
from redline.rules.matching import apply_edits, damage_in, find_matches, kept_by_program, without_overlaps
from redline.syntax.patterns import Edit
from redline.text import Document, decode


class Fixes(Struct):
    fixed: list[Finding] = []
    skipped: dict[str, str] = {}
    """For each file that was left as it is, why."""


def apply_fixes(root: Path, prepared: Prepared, findings: list[Finding]) -> Fixes:
    """Rewrites the matches behind these findings. A model's suggestion is never applied."""
    with_fix = {rule.id for rule in prepared.rules.rules if rule.fix is not None}
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.rule in with_fix and not finding.advisory:
            by_path[finding.path].append(finding)
    fixes = Fixes()
    for file in prepared.files:
        if file.path in by_path:
            try:
                fixes.fixed += _fix_file(root, prepared, file, by_path[file.path])
            except RedlineError as error:
                fixes.skipped[file.path] = error.message
            except OSError as error:
                fixes.skipped[file.path] = f"cannot be read: {error.strerror}"
    return fixes


def edits_for(
    prepared: Prepared, file: ReviewedFile, findings: list[Finding]
) -> dict[tuple[str, int], list[Edit]]:
    """By each finding's rule and line, the rewrites of the matches behind it."""
    # A finding's own `replacement` covers whole lines and is masked, so the edits come from the real text.
    edits: dict[tuple[str, int], list[Edit]] = {(finding.rule, finding.line): [] for finding in findings}
    rules = [rule for rule in file.rules if any(finding.rule == rule.id for finding in findings)]
    matches = find_matches(rules, file.path, file.text)
    for rule in rules:
        for found in kept_by_program(rule, prepared.index, file.path, matches.get(rule.id, [])):
            if found.edit and (rule.id, found.whole.line) in edits:
                edits[rule.id, found.whole.line].append(found.edit)
    return edits


def _fix_file(root: Path, prepared: Prepared, file: ReviewedFile, findings: list[Finding]) -> list[Finding]:
    edits = edits_for(prepared, file, findings)
    applied = without_overlaps(edit for group in edits.values() for edit in group)
    if damage_in(file.path, apply_edits(file.text, applied)) > damage_in(file.path, file.text):
        raise RedlineError("the rewritten code would not parse; check the rule's `fix`")

    data = place_in(root, file.path).read_bytes()
    document = decode(data, prepared.settings.encodings)
    if document is None or document.text != file.text:
        raise RedlineError("differs on disk from what was reviewed")
    write_file(root, file.path, _edited(data, document, applied))
    done = set(applied)
    return [
        finding for finding in findings if (own := edits[finding.rule, finding.line]) and done.issuperset(own)
    ]


def _edited(data: bytes, document: Document, edits: list[Edit]) -> bytes:
    """`data` with the edits, which count in `document.text`. Every other byte stays as it is."""
    saved = data.decode(document.encoding)
    line_ends = list(re.finditer(r"\r" if document.newline == "\r" else r"(?<!\r)\r*\n", saved))
    saved_starts = [int(saved.startswith("\ufeff")), *(end.end() for end in line_ends)]
    starts = [0, *accumulate(len(line) + 1 for line in document.text.split("\n"))]

    def in_saved(offset: int) -> int:
        line = bisect_right(starts, offset) - 1
        return saved_starts[line] + offset - starts[line]

    moved = []
    for edit in edits:
        line = bisect_right(starts, edit.start) - 1
        newline = line_ends[line][0] if line < len(line_ends) else document.newline
        moved.append(Edit(in_saved(edit.start), in_saved(edit.end), edit.text.replace("\n", newline)))
    try:
        if saved.encode(document.encoding) != data:
            raise RedlineError(f"would not survive being saved as {document.encoding}")
        return apply_edits(saved, moved).encode(document.encoding)
    except UnicodeEncodeError as error:
        raise RedlineError(f"the rewrite has characters that {document.encoding} lacks") from error
