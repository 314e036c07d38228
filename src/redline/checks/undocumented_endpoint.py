"""An endpoint that the API's documentation does not describe. Options: `annotations` that settle it."""

from collections.abc import Iterator

from redline.checks.endpoints import MAPPINGS, annotations_of, endpoints
from redline.checks.program import Program
from redline.findings import Hit
from redline.program.walking import annotation_named
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for endpoint in endpoints(program, rule):
        around = endpoint.owner.declaration.annotations if endpoint.owner else ()
        annotations = [*around, *annotations_of(program.index.resolver, endpoint)]
        if annotation_named(annotations, *rule.options["annotations"]):
            continue
        mapping = annotation_named(endpoint.function.annotations, *MAPPINGS)
        yield Hit(
            path=endpoint.path,
            line=(mapping or endpoint.function).line,
            message=f"`{endpoint.name}` has no `@Operation`, so the API's documentation is silent on it.",
            key=endpoint.label,
        )
