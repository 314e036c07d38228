"""Which model does what, from the operator's settings, the environment and `--model`."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, cast, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.config.models import MIN_CONTEXT_WINDOW, PROVIDERS, Effort, ModelSettings, Provider
from redline.config.operator import OperatorSettings
from redline.errors import RedlineError, did_you_mean
from redline.llm.capabilities import DEFAULT_WINDOW as DEFAULT_WINDOW
from redline.llm.capabilities import Capabilities, discover, recall
from redline.llm.endpoint import Endpoint

_TIMEOUT_SECONDS = 900
_MAX_ANSWER_TOKENS = 32_768
# Room for a chat template, and for the reminder that follows an unreadable answer.
_HEADROOM_TOKENS = 128


class _Defaults(NamedTuple):
    base_url: str
    key_variable: str | None
    concurrency: int


_DEFAULTS = {
    "ollama": _Defaults("http://localhost:11434", None, 1),
    "openai": _Defaults("https://api.openai.com/v1", "OPENAI_API_KEY", 4),
    "anthropic": _Defaults("https://api.anthropic.com", "ANTHROPIC_API_KEY", 4),
}


class Model(Endpoint, frozen=True, kw_only=True, dict=True):
    """A model and its settings. What the operator has left open is asked of the server at first use."""

    context_window: int | None
    max_output_tokens: int | None
    temperature: float | None
    effort: Effort | None
    extra_body: bytes
    """As JSON, since a model is hashed."""
    concurrency: int
    max_wait: float
    input_price: float
    output_price: float
    advisory: bool
    is_offline: bool = False
    """Its server is not asked for the window."""

    @cached_property
    def capabilities(self) -> Capabilities:
        return recall(self) if self.is_offline else discover(self)

    @cached_property
    def identity(self) -> str:
        """The same for models that are expected to give the same answers."""
        settings = (self.provider, self.name, self.base_url, self.temperature, self.effort, self.extra_body)
        return digest(*map(str, settings))

    @property
    def extra_fields(self) -> dict[str, Any]:
        return msgspec.json.decode(self.extra_body, type=dict[str, Any])

    @property
    def window(self) -> int:
        return self.context_window or self.capabilities.window or DEFAULT_WINDOW

    @property
    def answer_tokens(self) -> int:
        """What the window keeps for thinking and the answer. They may also use what a prompt leaves."""
        if self.max_output_tokens is None:
            return _answer_tokens(self.window)
        return (
            self.max_output_tokens if self.context_window else min(self.max_output_tokens, self.window // 2)
        )

    @property
    def prompt_tokens(self) -> int:
        """The most that a prompt may hold, by `estimate_tokens`."""
        return prompt_limit(self.window, self.answer_tokens)

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


class Models(Struct, frozen=True, kw_only=True):
    review: Model
    verify: Model | None
    """None when findings are not to be verified."""
    agent: Model
    named: dict[str, Model] = {}
    rules: dict[str, Model] = {}
    token_budget: int | None = None
    is_forced: bool = False
    """`--model` chose one model, so nothing goes to any other."""

    def for_rule(self, rule_id: str, wanted: str | None) -> Model:
        """A rule comes from the repository, so it can only pick among the operator's named models."""
        if self.is_forced:
            return self.review
        return self.rules.get(rule_id) or self.named.get(wanted or "") or self.review

    def offline(self) -> "Models":
        """For work that contacts nobody. A window is then the one that the server gave last time."""

        def each(model: Model) -> Model:
            return replace(model, is_offline=True)

        return replace(
            self,
            review=each(self.review),
            verify=each(self.verify) if self.verify else None,
            agent=each(self.agent),
            named={label: each(model) for label, model in self.named.items()},
            rules={rule: each(model) for rule, model in self.rules.items()},
        )


def prompt_limit(window: int, answer_tokens: int | None = None) -> int:
    return window - (answer_tokens or _answer_tokens(window)) - _HEADROOM_TOKENS


