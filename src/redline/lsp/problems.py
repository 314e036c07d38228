"""What a review has to show in the editor, as plain values that outlive it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from redline.findings import Evidence, Finding, Report, Severity
from redline.i18n import Language, tr, use_language
from redline.lsp.overlay import text_in
from redline.review.fixes import edits_for
from redline.review.stages import Prepared
from redline.syntax.patterns import Edit


class Place(Struct, frozen=True):
    file: Path
    line: int
    text: str = ""
    """The whole file as it was reviewed, which its buffer may have left behind."""


class Problem(Struct, frozen=True, kw_only=True):
    place: Place
    severity: Severity
    message: str
    related: tuple[tuple[Place, str], ...] = ()
    rule: str | None = None
    """None for what kept a file from being checked."""
    finding_id: str | None = None
    """Only where the finding itself stands, and so can be ignored."""
    fix: tuple[Edit, ...] = ()
    language: Language = "en"


def problems_of(root: Path, prepared: Prepared, report: Report) -> list[Problem]:
    with use_language(report.language):
        return list(_Problems(root, prepared, report).all())


class _Problems:
    def __init__(self, root: Path, prepared: Prepared, report: Report) -> None:
        self._root = root
        self._prepared = prepared
        self._report = report

    def all(self) -> Iterator[Problem]:
        fixes = self._fixes()
        for finding in self._report.findings:
            own = Problem(
                place=self._place(finding.path, finding.line),
                severity=finding.severity,
                message=f"{finding.message}\n{finding.suggestion}".strip(),
                related=tuple((self._place(step.path, step.line), step.note) for step in finding.evidence),
                rule=finding.rule,
                finding_id=finding.id,
                fix=tuple(fixes.get(finding.path, {}).get((finding.rule, finding.line), ())),
                language=self._report.language,
            )
            yield own
            for path, line in dict.fromkeys((step.path, step.line) for step in self._effects(finding)):
                yield Problem(
                    place=self._place(path, line),
                    severity=own.severity,
                    message=own.message,
                    related=((own.place, tr("the change that causes it")),),
                    rule=own.rule,
                )
        for entry in self._report.coverage:
            if entry.status == "failed":
                message = tr("Not fully checked: {reason}", reason=entry.reason)
                yield Problem(place=self._place(entry.path, 1), severity="warning", message=message)

    def _effects(self, finding: Finding) -> list[Evidence]:
        """Where a fault that stands on an edit shows, and the steps with the same note: other readers."""
        own = (finding.path, finding.line)
        places = self._prepared.fault_places.get((finding.rule, *own), set())
        notes = {step.note for step in finding.evidence if (step.path, step.line) in places}
        return [step for step in finding.evidence if step.note in notes and (step.path, step.line) != own]

    def _fixes(self) -> dict[str, dict[tuple[str, int], list[Edit]]]:
        with_fix = {rule.id for rule in self._prepared.rules.rules if rule.fix is not None}
        by_path = defaultdict(list)
        for finding in self._report.findings:
            if finding.rule in with_fix:
                by_path[finding.path].append(finding)
        return {
            file.path: edits_for(self._prepared, file, by_path[file.path])
            for file in self._prepared.files
            if file.path in by_path
        }

    def _place(self, path: str, line: int) -> Place:
        head = self._prepared.change.head
        side = head if path in head else self._prepared.index.snapshot
        return Place(Path(os.path.normpath(self._root / path)), line, text_in(side, path))
