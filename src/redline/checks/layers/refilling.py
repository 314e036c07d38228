"""The edited functions that may fill or copy values differently, found without reading other files."""

import re
from collections.abc import Iterator

from redline.checks.edits import edited_functions, namesakes
from redline.checks.layers.knowledge import KNOWLEDGE
from redline.checks.program import Program
from redline.program import ir
from redline.program.facts import Function
from redline.program.java.calls import boxed_name
from redline.program.symbols import DeclaredFunction, ResolvedType
from redline.program.walking import called_name, referenced_call, spelling, walk, without_positions

# The JDK's ways to make, gather and compare collections.
_FILLS_NOTHING = re.compile(r"(List|Set|Map|Arrays|Collections|Collectors|Objects)\.\w+|.*\.(collect|toList)")


def refilling_functions(program: Program, path: str) -> list[DeclaredFunction]:
    edited, base = edited_functions(program, path), program.base
    if base is None:
        return edited
    return [
        function
        for function in edited
        if _means(program, function) not in [_means(base, each) for each in namesakes(base, function)]
    ]


def types_written_in(function: Function) -> list[ir.TypeName]:
    written = [node.type for node in walk(function.body) if isinstance(node, ir.Declare | ir.New | ir.Cast)]
    written += [function.returns, *(each.type for each in function.parameters)]
    return list(dict.fromkeys(filter(None, written)))


def _means(program: Program, declared: DeclaredFunction) -> set[str]:
    """All in a function that could give a field its value, or make an object that needs some."""
    function = declared.function
    fields = declared.owner.declaration.fields if declared.owner else ()
    means = {*_steps(function), *(f"{each.name} {each.type}" for each in fields)}
    for written in types_written_in(function):
        if written.arguments or boxed_name(ResolvedType(written.name)) not in KNOWLEDGE.value_types:
            means.add(repr(written))
    words = set(re.findall(r"\w+", " ".join(means)))
    imports = program.index.resolver.file(declared.path).facts.imports
    means |= {f"{each.module} {each.alias}" for each in imports if each.alias in words}
    marks = [*function.annotations, *(mark for each in function.parameters for mark in each.annotations)]
    return means | set(map(without_positions, marks))


def _steps(function: Function) -> Iterator[str]:
    for node in walk(function.body):
        call = node if isinstance(node, ir.Call) else referenced_call(node)
        if call and not _FILLS_NOTHING.fullmatch(spelling(call.callee)):
            if call.arguments or call is not node or called_name(call) == "builder":
                yield spelling(call)
        elif isinstance(node, ir.Assign):
            yield spelling(node.target)
        elif isinstance(node, ir.New):
            yield f"new {node.type.name} {len(node.arguments)}"
        elif isinstance(node, ir.Declare) and (node.type is None or node.type.name == "var"):
            yield spelling(node.value)
