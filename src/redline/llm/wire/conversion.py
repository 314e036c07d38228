"""Our messages as pydantic-ai's, and its responses as our replies."""

import dataclasses
from collections.abc import Mapping, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from redline.llm.errors import ExchangeError
from redline.llm.messages import Finish, Message, Reasoning, Reply
from redline.llm.reading import well_formed
from redline.llm.tokens import estimate_tokens
from redline.llm.wire import tool_call

# By pydantic-ai's word for it, or by the server's where it has none. None is an answer that was broken off.
_FINISHES: dict[str | None, Finish | None] = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded", "pause_turn"), "length"),
    **dict.fromkeys(("content_filter", "schema_enforcement_failed"), "refused"),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource")),
}


def to_history(
    messages: Sequence[Message], model: str, aliases: Mapping[str, str], needs_reasoning: bool
) -> list[ModelMessage]:
    """`model` is the identity of who is asked, and `aliases` renames tools.

    A server that `needs_reasoning` with each call gets a blank for what was not kept.
    """
    names = {call.id: aliases.get(call.name, call.name) for each in messages for call in each.tool_calls}
    history: list[ModelMessage] = []
    for message in messages:
        if message.role == "assistant":
            history.append(_response(message, model, names, needs_reasoning))
            continue
        part: ModelRequestPart
        if message.role == "tool":
            part = ToolReturnPart(names.get(message.tool_call_id, ""), message.content, message.tool_call_id)
        else:
            part = (SystemPromptPart if message.role == "system" else UserPromptPart)(message.content)
        # The results of parallel calls must share a turn.
        earlier = history.pop() if history and isinstance(history[-1], ModelRequest) else None
        history.append(ModelRequest([*(earlier.parts if isinstance(earlier, ModelRequest) else ()), part]))
    return history


def to_reply(response: ModelResponse, model: str, aliases: Mapping[str, str]) -> Reply:
    reason = (response.provider_details or {}).get("finish_reason")
    finish = _FINISHES.get(reason if reason in _FINISHES else response.finish_reason, "stop")
    if finish is None:
        raise ExchangeError("broken", f"the server broke off the answer ({reason or 'error'})")
    names = {alias: name for name, alias in aliases.items()}
    calls = [
        tool_call(part.tool_call_id, names.get(part.tool_name, part.tool_name), part.args)
        for part in response.tool_calls
    ]
    return Reply(
        text=well_formed(_text(response)),
        tool_calls=tuple(calls),
        reasoning=_reasoning(response, model),
        finish=finish,
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
    )


def _reasoning(response: ModelResponse, model: str) -> Reasoning | None:
    thoughts = [part for part in response.parts if isinstance(part, ThinkingPart)]
    # Gemini signs the call itself.
    is_signed = any(part.signature for part in thoughts) or any(
        call.provider_details for call in response.tool_calls
    )
    if not (thoughts or is_signed):
        return None
    # Signed thinking may be a summary of what the server will read back.
    hidden = response.usage.output_tokens if is_signed else 0
    tokens = max(hidden, sum(estimate_tokens(part.content) for part in thoughts))
    return Reasoning(model, response, tokens, is_signed)


def _response(message: Message, model: str, names: Mapping[str, str], needs_reasoning: bool) -> ModelResponse:
    """Thinking goes back as it came, and in its place. Text and arguments are the masked ones."""
    arguments = {call.id: call.arguments for call in message.tool_calls}
    text = [TextPart(message.content)] if message.content.strip() else []
    if message.reasoning is None or message.reasoning.model != model:
        calls = [ToolCallPart(names[call.id], call.arguments, call.id) for call in message.tool_calls]
        blank = [ThinkingPart(" ")] if calls and needs_reasoning else []
        return ModelResponse([*blank, *text, *calls])
    original: ModelResponse = message.reasoning.content
    is_text_unchanged = _text(original) == message.content
    parts: list[ModelResponsePart] = []
    for part in original.parts:
        if isinstance(part, ToolCallPart):
            call: ToolCallPart = part
            parts.append(dataclasses.replace(call, args=arguments.get(call.tool_call_id, {})))
        elif isinstance(part, TextPart) and not is_text_unchanged:
            parts += [dataclasses.replace(part, content=message.content)] if text else []
            text = []
        elif isinstance(part, TextPart | ThinkingPart):
            parts.append(part)
    return dataclasses.replace(original, parts=parts)


def _text(response: ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, TextPart))
