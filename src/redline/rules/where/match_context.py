"""One match while its conditions are evaluated, and its file."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from redline.findings import Note
from redline.program import ir
from redline.program.elements import Element
from redline.program.index import Index
from redline.program.locating import Locator, Stretch
from redline.rules.found import WHOLE, Found
from redline.syntax.patterns import Capture, Code, Match, Pattern, code_of
from redline.text import squeezed

# A name or a type is never longer, and the text of anything else is not needed.
_MAX_NAME_LENGTH = 1000
_WIDE_CHARACTER = re.compile(r"[^\0-\x7f]")


class Source:
    """A file on one side of a change."""

    def __init__(self, index: Index, path: str) -> None:
        self.path = path
        self.text = index.text(path)
        self.locator = Locator(index.resolver, path)
        self._matches: dict[Pattern, list[Match]] = {}

    def stretch(self, capture: Capture) -> Stretch:
        start, end = capture.core
        text = self.text[start:end] if end - start <= _MAX_NAME_LENGTH else ""
        return Stretch(
            self.byte(start), self.byte(end), capture.core_line, text, capture.is_type, capture.is_parameter
        )

    def byte(self, offset: int) -> int:
        starts, extra = self._wide_characters
        return offset + extra[bisect_right(starts, offset - 1)]

    def matches(self, pattern: Pattern, first_line: int, last_line: int) -> list[Match]:
        """Those that start on these lines."""
        if pattern not in self._matches:
            self._matches[pattern] = pattern.search(self._code) if self._code else []
        matches, line = self._matches[pattern], attrgetter("line")
        return matches[
            bisect_left(matches, first_line, key=line) : bisect_right(matches, last_line, key=line)
        ]

    def matches_in(self, pattern: Pattern, node: ir.Node) -> list[Match]:
        """The matches that start within a node."""
        first, last = (bisect_right(self._line_starts, at) for at in (node.start, node.end))
        return [
            each
            for each in self.matches(pattern, first, last)
            if node.start <= self.byte(each.start) < node.end
        ]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.encode(errors="replace").split(b"\n"))]

    @cached_property
    def _code(self) -> Code | None:
        return code_of(self.path, self.text)

    @cached_property
    def _wide_characters(self) -> tuple[list[int], list[int]]:
        """Where they stand, and how many bytes more than characters the first so many take."""
        wide = [] if self.text.isascii() else [found.start() for found in _WIDE_CHARACTER.finditer(self.text)]
        sizes = (len(self.text[at].encode(errors="replace")) - 1 for at in wide)
        return wide, [0, *accumulate(sizes)]


class Sources:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._sources: dict[str, Source] = {}

    def of(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(self.index, path)
        return self._sources[path]


class MatchContext:
    def __init__(self, sources: Sources, path: str, found: Found) -> None:
        self.sources = sources
        self.source = sources.of(path)
        self.found = found
        self.remarks: list[Note | str] = []
        """What the conditions that held have to say: evidence, and names of messages."""
        self._elements: dict[str, Element] = {}

    def element(self, name: str) -> Element | None:
        """None for a metavariable that this match does not bind."""
        if name not in self._elements and name in self.found.captures:
            self._elements[name] = self.source.locator.element(self._stretch(name))
        return self._elements.get(name)

    @cached_property
    def whole(self) -> Element:
        return self.element(WHOLE) or Element(self.sources.index.resolver, self.source.path)

    @cached_property
    def enclosing(self) -> list[Element]:
        around = self.source.locator.enclosing(self.whole, self._stretch(WHOLE))
        return [self.whole.declaring(each) for each in around]

    def placed(self, element: Element) -> Element | None:
        """`element` if it is a node, or else the node that the match lies in."""
        return element if element.node else self.source.locator.around(self._stretch(WHOLE))

    def agrees_with(self, other: Match, names: list[str]) -> bool:
        """Whether the metavariables that both bind stand for the same code."""
        for name in names:
            own = self.found.captures.get(name)
            if own and other.capture(name):
                text = self.source.text[own.start : own.end]
                if squeezed(text) != squeezed(other.expand(f"${name}")):
                    return False
        return True

    def _stretch(self, name: str) -> Stretch:
        return self.source.stretch(self.found.captures[name])
