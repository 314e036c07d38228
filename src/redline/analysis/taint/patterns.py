"""Patterns for library names, such as `{Statement,Connection}.{execute,close}` or `*.executeQuery`."""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from msgspec import Struct

Meaning = TypeVar("Meaning")

PROJECT_MARK = "="
"""Starts the name of something that the project declares, which only a team's own patterns match."""

MAX_EXPANSIONS = 2000
_BRACES = re.compile(r"\{([^{}]*)\}")


def expand(pattern: str) -> list[str]:
    """Every name that the braces in `pattern` spell. Raises ValueError if they are malformed."""
    if "{" not in pattern and "}" not in pattern:
        return [pattern]
    names = [""]
    for position, piece in enumerate(_BRACES.split(pattern)):
        if "{" in piece or "}" in piece:
            raise ValueError("its braces are nested or not closed")
        choices = piece.replace(" ", "").split(",") if position % 2 else [piece]
        if len(names) * len(choices) > MAX_EXPANSIONS:
            raise ValueError(f"it spells more than {MAX_EXPANSIONS} names")
        names = [name + choice for name in names for choice in choices]
    return names


class _Row(Struct, Generic[Meaning]):
    owner: str
    meaning: Meaning
    is_team: bool


class PatternTable(Generic[Meaning]):
    """Meanings by pattern. With `simple_names`, as in Java, a package may be left off either side."""

    def __init__(self, simple_names: bool) -> None:
        self._simple_names = simple_names
        self._rows: dict[str, list[_Row[Meaning]]] = {}

    def add(self, patterns: Iterable[str], meaning: Meaning, is_team: bool) -> None:
        for pattern in patterns:
            for name in expand(pattern):
                owner, _, member = name.rpartition(".")
                self._rows.setdefault(member, []).append(_Row(owner, meaning, is_team))

    def find(self, names: Iterable[str]) -> list[Meaning]:
        """What matches any of these names of one thing: the team's first, then the most specific."""
        rows = [row for name in names for row in self._matching(name)]
        if len(rows) > 1:
            rows.sort(key=lambda row: (not row.is_team, row.owner == "*"))
        return list({id(row.meaning): row.meaning for row in rows}.values())

    def _matching(self, name: str) -> Iterator[_Row[Meaning]]:
        is_project = name.startswith(PROJECT_MARK)
        owner, _, member = name.removeprefix(PROJECT_MARK).rpartition(".")
        for row in self._rows.get(member, ()):
            if not row.owner:
                # In Java a bare pattern names a class; in a team's file it may name any function.
                is_match = not owner or row.is_team or (self._simple_names and member[:1].isupper())
            else:
                is_match = self._owns(row.owner, owner)
            if is_match and (row.is_team or not is_project):
                yield row
        for row in self._rows.get("*", ()) if owner else ():
            if (row.is_team or not is_project) and self._owns(row.owner, owner):
                yield row

    def _owns(self, pattern: str, owner: str) -> bool:
        if pattern[:1] == "*":
            return bool(owner) and owner.lower().endswith(pattern[1:].lower())
        if owner.endswith(pattern):
            return len(owner) == len(pattern) or owner[-len(pattern) - 1] in "./"
        return self._simple_names and pattern[0].islower() and pattern.endswith(f".{owner}")
