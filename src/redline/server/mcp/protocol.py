"""The SDK's server, with a handler for each method."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server import Server
from mcp.types.version import KNOWN_PROTOCOL_VERSIONS

from redline import __version__
from redline.errors import RedlineError
from redline.llm.prompting import render_prompt
from redline.server.mcp import calls, resources, user_prompts
from redline.server.mcp.access import Access, AccessOf, Request
from redline.server.mcp.client_log import ClientLog

Answer = TypeVar("Answer")
Paging = types.PaginatedRequestParams | None


def versions() -> str:
    protocols = ", ".join(reversed(KNOWN_PROTOCOL_VERSIONS))
    return f"redline {__version__}, MCP SDK {version('mcp')}, protocol versions {protocols}"


def build_server(access_of: AccessOf, place: str, *, is_one_session: bool = True) -> Server[Any]:
    """`place` names the part of the instructions that says where the code is."""
    log = ClientLog(is_one_session=is_one_session)

    async def list_tools(request: Request, params: Paging) -> types.ListToolsResult:
        return await _answer(calls.list_tools, access_of(request))

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await calls.call_tool(access_of(request), request, params)
        await log.log_outcome(request, params.name, result)
        return result

    async def list_resources(request: Request, params: Paging) -> types.ListResourcesResult:
        return await _answer(resources.list_resources, access_of(request), params and params.cursor)

    async def list_templates(request: Request, params: Paging) -> types.ListResourceTemplatesResult:
        return await _answer(resources.list_templates, access_of(request))

    async def read(request: Request, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return await _answer(
            resources.read_resource, access_of(request), params.uri, data={"uri": params.uri}
        )

    async def list_prompts(request: Request, params: Paging) -> types.ListPromptsResult:
        return await _answer(user_prompts.list_prompts, access_of(request), params and params.cursor)

    async def get_prompt(request: Request, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        return await _answer(user_prompts.get_prompt, access_of(request), params.name, params.arguments or {})

    async def complete(request: Request, params: types.CompleteRequestParams) -> types.CompleteResult:
        return await _answer(resources.complete, access_of(request), params)

    prompts = user_prompts.PROMPTS
    server: Server[Any] = Server(
        "redline",
        title="Redline",
        version=__version__,
        instructions=render_prompt(prompts, "instructions", place=render_prompt(prompts, place)),
        # No tool takes an argument from a header; without this the SDK would list them all for each call.
        get_tool_input_schema=lambda name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_completion=complete,
    )
    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, log.set_level)
    return server


async def _answer(
    function: Callable[..., Answer], access: Access, *arguments: Any, data: Any = None
) -> Answer:
    try:
        return await calls.in_thread(function, access, *arguments)
    except RedlineError as error:
        raise MCPError(types.INVALID_PARAMS, access.explain(error), data) from error
