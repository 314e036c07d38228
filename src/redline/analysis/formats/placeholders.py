"""The placeholders of a template, in each style of formatting."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import Formatter
from typing import Literal

from msgspec import Struct

Style = Literal["braces", "numbered", "java", "guava", "percent", "fields", "go", "plain"]
"""`{}` as in SLF4J; `{0}` as in MessageFormat; three kinds of printf; Python's `%` and `format`; none."""

UNKNOWN = "\0"
"""Stands in a template for a part that is not constant."""

_PATTERNS = {
    "braces": r"(?<!\\)\{\}|(?<=\\\\)\{\}",
    "numbered": r"'[^']*(?:'|$)|\{(?P<index>\d+)(?:,[^{}]*)?\}|(?P<invalid>\{[^\d{}]*\})",
    "java": r"%[%n]|%(?:(?P<index>\d+)\$)?(?P<flags>[-#+ 0,(<]*)\d*(?:\.\d+)?"
    r"(?P<verb>[tT][a-zA-Z]|[bBhHsScCdoxXeEfgGaA])"
    r"|(?P<invalid>%[^\0]?)",
    "guava": r"%s",
    "percent": r"%%|%(?:\((?P<name>[^)]*)\))?(?P<flags>[-#0 +]*(?:\*|\d+)?(?:\.(?:\*|\d+))?)[hlL]?"
    r"(?P<verb>[diouxXeEfFgGcrsab])|(?P<invalid>%[^\0]?)",
    "go": r"%%|%(?P<flags>[-+# 0]*(?:\*|\d+)?(?:\.(?:\*|\d+)?)?)(?:\[(?P<index>\d+)\])?"
    r"(?P<verb>[vTtbcdoOqxXUeEfFgGspw])|(?P<invalid>%[^\0]?)",
}
_ANY_STYLE = re.compile(r"(?<![\w%$#])%(?:[sdvrw]|[+#]v|\.\df)(?![A-Za-z%])|(?<![$#\\])\{\d?\}")


class Placeholder(Struct, frozen=True):
    text: str
    start: int
    argument: int | str | None
    """The position or the name of what it shows; None if the formatter rejects it."""
    verb: str = ""


@lru_cache(maxsize=1024)
def placeholders(style: Style, template: str) -> tuple[Placeholder, ...]:
    if style == "plain":
        return ()
    return tuple(_fields(template) if style == "fields" else _matched(style, template))


def foreign_placeholder(style: Style, template: str) -> str:
    """One that another style would fill and this one leaves as it is."""
    own = {each.start for each in placeholders(style, template) if each.argument is not None}
    return next((each[0] for each in _ANY_STYLE.finditer(template) if each.start() not in own), "")


def _matched(style: Style, template: str) -> Iterator[Placeholder]:
    following = last = 0
    for match in re.finditer(_PATTERNS[style], template):
        parts, text = match.groupdict(""), match[0]
        flags, index = parts.get("flags", ""), parts.get("index", "")
        if parts.get("invalid"):
            yield Placeholder(text, match.start(), None)
        elif text not in ("%%", "%n") and text[0] != "'":
            for _ in range(flags.count("*")):
                yield Placeholder(text, match.start(), following)
                following += 1
            if index:
                last = int(index[:9]) - (style != "numbered")
                following = last + 1 if style == "go" else following
            elif "<" not in flags and not parts.get("name"):
                last, following = following, following + 1
            yield Placeholder(text, match.start(), parts.get("name") or last, parts.get("verb", ""))


def _fields(template: str) -> Iterator[Placeholder]:
    following = position = 0
    try:
        fields = [(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None]
        names = [each for name, spec in fields for each in (name, *re.findall(r"\{([^{}]*)\}", spec or ""))]
    except ValueError:
        yield Placeholder("}" if template.count("}") > template.count("{") else "{", 0, None)
        return
    for name in names:
        first = re.split(r"[.\[]", name)[0]
        position = template.find("{" + name, position) + 1
        argument = int(first[:9]) if first.isdecimal() else first or following
        following += not first
        yield Placeholder(f"{{{name}}}", position - 1, argument)
