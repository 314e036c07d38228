"""Forges' webhooks: verified, queued and answered at once."""

import re

from anyio.to_thread import run_sync
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from msgspec.structs import replace

from redline.cache import digest
from redline.forges.events import read_event
from redline.forges.feedback import Command, read_command
from redline.forges.forge import Event, Headers
from redline.forges.kinds import FORGES
from redline.forges.questions import may_ask
from redline.forges.sites import configured_sites
from redline.server.errors import UnauthenticatedError
from redline.server.jobs.pull_requests import PULL_REQUEST, Delivery, forge_project
from redline.server.repositories import REPOSITORY_NAME, RegisteredRepository, webhook_principal
from redline.server.services import Services
from redline.server.tenants import TENANT_NAME

# One answer for every cause, so that it tells a stranger nothing about what is registered.
_REFUSAL = "check the webhook's URL and secret, and that the repository is registered with its forge"


def install(app: FastAPI, services: Services) -> None:
    @app.post("/webhooks/{tenant}", include_in_schema=False)
    async def receive_for_any(tenant: str, request: Request) -> JSONResponse:
        body = await request.body()
        return await run_sync(_accept_for_any, services, tenant, dict(request.headers), body)

    @app.post("/webhooks/{tenant}/{repository}", include_in_schema=False)
    async def receive(tenant: str, repository: str, request: Request) -> JSONResponse:
        body = await request.body()
        return await run_sync(_accept, services, tenant, repository, dict(request.headers), body)


def _accept_for_any(services: Services, tenant: str, headers: Headers, body: bytes) -> JSONResponse:
    """A GitHub App has one URL and one secret for all its repositories."""
    verified = [
        site
        for site in configured_sites(services.settings).values()
        if (secret := site.webhook_secret())
        and FORGES[site.settings.kind].is_authentic(headers, body, secret)
    ]
    if not verified or not re.fullmatch(TENANT_NAME, tenant):
        raise UnauthenticatedError(_REFUSAL)
    event = read_event(verified[0], headers, body)
    if event is None:
        return JSONResponse({"ignored": "this event asks for nothing"})
    for repository in services.repositories.of_tenant(tenant):
        project = forge_project(services.settings, repository)
        is_meant = project and project.site in verified and project.name.lower() == event.project.lower()
        if is_meant and not repository.webhook_secret:
            return _queue(services, repository, event, body)
    return JSONResponse({"ignored": "this project is not registered, or has a webhook secret of its own"})


def _accept(services: Services, tenant: str, name: str, headers: Headers, body: bytes) -> JSONResponse:
    is_name = re.fullmatch(TENANT_NAME, tenant) and re.fullmatch(REPOSITORY_NAME, name)
    repository = services.repositories.find(tenant, name) if is_name else None
    project = forge_project(services.settings, repository) if repository else None
    if repository is None or project is None:
        raise UnauthenticatedError(_REFUSAL)
    site = project.site
    secret = repository.webhook_secret or site.webhook_secret()
    if not secret or not FORGES[site.settings.kind].is_authentic(headers, body, secret):
        raise UnauthenticatedError(_REFUSAL)

    event = read_event(site, headers, body)
    if event is None:
        return JSONResponse({"ignored": "this event asks for nothing"})
    if event.project.lower() != project.name.lower():
        return JSONResponse({"ignored": "this event is about another project than the registered one"})
    return _queue(services, repository, event, body)


def _queue(services: Services, repository: RegisteredRepository, event: Event, body: bytes) -> JSONResponse:
    asker = event.writer if read_command(event.text) == Command("review") else None
    delivery = Delivery(repository=repository.name, number=event.number, head=event.head, asker=asker)
    if may_ask(event):
        delivery = replace(delivery, questioner=event.writer, comment=event.comment)
    principal = webhook_principal(repository.tenant, repository)
    job = services.jobs.submit(principal, PULL_REQUEST, delivery, once=digest(body))
    # Delivering it again is how a forge's users retry.
    while job.status in ("failed", "cancelled"):
        job = services.jobs.submit(principal, PULL_REQUEST, delivery, once=f"after {job.id}")
    return JSONResponse({"job": job.id}, 202)
