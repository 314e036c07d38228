"""The report as SARIF 2.1.0."""

from typing import Any
from urllib.parse import quote

from msgspec import structs

from redline import __version__
from redline.cache import digest
from redline.findings import Coverage, Evidence, Finding, Report, RuleOutcome
from redline.i18n import tr, translatable, translated, use_language
from redline.report.json import format_json
from redline.report.overview import overview_lines
from redline.report.words import (
    labelled,
)
from redline.text import shortened

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"critical": "error", "warning": "warning", "info": "note"}
_SECURITY_SEVERITIES = {"critical": "9.0", "warning": "5.0", "info": "2.0"}
# GitHub's limits.
_MAX_DESCRIPTION = 1024
_MAX_TAGS = 20
_INCOMPLETE = "review-incomplete"
_HELP_BY_SOURCE = {
    "model": translatable("A model found this by reading the change. The message gives its reason."),
    "check": translatable("This comes from another tool or from a test run. The message gives the reason."),
}


def render(report: Report) -> str:
    with use_language(report.language):
        return format_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [_run(report)]})


def _run(report: Report) -> dict[str, Any]:
    # GitHub refuses a run that is not successful, and with it every finding. So a failed file is a result.
    failed = [entry for entry in report.coverage if entry.status == "failed"]
    findings = [*map(_as_finding, failed), *report.findings]
    named = [rule for rule in report.rules if not rule.is_only_counted]
    rules = _rules([*named, *([_incomplete_rule()] if failed else [])], findings)
    positions = {rule_id: position for position, rule_id in enumerate(rules)}
    driver = {"name": "Redline", "version": __version__, "rules": [_rule(rule) for rule in rules.values()]}
    invocation = {
        "executionSuccessful": report.status == "complete" or bool(failed),
        "toolExecutionNotifications": _notifications(report),
    }
    return {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(finding, positions[finding.rule]) for finding in findings],
        "properties": {
            "status": report.status,
            "summary": report.summary,
            "scores": report.scores,
            "overview": overview_lines(report.overview),
        },
    }


def _incomplete_rule() -> RuleOutcome:
    advice = tr(
        "Remove the cause that the message names, and review again. Until then, faults in this file may go "
        "unreported, and its earlier alerts may be shown as fixed."
    )
    description = tr("A file could not be reviewed")
    return RuleOutcome(_INCOMPLETE, description, "critical", "quality", (), "broken", advice)


def _as_finding(failed: Coverage) -> Finding:
    return Finding(
        id=digest(failed.path),
        rule=_INCOMPLETE,
        severity="critical",
        category="quality",
        source="check",
        path=failed.path,
        line=1,
        end_line=1,
        message=tr("Not reviewed: {reason}", reason=failed.reason),
    )


def _rules(applied: list[RuleOutcome], findings: list[Finding]) -> dict[str, RuleOutcome]:
    """The rules that applied, and those that findings name without a rule file behind them."""
    rules = {rule.id: rule for rule in applied}
    for finding in findings:
        name, origin = finding.rule, translated(_HELP_BY_SOURCE[finding.source])
        rule = rules.get(name) or RuleOutcome(
            name, name, finding.severity, finding.category, (), "broken", origin
        )
        rules[name] = structs.replace(rule, cwe=tuple(dict.fromkeys(rule.cwe + finding.cwe)))
    return rules


def _rule(rule: RuleOutcome) -> dict[str, Any]:
    tags = [rule.category, *(f"external/cwe/cwe-{number}" for number in rule.cwe)]
    properties: dict[str, Any] = {"tags": tags[:_MAX_TAGS]}
    if rule.category == "security":
        properties["security-severity"] = _SECURITY_SEVERITIES[rule.severity]
    description = rule.description or rule.id
    help_text = rule.help or description
    opening = next((part for part in help_text.split("\n\n") if _is_paragraph(part)), description)
    return {
        "id": rule.id,
        "shortDescription": {"text": shortened(description, _MAX_DESCRIPTION)},
        "fullDescription": {"text": shortened(" ".join(opening.split()), _MAX_DESCRIPTION)},
        "help": {"text": help_text, "markdown": help_text},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": properties,
    }


def _is_paragraph(block: str) -> bool:
    return bool(block.strip()) and not block.lstrip().startswith(("#", "```"))


def _notifications(report: Report) -> list[dict[str, Any]]:
    notifications: list[dict[str, Any]] = [
        {
            "level": "error" if entry.status == "failed" else "note",
            "message": _message(labelled(translated(entry.status), entry.reason)),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(entry.path)}}],
        }
        for entry in report.coverage
        if entry.reason
    ]
    return notifications + [{"level": "note", "message": _message(note)} for note in report.notes]


def _result(finding: Finding, rule_position: int) -> dict[str, Any]:
    location = _location(
        finding.path, finding.line, finding.end_line, "" if finding.removed_line else finding.code
    )
    related = [_step(step) for step in finding.evidence]
    sink = finding.evidence[-1] if finding.is_flow and finding.evidence else None
    if sink and (sink.path != finding.path or not finding.line <= sink.line <= finding.end_line):
        related = [location | {"message": _message(tr("the change that opens this flow"))}]
        location = _location(sink.path, sink.line, sink.line, sink.code)
    elif sink:
        related = []
    if clause := finding.clause:
        related.append(_step(Evidence(clause.path, clause.line, clause.text)))
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule_position,
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message),
        "locations": [location],
        "partialFingerprints": {"redline/v1": finding.id},
        "properties": {
            "source": finding.source,
            "suggestion": finding.suggestion,
            "advisory": finding.advisory,
        },
    }
    if related:
        result["relatedLocations"] = [{"id": number, **place} for number, place in enumerate(related, 1)]
    if finding.evidence:
        steps = [{"location": _step(step)} for step in finding.evidence]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if finding.replacement is not None:
        result["fixes"] = [_fix(finding, finding.replacement)]
    return result


def _fix(finding: Finding, replacement: str) -> dict[str, Any]:
    edit = {
        "deletedRegion": {"startLine": finding.line, "endLine": finding.end_line},
        "insertedContent": {"text": replacement},
    }
    return {"artifactChanges": [{"artifactLocation": _artifact(finding.path), "replacements": [edit]}]}


def _step(step: Evidence) -> dict[str, Any]:
    return _location(step.path, step.line, step.line, step.code) | {"message": _message(step.note)}


def _location(path: str, line: int, end_line: int, code: str) -> dict[str, Any]:
    region: dict[str, Any] = {"startLine": line, "endLine": end_line}
    if code:
        region["snippet"] = {"text": code}
    return {"physicalLocation": {"artifactLocation": _artifact(path), "region": region}}


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(path), "uriBaseId": "%SRCROOT%"}


def _message(text: str) -> dict[str, str]:
    # SARIF reads `[text](target)` in a message as a link.
    return {"text": text.replace("](", "] (")}
