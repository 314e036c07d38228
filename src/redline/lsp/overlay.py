"""Laying the editor's buffers over the files on disk."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from redline.errors import AnalysisError
from redline.git.directory import relative_path
from redline.git.repository import Repository
from redline.git.snapshot import Entry, Snapshot
from redline.lsp.buffers import Buffer, syntax_errors_in
from redline.text import MAX_FILE_BYTES


class Overlay:
    """For one directory. It remembers which buffers were saved, and what each held when it last parsed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._saved: dict[str, Buffer] = {}
        self._parsed: dict[str, Entry] = {}
        self._ignored: dict[str, bool] = {}

    def reread(self) -> None:
        self._ignored.clear()

    def entries(self, buffers: Iterable[Buffer], disk: Snapshot, base: Snapshot) -> dict[str, Entry]:
        """What to review in place of the files of `disk`. Syntax errors that `base` has too do not count."""
        inside = {
            relative_path(self._root, buffer.file): buffer
            for buffer in buffers
            if is_own_file(self._root, buffer.file)
        }
        # A saved buffer is no edit, even after a checkout has changed its file.
        self._saved = {
            path: buffer
            for path, buffer in inside.items()
            if self._saved.get(path) is buffer or (path in disk and text_in(disk, path) == buffer.text)
        }
        entries = {}
        for path, buffer in inside.items():
            if path in self._saved or (path not in disk and self._is_ignored(path)):
                continue
            if not _is_half_typed(path, buffer, base):
                is_executable = path in disk and disk.entries[path].is_executable
                entries[path] = replace(buffer.entry, is_executable=is_executable)
            elif path in self._parsed:
                entries[path] = self._parsed[path]
        self._parsed = entries
        return entries

    def _is_ignored(self, path: str) -> bool:
        if path not in self._ignored:
            self._ignored[path] = is_repository(self._root) and Repository(self._root).ignores(path)
        return self._ignored[path]


def is_repository(directory: Path) -> bool:
    try:
        return (directory / ".git").exists()
    except OSError:
        return False


def repository_around(place: Path) -> Path | None:
    return next(filter(is_repository, (place, *place.parents)), None)


def is_own_file(root: Path, file: Path) -> bool:
    """Whether it lies in `root`, and neither in git's own directory nor in another repository below."""
    if root not in file.parents or ".git" in file.relative_to(root).parts:
        return False
    return not any(map(is_repository, file.parents[: file.parents.index(root)]))


def text_in(snapshot: Snapshot, path: str) -> str:
    try:
        return snapshot.text(path) or ""
    except AnalysisError:
        # The review lists the file as failed.
        return ""


def _is_half_typed(path: str, buffer: Buffer, base: Snapshot) -> bool:
    errors = syntax_errors_in(path, buffer.text) if len(buffer.source) <= MAX_FILE_BYTES else 0
    return errors > 0 and errors > syntax_errors_in(path, text_in(base, path))
