"""Trying a model with a real request, and saying what is wrong when it fails."""

import time
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.config.models import PROVIDERS
from redline.errors import did_you_mean
from redline.llm.capabilities import list_models
from redline.llm.choice import Model
from redline.llm.client import Client
from redline.llm.errors import (
    AnswerCutOffError,
    BadAnswerError,
    ExchangeError,
    ModelError,
    PromptTooLongError,
    WrongKeyError,
)
from redline.llm.messages import Message, Schema
from redline.llm.prompting import render_prompt
from redline.llm.recording import Recorder
from redline.llm.tokens import estimate_messages, estimate_tokens
from redline.text import some_of

_FINDING: Schema = {
    "type": "object",
    "properties": {"quote": {"type": "string"}, "message": {"type": "string"}},
    "required": ["quote", "message"],
    "additionalProperties": False,
}
_SCHEMA: Schema = {
    "type": "object",
    "properties": {"findings": {"type": "array", "items": _FINDING}},
    "required": ["findings"],
    "additionalProperties": False,
}
# A large change. Filling a window of a million tokens would cost more than many reviews.
_MAX_PROMPT_TOKENS = 24_000
_MAX_NAMES_SHOWN = 30
_SOURCES = {
    "server": "as the server says",
    "name": "going by the model's name",
    "memory": "to spare memory; `context_window` raises it",
}


class Diagnosis(Struct, frozen=True):
    is_working: bool
    lines: list[str]


def diagnose(model: Model, recorder: Recorder | None = None) -> Diagnosis:
    """Asks as a review does, with a schema and a prompt of real size, so that success means something."""
    served = model.capabilities.window if model.capabilities.source == "server" else None
    if served and served < model.window and model.provider != "ollama":
        return Diagnosis(False, [f"its window is set to {model.window:,}, but the server has {served:,}"])
    messages = _question(min(model.prompt_tokens, _MAX_PROMPT_TOKENS))
    started = time.monotonic()
    try:
        with Client(model, recorder) as client:
            client.ask(messages, _SCHEMA, _read, "doctor")
            size, seconds = estimate_messages(messages), time.monotonic() - started
            lines = [f"answered in JSON in {seconds:.1f} s, to about {size:,} tokens of code", _window(model)]
            if client.refuses_schemas:
                lines.append("The server takes no JSON Schema, so answers rely on the prompt alone.")
    except WrongKeyError as error:
        return Diagnosis(False, [str(error)])
    except PromptTooLongError as error:
        advice = "Set `context_window` or REDLINE_CONTEXT_WINDOW to the window that the server has."
        return Diagnosis(False, [str(error), _window(model), advice])
    except AnswerCutOffError as error:
        advice = "If it thinks at length, lower `effort`, or raise `context_window` or `max_output_tokens`."
        return Diagnosis(False, [f"the server works, but {error}", _window(model), advice])
    except BadAnswerError as error:
        return Diagnosis(
            False, [f"the server works, but {error}", "A review needs a model that writes JSON."]
        )
    except ModelError as error:
        return Diagnosis(False, [str(error).removesuffix(". `redline doctor` tells which"), *_explain(model)])
    names = _names(model)
    return Diagnosis(True, [*lines, _listed(names)] if names else lines)


def _question(tokens: int) -> list[Message]:
    instruction = Message("system", render_prompt("redline.llm", "probe"))
    room = tokens - estimate_messages([instruction, Message("user", "")])
    classes = []
    for number in count(1):
        # One of them reads past the end of its list.
        code = render_prompt("redline.llm", "probe_code", number=number, below="<=" if number == 2 else "<")
        room -= estimate_tokens(code) + 2
        if room < 0:
            break
        classes.append(code)
    return [instruction, Message("user", "\n\n".join(classes))]


def _read(answer: Any) -> None:
    if not isinstance(answer.get("findings") if isinstance(answer, dict) else answer, list):
        raise ValueError("it lacks the list that was asked for")


def _window(model: Model) -> str:
    if model.context_window:
        source = "as the settings say"
    elif model.capabilities.window:
        source = _SOURCES[model.capabilities.source]
    else:
        source = (
            "since the server does not tell; set `context_window` or REDLINE_CONTEXT_WINDOW if it has more"
        )
    return f"The window is {model.window:,} tokens, {source}."


def _explain(model: Model) -> list[str]:
    names = _names(model)
    if names is None:
        return _other_ways_in(model)
    if {model.name, f"{model.name}:latest"} & set(names):
        return [_listed(names)]
    pull = f" `ollama pull {model.name}` fetches it." if model.provider == "ollama" else ""
    hint = did_you_mean(model.name, names)
    return [f"The URL is right, but the server lists no model `{model.name}`.{hint}{pull}", _listed(names)]


def _other_ways_in(model: Model) -> list[str]:
    """Tries the usual paths of the same server, so the key goes nowhere new."""
    origin = "/".join(model.base_url.split("/")[:3]).partition("?")[0]
    for provider in dict.fromkeys([model.provider, *PROVIDERS]):
        if names := _names(replace(model, provider=provider, base_url=origin)):
            url = f"{origin}/v1" if provider == "openai" else origin
            return [f"The URL is wrong: try the base URL {url} with `{provider}:NAME`.", _listed(names)]
    return ["No list of models is to be had there. Check the base URL, and that the server is running."]


def _names(model: Model) -> list[str] | None:
    with suppress(ExchangeError, ModelError):
        return sorted(list_models(model))
    return None


def _listed(names: list[str]) -> str:
    return f"The server has: {some_of(names, _MAX_NAMES_SHOWN) or 'no models'}."
