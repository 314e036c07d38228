"""The two sides of a change, in the terms that the kinds of lead ask about."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from msgspec import Struct

from redline.data_files import read_beside
from redline.findings import Category, Evidence, Lead
from redline.program.facts import FileFacts, Function
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction
from redline.review.model.listing import Block, Listing, Place, Row
from redline.review.model.names import Names
from redline.review.model.sources import Sources
from redline.review.model.words import is_comment, names_of
from redline.text import some_of, squeezed

_MAX_EVIDENCE = 3
_MAX_CALL_LINES = 50
_MAX_ROWS_TAKEN_OUT = 14


class Run(Struct, frozen=True):
    """Removed lines of code and those that took their place. Blank lines and comments are left out."""

    removed: list[Row]
    added: list[Row]


class Rewrite(Struct, frozen=True):
    """An edited function that both sides have."""

    new: DeclaredFunction
    old: Function
    block: Block

    def rows(self, marks: str) -> list[Row]:
        """Its code with one of these marks: `- ` is the old function, and `+ ` the new one."""
        return code_rows(row for row in self.block.rows if row.mark in marks)


class Comparison:
    def __init__(self, sources: Sources, names: Names) -> None:
        self.sources = sources
        self.names = names

    @cached_property
    def base_index(self) -> Index:
        return self.sources.index.of(self.sources.prepared.change.base)

    @cached_property
    def added_lines(self) -> set[str]:
        """Without white space. A removed line that is among them has only moved."""
        return {
            squeezed(row.text) for each in self.sources.changed for row in each.changed if row.mark == "+"
        }

    def is_new_word(self, word: str, near: str) -> bool:
        """Nothing had it before the change."""
        paths = self.sources.containing([word], near, in_settings=True)
        changed = {listing.path for listing in self.sources.changed}
        was_removed = any(
            word in row.text for each in self.sources.changed for row in each.changed if row.mark == "-"
        )
        mentions = self.sources.mentions(word, paths)
        return (
            changed.issuperset(paths) and not was_removed and all(each.row.mark == "+" for each in mentions)
        )


class Edit:
    """One changed file."""

    def __init__(self, comparison: Comparison, listing: Listing) -> None:
        self.comparison = comparison
        self.sources = comparison.sources
        self.names = comparison.names
        self.listing = listing
        self.path = listing.path

    @cached_property
    def facts(self) -> FileFacts:
        return self.listing.facts or FileFacts(language="")

    @cached_property
    def old_facts(self) -> FileFacts:
        old_path = self.listing.change.old_path if self.listing.change else None
        return (self.comparison.base_index.facts(old_path) if old_path else None) or FileFacts(language="")

    @cached_property
    def runs(self) -> list[Run]:
        runs = []
        for _, numbered in groupby(enumerate(self.listing.changed), lambda pair: pair[1].position - pair[0]):
            rows = code_rows(row for _, row in numbered)
            runs.append(Run(*([row for row in rows if row.mark == mark] for mark in "-+")))
        return runs

    @cached_property
    def added_names(self) -> set[str]:
        return names_of(row.text for run in self.runs for row in run.added)

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        if self.listing.is_new:
            return []
        edited = {block.heading_line: block for block in self.listing.blocks if _is_edited_function(block)}
        functions = self.sources.index.resolver.functions_in(self.path)
        before, now = _by_name(self.old_facts.functions), _by_name(each.function for each in functions)
        rewrites = []
        for each in functions:
            key = (each.function.owner, each.name)
            if each.function.line in edited and (
                old := _counterpart(each.function, before.get(key, []), now[key])
            ):
                rewrites.append(Rewrite(each, old, edited[each.function.line]))
        return rewrites

    def untouched_callers(self, function: DeclaredFunction) -> list[Place]:
        return self.untouched(self.names.callers(function))

    def untouched(self, places: Iterable[Place]) -> list[Place]:
        """Those in production code whose statement the change leaves as it was."""
        return [
            place for place in places if not self.sources.is_peripheral(place.path) and _is_untouched(place)
        ]

    def taken_out(self, rewrite: Rewrite) -> list[Row]:
        """The removed rows that have not just moved. None of a function that was written anew."""
        rows = [row for row in rewrite.rows("-") if squeezed(row.text) not in self.comparison.added_lines]
        return rows if len(rows) <= _MAX_ROWS_TAKEN_OUT else []

    def is_reported(self, row: Row) -> bool:
        """A check has already said that something was removed there."""
        return any(
            (each.removed_line == row.old_line if each.removed_line else each.line == row.line)
            for each in self.sources.prepared.findings
            if each.path == self.path and each.rule.startswith("removed-")
        )

    def lead(
        self, row: Row, question: str, evidence: Sequence[Place] = (), category: Category = "bug"
    ) -> Lead:
        steps = tuple(Evidence(place.path, place.row.line, "") for place in evidence[:_MAX_EVIDENCE])
        return Lead(self.path, row.line, question, steps, category, row.old_line)


def code_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.text.strip() and not is_comment(row.text)]


def quoted(names: Iterable[str]) -> str:
    return some_of([f"`{name}`" for name in dict.fromkeys(names)], 4)


def knowledge(table: str) -> Any:
    return _tables()[table]


@cache
def _tables() -> dict[str, Any]:
    return read_beside(__file__, dict[str, Any], "knowledge.toml")


def _is_untouched(place: Place) -> bool:
    listing, row = place.listing, place.row
    goes_on = row.text.count("(") > row.text.count(")")
    last = listing.item_at(row, _MAX_CALL_LINES)[-1] if goes_on else row
    return all(each.mark == " " for each in listing.rows[row.position : last.position + 1])


def _is_edited_function(block: Block) -> bool:
    return block.is_function and any(row.mark != " " for row in block.rows)


def _by_name(functions: Iterable[Function]) -> dict[tuple[str | None, str], list[Function]]:
    found: dict[tuple[str | None, str], list[Function]] = {}
    for function in functions:
        found.setdefault((function.owner, function.name), []).append(function)
    return found


def _counterpart(function: Function, before: list[Function], now: list[Function]) -> Function | None:
    """Among overloads, the one with equal parameters, or else the only one that has gone."""

    def shape(each: Function) -> list[object]:
        return [(parameter.name, parameter.type) for parameter in each.parameters]

    same = [each for each in before if shape(each) == shape(function)]
    gone = [each for each in before if shape(each) not in map(shape, now)]
    return same[0] if same else gone[0] if len(gone) == 1 else None
