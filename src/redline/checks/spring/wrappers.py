"""Conditions that are built in Java, with MyBatis-Plus or generated criteria, and are faulty."""

import re
from collections.abc import Iterator

from redline.analysis.naming import named
from redline.analysis.origins import inputs_of
from redline.analysis.sql.tokens import bound_side
from redline.analysis.values.library import is_named
from redline.checks.edits import namesakes
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import (
    called_name,
    calls_in,
    chain_of,
    receiver_of,
    referenced_call,
    spelling,
    walk,
)

_BOUNDS = {"ge": "start", "gt": "start", "le": "end", "lt": "end"}


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            name = called_name(call).removesuffix("IfPresent")
            if _applies_when_absent(call):
                yield inspection.hit(scope, call, "absent", value=spelling(call.arguments[2]))
            elif name == "or" and not call.arguments:
                yield from _loose_alternative(inspection, scope, call)
            elif name in _BOUNDS and len(call.arguments) > 1:
                column, value = _column(call.arguments[-2]), named(call.arguments[-1])
                side = bound_side(value.name) if value and column and not bound_side(column) else ""
                if value and side and side != _BOUNDS[name] and _is_alone(scope, column, name):
                    yield inspection.hit(scope, call, "bound", name=name, value=spelling(value.node))
                elif (
                    value
                    and name == "gt"
                    and re.search("(?i)(stock|balance)$", column)
                    and not value.name.isupper()
                    and "update" in scope.function.name
                ):
                    yield inspection.hit(scope, call, "boundary", value=spelling(value.node))
            elif name == "apply" and call.arguments:
                text = next(
                    (each.value for each in walk(call.arguments[0]) if isinstance(each, ir.Constant)), ""
                )
                if clause := re.match(r"(?i)\s*(limit|order by|group by|for update)\b", str(text)):
                    yield inspection.hit(scope, call, "clause", name=clause[1])
            elif name == "createCriteria":
                yield from _second_criteria(inspection, scope, call)
            elif call.arguments and inspection.fits("lists", called_name(call)):
                yield from _empty_list(inspection, scope, call)
            elif spelling(receiver_of(call)).endswith(("Mapper", "Dao")):
                yield from _empty_foreach(inspection, scope, call)


def _applies_when_absent(call: ir.Call) -> bool:
    """`like(isBlank(name), User::getName, name)`."""
    match call.arguments:
        case (ir.Call(arguments=(tested,)) as test, column, value) if _column(column):
            is_absent = any(is_named(f"is_{each}", called_name(test)) for each in ("null", "empty", "blank"))
            return is_absent and spelling(tested) == spelling(value) != "…"
        case (ir.Operation(operator="==", operands=(tested, ir.Constant(value=None))), column, value) if (
            _column(column)
        ):
            return spelling(tested) == spelling(value) != "…" and called_name(call) != "set"
    return False


