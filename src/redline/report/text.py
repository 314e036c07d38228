"""The report for a terminal, in the manner of a compiler."""

from collections import Counter
from collections.abc import Iterator

from rich.cells import cell_len

from redline.findings import Evidence, Finding, Report
from redline.i18n import listed, tr, translated, use_language
from redline.report.overview import overview_lines
from redline.report.words import (
    caveats,
    clauses,
    labelled,
    model_calls,
)
from redline.text import printable, some_of

_STYLES = {
    "critical": "1;31",
    "warning": "1;33",
    "info": "1;36",
    "margin": "1;34",
    "strong": "1",
    "faint": "2",
    "added": "32",
}
_FAILED_FILES_NAMED = 10
_SHOWN_IN_FULL = 10


def render(report: Report, use_colour: bool = False) -> str:
    writer = _Writer(use_colour)
    with use_language(report.language):
        lines = overview_lines(report.overview)
        blocks = [writer.overview(lines)] if lines else []
        counts: Counter[tuple[str, str]] = Counter()
        further = []
        for finding in report.findings:
            counts[finding.rule, finding.severity] += 1
            is_routine = finding.severity == "info" or (finding.clause and finding.source == "check")
            if is_routine and counts[finding.rule, finding.severity] > _SHOWN_IN_FULL:
                further.append(finding)
            else:
                blocks.append(writer.finding(finding))
        blocks += [map(writer.line, further)] if further else []
        blocks.append(writer.closing(report))
        return "\n\n".join("\n".join(block) for block in blocks) + "\n"


class _Writer:
    def __init__(self, use_colour: bool) -> None:
        self._use_colour = use_colour

    def overview(self, lines: list[str]) -> Iterator[str]:
        yield self._paint(tr("Overview"), "strong")
        yield from (f"- {_one_line(line)}" for line in lines)

    def finding(self, finding: Finding) -> Iterator[str]:
        width = len(str(max(finding.end_line, finding.removed_line or 0)))
        margin = " " * width
        yield labelled(self._heading(finding), self._paint(_one_line(finding.message), "strong"))
        yield f"{margin}{self._paint('-->', 'margin')} {_one_line(finding.path)}:{finding.line}"
        if finding.code:
            yield from self._source(finding, width)
        for number, step in enumerate(finding.evidence, 1):
            yield from self._step(step, number, margin)
        if clause := finding.clause:
            place = f"{clause.path}:{clause.line}"
            yield self._remark(margin, tr("rule"), tr('"{text}" ({place})', text=clause.text, place=place))
        if finding.suggestion:
            yield self._remark(margin, tr("help"), finding.suggestion)
        if finding.replacement is not None:
            yield self._remark(
                margin, tr("fix"), "" if finding.replacement.strip() else tr("delete this code")
            )
            for line in finding.replacement.split("\n") if finding.replacement.strip() else ():
                yield self._paint(f"{margin} + {_shown(line)}", "added")
        facts = [f"id {finding.id}", *(f"CWE-{number}" for number in finding.cwe), *caveats(finding)]
        yield self._paint(f"{margin} = {clauses(facts)}", "faint")

    def line(self, finding: Finding) -> str:
        """For a finding of a rule whose help and clause have been shown often enough."""
        text = _one_line(f"{finding.path}:{finding.line} {finding.message}")
        return f"{labelled(self._heading(finding), text)} {self._paint(f'id {finding.id}', 'faint')}"

    def _heading(self, finding: Finding) -> str:
        return self._paint(f"{translated(finding.severity)}[{_one_line(finding.rule)}]", finding.severity)

    def closing(self, report: Report) -> Iterator[str]:
        for reason, paths in _paths_by_reason(report, "failed").items():
            text = labelled(some_of(paths, _FAILED_FILES_NAMED), reason)
            yield labelled(self._paint(tr("failed"), "critical"), _one_line(text))
        for reason, paths in _paths_by_reason(report, "reviewed").items():
            yield self._note(labelled(some_of(paths, _FAILED_FILES_NAMED), reason))
        for reason, paths in _paths_by_reason(report, "skipped").items():
            yield self._paint(
                _one_line(tr("skipped ({reason}): {files}", reason=reason, files=some_of(paths))), "faint"
            )
        for ignore in report.suppressed.added_ignores:
            rules = listed(ignore.rules)
            yield self._note(
                tr(
                    "{path}:{line} adds an ignore for {rules}: {reason}",
                    path=ignore.path,
                    line=ignore.line,
                    rules=rules,
                    reason=ignore.reason,
                )
            )
        yield from map(self._note, report.notes)
        yield self._paint(_one_line(report.summary), "strong")
        if scores := report.scores:
            values = {"quality": scores.quality, "risk": scores.risk, "level": translated(scores.performance)}
            if report.has_model:
                yield tr("Quality {quality}/10, risk {risk}/100, performance concern {level}.", **values)
            else:
                yield tr("Risk {risk}/100, performance concern {level}.", **values)
        if calls := model_calls(report):
            yield calls

    def _source(self, finding: Finding, width: int) -> Iterator[str]:
        bar = self._paint(f"{' ' * width} |", "margin")
        lines = [_shown(line) for line in finding.code.split("\n")]
        yield bar
        sign = "-" if finding.removed_line else "|"
        for number, line in enumerate(lines, finding.removed_line or finding.line):
            yield f"{self._paint(f'{number:>{width}} {sign}', 'margin')} {line}"
        if len(lines) == 1 and (code := lines[0].strip()):
            indent = " " * cell_len(lines[0][: lines[0].index(code)])
            label = " " + tr("removed") if finding.removed_line else ""
            yield f"{bar} {indent}{self._paint('^' * cell_len(code) + label, finding.severity)}"
        else:
            yield bar

    def _step(self, step: Evidence, number: int, margin: str) -> Iterator[str]:
        place = self._paint(f"{_one_line(step.path)}:{step.line}", "faint")
        yield f"{margin} {self._paint(f'{number}.', 'margin')} {_one_line(step.note)}"
        yield f"{margin}    {place}"
        if step.code.strip():
            yield f"{margin}    {self._paint('|', 'margin')} {_shown(step.code.strip())}"

    def _note(self, text: str) -> str:
        return labelled(self._paint(tr("note"), "info"), _one_line(text))

    def _remark(self, margin: str, label: str, text: str) -> str:
        start = f"{margin} {self._paint('=', 'margin')} {self._paint(label, 'strong')}"
        return labelled(start, _one_line(text)).rstrip()

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._use_colour else text


def _paths_by_reason(report: Report, status: str) -> dict[str, list[str]]:
    """One cause, such as a model that is down, is told once and not for each file."""
    paths: dict[str, list[str]] = {}
    for entry in report.coverage:
        if entry.status == status and entry.reason:
            paths.setdefault(entry.reason, []).append(entry.path)
    return paths


def _shown(code: str) -> str:
    return printable(code).expandtabs(4).rstrip()


def _one_line(text: str) -> str:
    """No text from the code or a model may start a line: CI systems take some such lines as commands."""
    return printable(text).replace("\n", " ")
