"""How grave a check's finding is, given the team's clauses and the other findings."""

import re

from msgspec.structs import replace

from redline.checks.unused_java import is_in_unused_helper
from redline.findings import SEVERITIES, Finding, Hit, Severity
from redline.review.stages import Prepared
from redline.rules.rule import Rule
from redline.rules.ruleset import TiedClause

_TEST_HELPER = re.compile(r"(?:^|/)(?:testutils?|(?:tests?|e2e)/fixtures)/")


def severity_of(prepared: Prepared, rule: Rule, hit: Hit, demand: TiedClause | None) -> Severity:
    """A clause never makes a fault less grave than it is without it, nor a doubtful hit certain."""
    # A helper for tests may be imported by production code, and still serves only tests.
    is_minor = not demand and rule.options.get("matters_in_production")
    if is_minor and (prepared.index.is_auxiliary(hit.path) or _TEST_HELPER.search(hit.path)):
        return "info"
    is_old = not demand and not (prepared.program and prepared.program.other)
    if is_old and (hit.is_minor_if_old or _never_runs(prepared, rule, hit)):
        return "info"
    if hit.severity or not demand:
        return hit.severity or rule.severity
    if rule.id in prepared.rules.on_demand:
        return demand.severity
    return min(rule.severity, demand.severity, key=SEVERITIES.index)


def _never_runs(prepared: Prepared, rule: Rule, hit: Hit) -> bool:
    # What the compiler refuses breaks the build, called or not.
    needs_running = rule.category == "bug" and rule.check != "names"
    return needs_running and is_in_unused_helper(prepared.index, hit.path, hit.line)


def one_for_each_cause(prepared: Prepared, findings: list[Finding]) -> list[Finding]:
    """Where one check of the data would protect all its uses, only the first keeps its severity.

    It follows suppression, so that accepting one use does not make light of the others.
    """
    rules = {rule.id for rule in prepared.rules.rules if rule.options.get("checked_at_source")}
    firsts: dict[tuple[str, str, int], Finding] = {}
    graded = []
    for each in findings:
        is_open = each.rule in rules and not prepared.rules.severity_set_for(each.rule, each.path)
        if is_open and each.is_flow and each.evidence:
            source = each.evidence[0]
            first = firsts.setdefault((each.rule, source.path, source.line), each)
            graded.append(each if first is each else replace(each, severity="info"))
        else:
            graded.append(each)
    return sorted(graded, key=lambda finding: SEVERITIES.index(finding.severity))
