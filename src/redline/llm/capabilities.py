"""What a served model can do: as its server says, or else as its name suggests."""

import re
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import Cache, code_version, digest
from redline.config.home import find_home
from redline.config.models import MIN_CONTEXT_WINDOW
from redline.llm.dialects import bare_name, is_named_as_thinker, window_by_name
from redline.llm.endpoint import Endpoint
from redline.llm.errors import ExchangeError, ModelError

Json = dict[str, Any]

DEFAULT_WINDOW = 8192
_VENDOR_WINDOW = 32_768
_VENDOR_HOSTS = ("api.openai.com", "api.anthropic.com")
# A proxy may serve less than the model's maker does.
_MAX_WINDOW_BY_NAME = 131_072
_ASKING_SECONDS = 10
_LISTS = {"ollama": "/api/tags", "openai": "/models", "anthropic": "/v1/models"}
# Those of vLLM, llama.cpp, OpenRouter, Groq, Mistral and Anthropic, in this order.
_WINDOW_FIELDS = (
    *("max_model_len", "n_ctx", "context_length"),
    *("context_window", "max_context_length", "max_input_tokens"),
)
_OLLAMA_WINDOWS = (32_768, 16_384)
_MIN_OLLAMA_CACHE_BYTES = 1024**3
_OLLAMA_CACHE_SHARE_OF_WEIGHTS = 0.25


class Capabilities(Struct, frozen=True, kw_only=True):
    window: int | None = None
    source: Literal["server", "name", "memory"] = "name"
    """Where the window comes from. `memory` is less than the model's own, so that Ollama can load it."""
    max_answer: int | None = None
    owner: str = ""
    """What the server calls itself."""
    thinks: bool = False
    thinking_levels: tuple[str, ...] = ()
    """On Ollama, the levels of a model that takes one of these in place of yes or no."""
    can_stop_thinking: bool = True


def discover(endpoint: Endpoint) -> Capabilities:
    """Asks the server. One that does not tell is no error: a question will show what is wrong with it."""
    if endpoint.lacks_key:
        return recall(endpoint)
    try:
        found = _from_ollama(endpoint) if endpoint.provider == "ollama" else _from_list(endpoint)
    except (ExchangeError, ModelError):
        # The window stays what it was, so that cached answers still fit their questions.
        found = _remembered(endpoint) or _from_catalogue(endpoint)
    _memory().put(_key(endpoint), msgspec.json.encode(found))
    return found


def recall(endpoint: Endpoint) -> Capabilities:
    """Contacts nobody: what was discovered last time, or else what the name suggests."""
    return _remembered(endpoint) or _from_name(endpoint)


def list_models(endpoint: Endpoint) -> dict[str, Json]:
    """The server's models by name. Raises `ExchangeError`."""
    page = _ask(endpoint, _LISTS[endpoint.provider])
    entries = page.get("data") or page.get("models")
    if not isinstance(entries, list):
        return {}
    return {str(each.get("id") or each.get("name")): each for each in entries if isinstance(each, dict)}


def _ask(endpoint: Endpoint, path: str, body: Json | None = None) -> Json:
    from redline.llm.transport import Transport

    seconds = min(endpoint.timeout, _ASKING_SECONDS)
    return Transport(endpoint).run(lambda connection: connection.json(path, body), seconds)


def _from_name(endpoint: Endpoint) -> Capabilities:
    known = Capabilities(thinks=is_named_as_thinker(endpoint.name))
    if endpoint.provider == "ollama":
        return _with_levels(known, bare_name(endpoint.name))
    # A tag such as `:7b` marks Ollama's `/v1`, which cuts a prompt to a small window without a word.
    window = None if ":" in endpoint.name else window_by_name(endpoint.name)
    if endpoint.host in _VENDOR_HOSTS:
        return replace(known, window=window or _VENDOR_WINDOW)
    return replace(known, window=window and min(window, _MAX_WINDOW_BY_NAME))


def _from_catalogue(endpoint: Endpoint) -> Capabilities:
    """pydantic-ai's profiles have their windows from genai-prices, which alone loads much faster."""
    known = _from_name(endpoint)
    if endpoint.provider == "ollama" or not endpoint.base_url.startswith("https:"):
        return known
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        _, listed = get_snapshot().find_provider_model(endpoint.name, None, None, endpoint.root_url)
        return replace(known, window=_window(listed.context_window) or known.window)
    return known


