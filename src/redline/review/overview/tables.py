"""The tables and columns that a change defines anew, and the tables whose statements it edits."""

from collections.abc import Iterator, Sequence

from redline.findings import Touched
from redline.program.files import LANGUAGES
from redline.review.overview.edits import Edits
from redline.syntax.languages import language_of


def touched_data(edits: Edits) -> tuple[tuple[Touched, ...], tuple[Touched, ...]]:
    """The tables and the columns."""
    from redline.analysis.sql.impact import touched_tables

    tables: dict[str, Touched] = {}
    columns: list[Touched] = []
    definitions = [path for path in edits.paths if language_of(path) in ("sql", "xml")]
    for table in touched_tables(edits.base.index, edits.head.index, definitions) if definitions else ():
        name = table.name
        if table.gone:
            place = table.gone.place
            tables[name] = Touched(name, "removed", place.path, place.line, callers=_users(edits, name))
        elif table.created:
            tables[name] = Touched(name, "added", table.created.path, table.created.line)
        else:
            for column, removal in table.removed.items():
                place, users = removal.place, _users(edits, name, [column])
                columns.append(Touched(f"{name}.{column}", "removed", place.path, place.line, callers=users))
            columns += [
                Touched(f"{name}.{each}", "added", at.path, at.line) for each, at in table.added.items()
            ]
    for each in _in_edited_statements(edits):
        tables.setdefault(each.name, each)
    return tuple(tables.values()), tuple(columns)


def _users(edits: Edits, table: str, columns: Sequence[str] = ()) -> tuple[str, ...]:
    """The statements that still use it."""
    from redline.analysis.sql.impact import statements_using
    from redline.analysis.sql.statements import Statements

    index = edits.head.index
    if not edits.may_read(index.shared(Statements).using([table], LANGUAGES)):
        return ()
    return tuple(each.label for each in statements_using(index, table, columns))


def _in_edited_statements(edits: Edits) -> Iterator[Touched]:
    from redline.analysis.sql.statements import Statements

    statements = edits.head.index.shared(Statements)
    for file in edits.files:
        if file.status != "deleted" and language_of(file.path) in LANGUAGES:
            for each in statements.in_file(file.path):
                if file.hunks_in(each.line, each.end_line):
                    yield from (Touched(table.name, "reached", file.path, each.line) for table in each.tables)
