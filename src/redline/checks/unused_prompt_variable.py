"""A value that is supplied to prompt templates, none of which uses it."""

from collections.abc import Iterator

from redline.checks.program import Program
from redline.checks.prompts import renderings_under_review
from redline.findings import Hit, Message, Note
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    unused: dict[tuple[int, str], Hit] = {}
    used: set[tuple[int, str]] = set()
    for rendering in renderings_under_review(program):
        templates = [rendering.template(text) for text in rendering.texts]
        is_readable = rendering.delimiters and all(template.error_offset is None for template in templates)
        needed = {mention.name for template in templates for mention in template.variables}
        for name, key in rendering.supplied.items():
            if name in needed or not templates or not is_readable:
                used.add((id(key.expression), name))
                continue
            text = rendering.texts[0]
            unused[id(key.expression), name] = Hit(
                path=key.path,
                line=key.line,
                message=Message.of(name=name, template=text.mention),
                evidence=(Note(text.path, text.line, Message.of("template")),),
                key=f"{key.frame.function.label} {name}",
                causes=rendering.spans,
                subject=name,
            )
    yield from (hit for supply, hit in unused.items() if supply not in used)
