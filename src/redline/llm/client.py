"""Asking a model: masking, limits, retries and accounting around each exchange."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from redline.i18n import tr
from redline.llm.choice import Model
from redline.llm.errors import AnswerCutOffError, BadAnswerError, ExchangeError, PromptTooLongError
from redline.llm.fallbacks import Fallbacks, fall_back
from redline.llm.messages import Message, Reply, Schema, Tool
from redline.llm.prompting import render_prompt
from redline.llm.reading import read_answer, well_formed, without_thoughts
from redline.llm.recording import ModelCall, Recorder
from redline.llm.retries import ATTEMPTS, Attempts, Retries
from redline.llm.tokens import estimate_messages, estimate_tokens, reasoning_tokens, was_cut
from redline.llm.transport import Transport
from redline.llm.wire import OnText, Request, Wire

Answer = TypeVar("Answer")

# Tokens for thinking and the answer. Nearly every server takes the first.
_PLAIN_LIMIT = 8192
_THINKING_LIMIT = 32_768
_HIGHEST_LIMIT = 65_536
_RAISE_FACTOR = 4


class _LooksCutError(PromptTooLongError):
    """By the server's own count, it read only part of the prompt."""


class Client:
    """One model. Threads may share a client, and at most `model.concurrency` requests run at once."""

    def __init__(self, model: Model, recorder: Recorder | None = None) -> None:
        self.model = model
        self._recorder = recorder or Recorder()
        self._transport = Transport(model)
        self._slots = threading.Semaphore(model.concurrency)
        self._retries = Retries(model)
        self._loading = threading.Lock()
        self._loaded_wire: Wire | None = None
        self._fallbacks = Fallbacks()
        self._needed_limit = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def refuses_schemas(self) -> bool:
        return "schema" in self._fallbacks.without

    def close(self) -> None:
        self._retries.close()
        self._transport.close()

    def ask(
        self,
        messages: Sequence[Message],
        schema: Schema,
        read: Callable[[Any], Answer],
        purpose: str = "agent",
    ) -> Answer:
        """A JSON answer, as `read` returns it. `read` raises ValueError for a value of the wrong shape."""

        def read_reply(reply: Reply) -> Answer:
            return read_answer(reply.text, read)

        return self._request(Request(messages=messages, schema=schema), read_reply, purpose, None)

    def chat(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        on_text: OnText | None = None,
        purpose: str = "agent",
    ) -> Reply:
        """The next turn. With `on_text` it is streamed. Text that was cut off has `finish == "length"`."""

        def read_reply(reply: Reply) -> Reply:
            text = without_thoughts(reply.text)
            if not text.strip() and not reply.tool_calls:
                raise BadAnswerError(tr("the answer is empty"))
            return replace(reply, text=text)

        request = Request(messages=messages, tools=tools, is_shown=on_text is not None)
        return self._request(request, read_reply, purpose, on_text)

    def _request(
        self, request: Request, read: Callable[[Reply], Answer], purpose: str, on_text: OnText | None
    ) -> Answer:
        messages = [self._masked(message) for message in request.messages]
        if self.model.provider == "ollama" and estimate_messages(messages) > self.model.window // 3:
            # Ollama does without earlier reasoning, and a small window is better spent on the next.
            messages = [replace(message, reasoning=None) for message in messages]
        attempts = Attempts()
        was_unreadable = is_recount = was_shown = is_short_of_room = is_rambling = False

        def show(text: str) -> None:
            nonlocal was_shown
            if on_text and text and not is_recount:
                was_shown = True
                on_text(text)

        def read_whole(reply: Reply) -> Answer:
            """Plain text that was cut off is an answer too, once no longer one can be had."""
            nonlocal is_rambling
            text = without_thoughts(reply.text).strip()
            is_text = text and not (request.schema or reply.tool_calls)
            # More room is for thinking. So much JSON is a loop, or wants a smaller question.
            is_rambling = request.schema is not None and estimate_tokens(text) >= _PLAIN_LIMIT
            if reply.finish == "length" and not (is_text and (was_shown or request.limit >= highest)):
                raise AnswerCutOffError(tr("the answer was cut off at {limit} tokens", limit=request.limit))
            return read(reply)

        with self._slots:
            self._retries.check()
            fallbacks, limit = self._fallbacks, self._first_limit(request)
            while True:
                sent = self._reminded(messages, request.schema, was_unreadable)
                request = replace(request, messages=sent, without=fallbacks.without)
                highest = self._highest_limit(request, fallbacks)
                request = replace(request, limit=min(limit, highest))
                try:
                    answer = self._exchange(request, read_whole, purpose, show)
                except _LooksCutError:
                    if is_recount:
                        raise
                    # A whole prompt may have a window's size by chance; only then does its count grow too.
                    longer = f"{messages[-1].content}\n\n{render_prompt('redline.llm', 'recount')}"
                    messages[-1], is_recount = replace(messages[-1], content=longer), True
                except BadAnswerError as error:
                    self._retries.answered()
                    attempts.failed += 1
                    is_cut_off = isinstance(error, AnswerCutOffError)
                    can_grow = is_cut_off and request.limit < highest and not is_rambling
                    # A cut-off answer is the slowest kind, and without more room the likeliest to come again.
                    if was_shown or attempts.failed >= (2 if is_cut_off and not can_grow else ATTEMPTS):
                        raise
                    limit = request.limit * _RAISE_FACTOR if can_grow else limit
                    was_unreadable = was_unreadable or not can_grow
                except ExchangeError as error:
                    features = self._wire.features(request)
                    plainer = fall_back(fallbacks, error, request, features, self._usual_limit)
                    if plainer and not was_shown:
                        fallbacks = plainer
                        is_short_of_room = is_short_of_room or error.failure == "too_long"
                    else:
                        self._retries.wait(error, attempts, bool(request.tools), is_final=was_shown)
                else:
                    self._retries.answered()
                    self._learn(replace(fallbacks, max_limit=None) if is_short_of_room else fallbacks, limit)
                    return answer

    @property
    def _wire(self) -> Wire:
        with self._loading:
            if self._loaded_wire is None:
                self._loaded_wire = _load_wire(self.model)
            return self._loaded_wire

    @property
    def _usual_limit(self) -> int:
        return min(self.model.answer_tokens, _PLAIN_LIMIT)

    def _first_limit(self, request: Request) -> int:
        if self.model.max_output_tokens:
            return self.model.max_output_tokens
        if self._wire.thinks(request):
            limit = _HIGHEST_LIMIT if self.model.effort == "max" else _THINKING_LIMIT
        else:
            # What has been shown cannot be asked for again. Otherwise a low limit stops a model that rambles.
            limit = _PLAIN_LIMIT if request.is_shown else self._usual_limit
        return max(limit, self._needed_limit)

    def _highest_limit(self, request: Request, fallbacks: Fallbacks) -> int:
        model, able = self.model, self.model.capabilities
        limits = [model.max_output_tokens or _HIGHEST_LIMIT, able.max_answer, fallbacks.max_limit]
        # The operator's window may be less than the server's, and the default one is only a guess.
        window = (
            model.window if model.provider == "ollama" else max(model.context_window or 0, able.window or 0)
        )
        if window:
            left = window - estimate_messages(request.messages, request.tools)
            limits.append(max(left, model.answer_tokens))
        return min(filter(None, limits))

    def _learn(self, fallbacks: Fallbacks, limit: int) -> None:
        """What has worked is where later requests start."""
        known = self._fallbacks
        self._fallbacks = Fallbacks(known.without | fallbacks.without, fallbacks.max_limit or known.max_limit)
        self._needed_limit = max(self._needed_limit, limit)

    def _exchange(
        self, request: Request, read: Callable[[Reply], Answer], purpose: str, show: OnText
    ) -> Answer:
        self._retries.check()
        model, wire = self.model, self._wire
        estimated = estimate_messages(request.messages, request.tools)
        # A server may leave out earlier reasoning, or need it whatever the window is thought to be.
        visible = estimated - reasoning_tokens(request.messages)
        if visible > model.window - model.answer_tokens:
            raise PromptTooLongError(
                tr(
                    "a prompt of about {tokens:,} tokens and its answer do not fit the window of "
                    "{window:,} of model `{model}`",
                    tokens=estimated,
                    window=model.window,
                    model=model.label,
                )
            )
        reply = problem = None
        with self._recorder.admit(estimated, request.limit):
            started = time.monotonic()
            try:
                self._retries.check()
                reply = self._transport.run(lambda link: wire.send(link, request, show), model.timeout)
                if was_cut(visible, reply.input_tokens):
                    raise _LooksCutError(
                        tr(
                            "the server cut the prompt: it read {read:,} of about {tokens:,} tokens. Set the "
                            "context window to the one that the server really has",
                            read=reply.input_tokens,
                            tokens=estimated,
                        )
                    )
                reply = replace(
                    reply,
                    input_tokens=reply.input_tokens or estimated,
                    output_tokens=reply.output_tokens
                    or estimate_tokens(reply.text) + reasoning_tokens([reply.message]),
                )
                if reply.finish == "refused":
                    raise BadAnswerError(tr("the model refused to answer"))
                return read(reply)
            except BaseException as error:
                problem = str(error) or type(error).__name__
                raise
            finally:
                self._record(request, reply or Reply(text=""), purpose, time.monotonic() - started, problem)

    def _record(
        self, request: Request, reply: Reply, purpose: str, seconds: float, problem: str | None
    ) -> None:
        call = ModelCall(
            model=self.model.label,
            purpose=purpose,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=self.model.cost(reply.input_tokens, reply.output_tokens),
            seconds=seconds,
            prompt="\n\n".join(f"{message.role}: {_transcribe(message)}" for message in request.messages),
            answer=_transcribe(self._masked(reply.message)),
            error=self.model.hide(problem) if problem else None,
        )
        self._recorder.record(call)

    def _reminded(
        self, messages: list[Message], schema: Schema | None, was_unreadable: bool
    ) -> list[Message]:
        """After an unreadable answer, spells out the schema that the server may have ignored."""
        if schema is None or not was_unreadable:
            return messages
        reminder = render_prompt("redline.llm", "reminder")
        spelt_out = render_prompt("redline.llm", "schema", schema=msgspec.json.encode(schema).decode())
        if estimate_messages(messages) + estimate_tokens(spelt_out) <= self.model.prompt_tokens:
            reminder += f"\n{spelt_out}"
        # Some chat templates refuse two user messages in a row.
        if messages[-1].role == "user":
            return [*messages[:-1], Message("user", f"{messages[-1].content}\n\n{reminder}")]
        return [*messages, Message("user", reminder)]

    def _masked(self, message: Message) -> Message:
        calls = [
            replace(call, arguments=self._masked_value(well_formed(call.arguments)))
            for call in message.tool_calls
        ]
        hide = self.model.hide_key if message.is_masked else self.model.hide
        return replace(message, content=hide(well_formed(message.content)), tool_calls=tuple(calls))

    def _masked_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._masked_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked_value(item) for item in value]
        return self.model.hide(value) if isinstance(value, str) else value


def _load_wire(model: Model) -> Wire:
    """The libraries behind two of them take over a second to import."""
    if model.provider == "ollama":
        from redline.llm.wire.ollama import OllamaWire

        return OllamaWire(model)
    if model.provider == "anthropic":
        from redline.llm.wire.anthropic import AnthropicWire

        return AnthropicWire(model)
    from redline.llm.wire.openai import OpenAIWire

    return OpenAIWire(model)


def _transcribe(message: Message) -> str:
    calls = [f"{call.name}({msgspec.json.encode(call.arguments).decode()})" for call in message.tool_calls]
    return "\n".join(filter(None, [message.content, *calls]))
