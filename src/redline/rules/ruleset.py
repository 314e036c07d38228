"""The rules in force for one review."""

from functools import cached_property
from typing import Literal

from ahocorasick_rs import BytesAhoCorasick
from msgspec import Struct
from msgspec.structs import replace

from redline import globs
from redline.config.repository import Override
from redline.findings import SEVERITIES, Severity
from redline.rules.rule import Clause, Rule
from redline.rules.scope import is_about, may_apply

_Group = tuple[Rule, list[tuple[int, tuple[str, ...]]]]
"""Rules about the same paths: one that stands for all, and the position and the `contains` of each."""


class TiedClause(Struct, frozen=True):
    """A clause of the team's that asks for a built-in rule."""

    source: Rule
    clause: Clause
    globs: tuple[str, ...]
    """Narrows the scope of `source`."""
    severity: Severity
    """What the clause or its file states, or else that of the built-in rule."""
    limit: int | None = None
    """The clause's number, for the rule's option `max`."""


class RuleSet(Struct, frozen=True, dict=True):
    rules: tuple[Rule, ...] = ()
    """In order of priority."""
    notes: tuple[str, ...] = ()
    """What the user should know, such as a foreign file that is no valid rule."""
    unreadable: dict[str, str] = {}
    """Why the rules at each of these paths are unknown, which makes a review incomplete."""
    dormant: tuple[Rule, ...] = ()
    """Manual rules and those of opt-in packs, which nobody switched on."""
    overrides: tuple[Override, ...] = ()
    """They name rules by id, and the last one that fits decides."""
    demands: dict[str, list[TiedClause]] = {}
    """By the id of the built-in rule that they ask for."""
    on_demand: frozenset[str] = frozenset()
    """The rules of opt-in packs that apply only where a clause asks for them."""

    def for_file(self, path: str, text: str, is_test: bool = True) -> list[Rule]:
        """The rules that apply to this file. Built-in rules exclude tests by path, unless it is not one."""
        extension = path.rpartition("/")[2].rpartition(".")[2]
        if extension not in self._by_extension:
            self._by_extension[extension] = [each for each in self._groups if may_apply(each[0], extension)]
        held = self._wanted_texts_in(text)
        positions = []
        for sample, members in self._by_extension[extension]:
            if _applies_to(sample, path, "", is_test):
                positions += [at for at, wanted in members if not wanted or not held.isdisjoint(wanted)]
        in_scope = [self.rules[at] for at in sorted(positions)]
        if not self.overrides and not self.on_demand:
            return in_scope
        return [rule for rule in in_scope if self._is_on(rule.id, path, text)]

    def applies(self, rule: Rule, path: str, text: str, is_test: bool) -> bool:
        """Whether `for_file` gives this rule."""
        return _applies_to(rule, path, text, is_test) and self._is_on(rule.id, path, text)

    def demand_for(self, rule_id: str, path: str, text: str) -> TiedClause | None:
        """The gravest clause that asks for the rule in this file, after the settings' overrides."""
        demands = []
        for demand in self.demands.get(rule_id, ()):
            setting = self._setting(demand.source.id, path)
            is_inside = not demand.globs or globs.matches(path, demand.globs)
            if setting != "off" and is_inside and is_about(demand.source, path, text):
                demands.append(replace(demand, severity=setting or demand.severity))
        return min(demands, key=lambda demand: SEVERITIES.index(demand.severity), default=None)

    def severity_set_for(self, rule_id: str, path: str | None) -> Severity | None:
        """The severity that the settings impose here, which wins over a clause's or a hit's own."""
        setting = self._setting(rule_id, path)
        return None if setting == "off" else setting

    def is_off(self, rule_id: str, path: str | None) -> bool:
        """Whether the settings switch the rule off for this path; without one, for every path."""
        return self._setting(rule_id, path) == "off"

    def _is_on(self, rule_id: str, path: str, text: str) -> bool:
        is_wanted = rule_id not in self.on_demand or self.demand_for(rule_id, path, text) is not None
        return is_wanted and not self.is_off(rule_id, path)

    @cached_property
    def _by_extension(self) -> dict[str, list[_Group]]:
        return {}

    @cached_property
    def _groups(self) -> list[_Group]:
        groups: dict[object, _Group] = {}
        for at, rule in enumerate(self.rules):
            key = (rule.globs, rule.languages, rule.is_builtin)
            if key not in groups:
                groups[key] = (replace(rule, contains=()), [])
            groups[key][1].append((at, () if "" in rule.contains else rule.contains))
        return list(groups.values())

    @cached_property
    def _wanted(self) -> tuple[list[str], BytesAhoCorasick]:
        texts = list({text for rule in self.rules for text in rule.contains if text})
        return texts, BytesAhoCorasick([text.encode(errors="surrogatepass") for text in texts])

    def _wanted_texts_in(self, text: str) -> set[str]:
        """What any rule's `contains` asks for and `text` holds. One pass is quicker than one for each."""
        texts, finder = self._wanted
        found = finder.find_matches_as_indexes(text.encode(errors="surrogatepass"), overlapping=True)
        return {texts[number] for number, _, _ in found}

    def _setting(self, rule_id: str, path: str | None) -> Severity | Literal["off"] | None:
        for override in reversed(self.overrides):
            is_named = rule_id in override.rules or "*" in override.rules
            if is_named and (not override.paths or (path and globs.matches(path, override.paths))):
                return override.severity
        return None


def _applies_to(rule: Rule, path: str, text: str, is_test: bool) -> bool:
    if is_about(rule, path, text):
        return True
    if is_test or not rule.is_builtin:
        return False
    included = tuple(glob for glob in rule.globs if not (glob.startswith("!") and "test" in glob))
    return included != rule.globs and is_about(replace(rule, globs=included), path, text)
