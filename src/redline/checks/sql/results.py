"""Properties that a query's result leaves empty, since their columns are not selected."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.sql.model import Column, MappedColumn, Statement
from redline.analysis.sql.statements import Statements
from redline.analysis.sql.tokens import plain
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.errors import closest
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.call_graph import Edge
from redline.program.index import Index
from redline.program.resolver import Resolver
from redline.program.shapes import span_of
from redline.program.symbols import DeclaredFunction, Property, ResolvedType
from redline.program.walking import called_name, last_name
from redline.syntax.languages import language_of

_MOST_READERS_SHOWN = 5
_LEFT_OUT_ON_PURPOSE = re.compile("(?i)password|salt|secret|token|content|html|body")


def unselected_columns(reviewed: Reviewed) -> Iterator[Hit]:
    for path in reviewed.paths:
        if language_of(path) == "xml":
            yield from _misnamed(reviewed, path)
    if base := reviewed.program.base:
        before = base.index.shared(Statements)
        for path in {each.path for each in reviewed.statements if each.path in base.index.snapshot}:
            olds = {each.label: each for each in before.in_file(path)}
            for statement in reviewed.reader.in_file(path):
                if statement.label in olds and statement.selected and statement.is_parsed:
                    yield from _no_longer_selected(reviewed, olds[statement.label], statement)


def null_aggregates(reviewed: Reviewed) -> Iterator[Hit]:
    for statement in reviewed.statements:
        for fault in statement.faults:
            method = reviewed.method_of(statement) if fault.kind == "null-aggregate" else None
            returns = method.function.returns if method else None
            if method and returns and returns.name in ("int", "long", "double", "float"):
                message = Message.of(name=fault.values["name"], method=method.label, type=returns.name)
                hit = hit_in(statement, fault.path, fault.line, message)
                yield replace(hit, causes=(*hit.causes, span_of(method.path, method.function)))


def _result_map(index: Index, statement: Statement) -> str:
    facts = index.resolver.file(statement.path).facts
    own = [each for each in facts.statements if each.id == last_name(statement.label)]
    return (own[0].result_map or "").removeprefix(f"{facts.package}.") if own else ""


def _misnamed(reviewed: Reviewed, path: str) -> Iterator[Hit]:
    """A mapped column that no query has, while one of them has a column much like it that nothing maps."""
    file = reviewed.reader.mapper_file(path)
    queries = [(_result_map(reviewed.index, each), each) for each in file.statements if each.verb == "select"]
    for name in dict.fromkeys(each.result_map for each in file.mapped):
        users = [each for used, each in queries if used == name]
        offered = [_offered(reviewed, each) for each in users]
        if not users or not all(offered):
            continue
        selected = set().union(*offered)
        spare = selected - {each.column.lower() for each in file.mapped if each.result_map == name}
        # A query that asks its table for a column that is not there is the one at fault.
        spare -= {
            each.name
            for user in users
            for each in user.columns
            if (tables := [*map(reviewed.schema.table, each.tables)])
            if all(table and each.name not in table.columns for table in tables)
        }
        for mapped in file.mapped:
            column = mapped.column.lower()
            if mapped.result_map != name or column in selected or column.endswith("*"):
                continue
            if close := closest(column, spare):
                causes = tuple(Span(path, each.line, each.end_line) for each in users)
                message = Message.of("misnamed", name=mapped.column, property=mapped.property, close=close)
                if _is_slip(column, close):
                    yield Hit(
                        path=path,
                        line=mapped.line,
                        message=message,
                        key=f"{name} {column}",
                        causes=causes,
                        subject=column,
                    )


def _is_slip(one: str, other: str) -> bool:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, plain(one), plain(other)).ratio() >= 0.85


def _offered(reviewed: Reviewed, statement: Statement) -> set[str]:
    """The names of its results; empty if they are not all known."""
    names = {each.name for each in statement.selected}
    tables = [reviewed.schema.table(each.name) for each in statement.tables] if "*" in names else []
    if not statement.is_parsed or (
        "*" in names and (len(tables) != 1 or not tables[0] or statement.is_spliced)
    ):
        return set()
    return names.union(*(each.columns for each in tables if each))


def _no_longer_selected(reviewed: Reviewed, old: Statement, new: Statement) -> Iterator[Hit]:
    kept = {plain(each.name) for each in new.selected}
    fresh = kept - {plain(each.name) for each in old.selected}
    lost = {each.name: each for each in old.selected if plain(each.name) not in kept and each.name != "*"}
    if lost and "*" in kept:
        tables = [reviewed.schema.table(each.name) for each in new.tables]
        is_known = all(tables) and not new.is_spliced
        lost = {
            name: each
            for name, each in lost.items()
            if is_known and not any(one and name in one.columns for one in tables)
        }
    method = reviewed.method_of(new) if lost else None
    if method is None or method.function.returns is None:
        return
    resolver = reviewed.index.resolver
    result = resolver.resolve_type(method.function.returns, method.path, method)
    maps = reviewed.reader.mapper_file(new.path).mapped
    mapped = [each for each in maps if each.result_map == _result_map(reviewed.index, new)]
    filled = {_property_of(each, mapped) for each in new.selected}
    for column in lost.values():
        # Another finding names the comma or the misspelling that loses it.
        if any(each.column.name == column.name for each in new.aliases) or any(
            _is_slip(column.name, each) for each in fresh
        ):
            continue
        steps = _property_of(column, mapped)
        if steps not in filled and (field := _property_at(resolver, result, steps)):
            readers = _readers(reviewed.index, method, field)[:_MOST_READERS_SHOWN]
            values = {
                "statement": new.label,
                "name": column.name,
                "field": f"{field.owner.name}.{field.name}",
            }
            hit = hit_in(
                new, new.path, new.line, Message.of("" if readers else "unread", **values), column.name
            )
            removed = Span(column.path, column.line, column.line)
            yield replace(hit, removed=removed, evidence=tuple(readers), severity=None if readers else "info")


def _property_of(column: Column, mapped: list[MappedColumn]) -> tuple[str, ...]:
    """The way to the property that a column fills."""
    for each in mapped:
        name = each.column.lower()
        if name == column.name or (name.endswith("*") and column.name.startswith(name[:-1])):
            rest = [column.name[len(name) - 1 :]] if name != column.name else []
            return tuple(map(plain, [*each.property.split("."), *rest]))
    return (plain(column.name),)


def _property_at(resolver: Resolver, start: ResolvedType | None, steps: tuple[str, ...]) -> Property | None:
    """Through lists and pages."""
    start = start.arguments[-1] if start and start.arguments else start
    properties = resolver.properties(start).values() if start and start.declared else ()
    found = next((each for each in properties if plain(each.name) == steps[0]), None)
    return _property_at(resolver, found.type, steps[1:]) if found and steps[1:] else found


def _readers(index: Index, method: DeclaredFunction, field: Property) -> list[Note]:
    """Where the callers of a query read or send a property of its result, and the pages that read it."""
    from redline.analysis.shapes.impact import dependents

    def accesses(function: DeclaredFunction) -> list[ir.Call]:
        scope, stem = index.resolver.scope(function), field.name[:1].upper() + field.name[1:]
        named = [each for each in scope.nodes(ir.Call) if called_name(each).endswith(stem)]
        return [each for each in named if (one := scope.accessed_property(each)) and one.owner is field.owner]

    def leaves_empty(edge: Edge) -> bool:
        caller = edge.site.caller
        return not index.is_test(caller.path) and not any(each.arguments for each in accesses(caller))

    callers = [each.function for each in index.calls.above([method], leaves_empty)]
    routes = [route for function in callers for route in index.routes.of(function)]
    reads = [read for each in dependents(index, routes).values() for read in each.reads] if routes else []
    places = dict.fromkeys(each.place for each in reads if each.field.declared_name == field.name)
    notes = [Note(each.path, each.line, Message.of("shown", name=field.name)) for each in places]
    read = Message.of("read", name=field.name)
    notes += [Note(function.path, call.line, read) for function in callers for call in accesses(function)]
    # With no page in sight, a response that has lost a field is the nearest sign of a reader.
    if not notes and not reads and not _LEFT_OUT_ON_PURPOSE.search(field.name):
        notes += [Note(each.path, each.line, Message.of("sent", route=each.label)) for each in routes]
    return notes