def choose_models(
    settings: OperatorSettings, requested: str | None = None, environment: Mapping[str, str] = os.environ
) -> Models | None:
    """None when no model is configured. `requested` is the value of `--model`."""
    named = {label: resolve_model(label, entry, environment) for label, entry in settings.models.items()}
    routing = settings.routing

    def find(name: str, origin: str) -> Model:
        name = name.strip()
        if name in named:
            return named[name]
        if name.partition(":")[0] in PROVIDERS:
            return _from_environment(name, environment)
        hint = did_you_mean(name, [*named, *(f"{kind}:{name.partition(':')[2]}" for kind in PROVIDERS)])
        raise RedlineError(
            f"{origin} names the model `{name}`, which is not in the settings "
            f"({', '.join(named) or 'they have none'}) and is not written `ollama:NAME`, `openai:NAME` "
            f"or `anthropic:NAME`.{hint if ':' in name or named else ''}"
        )

    if requested is not None:
        review = find(requested, "`--model`")
    elif chosen := environment.get("REDLINE_MODEL", "").strip():
        review = find(chosen, "REDLINE_MODEL")
    elif routing.review:
        review = find(routing.review, "`routing.review`")
    elif len(named) == 1:
        [review] = named.values()
    elif named or routing.verify or routing.agent or routing.rules:
        raise RedlineError('the settings do not say which model reviews: add `review = "NAME"` to [routing]')
    else:
        return None

    def routed(name: str | None, key: str) -> Model:
        return find(name, f"`routing.{key}`") if name and requested is None else review

    return Models(
        review=review,
        verify=routed(routing.verify, "verify") if routing.verify_findings else None,
        agent=routed(routing.agent, "agent"),
        named=named,
        rules={rule: routed(name, f"rules.{rule}") for rule, name in routing.rules.items()},
        token_budget=routing.token_budget,
        is_forced=requested is not None,
    )


def resolve_model(
    label: str,
    settings: ModelSettings,
    environment: Mapping[str, str] = os.environ,
    api_key: str | None = None,
) -> Model:
    provider, _, name = settings.model.partition(":")
    defaults = _DEFAULTS[provider]
    base_url = (settings.base_url or defaults.base_url).rstrip("/")
    # A vendor's own variable is for that vendor's endpoint alone.
    is_hosted = (
        defaults.key_variable is not None and urlsplit(base_url)[:2] == urlsplit(defaults.base_url)[:2]
    )
    key_variable = settings.api_key_env or (defaults.key_variable if is_hosted else None)
    window = settings.context_window
    if window and prompt_limit(window, settings.max_output_tokens) < MIN_CONTEXT_WINDOW // 2:
        raise RedlineError(
            f"model `{label}`: `max_output_tokens` leaves no room for a prompt in a window of {window}"
        )
    return Model(
        label=label,
        provider=cast(Provider, provider),
        name=name.strip(),
        base_url=base_url,
        api_key=(api_key or environment.get(key_variable or "", "")).strip() or None,
        key_variable=key_variable,
        context_window=window,
        max_output_tokens=settings.max_output_tokens,
        temperature=settings.temperature,
        effort=settings.effort,
        extra_body=msgspec.json.encode(settings.extra_body, order="sorted"),
        concurrency=settings.concurrency or defaults.concurrency,
        timeout=settings.timeout or _TIMEOUT_SECONDS,
        max_wait=settings.max_wait,
        input_price=settings.input_price,
        output_price=settings.output_price,
        advisory=settings.advisory,
    )


def review_window(models: Models | None) -> int:
    """The window that questions are sized for, also while there is no model. It contacts nobody."""
    return models.offline().review.window if models else window_from_environment() or DEFAULT_WINDOW


def window_from_environment(environment: Mapping[str, str] = os.environ) -> int | None:
    written = environment.get("REDLINE_CONTEXT_WINDOW", "").strip()
    if not written:
        return None
    if not (written.isascii() and written.isdigit()) or int(written[:12]) < MIN_CONTEXT_WINDOW:
        raise RedlineError(
            f"REDLINE_CONTEXT_WINDOW is `{written}`; it must be a whole number of tokens, "
            f"at least {MIN_CONTEXT_WINDOW}"
        )
    return int(written[:12])


def _effort_from_environment(environment: Mapping[str, str]) -> str | None:
    written = environment.get("REDLINE_EFFORT", "").strip()
    if written and written.lower() not in get_args(Effort):
        raise RedlineError(f"REDLINE_EFFORT is `{written}`; it must be one of {', '.join(get_args(Effort))}")
    return written.lower() or None


def _answer_tokens(window: int) -> int:
    return min(window // 4, _MAX_ANSWER_TOKENS)


def _from_environment(name: str, environment: Mapping[str, str]) -> Model:
    table: dict[str, object] = {"model": name}
    # The variables describe one endpoint: a model of another provider must not get its key.
    described = environment.get("REDLINE_MODEL", "").strip().partition(":")[0]
    if described not in PROVIDERS or described == name.partition(":")[0]:
        table["base_url"] = environment.get("REDLINE_BASE_URL", "").strip() or None
        table["context_window"] = window_from_environment(environment)
        table["effort"] = _effort_from_environment(environment)
        if environment.get("REDLINE_API_KEY", "").strip():
            table["api_key_env"] = "REDLINE_API_KEY"
    try:
        settings = msgspec.convert(table, ModelSettings)
    except msgspec.ValidationError as error:
        origin = "REDLINE_BASE_URL: " if name.partition(":")[2].strip() else ""
        raise RedlineError(f"{origin}{error}") from error
    return resolve_model(name, settings, environment)