def _from_list(endpoint: Endpoint) -> Capabilities:
    models = list_models(endpoint)
    if f"{endpoint.name}:latest" in models:
        return _from_name(replace(endpoint, name=f"{endpoint.name}:latest"))
    entry = models.get(endpoint.name, {})
    # llama.cpp has one model, and answers to any name.
    if [each.get("owned_by") for each in models.values()] == ["llamacpp"]:
        [entry] = models.values()
    fields = entry | _table(entry.get("meta")) | _table(entry.get("top_provider"))
    window = next(filter(None, (_window(fields.get(name)) for name in _WINDOW_FIELDS)), None)
    known = (
        replace(_from_name(endpoint), window=window, source="server") if window else _from_catalogue(endpoint)
    )
    limit = "max_tokens" if endpoint.provider == "anthropic" else "max_completion_tokens"
    max_answer = _number(fields.get(limit) or fields.get("max_output_tokens"))
    return replace(known, max_answer=max_answer or None, owner=str(entry.get("owned_by", "")))


def _from_ollama(endpoint: Endpoint) -> Capabilities:
    shown = _ask(endpoint, "/api/show", {"model": endpoint.name})
    info = _table(shown.get("model_info"))
    family = str(info.get("general.architecture", ""))
    shape = {name.removeprefix(f"{family}."): value for name, value in info.items()}
    known = Capabilities(thinks="thinking" in str(shown.get("capabilities")), source="server")
    known = _with_levels(known, f"{family} {endpoint.name}", _table(shown.get("thinking")).get("values"))
    if chosen := re.search(r"^num_ctx\s+(\d{1,9})\s*$", str(shown.get("parameters")), re.MULTILINE):
        return replace(known, window=_window(int(chosen[1])))
    own = _window(shape.get("context_length"))
    if own is None or own <= DEFAULT_WINDOW or shown.get("remote_host") or endpoint.name.endswith("cloud"):
        return replace(known, window=own)
    models = list_models(endpoint)
    weights = _number((models.get(endpoint.name) or models.get(f"{endpoint.name}:latest", {})).get("size"))
    safe = _safe_window(shape, weights)
    return replace(known, window=min(own, safe), source="server" if own <= safe else "memory")


def _safe_window(shape: Json, weights: int) -> int:
    """Ollama reserves memory for a whole window, and does not tell how much it has. It holds the weights."""
    heads = _number(shape.get("attention.head_count"))
    width = _number(shape.get("attention.key_length")) or _number(shape.get("embedding_length")) // (
        heads or 1
    )
    cached_heads = _number(shape.get("attention.head_count_kv")) or heads
    # A key and a value for each head of each layer, at two bytes a number.
    bytes_per_token = _number(shape.get("block_count")) * cached_heads * width * 2 * 2
    budget = max(_MIN_OLLAMA_CACHE_BYTES, weights * _OLLAMA_CACHE_SHARE_OF_WEIGHTS)
    return next((each for each in _OLLAMA_WINDOWS if 0 < each * bytes_per_token <= budget), DEFAULT_WINDOW)


def _with_levels(known: Capabilities, names: str, values: Any = None) -> Capabilities:
    """Older versions of Ollama do not list a model's levels, and only gpt-oss has any there."""
    if not isinstance(values, list):
        values = ["low", "medium", "high"] if re.search("gpt-?oss", names) else [False]
    levels = tuple(value for value in values if isinstance(value, str))
    return replace(
        known, thinks=known.thinks or bool(levels), thinking_levels=levels, can_stop_thinking=False in values
    )


def _table(value: Any) -> Json:
    return {name: item for name, item in value.items() if item is not None} if isinstance(value, dict) else {}


def _number(value: Any) -> int:
    """Zero if it is none. Some of a model's measures come as one number for each layer."""
    if isinstance(value, list):
        return max(map(_number, value), default=0)
    return value if type(value) is int and 0 < value < 2**60 else 0


def _window(value: Any) -> int | None:
    return max(_number(value), MIN_CONTEXT_WINDOW) if _number(value) else None


def _remembered(endpoint: Endpoint) -> Capabilities | None:
    saved = _memory().get(_key(endpoint))
    return msgspec.json.decode(saved, type=Capabilities) if saved else None


def _memory() -> Cache:
    return Cache(find_home().cache_directory, "models")


def _key(endpoint: Endpoint) -> str:
    return digest(code_version("llm"), endpoint.provider, endpoint.root_url, endpoint.name)
