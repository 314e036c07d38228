"""Which values that are stored in local variables nothing ever reads."""

from redline.program import ir
from redline.program.control_flow import Step
from redline.program.scope import Scope
from redline.program.solver import Analysis, solve

Store = ir.Assign | ir.Declare
_Reaching = frozenset[tuple[int, Store]]


class _Reads(Analysis[_Reaching]):
    """Reaching definitions, each with the identity of its variable."""

    def __init__(self, scope: Scope, followed: set[int]) -> None:
        self._scope, self._followed = scope, followed
        self.unread: dict[Store, None] = {}
        self._read: set[Store] = set()

    def transfer(self, step: Step, state: _Reaching) -> _Reaching:
        # A called name is no step of its own.
        if type(read := step.callee if type(step) is ir.Call else step) is ir.Name:
            if (variable := id(self._scope.local(read))) in self._followed:
                for store in [store for each, store in state if each == variable]:
                    self._read.add(store)
                    self.unread.pop(store, None)
        elif type(step) is ir.Declare or type(step) is ir.Assign:
            target = step.target if type(step) is ir.Assign else step
            variable = id(self._scope.local(target) if type(target) is ir.Name else target)
            if variable in self._followed:
                if step.value and step not in self._read:
                    self.unread[step] = None
                return frozenset([*(each for each in state if each[0] != variable), (variable, step)])
        return state

    def join(self, known: _Reaching, other: _Reaching) -> _Reaching:
        return known if other <= known else known | other

    def raised(self, step: Step, before: _Reaching, after: _Reaching | None) -> _Reaching:
        return self.join(before, after or before)


def unread_stores(scope: Scope, inner: ir.Lambda | None, variables: set[int]) -> list[Store]:
    """Those to `variables`, given by identity, which only this one body may mention."""
    reads = _Reads(scope, variables)
    solve(scope.graph(inner), reads, frozenset())
    return list(reads.unread)
