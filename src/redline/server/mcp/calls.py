"""`tools/list` and `tools/call`."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import anyio
import msgspec
from mcp import types

from redline.errors import RedlineError
from redline.server.mcp.access import Access, Call, Request
from redline.tools.jobs import JOB_TOOLS, POLL_SECONDS, Job, Pending, Step, pending
from redline.tools.redaction import as_text
from redline.tools.tool import JsonSchema, Result, Tool, schema_of

Value = TypeVar("Value")

_NEEDING_NO_REPOSITORY = ("code_review", "security_scan", "performance_hint", "get_report")
_ABOUT_NO_REPOSITORY = (*JOB_TOOLS, "read_result")
# So that a client which gives up on a silent call hears of one that is still at work.
_HEARTBEAT_SECONDS = 5
# Without this, Claude Code saves a result of over 50,000 characters to a file, and shows only its name.
_LONG_RESULTS = {"anthropic/maxResultSizeChars": 500_000}


class _Started(NamedTuple):
    call: Call
    max_wait: float


async def in_thread(function: Callable[..., Value], *arguments: Any) -> Value:
    """Outside the shared pool, which calls that wait for their turn would otherwise fill."""
    return await anyio.to_thread.run_sync(function, *arguments, limiter=anyio.CapacityLimiter(1))


def list_tools(access: Access) -> types.ListToolsResult:
    access.take_turn()
    repositories = access.repositories()
    return types.ListToolsResult(tools=[_described(tool, repositories) for tool in access.gate(None).tools()])


async def call_tool(
    access: Access, request: Request, params: types.CallToolRequestParams
) -> types.CallToolResult:
    """A refusal or a failure is a tool error, which the model can read and act on."""
    began = anyio.current_time()
    try:
        call, max_wait = await in_thread(_start, access, params.name, dict(params.arguments or {}))
        try:
            job = await _follow(call, request, began + max_wait)
            if not job.has_ended:
                waiting = pending(await in_thread(call.publish), job)
                return _answer(as_text(waiting), msgspec.to_builtins(waiting))
        except BaseException:
            # Its caller has cancelled or gone, and has no id by which to stop it.
            with anyio.CancelScope(shield=True):
                await in_thread(call.cancel)
            raise
    except RedlineError as error:
        return _error(access.explain(error))
    return _answer(job.text, job.result) if job.state == "done" else _error(job.text or "it was cancelled")


def _start(access: Access, name: str, arguments: dict[str, Any]) -> _Started:
    gate = access.gate(None)
    named = None if access.repositories() is None else arguments.pop("repository", None)
    repository, veto = None, ""
    is_granted = any(tool.name == name for tool in gate.tools())
    if is_granted and name not in _ABOUT_NO_REPOSITORY:
        try:
            repository = access.choose(named, is_needed=name not in _NEEDING_NO_REPOSITORY)
        except RedlineError as error:
            veto = access.explain(error)
    may_become_job = is_granted and not veto and name not in JOB_TOOLS
    max_wait = gate.settings.tools.job_after_seconds if may_become_job else math.inf
    return _Started(access.start(repository, name, arguments, veto), max_wait)


async def _follow(call: Call, request: Request, deadline: float) -> Job:
    told: Step | None = None
    told_at, notices = anyio.current_time(), 0
    while True:
        job = await in_thread(call.wait, max(0, min(POLL_SECONDS, deadline - anyio.current_time())))
        now = anyio.current_time()
        if job.has_ended or now >= deadline:
            return job
        if job.progress != told or now - told_at >= _HEARTBEAT_SECONDS:
            # The protocol wants a number that only grows, and each stage counts from zero.
            told, told_at, notices = job.progress, now, notices + 1
            await request.session.report_progress(notices, message=_progress_text(job))


def _progress_text(job: Job) -> str:
    if (step := job.progress) is None:
        return job.state.capitalize()
    return f"{step.stage} ({step.done} of {step.total})" if step.total > 1 else step.stage


def _answer(text: str, result: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _described(tool: Tool, repositories: list[str] | None) -> types.Tool:
    inputs = tool.input_schema
    if repositories and tool.name not in _ABOUT_NO_REPOSITORY:
        repository = {"type": "string", "enum": repositories}
        inputs = inputs | {"properties": inputs.get("properties", {}) | {"repository": repository}}
        if len(repositories) > 1 and tool.name not in _NEEDING_NO_REPOSITORY:
            inputs["required"] = [*inputs.get("required", ()), "repository"]
    assert tool.result is not None
    return types.Tool(
        name=tool.name,
        title=tool.name.replace("_", " ").capitalize(),
        description=tool.description,
        input_schema=inputs,
        output_schema=tool.output_schema if tool.name in JOB_TOOLS else _result_or_job(tool.result),
        annotations=types.ToolAnnotations.model_validate(tool.annotations),
        _meta=_LONG_RESULTS if tool.whole else None,
    )


@cache
def _result_or_job(result: type[Result]) -> JsonSchema:
    own, job = schema_of(result), _job_schema()
    either = [{"required": schema.get("required", [])} for schema in (own, job)]
    return {"type": "object", "properties": own["properties"] | job["properties"], "anyOf": either}


@cache
def _job_schema() -> JsonSchema:
    return schema_of(Pending)
