"""The report for a terminal, in the manner of a compiler."""

from collections.abc import Iterator

from rich.cells import cell_len

from redline.findings import Evidence, Finding, Report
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


def render(report: Report, use_colour: bool = False) -> str:
    writer = _Writer(use_colour)
    blocks = [writer.finding(finding) for finding in report.findings]
    blocks.append(writer.closing(report))
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


class _Writer:
    def __init__(self, use_colour: bool) -> None:
        self._use_colour = use_colour

    def finding(self, finding: Finding) -> Iterator[str]:
        width = len(str(max(finding.end_line, finding.removed_line or 0)))
        margin = " " * width
        heading = self._paint(f"{finding.severity}[{_one_line(finding.rule)}]", finding.severity)
        yield f"{heading}: {self._paint(_one_line(finding.message), 'strong')}"
        yield f"{margin}{self._paint('-->', 'margin')} {_one_line(finding.path)}:{finding.line}"
        if finding.code:
            yield from self._source(finding, width)
        for number, step in enumerate(finding.evidence, 1):
            yield from self._step(step, number, margin)
        if clause := finding.clause:
            yield self._remark(margin, "rule", f'"{clause.text}" ({clause.path}:{clause.line})')
        if finding.suggestion:
            yield self._remark(margin, "help", finding.suggestion)
        if finding.replacement is not None:
            yield self._remark(margin, "fix", "" if finding.replacement.strip() else "delete this code")
            for line in finding.replacement.split("\n") if finding.replacement.strip() else ():
                yield self._paint(f"{margin} + {_shown(line)}", "added")
        origin = "found by a model" if finding.source == "model" else ""
        facts = [f"id {finding.id}", *(f"CWE-{number}" for number in finding.cwe), origin]
        facts.append("advisory" if finding.advisory else "")
        yield self._paint(f"{margin} = {', '.join(filter(None, facts))}", "faint")

    def closing(self, report: Report) -> Iterator[str]:
        for reason, paths in _paths_by_reason(report, "failed").items():
            text = f"{some_of(paths, _FAILED_FILES_NAMED)}: {reason}"
            yield f"{self._paint('failed', 'critical')}: {_one_line(text)}"
        for reason, paths in _paths_by_reason(report, "reviewed").items():
            yield self._note(f"{some_of(paths, _FAILED_FILES_NAMED)}: {reason}")
        for reason, paths in _paths_by_reason(report, "skipped").items():
            yield self._paint(_one_line(f"skipped ({reason}): {some_of(paths)}"), "faint")
        for ignore in report.suppressed.added_ignores:
            rules = ", ".join(ignore.rules)
            yield self._note(f"{ignore.path}:{ignore.line} adds an ignore for {rules}: {ignore.reason}")
        yield from map(self._note, report.notes)
        yield self._paint(_one_line(report.summary), "strong")
        if scores := report.scores:
            start = f"Quality {scores.quality}/10, risk" if report.has_model else "Risk"
            yield f"{start} {scores.risk}/100, performance concern {scores.performance}."
        if (usage := report.usage).calls or usage.cached_calls:
            tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
            cost = f", cost {usage.cost:.4f}" if usage.cost else ""
            yield f"Model calls: {usage.calls} made, {usage.cached_calls} cached; {tokens}{cost}."

    def _source(self, finding: Finding, width: int) -> Iterator[str]:
        bar = self._paint(f"{' ' * width} |", "margin")
        lines = [_shown(line) for line in finding.code.split("\n")]
        yield bar
        sign = "-" if finding.removed_line else "|"
        for number, line in enumerate(lines, finding.removed_line or finding.line):
            yield f"{self._paint(f'{number:>{width}} {sign}', 'margin')} {line}"
        if len(lines) == 1 and (code := lines[0].strip()):
            indent = " " * cell_len(lines[0][: lines[0].index(code)])
            label = " removed" if finding.removed_line else ""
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
        return f"{self._paint('note', 'info')}: {_one_line(text)}"

    def _remark(self, margin: str, label: str, text: str) -> str:
        start = f"{margin} {self._paint('=', 'margin')} {self._paint(label, 'strong')}"
        return f"{start}: {_one_line(text)}".rstrip()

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
