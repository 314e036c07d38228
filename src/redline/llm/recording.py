"""How calls to a model are admitted and accounted for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from msgspec import Struct

from redline.errors import RedlineError
from redline.findings import Usage
from redline.i18n import tr
from redline.llm.errors import CallRefusedError


class ModelCall(Struct, frozen=True, kw_only=True):
    """One request, whether it succeeded or not. Its texts are masked."""

    model: str
    purpose: str
    input_tokens: int
    output_tokens: int
    cost: float
    seconds: float
    prompt: str
    answer: str
    error: str | None = None


class Recorder:
    """Admits every call and keeps nothing. A subclass is called from several threads at once."""

    @contextmanager
    def admit(self, prompt_tokens: int, answer_tokens: int) -> Iterator[None]:
        """Held during one request and its `record`. It may wait, or raise `CallRefusedError`."""
        yield

    def record(self, call: ModelCall) -> None:
        pass


class DeferredRecorder(Recorder):
    """Opens another recorder at the first call. Its failure refuses a call, and does not end the work."""

    def __init__(self, open_recorder: Callable[[], Recorder]) -> None:
        self._recorder = cache(open_recorder)

    def admit(self, prompt_tokens: int, answer_tokens: int) -> AbstractContextManager[None]:  # type: ignore[override]
        with _refusing_on_failure():
            return self._recorder().admit(prompt_tokens, answer_tokens)

    def record(self, call: ModelCall) -> None:
        with _refusing_on_failure():
            self._recorder().record(call)


@contextmanager
def _refusing_on_failure() -> Iterator[None]:
    try:
        yield
    except RedlineError as error:
        raise CallRefusedError(tr("the call cannot be audited: {error}", error=error)) from error


class Meter(Recorder):
    """Totals the calls of one piece of work and holds it to a budget, on the way to another recorder."""

    def __init__(self, recorder: Recorder | None = None, token_budget: int | None = None) -> None:
        self.usage = Usage()
        self._recorder = recorder or Recorder()
        self._budget = token_budget
        self._reserved = 0
        self._settled = threading.Condition()

    @contextmanager
    def admit(self, prompt_tokens: int, answer_tokens: int) -> Iterator[None]:
        with self._settled:
            # Calls under way may use less than is reserved for them, so their end is waited for.
            self._settled.wait_for(lambda: not self._reserved or self._affords(prompt_tokens))
            if not self._affords(prompt_tokens):
                raise CallRefusedError(tr("the token budget of {budget:,} is used up", budget=self._budget))
            self._reserved += prompt_tokens + answer_tokens
        try:
            with self._recorder.admit(prompt_tokens, answer_tokens):
                yield
        finally:
            with self._settled:
                self._reserved -= prompt_tokens + answer_tokens
                self._settled.notify_all()

    def record(self, call: ModelCall) -> None:
        with self._settled:
            self.usage.calls += 1
            self.usage.input_tokens += call.input_tokens
            self.usage.output_tokens += call.output_tokens
            self.usage.cost = round(self.usage.cost + call.cost, 9)
        self._recorder.record(call)

    def _affords(self, tokens: int) -> bool:
        spent = self.usage.input_tokens + self.usage.output_tokens
        return self._budget is None or spent + self._reserved + tokens <= self._budget
