"""A file as a model sees it: masked, with its removed lines put back, and cut into blocks."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from redline.git.change import FileChange
from redline.program.facts import CONSTRUCTOR, FileFacts
from redline.program.walking import last_name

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

    @property
    def number(self) -> int:
        """What a model is shown."""
        return self.old_line or self.line


class Block(Struct, frozen=True):
    """A function, or a stretch that belongs together in code without functions."""

    rows: tuple[Row, ...]
    heading_line: int
    """The line that says what the block is, such as a signature."""
    is_function: bool

    @property
    def positions(self) -> range:
        return range(self.rows[0].position, self.rows[-1].position + 1)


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
    def __init__(
        self,
        path: str,
        lines: list[str],
        read_facts: Callable[[], FileFacts | None],
        change: FileChange | None = None,
        old_lines: Sequence[str] = (),
    ) -> None:
        """The lines are masked. Without `change`, no row has a mark."""
        self.path = path
        self.lines = lines
        self.change = change
        self.old_lines = old_lines
        self._read_facts = read_facts

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_new(self) -> bool:
        return self.change is not None and self.change.status == "added"

    @cached_property
    def facts(self) -> FileFacts | None:
        return self._read_facts()

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def rows(self) -> list[Row]:
        old_lines = self.old_lines
        removed = {hunk.new_start: hunk.old_lines for hunk in (self.change.hunks if self.change else ())}
        added = self.change.added_lines() if self.change else set()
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

    @cached_property
    def present(self) -> list[Row]:
        """One for each line of the new file."""
        return [row for row in self.rows if row.mark != "-"]

    @cached_property
    def changed(self) -> list[Row]:
        return [row for row in self.rows if row.mark != " "]

    def declared_at(self, line: int) -> list[str]:
        """The names of the functions, types, fields, variables and statements that a line declares."""
        return self._declared.get(line, [])

    def row_at(self, line: int) -> Row:
        """The row of a line of the new file, or the nearest one."""
        rows = self.present or self.rows
        return rows[max(0, min(line, len(rows)) - 1)]

    def removed_row(self, old_line: int) -> Row | None:
        return self._removed.get(old_line)

    def between(self, first: int, last: int) -> list[Row]:
        """The rows of these lines of the new file."""
        return self.present[max(first, 1) - 1 : max(last, 0)]

    def headings_of(self, row: Row) -> list[Row]:
        """The lines that open what lies around a row, by indentation, from the inside out."""
        found: list[Row] = []
        below = (each.text for each in (row, *self.between(row.line, row.line + 3)))
        level = indent_of(next(filter(str.strip, below), ""))
        line = self._outline[row.line - 1][0] if self.lines else 0
        while line:
            text = self.lines[line - 1]
            if indent_of(text) >= level:
                line = self._outline[line - 1][1]
                continue
            found.append(self.row_at(line))
            # `} else {` and the `) {` of a long signature say little without their beginning.
            level = indent_of(text) + bool(_CONTINUATION.match(text))
            line = self._outline[line - 1][0]
        return found

    def item_at(self, row: Row, most: int) -> list[Row]:
        """A row and those below that belong to it by indentation, at most `most`."""
        level = indent_of(row.text)
        item = [row]
        for below in self.between(row.line + 1, row.line + most - 1):
            is_closing = indent_of(below.text) == level and _CONTINUATION.match(below.text)
            if below.text.strip() and indent_of(below.text) <= level and not is_closing:
                break
            item.append(below)
        return item

    def preamble_of(self, row: Row) -> list[Row]:
        """The comments and annotations directly above a row."""
        first = row.line
        while first > 1 and _PREAMBLE.match(self.lines[first - 2]):
            first -= 1
        return self.between(first, row.line - 1)

    def block_of(self, row: Row) -> Block:
        return self.blocks_near(row, 0)[0]

    def blocks_near(self, row: Row, distance: int) -> list[Block]:
        at = bisect_right(self.blocks, row.position, key=lambda block: block.rows[0].position) - 1
        return self.blocks[max(0, at - distance) : at + distance + 1]

    @cached_property
    def _declared(self) -> dict[int, list[str]]:
        facts = self.facts or FileFacts(language="")
        fields = [field for each in facts.types for field in each.fields]
        named = [(each.line, each.id) for each in facts.statements]
        for declarations in (facts.functions, facts.types, facts.variables, fields):
            named += [(each.line, last_name(each.name)) for each in declarations]
        names: dict[int, list[str]] = {}
        for line, name in named:
            names.setdefault(line, []).append(name)
        return names

    @cached_property
    def _outline(self) -> list[tuple[int, int]]:
        """For each line, the line of code before it and the nearest that is less indented; 0 for none."""
        outline = []
        around: list[tuple[int, int]] = []
        for line, text in enumerate(self.lines, 1):
            previous = around[-1][0] if around else 0
            is_code = bool(text.strip()) and not _PREAMBLE.match(text)
            while is_code and around and around[-1][1] >= indent_of(text):
                around.pop()
            outline.append((previous, around[-1][0] if around else 0))
            if is_code:
                around.append((line, indent_of(text)))
        return outline

    @cached_property
    def _removed(self) -> dict[int | None, Row]:
        return {row.old_line: row for row in self.changed if row.mark == "-"}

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
        if self.facts is None:
            return []
        # Top-level code and a component's template count as functions elsewhere, but are no unit to read.
        functions = [
            _Extent(each.start_line, each.line, each.end_line)
            for each in self.facts.functions
            if each.name == CONSTRUCTOR or not each.name.startswith("<")
        ]
        if self.facts.language == "xml":
            functions += [_Extent(each.line, each.line, each.end_line) for each in self.facts.statements]
        return sorted(functions)

    def _starts_by_indentation(self, span: range, outer: int = -1, depth: int = 0) -> Iterator[_Start]:
        """Cuts before each outermost item, and cuts long items again one level further in."""
        if not span:
            return
        indents = {line: indent_of(self.lines[line - 1]) for line in span if self.lines[line - 1].strip()}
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


class Place(Struct, frozen=True):
    listing: Listing
    row: Row

    @property
    def path(self) -> str:
        return self.listing.path


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip())
