"""Which files and lines differ between two snapshots.

Git compares decoded copies with numbers for names. File names, encodings, line ends, attributes and the
user's diff settings therefore cannot change the result, or be mistaken for part of git's output.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

from redline.errors import AnalysisError
from redline.git.change import FileChange, Hunk
from redline.git.process import GitError, run_git
from redline.git.snapshot import Entry, Snapshot
from redline.regexes import lazy_regex

# Without context every line of content starts with `+`, `-` or `\`, so none can pass for a header.
_HEADER = lazy_regex(
    rb"^diff --git a/(?P<old_side>old|new)/(?P<old_file>\d+) b/(?P<new_side>old|new)/(?P<new_file>\d+)$"
    rb"|^@@ -(?P<old_start>\d+)(?:,(?P<old_count>\d+))? \+(?P<new_start>\d+)(?:,(?P<new_count>\d+))? @@",
    re.MULTILINE,
)
_PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # `git -c`, and many editors and CI runners, hand settings down in these two.
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_CONFIG_COUNT": "0",
    "GIT_DIFF_OPTS": "--unified=0",
}


class Pairing(Struct):
    """Two numbered copies that git matched, and how they differ."""

    old_number: int
    new_number: int
    hunks: list[Hunk]


def changed_files(base: Snapshot, head: Snapshot) -> tuple[FileChange, ...]:
    added = sorted(head.entries.keys() - base.entries.keys())
    deleted = sorted(base.entries.keys() - head.entries.keys())
    modified = [
        path for path, entry in head.entries.items() if _differs(base.entries.get(path, entry), entry)
    ]
    files = {path: whole_file(head, path) for path in added}
    files |= {path: FileChange(path, "deleted", path, _all_lines(_text(base, path), "")) for path in deleted}
    files |= {path: FileChange(path, "modified", path) for path in modified}

    compared = modified + added + deleted if added and deleted else modified
    for pairing in read_pairings(_compare(base, head, compared)):
        old_path, path = compared[pairing.old_number], compared[pairing.new_number]
        old_text, text = _text(base, old_path), _text(head, path)
        hunks = _all_lines(old_text, text) if old_text is None or text is None else tuple(pairing.hunks)
        del files[old_path]
        files[path] = FileChange(path, "modified" if path == old_path else "renamed", old_path, hunks)
    for path in modified:
        if not files[path].hunks and (_text(base, path) or "") != (_text(head, path) or ""):
            raise GitError("git found no difference in this changed file, so it cannot be reviewed", path)
    return tuple(files[path] for path in sorted(files))


def whole_file(snapshot: Snapshot, path: str) -> FileChange:
    return FileChange(path, "added", None, _all_lines("", _text(snapshot, path)))


def read_pairings(output: bytes) -> list[Pairing]:
    """The files that stand on both sides of git's output."""
    pairings: list[Pairing] = []
    hunks: list[Hunk] = []
    for header in _HEADER.finditer(output):
        if header["old_side"]:
            hunks = []
            if header["old_side"] != header["new_side"]:
                pairings.append(Pairing(int(header["old_file"]), int(header["new_file"]), hunks))
            continue
        old_count, new_count = int(header["old_count"] or 1), int(header["new_count"] or 1)
        # Git gives an empty range as the line before it.
        old_start = int(header["old_start"]) + (old_count == 0)
        new_start = int(header["new_start"]) + (new_count == 0)
        hunks.append(Hunk(old_start, old_count, new_start, new_count))
    return pairings


def _compare(base: Snapshot, head: Snapshot, paths: list[str]) -> bytes:
    if not paths:
        return b""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="redline-") as directory:
        for side, snapshot in (("old", base), ("new", head)):
            Path(directory, side).mkdir()
            for number, path in enumerate(paths):
                if path in snapshot:
                    text = _text(snapshot, path)
                    content = snapshot.entries[path].content_id if text is None else text
                    Path(directory, side, str(number)).write_bytes(content.encode())
        options = ("--no-index", "--text", "--find-renames", "--unified=0", "--no-ext-diff", "--no-textconv")
        environment = {**_PLAIN_GIT, "GIT_CEILING_DIRECTORIES": os.path.dirname(directory)}
        return run_git(
            Path(directory), "diff", *options, "old", "new", environment=environment, accepted=(0, 1)
        )


def _differs(old: Entry, new: Entry) -> bool:
    return old.content_id != new.content_id or old.kind != new.kind or old.is_executable != new.is_executable


def _text(snapshot: Snapshot, path: str) -> str | None:
    try:
        return snapshot.text(path)
    except AnalysisError:
        # Triage meets the same error on either side, and lists the file as failed.
        return None


def _line_count(text: str | None) -> int:
    return text.count("\n") + (not text.endswith("\n")) if text else 0


def _all_lines(old_text: str | None, text: str | None) -> tuple[Hunk, ...]:
    old_count, count = _line_count(old_text), _line_count(text)
    return (Hunk(1, old_count, 1, count),) if old_count or count else ()
