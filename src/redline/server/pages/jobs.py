"""Starting a review, the list of jobs, and cancelling one."""

import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from redline.errors import RedlineError
from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.mirrors import check_revision
from redline.server.pages.rendering import (
    PAGE_SIZE,
    PageNumber,
    Pager,
    PageRoute,
    render_page,
    repository_names,
)
from redline.server.principal import REVIEW_TOOL, Principal
from redline.server.queue.jobs import Status
from redline.server.services import Services
from redline.server.web import Authenticated, Served

router = APIRouter(route_class=PageRoute)

Field = Annotated[str, Form()]


@router.get("/ui/reviews/new")
def show_form(request: Request, principal: Authenticated, services: Served, repository: str = "") -> Response:
    principal.require_tool(REVIEW_TOOL)
    return _form(request, principal, services, {"repository": repository})


@router.post("/ui/reviews/new")
def start_review(
    request: Request,
    principal: Authenticated,
    services: Served,
    repository: Field = "",
    head: Field = "",
    base: Field = "",
    commit: Field = "",
    checks_only: Field = "",
    once: Field = "",
) -> Response:
    """`once` is new with each form, so a second click on its button starts nothing more."""
    principal.require_tool(REVIEW_TOOL)
    head, base, commit = head.strip(), base.strip(), commit.strip()
    try:
        for revision in filter(None, (head, base, commit)):
            check_revision(revision)
        if commit and (head or base):
            raise RedlineError("give either a branch or a commit")
    except RedlineError as error:
        typed = {"repository": repository, "head": head, "base": base, "commit": commit}
        return _form(request, principal, services, typed | {"checks_only": checks_only}, error.message)
    wanted = ReviewJob(
        repository=repository or None,
        head=head or None,
        base=base or None,
        commit=commit or None,
        use_model=not checks_only,
    )
    job = services.jobs.submit(principal, REVIEW, wanted, once and f"{once} {wanted!r}")
    return RedirectResponse(f"/ui/reviews/{job.id}" if principal.may("reviews") else "/ui/jobs", 303)


@router.get("/ui/jobs")
def list_jobs(
    request: Request,
    principal: Authenticated,
    services: Served,
    repository: str = "",
    status: Literal[Status, ""] = "",
    page: PageNumber = 1,
) -> Response:
    counts = services.jobs.counts(principal, repository)
    pager = Pager(page, counts[status] if status else counts.total())
    statuses = [status] if status else []
    return render_page(
        request,
        "jobs.html",
        jobs=services.jobs.find(principal, statuses, PAGE_SIZE, pager.offset, repository=repository),
        counts=counts,
        pager=pager,
        repositories=repository_names(services, principal),
    )


@router.post("/ui/jobs/{job_id}/cancel")
def cancel_job(principal: Authenticated, services: Served, job_id: str) -> Response:
    services.jobs.cancel(principal, job_id)
    return RedirectResponse("/ui/jobs", 303)


def _form(
    request: Request, principal: Principal, services: Services, typed: dict[str, str], problem: str = ""
) -> Response:
    return render_page(
        request,
        "new_review.html",
        422 if problem else 200,
        repositories=repository_names(services, principal),
        typed=typed,
        problem=problem,
        once=secrets.token_hex(8),
    )
