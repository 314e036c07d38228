"""The three scores of a complete review. docs/findings.md gives the same formulas."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, prod

from redline.findings import Finding, Scores, Severity

_QUALITY_LOST: dict[Severity, float] = {"critical": 3, "warning": 1, "info": 0.25}
_RISK: dict[Severity, float] = {"critical": 0.5, "warning": 0.1, "info": 0.01}
_WARNINGS_FOR_HIGH_CONCERN = 3


def score(findings: Sequence[Finding]) -> Scores:
    quality = max(1, 10 - ceil(sum(_QUALITY_LOST[finding.severity] for finding in findings)))
    risk = round(100 * (1 - prod(1 - _RISK[finding.severity] for finding in findings)))
    slow = Counter(finding.severity for finding in findings if finding.category == "performance")
    if slow["critical"] or slow["warning"] >= _WARNINGS_FOR_HIGH_CONCERN:
        return Scores(quality, risk, "high")
    return Scores(quality, risk, "medium" if slow["warning"] else "low")
