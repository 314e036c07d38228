"""A function under review with its source, for the checks that read one function at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

from redline.checks.affected import affected_functions
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Hit, Message, Value
from redline.program import ir
from redline.program.facts import MODULE_CODE, Variable
from redline.program.symbols import DeclaredFunction
from redline.program.walking import is_same_code, spelling

Found = TypeVar("Found")

LANGUAGES = ("java", "python", "typescript", "tsx", "javascript", "vue", "go")


class Code:
    def __init__(self, program: Program, declared: DeclaredFunction) -> None:
        self.program = program
        self.declared = declared
        self.function = declared.function
        self.path = declared.path
        self.resolver = program.index.resolver
        self.scope = self.resolver.scope(declared)
        self.nodes = self.scope.nodes
        self._found: dict[object, Any] = {}

    def shared(self, find: Callable[["Code"], Found]) -> Found:
        """What several rules need, such as the hits of one that another must not repeat."""
        if find not in self._found:
            self._found[find] = find(self)
        return cast(Found, self._found[find])

    @cached_property
    def source(self) -> bytes:
        """The whole file, unmasked: for comparing, never for quoting."""
        sources = self.program.shared(_sources)
        if self.path not in sources:
            sources[self.path] = self.program.index.text(self.path).encode(errors="replace")
        return sources[self.path]

    def text(self, node: ir.Node) -> str:
        return self.source[node.start : node.end].decode(errors="replace")

    def shown(self, value: ir.Expression) -> str:
        """For a message. Strings come from the facts, which hold no secret."""
        is_plain = isinstance(value, ir.Constant) and not isinstance(value.value, str) and value.end
        return self.text(value) if is_plain else spelling(value)

    def same(self, first: ir.Node, second: ir.Node) -> bool:
        """Whether two nodes are the same code. The intermediate form alone leaves out too much to tell."""
        if type(first) is not type(second) or not first.end or first is second:
            return False
        texts = self.source[first.start : first.end].split(), self.source[second.start : second.end].split()
        return texts[0] == texts[1] and is_same_code(first, second)

    @cached_property
    def blocks(self) -> list[ir.Block]:
        """Every row of statements that is not empty."""
        found = [self.function.body or ()]
        for branch in self.nodes(ir.If):
            found += (branch.then, branch.otherwise)
        for attempt in self.nodes(ir.Try):
            found += (attempt.body, attempt.final)
        for kind in (ir.While, ir.ForEach, ir.Catch, ir.Nested, ir.Lambda):
            found += [each.body for each in self.nodes(kind)]  # type: ignore[attr-defined]
        found += [case.body for switch in self.nodes(ir.Switch) for case in switch.cases]
        return [each for each in found if each]

    @cached_property
    def names(self) -> dict[str, list[ir.Name]]:
        """Each mention of a variable, by its name."""
        found: dict[str, list[ir.Name]] = {}
        for name in self.nodes(ir.Name):
            found.setdefault(name.name, []).append(name)
        return found

    @cached_property
    def assigned(self) -> set[str]:
        return {spelling(each.target) for each in self.nodes(ir.Assign)}

    def hit(self, line: int, message: str = "", /, **values: Value) -> Hit:
        return Hit(path=self.path, line=line, message=Message.of(message, **values))


def edited_code(program: Program) -> list[Code]:
    """The edited functions outside tests, and the first values of the fields beside them."""
    found: list[DeclaredFunction] = []
    for path in program.paths_in(*LANGUAGES):
        if program.index.facts(path) and not program.index.is_test(path):
            file = program.index.resolver.file(path)
            found += edited_functions(program, path)
            found += [
                file.initialiser(each)
                for each in file.types.values()
                if _has_first_values(each.declaration.fields)
            ]
    return list(_readable(program, found))


def affected_code(program: Program) -> list[Code]:
    """As `edited_code`, with the users of each declaration that the change alters."""
    edited = program.shared(edited_code)
    if program.other is None:
        return edited
    known = {each.declared for each in edited}
    users = [each for each in affected_functions(program, *LANGUAGES) if each not in known]
    return [*edited, *_readable(program, (each for each in users if not program.index.is_test(each.path)))]


def _has_first_values(fields: Iterable[Variable]) -> bool:
    return any(each.value and type(each.value) is not ir.Constant for each in fields)


def _readable(program: Program, functions: Iterable[DeclaredFunction]) -> Iterator[Code]:
    """What does not parse has lost statements, which would look like faults."""
    for declared in functions:
        function = declared.function
        damaged = program.index.resolver.file(declared.path).facts.damaged_lines
        if function.body and not any(
            declared.name == MODULE_CODE or (first <= function.end_line and function.start_line <= last)
            for first, last in damaged
        ):
            yield Code(program, declared)


def _sources(program: Program) -> dict[str, bytes]:
    return {}
