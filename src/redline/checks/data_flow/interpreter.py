"""Ties each kind of node to the code that follows it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from redline.checks.data_flow import calls, closures, expressions, members, statements
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.values import Value
from redline.program import ir

_EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    ir.Constant: expressions.literal,
    ir.Name: expressions.name,
    ir.Member: expressions.member,
    ir.Subscript: expressions.subscript,
    ir.Call: calls.call,
    ir.New: calls.new,
    ir.Operation: expressions.operation,
    ir.Conditional: expressions.conditional,
    ir.Cast: expressions.cast,
    ir.Items: expressions.items,
    ir.Record: expressions.record,
    ir.Lambda: closures.create,
    ir.Assign: expressions.assignment,
}
_STATEMENTS: dict[type, Callable[[Frame, Any], None]] = {
    ir.Declare: statements.declare,
    ir.Evaluate: statements.evaluate,
    ir.If: statements.branch,
    ir.While: statements.repeat,
    ir.ForEach: statements.for_each,
    ir.Switch: statements.switch,
    ir.Try: statements.attempt,
    ir.Nested: statements.nested,
    ir.Jump: statements.jump,
}


class Interpreter(Frame):
    def evaluate(self, expression: ir.Expression) -> Value:
        return _EXPRESSIONS[type(expression)](self, expression)

    def execute(self, block: ir.Block) -> None:
        self.spend(len(block))
        for statement in block:
            if self.state.is_dead:
                return
            self.line = statement.line
            _STATEMENTS[type(statement)](self, statement)

    def apply(
        self,
        callee: Value,
        arguments: Sequence[Value],
        line: int,
        keywords: Mapping[str, Value] | None = None,
        receiver: Value | None = None,
    ) -> Value:
        invocation = Invocation(line, "", self.library.unknown, None, arguments, keywords or {})
        return calls.apply(self, callee, invocation, receiver)

    def call_method(self, receiver: Value, name: str, arguments: Sequence[Value], line: int) -> Value:
        return calls.method(self, receiver, Invocation(line, name, self.library.unknown, None, arguments))

    def read_member(self, owner: Value, name: str, line: int) -> Value:
        return members.read_member(self, owner, name, line)
