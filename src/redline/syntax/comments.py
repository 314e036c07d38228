"""Telling a real comment from a string that looks like one."""

import re
import sys
from functools import cache

from msgspec import Struct

from redline.syntax.languages import language_of
from redline.syntax.patterns import SEARCHABLE_LANGUAGES, Code, Pattern
from redline.syntax.vue import split_vue

_MARKUP = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))|<\w(?:\"[^\"]*+\"|'[^']*+'|[^<>])*+", re.DOTALL
)
_STRINGS = r"""\"\"\".*?(?:\"\"\"|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_STYLE = re.compile(rf"{_STRINGS}|url\([^)\n]*+|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_VUE_BLOCK = re.compile(
    rf"(?!<(?:script|style)\b)(?:{_MARKUP.pattern})|<(script|style)\b(.*?)(?:</\2|\Z)", re.DOTALL
)
_SQL_IN_MARKUP = re.compile(
    r"""<\w(?:"[^"]*+"|'[^']*+'|[^<>])*+|'[^'<\n]*+'|(--\s[^\n<]*|/\*(?!\+)[^<]*?\*/)""", re.DOTALL
)
_COMMENT_KINDS = ("comment", "line_comment", "block_comment", "multiline_comment", "html_comment")
# For files that are in no language, by their extension or their name.
_SYNTAX_OF = {
    **dict.fromkeys(("scss", "less", "sass", "groovy", "gradle", "proto", "jsonc", "json5"), "style"),
    **dict.fromkeys(("conf", "env", "dockerfile", "makefile", "gitignore", "tf", "graphql"), "toml"),
    **dict.fromkeys(("ini", "cfg", "editorconfig"), "ini"),
    **dict.fromkeys(("svg", "xsd", "xhtml"), "xml"),
}
# For the languages whose grammar is missing or takes too much for a comment. The group is the comment.
_SCANNERS = {
    "xml": _MARKUP,
    "html": _MARKUP,
    "markdown": _MARKUP,
    "properties": re.compile(r"^[ \t]*+([#!][^\n]*)", re.MULTILINE),
    "style": _STYLE,
    "toml": re.compile(rf"{_STRINGS}|(?<!\S)(#[^\n]*)", re.DOTALL),
    "ini": re.compile(r"^[ \t]*+([#;][^\n]*)", re.MULTILINE),
    "sql": re.compile(r"'[^']*+'|\"[^\"]*+\"|((?:--|#(?!\{))[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL),
}
_ANY_SCANNER = re.compile(
    rf"{_STRINGS}|(?<!\S)((?:#|//|--|;)[^\n]*|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))", re.DOTALL
)


class Comment(Struct, frozen=True, order=True):
    start: int
    end: int


def comments_with(word: str, path: str, text: str) -> list[Comment]:
    """The comments of a file that hold `word`, in order. In an unknown syntax, whatever looks like one."""
    comments = _comments(path, text)
    comments = _scanned(_ANY_SCANNER, text) if comments is None else comments
    return [each for each in comments if word in text[each.start : each.end]]


def without_comments(path: str, text: str) -> str:
    """`text` with blanks for its comments, if its syntax is known. In a mapper, those of the SQL too."""
    text = _blanked(text, _comments(path, text) or [])
    is_mapper = language_of(path) == "xml" and "<mapper" in text
    return _blanked(text, _scanned(_SQL_IN_MARKUP, text)) if is_mapper else text


def _comments(path: str, text: str) -> list[Comment] | None:
    name = path.rpartition("/")[2].lower()
    language = language_of(path) or _SYNTAX_OF.get(name.rpartition(".")[2], "")
    if language == "vue":
        parts = split_vue(text)
        comments = _parsed(Code(text, parts.script_language, parts.script))
        for block in _VUE_BLOCK.finditer(text):
            if block[1]:
                comments.append(Comment(*block.span(1)))
            elif block[2] == "style":
                comments += _scanned(_STYLE, text, *block.span(3))
        return sorted(comments)
    if language in _SCANNERS:
        return _scanned(_SCANNERS[language], text)
    return _parsed(Code(text, language)) if language in SEARCHABLE_LANGUAGES else None


def _blanked(text: str, comments: list[Comment]) -> str:
    parts, position = [], 0
    for comment in comments:
        start = max(position, comment.start)
        lines = text[start : comment.end].split("\n")
        parts += [text[position:start], "\n".join(" " * len(line) for line in lines)]
        position = max(position, comment.end)
    return "".join([*parts, text[position:]])


def _scanned(scanner: re.Pattern[str], text: str, start: int = 0, end: int = sys.maxsize) -> list[Comment]:
    return [Comment(*found.span(1)) for found in scanner.finditer(text, start, end) if found[1]]


def _parsed(code: Code) -> list[Comment]:
    language, root = next(iter(code.trees.items()))
    kinds = _comment_kinds(language)
    extents = map(code.extent, root.find_all(any=[{"kind": kind} for kind in kinds]) if kinds else ())
    return sorted(Comment(extent.start, extent.stop) for extent in extents)


@cache
def _comment_kinds(language: str) -> list[str]:
    return [kind for kind in _COMMENT_KINDS if not Pattern({"kind": kind}).problem_in(language)]
