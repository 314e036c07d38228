"""Deciding what happens to each changed file, and which unreadable files a review cannot do without."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from redline import globs
from redline.config.repository import RepositorySettings
from redline.errors import AnalysisError, UnreadableError
from redline.git.change import Change, FileChange
from redline.git.private_paths import PrivatePaths
from redline.git.snapshot import Snapshot, has_binary_name
from redline.i18n import tr, translatable, translated
from redline.program.facts import MODULE_CODE
from redline.program.index import Index
from redline.program.reading import LANGUAGES
from redline.review.authorship import Authorship, is_installed
from redline.secrets.private_files import is_private_file
from redline.syntax.languages import language_of

Treatment = Literal["review", "secrets", "private", "nothing", "failed"]

DELETED = "deleted"
EXCLUDED = translatable("excluded by the settings")

_VIDEO_PACKET_BYTES = 188


class Verdict(Struct, frozen=True):
    treatment: Treatment
    reason: str = ""
    failure: str = ""
    """Why the treatment cannot be complete."""

    @property
    def is_searched_for_secrets(self) -> bool:
        return self.treatment in ("review", "secrets", "private")


class Triage:
    def __init__(
        self,
        change: Change,
        settings: RepositorySettings,
        private: PrivatePaths,
        index: Index,
        base: Snapshot,
    ) -> None:
        """`index` and `base` are the two sides of the whole program, with every changed file."""
        self._change = change
        self._private = private
        self._settings = settings
        self._index = index
        self._base = base
        self._by_policy = Authorship(change.policy)
        self._by_base = Authorship(change.base)

    def verdict(self, file: FileChange) -> Verdict:
        # A file that moves into an excluded place is reviewed one last time.
        if self._is_excluded(file.path) and self._is_excluded(file.old_path or file.path):
            return Verdict("nothing", EXCLUDED)
        try:
            verdict = self._verdict(file)
            return Verdict(verdict.treatment, verdict.reason, self._failure_of_base(file, verdict))
        except AnalysisError as error:
            return Verdict("failed", error.message)

    def is_needed(self, index: Index, path: str) -> bool:
        """Whether a file that the analysis asked for, and could not read, may hide a fault."""
        side = index.snapshot
        if path not in side:
            return True
        if self._is_excluded(path) or index.is_test(path):
            return False
        try:
            start = side.start_of(path)
            if side.entries[path].kind != "file":
                return True
            if language_of(path) == "xml":
                return "<mapper" in start or path.endswith("pom.xml")
            return not _is_video(side, path) and not self._by_policy.not_handwritten(path, start)
        except AnalysisError:
            return True

    def _verdict(self, file: FileChange) -> Verdict:
        head = self._change.head
        if file.status == "deleted":
            return Verdict("nothing", DELETED)
        if head.entries[file.path].kind == "submodule":
            return Verdict("nothing", tr("submodule"))
        if head.entries[file.path].kind == "symlink":
            return self._verdict_on_link(file.path)
        try:
            text = head.text(file.path)
        except UnreadableError as error:
            if has_binary_name(file.path):
                return Verdict("nothing", tr("binary by its name; {reason}", reason=error.message))
            raise
        if text is None:
            return self._verdict_without_text(file)
        if file.path in self._private:
            if is_private_file(file.path) and self._is_program(file):
                return Verdict("failed", tr("is code, but is named like a file of credentials; rename it"))
            return Verdict("private", tr("may hold credentials, so it gets the secrets check alone"))
        reason = self._by_policy.not_handwritten(file.path, text)
        if reason and not self._was_handwritten(file) and not self._is_put_to_use(file):
            return Verdict("secrets", reason)
        return Verdict("review")

    def _verdict_on_link(self, path: str) -> Verdict:
        head = self._change.head
        target = head.resolve(path) or ""
        is_file = target in head and head.entries[target].kind == "file"
        if is_file and language_of(path) in LANGUAGES and language_of(target) not in LANGUAGES:
            return Verdict(
                "failed",
                tr("is a link that makes source code of {target}, which is not analysed", target=target),
            )
        return Verdict("nothing", tr("symbolic link"))

    def _verdict_without_text(self, file: FileChange) -> Verdict:
        encodings = ", ".join(self._settings.encodings)
        if self._was_handwritten(file):
            return Verdict(
                "failed", tr("was text, and is now binary or in none of {encodings}", encodings=encodings)
            )
        may_be_skipped = _is_video(self._change.head, file.path) or self._by_policy.not_handwritten(
            file.path, ""
        )
        if language_of(file.path) is None or (may_be_skipped and not self._is_put_to_use(file)):
            return Verdict("nothing", tr("binary"))
        return Verdict(
            "failed",
            tr("is binary or in none of {encodings}; see the `encodings` setting", encodings=encodings),
        )

    def _failure_of_base(self, file: FileChange, verdict: Verdict) -> str:
        """Without the earlier version, nobody sees what the change removed."""
        is_deleted_code = verdict.reason == DELETED and language_of(file.path) in LANGUAGES
        if file.old_path and (verdict.treatment == "review" or is_deleted_code):
            try:
                self._change.base.text(file.old_path)
            except AnalysisError as error:
                is_compared = isinstance(error, UnreadableError) or language_of(file.old_path) in LANGUAGES
                if is_compared and (not is_deleted_code or self.is_needed(self._base_index, file.old_path)):
                    return of_base(error.message)
        return ""

    def _was_handwritten(self, file: FileChange) -> bool:
        """What an existing file is, the base decides; otherwise a change could hide it."""
        if file.old_path is None:
            return False
        try:
            text = self._change.base.text(file.old_path)
        except UnreadableError as error:
            if has_binary_name(file.old_path) or self._by_base.not_handwritten(file.old_path, ""):
                return False
            raise UnreadableError(of_base(error.message)) from error
        except AnalysisError:
            text = self._change.base.start_of(file.old_path)
        return text is not None and not self._by_base.not_handwritten(file.old_path, text)

    def _is_put_to_use(self, file: FileChange) -> bool:
        """Whether the change gives the file a route, or has production import it.

        Then only the team's earlier word exempts it, and not a name or a header that the change chose.
        """
        change, index, path = self._change, self._index, file.path
        is_own_policy = change.origin == "working tree" and not change.is_scan
        if language_of(path) not in LANGUAGES or is_installed(change.head, path):
            return False
        if (self._by_base if is_own_policy else self._by_policy).is_marked(path) or index.is_test(path):
            return False
        old_path = file.old_path if language_of(file.old_path or "") in LANGUAGES else None
        if entry_points := index.usage.entry_points(path):
            return old_path is None or not entry_points <= self._base_index.usage.entry_points(old_path)
        if change.is_scan or not self._is_imported(index, path):
            return False
        return old_path is None or not self._is_imported(self._base_index, old_path)

    def _is_imported(self, index: Index, path: str) -> bool:
        def is_production(importer: str) -> bool:
            if index.is_test(importer):
                return False
            is_handwritten = not self._by_policy.not_handwritten(importer, index.text(importer))
            return is_handwritten or bool(index.usage.entry_points(importer))

        return index.usage.is_imported(path, is_production)

    def _is_program(self, file: FileChange) -> bool:
        """Settings that are written as a script, such as `.env.js`, declare no function."""
        if not self._is_put_to_use(file):
            return False
        facts = self._index.facts(file.path)
        has_functions = facts is not None and any(each.name != MODULE_CODE for each in facts.functions)
        return has_functions or bool(self._index.usage.entry_points(file.path))

    def _is_excluded(self, path: str) -> bool:
        entry = self._index.snapshot.entries.get(path)
        is_directory = entry is not None and entry.kind == "directory"
        return globs.matches(f"{path}/x" if is_directory else path, self._settings.exclude)

    @cached_property
    def _base_index(self) -> Index:
        return self._index.of(self._base)


def of_base(reason: str) -> str:
    return tr("before the change: {reason}", reason=translated(reason))


def _is_video(side: Snapshot, path: str) -> bool:
    """A `.ts` file may be an MPEG transport stream, each of whose packets starts with the same byte."""
    if not path.lower().endswith((".ts", ".mts")):
        return False
    data = side.read(path)
    # A camera's stream puts four more bytes before each packet.
    starts = (set(data[extra :: _VIDEO_PACKET_BYTES + extra]) for extra in (0, 4))
    return b"\0" in data and {0x47} in starts
