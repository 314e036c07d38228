"""The columns of MyBatis-Plus wrappers: those that their table lacks, and those no longer tested."""

import re
from collections.abc import Iterator

from redline.analysis.sql.tokens import plain
from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions, namesakes
from redline.checks.sql.reviewed import Reviewed
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.properties import accessed_name
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import annotation_named, called_name, calls_in, chain_of, referenced_call, walk
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_CONDITION = lazy_regex(r"(eq|ne|[gl][te]|in|notIn|like\w*|between|is(Not)?Null)(IfPresent)?")
_NAMES_COLUMN = re.compile(r'\.(?:eq|ne|[gl][te]|in|like|between|is(?:Not)?Null|orderBy|set)\w*\([^"\n]*"')
_ASSIGNED = lazy_regex(r"(?:^|,)\s*(\w+)\s*=")
# `removed-authorization` reports these.
_OWNER = lazy_regex(r"(owner|user|member|tenant|account|author|customer)id")


def unknown_in_wrappers(reviewed: Reviewed) -> Iterator[Hit]:
    for path in reviewed.java_with("Wrapper"):
        for body in bodies_in(reviewed.index, path, _NAMES_COLUMN):
            for call in body.scope.nodes(ir.Call):
                names = _named_columns(call)
                table = _table_of(reviewed, body.scope, call) if names else ""
                found = reviewed.schema.table(table) if table else None
                for name in names if found and "*" not in found.columns else ():
                    if (
                        found
                        and name.lower() not in found.columns
                        and not reviewed.schema.may_be_added_by_code(name, ("java",))
                    ):
                        message = Message.of(name=name, tables=(table,), hint=hint(name, found.columns))
                        yield Hit(
                            path=path,
                            line=call.line,
                            message=message,
                            key=f"{body.declared.label} {name}",
                            subject=name,
                        )


def _named_columns(call: ir.Call) -> list[str]:
    name = called_name(call)
    if name == "setSql":
        texts = (each.value for each in walk(call.arguments) if isinstance(each, ir.Constant))
        return [column for text in texts if isinstance(text, str) for column in _ASSIGNED.findall(text)]
    if not (_CONDITION.fullmatch(name) or name in ("set", "orderByAsc", "orderByDesc")):
        return []
    # The column comes first, or else after a test.
    for given in call.arguments[: 2 if len(call.arguments) > 2 else 1]:
        if isinstance(given, ir.Constant) and isinstance(given.value, str):
            return [given.value] if given.value.isidentifier() else []
        if referenced_call(given) or isinstance(given, ir.Name):
            break
    return []


def _table_of(reviewed: Reviewed, scope: Scope, call: ir.Call) -> str:
    """Empty unless the wrapper is made here, for a statement that MyBatis-Plus writes."""
    start = chain_of(call)[1]
    made = scope.only_value(start)
    made = chain_of(made)[1] if isinstance(made, ir.Call) else made
    kind = scope.type_of(start)
    if not (
        isinstance(made, ir.New)
        and kind
        and re.fullmatch(r"(Lambda)?(Query|Update)WrapperX?", kind.simple_name)
    ):
        return ""
    resolver, entity = reviewed.index.resolver, kind.arguments[0].declared if kind.arguments else None
    mark = annotation_named(entity.declaration.annotations, "TableName") if entity else None
    takers = (
        each
        for each in scope.nodes(ir.Call)
        if each.arguments and not _CONDITION.fullmatch(called_name(each))
    )
    is_custom = any(
        each.function.body is None and resolver.statements_of(each)
        for call in takers
        for each in scope.declared_targets(call)
    )
    name = resolver.constant(mark.arguments.get("value"), entity.path, entity) if mark and entity else None
    return name.strip("`").lower() if isinstance(name, str) and not is_custom else ""


def removed_from_wrappers(reviewed: Reviewed) -> Iterator[Hit]:
    """A write that tests fewer columns than it did, and no new one."""
    program, base = reviewed.program, reviewed.program.base
    for path in reviewed.java_with("Wrapper", "lambdaUpdate") if base else ():
        for function in edited_functions(program, path):
            calls = calls_in(function.function.body)
            writes = [each for each in calls if called_name(each) in ("update", "delete", "remove")]
            types = [each.type for each in function.function.parameters]
            earlier = (
                [
                    each
                    for each in namesakes(base, function)
                    if [one.type for one in each.function.parameters] == types
                ]
                if base and writes
                else []
            )
            if len(earlier) != 1 or not (now := _tested(function)):
                continue
            before = _tested(earlier[0])
            for name in (
                [each for each in before if each not in now][:1] if now.keys() <= before.keys() else ()
            ):
                if not _OWNER.fullmatch(plain(name)):
                    yield Hit(
                        path=path,
                        line=writes[0].line,
                        message=Message.of(statement=function.label, name=name),
                        key=f"{function.label} {name}",
                        subject=name,
                        removed=Span(earlier[0].path, before[name], before[name]),
                    )


def _tested(function: DeclaredFunction) -> dict[str, int]:
    """The properties in conditions, with their lines."""
    conditions = (
        each for each in calls_in(function.function.body) if _CONDITION.fullmatch(called_name(each))
    )
    getters = [(referenced_call(given), each.line) for each in conditions for given in each.arguments[:2]]
    return {accessed_name(called_name(getter), "get") or "": line for getter, line in getters if getter}
