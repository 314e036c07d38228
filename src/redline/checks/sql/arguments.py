"""The placeholders of a statement against the arguments that its call gives."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from redline.analysis.sql.embedded import Embedded
from redline.analysis.sql.tokens import tokens_of
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.walking import annotation_named, called_name, is_function, is_spread, receiver_of
from redline.syntax.languages import language_of

_SCALAR = re.compile(
    r"(?i)string|int(eger)?|long|short|double|float|boolean|BigDecimal|\w*Date(Time)?|Timestamp"
)
_JDBC = ("JdbcTemplate", "JdbcOperations")


def miscounted_arguments(reviewed: Reviewed) -> Iterator[Hit]:
    yield from reviewed.hits("arguments")
    for path in reviewed.java_with("@Query("):
        yield from _unknown_names(reviewed.index.resolver, path)
    for path in reviewed.paths:
        for sql, statement in reviewed.reader.embedded(path) if language_of(path) != "xml" else ():
            wanted = statement.placeholders
            is_explained = any(each.kind in ("arguments", "insert-count") for each in statement.faults)
            if sql.call is None or is_explained or not statement.is_parsed:
                continue
            scope = reviewed.index.resolver.scope(sql.function)
            for scan in _scans(scope, sql.call) if statement.width else ():
                if (targets := _spread(scope, scan.arguments)) and targets != statement.width:
                    message = Message.of("scanned", wanted=statement.width or 0, given=targets)
                    yield hit_in(statement, path, scan.line, message)
            given = None if wanted is None else _count(scope, sql, sql.call)
            # Without a placeholder, what follows the SQL is more likely an option than a mistake.
            if (
                given is not None
                and given != wanted
                and (wanted or "'?'" in sql.text or sql.style == "setters")
            ):
                message = Message.of(wanted=wanted or 0, given=given)
                hit = hit_in(statement, path, statement.line, message)
                yield replace(hit, end_line=max(statement.end_line, sql.call.line) if _is_near(sql) else None)


def _unknown_names(resolver: Resolver, path: str) -> Iterator[Hit]:
    """A `:name` in a Spring Data query, JPQL too, that its method has no parameter for."""
    for method in resolver.functions_in(path):
        query = annotation_named(method.function.annotations, "Query")
        text = resolver.constant(query.arguments.get("value"), path, method) if query else None
        # Other stores have their own languages.
        if (
            query is None
            or not isinstance(text, str)
            or not re.match(r"(?i)\s*(select|update|delete|from)\s", text)
        ):
            continue
        marks = [(each, annotation_named(each.annotations, "Param")) for each in method.function.parameters]
        names = tuple(
            str(resolver.constant(mark.arguments.get("value"), path, method)) if mark else each.name
            for each, mark in marks
        )
        read = [each.bound for each in tokens_of(text, path, int) if each.bound and "#" not in each.text]
        for name in dict.fromkeys(read) if "None" not in names and "\\:" not in text else ():
            if name not in names:
                message = Message.of("named", name=name, names=names)
                end_line = method.function.end_line
                yield Hit(
                    path=path,
                    line=query.line,
                    end_line=end_line,
                    message=message,
                    key=f"{method.label} {name}",
                    subject=name,
                )


def _scans(scope: Scope, query: ir.Call) -> Iterator[ir.Call]:
    """The calls of database/sql's `Scan` on a query's result."""
    for call in scope.nodes(ir.Call) if called_name(query).startswith("Query") else ():
        rows = receiver_of(call) if called_name(call) == "Scan" else None
        rows = scope.only_value(rows) if rows else None
        if isinstance(rows, ir.Operation) and rows.operator == "result":
            rows = scope.only_value(rows.operands[0])
        if rows is query:
            yield call


def _is_near(sql: Embedded) -> bool:
    """Whether the SQL is written in its call, or just before it."""
    return (
        sql.call is not None
        and sql.function.function.line <= sql.lines[0]
        and sql.call.line <= sql.lines[-1] + 2
    )


def _count(scope: Scope, sql: Embedded, call: ir.Call) -> int | None:
    arguments = list(sql.arguments)
    for target in scope.declared_targets(call):
        # The project's own wrapper passes on its arguments, unless it takes them in another way.
        if sql.style != "rest" or not any(
            "variadic" in each.modifiers for each in target.function.parameters
        ):
            return None
    if sql.style == "list":
        return _length(scope, arguments[0]) if len(arguments) == 1 and not call.keywords else None
    if sql.style == "setters":
        return _setters(scope, call)
    if sql.style == "chained":
        outer = scope.parents.get(scope.parents.get(call, call))
        is_run = isinstance(outer, ir.Call) and called_name(outer) in ("run", "get", "all", "bind")
        return _spread(scope, outer.arguments) if is_run and isinstance(outer, ir.Call) else None
    if language_of(scope.path) == "java":
        receiver = scope.type_of(receiver_of(call))
        if receiver is None or receiver.simple_name not in _JDBC:
            return None
        if arguments and (length := _length(scope, arguments[0])) is not None:
            return length
        first = arguments[0] if arguments else None
        if sql.style == "mapped" and len(arguments) == 2 and is_function(arguments[1]):
            return None
        if sql.style == "mapped" or (isinstance(first, ir.Member) and first.name == "class"):
            arguments = arguments[1:]
        only = scope.type_of(arguments[0]) if len(arguments) == 1 else None
        if len(arguments) == 1 and not (only and _SCALAR.fullmatch(only.simple_name)):
            return _length(scope, arguments[0])
    return _spread(scope, arguments) if sql.style != "elsewhere" else None


def _spread(scope: Scope, arguments: Sequence[ir.Expression]) -> int | None:
    """None if one of them may stand for several."""
    for each in map(scope.only_value, arguments):
        if isinstance(each, ir.Items | ir.Record | ir.Lambda) or (
            isinstance(each, ir.Operation) and each.operator == "..."
        ):
            return None
    return len(arguments)


def _length(scope: Scope, argument: ir.Expression) -> int | None:
    """Of a literal list, or of a tuple or an array in a variable: a list there may have grown."""
    value = scope.only_value(argument)
    is_fixed = value is argument or isinstance(value, ir.Cast)
    value = value.value if isinstance(value, ir.Cast) else value
    if not isinstance(value, ir.Items) or not (is_fixed or value.kind == "tuple"):
        return None
    is_open = any(map(is_spread, value.items))
    return None if is_open else len(value.items)


def _setters(scope: Scope, call: ir.Call) -> int | None:
    """How many positions of a prepared statement are set; None if it is handed on."""
    holder = scope.parents.get(call)
    local = (
        scope.local(holder.target)
        if isinstance(holder, ir.Assign) and isinstance(holder.target, ir.Name)
        else holder
    )
    if (
        not isinstance(local, ir.Declare)
        or sum(not isinstance(each, ir.Constant) for each in scope.values_of(local)) != 1
    ):
        return None
    positions = set()
    for name in scope.nodes(ir.Name):
        parent = scope.parents.get(name)
        if scope.local(name) is not local or parent is holder or isinstance(parent, ir.Operation):
            continue
        use = scope.parents.get(parent) if isinstance(parent, ir.Member) else None
        if not isinstance(use, ir.Call):
            if not (isinstance(parent, ir.Call) and "close" in called_name(parent).lower()):
                return None
        elif called_name(use).startswith("set") and len(use.arguments) > 1:
            if not isinstance(position := scope.constant(use.arguments[0]), int):
                return None
            positions.add(position)
    return len(positions)
