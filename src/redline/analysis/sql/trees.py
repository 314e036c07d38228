"""What sqlglot's tree of a statement tells: which table each column belongs to, and how it is used."""

import logging
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TypeVar

import sqlglot
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import SqlglotError

from redline.analysis.sql.model import BareAlias, Column, Fault, Pairing, Statement
from redline.analysis.sql.syntax import fault_at
from redline.analysis.sql.tokens import Token, bound_side, plain

Kind = TypeVar("Kind", bound=exp.Expr)

_DIALECTS = ("mysql", "postgres", "oracle", "tsql", "sqlite")
_UNKNOWN = "spliced__"
_QUERIES = (exp.Select, exp.Update, exp.Delete, exp.Insert, exp.Merge)
_IMPLICIT_TABLES = {"excluded", "new", "old", "inserted", "deleted"}
_PSEUDO_COLUMNS = {
    *("rownum", "rowid", "_rowid_", "oid", "ctid", "xmin", "xmax", "level", "sysdate", "systimestamp"),
    *("user", "default", "nextval", "currval", "rank", "localtime", "localtimestamp", "utc_timestamp"),
    *("utc_date", "year", "quarter", "month", "week", "day", "hour", "minute", "second"),
    *("yy", "mm", "dd", "hh", "mi", "ss"),
}
_FEWEST_PLAIN_COLUMNS = 3
_RECENT_TEXTS = 32

# It warns of each statement that it keeps as text.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


