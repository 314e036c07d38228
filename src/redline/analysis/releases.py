"""Whether what a function takes, such as a lock, is given back on every path."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.blocks import is_deferred, is_in_handler
from redline.analysis.locks import Locking
from redline.program import ir
from redline.program.control_flow import Caught, Step, Test
from redline.program.scope import Scope
from redline.program.solver import Analysis, solve
from redline.program.states import implied
from redline.program.walking import called_name, walk


class Fault(Struct, frozen=True):
    kind: Literal["kept", "exception", "not-held", "wrong-kind"]
    step: ir.Expression
    line: int = 0
    """Where the function is left."""


class _Path(Struct, frozen=True):
    status: Literal["free", "held", "refused", "settled"] = "free"
    taken_by: ir.Expression | None = None
    is_deferred: bool = False
    has_failed: bool = False
    line: int = 0


_State = frozenset[_Path]


def faults_of(
    scope: Scope,
    inner: ir.Lambda | None,
    calls: Mapping[ir.Expression, Locking],
    may_throw: Callable[[Step], bool],
) -> Iterator[Fault]:
    """`calls` are all the steps of the function that take or give back one thing."""
    graph = scope.graph(inner)
    solution = solve(graph, _Holds(scope, calls, may_throw), frozenset({_Path()}))
    for step, state in solution.steps():
        if isinstance(step, ir.Call | ir.Assign) and step in calls and calls[step].action == "give":
            if any(each.status == "refused" for each in state):
                yield Fault("not-held", step)
            elif all(each.taken_by and calls[each.taken_by].lock != calls[step].lock for each in state):
                yield Fault("wrong-kind", step)
    is_careful = any(each.action == "give" and is_in_handler(scope, call) for call, each in calls.items())
    for end in (graph.returned, graph.uncaught):
        for path in sorted(solution.at(end) or (), key=lambda each: (each.has_failed, each.line)):
            if path.status != "held" or path.is_deferred or path.taken_by is None:
                continue
            if not path.has_failed and (end is graph.returned or not scope.semantics.error_type):
                yield Fault("kept", path.taken_by, path.line)
            elif not is_careful and not scope.semantics.error_type:
                yield Fault("exception", path.taken_by)


class _Holds(Analysis[_State]):
    follows_uncaught = True

    def __init__(
        self, scope: Scope, calls: Mapping[ir.Expression, Locking], may_throw: Callable[[Step], bool]
    ) -> None:
        self._may_throw = may_throw
        self._scope = scope
        self._calls = calls
        gives = [call for call, each in calls.items() if each.action == "give"]
        self._closures = {scope.lambda_around(call) for call in gives}
        self._closures -= {scope.lambda_around(call) for call in calls if call not in gives}
        self._deciding = {
            node
            for call in gives
            for parent, child in scope.ancestors(call)
            if isinstance(parent, ir.If) and child in parent.then and not isinstance(parent.then[-1], ir.Jump)
            for node in walk(parent.test)
        }
        """The parts of tests such as that of `if (isHeld) unlock()`."""

    def join(self, known: _State, other: _State) -> _State:
        return known if other <= known else known | other

    def transfer(self, step: Step, state: _State) -> _State:
        if isinstance(step, ir.Call | ir.Assign) and step in self._calls:
            return frozenset(after for each in state for after in self._after(step, each))
        if isinstance(step, ir.Jump):
            return frozenset(
                replace(each, line=step.line) if each.status == "held" else each for each in state
            )
        if isinstance(step, Caught):
            return frozenset(replace(each, has_failed=each.status == "held") for each in state)
        if isinstance(step, ir.Lambda) and step in self._closures:
            return frozenset(replace(each, is_deferred=True) for each in state)
        if isinstance(step, ir.Call) and called_name(step).lower().startswith(("unlock", "release")):
            is_helper = bool(self._scope.declared_targets(step))
            return frozenset({_Path("settled")}) if is_helper else state
        return state

    def _after(self, call: ir.Expression, path: _Path) -> list[_Path]:
        action = self._calls[call].action
        if action == "give":
            if is_deferred(self._scope, call):
                return [replace(path, is_deferred=True)]
            return [_Path(is_deferred=path.is_deferred)]
        held = _Path("held", call, path.is_deferred)
        return [held, _Path("refused")] if action == "try" else [held]

    def raised(self, step: Step, before: _State, after: _State | None) -> _State | None:
        if not self._may_throw(step) or step in self._calls:
            return None
        return frozenset(replace(each, has_failed=True) if each.status == "held" else each for each in before)

    def assume(self, test: Test, outcome: bool, state: _State) -> _State | None:
        if super().assume(test, outcome, state) is None:
            return None
        for condition in implied(self._scope, test, outcome):
            if self._is_attempt(condition.test):
                impossible = "refused" if condition.outcome else "held"
                return frozenset(each for each in state if each.status != impossible) or None
        if test in self._deciding:
            return frozenset(each if each.status == "free" else _Path("settled") for each in state)
        return state

    def _is_attempt(self, test: Test) -> bool:
        local = self._scope.local(test) if isinstance(test, ir.Name) else None
        values = self._scope.values_of(local) if local else [test]
        return any(isinstance(each, ir.Call) and each in self._calls for each in values)
