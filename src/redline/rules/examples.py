"""A rule's Bad and Good examples."""

import re
from typing import Literal

from msgspec import Struct

from redline.errors import RedlineError
from redline.regexes import lazy_regex
from redline.rules.markdown import Block
from redline.syntax.languages import language_named
from redline.text import fence_for

Verdict = Literal["bad", "good"]

_HEADING = lazy_regex(
    r"(?:(?P<bad>bad|incorrect|wrong|反例|错误示例|反面示例)|good|correct|正例|正确示例|正面示例)"
    r"(?: (?:examples?|code))?(?: ?\d+)?(?:\s*[:：(（].*| [-–—] .*)?",
    re.IGNORECASE,
)
_EXPECTATION = lazy_regex(r"redline:\s*expect\b")
_MARK_ALONE = lazy_regex(
    r"(?://|#|--)\s*redline:\s*expect\s*$|(?:/\*|<!--)\s*redline:\s*expect\s*(?:\*/|-->)"
)


class ExampleFile(Struct, frozen=True):
    path: str | None
    """None when the fence names none."""
    language: str | None
    text: str
    """Without the marks, which would tell a model the answer."""
    line: int
    """Where its code starts in the rule's file."""
    expected_lines: tuple[int, ...] = ()
    is_before: bool = False
    """The base side of a change."""


class Example(Struct, frozen=True):
    verdict: Verdict
    line: int
    files: list[ExampleFile]


class Section(Struct):
    """A Bad or Good heading and what stands under it."""

    verdict: Verdict
    blocks: list[Block]


def split_examples(blocks: list[Block]) -> tuple[list[Block], list[Section]]:
    """The blocks of the prose, and the sections of examples."""
    runs: list[Section | Block] = []
    for block in blocks:
        section = runs[-1] if runs and isinstance(runs[-1], Section) else None
        title = (
            _HEADING.fullmatch(re.sub(r"^\W+|[*_]+$", "", block.text)) if block.kind == "heading" else None
        )
        if title:
            runs.append(Section("bad" if title["bad"] else "good", [block]))
        elif section and (block.kind != "heading" or block.depth > section.blocks[0].depth):
            section.blocks.append(block)
        else:
            runs.append(block)
    prose: list[Block] = []
    sections = []
    for run in runs:
        if isinstance(run, Block):
            prose.append(run)
        elif any(block.kind == "fence" for block in run.blocks):
            sections.append(run)
        else:
            prose.extend(run.blocks)
    return prose, sections


def read_examples(sections: list[Section], path: str) -> list[Example]:
    examples = []
    for section in sections:
        joint: Example | None = None
        for block in section.blocks:
            if block.kind == "heading":
                joint = None
            if block.kind != "fence":
                continue
            file = _example_file(block, path)
            if file.path is None:
                examples.append(Example(section.verdict, block.line, [file]))
                continue
            # The same file again can only be another example.
            if joint is None or any(
                (old.path, old.is_before) == (file.path, file.is_before) for old in joint.files
            ):
                joint = Example(section.verdict, block.line, [])
                examples.append(joint)
            joint.files.append(file)
    return examples


def _example_file(fence: Block, rule_path: str) -> ExampleFile:
    words = [re.sub(r"^(title|file|path)=", "", word).strip("\"'") for word in fence.info.split()]
    path = next((word for word in words if re.search(r"\.\w|/", word)), None)
    if path is None and len(words) > 1 and words[1][0].isupper():
        path = words[1]
    if "before" in words and path is None:
        raise RedlineError(
            "a `before` example needs a path, as in ```java Order.java before", rule_path, fence.line
        )
    expected = tuple(number for number, line in enumerate(fence.lines, 1) if _EXPECTATION.search(line))
    lines = [_MARK_ALONE.sub("", line).rstrip() if "redline:" in line else line for line in fence.lines]
    language = language_named(words[0]) if words else None
    return ExampleFile(path, language, "\n".join(lines) + "\n", fence.line + 1, expected, "before" in words)


def render_examples(examples: list[Example]) -> str:
    """The Markdown that `read_examples` reads back, without the marks."""
    parts = []
    for verdict in ("bad", "good"):
        parts.append(f"## {verdict.title()}")
        for number, example in enumerate((example for example in examples if example.verdict == verdict), 1):
            if number > 1 and example.files[0].path:
                parts.append(f"### Example {number}")
            for file in example.files:
                fence = fence_for(file.text)
                info = " ".join(
                    filter(None, [file.language, file.path, "before" if file.is_before else None])
                )
                parts.append(f"{fence}{info}\n{file.text}{fence}")
    return "\n\n".join(parts)
