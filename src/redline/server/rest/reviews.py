"""Reviews, findings and feedback."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from msgspec import Meta, Struct

from redline.findings import Report, Severity
from redline.report import gitlab, html, json, markdown, sarif
from redline.server.feedback import MAX_REASON_CHARACTERS, Feedback, Verdict
from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.queue.jobs import Job
from redline.server.rest.jobs import IdempotencyKey, submitted
from redline.server.rest.shapes import Limit, Offset, body_of, documented
from redline.server.reviews import MAX_SEARCH_CHARACTERS, ReviewSummary, StoredFinding, StoredReview
from redline.server.rule_statistics import RuleRate
from redline.server.web import Authenticated, Served, json_response

_RENDERERS = {
    "json": json.render,
    "markdown": markdown.render,
    "sarif": sarif.render,
    "gitlab": gitlab.render,
}
_MEDIA_TYPES = {"html": "text/html", "markdown": "text/markdown", "sarif": "application/sarif+json"}

router = APIRouter(prefix="/api", tags=["reviews"])


class Opinion(Struct, forbid_unknown_fields=True):
    verdict: Verdict
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARACTERS)] = ""


@router.post("/reviews", **documented(Job, ReviewJob, 202))
async def start_review(
    principal: Authenticated,
    services: Served,
    wanted: Annotated[ReviewJob, Depends(body_of(ReviewJob))],
    idempotency_key: IdempotencyKey = "",
) -> Response:
    """Start a review. Once the job has succeeded, the review has the job's id."""
    return await submitted(services, principal, REVIEW, wanted, idempotency_key)


@router.get("/reviews", **documented(list[ReviewSummary]))
def list_reviews(
    principal: Authenticated,
    services: Served,
    repository: str | None = None,
    search: Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)] = "",
    severity: Severity | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """Stored reviews, newest first."""
    return json_response(
        services.reviews.find(principal, repository, limit, offset, search=search, severity=severity)
    )


@router.get("/reviews/{review_id}", **documented(StoredReview))
def get_review(principal: Authenticated, services: Served, review_id: str) -> Response:
    """A review with its report, its masked diff and its feedback."""
    return json_response(services.reviews.get(principal, review_id))


@router.get(
    "/reviews/{review_id}/report",
    **documented(Report | list[dict[str, Any]], alternatives=_MEDIA_TYPES.values()),
)
def get_report(
    principal: Authenticated,
    services: Served,
    review_id: str,
    format: Literal["json", "markdown", "sarif", "gitlab", "html"] = "json",
) -> Response:
    """The report alone, as `redline review --format` writes it."""
    review = services.reviews.get(principal, review_id)
    text = html.render(review.report, review.diff) if format == "html" else _RENDERERS[format](review.report)
    return Response(text, media_type=_MEDIA_TYPES.get(format, "application/json"))


@router.get("/findings", **documented(list[StoredFinding]))
def list_findings(
    principal: Authenticated,
    services: Served,
    repository: str | None = None,
    review: str | None = None,
    rule: str | None = None,
    severity: Severity | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """Findings with their feedback, those of the newest review first."""
    return json_response(
        services.reviews.findings(principal, repository, review, rule, severity, limit, offset)
    )


@router.post("/reviews/{review_id}/findings/{finding_id}/feedback", **documented(Feedback, Opinion))
def give_feedback(
    principal: Authenticated,
    services: Served,
    review_id: str,
    finding_id: str,
    opinion: Annotated[Opinion, Depends(body_of(Opinion))],
) -> Response:
    """Rate or dismiss a finding. This replaces the caller's earlier verdict on it."""
    reviews = services.reviews
    return json_response(
        reviews.give_feedback(principal, review_id, finding_id, opinion.verdict, opinion.reason)
    )


@router.delete("/reviews/{review_id}/findings/{finding_id}/feedback", **documented(None, status=204))
def withdraw_feedback(
    principal: Authenticated, services: Served, review_id: str, finding_id: str
) -> Response:
    """Take back the caller's verdict on a finding."""
    services.reviews.withdraw_feedback(principal, review_id, finding_id)
    return Response(status_code=204)


@router.get("/rules", **documented(list[RuleRate]))
def list_rule_rates(principal: Authenticated, services: Served, repository: str | None = None) -> Response:
    """How often each rule is hit, and how often its findings are dismissed."""
    return json_response(services.rules.rates(principal, repository))
