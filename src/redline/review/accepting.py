"""Writing down the findings that the team accepts: a dismissal, or a whole baseline."""

import re
from datetime import date
from pathlib import Path

from redline.findings import Finding, Report
from redline.git.records import records_to_edit, write_records
from redline.git.snapshot import Snapshot
from redline.review.identity import Seals, without_path
from redline.review.stages import Prepared
from redline.review.suppression import BASELINE_PATH, DISMISSALS_PATH, Baselined, Dismissal
from redline.secrets import MASK, mask
from redline.text import split_lines, squeezed


def dismiss(root: Path, policy: Snapshot, finding: Finding, why: str) -> None:
    """Records that a finding, as a report shows it, is no fault."""
    dismissal = Dismissal(
        id=finding.id,
        rule=finding.rule,
        path=finding.path,
        why=mask(why),
        message=finding.message,
        code=finding.code,
        date=date.today().isoformat(),
        seal=Seals(policy).of(finding) if _stands_in(policy, finding) else "",
    )
    with records_to_edit(root, DISMISSALS_PATH, Dismissal) as earlier:
        others = [entry for entry in earlier if entry.id != finding.id]
        # In the order of their ids, two branches seldom add at the same place.
        write_records(root, DISMISSALS_PATH, sorted([*others, dismissal], key=lambda entry: entry.id))


def write_baseline(root: Path, prepared: Prepared, report: Report) -> int:
    """Puts the report's findings in place of the entries that it looked for. Returns the baseline's size."""
    change = prepared.change
    seals = Seals(change.head)
    entries = {
        Baselined(each.path, each.rule, each.id, each.source, seals.of(each)) for each in report.findings
    }
    renewed = {without_path(entry.id, entry.path) for entry in entries}
    is_partial = len(change.files) < len(change.head.entries)
    checked = {entry.path for entry in report.coverage if entry.status != "failed"}
    not_run = {rule.id for rule in prepared.rules.dormant}
    if prepared.request.no_model:
        not_run.update(rule.id for rule in prepared.rules.rules if rule.confirm)

    def is_kept(entry: Baselined) -> bool:
        is_unjudged = entry.rule in not_run or (entry.source == "model" and prepared.request.no_model)
        if (root / entry.path).exists():
            return is_unjudged or entry.path not in checked
        # Its file may have a new name, where this run did not look for it.
        return (is_unjudged or is_partial) and without_path(entry.id, entry.path) not in renewed

    with records_to_edit(root, BASELINE_PATH, Baselined) as earlier:
        entries.update(filter(is_kept, earlier))
        write_records(root, BASELINE_PATH, sorted(entries))
    return len(entries)


def _stands_in(snapshot: Snapshot, finding: Finding) -> bool:
    """Whether the finding's line is still where its report, perhaps of another commit, had it."""
    lines = split_lines(snapshot.text(finding.path) or "")
    line = squeezed("".join(lines[finding.line - 1 : finding.line]))
    # Which secrets that review knew is not known here, so a mask stands for anything.
    shown = squeezed(finding.code.partition("\n")[0]).removesuffix("…")
    start, *parts = re.split(f'"?{re.escape(MASK)}"?', shown)
    return line.startswith(start) and all(part in line for part in parts)
