"""The agent, and its conversations."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

import msgspec
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import Meta, Struct

from redline.agents import events
from redline.agents.citations import find_sources
from redline.agents.loop import Status, run_agent
from redline.agents.memory import MAX_NAME_LENGTH, Conversation, Memory
from redline.agents.roles import asking_agent, open_toolset
from redline.errors import RedlineError
from redline.findings import Usage
from redline.llm.choice import choose_models
from redline.server.errors import BusyError, ConflictError, NotFoundError
from redline.server.principal import Principal
from redline.server.queue.jobs import Revision
from redline.server.rest.shapes import body_of, documented
from redline.server.services import Services
from redline.server.web import Authenticated, Problem, Served, json_response, problem_of
from redline.store.records import Outcome
from redline.tools.gate import ToolCall
from redline.tools.redaction import as_text, redact

MAX_RUNS_OF_ONE_CALLER = 8
_SECONDS_BETWEEN_KEEP_ALIVES = 15

_log = logging.getLogger(__name__)
_runs: Counter[str] = Counter()
_counting = threading.Lock()

router = APIRouter(prefix="/api/agent", tags=["agent"])


class AgentRequest(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    session_id: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    user_message: Annotated[str, Meta(min_length=1)]
    metadata: Annotated[dict[str, Any], Meta(description="Shown to the agent with the message.")] | None = (
        None
    )
    max_steps: Annotated[int, Meta(ge=1, description="Never more than the operator allows.")] | None = None
    repository: Annotated[str, Meta(max_length=100)] | None = None
    revision: Revision | None = None
    stream: bool = False


class MadeCall(Struct, frozen=True, kw_only=True, rename="camel"):
    tool: str
    arguments: dict[str, Any]
    outcome: Outcome
    result: Any
    error: str
    duration_ms: int


class AgentAnswer(Struct, frozen=True, kw_only=True, rename="camel"):
    session_id: str
    final_answer: str
    tool_calls: list[MadeCall]
    status: Status
    problem: str
    sources: list[str]
    steps: int
    usage: Usage


class Said(Struct):
    role: str
    content: str


class Transcript(Struct, rename="camel"):
    session_id: str
    updated: datetime
    messages: list[Said]


Run = Callable[[events.Observer, bool], AgentAnswer]


@router.post("/run", **documented(AgentAnswer, AgentRequest, alternatives=["text/event-stream"]))
async def run(
    request: Request,
    principal: Authenticated,
    services: Served,
    wanted: Annotated[AgentRequest, Depends(body_of(AgentRequest))],
) -> Response:
    """Ask the agent. With `stream`, or `Accept: text/event-stream`, it answers in server-sent events."""
    work = await run_sync(_prepare, services, principal, wanted)
    if wanted.stream or request.headers.get("accept", "").startswith("text/event-stream"):
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(_stream(work), headers=headers, media_type="text/event-stream")
    return json_response(await run_sync(work, events.unobserved, False))


@router.get("/sessions", **documented(list[str]))
def list_sessions(principal: Authenticated, services: Served) -> Response:
    """The ids of the caller's own conversations, the latest first."""
    return json_response(services.records(principal).conversations_of(principal.user).names())


@router.get("/sessions/{session_id:path}", **documented(Transcript))
def get_session(principal: Authenticated, services: Served, session_id: str) -> Response:
    """What the caller and the agent have said, as far as the agent still remembers it."""
    principal.require("agent")
    saved = services.records(principal).conversations_of(principal.user).load(session_id)
    if saved is None:
        raise NotFoundError("you have no such conversation")
    messages = msgspec.json.decode(saved.messages, type=Memory).messages
    said = [Said(one.role, one.content) for one in messages if one.role != "tool" and one.content]
    return json_response(Transcript(session_id, saved.updated, said))


@router.delete("/sessions/{session_id:path}", **documented(None, status=204))
def clear_session(principal: Authenticated, services: Served, session_id: str) -> Response:
    """Forget one of the caller's own conversations."""
    if not services.records(principal).conversations_of(principal.user).clear(session_id):
        raise NotFoundError("you have no such conversation")
    return Response(status_code=204)


