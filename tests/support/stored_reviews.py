"""Reviews that are put straight into a team server's records."""

from redline.cache import digest
from redline.findings import Finding, Report, RuleOutcome
from redline.report.diff import Diff
from redline.server.principal import PERMISSIONS, Principal


def member(user="ann", tenant="shop", repositories=("*",)):
    return Principal(
        tenant=tenant,
        user=user,
        role="admin",
        tools=("*",),
        repositories=repositories,
        permissions=PERMISSIONS,
    )


def finding_of(rule, path="a.py", severity="warning"):
    place = {"path": path, "line": 1, "end_line": 1}
    kind = {"rule": rule, "severity": severity, "category": "bug", "source": "check"}
    return Finding(id=digest(rule, path)[:12], message=f"Breaks {rule}", **place, **kind)


def store_review(services, review_id, findings=(), repository="store", passed=(), tenant="shop", **names):
    rules = [RuleOutcome(rule, f"About {rule}", "warning", "bug", (), "passed") for rule in passed]
    report = Report(status="complete", summary="", title=review_id, findings=list(findings), rules=rules)
    services.reviews.save(member(tenant=tenant), review_id, repository, report, Diff(), **names)
