"""A forge's REST API: paging, rate limits and errors."""

import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from redline import __version__
from redline.config.values import is_loopback
from redline.errors import RedlineError
from redline.secrets import MASK, mask

Shape = TypeVar("Shape")

_ATTEMPTS = 4
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 90
_UNSTATED_WAIT_SECONDS = 60
_MAX_PAGES = 500
_TIMEOUT = httpx2.Timeout(60, connect=10)
_ADVICE = {
    401: "Check the token.",
    403: "Check what the token may do.",
    404: "Check the URL and the forge's kind, and that the token may see the project.",
}


class ForgeError(RedlineError):
    """`status` is None when there was no proper response, so that the request may have taken effect."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_denial(self) -> bool:
        """The call is not there for this token, however often it is tried."""
        return self.status in (401, 403, 404, 405, 501)

    @property
    def is_invalid(self) -> bool:
        """The forge understood the request, and refused what it held."""
        return self.status in (400, 422)


class RateLimitError(ForgeError):
    pass


def http_client(url: str, headers: dict[str, str]) -> httpx2.Client:
    """It follows no redirect, and takes nothing that is meant for this machine through a proxy."""
    return httpx2.Client(
        headers={"User-Agent": f"redline/{__version__}", "Accept": "application/json", **headers},
        timeout=_TIMEOUT,
        trust_env=not is_loopback(urlsplit(url).hostname or ""),
    )


class Client:
    def __init__(
        self,
        root: str,
        authorization: Callable[[str], dict[str, str]],
        token: Callable[[str | None], str | None],
    ) -> None:
        """`token` is asked before each request, since an app's expires. It is told one that was refused."""
        self.root = root
        self._authorization = authorization
        self._find_token = token
        self._token: str | None = None
        self._http = http_client(root, {})
        self._exhausted: RateLimitError | None = None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, shape: type[Shape]) -> Shape:
        return self.read(self.send("GET", path), shape)

    def get_all(self, path: str, shape: type[Shape], size_parameter: str = "per_page") -> list[Shape]:
        """Every page. Pages are asked for by number: a link in a response could lead anywhere."""
        items: list[Any] = []
        previous: list[Any] = []
        for number in range(1, _MAX_PAGES + 1):
            response = self.send("GET", f"{path}?{size_parameter}=100&page={number}")
            page = [] if response.content.strip() == b"null" else self.read(response, list[Any])
            # Some of Gitea's lists are not paged, and come again in full.
            if page and page != previous:
                items += page
                if _has_more(response, number, len(page), len(items)):
                    previous = page
                    continue
            return [self._convert(item, shape, path) for item in items]
        raise ForgeError(f"{self.root}{path} has more than {_MAX_PAGES} pages")

    def read(self, response: httpx2.Response, shape: type[Shape]) -> Shape:
        path = response.request.url.path
        try:
            return self._convert(response.json(), shape, path)
        except (ValueError, RecursionError):
            raise ForgeError(
                f"{self.root} did not answer with JSON. Check the forge's kind and URL."
            ) from None

    def send(
        self, method: str, path: str, body: object = None, *, root: str | None = None
    ) -> httpx2.Response:
        """A POST is repeated only when it is known to have had no effect."""
        url = (root or self.root) + path
        waited = 0.0
        for attempt in range(_ATTEMPTS):
            if self._exhausted:
                raise self._exhausted
            pause = _FIRST_PAUSE_SECONDS * 2**attempt
            try:
                response = self._request(method, url, body)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                failure = ForgeError(f"{method} {url} got no answer: {self._hide(str(error) or repr(error))}")
                may_repeat = method != "POST" or isinstance(error, httpx2.ConnectError)
            else:
                if response.is_success:
                    return response
                failure = self._refusal(f"{method} {url.partition('?')[0]}", response)
                # GitLab answers 409 while another status of the commit is being written.
                is_passing = method != "POST" and response.status_code in (500, 502, 503, 504)
                may_repeat = is_passing or response.status_code == 409
                if isinstance(failure, RateLimitError):
                    pause = max(pause, _stated_wait(response))
                    may_repeat = waited + pause <= _LONGEST_WAIT_SECONDS and attempt + 1 < _ATTEMPTS
                    self._exhausted = None if may_repeat else failure
            if not may_repeat or attempt + 1 == _ATTEMPTS:
                break
            time.sleep(pause)
            waited += pause
        raise failure

    def _request(self, method: str, url: str, body: object) -> httpx2.Response:
        def attempt(token: str | None) -> httpx2.Response:
            self._token = token
            return self._http.request(
                method, url, json=body, headers=self._authorization(token) if token else {}
            )

        response = attempt(self._find_token(None))
        if response.status_code == 401 and (renewed := self._find_token(self._token)) != self._token:
            return attempt(renewed)
        return response

    def _convert(self, value: Any, shape: type[Shape], path: str) -> Shape:
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            problem = self._hide(str(error))
            raise ForgeError(
                f"the forge's answer for {path} is not what its API describes: {problem}"
            ) from None

    def _refusal(self, request: str, response: httpx2.Response) -> ForgeError:
        status = response.status_code
        if 300 <= status < 400:
            return ForgeError(
                f"{request} was redirected, and the token follows no redirect. "
                "If the project or the forge has moved, use its new URL.",
                status,
            )
        message = f"{request} was refused with HTTP {status}: {self._hide(_reason(response)).rstrip('.')}."
        if _is_rate_limited(response):
            wait = _stated_wait(response)
            return RateLimitError(f"{message} The rate limit is used up; try again in {max(wait, 1):.0f} s.")
        advice = _ADVICE.get(status, "")
        return ForgeError(
            f"{message} {advice if self._token or not advice else 'No token was sent.'}", status
        )

    def _hide(self, text: str) -> str:
        return " ".join(mask(text.replace(self._token, MASK) if self._token else text).split())[:400]


