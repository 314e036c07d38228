"""The sentences that sum up a report: what was found, and who looked."""

from collections import Counter

from redline.findings import Report
from redline.i18n import sentences, tr, translated, trn
from redline.report.words import (
    clauses,
    severity_counts,
)
from redline.review.coverage import Covered
from redline.review.stages import Judgement, Prepared
from redline.rules.dialects import is_for_another_assistant
from redline.text import some_of

_LANGUAGES_NAMED = 6


def summarise(report: Report, prepared: Prepared, judgement: Judgement | None, covered: Covered) -> str:
    parts = [
        _tally(report, prepared.change.is_scan),
        _judges(prepared, judgement) if judgement else _only_checks(covered),
    ]
    if covered.unanalysed_languages:
        languages = some_of(list(map(translated, covered.unanalysed_languages)), _LANGUAGES_NAMED)
        parts.append(tr("No analysis exists for {languages}.", languages=languages))
    return sentences(parts)


def _tally(report: Report, is_scan: bool) -> str:
    if not report.coverage and is_scan:
        return tr("Nothing to review: there is no file.")
    if not report.coverage:
        return tr("Nothing to review: no file has changed.")
    findings = tr("No findings")
    if levels := severity_counts(report.findings):
        count = len(report.findings)
        findings = trn("{count} finding ({levels})", "{count} findings ({levels})", count, levels=levels)
    statuses = Counter(entry.status for entry in report.coverage)
    files = [trn("{count} file reviewed", "{count} files reviewed", statuses["reviewed"])]
    files += [tr("{count} skipped", count=statuses["skipped"])] if statuses["skipped"] else []
    files += [tr("{count} failed", count=statuses["failed"])] if statuses["failed"] else []
    suppressed = tr(", {count} suppressed", count=report.suppressed.total) if report.suppressed.total else ""
    values = {"findings": findings, "suppressed": suppressed, "files": clauses(files)}
    if report.status == "incomplete":
        return tr("Incomplete: {files}. {findings} so far{suppressed}.", **values)
    return tr("{findings}{suppressed}; {files}.", **values)


def _judges(prepared: Prepared, judgement: Judgement) -> str:
    asked_about = {file.path for file in prepared.files if file.change.hunks}
    if asked_about and asked_about <= judgement.failures.keys() and not judgement.findings:
        return tr("The checks ran, but {judge} finished no file.", judge=judgement.judge)
    return tr("Judged by the checks and {judge}.", judge=judgement.judge)


def _only_checks(covered: Covered) -> str:
    names = [rule.path if is_for_another_assistant(rule.dialect) else rule.id for rule in covered.unjudged]
    sentence = tr("Only the checks ran, with no model.")
    if names:
        left_out = some_of(list(dict.fromkeys(names)))
        sentence = tr("Only the checks ran, with no model; not judged: {rules}.", rules=left_out)
    ways_out = tr("Name a model (--model, or REDLINE_MODEL), or pass --no-model to do without.")
    return sentences([sentence, ways_out]) if covered.lacks_model else sentence
