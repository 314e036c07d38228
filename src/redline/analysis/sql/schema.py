"""The tables that a repository's DDL and migrations define.

Dumps for several databases, upgrade scripts and test schemas stand side by side, so a table has every column
that any of them gives it, unless a migration takes that away.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from msgspec import Struct, msgpack

from redline.analysis.sql.ddl import ANY, Edit, edits_in_changelog, edits_in_sql, without_rows
from redline.cache import code_version, digest
from redline.findings import Span
from redline.program.index import Index
from redline.regexes import lazy_regex
from redline.syntax.languages import is_test_path, language_of

_MIGRATION = lazy_regex(r"(?i)migrat|upgrade|changelog|flyway|liquibase|patch|(^|/)(v?\d[^/]*|update[^/]*)$")
_UNDOING = lazy_regex(r"(?i)[._/-]down\.sql$|rollback|downgrade|(^|/)U\d[\d._]*__")
_MIGRATING_WORDS = (
    *("ALTER", "add_column", "alter_column", "addColumn", "renameColumn", "alterTable", "AddField"),
    *("RenameField", "AddColumn", "AutoMigrate"),
)


class Table(Struct):
    place: Span
    columns: dict[str, Span] = {}
    dropped: dict[str, Span] = {}
    """Where a migration drops or renames each."""


class Schema:
    def __init__(self, index: Index, language: str = "") -> None:
        """With a language, the tables that its code creates count too."""
        self._index = index
        self._language = language
        self._seen_from: dict[str, Schema] = {}
        self._cache = index.cache("sql")
        self._edits: dict[str, list[Edit]] = {}
        self._tables: dict[str, Table | None] = {}

    def seen_from(self, path: str) -> "Schema":
        """The schema for the statements of a file. Java projects keep their DDL in files of its own."""
        language = language_of(path) or ""
        if language in ("java", "xml"):
            return self
        if language not in self._seen_from:
            self._seen_from[language] = Schema(self._index, language)
        return self._seen_from[language]

    def edits_in(self, path: str) -> list[Edit]:
        self._load([path])
        return self._edits[path]

    def table(self, name: str) -> Table | None:
        """None unless production DDL lists all its columns."""
        if name not in self._tables:
            self._tables[name] = None
            self._tables[name] = self._replay(name)
        return self._tables[name]

    @property
    def names(self) -> Collection[str]:
        """Of all tables that some definition speaks of."""
        return self._by_table.keys()

    def may_be_added_by_code(self, column: str, languages: tuple[str, ...]) -> bool:
        """Whether a migration in a form that is not read here names the column."""
        index = self._index
        naming = index.mentioning_any({column, column.upper()}, (*languages, "yaml"))
        return bool(index.mentioning_any(_MIGRATING_WORDS, (*languages, "yaml"), among=naming))

    def is_definition(self, path: str) -> bool:
        if language_of(path) == "xml":
            return bool(_MIGRATION.search(path)) and "<databaseChangeLog" in self._index.text(path)
        return language_of(path) == "sql" and not _UNDOING.search(path)

    @cached_property
    def _by_table(self) -> dict[str, list[tuple[str, Edit]]]:
        paths = sorted(filter(self.is_definition, self._index.paths_in("sql", "xml")), key=_order)
        for words in ("CREATE TABLE", "create table") if self._language else ():
            paths += self._index.mentioning(words, languages=(self._language,))
        self._load(paths)
        found = defaultdict(list)
        for path in paths:
            for edit in self._edits[path]:
                found[edit.new_name if edit.action == "rename table" else edit.table].append((path, edit))
        return found

    def _load(self, paths: list[str]) -> None:
        snapshot, version = self._index.snapshot, code_version("analysis/sql")
        keys = {
            path: digest(version, "ddl", snapshot.entries[path].content_id, *snapshot.encodings)
            for path in paths
            if path not in self._edits
        }
        stored = self._cache.get_many(keys.values())
        for path, key in keys.items():
            if key in stored:
                self._edits[path] = msgpack.decode(stored[key], type=list[Edit])
                continue
            self._edits[path] = self._read(path)
            # A read that failed may succeed next time.
            if path not in self._index.failures:
                self._cache.put(key, msgpack.encode(self._edits[path]))

    def _read(self, path: str) -> list[Edit]:
        if language_of(path) == "sql":
            return edits_in_sql(without_rows(self._index.lines(path)))
        text = self._index.text(path)
        if language_of(path) == "xml":
            return edits_in_changelog(text)
        # Where a statement ends is not known in code, so only what it adds is trusted.
        return [each for each in edits_in_sql(text) if each.action in ("create", "add")]

    def _replay(self, name: str) -> Table | None:
        history = self._by_table.get(name, [])
        made = [
            Span(path, edit.line, max(edit.columns.values(), default=edit.line) + 1)
            for path, edit in history
            if edit.action in ("create", "rename table") and not is_test_path(path)
        ]
        if not made:
            return None
        table = Table(made[0])
        for path, edit in history:
            places = {column: Span(path, line, line) for column, line in edit.columns.items()}
            if edit.action == "rename table":
                earlier = self.table(edit.table)
                is_made = any(each.action == "create" for _, each in history)
                places = earlier.columns if earlier else {} if is_made else {ANY: table.place}
            elif edit.action in ("drop", "rename"):
                for column, place in places.items():
                    known = table.columns.get(column)
                    # A dump that has the column may be newer than the migration.
                    is_older = bool(known and (known.path == path or _MIGRATION.search(known.path)))
                    is_older |= bool(edit.new_name) and edit.new_name not in table.columns
                    if known and is_older and not is_test_path(path):
                        table.dropped[column] = place
                        del table.columns[column]
                places = {edit.new_name: Span(path, edit.line, edit.line)} if edit.new_name else {}
            table.columns = places | table.columns
        return None if ANY in table.columns else table


def is_upgrade_code(path: str) -> bool:
    """Its statements are written for an earlier schema."""
    return re.search(r"(?i)migrat|upgrade|alembic", path) is not None


def _order(path: str) -> tuple[bool, list[str]]:
    """Dumps first, then migrations by their versions."""
    return bool(_MIGRATION.search(path)), [
        each.zfill(20) if each.isdigit() else each for each in re.split(r"(\d+)", path)
    ]
