"""Maintainers' ratings and dismissals on a forge, recorded with the stored reviews."""

from msgspec import structs
from sqlalchemy import select

from redline.forges.feedback import Feedback, Opinion
from redline.forges.sites import Address
from redline.server.feedback import Verdict
from redline.server.jobs.context import JobContext
from redline.store.server_tables import FindingRow, ReviewRow


def record_feedback(context: JobContext, address: Address, feedback: Feedback) -> None:
    for rating in feedback.ratings:
        _record_one(context, address, rating, "useful" if rating.is_useful else "not_useful")
    for dismissal in feedback.dismissals.values():
        _record_one(context, address, dismissal, "dismissed")


def _record_one(context: JobContext, address: Address, opinion: Opinion, verdict: Verdict) -> None:
    """With the first review that reported the finding, so that it counts once however many follow."""
    query = select(ReviewRow.id).join(FindingRow, FindingRow.review == ReviewRow.id)
    query = query.where(ReviewRow.url == address.url, ReviewRow.repository == context.repository.name)
    query = query.where(FindingRow.id == opinion.finding_id).order_by(ReviewRow.created).limit(1)
    with context.services.records(context.principal).session() as session:
        review_id = session.scalar(query)
    if review_id:
        user = f"{address.site.name}:{opinion.login}"
        maintainer = structs.replace(context.principal, user=user, permissions=("reviews", "feedback"))
        context.services.reviews.give_feedback(
            maintainer, review_id, opinion.finding_id, verdict, opinion.why
        )
