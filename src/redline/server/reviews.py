"""Stored reviews, their findings, and what people think of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, and_, func, or_, select
from sqlalchemy.orm import Session

from redline.errors import RedlineError
from redline.findings import SEVERITIES, Finding, Report, Severity
from redline.report.diff import Diff
from redline.secrets import mask
from redline.server.errors import NotFoundError
from redline.server.feedback import (
    MAX_REASON_CHARACTERS,
    VERDICTS,
    Feedback,
    Verdict,
    current_verdicts,
    feedback_rows,
)
from redline.server.principal import Principal
from redline.store.database import Store
from redline.store.locking import lock
from redline.store.records import now
from redline.store.server_tables import AppliedRuleRow, FeedbackRow, FindingRow, ReviewRow
from redline.text import shortened

MAX_SEARCH_CHARACTERS = 200
_MAX_SUBJECT_LENGTH = 200
_SEARCHED = (
    ReviewRow.title,
    ReviewRow.subject,
    ReviewRow.commit,
    ReviewRow.repository,
    ReviewRow.user,
    ReviewRow.url,
)


class ReviewSummary(Struct, frozen=True, kw_only=True):
    id: str
    repository: str
    user: str
    title: str
    commit: str
    """Empty for a patch."""
    subject: str
    """The title of the pull request, or the first line of the first commit's message."""
    url: str
    status: Literal["complete", "incomplete"]
    summary: str
    created: datetime
    critical: int
    warning: int
    info: int
    cost: float


class StoredReview(ReviewSummary, frozen=True, kw_only=True):
    report: Report
    diff: Diff
    feedback: list[Feedback]


class StoredFinding(Struct, frozen=True, kw_only=True):
    review: str
    repository: str
    finding: Finding
    feedback: list[Feedback]


