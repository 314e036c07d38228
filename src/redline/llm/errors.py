"""The ways in which a request to a model fails."""

from typing import Literal

from redline.errors import RedlineError

Failure = Literal[
    "unreachable", "timeout", "key", "quota", "missing", "busy", "too_long", "rejected", "refused", "broken"
]
"""`rejected` is about the form of a request, `refused` is any other no, and what is `broken` may pass."""


class ModelError(RedlineError):
    """A request failed for good. Any retries have been made."""


class ModelUnavailableError(ModelError):
    """No request can succeed for now: a wrong URL, key or name, or a server that is down."""


class WrongKeyError(ModelUnavailableError):
    """The server refuses the key, or wants one."""


class ToolsRefusedError(ModelError):
    """The model has no tool calling. Structured requests still work."""


class PromptTooLongError(ModelError):
    """The prompt does not fit the window, or the server cut it. A shorter one may work."""


class BadAnswerError(ModelError):
    """The answer is empty, refused, or not what was asked for."""


class ProseAnswerError(BadAnswerError):
    """JSON was asked for, and the answer holds none."""


class AnswerCutOffError(BadAnswerError):
    """The answer reached the limit on its length. A smaller question may work."""


class CallRefusedError(ModelError):
    """A recorder turned the call down, such as for a spent budget."""


class ExchangeError(Exception):
    """One exchange failed; the client decides what follows. `status` is None without a proper response."""

    def __init__(self, failure: Failure, detail: str, status: int | None = None) -> None:
        super().__init__(detail if status is None else f"HTTP {status}: {detail}")
        self.failure = failure
        self.detail = detail
        self.status = status
        self.retry_after: float | None = None