def _second_criteria(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """A generated example keeps only the first criteria that it creates."""
    example = receiver_of(call)
    local = scope.local(example) if isinstance(example, ir.Name) else None
    if local is None or id(local) in scope.locals.assignments:
        return
    uses = [scope.parents.get(each) for each in scope.mentions(local)]
    if any(getattr(each, "name", "") in ("or", "clear") for each in uses):
        return
    own = dict(scope.ancestors(call))
    for first in uses[: uses.index(call.callee)]:
        if isinstance(first, ir.Member) and first.name == "createCriteria":
            # The two arms of one branch exclude each other.
            shared = [
                (each, part)
                for each, part in scope.ancestors(first)
                if isinstance(each, ir.If | ir.Switch) and each in own
            ]
            if all(
                isinstance(each, ir.If) and (part in each.then) == (own[each] in each.then)
                for each, part in shared
            ):
                yield inspection.hit(scope, call, "criteria", name=local.name)
                return


def _column(value: ir.Expression) -> str:
    getter = referenced_call(value)
    return called_name(getter) if getter else str(value.value) if isinstance(value, ir.Constant) else ""


def _is_alone(scope: Scope, column: str, name: str) -> bool:
    """`time < start` is right for what lies before a period, and then no other bound is set."""
    return any(
        called_name(each)[:2] in _BOUNDS
        and _column(each.arguments[-2]) == column
        and each.arguments[-1] is not None
        and (value := named(each.arguments[-1]))
        and bound_side(value.name) == _BOUNDS[name]
        for each in scope.nodes(ir.Call)
        if len(each.arguments) > 1
    )


def _loose_alternative(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """`a AND b OR c`, where `b` and `c` share their column or their value, and `a` does not."""
    member = scope.parents.get(call)
    after = scope.parents.get(member) if isinstance(member, ir.Member) else None
    chain, start = chain_of(call)
    earlier = [each for each in chain[:-1] if len(each.arguments) > 1]
    if (
        isinstance(start, ir.Name)
        and (local := scope.local(start))
        and id(local) not in scope.locals.lambda_parameters
    ):
        others = [each for each in scope.nodes(ir.Call) if each.end < call.start and len(each.arguments) > 1]
        earlier[:0] = [each for each in others if spelling(chain_of(each)[1]) == start.name]
    if (
        not isinstance(after, ir.Call)
        or len(after.arguments) < 2
        or len(earlier) < 2
        or "or" in map(called_name, chain[:-1])
    ):
        return

    def subjects(condition: ir.Call) -> set[str]:
        return {_column(each) or spelling(each) for each in condition.arguments[-2:]}

    following = [
        each for each, _ in scope.ancestors(after) if isinstance(each, ir.Call) and chain_of(each)[1] is start
    ]
    repeated = {one for each in (after, *following) for one in subjects(each)}
    if subjects(earlier[-1]) & subjects(after) and not subjects(earlier[0]) & repeated:
        yield inspection.hit(scope, call, "or")


def _empty_list(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """An `IN ()` is a syntax error."""
    if called_name(call) in ("in", "notIn") and len(call.arguments) != 2:
        return
    values = call.arguments[-1]
    if any(
        each.function.body for each in scope.declared_targets(call) if each.name.endswith("Ids")
    ) or _is_tested(scope, values):
        return
    if _is_from_query(inspection, scope, values):
        yield inspection.hit(scope, call, name=called_name(call))
    elif isinstance(values, ir.Name) and (local := scope.local(values)) in scope.function.function.parameters:
        position = [each is local for each in scope.function.function.parameters].index(True)
        if _was_tested(inspection, scope, values.name):
            yield inspection.hit(scope, call, "untested", name=called_name(call), value=values.name)
            return
        for site in scope.resolver.callers(scope.function):
            outer, given = scope.resolver.scope(site.caller), site.call.arguments[position : position + 1]
            if (
                given
                and not inspection.index.is_test(outer.path)
                and not _is_tested(outer, given[0])
                and _is_from_query(inspection, outer, given[0])
            ):
                yield inspection.hit(
                    scope, call, notes=(note(outer.path, site.call.line, "passed"),), name=called_name(call)
                )
                return


def _was_tested(inspection: Inspection, scope: Scope, name: str) -> bool:
    """Whether the function had a test for the list's being empty before the change."""
    base = inspection.program.base
    earlier = namesakes(base, scope.function) if base else []
    same = [
        each for each in earlier if len(each.function.parameters) == len(scope.function.function.parameters)
    ]
    calls = [call for each in same for call in calls_in(each.function.body) if "Empty" in called_name(call)]
    return name in map(spelling, walk(calls))


def _empty_foreach(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """The same for a statement that goes through the list and does not test it."""
    for position, values in enumerate(call.arguments):
        if (
            "nsert" not in called_name(call)
            and _is_from_query(inspection, scope, values)
            and not _is_tested(scope, values)
        ):
            for target in scope.declared_targets(call)[:1]:
                names = {each.name for each in target.function.parameters[position : position + 1]} | {
                    "list",
                    "collection",
                }
                for each in inspection.resolver.statements_of(target)[:1]:
                    reads = [
                        one for one in each.statement.conditions if one.expression.partition(".")[0] in names
                    ]
                    if len(reads) == 1 and any(
                        one.expression.startswith(f"{reads[0].expression}[]")
                        for one in each.statement.placeholders
                    ):
                        yield inspection.hit(scope, call, name=called_name(call))


def _is_tested(scope: Scope, values: ir.Expression) -> bool:
    """Whether a test, or an addition, is about the list or what it was made from."""
    sources = {
        each.name for each in inputs_of(scope, values) if isinstance(each, ir.Name) and scope.local(each)
    }
    tests = [
        each
        for each in scope.nodes(ir.Call)
        if re.search(r"Empty|size|^add|[vV]alid|[cC]heck", called_name(each))
    ]
    earlier = [each for each in tests if each.start < values.start]
    is_named_in_test = any(isinstance(each, ir.Name) and each.name in sources for each in walk(earlier))
    return is_named_in_test or _is_counted(scope, values)


def _is_counted(scope: Scope, values: ir.Expression) -> bool:
    """Whether an earlier test is about a count, from the store that gives the list."""
    stores = {spelling(receiver_of(each)) for each in inputs_of(scope, values) if isinstance(each, ir.Call)}
    return any(
        isinstance(each, ir.Call)
        and re.search("^count|Count|^exists", called_name(each))
        and spelling(receiver_of(each)) in stores
        for branch in scope.nodes(ir.If)
        if branch.start < values.start
        for each in inputs_of(scope, branch.test)
    )


def _is_from_query(inspection: Inspection, scope: Scope, values: ir.Expression) -> bool:
    """Whether it has one element for each row that a query finds."""
    value: ir.Expression | None = values
    while isinstance(value := value and scope.only_value(value), ir.Call):
        name = called_name(value)
        if name in ("convertList", "convertSet"):
            value = value.arguments[0]
        elif name in ("stream", "map", "filter", "distinct", "collect", "toList", "getList", "getRecords"):
            value = receiver_of(value)
        else:
            kind = scope.type_of(value)
            is_many = kind is None or kind.name != "[]"
            return (
                is_many
                and inspection.fits("queries", name)
                and inspection.fits("stores", spelling(receiver_of(value)))
            )
    return False
