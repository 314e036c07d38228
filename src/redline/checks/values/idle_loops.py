"""Loops that have nothing to go through, or never end."""

from collections.abc import Iterator

from redline.analysis.values.facts import ANY
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import measured
from redline.checks.values.reporting import fault, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, walk


def empty_loops(values: Values, scope: Scope) -> Iterator[Hit]:
    if not scope.nodes(ir.If):
        return
    loops = [(each.iterable, each.iterable) for each in scope.nodes(ir.ForEach)]
    loops += [
        (owner, each)
        for each in scope.nodes(ir.Call)
        if called_name(each) in ("stream", "forEach") and (owner := receiver_of(each))
    ]
    for holder, step in loops:
        flow = values.flow(scope)
        term, state = flow.terms.of(holder), flow.before(step)
        doubt = state.doubts.get(length := flow.terms.length(term)) if term and state else None
        if not (state and doubt and doubt.is_certain and doubt.cause == "tested") or scope.lambda_around(
            step
        ):
            continue
        if doubt.when[length].high == 0 and not state.facts.get(length, ANY).is_stale:
            yield fault(scope, step, "empty", note(scope, doubt.node, "decided_here"), value=shown(holder))


def never_changes(flow: Flow, loop: ir.While) -> bool:
    # An inner loop that steps the counter of an outer one has a rule of its own.
    if loop.step and any(type(each) is ir.While and each.step for each, _ in flow.scope.ancestors(loop)):
        return False
    names = [each for each in walk(loop.test) if type(each) is ir.Name and each.name != "len"]
    nodes = list(walk([*loop.body, *loop.step]))
    is_equality = type(loop.test) is ir.Call and is_named("equals", called_name(loop.test))
    if is_equality:
        names = [each for each in names if flow.scope.local(each)]
        if any(
            flow.scope.type_of(each) is None or str(flow.scope.type_of(each)) != "String" for each in names
        ):
            return False
    if not names or any(
        type(each) in (ir.Assign, ir.Member, ir.Subscript, ir.Call)
        and not measured(each)
        and not _is_length_name(each)
        for each in walk(loop.test.arguments if is_equality and type(loop.test) is ir.Call else loop.test)
    ):
        return False
    if any(type(each) is ir.Jump and each.kind != "continue" for each in nodes) or any(
        getattr(each, "operator", "") in ("yield", "await", "receive") for each in (*nodes, *walk(loop.test))
    ):
        return False
    terms = {flow.terms.of(each) for each in names}
    changed = {flow.terms.of(each.target) for each in nodes if type(each) is ir.Assign}
    changed |= {flow.terms.variable(each) for each in nodes if type(each) is ir.Declare}
    is_counted = type(loop.test) is ir.Operation and loop.test.operator in ("==", "!=", "<", ">", "<=", ">=")
    measured_terms = {flow.terms.of(whole) for each in walk(loop.test) if (whole := measured(each))}
    used = {
        flow.terms.of(each)
        for call in nodes
        if type(call) is ir.Call and not is_named("pure", called_name(call))
        for each in (receiver_of(call), *call.arguments)
        if each
    }
    # A list that was taken from an object grows with it.
    given = [flow.scope.only_value(whole) for each in walk(loop.test) if (whole := measured(each))]
    sources = [receiver_of(each) if type(each) is ir.Call else each for each in given]
    holders = {
        flow.terms.of(part)
        for each in sources
        if isinstance(each, ir.Name | ir.Member)
        for part in walk(each)
        if type(part) is ir.Name
    }
    if not used.isdisjoint(holders - {None}):
        return False
    # Where objects can be compared, a method may move one on.
    if not flow.scope.semantics.has_static_types and any(
        type(each) is ir.Call and flow.terms.of(receiver_of(each) or each) in terms - measured_terms
        for each in nodes
    ):
        return False
    has_calls = any(type(each) is ir.Call and not is_named("pure", called_name(each)) for each in nodes)
    if measured_terms and (
        not measured_terms.isdisjoint(used)
        or (has_calls and not terms - measured_terms)
        or any(getattr(each, "operator", "") == "delete" for each in nodes)
    ):
        return False
    return (
        (is_counted or is_equality)
        and terms <= flow.terms.stable
        and terms.isdisjoint(changed)
        and bool(terms - measured_terms)
    )


def _is_length_name(node: ir.Node) -> bool:
    return type(node) is ir.Member and is_named("length", node.name)
