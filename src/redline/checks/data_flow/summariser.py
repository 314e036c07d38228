"""Deciding how closely to follow each call, and remembering what it does."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from msgspec.structs import replace

from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.interpreter import Interpreter
from redline.checks.data_flow.state import STATICS
from redline.checks.data_flow.summaries import Context, Detail, Summary, passing_through, summarise
from redline.checks.data_flow.values import NOTHING_KNOWN, UNKNOWN, Closure, Value
from redline.program.symbols import DeclaredFunction

if TYPE_CHECKING:
    from redline.checks.data_flow.engine import Engine

_MAX_CONTEXTS = 32
_FEW_CONTEXTS = 8
_MANY_FUNCTIONS = 50
_VERY_MANY_FUNCTIONS = 100
_FEWEST_CONTEXTS = 4
_MAX_IDLE_CONTEXTS = 8
_MAX_DETAILED_DEPTH = 2
_MAX_IDLE_DEPTH = 3
"""Calls without tainted data are followed this far, for the constants and types that they give."""
_MAX_IDLE_LINES = 25
"""A longer function seldom gives a constant, so it is followed one deep unless it may read a source."""
_COSTLY_STEPS = 1000
_MAX_TOTAL_STEPS = 20_000
"""Calls of a costly function are told apart only by types: idle ones at once, others after these steps."""
_MAX_RECURSION = 2
_MAX_CALL_DEPTH = 200


class Summariser:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.called: set[DeclaredFunction] = set()
        self.covered: set[DeclaredFunction] = set()
        """Already followed with nothing known of their arguments."""
        self.fruitless_runs: Counter[Hashable] = Counter()
        self.passed_over: set[DeclaredFunction] = set()
        """Those that a call seemed to have no reason to follow."""
        self._summaries: defaultdict[DeclaredFunction, dict[Hashable, Summary]] = defaultdict(dict)
        self._callers: defaultdict[DeclaredFunction, set[DeclaredFunction]] = defaultdict(set)
        self._contexts: Counter[DeclaredFunction | Closure] = Counter()
        """Since the current entry."""
        self._all_contexts: Counter[DeclaredFunction] = Counter()
        self._steps_spent: Counter[DeclaredFunction] = Counter()
        """On the costly runs of each function and what it calls, from all entries."""

    def enter(self) -> None:
        self._contexts.clear()
        self.fruitless_runs.clear()

    def forget(self) -> None:
        """Drops the summaries, because they were made without looking at something that matters now."""
        self._summaries.clear()

    def pass_over(self, function: DeclaredFunction) -> None:
        self.passed_over.add(function)
        self._callers[function].update(self._engine.stack[-1:])

    def reconsider(self, function: DeclaredFunction) -> None:
        """Drops the summaries that passed over `function`. Their users follow only if they now emit data."""
        self.passed_over.remove(function)
        for caller in self._callers[function] - self._engine.emitters.keys():
            self.passed_over.add(caller)
        for caller in self._callers[function]:
            self._summaries[caller].clear()

    def summary_of(
        self, caller: Frame, function: DeclaredFunction, arguments: Sequence[Value]
    ) -> tuple[Context, Summary]:
        self._callers[function].update(self._engine.stack[-1:])
        context, idle_depth = self._context_of(caller, function, arguments)
        summary = self._known(function, context, idle_depth)
        is_overworked = self._contexts[function] >= self._allowance // 2
        if summary is None and is_overworked and context.detail is Detail.EXACT:
            context = Context(caller, arguments, Detail.COARSE)
            summary = self._known(function, context, idle_depth)
        caller.spend(1 + len(context.objects) // 8)
        if summary is not None:
            return context, summary
        if self._is_not_worth_following(function, context, idle_depth):
            self.pass_over(function)
            return context, passing_through(context)
        if self._engine.stack.count(function) >= _MAX_RECURSION or self.has_had_enough(function):
            return context, passing_through(context)
        if len(self._engine.stack) >= _MAX_CALL_DEPTH:
            self._engine.fail(function, f"calls are nested more than {_MAX_CALL_DEPTH} deep")
            return context, passing_through(context)
        return context, self._summarise(function, context, idle_depth)

    def _is_not_worth_following(self, function: DeclaredFunction, context: Context, idle_depth: int) -> bool:
        if not idle_depth or function in self._engine.emitters:
            return False
        if idle_depth > _MAX_IDLE_DEPTH:
            return True
        project, written = self._engine.project, function.function
        if context.taints or written.end_line - written.line <= _MAX_IDLE_LINES:
            return False
        return idle_depth > 1 and project.words_of(function).isdisjoint(project.library.source_words)

    def _context_of(
        self, caller: Frame, function: DeclaredFunction, arguments: Sequence[Value]
    ) -> tuple[Context, int]:
        """The call, in the detail that it deserves, and how many calls in a row have been idle."""
        shallow = Context(caller, arguments, Detail.SHALLOW) if self._is_sprawling else None
        carried = self._kinds_carried(caller, function, arguments, shallow)
        # Secrets are known by their names, so code far from here finds its own.
        # Random numbers end up in every identifier, and are made into tokens close to where they are drawn.
        idle_depth = 0 if carried & caller.kinds.injections else caller.idle_depth + 1
        is_remote = idle_depth > _MAX_DETAILED_DEPTH or self._all_contexts[function] > _MAX_IDLE_CONTEXTS
        is_costly = self._steps_spent[function] > (0 if idle_depth else _MAX_TOTAL_STEPS)
        if is_costly and function not in self._engine.watched:
            return Context(caller, [_type_only(each) for each in arguments], Detail.OUTLINE), idle_depth
        if not carried and is_remote and not any(each.is_function for each in arguments):
            return Context(caller, arguments, Detail.OUTLINE), idle_depth
        detail = Detail.SHALLOW if idle_depth and carried and is_remote else Detail.EXACT
        return shallow or Context(caller, arguments, detail), idle_depth

    @property
    def _is_sprawling(self) -> bool:
        """Once a program's central objects hold tainted data, every call seems to carry it."""
        return len(self._contexts) >= _VERY_MANY_FUNCTIONS

    def has_had_enough(self, code: DeclaredFunction | Closure) -> bool:
        """Counts a run. Callbacks that call each other would otherwise be followed in every order."""
        self._contexts[code] += 1
        return self._contexts[code] > self._allowance

    @property
    def _allowance(self) -> int:
        """In how many ways one function is followed from one entry; fewer once that has reached much code."""
        if self._is_sprawling:
            return _FEWEST_CONTEXTS
        return _MAX_CONTEXTS if len(self._contexts) < _MANY_FUNCTIONS else _FEW_CONTEXTS

    def start_afresh(self, frame: Frame) -> None:
        """Each handler that a module registers gets its own share of work."""
        self.enter()
        frame.fruitless_runs.clear()
        frame.steps = 0

    def _kinds_carried(
        self, caller: Frame, function: DeclaredFunction, arguments: Sequence[Value], shown: Context | None
    ) -> int:
        """What the call's data can harm; everything if it is given a request to read data from."""
        if function in self._engine.watched or any(
            each.symbol and each.symbol.is_source for each in arguments
        ):
            return -1
        if shown is not None:
            taints = shown.taints
        else:
            holders = (STATICS, *(each for value in arguments for each in value.objects))
            own = (taint for value in arguments for taint in value.taints)
            taints = [*own, *caller.state.contents(Value(objects=holders))]
        return reduce(or_, (taint.kinds for taint in taints), 0)

    def _known(self, function: DeclaredFunction, context: Context, idle_depth: int) -> Summary | None:
        """A summary that was made further from tainted data has looked at less."""
        summary = self._summaries[function].get(context.key)
        return summary if summary is not None and summary.idle_depth <= idle_depth else None

    def _summarise(self, function: DeclaredFunction, context: Context, idle_depth: int) -> Summary:
        self.called.add(function)
        self._all_contexts[function] += 1
        frame = Interpreter(self._engine, function, {}, context.heap.copy(), context.cleared)
        frame.idle_depth = idle_depth
        steps_before = self._engine.steps_left
        returned = self._engine.run(frame, context.arguments)
        steps = steps_before - self._engine.steps_left
        self._steps_spent[function] += steps if steps > _COSTLY_STEPS else 0
        if returned is None:
            summary = replace(passing_through(context), reaches=tuple(frame.reaches.values()))
        else:
            summary = summarise(frame, returned, context)
        self._summaries[function][context.key] = summary
        if summary.emits:
            self._engine.emitters[function] = None
        is_general = all(each.constant is UNKNOWN and not each.referents for each in context.arguments)
        if is_general and not context.heap and idle_depth <= 1:
            self.covered.add(function)
        return summary


def _type_only(value: Value) -> Value:
    if value.is_function:
        return NOTHING_KNOWN
    return Value(value.taints, symbol=value.symbol, objects=value.objects, classes=value.classes)
