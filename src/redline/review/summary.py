"""The sentences that sum up a report: what was found, and who looked."""

from collections import Counter

from redline.findings import SEVERITIES, Report
from redline.review.coverage import Covered
from redline.review.stages import Judgement, Prepared
from redline.rules.dialects import is_for_another_assistant
from redline.text import counted, some_of

_WAYS_OUT = "Name a model (--model, or REDLINE_MODEL), or pass --no-model to do without."
_LANGUAGES_NAMED = 6


def summarise(report: Report, prepared: Prepared, judgement: Judgement | None, covered: Covered) -> str:
    sentences = [
        _tally(report, prepared.change.is_scan),
        _judges(prepared, judgement) if judgement else _only_checks(covered),
    ]
    if covered.unanalysed_languages:
        sentences.append(f"No analysis exists for {some_of(covered.unanalysed_languages, _LANGUAGES_NAMED)}.")
    return " ".join(sentences)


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


def _only_checks(covered: Covered) -> str:
    names = [rule.path if is_for_another_assistant(rule.dialect) else rule.id for rule in covered.unjudged]
    left_out = f"; not judged: {some_of(list(dict.fromkeys(names)))}" if names else ""
    sentence = f"Only the checks ran, with no model{left_out}."
    return f"{sentence} {_WAYS_OUT}" if covered.lacks_model else sentence
