"""A prompt template that is rendered, and cannot be."""

from collections.abc import Iterator

from redline.checks.program import Program
from redline.checks.prompts import renderings_under_review
from redline.findings import Hit, Message, Note
from redline.rules.rule import Rule
from redline.secrets import mask

_EXCERPT_LENGTH = 30


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for rendering in renderings_under_review(program):
        for text in rendering.texts if rendering.is_rendered else ():
            offset = rendering.template(text).error_offset
            if offset is None and (text.content.strip() or text.is_inline):
                continue
            excerpt = " ".join(mask(text.content[offset or 0 :][:2000]).split())[:_EXCERPT_LENGTH]
            yield Hit(
                path=text.path,
                line=text.line_of(offset or 0, program.index.snapshot),
                message=Message.of("invalid" if excerpt else "empty", template=text.mention, excerpt=excerpt),
                evidence=(Note(rendering.site.path, rendering.site.line, Message.of("rendering")),),
                key=f"{rendering.site.frame.function.label} {text.label}",
                causes=rendering.spans,
            )
