"""A conversation with a model, in no provider's format."""

from typing import Any, Literal

from msgspec import Struct

Schema = dict[str, Any]
Finish = Literal["stop", "length", "refused"]


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: Schema


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str = ""
    """Why the arguments could not be read. They are then empty, and the call must not run."""


class Reasoning(Struct, frozen=True):
    """What a model thought before a reply. It goes back to it unchanged, and is never shown or stored."""

    model: str
    """The identity of the model."""
    content: Any
    """In the form that its wire needs."""
    tokens: int
    is_signed: bool = False
    """The server checks it, and refuses the tool calls without it."""


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    """For a tool's result, the call that it answers."""
    is_masked: bool = False
    """Each file in it was masked as what it is. Masking it again as free text would hide plain code."""
    reasoning: Reasoning | None = None


class Reply(Struct, frozen=True, kw_only=True):
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    finish: Finish = "stop"
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def message(self) -> Message:
        return Message("assistant", self.text, self.tool_calls, reasoning=self.reasoning)
