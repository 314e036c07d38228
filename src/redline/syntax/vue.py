"""A Vue file's script and template, each with its positions kept."""

import re

from msgspec import Struct

_ATTRIBUTES = r"""((?:\s(?:"[^"]*"|'[^']*'|[^"'>])*)?)"""
_BLOCK_START = re.compile(rf"<!--.*?(?:-->|\Z)|<(script|style|template){_ATTRIBUTES}>", re.DOTALL)
_TEMPLATE_TAG = re.compile(rf"<!--.*?(?:-->|\Z)|<(/?)template{_ATTRIBUTES}\s*>", re.DOTALL)
_SCRIPT_LANGUAGE = re.compile(r"""\blang\s*=\s*["']?(tsx?)\b""")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_SETUP = re.compile(r"\ssetup\b")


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
