"""The review that the steps of one run work on together."""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from redline.agents.events import ModelAnswered, Observer
from redline.agents.proof import Prover, continuing
from redline.agents.verification import Verdict, Verifier
from redline.errors import RedlineError
from redline.findings import Finding, Report, Usage
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.llm.choice import Models
from redline.llm.recording import Meter
from redline.review.request import ReviewRequest
from redline.review.session import Session
from redline.tools.gate import Gate
from redline.tools.review_environment import environment_behind
from redline.tools.workspace import ScratchWorkspace


class SharedReview:
    def __init__(self, gate: Gate, models: Models | None, made_for: str, observer: Observer) -> None:
        environment = environment_behind(gate, made_for, lambda call: observer(ModelAnswered(call)))
        self._meter = Meter(environment.recorder)
        self._environment = replace(environment, recorder=self._meter)
        self._gate = gate
        self._models = models
        self._lock = threading.RLock()
        self._session: Session | None = None
        self._added: list[Finding] = []
        self._prover: Prover | None = None

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    @property
    def session(self) -> Session:
        if self._session is None:
            raise RedlineError("there is no review yet; `review_change` must come first")
        return self._session

    def review(self) -> Report:
        """Of the workspace's change, with the edits that earlier steps have made."""
        workspace = self._gate.workspace
        is_scratch = isinstance(workspace, ScratchWorkspace)
        with self._lock:
            change = self._source()(workspace.snapshot()) if is_scratch else workspace.change()
            self._session, self._added = Session(ReviewRequest(change=change), self._environment), []
            self._session.ask(self._models)
            return self.report({})

    def add(self, finding: Finding) -> bool:
        """False if a finding of its category already stands on that line."""
        with self._lock:
            for known in (*self.session.findings(), *self._added):
                is_alike = (known.path, known.category) == (finding.path, finding.category)
                if is_alike and known.line <= finding.line <= known.end_line:
                    return False
            self._added.append(finding)
            return True

    def report(self, failures: dict[str, str]) -> Report:
        """With what agents have added. `failures` names the parts of the review that did not happen."""
        with self._lock:
            return self.session.report(added=self._added, failures=failures)

    def prove(self, scope: str) -> Verdict:
        """Whether the edits so far mend every finding of the change, by the standard of `redline fix`."""
        scratch, models = self._gate.workspace, self._models
        if not isinstance(scratch, ScratchWorkspace):
            raise RedlineError("there are no edits to verify: no step of this workflow can edit files")
        if models is None:
            raise RedlineError(
                "verifying needs the model that reviews. Name one with --model or REDLINE_MODEL."
            )
        with self._lock:
            if self._prover is None:
                verifier = Verifier(self._gate, scratch, models, self._environment, scope=scope)
                self._prover = Prover(scratch, verifier, self._source(), "always")
            return self._prover.prove(self._prover.review.report.blocking("info"))

    def _source(self) -> Callable[[Snapshot], Change]:
        workspace = self._gate.workspace
        assert isinstance(workspace, ScratchWorkspace)
        return continuing(workspace.origin.change(), workspace.start)
