"""Log messages for a client that asks for them: one for each call of a tool."""

from typing import get_args

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from redline.server.mcp.access import Request

_LEVELS = get_args(types.LoggingLevel)
_MAX_REASON_CHARACTERS = 300


class ClientLog:
    def __init__(self, *, is_one_session: bool) -> None:
        self._is_one_session = is_one_session
        self._level: types.LoggingLevel | None = None

    async def set_level(self, request: Request, params: types.SetLevelRequestParams) -> types.EmptyResult:
        """Where there are no sessions, a level lasts no longer than the request that sets it."""
        if self._is_one_session:
            self._level = params.level
        return types.EmptyResult()

    async def log_outcome(self, request: Request, tool: str, result: types.CallToolResult) -> None:
        level: types.LoggingLevel = "warning" if result.is_error else "info"
        is_modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        wanted = dict(request.meta or {}).get(types.LOG_LEVEL_META_KEY) if is_modern else self._level
        if wanted not in _LEVELS[: _LEVELS.index(level) + 1]:
            return
        (content,) = result.content
        assert isinstance(content, types.TextContent)
        outcome = f"failed: {content.text[:_MAX_REASON_CHARACTERS]}" if result.is_error else "answered"
        params = types.LoggingMessageNotificationParams(
            level=level, logger="redline", data=f"{tool} {outcome}"
        )
        await request.session.send_notification(
            types.LoggingMessageNotification(params=params), request.request_id
        )
