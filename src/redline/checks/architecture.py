"""Dependencies that a rule's `layers` or `forbid` rule out."""

from collections.abc import Iterator

from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.dependencies import Dependency, dependencies_of, module_of
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.rules.layers import Architecture, Layer, read_architecture
from redline.rules.rule import Rule
from redline.syntax.languages import language_of


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    architecture, index = read_architecture(rule.options), program.index
    for path in program.paths_in(*LANGUAGES):
        barred = architecture.barred_for(_module(index, path))
        if not barred or index.is_test(path):
            continue
        seen: set[object] = set()
        for dependency in dependencies_of(index, path):
            module = _module(index, dependency.path) if dependency.path else None
            for source, target in barred:
                if _is_in(architecture, target, dependency, module):
                    # One finding for each thing that the file depends on, at its first mention.
                    if seen.isdisjoint(marks := [module or target, (dependency.line, target)]):
                        yield _hit(path, dependency, source, target, module[-1] if module else "")
                    seen.update(marks)
                    break


def _module(index: Index, path: str) -> tuple[str, ...]:
    facts = index.facts(path) if language_of(path) == "java" else None
    return module_of(path, facts.package if facts else "")


def _is_in(
    architecture: Architecture, layer: Layer, dependency: Dependency, module: tuple[str, ...] | None
) -> bool:
    if layer.is_library:
        return module is None and layer.holds_library(dependency.name)
    return module is not None and architecture.holds(layer, module)


def _hit(path: str, dependency: Dependency, source: Layer, target: Layer, used: str) -> Hit:
    values = {"layer": source.name, "other": target.name, "used": dependency.name}
    message = (
        Message.of("file", path=dependency.path, **values)
        if dependency.path
        else Message.of("library", **values)
    )
    return Hit(path=path, line=dependency.line, message=message, key=f"{source.name} {target.name} {used}")
