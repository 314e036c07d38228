"""Values that were recognised as secrets in one place, and are therefore masked in every other."""

from collections.abc import Iterable

from redline.secrets.masking import MASK, mask
from redline.secrets.scanning import find_secrets


class KnownSecrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = sorted(set(values), key=len, reverse=True)

    def mask(self, text: str, path: str = "") -> str:
        """As `redline.secrets.mask`, and the known values too."""
        masked = mask(text, path)
        for value in self._values:
            masked = masked.replace(value, MASK)
        return masked


def values_in(text: str, path: str = "") -> list[str]:
    """The secrets of a text that no ordinary text holds by chance."""
    return [secret.value(text) for secret in find_secrets(text, path) if secret.certainty != "possible"]
