"""Which of a script's or a Python helper's calls count when the helper is called."""

from collections.abc import Iterator, Sequence

from redline.checks.loop_queries.knowledge import KNOWLEDGE
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, children, walk

_RUN_AT_ONCE = KNOWLEDGE.element_methods | KNOWLEDGE.running_methods


def calls_made(nodes: Sequence[ir.Node], only_certain: bool = False) -> Iterator[ir.Call]:
    """Not those of handlers, which run later or never. `only_certain` also leaves out what is conditional."""
    for node in nodes:
        if isinstance(node, ir.Call):
            yield node
        if only_certain and isinstance(node, ir.If | ir.Conditional):
            yield from calls_made([node.test], only_certain)
            if _returns_a_value(node):
                return
        elif not isinstance(node, ir.Lambda) and not (
            only_certain and isinstance(node, ir.Catch | ir.Switch)
        ):
            for child in children(node):
                is_run = isinstance(child, ir.Lambda) and _runs(node, child)
                yield from calls_made(children(child) if is_run else [child], only_certain)


def spells_address(scope: Scope, call: ir.Call) -> bool:
    """Whether a part of a URL is written in its arguments, as for an API and unlike for a download."""
    arguments = [*call.arguments, *(keyword.value for keyword in call.keywords)]
    names = [node for node in walk(arguments) if isinstance(node, ir.Name)]
    nodes = walk([*arguments, *map(scope.only_value, names)])
    values = (scope.constant(node) for node in nodes if isinstance(node, ir.Constant | ir.Name | ir.Member))
    return any(isinstance(value, str) and "/" in value for value in values)


def _runs(parent: ir.Node, function: ir.Lambda) -> bool:
    return isinstance(parent, ir.Call) and (parent.callee is function or called_name(parent) in _RUN_AT_ONCE)


def _returns_a_value(branching: ir.Node) -> bool:
    """As from a cache, after which the rest of the function is the exception."""
    returned = [node.value for node in walk(branching) if isinstance(node, ir.Jump) and node.kind == "return"]
    return any(not isinstance(value, ir.Constant | ir.Items | None) for value in returned)