def _prepare(services: Services, principal: Principal, wanted: AgentRequest) -> Run:
    """Whatever can be refused is refused here, while there is still a status to refuse it with."""
    principal.require("agent")
    conversation = Conversation(
        wanted.session_id, services.records(principal).conversations_of(principal.user)
    )
    task = _task(wanted)
    gate = services.gate(
        principal, _repository(wanted), revision=wanted.revision, conversation=conversation.name
    )
    models = choose_models(services.settings)
    if models is None:
        raise ConflictError("the agent needs a model, and this server has none: set REDLINE_MODEL")
    limits = services.settings.agent
    limits = msgspec.structs.replace(
        limits, max_steps=min(limits.max_steps, wanted.max_steps or limits.max_steps)
    )

    def work(observer: events.Observer, stream: bool) -> AgentAnswer:
        with _counted(principal), open_toolset(gate, models.agent) as toolset:
            for problem in toolset.problems:
                _log.warning("%s", problem)
            result = run_agent(
                asking_agent(toolset),
                task,
                toolset.gate,
                models.agent,
                conversation=conversation,
                limits=limits,
                observer=observer,
                stream=stream,
            )
        sources = find_sources(result.answer, result.calls, gate.workspace.snapshot())
        return AgentAnswer(
            session_id=wanted.session_id,
            final_answer=result.answer,
            tool_calls=[_made(call) for call in result.calls],
            status=result.status,
            problem=result.problem,
            sources=[str(citation) for citation in sources.citations],
            steps=result.steps,
            usage=result.usage,
        )

    return work


def _repository(wanted: AgentRequest) -> str | None:
    """A client that knows only the four standard fields can name it in `metadata`."""
    in_metadata = (wanted.metadata or {}).get("repository")
    return wanted.repository or (in_metadata if isinstance(in_metadata, str) else None)


def _task(wanted: AgentRequest) -> str:
    if not wanted.user_message.strip():
        raise RedlineError("`userMessage` is empty")
    if not wanted.metadata:
        return wanted.user_message
    try:
        return f"{wanted.user_message}\n\nmetadata: {as_text(redact(wanted.metadata))}"
    except RecursionError as error:
        raise RedlineError("`metadata` is nested too deeply") from error


def _made(call: ToolCall) -> MadeCall:
    return MadeCall(
        tool=call.tool,
        arguments=call.arguments,
        outcome=call.outcome,
        result=call.result,
        error="" if call.outcome == "ok" else call.text,
        duration_ms=call.duration_ms,
    )


@contextmanager
def _counted(principal: Principal) -> Iterator[None]:
    """A run holds one of this process's threads for minutes, so no caller may have them all."""
    with _counting:
        if _runs[principal.identity] >= MAX_RUNS_OF_ONE_CALLER:
            raise BusyError(f"you have {MAX_RUNS_OF_ONE_CALLER} runs of the agent under way already")
        _runs[principal.identity] += 1
    try:
        yield
    finally:
        with _counting:
            _runs[principal.identity] -= 1


async def _stream(work: Run) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    pending: asyncio.Queue[bytes | None] = asyncio.Queue()
    has_left = threading.Event()

    def send(name: str, data: object) -> None:
        event = b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data))
        loop.call_soon_threadsafe(pending.put_nowait, event)

    def observe(event: events.Event) -> None:
        if has_left.is_set():
            raise RedlineError("the caller has gone away")
        if isinstance(event, events.Text):
            send("text", {"text": event.text})
        elif isinstance(event, events.ToolStarted):
            send("toolStarted", {"tool": event.tool, "arguments": event.arguments})
        elif isinstance(event, events.ToolFinished):
            send("toolCall", _made(event.call))

    def produce() -> None:
        try:
            send("result", work(observe, True))
        except RedlineError as error:
            send("error", problem_of(error))
        except Exception:
            _log.exception("the agent failed unexpectedly")
            send("error", Problem("Redline failed unexpectedly; the server's log says where"))
        finally:
            loop.call_soon_threadsafe(pending.put_nowait, None)

    threading.Thread(target=produce, daemon=True).start()
    try:
        while True:
            try:
                event = await asyncio.wait_for(pending.get(), _SECONDS_BETWEEN_KEEP_ALIVES)
            except TimeoutError:
                event = b": keep-alive\n\n"
            if event is None:
                return
            yield event
    finally:
        has_left.set()
