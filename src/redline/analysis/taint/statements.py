"""The statements of a routine without their order, which is all that an estimate reads."""

from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.taint.project import Project
from redline.analysis.taint.summary import THIS
from redline.program import ir
from redline.program.walking import children, walk

RESULT = "<result>"


class Statement(Struct, frozen=True):
    value: ir.Expression
    keys: frozenset[str]
    """The variables that it names."""
    target: str = ""
    is_test: bool = False


class Outline:
    """A routine's statements in no order, with those of its lambdas."""

    def __init__(self, project: Project, routine: str) -> None:
        self.function, inner = project.code(routine)
        self.layout = project.layout(self.function)
        self.statements = list(self._statements((inner or self.function.function).body or (), RESULT))

    def key(self, node: ir.Name | ir.Declare) -> str:
        """A name that is not local may be a field of the current object."""
        return self.layout.keys.get(node, THIS)

    def _statements(self, nodes: tuple[ir.Node, ...], result: str) -> Iterator[Statement]:
        for node in nodes:
            target = self.key(node) if isinstance(node, ir.Declare) else ""
            target = self.key(node.variable) if isinstance(node, ir.ForEach) else target
            target = result if isinstance(node, ir.Jump) and node.kind == "return" else target
            for child in children(node):
                if not isinstance(child, ir.Expression):
                    yield from self._statements((child,), result)
                    continue
                below = list(walk(child))
                keys = {self.key(each) for each in below if isinstance(each, ir.Name)}
                keys.update(THIS for each in below if isinstance(each, ir.Call))
                yield Statement(child, frozenset(keys), target, isinstance(node, ir.If | ir.Switch))
                for inner in _outermost_lambdas(child):
                    yield from self._statements(inner.body, f"{RESULT}{id(inner)}")


def _outermost_lambdas(node: ir.Node) -> list[ir.Lambda]:
    if isinstance(node, ir.Lambda):
        return [node]
    return [each for child in children(node) for each in _outermost_lambdas(child)]
