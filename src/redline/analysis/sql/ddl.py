"""What a file does to tables. Only the DDL is tokenised."""

from collections.abc import Iterable, Iterator
from itertools import takewhile, zip_longest

from msgspec import Struct

from redline.analysis.sql.tokens import Token, listed, tokens_of
from redline.program.java.mybatis import Element, parse_xml
from redline.regexes import lazy_regex

ANY = "*"
"""Among the columns of a table whose columns are not all known."""

_TABLE = lazy_regex(r"TABLE\s|table\s|Table\s")
_VERB = lazy_regex(r"(?i)\b(create|alter|drop|rename)\s+(?:(?:global|temp|temporary|unlogged|virtual)\s+)*$")
_DOWN = lazy_regex(r"(?im)^--\s*(?:\+goose down|\+migrate down|migrate:down|//@undo)")
_STATEMENT = lazy_regex(
    r"(?i)\s*+(?:(?P<rows>insert\s++into\b|insert\s++\[|copy\s.*\bstdin\b)|(?:create|alter|drop|rename)\s|--|/\*)"
)
_NOT_COLUMNS = {"primary", "unique", "constraint", "foreign", "check", "fulltext", "spatial", "partition"}
_ALTERATIONS = ("add", "drop", "change", "modify", "alter", "rename")
_FILLERS = {"if", "not", "exists", "only", "column"}


class Edit(Struct, frozen=True, array_like=True, gc=False):
    action: str
    """`create`, `add`, `drop` or `rename` for columns; `drop table` or `rename table`."""
    table: str
    line: int
    columns: dict[str, int] = {}
    """With their lines."""
    new_name: str = ""


def without_rows(lines: Iterable[str]) -> str:
    """A dump with empty lines in place of its rows, so that one of any size fits in memory."""
    kept, is_row = [], False
    for line in lines:
        if start := _STATEMENT.match(line):
            is_row = start["rows"] is not None
        kept.append("\n" if is_row and "*/" not in line else line)
        is_row = is_row and (not line.rstrip().endswith(";") or "stdin;" in line)
    return "".join(kept)


def edits_in_sql(text: str) -> list[Edit]:
    text = _DOWN.split(text)[0]
    verbs = [_VERB.search(text, max(0, each.start() - 40), each.start()) for each in _TABLE.finditer(text)]
    starts = [each for each in verbs if each and not _is_commented(text, each.start())]
    edits: list[Edit] = []
    line, position = 1, 0
    for verb, following in zip_longest(starts, starts[1:]):
        line += text.count("\n", position, verb.end())
        position = verb.end()
        statement = text[position : following.start() if following else None]
        tokens = takewhile(_continues, tokens_of(statement, "", line.__add__))
        edits += _edits(verb[1].lower(), [each for each in tokens if each.kind != "comment"][1:])
    return edits


def _continues(token: Token) -> bool:
    return token.key not in (";", "go", "create")


def _is_commented(text: str, position: int) -> bool:
    before = text[text.rfind("\n", 0, position) + 1 : position].lstrip()
    nearby = "\n" + text[max(0, position - 20_000) : position]
    is_in_block = nearby.rfind("\n/*") > nearby.rfind("*/")
    return is_in_block or before.startswith(("--", "#", "//", "*")) or before[:6].lower() == "insert"


def _named(tokens: list[Token]) -> tuple[str, list[Token]]:
    """The last part of the dotted name with which the tokens start, and what follows it."""
    while tokens and (tokens[0].key in _FILLERS or [each.key for each in tokens[1:2]] == ["."]):
        tokens = tokens[1 if tokens[0].key in _FILLERS else 2 :]
    return (tokens[0].name, tokens[1:]) if tokens else ("", [])


