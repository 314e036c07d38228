"""The rules in force for one review."""

from functools import cached_property
from typing import Literal

from ahocorasick_rs import BytesAhoCorasick
from msgspec import Struct
from msgspec.structs import replace

from redline import globs
from redline.config.repository import Override
from redline.findings import Severity
from redline.rules.rule import Rule
from redline.rules.scope import may_apply, why_not

_Group = tuple[Rule, list[tuple[int, tuple[str, ...]]]]
"""Rules about the same paths: one that stands for all, and the position and the `contains` of each."""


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

    def for_file(self, path: str, text: str, is_test: bool = True) -> list[Rule]:
        """The rules that apply to this file. Built-in rules exclude tests by path, unless it is not one."""
        extension = path.rpartition("/")[2].rpartition(".")[2]
        if extension not in self._by_extension:
            self._by_extension[extension] = [each for each in self._groups if may_apply(each[0], extension)]
        held = self._wanted_texts_in(text)
        positions = []
        for sample, members in self._by_extension[extension]:
            if _is_about(sample, path, "", is_test):
                positions += [at for at, wanted in members if not wanted or not held.isdisjoint(wanted)]
        in_scope = [self.rules[at] for at in sorted(positions)]
        return [rule for rule in in_scope if not self.is_off(rule.id, path)] if self.overrides else in_scope

    def applies(self, rule: Rule, path: str, text: str, is_test: bool) -> bool:
        """Whether `for_file` gives this rule."""
        return _is_about(rule, path, text, is_test) and not self.is_off(rule.id, path)

    def severity_set_for(self, rule_id: str, path: str | None) -> Severity | None:
        """The severity that the settings impose here, which wins over a clause's or a hit's own."""
        setting = self._setting(rule_id, path)
        return None if setting == "off" else setting

    def is_off(self, rule_id: str, path: str | None) -> bool:
        """Whether the settings switch the rule off for this path; without one, for every path."""
        return self._setting(rule_id, path) == "off"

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


def _is_about(rule: Rule, path: str, text: str, is_test: bool) -> bool:
    if not why_not(rule, path, text):
        return True
    if is_test or not rule.is_builtin:
        return False
    included = tuple(glob for glob in rule.globs if not glob.startswith("!"))
    return included != rule.globs and not why_not(replace(rule, globs=included), path, text)
