"""What libraries and common names say about values, from library.toml."""

import re
from functools import cache

from msgspec import Struct

from redline.data_files import read_beside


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
def _pattern(group: str) -> re.Pattern[str]:
    return re.compile(_data().names[group], re.VERBOSE)


@cache
def is_named(group: str, name: str) -> bool:
    """Whether a name is one of a group in the `names` table."""
    return _pattern(group).fullmatch(name) is not None


@cache
def results_named(name: str, language: str) -> list[Result]:
    return [each for each in _data().results if each.language == language and name in each.names]


@cache
def is_presence_test(name: str) -> bool:
    """Such as `isNull`, `isNotBlank` or `isPresent`."""
    return any(
        is_named(f"is_{sense}{what}", name) for sense in ("", "not_") for what in ("null", "empty", "blank")
    )
