"""One request to a model, ours or the caller's."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from redline.llm.choice import Model
from redline.llm.messages import Message, Schema

Kind = Literal["review", "confirm", "verify"]


class Question(Struct, frozen=True, kw_only=True):
    id: str
    """Follows all that the question shows, so an answer about other code matches nothing."""
    kind: Kind
    paths: list[str]
    messages: list[Message]
    schema: Schema
    read: Callable[[Any], object]
    """Raises ValueError for JSON that is no answer to it. What it returns is an answer too."""
    model: Model | None = None
    """None when the caller answers."""
    follows: str | None = None
    """The question whose text this one begins with."""
    new_text: str = ""
    """What this question adds to the one that it follows."""
    problem: str = ""
    """Why the answer that was given to it cannot be used."""
