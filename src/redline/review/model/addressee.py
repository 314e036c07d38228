"""Whom a question is for, and how much it may hold."""

from msgspec import Struct

from redline.llm.choice import Model, Models, prompt_limit
from redline.rules.rule import Rule

CALLER_WINDOW = 40_960
"""For an assistant that tells none. Some take no more than 25,000 tokens from a tool at once."""
# In a longer prompt a model attends less to each line, and one answer cannot hold all its findings.
_MAX_PROMPT_TOKENS = 100_000
_SMALL_PROMPT_TOKENS = 10_000


class Addressee(Struct, frozen=True):
    model: Model | None
    """None for the caller, or for nobody yet."""
    limit: int

    @classmethod
    def of(cls, model: Model) -> "Addressee":
        return cls(model, min(model.prompt_tokens, _MAX_PROMPT_TOKENS))

    @property
    def is_small(self) -> bool:
        """It gets short instructions, and leads as questions to answer yes or no."""
        return self.limit < _SMALL_PROMPT_TOKENS

    @property
    def is_advisory(self) -> bool:
        return self.model is not None and self.model.advisory

    @property
    def identity(self) -> str:
        """All about it that can change an answer."""
        return f"{self.model.identity if self.model else ''} {self.limit}"


class Routing:
    def __init__(self, models: Models | None, window: int | None) -> None:
        self.models = models
        self.window = models.review.window if models else window or CALLER_WINDOW

    def finder(self, rule: Rule) -> Addressee:
        if self.models is None:
            return Addressee(None, min(prompt_limit(self.window), _MAX_PROMPT_TOKENS))
        return Addressee.of(self.models.for_rule(rule.id, rule.model))

    def verifier(self, finder: Addressee) -> Addressee | None:
        """None when findings are not to be verified."""
        # A rule that needs a particular model is not overruled by the routine one.
        if self.models is None or self.models.verify == self.models.review:
            return finder
        return Addressee.of(self.models.verify) if self.models.verify else None
