"""The fields at the top of a Markdown file, whose values need no quotes even where YAML would want them."""

import re
import textwrap
from contextlib import suppress
from typing import Any, cast

from msgspec import Struct

from redline.errors import RedlineError
from redline.regexes import lazy_regex

MAX_FRONT_MATTER_CHARACTERS = 64_000
MAX_DEPTH = 40
_MAX_BRACKETS = 2000
_MAX_VALUES = 20_000

_OPENING = lazy_regex(r"[\s\ufeff]*+-{3,}[^\S\n]*\n")
_CLOSING = lazy_regex(r"^ ?(?:-{3,}|\.\.\.)[^\S\n]*$", re.MULTILINE)
_ENTRY = lazy_regex(r"""["']?([^\W\d][\w.-]*+)["']?[^\S\n]*+:(?!//)(.*)""")
_NESTED_SCALAR = lazy_regex(r"(\s*+(?:-\s++)*+(?:(?:[\w$./-]++|'[^']++'):\s++)?+)(\S.*)")
_SIMPLY_QUOTED = lazy_regex(r""""([^"\\]*)"|'([^']*)'""")
_BLOCK_SCALAR = lazy_regex(r"[|>][-+\d]{0,2}(\s+#.*)?")
_COMMENT = lazy_regex(r"\s#(?![{\d])")
_BARE_KEY = lazy_regex(r"^(\s++)([*@][\w./*-]++)(?=:(?:\s|$))")
_BARE_IN_BRACKETS = lazy_regex(r"""("(?:[^"\\]|\\.)*+"|'[^']*+')|((?:[\[,]|:\s)\s*+)([*@!][^\s,\]}']*+)""")
_TOO_DEEP = lazy_regex(rf"(?:[\[{{]\s*+|[-?:]\s++){{{MAX_DEPTH}}}")
_WORDS = {"true": True, "false": False, "": None, "~": None, "null": None}


class FrontMatter(Struct, frozen=True):
    fields: dict[str, Any]
    """A plain value is text, except for true, false and nothing. Lists and mappings are YAML's."""
    lines: dict[str, int]
    """The line of each field."""
    body: str
    body_line: int
    """The line at which the body starts."""


class _Entry(Struct):
    key: str
    line: int
    inline: str
    following: list[str]
    is_builtin: bool


def read_front_matter(text: str, path: str, is_builtin: bool = False) -> FrontMatter:
    """Splits a file's text. Raises RedlineError, with the line, where no reading makes sense.

    A built-in file goes to a far quicker parser, which has no guard against aliases that multiply.
    """
    opening = _OPENING.match(text)
    if opening is None:
        return FrontMatter({}, {}, text, 1)
    first_line = text.count("\n", 0, opening.end()) + 1
    closing = _CLOSING.search(text, opening.end())
    block = text[opening.end() : closing.start() if closing else None]
    lines = textwrap.dedent(block).split("\n")
    content = [line for line in lines if line.strip() and not line.startswith("#")]
    if content and not any(_ENTRY.fullmatch(line) for line in (content if closing else content[:1])):
        # Only a horizontal rule at the top of the page.
        return FrontMatter({}, {}, text, 1)
    if closing is None:
        if not content:
            return FrontMatter({}, {}, text, 1)
        raise RedlineError(
            "the front matter is never closed. End it with a line `---`.", path, first_line - 1
        )
    if len(block) > MAX_FRONT_MATTER_CHARACTERS:
        limit = f"{MAX_FRONT_MATTER_CHARACTERS:,} characters"
        raise RedlineError(f"the front matter is longer than the limit of {limit}", path, first_line)

    fields: dict[str, Any] = {}
    field_lines: dict[str, int] = {}
    for entry in _entries(lines, first_line, path, is_builtin):
        value = _value(entry, path)
        if fields.setdefault(entry.key, value) != value:
            message = f"`{entry.key}` is given twice, here and on line {field_lines[entry.key]}. Keep one."
            raise RedlineError(message, path, entry.line)
        field_lines[entry.key] = entry.line
    return FrontMatter(fields, field_lines, text[closing.end() + 1 :], first_line + block.count("\n") + 1)


def _entries(lines: list[str], first_line: int, path: str, is_builtin: bool) -> list[_Entry]:
    entries: list[_Entry] = []
    for number, line in enumerate(lines, first_line):
        if start := _ENTRY.fullmatch(line):
            entries.append(_Entry(start[1], number, start[2].strip(), [], is_builtin))
        elif not line.strip() or line.startswith("#"):
            if entries:
                entries[-1].following.append("")
        elif entries and (line[0] in " -]}" or entries[-1].inline.startswith(("[", "{", '"', "'"))):
            entries[-1].following.append(line)
        else:
            how = "Use a plain `:`, and indent with spaces."
            raise RedlineError(f"this line of the front matter is not `name: value`. {how}", path, number)
    return entries


