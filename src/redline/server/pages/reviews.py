"""The list of reviews, and one review with its feedback."""

from collections import defaultdict
from datetime import timedelta
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from redline.findings import Severity
from redline.i18n import use_language
from redline.report.html import lay_out
from redline.server.errors import NotFoundError
from redline.server.feedback import Verdict
from redline.server.pages.rendering import (
    PAGE_SIZE,
    PageNumber,
    Pager,
    PageRoute,
    render_page,
    repository_names,
)
from redline.server.principal import REVIEW_TOOL
from redline.server.queue.jobs import UNFINISHED
from redline.server.reviews import MAX_SEARCH_CHARACTERS
from redline.server.web import Authenticated, Served
from redline.store.records import now

router = APIRouter(route_class=PageRoute)

_JOBS_SHOWN = 3
_FAILURES_ARE_SHOWN = timedelta(hours=24)
_SECONDS_TO_RELOAD = "2"


@router.get("/")
@router.get("/ui")
@router.get("/ui/")
def open_first_page(principal: Authenticated) -> Response:
    return RedirectResponse("/ui/reviews" if principal.may("reviews") else "/ui/usage", 303)


@router.get("/ui/reviews")
def list_reviews(
    request: Request,
    principal: Authenticated,
    services: Served,
    repository: str = "",
    search: Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)] = "",
    severity: Literal[Severity, ""] = "",
    page: PageNumber = 1,
) -> Response:
    reviews, jobs, level = services.reviews, services.jobs, severity or None
    pager = Pager(page, reviews.count(principal, repository, search=search, severity=level))
    # Without these, a review that waits or has failed would look as if nobody had asked for it.
    since = now() - _FAILURES_ARE_SHOWN
    latest_jobs = jobs.find(
        principal, [*UNFINISHED, "failed"], _JOBS_SHOWN, repository=repository, ended_since=since
    )
    return render_page(
        request,
        "reviews.html",
        reviews=reviews.find(principal, repository, PAGE_SIZE, pager.offset, search=search, severity=level),
        pager=pager,
        jobs=[] if page > 1 or search or severity else latest_jobs,
        job_counts=jobs.counts(principal, repository, since),
        repositories=repository_names(services, principal),
        is_filtered=bool(repository or search or severity or page > 1),
        may_start=principal.may_use(REVIEW_TOOL),
    )


@router.get("/ui/reviews/{review_id}")
def show_review(request: Request, principal: Authenticated, services: Served, review_id: str) -> Response:
    # In this order, a review that is stored in between is not missed.
    job = services.jobs.of_review(principal, review_id)
    try:
        review = services.reviews.get(principal, review_id)
    except NotFoundError:
        if job is None:
            raise
        response = render_page(request, "pending_review.html", job=job)
        if not job.is_finished:
            response.headers["Refresh"] = _SECONDS_TO_RELOAD
        return response
    opinions = defaultdict(list)
    for opinion in review.feedback:
        opinions[opinion.finding].append(opinion)
    layout = lay_out(review.report, review.diff)
    with use_language(review.report.language):
        return render_page(request, "stored_review.html", review=review, layout=layout, opinions=opinions)


@router.post("/ui/reviews/{review_id}/findings/{finding_id}")
def rate_finding(
    principal: Authenticated,
    services: Served,
    review_id: str,
    finding_id: str,
    verdict: Annotated[Literal[Verdict, "none"], Form()],
) -> Response:
    """The guard has checked that the form came from one of these pages."""
    if verdict == "none":
        services.reviews.withdraw_feedback(principal, review_id, finding_id)
    else:
        services.reviews.give_feedback(principal, review_id, finding_id, verdict)
    return RedirectResponse(f"/ui/reviews/{quote(review_id)}#finding-{quote(finding_id)}", 303)
