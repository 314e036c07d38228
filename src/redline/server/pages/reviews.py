"""The list of reviews, one review with its feedback, and how each rule fares."""

from collections import defaultdict
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from redline.i18n import use_language
from redline.report.html import lay_out
from redline.server.pages.rendering import PAGE_SIZE, PageNumber, Pager, PageRoute, render_page
from redline.server.principal import Principal
from redline.server.queue.jobs import UNFINISHED, Job
from redline.server.reviews import Verdict
from redline.server.services import Services
from redline.server.web import Authenticated, Served
from redline.store.records import now

router = APIRouter(route_class=PageRoute)

_JOBS_SHOWN = 5
_FAILURES_ARE_SHOWN = timedelta(hours=24)


@router.get("/")
def open_first_page(principal: Authenticated) -> Response:
    return RedirectResponse("/ui/reviews" if principal.may("reviews") else "/ui/usage", 303)


@router.get("/ui/reviews")
def list_reviews(
    request: Request, principal: Authenticated, services: Served, repository: str = "", page: PageNumber = 1
) -> Response:
    pager = Pager(page, services.reviews.count(principal, repository))
    reviews = services.reviews.find(principal, repository, PAGE_SIZE, pager.offset)
    names = _repository_names(services, principal)
    jobs = _jobs_with_no_result(services, principal, repository) if page == 1 else []
    return render_page(request, "reviews.html", reviews=reviews, jobs=jobs, pager=pager, repositories=names)


@router.get("/ui/reviews/{review_id}")
def show_review(request: Request, principal: Authenticated, services: Served, review_id: str) -> Response:
    review = services.reviews.get(principal, review_id)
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
    verdict: Annotated[Verdict, Form()],
) -> Response:
    """The guard has checked that the form came from one of these pages."""
    services.reviews.give_feedback(principal, review_id, finding_id, verdict)
    return RedirectResponse(f"/ui/reviews/{quote(review_id)}#finding-{quote(finding_id)}", 303)


@router.get("/ui/rules")
def list_rules(
    request: Request, principal: Authenticated, services: Served, repository: str = ""
) -> Response:
    rates = services.reviews.rule_rates(principal, repository)
    return render_page(
        request, "rules.html", rates=rates, repositories=_repository_names(services, principal)
    )


def _jobs_with_no_result(services: Services, principal: Principal, repository: str) -> list[Job]:
    """Without these, a review that waits or has failed would look as if nobody had asked for it."""
    jobs = services.jobs.find(principal, [*UNFINISHED, "failed"])
    recent = [job for job in jobs if not job.finished or now() - job.finished < _FAILURES_ARE_SHOWN]
    return [job for job in recent if repository in ("", job.repository)][:_JOBS_SHOWN]


def _repository_names(services: Services, principal: Principal) -> list[str]:
    return [repository.name for repository in services.repositories.visible_to(principal)]
