"""What a piece of markup means as a pattern: an element, some attributes, or text with placeholders."""

import re
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from redline.syntax.markup import Element, parse_markup
from redline.syntax.pattern_readings import METAVARIABLE

Shape = Literal["element", "attributes", "interpolation", "placeholder"]

_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
_ATTRIBUTE = rf"""(?:(?:v-|[:@#])[\w$:.\[\]-]++(?:=(?:{_QUOTED}|[^\s"']++))?|[\w$:.-]++={_QUOTED})"""
_SHAPES: dict[Shape, re.Pattern[str]] = {
    "element": re.compile(r"<[^\W\d][^\s/>]*+.*>|<\$.*>", re.DOTALL),
    "attributes": re.compile(rf"{_ATTRIBUTE}(?:\s++{_ATTRIBUTE})*+"),
    "interpolation": re.compile(r"\{\{.*\}\}", re.DOTALL),
    "placeholder": re.compile(r"[^`]*[$#]\{[^`]*\}[^`]*"),
}
_TOKEN = re.compile(rf"({METAVARIABLE.pattern})|(\w+)|(\S)")
_ESCAPED = {"<": "(?:<|&lt;)", ">": "(?:>|&gt;)", "&": "&(?:amp;)?"}
_SHORTHANDS = {":": "v-bind:", "@": "v-on:", "#": "v-slot:"}


class Reading(Struct, frozen=True):
    shape: Shape
    text: str
    element: Element | None = None
    """Of an element or attributes; its extents count in `text`."""


@lru_cache(maxsize=2048)
def reading_of(pattern: str) -> Reading | None:
    """None for what is not markup."""
    text = pattern.strip()
    shape = next((shape for shape, form in _SHAPES.items() if form.fullmatch(text)), None)
    if shape not in ("element", "attributes"):
        return Reading(shape, text) if shape else None
    text = text if shape == "element" else f"<$_ {text} >"
    elements = parse_markup(text, is_xml=True)
    if len(elements) != 1 or not isinstance(element := elements[0], Element):
        return None
    return Reading(shape, text, element) if element.extent.end == len(text) else None


@lru_cache(maxsize=4096)
def as_regex(pattern: str, is_whole: bool) -> str:
    """Text with metavariables, in any layout. Unless it `is_whole`, `$NAME` is a word or fills braces."""
    pieces: list[str] = []
    seen: set[str] = set()
    previous = ""
    tokens = list(_TOKEN.finditer(pattern))
    for token in tokens:
        metavariable, word, sign = token.groups()
        if pieces:
            is_apart = pattern[token.start() - 1].isspace() and not sign and previous[-1].isalnum()
            pieces.append(r"\s*+(?:(?<!\w)|(?!\w))" if is_apart else r"\s*+")
        if metavariable:
            name = metavariable.lstrip("$")
            one = "[^{}]+?" if previous == "{" else ".+?" if is_whole else r"""[^\s,()<>'"]+"""
            body = ".*?" if metavariable.startswith("$$$") else one
            is_kept = name and not name.startswith("_")
            pieces.append(f"(?P={name})" if name in seen else f"(?P<{name}>{body})" if is_kept else body)
            seen.update([name] if is_kept else [])
        else:
            pieces.append(word or _ESCAPED.get(sign, re.escape(sign or "")))
        previous = token[0]
    if is_whole:
        return rf"(?s)\G\s*+{''.join(pieces)}\s*+\Z"
    before, after = (r"\b" if tokens[at][2] else "" for at in (0, -1))
    return f"(?s){before}{''.join(pieces)}{after}"


def in_full(name: str) -> tuple[str, frozenset[str]]:
    """A Vue attribute's name without its shorthand, and its modifiers."""
    name = _SHORTHANDS.get(name[:1], name[:1]) + name[1:]
    name, *modifiers = name.split(".") if name.startswith("v-") and "[" not in name else [name]
    return name, frozenset(modifiers)


def folded(name: str) -> str:
    """Vue takes `el-button` and `ElButton` for one name, but not `button` and `Button`."""
    return name.replace("-", "").lower() if "-" in name or not name[1:].islower() else name


def names_something(rule: Any) -> bool:
    """Whether a rule object has a pattern that says what to find, and not only conditions."""
    if not isinstance(rule, dict):
        return False
    is_any = bool(rule.get("any")) and all(map(names_something, rule["any"]))
    return "pattern" in rule or is_any or any(map(names_something, rule.get("all", ())))
