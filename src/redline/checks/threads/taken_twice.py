"""A lock that is taken by a thread which holds it already, and would wait for itself."""

from collections.abc import Iterator

from redline.analysis.fields import is_own_object
from redline.analysis.locks import Lock, Locks, lock_in, locking_by, made_by
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, receiver_of


def find(inspection: Inspection) -> Iterator[Hit]:
    takings = _Takings(inspection)
    for scope in inspection.scopes():
        for node, lock, helper in takings.in_scope(scope):
            for held in inspection.index.shared(Locks).held_at(scope, node) or ():
                if held.name == lock.name and _waits(inspection, scope, held, lock):
                    if helper is None:
                        yield inspection.hit(scope, node, lock=lock.name)
                    else:
                        notes = (note(helper.path, helper.function.line, "helper", helper=helper.name),)
                        yield inspection.hit(
                            scope, node, "through", notes, lock=lock.name, helper=helper.name
                        )


def _waits(inspection: Inspection, scope: Scope, held: Lock, taken: Lock) -> bool:
    if held.is_shared:
        return not taken.is_shared
    if not scope.semantics.locks_are_reentrant:
        return True
    return inspection.fits("not_reentrant", made_by(scope, held))


class _Takings:
    def __init__(self, inspection: Inspection) -> None:
        self._resolver = inspection.resolver
        self._taken = Summaries[DeclaredFunction, frozenset[Lock]](
            self._always_taken, frozenset(), lambda known, new: known if new <= known else known | new
        )

    def in_scope(self, scope: Scope) -> Iterator[tuple[ir.Node, Lock, DeclaredFunction | None]]:
        """What the function takes itself, and through methods of its own object."""
        for attempt in scope.nodes(ir.Try):
            for each in attempt.resources if not scope.lambda_around(attempt) else ():
                if each.value and (lock := lock_in(scope, each)):
                    yield each.value, lock, None
        for call in scope.nodes(ir.Call):
            operator, receiver = getattr(scope.parents.get(call), "operator", ""), receiver_of(call)
            locking = locking_by(scope, call)
            is_own = is_own_object(scope, receiver) or (not receiver and scope.semantics.has_implicit_this)
            if not (locking or is_own) or operator == "go" or scope.lambda_around(call):
                continue
            if locking:
                if locking.action == "take" and called_name(call) != "writeLock":
                    yield call, locking.lock, None
            elif operator != "defer" and len(targets := scope.declared_targets(call)) == 1:
                runs = ("async" in targets[0].function.modifiers) == (operator == "await")
                yield from ((call, lock, targets[0]) for lock in self._taken.get(targets[0]) if runs)

    def _always_taken(self, function: DeclaredFunction) -> frozenset[Lock]:
        scope = self._resolver.scope(function)
        lockings = [locking_by(scope, call) for call in scope.nodes(ir.Call)]
        if next((each.action for each in lockings if each), "") == "give":
            return frozenset()
        parameters = {each.name for each in function.function.parameters}
        return frozenset(
            lock
            for node, lock, _ in self.in_scope(scope)
            if lock.name.partition(".")[0] not in parameters
            and not any(each.outcome for each in tests_before(scope, node))
        )
