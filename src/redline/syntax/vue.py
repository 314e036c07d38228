"""A Vue file's script and template, each with its positions kept."""

import re

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.syntax.markup import Element, Interpolation

_ATTRIBUTES = r"""((?:\s(?:"[^"]*"|'[^']*'|[^"'>])*)?)"""
_BLOCK_START = lazy_regex(rf"<!--.*?(?:-->|\Z)|<(script|style|template){_ATTRIBUTES}>", re.DOTALL)
_TEMPLATE_TAG = lazy_regex(rf"<!--.*?(?:-->|\Z)|<(/?)template{_ATTRIBUTES}\s*>", re.DOTALL)
_SCRIPT_LANGUAGE = lazy_regex(r"""\blang\s*=\s*["']?(tsx?)\b""")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_SCRIPT_ATTRIBUTE = lazy_regex(r"[:@]|v-(?!slot)")
_LOOP_SOURCE = lazy_regex(r"[\s)}\]](?:in|of)\s")
_OPERATORS = {"&amp;&amp;": "&&", "&lt;=": "<=", "&gt;=": ">=", "&lt;": "<", "&gt;": ">"}
_SETUP = lazy_regex(r"\ssetup\b")


class VueParts(Struct, frozen=True):
    script_language: str
    script: str
    """Every script block, at its own line and byte, with all else blank."""
    template: str
    """The inside of the template block, likewise."""
    is_setup: bool = False
    """A script block is `<script setup>`."""


def split_vue(text: str) -> VueParts:
    language = "javascript"
    blocks: dict[str, list[range]] = {"script": [], "style": [], "template": []}
    is_setup = False
    position = 0
    while start := _BLOCK_START.search(text, position):
        position = start.end()
        tag, attributes = start[1], start[2]
        if tag is None or attributes.endswith("/"):
            continue
        end = _template_end(text, position) if tag == "template" else text.find(f"</{tag}", position)
        end = len(text) if end < 0 else end
        blocks[tag].append(range(position, end))
        if tag == "script" and (named := _SCRIPT_LANGUAGE.search(attributes)):
            language = "tsx" if named[1] == "tsx" else "typescript"
        is_setup |= tag == "script" and _SETUP.search(attributes) is not None
        position = end
    script, template = _keep_only(text, blocks["script"]), _keep_only(text, blocks["template"])
    return VueParts(language, script, template, is_setup)


def template_expressions(text: str, nodes: list[Element | Interpolation]) -> str:
    """A script as long as `text`, in which each expression of the template keeps its place."""
    stretches = []
    for node in nodes:
        if isinstance(node, Interpolation):
            stretches.append((node.extent.inner_start, node.extent.inner_end, "()"))
        for attribute in node.attributes if isinstance(node, Element) else ():
            start, end = attribute.extent.inner_start, attribute.extent.inner_end
            if attribute.name == "v-for":
                start = source.end() if (source := _LOOP_SOURCE.search(text, start, end)) else end
            if _SCRIPT_ATTRIBUTE.match(attribute.name) and end < attribute.extent.end:
                has_statements = attribute.name.startswith(("@", "v-on:"))
                stretches.append((start, end, "{}" if has_statements else "()"))
    blank = re.sub(r"[^\n]", " ", text)
    parts, position = [], 0
    for start, end, brackets in stretches:
        code, opening, closing = text[start:end], brackets[0], brackets[1]
        if code.strip() and start - 2 >= position:
            for entity, operator in _OPERATORS.items():
                code = code.replace(entity, operator.ljust(len(entity)))
            # Line ends stay, also the one after the `in` of a loop.
            before = f";{opening}" if "\n" not in text[start - 2 : start] else None
            before = before or (f"{opening}\n" if text[start - 1] == "\n" else f"\n{opening}")
            parts += [blank[position : start - 2], before, code, closing]
            position = end + 1
    return "".join([*parts, blank[position:]])


def _template_end(text: str, position: int) -> int:
    depth = 1
    for tag in _TEMPLATE_TAG.finditer(text, position):
        if tag[1] is not None and not tag[2].endswith("/"):
            depth += -1 if tag[1] else 1
            if depth == 0:
                return tag.start()
    return -1


def _keep_only(text: str, blocks: list[range]) -> str:
    parts = []
    position = 0
    for block in blocks:
        skipped = text[position : block.start]
        parts.append(skipped.encode().translate(_BLANK).decode())
        parts.append(text[block.start : block.stop])
        position = block.stop
    return "".join(parts)
