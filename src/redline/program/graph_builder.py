"""Building the control-flow graph of a body."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from redline.program import ir
from redline.program.control_flow import Acquire, Block, Caught, Graph, Next, Release, Takes, Test
from redline.program.walking import called_name, children

# Each way out of a `try` gets its own copy of the `finally`. Deeper than this they share one.
_MAX_COPIED_NESTING = 3
_SHORT_CIRCUITS = ("&&", "||", "??")
_SWALLOWING = frozenset({"suppress", "raises", "assertRaises", "assertRaisesRegex", "move_on_after"})
"""Context managers after which the code goes on, although their body threw."""


def build_graph(body: ir.Block) -> Graph:
    return _Builder().build(body)


class _Target(Struct, frozen=True):
    """Where a jump goes, and how many of the open `finally` blocks lie outside that place."""

    block: Block
    depth: int
    choice: ir.Expression | None = None
    """The inline block whose value a `return` gives."""


class _Builder:
    def __init__(self) -> None:
        self._graph = Graph([], Block(), Block(), set())
        self._handler = self._graph.uncaught
        self._targets = {"return": _Target(self._graph.returned, 0)}
        """By the label of a jump, or else by its kind."""
        self._finals: list[dict[_Target, Block]] = []
        """For each open `finally`, the copy that leads on to each target."""
        self._final_nesting = 0
        self._starts: dict[str, Block] = {}
        self._current = self._place(Block())

    def build(self, body: ir.Block) -> Graph:
        self._statements(body)
        self._continue_in(self._graph.returned)
        self._place(self._graph.uncaught)
        return self._graph

    def _place(self, block: Block) -> Block:
        block.number, block.handler = len(self._graph.blocks), self._handler
        self._graph.blocks.append(block)
        self._current = block
        return block

    def _link(self, target: Block) -> None:
        self._current.successors.append(target)

    def _continue_in(self, block: Block) -> Block:
        self._link(block)
        return self._place(block)

    def _statements(self, statements: Sequence[ir.Statement]) -> None:
        for statement in statements:
            _STATEMENTS[type(statement)](self, statement)

    def _within(self, targets: dict[str, _Target], statements: Sequence[ir.Statement]) -> None:
        outer, self._targets = self._targets, self._targets | targets
        self._statements(statements)
        self._targets = outer

    def _here(self, block: Block, choice: ir.Expression | None = None) -> _Target:
        return _Target(block, len(self._finals), choice)

    def _value(self, node: Any) -> None:
        kind = type(node)
        if kind is ir.Member:
            self._value(node.owner)
        elif kind is ir.Call:
            if type(node.callee) is ir.Lambda and node.callee.name == ir.INLINE_BLOCK:
                return self._inline(node, node.callee.body)
            self._owner_of(node.callee)
            for argument in node.arguments:
                self._value(argument)
            for keyword in node.keywords:
                self._value(keyword.value)
        elif kind is ir.Assign:
            self._owner_of(node.target)
            self._value(node.value)
        elif kind is ir.Conditional:
            return self._conditional(node)
        elif kind is ir.Operation and node.operator in _SHORT_CIRCUITS and node.operands:
            return self._short_circuit(node)
        elif kind is ir.Operation and node.operator == "::":
            self._owner_of(node.operands[0])
        elif kind is not ir.Name and kind is not ir.Constant and kind is not ir.Lambda:
            if kind is ir.Operation and node.operator in ("defer", "go"):
                self._graph.deferred.update(node.operands)
            for operand in children(node):
                self._value(operand)
        self._current.steps.append(node)
        return None

    def _owner_of(self, node: ir.Expression) -> None:
        """What must be evaluated in order to call `node` or to assign to it."""
        if type(node) is ir.Member:
            self._value(node.owner)
        elif type(node) is ir.Subscript:
            self._value(node.owner)
            self._value(node.key)
        elif type(node) is not ir.Name:
            self._value(node)

    def _branch(self, test: Test, then: Block, otherwise: Block) -> None:
        self._current.test = test
        self._link(then)
        self._link(otherwise)

    def _condition(self, test: ir.Expression, then: Block, otherwise: Block) -> None:
        if type(test) is ir.Operation and test.operator in ("!", "&&", "||") and test.operands:
            *others, last = test.operands
            for operand in others:
                rest = Block()
                self._condition(operand, *((rest, otherwise) if test.operator == "&&" else (then, rest)))
                self._place(rest)
            self._condition(last, *((otherwise, then) if test.operator == "!" else (then, otherwise)))
        else:
            self._value(test)
            self._branch(test, then, otherwise)

    def _option(self, choice: ir.Expression, option: ir.Expression) -> None:
        self._value(option)
        self._current.steps.append(Takes(choice, option))

    def _conditional(self, node: ir.Conditional) -> None:
        then, otherwise, end = Block(), Block(), Block()
        self._condition(node.test, then, otherwise)
        for block, option in ((then, node.then), (otherwise, node.otherwise)):
            self._place(block)
            self._option(node, option)
            self._link(end)
        self._place(end)

    def _short_circuit(self, node: ir.Operation) -> None:
        end = Block()
        for operand in node.operands[:-1]:
            decided, rest = Block(), Block()
            exits = (rest, decided) if node.operator == "&&" else (decided, rest)
            option = operand
            if node.operator == "??":
                self._value(operand)
                self._compare("!=", operand, ir.Constant(operand.line, None), *exits)
            else:
                self._condition(operand, *exits)
                if type(operand) is ir.Operation and operand.operator in ("!", "&&", "||"):
                    # Its parts became edges, which leave it no value but its truth.
                    option = ir.Constant(operand.line, node.operator == "||")
            self._place(decided)
            if option is not operand:
                self._value(option)
            decided.steps.append(Takes(node, option))
            self._link(end)
            self._place(rest)
        self._option(node, node.operands[-1])
        self._continue_in(end)

    def _compare(self, sign: str, known: ir.Expression, other: ir.Expression, *exits: Block) -> None:
        self._value(other)
        test = ir.Operation(other.line, sign, (known, other))
        self._current.steps.append(test)
        self._branch(test, *exits)

    def _inline(self, call: ir.Call, body: ir.Block) -> None:
        end = Block()
        self._within({"return": self._here(end, call)}, body)
        self._continue_in(end)

    def _declare(self, node: ir.Declare) -> None:
        if node.value is not None:
            self._value(node.value)
        self._current.steps.append(node)

    def _if(self, node: ir.If) -> None:
        then, end = Block(), Block()
        otherwise = Block() if node.otherwise else end
        self._condition(node.test, then, otherwise)
        self._place(then)
        self._statements(node.then)
        if node.otherwise:
            self._link(end)
            self._place(otherwise)
            self._statements(node.otherwise)
        self._continue_in(end)

    def _while(self, node: ir.While) -> None:
        head, body, again, done, end = Block(), Block(), Block(), Block(), Block()
        self._graph.loops[node] = (head, again)
        self._continue_in(head)
        if not node.runs_once:
            self._condition(node.test, body, done)
            self._place(body)
        self._within({"break": self._here(end), "continue": self._here(again)}, node.body)
        self._continue_in(again)
        self._statements(node.step)
        if node.runs_once:
            self._condition(node.test, body, done)
            self._place(body)
        self._close_loop(head, done, node.otherwise, end)

    def _for_each(self, node: ir.ForEach) -> None:
        head, body, again, done, end = Block(), Block(), Block(), Block(), Block()
        self._graph.loops[node] = (head, again)
        self._value(node.iterable)
        self._continue_in(head)
        self._branch(node, body, done)
        self._place(body).steps.append(Next(node))
        self._within({"break": self._here(end), "continue": self._here(again)}, node.body)
        self._continue_in(again)
        self._close_loop(head, done, node.otherwise, end)

    def _close_loop(self, head: Block, done: Block, otherwise: ir.Block, end: Block) -> None:
        self._link(head)
        self._place(done)
        self._statements(otherwise)
        self._continue_in(end)

    def _switch(self, node: ir.Switch) -> None:
        self._value(node.subject)
        end = default = Block()
        entries = [Block() for _ in node.cases]
        for case, entry in zip(node.cases, entries, strict=True):
            default = default if case.labels else entry
            for label in case.labels:
                rest = Block()
                self._compare("==", node.subject, label, entry, rest)
                self._place(rest)
        self._link(default)
        self._place(Block())
        for case, entry in zip(node.cases, entries, strict=True):
            self._continue_in(entry)
            self._within({"break": self._here(end)}, case.body)
        self._continue_in(end)

    def _nested(self, node: ir.Nested) -> None:
        if not node.label:
            return self._statements(node.body)
        start, end = self._starts.pop(node.label, None) or Block(), Block()
        self._starts[node.label] = self._continue_in(start if start.number < 0 else Block())
        self._within({node.label: self._here(end)}, node.body)
        self._continue_in(end)
        return None

    def _jump(self, node: ir.Jump) -> None:
        if node.value is not None:
            self._value(node.value)
        if node.kind == "throw":
            self._current.steps.append(node)
            self._link(self._handler)
        elif node.kind == "goto":
            self._link(self._starts.setdefault(node.label, Block()))
        elif target := self._targets.get(node.label or node.kind):
            if node.kind == "return":
                is_inline = target.choice is not None
                if target.choice and node.value:
                    self._current.steps.append(Takes(target.choice, node.value))
                self._current.steps += () if is_inline else (node,)
            self._leave(target)
        else:
            # Broken code. Going on hides less than stopping would.
            return
        self._place(Block())

    def _leave(self, target: _Target) -> None:
        is_direct = len(self._finals) <= target.depth
        self._link(target.block if is_direct else self._finals[-1].setdefault(target, Block()))

    def _try(self, node: ir.Try) -> None:
        if node.final:
            self._finally(lambda: self._try_and_catch(node), lambda: self._statements(node.final))
        else:
            self._try_and_catch(node)

    def _try_and_catch(self, node: ir.Try) -> None:
        is_swallowing = any(
            type(each.value) is ir.Call and called_name(each.value) in _SWALLOWING for each in node.resources
        )
        if not (node.catches or is_swallowing):
            return self._with_resources(node.resources, node.body)
        outer, self._handler = self._handler, Block()
        dispatch, end = self._handler, Block()
        # Anything may throw, so a handler is never out of reach.
        self._link(dispatch)
        self._continue_in(Block())
        self._with_resources(node.resources, node.body)
        self._handler = outer
        self._continue_in(Block())
        self._statements(node.otherwise)
        self._link(end)
        self._place(dispatch)
        entries = [Block(steps=[Caught(catch)]) for catch in node.catches]
        dispatch.successors += [*entries, end] if is_swallowing else entries
        if not any(map(_catches_all, node.catches)):
            self._link(outer)
        for catch, entry in zip(node.catches, entries, strict=True):
            self._place(entry)
            self._statements(catch.body)
            self._link(end)
        self._place(end)
        return None

    def _with_resources(self, resources: tuple[ir.Declare, ...], body: ir.Block) -> None:
        def acquire_and_run() -> None:
            for resource in resources:
                if resource.value is not None:
                    self._value(resource.value)
                self._current.steps.append(Acquire(resource))
            self._statements(body)

        if resources:
            self._finally(acquire_and_run, lambda: self._current.steps.extend(map(Release, resources[::-1])))
        else:
            self._statements(body)

    def _finally(self, protected: Callable[[], None], final: Callable[[], None]) -> None:
        end = Block()
        normal, failed = self._here(end), self._here(self._handler)
        self._handler = Block()
        self._finals.append({failed: self._handler})
        self._continue_in(Block())
        protected()
        self._leave(normal)
        copies, self._handler = self._finals.pop(), failed.block
        is_shared = self._final_nesting >= _MAX_COPIED_NESTING
        self._final_nesting += 1
        for targets in [list(copies)] if is_shared else [[target] for target in copies]:
            self._place(copies[targets[0]])
            for target in targets[1:]:
                self._continue_in(copies[target])
            final()
            for target in targets:
                self._leave(target)
        self._final_nesting -= 1
        self._place(end)


def _catches_all(catch: ir.Catch) -> bool:
    caught = catch.variable.type
    return caught is None or caught.name in ("Throwable", "Exception", "BaseException", "any", "unknown")


_STATEMENTS: dict[type, Callable[[_Builder, Any], None]] = {
    ir.Declare: _Builder._declare,
    ir.Evaluate: lambda builder, node: builder._value(node.value),
    ir.If: _Builder._if,
    ir.While: _Builder._while,
    ir.ForEach: _Builder._for_each,
    ir.Switch: _Builder._switch,
    ir.Try: _Builder._try,
    ir.Nested: _Builder._nested,
    ir.Jump: _Builder._jump,
}
