"""The files that are open in the editor, and telling finished code from what is still being typed."""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from pathlib import Path

from redline.errors import AnalysisError
from redline.git.snapshot import Entry, memory_entry
from redline.program.reading import read_facts
from redline.rules.matching import damage_in
from redline.syntax.languages import language_of
from redline.text import decode

_LINE_END = re.compile(r"\r\n|\r|\n")
_STATEMENT_ENDS = (";", ")", "}")
_OPEN_ENDS = ("()", "{}", "(", "[", "{", ":", ",")


class Buffer:
    """One version of an open file. Each edit makes a new one."""

    def __init__(self, uri: str, file: Path, version: int | None, source: str) -> None:
        self.uri = uri
        self.file = file
        self.version = version
        self.source = source

    @cached_property
    def lines(self) -> list[str]:
        """As the protocol counts them."""
        return _LINE_END.split(self.source)

    @property
    def newline(self) -> str:
        found = _LINE_END.search(self.source)
        return found[0] if found else "\n"

    @cached_property
    def text(self) -> str:
        """As a review reads it."""
        document = decode(self._data)
        return document.text if document else self.source

    @cached_property
    def entry(self) -> Entry:
        return memory_entry(self._data)

    @property
    def _data(self) -> bytes:
        # The editor has decoded the file, and UTF-8 is read whatever the `encodings` setting says.
        return self.source.encode(errors="replace")


def is_finished_edit(old: str, new: str) -> bool:
    """Whether it ends a statement or a line. After any other, a name or a call may still be incomplete."""
    start = _equal_start(old, new)
    end = len(new) - _equal_start(old[start:][::-1], new[start:][::-1])
    before = new[:end].rstrip()
    if old.count("\n") != new.count("\n"):
        return not new[start:end].isspace() or not before.endswith(_OPEN_ENDS)
    return before.endswith(_STATEMENT_ENDS) and not before.endswith(_OPEN_ENDS)


def _equal_start(old: str, new: str) -> int:
    """How many characters both begin with."""
    return bisect_left(range(min(len(old), len(new))), True, key=lambda at: old[: at + 1] != new[: at + 1])


@lru_cache(maxsize=32)
def syntax_errors_in(path: str, text: str) -> int:
    language = language_of(path)
    try:
        # Only their front ends parse the expressions of a template, and a mapper.
        if language in ("vue", "xml"):
            return len(read_facts(text, language).damaged_lines)
        return damage_in(path, text)
    except AnalysisError:
        # The review says why it cannot read the file.
        return 0
