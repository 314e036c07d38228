"""The text of a reply to a question. All that a model or a person wrote is escaped."""

import re
from collections.abc import Iterator, Sequence

from redline.forges.inline import LineLinks, without_commands
from redline.i18n import listed, tr
from redline.report.markdown import code_block, code_span, escape
from redline.text import shortened, split_lines

_LONGEST_ANSWER = 6000
_LONGEST_QUOTATION = 200
_MOST_SOURCES = 10
_CODE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)(?:^[ \t]*\1`*[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_BULLET = re.compile(r"\s*([-*]|\d{1,2}\.) +")
_EMPHASIS = re.compile(r"(?<![\w*`])\*\*(?=\w)([^*\n]{1,100})\*\*(?!\w)")


def answer_text(
    answer: str,
    *,
    login: str,
    quoted: str,
    places: Sequence[tuple[str, int]],
    unfounded: Sequence[str],
    links: LineLinks,
) -> str:
    """`quoted` is the question, where the answer will not stand below it."""
    sources = listed(links.by_name(path, line) for path, line in places[:_MOST_SOURCES])
    missing = listed(code_span(shortened(each, _LONGEST_QUOTATION)) for each in unfounded[:_MOST_SOURCES])
    blocks = [
        quoted and f"> {escape(shortened(quoted, _LONGEST_QUOTATION))}",
        tr(
            "Answer to {login}, at commit {commit}:",
            login=code_span(login),
            commit=code_span(links.commit[:10]),
        ),
        *_blocks(shortened(answer, _LONGEST_ANSWER)),
        sources and tr("Sources: {places}", places=sources),
        missing and tr("Not found in this commit: {places}", places=missing),
    ]
    return without_commands("\n\n".join(filter(None, blocks)))


def _blocks(text: str) -> Iterator[str]:
    """Lists and code are kept. Code loses its language, which could make it a suggestion or a diagram."""
    start = 0
    for code in _CODE.finditer(text):
        yield _prose(text[start : code.start()])
        yield code_block(code[2].rstrip())
        start = code.end()
    yield _prose(text[start:])


def _prose(text: str) -> str:
    lines = []
    for line in split_lines(_EMPHASIS.sub(r"\1", text).strip()):
        bullet = _BULLET.match(line)
        lines.append(f"{bullet[1]} {escape(line[bullet.end() :])}" if bullet else escape(line))
    return "\n".join(lines)
