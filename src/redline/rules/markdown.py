"""The blocks of a Markdown page, each with its line. Every line that holds text is in exactly one."""

from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.text import split_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

# People also type these headings and items: `#标题`, `> # Title`, `1、`, `（1）`, `•`.
_TYPED_HEADING = lazy_regex(r" {0,3}(#{1,6}+)(?:\s|(?=[^\x00-\x7f])|(?<=##)(?=\w))(.*)")
_ITEM = lazy_regex(
    r"(\s*+)(?:[-*+]\s|[•·●▪]|-(?=[^\x00-\x7f])|\d{1,4}[.)](?=\s|[^\x00-\x7f])|\d{1,4}[、）．]|[(（]\d{1,3}[)）])"
    r"\s*+(?:\[[ xX]\]\s++)?(.*)"
)
_DIVIDER = lazy_regex(r"[-*_=\s]{3,}+|[|:\s]*+-[-|:\s]*+")
_BEFORE_A_FENCE = lazy_regex(r"^\s*+(?:(?:[-*+]|\d++[.)])\s++(?=`{3,}+[^`]*+$|~~~))?(?=```|~~~|<!--)")
_QUOTE_MARKS = lazy_regex(r"^ {0,3}(?:> ?)+")


class Block(Struct):
    kind: Literal["heading", "paragraph", "item", "row", "fence"]
    line: int
    end_line: int
    lines: list[str]
    """Its text without markers; for a fence, the code inside."""
    depth: int = 0
    """A heading's level, or an item's indentation."""
    info: str = ""
    """What follows the opening of a fence; for a row, the table's header."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def read_blocks(text: str, first_line: int = 1) -> list[Block]:
    lines = split_lines(text)
    source = "".join(f"{_BEFORE_A_FENCE.sub('', line)}\n" for line in lines)
    tokens = _parser().parse(source, {"last_comment_end": source.rfind("-->")})
    blocks: list[Block] = []
    position = 0

    def read_text_until(end: int) -> None:
        for at in range(position, end):
            _add_line(blocks, _QUOTE_MARKS.sub("", lines[at]), first_line + at)

    for at, token in enumerate(tokens):
        if token.map is None or token.type not in ("fence", "heading_open", "html_block"):
            continue
        start, end = token.map
        number = first_line + start
        if token.type == "heading_open" and not _is_heading(lines[start : end - 1], lines[start]):
            continue
        read_text_until(start)
        position = end
        if token.type == "fence":
            indentation = lines[start].index(token.markup)
            inside = lines[start + 1 : start + 1 + token.content.count("\n")]
            code = [line[:indentation].lstrip() + line[indentation:] for line in inside]
            blocks.append(Block("fence", number, number + len(code) + 1, code, info=token.info.strip()))
        elif token.type == "heading_open":
            blocks.append(Block("heading", number, number, [tokens[at + 1].content], int(token.tag[1])))
        else:
            position = end - 1
            lines[position] = lines[position].partition("-->")[2]
    read_text_until(len(lines))
    return [block for block in blocks if block.lines or block.kind == "fence"]


@cache
def _parser() -> "MarkdownIt":
    """Finds code, comments and headings. A tag such as `<rules>` hides nothing.

    Lists and quotes are left to `_add_line`. CommonMark would end a fence whose code is indented less than
    its item, and the ids of findings rest on the clauses' texts.
    """
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        opening = state.bMarks[start] + state.tShift[start]
        is_closed = state.src.startswith("<!--", opening) and opening < state.env["last_comment_end"]
        return is_closed and html_block(state, start, end, silent)

    parser = MarkdownIt("commonmark").disable(
        ["inline", "text_join", "code", "reference", "list", "blockquote"]
    )
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph"]})
    return parser


def _is_heading(underlined: list[str], first: str) -> bool:
    """Under a sentence, a line of dashes is meant as a divider."""
    if not underlined:
        return not first.startswith(("    ", "\t"))
    title = first.strip()
    is_short_line = len(underlined) == 1 and len(title) < 60
    return (
        is_short_line and not title.endswith((".", "。")) and not _ITEM.fullmatch(first) and title[0] != "|"
    )


def _add_line(blocks: list[Block], line: str, number: int) -> None:
    text = line.strip()
    adjoining = blocks[-1] if blocks and blocks[-1].end_line == number - 1 else None
    if not text:
        return
    if heading := _TYPED_HEADING.fullmatch(line):
        blocks.append(Block("heading", number, number, [heading[2].strip()], len(heading[1])))
    elif _DIVIDER.fullmatch(text):
        if adjoining and adjoining.kind == "row" and not adjoining.info:
            # An empty row hands the header on to those below.
            blocks[-1] = Block("row", number, number, [], info=adjoining.text)
    elif text.startswith("|"):
        header = adjoining.info if adjoining and adjoining.kind == "row" else ""
        blocks.append(Block("row", number, number, [text], info=header))
    elif item := _ITEM.fullmatch(line):
        blocks.append(Block("item", number, number, [item[2].strip()], len(item[1].expandtabs(4))))
    elif adjoining and _is_continued(adjoining, line):
        adjoining.lines.append(text)
        adjoining.end_line = number
    else:
        blocks.append(Block("paragraph", number, number, [text], len(line) - len(line.lstrip())))


def _is_continued(block: Block, line: str) -> bool:
    return block.kind == "paragraph" or (block.kind == "item" and (line[0].isspace() or line[0].islower()))
