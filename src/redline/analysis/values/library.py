"""What libraries and common names say about values, from library.toml."""

import re
from collections.abc import Callable
from functools import cache

from msgspec import Struct

from redline.data_files import read_beside
from redline.program import ir


class Result(Struct, frozen=True):
    """A library's function whose result may be missing, or never is."""

    kind: str
    names: list[str]
    language: str
    owner: str = ""
    """A pattern to find in the call's library name or, where that is not known, in the callee's spelling."""
    arguments: list[int] = []


class _Data(Struct, frozen=True):
    names: dict[str, str]
    results: list[Result]


@cache
def _data() -> _Data:
    return read_beside(__file__, _Data, "library.toml")


@cache
def _matcher(group: str) -> Callable[[str], object]:
    """Compiling a pattern takes longer than a small review's look-ups, so plain words are kept in a set."""
    options = "".join(_data().names[group].split())
    words = options.split("|")
    return (
        frozenset(words).__contains__ if all(map(str.isidentifier, words)) else re.compile(options).fullmatch
    )


@cache
def is_named(group: str, name: str) -> bool:
    """Whether a name is one of a group in the `names` table."""
    return bool(_matcher(group)(name))


def is_call_of(group: str, call: ir.Node | None) -> bool:
    """Whether it calls a function of a group, which is named with what stands right before it."""
    return type(call) is ir.Call and is_named(group, short_name(call.callee))


def short_name(value: ir.Node | None) -> str:
    """`log.warn` for `this.log.warn`, and `ok` for `result().ok`."""
    if type(value) is ir.Member and isinstance(value.owner, ir.Name | ir.Member):
        return f"{value.owner.name}.{value.name}"
    return value.name if isinstance(value, ir.Name | ir.Member) else ""


@cache
def results_named(name: str, language: str) -> list[Result]:
    return [each for each in _data().results if each.language == language and name in each.names]


@cache
def is_presence_test(name: str) -> bool:
    """Such as `isNull`, `isNotBlank` or `isPresent`."""
    return any(
        is_named(f"is_{sense}{what}", name) for sense in ("", "not_") for what in ("null", "empty", "blank")
    )
