"""Reading what a rule writes after a condition's name, and combining conditions."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from redline.errors import RedlineError, did_you_mean
from redline.program.differences import Aspect
from redline.program.elements import Element
from redline.rules.where.answers import Answer, all_of, any_of, negated
from redline.rules.where.match_context import MatchContext
from redline.rules.where.names import Names
from redline.syntax.patterns import Pattern

Test = Callable[[Element, MatchContext], Answer]
Reach = Literal["innermost", "each", "class", "match"]
"""What `enclosing` asks a condition about: the function or else the class; both; the class; the match."""


class WhereError(RedlineError):
    """`keys` lead from `where` to the fault."""

    def __init__(self, message: str, keys: Sequence[str]) -> None:
        super().__init__(message)
        self.keys = keys


class Condition(Struct, frozen=True):
    read: Callable[[Argument], Test]
    reach: Reach = "innermost"
    aspect: Aspect | None = None
    """What has to change in another file for its answer to change."""


class Reading(Struct):
    """What the conditions of one rule may refer to, and what they turn out to ask."""

    conditions: Mapping[str, Condition]
    metavariables: Collection[str]
    messages: Collection[str]
    aspects: set[Aspect] = set()
    names: dict[Aspect, list[Names]] = {}
    """The aspects of which only some annotations or supertypes matter."""
    patterns: list[tuple[Pattern, tuple[str, ...]]] = []


class Argument(Struct, frozen=True):
    value: Any
    keys: tuple[str, ...]
    reading: Reading

    def error(self, message: str) -> WhereError:
        return WhereError(f"`{self.keys[-1]}` {message}" if self.keys else message, self.keys)

    def part(self, key: str) -> Argument:
        return Argument(self.value[key], (*self.keys, key), self.reading)

    def items(self) -> list[Argument]:
        """Those of a list, or else itself."""
        values = self.value if isinstance(self.value, list) else [self.value]
        if not values:
            raise self.error("is an empty list")
        return [Argument(value, self.keys, self.reading) for value in values]

    def flag(self, ask: Test) -> Test:
        """`ask` for `true`, and its opposite for `false`."""
        if not isinstance(self.value, bool):
            raise self.error("must be `true` or `false`")
        return ask if self.value else lambda element, context: negated(ask(element, context))

    def texts(self) -> list[str]:
        texts = [item.value for item in self.items()]
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise self.error("must be a name or a list of names")
        return texts

    def choices(self, allowed: Collection[str]) -> list[str]:
        for text in self.texts():
            if text not in allowed:
                hint = did_you_mean(text, allowed) or f" It is one of {', '.join(allowed)}."
                raise self.error(f"cannot be `{text}`.{hint}")
        return self.texts()

    @property
    def is_names(self) -> bool:
        return not isinstance(self.value, dict) or list(self.value) == ["regex"]

    def names_of(self, aspect: Aspect) -> Names:
        """Those of annotations or of supertypes."""
        self.reading.names.setdefault(aspect, []).append(self.names())
        return self.reading.names[aspect][-1]

    def names(self) -> Names:
        if not isinstance(self.value, dict) or not self.is_names:
            # `A, B` and `A B` are lists too, since no name holds a space.
            return Names([word for text in self.texts() for word in re.findall(r"[^\s,，]+", text)])
        regex = self.part("regex")
        try:
            return Names(regex="|".join(regex.texts()))
        except re.error as error:
            raise regex.error(f"is not a regular expression: {error}") from error

    def metavariable(self) -> str:
        name = self.texts()[0].lstrip("$")
        if name not in self.reading.metavariables:
            hint = did_you_mean(name, self.reading.metavariables)
            raise self.error(f"names `${name}`, which is not a metavariable of `match`.{hint}")
        return name

    def pattern(self, written: Any) -> Pattern:
        if not written or not isinstance(written, str | dict):
            raise self.error("must be a pattern or a list of patterns")
        self.reading.patterns.append((Pattern(written), self.keys))
        return self.reading.patterns[-1][0]

    def conditions(self, short_for: str = "") -> Test:
        """A mapping of conditions that must all hold. Mere names stand for the condition `short_for`."""
        if short_for and self.is_names:
            return self.condition(short_for)
        return self.combined(lambda part: part.condition(part.keys[-1]))

    def condition(self, name: str) -> Test:
        return self.known(name).read(self)

    def known(self, name: str) -> Condition:
        known = self.reading.conditions
        if name not in known:
            hint = (
                did_you_mean(name, [*known, *COMBINERS]) or f" The conditions are {', '.join(sorted(known))}."
            )
            raise WhereError(f"there is no condition `{name}`.{hint}", self.keys)
        self.reading.aspects.update(filter(None, [known[name].aspect]))
        return known[name]

    def combined(self, read_leaf: Callable[[Argument], Test]) -> Test:
        """A mapping whose entries must all hold: `not`, `any`, `all`, and whatever `read_leaf` reads."""
        if not isinstance(self.value, dict) or not self.value:
            raise self.error("must be a mapping of conditions, such as `{type: String}`")
        tests = []
        for key in self.value:
            part = self.part(key)
            if key in COMBINERS:
                tests.append(COMBINERS[key]([item.combined(read_leaf) for item in part.alternatives()]))
            else:
                tests.append(read_leaf(part))
        return _all(tests)

    def alternatives(self) -> list[Argument]:
        """`any: {a: 1, b: 2}` means `any: [{a: 1}, {b: 2}]`."""
        if self.keys[-1] == "any" and isinstance(self.value, dict) and self.value:
            return [Argument({key: value}, self.keys, self.reading) for key, value in self.value.items()]
        return self.items()


def _all(tests: list[Test]) -> Test:
    def holds(element: Element, context: MatchContext) -> Answer:
        said = len(context.remarks)
        answer = all_of(test(element, context) for test in tests)
        if not answer:
            del context.remarks[said:]
        return answer

    return holds


def _any(tests: list[Test]) -> Test:
    return lambda element, context: any_of(test(element, context) for test in tests)


def _none(tests: list[Test]) -> Test:
    return lambda element, context: negated(_any(tests)(element, context))


COMBINERS: dict[str, Callable[[list[Test]], Test]] = {"not": _none, "any": _any, "all": _all}
