"""A text with placeholders that is used as it is."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import spelling
from redline.regexes import lazy_regex

_PLACEHOLDER = lazy_regex(r"%[sd](?![a-zA-Z])|(?<![$#'\"])\{\}")


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for made in scope.nodes(ir.New):
            if (
                made.arguments
                and inspection.fits("exceptions", made.type.name)
                and _takes_plain_text(scope, made)
            ):
                yield from _unfilled(inspection, scope, made.arguments[0])
        for call in scope.nodes(ir.Call):
            if (
                call.arguments
                and inspection.fits("keyed", spelling(call.callee))
                and not scope.declared_targets(call)
            ):
                yield from _unfilled(inspection, scope, call.arguments[0])


def _takes_plain_text(scope: Scope, made: ir.New) -> bool:
    """`format-arguments` has the project's exceptions that format their text."""
    owner = scope.resolve(made.type).declared
    if owner is None:
        return len(made.arguments) == 1 or scope.resolve(made.type).name.startswith("java.")
    return "format" not in scope.resolver.index.text(owner.path) and len(made.arguments) == 1


def _unfilled(inspection: Inspection, scope: Scope, value: ir.Expression) -> Iterator[Hit]:
    value = scope.only_value(value)
    for part in value.operands if isinstance(value, ir.Operation) and value.operator == "+" else (value,):
        text = scope.constant(part)
        if isinstance(text, str) and (found := _PLACEHOLDER.search(text)):
            yield inspection.hit(scope, part, placeholder=found[0])
            return
