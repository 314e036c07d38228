"""What a review would ask, without asking it."""

from itertools import chain

from msgspec import Struct

from redline.findings import Coverage
from redline.llm.choice import Models, review_window
from redline.llm.tokens import estimate_messages
from redline.review.model.model_review import ModelReview
from redline.review.model.question import Question
from redline.review.stages import Prepared


class PlannedFile(Struct, frozen=True):
    path: str
    changed_lines: int
    rules: list[str]
    """Those that a model judges."""
    checks: list[str]


class PlannedCall(Struct, frozen=True):
    model: str | None
    paths: list[str]
    rules: list[str]
    tokens: int
    cost: float


class Plan(Struct, frozen=True, kw_only=True):
    title: str
    window: int
    files: list[PlannedFile]
    not_reviewed: list[Coverage]
    questions: list[PlannedCall]
    calls: int
    cached_calls: int
    input_tokens: int
    """An estimate on the high side. Look-ups and verifying take more calls."""
    cost: float
    token_budget: int | None


def plan(prepared: Prepared, models: Models | None) -> Plan:
    models = models.offline() if models else None
    window = review_window(models)
    model_review = ModelReview(prepared, models, window)
    model_review.step({})
    calls = []
    judged: dict[str, list[str]] = {file.path: [] for file in prepared.files}
    for conversation in model_review.conversations():
        rules = {path: conversation.rule_ids(path) for path in conversation.paths}
        for path, rule_ids in rules.items():
            judged.setdefault(path, []).extend(rule_ids)
        if conversation.question:
            calls.append(_call(conversation.question, list(dict.fromkeys(chain(*rules.values())))))
    files = [
        PlannedFile(
            path=file.path,
            changed_lines=sum(hunk.old_count + hunk.new_count for hunk in file.change.hunks),
            rules=list(dict.fromkeys(judged[file.path])),
            checks=[rule.id for rule in file.rules if not rule.is_prose],
        )
        for file in prepared.files
    ]
    return Plan(
        title=prepared.change.title,
        window=window,
        files=files,
        not_reviewed=[entry for entry in prepared.coverage.values() if entry.status != "reviewed"],
        questions=calls,
        calls=len(calls),
        cached_calls=model_review.judgement().usage.cached_calls,
        input_tokens=sum(call.tokens for call in calls),
        cost=sum(call.cost for call in calls),
        token_budget=models.token_budget if models else None,
    )


def _call(question: Question, rules: list[str]) -> PlannedCall:
    tokens = estimate_messages(question.messages)
    model = question.model
    return PlannedCall(
        model.label if model else None, question.paths, rules, tokens, model.cost(tokens, 0) if model else 0
    )
