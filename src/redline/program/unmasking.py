"""What the masks over secrets mean for facts: masked code is restored, and masked text is unknown."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr, replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Import
from redline.regexes import lazy_regex
from redline.syntax.parsing import parse

_FILLING = lazy_regex(rb"x{2,}")
_CODE = lazy_regex(rb"[(){}\[\],;&|<>!?]")
_TEXT = lazy_regex(r"string|comment|regex|text")
_WITHOUT_VALUES = frozenset({int, str, bool, ir.Name, ir.TypeName})


def is_masked(text: str) -> bool:
    return "xxx" in text


def is_masked_name(text: str) -> bool:
    return is_masked(text) and re.fullmatch(r"(?:\w+\.)*x{6,}", text) is not None


def without_masked_values(fact: Any, source: bytes) -> Any:
    """Facts in which a masked text is a sum with an unknown part, and a masked import is some library's.

    `source` is the masked text that they were read from.
    """
    if type(fact) is ir.Record and fact.end and source.find(b"xxx", fact.start, fact.end) < 0:
        return fact
    if type(fact) is ir.Constant and isinstance(fact.value, str) and is_masked(fact.value):
        parts = [
            ir.Operation(fact.line, "?", ()) if is_masked(each) else replace(fact, value=each)
            for each in re.split(r"(x{3,}[\w$]*)", fact.value)
        ]
        return ir.Operation(fact.line, "+", tuple(parts), start=fact.start, end=fact.end)
    if type(fact) is Import and "/" in fact.module and is_masked(fact.module):
        return replace(fact, module="<masked>")
    if type(fact) is tuple:
        return tuple([without_masked_values(each, source) for each in fact])
    if type(fact) is dict:
        return {key: without_masked_values(each, source) for key, each in fact.items()}
    # In place, since a node may have two parents.
    for field in fact.__struct_fields__ if isinstance(fact, Struct) else ():
        if (part := getattr(fact, field)) and type(part) not in _WITHOUT_VALUES:
            force_setattr(fact, field, without_masked_values(part, source))
    return fact


def with_code_restored(text: str, masked: str, language: str) -> str:
    """Masks are placed without a parser. One that spans valid code keeps covering only its texts."""
    if masked == text or language == "xml":
        return masked
    real, shown = text.encode(), bytearray(masked.encode())
    doubtful = [found.span() for found in _FILLING.finditer(shown) if _CODE.search(real, *found.span())]
    if not doubtful:
        return masked
    if language == "vue":
        from redline.syntax.vue import split_vue

        sections = split_vue(text)
        language, text = sections.script_language, sections.script
    root = parse(language, text)
    for start, end in doubtful:
        around = root.descendant_for_byte_range(start, end)
        tokens = _code_tokens(around, start, end) if around and not around.has_error else []
        if tokens:
            for token in tokens:
                first, last = max(start, token.start_byte), min(end, token.end_byte)
                shown[first:last] = real[first:last]
            # What parts two tokens is no secret either.
            for space in re.finditer(rb"\s", real[start:end]):
                shown[start + space.start()] = space[0][0]
    return shown.decode(errors="replace")


def _code_tokens(around: Node, start: int, end: int) -> list[Node]:
    tokens = []
    pending = [around]
    while pending:
        node = pending.pop()
        if node.start_byte >= end or node.end_byte <= start:
            continue
        if node.child_count:
            pending += node.children
        elif not _is_text(node):
            tokens.append(node)
    return tokens


def _is_text(token: Node) -> bool:
    """Not the quotes around it."""
    is_quote = not token.is_named or token.type in ("string_start", "string_end")
    return not is_quote and (_TEXT.search(token.type) is not None or token.type == "escape_sequence")
