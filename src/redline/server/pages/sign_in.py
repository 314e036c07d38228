"""Signing in with an API key, and out again."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from redline.server.errors import ForbiddenError, UnauthenticatedError
from redline.server.guard import SIGN_IN_PATH, base_url
from redline.server.pages.rendering import PageRoute, render_page
from redline.server.web import SESSION_COOKIE, Served

router = APIRouter(route_class=PageRoute)

# Anything else could lead a newly signed-in user to another site.
_OWN_PAGE = re.compile(r"/ui/[\w/-]*(?:\?[!-~]*)?", re.ASCII)
_OWN_FIELDS = ("key", "destination")


async def _held_fields(request: Request) -> list[tuple[str, str]]:
    fields = (await request.form()).multi_items()
    return [(name, value) for name, value in fields if name not in _OWN_FIELDS and isinstance(value, str)]


@router.get(SIGN_IN_PATH)
def show_form(request: Request, destination: Annotated[str, Query(alias="next")] = "/") -> Response:
    return render_page(request, "sign_in.html", destination=destination, held=[], problem="")


@router.post(SIGN_IN_PATH)
def sign_in(
    request: Request,
    services: Served,
    fields: Annotated[list[tuple[str, str]], Depends(_held_fields)],
    key: Annotated[str, Form()] = "",
    destination: Annotated[str, Form()] = "/",
    resend: str = "",
) -> Response:
    """With `resend`, a form was sent there after its sign-in had ended. Its fields ride along with the key.

    The form that `show_form` gives has no such field, so a link that names `resend` sends nothing.
    """
    resend = resend if fields else ""
    if resend and not ("origin" in request.headers and _OWN_PAGE.fullmatch(resend)):
        raise ForbiddenError("only a form of these pages can be sent again")
    try:
        cookie = services.authentication.sign_in(key)
    except UnauthenticatedError as error:
        held, problem = fields if resend else [], error.message if key or not resend else ""
        return render_page(request, "sign_in.html", 401, destination=destination, held=held, problem=problem)
    settings = services.settings.server
    if resend:
        response = RedirectResponse(resend, 307)
    else:
        response = RedirectResponse(destination if _OWN_PAGE.fullmatch(destination) else "/", 303)
    response.set_cookie(
        SESSION_COOKIE,
        cookie,
        max_age=round(settings.session_hours * 3600),
        httponly=True,
        samesite="lax",
        secure=base_url(settings, request).startswith("https:"),
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, services: Served) -> Response:
    services.authentication.sign_out(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse(SIGN_IN_PATH, 303)
    response.delete_cookie(SESSION_COOKIE)
    return response
