"""What `redline rules list` and `show` tell about a rule."""

from collections import Counter, defaultdict
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.findings import Category, Severity
from redline.i18n import listed, tr, trn
from redline.llm.tokens import estimate_tokens
from redline.rules.rule import Priority, Rule, Trigger
from redline.rules.ruleset import RuleSet
from redline.rules.scope import why, why_not
from redline.rules.searching import can_judge
from redline.rules.ties.switching import all_clauses
from redline.rules.translation import in_current_language

_EVERYTHING = {"*", "**", "**/*"}
# Past this share of the window, little room is left for the code.
_CROWDED_SHARE = 0.25


class ListedClause(Struct, frozen=True):
    line: int
    text: str
    enforced_by: Literal["check", "check and model", "model", "pattern", "nothing"]
    checks: tuple[str, ...] = ()
    """The built-in rules that it switches on."""
    suggested: dict[str, str] = {}
    """Rules that are off and would check it, with their packs."""
    set_aside_as: str = ""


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
    asked_for_by: str = ""
    """The place of the clause that switches on a rule of an opt-in pack."""
    prose_clauses: list[ListedClause] = []
    """What becomes of each clause of a prose rule."""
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


def listed_clauses(rule: Rule, rules: RuleSet) -> list[ListedClause]:
    entries = []
    waiting = {each.id: each.pack or "" for each in rules.dormant if each.is_builtin}
    for clause in all_clauses(rule) if rule.is_prose and not rule.is_builtin else ():
        checks = tuple(
            tie.rule
            for tie in clause.ties
            if any(
                each.source.id == rule.id and each.clause == clause
                for each in rules.demands.get(tie.rule, ())
            )
        )
        suggested = {tie.rule: waiting[tie.rule] for tie in clause.ties if tie.rule in waiting}
        entry = ListedClause(
            clause.line, clause.text, "check and model" if checks else "model", checks, suggested
        )
        if clause.set_aside_as:
            entry = replace(entry, enforced_by="nothing", set_aside_as=clause.set_aside_as)
        elif clause in rule.enforced_clauses:
            entry = replace(entry, enforced_by="check")
        elif clause in rule.replaced_clauses:
            entry = replace(entry, enforced_by="pattern")
        entries.append(entry)
    return entries


def clause_summary(entries: list[Listed]) -> list[str]:
    """How the clauses of the team's prose are enforced, and which packs would help."""
    clauses = [clause for entry in entries for clause in entry.prose_clauses]
    count = Counter(clause.enforced_by for clause in clauses)
    if not clauses:
        return []
    lines = [
        tr(
            "{clauses} of prose: {exact} enforced exactly, {partly} checked in part and left to a model for "
            "the rest, {judged} needing a model, {set_aside} set aside as not about code",
            clauses=trn("{count} clause", "{count} clauses", len(clauses)),
            exact=count["check"] + count["pattern"],
            partly=count["check and model"],
            judged=count["model"],
            set_aside=count["nothing"],
        )
    ]
    by_pack: dict[str, set[str]] = defaultdict(set)
    for name, pack in (pair for clause in clauses for pair in clause.suggested.items()):
        by_pack[pack].add(name)
    return lines + [
        tr(
            "The pack `{pack}` would help, with {rules}. Its clauses have an exception or a limit, or their "
            "file does not always apply. Name the rules in `packs`, and narrow them with `[[overrides]]`.",
            pack=pack,
            rules=listed(sorted(names)),
        )
        for pack, names in sorted(by_pack.items())
    ]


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
    return tr(
        "warning: always-on rules take {tokens:,} tokens, {share:.0%} of the model's {window:,}-token "
        "window, so each file needs more questions. The largest: {rules}. "
        "Narrow them with `globs`, or turn clauses into patterns with `redline rules draft`.",
        tokens=tokens,
        share=tokens / window,
        window=window,
        rules=listed(entry.id for entry in largest),
    )


def _listed(rule: Rule, rules: RuleSet, target: Target | None) -> Listed:
    severity = rules.severity_set_for(rule.id, target.path if target else None)
    reason = _why_disabled(rule, rules, target)
    entry = Listed(
        id=rule.id,
        description=in_current_language(rule).description,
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
        enforced_by=_enforcer(rule),
        confirm=rule.confirm,
        has_fix=rule.fix is not None,
        clauses=len(rule.clauses),
        tokens=token_cost(rule),
        prose_clauses=listed_clauses(rule, rules),
        why=reason or "",
    )
    if rule.id in rules.on_demand and not reason:
        demand = rules.demand_for(rule.id, target.path, target.text) if target else rules.demands[rule.id][0]
        if demand is None:
            reason = tr("no clause asks for it in this file")
        else:
            entry.severity = severity or demand.severity
            entry.asked_for_by = f"{demand.source.path}:{demand.clause.line}"
    if target:
        reason = reason or why_not(rule, target.path, target.text)
        if reason is None and not can_judge(rule, target.path):
            reason = (
                tr("its check does not search this kind of file")
                if rule.check
                else tr("its pattern does not search this kind of file")
            )
        entry.applies, entry.why = reason is None, reason or why(rule)
    return entry


def _enforcer(rule: Rule) -> Literal["syntax", "check", "model"]:
    if rule.check or (rule.enforced_clauses and not rule.clauses):
        return "check"
    return "model" if rule.is_prose else "syntax"


def _why_disabled(rule: Rule, rules: RuleSet, target: Target | None) -> str | None:
    if rules.is_off(rule.id, target.path if target else None):
        return tr("the settings switch it off")
    if rule.enforced_clauses or not any(rule is dormant for dormant in rules.dormant):
        return None
    if rule.set_aside and not rule.clauses:
        return tr("none of its text is about code")
    if rule.replaced_clauses and not rule.clauses:
        return tr("patterns have replaced all its clauses")
    return tr("it waits for `--rule {name}`", name=rule.id if rule.trigger == "manual" else rule.pack)
