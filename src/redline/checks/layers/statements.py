"""The MyBatis mappers that a review concerns."""

from redline.checks.layers.shapes import reviews_everything, value_classes
from redline.checks.program import Program
from redline.program.symbols import DeclaredType


def mappers_under_review(program: Program) -> list[DeclaredType]:
    """The interfaces with statements that are under review, or whose XML or parameter classes are."""
    index, resolver = program.index, program.index.resolver
    interfaces = set(index.mentioning("interface", languages=("java",)))
    if reviews_everything(program):
        paths = {*interfaces, *index.paths_in("xml")}
    else:
        naming = index.mentioning_any({each.name for each in value_classes(program)}, ("java",))
        fragments = [resolver.file(path).facts for path in program.paths_in("xml")]
        including = [
            path
            for facts in fragments
            if facts.fragments
            for path in index.mentioning(facts.package, languages=("xml",))
        ]
        paths = {*interfaces.intersection([*naming, *program.paths]), *program.paths_in("xml"), *including}
    found: list[DeclaredType | None] = []
    for path in sorted(paths):
        facts = resolver.file(path).facts
        found += (
            [resolver.find_type(facts.package, path)]
            if facts.language == "xml" and facts.package
            else resolver.types_in(path)
        )
    if program.base is not None:
        before = program.base.index.resolver
        namespaces = {path: before.file(path).facts.package for path in program.base.paths_in("xml")}
        found += [resolver.find_type(namespace, path) for path, namespace in namespaces.items() if namespace]
    return [each for each in dict.fromkeys(found) if each and each.declaration.kind == "interface"]
