"""What people think of a finding. It holds for that finding in every review of the repository."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from redline.store.server_tables import FeedbackRow, ReviewRow

Verdict = Literal["useful", "not_useful", "dismissed"]
VERDICTS: tuple[Verdict, ...] = ("useful", "not_useful", "dismissed")
MAX_REASON_CHARACTERS = 2000

FindingKey = tuple[str, str]
"""A repository, and the id of a finding in it."""


class Feedback(Struct, frozen=True, kw_only=True):
    review: str
    """The one in which it was given."""
    finding: str
    user: str
    verdict: Verdict
    reason: str
    time: datetime


def feedback_rows(session: Session, *conditions: ColumnElement[bool]) -> dict[FindingKey, list[FeedbackRow]]:
    """The oldest first."""
    query = select(FeedbackRow, func.coalesce(ReviewRow.repository, FeedbackRow.repository))
    query = query.outerjoin(ReviewRow, ReviewRow.id == FeedbackRow.review)
    by_finding = defaultdict(list)
    for row, repository in session.execute(query.where(*conditions).order_by(FeedbackRow.time)):
        by_finding[repository, row.finding].append(row)
    return by_finding


def current_verdicts(rows: Iterable[FeedbackRow], review: str = "") -> list[Feedback]:
    """One verdict for each user: the one given in `review`, or else the latest."""
    by_user = {row.user: row for row in sorted(rows, key=lambda row: row.review == review)}
    return [msgspec.convert(row, Feedback, from_attributes=True) for row in by_user.values()]
