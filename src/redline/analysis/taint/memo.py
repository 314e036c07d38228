"""Summaries on disk. One is used only if its function, and the answer to all that it asked, are unchanged."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from typing import Any

from msgspec import Raw, Struct, msgpack

from redline.analysis.taint.project import QUERIES, Project, function_of, path_of
from redline.analysis.taint.summary import BOTTOM, Question, Summary
from redline.cache import code_version, digest
from redline.program import ir
from redline.program.facts import CONSTRUCTOR

# A constant that is too large, or no text, only keeps a summary from being stored.
_UNENCODABLE = (OverflowError, UnicodeError, RecursionError)


class _Use(Struct, frozen=True, array_like=True):
    """A question about the project, or else for a callee's summary, with a digest of its answer."""

    answer: bytes
    query: str = ""
    arguments: tuple[str | int | ir.TypeName, ...] = ()
    question: Question | None = None


class _Entry(Struct, frozen=True, array_like=True):
    uses: list[_Use]
    summary: Raw


_ENTRIES, _SUMMARIES, _DIGESTS = (
    msgpack.Decoder(_Entry),
    msgpack.Decoder(Summary),
    msgpack.Decoder(dict[str, str]),
)


class Memo:
    def __init__(
        self, project: Project, summary_of: Callable[[Question], Summary], head: "Memo | None" = None
    ) -> None:
        """The base side is given the `head`, which has just solved most of what the base will ask."""
        self._head = head
        self._project = project
        self._summary_of = summary_of
        self._cache = project.index.cache("summaries")
        self._unsaved: dict[str, bytes] = {}
        self._texts: dict[str, dict[str, str]] = {}
        self._answers: dict[Any, _Use] = {}
        self._digests: dict[Question, tuple[Summary, bytes]] = {}

    def recall(self, question: Question) -> Summary | None:
        """It asks in the order in which solving asked, so a run takes the same course with or without it."""
        with suppress(LookupError, *_UNENCODABLE):
            key = self._key(question) if self._cache.is_on else ""
            stored = key and ((self._head and self._head._unsaved.get(key)) or self._cache.get(key))
            entry = _ENTRIES.decode(stored) if stored else None
            if entry and all(
                self._use(use.question or (use.query, use.arguments)).answer == use.answer
                for use in entry.uses
            ):
                summary = _SUMMARIES.decode(entry.summary)
                self._digests[question] = summary, _digest(bytes(entry.summary))
                return summary
        return None

    def remember(self, question: Question, asked: dict[Any, Summary | None], summary: Summary) -> None:
        with suppress(*_UNENCODABLE):
            if self._cache.is_on:
                encoded = msgpack.encode(summary)
                self._digests[question] = summary, _digest(encoded)
                uses = [self._use(each, answer) for each, answer in asked.items()]
                self._unsaved[self._key(question)] = msgpack.encode(_Entry(uses, Raw(encoded)))

    def save(self) -> None:
        self._cache.put_many(self._unsaved)
        self._unsaved = {}

    def _use(self, asked: Any, summary: Summary | None = None) -> _Use:
        if isinstance(asked, Question):
            summary = summary or self._summary_of(asked)
            if self._digests.get(asked, (None,))[0] is not summary:
                self._digests[asked] = summary, b"" if summary is BOTTOM else _digest(msgpack.encode(summary))
            return _Use(self._digests[asked][1], question=asked)
        if asked not in self._answers:
            query, arguments = asked
            self._answers[asked] = _Use(
                _digest(msgpack.encode(QUERIES[query](self._project, *arguments))), query, arguments
            )
        return self._answers[asked]

    def _key(self, question: Question) -> str:
        text = self._text_digests(path_of(question.routine))[function_of(question.routine)]
        return digest(self._version, text, msgpack.encode(question))

    def _text_digests(self, path: str) -> dict[str, str]:
        """Of each function and initialiser. They are kept too, which spares reading the file."""
        if path not in self._texts:
            project = self._project
            key = digest(self._version, path, project.index.snapshot.entries[path].content_id)
            if stored := self._cache.get(key):
                self._texts[path] = _DIGESTS.decode(stored)
                return self._texts[path]
            names = [*map(project.name_of, project.resolver.functions_in(path)), *project.variables_in(path)]
            self._texts[path] = {name: self._text_digest(name, key) for name in names}
            self._unsaved[key] = msgpack.encode(self._texts[path])
        return self._texts[path]

    def _text_digest(self, name: str, whole_file: str) -> str:
        declared = self._project.code(name)[0]
        # How a module's code or a template reads depends on the rest of its file.
        if declared.name.startswith("<") and declared.name != CONSTRUCTOR:
            return whole_file
        is_variable = "initialiser" in declared.function.modifiers
        return whole_file if is_variable else digest(self._project.text_of(declared))

    @cached_property
    def _version(self) -> str:
        code = code_version("analysis/taint", "program", "syntax", "secrets")
        return digest(
            code, msgpack.encode(self._project.library.team_files), *self._project.index.snapshot.encodings
        )


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=10).digest()
