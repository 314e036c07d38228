"""Gathering the rules in force."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from redline import globs
from redline.cache import Cache
from redline.config.repository import SETTINGS_PATH, Override, RepositorySettings
from redline.errors import RedlineError, did_you_mean
from redline.findings import Category
from redline.git.snapshot import Snapshot
from redline.i18n import tr
from redline.rules.builtin import builtin_packs, builtin_text, with_limit
from redline.rules.dialects import (
    find_rule_files,
    misnamed_rule_files,
    rule_file_at,
    unreachable_rule_directories,
)
from redline.rules.rule import ARCHITECTURE_CHECK, Priority, Rule
from redline.rules.ruleset import RuleSet, TiedClause
from redline.rules.ties.switching import with_tied_rules
from redline.text import DEFAULT_ENCODINGS, Document, line_at


def load_rules(
    policy: Snapshot,
    settings: RepositorySettings,
    known_checks: Collection[str],
    selected: Sequence[str] = (),
    cache_directory: Path | None = None,
    extra: Sequence[Rule] = (),
    lists_dormant: bool = True,
    is_scan: bool = False,
) -> RuleSet:
    """The built-in and the team's rules. `selected` names the manual rules and packs to switch on.

    `extra` rules, such as a skill's, come first and take the place of others with their ids. Without
    `lists_dormant`, an opt-in rule that nothing can switch on has only its id. In a scan, a clause about new
    code switches nothing on.
    """
    cache = Cache(cache_directory, "rules")
    team: list[Rule] = []
    notes: list[str] = []
    unreadable = unreachable_rule_directories(policy)
    # A rule file inside an excluded directory, such as a test's fixture, governs nothing.
    files = [
        file
        for file in find_rule_files(policy)
        if not (file.directory and globs.matches(f"{file.directory}x", settings.exclude))
    ]
    packs = builtin_packs(
        cache, reads_opt_in=lists_dormant or bool(files or extra or selected or settings.packs)
    )
    builtin = {rule.id: rule for pack in packs for rule in pack.rules}
    if files:
        from redline.rules.team import TeamRules

        reader = TeamRules(policy, known_checks, cache)
        team, notes = reader.read(files, builtin), reader.notes
        unreadable |= reader.unreadable
    notes += [
        tr("Skipped {path}: the name of a rule file ends in `.md`", path=path)
        for path in misnamed_rule_files(policy)
    ]
    team_ids = {rule.id for rule in team}
    rules = team + [rule for rule in builtin.values() if rule.id not in team_ids]
    rules = [_without_replaced_clauses(rule, team) for rule in rules]
    rules.sort(key=lambda rule: get_args(Priority).index(rule.priority))

    names = {rule.id for rule in rules} | {rule.pack for rule in [*rules, *builtin.values()] if rule.pack}
    for name in selected:
        if name not in names:
            raise RedlineError(_unknown(name, names))
    _check_names_in_settings(policy, settings.packs, names)
    switched_on = {*selected, *settings.packs}
    waiting = {pack.name for pack in packs if pack.opt_in} - switched_on

    def is_active(rule: Rule) -> bool:
        is_dormant = rule.trigger == "manual" or (rule.is_builtin and rule.pack in waiting)
        has_demands = bool(rule.clauses) or not rule.is_prose
        return has_demands and (rule.id in switched_on or not is_dormant)

    for rule in team:
        if rule.check == ARCHITECTURE_CHECK and is_active(rule):
            from redline.rules.validation import validate_layers

            validate_layers(rule, rule_document(rule, policy).text, policy)
    taken = {rule.id for rule in extra}
    in_force = RuleSet(
        rules=(*extra, *(rule for rule in rules if is_active(rule) and rule.id not in taken)),
        notes=tuple(dict.fromkeys(notes)),
        unreadable=unreadable,
        dormant=tuple(rule for rule in rules if not is_active(rule) and rule.id not in taken),
        overrides=_overrides(policy, settings, rules, names),
    )
    tied = with_tied_rules(in_force, switched_on, is_scan)
    return replace(tied, rules=tuple(_limited(rule, tied.demands.get(rule.id), cache) for rule in tied.rules))


def _limited(rule: Rule, demands: list[TiedClause] | None, cache: Cache) -> Rule:
    """Where clauses name different numbers, the highest reports nothing that one of them allows."""
    if not demands or "max" not in rule.options:
        return rule
    limit = max(each.limit or rule.options["max"] for each in demands)
    return rule if limit == rule.options["max"] else with_limit(rule, limit, cache)


def is_policy_path(path: str) -> bool:
    """Whether a file at this path would hold rules or repository settings."""
    return path.startswith(".redline/") or rule_file_at(path) is not None


def rule_document(rule: Rule, policy: Snapshot) -> Document:
    """The whole of a rule's file, examples included. Secrets are not masked."""
    if rule.is_builtin:
        return Document(builtin_text(rule.path))
    return Snapshot(policy.entries, policy.encodings + DEFAULT_ENCODINGS).document(rule.path) or Document("")


def _without_replaced_clauses(rule: Rule, team: list[Rule]) -> Rule:
    """A clause that is reworded no longer equals its replacement's, and so goes back to the model."""
    texts = {clause.text for other in team if other.replaces == rule.id for clause in other.clauses}
    if not texts or not rule.is_prose:
        return rule
    kept = tuple(clause for clause in rule.clauses if clause.text not in texts)
    replaced = tuple(clause for clause in rule.clauses if clause.text in texts)
    return replace(rule, clauses=kept, replaced_clauses=replaced)


def _overrides(
    policy: Snapshot, settings: RepositorySettings, rules: list[Rule], names: set[str]
) -> tuple[Override, ...]:
    ids = {rule.id for rule in rules}
    # What is said of one rule wins over what is said of its pack.
    general = sorted(settings.severity.items(), key=lambda entry: (entry[0] != "*", entry[0] in ids))
    stated = [Override(rules=(name,), severity=severity) for name, severity in general]
    overrides = []
    for override in [*stated, *settings.overrides]:
        # The model's findings that break no team rule go by their category.
        _check_names_in_settings(policy, override.rules, {*names, *get_args(Category), "*"})
        members = [rule.id for rule in rules if rule.pack in override.rules and rule.pack not in ids]
        overrides.append(replace(override, rules=(*override.rules, *members)))
    return tuple(overrides)


def _check_names_in_settings(policy: Snapshot, used: Sequence[str], names: set[str]) -> None:
    for name in used:
        if name not in names:
            text = policy.text(SETTINGS_PATH) or ""
            mention = re.search(rf"(?m)^[^#\n]*(?<![\w-]){re.escape(name)}(?![\w-])", text)
            raise RedlineError(_unknown(name, names), SETTINGS_PATH, mention and line_at(text, mention.end()))


def _unknown(name: str, names: set[str]) -> str:
    hint = did_you_mean(name, names) or " `redline rules list` shows them all."
    return f"there is no rule or pack `{name}`.{hint}"
