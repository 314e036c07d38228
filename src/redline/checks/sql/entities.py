"""A field of a MyBatis-Plus or JPA entity that has no column in the entity's table."""

import re
from collections.abc import Iterator

from redline.analysis.sql.tokens import plain
from redline.checks.sql.reviewed import ENTITY_CUES, Reviewed, blamed_on, lacks_too_many
from redline.findings import Hit, Message, Note
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named, last_name
from redline.rules.messages import hint
from redline.text import snake_case

_NOT_A_COLUMN = re.compile(
    r"Transient|\w+To(One|Many)|Embedded(Id)?|ElementCollection|Formula|Join\w+|Any|Columns"
)
_NAMING = {"TableField": "value", "TableId": "value", "Column": "name"}
_GENERATES_TABLES = re.compile(r"(?m)^[^#\n]*(ddl-auto|hbm2ddl\.auto)\W+(update|create)")


def fields_without_columns(reviewed: Reviewed) -> Iterator[Hit]:
    index = reviewed.index
    users = reviewed.reader.using(reviewed.tables, ("java",))
    paths = [path for path in users if any(cue in index.text(path) for cue in ENTITY_CUES)]
    for path in dict.fromkeys([*reviewed.java_with(*ENTITY_CUES), *paths]):
        for entity in index.resolver.types_in(path):
            yield from _absent(reviewed, entity)


def _absent(reviewed: Reviewed, entity: DeclaredType) -> Iterator[Hit]:
    index, resolver = reviewed.index, reviewed.index.resolver
    marks = entity.declaration.annotations
    mark = annotation_named(marks, "TableName", "Table")
    if mark is None or annotation_named(marks, "SecondaryTable", "SecondaryTables", "AttributeOverride"):
        return
    given = mark.arguments.get("value") or mark.arguments.get("name")
    name = _unquoted(resolver.constant(given, entity.path, entity))
    table = reviewed.schema.table(name)
    if table is None or "excludeProperty" in mark.arguments:
        return
    is_jpa = last_name(mark.name) == "Table"
    # A JPA entity's parent may have a table of its own, and its getters may carry the mapping.
    owners = [entity] if is_jpa else resolver.lineage(entity)
    if is_jpa and any(annotation_named(each.function.annotations, "Id") for each in resolver.methods(entity)):
        return
    fields = {field.name: (owner, field) for owner in reversed(owners) for field in owner.declaration.fields}
    known = set(map(plain, table.columns))
    change = reviewed.changes.get(name)
    removals = {plain(each): reviewed.removal(name, each) for each in (change.removed if change else ())}
    absent = []
    for owner, field in fields.values():
        if column := _column_of(resolver, owner, field):
            removal = removals.get(plain(column))
            if removal or plain(column) not in known:
                absent.append((owner, field, column, removal))
    is_other_table = lacks_too_many(len(absent), len(fields))
    if absent and not annotation_named(marks, "Entity") and not _has_mapper(index, entity):
        return
    if absent and is_jpa:
        settings = index.mentioning_any(("ddl", "hbm2ddl"), ("yaml", "properties"))
        if any(_GENERATES_TABLES.search(index.text(each)) for each in settings if not index.is_test(each)):
            return
    for owner, field, column, removal in absent:
        line = field.line if owner is entity else entity.declaration.line
        label = f"{entity.name}.{field.name}"
        hit = Hit(
            path=entity.path,
            line=line,
            message=Message.of(
                field=label, name=column, table=name, hint=hint(column, table.columns.keys() - {column})
            ),
            evidence=(
                Note(table.place.path, table.place.line, Message.of("defined", table=name)),
                Note(owner.path, field.line, Message.of("mapped", field=label, name=column)),
            ),
            key=label,
            subject=column,
        )
        if removal:
            yield blamed_on(hit, removal)
        elif not is_other_table and not reviewed.schema.may_be_added_by_code(column, ("java",)):
            yield hit


def _has_mapper(index: Index, entity: DeclaredType) -> bool:
    """Requests and views that were copied from an entity often keep its annotation."""
    extending = re.compile(rf"(Mapper|Dao)\w*<{re.escape(entity.name)}[>,]")
    paths = index.mentioning(entity.name, "interface", languages=("java",))
    return any(extending.search(index.text(path)) for path in paths)


def _column_of(resolver: Resolver, owner: DeclaredType, field: Variable) -> str:
    """Empty for a field that is not stored in a column of its own."""
    if {"static", "transient"}.intersection(field.modifiers):
        return ""
    column = snake_case(field.name)
    for mark in field.annotations:
        kind = last_name(mark.name)
        if _NOT_A_COLUMN.fullmatch(kind) or "table" in mark.arguments:
            return ""
        if any(
            resolver.constant(mark.arguments.get(each), owner.path, owner) is False
            for each in ("exist", "select")
        ):
            return ""
        if given := mark.arguments.get(_NAMING.get(kind, "")):
            column = _unquoted(resolver.constant(given, owner.path, owner))
    held = resolver.resolve_type(field.type, owner.path, owner).declared if field.type else None
    is_embedded = held and annotation_named(held.declaration.annotations, "Embeddable")
    return column if column.isidentifier() and not is_embedded else ""


def _unquoted(name: object) -> str:
    return last_name(name).strip('`"[]').lower() if isinstance(name, str) else ""
