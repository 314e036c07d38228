"""A text in which secrets are sought."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal

from redline.lock_files import is_lock_file
from redline.secrets.knowledge import cue_finder, labels, mention_cues, regex
from redline.secrets.literals import Literals, is_program

Syntax = Literal["code", "settings", "free"]
"""Where an unquoted value is an expression, where it is a literal, and where it may be either."""

_CODE = r"""(?ix) \.(?:
    java|kts?|scala|groovy|gradle|pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|swift|cs|dart|lua
    |[ch]|cc|[ch]pp|cxx|m|sql|json[5c]?|ipynb|toml|tf|tfvars|hcl|xml|html?|jsp|s?css|less|proto|graphql ) $"""
_SETTINGS = r"""(?ix) (?: \.(?:ya?ml|properties|env|ini|cfg|conf|cnf|(?:ba|z)?sh|bat|cmd|service)
    | (?:^|/)(?:\.env[^/]*|[^/]*dockerfile[^/]*|makefile|credentials|\.[a-z]+rc|\.s3cfg) )
    (?:\.(?:example|sample|template|dist|bak|local|j2))? $"""
_TRANSLATIONS = r"""(?ix) (?:^|/) (?: (?:i18n|l10n|locales?|langs?|languages|translations?)/
    | [\w-]*(?:messages|labels|strings)[\w-]*\.(?:properties|xml|json|ya?ml)$
    | (?:en|zh|de|fr|es|ja|ko|ru|pt)(?:[-_][a-z]{2,4})?\.\w+$ ) | \.(?:po|resx|arb|xlf)$"""
_DIFF_HEADER = r"(?m)^\+\+\+ ([^\t\n]+)"

_REACH = 800
_LONG_STRING = r"""(?s)("{3}|'{3}).*?(?:\1|\Z)"""
_MODULE_PREAMBLE = r"(?:\s|#[^\n]*+)*+[rRuU]?"
# A colon with a quote before it is a dictionary's, whose value is no docstring.
_BLOCK_OPENING = r"""[^"']:[ \t]*+(?:#[^\n]*+)?\n\s*+[rRuU]?\Z"""


def is_translation(path: str) -> bool:
    return regex(_TRANSLATIONS).search(path) is not None


class Source:
    """A text with the views of it that make searching cheap. All views share the text's offsets."""

    def __init__(self, text: str, path: str) -> None:
        self._headers = list(regex(_DIFF_HEADER).finditer(text)) if not path and "+++ " in text else []
        if not path and "@@ -" in text:
            # Without its first column, a diff reads as the files in it do.
            text = regex(r"(?m)^[+-](?!----[A-Z])").sub(" ", text)
        self.text = text
        self.path = path
        self.is_program = is_program(path)
        self.narrow = text.encode("ascii", "replace")
        lowered = self.narrow.lower()
        self.lowered = lowered.decode()
        self.cues: dict[str, list[int]] = {}
        """Where each cue of the data files starts. Patterns run only there."""
        cues, finder = cue_finder()
        for number, start, _ in finder.find_matches_as_indexes(lowered, overlapping=True):
            self.cues.setdefault(cues[number], []).append(start)
        if not text.isascii():
            for label in labels():
                # One character is found many times faster than two.
                if label[-1] in text and label in text:
                    self.cues[label] = [found.start() for found in regex(label).finditer(text)]

    def lines_at(self, offsets: Iterable[int], count: int = 1) -> Iterator[tuple[int, int]]:
        """Spans, without overlap, that hold the line of each offset and `count - 1` more.

        Of a very long line they hold the part around the offset.
        """
        text = self.text
        start = end = -1
        for offset in sorted(offsets):
            if offset > end:
                if end >= 0:
                    yield start, end
                first = max(0, end, offset - _REACH)
                start = text.rfind("\n", first, offset) + 1 or first
            if offset + _REACH > end:
                last = offset - 1
                for _ in range(count):
                    last = text.find("\n", last + 1, offset + 2 * _REACH)
                    if last < 0:
                        rest = regex(r"[\w+/=.~-]*").match(text, max(end, offset + 2 * _REACH))
                        last = rest.end() if rest else len(text)
                        break
                end = max(end, last)
        if end >= 0:
            yield start, end

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    @cached_property
    def mentions(self) -> list[int]:
        """Where a credential or its use is spoken of, in order."""
        return sorted(offset for cue in mention_cues().intersection(self.cues) for offset in self.cues[cue])

    @cached_property
    def literals(self) -> Literals:
        return Literals(self.text, self.path)

    def is_code(self, start: int, end: int) -> bool:
        """Whether this is part of a program, and not within one string or comment."""
        return self.is_program and not self.literals.hold(start, end)

    @cached_property
    def is_lock_file(self) -> bool:
        return is_lock_file(self.path)

    @cached_property
    def holds_labels(self) -> bool:
        """In translations and lock files, `password` names a caption or a package."""
        return self.is_lock_file or is_translation(self.path)

    @cached_property
    def _docstring_borders(self) -> list[int]:
        """The start and the end of each, in turn."""
        strings = regex(_LONG_STRING).finditer(self.text) if self.path.endswith((".py", ".pyi")) else ()
        borders: list[int] = []
        for number, string in enumerate(strings):
            above = self.text[max(0, string.start() - 400) : string.start()]
            opens_module = number == 0 and regex(_MODULE_PREAMBLE).fullmatch(self.text, 0, string.start())
            if opens_module or regex(_BLOCK_OPENING).search(above):
                borders += string.span()
        return borders

    def is_in_docstring(self, offset: int) -> bool:
        return bisect(self._docstring_borders, offset) % 2 == 1

    def syntax_at(self, offset: int) -> Syntax:
        if self.path:
            return _syntax_of(self.path)
        position = bisect(self._headers, offset, key=re.Match.start)
        in_settings = position and _syntax_of(self._headers[position - 1][1][-240:]) == "settings"
        return "settings" if in_settings else "free"

    def line_before(self, offset: int, limit: int = 240) -> str:
        return self.text[max(0, offset - limit) : offset].rpartition("\n")[2]


@lru_cache(maxsize=256)
def _syntax_of(path: str) -> Syntax:
    if regex(_CODE).search(path):
        return "code"
    return "settings" if regex(_SETTINGS).search(path) else "free"