def _reason(response: httpx2.Response) -> str:
    if "html" in response.headers.get("Content-Type", ""):
        return response.reason_phrase
    try:
        answer = response.json()
        return f"{answer['message']} {answer.get('errors') or ''}"[:10_000]
    except (ValueError, LookupError, TypeError, RecursionError):
        return response.text[:10_000]


def _has_more(response: httpx2.Response, page_number: int, page_length: int, total_length: int) -> bool:
    headers = response.headers
    if "Link" in headers and "total_page" not in headers:
        return "next" in response.links
    if "X-Next-Page" in headers:
        return bool(headers["X-Next-Page"])
    if headers.get("total_page", "").isdigit():
        return page_number < int(headers["total_page"])
    if headers.get("X-Total-Count", "").isdigit():
        return total_length < int(headers["X-Total-Count"])
    return page_length >= 100


def _is_rate_limited(response: httpx2.Response) -> bool:
    if response.status_code != 403:
        return response.status_code == 429 or (response.status_code == 422 and _is_secondary_limit(response))
    is_used_up = response.headers.get("X-RateLimit-Remaining") == "0"
    return is_used_up or "Retry-After" in response.headers or "rate limit" in response.text.lower()


def _is_secondary_limit(response: httpx2.Response) -> bool:
    """GitHub's, which may also come as a 422."""
    return "secondary rate limit" in response.text or "was submitted too quickly" in response.text


def _stated_wait(response: httpx2.Response) -> float:
    headers = response.headers
    if headers.get("Retry-After", "").isdigit():
        return int(headers["Retry-After"])
    for prefix in ("X-RateLimit", "RateLimit"):
        if headers.get(f"{prefix}-Remaining") == "0" and headers.get(f"{prefix}-Reset", "").isdigit():
            return int(headers[f"{prefix}-Reset"]) - time.time() + 1
    # GitHub asks for a minute after a secondary limit that names no time.
    is_secondary = response.status_code == 403 or _is_secondary_limit(response)
    return _UNSTATED_WAIT_SECONDS if is_secondary else 0
