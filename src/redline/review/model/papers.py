"""A review by the caller's own model: the questions go out, and the answers come back later."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from msgspec import Struct

from redline.cache import digest
from redline.config.models import MIN_CONTEXT_WINDOW
from redline.llm.choice import DEFAULT_WINDOW
from redline.llm.errors import BadAnswerError
from redline.llm.messages import Message, Schema
from redline.llm.reading import read_answer, well_formed
from redline.review.model.anchoring import Remark, anchor
from redline.review.model.answers import findings_schema, read_claims, read_verdict, verdict_schema
from redline.review.model.candidates import dropped_notes, matched, remarked
from redline.review.model.merging import merged, without_repeats
from redline.review.model.questions import Questionnaire
from redline.review.model.verdicts import narrow_question
from redline.review.stages import Judgement, Prepared
from redline.text import counted

Answer = TypeVar("Answer")

_ID = re.compile(r"w([0-9]{4,12})-[0-9a-f]+")
_FORM = 'write {"answers": [{"id": ..., "answer": ...}]}'


class ExportedQuestion(Struct, frozen=True, kw_only=True):
    id: str
    """Follows the question's text, so an answer about other code matches nothing."""
    kind: Literal["review", "confirm"]
    paths: list[str]
    system: str
    prompt: str
    schema: Schema


class _Papers:
    """The same questions for the same change, whether they are being sent or their answers read."""

    def __init__(self, prepared: Prepared, window: int) -> None:
        self._window = window
        questionnaire = Questionnaire(prepared, None, window)
        self.assignments = questionnaire.assignments()
        self.reviews = [
            (self._export("review", each.paths, each.messages(), findings_schema(each.briefing)), each)
            for each in questionnaire.questions(self.assignments)
        ]
        narrow = [
            narrow_question(prepared, each, questionnaire.addressee()) for each in matched(questionnaire)
        ]
        self.confirmations = [
            (self._export("confirm", [each.candidate.finding.path], each.messages, verdict_schema()), each)
            for each in narrow
        ]
        self.exported = {paper.id: paper for paper, _ in self.reviews}
        self.exported |= {paper.id: paper for paper, _ in self.confirmations}

    def _export(
        self, kind: Literal["review", "confirm"], paths: list[str], messages: list[Message], schema: Schema
    ) -> ExportedQuestion:
        system, prompt = (well_formed(message.content) for message in messages)
        question_id = f"w{self._window}-{digest(system, prompt)[:12]}"
        return ExportedQuestion(
            id=question_id, kind=kind, paths=paths, system=system, prompt=prompt, schema=schema
        )


def first_questions(prepared: Prepared, window: int) -> list[ExportedQuestion]:
    return list(_Papers(prepared, window).exported.values())


def judge_from_answers(prepared: Prepared, answers: Mapping[str, Any]) -> Judgement:
    """`answers` holds JSON values, or a model's text, by question id."""
    papers = _Papers(prepared, _window_of(answers))
    stale = answers.keys() - papers.exported.keys()
    judgement = Judgement(judge="the caller's model")

    def answer_to(paper: ExportedQuestion, read: Callable[[Any], Answer]) -> Answer | None:
        try:
            if paper.id in answers:
                answer = answers[paper.id]
                return read_answer(answer, read) if isinstance(answer, str) else read(well_formed(answer))
            problem = "was not answered" + (", or the code has changed since it was asked" if stale else "")
        except (ValueError, RecursionError, BadAnswerError) as error:
            problem = f"has no usable answer: {error}"
        judgement.failures |= dict.fromkeys(paper.paths, f"question {paper.id} {problem}")
        return None

    dropped: Counter[str] = Counter()
    remarks: dict[str, list[Remark]] = {}
    for paper, question in papers.reviews:
        remarks |= anchor(question, answer_to(paper, read_claims) or [], dropped)
    confirmed = [
        each.candidate.finding for paper, each in papers.confirmations if answer_to(paper, read_verdict)
    ]
    claimed = merged(
        without_repeats(remarked(prepared, papers.assignments, remarks), prepared.findings + confirmed)
    )
    judgement.findings = confirmed + claimed
    judgement.notes = dropped_notes(dropped)
    if claimed:
        judgement.notes.append("The caller's findings were anchored but not verified, so they are advisory.")
    if stale:
        judgement.notes.append(f"Ignored {counted(len(stale), 'answer')} to no question of this change.")
    return judgement


def _window_of(answers: Mapping[str, Any]) -> int:
    windows = Counter(int(found[1]) for found in map(_ID.fullmatch, answers) if found)
    usable = (window for window, _ in windows.most_common() if window >= MIN_CONTEXT_WINDOW)
    return next(usable, DEFAULT_WINDOW)
