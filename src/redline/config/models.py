"""Which models the operator has, and what each is used for."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from redline.config.parsing import Section
from redline.config.values import check_url, check_variables

Provider = Literal["ollama", "openai", "anthropic"]
PROVIDERS: tuple[Provider, ...] = ("ollama", "openai", "anthropic")
Effort = Literal["none", "low", "medium", "high", "max"]
MIN_CONTEXT_WINDOW = 2048
MAX_CALLER_WINDOW = 100_000_000
_OWN_FIELDS = ("model", "messages", "input", "system", "tools", "stream")


class ModelSettings(Section, frozen=True, kw_only=True):
    """One `[models.NAME]` table. What is left out depends on the provider."""

    model: str
    """`provider:name`, such as `ollama:qwen2.5-coder:7b`."""
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    context_window: Annotated[int, Meta(ge=MIN_CONTEXT_WINDOW)] | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    effort: Effort | None = None
    """How much the model thinks."""
    extra_body: dict[str, Any] = {}
    """Fields to add to each request."""
    concurrency: Annotated[int, Meta(ge=1, le=256)] | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    """Seconds for one request."""
    max_wait: Annotated[float, Meta(ge=0, le=86_400)] = 300.0
    """Seconds for which a rate limit is waited out."""
    input_price: Annotated[float, Meta(ge=0)] = 0.0
    """For a million tokens, as is `output_price`."""
    output_price: Annotated[float, Meta(ge=0)] = 0.0
    advisory: bool = False
    """Its findings are reported, but never fail a review."""

    def __post_init__(self) -> None:
        provider, _, name = self.model.partition(":")
        if provider not in PROVIDERS or not name.strip():
            raise ValueError(
                f"the model `{self.model}` must be written `ollama:NAME`, `openai:NAME` or `anthropic:NAME`"
            )
        if self.base_url is not None:
            check_url(self.base_url, "the base URL")
        check_variables(api_key_env=self.api_key_env)
        if own := next((name for name in _OWN_FIELDS if name in self.extra_body), None):
            raise ValueError(f"`extra_body` cannot set `{own}`, which Redline writes itself")
        if isinstance(options := self.extra_body.get("options"), dict) and "num_ctx" in options:
            raise ValueError("`extra_body` cannot set `num_ctx`; use `context_window`")


class Routing(Section, frozen=True, kw_only=True):
    """The `[routing]` table: the model of each role."""

    review: str | None = None
    verify: str | None = None
    agent: str | None = None
    rules: dict[str, str] = {}
    """The model of a rule, by the rule's id."""
    verify_findings: bool = True
    token_budget: Annotated[int, Meta(ge=1)] | None = None
    """The most tokens, in and out, that one review may use."""
