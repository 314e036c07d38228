"""Where a model is served, and the key that goes there."""

from urllib.parse import urlsplit

from msgspec import Struct

from redline.config.models import Provider
from redline.secrets import MASK, mask

# People paste the URL of one operation as the base URL.
_PASTED_ENDINGS = {
    "ollama": ("/chat/completions", "/chat", "/api", "/v1"),
    "openai": ("/chat/completions", "/responses"),
    "anthropic": ("/messages", "/v1"),
}


class Endpoint(Struct, frozen=True, kw_only=True):
    label: str
    """Its name in the settings, or `provider:name`."""
    provider: Provider
    name: str
    base_url: str
    api_key: str | None
    key_variable: str | None
    """Where the key is looked for."""
    timeout: float

    def __repr__(self) -> str:
        return f"Model({self.label!r})"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def root_url(self) -> str:
        """What an operation's path is added to. It has no query, which may hold a key."""
        parts = urlsplit(self.base_url)
        path = parts.path.rstrip("/") or ("/v1" if self.provider == "openai" else "")
        for ending in _PASTED_ENDINGS[self.provider]:
            path = path.removesuffix(ending)
        return f"{parts.scheme}://{parts.netloc}{path}"

    @property
    def lacks_key(self) -> bool:
        return bool(self.key_variable and not self.api_key)

    def hide(self, text: str) -> str:
        """`text` without secrets, this model's own key among them."""
        return mask(self.hide_key(text))

    def hide_key(self, text: str) -> str:
        key = self.api_key or ""
        # Local servers are given words such as `none` for a key, which code is full of.
        is_word = len(key) < 8 or (key.isalpha() and len(key) < 16)
        return text if is_word else text.replace(key, MASK)
