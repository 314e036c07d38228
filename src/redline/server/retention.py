"""Deleting the reviews, jobs and audit rows that are older than `retention_days`. Feedback stays."""

import logging
from collections.abc import Callable
from datetime import datetime

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from redline.server.tenants import Tenants
from redline.store.database import Store
from redline.store.locking import lock
from redline.store.server_tables import AppliedRuleRow, FeedbackRow, FindingRow, JobRow, ReviewRow
from redline.store.tables import CallRow

# On SQLite every request waits for a transaction that writes, so each is kept short.
_ROWS_AT_A_TIME = 500

_log = logging.getLogger(__name__)


def delete_before(store: Store, cutoff: datetime) -> None:
    """Of every tenant of the server, and so none of the command line's own records."""
    kinds: dict[str, Callable[[Session, datetime], int]] = {
        "reviews": _delete_review,
        "jobs": _delete_jobs,
        "audit rows": _delete_calls,
    }
    for tenant in Tenants(store).all():
        for name, delete_some in kinds.items():
            total = 0
            while True:
                with store.tenant(tenant.name).session() as session:
                    lock(session, f"feedback of {tenant.name}")
                    deleted = delete_some(session, cutoff)
                if not deleted:
                    break
                total += deleted
            if total:
                _log.info("Retention deleted %s of %s: %d", name, tenant.name, total)


def _delete_review(session: Session, cutoff: datetime) -> int:
    review = session.scalar(select(ReviewRow).where(ReviewRow.created < cutoff).limit(1))
    if review is None:
        return 0
    session.execute(update(FeedbackRow).filter_by(review=review.id).values(repository=review.repository))
    for table in (FindingRow, AppliedRuleRow):
        session.execute(delete(table).filter_by(review=review.id))
    session.delete(review)
    return 1


def _delete_jobs(session: Session, cutoff: datetime) -> int:
    ids = session.scalars(select(JobRow.id).where(JobRow.finished < cutoff).limit(_ROWS_AT_A_TIME)).all()
    session.execute(delete(JobRow).where(JobRow.id.in_(ids)))
    return len(ids)


def _delete_calls(session: Session, cutoff: datetime) -> int:
    ids = session.scalars(select(CallRow.id).where(CallRow.time < cutoff).limit(_ROWS_AT_A_TIME)).all()
    session.execute(delete(CallRow).where(CallRow.id.in_(ids)))
    return len(ids)
