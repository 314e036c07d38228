"""`redline: ignore[rule] reason` comments."""

import re

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.text import line_at, split_lines

_DIRECTIVE = lazy_regex(r"redline[ \t]*[:：][ \t]*ignore\b[ \t]*(?:[\[【]([^\]】\n]*)[\]】])?(.*)")


class Ignore(Struct, frozen=True):
    line: int
    rules: tuple[str, ...]
    reason: str
    covered_lines: range


def find_ignores(path: str, text: str) -> list[Ignore]:
    """A comment covers its own line, and the next line of code when it stands alone."""
    if "redline" not in text or not _DIRECTIVE.search(text):
        return []
    from redline.syntax.comments import comments_with

    lines = split_lines(text)
    ignores: list[Ignore] = []
    for comment in reversed(comments_with("redline", path, text)):
        end = comment.start + len(text[comment.start : comment.end].rstrip())
        last_line = line_at(text, end)
        before = text[text.rfind("\n", 0, comment.start) + 1 : comment.start]
        after = lines[last_line - 1][end - text.rfind("\n", 0, end) - 1 :]
        stop = last_line + 1
        # In JSX a comment stands between braces.
        if (before + after).replace(" ", "").replace("\t", "") in ("", "{}"):
            is_stacked = bool(ignores) and ignores[-1].line == stop
            stop = ignores[-1].covered_lines.stop if is_stacked else stop + 1
        for directive in reversed(list(_DIRECTIVE.finditer(text, comment.start, end))):
            line = line_at(text, directive.start())
            rules = tuple(name.strip() for name in re.split("[,，]", directive[1] or "") if name.strip())
            reason = directive[2].strip().removesuffix("*/").removesuffix("-->").strip(" :：-—")
            ignores.append(Ignore(line, rules, reason, range(line, stop)))
    return ignores[::-1]
