"""Which tables and columns a change touches, and which statements use them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from redline.analysis.sql.ddl import ANY
from redline.analysis.sql.model import Statement
from redline.analysis.sql.schema import Schema
from redline.analysis.sql.statements import Statements
from redline.findings import Span
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.syntax.languages import is_test_path


class Removal(Struct, frozen=True):
    place: Span
    is_deleted: bool
    """`place` is the definition on the base side, and not a statement that drops or renames it."""


class TableChange(Struct):
    name: str
    added: dict[str, Span] = {}
    removed: dict[str, Removal] = {}
    gone: Removal | None = None
    """For a table that is dropped or renamed."""
    created: Span | None = None


def touched_tables(base: Index, head: Index, paths: Sequence[str]) -> list[TableChange]:
    """Those whose definitions changing these files alters. A renamed column is removed and added."""
    before, now = (_outcome(side, paths) for side in (base, head))
    changes: dict[str, TableChange] = {}
    for (table, column), (exists, place) in (before | now).items():
        if is_deleted := (table, column) not in now:
            # A script that is merely put away leaves the others to define the table.
            is_lost = (table, ANY) in now or (
                column == ANY and place.path in head.snapshot and not head.shared(Schema).table(table)
            )
            if not exists or not is_lost:
                continue
        elif exists == before.get((table, column), (None,))[0]:
            continue
        change = changes.setdefault(table, TableChange(table))
        if exists and not is_deleted and column == ANY:
            change.created = place
        elif exists and not is_deleted:
            change.added[column] = place
        elif column == ANY:
            change.gone = Removal(place, is_deleted)
        else:
            change.removed[column] = Removal(place, is_deleted)
    return list(changes.values())


def _outcome(index: Index, paths: Sequence[str]) -> dict[tuple[str, str], tuple[bool, Span]]:
    """Whether each column, and each table as `ANY`, exists after these files. One that has it is enough."""
    schema = index.shared(Schema)
    found: dict[tuple[str, str], tuple[bool, Span]] = {}
    for path in sorted(paths):
        if path not in index.snapshot or is_test_path(path) or not schema.is_definition(path):
            continue
        own = {}
        for edit in schema.edits_in(path):
            here = Span(path, edit.line, edit.line)
            for column, line in edit.columns.items():
                own[edit.table, column] = (edit.action in ("create", "add"), Span(path, line, line))
            if edit.action in ("create", "drop table", "rename table"):
                own[edit.table, ANY] = (edit.action == "create", here)
            if edit.new_name:
                own[(edit.table, edit.new_name) if edit.columns else (edit.new_name, ANY)] = (True, here)
        found |= {key: each for key, each in own.items() if key not in found or each[0]}
    return found


def statements_using(index: Index, table: str, columns: Iterable[str] = ()) -> list[Statement]:
    """Those outside tests that use the table; if `columns` are given, one of them."""
    statements, wanted = index.shared(Statements), set(columns)
    return [
        statement
        for path in statements.using([table], LANGUAGES)
        if not index.is_test(path)
        for statement in statements.in_file(path)
        if any(each.name == table for each in statement.tables)
        if not wanted or any(each.name in wanted and table in each.tables for each in statement.columns)
    ]
