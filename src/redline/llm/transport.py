"""HTTP with a model's server. Every request passes `Connection`, whichever library wrote it."""

import json
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError, Future
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal

from redline.config.values import is_loopback
from redline.i18n import tr
from redline.llm.dialects import says_too_long
from redline.llm.endpoint import Endpoint
from redline.llm.errors import ExchangeError, Failure, ModelUnavailableError
from redline.llm.reading import well_formed
from redline.secrets import MASK, mask

Value = TypeVar("Value")

MAX_RESPONSE_BYTES = 32 * 1024**2
# The one that other vendors imitate, and that takes a temperature.
ANTHROPIC_VERSION = "2023-06-01"
_CONNECT_SECONDS = 5
# The vendors' libraries add others: facts about this machine, and whatever their environment variables hold.
_PASSED_HEADERS = ("accept", "content-type", "anthropic-beta")
_FAILURES: dict[int, Failure] = {
    **dict.fromkeys((400, 415, 422, 501), "rejected"),
    **dict.fromkeys((401, 403), "key"),
    **dict.fromkeys((*range(300, 400), 404, 405), "missing"),
    **dict.fromkeys((429, 529), "busy"),
    **dict.fromkeys((408, 409), "broken"),
    402: "quota",
    413: "too_long",
}


class Connection(httpx2.AsyncBaseTransport):
    """The requests of one exchange. It alone has the key, and it follows no redirect."""

    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        self._endpoint = endpoint
        self._http = http
        self.failure: ExchangeError | None = None
        """What went wrong with the last request, before a library has reworded it."""

    async def json(self, path: str, body: Any = None) -> dict[str, Any]:
        """One whole object: GET, or POST if there is a `body`."""
        return self.parse(await (await self.open(path, body)).aread())

    async def open(self, path: str, body: Any = None) -> httpx2.Response:
        url = self._endpoint.root_url + path
        response = await self.handle_async_request(
            httpx2.Request("GET" if body is None else "POST", url, json=body)
        )
        if self.failure:
            raise self.failure
        return response

    def parse(self, data: bytes) -> dict[str, Any]:
        event = _parse(data)
        if not isinstance(event, dict):
            raise ExchangeError(
                "broken", tr("the response is not a JSON object: {detail}", detail=self.detail(event))
            )
        if event.get("error"):
            raise self.error("broken", event)
        return event

    def error(self, failure: Failure, problem: Any, status: int | None = None) -> ExchangeError:
        detail = self.detail(problem)
        return ExchangeError("too_long" if says_too_long(detail) else failure, detail, status)

    def detail(self, problem: Any) -> str:
        # Google wraps an error in a list.
        if isinstance(problem, list) and problem:
            problem = problem[0]
        while isinstance(problem, dict) and (inner := problem.get("error") or problem.get("message")):
            problem = inner
        text = str(problem)[:10_000]
        if (key := self._endpoint.api_key) and len(key) > 3:
            text = text.replace(key, MASK)
        return " ".join(mask(text).split())[:300]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self.failure = None
        base = httpx2.URL(self._endpoint.base_url)
        headers = {name: request.headers[name] for name in _PASSED_HEADERS if name in request.headers}
        outgoing = self._http.build_request(
            request.method,
            base.copy_with(path=request.url.path),
            headers=headers | self._own_headers(),
            content=await request.aread(),
        )
        try:
            response = await self._http.send(outgoing, stream=True)
        except httpx2.HTTPError as error:
            raise self._failed(error) from None
        kind = {"content-type": response.headers.get("content-type", "")}
        if response.is_success:
            return httpx2.Response(response.status_code, headers=kind, content=self._body(response))
        body = b"".join([chunk async for chunk in self._body(response)])
        status = response.status_code
        failure = _FAILURES.get(status, "broken" if status >= 500 else "refused")
        self.failure = self.error(failure, _parse(body) or response.reason_phrase, status)
        self.failure.retry_after = _retry_after(response.headers.get("retry-after", ""))
        return httpx2.Response(status, headers=kind, content=body)

    async def _body(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in response.aiter_bytes():
                size += len(chunk)
                if size > MAX_RESPONSE_BYTES:
                    limit = MAX_RESPONSE_BYTES // 1024**2
                    self.failure = ExchangeError(
                        "broken", tr("the response is larger than {limit} MiB", limit=limit)
                    )
                    raise self.failure
                yield chunk
        except httpx2.HTTPError as error:
            raise self._failed(error) from None

    def _failed(self, error: httpx2.HTTPError) -> ExchangeError:
        detail = self.detail(str(error) or type(error).__name__)
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            self.failure = ExchangeError("unreachable", detail)
        else:
            self.failure = ExchangeError("broken", tr("the connection broke: {detail}", detail=detail))
        return self.failure

    def _own_headers(self) -> dict[str, str]:
        key = self._endpoint.api_key
        if self._endpoint.provider == "anthropic":
            return {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        return {"authorization": f"Bearer {key}"} if key else {}


class Transport:
    """Runs exchanges for threads, which may share it. `close` ends those that are under way."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._running: set[Future[Any]] = set()

    def close(self) -> None:
        for exchange in self._running.copy():
            exchange.cancel()

    def run(self, exchange: Callable[[Connection], Awaitable[Value]], timeout: float) -> Value:
        key, label = self._endpoint.api_key, self._endpoint.label
        if key and not re.fullmatch(r"[!-~]+", key):
            raise ModelUnavailableError(
                f"the key of model `{label}` has a space or a character that no key has; copy it again"
            )
        # The caller's thread may have an event loop of its own.
        with start_blocking_portal() as portal:
            outcome = portal.start_task_soon(self._in_time, exchange, timeout)
            self._running.add(outcome)
            try:
                return outcome.result()
            except CancelledError:
                raise ModelUnavailableError(tr("the work was cancelled")) from None
            finally:
                self._running.discard(outcome)

    async def _in_time(self, exchange: Callable[[Connection], Awaitable[Value]], timeout: float) -> Value:
        # What is meant for this machine does not pass through a proxy.
        is_remote = not is_loopback(self._endpoint.host)
        try:
            async with httpx2.AsyncClient(
                headers={"user-agent": "redline"},
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                verify=_certificates(is_remote),
                trust_env=is_remote,
            ) as http:
                # The library's own time-out would start afresh with every byte.
                with anyio.move_on_after(timeout):
                    return await exchange(Connection(self._endpoint, http))
        except httpx2.InvalidURL as error:
            raise ExchangeError("unreachable", self._endpoint.hide(str(error))) from None
        raise ExchangeError("timeout", tr("timed out after {seconds:g} s", seconds=timeout))


async def lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """The library's lines also end at U+2028."""
    pending = bytearray()
    async for chunk in response.aiter_bytes():
        pending += chunk
        if b"\n" in chunk:
            *complete, pending = pending.split(b"\n")
            for line in complete:
                yield bytes(line)
    yield bytes(pending)


@cache
def _certificates(trust_env: bool) -> ssl.SSLContext:
    return httpx2.create_ssl_context(trust_env=trust_env)


def _parse(data: bytes) -> Any:
    text = data.decode("utf-8-sig", errors="replace")
    try:
        return well_formed(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _retry_after(header: str) -> float | None:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header):
        return float(header)
    date = parsedate_tz(header)
    return max(0.0, mktime_tz(date) - time.time()) if date else None
