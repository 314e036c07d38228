"""The analysis of one routine over its control-flow graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from redline.analysis.taint import calls, guards, members, results, sinks, static_types
from redline.analysis.taint.boundary import check_response, enter
from redline.analysis.taint.exporting import summarise
from redline.analysis.taint.expressions import EXPRESSIONS, set_local
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.invoking import run_unread_lambdas
from redline.analysis.taint.mybatis import is_mapper, run_statement
from redline.analysis.taint.state import Condition, State, aged
from redline.analysis.taint.summary import CONSTANT, Summary
from redline.analysis.taint.taints import clearing
from redline.analysis.taint.unknowns import FOCUS
from redline.analysis.taint.values import NOTHING_KNOWN, Truth, Value, constant
from redline.program import ir
from redline.program.control_flow import Acquire, Block, Caught, Next, Release, Step, Takes, Test
from redline.program.solver import Analysis, solve

_RESULT = "<result>"
_NO_RESULT = constant(None)
_FALSE = Value(constants=(False, None))
_OPPOSITES = {"!=": "==", "<=": ">", ">=": "<"}
_MAX_CONDITIONS = 24


class Transfer(Frame, Analysis[State]):
    def summary(self) -> Summary:
        enter(self)
        if self.inner is None and self.function.function.body is None:
            if is_mapper(self.project, self.routine):
                run_statement(self)
            return summarise(self, NOTHING_KNOWN)
        graph = self.layout.scope.graph(self.inner)
        solution = solve(graph, self, self.state.with_entries({_RESULT: _NO_RESULT}))
        returned = solution.at(graph.returned)
        self.state, self.is_dead = returned or solution.at(graph.uncaught) or self.state, False
        run_unread_lambdas(self)
        result = self.state.get(_RESULT) or _NO_RESULT
        if self.yielded:
            self.step, self.serial = _RESULT, 0
            result = self.new_bag(self.yielded)
        # A function without a `return` may be a stub, so its null is not relied on.
        return summarise(
            self, (NOTHING_KNOWN if result is _NO_RESULT else result) if returned or self.yielded else None
        )

    def transfer(self, step: Step, state: State) -> State | None:
        self.state, self.step, self.serial, self.is_dead = state, step, 0, False
        self.work += 1
        if (evaluate := EXPRESSIONS.get(type(step))) is not None:
            self.line = step.line - self.function.function.start_line  # type: ignore[union-attr]
            value = self._value(step, evaluate)  # type: ignore[arg-type]
            if self.context.focus and (
                self.line in self.focus_lines or getattr(step, "name", "") in self.focus_names
            ):
                value = self._brought_into_focus(value)
            self.values[step] = value
        else:
            _STEPS[type(step)](self, step)
        return None if self.is_dead else self.state

    def _brought_into_focus(self, value: Value) -> Value:
        if value.constants or value.is_library or value.objects == self.this.objects != ():
            return value
        self.unknowns.force(value.basis if self.line in self.focus_lines else 0)
        self.unknowns.exposed |= value.basis if self.context.is_thorough else 0
        return replace(
            value, taints=tuple([each.in_focus() for each in value.taints]), basis=value.basis | FOCUS
        )

    def _value(self, node: ir.Expression, evaluate: Callable[[Frame, Any], Value]) -> Value:
        if not self.semantics.types_expressions:
            return evaluate(self, node)
        if node in self.layout.scope.graph(self.inner).deferred:
            # The function goes on, also if this call never returns.
            return self.attempt(lambda: evaluate(self, node))
        return static_types.retyped(self, node, evaluate(self, node))

    def join(self, known: State, other: State) -> State:
        return self.joined(known, other)

    def widen(self, known: State, other: State) -> State:
        # This solving will be thrown away, so its loops need not settle.
        return known if self.unknowns.must_solve_again else self.joined(known, other)

    def repeat(self, head: Block, known: State, state: State) -> State:
        if isinstance(loop := head.test, ir.ForEach) and (taints := self.operand(loop.iterable).taints):
            # What each pass has found of its element holds for them all, once the loop has run out.
            passed = guards.throughout(
                {each: kinds for each, kinds in state.cleared.items() if each not in known.cleared}
            )
            roots = {taint.identity[0] for taint in taints}
            shown = Truth(when_true={each: kinds for each, kinds in passed.items() if each[0] in roots})
            state = state.with_entries({loop: Value(constants=(True,), truth=shown)})
        born = self.layout.first_blocks(self.inner)
        return aged(
            known,
            state,
            lambda number: born.get(self.makers[number], -1) >= head.number,
            lambda key: born.get(key, -1) >= head.number,
        )

    def assume(self, test: Test, outcome: bool, state: State) -> State | None:
        self.state, self.is_dead = state, False
        if isinstance(test, ir.ForEach):
            taints = () if outcome else self.operand(test.iterable).taints
            passes = state.get(test)
            # Until a pass has gone round, the loop can only have run out if it had no element.
            self.learn(passes.shows(True) if passes and taints else clearing(taints, self.kinds.injections))
            return self.state
        value = self.operand(test)
        if value.basis:
            self.unknowns.want(value.basis, CONSTANT)
            self.expose(value)
        self.learn(guards.shows(self, value, outcome))
        tested = self._condition(test) if len(state.known) < _MAX_CONDITIONS else None
        if tested is not None:
            self.state = replace(self.state, known=state.known | {tested[0]: outcome == tested[1]})
        return None if self.is_dead else self.state

    def _condition(self, test: ir.Expression) -> tuple[Condition, bool] | None:
        """What a test of a local variable asks, and whether it asks that or the opposite."""
        sign, other = "", None
        if (
            isinstance(test, ir.Operation)
            and len(test.operands) == 2
            and isinstance(test.operands[1], ir.Constant)
        ):
            sign, other, test = test.operator, test.operands[1].value, test.operands[0]
        key = self.layout.keys.get(test)
        if key is None or key in self.layout.cells or sign not in ("", "==", "<", ">", *_OPPOSITES):
            return None
        return (key, _OPPOSITES.get(sign, sign), other), sign not in _OPPOSITES

    def raised(self, step: Step, before: State, after: State | None) -> State | None:
        """A call may throw after it has made its changes, but then its checks have not passed."""
        if type(step) is not ir.Call or self.state is before:
            return before
        return self.joined(before, replace(self.state, cleared=before.cleared))

    def apply(
        self,
        function: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value] | None = None,
        receiver: Value | None = None,
    ) -> Value:
        return calls.apply(
            self, function, Call("", self.library.unknown, None, arguments, keywords or {}), receiver
        )

    def call_method(self, owner: Value, name: str, arguments: Sequence[Value] = ()) -> Value:
        return calls.call_method(self, owner, Call(name, self.library.unknown, None, arguments))

    def read_member(self, owner: Value, name: str) -> Value:
        return members.read_member(self, owner, name)

    def read_static(self, name: str) -> Value:
        return members.read_static(self, name)

    def _at(self, node: ir.Node) -> None:
        self.line = node.line - self.function.function.start_line

    def _bind(self, node: ir.Declare, value: Value) -> None:
        self._at(node)
        key = self.layout.keys.get(node)
        is_described = value.type is not None and value.type.declared and not value.taints
        declared = None if is_described and value.classes else self.type_named(node.type)
        value = members.stored(self, node.name, self.typed(value, declared))
        if key is not None:
            self.declared[key] = declared
            set_local(self, key, value, node.value)
        elif self.contents(value):
            # Any other value of a top-level variable is what its initialiser gives whoever reads it.
            members.assign_name(self, node.name, value)

    def _declare(self, node: ir.Declare) -> None:
        self._bind(node, self.operand(node.value) if node.value else NOTHING_KNOWN)

    def _jump(self, node: ir.Jump) -> None:
        self._at(node)
        value = self.operand(node.value) if node.value else constant(None)
        if node.kind == "throw":
            return self.throw(value)
        if self.endpoint is not None:
            check_response(self, self.endpoint, value)
        name = self.inner.name if self.inner else self.function.label
        if value.taints and name and name[0] != "<":
            sinks.check_name(self, name, value)
            is_variable = "initialiser" in self.function.function.modifiers
            value = value.after(self.note("assigned to" if is_variable else "returned by", name))
        if self.semantics.error_type:
            value = results.returned(self, node.value, value)
        self.state = self.state.with_entries({_RESULT: value})
        return None

    def _takes(self, step: Takes) -> None:
        choice, value = step.choice, self.operand(step.option)
        if isinstance(choice, ir.Operation) and step.option is not choice.operands[-1]:
            if choice.operator == "&&":
                value = _FALSE.based_on(value.basis)
            elif choice.operator == "||":
                value = replace(value, truth=Truth(value.shows(True) or {}, is_sure=True))
        self.state = self.state.forgetting(choice).with_entries({choice: value.without(self.state.cleared)})

    def _next(self, step: Next) -> None:
        iterable = self.operand(step.loop.iterable)
        self._at(step.loop)
        if method := members.special_method(self, iterable, "iterate"):
            iterable = self.call_method(iterable, method)
        is_map = self.semantics.overloads_operators and self.is_mapping(iterable)
        self._bind(
            step.loop.variable,
            self.keys(iterable) if is_map else self.elements(iterable, step.loop.variable.name),
        )

    def _caught(self, step: Caught) -> None:
        variable = step.catch.variable
        if (key := self.layout.keys.get(variable)) is not None:
            self.set_variable(key, self.opaque(None, self.thrown.taints))

    def _acquire(self, step: Acquire) -> None:
        resource = step.resource
        value = self.operand(resource.value) if resource.value else NOTHING_KNOWN
        self._at(resource)
        if method := members.special_method(self, value, "enter"):
            value = self.call_method(value, method)
        elif value.type == self.library.collection and "enter" in self.semantics.special_methods:
            # A generator that serves as a context manager gives what it yields.
            value = self.elements(value)
        self._bind(resource, value)


_STEPS: dict[type, Callable[[Transfer, Any], None]] = {
    ir.Declare: Transfer._declare,
    ir.Jump: Transfer._jump,
    Takes: Transfer._takes,
    Next: Transfer._next,
    Caught: Transfer._caught,
    Acquire: Transfer._acquire,
    Release: lambda transfer, step: None,
}
