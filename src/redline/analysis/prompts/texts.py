"""The text that a value stands for: a literal, or a file on the class path."""

import posixpath
import re
from typing import cast

from msgspec import Struct

from redline.analysis.tracing import Tracer, Value
from redline.findings import Message
from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.walking import children
from redline.text import MAX_FILE_BYTES, line_at

TEMPLATE_TYPES = (
    "PromptTemplate",
    "SystemPromptTemplate",
    "AssistantPromptTemplate",
    "FunctionPromptTemplate",
)

_CLASS_PATH = re.compile(r"classpath\*?:")
_KEEPS_RECEIVER = frozenset(
    {"getContentAsString", "getContentAsByteArray", "getInputStream", "readAllBytes", "trim", "strip"}
    | {"stripIndent", "getTemplate", "build", "renderer", "variables"}
)
_KEEPS_ARGUMENT = frozenset(
    {"String", "copyToString", "copyToByteArray", "template", "resource", *TEMPLATE_TYPES}
)


class Text(Struct, frozen=True):
    path: str
    """The template's own file, or the Java file that holds it."""
    line: int
    content: str
    is_inline: bool

    @property
    def label(self) -> str:
        return "the inline template" if self.is_inline else f"`{posixpath.basename(self.path)}`"

    @property
    def mention(self) -> Message:
        """How a message names it."""
        if self.is_inline:
            return Message.shared("the inline template")
        return Message.shared("`$NAME`", name=posixpath.basename(self.path))

    def line_of(self, offset: int, snapshot: Snapshot) -> int:
        """The line in `path` of a place in `content`."""
        if not self.is_inline:
            return line_at(self.content, offset)
        # Escapes and joined strings shift the lines of a literal, so its words are sought in the source.
        source = snapshot.text(self.path) or ""
        start = sum(len(line) + 1 for line in source.split("\n")[: self.line - 1])
        word = re.compile(r"[{<]?[\w-]{0,40}", re.ASCII).match(self.content, offset)
        wanted = word[0] if word and word[0] else self.content[offset]
        position = start - 1
        for _ in range(self.content.count(wanted, 0, offset) + 1):
            position = source.find(wanted, position + 1)
        return line_at(source, position) if position >= start else self.line


class Resource(Struct, frozen=True):
    """A name on the class path, and the place that names it."""

    name: str
    path: str
    line: int


def resource_named(tracer: Tracer, value: Value) -> Resource | None:
    """For `@Value("classpath:...")`, `new ClassPathResource("...")` and `getResource("classpath:...")`."""
    if value.name not in ("@Value", "ClassPathResource", "getResource") or len(value.arguments) != 1:
        return None
    argument = value.arguments[0]
    locations = [text.content for text in texts_of(tracer, argument, None) or ()]
    if len(locations) != 1:
        return None
    prefix = _CLASS_PATH.match(locations[0])
    name = locations[0][prefix.end() if prefix else 0 :].lstrip("/")
    if not (prefix or value.name == "ClassPathResource") or re.search(r"[*?]|[$#]\{", name):
        return None
    return Resource(posixpath.normpath(name), value.path, value.line)


def files_of(resource: Resource, snapshot: Snapshot) -> list[str]:
    """The files that it may be: those of its own module, or else those of any."""
    module = resource.path.rpartition("src/")[0]
    anywhere = [path for path in snapshot.entries if f"/{path}".endswith(f"/{resource.name}")]
    # Below a standard root the whole name counts: `prompts/a.st` is not found as `a.st`.
    found = [
        path
        for path in anywhere
        if not re.search(r"(^|/)src/\w+/resources/.", path.removesuffix(resource.name))
        and ("/src/test/" not in f"/{path}" or "/src/test/" in f"/{resource.path}")
    ]
    return [path for path in found if path.startswith(f"{module}src/")] or found


def texts_of(
    tracer: Tracer, value: Value, snapshot: Snapshot | None, missing: list[Resource] | None = None
) -> list[Text] | None:
    """What a value may hold; None if that is not known. Without a snapshot, only literals count."""
    made, unknown = tracer.sources(value, _kept)
    found = [_texts_made(tracer, each, snapshot, missing) for each in made]
    # A template that a caller may pass in takes nothing away from the default beside it.
    is_open = any(not snapshot or not isinstance(each.expression, ir.Name | ir.Member) for each in unknown)
    return None if is_open or None in found else [text for texts in found for text in texts or ()]


def _kept(value: Value) -> Value | None:
    if value.name in _KEEPS_RECEIVER:
        return value.receiver
    return value.arguments[0] if value.name in _KEEPS_ARGUMENT and value.arguments else None


def _texts_made(
    tracer: Tracer, value: Value, snapshot: Snapshot | None, missing: list[Resource] | None
) -> list[Text] | None:
    if isinstance(value.expression, ir.Constant):
        content = value.expression.value
        return [Text(value.path, value.line, content, is_inline=True)] if isinstance(content, str) else []
    if isinstance(value.expression, ir.Operation) and value.expression.operator == "+":
        joined = tracer.once(value, lambda each: _joined(tracer, each))
        first = value.expression.operands[0]
        return None if joined is None else [Text(value.path, first.line, joined, is_inline=True)]
    if snapshot and (resource := resource_named(tracer, value)):
        paths = files_of(resource, snapshot)
        if not paths and missing is not None:
            missing.append(resource)
        content = snapshot.text(snapshot.resolve(paths[0]) or "") if len(paths) == 1 else None
        return None if content is None else [Text(paths[0], 1, content, is_inline=False)]
    return None


def _joined(tracer: Tracer, value: Value) -> str | None:
    """`Scope.constant` would not do: a part may be a helper's argument, and its place must be remembered."""
    parts = []
    for operand in children(value.expression):
        texts = texts_of(tracer, value.beside(cast(ir.Expression, operand)), None)
        if texts is None or len(texts) != 1:
            return None
        parts.append(texts[0].content)
    return "".join(parts) if sum(map(len, parts)) <= MAX_FILE_BYTES else None
