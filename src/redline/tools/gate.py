"""The one way to a tool. `Gate.call` authorises, validates, limits, trims, redacts and audits."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.crashes import record_crash
from redline.errors import RedlineError, did_you_mean
from redline.progress import Progress, no_progress
from redline.secrets import KnownSecrets
from redline.store.records import CallRecord, Outcome, now
from redline.tools.caller import Caller, is_among
from redline.tools.context import ToolContext
from redline.tools.kept_results import read_result
from redline.tools.redaction import as_text, redact, redact_text, shorten, summarise_arguments
from redline.tools.tool import RefusalError, Tool
from redline.tools.tracing import trace
from redline.tools.trimming import Trimmer, cut_page, fit_text
from redline.tools.validation import parse_arguments, validate
from redline.tools.workspace import Workspace

if TYPE_CHECKING:
    from redline.llm.recording import Recorder
    from redline.store.tenant import Tenant

Limiter = Callable[[Caller, Tool], AbstractContextManager[object]]
"""Held while a tool runs. Entering it may wait for a turn, or raise RefusalError."""

_BYTES_PER_TOKEN = 3.5


class ToolCall(Struct, frozen=True, kw_only=True):
    """A call that was really made, as it may be shown to anyone: trimmed, and with secrets masked."""

    tool: str
    arguments: dict[str, Any]
    outcome: Outcome
    result: Any
    """A JSON value that fits the tool's output schema; None unless the outcome is `ok`."""
    text: str
    """The result as text, or why there is none."""
    duration_ms: int
    tokens: int


class Reader(Struct, frozen=True):
    """The model that will read the results."""

    room: int
    """The characters that it can take in one result."""
    price_per_token: float = 0.0


def no_limit(caller: Caller, tool: Tool) -> AbstractContextManager[object]:
    return nullcontext()