def _edits(verb: str, tokens: list[Token]) -> Iterator[Edit]:
    table, rest = _named(tokens)
    line = tokens[0].line if tokens else 0
    if not table.isidentifier():
        return
    if verb in ("drop", "rename"):
        for item in filter(None, listed(tokens, 0)[0]):
            table, rest = _named(item)
            new_name = _named(rest[1:])[0] if verb == "rename" else ""
            yield Edit(f"{verb} table", table, item[0].line, new_name=new_name)
    elif verb == "alter":
        action = ""
        for item in filter(None, listed(rest, 0)[0]):
            # SQL Server writes `ADD a int, b int`.
            is_continued = action == "add" and item[0].key not in _ALTERATIONS
            action = action if is_continued else item[0].key
            yield from _alterations(table, action, item if is_continued else item[1:])
    elif rest and rest[0].key == "(":
        items, end = listed(rest, 1)
        is_open = end == len(rest) or any(
            each.key in ("inherits", "as", "select") for each in rest[end : end + 2]
        )
        yield Edit("create", table, line, _columns(items) | ({ANY: line} if is_open else {}))
    else:
        yield Edit("create", table, line, {ANY: line})


def _columns(items: list[list[Token]]) -> dict[str, int]:
    columns = {}
    for first, *rest in filter(None, items):
        # `key varchar(20)` is a column, and `KEY name (a)` is not.
        opening = next((position for position, each in enumerate(rest[:2]) if each.key == "("), None)
        is_index = first.key in ("key", "index") and opening is not None and not rest[-1].key.isdigit()
        is_index = is_index and any(each.is_name for each in rest[(opening or 0) + 1 :][:1])
        if first.key not in _NOT_COLUMNS and not is_index:
            is_name = first.kind != "splice" and first.name.isidentifier() and first.key != "like"
            columns[first.name if is_name else ANY] = first.line
    return columns


def _alterations(table: str, action: str, tokens: list[Token]) -> Iterator[Edit]:
    tokens = [each for each in tokens if each.key not in _FILLERS]
    if not tokens:
        return
    first = tokens[0]
    if action in ("add", "modify"):
        yield Edit("add", table, first.line, _columns(listed(tokens, 1)[0] if first.key == "(" else [tokens]))
    elif first.key in (*_NOT_COLUMNS, "key", "index"):
        return
    elif action == "drop":
        yield Edit("drop", table, first.line, {first.name: first.line})
    elif action == "rename" and (first.key in ("to", "as") or len(tokens) == 1):
        yield Edit("rename table", table, first.line, new_name=_named(tokens[len(tokens) > 1 :])[0])
    elif action in ("change", "rename") and len(tokens) > 2:
        new_name = tokens[1 if action == "change" else 2].name
        yield Edit("rename", table, first.line, {first.name: first.line}, new_name)


def edits_in_changelog(text: str) -> list[Edit]:
    """Those of a Liquibase changelog in XML."""
    changes = [
        change
        for log in parse_xml(text)[0].elements()
        for change_set in log.elements()
        for change in change_set.elements()
    ]
    return [edit for change in changes for edit in _changelog_edits(change)]


def _changelog_edits(change: Element) -> Iterator[Edit]:
    given = {name: value.lower() for name, value in change.attributes.items()}
    table, line = given.get("tableName", ""), change.line
    columns = {each.attributes.get("name", ANY).lower(): each.line for each in change.elements()}
    columns |= {given[name]: line for name in ("columnName", "oldColumnName") if name in given}
    actions = {"createTable": "create", "addColumn": "add", "dropColumn": "drop", "renameColumn": "rename"}
    if change.tag in actions:
        yield Edit(actions[change.tag], table, line, columns, given.get("newColumnName", ""))
    elif change.tag == "dropTable":
        yield Edit("drop table", table, line)
    elif change.tag == "renameTable":
        yield Edit("rename table", given.get("oldTableName", ""), line, {}, given.get("newTableName", ""))
    elif change.tag == "sql":
        text = "".join(
            piece for each in change.content if not isinstance(each, Element) for piece in each.pieces
        )
        for edit in edits_in_sql(text):
            yield Edit(edit.action, edit.table, line, dict.fromkeys(edit.columns, line), edit.new_name)
