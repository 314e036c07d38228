"""Ollama's native API. Unlike its `/v1`, it takes a window and can refuse to cut a prompt."""

from redline.llm.capabilities import DEFAULT_WINDOW
from redline.llm.choice import Model
from redline.llm.errors import ExchangeError
from redline.llm.messages import Message, Reasoning, Reply, Tool, ToolCall
from redline.llm.tokens import estimate_tokens
from redline.llm.transport import Connection, lines
from redline.llm.wire import TEMPERATURE, Feature, Json, OnText, Request, merged, tool_call

_MIN_WINDOW_FOR_MEDIUM_EFFORT = 16_384


class OllamaWire:
    def __init__(self, model: Model) -> None:
        self._model = model

    def thinks(self, request: Request) -> bool:
        think = self._think(request)
        return self._model.capabilities.thinks if think is None else bool(think)

    def features(self, request: Request) -> list[Feature]:
        has: dict[Feature, object] = {
            "schema": request.schema,
            "large_window": self._model.context_window is None and self._model.window > DEFAULT_WINDOW,
        }
        return [feature for feature in has if has[feature] and feature not in request.without]

    async def send(self, connection: Connection, request: Request, on_text: OnText) -> Reply:
        response = await connection.open("/api/chat", self._body(request))
        answer = _Answer(on_text)
        try:
            if "ndjson" in response.headers["content-type"]:
                async for line in lines(response):
                    if line.strip():
                        answer.add(connection.parse(line))
            else:
                answer.add(connection.parse(await response.aread()))
            return answer.reply(self._model.identity)
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise ExchangeError("broken", "the response is not in the ollama format") from error

    def _think(self, request: Request) -> bool | str | None:
        """None leaves it to the model."""
        effort, able = self._model.effort, self._model.capabilities
        # Unasked, a model that can do without thinking does: on a small machine it takes minutes.
        is_unwanted = effort == "none" or (effort is None and request.schema is not None)
        if is_unwanted and able.can_stop_thinking:
            return False
        if not able.thinking_levels:
            return None if is_unwanted or effort is None else True
        if effort is None:
            effort = "medium" if self._model.window >= _MIN_WINDOW_FOR_MEDIUM_EFFORT else "low"
        nearest = able.thinking_levels[0 if effort in ("none", "low") else -1]
        return effort if effort in able.thinking_levels else nearest

    def _body(self, request: Request) -> Json:
        model = self._model
        names = {call.id: call.name for message in request.messages for call in message.tool_calls}
        options: Json = {
            "num_ctx": DEFAULT_WINDOW if "large_window" in request.without else model.window,
            "num_predict": request.limit,
        }
        if model.temperature is not None or not self.thinks(request):
            options["temperature"] = TEMPERATURE if model.temperature is None else model.temperature
        body: Json = {
            "model": model.name,
            "messages": [self._message(message, names) for message in request.messages],
            "stream": request.is_shown,
            "truncate": False,
            "shift": False,
            "options": options,
        }
        if (think := self._think(request)) is not None:
            body["think"] = think
        if "schema" in self.features(request):
            body["format"] = request.schema
        if request.tools:
            body["tools"] = [_function(tool) for tool in request.tools]
        return merged(body, model.extra_fields)

    def _message(self, message: Message, tool_names: dict[str, str]) -> Json:
        result: Json = {"role": message.role, "content": message.content}
        if message.reasoning and message.reasoning.model == self._model.identity:
            result["thinking"] = message.reasoning.content
        if message.tool_calls:
            result["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.tool_calls
            ]
        if message.role == "tool":
            result["tool_call_id"] = message.tool_call_id
            result["tool_name"] = tool_names.get(message.tool_call_id, "")
        return result


class _Answer:
    """A whole response, or the events of a stream."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._texts: list[str] = []
        self._thoughts: list[str] = []
        self._calls: list[ToolCall] = []
        self._last: Json = {}

    def add(self, event: Json) -> None:
        self._last = event
        message = event.get("message") or {}
        self._thoughts.append(message.get("thinking") or "")
        if text := message.get("content"):
            self._texts.append(text)
            self._on_text(text)
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self._calls.append(tool_call(call.get("id"), function["name"], function.get("arguments")))

    def reply(self, model: str) -> Reply:
        last, thought = self._last, "".join(self._thoughts)
        if not last.get("done", "message" in last):
            raise ExchangeError("broken", "the response holds no finished answer in the ollama format")
        return Reply(
            text="".join(self._texts),
            tool_calls=tuple(self._calls),
            reasoning=Reasoning(model, thought, estimate_tokens(thought)) if thought else None,
            finish="length" if last.get("done_reason") == "length" else "stop",
            input_tokens=int(last.get("prompt_eval_count") or 0),
            output_tokens=int(last.get("eval_count") or 0),
        )


def _function(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}
