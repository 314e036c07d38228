"""A review by the caller's own model. What lies between its calls is in the records, not in memory."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from redline.config.models import MAX_CALLER_WINDOW, MIN_CONTEXT_WINDOW
from redline.errors import RedlineError
from redline.findings import Finding
from redline.i18n import translatable, trn, use_language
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
from redline.tools.redaction import as_text, redact
from redline.tools.tool import MAX_PAGE_ITEMS, Parameters, Result, Tool, tool

if TYPE_CHECKING:
    from redline.review.model.question import Question as OpenQuestion
    from redline.review.session import Session
    from redline.review.stages import Prepared
    from redline.store.results import KeptResults

DELEGATED_REVIEW_TOOLS = ("prepare_review", "submit_review")
ReviewId = Annotated[str, Meta(max_length=100)]

# A page of questions may be this many times the longest text of other results.
_PAGE_TEXTS = 2


class Question(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    kind: Literal["review", "confirm", "verify"]
    paths: list[str]
    follows: Annotated[str | None, Meta(description="The question that this one continues.")] = None
    problem: Annotated[str, Meta(description="Why the answer that was given cannot be used.")] = ""
    system: str
    prompt: str
    schema: dict[str, Any]


class Answer(Struct, frozen=True):
    id: str
    answer: Annotated[Any, Meta(description="JSON that fits the question's `schema`.")]


class QuestionRequest(Subject, frozen=True, kw_only=True):
    context_window: Annotated[
        Annotated[int, Meta(ge=MIN_CONTEXT_WINDOW, le=MAX_CALLER_WINDOW)] | None,
        Meta(description="The tokens that you have room for in one question and its follow-ups."),
    ] = None
    stateless: Annotated[bool, Meta(description="Have each question repeat the one that it follows.")] = False
    review_id: Annotated[ReviewId, Meta(description="From the first call, for every later one.")] | None = (
        None
    )
    answers: Annotated[list[Answer], Meta(description="To the questions so far, to get the next ones.")] = []
    offset: Annotated[int, Meta(ge=0, description="Questions to skip.")] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ITEMS)] = MAX_PAGE_ITEMS


class QuestionPage(Result, kw_only=True):
    review_id: str
    title: str
    total_findings: int
    total_questions: Annotated[int, Meta(description="Those that are open.")]
    next_offset: int | None
    instructions: str
    findings: Annotated[list[Finding], Meta(description="The checks' findings, on the first page only.")]
    questions: list[Question]


class Submission(Parameters, frozen=True, kw_only=True):
    review_id: ReviewId
    answers: Annotated[list[Answer], Meta(description="Those that prepare_review has not been given.")] = []


class JudgedReport(ChangeReport, kw_only=True):
    unanswered: Annotated[list[str], Meta(description="The ids of the first questions that had no answer.")]
    open_questions: Annotated[int, Meta(description="With follow-up and verifying questions.")]


class _OpenReview(Struct, frozen=True, kw_only=True, tag=True):
    repository: str
    asked: Subject
    pinned: Subject
    """With commits for names, so that a branch may move while the questions are out."""
    window: int | None
    is_stateless: bool
    title: str
    paths: list[str]
    findings: list[Finding]
    answers_id: str
    """Of the kept result that has a line for each call with answers."""
    first_ids: list[str]
    instructions: str = ""
    questions: list[Question] = []
    """Those that are open."""


def delegated_review_tools(host: ReviewHost) -> list[Tool]:
    @tool("read", whole=("questions", "instructions"), hints=REACHES_FORGE)
    def prepare_review(context: ToolContext, wanted: QuestionRequest) -> QuestionPage:
        """Start a review that you judge yourself, of the same kinds of change as generate_review. Returns
        the checks' findings and, page by page, questions. Call it with `review_id` and `answers` for the
        next questions, and call submit_review when none is left."""
        subject = Subject(**{name: getattr(wanted, name) for name in Subject.__struct_fields__})
        if review_id := wanted.review_id:
            review = _load(host, context, review_id)
            if subject not in (Subject(), review.asked):
                raise RedlineError(f"`{review_id}` is the review of {review.title}; leave it out for another")
            if wanted.answers:
                review = _resume(host, context, review_id, review, wanted.answers).review
                wanted = replace(wanted, offset=0)
        elif wanted.answers:
            raise RedlineError("`answers` needs the `review_id` that came with their questions")
        else:
            review = _open(host, context, subject, wanted)
            review_id = _results(context).keep(as_text(review))
        return _page(review_id, review, wanted, _PAGE_TEXTS * context.settings.tools.max_text_characters)

    @tool("read", hints=REACHES_FORGE)
    def submit_review(context: ToolContext, submission: Submission) -> JudgedReport:
        """Get the report of a review that prepare_review started. A first question with no answer makes
        it incomplete, and a finding whose verifying question has none is advisory."""
        review_id = submission.review_id
        session, review, answers = _resume(
            host, context, review_id, _load(host, context, review_id), submission.answers
        )
        notes = caveats(context, review.pinned)
        if review.questions:
            call = f'prepare_review(review_id="{review_id}")'
            with use_language(session.language):
                notes.append(
                    trn(
                        "{count} question remained open. To go on, call {call}.",
                        "{count} questions remained open. To go on, call {call}.",
                        len(review.questions),
                        call=call,
                    )
                )
        report = session.report(failures=_vanished(session.prepared, review), notes=notes)
        return JudgedReport(
            unanswered=[question_id for question_id in review.first_ids if question_id not in answers],
            open_questions=len(review.questions),
            **asdict(kept_report(host, context, report, session.prepared.change)),
        )

    return [prepare_review, submit_review]


def _open(host: ReviewHost, context: ToolContext, subject: Subject, wanted: QuestionRequest) -> _OpenReview:
    change = chosen_change(host, context, subject)
    pinned = _pinned(context, subject)
    session = open_session(context, subject, change, "prepare_review")
    findings = session.report().findings
    questions = session.step({}, wanted.context_window)
    review = _OpenReview(
        repository=host.repository,
        asked=subject,
        pinned=pinned,
        window=wanted.context_window,
        is_stateless=wanted.stateless,
        title=change.title,
        paths=[path for path, entry in session.prepared.coverage.items() if entry.status != "skipped"],
        findings=findings,
        answers_id=_results(context).keep(""),
        first_ids=[question.id for question in questions],
    )
    return _with_questions(review, session, questions)


class _Resumed(NamedTuple):
    session: "Session"
    review: _OpenReview
    answers: dict[str, Any]


def _resume(
    host: ReviewHost, context: ToolContext, review_id: str, review: _OpenReview, given: list[Answer]
) -> _Resumed:
    """Keeps the answers beside the earlier ones, which they may replace, and the questions that follow."""
    from redline.review.model.delegation import read_answers

    results = _results(context)
    # An assistant that reads the files itself may quote a secret.
    results.append(review.answers_id, as_text(redact(read_answers(as_text(given), "answers"))) + "\n")
    change = replace(chosen_change(host, context, review.pinned), title=review.title)
    session = open_session(context, review.pinned, change, "submit_review")
    answers: dict[str, Any] = {}
    for line in (results.read(review.answers_id) or "").split("\n")[:-1]:
        answers |= msgspec.json.decode(line)
    review = _with_questions(review, session, session.step(answers, review.window))
    results.replace(review_id, as_text(review))
    return _Resumed(session, review, answers)


def _with_questions(review: _OpenReview, session: "Session", questions: list["OpenQuestion"]) -> _OpenReview:
    exported = session.export(questions, whole=review.is_stateless)
    shown = [Question(**asdict(question)) for question in exported.questions]
    return replace(review, instructions=exported.instructions, questions=shown)


def _results(context: ToolContext) -> "KeptResults":
    return context.records.results_of(context.caller.user)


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
    kept = _results(context).read(review_id)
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
    next_step = render_prompt("redline.tools", "answering" if total else "answered", review_id=review_id)
    return QuestionPage(
        review_id=review_id,
        title=review.title,
        total_findings=len(review.findings),
        total_questions=total,
        next_offset=end if end < total else None,
        instructions=f"{review.instructions}\n{next_step}",
        findings=[] if wanted.offset or wanted.answers else review.findings,
        questions=questions,
        more=next_page if end < total else "",
    )


def _vanished(prepared: "Prepared", review: _OpenReview) -> dict[str, str]:
    """Work that was committed meanwhile would otherwise pass as an empty, and so clean, change."""
    reason = translatable("has left the change since prepare_review; prepare the review again")
    return {path: reason for path in review.paths if path not in prepared.coverage}
