"""The files that an overview is about, and how many others it may read."""

from collections.abc import Collection

from redline.checks.program import Program
from redline.git.change import FileChange
from redline.program.files import LANGUAGES
from redline.review.stages import Prepared
from redline.secrets.private_files import is_private_file
from redline.syntax.languages import language_of

# These keep the overview near a tenth of a review's time, however widely the changed code is used.
_FILES_TO_READ = 12
_MORE_FOR_EACH_CHANGED_FILE = 2
_FILES_TO_SEARCH = 50


class Edits:
    def __init__(self, prepared: Prepared, head: Program, base: Program) -> None:
        self.head, self.base = head, base
        self.secrets = prepared.secrets
        known = {*head.paths, *base.paths}
        self.tests: list[str] = []
        """Also those that are excluded from the review."""
        self.files: list[FileChange] = []
        for file in prepared.change.files:
            index = (base if file.status == "deleted" else head).index
            if file.path not in index.snapshot or any(map(is_private_file, (file.path, file.old_path or ""))):
                continue
            if index.is_test(file.path):
                self.tests.append(file.path)
            elif file.path in known:
                self.files.append(file)
        self.paths = list(
            dict.fromkeys(path for file in self.files for path in (file.path, file.old_path) if path)
        )
        self.code_paths = [
            path for path in self.paths if language_of(path) in LANGUAGES and language_of(path) != "xml"
        ]
        self.is_partial = False
        self._read = set(self.paths)
        self._searched: set[str] = set()
        self._most = _FILES_TO_READ + (1 + _MORE_FOR_EACH_CHANGED_FILE) * len(self.paths)

    def may_read(self, paths: Collection[str]) -> bool:
        """Takes them from the allowance. If they exceed it, the overview is partial."""
        new = set(paths) - self._read
        if len(self._read) + len(new) > self._most:
            self.is_partial = True
            return False
        self._read |= new
        return True

    def may_search(self, paths: Collection[str]) -> bool:
        """As `may_read`, for what a search for callers turns out to need beyond its estimate."""
        searched = self._searched | (set(paths) - self._read)
        if len(searched) > _FILES_TO_SEARCH:
            self.is_partial = True
            return False
        self._searched = searched
        return True
