"""A changed file as a model sees it: masked, with its removed lines put back, and cut into blocks."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from redline.program.facts import MODULE_CODE, FileFacts
from redline.review.stages import ReviewedFile
from redline.secrets import mask
from redline.text import split_lines

_MAX_BLOCK_LINES = 60
_MAX_DEPTH = 4
_PREAMBLE = re.compile(r"\s*(//|/\*|\*|#|@|--|<!--|\[\w)")
_CONTINUATION = re.compile(r"\s*([)\]}{]|</|(end|else|fi|done|esac)\b)")


class Row(Struct, frozen=True):
    position: int
    """Its place among the rows of its listing."""
    mark: Literal["+", "-", " "]
    line: int
    """In the new file. For a removed row, the line that now stands there."""
    text: str
    old_line: int | None = None
    """Only of a removed row."""


class Block(Struct, frozen=True):
    """A function, or a stretch that belongs together in code without functions."""

    rows: tuple[Row, ...]
    heading_line: int
    """The line that says what the block is, such as a signature."""
    is_function: bool


class _Start(Struct, frozen=True):
    line: int
    heading_line: int
    is_function: bool = False


class _Extent(Struct, frozen=True, order=True):
    """The lines of a function."""

    first: int
    heading: int
    last: int


class Listing:
    def __init__(self, file: ReviewedFile, facts: FileFacts | None) -> None:
        self.path = file.path
        self.lines = split_lines(mask(file.text, file.path))
        self._file = file
        self._facts = facts

    @cached_property
    def rows(self) -> list[Row]:
        change = self._file.change
        has_removals = any(hunk.old_count for hunk in change.hunks)
        old_lines = split_lines(mask(self._file.old_text, change.old_path or "")) if has_removals else []
        removed = {hunk.new_start: hunk.old_lines for hunk in change.hunks}
        added = change.added_lines()
        rows: list[Row] = []
        for line in range(1, len(self.lines) + 2):
            place = max(1, min(line, len(self.lines)))
            for old_line in removed.get(line, ()):
                if old_line <= len(old_lines):
                    rows.append(Row(len(rows), "-", place, old_lines[old_line - 1], old_line))
            if line <= len(self.lines):
                rows.append(Row(len(rows), "+" if line in added else " ", line, self.lines[line - 1]))
        return rows

    @cached_property
    def blocks(self) -> list[Block]:
        starts = list(self._starts()) or [_Start(1, 1)]
        first_lines = [start.line for start in starts]
        grouped: list[list[Row]] = [[] for _ in starts]
        for row in self.rows:
            grouped[bisect_right(first_lines, row.line) - 1].append(row)
        return [
            Block(tuple(rows), start.heading_line, start.is_function)
            for start, rows in zip(starts, grouped, strict=True)
            if rows
        ]

    def row_at(self, line: int) -> Row:
        """The row of a line of the new file."""
        return self.rows[max(0, bisect_right(self.rows, line, key=lambda row: row.line) - 1)]

    def block_of(self, row: Row) -> Block:
        return self.blocks[bisect_right(self.blocks, row.position, key=lambda b: b.rows[0].position) - 1]

    def _starts(self) -> Iterator[_Start]:
        line = 1
        for function in self._functions():
            first = function.first
            if first < line or function.last > len(self.lines):
                continue
            while first > line and _PREAMBLE.match(self.lines[first - 2]):
                first -= 1
            yield from self._starts_by_indentation(range(line, first))
            yield _Start(first, function.heading, is_function=True)
            line = function.last + 1
            while line <= len(self.lines) and not self.lines[line - 1].strip():
                line += 1
        yield from self._starts_by_indentation(range(line, len(self.lines) + 1))

    def _functions(self) -> list[_Extent]:
        if self._facts is None:
            return []
        functions = [
            _Extent(each.start_line, each.line, each.end_line)
            for each in self._facts.functions
            if each.name != MODULE_CODE
        ]
        if self._facts.language == "xml":
            functions += [_Extent(each.line, each.line, each.end_line) for each in self._facts.statements]
        return sorted(functions)

    def _starts_by_indentation(self, span: range, outer: int = -1, depth: int = 0) -> Iterator[_Start]:
        """Cuts before each outermost item, and cuts long items again one level further in."""
        if not span:
            return
        indents = {line: _indent(self.lines[line - 1]) for line in span if self.lines[line - 1].strip()}
        level = min((indent for indent in indents.values() if indent > outer), default=None)
        firsts = [span.start]
        for previous, line in pairwise(indents):
            above = self.lines[previous - 1]
            is_set_apart = (
                previous < line - 1 or indents[previous] > indents[line] or _CONTINUATION.match(above)
            )
            if indents[line] == level and is_set_apart and not _CONTINUATION.match(self.lines[line - 1]):
                firsts.append(line)
        for first, end in pairwise([*firsts, span.stop]):
            item = range(first, end)
            if len(item) > _MAX_BLOCK_LINES and level is not None and depth < _MAX_DEPTH:
                yield from self._starts_by_indentation(item, level, depth + 1)
            else:
                code = (
                    line for line in item if line in indents and not _PREAMBLE.match(self.lines[line - 1])
                )
                yield _Start(first, next(code, first))


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
