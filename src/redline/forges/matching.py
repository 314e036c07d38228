"""Which of our earlier comments is about which of today's findings. No message or line number counts."""

from collections.abc import Sequence

from redline.cache import digest
from redline.findings import Finding, Report
from redline.forges.conversation import Thread
from redline.forges.markers import FindingMarker
from redline.program.facts import Function
from redline.review.failing_tests import RULE_ID as FAILING_TEST
from redline.review.imported import importing_tool
from redline.review.stages import Prepared
from redline.text import split_lines, squeezed

_SHORTEST_TELLING_LINE = 12


def marker_of(prepared: Prepared, finding: Finding) -> FindingMarker:
    around = [
        function
        for function in _functions(prepared, finding.path)
        if function.start_line <= finding.line <= function.end_line
    ]
    return FindingMarker(
        id=finding.id,
        rule=finding.rule,
        path=finding.path,
        function=max(around, key=lambda function: function.start_line).name if around else "",
        content=".".join(_line_digests(finding)),
        origin=importing_tool(finding.rule) or ("tests" if finding.rule == FAILING_TEST else finding.source),
    )


def match_threads(
    prepared: Prepared, findings: Sequence[Finding], threads: Sequence[Thread]
) -> dict[str, Thread]:
    """The thread of each finding that has one, by the finding's id."""
    ids = {finding.id for finding in findings}
    matched = {thread.marker.id: thread for thread in threads if thread.marker.id in ids}
    spare = [
        thread for thread in threads if thread.marker.id not in ids and thread.marker.state != "resolved"
    ]
    for finding in findings:
        if spare and finding.id not in matched:
            marker = marker_of(prepared, finding)
            if thread := next((each for each in spare if _is_same(prepared, each.marker, marker)), None):
                matched[finding.id] = thread
                spare.remove(thread)
    return matched


def was_looked_for(prepared: Prepared, report: Report, origins: set[str], marker: FindingMarker) -> bool:
    """Whether a finding's absence shows that it is gone, rather than that nobody checked."""
    failed = {entry.path for entry in report.coverage if entry.status == "failed"}
    unchecked = {rule.id for rule in report.rules if rule.status == "unchecked"}
    unchecked |= {rule.id for rule in prepared.rules.dormant}
    if "model" not in origins:
        unchecked |= {rule.id for rule in prepared.rules.rules if rule.confirm}
    may_have_moved = marker.path not in prepared.change.head
    is_unread = marker.path in failed or (bool(failed) and (may_have_moved or marker.origin != "model"))
    return marker.origin in origins and marker.rule not in unchecked and not is_unread


def _is_same(prepared: Prepared, old: FindingMarker, new: FindingMarker) -> bool:
    """The same code in another file or function is another finding, unless the old one's name is gone."""
    if not set(old.content.split(".")) & set(new.content.split(".")):
        return False
    is_same_file = old.path == new.path or old.path not in prepared.change.head
    names = {"", *(function.name for function in _functions(prepared, new.path))}
    return is_same_file and (old.function == new.function or old.function not in names)


def _line_digests(finding: Finding) -> list[str]:
    first, *others = [squeezed(line) for line in split_lines(finding.code) or [""]]
    if finding.source == "check":
        return [digest(finding.rule, finding.subject, first)[:8]]
    # Asked again, a model may quote a line more or less, or call a bug a security flaw.
    rule = finding.rule if finding.clause else ""
    lines = [first, *(line for line in others if len(line) >= _SHORTEST_TELLING_LINE)]
    return [digest(rule, finding.subject, line)[:8] for line in lines]


def _functions(prepared: Prepared, path: str) -> Sequence[Function]:
    facts = prepared.index.facts(path)
    return facts.functions if facts else ()
