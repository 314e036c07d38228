"""Picking out the few functions that a check needs to read."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.program import Program
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.rules.rule import Rule
from redline.rules.scope import is_about


class Body(Struct, frozen=True):
    """A function in which a check's cue stands."""

    declared: DeclaredFunction
    scope: Scope
    cues: dict[int, re.Match[str]]
    """The cue's matches in the whole file, by the line on which they start."""

    @property
    def path(self) -> str:
        return self.declared.path

    @property
    def block(self) -> ir.Block:
        return self.declared.function.body or ()


def files_for(program: Program, rule: Rule, with_tests: bool = True) -> Iterator[tuple[str, str]]:
    """The path and the unmasked text of each file under review that the rule is about."""
    without_words = replace(rule, contains=())
    for path in program.paths:
        if is_about(without_words, path, "") and program.index.facts(path) is not None:
            text = program.index.text(path)
            if is_about(rule, path, text) and (with_tests or not program.index.is_test(path)):
                yield path, text


def bodies_with(program: Program, rule: Rule, cue: str = "", with_tests: bool = True) -> Iterator[Body]:
    """The functions whose text matches `cue`, or else holds one of the rule's `contains`.

    Searching text is far cheaper than walking code, so a check reads only these, and confirms there.
    """
    pattern = re.compile(cue or "|".join(map(re.escape, rule.contains)))
    for path, _ in files_for(program, rule, with_tests):
        yield from bodies_in(program.index, path, pattern)


def bodies_in(index: Index, path: str, cue: re.Pattern[str]) -> Iterator[Body]:
    cues = _by_line(cue, index.text(path)) if index.facts(path) else {}
    if not cues:
        return
    lines = list(cues)
    file = index.resolver.file(path)
    # The top level's code spans the whole file.
    is_at_top = not all(_is_inside(file.function_at(line), line) for line in lines)
    for declared in file.functions:
        position = bisect_left(lines, declared.function.start_line)
        is_within = position < len(lines) and lines[position] <= declared.function.end_line
        if declared.function.body and (is_at_top if declared.name == MODULE_CODE else is_within):
            yield Body(declared, index.resolver.scope(declared), cues)


def _is_inside(declared: DeclaredFunction | None, line: int) -> bool:
    """Other code may share a function's first and last line."""
    if declared is None or declared.name == MODULE_CODE:
        return False
    return declared.function.start_line < line < declared.function.end_line


def _by_line(pattern: re.Pattern[str], text: str) -> dict[int, re.Match[str]]:
    found: dict[int, re.Match[str]] = {}
    line, position = 1, 0
    for match in pattern.finditer(text):
        # A cue that starts with a line break is about the line after it.
        line += text.count("\n", position, match.start() + 1)
        position = match.start() + 1
        found.setdefault(line, match)
    return found
