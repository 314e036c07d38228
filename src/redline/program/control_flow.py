"""Control-flow graphs: the order in which a body's expressions run, with every branch, jump and exception.

Operands are steps before their expression, so an analysis never recurses. It keeps a value for each step,
and reads those of the operands. The name of a called function or method is no step, nor is the target of
an assignment; what they belong to is. A lambda is one step, and its body has a graph of its own.
"""

from __future__ import annotations

from msgspec import Struct

from redline.program import ir


class Takes(Struct, frozen=True, eq=False, gc=False):
    """On this path the value of `choice`, such as `a ? b : c` or `a ?? b`, is that of `option`."""

    choice: ir.Expression
    option: ir.Expression


class Next(Struct, frozen=True, eq=False, gc=False):
    """A loop's variable takes an element."""

    loop: ir.ForEach


class Caught(Struct, frozen=True, eq=False, gc=False):
    """A handler's variable takes the exception."""

    catch: ir.Catch


class Acquire(Struct, frozen=True, eq=False, gc=False):
    """Declares a resource of a `try`, a `with` or a `synchronized`."""

    resource: ir.Declare


class Release(Struct, frozen=True, eq=False, gc=False):
    resource: ir.Declare


Step = ir.Expression | ir.Declare | ir.Jump | Takes | Next | Caught | Acquire | Release
"""A Jump is a step only as a `return` or a `throw`."""
Test = ir.Expression | ir.ForEach
"""Never `!`, `&&` or `||`, which become edges. A loop holds while it has another element."""


class Block(Struct, eq=False):
    """Steps that run in a row. With a test, the first successor follows if it holds, and else the second."""

    number: int = -1
    steps: list[Step] = []
    test: Test | None = None
    successors: list[Block] = []
    handler: Block | None = None
    """Where an exception from one of the steps goes."""

    def __repr__(self) -> str:
        return f"<block {self.number}>"


class Graph(Struct, eq=False):
    blocks: list[Block]
    """The entry first. Each edge leads to a later block, or back to a loop's head."""
    returned: Block
    """Reached by every `return`, and by the end of the body."""
    uncaught: Block
    deferred: set[ir.Expression]
    """The calls that are steps where they are written, but run at the end or beside the function."""
    loops: dict[ir.While | ir.ForEach, tuple[Block, Block]] = {}
    """The head of each loop, and the block in which a turn ends if there may be another."""
