"""The elements of a Vue or Angular template.

An HTML grammar will not do: it stumbles over `{{ a < b }}` and self-closing components.
"""

import html
import re
from collections import Counter

from msgspec import Struct

_START = re.compile(r"<!--|\{\{|<(/?)([A-Za-z][^\s/>]*)")
_ATTRIBUTE = re.compile(r"""[\s/]*+([^\s=/>]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""")
_TAG_END = re.compile(r"[\s/=]*+>?")
_ENTITY = re.compile(r"&#?\w+;")
_CLOSERS = {"<!--": "-->", "{{": "}}"}
_VOID_TAGS = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)


class Attribute(Struct, frozen=True):
    name: str
    line: int
    """Where the value starts."""
    code: str
    start: int = 0
    """The byte at which the value starts."""


class Interpolation(Struct, frozen=True):
    line: int
    code: str
    start: int = 0


class Element(Struct, frozen=True):
    tag: str
    line: int
    attributes: list[Attribute] = []
    children: list["Element | Interpolation"] = []


def parse_markup(text: str) -> list[Element | Interpolation]:
    """The elements and interpolations at the top level. Plain text is left out."""
    return _Parser(text).parse()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._counted = 0
        self._line = 1
        self._byte = 0
        self._open = [Element("", 1)]
        self._open_tags: Counter[str] = Counter()
        self._unclosed: set[str] = set()

    def parse(self) -> list[Element | Interpolation]:
        root = self._open[0]
        while start := _START.search(self._text, self._position):
            self._position = start.end()
            if start[0] in _CLOSERS:
                self._read_until(_CLOSERS[start[0]])
            elif start[1]:
                self._close(start[2])
            else:
                self._read_element(start[2])
        return root.children

    def _line_at(self, offset: int) -> int:
        passed = self._text[self._counted : offset]
        self._line += passed.count("\n")
        self._byte += len(passed.encode())
        self._counted = offset
        return self._line

    def _read_until(self, closer: str) -> None:
        end = -1 if closer in self._unclosed else self._text.find(closer, self._position)
        if end < 0:
            self._unclosed.add(closer)
            return
        if closer == "}}":
            code = _unescape(self._text[self._position : end])
            self._open[-1].children.append(Interpolation(self._line_at(self._position), code, self._byte))
        self._position = end + len(closer)

    def _read_element(self, tag: str) -> None:
        element = Element(tag, self._line_at(self._position))
        while found := _ATTRIBUTE.match(self._text, self._position):
            value = found.lastindex or 1
            code = _unescape(found[value]) if value > 1 else ""
            element.attributes.append(
                Attribute(found[1], self._line_at(found.start(value)), code, self._byte)
            )
            self._position = found.end()
        end = _TAG_END.match(self._text, self._position)
        self._position = end.end() if end else self._position
        is_empty = tag in _VOID_TAGS or (end is not None and end[0].endswith("/>"))
        # Vue shows what stands in a `v-pre` element as it is written.
        if not any(attribute.name == "v-pre" for attribute in element.attributes):
            self._open[-1].children.append(element)
        if not is_empty:
            self._open.append(element)
            self._open_tags[tag.lower()] += 1

    def _close(self, tag: str) -> None:
        tag = tag.lower()
        while self._open_tags[tag]:
            closed = self._open.pop().tag.lower()
            self._open_tags[closed] -= 1
            if closed == tag:
                return


def _unescape(code: str) -> str:
    if "&" not in code:
        return code
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]).replace("\n", " "), code)
