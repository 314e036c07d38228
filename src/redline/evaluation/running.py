"""An evaluation from start to end."""

import time
from collections.abc import Iterator
from math import inf

from msgspec import convert, structs

from redline.errors import RedlineError
from redline.evaluation.case import Case, CaseSet
from redline.evaluation.costs import Cost
from redline.evaluation.matching import match
from redline.evaluation.scoring import Attempt, CaseResult, Evaluation, Reported, advise, score
from redline.evaluation.trials import Reviewer, Trial, seconds_since
from redline.git.change import Change
from redline.progress import Progress, no_progress
from redline.review.model.question import Question
from redline.secrets import mask

_UNANSWERED_CASES_BEFORE_STOPPING = 3


def evaluate(
    cases: CaseSet, reviewer: Reviewer, seconds: float = inf, progress: Progress = no_progress
) -> Evaluation:
    """No case but the first starts after `seconds`. An interrupted run scores the cases that it finished."""
    started = time.monotonic()
    results: list[CaseResult] = []
    unscored: dict[str, str] = {}
    why_stopped = ""
    try:
        for case, change in _readable(cases, unscored, progress):
            results.append(_review(case, change, reviewer))
            if reviewer.models and _is_model_silent(results):
                why_stopped = "the model had stopped answering"
            elif time.monotonic() - started >= seconds:
                why_stopped = "the time limit was reached; run this again to go on"
            if why_stopped:
                break
    except KeyboardInterrupt:
        if not results:
            raise
        why_stopped = "the run was interrupted; run this again to go on"
    seen = {result.name for result in results} | unscored.keys()
    unscored |= {case.name: why_stopped for case in cases.cases if case.name not in seen}
    modes = [mode for mode in results[0].attempts if all(mode in result.attempts for result in results)]
    scores = {mode: score(results, mode) for mode in modes}
    is_complete = not unscored and not any(each.failed_cases for each in scores.values())
    return Evaluation(
        status="complete" if is_complete else "incomplete",
        set=cases.name,
        model=reviewer.models.review.label if reviewer.models else None,
        labels=sum(result.labels for result in results),
        clean_cases=sum(not result.labels for result in results),
        scores=scores,
        advice=advise(scores["model_verified"]) if reviewer.models else None,
        unscored=unscored,
        notes=cases.notes,
        cases=sorted(results, key=lambda result: result.name),
    )


def open_questions(
    cases: CaseSet, reviewer: Reviewer, window: int | None, unscored: dict[str, str]
) -> list[Question]:
    """They tell neither a case's name nor its labels. Cases that cannot be read go to `unscored`."""
    questions = {
        question.id: question
        for _, change in _readable(cases, unscored)
        for question in reviewer.open_questions(reviewer.session(change), window)
    }
    return list(questions.values())


def _readable(
    cases: CaseSet, unscored: dict[str, str], progress: Progress = no_progress
) -> Iterator[tuple[Case, Change]]:
    """At least one. A commit that a clone lacks says nothing about the reviewer, so it is in no figure."""
    problems = {}
    for done, case in enumerate(cases.cases):
        progress("Reviewing the cases", done, len(cases.cases))
        try:
            change = case.load()
        except RedlineError as error:
            problems[case.name] = unscored[case.name] = mask(str(error))
        else:
            yield case, change
    if len(problems) == len(cases.cases):
        name, problem = problems.popitem()
        raise RedlineError(f"no case can be read; for {name}: {problem}")


def _review(case: Case, change: Change, reviewer: Reviewer) -> CaseResult:
    started = time.monotonic()
    session = reviewer.session(change)
    trials = reviewer.trials(session, Cost(seconds=seconds_since(started)))
    attempts = {mode: _attempt(trial, case, change) for mode, trial in trials.items()}
    return CaseResult(case.name, len(case.labels), attempts)


def _attempt(trial: Trial, case: Case, change: Change) -> Attempt:
    matching = match(trial.report.findings, case.labels, change)
    failed = [entry for entry in trial.report.coverage if entry.status == "failed"]
    return Attempt(
        found=convert(matching.found, list[Reported], from_attributes=True),
        exact=matching.exact,
        unlabelled=convert(matching.unlabelled, list[Reported], from_attributes=True),
        missed=[structs.replace(label, note=mask(label.note)) for label in matching.missed],
        failure=f"{failed[0].path}: {failed[0].reason}" if failed else "",
        cost=trial.cost,
    )


def _is_model_silent(results: list[CaseResult]) -> bool:
    latest = [result.attempts["model"] for result in results[-_UNANSWERED_CASES_BEFORE_STOPPING:]]
    silent = [attempt for attempt in latest if attempt.failure and not attempt.cost.output_tokens]
    return len(silent) == _UNANSWERED_CASES_BEFORE_STOPPING