class Gate:
    """Cheap to make, and safe to call from several threads."""

    def __init__(
        self,
        tools: Iterable[Tool],
        workspace: Workspace,
        caller: Caller,
        home: Home,
        settings: OperatorSettings,
        limiter: Limiter = no_limit,
        model_limits: "Recorder | None" = None,
    ) -> None:
        self.model_limits = model_limits
        """Admits every model call that a tool or an agent makes behind this gate."""
        self.workspace = workspace
        self.caller = caller
        self.home = home
        self.settings = settings
        self._limiter = limiter
        self._tools = _by_name([read_result, *tools])
        self._narrowings: tuple[tuple[str, ...], ...] = ()
        self._reader: Reader | None = None

    @property
    def records(self) -> "Tenant":
        return self._context(no_progress).records

    def tools(self) -> list[Tool]:
        """The tools that this caller may use here."""
        return [tool for tool in self._tools.values() if self._refusal_reason(tool) is None]

    def narrowed(
        self,
        names: Iterable[str] | None = None,
        *,
        adding: Iterable[Tool] = (),
        workspace: Workspace | None = None,
        conversation: str | None = None,
        reader: Reader | None = None,
    ) -> "Gate":
        """A gate for an agent or a step, which never grants more: an added tool too must be the caller's."""
        gate = copy(self)
        gate._tools = _by_name([*self._tools.values(), *adding])
        gate._narrowings = self._narrowings if names is None else (*self._narrowings, tuple(names))
        gate.workspace = workspace or self.workspace
        gate.caller = self.caller if conversation is None else replace(self.caller, conversation=conversation)
        gate._reader = reader or self._reader
        return gate

    def with_sizes(self, *, max_items: int, max_text_characters: int) -> "Gate":
        """The same gate, which trims results to other sizes."""
        gate = copy(self)
        tools = replace(self.settings.tools, max_items=max_items, max_text_characters=max_text_characters)
        gate.settings = replace(self.settings, tools=tools)
        return gate

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        progress: Progress | None = None,
        *,
        veto: str = "",
    ) -> ToolCall:
        """A refusal or a tool's failure is an outcome. Only a store that cannot record the call raises.

        `veto` is the caller's own reason to have the call refused and recorded as such.
        """
        context = self._context(progress or no_progress)
        audit_log = context.records.calls
        started, clock = now(), time.monotonic()
        given: dict[str, Any] = {}
        outcome: Outcome = "failed"
        result, text = None, "the call was interrupted"
        with trace(self.settings.records, "execute_tool", self.caller) as span:
            try:
                given = parse_arguments(arguments, self.settings.tools.max_argument_bytes)
                if veto:
                    raise RefusalError(veto)
                tool = self._authorise(name)
                parameters = validate(tool, given)
                with self._limiter(self.caller, tool):
                    answer = tool._tool_code(context, parameters)
                result, text = self._present(tool, parameters, answer, context)
                outcome = "ok"
            except RedlineError as error:
                outcome = "refused" if isinstance(error, RefusalError) else "failed"
                text = self._error_text(str(error))
            except Exception as error:
                text = self._error_text(f"{name} failed unexpectedly: {error!r}")
                record_crash(error)
            finally:
                tokens = round(len(text.encode()) / _BYTES_PER_TOKEN)
                record = CallRecord(
                    time=started,
                    user=self.caller.user,
                    conversation=self.caller.conversation,
                    review=self.caller.review,
                    kind="tool",
                    tool=shorten(redact(name)),
                    outcome=outcome,
                    input=summarise_arguments(given, self._known_secrets()),
                    output=shorten(text),
                    duration_ms=round((time.monotonic() - clock) * 1000),
                    result_tokens=tokens,
                    result_cost=tokens * self._reader.price_per_token if self._reader else 0.0,
                )
                audit_log.add(record)
                span.describe(record, record.input, text)
        return ToolCall(
            tool=record.tool,
            arguments=redact(given, self._known_secrets()),
            outcome=outcome,
            result=result,
            text=text,
            duration_ms=record.duration_ms,
            tokens=tokens,
        )

    def _authorise(self, name: str) -> Tool:
        tool = self._tools.get(name)
        if tool is None:
            allowed = [tool.name for tool in self.tools()]
            raise RefusalError(f"there is no tool `{name}`.{did_you_mean(name, allowed)}")
        if reason := self._refusal_reason(tool):
            raise RefusalError(f"`{name}` is not allowed: {reason}")
        return tool

    def _refusal_reason(self, tool: Tool) -> str | None:
        disabled = self.settings.tools.disabled
        names = [name for name in tool.granted_with if not is_among(name, disabled)]
        if not names or is_among(tool.name, disabled):
            return "the operator has switched it off"
        if tool is read_result:
            # It only continues the caller's own results, so it goes with any other tool.
            others = (
                other for other in self._tools.values() if other is not read_result and other.needs_grant
            )
            return (
                None if any(self._refusal_reason(other) is None for other in others) else "no tool is granted"
            )
        grants = (self.caller.tools, *self._narrowings) if tool.needs_grant else self._narrowings
        if not any(all(is_among(name, grant) for grant in grants) for name in names):
            return "it has not been granted"
        if tool.effect == "edit" and not tool.is_outside and not self.workspace.is_writable:
            return "this workspace is read-only"
        return None

    def _present(self, tool: Tool, parameters: Any, answer: Any, context: ToolContext) -> tuple[Any, str]:
        """The result and its text. Masking comes before cutting, which could leave half a secret."""
        limits = context.settings.tools
        room = self._reader.room if self._reader else None
        keep = context.records.results_of(self.caller.user).keep
        result = msgspec.to_builtins(answer)
        if tool.paged:
            cut_page(result, tool.paged, parameters.offset, parameters.limit or limits.max_items, room)
        result = Trimmer(limits, tool.logs, keep).trim(
            redact(result, self._known_secrets()), tool.paged, tool.whole
        )
        text = as_text(result) if tool.result is None else _for_reading(result)
        # A tool counts its longest text against the room, and not what stands around that.
        return result, text if room is None else fit_text(text, room * 3 // 2, keep)

    def _error_text(self, message: str) -> str:
        masked = redact_text(message, self._known_secrets())
        limit = self.settings.tools.max_log_characters
        return masked if len(masked) <= limit else f"{masked[: limit // 2]} [...] {masked[-limit // 2 :]}"

    def _known_secrets(self) -> KnownSecrets:
        # A workspace whose files cannot be read has no secrets to show, and its calls are still recorded.
        with suppress(RedlineError):
            return self.workspace.known_secrets()
        return KnownSecrets()

    def _context(self, progress: Progress) -> ToolContext:
        settings = self.settings
        if self._reader and self._reader.room < settings.tools.max_text_characters:
            settings = replace(settings, tools=replace(settings.tools, max_text_characters=self._reader.room))
        return ToolContext(
            workspace=self.workspace,
            caller=self.caller,
            home=self.home,
            settings=settings,
            progress=progress,
            model_limits=self.model_limits,
        )


def _by_name(tools: list[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise RedlineError(f"two tools are named `{tool.name}`")
    return named


def _for_reading(result: dict[str, Any]) -> str:
    """JSON without empty fields. Code follows it unescaped, since a model has to quote that exactly."""
    blocks = {key: value for key, value in result.items() if isinstance(value, str) and "\n" in value}
    fields = {key: value for key, value in result.items() if key not in blocks and value not in ("", None)}
    return "\n".join([as_text(fields), *(f"{key}:\n{value}" for key, value in blocks.items())])
