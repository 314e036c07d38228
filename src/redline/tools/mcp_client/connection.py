"""One MCP server over stdio, Streamable HTTP or SSE, for synchronous callers."""

import logging
import os
import re
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from typing import Any, TextIO, TypeVar, cast
from urllib.parse import urlsplit

import anyio
import anyio.abc
import httpx2
import mcp_types as types
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from redline import __version__
from redline.config.mcp import McpServerSettings
from redline.secrets import mask
from redline.tools.mcp_client.offers import McpClientError, Offer

Answer = TypeVar("Answer")
Send = Callable[[Client], Awaitable[Answer]]

_BAD_REQUEST = 400
_MAX_PAGES = 100
_SHORTEST_SECRET = 8
_LOST = (ConnectionClosedError, SessionNotFoundError, anyio.ClosedResourceError, anyio.BrokenResourceError)

# Without a handler the SDK prints a traceback for each failure that we also report.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class _Link:
    """A live session. The SDK wants the task that opened it to be the one that closes it."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.release = anyio.Event()
        self.released = anyio.Event()


class Connection:
    """Connects on first use, and again whenever the server has gone away."""

    def __init__(self, settings: McpServerSettings) -> None:
        self._settings = settings
        self._link: _Link | None = None
        self._http_status = 0
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._log = self._resources.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        self._portal = self._resources.enter_context(start_blocking_portal())

    def close(self) -> None:
        self._drop(self._link)
        self._portal.call(self._portal.stop, True)
        self._resources.close()

    def offers(self) -> list[Offer]:
        link = self._connected()
        try:
            tools = self._portal.call(self._within_time, _list_tools, link.client)
        except Exception as error:
            raise McpClientError(f"its tools cannot be listed: {self._explain(error)}") from error
        return [self._offer(tool) for tool in tools]

    def _offer(self, tool: types.Tool) -> Offer:
        is_read_only = bool(tool.annotations and tool.annotations.read_only_hint)
        return Offer(
            name=tool.name,
            description=tool.description or tool.title or tool.name,
            schema=tool.input_schema,
            is_read_only=is_read_only,
            call=partial(self._call, tool.name, is_read_only or self._settings.read_only),
        )

    def _call(self, name: str, is_repeatable: bool, arguments: dict[str, Any]) -> Any:
        if not is_repeatable:
            # A call that changes something is sent once only, so a dead session must be noticed before it.
            self._request(_probe, is_repeatable=True)
        result = self._request(lambda client: client.call_tool(name, arguments), is_repeatable)
        text = "\n".join(_as_text(block) for block in result.content)
        if result.is_error:
            raise McpClientError(self._without_secrets(text) or "the tool failed, and gave no reason")
        return result.structured_content if result.structured_content is not None and not text else text

    def _request(self, send: Send[Answer], is_repeatable: bool, is_repeat: bool = False) -> Answer:
        link = self._connected()
        try:
            return self._portal.call(self._within_time, send, link.client)
        except Exception as error:
            # Many servers answer 400, not 404, to a session that they have forgotten.
            is_forgotten = isinstance(error, MCPError) and self._http_status == _BAD_REQUEST
            if not (isinstance(error, _LOST) or is_forgotten or link.released.is_set()):
                raise McpClientError(self._explain(error)) from error
            self._drop(link)
            if not is_repeatable:
                message = "the connection was lost during the call, which may or may not have taken effect"
                raise McpClientError(message) from error
            if is_repeat:
                raise McpClientError(self._explain(error)) from error
        return self._request(send, is_repeatable, is_repeat=True)

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors do not tell it."""
        if response.request.method == "POST":
            self._http_status = response.status_code

    async def _within_time(self, send: Send[Answer], client: Client) -> Answer:
        with anyio.fail_after(self._settings.timeout_seconds):
            return await send(client)

    def _connected(self) -> _Link:
        with self._lock:
            if self._link is None or self._link.released.is_set():
                self._link = self._connect("legacy" if self._settings.chosen_transport == "sse" else "auto")
            return self._link

    def _connect(self, mode: str) -> _Link:
        self._http_status = 0
        self._log.seek(0)
        self._log.truncate()
        try:
            link: _Link = self._portal.start_task(self._hold, mode)[1]
        except (Exception, CancelledError) as error:
            cause = _first_cause(error)
            if mode == "auto" and self._settings.command and isinstance(cause, ConnectionClosedError):
                # Some older servers exit at any request that comes before `initialize`.
                return self._connect("legacy")
            raise McpClientError(self._explain_handshake(cause)) from error
        return link

    def _drop(self, link: _Link | None) -> None:
        if link:
            self._portal.call(link.release.set)
            self._portal.call(link.released.wait)

    async def _hold(self, mode: str, *, task_status: anyio.abc.TaskStatus[_Link]) -> None:
        link = None
        identity = types.Implementation(name="redline", version=__version__)
        try:
            with anyio.fail_after(self._settings.timeout_seconds) as handshake:
                async with Client(self._transport(), client_info=identity, mode=mode, cache=None) as client:
                    handshake.deadline = float("inf")
                    link = _Link(client)
                    task_status.started(link)
                    await link.release.wait()
                    handshake.deadline = anyio.current_time() + self._settings.timeout_seconds
        finally:
            if link:
                link.released.set()

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        settings = self._settings
        timeout = httpx2.Timeout(settings.timeout_seconds, read=None)
        async with AsyncExitStack() as stack:
            if settings.command:
                command = os.path.expanduser(settings.command)
                process = StdioServerParameters(
                    command=command, args=list(settings.args), env=settings.env, cwd=settings.cwd
                )
                transport = stdio_client(process, cast(TextIO, self._log))
            elif settings.chosen_transport == "sse":
                transport = sse_client(settings.url, settings.headers, settings.timeout_seconds, 10**7)
            else:
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(
                        headers=settings.headers,
                        timeout=timeout,
                        event_hooks={"response": [self._note_status]},
                    )
                )
                transport = streamable_http_client(
                    settings.url, http_client=http, keep_open_on_network_error=True
                )
            yield await stack.enter_async_context(transport)

    def _explain_handshake(self, error: BaseException) -> str:
        if isinstance(error, OSError) and not isinstance(error, TimeoutError) and self._settings.command:
            return f"`{self._settings.command}` cannot be started: {error.strerror}"
        data = error.data if isinstance(error, MCPError) else None
        stated = data.get("supported") if isinstance(data, dict) else None
        theirs = stated or re.findall(r"protocol version from the server: (\S+)", str(error))
        self._log.seek(0)
        complaint = " ".join(mask(self._without_secrets(self._log.read())).split())[-500:]
        is_stated = isinstance(theirs, list) and theirs
        versions = f"speaks {', '.join(map(str, theirs))}" if is_stated else "named none"
        message = (
            f"the handshake failed: {self._explain(error)}. Redline speaks the protocol versions "
            f"{', '.join(KNOWN_PROTOCOL_VERSIONS)}; the server {versions}."
        )
        return f"{message} It wrote: {complaint}" if complaint else message

    def _explain(self, error: BaseException) -> str:
        error = _first_cause(error)
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return f"no answer within {self._settings.timeout_seconds:g} seconds"
        if isinstance(error, ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        status = f" (HTTP {self._http_status})" if self._http_status >= _BAD_REQUEST else ""
        return self._without_secrets(str(error).partition("\nFor more")[0] or type(error).__name__) + status

    def _without_secrets(self, text: str) -> str:
        """An error may repeat the address or a credential, which no pattern would know for one."""
        settings = self._settings
        address = urlsplit(settings.url)
        tokens = [value.rpartition(" ")[2] for value in settings.headers.values()]
        for secret in (address.query, address.password or "", *tokens, *settings.env.values()):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[masked]")
        return text


async def _probe(client: Client) -> None:
    await client.list_tools()


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_MAX_PAGES if client.server_capabilities.tools is not None else 0):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    if cursor:
        raise McpClientError(f"the list has more than {_MAX_PAGES} pages")
    return tools


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _as_text(block: types.ContentBlock) -> str:
    """Agents read text only, so anything else is named."""
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[resource {block.name}: {block.uri}]"
    if isinstance(block, types.EmbeddedResource):
        resource = block.resource
        return (
            resource.text if isinstance(resource, types.TextResourceContents) else f"[binary {resource.uri}]"
        )
    return f"[{block.type}: {block.mime_type}]"
