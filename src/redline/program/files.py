"""The facts and words of a snapshot's files. Nothing is parsed until somebody asks for it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec import Struct, msgpack

from redline.cache import Cache, code_version, digest
from redline.errors import AnalysisError
from redline.git.snapshot import Snapshot
from redline.i18n import translatable
from redline.parallel import map_on_cores
from redline.program.facts import FileFacts
from redline.program.memory import Memory
from redline.program.unmasking import with_code_restored, without_masked_values
from redline.program.words import WordTable, hash_words, words_in
from redline.regexes import lazy_regex
from redline.secrets import KnownSecrets, mask_keeping_offsets
from redline.syntax.bundles import is_large_bundle
from redline.syntax.languages import language_of
from redline.syntax.parsing import MAX_NESTING
from redline.text import read_text

LANGUAGES = ("java", "xml", "python", "typescript", "tsx", "javascript", "vue", "go")
"""Those with a front end."""
NOT_TEXT = translatable("is not text in any of the configured encodings")

# Whatever walks a body takes several frames for each level of nesting.
_RECURSION_LIMIT = 25 * MAX_NESTING
_FILES_HASHED_PER_CORE = 300
_MOST_OUTDATED = 0.25
_OFFERED = lazy_regex(r"(?:window|globalThis|(?:Array|String|Set|Map)\.prototype)\.[\w$]++(?= ?=[^=])")
"""What a bundle gives to all other scripts. No search finds it by another word."""


class _Built(Struct, frozen=True):
    encoded: bytes
    may_be_stored: bool


class Files(ABC):
    def __init__(
        self,
        snapshot: Snapshot,
        cache_directory: Path | None = None,
        secrets: KnownSecrets | None = None,
        memory: Memory | None = None,
    ) -> None:
        """Facts hold no secret: neither a file's own, nor one of `secrets`.

        `memory` is that of an earlier index, which is no longer in use. It has its own cache directory.
        """
        self.snapshot = snapshot
        self.failures: dict[str, str] = {}
        """Why each file that was asked for, or searched, could not be read or analysed."""
        self._memory = memory or Memory(cache_directory)
        self._memory.start(secrets)
        self._facts: dict[str, FileFacts | None] = {}
        self._templates: set[str] = set()
        self._word_tables: dict[str, WordTable] = {}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))

    def of(self, snapshot: Snapshot) -> Self:
        """The index of another snapshot, sharing what is known about equal files."""
        other = type(self)(snapshot)
        other._memory = self._memory
        return other

    def without(self, paths: Collection[str]) -> Self:
        """The index of the other files, with the failures so far."""
        other = self.of(self.snapshot.hiding(paths))
        other.failures = {path: reason for path, reason in self.failures.items() if path not in paths}
        return other

    @cached_property
    def links(self) -> dict[str, str]:
        """The target of each symbolic link that stays inside the snapshot."""
        links = {}
        for path in [path for path, entry in self.snapshot.entries.items() if entry.kind == "symlink"]:
            try:
                if target := self.snapshot.resolve(path):
                    links[path] = target
            except AnalysisError as error:
                self.failures[path] = error.message
        return links

    def cache(self, name: str) -> Cache:
        """Where an analysis keeps what it computed, beside the facts."""
        return self._memory.caches.setdefault(name, Cache(self._memory.directory, name))

    def text(self, path: str) -> str:
        """A file's unmasked text. Empty for one that is absent, or that thereby joins `failures`."""
        try:
            return self._text(path)
        except AnalysisError as error:
            self.failures[path] = error.message
            return ""

    def lines(self, path: str) -> Iterator[str]:
        """As `Snapshot.lines`. None for an absent file; they end early for one that joins `failures`."""
        try:
            yield from self.snapshot.lines(path) if path in self.snapshot else ()
        except AnalysisError as error:
            self.failures[path] = error.message

    @abstractmethod
    def is_test(self, path: str) -> bool:
        """Whether a file is test code: named so, with no route of its own, and not imported by production."""

    def facts(self, path: str) -> FileFacts | None:
        """None for a file that is absent, has no front end, is a template, or is among `failures`."""
        if path not in self._facts:
            key = self._facts_key(path)
            if key is not None and key not in self._memory.facts:
                self.prefetch([path])
            outcome = self._memory.outcome(key) if key is not None else None
            if isinstance(outcome, str):
                self.failures[path], outcome = outcome, None
            elif outcome and outcome.damaged_lines and self._has_template_syntax(path, outcome):
                self._templates.add(path)
                outcome = None
            self._facts[path] = outcome
        return self._facts[path]

    def is_template(self, path: str) -> bool:
        """Whether it is a code generator's template that is only named like source. It has no facts."""
        return self.facts(path) is None and path in self._templates

    def prefetch(self, paths: Iterable[str]) -> None:
        """Loads or builds the facts of many files at once, on all cores."""
        known = self._memory.facts
        keys = {self._facts_key(path): path for path in paths if path not in self._facts}
        missing = {key: path for key, path in keys.items() if key is not None and key not in known}
        if missing:
            known |= self._memory.stored_facts.get_many(missing)
            self._build({key: path for key, path in missing.items() if key not in known})

    def prefetch_words(self, paths: Iterable[str]) -> None:
        """Prepares searches in the languages of these files, so that forked workers do not each do so."""
        self._tables(sorted(set(LANGUAGES).intersection(map(language_of, paths))))

    def library_facts(self, source: Path, language: str) -> FileFacts | None:
        """Those of one of Redline's own files."""
        key, known = f"{self._version} {language} library", self._memory.facts
        if key not in known and (stored := self._memory.stored_facts.get(key)):
            known[key] = self._memory.decoder.decode(stored)
        elif key not in known:
            known[key] = self._read(read_text(source), language)
            self._memory.stored_facts.put(key, msgpack.encode(known[key]))
        return facts if isinstance(facts := known[key], FileFacts) else None

    def paths_in(self, *languages: str) -> list[str]:
        """Every file in these languages."""
        return [path for language in languages for path in self._paths_by_language.get(language, ())]

    def mentioning(
        self, *words: str, languages: Sequence[str] = (), among: Collection[str] | None = None
    ) -> list[str]:
        """The source files that contain all of these identifiers; perhaps a few more, never fewer."""
        wanted = words_in(" ".join(words))
        return sorted(path for table in self._tables(languages) for path in table.mentioning(wanted, among))

    def mentioning_any(
        self, words: Iterable[str], languages: Sequence[str] = (), among: Collection[str] | None = None
    ) -> list[str]:
        """As `mentioning`, for files that contain at least one of the identifiers."""
        tables = self._tables(languages)
        return sorted(
            {path for word in words for table in tables for path in table.mentioning(words_in(word), among)}
        )

    def words_among(self, words: Collection[str]) -> set[str]:
        """Those that some source file contains; perhaps a few more. For asking about hundreds at once."""
        return {word for table in self._tables(()) for word in table.words_among(words)}

    def declaring(self, name: str, languages: Sequence[str] = ()) -> list[str]:
        """The source files in which a keyword such as `class` or `def` stands before `name`."""
        return sorted(path for table in self._tables(languages) for path in table.declaring(name))

    def extending(self, name: str, languages: Sequence[str] = ()) -> list[str]:
        """The source files that may have `name` among the supertypes of a class."""
        return sorted(path for table in self._tables(languages) for path in table.extending(name))

    def in_packages(self, names: Iterable[str], among: Collection[str]) -> list[str]:
        """Those of the Java files `among` that may be in one of these packages."""
        table = self._tables(("java",))[0]
        found = [table.in_package(name) for name in (*names, "")]
        return [path for path in among if any(path in each for each in found)]

    def renaming(self, name: str, languages: Sequence[str] = ()) -> list[str]:
        """The source files that may import or export `name` under another name."""
        return sorted(path for table in self._tables(languages) for path in table.renaming(name))

    @abstractmethod
    def _read(self, text: str, language: str) -> FileFacts: ...

    @cached_property
    def _version(self) -> str:
        return digest(code_version("program", "syntax", "secrets"), *self.snapshot.encodings)[:12]

    @cached_property
    def _paths_by_language(self) -> dict[str | None, list[str]]:
        paths: dict[str | None, list[str]] = {}
        for path, entry in self.snapshot.entries.items():
            if entry.kind == "file":
                paths.setdefault(language_of(path), []).append(path)
            elif entry.kind == "directory":
                self.failures[path] = translatable("is a directory that cannot be listed")
        return paths

    def _text(self, path: str) -> str:
        text = self.snapshot.text(path)
        if text is None and path in self.snapshot and self.snapshot.entries[path].kind == "file":
            raise AnalysisError(NOT_TEXT)
        return text or ""

    def _has_template_syntax(self, path: str, facts: FileFacts) -> bool:
        from redline.syntax.code_templates import is_code_template

        return is_code_template(path, self.text(path), facts.damaged_lines)

    def _facts_key(self, path: str) -> str | None:
        entry = self.snapshot.entries.get(path)
        language = language_of(path)
        if entry is None or entry.kind != "file" or language not in LANGUAGES:
            return None
        return f"{self._version} {language} {entry.content_id}"

    def _build(self, paths_by_key: dict[str, str]) -> None:
        texts: dict[str, str] = {}
        for key, path in paths_by_key.items():
            try:
                texts[key] = self._text(path)
            except AnalysisError as error:
                self._memory.facts[key] = error.message

        def analyse(key: str) -> _Built:
            path = paths_by_key[key]
            masked = own = mask_keeping_offsets(texts[key], path, self.snapshot.secrets(path))
            if (known := self._memory.secrets) and known.occur_in(own):
                masked = mask_keeping_offsets(
                    texts[key], path, known.find(texts[key], path, self.snapshot.secrets(path))
                )
            try:
                language = language_of(path) or ""
                shown = with_code_restored(texts[key], masked, language)
                outcome: FileFacts | str = self._read(shown, language)
                if masked != texts[key]:
                    outcome = without_masked_values(outcome, shown.encode())
            except AnalysisError as error:
                outcome = error.message
            # Kept here too, so that work done in this process is not decoded again.
            self._memory.facts[key] = outcome
            # What other files hold is no part of the key, and nor is the language that a failure is told in.
            return _Built(
                msgpack.encode(outcome), may_be_stored=masked == own and not isinstance(outcome, str)
            )

        built = dict(zip(texts, map_on_cores(analyse, list(texts)), strict=True))
        for key, each in built.items():
            self._memory.facts.setdefault(key, each.encoded)
        lasting = {key: each.encoded for key, each in built.items() if each.may_be_stored}
        self._memory.provisional |= paths_by_key.keys() - lasting.keys()
        self._memory.store(self._memory.stored_facts, lasting)

    def _tables(self, languages: Sequence[str]) -> list[WordTable]:
        languages = languages or LANGUAGES
        for language in languages:
            if language not in self._word_tables:
                self._word_tables[language] = self._word_table(language)
        return [self._word_tables[language] for language in dict.fromkeys(languages)]

    def _word_table(self, language: str) -> WordTable:
        """That of an earlier snapshot with the differences laid over it, while those are few."""
        entries, tables = self.snapshot.entries, self._memory.word_tables
        contents = {path: entries[path].content_id for path in self.paths_in(language)}
        if earlier := tables.get((self._version, language)):
            table, known = earlier
            new = [path for path, content_id in contents.items() if known.get(path) != content_id]
            outdated = (known.keys() - contents.keys()).union(new)
            if len(outdated) <= len(contents) * _MOST_OUTDATED:
                return table.updated(outdated, self._hashes(new))
        hashes = self._hashes(list(contents))
        table = WordTable(hashes)
        tables[self._version, language] = table, {path: contents[path] for path in hashes}
        return table

    def _hashes(self, paths: list[str]) -> dict[str, bytes]:
        known = self._memory.words
        keys = {path: f"{self._version} {self.snapshot.entries[path].content_id}" for path in paths}
        known |= self._memory.stored_words.get_many(key for key in keys.values() if key not in known)
        missing = {key: path for path, key in keys.items() if key not in known}
        hashes = map_on_cores(self._hash_file, list(missing.values()), _FILES_HASHED_PER_CORE)
        outcomes = dict(zip(missing, hashes, strict=True))
        built = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, bytes)}
        for path, key in keys.items() if len(built) < len(outcomes) else ():
            # Any search could have found the file.
            if isinstance(reason := outcomes.get(key), str):
                self.failures[path] = reason
        self._memory.store(self._memory.stored_words, built)
        known |= built
        return {path: known[key] for path, key in keys.items() if key in known}

    def _hash_file(self, path: str) -> bytes | str:
        """A string says why the file cannot be read."""
        try:
            text = self._text(path)
        except AnalysisError as error:
            return error.message
        return hash_words(" ".join(_OFFERED.findall(text)) if is_large_bundle(path, text) else text)
