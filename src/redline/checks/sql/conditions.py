"""Writes that reach every row, and conditions that a change takes away."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.sql.model import Column, Fault, Statement
from redline.analysis.sql.statements import Statements
from redline.analysis.sql.tokens import plain
from redline.checks.bodies import bodies_in
from redline.checks.sql.reviewed import WRAPPER_CUES, Reviewed, hit_in
from redline.checks.sql.wrappers import removed_from_wrappers
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.files import LANGUAGES
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, last_name

_MEANS_ALL = re.compile(r"All|(?i:\ball|_all|clear|clean|truncate|reset|purge|migrat|upgrade|init)")
_GUARDING = re.compile(
    r"(tenant|org|organization|company|shop|merchant|store|workspace|dept|user|member|owner|account|creator)(id|code)"
    r"|owner|creator|created?by|(is)?del(eted?)?(flag|status|at)?"
)
_WRITING = re.compile(r"\b(?:update|delete|remove|lambdaUpdate|\w+ByExample\w*)\(")
_WRAPPER = re.compile(r"(Lambda)?(Update|Query)WrapperX?|\w+Example")
_STARTS_WRAPPER = ("lambdaUpdate", "lambdaQuery")
_WITHOUT_CONDITION = re.compile(r"set(Sql|IncrBy|DecrBy|OrderByClause)?|lambda|select|orderBy\w*")
_OPERANDS = dict.fromkeys(("eq", "ne", "gt", "ge", "lt", "le", "like", "likeLeft", "likeRight"), 2) | {
    "between": 3
}


def unrestricted_writes(reviewed: Reviewed) -> Iterator[Hit]:
    def is_unmeant(statement: Statement, fault: Fault) -> bool:
        if _MEANS_ALL.search(last_name(statement.label)):
            return False
        method = reviewed.method_of(statement)
        takes_values = (
            statement.parameters or statement.placeholders or (method and method.function.parameters)
        )
        return bool(fault.message or takes_values)

    yield from reviewed.hits("no-where", is_unmeant, when_idle="info")
    for path in reviewed.java_with(*WRAPPER_CUES):
        for body in bodies_in(reviewed.index, path, _WRITING):
            for call in body.scope.nodes(ir.Call) if not _MEANS_ALL.search(body.declared.name) else ():
                if re.fullmatch(r"(update|delete|remove)(ByExample\w*)?", called_name(call)) and (
                    fault := _loose(body.scope, call)
                ):
                    message = Message.of(fault, name=called_name(call))
                    yield Hit(
                        path=path, line=call.line, message=message, key=f"{body.declared.label} {fault}"
                    )


def _loose(scope: Scope, call: ir.Call) -> str:
    """Why the MyBatis-Plus wrapper of a write may have no condition."""
    steps = _steps(scope, call.arguments[-1]) if call.arguments else None
    if steps is None and isinstance(call.callee, ir.Member):
        steps = _steps(scope, call.callee.owner)
    # An empty wrapper, written in the call, says that every row is meant.
    if steps is None or any(isinstance(each, ir.New) and not steps for each in call.arguments):
        return ""
    conditions = [each for each in steps if not _WITHOUT_CONDITION.fullmatch(called_name(each))]
    if not conditions:
        return "wrapper"
    is_optional = [
        called_name(each).endswith("IfPresent") or len(each.arguments) - 1 == _OPERANDS.get(called_name(each))
        for each in conditions
    ]
    # A test before the call may have made sure that one holds.
    return "wrapper_vanishes" if all(is_optional) and not scope.nodes(ir.If) else ""


def _steps(scope: Scope, wrapper: ir.Expression) -> list[ir.Call] | None:
    """The calls that build a wrapper. None for anything else, or if others may add to it."""
    value = scope.only_value(wrapper)
    chain, start = chain_of(value) if isinstance(value, ir.Call) else ([], value)
    if isinstance(start, ir.New) and _WRAPPER.fullmatch(last_name(start.type.name)) and not start.arguments:
        steps = chain
    else:
        chain = [start, *chain] if isinstance(start, ir.Call) else chain
        if not chain or called_name(chain[0]) not in _STARTS_WRAPPER:
            return None
        if any(not isinstance(each, ir.Member) or each.name != "class" for each in chain[0].arguments):
            return None
        steps = chain[1:]
    for name in scope.nodes(ir.Name) if isinstance(wrapper, ir.Name) else ():
        if name is not wrapper and isinstance(wrapper, ir.Name) and name.name == wrapper.name:
            if not isinstance(scope.parents.get(name), ir.Member):
                return None
            steps += [
                each
                for each, part in scope.ancestors(name)
                if isinstance(each, ir.Call) and each.callee is part
            ]
    return steps


def removed_conditions(reviewed: Reviewed) -> Iterator[Hit]:
    base = reviewed.program.base
    if base is None:
        return
    yield from removed_from_wrappers(reviewed)
    reader = base.index.shared(Statements)
    paths = {*base.paths_in(*LANGUAGES), *(path for path in reviewed.paths if path in base.index.snapshot)}
    before: dict[tuple[str, str], list[Statement]] = {}
    for old in (
        each for path in sorted(paths) if not base.index.is_test(path) for each in reader.in_file(path)
    ):
        before.setdefault(_identity(old), []).append(old)
    now: dict[tuple[str, str], list[Statement]] = {}
    for statement in reviewed.statements:
        now.setdefault(_identity(statement), []).append(statement)
    fresh = [each for identity, group in now.items() if identity not in before for each in group]
    for identity, group in now.items():
        olds = before.get(identity, [])
        for old, new in zip(olds, group, strict=True) if len(olds) == len(group) else ():
            if (
                not new.is_parsed
                or new.is_spliced > old.is_spliced
                or any(each.kind == "no-where" for each in new.faults)
            ):
                continue
            for column in _lost(reviewed, old, new, fresh)[:1]:
                message = Message.of("" if new.filters else "where", statement=new.label, name=column.name)
                hit = hit_in(new, new.path, new.line, message, column.name)
                yield replace(hit, removed=Span(column.path, column.line, column.line))


def _identity(statement: Statement) -> tuple[str, str]:
    return statement.label, statement.verb


def _lost(reviewed: Reviewed, old: Statement, new: Statement, fresh: list[Statement]) -> list[Column]:
    tables = {each.name for each in new.tables}
    kept = {each.name for each in new.filters}
    is_replaced = bool(kept - {each.name for each in old.filters})
    kept |= {each.name for other in fresh for each in other.filters if tables.intersection(each.tables)}
    lost = [
        each
        for each in old.filters
        if each.name not in kept and (not each.tables or tables.intersection(each.tables))
        if not any(reviewed.removal(table, each.name) for table in each.tables)
    ]
    # Another column of the kind, or a renamed one, has taken its place.
    guarding = [] if is_replaced else [each for each in lost if _GUARDING.fullmatch(plain(each.name))]
    is_whole = not new.filters and tables == {each.name for each in old.tables}
    return guarding or (lost if is_whole or (new.verb in ("update", "delete") and not is_replaced) else [])
