"""Columns that their tables do not have, and columns that a missing comma turns into aliases."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.keys import is_one_slip
from redline.analysis.sql.model import Column, Fault, Statement
from redline.analysis.sql.schema import is_upgrade_code
from redline.checks.sql.reviewed import Reviewed, blamed_on, hit_in, lacks_too_many
from redline.checks.sql.wrappers import unknown_in_wrappers
from redline.errors import closest
from redline.findings import Hit, Message, Note
from redline.program.files import LANGUAGES
from redline.rules.messages import hint
from redline.syntax.languages import language_of


def unknown_columns(reviewed: Reviewed) -> Iterator[Hit]:
    def is_no_field(statement: Statement, fault: Fault) -> bool:
        """Where a column can hold a record, `a.b` may be its field."""
        schema = reviewed.schema.seen_from(statement.path)
        tables = [schema.table(each.name) for each in statement.tables]
        is_mapper = language_of(statement.path) == "xml"
        return all(fault.values["name"] not in each.columns if each else is_mapper for each in tables)

    yield from reviewed.hits("unknown-column", is_no_field)
    yield from unknown_in_wrappers(reviewed)
    for statement in reviewed.statements:
        if is_upgrade_code(statement.path):
            continue
        for table in statement.tables if reviewed.changes else ():
            if removal := reviewed.removal(table.name):
                message = Message.of("table_removed", name=table.name)
                yield blamed_on(_used(statement, table, message), removal)
        yield from _misspelt_tables(reviewed, statement)
        yield from _absent(reviewed, statement)
        for column in statement.columns:
            owners = [each for each in column.rivals if _has(reviewed, statement, each, column.name)]
            if len(owners) > 1:
                hit = _used(
                    statement, column, Message.of("ambiguous", name=column.name, tables=tuple(owners))
                )
                added = [
                    reviewed.changes[each].added.get(column.name)
                    for each in owners
                    if each in reviewed.changes
                ]
                yield replace(hit, causes=(*filter(None, added), *hit.causes))


def _misspelt_tables(reviewed: Reviewed, statement: Statement) -> Iterator[Hit]:
    """A schema may be incomplete, so a table counts as unknown only if nothing else names it."""
    index, schema = reviewed.index, reviewed.schema.seen_from(statement.path)
    for table in statement.tables:
        name = table.name
        if "_" not in name or name in schema.names or reviewed.removal(name):
            continue
        if len(re.findall(rf"(?i)\b{re.escape(name)}\b", index.text(table.path))) != 1:
            continue
        columns = {each.name for each in statement.columns if each.tables == (name,)}
        # `orders_2024` and `orders_bak` are tables of their own.
        meant = closest(name, [each for each in schema.names if not name.startswith(f"{each}_")])
        known = schema.table(meant) if meant else None
        if known and (is_one_slip(name, meant) or (columns and columns <= known.columns.keys())):
            others = index.mentioning_any({name, name.upper()}, (*LANGUAGES, "sql", "yaml"))
            if set(others) <= {table.path}:
                yield _used(statement, table, Message.of("table", name=name, hint=hint(name, [meant])))


def _absent(reviewed: Reviewed, statement: Statement) -> Iterator[Hit]:
    schema = reviewed.schema.seen_from(statement.path)
    checked = {
        (each.name, each.tables): each
        for each in reversed(statement.columns)
        if each.tables and all(map(schema.table, each.tables))
    }
    absent = [
        each
        for each in checked.values()
        if not any(_has(reviewed, statement, table, each.name) for table in each.tables)
    ]
    is_other_table = lacks_too_many(len(absent), len(checked))
    language = language_of(statement.path) or ""
    for column in absent:
        tables = list(filter(None, map(schema.table, column.tables)))
        name = column.name
        if removal := next(filter(None, (reviewed.removal(each, name) for each in column.tables)), None):
            yield blamed_on(
                _used(statement, column, Message.of("removed", name=name, tables=column.tables)), removal
            )
        elif not is_other_table and not schema.may_be_added_by_code(
            name, ("java" if language == "xml" else language,)
        ):
            dropped = [each.dropped[name] for each in tables if name in each.dropped]
            close = hint(name, [known for each in tables for known in each.columns])
            hit = _used(statement, column, Message.of(name=name, tables=column.tables, hint=close))
            place = dropped[0] if dropped else tables[0].place
            defined = Note(place.path, place.line, Message.of("dropped" if dropped else "defined", name=name))
            yield replace(hit, evidence=(defined, *hit.evidence), causes=(*hit.causes, place))


def _has(reviewed: Reviewed, statement: Statement, table_name: str, column: str) -> bool:
    table = reviewed.schema.seen_from(statement.path).table(table_name)
    return table is not None and column in table.columns and not reviewed.removal(table_name, column)


def _used(statement: Statement, column: Column, message: Message) -> Hit:
    note = Note(column.path, column.line, Message.of("used", statement=statement.label, name=column.name))
    return replace(hit_in(statement, column.path, column.line, message, column.name), evidence=(note,))


def accidental_aliases(reviewed: Reviewed) -> Iterator[Hit]:
    for statement in reviewed.statements:
        for bare in statement.aliases:
            column = bare.column
            is_column = any(_has(reviewed, statement, each, bare.alias) for each in column.tables)
            # `dept_id id` and `nick_name name` rename a column on purpose.
            is_renamed = column.name.endswith(f"_{bare.alias}")
            if bare.is_on_next_line or (is_column and not is_renamed):
                message = Message.of(name=column.name, alias=bare.alias)
                yield hit_in(statement, column.path, column.line, message, bare.alias)
