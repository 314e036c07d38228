"""Syntax errors that are surely the code's fault, and not that of an outdated grammar."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from redline.checks.names.faults import Fault, is_whole_project
from redline.checks.program import Program
from redline.errors import AnalysisError
from redline.findings import Message
from redline.program.files import LANGUAGES
from redline.regexes import lazy_regex
from redline.syntax.code_templates import may_be_template
from redline.syntax.languages import language_of
from redline.text import line_at

_CONFLICT = lazy_regex(r"(?m)^(?:<{7} \S|>{7} \S)")
_WITHOUT_PROSE = ("json", "yaml", "properties", "toml", "sql", "css", "html", "xml", "vue")
_NEEDS_OPERAND = frozenset({"==", "!=", "===", "!==", "&&", "||", "<=", "=", "+=", "-=", "+", "-", "%", "??"})
_NO_OPERAND = frozenset({")", ";", ",", "]", "&&", "||"})
_FULL_WIDTH = lazy_regex("，|；|：|（|）|“|”".encode())
_BRACKETS = {"(": ")", "[": "]", "{": "}"}


def conflict_line(text: str) -> int | None:
    found = _CONFLICT.search(text) if "<<<<<<< " in text or ">>>>>>> " in text else None
    return line_at(text, found.start()) if found else None


def syntax_errors(program: Program) -> Iterator[Fault]:
    index = program.index
    for path in program.paths_in(*dict.fromkeys((*LANGUAGES, *_WITHOUT_PROSE))):
        language, facts = language_of(path) or "", index.facts(path)
        damaged = facts.damaged_lines if facts else ()
        if not damaged and (language not in _WITHOUT_PROSE or index.is_test(path)):
            continue
        try:
            text = index.snapshot.text(path) or ""
        except AnalysisError:
            continue  # The review itself reports a file of the change that it cannot read.
        if line := conflict_line(text):
            yield Fault("syntax", path, line, "", Message.of("conflict"))
        elif damaged and language not in ("python", "xml") and index.shared(is_whole_project):
            yield from () if may_be_template(path, text) else _broken_tokens(path, text, language)


def _broken_tokens(path: str, text: str, language: str) -> Iterator[Fault]:
    from redline.syntax.parsing import damaged_lines, line_of, parse
    from redline.syntax.vue import split_vue

    if language == "vue":
        sections = split_vue(text)
        text, language = sections.script, sections.script_language
    root = parse(language, text)
    damaged = damaged_lines(root)
    tokens, pending = [], [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        tokens += [] if node.child_count or "comment" in node.type else [node]
    written = [each for each in tokens if not each.is_missing]
    for first, second in pairwise(written):
        is_damaged = any(start - 1 <= line_of(first) <= end + 1 for start, end in damaged)
        if first.type in _NEEDS_OPERAND and second.type in _NO_OPERAND and is_damaged:
            yield Fault("syntax", path, line_of(first), "", Message.of("operand", token=first.type))
            return
    for leaf in (each for each in written if each.is_error or (each.parent and each.parent.is_error)):
        is_text = re.search("string|text|regex", leaf.type)
        mark = None if is_text else _FULL_WIDTH.search(leaf.text or b"")
        quotes = (each for each in written if each.type == leaf.type and line_of(each) == line_of(leaf))
        if mark or (leaf.type in ("'", '"') and len(list(quotes)) % 2):
            message = Message.of("stray", token=mark[0].decode() if mark else leaf.type)
            yield Fault("syntax", path, line_of(leaf), "", message, "warning")
            return
    counts = Counter({"${": "{", "{|": "{", "|}": "}"}.get(each.type, each.type) for each in written)
    missing = [each for each in tokens if each.is_missing]
    for opening, closing in _BRACKETS.items() if damaged else ():
        if counts[opening] != counts[closing]:
            line = line_of(missing[0]) if missing else damaged[0][0]
            token = opening if counts[opening] > counts[closing] else closing
            yield Fault("syntax", path, line, "", Message.of("bracket", token=token), "warning")
            return
    # New syntax also makes the grammar miss a semicolon, but in the middle of a line.
    for first, second in pairwise(tokens if language == "java" and len(damaged) == 1 else ()):
        if first.is_missing and first.type == ";" and line_of(second) > line_of(first):
            yield Fault("syntax", path, line_of(first), "", Message.of("semicolon"), "warning")
