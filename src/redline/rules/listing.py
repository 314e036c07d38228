"""What `redline rules list` and `show` tell about a rule."""

from typing import Literal

from msgspec import Struct

from redline.findings import Category, Severity
from redline.llm.tokens import estimate_tokens
from redline.rules.matching import pattern_for
from redline.rules.rule import Priority, Rule, Trigger
from redline.rules.ruleset import RuleSet
from redline.rules.scope import why, why_not

_EVERYTHING = {"*", "**", "**/*"}
# Past this share of the window, little room is left for the code.
_CROWDED_SHARE = 0.25


class Listed(Struct, kw_only=True):
    id: str
    description: str
    path: str
    source: Literal["built-in", "installed", "repository"]
    pack: str | None
    dialect: str
    enabled: bool
    trigger: Trigger
    globs: tuple[str, ...]
    contains: tuple[str, ...]
    languages: tuple[str, ...]
    severity: Severity
    priority: Priority
    category: Category
    cwe: tuple[int, ...]
    enforced_by: Literal["syntax", "check", "model"]
    confirm: bool
    """A model judges each hit of the syntax or the check."""
    has_fix: bool
    clauses: int
    tokens: int
    """What the rule adds to a model's prompts."""
    applies: bool | None = None
    """To the path that was asked about."""
    why: str = ""


class Target(Struct, frozen=True):
    """A file that somebody asks about. It need not exist."""

    path: str
    text: str


def list_rules(rules: RuleSet, target: Target | None = None) -> list[Listed]:
    """The team's rules, then the built-in ones, each in order of priority."""
    entries = [_listed(rule, rules, target) for rule in (*rules.rules, *rules.dormant)]
    return sorted(entries, key=lambda entry: entry.source == "built-in")


def token_cost(rule: Rule) -> int:
    if not rule.is_prose:
        return estimate_tokens(rule.prose) if rule.confirm else 0
    headings = {clause.heading for clause in rule.clauses}
    return sum(map(estimate_tokens, [*headings, *(clause.text for clause in rule.clauses)]))


def crowding_warning(entries: list[Listed], window: int) -> str | None:
    always_on = [
        entry
        for entry in entries
        if entry.enabled and entry.enforced_by == "model" and not (entry.contains or entry.languages)
        if not entry.globs or _EVERYTHING.intersection(entry.globs)
    ]
    tokens = sum(entry.tokens for entry in always_on)
    if tokens <= window * _CROWDED_SHARE:
        return None
    largest = sorted(always_on, key=lambda entry: entry.tokens, reverse=True)[:3]
    return (
        f"warning: always-on rules take {tokens:,} tokens, {tokens / window:.0%} of the model's "
        f"{window:,}-token window, so each file needs more questions. "
        f"The largest: {', '.join(entry.id for entry in largest)}. "
        "Narrow them with `globs`, or turn clauses into patterns with `redline rules draft`."
    )


def _listed(rule: Rule, rules: RuleSet, target: Target | None) -> Listed:
    severity = rules.severity_set_for(rule.id, target.path if target else None)
    reason = _why_disabled(rule, rules, target)
    entry = Listed(
        id=rule.id,
        description=rule.description,
        path=rule.path,
        source="built-in" if rule.is_builtin else "installed" if rule.pack else "repository",
        pack=rule.pack,
        dialect=rule.dialect,
        enabled=reason is None,
        trigger=rule.trigger,
        globs=rule.globs,
        contains=rule.contains,
        languages=rule.languages,
        severity=severity or rule.severity,
        priority=rule.priority,
        category=rule.category,
        cwe=rule.cwe,
        enforced_by="model" if rule.is_prose else "check" if rule.check else "syntax",
        confirm=rule.confirm,
        has_fix=rule.fix is not None,
        clauses=len(rule.clauses),
        tokens=token_cost(rule),
        why=reason or "",
    )
    if target:
        reason = reason or why_not(rule, target.path, target.text)
        if reason is None and rule.has_pattern and not pattern_for(rule, target.path):
            reason = "its pattern does not search this kind of file"
        entry.applies, entry.why = reason is None, reason or why(rule)
    return entry


def _why_disabled(rule: Rule, rules: RuleSet, target: Target | None) -> str | None:
    if rules.is_off(rule.id, target.path if target else None):
        return "the settings switch it off"
    if not any(rule is dormant for dormant in rules.dormant):
        return None
    if rule.replaced_clauses and not rule.clauses:
        return "patterns have replaced all its clauses"
    return f"it waits for `--rule {rule.id if rule.trigger == 'manual' else rule.pack}`"
