"""A change: two snapshots, and how each file differs between them."""

from bisect import bisect_right
from typing import Literal

from msgspec import Struct

from redline.git.snapshot import Snapshot


class Hunk(Struct, frozen=True):
    """Old lines replaced by new ones, with no context. An empty range starts at the line that follows."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int

    @property
    def old_lines(self) -> range:
        return range(self.old_start, self.old_start + self.old_count)

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + self.new_count)


class FileChange(Struct, frozen=True):
    path: str
    """The new path, or the last one of a deleted file."""
    status: Literal["added", "modified", "renamed", "deleted"]
    old_path: str | None = None
    """The path on the base side; None for an added file."""
    hunks: tuple[Hunk, ...] = ()

    def added_lines(self) -> set[int]:
        return {line for hunk in self.hunks for line in hunk.new_lines}

    def new_line_of(self, old_line: int) -> int:
        """Where an old line is now; for a removed line, where its replacement or the next line is."""
        before = bisect_right(self.hunks, old_line, key=lambda hunk: hunk.old_start)
        if not before:
            return old_line
        hunk = self.hunks[before - 1]
        if old_line in hunk.old_lines:
            return hunk.new_start + min(old_line - hunk.old_start, max(hunk.new_count - 1, 0))
        return old_line + hunk.new_lines.stop - hunk.old_lines.stop

    def hunks_in(self, line: int, end_line: int) -> tuple[Hunk, ...]:
        """The edits that add one of these new lines, or remove lines from between them."""
        first = bisect_right(self.hunks, line, key=lambda hunk: hunk.new_lines.stop)
        return self.hunks[first : bisect_right(self.hunks, end_line, key=lambda hunk: hunk.new_start)]


class Change(Struct, frozen=True, kw_only=True):
    title: str
    """What this is, such as `commit 1a2b3c4`."""
    base: Snapshot
    head: Snapshot
    policy: Snapshot
    """Where rules and repository settings come from: the base, unless the change is the user's own work."""
    files: tuple[FileChange, ...]
    description: str = ""
    """What the author says the change is for. As untrusted as the code."""
    commit: str = ""
    """The id of the head, when that is a commit."""
    is_scan: bool = False
    """Whole files are reviewed: the base is empty, and every file counts as added."""
    origin: Literal["working tree", "history", "pull request"] = "history"
    """The working tree is the user's own work. A pull request may be a stranger's."""

    @property
    def subject(self) -> str:
        return self.description.strip().partition("\n")[0]
