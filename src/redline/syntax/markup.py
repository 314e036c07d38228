"""The elements of a Vue or Angular template, or of XML.

An HTML grammar will not do: it stumbles over `{{ a < b }}` and self-closing components.
"""

import html
import re
from collections import Counter

from msgspec import Struct, field

from redline.regexes import lazy_regex

_START = re.compile(r"<!--|\{\{|<(/?)([A-Za-z][^\s/>]*)")
_XML_START = re.compile(r"<!--|<!\[CDATA\[|<(/?)((?:[^\W\d]|\$)[^\s/>]*)")
_ATTRIBUTE = lazy_regex(r"""[\s/]*+([^\s=/>]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""")
_TAG_END = lazy_regex(r"[\s/=]*+>?")
_ENTITY = lazy_regex(r"&#?\w+;")
_CLOSERS = {"<!--": "-->", "{{": "}}", "<![CDATA[": "]]>"}
_VOID_TAGS = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)


class Extent(Struct):
    """Where something stands, and its content or its value, in characters."""

    start: int = 0
    inner_start: int = 0
    inner_end: int = 0
    end: int = 0


class Attribute(Struct, frozen=True):
    name: str
    line: int
    """Where the value starts."""
    code: str
    start: int = 0
    """The byte at which the value starts."""
    extent: Extent = field(default_factory=Extent)


class Interpolation(Struct, frozen=True):
    line: int
    code: str
    start: int = 0
    extent: Extent = field(default_factory=Extent)


class Element(Struct, frozen=True):
    tag: str
    line: int
    attributes: list[Attribute] = []
    children: list["Element | Interpolation"] = []
    extent: Extent = field(default_factory=Extent)
    """Without a closing tag, it ends with its opening one."""


def parse_markup(text: str, is_xml: bool = False) -> list[Element | Interpolation]:
    """The elements and interpolations at the top level. Plain text is left out."""
    return _Parser(text, is_xml).parse()


class _Parser:
    def __init__(self, text: str, is_xml: bool) -> None:
        self._text = text
        self._is_xml = is_xml
        self._position = 0
        self._counted = 0
        self._line = 1
        self._byte = 0
        self._open = [Element("", 1)]
        self._open_tags: Counter[str] = Counter()
        self._unclosed: set[str] = set()

    def parse(self) -> list[Element | Interpolation]:
        root = self._open[0]
        while start := (_XML_START if self._is_xml else _START).search(self._text, self._position):
            self._position = start.end()
            if start[0] in _CLOSERS:
                self._read_until(_CLOSERS[start[0]])
            elif start[1]:
                self._close(start[2], start.start())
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
            extent = Extent(self._position - 2, self._position, end, end + 2)
            line = self._line_at(self._position)
            self._open[-1].children.append(Interpolation(line, code, self._byte, extent))
        self._position = end + len(closer)

    def _read_element(self, tag: str) -> None:
        element = Element(tag, self._line_at(self._position))
        at = element.extent
        at.start = self._position - len(tag) - 1
        while found := _ATTRIBUTE.match(self._text, self._position):
            value = found.lastindex or 1
            code = _unescape(found[value]) if value > 1 else ""
            inner = found.span(value) if value > 1 else (found.end(), found.end())
            extent = Extent(found.start(1), *inner, found.end())
            element.attributes.append(
                Attribute(found[1], self._line_at(found.start(value)), code, self._byte, extent)
            )
            self._position = found.end()
        end = _TAG_END.match(self._text, self._position)
        self._position = end.end() if end else self._position
        at.inner_start = at.inner_end = at.end = self._position
        is_empty = (tag in _VOID_TAGS and not self._is_xml) or (end is not None and end[0].endswith("/>"))
        # Vue shows what stands in a `v-pre` element as it is written.
        if not any(attribute.name == "v-pre" for attribute in element.attributes):
            self._open[-1].children.append(element)
        if not is_empty:
            self._open.append(element)
            self._open_tags[tag.lower()] += 1
        if tag in ("script", "style") and not is_empty and not self._is_xml:
            closer = self._text.find(f"</{tag}", self._position)
            self._position = len(self._text) if closer < 0 else closer

    def _close(self, tag: str, start: int) -> None:
        tag = tag.lower()
        while self._open_tags[tag]:
            element = self._open.pop()
            closed = element.tag.lower()
            self._open_tags[closed] -= 1
            if closed == tag:
                end = _TAG_END.match(self._text, self._position)
                element.extent.inner_end, element.extent.end = start, end.end() if end else self._position
                return


def _unescape(code: str) -> str:
    if "&" not in code:
        return code
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]).replace("\n", " "), code)
