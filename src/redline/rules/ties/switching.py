"""Switching on the built-in rules that the team's clauses are tied to."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from redline.rules.rule import Clause, Rule
from redline.rules.ruleset import RuleSet, TiedClause


def with_tied_rules(rules: RuleSet, named: Collection[str], is_scan: bool) -> RuleSet:
    """`named` are the rules that the user chose. Otherwise a model decides where a description fits."""
    available = {
        rule.id: rule
        for rule in (*rules.rules, *rules.dormant)
        if rule.is_builtin and not _is_off(rules, rule.id)
    }
    demands: dict[str, list[TiedClause]] = defaultdict(list)
    active: list[Rule] = []
    finished: list[Rule] = []
    for rule in rules.rules:
        has_scope = rule.trigger != "description" or rule.id in named
        if not has_scope or not any(clause.ties for clause in rule.clauses) or _is_off(rules, rule.id):
            active.append(rule)
            continue
        for clause in rule.clauses:
            for tie in clause.ties:
                if tie.rule in available and not tie.has_exception and not (is_scan and tie.is_for_new_code):
                    usual = (rule if rule.states_severity else available[tie.rule]).severity
                    demands[tie.rule].append(
                        TiedClause(rule, clause, tie.globs, clause.severity or usual, tie.limit)
                    )
        enforced = tuple(clause for clause in rule.clauses if _is_enforced(clause, available))
        left = tuple(clause for clause in rule.clauses if clause not in enforced)
        (active if left else finished).append(replace(rule, clauses=left, enforced_clauses=enforced))
    woken = [rule for rule in rules.dormant if rule.id in demands]
    return replace(
        rules,
        rules=(*active, *woken),
        dormant=(*finished, *(rule for rule in rules.dormant if rule.id not in demands)),
        demands=dict(demands),
        on_demand=frozenset(rule.id for rule in woken),
    )


def _is_off(rules: RuleSet, rule_id: str) -> bool:
    return bool(rules.overrides) and rules.is_off(rule_id, None)


def _is_enforced(clause: Clause, available: Collection[str]) -> bool:
    return clause.is_covered and all(tie.rule in available for tie in clause.ties)


def all_clauses(rule: Rule) -> list[Clause]:
    """Those for the model, for checks and for nobody, in the order of the file."""
    clauses = (*rule.clauses, *rule.enforced_clauses, *rule.replaced_clauses, *rule.set_aside)
    return sorted(clauses, key=lambda clause: clause.line)
