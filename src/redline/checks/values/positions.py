"""The result of a search for a position, which is 0 for the first element and -1 for none."""

from collections.abc import Iterator

from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import number_of
from redline.checks.values.reporting import (
    fault,
    is_caught,
)
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, receiver_of, spelling, walk


def finds_position(scope: Scope, call: ir.Call) -> bool:
    if called_name(call) in ("find", "rfind") and scope.semantics.empty_is_false:
        return getattr(scope.type_of(receiver_of(call)), "simple_name", "") == "str"
    return is_named("finds_position", called_name(call))


def unchecked_position(values: Values, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    flow, holder = values.flow(scope), scope.parents.get(call)
    term = flow.terms.variable(holder) if type(holder) is ir.Declare else flow.terms.of(call)
    if (
        term is None
        or term in flow.terms.reassigned
        or any(term in flow.terms.parts[each] for each in flow.tests)
    ):
        return
    for use in scope.nodes(ir.Call):
        # Elsewhere -1 counts from the end, or is taken for 0.
        positions = (
            use.arguments[:1]
            if called_name(use) == "splice"
            else use.arguments
            if called_name(use) == "substring" and scope.semantics.has_overloads
            else ()
        )
        if term in map(flow.terms.of, positions) and not is_caught(scope, use):
            tests = [each.test for each in tests_before(scope, use) if not isinstance(each.test, ir.ForEach)]
            subject = spelling(receiver_of(call))
            if not any(
                type(each) is ir.Call
                and spelling(receiver_of(each)) == subject
                and called_name(each) != "isEmpty"
                for each in walk(tests)
            ):
                yield fault(scope, use, "not_found", is_sure=False, value=called_name(call))
            return


def misread_position(scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """A search gives 0 for the first element and -1 for none."""
    parent, name = scope.parents.get(call), called_name(call)
    # `!text.indexOf(a)` is an old way to ask whether it starts so.
    is_truth = getattr(parent, "test", None) is call or (
        getattr(parent, "operator", "") == "!" and name != "indexOf"
    )
    holder = scope.parents.get(parent) if parent and getattr(parent, "operator", "") in ("&&", "||") else None
    if is_truth or (holder and getattr(holder, "test", None) is parent):
        yield fault(scope, call, "as_truth", value=name)
    elif type(parent) is ir.Operation and len(parent.operands) == 2 and parent.operands[0] is call:
        limit = (parent.operator, number_of(parent.operands[1]))
        if limit in ((">=", -1), ("<", -1)):
            yield fault(scope, call, "as_truth", value=name)
        elif limit in ((">", 0), ("<=", 0)):
            found = scope.type_of(receiver_of(call))
            is_list = name.endswith("Index") or (
                found is not None and found.simple_name in ("List", "ArrayList", "Array", "[]")
            )
            yield fault(scope, call, "skips_first", is_sure=is_list, value=name)
