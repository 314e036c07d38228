"""A prompt template that the code names, and the repository does not hold."""

import posixpath
from collections.abc import Iterator
from difflib import get_close_matches

from redline.analysis.prompts.texts import Resource, files_of, resource_named
from redline.analysis.tracing import Tracer, Value, configured_value, frames_in
from redline.checks.program import Program
from redline.checks.prompts import renderings_under_review
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.facts import FIELDS
from redline.program.index import Index
from redline.program.walking import walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    index = program.index
    missing = [resource for rendering in renderings_under_review(program) for resource in rendering.missing]
    for path in index.mentioning("st", languages=("java",)):
        if '.st"' in index.text(path):
            missing += [each for each in _templates_named(index, path) if not files_of(each, index.snapshot)]
    for resource in dict.fromkeys(missing):
        gone = files_of(resource, program.base.index.snapshot) if program.base else []
        if resource.path not in program.paths and not gone:
            continue
        known = [path.rpartition("resources/")[2] for path in index.snapshot.entries if path.endswith(".st")]
        moved = [name for name in known if posixpath.basename(name) == posixpath.basename(resource.name)]
        meant = next(iter(moved or get_close_matches(resource.name, known, n=1)), "")
        yield Hit(
            path=resource.path,
            line=resource.line,
            message=Message.of("misspelt" if meant else "", name=resource.name, meant=meant),
            key=resource.name,
            removed=Span(gone[0], 1, 1) if gone else None,
        )


def _templates_named(index: Index, path: str) -> Iterator[Resource]:
    """Every `.st` file, wherever it is used; a file of another kind is a template only if it is rendered."""
    values = []
    for frame in frames_in(index, path):
        function = frame.function.function
        values += [Value(node, frame) for node in walk(function.body) if isinstance(node, ir.Call | ir.New)]
        owner = frame.function.owner
        fields = owner.declaration.fields if owner and function.name == FIELDS else ()
        values += filter(None, (configured_value(each, frame) for each in (*function.parameters, *fields)))
    for value in values:
        resource = resource_named(Tracer(index), value)
        if resource and resource.name.endswith(".st"):
            yield resource
