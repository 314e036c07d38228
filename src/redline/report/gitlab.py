"""The report in GitLab's Code Quality format."""

from typing import Any

from redline.cache import digest
from redline.findings import Report
from redline.i18n import tr, use_language
from redline.report.json import format_json

_SEVERITIES = {"critical": "critical", "warning": "major", "info": "info"}


def render(report: Report) -> str:
    with use_language(report.language):
        return format_json(_issues(report))


def _issues(report: Report) -> list[dict[str, Any]]:
    issues = [
        _issue(
            finding.rule,
            finding.message,
            finding.id,
            _SEVERITIES[finding.severity],
            finding.path,
            finding.line,
        )
        for finding in report.findings
    ]
    # The format has no status, and an empty list would read as clean.
    issues += [
        _issue(
            "review-incomplete",
            tr("Not reviewed: {reason}", reason=entry.reason),
            digest(entry.path),
            "blocker",
            entry.path,
            1,
        )
        for entry in report.coverage
        if entry.status == "failed"
    ]
    return issues


def _issue(
    name: str, description: str, fingerprint: str, severity: str, path: str, line: int
) -> dict[str, Any]:
    return {
        "check_name": name,
        "description": description,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    }
