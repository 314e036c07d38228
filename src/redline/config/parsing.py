"""TOML to typed settings, with errors that name the line."""

import re
from bisect import bisect_left
from typing import Any, TypeVar

import msgspec

from redline.errors import RedlineError, did_you_mean
from redline.regexes import lazy_regex
from redline.text import split_lines


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. A misspelt key is an error, never silently ignored."""


Settings = TypeVar("Settings", bound=Section)

_STATEMENT = lazy_regex(r"""\s*+(?:\[[^,]*\]\s*(?:#|$)|(?:[\w.-]|"[^"]*"|'[^']*')++\s*=)""")


def parse_settings(text: str, path: str, shape: type[Settings]) -> Settings:
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", str(error))
        line = int(place[1]) if place and place[1] else len(split_lines(text))
        reason = str(error)[: place.start()] if place else str(error)
        raise RedlineError(f"not valid TOML: {reason}.{_typing_hint(text, line)}", path, line) from error
    except RecursionError as error:
        raise RedlineError("not valid TOML: nested too deeply", path) from error
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise _explain(str(error), text, path, shape) from error


def _typing_hint(text: str, line: int) -> str:
    source = "".join(split_lines(text)[line - 1 : line])
    if source.lstrip().startswith("```"):
        return " Remove the Markdown fence around the settings."
    if lookalike := re.search("[“”‘’，＝：【】\u00a0\u3000]", source):
        return f" The line has {lookalike[0]!r}; TOML needs plain quotes, spaces and punctuation."
    if "\\" in source:
        return " Write a path with `/`, or put it in single quotes."
    return " Text needs quotes." if re.search(r"=\s*[^\W\d]", source) else ""


def _explain(problem: str, text: str, path: str, shape: type[Section]) -> RedlineError:
    reason, _, place = problem.partition(" - at ")
    keys = re.findall(r"\.(\w+)", place)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", reason, re.DOTALL):
        keys.append(unknown[1])
        known = _choices(msgspec.json.schema(shape), "properties")
        message = f"unknown setting `{'.'.join(keys)}`.{did_you_mean(unknown[1], known - {unknown[1]})}"
    elif invalid := re.fullmatch(r"Invalid enum value '(.*)'", reason):
        known = _choices(msgspec.json.schema(shape), "enum")
        message = f"`{'.'.join(keys)}` cannot be `{invalid[1]}`.{did_you_mean(invalid[1].lower(), known)}"
    else:
        message = f"`{'.'.join(keys)}`: {reason}" if keys else reason
        if re.fullmatch(r"Expected `(int|float|bool)\b.*`, got `str`", reason):
            message += ". Write it without quotes."
        elif reason == "Expected `array`, got `str`":
            message += '. Write a list, as in ["a", "b"].'
    return RedlineError(message, path, _line_of(problem, text, shape))


def _choices(schema: Any, keyword: str) -> set[str]:
    """Every name listed under `keyword`, anywhere in a JSON Schema."""
    if isinstance(schema, list):
        return {name for part in schema for name in _choices(part, keyword)}
    if not isinstance(schema, dict):
        return set()
    return {str(name) for name in schema.get(keyword, ())} | _choices(list(schema.values()), keyword)


def _line_of(problem: str, text: str, shape: type[Section]) -> int | None:
    """The statement with which the problem first appears. Its message alone does not tell tables apart."""
    import tomllib

    lines = split_lines(text)
    starts = [position for position, line in enumerate(lines) if _STATEMENT.match(line)]

    def has_problem(end: int) -> bool:
        try:
            msgspec.convert(tomllib.loads("\n".join(lines[:end])), shape)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            return str(error) == problem
        return False

    return starts[bisect_left(starts[1:], True, key=has_problem)] + 1 if starts else None
