"""Putting a finding on the changed line that causes it, which may be far from where it takes effect."""

import re
from collections.abc import Iterable

from msgspec import Struct

from redline.findings import Hit, Span
from redline.git.change import Change, FileChange, Hunk
from redline.text import split_lines


class Place(Struct, frozen=True):
    path: str
    line: int
    removed_line: int | None = None


class Placement:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._files = {file.path: file for file in change.files}
        self._old_files = {file.old_path: file for file in change.files if file.old_path}
        self._lengths: dict[str, int] = {}

    def place_of(self, hit: Hit) -> Place:
        own = Place(hit.path, hit.line)
        if hit.removed and (file := self._old_files.get(hit.removed.path)):
            return self._place_of_old_line(file, hit.removed)
        if self._first_edit([Span(hit.path, hit.line, hit.end_line or hit.line)]):
            return own
        steps = [Span(step.path, step.line, step.line) for step in reversed(hit.evidence)]
        blamed = self._edit_naming(hit.subject, hit.causes) or self._first_edit([*steps, *hit.causes])
        if blamed or hit.path in self._files:
            return blamed or own
        return self._nearest_edit([*steps, *hit.causes]) or own

    def _place_of_old_line(self, file: FileChange, removed: Span) -> Place:
        for hunk in file.hunks:
            line = max(removed.line, hunk.old_start)
            if line <= removed.end_line and line in hunk.old_lines:
                return self._place(file, file.new_line_of(line), None if hunk.new_count else line)
        return self._place(file, file.new_line_of(removed.line), None)

    def _edit_naming(self, name: str, spans: Iterable[Span]) -> Place | None:
        if not name or self._change.is_scan:
            return None
        mention = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        for span in spans:
            hunks = self._hunks_in(span)
            if not hunks:
                continue
            file = self._files[span.path]
            lines = split_lines(self._change.head.text(file.path) or "")
            has_removals = any(hunk.old_count for hunk in hunks)
            old_lines = split_lines(self._change.base.text(file.old_path or "") or "") if has_removals else []
            for hunk in hunks:
                for line in hunk.new_lines:
                    if span.line <= line <= span.end_line and mention.search(lines[line - 1]):
                        return Place(file.path, line)
                for line in hunk.old_lines:
                    if mention.search(old_lines[line - 1]):
                        return self._place_of_old_line(file, Span(file.path, line, line))
        return None

    def _first_edit(self, spans: Iterable[Span]) -> Place | None:
        for span in spans:
            for hunk in self._hunks_in(span):
                return self._place_in(self._files[span.path], hunk, span.line)
        return None

    def _nearest_edit(self, spans: Iterable[Span]) -> Place | None:
        for span in spans:
            file = self._files.get(span.path)
            if file and file.hunks:
                distances = [abs(hunk.new_start - span.line) for hunk in file.hunks]
                return self._place_in(file, file.hunks[distances.index(min(distances))], 1)
        return None

    def _hunks_in(self, span: Span) -> tuple[Hunk, ...]:
        file = self._files.get(span.path)
        return file.hunks_in(span.line, span.end_line) if file else ()

    def _place_in(self, file: FileChange, hunk: Hunk, earliest: int) -> Place:
        return self._place(file, max(hunk.new_start, earliest), None if hunk.new_count else hunk.old_start)

    def _place(self, file: FileChange, line: int, removed_line: int | None) -> Place:
        if file.status == "deleted":
            return Place(file.path, removed_line or 1, removed_line)
        if file.path not in self._lengths:
            self._lengths[file.path] = len(split_lines(self._change.head.text(file.path) or ""))
        return Place(file.path, max(1, min(line, self._lengths[file.path])), removed_line)
