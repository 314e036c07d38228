"""A lock, or a value that is bound to the thread, that some path does not give back."""

from collections import defaultdict
from collections.abc import Iterator

from redline.analysis.locks import Lock, Locking, locking_by
from redline.analysis.releases import faults_of
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.control_flow import Step
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling

_Calls = dict[ir.Call, Locking]


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        if inspection.fits("keeping_functions", scope.function.name):
            continue
        for name, calls in _by_lock(inspection, scope).items():
            gives = [call for call, each in calls.items() if each.action == "give"]
            # Whoever is given the lock may release it.
            if any(spelling(each) == name for call in scope.nodes(ir.Call) for each in call.arguments):
                continue
            if any(_names_unlocking(scope, each) for each in scope.nodes(ir.Member)):
                continue
            if not gives:
                if _is_never_released(inspection, scope, name, calls):
                    yield inspection.hit(scope, next(iter(calls)), "never", lock=name)
                continue
            if untested := [
                call for call in calls if called_name(call) == "tryLock" and calls[call].action == "take"
            ]:
                yield inspection.hit(scope, untested[0], "untested", lock=name)
                continue
            if "binds" in inspection.options and _is_released_elsewhere(inspection, scope, name):
                continue
            takers = [call for call in calls if call not in gives]
            for inner in dict.fromkeys(map(scope.lambda_around, takers)):
                if not _borrows(scope, inner, calls) and (
                    fault := next(faults_of(scope, inner, dict(calls.items()), _is_call), None)
                ):
                    notes = (note(scope.path, fault.line, "left"),) if fault.line else ()
                    yield inspection.hit(scope, fault.step, fault.kind, notes, lock=name)


def _is_call(step: Step) -> bool:
    return isinstance(step, ir.Call)


def _names_unlocking(scope: Scope, member: ir.Member) -> bool:
    """As `return mu.Unlock` does, which leaves it to the caller."""
    return (
        "unlock" in member.name.lower() and getattr(scope.parents.get(member), "callee", None) is not member
    )


def _borrows(scope: Scope, inner: ir.Lambda | None, calls: _Calls) -> bool:
    """It starts by unlocking, so it is called with the lock held and returns so; or it gathers permits."""
    first = next(call for call in calls if scope.lambda_around(call) is inner)
    if called_name(first) == "acquire":
        return any(isinstance(each, ir.While | ir.ForEach) for each, _ in scope.ancestors(first))
    return calls[first].action == "give" and getattr(scope.parents.get(first), "operator", "") != "defer"


def _by_lock(inspection: Inspection, scope: Scope) -> dict[str, _Calls]:
    found: dict[str, _Calls] = defaultdict(dict)
    read = _binding_by if "binds" in inspection.options else _locking_by
    for call in scope.nodes(ir.Call):
        if locking := read(inspection, scope, call):
            found[locking.lock.name][call] = locking
    return found


def _locking_by(inspection: Inspection, scope: Scope, call: ir.Call) -> Locking | None:
    """What returns a value, as a pool's `acquire` does, is no lock."""
    locking, parent = locking_by(scope, call), scope.parents.get(call)
    if locking is None or receiver_of(call) is None:
        return None
    if getattr(parent, "operator", "") == "await" and parent:
        parent = scope.parents.get(parent)
    is_statement = isinstance(parent, ir.Evaluate) or getattr(parent, "operator", "") == "defer"
    return locking if is_statement or locking.action != "take" else None


def _binding_by(inspection: Inspection, scope: Scope, call: ir.Call) -> Locking | None:
    name, receiver = called_name(call), receiver_of(call)
    is_cleared = inspection.fits("clears", name)
    if not (is_cleared or inspection.fits("binds", name)) or receiver is None:
        return None
    found = scope.type_of(receiver)
    if not inspection.fits("holders", found.simple_name if found else spelling(receiver)):
        return None
    return Locking("give" if is_cleared else "take", Lock(spelling(receiver)))


def _is_never_released(inspection: Inspection, scope: Scope, name: str, calls: _Calls) -> bool:
    # An attempt with a lease may be meant to keep others out until the lease ends.
    is_leased = any(len(call.arguments) > 2 for call in calls)
    if is_leased or not all(inspection.fits("mutexes", spelling(call.callee)) for call in calls):
        return False
    return not _is_released_elsewhere(inspection, scope, name)


def _is_released_elsewhere(inspection: Inspection, scope: Scope, name: str) -> bool:
    """By a function of the file that has not taken it."""
    others = map(inspection.resolver.scope, inspection.resolver.functions_in(scope.path))
    firsts = [next(iter(_by_lock(inspection, each).get(name, {}).values()), None) for each in others]
    return any(each and each.action == "give" for each in firsts)
