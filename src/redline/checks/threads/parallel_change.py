"""A local collection that several threads or goroutines change at once."""

from collections.abc import Iterator

from redline.analysis.fields import changes_contents, is_assigned
from redline.analysis.locks import Locks
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, chain_of, last_name, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    locks = inspection.index.shared(Locks)
    for scope in inspection.scopes():
        for inner in scope.nodes(ir.Lambda):
            if (repeater := _repeater(inspection, scope, inner)) is None:
                continue
            inside, reported = set(walk(repeater)), set()
            for name in walk(inner):
                local = scope.local(name) if isinstance(name, ir.Name) else None
                if not isinstance(local, ir.Declare) or local in inside or local in reported:
                    continue
                if _is_unsafe_change(inspection, scope, name, local) and not _is_guarded(
                    scope, locks, name, inner
                ):
                    reported.add(local)
                    yield inspection.hit(scope, name, variable=local.name)


def _is_guarded(scope: Scope, locks: Locks, name: ir.Node, inner: ir.Lambda) -> bool:
    return locks.held_at(scope, name) != frozenset() or scope.lambda_around(name) is not inner


def _repeater(inspection: Inspection, scope: Scope, inner: ir.Lambda) -> ir.Node | None:
    """The code whose runs overlap: the lambda of a parallel stream, or a loop that starts tasks."""
    call = scope.parents.get(inner)
    if not isinstance(call, ir.Call):
        return None
    names = [called_name(each) for each in chain_of(call)[0]]
    if any(inspection.fits("parallel", each) for each in names) and "sequential" not in names:
        return None if names[-1] == "forEachOrdered" else inner
    parent = scope.parents.get(call)
    is_awaited = isinstance(parent, ir.Member) and parent.name in ("get", "join")
    is_task = inspection.fits("starters", called_name(call)) and not scope.declared_targets(call)
    is_task = is_task and not is_awaited and inspection.fits("pools", _pool(scope, call))
    if not (is_task or getattr(parent, "operator", "") == "go"):
        return None
    for each, _ in scope.ancestors(call):
        taker = scope.locals.arguments.get(id(each))
        if isinstance(each, ir.ForEach | ir.While) or (
            taker and called_name(taker.call) in ("forEach", "map")
        ):
            return each
    return None


def _pool(scope: Scope, call: ir.Call) -> str:
    receiver = call.callee.owner if isinstance(call.callee, ir.Member) else None
    found = scope.type_of(receiver)
    return found.simple_name if found else getattr(receiver, "name", "")


def _is_unsafe_change(inspection: Inspection, scope: Scope, name: ir.Node, local: ir.Declare) -> bool:
    if is_assigned(scope, name):
        assignment = next(each for each, _ in scope.ancestors(name) if isinstance(each, ir.Assign))
        value = assignment.value
        return bool(assignment.operator) or (isinstance(value, ir.Call) and called_name(value) == "append")
    made = local.value
    found = scope.type_of(made) if isinstance(made, ir.New) else None
    kind = found.simple_name if found else last_name(called_name(made)) if isinstance(made, ir.Call) else ""
    declared = scope.type_of_local(local)
    if inspection.fits("formats", kind):
        return isinstance(scope.parents.get(name), ir.Member)
    is_unsafe = inspection.fits("unsafe", kind) or (declared is not None and declared.name == "map")
    return is_unsafe and changes_contents(scope, name)
