"""OpenAI's two APIs, and the many servers that imitate them."""

import json
from pkgutil import resolve_name
from typing import cast

import httpx2
from openai import AsyncOpenAI, omit
from pydantic_ai import models
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from redline.llm.dialects import Dialect, bare_name, matches
from redline.llm.wire import Feature, Json, Request
from redline.llm.wire.hosted import NO_KEY, HostedWire

# pydantic-ai would take `<think>` out of the middle of an answer, where it is quoted code.
_NO_THINKING_TAGS = ("<\0>", "</\0>")


class OpenAIWire(HostedWire):
    def find_profile(self) -> Json:
        dialect, name = self.dialect, self.model.name
        # A proxy puts an owner before the name, which a vendor's own profiles do not expect.
        known = resolve_name(dialect.provider).model_profile(bare_name(name) if dialect.names else name)
        profile: Json = {
            **(known or {}),
            "supports_json_schema_output": dialect.takes_schemas,
            "native_output_requires_schema_in_instructions": False,
            "openai_chat_supports_multiple_system_messages": False,
            "openai_chat_streaming_requires_finish_reason": True,
            "thinking_tags": _NO_THINKING_TAGS,
        }
        # The operator knows better than a profile that has not heard of the model.
        effort = self.model.effort
        if effort and dialect.takes_effort and (effort != "none" or dialect == Dialect()):
            profile["supports_thinking"] = True
        return profile

    def features(self, request: Request) -> list[Feature]:
        own: list[Feature] = ["responses_api"]
        if not self._uses_responses(request):
            own = ["limit_field", "chat_api"]
            own += ["stream_options"] if self.streams(request) else []
        return [*super().features(request), *(each for each in own if each not in request.without)]

    def library_model(self, request: Request, http: httpx2.AsyncClient) -> models.Model:
        client = AsyncOpenAI(api_key=NO_KEY, base_url=self.model.root_url, http_client=http, max_retries=0)
        has_new_field = (self.dialect.limit_field == "max_tokens") == ("limit_field" in request.without)
        profile = self.profile | {"openai_chat_supports_max_completion_tokens": has_new_field}
        provider = OpenAICompatibleProvider(
            self.dialect.id, openai_client=client, profile=lambda _: cast(ModelProfile, profile)
        )
        kind = OpenAIResponsesModel if self._uses_responses(request) else resolve_name(self.dialect.model)
        return kind(self.model.name, provider=provider)

    def own_settings(self, request: Request) -> Json:
        if self._uses_responses(request):
            # This API would keep the code on OpenAI's side, unlike chat completions.
            return {"openai_store": False}
        effort, dialect = self.model.effort, self.dialect
        switch = {} if effort is None else dialect.thinking_off if effort == "none" else dialect.thinking_on
        settings: Json = {"extra_body": dict(switch)}
        if effort == "none" and switch:
            settings["extra_body"]["reasoning_effort"] = omit
        if "stream_options" in request.without:
            settings["extra_body"]["stream_options"] = omit
        if request.tools and self.profile.get("openai_chat_function_tools_require_reasoning_off"):
            settings["thinking"] = False
        return settings

    def complete(self, response: Json) -> Json:
        if "choices" not in response:
            return response
        for choice in response["choices"]:
            choice.setdefault("index", 0)
            choice["message"]["role"] = "assistant"
            for call in choice["message"].get("tool_calls") or ():
                call["id"] = call.get("id") or ""
                if not isinstance(arguments := call["function"].get("arguments") or "", str):
                    arguments = json.dumps(arguments)
                call["function"]["arguments"] = arguments
        counts = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)
        counts |= {name: count for name, count in (response.get("usage") or {}).items() if count is not None}
        return response | {
            "id": response.get("id") or "",
            "model": response.get("model") or self.model.name,
            "object": "chat.completion",
            "usage": counts,
        }

    def _uses_responses(self, request: Request) -> bool:
        """More proxies have chat completions, but there OpenAI's models cannot reason between tool calls."""
        is_better = (
            matches(self.dialect.responses_only, bare_name(self.model.name))
            or (request.tools and self.profile.get("openai_supports_reasoning"))
            or "chat_api" in request.without
        )
        return bool(is_better) and "responses_api" not in request.without
