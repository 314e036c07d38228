"""How grave a check's finding is, given the team's clauses and the other findings."""

import re

from msgspec.structs import replace

from redline.findings import SEVERITIES, Finding, Hit, Severity
from redline.review.stages import Prepared
from redline.rules.rule import Rule
from redline.rules.ruleset import TiedClause

_TEST_HELPER = re.compile(r"(?:^|/)(?:testutils?|(?:tests?|e2e)/fixtures)/")
_ABOUT_NEW_CODE = re.compile(
    r"\b[Nn]ew(?:ly)?(?: [\w/-]+){0,3}? "
    r"(?:code|files|classes|methods|functions|components|tables|modules|endpoints)\b"
    r"|新(?:增|建|写|加|代码)"
)


def severity_of(prepared: Prepared, rule: Rule, hit: Hit, demand: TiedClause | None) -> Severity:
    """A clause never makes a fault less grave than it is without it, nor a doubtful hit certain."""
    # A helper for tests may be imported by production code, and still serves only tests.
    is_minor = not demand and rule.options.get("matters_in_production")
    if is_minor and (prepared.index.is_auxiliary(hit.path) or _TEST_HELPER.search(hit.path)):
        return "info"
    if hit.severity or not demand:
        return hit.severity or rule.severity
    if rule.id not in prepared.rules.on_demand:
        return min(rule.severity, demand.severity, key=SEVERITIES.index)
    is_exempt = prepared.change.is_scan and _ABOUT_NEW_CODE.search(demand.clause.text)
    return "info" if is_exempt else demand.severity


def one_for_each_cause(prepared: Prepared, findings: list[Finding]) -> list[Finding]:
    """Where one check of the data would protect all its uses in a file, only the first keeps its severity.

    It follows suppression, so that accepting one use does not make light of the others.
    """
    rules = {rule.id for rule in prepared.rules.rules if rule.options.get("checked_at_source")}
    firsts: dict[tuple[str, str, int, str], Finding] = {}
    graded = []
    for each in findings:
        is_open = each.rule in rules and not prepared.rules.severity_set_for(each.rule, each.path)
        if is_open and each.is_flow and each.evidence:
            source = each.evidence[0]
            first = firsts.setdefault((each.rule, source.path, source.line, each.evidence[-1].path), each)
            graded.append(each if first is each else replace(each, severity="info"))
        else:
            graded.append(each)
    return sorted(graded, key=lambda finding: SEVERITIES.index(finding.severity))
