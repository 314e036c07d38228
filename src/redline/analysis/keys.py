"""The keys that settings, message bundles and seed data define, and how nearly two keys agree."""

import json
import re
from collections.abc import Iterable, Iterator

from redline.program import ir
from redline.program.index import Index
from redline.program.walking import walk
from redline.regexes import lazy_regex
from redline.syntax.languages import language_of

OPEN = "*"
"""The last part of a key below which there may be any."""

_ASSIGNED = lazy_regex(r"(?m)^[ \t]*(?:export +)?([\w.\[\]-]+)[ \t]*[=:]")
_YAML_KEY = lazy_regex(r"""(?m)^([ -]*)["']?([\w.\[\]-]+)["']?[ \t]*:(?:[ \t]|\r?$)""")
_PERMISSION = lazy_regex(r"'([\w-]+(?::[\w-]+){1,3})'")
_SHORTEST_MISSPELT = 5


def keys_in(index: Index, path: str) -> Iterator[str]:
    """The dotted keys of a file, those of its sections too."""
    language = language_of(path)
    text = "" if language == "sql" else index.text(path)
    if language == "json":
        try:
            yield from _json_keys(json.loads(text), "")
        except (ValueError, RecursionError):
            yield OPEN
    elif language == "sql":
        yield from (key for line in index.lines(path) for key in _PERMISSION.findall(line))
    elif facts := index.facts(path):
        inner: set[ir.Node] = set()
        for node in walk([statement for function in facts.functions for statement in function.body or ()]):
            if isinstance(node, ir.Record) and node not in inner:
                yield from _record_keys(node, "", inner)
    else:
        yield from (key for key, _ in written_keys(text, path))


def written_keys(text: str, path: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The dotted keys of YAML, or of a file of assignments, each with where it is written."""
    if language_of(path) != "yaml":
        yield from ((found[1], found) for found in _ASSIGNED.finditer(text))
        return
    above: list[tuple[int, str]] = []
    for found in _YAML_KEY.finditer(text):
        above = [*(each for each in above if each[0] < len(found[1])), (len(found[1]), found[2])]
        yield ".".join(each for _, each in above), found


def _json_keys(value: object, prefix: str) -> Iterator[str]:
    if isinstance(value, list):
        yield prefix + OPEN
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        yield from _json_keys(inner, f"{prefix}{key}.")


def _record_keys(record: ir.Record, prefix: str, seen: set[ir.Node]) -> Iterator[str]:
    seen.add(record)
    for pair in record.pairs:
        if isinstance(pair.key, ir.Constant):
            yield (key := f"{prefix}{pair.key.value}")
            if isinstance(pair.value, ir.Record):
                yield from _record_keys(pair.value, f"{key}.", seen)
            elif isinstance(pair.value, ir.Items):
                yield f"{key}.{OPEN}"
        elif prefix:
            yield prefix + OPEN


def relaxed(key: str) -> str:
    """The same for `max-size`, `maxSize` and `MAX_SIZE`."""
    return key.lower().replace("-", "").replace("_", "")


def near_miss(key: str, known: Iterable[str]) -> str:
    """One that differs only in style, or by one slip of the hand. Another digit is no slip."""
    plain = relaxed(key)
    for candidate in known:
        if abs(len(candidate) - len(key)) < 4 and candidate != key:
            other = relaxed(candidate)
            if other == plain or (len(plain) >= _SHORTEST_MISSPELT and is_one_slip(plain, other)):
                return candidate
    return ""


def is_one_slip(first: str, second: str) -> bool:
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    is_small = max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])
    return is_small and not any(each.isdigit() for each in first + second)
