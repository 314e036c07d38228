"""A column that gets another column's parameter, and MyBatis tests that do not mean what they say."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.beans.properties import find_property
from redline.analysis.sql.model import Pairing, Statement
from redline.analysis.sql.tokens import plain
from redline.checks.mapper_parameter import Parameters
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.findings import Hit, Message, Note
from redline.program.shapes import span_of
from redline.program.symbols import Property, ResolvedType
from redline.syntax.languages import language_of

_NUMBERS = re.compile(r"(?i)byte|short|int(eger)?|long|float|double|BigDecimal|BigInteger|boolean")
_TIMES = re.compile(r"Date|Timestamp|Instant|(Local|Offset|Zoned)(Date|Time|DateTime)")
_NEVER_ZERO = re.compile(r"(?i:.*(\b|_)([a-z]?id|code))|.*(Id|ID|Code|No|By|Time|Year)")
# A new row is created and updated by the same user at the same time.
_STAMP = re.compile(r"(gmt|last)?(creat|updat|modif|edit).*")


def wrong_parameters(reviewed: Reviewed) -> Iterator[Hit]:
    yield from reviewed.hits("wrong-parameter")
    yield from _unused_parameters(reviewed)
    for statement in reviewed.statements:
        tested = {each.values["name"] for each in statement.faults if each.kind == "wrong-parameter"}
        strays = [each for each in statement.pairings if plain(each.column.name) != plain(each.parameter)]
        wrong = (
            each for each in strays if each.parameter not in tested and _is_wrong(reviewed, statement, each)
        )
        # Values in the wrong order are one fault.
        if pairing := next(wrong, None):
            column = pairing.column
            message = Message.of(name=column.name, parameter=pairing.parameter)
            yield hit_in(statement, column.path, column.line, message, column.name)


def _unused_parameters(reviewed: Reviewed) -> Iterator[Hit]:
    """A value that callers pass to a mapper's method, and that its statement never reads."""
    resolver = reviewed.index.resolver
    for statement in reviewed.statements:
        method = reviewed.method_of(statement) if language_of(statement.path) == "xml" else None
        declared = resolver.statements_of(method) if method and method.function.parameters else []
        if method is None or len(declared) != 1 or declared[0].statement.inclusions:
            continue
        facts = declared[0].statement
        read = {re.split(r"\W", each.expression)[0] for each in (*facts.placeholders, *facts.conditions)}
        parameters = Parameters(resolver, method)
        text = reviewed.index.text(statement.path).split("\n")[statement.line - 1 : statement.end_line]
        # A count often takes the parameters of its page.
        if statement.label.endswith("Count") or statement.is_spliced:
            continue
        if parameters.is_open or not read <= set(parameters.named) or (read and len(parameters.named) == 1):
            continue
        for name, kind in parameters.named.items():
            is_plain = (
                _NUMBERS.fullmatch(kind.simple_name)
                or _TIMES.fullmatch(kind.simple_name)
                or kind.simple_name == "String"
            )
            if (
                is_plain
                and name not in read
                and not any(re.search(rf"[{{\"(]\s*{name}\b", each) for each in text)
                and resolver.is_called(method)
            ):
                hit = hit_in(statement, statement.path, statement.line, Message.of("unused", name=name), name)
                yield replace(
                    hit,
                    end_line=statement.end_line,
                    causes=(*hit.causes, span_of(method.path, method.function)),
                    is_minor_if_old=not _may_be_column(reviewed, statement, name),
                )


def _may_be_column(reviewed: Reviewed, statement: Statement, name: str) -> bool:
    schema = reviewed.schema.seen_from(statement.path)
    tables = [schema.table(each.name) for each in statement.tables]
    return not tables or any(each is None or plain(name) in map(plain, each.columns) for each in tables)


def _is_wrong(reviewed: Reviewed, statement: Statement, pairing: Pairing) -> bool:
    name, given = plain(pairing.column.name), plain(pairing.parameter)
    peers = {
        (plain(each.column.name), plain(each.parameter))
        for each in statement.pairings
        if each.is_written == pairing.is_written
    }
    if (name, name) in peers or (
        _STAMP.fullmatch(name) and _STAMP.fullmatch(given) and name[-2:] == given[-2:]
    ):
        return False
    if any(parameter == name for _, parameter in peers):
        # Its own parameter goes to another column.
        return any(column == given for column, _ in peers)
    if (given, given) not in peers or name in map(plain, statement.parameters):
        return False
    method = reviewed.method_of(statement)
    if method is None:
        return False
    parameters = Parameters(reviewed.index.resolver, method)
    prefix = pairing.parameter.rpartition(".")[0]
    if not prefix and not parameters.sole:
        return name in map(plain, parameters.named)
    owner = _typed(reviewed, parameters, prefix)[0]
    # The item of a loop is of the class that the other columns are named after.
    if owner is None and prefix:
        held = [each for one in parameters.named.values() for each in one.arguments if each.declared]
        owner = held[0] if len(set(held)) == 1 else None
    return owner is not None and name in map(plain, reviewed.index.resolver.properties(owner))


def _typed(
    reviewed: Reviewed, parameters: Parameters, path: str
) -> tuple[ResolvedType | None, Property | None]:
    steps = path.split(".") if path else []
    found, holder = parameters.sole, None
    if steps and steps[0] in parameters.named and not (found and found.declared):
        found = parameters.named[steps.pop(0)]
    for step in steps:
        holder = find_property(reviewed.index.resolver, found, step) if found and found.declared else None
        found = holder.type if holder else None
    return found, holder


def faulty_tests(reviewed: Reviewed) -> Iterator[Hit]:
    yield from reviewed.hits("test")
    for statement in reviewed.statements:
        method = reviewed.method_of(statement) if statement.comparisons else None
        if method is None:
            continue
        parameters = Parameters(reviewed.index.resolver, method)
        for each in statement.comparisons:
            found, holder = _typed(reviewed, parameters, each.property)
            name = found.simple_name if found else ""
            if each.measure:
                is_list = reviewed.index.resolver.is_subtype(found, "Collection")
                fault = "measure" if (is_list if each.measure == "length" else name == "[]") else ""
            elif not each.is_with_empty:
                fault = "character" if name == "String" else ""
            elif _NUMBERS.fullmatch(name):
                fault = "" if _NEVER_ZERO.fullmatch(each.property) else "zero"
            else:
                fault = "time" if _TIMES.fullmatch(name) else ""
            if fault:
                message = Message.of(
                    fault, name=each.property, type=str(found) if each.measure else name, measure=each.measure
                )
                hit = hit_in(statement, each.path, each.line, message, each.property)
                path, line = (holder.path, holder.line) if holder else (method.path, method.function.line)
                typed = Note(path, line, Message.of("typed", name=each.property, type=name))
                causes = (*hit.causes, span_of(method.path, method.function))
                yield replace(hit, evidence=(typed,), causes=causes)
