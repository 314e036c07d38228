"""Properties that a query's result leaves empty, since their columns are not selected."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.beans.properties import span_of
from redline.analysis.sql.model import Column, MappedColumn, Statement
from redline.analysis.sql.statements import Statements
from redline.analysis.sql.tokens import plain
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.errors import closest
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, Property
from redline.program.walking import last_name
from redline.syntax.languages import language_of

_MOST_READERS_SHOWN = 5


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
        for mapped in file.mapped:
            column = mapped.column.lower()
            if mapped.result_map != name or column in selected:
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
    lost = {each.name: each for each in old.selected if plain(each.name) not in kept and each.name != "*"}
    method = reviewed.method_of(new) if lost and "*" not in kept else None
    if method is None or method.function.returns is None:
        return
    resolver = reviewed.index.resolver
    result = resolver.resolve_type(method.function.returns, method.path, method)
    result = result.arguments[-1] if result.arguments else result
    properties = (
        {plain(name): each for name, each in resolver.properties(result).items()} if result.declared else {}
    )
    maps = reviewed.reader.mapper_file(new.path).mapped
    mapped = [each for each in maps if each.result_map == _result_map(reviewed.index, new)]
    # Another finding names the comma or the misspelling that loses it.
    explained = {each.column.name for each in new.aliases}
    for column in lost.values():
        name = _property_of(column, mapped)
        is_still_filled = any(_property_of(each, mapped) == name for each in new.selected)
        is_explained = column.name in explained or any(
            _is_slip(column.name, each) for each in kept - {plain(one.name) for one in old.selected}
        )
        if name in properties and not is_still_filled and not is_explained:
            field = properties[name]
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


def _property_of(column: Column, mapped: list[MappedColumn]) -> str:
    return plain(next((each.property for each in mapped if each.column.lower() == column.name), column.name))


def _readers(index: Index, method: DeclaredFunction, field: Property) -> list[Note]:
    """Where the callers of a query, and the pages that they serve, read a property of its result."""
    from redline.analysis.shapes.impact import dependents

    callers = [each.function for each in index.calls.above([method]) if not index.is_test(each.function.path)]
    stem = field.name[:1].upper() + field.name[1:]
    notes, is_set = [], False
    for function in callers:
        scope = index.resolver.scope(function)
        for site in index.calls.sites_in(function):
            call = site.call
            if (
                isinstance(call, ir.Call)
                and isinstance(call.callee, ir.Member)
                and call.callee.name.endswith(stem)
            ):
                accessed = scope.accessed_property(call)
                if accessed and accessed.owner is field.owner:
                    is_set |= bool(call.arguments)
                    notes.append(Note(function.path, call.line, Message.of("read", name=field.name)))
    if is_set:
        return []
    routes = [route for function in callers for route in index.routes.of(function)]
    reads = [read for each in dependents(index, routes).values() for read in each.reads] if routes else []
    places = dict.fromkeys(each.place for each in reads if each.field.declared_name == field.name)
    return [*(Note(each.path, each.line, Message.of("shown", name=field.name)) for each in places), *notes]
