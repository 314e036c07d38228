"""The agent loop: ask the model, make its calls through the gate, and repeat until it answers."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from redline.agents.calls import CallMaker
from redline.agents.events import ModelAnswered, Notice, Observer, Planned, Round, Text, unobserved
from redline.agents.memory import Conversation
from redline.agents.protocols import Actions, Choice, ToolCalling, Turn, as_plain_chat
from redline.agents.streaming import AnswerStream
from redline.config.agents import AgentSettings
from redline.errors import RedlineError
from redline.findings import Usage
from redline.llm.choice import Model
from redline.llm.client import Client
from redline.llm.errors import ModelError, PromptTooLongError, ToolsRefusedError
from redline.llm.messages import Message, Reply
from redline.llm.prompting import render_prompt
from redline.llm.recording import Meter
from redline.llm.tokens import estimate_tokens
from redline.secrets import mask
from redline.tools.background import in_background
from redline.tools.gate import Gate, Reader, ToolCall
from redline.tools.model_calls import AuditRecorder
from redline.tools.tracing import trace

Status = Literal["answered", "cut_off", "max_steps", "max_tokens", "max_seconds", "repeating", "model_failed"]
Value = TypeVar("Value")

MAX_PLAN_STEPS = 8
_PLAN_SCHEMA = {
    "type": "object",
    "properties": {"steps": {"type": "array", "items": {"type": "string"}}},
    "required": ["steps"],
    "additionalProperties": False,
}
# Beyond this share of a prompt, tool definitions give way to the much shorter list of actions.
_MAX_SHARE_OF_TOOLS = 0.6
# Code has about three characters to a token, so one result fills about 40% of the free window.
_RESULT_CHARACTERS_PER_FREE_TOKEN = 1.2
_SMALLEST_ROOM = 400
_SMALLEST_SHARE_OF_WINDOW = 0.3
# Each step sends the whole conversation, so one that filled a huge window would soon use up a run.
_LONG_CONVERSATION = 32_768
_STEPS_AT_FULL_LENGTH = 8

_models_without_tools: set[tuple[str, str]] = set()


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    instruction: str
    tools: tuple[str, ...] | None = None
    """Narrows the gate's tools; None for all of them."""
    plans: bool = False
    """Makes a plan first, and follows it step by step."""
    looks_first: bool = False
    """Starts a conversation with a call, where a schema can enforce that: small models would guess."""
    final_tools: tuple[str, ...] = ()
    """A successful call of one of these ends the run."""


class AgentResult(Struct, frozen=True, kw_only=True):
    status: Status
    answer: str
    """Masked. Unless the status is `answered`, it is partial or empty."""
    problem: str
    """Why the run ended early."""
    calls: tuple[ToolCall, ...]
    """As the gate made or refused them, whatever the answer claims."""
    plan: tuple[str, ...]
    steps: int
    usage: Usage


def run_agent(
    agent: Agent,
    task: str,
    gate: Gate,
    model: Model,
    *,
    conversation: Conversation | None = None,
    limits: AgentSettings | None = None,
    observer: Observer = unobserved,
    stream: bool = False,
) -> AgentResult:
    """One request, to its end."""
    if not task.strip():
        raise RedlineError("the agent was given nothing to do")
    conversation = conversation or Conversation()
    name = conversation.name or gate.caller.conversation or f"{agent.name}-{secrets.token_hex(4)}"
    gate = gate.narrowed(agent.tools, conversation=name)
    audit = AuditRecorder(
        gate.home,
        gate.settings.records,
        gate.caller,
        agent.name,
        limits=gate.model_limits,
        watch=lambda call: observer(ModelAnswered(call)),
    )
    meter = Meter(audit)
    with trace(gate.settings.records, "invoke_agent", gate.caller), Client(model, meter) as client:
        run = _Run(agent, gate, client, meter.usage, conversation, limits or gate.settings.agent, observer)
        return run.to_the_end(task, stream)


class _StopError(RedlineError):
    def __init__(self, status: Status, problem: str, answer: str = "") -> None:
        super().__init__(problem)
        self.status = status
        self.answer = answer


class _Plan(Struct):
    steps: list[str]


