"""A `return`, `break` or `continue` that leaves a `finally` block."""

from collections.abc import Iterator, Sequence

from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import children, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule):
        for node in walk(body.block):
            if not isinstance(node, ir.Try):
                continue
            for jump in _leaving(node.final, frozenset({"return", "break", "continue"})):
                message = f"`{jump.kind}` in `finally` discards any exception or result of the `try` block."
                yield Hit(path=body.path, line=jump.line, message=message)


def _leaving(nodes: Sequence[ir.Node], kinds: frozenset[str]) -> Iterator[ir.Jump]:
    for node in nodes:
        if isinstance(node, ir.Jump) and node.kind in kinds:
            yield node
        elif isinstance(node, ir.While | ir.ForEach):
            yield from _leaving(node.body, kinds & {"return"})
        elif isinstance(node, ir.Switch):
            yield from _leaving(children(node), kinds - {"break"})
        elif isinstance(node, ir.If | ir.Try | ir.Nested | ir.Catch):
            yield from _leaving(children(node), kinds)
