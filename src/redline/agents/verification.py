"""Judging an agent's edits by tests and review. Nothing that the agent says counts here."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from redline.agents.tampering import is_test_file, suppressing_files
from redline.errors import RedlineError
from redline.findings import Finding, Report
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.llm.choice import Models
from redline.review.request import Environment, ReviewRequest
from redline.review.session import Session
from redline.review.stages import Prepared
from redline.sandbox.runner import find_backend
from redline.sandbox.suites import command_for
from redline.tools.gate import Gate
from redline.tools.testing import SuiteRun
from redline.tools.workspace import ScratchWorkspace

ModelUse = Literal["never", "for prose rules", "always"]

_FAILURES_NAMED = 5
_NEVER_RUN = SuiteRun(
    status="error", problem="", is_broken=False, passed=0, failed=0, skipped=0, failures=[], seconds=0, log=""
)


class Verdict(Struct, kw_only=True):
    faults: list[str] = []
    """What is shown to be wrong. The agent is told, and may try again."""
    unshown: list[str] = []
    """What could not be checked."""
    notes: list[str] = []
    tests: SuiteRun | None = None
    is_untested: bool = False
    """The project has no tests, or the user left them out."""
    findings: list[Finding] = []
    """Those that the edits bring in."""

    @property
    def is_proved(self) -> bool:
        return not self.faults and not self.unshown

    @property
    def lacks_only_tests(self) -> bool:
        return self.is_untested and not self.faults and len(self.unshown) == 1

    @property
    def have_tests_passed(self) -> bool:
        return self.tests is not None and self.tests.status == "passed"


class Review(Struct, frozen=True):
    report: Report
    unsuppressed: list[Finding]
    """With those that a comment, the baseline or a dismissal keeps out of the report."""
    prepared: Prepared

    @property
    def paths(self) -> set[str]:
        """The files that got every rule, though Redline may have no analysis for their language."""
        return {file.path for file in self.prepared.files}


class _Tested(Struct, frozen=True):
    snapshot: Snapshot
    run: SuiteRun


class Verifier:
    def __init__(
        self,
        gate: Gate,
        scratch: ScratchWorkspace,
        models: Models,
        environment: Environment,
        *,
        scope: str | None,
        rules: tuple[str, ...] = (),
    ) -> None:
        """Without a `scope` no test is run. Raises RedlineError when there are tests and no sandbox."""
        self._gate = gate
        self._scratch = scratch
        self._models = models
        self._environment = environment
        self._scope = scope
        self._rules = rules
        self._no_tests = "they were left out"
        self._runs: list[_Tested] = []
        self.command = self._command_for(scratch.policy())
        """That of the project as it was before the edits; empty if it had none."""
        if self.command:
            find_backend(gate.settings.sandbox)

    def tests_of(self, snapshot: Snapshot) -> SuiteRun | None:
        """None when there are none to run. Like any call, this one passes the gate."""
        if not (self.command or self._command_for(snapshot)):
            return None
        for tested in self._runs:
            if tested.snapshot is snapshot:
                return tested.run
        copy = ScratchWorkspace(self._scratch)
        copy.reset_to(snapshot)
        call = self._gate.narrowed(workspace=copy).call("run_tests", {"scope": self._scope})
        if call.outcome != "ok":
            self._no_tests = call.text
            return None
        run = msgspec.convert(call.result, SuiteRun)
        self._runs.append(_Tested(snapshot, run))
        return run

    def review(self, change: Change, model_use: ModelUse) -> Review:
        request = ReviewRequest(change=change, selected_rules=self._rules, no_model=model_use == "never")
        session = Session(request, self._environment)
        if model_use == "always" or (model_use == "for prose rules" and session.needs_model):
            session.ask(self._models)
        return Review(session.report(), session.findings(), session.prepared)

    def check_tests(self, verdict: Verdict, *, is_strict: bool) -> None:
        """A strict proof needs tests that pass. A task may have none, and may be to mend those that fail."""
        before, now = self.tests_of(self._scratch.start), self.tests_of(self._scratch.snapshot())
        verdict.tests = now
        old_paths, paths = self._scratch.start.entries.keys(), self._scratch.snapshot().entries.keys()
        has_tests = self._scope is not None and any(map(is_test_file, old_paths | paths))
        if not self.command:
            before = _NEVER_RUN
        if before and now and not _could_not_run(before, now):
            if now.status != "passed" and (is_strict or not has_tests) and _fails_as_before(before, now):
                verdict.unshown.append(f"{describe_tests(now)}, as before the edits")
            elif now.status != "passed":
                verdict.faults.append(describe_tests(now))
            # The tests of code that a task removes go with it.
            has_removed_code = not is_strict and not all(map(is_test_file, old_paths - paths))
            if has_removed_code:
                verdict.unshown += _lost_tests(before, now)
            else:
                verdict.faults += _lost_tests(before, now)
            return
        gap = describe_tests(now) if before and now else f"no test ran: {self._no_tests}"
        verdict.is_untested = not has_tests and (now is not None or not self.command)
        if verdict.is_untested and not is_strict:
            verdict.notes.append(gap)
        else:
            verdict.unshown.append(gap)

    def dependence_on_new_tests(self, verdict: Verdict, change: Change) -> str | None:
        """An edited test proves nothing, and a new one can patch the code under the old ones."""
        had_tests = any(is_test_file(path) for path in change.base.entries)
        paths = [path for file in change.files for path in (file.old_path, file.path) if path]
        originals = {path: change.base.entries.get(path) for path in paths if is_test_file(path)}
        if not (had_tests and originals and verdict.have_tests_passed):
            return None
        run = self.tests_of(change.head.updated(originals))
        if run is None or run.status == "passed":
            return None
        return f"the tests pass only as edited; with the test files as they were, {describe_tests(run)}"

    def check_edits(self, verdict: Verdict, review: Review, *, is_strict: bool) -> None:
        """That the review saw all of the edits, and that they did nothing to blind it."""
        change = review.prepared.change
        deleted = {file.path for file in change.files if file.status == "deleted"}
        for path in suppressing_files(change, is_strict=is_strict):
            verdict.faults.append(f"{path} gained a comment that suppresses findings")
        for entry in review.report.coverage:
            is_unseen = entry.status == "failed" or entry.path not in review.paths
            if is_unseen and entry.path not in deleted:
                verdict.unshown.append(f"{entry.path} was not reviewed: {entry.reason}")
        index = review.prepared.index
        old_index = index.of(change.base)
        for file in change.files:
            facts, old_facts = index.facts(file.path), old_index.facts(file.old_path or file.path)
            if facts and len(facts.damaged_lines) > (len(old_facts.damaged_lines) if old_facts else 0):
                verdict.faults.append(f"{file.path}:{facts.damaged_lines[0][0]} does not parse")

    def _command_for(self, project: Snapshot) -> str:
        if self._scope is None:
            return ""
        try:
            return command_for(self._scope, self._scratch.repository_settings(), project)
        except RedlineError as error:
            if self._scope != "unit":
                raise
            self._no_tests = str(error)
            return ""


def _could_not_run(before: SuiteRun, now: SuiteRun) -> bool:
    """For a reason that does not lie in the code, such as a missing runner."""
    return before.status == now.status == "error" and not now.is_broken


def _lost_tests(before: SuiteRun, now: SuiteRun) -> Iterator[str]:
    if "error" in (before.status, now.status):
        return
    if now.skipped > before.skipped:
        yield f"more tests are skipped: {now.skipped}, and {before.skipped} before"
    elif (ran := now.passed + now.failed) < (ran_before := before.passed + before.failed):
        yield f"fewer tests ran: {ran}, and {ran_before} before"


def _fails_as_before(before: SuiteRun, now: SuiteRun) -> bool:
    old_names = {failure.name for failure in before.failures}
    is_same_kind = (now.status, now.is_broken) == (before.status, before.is_broken)
    return (
        is_same_kind and now.failed <= before.failed and all(test.name in old_names for test in now.failures)
    )


def add_findings(verdict: Verdict, findings: list[Finding]) -> None:
    for finding in findings:
        if all(finding.id != known.id for known in verdict.findings):
            verdict.findings.append(finding)
            told = verdict.notes if finding.advisory else verdict.faults
            told.append(f"new finding: {describe_finding(finding)}")


def describe_finding(finding: Finding) -> str:
    return f"{finding.path}:{finding.line} [{finding.rule}] {finding.message}"


def describe_tests(run: SuiteRun) -> str:
    if run.status == "error":
        return f"the tests gave no verdict: {run.problem}"
    counts = f"{run.passed} passed, {run.failed} failed, {run.skipped} skipped"
    if run.status == "passed":
        return f"the tests pass ({counts})"
    return f"tests fail ({counts}): {', '.join(test.name for test in run.failures[:_FAILURES_NAMED])}"