class Tree:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._at: dict[int, int] = {}
        """The position of the token that starts at each offset of the text."""
        self._sources: dict[int, dict[str, str]] = {}
        self._names: dict[tuple[int, type], set[str]] = {}

    @cached_property
    def roots(self) -> list[exp.Expr]:
        """Empty if no dialect reads it."""
        text = ""
        strings: dict[str, int] = {}
        for position, token in enumerate(self._tokens):
            written = token.text
            if token.kind == "parameter":
                written = f" :p{position}"
            elif token.kind == "splice":
                # After a whole operand it stands for further conditions or clauses.
                written = "" if position and self._tokens[position - 1].ends_operand else _UNKNOWN
                if written and any(each.kind == "parameter" for each in self._tokens[position + 1 :][:1]):
                    written += " ="
            elif token.key == "replace" and not position:
                written = "insert"
            elif token.kind == "string":
                # Dialects escape in different ways, so each text is given a number.
                written = f"'{strings.setdefault(token.text, len(strings) + 1)}'"
            text += " " * token.is_spaced
            self._at[len(text)] = position
            text += written
        return _parsed(text)

    def add_to(self, statement: Statement) -> None:
        for root in self.roots:
            nodes = list(root.walk())
            if _among(nodes, exp.Merge, exp.Pivot, exp.MultitableInserts):
                continue
            for table in _among(nodes, exp.Table):
                if (token := self._token(table.this)) and self._table_name(table):
                    statement.tables.append(Column(token.name, (), token.path, token.line))
            for node in _among(nodes, exp.Column):
                self._add_column(node, statement)
            for equality in _among(nodes, exp.EQ, exp.NEQ):
                self._add_equality(equality, statement)
            for where in _among(nodes, exp.Where):
                statement.faults += self._loose_alternatives(where.this)
            statement.faults += self._idle_conditions(nodes)
            for select in _among(nodes, exp.Select):
                statement.aliases += self._bare_aliases(select)
            if isinstance(root, exp.Insert):
                self._add_insert(root, statement)
            elif isinstance(root, exp.Query):
                statement.selected += self._selected(root)
                is_open = root.is_star or statement.is_spliced
                statement.width = None if is_open else len(root.selects)
                only = root.selects[0].unalias() if len(root.selects) == 1 else None
                if isinstance(only, exp.Sum | exp.Max | exp.Min | exp.Avg) and not _is_over_counts(root):
                    first = self._token(only.find(exp.Identifier)) or self._tokens[0]
                    statement.faults.append(fault_at(first, "null-aggregate", "", name=only.key.upper()))

    def _token(self, node: object) -> Token | None:
        position = self._position(node)
        return None if position is None else self._tokens[position]

    def _position(self, node: object) -> int | None:
        if isinstance(node, exp.Placeholder) and node.name[1:].isdigit():
            return int(node.name[1:])
        return self._at.get(node.meta.get("start", -1)) if isinstance(node, exp.Identifier) else None

    def _table_name(self, table: exp.Expr) -> str:
        """Empty for what is not plainly a table."""
        if not isinstance(table, exp.Table) or not isinstance(table.this, exp.Identifier):
            return ""
        name = table.name.lower()
        is_common = name in self._names_given(table.root(), exp.CTE)
        is_system = table.db.lower() in ("information_schema", "mysql", "sys", "pg_catalog", "system")
        return "" if is_common or is_system or _UNKNOWN in name else name

    def _names_given(self, query: exp.Expr, kind: type[exp.Expr]) -> set[str]:
        if (id(query), kind) not in self._names:
            self._names[id(query), kind] = {each.alias.lower() for each in query.find_all(kind)}
        return self._names[id(query), kind]

    def _sources_of(self, query: exp.Expr) -> dict[str, str]:
        """The table behind each alias."""
        if id(query) not in self._sources:
            found = self._sources[id(query)] = {}
            for node in query.walk(prune=lambda each: each is not query and isinstance(each, _QUERIES)):
                is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
                if (is_source or isinstance(node, exp.Table | exp.Lateral)) and node.arg_key != "tables":
                    found[node.alias_or_name.lower()] = self._table_name(node)
            if isinstance(query, exp.Insert) and isinstance(query.expression, exp.Values):
                found |= {query.expression.alias.lower(): ""} if query.expression.alias else {}
        return self._sources[id(query)]

    def _column(self, node: exp.Expr) -> Column | None:
        token = self._token(node.this) if isinstance(node, exp.Column) else None
        if token is None or not isinstance(node, exp.Column) or not token.is_name or token.key[0] in "@$":
            return None
        queries = _queries_around(node)
        scopes = [self._sources_of(each) for each in queries]
        rivals: list[str] = []
        if node.table:
            tables = [each[node.table.lower()] for each in scopes if node.table.lower() in each][:1]
        else:
            tables = [table for each in scopes for table in each.values()]
            named = {name for query in queries for name in self._names_given(query, exp.Alias)}
            named |= {alias for each in scopes for alias in each}
            is_of_union = isinstance(node.find_ancestor(*_QUERIES, exp.SetOperation), exp.SetOperation)
            if token.name in named or token.name in _PSEUDO_COLUMNS or is_of_union or token.text[0] == '"':
                tables = []
            elif queries and _must_be_unique(node, queries[0]):
                rivals = list(filter(None, scopes[0].values()))
        known = tuple(dict.fromkeys(tables)) if all(tables) else ()
        return Column(token.name, known, token.path, token.line, tuple(rivals) if len(rivals) > 1 else ())

    def _add_column(self, node: exp.Column, statement: Statement) -> None:
        if column := self._column(node):
            statement.columns.append(column)
            if node.find_ancestor(exp.Where, exp.Join, exp.Having):
                statement.filters.append(column)
        qualifier = self._token(node.args.get("table"))
        if qualifier is None or node.db or statement.is_spliced or node.name.lower() in _PSEUDO_COLUMNS:
            return
        aliases = [alias for query in _queries_around(node) for alias in self._sources_of(query)]
        if aliases and qualifier.name not in (*aliases, *_IMPLICIT_TABLES):
            known = ", ".join(filter(None, dict.fromkeys(aliases)))
            statement.faults.append(
                fault_at(qualifier, "unknown-column", "alias", name=qualifier.name, known=known)
            )

    def _add_equality(self, node: exp.Expr, statement: Statement) -> None:
        if (column := self._column(node.this)) is None:
            return
        is_written = isinstance(node.parent, exp.Update | exp.OnConflict)
        is_test = isinstance(
            node.parent, exp.Where | exp.Connector | exp.Paren | exp.Join | exp.If | exp.Having
        )
        if isinstance(node.expression, exp.Null) and is_test:
            message = "" if isinstance(node, exp.EQ) else "unequal"
            statement.faults.append(
                Fault("null-comparison", message, column.path, column.line, {"name": column.name})
            )
        if is_test and isinstance(node, exp.EQ) and (other := self._column(node.expression)):
            statement.joins.append((column, other))
        token = self._token(node.expression)
        is_required = isinstance(node.parent, exp.Where | exp.And) and not node.find_ancestor(exp.Or)
        if token and token.bound and isinstance(node, exp.EQ) and (is_written or is_required):
            statement.pairings.append(Pairing(replace(column, line=token.line), token.bound, is_written))

    def _add_insert(self, insert: exp.Insert, statement: Statement) -> None:
        if not isinstance(insert.this, exp.Schema):
            return
        table = self._table_name(insert.this.this)
        tokens = [self._token(each) for each in insert.this.expressions]
        columns = [
            Column(each.name, (table,) if table else (), each.path, each.line)
            for each in tokens
            if each and each.is_name
        ]
        statement.columns += columns
        source = insert.expression
        if not columns or len(columns) != len(tokens):
            return
        if isinstance(source, exp.Select) and not source.is_star and not statement.is_spliced:
            if len(source.expressions) != len(columns):
                counts = {"columns": str(len(columns)), "values": str(len(source.expressions))}
                statement.faults.append(Fault("insert-count", "", columns[0].path, columns[0].line, counts))
        elif isinstance(source, exp.Values) and len(row := source.expressions[0].expressions) == len(columns):
            for column, value in zip(columns, map(self._token, row), strict=True):
                if value and value.bound:
                    placed = replace(column, path=value.path, line=value.line)
                    statement.pairings.append(Pairing(placed, value.bound, True))

    def _selected(self, query: exp.Query) -> Iterator[Column]:
        for item in query.selects:
            token = self._token(item.args.get("alias") or item.this)
            if item.is_star or _UNKNOWN in item.output_name:
                yield Column("*", (), self._tokens[0].path, self._tokens[0].line)
            elif token:
                yield Column(token.name, (), token.path, token.line)
            elif item.alias:
                # An alias that is written as a string.
                yield Column("*", (), self._tokens[0].path, self._tokens[0].line)

    def _bare_aliases(self, select: exp.Select) -> Iterator[BareAlias]:
        items = select.expressions
        bare = [
            (column, self._tokens[position])
            for each in items
            if isinstance(each, exp.Alias) and (position := self._position(each.args["alias"]))
            if self._tokens[position - 1].key != "as" and (column := self._column(each.this))
        ]
        if len(bare) == 1 and sum(isinstance(each, exp.Column) for each in items) >= _FEWEST_PLAIN_COLUMNS:
            column, alias = bare[0]
            kept = {each.name.lower() for each in items if isinstance(each, exp.Column)}
            outer = select.parent_select
            read = {
                each.name.lower()
                for each in (outer.find_all(exp.Column) if outer else ())
                if each.parent_select is outer
            }
            is_meant = column.name in kept or (alias.name in read and column.name not in read)
            if plain(alias.name) != plain(column.name) and not is_meant:
                yield BareAlias(column, alias.name, (alias.path, alias.line) != (column.path, column.line))

    def _idle_conditions(self, nodes: list[exp.Expr]) -> Iterator[Fault]:
        """A condition that repeats its neighbour, compares a column with itself, or bounds it backwards."""
        bounds: dict[tuple[str, str], tuple[Token, bool]] = {}
        for node in _among(nodes, exp.Or, exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE):
            left, right = node.this.unnest(), node.expression.unnest()
            is_test = isinstance(node, exp.Or) or isinstance(node.parent, exp.Where | exp.Join | exp.And)
            token = self._token(right.find(exp.Identifier)) if is_test and left == right else None
            # Spliced texts may differ, and so may the rounds of a loop.
            is_round = token is self._token(left.find(exp.Identifier)) if token else False
            if token and token.is_name and not is_round and _UNKNOWN not in right.sql():
                yield fault_at(token, "idle", "" if isinstance(node, exp.Or) else "itself", name=token.name)
            value = (
                self._token(right.find(exp.Placeholder)) if not isinstance(node, exp.Or | exp.EQ) else None
            )
            column = left.find(exp.Column)
            if value and column and (side := bound_side(value.bound)) and not bound_side(column.name):
                bounds[column.name, side] = value, (side == "start") != isinstance(node, exp.GT | exp.GTE)
        for (name, side), (value, is_backwards) in bounds.items():
            if is_backwards and (name, "end" if side == "start" else "start") in bounds:
                yield fault_at(value, "idle", "bound", name=name, value=value.bound)

    def _loose_alternatives(self, condition: exp.Expr) -> Iterator[Fault]:
        """`a AND b OR c`, where `b` and `c` are about the same column or parameter, and `a` is not."""
        if not isinstance(condition, exp.Or):
            return
        groups = [
            list(each.flatten(unnest=False)) if isinstance(each, exp.And) else [each]
            for each in condition.flatten(unnest=False)
        ]
        for left, right in pairwise(groups):
            one, other = self._subjects(left[-1]), self._subjects(right[0])
            before, after = self._subjects(*left[:-1]), self._subjects(*right[1:])
            is_bracketed = isinstance(left[-1], exp.Paren) or isinstance(right[0], exp.Paren)
            is_repeated = before & (other | after) or after & one
            token = self._token(right[0].find(exp.Identifier))
            if token and one & other and (before or after) and not is_repeated and not is_bracketed:
                yield fault_at(token, "precedence", "")
                return

    def _subjects(self, *conditions: exp.Expr) -> set[str]:
        nodes = [node for each in conditions for node in each.find_all(exp.Column, exp.Placeholder)]
        bound = {f"#{token.bound}" for node in nodes if (token := self._token(node)) and token.bound}
        return bound | {f"{node.table}.{node.name}".lower() for node in nodes if isinstance(node, exp.Column)}


