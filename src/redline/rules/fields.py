"""A rule file's front matter as typed values. Ours must be right; of a foreign one, what fits is taken."""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any, TypeVar

from redline.errors import RedlineError, did_you_mean
from redline.rules.scope import split_globs
from redline.syntax.front_matter import FrontMatter

Choice = TypeVar("Choice")

_SHARED_KEYS = (
    *("description", "globs", "paths", "applyTo", "alwaysApply", "trigger", "priority", "severity"),
    *("category", "contains", "excludeAgent"),
)
_OUR_KEYS = (
    *("language", "cwe", "match", "constraints", "utils", "transform", "fix", "message", "confirm"),
    *("regex", "in_comments", "layers", "forbid"),
    *("check", "options", "messages", "where", "report", "defines_check", "model", "replaces", "zh"),
    "wording",
)
# Allowed for the team's own bookkeeping.
_IGNORED_KEYS = ("name", "title", "tags", "author", "owner", "version")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Fields:
    def __init__(self, front_matter: FrontMatter, path: str, is_ours: bool) -> None:
        self._path = path
        self._is_ours = is_ours
        self._values: dict[str, Any] = {}
        self._lines: dict[str, int] = {}
        keys = _SHARED_KEYS + _OUR_KEYS + _IGNORED_KEYS if is_ours else _SHARED_KEYS
        by_spelling = _by_spelling(keys)
        for written, value in front_matter.fields.items():
            line = front_matter.lines[written]
            if key := by_spelling.get(_plain(written)):
                self._values[key] = value
                self._lines[key] = line
            elif is_ours:
                meant = {"pattern": "match", "rule": "match", "files": "globs", "level": "severity"}
                hint = did_you_mean(meant.get(written, written), keys) or f" The keys are {', '.join(keys)}."
                raise RedlineError(f"unknown key `{written}`.{hint}", path, line)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def error(self, key: str, message: str) -> RedlineError:
        return RedlineError(message, self._path, self._lines.get(key, 1))

    def value(self, key: str) -> Any:
        return self._values.get(key)

    def text(self, key: str) -> str:
        value = self._values.get(key)
        if isinstance(value, list | dict):
            if self._is_ours:
                raise self.error(key, f"`{key}` must be text. Put it in quotes.")
            return " ".join(map(str, value))
        if value is None:
            return ""
        return str(value).lower() if isinstance(value, bool) else str(value).strip()

    def texts(self, key: str) -> tuple[str, ...]:
        value = self._values.get(key)
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise self.error(key, f"`{key}` must be text or a list of texts. Put each in quotes.")
        return tuple(str(item) for item in items if item not in (None, ""))

    def words(self, key: str) -> list[str]:
        return [word for text in self.texts(key) for word in re.findall(r"[^\s,，;\[\]\"']+", text)]

    def globs(self, key: str) -> tuple[str, ...]:
        try:
            return tuple(glob for text in self.texts(key) for glob in split_globs(text))
        except ValueError as error:
            raise self.error(key, f"`{key}`: {error}") from error

    def flag(self, key: str) -> bool | None:
        return self.choice(key, _FLAGS, shown=("true", "false"))

    def choice(self, key: str, choices: Mapping[str, Choice], shown: Collection[str] = ()) -> Choice | None:
        written = self.text(key)
        by_spelling = {_plain(name): choice for name, choice in choices.items()}
        if written and self._is_ours and _plain(written) not in by_spelling:
            hint = did_you_mean(written.lower(), choices) or f" It is one of {', '.join(shown or choices)}."
            raise self.error(key, f"`{key}` cannot be `{written}`.{hint}")
        return by_spelling.get(_plain(written))


@cache
def _by_spelling(keys: tuple[str, ...]) -> dict[str, str]:
    return {_plain(key): key for key in keys}


@lru_cache(maxsize=512)
def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")
