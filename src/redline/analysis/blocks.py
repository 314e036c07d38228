"""The blocks of a function, and where a node stands among them."""

from redline.program import ir
from redline.program.scope import Scope


def blocks_of(scope: Scope, node: ir.Node | None) -> list[ir.Block]:
    """Those directly in a statement or a lambda; for None, the function's body."""
    if node is None:
        return [scope.function.function.body or ()]
    if type(node) is ir.Switch:
        return [case.body for case in node.cases]
    parts = (getattr(node, name, None) for name in ("then", "otherwise", "body", "final"))
    return [each for each in parts if type(each) is tuple]


def block_around(scope: Scope, statement: ir.Node) -> ir.Block:
    parent = scope.parents.get(statement)
    return next((block for block in blocks_of(scope, parent) if statement in block), ())


def statements_after(scope: Scope, statement: ir.Node) -> ir.Block:
    """The rest of its block."""
    block = block_around(scope, statement)
    return block[block.index(statement) + 1 :] if block else ()


def is_deferred(scope: Scope, call: ir.Node) -> bool:
    """Whether it is the call of a `defer`, which runs when its function ends."""
    parent = scope.parents.get(call)
    return type(parent) is ir.Operation and parent.operator == "defer"


def is_in_catch(scope: Scope, node: ir.Node) -> bool:
    return any(isinstance(each, ir.Catch) for each, _ in scope.ancestors(node))


def is_in_handler(scope: Scope, node: ir.Node) -> bool:
    """In a `catch` or a `finally`."""
    return any(
        isinstance(parent, ir.Catch) or (isinstance(parent, ir.Try) and child in parent.final)
        for parent, child in scope.ancestors(node)
    )
