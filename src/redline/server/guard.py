"""The middleware before every route. A path needs authentication unless it is listed here as open."""

import ipaddress
from collections.abc import Callable
from urllib.parse import urlencode, urlsplit

import anyio
from anyio.to_thread import run_sync
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from redline.config.server import LOOPBACK_HOSTS, ServerSettings
from redline.errors import RedlineError
from redline.server.errors import ForbiddenError, MisdirectedError, TooLargeError, UnauthenticatedError
from redline.server.principal import Principal
from redline.server.query_threads import run_query
from redline.server.services import Services
from redline.server.web import NO_CREDENTIAL, PRINCIPAL_KEY, SESSION_COOKIE, problem_response

HEALTH_PATH = "/healthz"
METADATA_PATH = "/.well-known/oauth-protected-resource"
SIGN_IN_PATH = "/sign-in"

# A webhook's route checks the delivery's signature.
_OPEN = (HEALTH_PATH, METADATA_PATH, SIGN_IN_PATH, "/webhooks")
# There the gate takes a token for each call of a tool.
_MCP = ("/mcp", "/sse", "/messages")
# A cookie counts for pages only, since a browser sends it unasked.
_FOR_PROGRAMS = ("/api", "/metrics", "/openapi.json", *_MCP)
_SAFE_METHODS = ("GET", "HEAD")
_SECONDS_FOR_A_BODY = 120
_USUAL_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def base_url(settings: ServerSettings, request: HTTPConnection) -> str:
    return settings.public_url or f"{request.url.scheme}://{request.headers['host']}"


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not _is_under(request, _FOR_PROGRAMS)


class Guard:
    def __init__(
        self, app: ASGIApp, services: Services, failure_page: Callable[[Request, RedlineError], Response]
    ) -> None:
        self._app = app
        self._failure_page = failure_page
        self._services = services
        self._settings = settings = services.settings.server
        named = (settings.host, urlsplit(settings.public_url or "").netloc, *settings.allowed_hosts)
        self._hosts = {*LOOPBACK_HOSTS, *(_host_name(host) for host in named)} - {"", "0.0.0.0"}
        self._origins = {settings.public_url, *settings.allowed_origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(raw=list(message.get("headers", ())))
                for name, value in _USUAL_HEADERS.items():
                    headers.setdefault(name, value)
                message = {**message, "headers": headers.raw}
            await send(message)

        request = Request(scope, receive)
        try:
            body = await self._admit(request)
        except RedlineError as error:
            await self._refusal(request, error)(scope, receive, send_with_headers)
        except ClientDisconnect:
            return
        else:
            await self._app(scope, _replaying(body, receive), send_with_headers)

    async def _admit(self, request: Request) -> bytes:
        self._check_host(request)
        self._check_origin(request)
        self._check_size(int(request.headers.get("content-length", 0)))
        if _is_under(request, _OPEN):
            return await self._read_body(request)
        # Verifying an access token may wait for the issuer's keys.
        run = run_sync if self._settings.oidc else run_query
        request.scope[PRINCIPAL_KEY], delay = await run(self._principal_and_delay, request)
        body = await self._read_body(request)
        await anyio.sleep(delay)
        return body

    def _principal_and_delay(self, request: Request) -> tuple[Principal, float]:
        """One call, since on a busy machine each switch to a thread costs more than these queries."""
        principal = self._authenticate(request)
        return principal, 0 if _is_under(request, _MCP) else self._services.limits.take_token(principal)

    def _check_host(self, request: Request) -> None:
        """Against DNS rebinding, by which a page of any site could otherwise talk to this server."""
        host = _host_name(request.headers.get("host", ""))
        # A load balancer probes each replica by its address.
        if host not in self._hosts and not (request.scope["path"] == HEALTH_PATH and _is_address(host)):
            raise MisdirectedError("this Host is not the server's; see `public_url` and `allowed_hosts`")

    def _check_origin(self, request: Request) -> None:
        origin = request.headers.get("origin")
        own = [f"{scheme}://{request.headers['host'].lower()}" for scheme in ("http", "https")]
        if origin is not None and origin.lower() not in {*own, *self._origins}:
            raise ForbiddenError("requests from this Origin are not allowed; see `allowed_origins`")

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_request_bytes:
            raise TooLargeError(f"a request may have at most {self._settings.max_request_bytes:,} bytes")

    def _authenticate(self, request: Request) -> Principal:
        authentication = self._services.authentication
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        credential = credential if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
        if credential.strip():
            return authentication.of_bearer(credential.strip())
        cookie = request.cookies.get(SESSION_COOKIE)
        if not cookie or _is_under(request, _FOR_PROGRAMS):
            raise UnauthenticatedError(NO_CREDENTIAL)
        if request.method not in _SAFE_METHODS and "origin" not in request.headers:
            raise ForbiddenError("a form must be sent with an Origin header")
        return authentication.of_cookie(cookie)

    async def _read_body(self, request: Request) -> bytes:
        """Counted as it arrives, since a chunked request states no length."""
        body = bytearray()
        with anyio.move_on_after(_SECONDS_FOR_A_BODY):
            async for chunk in request.stream():
                body += chunk
                self._check_size(len(body))
            return bytes(body)
        raise RedlineError(f"the request's body did not arrive within {_SECONDS_FOR_A_BODY} seconds")

    def _refusal(self, request: Request, error: RedlineError) -> Response:
        response = problem_response(error)
        if not isinstance(error, UnauthenticatedError):
            return self._failure_page(request, error) if wants_a_page(request) else response
        if wants_a_page(request):
            return _to_sign_in(request)
        path = request.scope["path"]
        metadata = f"{base_url(self._settings, request)}{METADATA_PATH}{path if path in _MCP else ''}"
        challenge = f'Bearer resource_metadata="{metadata}"'
        if "authorization" in request.headers:
            challenge += ', error="invalid_token"'
        response.headers["WWW-Authenticate"] = challenge
        return response


def _to_sign_in(request: Request) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if request.method == "POST" and "origin" in request.headers and _is_under(request, ("/ui",)):
        # The browser repeats the form there, and the sign-in page holds it until it can be sent again.
        return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'resend': path})}", 307)
    back = f"{path}?{query}".removesuffix("?") if request.method in _SAFE_METHODS else "/"
    return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'next': back})}", 303)


def _is_under(request: Request, prefixes: tuple[str, ...]) -> bool:
    path = request.scope["path"]
    return any(path == prefix or path.startswith(f"{prefix}/") for prefix in prefixes)


def _host_name(authority: str) -> str:
    """Without its port; empty for anything but a host and a port."""
    if _is_address(authority):
        return authority
    try:
        parts = urlsplit(f"//{authority}")
        is_plain = parts.netloc == authority and "@" not in authority and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if is_plain else ""


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _replaying(body: bytes, receive: Receive) -> Receive:
    pending = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
