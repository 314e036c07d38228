"""Templates as responses, and failures as pages."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from http import HTTPStatus
from math import ceil
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from msgspec import Struct

from redline.errors import RedlineError
from redline.report.html import content_policy, template_environment
from redline.server.principal import Principal
from redline.server.services import Services
from redline.server.web import PRINCIPAL_KEY, problem_of, status_of

PAGE_SIZE = 50

PageNumber = Annotated[int, Query(ge=1, le=10**7)]
Row = TypeVar("Row")


class Pager(Struct, frozen=True):
    number: int
    total: int
    """Rows, on all pages."""

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / PAGE_SIZE))


class PageRoute(APIRoute):
    """Fails with the status and the message that REST would give, on a page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                first = error.errors()[0]
                return failure_page(request, RedlineError(f"`{first['loc'][-1]}`: {first['msg']}"))
            except RedlineError as error:
                return failure_page(request, error)

        return handle_or_explain


def sorted_by(rows: Iterable[Row], columns: Mapping[str, Callable[[Row], Any]], sort: str) -> list[Row]:
    """`sort` is the name of a column, after a `-` for the largest first."""
    if (key := columns.get(sort.removeprefix("-"))) is None:
        raise RedlineError(f"`sort` must be one of {', '.join(columns)}")
    return sorted(rows, key=key, reverse=sort.startswith("-"))


def repository_names(services: Services, principal: Principal) -> list[str]:
    return [repository.name for repository in services.repositories.visible_to(principal)]


def render_page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    policy = content_policy(form_action="'self'")
    principal = request.scope.get(PRINCIPAL_KEY)
    page = template_environment("redline.server.pages").get_template(template)
    text = page.render(request=request, principal=principal, policy=policy, frame="site.html", **values)
    return HTMLResponse(text, status, {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"})


def failure_page(request: Request, error: RedlineError) -> Response:
    status = HTTPStatus(status_of(error))
    return render_page(
        request, "failure.html", status, heading=status.phrase, problem=problem_of(error).error
    )
