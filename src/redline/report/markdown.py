"""The report as Markdown. Text from the code or a model stays text."""

import re
from collections.abc import Callable, Iterator

from redline.findings import SEVERITIES, Finding, Report
from redline.i18n import listed, tr, translated, use_language
from redline.report.overview import overview_lines
from redline.report.words import (
    CODE_SPAN,
    builtin_rules_passed,
    caveats,
    clauses,
    labelled,
    stages,
)
from redline.syntax.languages import language_of
from redline.text import fence_for, printable, some_of

Locate = Callable[[str, int], str]
"""Writes a path and a line as Markdown."""

_FILES_NAMED = 10
_MARKUP = re.compile(r"[\\`*_\[\]|~$]|^[-+#=/]|(?<=^\d)[.)]")
# A zero-width space keeps a forge from making a mention, a reference or a link.
_FORGE_MAGIC = re.compile(r"@(?=\S)|[#!](?=\d)|:(?=//)|(?<=www)(?=\.)")


def render(report: Report) -> str:
    with use_language(report.language):
        return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> list[str]:
    """What needs action comes first."""
    title = tr("Review of {title}", title=escape(report.title)) if report.title else tr("Review")
    blocks = [f"# {title}", escape(report.summary)]
    blocks += [f"> {escape(note)}" for note in report.notes]
    blocks += _section(tr("Overview"), map(escape, overview_lines(report.overview)))
    for severity in SEVERITIES:
        if findings := [finding for finding in report.findings if finding.severity == severity]:
            blocks.append(f"## {with_remark(translated(severity).capitalize(), len(findings))}")
            for finding in findings:
                blocks += [f"### {place(finding.path, finding.line)}", *describe(finding)]
    blocks += _section(tr("Suggestions"), _suggestions(report))
    blocks += _section(tr("Ignore comments that this change adds"), added_ignores(report))
    unchecked = tr("Not checked")
    blocks += _section(unchecked, not_checked(report)) or [f"## {unchecked}", tr("Nothing.")]
    blocks += ["## " + tr("Scores"), scores_table(report)]
    blocks += _section(tr("Rules that passed"), _passed(report))
    return blocks + _section(tr("What ran"), _what_ran(report))


def with_remark(text: str, remark: object) -> str:
    return tr("{text} ({remark})", text=text, remark=remark)


def scores_table(report: Report) -> str:
    if report.scores is None:
        return report.why_no_scores
    quality = f"{report.scores.quality}/10" if report.has_model else tr("not rated without a model")
    titles = [tr("Quality"), tr("Risk"), tr("Performance concern")]
    values = [quality, f"{report.scores.risk}/100", translated(report.scores.performance)]
    return f"| {' | '.join(titles)} |\n|---|---|---|\n| {' | '.join(values)} |"


def place(path: str, line: int) -> str:
    return code_span(f"{path}:{line}")


def describe(finding: Finding, locate: Locate = place) -> Iterator[str]:
    """The blocks that say what is wrong and show why."""
    facts = [code_span(finding.rule), *(f"CWE-{number}" for number in finding.cwe)]
    facts += [*caveats(finding), f"id {code_span(finding.id)}"]
    yield with_remark(escape(finding.message), clauses(facts))
    if finding.code and finding.removed_line:
        yield code_block(f"-{finding.code}", "diff")
    elif finding.code:
        yield code_block(finding.code, language_of(finding.path) or "")
    if clause := finding.clause:
        yield f"> {with_remark(escape(clause.text), place(clause.path, clause.line))}"
    if finding.evidence:
        steps = enumerate(finding.evidence, 1)
        yield "\n".join(
            f"{number}. {labelled(locate(step.path, step.line), escape(step.note))}" for number, step in steps
        )


def not_checked(report: Report) -> Iterator[str]:
    for status in ("failed", "reviewed", "skipped"):
        for entry in report.coverage:
            if entry.status == status and entry.reason:
                yield labelled(f"{code_span(entry.path)} {translated(status)}", escape(entry.reason))
    for rule in report.rules:
        if rule.status == "unchecked":
            yield tr(
                "Rule {rule} {description}", rule=code_span(rule.id), description=escape(rule.description)
            )


def added_ignores(report: Report) -> Iterator[str]:
    for ignore in report.suppressed.added_ignores:
        yield labelled(
            f"{place(ignore.path, ignore.line)} {escape(listed(ignore.rules))}", escape(ignore.reason)
        )


def escape(text: str) -> str:
    """One line of inert text. Names in backticks stay code."""
    parts = CODE_SPAN.split(" ".join(printable(text).split()))
    return "".join(code_span(part) if position % 2 else _inert(part) for position, part in enumerate(parts))


def code_span(text: str) -> str:
    text = printable(text).replace("\n", " ")
    fence = fence_for(text, shortest=1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def code_block(code: str, language: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{language}\n{printable(code)}\n{fence}"


def _inert(text: str) -> str:
    text = _FORGE_MAGIC.sub("\\g<0>\u200b", _MARKUP.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _suggestions(report: Report) -> Iterator[str]:
    for finding in report.findings:
        item = labelled(place(finding.path, finding.line), escape(finding.suggestion)).rstrip()
        if finding.replacement:
            block = code_block(finding.replacement, language_of(finding.path) or "")
            yield f"{item}\n\n  " + block.replace("\n", "\n  ")
        elif finding.suggestion:
            yield item


def _passed(report: Report) -> Iterator[str]:
    for rule in report.rules:
        if rule.status == "passed" and not rule.is_only_counted:
            yield f"{code_span(rule.id)} {escape(rule.description)}"
    if others := builtin_rules_passed(report):
        yield others


def _what_ran(report: Report) -> Iterator[str]:
    paths: dict[str, list[str]] = {}
    for entry in report.coverage:
        if entry.ran:
            paths.setdefault(stages(entry.ran), []).append(code_span(entry.path))
    return (labelled(ran, some_of(files, _FILES_NAMED)) for ran, files in paths.items())


def _section(title: str, items: Iterator[str]) -> list[str]:
    lines = "\n".join(f"- {item}".rstrip() for item in items)
    return [f"## {title}", lines] if lines else []
