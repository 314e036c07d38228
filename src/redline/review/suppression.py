"""Leaving out the findings that the team has ignored, baselined or dismissed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, json
from msgspec.structs import replace

from redline.errors import AnalysisError, did_you_mean
from redline.findings import AddedIgnore, Finding, Suppressed
from redline.git.change import Change
from redline.git.records import read_records
from redline.git.snapshot import Snapshot, memory_entry
from redline.i18n import sentences, tr
from redline.review.identity import Seals, without_path
from redline.review.ignores import Ignore, find_ignores
from redline.review.presentation import present
from redline.review.stages import Prepared
from redline.secrets import MASK, mask
from redline.text import split_lines, squeezed

BASELINE_PATH = ".redline/baseline.json"
DISMISSALS_PATH = ".redline/dismissals.json"

_MAX_PRECEDENTS = 5

_Id = Annotated[str, Meta(pattern="^[0-9a-f]{12}$")]


class Baselined(Struct, frozen=True, order=True, omit_defaults=True):
    path: str
    rule: str
    id: _Id
    source: Literal["check", "model"] = "check"
    seal: str = ""


class Dismissal(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: _Id
    rule: str
    path: str
    why: str
    message: str = ""
    code: str = ""
    date: str = ""
    seal: str = ""


def suppress(prepared: Prepared, findings: list[Finding]) -> tuple[list[Finding], Suppressed]:
    """The findings to report, and a count of the others. They must have their ids."""
    policy = prepared.change.policy
    baseline = read_records(policy, BASELINE_PATH, Baselined) if prepared.request.use_baseline else []
    dismissals = read_records(policy, DISMISSALS_PATH, Dismissal)
    sinks = {each.id: sink for each in findings if (sink := _at_sink(prepared, each))}
    placed = list({each.id: each for each in (*sinks.values(), *findings)}.values())
    baselined = _recorded(prepared, placed, baseline, BASELINE_PATH)
    dismissed = _recorded(prepared, placed, dismissals, DISMISSALS_PATH)
    ignores = {path: _ignores_in(prepared, path) for path in {finding.path for finding in placed}}
    suppressed = Suppressed(added_ignores=_added_ignores(prepared))
    added = {(ignore.path, ignore.line) for ignore in suppressed.added_ignores}

    def nearby(finding: Finding) -> list[Ignore]:
        return [ignore for ignore in ignores[finding.path] if finding.line in ignore.covered_lines]

    def is_ignored(finding: Finding) -> bool:
        trusts_new = prepared.change.origin != "pull request" or finding.severity != "critical"
        lifting = (ignore for ignore in nearby(finding) if finding.rule in ignore.rules)
        return any(trusts_new or (finding.path, ignore.line) not in added for ignore in lifting)

    kept = []
    for finding in findings:
        places = [finding, sinks[finding.id]] if finding.id in sinks else [finding]
        if any(map(is_ignored, places)):
            suppressed.ignored += 1
        elif any(each.id in dismissed and not _is_another_secret(prepared, each) for each in places):
            suppressed.dismissed += 1
        elif any(
            each.id in baselined and not _is_lookalike(prepared, each, BASELINE_PATH) for each in places
        ):
            suppressed.baselined += 1
        else:
            kept.append(_with_hint(finding, nearby(finding)))
    return kept, suppressed


def with_dismissals(change: Change, findings: Sequence[Finding]) -> Change:
    """As if the repository had recorded them, so that they are left out and counted like its own."""
    if not findings:
        return change
    records = read_records(change.policy, DISMISSALS_PATH, Dismissal)
    records += [Dismissal(id=each.id, rule=each.rule, path=each.path, why="") for each in findings]
    return replace(
        change, policy=change.policy.updated({DISMISSALS_PATH: memory_entry(json.encode(records))})
    )


def precedents(policy: Snapshot, rule_id: str) -> list[Dismissal]:
    """The latest findings of a rule that the team dismissed, with its reasons."""
    dismissals = [
        entry for entry in read_records(policy, DISMISSALS_PATH, Dismissal) if entry.rule == rule_id
    ]
    latest = sorted(dismissals, key=lambda entry: entry.date, reverse=True)[:_MAX_PRECEDENTS]
    return [
        replace(entry, why=mask(entry.why), message=mask(entry.message), code=mask(entry.code, entry.path))
        for entry in latest
    ]


def _at_sink(prepared: Prepared, finding: Finding) -> Finding | None:
    """A flow that stands on the edit which feeds it, as a scan reports it: at its sink, with that id."""
    sink = finding.evidence[-1] if finding.is_flow and finding.evidence else None
    # A check that is removed on the way may be the very reason why the sink was accepted.
    if sink is None or finding.removed_line or (sink.path, sink.line) == (finding.path, finding.line):
        return None
    moved = replace(finding, path=sink.path, line=sink.line, end_line=sink.line, evidence=())
    return present(prepared, [moved])[0]


def _recorded(
    prepared: Prepared, findings: list[Finding], records: Sequence[Baselined | Dismissal], records_path: str
) -> set[str]:
    """The ids of the findings that the records stand for. Each stands for one at most."""
    change = prepared.change
    seals = Seals(change.head)
    by_id = {record.id: record for record in records}
    of_moved_files = defaultdict(list)
    for record in records:
        if record.path not in change.head:
            of_moved_files[without_path(record.id, record.path)].append(record)
    old_paths = {file.path: file.old_path for file in change.files}

    def has_moved(record: Baselined | Dismissal, finding: Finding) -> bool:
        if change.is_scan or old_paths.get(finding.path) == record.path:
            return True
        # A review reports new faults, which a record of some file that is long gone must not hide.
        return record.path not in change.policy and record.id not in (change.base.text(records_path) or "")

    def is_same(record: Baselined | Dismissal, finding: Finding) -> bool:
        return not record.seal or record.seal == seals.of(finding)

    recorded = set()
    for finding in findings if records else ():
        if (own := by_id.get(finding.id)) and is_same(own, finding):
            recorded.add(finding.id)
            continue
        unclaimed = of_moved_files[without_path(finding.id, finding.path)]
        fitting = (each for each in unclaimed if has_moved(each, finding) and is_same(each, finding))
        if moved := next(fitting, None):
            unclaimed.remove(moved)
            recorded.add(finding.id)
    return recorded


def _is_another_secret(prepared: Prepared, finding: Finding) -> bool:
    return MASK in finding.code and _is_lookalike(prepared, finding, DISMISSALS_PATH)


def _is_lookalike(prepared: Prepared, finding: Finding, records_path: str) -> bool:
    """Whether a new line only inherited an old one's id: as a copy above it, or with another secret."""
    file = next((file for file in prepared.files if file.path == finding.path), None)
    if file is None or not file.old_text or finding.removed_line:
        return False
    if finding.id not in (prepared.change.base.text(records_path) or ""):
        return False
    lines, old_lines = _squeezed_lines(file.text), _squeezed_lines(file.old_text)
    line = "".join(lines[finding.line - 1 : finding.line])
    had_twin = _squeezed_lines(finding.code or " ")[0] in _squeezed_lines(
        prepared.secrets.mask(file.old_text, file.path)
    )
    return had_twin and lines.count(line) > old_lines.count(line)


