"""What becomes of one resource on each path through the function that opens it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.blocks import is_in_handler
from redline.analysis.resources.uses import Use
from redline.program import ir
from redline.program.control_flow import Caught, Next, Release, Step, Test
from redline.program.graph_builder import build_graph
from redline.program.scope import Scope
from redline.program.solver import Analysis, solve
from redline.program.states import implied
from redline.program.walking import children, receiver_of, walk, without_positions


class Fault(Struct, frozen=True):
    kind: Literal[
        "never-closed",
        "left-open",
        "exception",
        "used-closed",
        "returned-closed",
        "dependent",
        "no-longer-closed",
    ]
    line: int = 0
    """Where the function is left, or where the closed resource is used."""
    closed_at: int = 0


class _Path(Struct, frozen=True):
    """The resource on the paths that agree about it."""

    status: Literal["unopened", "open", "managed", "closed", "settled"] = "unopened"
    holders: frozenset[int] = frozenset()
    """The variables that hold it, by identity."""
    error: int = 0
    """The variable that says whether opening it failed."""
    has_failed: bool = False
    """An exception was thrown while it was open."""
    line: int = 0
    """Of the jump that leaves it open, or of its closing."""


_State = frozenset[_Path]
_SETTLED = _Path("settled")
_ENDING = ("managed", "closed", "deferred", "returned", "handed")


def faults_of(scope: Scope, opening: ir.Call | ir.New, uses: dict[ir.Expression, Use]) -> list[Fault]:
    if not any(use.effect in _ENDING for use in uses.values()):
        return [Fault("never-closed")]
    if _is_plainly_closed(scope, opening, uses):
        return []
    inner = scope.lambda_around(opening)
    around = {each for node in uses for each in (node, *(parent for parent, _ in scope.ancestors(node)))}
    graph = build_graph(_stretch(inner.body if inner else scope.function.function.body or (), around))
    analysis = _Lifetime(scope, opening, uses)
    solution = solve(graph, analysis, frozenset({_Path()}))
    before: dict[Step, _State] = {}
    for step, state in solution.steps():
        if step in uses:
            before[step] = before.get(step, frozenset()) | state
    faults = [_misuse(scope, node, use, before[node]) for node, use in uses.items() if node in before]
    returned, thrown = (
        [each for each in solution.at(end) or () if each.status == "open"]
        for end in (graph.returned, graph.uncaught)
    )
    return list(filter(None, [_leak(scope, list(uses.values()), returned, thrown), *faults]))


def _stretch(block: ir.Block, around: set[ir.Node]) -> ir.Block:
    """The statements from the resource's first mention to its last, and the jump at the end.

    So a function with many resources costs their number, and not its square.
    """
    kept = around.intersection(block)
    if not kept:
        return block
    positions = list(map(block.index, kept))
    first, last = min(positions), max(positions)
    statements = block[first : last + 1]
    match statements:
        case (ir.Try() | ir.ForEach() | ir.While() as only,) if not around.isdisjoint(only.body):
            # With a mention in a handler, each statement of the body may be the one that throws.
            if around.isdisjoint(set(children(only)).difference(only.body)):
                statements = (replace(only, body=_stretch(only.body, around)),)
    ends = last + 1 < len(block) and isinstance(block[-1], ir.Jump)
    return (*statements, block[-1]) if ends else statements


def _is_plainly_closed(scope: Scope, opening: ir.Call | ir.New, uses: dict[ir.Expression, Use]) -> bool:
    """Used only inside the `with` or `try (...)` that opens it, as most are, so no path needs following."""
    holder = scope.parents.get(uses[opening].node) if uses[opening].effect == "managed" else None
    return isinstance(holder, ir.Try) and all(
        use.effect in ("none", "used", "managed")
        and any(parent is holder and child not in holder.final for parent, child in scope.ancestors(node))
        for node, use in uses.items()
    )


def _leak(scope: Scope, uses: list[Use], returned: list[_Path], thrown: list[_Path]) -> Fault | None:
    if not any(use.effect in ("closed", "deferred", "managed") for use in uses):
        # It is handed on. A path that does not do so has mostly found it useless, in a way that is not seen.
        return None
    # Whoever closes it in a handler has thought of exceptions, and knows better which calls throw.
    is_careful = any(
        use.effect != "closed" or is_in_handler(scope, use.node) or scope.lambda_around(use.node)
        for use in uses
        if use.effect in _ENDING
    )
    left = [*returned, *(each for each in thrown if each.line and not is_careful)]
    if lines := [each.line for each in left if not each.has_failed]:
        return Fault("left-open", min(filter(None, lines), default=0))
    return Fault("exception") if (returned or thrown) and not is_careful else None


def _misuse(scope: Scope, mention: ir.Expression, use: Use, state: _State) -> Fault | None:
    """Only if it is wrong on every path."""
    if not isinstance(mention, ir.Name) or not all(
        id(scope.local(mention)) in each.holders for each in state
    ):
        return None
    statuses, line = {each.status for each in state}, min(each.line for each in state)
    if use.effect == "used" and statuses == {"closed"}:
        return Fault("used-closed", mention.line, line)
    if use.effect == "returned" and not use.is_view and statuses <= {"closed", "managed"}:
        return Fault("returned-closed", mention.line, line)
    return None


class _Lifetime(Analysis[_State]):
    follows_uncaught = True

    def __init__(self, scope: Scope, opening: ir.Call | ir.New, uses: dict[ir.Expression, Use]) -> None:
        self._scope = scope
        self._opening = opening
        self._uses = uses
        self._bindings = {use.node for use in uses.values() if use.variable}
        self._closings = {use.node for use in uses.values() if use.effect == "closed"}
        self._errors = _error_assignments(scope, uses)
        self._known = {
            (without_positions(each.test), each.outcome)
            for parent, child in scope.ancestors(opening)
            if isinstance(parent, ir.If | ir.Conditional) and child is not parent.test
            for each in implied(scope, parent.test, _is_in_then(parent, child))
        }
        inner = scope.lambda_around(opening)
        self._closures = {
            parent
            for node, use in uses.items()
            if use.effect in _ENDING and scope.lambda_around(node) is not inner
            for parent, _ in scope.ancestors(node)
            if isinstance(parent, ir.Lambda)
        }
        """The lambdas that may close it."""

    def join(self, known: _State, other: _State) -> _State:
        return known if other <= known else known | other

    def transfer(self, step: Step, state: _State) -> _State:
        if step is self._opening:
            is_covered = any(each.start < step.start for each in self._closures)
            opened = _SETTLED if is_covered else self._used(_Path("open"), self._uses[step])
            # One from an earlier turn that is still open stays so, since its variable gets the new one.
            lost = [_Path("open", has_failed=each.has_failed) for each in state if each.status == "open"]
            return frozenset([opened, *lost])
        after = frozenset(
            [self._after(step, each) if each.holders or each.status == "open" else each for each in state]
        )
        return state if after == state else after

    def raised(self, step: Step, before: _State, after: _State | None) -> _State | None:
        if (
            not isinstance(step, ir.Call | ir.New | ir.Operation)
            or getattr(step, "operator", "await") != "await"
        ):
            return None
        return frozenset(
            [replace(each, has_failed=True) if each.status == "open" else each for each in before]
        )

    def assume(self, test: Test, outcome: bool, state: _State) -> _State | None:
        if super().assume(test, outcome, state) is None:
            return None
        if isinstance(test, ir.ForEach) or not any(each.holders for each in state):
            return state
        kept = [self._assumed(test, outcome, each) if each.holders else each for each in state]
        return frozenset(filter(None, kept)) or None

    def _after(self, step: Step, path: _Path) -> _Path:
        match step:
            case ir.Name() if step in self._uses and id(self._scope.local(step)) in path.holders:
                return self._used(path, self._uses[step])
            case ir.Lambda() if step in self._closures and path.status == "open":
                return _SETTLED
            case ir.Jump() if path.status == "open":
                return replace(path, line=step.line)
            case Caught() if path.status == "open":
                return replace(path, has_failed=True)
            case Release() if path.status == "managed" and id(step.resource) in path.holders:
                return replace(path, status="closed")
            case ir.Declare() | ir.Assign() | Next() if step not in self._bindings:
                variable = _assigned(self._scope, step)
                error = variable if step in self._errors else 0 if path.error == variable else path.error
                return replace(path, holders=path.holders - {variable}, error=error)
        return path

    def _used(self, path: _Path, use: Use) -> _Path:
        holders = path.holders | {id(use.variable)} if use.variable else path.holders
        if use.is_view and use.effect in ("closed", "managed", "deferred"):
            return _SETTLED if path.status == "open" else path
        if use.effect == "closed":
            return _Path("closed", holders, line=use.node.line)
        if use.effect in ("managed", "deferred") and path.status == "open":
            return _Path("managed", holders, line=use.node.line)
        if use.effect in ("returned", "handed"):
            return _SETTLED
        return path if use.is_view and path.status != "open" else replace(path, holders=holders)

    def _assumed(self, test: ir.Expression, outcome: bool, path: _Path) -> _Path | None:
        """None if the test cannot come out so."""
        scope = self._scope
        tested, is_there = _null_test(test, outcome)
        variable = id(scope.local(tested)) if isinstance(tested, ir.Name) else 0
        if variable in path.holders:
            return path if is_there else None
        if path.status != "open":
            return path
        if path.error and any(type(n) is ir.Name and id(scope.local(n)) == path.error for n in walk(test)):
            is_comparison = isinstance(test, ir.Operation) and test.operator == "!="
            has_failed = is_there if variable else outcome != is_comparison
            return _Path() if has_failed else path
        if self._known and (without_positions(test), not outcome) in self._known:
            return _SETTLED
        return _SETTLED if self._decides_closing(test, path) else path

    def _decides_closing(self, test: ir.Expression, path: _Path) -> bool:
        """As in `if (owned) close()` and `if (!socket.isClosed()) close()`, which are on purpose."""
        receiver = receiver_of(test) if isinstance(test, ir.Call) else None
        is_asked = isinstance(receiver, ir.Name) and id(self._scope.local(receiver)) in path.holders
        if not (is_asked or isinstance(test, ir.Name | ir.Member)):
            return False
        branching = next((each for each, _ in self._scope.ancestors(test) if isinstance(each, ir.If)), None)
        is_own = branching is not None and test in walk(branching.test)
        return is_own and not self._closings.isdisjoint(walk(branching))


def _is_in_then(branching: ir.If | ir.Conditional, child: ir.Node) -> bool:
    return child in branching.then if isinstance(branching, ir.If) else child is branching.then


def _null_test(test: ir.Expression, outcome: bool) -> tuple[ir.Expression, bool]:
    """What is tested, and whether it is there."""
    match test:
        case (
            ir.Operation(operator="==" | "!=", operands=(tested, ir.Constant(value=None)))
            | ir.Operation(operator="==" | "!=", operands=(ir.Constant(value=None), tested))
        ):
            return tested, outcome == (test.operator == "!=")
    return test, outcome


def _assigned(scope: Scope, step: ir.Declare | ir.Assign | Next) -> int:
    if isinstance(step, ir.Assign):
        return id(scope.local(step.target)) if isinstance(step.target, ir.Name) else id(None)
    return id(step.loop.variable if isinstance(step, Next) else step)


def _error_assignments(scope: Scope, uses: dict[ir.Expression, Use]) -> set[ir.Node | None]:
    """Where the opening's other result, its error, goes into a variable."""
    results = [use.node for use in uses.values() if getattr(use.node, "operator", "") == "result"]
    return {scope.parents.get(each) for each in results}
