"""Which files a tool may see, and as what text."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from redline import globs
from redline.errors import AnalysisError, RedlineError, did_you_mean
from redline.git.private_paths import PrivatePaths
from redline.git.snapshot import Snapshot
from redline.secrets import mask_for_editing
from redline.secrets.private_files import is_key_content
from redline.text import split_lines
from redline.tools.context import ToolContext
from redline.tools.tool import RefusalError
from redline.tools.workspace import MaskedText

_MAX_PATH_LENGTH = 1000
_MAX_SUGGESTIONS = 3
_PRIVATE = "may hold credentials, so no tool reads or writes it"
# Matching time grows with the power of the number of stars.
_MAX_GLOB_STARS = 4
_MAX_GLOB_COMMAS = 12


class VisibleFiles:
    """A snapshot without its private files, and with its secrets masked."""

    def __init__(self, context: ToolContext, snapshot: Snapshot | None = None) -> None:
        self.snapshot = context.workspace.snapshot() if snapshot is None else snapshot
        self._root = PurePosixPath(context.workspace.root.as_posix())
        self._private = PrivatePaths(self.snapshot, context.settings.tools.unreadable)
        self.secrets = context.workspace.known_secrets(self.snapshot)
        is_writable = context.workspace.is_writable
        self._mask = partial(mask_for_editing, known=self.secrets) if is_writable else self.secrets.mask
        self._masked = context.workspace.masked_texts
        self._masking_lock = context.workspace.masking_lock
        self._lines: dict[str, list[str]] = {}

    def locate(self, path: str) -> str:
        """The repository's own name for what a caller named, with links followed. It need not exist."""
        if len(path) > _MAX_PATH_LENGTH or "\0" in path:
            raise RefusalError("that is not a path")
        if path not in self.snapshot:
            path = path.strip().replace("\\", "/")
        if PurePosixPath(path).is_relative_to(self._root) and self._root.is_absolute():
            path = PurePosixPath(path).relative_to(self._root).as_posix()
        resolved = self.snapshot.resolve(path)
        if resolved is None or re.match(r"[A-Za-z]:/|~/", path):
            raise RefusalError("leaves the repository; paths are relative to its root", path)
        if self.is_private(posixpath.normpath(path)) or self.is_private(resolved):
            raise RefusalError(_PRIVATE, path)
        return resolved

    def existing(self, path: str) -> str:
        """As `locate`, for a text file that must be there."""
        found = self.locate(path)
        if found not in self.snapshot:
            if found == "." or any(other.startswith(f"{found}/") for other in self.snapshot.entries):
                raise RedlineError("is a directory; list_files shows what is in it", found)
            raise RedlineError(f"no such file, or git ignores it.{self._suggestion(found)}", found)
        try:
            if is_key_content(self.snapshot.read(found)):
                raise RefusalError(_PRIVATE, found)
            if self.snapshot.text(found) is None:
                raise AnalysisError("is not a text file")
        except AnalysisError as error:
            raise RedlineError(error.message, found) from error
        return found

    def is_private(self, path: str) -> bool:
        return path in self._private

    def below(self, place: str = ".", glob: str | None = None) -> list[str]:
        """The file `place`, or the files in that directory, in order."""
        place = self.locate(place)
        prefix = "" if place == "." else f"{place}/"
        paths = [path for path in self.snapshot.entries if path == place or path.startswith(prefix)]
        if not paths and place != ".":
            raise RedlineError(
                f"no such file or directory, or git ignores it.{self._suggestion(place)}", place
            )
        if glob:
            patterns = (_checked_glob(glob),)
            paths = [
                path
                for path in paths
                if globs.matches(path, patterns) or globs.matches(path.removeprefix(prefix), patterns)
            ]
        return sorted(path for path in paths if not self.is_private(path))

    def text(self, path: str) -> str | None:
        """None for what is absent, private or not text. Raises AnalysisError for what cannot be read."""
        entry = self.snapshot.entries.get(path)
        if entry is None or entry.kind != "file" or self.is_private(path):
            return None
        version = (entry.content_id, self.secrets.values, *self.snapshot.encodings)
        with self._masking_lock:
            known = self._masked.get(path)
            if known is None or known.version != version:
                text = self.snapshot.text(path)
                is_shown = text is not None and not is_key_content(text[:200].encode())
                known = MaskedText(version, self._mask(text or "", path) if is_shown else None)
                self._masked[path] = known
        return known.text

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = split_lines(self.text(path) or "")
        return self._lines[path]

    def line(self, path: str, number: int) -> str:
        """Empty if there is no such line."""
        return "".join(self.lines(path)[number - 1 : number])

    def texts(self, paths: list[str], unread: list[str]) -> Iterator[tuple[str, str]]:
        """Each text file with its text. Those that cannot be read are added to `unread`."""
        for path in paths:
            try:
                if text := self.text(path):
                    yield path, text
            except AnalysisError as error:
                unread.append(f"{path}: {error.message}")

    def public(self) -> Snapshot:
        """For analyses. Its secrets are not masked."""
        return self._private.removed()

    def _suggestion(self, path: str) -> str:
        name = posixpath.basename(path).lower()
        paths = self.below()
        namesakes = [other for other in paths if posixpath.basename(other).lower() == name]
        if namesakes:
            return f" Files of that name: {', '.join(namesakes[:_MAX_SUGGESTIONS])}"
        directory = posixpath.dirname(path)
        return did_you_mean(path, [other for other in paths if posixpath.dirname(other) == directory])


def _checked_glob(glob: str) -> str:
    is_costly = (
        len(re.findall(r"\*+", glob)) > _MAX_GLOB_STARS
        or glob.count(",") > _MAX_GLOB_COMMAS
        or re.search(r"[*+?@!]\(|\{[^}]*\.\.", glob)
    )
    if len(glob) > _MAX_PATH_LENGTH or is_costly:
        raise RefusalError("the glob is too intricate; use one like `src/**/*.{ts,vue}`")
    return glob.strip()
