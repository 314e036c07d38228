"""When a failed exchange is tried again, and when a model is given up."""

import logging
import random
import re
import threading
import time

from msgspec import Struct

from redline.i18n import tr, translatable, translated
from redline.llm.choice import Model
from redline.llm.errors import (
    ExchangeError,
    ModelError,
    ModelUnavailableError,
    PromptTooLongError,
    ToolsRefusedError,
    WrongKeyError,
)
from redline.text import printable

ATTEMPTS = 3
_BACK_OFF_SECONDS = 0.4
_FIRST_WAIT_SECONDS = 2
_LONGEST_WAIT_SECONDS = 60
_FAILURES_BEFORE_GIVING_UP = 4
_SECONDS_GIVEN_UP = 30
# An error that names these can be got round by a request without tools. Any other is the user's to see.
_TOOL_FIELDS = re.compile(r"tool|function.?call|reasoning_content|[.`]thinking", re.IGNORECASE)
_NO_KEY = translatable("No key was sent: set REDLINE_API_KEY, or `api_key_env` for a named model")

_log = logging.getLogger(__name__)


class Attempts(Struct):
    """What one request has used up."""

    failed: int = 0
    waits: int = 0
    seconds_waited: float = 0
    answers_before: int = 0
    """How many answers the server had given when these waits began."""


class Retries:
    """Shared by all requests to one model, so that they do not each find out that it is down."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._closed = threading.Event()
        self._answers = 0
        self._failures_in_a_row = 0
        self._given_up_until = 0.0
        self._given_up_because = ""
        self._announcing = threading.Lock()

    def close(self) -> None:
        self._closed.set()

    def check(self) -> None:
        """Raises if no request is to be sent."""
        if self._closed.is_set():
            raise ModelUnavailableError(tr("the work was cancelled"))
        if self._model.lacks_key:
            raise WrongKeyError(
                tr(
                    "model `{model}` has no key: set {variable}",
                    model=self._model.label,
                    variable=self._model.key_variable,
                )
            )
        if time.monotonic() < self._given_up_until:
            raise ModelUnavailableError(self._given_up_because)

    def answered(self) -> None:
        self._answers += 1
        self._failures_in_a_row = 0

    def wait(self, error: ExchangeError, attempts: Attempts, has_tools: bool, is_final: bool) -> None:
        """Returns when the request is to be sent again, and raises when it is not."""
        self._raise_if_lasting(error, has_tools)
        if not is_final and (error.failure == "busy" or (error.failure == "broken" and error.retry_after)):
            self._wait_out(error, attempts)
            return
        attempts.failed += 1
        allowed = {"broken": ATTEMPTS, "timeout": 2, "unreachable": 2}.get(error.failure, 1)
        if not is_final and attempts.failed < allowed:
            pause(self._closed, _BACK_OFF_SECONDS * attempts.failed**2 * random.uniform(1, 1.25))
            return
        url = self._model.root_url
        if error.failure == "unreachable":
            raise self._give_up(
                tr("cannot reach {url} ({error}). Is the server running at that URL?", url=url, error=error)
            )
        message = tr("model `{model}` failed: {error}", model=self._model.label, error=error)
        self._failures_in_a_row += 2 if error.failure == "timeout" else 1
        if self._failures_in_a_row >= _FAILURES_BEFORE_GIVING_UP:
            raise self._give_up(message)
        raise ModelError(message)

    def _raise_if_lasting(self, error: ExchangeError, has_tools: bool) -> None:
        model, url = self._model, self._model.root_url
        if error.failure == "too_long":
            raise PromptTooLongError(
                tr("the prompt is too long for model `{model}` ({error})", model=model.label, error=error)
            )
        if has_tools and error.status in (400, 404, 422, 500, 501) and _TOOL_FIELDS.search(error.detail):
            raise ToolsRefusedError(f"model `{model.label}` refused a request with tools ({error})")
        if error.failure == "key":
            advice = (
                tr("Check {key}", key=model.key_variable or tr("the key"))
                if model.api_key
                else translated(_NO_KEY)
            )
            raise self._give_up(
                tr("{url} refused the key ({error}). {advice}", url=url, error=error, advice=advice),
                WrongKeyError,
            )
        if error.failure == "quota":
            raise self._give_up(
                tr("the account at {url} has no credit or quota left ({error})", url=url, error=error),
                WrongKeyError,
            )
        if error.failure == "missing":
            raise self._give_up(
                tr(
                    "{url} has no model `{model}`, or is the wrong URL ({error}). "
                    "`redline doctor` tells which",
                    url=url,
                    model=model.name,
                    error=error,
                )
            )

    def _wait_out(self, error: ExchangeError, attempts: Attempts) -> None:
        model = self._model
        # While other requests get through, the limit is only a slow one.
        if attempts.answers_before != self._answers:
            attempts.answers_before, attempts.seconds_waited = self._answers, 0
        left = model.max_wait - attempts.seconds_waited
        message = tr("model `{model}` is busy ({error})", model=model.label, error=error)
        if (error.retry_after or 0) > left:
            raise self._give_up(
                tr(
                    "{problem}; it asks for a wait of {seconds:.0f} s, past `max_wait`",
                    problem=message,
                    seconds=error.retry_after,
                )
            )
        if left <= 0:
            raise self._give_up(
                tr(
                    "{problem}, also after {seconds:g} s (`max_wait`)",
                    problem=message,
                    seconds=model.max_wait,
                )
            )
        growing = min(_FIRST_WAIT_SECONDS * 2 ** min(attempts.waits, 10), _LONGEST_WAIT_SECONDS)
        seconds = min(max(error.retry_after or growing * random.uniform(0.8, 1), 1), left)
        attempts.waits += 1
        attempts.seconds_waited += seconds
        # Requests that wait side by side make one line.
        is_first = self._announcing.acquire(blocking=False)
        try:
            if is_first:
                _log.warning("%s; waiting %.0f s", printable(message), seconds)
            pause(self._closed, seconds)
        finally:
            if is_first:
                self._announcing.release()

    def _give_up(self, reason: str, kind: type[ModelError] = ModelUnavailableError) -> ModelError:
        """Spares the requests that are waiting the same retries."""
        self._given_up_because = reason
        self._given_up_until = time.monotonic() + _SECONDS_GIVEN_UP
        return kind(reason)


def pause(closed: threading.Event, seconds: float) -> None:
    closed.wait(seconds)
