"""What holds on every way to a step: the tests that it lies behind, and the steps that came before it."""

from collections.abc import Callable

from msgspec import Struct

from redline.program import ir
from redline.program.control_flow import Acquire, Block, Caught, Graph, Next, Step, Test
from redline.program.solver import Analysis, solve
from redline.program.walking import dotted_name, walk


class Condition(Struct, frozen=True):
    test: Test
    outcome: bool


class Conditions:
    """A test counts until something that it reads is assigned again."""

    def __init__(self, graph: Graph) -> None:
        self._before: dict[Step, frozenset[Condition]] = {}
        for step, state in solve(graph, _Holding(), frozenset()).steps():
            self._before[step] = self._before[step] & state if step in self._before else state

    def is_reachable(self, step: Step) -> bool:
        return step in self._before

    def before(self, step: Step) -> frozenset[Condition]:
        return self._before.get(step, frozenset())


def can_return_without(graph: Graph, is_wanted: Callable[[Step], bool]) -> bool:
    return solve(graph, _Until(is_wanted), True).at(graph.returned) is not None


def returning_steps(graph: Graph) -> list[Step]:
    """Those after which the function may return, with no exception in between."""
    return _steps_between(graph, graph.blocks[0], graph.returned)


def repeating_steps(graph: Graph, loop: ir.While | ir.ForEach) -> list[Step]:
    """Those of a loop after which another turn may follow, with no exception in between."""
    return _steps_between(graph, *graph.loops[loop])


def _steps_between(graph: Graph, first: Block, last: Block) -> list[Step]:
    blocks = graph.blocks[first.number : last.number + 1]
    predecessors: dict[Block, list[Block]] = {}
    for block in blocks:
        for successor in block.successors if block is not last else ():
            predecessors.setdefault(successor, []).append(block)
    leading, pending = {last}, [last]
    while pending:
        fresh = [each for each in predecessors.get(pending.pop(), ()) if each not in leading]
        leading.update(fresh)
        pending += fresh
    return [step for block in blocks if block in leading for step in block.steps]


def assigned_name(step: Step) -> str | None:
    """The variable, or the dotted path, that a step gives a value."""
    match step:
        case ir.Assign():
            return dotted_name(step.target)
        case ir.Declare():
            return step.name
        case Next():
            return step.loop.variable.name
        case Caught():
            return step.catch.variable.name
        case Acquire():
            return step.resource.name
    return None


class _Holding(Analysis[frozenset[Condition]]):
    def __init__(self) -> None:
        self._readers: dict[str, set[Condition]] = {}
        self._seen: set[Condition] = set()

    def transfer(self, step: Step, state: frozenset[Condition]) -> frozenset[Condition]:
        stale = self._readers.get(assigned_name(step) or "") if state else None
        return state - stale if stale and not state.isdisjoint(stale) else state

    def assume(self, test: Test, outcome: bool, state: frozenset[Condition]) -> frozenset[Condition] | None:
        if super().assume(test, outcome, state) is None:
            return None
        condition = Condition(test, outcome)
        if condition not in self._seen and not isinstance(test, ir.ForEach):
            self._seen.add(condition)
            for name in filter(None, map(dotted_name, walk(test))):
                self._readers.setdefault(name, set()).add(condition)
        return state | {condition}

    def join(self, known: frozenset[Condition], other: frozenset[Condition]) -> frozenset[Condition]:
        return known if known <= other else known & other


class _Until(Analysis[bool]):
    def __init__(self, is_wanted: Callable[[Step], bool]) -> None:
        self._is_wanted = is_wanted

    def transfer(self, step: Step, state: bool) -> bool | None:
        return None if self._is_wanted(step) else state

    def join(self, known: bool, other: bool) -> bool:
        return known
