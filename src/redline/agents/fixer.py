"""The editing agent that fixes findings."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from redline.agents.coder import Coder
from redline.agents.events import Notice
from redline.agents.loop import AgentResult
from redline.agents.proof import Prover
from redline.agents.verification import Verdict, describe_finding
from redline.findings import Finding
from redline.llm.prompting import render_prompt
from redline.secrets.private_files import is_private_file
from redline.tools.diffs import diff_of

_EVIDENCE_SHOWN = 6


class Fix(Struct, kw_only=True):
    finding: Finding
    status: Literal["proved", "unproved", "rejected"]
    """The edits of a rejected fix are dropped."""
    verdict: Verdict
    runs: list[AgentResult] = []
    rejected_diff: str = ""


class Fixer:
    def __init__(self, coder: Coder, prover: Prover) -> None:
        self._coder = coder
        self._scratch = coder.scratch
        self._prover = prover

    def fix(self, findings: Sequence[Finding]) -> list[Fix]:
        """One after the other, each on top of those that were kept."""
        fixes: list[Fix] = []
        for finding in findings:
            kept = [fix for fix in fixes if fix.status != "rejected"]
            last_run = next((fix.runs[-1] for fix in reversed(fixes) if fix.runs), None)
            if is_private_file(finding.path):
                fixes.append(_untried(finding, "the file may hold credentials, so the agent cannot open it"))
            elif last_run and last_run.status == "model_failed":
                fixes.append(_untried(finding, last_run.problem))
            else:
                fixes.append(self._fix_one(finding, [fix.finding for fix in kept]))
            if fixes[-1].status != "rejected":
                # The edits are handed over together, so what holds is what was shown for all of them.
                for earlier in kept:
                    earlier.status, earlier.verdict = fixes[-1].status, fixes[-1].verdict
        return fixes

    def _fix_one(self, finding: Finding, fixed: list[Finding]) -> Fix:
        self._coder.observer(Notice(f"Fixing {describe_finding(finding)}"))
        before = self._scratch.snapshot()
        targets = [*fixed, finding]
        current = self._prover.after_edits(finding) if fixed else finding
        if current is None:
            verdict, runs = self._prover.prove(targets), []
        else:
            task = _task_for(current)
            work = self._coder.attempt(
                task, f"Fix {describe_finding(current)}", lambda: self._prover.prove(targets)
            )
            verdict, runs = work.verdict, work.runs
        if not verdict.faults:
            return Fix(
                finding=finding,
                status="unproved" if verdict.unshown else "proved",
                verdict=verdict,
                runs=runs,
            )
        if runs and runs[-1].problem:
            verdict.unshown.append(f"the agent did not finish: {runs[-1].problem}")
        diff = diff_of(self._scratch.change())
        self._scratch.reset_to(before)
        return Fix(finding=finding, status="rejected", verdict=verdict, runs=runs, rejected_diff=diff)


def _untried(finding: Finding, reason: str) -> Fix:
    return Fix(finding=finding, status="rejected", verdict=Verdict(unshown=[f"not tried: {reason}"]))


def _task_for(finding: Finding) -> str:
    details = [f"{step.path}:{step.line}: {step.note}" for step in finding.evidence[:_EVIDENCE_SHOWN]]
    if finding.clause:
        details.append(f"The rule says: {finding.clause.text}")
    if finding.suggestion:
        details.append(f"Advice: {finding.suggestion}")
    if finding.replacement:
        details.append(f"Suggested code:\n{finding.replacement}")
    values = {"finding": describe_finding(finding), "code": finding.code, "details": "\n".join(details)}
    return render_prompt("redline.agents", "fix", **values)
