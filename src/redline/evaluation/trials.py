"""Reviewing one case in each way that is scored."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.evaluation.costs import Cost, Ledger
from redline.findings import Report
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.llm.choice import Models
from redline.llm.recording import Recorder
from redline.review.model.inquiry import Inquiry
from redline.review.model.judging import judge
from redline.review.model.papers import judge_from_answers
from redline.review.model.questions import Addressee
from redline.review.pipeline import finish, prepare
from redline.review.stages import Judgement, Prepared, ReviewOptions

Mode = Literal["checks", "model", "model_verified", "both", "both_verified"]


class Trial(Struct, frozen=True):
    report: Report
    cost: Cost


class Bench(Struct, frozen=True, kw_only=True):
    """The rules and the judge under test. The judge is `models`, or whoever gave `answers`, or nobody."""

    team_files: Snapshot | None = None
    """The project whose rules and settings apply, besides those that a case brings."""
    selected_rules: tuple[str, ...] = ()
    cache_directory: Path | None = None
    models: Models | None = None
    recorder: Recorder | None = None
    answers: Mapping[str, Any] | None = None

    def prepare(self, change: Change) -> Prepared:
        if self.team_files:
            policy = Snapshot({**self.team_files.entries, **change.policy.entries}, change.policy.encodings)
            change = replace(change, policy=policy)
        options = ReviewOptions(
            selected_rules=self.selected_rules,
            cache_directory=self.cache_directory,
            no_model=True,
            use_baseline=False,
        )
        return prepare(change, options)

    def trials(self, prepared: Prepared, of_checks: Cost) -> dict[Mode, Trial]:
        trials: dict[Mode, Trial] = {"checks": Trial(finish(prepared), of_checks)}
        if self.answers is not None:
            alone = _without_checks(prepared)
            trials["model"] = Trial(finish(alone, judge_from_answers(alone, self.answers)), Cost())
            trials["both"] = Trial(finish(prepared, judge_from_answers(prepared, self.answers)), of_checks)
        elif self.models:
            trials |= _Sitting(self, self.models, prepared).trials(of_checks)
        return trials


class _Step(Struct, frozen=True):
    judgement: Judgement
    cost: Cost


class _Sitting:
    """Four reviews of one case. Each finds the answers of those before it in the cache."""

    def __init__(self, bench: Bench, models: Models, prepared: Prepared) -> None:
        self._recorder = bench.recorder
        self._ledger = Ledger(bench.cache_directory)
        self._prepared = prepared
        verifier = models.verify or models.review
        self._verifying = replace(models, verify=verifier)
        self._trusting = replace(models, verify=None)
        self._verifier = Addressee(verifier, verifier.prompt_tokens).identity
        finders = (models.review, *models.rules.values())
        self._key = digest(
            *(Addressee(model, model.prompt_tokens).identity for model in finders),
            *(question.id for question in Inquiry(prepared, None, models.review.window).step({})),
        )

    def trials(self, of_checks: Cost) -> dict[Mode, Trial]:
        together, alone = self._prepared, _without_checks(self._prepared)
        asked = self._step("asking", alone, self._trusting, None)
        confirmed = self._step("confirming", together, self._trusting, asked.judgement)
        verified = self._step(f"verifying {self._verifier}", together, self._verifying, confirmed.judgement)
        # Alone, the model has also those findings to verify that a check would have made needless.
        rest = self._step(f"the rest {self._verifier}", alone, self._verifying, asked.judgement)
        of_both = of_checks + asked.cost + confirmed.cost
        return {
            "model": Trial(finish(alone, asked.judgement), asked.cost),
            "model_verified": Trial(finish(alone, rest.judgement), asked.cost + verified.cost + rest.cost),
            "both": Trial(finish(together, confirmed.judgement), of_both),
            "both_verified": Trial(finish(together, verified.judgement), of_both + verified.cost),
        }

    def _step(self, name: str, prepared: Prepared, models: Models, earlier: Judgement | None) -> _Step:
        # A failure is not cached, so asking again would score the rows on different first answers.
        failed = earlier.failures if earlier else {}
        files = [file for file in prepared.files if file.path not in failed]
        matches = [match for match in prepared.unconfirmed if match.path not in failed]
        started = time.monotonic()
        judgement = judge(replace(prepared, files=files, unconfirmed=matches), models, self._recorder)
        judgement.failures |= failed
        usage = judgement.usage
        spent = Cost(usage.calls, usage.input_tokens, usage.output_tokens, usage.cost, seconds_since(started))
        whole = self._ledger.settle(digest(self._key, name), spent, is_finished=not judgement.failures)
        return _Step(judgement, whole)


def seconds_since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _without_checks(prepared: Prepared) -> Prepared:
    return replace(prepared, findings=[], unconfirmed=[])