@lru_cache(maxsize=_RECENT_TEXTS)
def _parsed(text: str) -> list[exp.Expr]:
    """A mapper's statements often come to the same text, as an insert and its selective twin do."""
    for dialect in _DIALECTS:
        try:
            roots = [each for each in sqlglot.parse(text, read=dialect) if each]
        except (SqlglotError, RecursionError):
            continue
        if all(isinstance(each, (*_QUERIES, exp.Query)) for each in roots):
            return roots
    return []


def _is_over_counts(query: exp.Query) -> bool:
    """An ungrouped COUNT always gives a row, and so does a union with one."""
    source = query.find(exp.From)
    if source is None or not isinstance(source.this, exp.Subquery):
        return False
    if any(query.args.get(each) for each in ("where", "joins", "having")):
        return False
    parts = source.this.unnest().walk(prune=lambda each: not isinstance(each, exp.Union | exp.Subquery))
    return any(
        isinstance(part, exp.Select)
        and not (part.args.get("group") or part.args.get("having"))
        and all(isinstance(each.unalias(), exp.Count) for each in part.selects)
        for part in parts
    )


def _among(nodes: list[exp.Expr], *kinds: type[Kind]) -> list[Kind]:
    """As `find_all`, where several searches share one walk."""
    return [each for each in nodes if isinstance(each, kinds)]


def _queries_around(node: exp.Expr) -> list[exp.Expr]:
    query = node.find_ancestor(*_QUERIES)
    return [query, *_queries_around(query)] if query else []


def _must_be_unique(column: exp.Column, query: exp.Expr) -> bool:
    """ORDER BY and its kin look at the results first, and USING makes one column of two."""
    joins = query.args.get("joins") or ()
    if not isinstance(query, exp.Select) or any(each.args.get("using") or each.method for each in joins):
        return False
    return isinstance(
        column.find_ancestor(exp.Select, exp.Order, exp.Group, exp.Having, exp.Join), exp.Select
    )
