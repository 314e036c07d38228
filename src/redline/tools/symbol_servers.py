"""Putting the symbol tools' questions to the operator's language servers."""

import atexit
import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from redline.config.tools import LanguageServerSettings
from redline.errors import RedlineError
from redline.syntax.languages import language_named, language_of
from redline.text import split_lines
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.language_server import LanguageServer
from redline.tools.language_server import Location as Position

if TYPE_CHECKING:
    from redline.program.symbols import Location

__all__ = ["Position", "SymbolServers", "close_servers", "position_of"]

_MAX_RUNNING = 4
_MAX_STARTING_POINTS = 20


class _Running(Struct, frozen=True):
    server: LanguageServer
    in_use: threading.Lock


_pool_lock = threading.Lock()


class SymbolServers:
    def __init__(self, context: ToolContext, files: VisibleFiles) -> None:
        self._context = context
        self._files = files
        self._by_language: dict[str | None, LanguageServerSettings] = {}
        for label, settings in context.settings.tools.language_servers.items():
            for name in settings.languages or (label,):
                if (language := language_named(name)) is None:
                    raise RedlineError(
                        f"`tools.language_servers.{label}`: `{name}` is no language that Redline knows"
                    )
                self._by_language[language] = settings
        if "typescript" in self._by_language:
            self._by_language.setdefault("tsx", self._by_language["typescript"])

    def serves(self, path: str) -> bool:
        return language_of(path) in self._by_language

    def starting_points(self, word: str, known: Sequence["Location"], is_qualified: bool) -> list[Position]:
        """A server answers for a position, not a name: the index's definitions, or else mentions."""
        places = {(place.path, place.line): place.end_line for place in known if self.serves(place.path)}
        starts = [
            position_of(self._files, word, path, range(line, end_line + 1))
            for (path, line), end_line in places.items()
        ]
        if not starts and not (known and is_qualified):
            paths = [path for path in self._files.below() if self.serves(path)]
            mentioning = [path for path, text in self._files.texts(paths, []) if word in text]
            lines = ((path, n) for path in mentioning for n in range(1, len(self._files.lines(path)) + 1))
            mentions = (position_of(self._files, word, path, [line]) for path, line in lines)
            starts = list(islice(filter(None, mentions), _MAX_STARTING_POINTS))
        return [start for start in starts if start]

    def ask(
        self, relation: Literal["definitions", "references"], starts: Iterable[Position]
    ) -> list[Position]:
        found: set[Position] = set()
        snapshot = None
        for start in starts:
            snapshot = snapshot or self._files.public()
            running = self._running(self._by_language[language_of(start.path)])
            with running.in_use:
                running.server.update(snapshot)
                ask = running.server.definitions if relation == "definitions" else running.server.references
                found.update(ask(start.path, start.line, start.column))
        return sorted(found)

    def _running(self, settings: LanguageServerSettings) -> _Running:
        """Servers take seconds to start, so the latest few are kept for the life of the process."""
        key = repr((self._context.caller.tenant, self._context.workspace.root, settings))
        with _pool_lock:
            pool = _pool()
            known = pool.pop(key, None)
            pool[key] = known or _Running(
                LanguageServer(
                    settings.command,
                    self._files.public(),
                    settings.timeout_seconds,
                    settings.initialization_options,
                ),
                threading.Lock(),
            )
            if len(pool) > _MAX_RUNNING:
                pool.pop(next(iter(pool))).server.close()
            return pool[key]


def position_of(files: VisibleFiles, word: str, path: str, lines: Iterable[int]) -> Position | None:
    """The first place on these lines where `word` stands outside any secret."""
    whole_word = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    shown = files.lines(path)
    for line in lines:
        if line <= len(shown) and whole_word.search(shown[line - 1]):
            # A mask shifts the columns, and the server reads the real text.
            match = whole_word.search(split_lines(files.snapshot.text(path) or "")[line - 1])
            if match:
                return Position(path, line, match.start())
    return None


def close_servers() -> None:
    with _pool_lock:
        while _pool():
            _pool().popitem()[1].server.close()


@cache
def _pool() -> dict[str, _Running]:
    atexit.register(close_servers)
    return {}