def _squeezed_lines(text: str) -> list[str]:
    return [squeezed(line) for line in split_lines(text)]


def _ignores_in(prepared: Prepared, path: str) -> list[Ignore]:
    try:
        return find_ignores(path, prepared.change.head.text(path) or "")
    except AnalysisError:
        # The file has already failed for this reason.
        return []


def _added_ignores(prepared: Prepared) -> list[AddedIgnore]:
    if prepared.change.is_scan:
        return []
    mask = prepared.secrets.mask
    return [
        AddedIgnore(file.path, ignore.line, tuple(map(mask, ignore.rules)), mask(ignore.reason))
        for file in prepared.change.files
        if file.hunks
        for ignore in _ignores_in(prepared, file.path)
        if ignore.rules and any(ignore.line in hunk.new_lines for hunk in file.hunks)
    ]


def _with_hint(finding: Finding, nearby: list[Ignore]) -> Finding:
    """Says why a comment that was meant for this finding did not lift it."""
    for ignore in nearby:
        if finding.rule in ignore.rules:
            hint = tr("The ignore comment is new, so this critical finding needs a maintainer's dismissal.")
        elif not ignore.rules or did_you_mean(finding.rule, ignore.rules):
            hint = tr(
                "To ignore it, line {line} must say `redline: ignore[{rule}]`.",
                line=ignore.line,
                rule=finding.rule,
            )
        else:
            continue
        return replace(finding, suggestion=sentences([finding.suggestion, hint]))
    return finding
