"""The classes whose fields a change may leave empty."""

from collections.abc import Iterator

from redline.checks.layers.copies import Copies
from redline.checks.layers.knowledge import KNOWLEDGE
from redline.checks.layers.refilling import refilling_functions, types_written_in
from redline.checks.layers.shapes import declared_in
from redline.checks.program import Program
from redline.program import ir
from redline.program.symbols import DeclaredFunction, DeclaredType


def classes_touched(program: Program) -> list[DeclaredType]:
    """Those that the files under review declare or map, and those that edited functions work with."""
    resolver = program.index.resolver
    found: list[DeclaredType | None] = []
    for path in program.paths_in("java", "xml"):
        facts = resolver.file(path).facts
        found += resolver.types_in(path)
        mapped = {each.type for each in facts.result_mappings}
        mapped |= {each.result_type or "" for each in facts.statements}
        found += [resolver.mappers.type_named(name, path) for name in sorted(mapped)]
        for function in refilling_functions(program, path):
            found += _classes_handled(program, function)
    return list(filter(None, found))


def _classes_handled(program: Program, function: DeclaredFunction) -> Iterator[DeclaredType | None]:
    copies = program.shared(Copies).in_file(function.path)
    yield from (each.target.declared for each in copies if each.function is function)
    for written in filter(_names_view, types_written_in(function.function)):
        yield from declared_in(program.index.resolver.resolve_type(written, function.path, function))


def _names_view(written: ir.TypeName) -> bool:
    return KNOWLEDGE.is_view_name(written.name.partition(".")[0]) or any(map(_names_view, written.arguments))
