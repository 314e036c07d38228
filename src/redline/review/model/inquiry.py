"""The model's part of a review: given answers, it yields more questions, and at any time a judgement."""

from collections.abc import Mapping
from typing import Any

from redline.llm.choice import DEFAULT_WINDOW, Models
from redline.llm.messages import Message
from redline.review.model.papers import first_questions, judge_from_answers
from redline.review.model.question import Question
from redline.review.stages import Judgement, Prepared


class Inquiry:
    def __init__(self, prepared: Prepared, models: Models | None, window: int | None = None) -> None:
        """Without `models` the caller answers, in a window of `window` tokens."""
        self.prepared = prepared
        self.judged: Judgement | None = None
        self._window = models.review.window if models else window or DEFAULT_WINDOW
        self._answers: dict[str, Any] = {}

    def step(self, answers: Mapping[str, Any]) -> list[Question]:
        """Takes more answers by question id, and returns the questions that are open."""
        self._answers |= answers
        if self.judged:
            return []
        return [
            Question(
                id=each.id,
                kind=each.kind,
                paths=each.paths,
                messages=[Message("system", each.system), Message("user", each.prompt)],
                schema=each.schema,
            )
            for each in first_questions(self.prepared, self._window)
            if each.id not in self._answers
        ]

    def judgement(self) -> Judgement:
        return self.judged or judge_from_answers(self.prepared, self._answers)
