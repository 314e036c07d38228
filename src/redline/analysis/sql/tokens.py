"""The tokens of SQL in any dialect, each with the line on which it was written."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.text import words_in

SPLICE = "${}"
"""Stands for text that is put into the SQL at run time."""

_TOKEN = lazy_regex(
    r"""(?sx)\s*+(?:
      (?P<comment>--[^\n]*|/\*.*?\*/|\#(?=\s|[^\x00-\x7f])[^\n]*)
    | (?P<splice>\w*+(?:\$\{[^{}]*\}\w*+)++)
    | (?P<parameter>\#\{[^{}]*\}|\?\?|\?\d*|\$\d+|%s|%\(\w+\)s|(?<![:\w]):(?:\#\{[^{}]*\}|\w+))
    | (?P<string>[NnEe]?'(?:'(?=')'|\\'(?![\s),;]|$)|\\\\|[^'])*+')
    | (?P<number>\d++(?:\.\d+)?(?!\w))
    | (?P<word>[@$]*\w[\w$]*)
    | (?P<quoted>`[^`]*`|"[^"]*"|(?<![\w\])])\[[^\W\d]\w*\])
    | (?P<sign><=>|<>|[<>!:]=|::|->>?|\S))"""
)
_BOUND = lazy_regex(r"(?:#\{|:|%\()\s*([^\W\d][\w.]*)")
KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """select from where and or not xor on set by when then else end case as in is like ilike between
        having join using update delete insert into values distinct all any some exists limit offset union
        order group binary prior interval with returning if ignore top escape collate regexp rlike div mod
        asc desc for at""",
    )
)


class Token(Struct, frozen=True, eq=False, gc=False):
    kind: str
    """`word`, `quoted`, `string`, `number`, `parameter`, `splice`, `sign` or `comment`."""
    text: str
    key: str
    """The text in lower case."""
    path: str
    line: int
    is_spaced: bool = True
    is_separator: bool = False
    """A loop puts it between its rounds."""

    @property
    def is_name(self) -> bool:
        return self.kind == "quoted" or (self.kind == "word" and self.key not in KEYWORDS)

    @property
    def name(self) -> str:
        return self.key[1:-1] if self.kind == "quoted" else self.key

    @property
    def ends_operand(self) -> bool:
        return self.is_name or self.kind in ("string", "number", "parameter") or self.key == ")"

    @property
    def bound(self) -> str:
        """The property path of a named parameter."""
        found = _BOUND.match(self.text) if self.kind == "parameter" else None
        return found[1] if found else ""


def tokens_of(text: str, path: str, line_of: Callable[[int], int]) -> Iterator[Token]:
    """`line_of` gives the line in the file for a count of line breaks."""
    breaks, position = 0, 0
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        begin = found.start(kind)
        breaks += text.count("\n", position, begin)
        position = begin
        is_spaced = begin > found.start() or not begin
        yield Token(kind, found[kind], found[kind].lower(), path, line_of(breaks), is_spaced)


def listed(tokens: Sequence[Token], start: int) -> tuple[list[list[Token]], int]:
    """The items between commas from `start` to the bracket that closes them, and that bracket's position."""
    items: list[list[Token]] = [[]]
    depth = 0
    for position in range(start, len(tokens)):
        key = tokens[position].key
        depth += (key in ("(", "[")) - (key in (")", "]"))
        if depth < 0:
            return items, position
        if key == "," and not depth:
            items.append([])
        else:
            items[-1].append(tokens[position])
    return items, len(tokens)


def plain(name: str) -> str:
    """Equal for a column and the property that is named after it."""
    return name.rpartition(".")[2].lower().replace("_", "")


def bound_side(name: str) -> str:
    """`start` or `end` for a name such as `beginTime` or `price_max`."""
    spaced = " ".join(words_in(name.rpartition(".")[2]))
    found = re.search(r"\b(?:(begin|start|min|from)|end|max)\b", spaced)
    return "" if found is None else "start" if found[1] else "end"
