"""Jobs: starting tests and workflows, polling and cancelling."""

import time
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Header, Query, Response
from msgspec import Struct

from redline.server.jobs.context import JobKind
from redline.server.jobs.testing import TESTS, SuiteRequest
from redline.server.jobs.workflows import WORKFLOW, WorkflowRequest
from redline.server.principal import Principal
from redline.server.query_threads import run_query
from redline.server.queue.jobs import POLL_SECONDS, Given, Job, Status
from redline.server.rest.shapes import Limit, Offset, body_of, documented
from redline.server.services import Services
from redline.server.web import Authenticated, Served, json_response
from redline.workflows import loading

IdempotencyKey = Annotated[
    str, Header(max_length=200, description="A request that repeats this gets the same job, not a new one.")
]

router = APIRouter(prefix="/api", tags=["jobs"])


class KnownWorkflow(Struct):
    """Without its path, which may be one on the server."""

    name: str
    description: str
    origin: str


class KnownWorkflows(Struct):
    workflows: list[KnownWorkflow]
    problems: list[str]


async def submitted(
    services: Services, principal: Principal, kind: JobKind[Given], given: Given, once: str
) -> Response:
    job = await run_query(services.jobs.submit, principal, kind, given, once)
    return json_response(job, 202, {"Location": f"/api/jobs/{job.id}"})


@router.post("/tests", **documented(Job, SuiteRequest, 202))
async def start_tests(
    principal: Authenticated,
    services: Served,
    wanted: Annotated[SuiteRequest, Depends(body_of(SuiteRequest))],
    idempotency_key: IdempotencyKey = "",
) -> Response:
    """Run a repository's tests in the sandbox."""
    return await submitted(services, principal, TESTS, wanted, idempotency_key)


@router.get("/workflows", **documented(KnownWorkflows))
def list_workflows(principal: Authenticated, services: Served, repository: str | None = None) -> Response:
    """The workflows of a repository's default branch, the operator's and the shipped ones."""
    principal.require("workflows")
    known = loading.list_workflows(services.gate(principal, repository))
    listed = [KnownWorkflow(one.name, one.description, one.origin) for one in known.workflows]
    return json_response(KnownWorkflows(listed, known.problems))


@router.post("/workflows/run", **documented(Job, WorkflowRequest, 202))
async def start_workflow(
    principal: Authenticated,
    services: Served,
    wanted: Annotated[WorkflowRequest, Depends(body_of(WorkflowRequest))],
    idempotency_key: IdempotencyKey = "",
) -> Response:
    """Run a workflow or a skill. Its edits come back as a diff."""
    return await submitted(services, principal, WORKFLOW, wanted, idempotency_key)


@router.get("/jobs", **documented(list[Job]))
def list_jobs(
    principal: Authenticated,
    services: Served,
    status: Status | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """The caller's jobs, newest first; with the permission `audit`, the tenant's."""
    return json_response(services.jobs.find(principal, [status] if status else [], limit, offset))


@router.get("/jobs/{job_id}", **documented(Job))
async def get_job(
    principal: Authenticated,
    services: Served,
    job_id: str,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the job to end.")] = 0,
) -> Response:
    """A job's status, progress and result."""
    deadline = time.monotonic() + wait
    while True:
        job = await run_query(services.jobs.get, principal, job_id)
        if job.is_finished or time.monotonic() >= deadline:
            return json_response(job)
        is_under_way = True
        while is_under_way and time.monotonic() < deadline:
            await anyio.sleep(POLL_SECONDS)
            if not services.jobs.was_just_under_way(principal.tenant, job_id):
                is_under_way = await run_query(services.jobs.is_under_way, principal.tenant, job_id)


@router.post("/jobs/{job_id}/cancel", **documented(Job))
def cancel_job(principal: Authenticated, services: Served, job_id: str) -> Response:
    """Cancel a job that has not ended."""
    return json_response(services.jobs.cancel(principal, job_id))
