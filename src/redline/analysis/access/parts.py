"""The parts of a file that can be protected: its types, their fields, its functions and its handlers."""

from collections.abc import Iterator
from functools import cached_property

from redline.program import ir
from redline.program.facts import MODULE_CODE, Annotation, Variable
from redline.program.holders import named_lambdas
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import called_name, children, strings_of, walk


class Part:
    """A type, a field of one, or a function without the named functions and handlers inside it."""

    def __init__(
        self,
        index: Index,
        path: str,
        name: str,
        owner: DeclaredType | None = None,
        function: DeclaredFunction | None = None,
        field: Variable | None = None,
    ) -> None:
        self.index = index
        self.path = path
        self.name = name
        self.owner = owner
        self.function = function
        self.field = field

    @classmethod
    def of(cls, index: Index, function: DeclaredFunction) -> "Part":
        return cls(index, function.path, function.label, function.owner, function)

    @property
    def is_type(self) -> bool:
        return self.function is None and self.field is None

    @property
    def line(self) -> int:
        if self.function:
            return self.function.function.line
        return self.field.line if self.field else self.owner.declaration.line if self.owner else 1

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        if self.function:
            return self.function.function.annotations
        return (
            self.field.annotations if self.field else self.owner.declaration.annotations if self.owner else ()
        )

    @property
    def parameters(self) -> tuple[Variable, ...]:
        return self.function.function.parameters if self.function else ()

    @property
    def scope(self) -> Scope:
        assert self.function
        return self.index.resolver.scope(self.function)

    @property
    def nodes(self) -> list[ir.Node]:
        return self._contents[0]

    @cached_property
    def calls(self) -> list[ir.Call]:
        return [node for node in self.nodes if isinstance(node, ir.Call)]

    def source(self, *nodes: ir.Node) -> str:
        """The text from the first of the nodes to the last."""
        spelt = [each for node in nodes for each in ([node] if node.end else walk(node)) if each.end]
        start, end = (
            min((each.start for each in spelt), default=0),
            max((each.end for each in spelt), default=0),
        )
        return self._bytes[start:end].decode(errors="replace")

    @property
    def text(self) -> str:
        """That of a function's body."""
        return self.source(*self.function.function.body or ()) if self.function else ""

    def with_inner(self) -> Iterator["Part"]:
        yield self
        for inner, name in self._contents[1].items():
            assert self.function
            declared = self.index.resolver.file(self.path).as_function(inner, self.function)
            yield from Part(self.index, self.path, name, function=declared).with_inner()

    @cached_property
    def _bytes(self) -> bytes:
        return self.index.text(self.path).encode()

    @cached_property
    def _contents(self) -> tuple[list[ir.Node], dict[ir.Lambda, str]]:
        body = self.function.function.body or () if self.function else ()
        is_top = self.function is not None and self.function.name == MODULE_CODE
        names = {inner: name for inner, (_, name) in named_lambdas(body, with_nested=False).items()}
        nodes, inner = [], {}
        pending: list[ir.Node] = list(reversed(body))
        while pending:
            node = pending.pop()
            if type(node) is ir.Lambda and node in names:
                inner[node] = names[node]
                continue
            if type(node) is ir.Call and node.arguments and type(node.arguments[-1]) is ir.Lambda:
                for address in strings_of(node.arguments[0]):
                    if is_top or address.startswith("/"):
                        names[node.arguments[-1]] = f"{called_name(node).upper()} {address}"
            nodes.append(node)
            pending += reversed(children(node))
        return nodes, inner


def declared_parts(index: Index, path: str) -> Iterator[Part]:
    """The types of a file and their fields."""
    for owner in index.resolver.types_in(path):
        yield Part(index, path, owner.name, owner)
        for field in owner.declaration.fields:
            yield Part(index, path, f"{owner.name}.{field.name}", owner, field=field)
