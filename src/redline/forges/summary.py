"""The text of the summary comment and of the commit status. The same review gives the same text."""

from collections.abc import Iterable, Mapping, Sequence

from redline.findings import Finding, Report
from redline.forges.feedback import Opinion
from redline.forges.forge import Verdict
from redline.forges.inline import LineLinks, explain
from redline.i18n import tr, translatable, translated, trn
from redline.report.markdown import (
    added_ignores,
    code_span,
    escape,
    not_checked,
    place,
    scores_table,
    with_remark,
)
from redline.report.overview import overview_lines
from redline.report.words import clauses, labelled, severity_counts

HEADLINES = {
    "passed": translatable("Passed"),
    "findings": translatable("Findings to fix"),
    "incomplete": translatable("Incomplete"),
    "running": translatable("Reviewing"),
}

# Together well under the 65,535 bytes that the strictest forge takes.
_EXPLAINED_BYTES = 18_000
_UNPLACED_BYTES = 18_000
_LIST_BYTES = 4_000
_OVERVIEW_BYTES = 6_000
_MAX_LINE_LENGTH = 200
_FOOTER = translatable(
    "<sub>Maintainers: reply to a finding with `/redline dismiss REASON`, or name it with "
    "`/redline dismiss ID REASON`; rate it with a thumb. `/redline review` reviews again.</sub>"
)


def status_description(report: Report, verdict: Verdict) -> str:
    tally = severity_counts(report.findings) or tr("no findings")
    if verdict != "incomplete":
        return labelled(translated(HEADLINES[verdict]), tally)
    failed = sum(entry.status == "failed" for entry in report.coverage)
    return trn(
        "Incomplete: {count} file not reviewed in full; {tally} so far",
        "Incomplete: {count} files not reviewed in full; {tally} so far",
        failed,
        tally=tally,
    )


def summary_text(
    report: Report,
    verdict: Verdict,
    head: str,
    unplaced: Sequence[Finding],
    dismissed: Mapping[Finding, Opinion],
    links: LineLinks,
) -> str:
    unplaced_ids = {finding.id for finding in unplaced}
    inline = [finding for finding in report.findings if finding.id not in unplaced_ids]
    dismissals = (
        tr(
            "{finding} by {login}. {why}",
            finding=_one_line(finding),
            login=code_span(opinion.login),
            why=escape(opinion.why),
        )
        for finding, opinion in dismissed.items()
    )
    blocks = [
        "## " + labelled("Redline", translated(HEADLINES[verdict])),
        tr("{summary} Commit {commit}.", summary=escape(report.summary), commit=code_span(head[:10])),
        _listed(map(escape, overview_lines(report.overview)), _OVERVIEW_BYTES),
        scores_table(report),
        _listed(map(escape, report.notes), _LIST_BYTES),
        *_unplaced(unplaced, links),
        _section(tr("Commented in the diff"), map(_one_line, inline)),
        _section(tr("Ignore comments that this change adds"), added_ignores(report), is_open=True),
        _section(tr("Dismissed by maintainers"), dismissals),
        _section(tr("Not checked"), not_checked(report), is_open=report.status == "incomplete"),
        translated(_FOOTER),
        tr(
            "<sub>Members: with the team server, `/redline ask QUESTION` or a reply to a finding "
            "gets an answer.</sub>"
        ),
    ]
    return "\n\n".join(filter(None, blocks))


def _unplaced(findings: Sequence[Finding], links: LineLinks) -> list[str]:
    if not findings:
        return []
    explained = (
        f"#### {links.by_path(finding.path, finding.line)}\n\n{explain(finding, links)}"
        for finding in findings
    )
    blocks = _that_fit(explained, _EXPLAINED_BYTES)
    rest = (
        labelled(_one_line(finding), escape(finding.message[:_MAX_LINE_LENGTH]))
        for finding in findings[len(blocks) :]
    )
    return ["### " + tr("Findings without a comment in the diff"), *blocks, _listed(rest, _UNPLACED_BYTES)]


def _one_line(finding: Finding) -> str:
    facts = clauses([translated(finding.severity), f"id {code_span(finding.id)}"])
    return with_remark(f"{place(finding.path, finding.line)} {code_span(finding.rule)}", facts)


def _section(title: str, items: Iterable[str], is_open: bool = False) -> str:
    entries = list(items)
    if not entries:
        return ""
    opening = f"<details{' open' if is_open else ''}><summary>{with_remark(title, len(entries))}</summary>"
    return f"{opening}\n\n{_listed(entries, _LIST_BYTES)}\n\n</details>"


def _listed(items: Iterable[str], room: int) -> str:
    lines = [f"- {item}".rstrip() for item in items]
    kept = _that_fit(lines, room)
    left_out = (
        [tr("- and {count} more, in the full report", count=len(lines) - len(kept))] if kept != lines else []
    )
    return "\n".join(kept + left_out)


def _that_fit(blocks: Iterable[str], room: int) -> list[str]:
    """Whole blocks only: a cut could leave a fence open, and its content no longer inert."""
    kept = []
    for block in blocks:
        room -= len(block.encode(errors="replace")) + 2
        if room < 0:
            break
        kept.append(block)
    return kept
