"""Statements after a jump, and loops that end in their first pass."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from redline.analysis.blocks import blocks_of
from redline.analysis.values.results import Values
from redline.checks.values.reporting import does_work, fault
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import walk
from redline.syntax.languages import is_compiled_conditionally
from redline.text import split_lines

_NO_EXCEPTIONS = ("CancelledError", "BaseException")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    # A compiler that knows checked exceptions also refuses such statements.
    jumps = [] if scope.semantics.has_overloads else scope.nodes(ir.Jump)
    for parent in dict.fromkeys(scope.parents.get(each) for each in jumps if each.end):
        for block in blocks_of(scope, parent):
            for position, (jump, following) in enumerate(pairwise(block)):
                rest = (
                    [each for each in block[position + 1 :] if _would_run(each)]
                    if type(jump) is ir.Jump and jump.end
                    else []
                )
                is_target = (
                    any(type(each) is ir.Nested and each.label for each in block[position + 1 :])
                    if rest
                    else False
                )
                if rest and does_work(tuple(rest)) and not is_target and following.line > jump.line:
                    yield from _after_jump(values, scope, jump, rest[0])
                    break
    for attempt in scope.nodes(ir.Try) if not scope.semantics.has_overloads else ():
        for earlier, catch in pairwise(attempt.catches):
            wide, narrow = earlier.variable.type, catch.variable.type
            is_error = (
                narrow is not None
                and narrow.name.endswith(("Error", "Exception"))
                and not narrow.name.endswith(_NO_EXCEPTIONS)
            )
            if wide and (wide == narrow or (wide.name == "Exception" and is_error)):
                yield fault(scope, catch, "shadowed")
    loops: list[ir.ForEach | ir.While] = [*scope.nodes(ir.ForEach), *scope.nodes(ir.While)]
    for loop in loops:
        if _always_leaves(loop.body) and not any(
            type(each) is ir.Jump and each.kind in ("continue", "goto") for each in walk(loop.body)
        ):
            # Without a test at its end, it is the usual way to take the first element.
            is_block = type(loop) is ir.While and not loop.step
            if (
                not is_block
                and any(type(each) is ir.If for each in loop.body[-2:])
                and not any(type(each) is ir.Try for each in loop.body)
            ):
                yield fault(scope, _last_jump(loop.body), "one_pass")


def _after_jump(values: Values, scope: Scope, jump: ir.Node, dead: ir.Node) -> Iterator[Hit]:
    """Whoever explains a bare `return` has switched the rest off on purpose."""
    text = values.index.text(scope.path)
    if not is_compiled_conditionally(text):
        *_, above, own = ["", *split_lines(text)[: jump.line]]
        is_meant = own.strip(" \t;") == "return" and above.lstrip().startswith(("//", "#"))
        yield replace(fault(scope, dead, "after_jump"), severity="info" if is_meant else None)


def _would_run(statement: ir.Statement) -> bool:
    """Functions are hoisted, and a `yield` is there to make a generator."""
    if type(statement) is ir.Declare and (statement.keyword == "function" or statement.value is None):
        return False
    return getattr(getattr(statement, "value", None), "operator", "") != "yield"


def _always_leaves(block: ir.Block) -> bool:
    last = block[-1] if block else None
    if type(last) is ir.If:
        return _always_leaves(last.then) and _always_leaves(last.otherwise)
    return type(last) is ir.Jump and not last.label


def _last_jump(block: ir.Block) -> ir.Node:
    last = block[-1]
    return _last_jump(last.otherwise) if type(last) is ir.If else last
