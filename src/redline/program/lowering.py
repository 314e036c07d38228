"""What the front ends share in turning a syntax tree into the intermediate form."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tree_sitter import Node

from redline.errors import AnalysisError
from redline.program import ir
from redline.syntax.parsing import MAX_NESTING

MAX_LINKS = 50
"""A longer chain of calls, operators or `else if`s is cut into pieces, so that its depth stays small."""

Link = Callable[[ir.Expression], ir.Expression]


class ExpressionReader:
    """Hands each expression to the method for its kind, and keeps nesting within the limit."""

    def __init__(
        self, source: bytes, lowerings: Mapping[str, Callable[[Any, Node, int], ir.Expression]]
    ) -> None:
        self.source = source
        self.depth = 0
        self._lowerings = lowerings

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.source[node.start_byte : node.end_byte].decode()

    def expression(self, node: Node | None) -> ir.Expression:
        if node is None:
            return ir.Operation(1, "?", ())
        kind = node.type
        if kind == "identifier":
            return ir.Name(node.start_point[0] + 1, self.source[node.start_byte : node.end_byte].decode())
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(node)
        value = self._lowerings.get(kind, ExpressionReader._unknown)(self, node, node.start_point[0] + 1)
        self.depth -= 1
        return value

    def expressions(self, node: Node | None) -> tuple[ir.Expression, ...]:
        if node is None:
            return ()
        return tuple([self.expression(child) for child in node.named_children if not child.is_extra])

    def _unknown(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "?", self.expressions(node))

    def _first(self, node: Node, line: int) -> ir.Expression:
        inner = parts(node)
        return self.expression(inner[0]) if inner else ir.Operation(line, "?", ())

    def _items(self, node: Node, line: int) -> ir.Expression:
        return ir.Items(line, self.expressions(node))


def too_deep(node: Node) -> AnalysisError:
    return AnalysisError(f"line {node.start_point[0] + 1} is nested deeper than the limit of {MAX_NESTING}")


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [] if node is None else [child for child in node.named_children if not child.is_extra]


def inline_block(line: int, body: Sequence[ir.Statement]) -> ir.Call:
    return ir.Call(line, ir.Lambda(line, (), tuple(body), ir.INLINE_BLOCK))


def long_chain(start: ir.Expression, links: Sequence[Link]) -> ir.Expression:
    """`links` applied in turn to `start`, with every `MAX_LINKS`th result kept in a variable."""
    value = start
    steps: list[ir.Statement] = []
    for count, link in enumerate(links):
        if count and count % MAX_LINKS == 0:
            steps.append(ir.Declare(value.line, f"<link {count}>", None, value))
            value = ir.Name(value.line, f"<link {count}>")
        value = link(value)
    return inline_block(start.line, [*steps, ir.Jump(value.line, "return", value)]) if steps else value


def operator_chain(line: int, operands: list[ir.Expression], operators: list[str]) -> ir.Expression:
    """`operands` joined from the left, each run of one operator as one operation."""
    run = [operands[0]]
    runs = 0
    for position, operator in enumerate(operators):
        if position and operator != operators[position - 1]:
            run = [ir.Operation(line, operators[position - 1], tuple(run))]
            runs += 1
            if runs > MAX_LINKS:
                return ir.Operation(line, "?", tuple(operands))
        run.append(operands[position + 1])
    return ir.Operation(line, operators[-1], tuple(run))


def ladder(rungs: list[ir.If], otherwise: ir.Block) -> list[ir.Statement]:
    """Each rung as the `else` of the one before. Pieces of a long ladder follow each other instead."""
    pieces: list[ir.Statement] = []
    for position in reversed(range(len(rungs))):
        rung = rungs[position]
        otherwise = (ir.If(rung.line, rung.test, rung.then, otherwise),)
        if position % MAX_LINKS == 0:
            pieces += otherwise
            otherwise = ()
    return pieces[::-1]


def choices(options: list[tuple[ir.Expression, ir.Expression]], last: ir.Expression) -> ir.Expression:
    """`a ? b : c ? d : last`, from each test and its value."""
    if len(options) > MAX_LINKS:
        rungs = [ir.If(test.line, test, (ir.Jump(value.line, "return", value),)) for test, value in options]
        return inline_block(rungs[0].line, [*rungs, ir.Jump(last.line, "return", last)])
    for test, value in reversed(options):
        last = ir.Conditional(test.line, test, value, last)
    return last


def assertion(line: int, values: Sequence[ir.Expression]) -> ir.Statement:
    """`assert test, message` throws unless the test holds."""
    failure = ir.Jump(line, "throw", values[1] if len(values) > 1 else None)
    return ir.If(line, ir.Operation(line, "!", tuple(values[:1])), (failure,))
