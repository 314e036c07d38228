"""The sentences that sum up a report: what was found, and who looked."""

from collections import Counter

from redline.findings import SEVERITIES, Report
from redline.review.stages import Judgement, Prepared
from redline.text import counted, some_of

_WAYS_OUT = "Name a model (--model, or REDLINE_MODEL), or pass --no-model to leave such rules out."


def summarise(
    report: Report, prepared: Prepared, judgement: Judgement | None, unjudged_rules: list[str]
) -> str:
    judges = _judges(prepared, judgement) if judgement else _only_checks(prepared, unjudged_rules)
    return f"{_tally(report, prepared.change.is_scan)} {judges}"


def _tally(report: Report, is_scan: bool) -> str:
    if not report.coverage:
        return f"Nothing to review: {'there is no file' if is_scan else 'no file has changed'}."
    severities = Counter(finding.severity for finding in report.findings)
    levels = ", ".join(f"{severities[level]} {level}" for level in SEVERITIES if severities[level])
    findings = f"{counted(len(report.findings), 'finding')} ({levels})" if levels else "No findings"
    statuses = Counter(entry.status for entry in report.coverage)
    files = f"{counted(statuses['reviewed'], 'file')} reviewed"
    files += "".join(f", {statuses[status]} {status}" for status in ("skipped", "failed") if statuses[status])
    suppressed = f", {report.suppressed.total} suppressed" if report.suppressed.total else ""
    if report.status == "incomplete":
        return f"Incomplete: {files}. {findings} so far{suppressed}."
    return f"{findings}{suppressed}; {files}."


def _judges(prepared: Prepared, judgement: Judgement) -> str:
    asked_about = {file.path for file in prepared.files if file.change.hunks}
    if asked_about and asked_about <= judgement.failures.keys() and not judgement.findings:
        return f"The checks ran, but {judgement.judge} finished no file."
    return f"Judged by the checks and {judgement.judge}."


def _only_checks(prepared: Prepared, unjudged_rules: list[str]) -> str:
    only_checks = "Only the checks ran, with no model"
    if not unjudged_rules:
        return f"{only_checks}."
    left_out = f"{only_checks}; not judged: {some_of(unjudged_rules)}."
    return left_out if prepared.request.no_model else f"{left_out} {_WAYS_OUT}"
