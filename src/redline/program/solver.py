"""The fixpoint of an analysis, a domain with its transfer functions, over a control-flow graph."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Generic, TypeVar

from redline.program import ir
from redline.program.control_flow import Block, Graph, Step, Takes, Test

State = TypeVar("State")
Key = TypeVar("Key")
Value = TypeVar("Value")

_PASSES_BEFORE_WIDENING = 2
_NEVER_THROW = frozenset({ir.Constant, ir.Name, ir.Lambda, ir.Declare, ir.Jump, Takes})


class Analysis(ABC, Generic[State]):
    """States are never changed in place, and None stands for a place that cannot be reached.

    There is no limit on passes: a loop is solved when `widen` returns its first argument itself.
    """

    follows_uncaught: ClassVar[bool] = False
    """Whether it matters in which states a call's exception may leave the function."""

    @abstractmethod
    def transfer(self, step: Step, state: State) -> State | None:
        """The state after `step`; `state` itself if that changes nothing."""

    @abstractmethod
    def join(self, known: State, other: State) -> State:
        """What holds on either path; `known` itself if `other` adds nothing."""

    def widen(self, known: State, other: State) -> State:
        """As `join`, but sure to stop growing. Needed only where joins could grow for ever."""
        return self.join(known, other)

    def repeat(self, head: Block, known: State, state: State) -> State:
        """`state` as it goes back to the head of a loop, where `known` holds so far."""
        return state

    def assume(self, test: Test, outcome: bool, state: State) -> State | None:
        """The state on the edge where `test` came out so."""
        is_impossible = type(test) is ir.Constant and bool(test.value) != outcome
        return None if is_impossible else state

    def raised(self, step: Step, before: State, after: State | None) -> State | None:
        """The state in which `step` throws."""
        return before


class Solution(Generic[State]):
    def __init__(self, graph: Graph, analysis: Analysis[State], entries: list[State | None]) -> None:
        self._graph = graph
        self._analysis = analysis
        self._entries = entries

    def at(self, block: Block) -> State | None:
        """The state on entering a block, such as `graph.returned`."""
        return self._entries[block.number]

    def steps(self) -> Iterator[tuple[Step, State]]:
        """Each step that can be reached, with the state before it. One in a `finally` comes for each copy."""
        for block, state in zip(self._graph.blocks, self._entries, strict=True):
            for step in block.steps:
                if state is None:
                    break
                yield step, state
                state = self._analysis.transfer(step, state)


def solve(graph: Graph, analysis: Analysis[State], start: State) -> Solution[State]:
    """Runs the blocks in order, and a whole loop again whenever its head has grown.

    So the values that an analysis keeps for operands are up to date when their expression is reached.
    """
    blocks, transfer = graph.blocks, analysis.transfer
    entries: list[State | None] = [None] * len(blocks)
    entries[0] = start
    passes = [0] * len(blocks)

    def flow(state: State | None, source: Block, target: Block) -> bool:
        """Whether this sends the solver back."""
        number = target.number
        if state is None or number < 0 or (known := entries[number]) is state:
            return False
        is_back = number <= source.number
        if is_back and known is not None:
            state = analysis.repeat(target, known, state)
        if known is None:
            entries[number] = state
        elif is_back and passes[number] >= _PASSES_BEFORE_WIDENING:
            entries[number] = analysis.widen(known, state)
        else:
            entries[number] = analysis.join(known, state)
        passes[number] += is_back
        return is_back and entries[number] is not known

    position = 0
    while position < len(blocks):
        block, state = blocks[position], entries[position]
        handler = block.handler
        if handler is graph.uncaught and not analysis.follows_uncaught:
            handler = None
        thrown: State | None = None
        for step in block.steps:
            if state is None:
                break
            before, state = state, transfer(step, state)
            if handler is not None and type(step) not in _NEVER_THROW:
                earlier, thrown = thrown, analysis.raised(step, before, state)
                if thrown is not earlier:
                    flow(thrown, block, handler)
        position += 1
        for place, successor in enumerate(block.successors if state is not None else ()):
            assert state is not None
            leaving = state if block.test is None else analysis.assume(block.test, place == 0, state)
            if flow(leaving, block, successor):
                position = min(position, successor.number)
    return Solution(graph, analysis, entries)


def meet_maps(known: dict[Key, Value], other: Mapping[Key, Value]) -> dict[Key, Value]:
    """For what must hold: only what both sides agree on stays."""
    kept = {key: value for key, value in known.items() if key in other and other[key] == value}
    return known if len(kept) == len(known) else kept
