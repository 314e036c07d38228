"""A review by the caller's own model. What lies between its two calls is in the records, not in memory."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from redline.errors import RedlineError
from redline.findings import Finding
from redline.tools.change_reviews import (
    REACHES_FORGE,
    ChangeReport,
    ReviewHost,
    Subject,
    caveats,
    chosen_change,
    kept_report,
    open_session,
)
from redline.tools.context import ToolContext
from redline.tools.redaction import as_text
from redline.tools.tool import MAX_PAGE_ITEMS, Parameters, Result, Tool, tool

if TYPE_CHECKING:
    from redline.review.stages import Prepared

DELEGATED_REVIEW_TOOLS = ("prepare_review", "submit_review")
ReviewId = Annotated[str, Meta(max_length=100)]

# A page of questions may be this many times the longest text of other results.
_PAGE_TEXTS = 2


class Question(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    kind: Literal["review", "confirm", "verify"]
    paths: list[str]
    follows: str | None = None
    problem: str = ""
    system: str
    prompt: str
    schema: dict[str, Any]


class QuestionRequest(Subject, frozen=True, kw_only=True):
    review_id: Annotated[ReviewId, Meta(description="From the first page, for a later one.")] | None = None
    offset: Annotated[int, Meta(ge=0, description="Questions to skip.")] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ITEMS)] = MAX_PAGE_ITEMS


class QuestionPage(Result, kw_only=True):
    review_id: str
    title: str
    total_findings: int
    total_questions: int
    next_offset: int | None
    instructions: str
    findings: Annotated[list[Finding], Meta(description="The checks' findings, on the first page only.")]
    questions: list[Question]


class Answer(Struct, frozen=True):
    id: str
    answer: Annotated[Any, Meta(description="JSON that fits the question's `schema`.")]


class Submission(Parameters, frozen=True, kw_only=True):
    review_id: ReviewId
    answers: list[Answer] = []


class JudgedReport(ChangeReport, kw_only=True):
    unanswered: Annotated[list[str], Meta(description="The ids of the questions that had no answer.")]


class _OpenReview(Struct, frozen=True, kw_only=True, tag=True):
    repository: str
    asked: Subject
    pinned: Subject
    """With commits for names, so that a branch may move while the questions are out."""
    title: str
    paths: list[str]
    findings: list[Finding]
    questions: list[Question]


def delegated_review_tools(host: ReviewHost) -> list[Tool]:
    @tool("read", whole=("questions",), hints=REACHES_FORGE)
    def prepare_review(context: ToolContext, wanted: QuestionRequest) -> QuestionPage:
        """Start a review that you judge yourself, of the same kinds of change as generate_review. Returns
        the checks' findings and, page by page, questions whose answers go to submit_review."""
        subject = Subject(**{name: getattr(wanted, name) for name in Subject.__struct_fields__})
        if review_id := wanted.review_id:
            review = _load(host, context, review_id)
            if subject not in (Subject(), review.asked):
                raise RedlineError(f"`{review_id}` is the review of {review.title}; leave it out for another")
        else:
            review = _open(host, context, subject)
            review_id = context.records.results_of(context.caller.user).keep(as_text(review))
        return _page(review_id, review, wanted, _PAGE_TEXTS * context.settings.tools.max_text_characters)

    @tool("read", hints=REACHES_FORGE)
    def submit_review(context: ToolContext, submission: Submission) -> JudgedReport:
        """Hand in the answers to all pages of prepare_review at once, and get the report. A question
        with no answer makes it incomplete."""
        from redline.review.model.delegation import read_answers

        review = _load(host, context, submission.review_id)
        answers = read_answers(as_text(submission.answers), "answers")
        change = replace(chosen_change(host, context, review.pinned), title=review.title)
        session = open_session(context, review.pinned, change, "submit_review")
        session.step(answers)
        report = session.report(
            failures=_vanished(session.prepared, review), notes=caveats(context, review.pinned)
        )
        unanswered = [question.id for question in review.questions if question.id not in answers]
        return JudgedReport(unanswered=unanswered, **asdict(kept_report(host, context, report, change)))

    return [prepare_review, submit_review]


def _open(host: ReviewHost, context: ToolContext, subject: Subject) -> _OpenReview:
    from redline.llm.choice import window_from_environment
    from redline.review.model.delegation import export_questions

    change = chosen_change(host, context, subject)
    pinned = _pinned(context, subject)
    session = open_session(context, subject, change, "prepare_review")
    exported = export_questions(session.step({}, window_from_environment()))
    return _OpenReview(
        repository=host.repository,
        asked=subject,
        pinned=pinned,
        title=change.title,
        paths=[path for path, entry in session.prepared.coverage.items() if entry.status != "skipped"],
        findings=session.report().findings,
        questions=[Question(**asdict(question)) for question in exported.questions],
    )


def _pinned(context: ToolContext, subject: Subject) -> Subject:
    if subject.pull_request:
        return subject
    workspace = context.workspace
    resolve = workspace.repository().resolve
    if subject.base:
        return replace(subject, base=resolve(subject.base), head=resolve(subject.head or workspace.head))
    if subject.commit or workspace.checkout is None:
        return replace(subject, commit=resolve(subject.commit or workspace.head))
    return subject


def _load(host: ReviewHost, context: ToolContext, review_id: str) -> _OpenReview:
    kept = context.records.results_of(context.caller.user).read(review_id)
    with suppress(msgspec.DecodeError):
        review = msgspec.json.decode(kept or "", type=_OpenReview)
        if review.repository == host.repository:
            return review
    raise RedlineError(
        f"you have no review `{review_id}` of this repository; one from prepare_review stays open for a day"
    )


def _page(review_id: str, review: _OpenReview, wanted: QuestionRequest, room: int) -> QuestionPage:
    """Whole questions only: as many as fit into `room` characters, and at least one."""
    from redline.llm.prompting import render_prompt

    total = len(review.questions)
    if wanted.offset > total:
        raise RedlineError(f"`offset` is past the last of the {total} questions")
    questions: list[Question] = []
    for question in review.questions[wanted.offset : wanted.offset + wanted.limit]:
        room -= len(as_text(question))
        if room < 0 and questions:
            break
        questions.append(question)
    end = wanted.offset + len(questions)
    next_page = f'Call prepare_review(review_id="{review_id}", offset={end}) for the next questions.'
    return QuestionPage(
        review_id=review_id,
        title=review.title,
        total_findings=len(review.findings),
        total_questions=total,
        next_offset=end if end < total else None,
        instructions=render_prompt("redline.tools", "answering", review_id=review_id),
        findings=[] if wanted.offset else review.findings,
        questions=questions,
        more=next_page if end < total else "",
    )


def _vanished(prepared: "Prepared", review: _OpenReview) -> dict[str, str]:
    """Work that was committed meanwhile would otherwise pass as an empty, and so clean, change."""
    reason = "has left the change since prepare_review; prepare the review again"
    return {path: reason for path in review.paths if path not in prepared.coverage}
