"""Model calls in the audit log, beside the tool calls."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta

from redline.config.home import Home
from redline.config.records import RecordSettings
from redline.llm.recording import ModelCall, Recorder
from redline.store.records import CallRecord, now
from redline.tools.caller import Caller
from redline.tools.redaction import SUMMARY_CHARACTERS, shorten
from redline.tools.tracing import trace


class AuditRecorder(Recorder):
    """Records each call for `caller`, under the name of the command, agent or tool that made it."""

    def __init__(
        self,
        home: Home,
        settings: RecordSettings,
        caller: Caller,
        made_for: str,
        *,
        limits: Recorder | None = None,
        watch: Callable[[ModelCall], None] | None = None,
    ) -> None:
        from redline.store.database import open_store

        self._log = open_store(home, settings).tenant(caller.tenant).calls
        self._settings = settings
        self._caller = caller
        self._made_for = made_for
        self._limits = limits or Recorder()
        self._watch = watch

    def admit(self, prompt_tokens: int, answer_tokens: int) -> AbstractContextManager[None]:  # type: ignore[override]
        return self._limits.admit(prompt_tokens, answer_tokens)

    def record(self, call: ModelCall) -> None:
        # Prompts all start alike; their end tells them apart.
        ending = call.prompt[-SUMMARY_CHARACTERS:]
        record = CallRecord(
            time=now() - timedelta(seconds=call.seconds),
            user=self._caller.user,
            conversation=self._caller.conversation,
            review=self._caller.review,
            kind="model",
            tool=self._made_for,
            model=call.model,
            outcome="failed" if call.error else "ok",
            input=f"({call.purpose}, {len(call.prompt)} characters) ...{ending}",
            output=shorten(call.error or call.answer),
            duration_ms=round(call.seconds * 1000),
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cost=call.cost,
        )
        self._log.add(record)
        with trace(self._settings, "chat", self._caller, seconds_ago=call.seconds) as span:
            span.describe(record, call.prompt, call.answer)
        self._limits.record(call)
        if self._watch:
            self._watch(call)
