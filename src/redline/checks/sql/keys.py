"""A key that is joined, compared or mapped with the key of another thing."""

from collections import Counter
from collections.abc import Iterator

from redline.analysis.naming import is_role, words_of
from redline.analysis.sql.model import Column, Statement
from redline.analysis.sql.tokens import plain
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.findings import Hit, Message


def mismatched_keys(reviewed: Reviewed) -> Iterator[Hit]:
    for statement in reviewed.statements:
        for pair in dict.fromkeys(statement.joins):
            for column, key in (pair, pair[::-1]):
                if key.name == "id" and (meant := _key_for(reviewed, statement, column, key)):
                    message = Message.of(name=column.name, table=key.tables[0], meant=meant)
                    yield hit_in(statement, column.path, column.line, message, column.name)
                    break
        paired = {each.column.name for each in statement.pairings}
        for each in statement.pairings:
            meant = "_".join(words_of(each.parameter.rpartition(".")[2]))
            things = [_thing(name) for name in (each.column.name, meant)]
            if (
                all(things)
                and things[0] != things[1]
                and meant not in paired
                and meant in _columns(reviewed, statement, each.column)
            ):
                message = Message.of(
                    "parameter", name=each.column.name, parameter=each.parameter, meant=meant
                )
                yield hit_in(statement, each.column.path, each.column.line, message, each.column.name)
    for path in reviewed.program.paths_in("xml"):
        yield from _mapped_twice(reviewed, path)


def _thing(column: str) -> str:
    """`user` for `user_id`; nothing for a role such as `parent_id`."""
    words = column.split("_")
    return words[-2] if len(words) > 1 and words[-1] == "id" and not any(map(is_role, words)) else ""


def _columns(reviewed: Reviewed, statement: Statement, column: Column) -> list[str]:
    table = (
        reviewed.schema.seen_from(statement.path).table(column.tables[0]) if len(column.tables) == 1 else None
    )
    return list(table.columns) if table else []


def _key_for(reviewed: Reviewed, statement: Statement, column: Column, key: Column) -> str:
    """The column of the same table that is named after the table of `key`, if the join does not use it."""
    if len(key.tables) != 1 or key.tables == column.tables:
        return ""
    table, thing = key.tables[0], _thing(column.name)
    if column.name != "id" and (not thing or thing in table):
        return ""
    used = {each.name for pair in statement.joins for each in pair if each.tables == column.tables}
    named = (each for each in _columns(reviewed, statement, column) if _thing(each) and each not in used)
    return next(
        (each for each in named if f"_{table.removesuffix('s')}".endswith(f"_{each.removesuffix('_id')}")), ""
    )


def _mapped_twice(reviewed: Reviewed, path: str) -> Iterator[Hit]:
    """A copied line of a result map in which only the column or only the property was changed."""
    mapped = [each for each in reviewed.reader.mapper_file(path).mapped if "." not in each.property]
    right = {
        (each.result_map, plain(each.column)) for each in mapped if plain(each.column) == plain(each.property)
    }
    sizes = Counter(name for name, _ in right)
    for each in mapped:
        column, name = plain(each.column), plain(each.property)
        is_repeated = (each.result_map, name) in right or (
            (each.result_map, column) in right and name not in column and column not in name
        )
        if column != name and is_repeated and sizes[each.result_map] > 2:
            message = Message.of("mapped", name=each.column, property=each.property)
            yield Hit(path=path, line=each.line, message=message, key=f"{each.result_map} {each.property}")
