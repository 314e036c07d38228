"""What is known of a server and a model from their names. The knowledge itself is in dialects.toml."""

import re
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from redline.data_files import read_beside
from redline.llm.endpoint import Endpoint


class Dialect(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One variety of OpenAI's API."""

    id: str = "openai-compatible"
    hosts: str = ""
    owners: list[str] = []
    """What such a server writes as `owned_by` in its list of models."""
    names: str = ""
    provider: str = "pydantic_ai.providers.openai_compatible:OpenAICompatibleProvider"
    """The class that has the models' profiles."""
    model: str = "pydantic_ai.models.openai:OpenAIChatModel"
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    responses_only: str = ""
    """Models that only the Responses API serves."""
    takes_schemas: bool = True
    """Otherwise the schema goes into the prompt, and the server is asked for any JSON object."""
    takes_effort: bool = True
    thinking_on: dict[str, Any] = {}
    """Request fields that switch thinking on, as `thinking_off` switches it off."""
    thinking_off: dict[str, Any] = {}
    reserved_tool_names: list[str] = []
    quota_is_a_rate: bool = False
    """Its `insufficient_quota` means too many tokens in a minute, not an empty account."""


class _Knowledge(Struct, forbid_unknown_fields=True):
    thinkers: str
    too_long: str
    windows: dict[str, int]
    dialects: list[Dialect]


def find_dialect(endpoint: Endpoint, owner: str = "") -> Dialect:
    dialects = _knowledge().dialects if endpoint.provider == "openai" else []
    fitting = [
        *(each for each in dialects if matches(each.hosts, endpoint.host)),
        *(each for each in dialects if owner in each.owners),
        *(each for each in dialects if matches(each.names, bare_name(endpoint.name))),
    ]
    return fitting[0] if fitting else Dialect()


def bare_name(name: str) -> str:
    return name.rpartition("/")[2].lower()


def matches(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text))


def is_named_as_thinker(name: str) -> bool:
    return matches(_knowledge().thinkers, bare_name(name))


def window_by_name(name: str) -> int | None:
    windows = _knowledge().windows
    return next((windows[pattern] for pattern in windows if matches(pattern, bare_name(name))), None)


def says_too_long(message: str) -> bool:
    return matches(_knowledge().too_long, message)


@cache
def _knowledge() -> _Knowledge:
    return read_beside(__file__, _Knowledge, "dialects.toml")
