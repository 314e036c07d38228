"""Reviewing one case in each way that is scored."""

import time
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.evaluation.costs import Cost, CostStore
from redline.findings import Report
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.llm.choice import Model, Models
from redline.review.links import no_links
from redline.review.model.delegation import window_of
from redline.review.model.question import Question
from redline.review.request import Environment, ReviewRequest
from redline.review.session import Session

Mode = Literal["checks", "model", "model_verified", "both", "both_verified"]


class Trial(Struct, frozen=True):
    report: Report
    cost: Cost


class Reviewer(Struct, frozen=True, kw_only=True):
    """The rules and the judge under test. The judge is `models`, or whoever gave `answers`, or nobody."""

    environment: Environment
    team_files: Snapshot | None = None
    """The project whose rules and settings apply, besides those that a case brings."""
    selected_rules: tuple[str, ...] = ()
    models: Models | None = None
    answers: Mapping[str, Any] | None = None

    def session(self, change: Change) -> Session:
        if self.team_files:
            policy = Snapshot({**self.team_files.entries, **change.policy.entries}, change.policy.encodings)
            change = replace(change, policy=policy)
        request = ReviewRequest(
            change=change, selected_rules=self.selected_rules, no_model=True, use_baseline=False
        )
        # A case is another repository than the one whose links these are.
        return Session(request, replace(self.environment, links=no_links, checkout=None))

    def trials(self, session: Session, of_checks: Cost) -> dict[Mode, Trial]:
        trials: dict[Mode, Trial] = {"checks": Trial(session.report(), of_checks)}
        if self.answers is not None:
            trials |= _answered_trials(session, self._answers_for(session), of_checks)
        elif self.models:
            trials |= _ModelTrials(session, self.models).trials(of_checks)
        return trials

    def open_questions(self, session: Session, window: int | None) -> list[Question]:
        """Alone, the model has also those findings to verify that a check would have made needless."""
        answers = self._answers_for(session)
        return [*session.step(answers, window), *session.restarted(with_checks=False).step(answers, window)]

    def _answers_for(self, session: Session) -> Mapping[str, Any]:
        return (self.answers or {}) if session.has_questions else {}


def _answered_trials(together: Session, answers: Mapping[str, Any], of_checks: Cost) -> dict[Mode, Trial]:
    """The verified rows are left out while a question is open."""
    alone = together.restarted(with_checks=False)
    model, both = _unverified_report(alone, answers), _unverified_report(together, answers)
    if any([alone.step(answers), together.step(answers)]):
        return {"model": Trial(model, Cost()), "both": Trial(both, of_checks)}
    return {
        "model": Trial(model, Cost()),
        "model_verified": Trial(alone.report(), Cost()),
        "both": Trial(both, of_checks),
        "both_verified": Trial(together.report(), of_checks),
    }


def _unverified_report(session: Session, answers: Mapping[str, Any]) -> Report:
    """Goes through the rounds again, with every answer but those to verifying questions."""
    taken: dict[str, Any] = {}
    while True:
        asked = (each.id for each in session.step(taken, window_of(answers)) if each.kind != "verify")
        more = {
            question: answers[question] for question in asked if question in answers and question not in taken
        }
        if not more:
            return session.report()
        taken |= more


class _Step(Struct, frozen=True):
    report: Report
    failures: dict[str, str]
    cost: Cost


class _ModelTrials:
    """Four reviews of one case. Each finds the answers of those before it in the cache."""

    def __init__(self, session: Session, models: Models) -> None:
        self._costs = CostStore(session.prepared.environment.cache_directory)
        self._session = session
        verifier = models.verify or models.review
        self._verifying = replace(models, verify=verifier)
        self._trusting = replace(models, verify=None)
        self._verifier = _identity(verifier)
        finders = (models.review, *models.rules.values())
        self._key = digest(
            *map(_identity, finders),
            *(question.id for question in session.restarted().step({}, models.review.window)),
        )

    def trials(self, of_checks: Cost) -> dict[Mode, Trial]:
        asked = self._step("asking", self._trusting, {}, with_checks=False)
        confirmed = self._step("confirming", self._trusting, asked.failures)
        verified = self._step(f"verifying {self._verifier}", self._verifying, confirmed.failures)
        # Alone, the model has also those findings to verify that a check would have made needless.
        rest = self._step(f"the rest {self._verifier}", self._verifying, asked.failures, with_checks=False)
        of_both = of_checks + asked.cost + confirmed.cost
        return {
            "model": Trial(asked.report, asked.cost),
            "model_verified": Trial(rest.report, asked.cost + verified.cost + rest.cost),
            "both": Trial(confirmed.report, of_both),
            "both_verified": Trial(verified.report, of_both + verified.cost),
        }

    def _step(self, name: str, models: Models, failed: dict[str, str], *, with_checks: bool = True) -> _Step:
        # A failure is not cached, so asking again would score the rows on different first answers.
        session = self._session.restarted(with_checks=with_checks)
        started = time.monotonic()
        session.ask(models, failed)
        seconds = seconds_since(started)
        failures = session.judgement.failures if session.judgement else {}
        report = session.report()
        usage = report.usage
        spent = Cost(usage.calls, usage.input_tokens, usage.output_tokens, usage.cost, seconds)
        whole = self._costs.add(digest(self._key, name), spent, is_finished=not failures)
        return _Step(report, failures, whole)


def _identity(model: Model) -> str:
    return digest(model.identity, str(model.window))


def seconds_since(started: float) -> float:
    return round(time.monotonic() - started, 3)
