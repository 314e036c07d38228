"""Anthropic's Messages API, which some other vendors speak too."""

from typing import cast

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai import models
from pydantic_ai.messages import ModelResponse, ThinkingPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from redline.llm.dialects import bare_name
from redline.llm.transport import ANTHROPIC_VERSION
from redline.llm.wire import Json, Request
from redline.llm.wire.hosted import NO_KEY, HostedWire

# The API wants some limit, and every model takes this one.
_LOWEST_LIMIT = 4096


class AnthropicWire(HostedWire):
    def find_profile(self) -> Json:
        known = AnthropicProvider.model_profile(bare_name(self.model.name))
        # A model that is newer than its profile takes a schema, and an older one says that it does not.
        return {**(known or {}), "supports_json_schema_output": True}

    def library_model(self, request: Request, http: httpx2.AsyncClient) -> models.Model:
        client = AsyncAnthropic(
            api_key=NO_KEY,
            base_url=self.model.root_url,
            http_client=http,
            max_retries=0,
            default_headers={"anthropic-version": ANTHROPIC_VERSION},
            open_telemetry=False,
        )
        provider = AnthropicProvider(anthropic_client=client)
        return AnthropicModel(self.model.name, provider=provider, profile=cast(ModelProfile, self.profile))

    def to_hand_back(self, response: ModelResponse) -> ModelResponse:
        # Imitators want their thinking back but do not sign it, and the library would then send it as text.
        for part in response.parts:
            if isinstance(part, ThinkingPart) and "claude" not in self.model.name.lower():
                part.signature = part.signature or "unsigned"
        return response

    def own_settings(self, request: Request) -> Json:
        return {
            "max_tokens": min(request.limit, _LOWEST_LIMIT) if "limit" in request.without else request.limit,
            # Marks on blocks pass through gateways, unlike the field that caches a whole request.
            "anthropic_cache_instructions": True,
            "anthropic_cache_messages": True,
        }
