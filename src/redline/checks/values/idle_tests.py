"""Tests and assertions that the way in which their value was made has settled."""

from collections.abc import Iterator

from redline.analysis.values.library import is_named, is_presence_test
from redline.analysis.values.terms import is_null
from redline.checks.values.reporting import fault, note, shown
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import TESTS, called_name, receiver_of, spelling


def idle_tests(scope: Scope) -> Iterator[Hit]:
    for call in scope.nodes(ir.Call):
        name = called_name(call)
        if not call.arguments:
            continue
        first = call.arguments[0]
        if is_named("demands_value", name):
            is_text = type(first) is ir.Constant and isinstance(first.value, str)
            if (is_text or getattr(first, "operator", "") in TESTS) and not scope.declared_targets(call):
                yield fault(scope, call, "never_missing", value=name)
        elif name == "valueOf" and spelling(receiver_of(call)) == "String":
            yield from _tested_as_text(scope, call)
        elif name == "equals":
            yield from _just_copied(scope, call)
    for test in scope.nodes(ir.Operation):
        if (
            test.operator == "<"
            and spelling(test.operands[-1]) == "0"
            and _is_count(scope.only_value(test.operands[0]))
        ):
            yield fault(scope, test, "length", outcome=Message.of("never"), value=shown(test.operands[0]))


def _is_count(value: ir.Expression) -> bool:
    """Of the rows that a mapper has written."""
    store = spelling(receiver_of(value)) if type(value) is ir.Call else ""
    return type(value) is ir.Call and store.endswith("Mapper") and not is_named("queries", called_name(value))


def _tested_as_text(scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """`String.valueOf` turns null into four letters."""
    holder = scope.parents.get(call)
    values: list[ir.Expression] = [call]
    if type(holder) is ir.Declare and len(scope.values_of(holder)) == 1:
        values = [*scope.mentions(holder)]
    for test in map(scope.parents.get, values):
        is_test = (
            is_presence_test(called_name(test))
            if type(test) is ir.Call
            else any(map(is_null, getattr(test, "operands", ())))
        )
        if test and is_test and not any(each.value == "null" for each in scope.nodes(ir.Constant)):
            yield fault(scope, test, "null_text", value=shown(call.arguments[0]))
            return


def _just_copied(scope: Scope, test: ir.Call) -> Iterator[Hit]:
    """A property is compared with its new value, after it was given that value."""
    sides = (receiver_of(test), *test.arguments)[-2:]
    body = scope.function.function.body or ()
    for getter, other in (sides, sides[::-1]):
        if type(getter) is not ir.Call or getter.arguments or not called_name(getter).startswith("get"):
            continue
        holder, setter = spelling(receiver_of(getter)), f"s{called_name(getter)[1:]}"
        earlier = [
            each
            for each in scope.nodes(ir.Call)
            if each.end < test.start and spelling(each.callee) == f"{holder}.{setter}"
        ]
        is_replaced = any(
            spelling(each.target) in (holder, spelling(other)) for each in scope.nodes(ir.Assign)
        )
        for call in earlier[-1:] if not is_replaced and "…" not in spelling(other) else ():
            statement = scope.parents.get(call)
            is_always = statement in body or (
                statement
                and scope.parents.get(statement) in dict(scope.ancestors(test))
                and type(scope.parents.get(statement)) is not ir.If
            )
            if is_always and list(map(spelling, call.arguments)) == [spelling(other)]:
                yield fault(scope, test, "copied", note(scope, call, "decided_here"), value=shown(getter))
