"""What the OpenAI and Anthropic wires share: one request through a model class of pydantic-ai."""

import json
import os
import warnings
from abc import ABC, abstractmethod
from typing import cast

import httpx2
from pydantic_ai import direct, exceptions, models
from pydantic_ai.messages import ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from redline.llm.choice import Model
from redline.llm.dialects import find_dialect
from redline.llm.errors import ExchangeError, Failure
from redline.llm.messages import Reply
from redline.llm.reading import well_formed
from redline.llm.transport import Connection
from redline.llm.wire import TEMPERATURE, Feature, Json, OnText, Request, merged
from redline.llm.wire.conversion import to_history, to_reply

NO_KEY = "added-by-the-connection"
"""Given no key at all, a vendor's library would look for one in the environment and in files."""

_FAILURES: dict[type[Exception], Failure] = {
    exceptions.ModelContextWindowExceededError: "too_long",
    exceptions.ModelQuotaExceededError: "quota",
    exceptions.ModelRateLimitError: "busy",
    exceptions.ModelOverloadedError: "busy",
    exceptions.ModelAuthenticationError: "key",
    exceptions.ModelNotFoundError: "missing",
    exceptions.ModelRequestRejectedError: "rejected",
}
# The libraries trust a response to have its documented shape, and a schema to be one that they can convert.
_LIBRARY_ERRORS = (RuntimeError, ValueError, LookupError, TypeError, AttributeError, AssertionError)