class _Run:
    def __init__(
        self,
        agent: Agent,
        gate: Gate,
        client: Client,
        usage: Usage,
        conversation: Conversation,
        limits: AgentSettings,
        observer: Observer,
    ) -> None:
        self._agent = agent
        self._client = client
        self._usage = usage
        self._conversation = conversation
        self._limits = limits
        self._observer = observer
        self._deadline = time.monotonic() + limits.max_seconds
        self._window = client.model.prompt_tokens
        self._tools = gate.tools()
        self._protocol = self._choose_protocol()
        self._plan: tuple[str, ...] = ()
        self._steps = 0
        self._longest_conversation = max(_LONG_CONVERSATION, limits.max_tokens // _STEPS_AT_FULL_LENGTH)
        free = self._window - self._protocol.overhead - estimate_tokens(agent.instruction)
        room = max(_SMALLEST_ROOM, int(free * _RESULT_CHARACTERS_PER_FREE_TOKEN))
        gate = gate.narrowed(reader=Reader(room, client.model.cost(1, 0)))
        self._calls = CallMaker(gate, limits.max_parallel_calls, observer, self._on_progress)

    def to_the_end(self, task: str, stream: bool) -> AgentResult:
        if estimate_tokens(task) > self._budget(self._agent.instruction):
            model = self._client.model
            raise RedlineError(
                f"the request, instruction and tools do not fit the window of {model.window:,} tokens "
                f"of model `{model.label}`; shorten the request or raise the context window"
            )
        self._longest_conversation += estimate_tokens(task)
        status: Status = "answered"
        problem = "interrupted"
        try:
            answer = self._follow_plan(task, stream) if self._agent.plans else self._work_on(task, stream)
            problem = ""
        except _StopError as stop:
            status, problem, answer = stop.status, stop.message, stop.answer
        except ModelError as error:
            status, problem, answer = "model_failed", str(error), ""
        finally:
            if problem:
                self._conversation.add(Message("assistant", f"(Stopped: {problem}.)"))
            self._conversation.save()
        return AgentResult(
            status=status,
            answer=mask(answer).strip(),
            problem=mask(problem),
            calls=tuple(self._calls.made),
            plan=self._plan,
            steps=self._steps,
            usage=self._usage,
        )

    def _follow_plan(self, task: str, stream: bool) -> str:
        names = ", ".join(tool.name for tool in self._tools) or "none"
        request = render_prompt("redline.agents", "plan", task=task, tools=names, most=MAX_PLAN_STEPS)
        self._conversation.add(Message("user", request))
        self._begin_step()
        instruction = self._fit(self._agent.instruction)
        messages = as_plain_chat([Message("system", instruction), *self._conversation.memory.messages])
        self._plan = self._in_time(lambda: self._client.ask(messages, _PLAN_SCHEMA, _read_plan, "plan"))
        self._observer(Planned(self._plan))
        listing = "\n".join(f"{number}. {step}" for number, step in enumerate(self._plan, 1))
        self._conversation.add(Message("assistant", listing))
        for number, step in enumerate(self._plan, 1):
            values = {"task": task, "plan": listing, "number": number, "step": step}
            answer = self._work_on(render_prompt("redline.agents", "plan_step", **values), stream=False)
            if self._has_made_a_final_call():
                return answer
        return self._work_on(render_prompt("redline.agents", "plan_done", task=task), stream)

    def _work_on(self, request: str, stream: bool) -> str:
        must_look = self._agent.looks_first and not self._conversation.memory.messages
        self._conversation.add(Message("user", request))
        while True:
            self._begin_step()
            must_answer = self._steps == self._limits.max_steps or self._calls.rounds_of_repeats > 1
            choice: Choice = "tool" if must_look else "free"
            reply = self._next_reply("answer" if must_answer else choice, stream)
            must_look = False
            if not reply.tool_calls:
                if reply.finish == "length":
                    problem = f"the answer was cut off at {reply.output_tokens} tokens"
                    raise _StopError("cut_off", problem, reply.text)
                self._conversation.add(reply.message)
                return reply.text
            calls = self._calls.make(reply.tool_calls)
            results = [
                Message("tool", _result_text(call), tool_call_id=request.id)
                for request, call in zip(reply.tool_calls, calls, strict=True)
            ]
            self._conversation.add(reply.message, *results)
            if self._has_made_a_final_call():
                self._conversation.add(Message("assistant", reply.text or "Done."))
                return reply.text
            if self._calls.rounds_of_repeats > 2:
                raise _StopError("repeating", f"the model kept repeating its call of {calls[0].tool}")

    def _has_made_a_final_call(self) -> bool:
        return any(call.tool in self._agent.final_tools and call.outcome == "ok" for call in self._calls.made)

    def _begin_step(self) -> None:
        self._seconds_left()
        if self._steps >= self._limits.max_steps:
            raise _StopError("max_steps", f"the limit of {self._limits.max_steps} steps was reached")
        spent = self._usage.input_tokens + self._usage.output_tokens
        prompt = (
            self._protocol.overhead
            + estimate_tokens(self._agent.instruction)
            + self._conversation.memory.tokens()
        )
        if spent + min(self._window, prompt) > self._limits.max_tokens:
            raise _StopError("max_tokens", f"the limit of {self._limits.max_tokens:,} tokens was reached")
        self._steps += 1
        self._observer(Round(self._agent.name, self._steps))

    def _next_reply(self, choice: Choice, stream: bool) -> Reply:
        instruction = self._agent.instruction
        if choice == "answer" and self._tools:
            instruction += "\n\n" + render_prompt("redline.agents", "last_step")
        model = self._client.model
        were_tools_refused = False
        while True:
            try:
                reply = self._ask(self._fit(instruction), choice, stream)
            except ToolsRefusedError as error:
                were_tools_refused = True
                self._protocol = Actions(self._tools)
                self._observer(Notice(f"{error}, so it is asked for JSON actions."))
            except PromptTooLongError:
                # The server counts differently, or has a smaller window than the settings say.
                self._window = self._window * 2 // 3
                if self._window < model.prompt_tokens * _SMALLEST_SHARE_OF_WINDOW:
                    raise
            else:
                # Only now is it known that the tools were at fault, and not something in the conversation.
                if were_tools_refused and not self._calls.made:
                    _models_without_tools.add((model.base_url, model.name))
                return reply

    def _ask(self, instruction: str, choice: Choice, stream: bool) -> Reply:
        answer = AnswerStream(self._show)
        turn = Turn(
            instruction=instruction,
            messages=tuple(self._conversation.memory.messages),
            choice=choice,
            on_text=answer.receive if stream else None,
        )
        reply = self._in_time(lambda: self._protocol.next_reply(self._client, turn))
        if stream:
            answer.finish(reply.text)
        return reply

    def _on_progress(self, stage: str, done: int, total: int) -> None:
        self._seconds_left()

    def _show(self, text: str) -> None:
        self._seconds_left()
        self._observer(Text(text))

    def _choose_protocol(self) -> ToolCalling | Actions:
        model = self._client.model
        native = ToolCalling(self._tools)
        is_possible = self._limits.tool_calling and (model.base_url, model.name) not in _models_without_tools
        fits = native.overhead <= self._window * _MAX_SHARE_OF_TOOLS
        return native if not self._tools or (is_possible and fits) else Actions(self._tools)

    def _budget(self, instruction: str) -> int:
        heading = render_prompt("redline.agents", "earlier", digest="")
        return self._window - self._protocol.overhead - estimate_tokens(f"{instruction}\n\n{heading}")

    def _fit(self, instruction: str) -> str:
        """Compacts the conversation, and returns the instruction with the digest of what has gone."""
        memory = self._conversation.memory
        if memory.compact(min(self._budget(instruction), self._longest_conversation)):
            self._calls.forget()
            self._observer(Notice("The conversation was compacted to fit the window."))
        if not memory.digest:
            return instruction
        earlier = render_prompt("redline.agents", "earlier", digest="\n".join(memory.digest))
        return f"{instruction}\n\n{earlier}"

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise _StopError("max_seconds", f"the limit of {self._limits.max_seconds} seconds was reached")
        return left

    def _in_time(self, request: Callable[[], Value]) -> Value:
        """A request cannot be interrupted, so it gets a thread that is abandoned at the deadline."""
        outcome = in_background(request)
        while not outcome.done():
            wait([outcome], self._seconds_left())
        return outcome.result()


def _read_plan(value: Any) -> tuple[str, ...]:
    steps = [mask(" ".join(step.split())) for step in msgspec.convert(value, _Plan).steps if step.strip()]
    if not 1 <= len(steps) <= MAX_PLAN_STEPS:
        raise ValueError(f"a plan has 1 to {MAX_PLAN_STEPS} steps")
    return tuple(steps)


def _result_text(call: ToolCall) -> str:
    return (call.text or "(no output)") if call.outcome == "ok" else f"{call.outcome}: {call.text}"
