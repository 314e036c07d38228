"""The files that a model may see. All that it is shown is read here, so it is masked and never private."""

import mimetypes
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TypeVar

from redline import globs
from redline.crashes import record_crash
from redline.errors import AnalysisError
from redline.git.change import FileChange
from redline.git.private_paths import PrivatePaths
from redline.git.snapshot import Snapshot
from redline.program.reading import LANGUAGES
from redline.program.symbols import shared_directories
from redline.review.authorship import MINIFIED_PATH, is_vendored
from redline.review.model.listing import Listing, Place
from redline.review.model.words import whole_word
from redline.review.stages import Prepared
from redline.review.triage import DELETED
from redline.syntax.languages import is_auxiliary_path, is_test_path, language_of
from redline.text import split_lines

Given = TypeVar("Given")
Found = TypeVar("Found")

SETTINGS_LANGUAGES = ("yaml", "properties", "toml", "json")
# A language without a name has no table of words, so this many of its files are read.
_MAX_UNINDEXED_FILES = 200
_MAX_NEIGHBOURS = 100
_MAX_MENTIONS_IN_A_FILE = 40
_MAX_CONTEXT_BYTES = 300_000


class Sources:
    def __init__(self, prepared: Prepared) -> None:
        self.prepared = prepared
        # An index of its own: a file that cannot be read for context does not make the review incomplete.
        self.index = prepared.index.of(prepared.index.snapshot)
        self.is_test = prepared.index.is_test
        self.crashes: list[str] = []
        self.mask = prepared.secrets.mask
        deleted = [file for file in prepared.change.files if prepared.coverage[file.path].reason == DELETED]
        self._changes = {file.path: file for file in (*(each.change for each in prepared.files), *deleted)}
        self._listings: dict[str, Listing | None] = {}
        self._containing: dict[tuple[object, ...], list[str]] = {}
        self._small_sources: dict[str, bool] = {}
        self._readable = {file.path: True for file in prepared.files}

    @cached_property
    def changed(self) -> list[Listing]:
        """The files under review that have edits, production code first."""
        paths = [file.path for file in self.prepared.files if file.change.hunks]
        self.index.prefetch(paths)
        return list(
            filter(None, map(self.listing, sorted(paths, key=lambda path: (self.is_test(path), path))))
        )

    @cached_property
    def deleted(self) -> list[Listing]:
        paths = [path for path, file in self._changes.items() if file.status == "deleted"]
        return list(filter(None, map(self.listing, paths)))

    def is_readable(self, path: str) -> bool:
        if path not in self._readable:
            is_foreign = is_vendored(path) or MINIFIED_PATH.search(path)
            is_excluded = globs.matches(path, self.prepared.settings.exclude)
            self._readable[path] = not (is_foreign or is_excluded or self._is_private(path))
        return self._readable[path]

    def is_peripheral(self, path: str) -> bool:
        """A test or an example. It goes by the name alone, which is enough to rank context."""
        return is_test_path(path) or is_auxiliary_path(path)

    def guarded(
        self, find: Callable[[Given], Iterable[Found]], given: Given, most: int | None = None
    ) -> list[Found]:
        """A fault in finding context or leads costs only those, and is told in a note."""
        found: list[Found] = []
        try:
            found.extend(islice(find(given), most))
        except Exception as error:
            record_crash(error)
            self.crashes.append(f"{type(error).__name__}: {error}")
        return found

    def listing(self, path: str) -> Listing | None:
        """None for a file that is absent, empty, not text, or not for a model's eyes."""
        if path not in self._listings:
            listing = self._read(path, self._changes.get(path)) if self.is_readable(path) else None
            self._listings[path] = listing if listing and (listing.lines or listing.old_lines) else None
        return self._listings[path]

    def listing_before(self, path: str) -> Listing | None:
        """A file as the base has it, under its new name or its old one."""
        old_path = self._changes[path].old_path if path in self._changes else path
        if not old_path or not self.is_readable(path) or self._is_private(old_path):
            return None
        lines = self._lines(self.prepared.change.base, old_path)
        return Listing(old_path, lines, lambda: None) if lines else None

    def place(self, path: str, line: int, removed_line: int | None = None) -> Place | None:
        listing = self.listing(path)
        if listing is None:
            return None
        return Place(
            listing, (listing.removed_row(removed_line) if removed_line else None) or listing.row_at(line)
        )

    def paths_named(self, written: str) -> list[str]:
        """The readable files that a model may mean by a path or its end, the changed ones first."""
        name = posixpath.normpath(written.strip().strip("`'\"").replace("\\", "/"))
        known = self._paths_by_name.get(posixpath.basename(name), [])
        found = [path for path in known if path == name] or [
            path for path in known if path.endswith(f"/{name.lstrip('/')}") or name.endswith(f"/{path}")
        ]
        return sorted(filter(self.is_readable, found), key=lambda path: (path not in self._changes, path))

    def containing(self, words: Sequence[str], near: str, in_settings: bool = False) -> list[str]:
        """The source files that may hold all of these words, the nearest to the file `near` first.

        Of very many, only the hundreds that lie nearest by their paths.
        """
        paths = self.all_containing(words, near, in_settings)
        at = bisect_left(paths, near)
        return self.nearest(
            paths[max(0, at - _MAX_NEIGHBOURS) : at + _MAX_NEIGHBOURS]
            if len(paths) > 2 * _MAX_NEIGHBOURS
            else paths,
            near,
        )

    def all_containing(self, words: Sequence[str], near: str, in_settings: bool = False) -> list[str]:
        """As `containing`, in the order of their paths, and with those that may not be read."""
        language = language_of(near)
        extension = "" if language else posixpath.splitext(near)[1]
        key = (*words, language, extension, in_settings)
        if key not in self._containing:
            languages = (*LANGUAGES, *filter(None, [language]), *(SETTINGS_LANGUAGES if in_settings else ()))
            paths = self.index.mentioning(*words, languages=languages)
            if extension:
                alike = self.nearest(self._paths_by_extension.get(extension, ()), near)[:_MAX_UNINDEXED_FILES]
                paths += [path for path in alike if all(self.may_hold(path, word) for word in words)]
            self._containing[key] = sorted(paths)
        return self._containing[key]

    def is_small_source(self, path: str) -> bool:
        """Worth parsing and masking on a guess, as a bundle or a table of data is not."""
        if path not in self._small_sources:
            self._small_sources[path] = path in self._changes
            with suppress(AnalysisError, KeyError):
                self._small_sources[path] |= len(self.index.snapshot.read(path)) <= _MAX_CONTEXT_BYTES
        return self._small_sources[path]

    def count_containing(self, word: str) -> int:
        """How common a word is in the languages that have a front end."""
        return len(self.index.mentioning(word))

    def mentions(self, word: str, paths: Iterable[str]) -> Iterator[Place]:
        pattern = whole_word(word)
        for listing in filter(None, map(self.listing, filter(self.is_small_source, paths))):
            yield from islice(lines_matching(listing, pattern), _MAX_MENTIONS_IN_A_FILE)

    def may_hold(self, path: str, *texts: str) -> bool:
        """Whether any of the texts may be in a file. It spares most files their decoding and masking."""
        snapshot = self.index.snapshot
        if path not in snapshot or path in self._listings:
            return True
        with suppress(AnalysisError):
            data = snapshot.read(path)
            return any(spelling in data for spelling in _spellings(texts, snapshot.encodings))
        return False

    def text_files(self, near: str) -> list[str]:
        return self.nearest((path for path in self.index.snapshot.entries if _may_be_text(path)), near)

    def nearest(self, paths: Iterable[str], near: str) -> list[str]:
        """The readable ones: production code before tests, and the closer the sooner."""

        def distance(path: str) -> tuple[bool, bool, int, int, str]:
            return (
                path != near,
                self.is_peripheral(path),
                -shared_directories(path, near),
                path.count("/"),
                path,
            )

        return sorted(filter(self.is_readable, paths), key=distance)

    @cached_property
    def _private(self) -> list[PrivatePaths]:
        sides = (self.prepared.change.policy, self.prepared.change.base, self.index.snapshot)
        return [PrivatePaths(side, self.prepared.environment.unreadable) for side in sides]

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in dict.fromkeys([*self.index.snapshot.entries, *self._changes]):
            paths.setdefault(posixpath.basename(path), []).append(path)
        return paths

    @cached_property
    def _paths_by_extension(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self.index.snapshot.entries:
            paths.setdefault(posixpath.splitext(path)[1], []).append(path)
        return paths

    def _is_private(self, path: str) -> bool:
        return any(path in private for private in self._private)

    def _read(self, path: str, change: FileChange | None) -> Listing:
        old_lines: list[str] = []
        if change and change.old_path and any(hunk.old_count for hunk in change.hunks):
            old_lines = self._lines(self.prepared.change.base, change.old_path)
        lines = self._lines(self.index.snapshot, path)
        return Listing(path, lines, partial(self.index.facts, path), change, old_lines)

    def _lines(self, snapshot: Snapshot, path: str) -> list[str]:
        try:
            return split_lines(self.mask(snapshot.text(path) or "", path))
        except AnalysisError:
            # A file under review has already failed for this reason, and any other is only context.
            return []


def lines_matching(listing: Listing, pattern: re.Pattern[str]) -> Iterator[Place]:
    text = listing.text
    line, position = 1, 0
    while found := pattern.search(text, position):
        line += text.count("\n", position, found.start())
        yield Place(listing, listing.row_at(line))
        position = text.find("\n", found.start()) + 1
        line += 1
        if not position:
            return


@lru_cache(maxsize=64)
def _spellings(texts: tuple[str, ...], encodings: tuple[str, ...]) -> set[bytes]:
    every = (*encodings, "utf_16_le", "utf_16_be")
    return {text.encode(encoding, errors="replace") for text in texts for encoding in every}


def _may_be_text(path: str) -> bool:
    kind = None if language_of(path) else mimetypes.guess_type(path)[0]
    return kind is None or not kind.startswith(("image/", "audio/", "video/", "font/"))