class HostedWire(ABC):
    def __init__(self, model: Model) -> None:
        # Only pydantic-ai's agent looks for updates today. This holds if that changes.
        os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
        # They tell a programmer of settings that a profile leaves out, which is what profiles are for.
        warnings.filterwarnings("ignore", module=r"pydantic_ai|genai_prices|anthropic|redline\.llm\.wire")
        self.model = model
        self.dialect = find_dialect(model, model.capabilities.owner)
        self.profile = self.find_profile()
        self._aliases = {name: f"{name}_tool" for name in self.dialect.reserved_tool_names}

    @abstractmethod
    def find_profile(self) -> Json: ...

    @abstractmethod
    def library_model(self, request: Request, http: httpx2.AsyncClient) -> models.Model: ...

    @abstractmethod
    def own_settings(self, request: Request) -> Json: ...

    def complete(self, response: Json) -> Json:
        """A whole response, with what the library requires and a server may leave out."""
        return response

    def to_hand_back(self, response: ModelResponse) -> ModelResponse:
        """A response, made so that the library will send its reasoning back."""
        return response

    def thinks(self, request: Request) -> bool:
        if self.profile.get("thinking_always_enabled"):
            return True
        if self.model.effort:
            return self.model.effort != "none"
        return self.model.capabilities.thinks or bool(self.profile.get("thinking_enabled_by_default"))

    def features(self, request: Request) -> list[Feature]:
        has: dict[Feature, object] = {
            "schema": request.schema,
            "temperature": self.model.temperature is not None or not self.thinks(request),
            "streaming" if self.streams(request) else "whole_response": True,
            "limit": True,
        }
        return [feature for feature in has if has[feature] and feature not in request.without]

    def streams(self, request: Request) -> bool:
        # Gateways drop a connection that is silent for minutes, and DashScope thinks only in a stream.
        is_wanted = request.is_shown or self.thinks(request) or "whole_response" in request.without
        return is_wanted and "streaming" not in request.without

    async def send(self, connection: Connection, request: Request, on_text: OnText) -> Reply:
        relay = _Relay(connection, self)
        try:
            try:
                response = await self._ask(relay, request, on_text if self.streams(request) else None)
            except _LIBRARY_ERRORS:
                if relay.unread is None:
                    raise
                response = await self._ask(relay, request, None)
            reply = to_reply(self.to_hand_back(response), self.model.identity, self._aliases)
        except _LIBRARY_ERRORS as error:
            raise self._failure(error, connection, relay.was_used) from error
        if not relay.is_stream:
            on_text(reply.text)
        return reply

    async def _ask(self, relay: "_Relay", request: Request, on_text: OnText | None) -> ModelResponse:
        """Streamed if there is an `on_text`."""
        relay.expects_stream = on_text is not None
        model = self.library_model(request, httpx2.AsyncClient(transport=relay, trust_env=False))
        takes_reasoning = self.profile.get("openai_chat_send_back_thinking_parts") == "field"
        history = to_history(
            request.messages, self.model.identity, self._aliases, takes_reasoning and self.thinks(request)
        )
        arguments: Json = {
            "model_settings": self._settings(request),
            "model_request_parameters": self._parameters(request),
            "instrument": False,
        }
        if on_text is None:
            return await direct.model_request(model, history, **arguments)
        async with direct.model_request_stream(model, history, **arguments) as stream:
            async for event in stream:
                if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                    on_text(well_formed(event.part.content))
                elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                    on_text(well_formed(event.delta.content_delta))
        response = stream.get()
        if not (response.finish_reason or "finish_reason" in (response.provider_details or {})):
            raise ValueError("the stream ended early")
        return response

    def _settings(self, request: Request) -> ModelSettings:
        model, features = self.model, self.features(request)
        settings: Json = {"timeout": model.timeout, "framing_announcement": "never"}
        if "limit" in features:
            settings["max_tokens"] = request.limit
        if "temperature" in features:
            settings["temperature"] = TEMPERATURE if model.temperature is None else model.temperature
        if model.effort:
            settings["thinking"] = model.effort != "none" and model.effort
        settings = merged(merged(settings, self.own_settings(request)), {"extra_body": model.extra_fields})
        return cast(ModelSettings, settings)

    def _parameters(self, request: Request) -> models.ModelRequestParameters:
        tools = [
            # In strict mode a tool's schema would be rewritten, and optional arguments lost.
            ToolDefinition(
                name=self._aliases.get(tool.name, tool.name),
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in request.tools
        ]
        if request.schema is None or "schema" in request.without:
            return models.ModelRequestParameters(function_tools=tools)
        return models.ModelRequestParameters(
            function_tools=tools,
            output_mode="native" if self.dialect.takes_schemas else "prompted",
            output_object=OutputObjectDefinition(request.schema, name="answer"),
        )

    def _failure(self, error: Exception, connection: Connection, was_sent: bool) -> ExchangeError:
        named = next((_FAILURES[kind] for kind in _FAILURES if isinstance(error, kind)), None)
        if named == "quota" and self.dialect.quota_is_a_rate and getattr(error, "status_code", 0) == 429:
            named = "busy"
        if seen := connection.failure:
            seen.failure = named if named and seen.failure != "too_long" else seen.failure
            return seen
        if not was_sent:
            return ExchangeError("rejected", connection.detail(error))
        if getattr(error, "in_stream", False):
            return connection.error(named or "broken", getattr(error, "body", None) or error)
        return ExchangeError(
            "broken", f"the response holds no finished answer in the {self.model.provider} format"
        )


class _Relay(httpx2.AsyncBaseTransport):
    """Lets the library read a server that leaves out fields, or that sends whole what was to be streamed."""

    def __init__(self, connection: Connection, wire: HostedWire) -> None:
        self._connection = connection
        self._wire = wire
        self.was_used = self.expects_stream = self.is_stream = False
        self.unread: Json | None = None
        """A whole response that came in place of a stream. It answers the next request."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self.was_used = True
        whole, self.unread = self.unread, None
        if whole is None:
            response = await self._connection.handle_async_request(request)
            self.is_stream = "event-stream" in response.headers["content-type"]
            if self.is_stream or not response.is_success:
                return response
            try:
                whole = self._wire.complete(self._connection.parse(await response.aread()))
            except ExchangeError as error:
                self._connection.failure = error
                raise
            self.unread = whole if self.expects_stream else None
        return httpx2.Response(200, headers={"content-type": "application/json"}, content=json.dumps(whole))
