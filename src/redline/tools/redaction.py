"""Masking the secrets in what tools are given and return."""

from typing import Any

import msgspec

from redline.secrets import MASK, KnownSecrets
from redline.secrets.hiding import is_credential_under
from redline.secrets.masking import NONE_KNOWN

SUMMARY_CHARACTERS = 400
# A fragment of a file lacks the context by which a secret is recognised, so only its size is recorded.
_FRAGMENTS = frozenset({"code", "content", "old_text", "new_text"})


def redact(value: Any, known: KnownSecrets = NONE_KNOWN, name: str = "") -> Any:
    """A JSON value with the secrets in its texts masked. `name` is the key that holds it."""
    if isinstance(value, dict):
        return {redact(key, known): redact(item, known, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item, known, name) for item in value]
    if not isinstance(value, str):
        return value
    text = redact_text(value, known)
    return MASK if is_credential_under(name, text) else text


def redact_text(text: str, known: KnownSecrets = NONE_KNOWN) -> str:
    """Masked, and without the lone surrogates that JSON can spell and no encoder takes."""
    return known.mask(text.encode(errors="backslashreplace").decode())


def summarise_arguments(arguments: Any, known: KnownSecrets = NONE_KNOWN) -> str:
    if isinstance(arguments, dict):
        arguments = {
            key: f"({len(value)} characters)" if key in _FRAGMENTS and isinstance(value, str) else value
            for key, value in arguments.items()
        }
    return shorten(as_text(redact(arguments, known)))


def shorten(masked_text: str) -> str:
    """Masking must come first: half a secret is not recognised."""
    if len(masked_text) <= SUMMARY_CHARACTERS:
        return masked_text
    return f"{masked_text[:SUMMARY_CHARACTERS]}... ({len(masked_text)} characters)"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
