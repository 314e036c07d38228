"""One function as it is being followed, and the calls that it makes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from redline.analysis.taint import formats
from redline.checks.data_flow.forks import Forks
from redline.checks.data_flow.library import Symbol
from redline.checks.data_flow.state import NEW, Heap, State
from redline.checks.data_flow.taints import MAX_PARTS, Clearances, Step, Taint, Taints, cleared_kinds
from redline.checks.data_flow.values import FIXED, Closure, Value
from redline.findings import Severity
from redline.program import ir
from redline.program.facts import Annotation
from redline.program.symbols import DeclaredFunction

if TYPE_CHECKING:
    from redline.checks.data_flow.engine import Engine

MAX_STEPS_PER_FUNCTION = 60_000
_STATE_PER_STEP = 100
_MAX_LABEL = 40


class OutOfStepsError(Exception):
    """Following a function has taken more than its share of work."""


class Site(Struct, frozen=True, gc=False):
    """A sink in the code."""

    rule_kind: str
    """The kind that a rule asks for."""
    kind: str
    path: str
    line: int
    label: str
    owner: str
    """The function or statement that it is in."""
    severity: Severity | None = None
    is_minor: bool = False
    origins: tuple[str, ...] = ()


class Reach(Struct, frozen=True, gc=False):
    taint: Taint
    site: Site
    function: DeclaredFunction
    """The last one on the way."""
    consulted: frozenset[DeclaredFunction]
    """The functions that were handed tainted data on the way, any of which might have checked it."""


class Invocation(Struct):
    line: int
    name: str
    symbol: Symbol
    """Of what is called."""
    receiver: Value | None = None
    """None for a function, a constructor or a static method."""
    arguments: Sequence[Value] = ()
    keywords: Mapping[str, Value] = {}
    node: ir.Call | ir.New | None = None

    @property
    def operands(self) -> Sequence[Value]:
        """The same for `text.contains(part)` as for `StringUtils.contains(text, part)`."""
        return self.arguments if self.receiver is None else (self.receiver, *self.arguments)

    @property
    def label(self) -> str:
        """How a message names it."""
        written = self.symbol.written
        owner = written[-1].rpartition(".")[0].rpartition(".")[2].lstrip("=?")
        is_class = self.name[:1].isupper()
        return (f"{owner}.{self.name}" if owner and not is_class else self.name)[-_MAX_LABEL:]


class Endpoint(Struct):
    """A function that a framework calls."""

    handler: formats.Handler
    annotation: Annotation | None


class Scope:
    """The body of a function or a lambda, and the ways out of it that have been seen."""

    def __init__(self, throws: list[tuple[Value, State]], endpoint: Endpoint | None = None) -> None:
        self.endpoint = endpoint
        self.returns: list[tuple[Value, State]] = []
        self.yielded: list[Value] = []
        self.throws = throws
        self.breaks: list[State] = []
        self.continues: list[State] = []
        self.labelled: dict[str, list[State]] = {}
        """The jumps to the end of each labelled block."""
        self.declared: set[str] = set()
        self.uncalled: dict[Closure, Value] = {}


class Frame(ABC):
    def __init__(
        self,
        engine: Engine,
        function: DeclaredFunction,
        variables: dict[str, Value],
        heap: Heap,
        cleared: Clearances,
    ) -> None:
        self.engine = engine
        self.project = engine.project
        self.library = engine.project.library
        self.kinds = self.library.kinds
        self.language = engine.project.language
        self.function = function
        """Whose code is running; a lambda's is that of the function that it was written in."""
        self.line = function.function.line
        """Of the statement that is running."""
        self.state = State(variables, heap, cleared, engine.initial)
        self.scope = Scope([])
        self.outer_scopes: list[Scope] = []
        self.visible: set[Closure] = set()
        """The lambdas whose variables are those of `state`."""
        self.running: list[Closure] = []
        self.fruitless_runs: Counter[Hashable] = Counter()
        self.idle_depth = 0
        """How many calls in a row have led here without tainted data."""
        self.loop_depth = 0
        self.forks = Forks()
        self.overwritten: dict[str, Value] | None = None
        """Inside a `try`, the tainted values that a handler might still see."""
        self.reaches: dict[Hashable, Reach] = {}
        """The sinks that the caller's data gets to."""
        self.consulted: frozenset[DeclaredFunction] = frozenset()
        self.steps = 0

    @abstractmethod
    def evaluate(self, expression: ir.Expression) -> Value: ...

    @abstractmethod
    def execute(self, block: ir.Block) -> None: ...

    @abstractmethod
    def apply(
        self,
        callee: Value,
        arguments: Sequence[Value],
        line: int,
        keywords: Mapping[str, Value] | None = None,
        receiver: Value | None = None,
    ) -> Value:
        """Calls a value."""

    @abstractmethod
    def call_method(self, receiver: Value, name: str, arguments: Sequence[Value], line: int) -> Value: ...

    @abstractmethod
    def read_member(self, owner: Value, name: str, line: int) -> Value: ...

    def spend(self, steps: int) -> None:
        # Copying and joining states is the real work in a function with many variables or objects.
        steps *= 1 + (len(self.state.variables) + len(self.state.heap)) // _STATE_PER_STEP
        self.steps += steps
        self.engine.steps_left -= steps
        if self.steps > MAX_STEPS_PER_FUNCTION or self.engine.steps_left < 0:
            raise OutOfStepsError

    def step(self, line: int, note: str) -> Step:
        return Step(self.function, line, note)

    def opaque(self, symbol: Symbol | None, taints: Taints = ()) -> Value:
        """A value that came from elsewhere, with an identity under which to remember what is put in it."""
        if symbol is not None and symbol.is_scalar:
            return Value(taints, symbol=symbol)
        return Value(taints, symbol=symbol, objects=(self.engine.new_object(),))

    def allocate(self, symbol: Symbol | None, fields: Mapping[Hashable, Value]) -> Value:
        object_id = self.engine.new_object()
        self.state.heap[object_id] = {NEW: FIXED, **fields}
        return Value(symbol=symbol, objects=(object_id,))

    def derive(self, taints: Taints, part: str) -> Taints:
        """The taints of something that is computed from, or taken out of, a value with `taints`."""
        derived = []
        cleared = self.state.cleared
        for taint in taints:
            path = (*taint.part[: MAX_PARTS - 1], part)
            kinds = taint.kinds & ~self.kinds.verbatim
            if cleared:
                kinds &= ~cleared_kinds(cleared, taint.root, path)
            if kinds:
                derived.append(Taint(taint.root, path, kinds, taint.source, taint.trail))
        return tuple(derived)

    def reach(self, taint: Taint, site: Site, inner: Reach | None = None) -> None:
        """Notes that `taint` gets to a sink: here, or as `inner` says in a function that is called."""
        if inner is None:
            found = Reach(taint, site, self.function, self.consulted)
        else:
            found = Reach(taint, site, inner.function, self.consulted | inner.consulted)
        if taint.source is None:
            self.reaches.setdefault((taint.identity, taint.kinds, site), found)
        else:
            self.engine.record(taint.source, found, self.function)
