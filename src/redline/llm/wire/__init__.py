"""Turning a request into a provider's format, and its response into a reply."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol
from uuid import uuid4

from msgspec import Struct

from redline.llm.messages import Message, Reply, Schema, Tool, ToolCall
from redline.llm.reading import well_formed
from redline.llm.transport import Connection

Json = dict[str, Any]
OnText = Callable[[str], None]
Feature = Literal[
    "schema",
    "temperature",
    "limit_field",
    "limit",
    "stream_options",
    "streaming",
    "whole_response",
    "responses_api",
    "chat_api",
    "large_window",
]
"""A part of a request that some servers refuse, and that there is a way round."""

TEMPERATURE = 0.1
"""The default. A model that thinks keeps its own, since it may go in circles at a low one."""


class Request(Struct, frozen=True, kw_only=True):
    messages: Sequence[Message]
    schema: Schema | None = None
    tools: Sequence[Tool] = ()
    is_shown: bool = False
    """Someone reads the answer as it comes."""
    limit: int = 0
    """The most tokens of thinking and answer."""
    without: frozenset[Feature] = frozenset()


class Wire(Protocol):
    def thinks(self, request: Request) -> bool:
        """Whether the model is expected to think before it answers."""

    def features(self, request: Request) -> list[Feature]:
        """Those that the request has, as it would be sent."""

    async def send(self, connection: Connection, request: Request, on_text: OnText) -> Reply:
        """Raises `ExchangeError`."""


def tool_call(call_id: str | None, name: str, arguments: Any) -> ToolCall:
    call_id = call_id or f"call_{uuid4().hex[:12]}"
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            return ToolCall(call_id, name, {}, f"the arguments are not valid JSON: {error}")
    if not isinstance(arguments, dict | None):
        return ToolCall(call_id, name, {}, "the arguments are not a JSON object")
    return ToolCall(call_id, name, well_formed(arguments or {}))


def merged(base: Json, extra: Json) -> Json:
    """`extra` wins, and tables are merged."""
    tables = (name for name in extra if isinstance(extra[name], dict) and isinstance(base.get(name), dict))
    return base | extra | {name: merged(base[name], extra[name]) for name in tables}