def _value(entry: _Entry, path: str) -> Any:
    inline = entry.inline
    following = [line.strip() for line in entry.following if line.strip()]
    if not following and (quoted := _SIMPLY_QUOTED.fullmatch(inline)):
        return quoted[1] or quoted[2] or ""
    is_block = not inline or inline.startswith("# ") or _BLOCK_SCALAR.fullmatch(inline)
    if is_block and not following:
        return None
    if is_block:
        try:
            return _load(inline, entry.following, entry, path)
        except _NotYamlError:
            return _load_repaired(entry, path)
    if inline.startswith(("[", "{", '"', "'")):
        try:
            return _load(inline, [f" {line}" for line in entry.following], entry, path)
        except _NotYamlError:
            # Such as `[*.ts, *.tsx]`, `"a".equals($B)` or `"src\main"`: the text is what was meant.
            text = " ".join([_without_comment(inline), *following])
            is_one_string = text[0] == text[-1] and text[0] in "\"'" and text.count(text[0]) == 2
            return text[1:-1] if is_one_string else text
    if stray := next((line for line in following if re.match(r"[a-z]\w*: \S+$", line)), None):
        line = entry.line + 1 + [line.strip() for line in entry.following].index(stray)
        raise RedlineError(f"this line is indented, so it continues `{entry.key}`. Unindent it.", path, line)
    text = " ".join(_without_comment(line) for line in [inline, *following] if not line.startswith("# "))
    if len(text) > 1 and text[0] in "“‘" and text[-1] in "”’" and text.count(text[0]) == 1:
        return text[1:-1]
    return _WORDS.get(text.lower(), text)


def _without_comment(text: str) -> str:
    for comment in _COMMENT.finditer(text):
        before = text[: comment.start()]
        if before.count('"') % 2 == 0 and before.count("(") == before.count(")"):
            return before.rstrip()
    return text


class _NotYamlError(RedlineError):
    pass


def _load_repaired(entry: _Entry, path: str) -> Any:
    """Reads a list or mapping whose values, such as `*.ts` or `@Test`, lack the quotes that YAML wants."""
    repaired = []
    for line in entry.following:
        line = _BARE_KEY.sub(r"\1'\2'", line)
        scalar = _NESTED_SCALAR.fullmatch(line)
        if scalar and scalar[1].strip() and re.match(r"[*@`!%&]|[^\"'\[{#].*: ", scalar[2]):
            line = "{}'{}'".format(scalar[1], _without_comment(scalar[2].rstrip()).replace("'", "''"))
        elif scalar and scalar[2].startswith(("{", "[")):
            line = _BARE_IN_BRACKETS.sub(lambda found: found[1] or f"{found[2]}'{found[3]}'", line)
        repaired.append(line)
    try:
        return _load(entry.inline, repaired, entry, path)
    except _NotYamlError:
        lines = [line.strip() for line in entry.following if line.strip()]
        if any(re.match(r"-\s|[\w$-]+:(\s|$)", line) for line in lines):
            raise
        return " ".join(lines)


def _load(inline: str, following: list[str], entry: _Entry, path: str) -> Any:
    source = "\n".join([f"value: {inline}", *following, ""])
    too_deep = RedlineError(f"`{entry.key}` is too large, or nested over {MAX_DEPTH} deep", path, entry.line)
    # Refused before the parser recurses into it.
    brackets = source.count("[") + source.count("{")
    if not entry.is_builtin and (brackets > _MAX_BRACKETS or _TOO_DEEP.search(source)):
        raise too_deep
    try:
        value = _parse(source, entry, path)
    except RecursionError as error:
        raise too_deep from error
    remaining = _MAX_VALUES

    def plain(part: Any, depth: int) -> Any:
        # Aliases can make a few lines into an endless or enormous value.
        nonlocal remaining
        remaining -= 1
        if remaining < 0 or depth > MAX_DEPTH:
            raise too_deep
        if isinstance(part, dict):
            return {str(key): plain(item, depth + 1) for key, item in part.items()}
        if isinstance(part, list):
            return [plain(item, depth + 1) for item in part]
        return part if part is None or isinstance(part, str | int | float) else str(part)

    return plain(value, 0)


def _parse(source: str, entry: _Entry, path: str) -> Any:
    if entry.is_builtin:
        from yaml12 import parse_yaml

        with suppress(ValueError):
            return cast("dict[str, Any]", parse_yaml(source))["value"]
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # The optional C parser reads some values differently.
        return YAML(typ="safe", pure=True).load(source)["value"]
    except (YAMLError, ValueError, TypeError, KeyError) as error:
        mark = getattr(error, "problem_mark", None)
        line = entry.line + (min(mark.line, len(entry.following)) if mark else 0)
        problem = getattr(error, "problem", None) or str(error)
        message = f"`{entry.key}` is not valid YAML: {problem}. Check its indentation and quotes."
        raise _NotYamlError(message, path, line) from error
