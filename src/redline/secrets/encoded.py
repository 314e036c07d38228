"""Text that was written in base64."""

import binascii

from redline.secrets.knowledge import regex


def decoded(value: str) -> str:
    """Empty unless `value` is the base64 of text."""
    value = value.removeprefix("Basic ").rstrip("=")
    if len(value) % 4 == 1 or not regex(r"[\w+/-]{6,}").fullmatch(value):
        return ""
    try:
        text = binascii.a2b_base64(value.replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""
    return "" if regex(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]").search(text) else text
