"""What the front ends share in turning a syntax tree into the intermediate form."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace
from tree_sitter import Node

from redline.errors import AnalysisError
from redline.program import ir
from redline.program.limits import too_deep_at
from redline.program.walking import walk
from redline.syntax.parsing import MAX_NESTING

MAX_LINKS = 50
"""A longer chain of calls, operators or `else if`s is cut into pieces, so that its depth stays small."""

Link = Callable[[ir.Expression], ir.Expression]
Lowered = TypeVar("Lowered", bound=ir.Node)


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
            start, end = node.start_byte, node.end_byte
            return ir.Name(node.start_point[0] + 1, self.source[start:end].decode(), start=start, end=end)
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(node)
        value = self._lowerings.get(kind, ExpressionReader._unknown)(self, node, node.start_point[0] + 1)
        self.depth -= 1
        if not value.end:
            value.start, value.end = node.start_byte, node.end_byte
        return value

    def expressions(self, node: Node | None) -> tuple[ir.Expression, ...]:
        if node is None:
            return ()
        return tuple([self.expression(child) for child in node.named_children if not child.is_extra])

    def binary(self, node: Node, line: int, spellings: Mapping[str, str]) -> ir.Expression:
        """A chain of operators that leans to the left, read without recursion."""
        nodes = []
        left: Node | None = node
        while left is not None and left.type == node.type:
            nodes.append(left)
            left = left.child_by_field_name("left")
        first = self.expression(left)
        links = []
        for link in reversed(nodes):
            operator = self.text(link.child_by_field_name("operator"))
            right = self.expression(link.child_by_field_name("right"))
            links.append((link, spellings.get(operator, operator), right))
        return _operator_chain(line, first, links)

    def _unknown(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "?", self.expressions(node))

    def _first(self, node: Node, line: int) -> ir.Expression:
        inner = parts(node)
        return self.expression(inner[0]) if inner else ir.Operation(line, "?", ())

    def _items(self, node: Node, line: int) -> ir.Expression:
        return ir.Items(line, self.expressions(node))


def spanning(lowered: Lowered, node: Node) -> Lowered:
    """Gives `lowered` the bytes of `node`, unless it stands for a smaller piece of source."""
    if not lowered.end:
        lowered.start, lowered.end = node.start_byte, node.end_byte
    return lowered


def too_deep(node: Node) -> AnalysisError:
    return too_deep_at(node.start_point[0] + 1)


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


def _operator_chain(
    line: int, first: ir.Expression, links: Sequence[tuple[Node, str, ir.Expression]]
) -> ir.Expression:
    """`first` joined with each link's operator and operand. A run of one operator is one operation."""
    steps: list[Link] = []
    operands: list[ir.Expression] = []
    for position, (node, operator, operand) in enumerate(links):
        operands.append(operand)
        if position + 1 == len(links) or links[position + 1][1] != operator:
            steps.append(partial(_operation, line, node, operator, operands))
            operands = []
    return steps[0](first) if len(steps) == 1 else long_chain(first, steps)


def _operation(
    line: int, node: Node, operator: str, others: list[ir.Expression], first: ir.Expression
) -> ir.Expression:
    return ir.Operation(line, operator, (first, *others), start=node.start_byte, end=node.end_byte)


def ladder(rungs: list[ir.If], otherwise: ir.Block) -> list[ir.Statement]:
    """Each rung as the `else` of the one before. In a long ladder, each jumps past the others instead."""
    if len(rungs) > MAX_LINKS:
        first = rungs[0]
        label = f"<ladder {first.line} {first.start}>"
        row = [replace(rung, then=(*rung.then, ir.Jump(rung.line, "break", label=label))) for rung in rungs]
        return [ir.Nested(first.line, (*row, *otherwise), label)]
    for rung in reversed(rungs):
        rung.otherwise = otherwise
        otherwise = (rung,)
    return list(otherwise)


def labelled(line: int, label: str, body: Sequence[ir.Statement]) -> ir.Nested:
    """What a Jump with the label `break NAME` leaves. With `continue NAME`, it leaves a loop's body."""
    if body and isinstance(loop := body[-1], ir.While | ir.ForEach):
        loop.body = (ir.Nested(line, loop.body, f"continue {label}"),)
    return ir.Nested(line, tuple(body), f"break {label}")


def choices(options: list[tuple[ir.Expression, ir.Expression]], last: ir.Expression) -> ir.Expression:
    """`a ? b : c ? d : last`, from each test and its value."""
    if len(options) > MAX_LINKS:
        rungs = [ir.If(test.line, test, (ir.Jump(value.line, "return", value),)) for test, value in options]
        return inline_block(rungs[0].line, [*rungs, ir.Jump(last.line, "return", last)])
    for test, value in reversed(options):
        last = ir.Conditional(test.line, test, value, last)
    return last


def assignment(line: int, target: ir.Expression, operator: str, value: ir.Expression) -> ir.Assign:
    """`target = value`, or `target += value` and its kin."""
    if operator not in ("", "="):
        return ir.Assign(
            line, target, ir.Operation(line, operator[:-1], (_old_value(target), value)), operator
        )
    return ir.Assign(line, target, value)


def increment(line: int, target: ir.Expression, sign: str, is_prefix: bool) -> ir.Assign:
    value = ir.Operation(line, sign, (_old_value(target), ir.Constant(line, 1)))
    return ir.Assign(line, target, value, f"{sign}{sign}x" if is_prefix else f"x{sign}{sign}")


def _old_value(target: ir.Expression) -> ir.Expression:
    """Unknown if the target itself assigns, as in `-- -- x`: a second copy would double with each level."""
    assigns = type(target) is not ir.Name and any(type(each) is ir.Assign for each in walk(target))
    return ir.Operation(target.line, "?", ()) if assigns else target


def component(value: ir.Expression, type_name: str, position: int) -> ir.Expression:
    """Its name is not known here, since the type may be declared in another file."""
    line = value.line
    return ir.Operation(line, "component", (value, ir.Name(line, type_name), ir.Constant(line, position)))


def assertion(line: int, values: Sequence[ir.Expression]) -> ir.Statement:
    """`assert test, message` throws unless the test holds."""
    failure = ir.Jump(line, "throw", values[1] if len(values) > 1 else None)
    return ir.If(line, ir.Operation(line, "!", tuple(values[:1])), (failure,))
