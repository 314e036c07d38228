"""Every failure is answered as `{"error": "..."}`, unless a browser asks for a page that does not exist."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from redline.errors import RedlineError
from redline.server.errors import ForbiddenError, NotFoundError
from redline.server.guard import wants_a_page
from redline.server.pages.rendering import failure_page
from redline.server.web import PRINCIPAL_KEY, Problem, json_response, problem_response
from redline.store.records import CallRecord
from redline.tools.redaction import redact, shorten


def handle(app: FastAPI) -> None:
    app.exception_handler(RedlineError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_parameters)
    app.exception_handler(HTTPException)(_explain_routing)


def _explain(request: Request, error: RedlineError) -> Response:
    principal = request.scope.get(PRINCIPAL_KEY)
    if principal and isinstance(error, ForbiddenError):
        refusal = CallRecord(
            user=principal.user,
            kind="tool",
            tool="http",
            outcome="refused",
            input=shorten(redact(f"{request.method} {request.scope['path']}")),
            output=error.message,
        )
        request.app.state.services.records(principal).calls.add(refusal)
    return problem_response(error)


async def _explain_parameters(request: Request, error: RequestValidationError) -> Response:
    faults = [f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors()]
    return problem_response(RedlineError("; ".join(faults)))


async def _explain_routing(request: Request, error: HTTPException) -> Response:
    if wants_a_page(request) and error.status_code in (404, 405):
        return failure_page(request, NotFoundError("there is no such page"))
    hint = "; /openapi.json lists the routes" if error.status_code in (404, 405) else ""
    return json_response(Problem(f"{error.detail}{hint}"), error.status_code, error.headers)