class Reviews:
    def __init__(self, store: Store) -> None:
        self._store = store

    def save(
        self,
        principal: Principal,
        review_id: str,
        repository: str,
        report: Report,
        diff: Diff,
        links: Sequence[str] = (),
        url: str = "",
        commit: str = "",
        subject: str = "",
    ) -> Report:
        """Returns the report that is stored under this id, which is the first that was given."""
        severities = Counter(finding.severity for finding in report.findings)
        row = ReviewRow(
            id=review_id,
            repository=repository,
            shows=" ".join(sorted({repository, *links})),
            user=principal.user,
            title=mask(report.title),
            commit=commit,
            subject=shortened(mask(subject), _MAX_SUBJECT_LENGTH),
            url=url,
            status=report.status,
            summary=report.summary,
            created=now(),
            cost=report.usage.cost,
            report=_encode(report),
            diff=_encode(diff),
            **{severity: severities[severity] for severity in SEVERITIES},
        )
        hits = Counter({rule.id: 0 for rule in report.rules if rule.status != "unchecked"})
        hits.update(finding.rule for finding in report.findings)
        with self._store.tenant(principal.tenant).session() as session:
            lock(session, f"review {review_id}")
            if earlier := _report(session, review_id):
                return earlier
            session.add(row)
            session.add_all(AppliedRuleRow(review=review_id, rule=rule, findings=hits[rule]) for rule in hits)
            for position, finding in enumerate(report.findings):
                labels = {"id": finding.id, "rule": finding.rule, "severity": finding.severity}
                session.add(
                    FindingRow(review=review_id, position=position, finding=_encode(finding), **labels)
                )
        return report

    def saved_by_job(self, tenant: str, job_id: str) -> Report | None:
        with self._store.tenant(tenant).session() as session:
            return _report(session, job_id)

    def find(
        self,
        principal: Principal,
        repository: str | None = None,
        limit: int = 50,
        offset: int = 0,
        *,
        search: str = "",
        severity: Severity | None = None,
    ) -> list[ReviewSummary]:
        """The newest first."""
        query = select(ReviewRow).where(*_matching(search, severity))
        query = query.order_by(ReviewRow.created.desc(), ReviewRow.id).limit(limit).offset(offset)
        with self._store.tenant(principal.tenant).session() as session:
            rows = session.scalars(query.where(visible_reviews(session, principal, repository)))
            return [msgspec.convert(row, ReviewSummary, from_attributes=True) for row in rows]

    def count(
        self,
        principal: Principal,
        repository: str | None = None,
        *,
        search: str = "",
        severity: Severity | None = None,
    ) -> int:
        query = select(func.count(ReviewRow.id)).where(*_matching(search, severity))
        with self._store.tenant(principal.tenant).session() as session:
            return session.scalar(query.where(visible_reviews(session, principal, repository))) or 0

    def get(self, principal: Principal, review_id: str) -> StoredReview:
        with self._store.tenant(principal.tenant).session() as session:
            row = _review(session, principal, review_id)
            ids = select(FindingRow.id).filter_by(review=review_id)
            feedback = [
                each
                for (repository, _), rows in feedback_rows(session, FeedbackRow.finding.in_(ids)).items()
                if repository == row.repository
                for each in current_verdicts(rows, review_id)
            ]
            return StoredReview(
                **{name: getattr(row, name) for name in ReviewSummary.__struct_fields__},
                report=msgspec.json.decode(row.report, type=Report),
                diff=msgspec.json.decode(row.diff, type=Diff),
                feedback=sorted(feedback, key=lambda each: each.time),
            )

    def findings(
        self,
        principal: Principal,
        repository: str | None = None,
        review: str | None = None,
        rule: str | None = None,
        severity: Severity | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[StoredFinding]:
        """Those of the newest review first."""
        wanted = {"review": review, "rule": rule, "severity": severity}
        query = select(FindingRow, ReviewRow.repository).join(ReviewRow, ReviewRow.id == FindingRow.review)
        query = query.where(*(getattr(FindingRow, name) == wanted[name] for name in wanted if wanted[name]))
        query = query.order_by(ReviewRow.created.desc(), ReviewRow.id, FindingRow.position)
        with self._store.tenant(principal.tenant).session() as session:
            if review:
                _review(session, principal, review)
            query = query.where(visible_reviews(session, principal, repository))
            rows = session.execute(query.limit(limit).offset(offset)).all()
            return _stored_findings(session, [(row, name) for row, name in rows])

    def latest_findings(
        self,
        principal: Principal,
        rule: str,
        repository: str | None,
        since: datetime | None,
        limit: int,
        offset: int,
    ) -> tuple[list[StoredFinding], int]:
        """Each of a rule's findings once, from the latest review that has it; and how many there are."""
        newest_first = (ReviewRow.created.desc(), ReviewRow.id)
        age = func.row_number().over(
            partition_by=(ReviewRow.repository, FindingRow.id), order_by=newest_first
        )
        reports = select(FindingRow.review, FindingRow.position, age.label("age")).filter_by(rule=rule)
        reports = reports.join(ReviewRow, ReviewRow.id == FindingRow.review)
        if since:
            reports = reports.where(ReviewRow.created >= since)
        with self._store.tenant(principal.tenant).session() as session:
            aged = reports.where(visible_reviews(session, principal, repository)).subquery()
            is_latest = and_(
                aged.c.review == FindingRow.review, aged.c.position == FindingRow.position, aged.c.age == 1
            )
            total = session.scalar(select(func.count(FindingRow.id)).join(aged, is_latest)) or 0
            query = select(FindingRow, ReviewRow.repository).join(
                ReviewRow, ReviewRow.id == FindingRow.review
            )
            query = query.join(aged, is_latest).order_by(*newest_first, FindingRow.position)
            rows = session.execute(query.limit(limit).offset(offset)).all()
            return _stored_findings(session, [(row, name) for row, name in rows]), total

    def give_feedback(
        self, principal: Principal, review_id: str, finding_id: str, verdict: Verdict, reason: str = ""
    ) -> Feedback:
        """It replaces what this user said of the finding before, in whichever review."""
        principal.require("feedback")
        if verdict not in VERDICTS:
            raise RedlineError(f"the verdict must be one of {', '.join(VERDICTS)}")
        if len(reason) > MAX_REASON_CHARACTERS:
            raise RedlineError(f"a reason has at most {MAX_REASON_CHARACTERS} characters")
        feedback = Feedback(
            review=review_id,
            finding=finding_id,
            user=principal.user,
            verdict=verdict,
            reason=mask(reason.strip()),
            time=now(),
        )
        with self._store.tenant(principal.tenant).session() as session:
            rule = _clear_feedback(session, principal, review_id, finding_id)
            session.add(FeedbackRow(rule=rule, **msgspec.structs.asdict(feedback)))
        return feedback

    def withdraw_feedback(self, principal: Principal, review_id: str, finding_id: str) -> None:
        principal.require("feedback")
        with self._store.tenant(principal.tenant).session() as session:
            _clear_feedback(session, principal, review_id, finding_id)


def visible_reviews(session: Session, principal: Principal, repository: str | None) -> ColumnElement[bool]:
    principal.require("reviews")
    stored = session.scalars(select(ReviewRow.shows).distinct())
    is_readable = ReviewRow.shows.in_([shows for shows in stored if _may_read(principal, shows)])
    return is_readable & (ReviewRow.repository == repository) if repository else is_readable


def _matching(search: str, severity: Severity | None) -> list[ColumnElement[bool]]:
    """Each word is part of one of the review's names, or is the rule or the id of one of its findings."""
    conditions = [getattr(ReviewRow, severity) > 0] if severity else []
    for word in search.split():
        finders = select(FindingRow.review).where((FindingRow.rule == word) | (FindingRow.id == word))
        is_named = (column.icontains(word, autoescape=True) for column in _SEARCHED)
        conditions.append(or_(*is_named, ReviewRow.id.in_(finders)))
    return conditions


def _stored_findings(session: Session, rows: list[tuple[FindingRow, str]]) -> list[StoredFinding]:
    feedback = feedback_rows(session, FeedbackRow.finding.in_({row.id for row, _ in rows}))
    return [
        StoredFinding(
            review=row.review,
            repository=repository,
            finding=msgspec.json.decode(row.finding, type=Finding),
            feedback=current_verdicts(feedback.get((repository, row.id), ()), row.review),
        )
        for row, repository in rows
    ]


def _clear_feedback(session: Session, principal: Principal, review_id: str, finding_id: str) -> str:
    """Deletes the caller's verdicts on a finding, and returns its rule."""
    lock(session, f"feedback of {principal.tenant}")
    repository = _review(session, principal, review_id).repository
    rule = session.scalar(select(FindingRow.rule).filter_by(review=review_id, id=finding_id))
    if rule is None:
        raise NotFoundError("that review has no such finding")
    own = feedback_rows(session, FeedbackRow.finding == finding_id, FeedbackRow.user == principal.user)
    for row in own.get((repository, finding_id), ()):
        session.delete(row)
    session.flush()
    return rule


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _report(session: Session, review_id: str) -> Report | None:
    stored = session.scalar(select(ReviewRow.report).filter_by(id=review_id))
    return msgspec.json.decode(stored, type=Report) if stored else None


def _may_read(principal: Principal, shows: str) -> bool:
    return all(principal.may_see(repository) for repository in shows.split())


def _review(session: Session, principal: Principal, review_id: str) -> ReviewRow:
    principal.require("reviews")
    row = session.scalar(select(ReviewRow).filter_by(id=review_id))
    if row is None or not _may_read(principal, row.shows):
        raise NotFoundError("there is no such review")
    return row
