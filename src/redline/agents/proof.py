"""The proof that edits fix a finding."""

from collections.abc import Callable, Sequence

from redline.agents.tampering import edited_test_settings, edited_tests
from redline.agents.verification import ModelUse, Review, Verdict, Verifier, add_findings, describe_finding
from redline.findings import Finding
from redline.git.change import Change, FileChange
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.tools.workspace import ScratchWorkspace

Source = Callable[[Snapshot], Change]
"""The change or scan in which the findings were made, with these files as its new side."""


def continuing(change: Change, start: Snapshot) -> Source:
    """`change`, up to the files as they were at the `start` and with the edits since."""
    # Unlike a change, a workspace holds a `.redline` that git ignores.
    ignored = {
        path: None for path in start.entries if path.startswith(".redline/") and path not in change.head
    }
    return lambda files: compare(
        change.base,
        files.updated(ignored),
        title=change.title,
        policy=change.policy,
        description=change.description,
    )


def scanning(paths: Sequence[str], start: Snapshot) -> Source:
    """A scan of `paths`, and of the files made since the `start`, to which their code may have moved."""
    wanted = set(paths)

    def scan(files: Snapshot) -> Change:
        present = [path for path in files.entries if path in wanted or path not in start]
        return whole_files(files, present, title="scan", policy=start)

    return scan


class Prover:
    def __init__(
        self, scratch: ScratchWorkspace, verifier: Verifier, source: Source, model_use: ModelUse
    ) -> None:
        self._scratch = scratch
        self._verifier = verifier
        self._source = source
        self.review = verifier.review(source(scratch.start), model_use)
        """Before any edit."""

    def prove(self, targets: list[Finding]) -> Verdict:
        """Whether the edits so far fix all of these findings."""
        verdict = Verdict()
        edits = self._scratch.change()
        if not edits.files:
            return Verdict(faults=["no file was changed, so the finding is still there"])
        self._check_findings(verdict, targets, edits)
        for path in edited_tests(edits):
            verdict.faults.append(f"the existing test {path} was edited")
        for path in edited_test_settings(edits, self._verifier.command, is_strict=True):
            verdict.faults.append(f"{path} sets up the tests, and was edited")
        self._verifier.check_tests(verdict, is_strict=True)
        if dependence := self._verifier.dependence_on_new_tests(verdict, edits):
            verdict.faults.append(dependence)
        return verdict

    def after_edits(self, finding: Finding) -> Finding | None:
        """The finding as it stands after the edits so far, or None if they removed it."""
        now = self._review_source([finding]).unsuppressed
        return follow(self.review.unsuppressed, self._scratch.change(), now).get(finding.id)

    def _check_findings(self, verdict: Verdict, targets: list[Finding], edits: Change) -> None:
        # Where one rewritten stretch held several findings, what is left there counts against a target.
        known = sorted(self.review.unsuppressed, key=lambda finding: finding not in targets)
        again = self._review_source(targets)
        remaining = follow(known, edits, again.unsuppressed)
        old_paths = {file.path: file.old_path for file in edits.files if file.status == "renamed"}
        edited = {file.old_path for file in edits.files if file.hunks or file.status == "deleted"}
        was_reviewed = self.review.paths
        for target in targets:
            places = {target.path, *(step.path for step in target.evidence)}
            # A model may overlook the second time what it saw the first, and a rule may not reach a new path.
            is_easily_missed = target.source == "model" or target.path in old_paths.values()
            if target.id in remaining or (is_easily_missed and edited.isdisjoint(places)):
                still = describe_finding(remaining.get(target.id, target))
                verdict.faults.append(f"the finding is still there: {still}")
            for entry in again.report.coverage:
                old_path = old_paths.get(entry.path, entry.path)
                if old_path not in places or entry.path not in edits.head:
                    continue
                if entry.status == "failed":
                    verdict.unshown.append(f"{entry.path} could not be reviewed again: {entry.reason}")
                elif entry.path not in again.paths and old_path in was_reviewed:
                    verdict.faults.append(f"{entry.path} is no longer reviewed: {entry.reason}")
        add_findings(verdict, _new_findings(again.unsuppressed, remaining))

        by_model = any(target.source == "model" for target in targets)
        own = self._verifier.review(edits, "always" if by_model else "for prose rules")
        self._verifier.check_edits(verdict, own, is_strict=True)
        add_findings(verdict, _new_findings(own.report.findings, follow(known, edits, own.report.findings)))

    def _review_source(self, targets: list[Finding]) -> Review:
        by_model = any(target.source == "model" for target in targets)
        return self._verifier.review(
            self._source(self._scratch.snapshot()), "always" if by_model else "never"
        )


def follow(before: Sequence[Finding], edits: Change, after: Sequence[Finding]) -> dict[str, Finding]:
    """What became of each finding that is still there, by its old id.

    Ids alone cannot tell: a cosmetic edit of a line changes its id, and of two equal lines the second
    takes over the id of the first when that one is mended.
    """
    files = {file.old_path: file for file in edits.files}

    def is_on_same_line(old: Finding, new: Finding) -> bool:
        file = files.get(old.path)
        is_kept = file is None or all(old.line not in hunk.old_lines for hunk in file.hunks)
        return is_kept and new.line == (file.new_line_of(old.line) if file else old.line)

    def is_on_its_replacement(old: Finding, new: Finding) -> bool:
        return old.path in files and new.line in _rewritten_lines(files[old.path], old)

    tests: list[Callable[[Finding, Finding], bool]] = [
        lambda old, new: is_on_same_line(old, new) and old.subject == new.subject,
        is_on_same_line,
        lambda old, new: is_on_its_replacement(old, new) and old.subject == new.subject,
        is_on_its_replacement,
        lambda old, new: old.id == new.id,
    ]
    pairs: dict[str, Finding] = {}
    unpaired = list(after)
    for is_same in tests:
        for old in before:
            path = files[old.path].path if old.path in files else old.path
            alike = (new for new in unpaired if (new.rule, new.path) == (old.rule, path))
            if old.id not in pairs and (match := next((new for new in alike if is_same(old, new)), None)):
                pairs[old.id] = match
                unpaired.remove(match)
    return pairs


def _rewritten_lines(file: FileChange, finding: Finding) -> set[int]:
    touched = [
        hunk
        for hunk in file.hunks
        if hunk.old_start <= finding.end_line and finding.line < hunk.old_lines.stop
    ]
    return {line for hunk in touched for line in hunk.new_lines}


def _new_findings(findings: Sequence[Finding], remaining: dict[str, Finding]) -> list[Finding]:
    return [finding for finding in findings if finding not in remaining.values()]
