"""What a mapper's XML declares about a statement, against its method and the rest of the project."""

import re
from collections.abc import Iterator

from redline.analysis.beans.properties import missing_step
from redline.analysis.sql.model import Statement
from redline.checks.mapper_parameter import Parameters
from redline.checks.sql.reviewed import Reviewed, hit_in
from redline.findings import Hit, Message
from redline.program.java.mybatis import STATEMENT_KINDS, Element, Text
from redline.program.symbols import DeclaredFunction
from redline.program.walking import last_name

_HOLDERS = ("List", "Set", "Collection", "Optional", "IPage", "Page", "Cursor")
_JDBC_TYPE = re.compile(r"jdbcType\s*=\s*\"?(STRING|INT|LONG|DATETIME|TEXT|BOOL|NUMBER|VARCHAR2|[a-z]\w*)\b")


def faulty_declarations(reviewed: Reviewed) -> Iterator[Hit]:
    for statement in reviewed.statements:
        if not statement.path.endswith(".xml"):
            continue
        elements = reviewed.reader.mapper(statement.path).elements()
        element = next(
            (each for each in elements if each.line == statement.line and each.tag in STATEMENT_KINDS), None
        )
        if element is None:
            continue
        faults = [(statement.line, each) for each in _of_result(reviewed, statement, element, elements)]
        if method := reviewed.method_of(statement):
            faults += [
                (statement.line, each) for each in _against_method(reviewed, statement, element, method)
            ]
        faults += _of_text(reviewed, statement, element)
        yield from (hit_in(statement, statement.path, line, message) for line, message in faults)


def _is_declared(reviewed: Reviewed, path: str, tag: str, name: str) -> bool:
    """One namespace may be spread over several files, and MyBatis-Plus makes maps of its own."""
    namespace, _, own = name.strip().rpartition(".")
    resolver = reviewed.index.resolver
    files = resolver.mappers.files_of(namespace or resolver.file(path).facts.package)
    if not files or "$" in name or "mybatis-plus" in name or "," in name:
        return True
    elements = (each for file in files for each in reviewed.reader.mapper(file).elements())
    return any(each.tag == tag and each.attributes.get("id", "").strip() == own for each in elements) or bool(
        tag == "resultMap" and reviewed.index.mentioning("Results", own, languages=("java",))
    )


def _of_result(
    reviewed: Reviewed, statement: Statement, element: Element, elements: list[Element]
) -> Iterator[Message]:
    given, index = element.attributes, reviewed.index
    if (name := given.get("resultMap")) and not _is_declared(reviewed, statement.path, "resultMap", name):
        yield Message.of("unknown", name=name, tag="resultMap")
    for name in (given.get("resultType", ""), given.get("parameterType", "")):
        maps = [each.attributes.get("id") for each in elements if each.tag == "resultMap"]
        namespace = index.resolver.file(statement.path).facts.package
        is_ours = (
            "." in name
            and name.split(".")[:-2][:2] == namespace.split(".")[: len(name.split(".")[:-2][:2])] != []
        )
        if name in maps and name[:1].isupper() and not index.declaring(name, ("java",)):
            yield Message.of("map_as_type", name=name)
        elif (
            is_ours
            and "$" not in name
            and index.declaring(last_name(name), ("java",))
            and not index.resolver.mappers.type_named(name, statement.path)
        ):
            yield Message.of("moved", name=name)


def _against_method(
    reviewed: Reviewed, statement: Statement, element: Element, method: DeclaredFunction
) -> Iterator[Message]:
    resolver, given, returns = reviewed.index.resolver, element.attributes, method.function.returns
    if returns is None:
        return
    text = reviewed.index.text(statement.path).split("\n")[statement.line - 1 : statement.end_line]
    is_write = element.tag == "select" and statement.verb in ("insert", "update", "delete")
    if is_write and returns.name == "int" and not re.search("(?i)returning|output", "".join(text)):
        yield Message.of("verb", verb=statement.verb.upper())
    row = returns.arguments[0] if last_name(returns.name) in _HOLDERS and returns.arguments else returns
    wanted = resolver.resolve_type(row, method.path, method).declared
    made = (
        resolver.mappers.type_named(given.get("resultType", ""), statement.path)
        if wanted and "." in given.get("resultType", "")
        else None
    )
    if (
        made
        and wanted
        and wanted not in resolver.lineage(made)
        and wanted.declaration.kind == made.declaration.kind == "class"
    ):
        yield Message.of("other_type", name=made.name, wanted=wanted.name)
    key, parameters = given.get("keyProperty", "").strip(), Parameters(resolver, method)
    row_given = parameters.sole if key.isidentifier() and given.get("useGeneratedKeys") == "true" else None
    if row_given and row_given.declared and missing_step(resolver, row_given, [key]):
        yield Message.of("key", name=key, wanted=row_given.simple_name)
    lists = {
        name
        for name, kind in parameters.named.items()
        if kind.simple_name in ("List", "Set", "Collection", "[]")
        and kind.arguments
        and kind.arguments[0].name != "byte"
    }
    # The item of a loop is `ids[]` here, whatever the loop calls it.
    bound = {
        each.expression
        for declared in resolver.statements_of(method)
        for each in declared.statement.placeholders
        if not each.is_spliced
    }
    for name in lists & bound:
        if re.search(rf"(?i)(\bin\s*\(?|<foreach[^>]*>)\s*#\{{{name}\}}", " ".join(text)):
            yield Message.of("list", name=name)


def _of_text(reviewed: Reviewed, statement: Statement, element: Element) -> Iterator[tuple[int, Message]]:
    pending = [element]
    for each in pending:
        pending += each.elements()
        if each.tag == "include" and not _is_declared(
            reviewed, statement.path, "sql", name := each.attributes.get("refid", "")
        ):
            yield each.line, Message.of("unknown", name=name, tag="sql")
        for text in (one for one in each.content if isinstance(one, Text)):
            joined = "".join(text.pieces)
            if found := _JDBC_TYPE.search(joined):
                yield text.line + joined.count("\n", 0, found.start()), Message.of("jdbc_type", name=found[1])
