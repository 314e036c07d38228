"""A rule's `match` as markup, and what may be wrong with it. The search is imported when it is needed."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from redline.errors import did_you_mean
from redline.syntax.markup_readings import (
    Shape,
    names_something,
    reading_of,
)
from redline.syntax.patterns import (
    MAX_PATTERN_CHARACTERS,
    Match,
    PatternError,
    as_config,
)

if TYPE_CHECKING:
    from redline.syntax.markup_search import Markup

_SHAPES_IN: dict[str, tuple[Shape, ...]] = {
    "xml": ("element", "attributes", "placeholder"),
    "vue": ("element", "attributes", "interpolation"),
    # The HTML grammar reads whole elements.
    "html": ("attributes",),
}
_HINTS = {
    "xml": 'an element such as `<select id="$ID">`, an attribute such as `resultType="$TYPE"`, or text with '
    "a placeholder such as `${$NAME}`. For other text, use `regex` in place of `match`.",
    "vue": 'an element such as `<img src="$URL">`, an attribute such as `v-html="$X"`, or `{{ $X }}`.',
    "html": 'an attribute such as `target="_blank"`.',
}
_KEYS = ("pattern", "regex", "any", "all", "not", "inside", "has", "stopBy")


class MarkupPattern:
    """A rule's `match`, read as markup."""

    def __init__(self, match: Any) -> None:
        self._config = as_config(match)
        self._problems: dict[str, PatternError | None] = {}

    @cached_property
    def is_markup(self) -> bool:
        """Whether any of its patterns looks like markup."""
        return any(map(reading_of, patterns_in(self._config["rule"])))

    @cached_property
    def has_directive(self) -> bool:
        return any(re.match(r"\s*v-[a-z]\S*?=[\"'$]", each) for each in patterns_in(self._config["rule"]))

    def problem_in(self, language: str) -> PatternError | None:
        if language not in self._problems:
            try:
                self._check(language)
                self._problems[language] = None
            except PatternError as error:
                self._problems[language] = error
        return self._problems[language]

    def search(self, markup: "Markup") -> list[Match]:
        if self.problem_in(markup.code.language):
            return []
        from redline.syntax.markup_search import find_in

        return find_in(markup, self._config)

    def _check(self, language: str) -> None:
        for key in {"utils", "transform"} & self._config.keys():
            raise PatternError(f"`{key}` does not work on markup")
        constraints = list((self._config.get("constraints") or {}).values())
        for rule in _rules_in(constraints):
            _check_keys(rule, _KEYS[:5])
        for rule in _rules_in(self._config["rule"]):
            _check_keys(rule, _KEYS)
        for pattern in patterns_in(self._config["rule"]):
            reading = reading_of(pattern) if len(pattern) <= MAX_PATTERN_CHARACTERS else None
            if reading is None or reading.shape not in _SHAPES_IN[language]:
                raise PatternError(f"`{pattern.strip()}` is not {language} markup. Write {_HINTS[language]}")
        if not names_something(self._config["rule"]):
            raise PatternError(f"in markup it needs a `pattern`: {_HINTS[language]}")


def patterns_in(rule: Any) -> list[str]:
    return [each["pattern"] for each in _rules_in(rule) if isinstance(each.get("pattern"), str)]


def _rules_in(rule: Any) -> Iterator[dict[str, Any]]:
    if isinstance(rule, list):
        for part in rule:
            yield from _rules_in(part)
    elif isinstance(rule, dict):
        yield rule
        for key in ("any", "all", "not", "inside", "has"):
            yield from _rules_in(rule.get(key))


def _check_keys(rule: dict[str, Any], known: tuple[str, ...]) -> None:
    for key, value in rule.items():
        if key not in known:
            hint = did_you_mean(key, known) or f" The keys are {', '.join(known)}."
            raise PatternError(f"`{key}` does not work on markup.{hint}")
        parts = value if key in ("any", "all") and isinstance(value, list) else [value]
        kind = str if key in ("pattern", "regex", "stopBy") else dict
        if not all(isinstance(part, kind) for part in parts) or (
            key in ("any", "all") and parts is not value
        ):
            raise PatternError(
                f"`{key}` has a value of the wrong kind. Write it as in `not: {{pattern: v-if}}`."
            )
        if key == "regex":
            from redline.syntax.text_patterns import compiled

            compiled(value)
        if key in ("inside", "has") and not names_something(value):
            raise PatternError(f"in markup, `{key}` needs a `pattern`")
