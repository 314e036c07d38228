"""Kinds of value that several tables of settings have."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from redline.regexes import lazy_regex

Positive = Annotated[int, Meta(gt=0, le=2**40)]

_VARIABLE = lazy_regex(r"[A-Za-z_]\w*")
_TOKEN = lazy_regex(r"gh[pousr]_|github_pat_|[0-9a-f]{32}|SEC[0-9a-f]{32}")


def is_loopback(host: str) -> bool:
    return re.fullmatch(r"localhost|127(\.\d+){3}|::1", host) is not None


def check_url(url: str, what: str) -> None:
    """The URL is never repeated: it may hold a credential."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s\\\x00-\x1f]", url):
        raise ValueError(f"{what} must look like `https://host/path` or `http://host:port`, with no space")
    if "@" in parts.netloc:
        raise ValueError(f"{what} must not hold a user name or password; give the key separately")


def check_variables(**names: str | None) -> None:
    """A value is never repeated: it may be the key itself, pasted by mistake."""
    for setting, name in names.items():
        if name is not None and (_TOKEN.match(name) or not _VARIABLE.fullmatch(name)):
            raise ValueError(f"`{setting}` must be the name of an environment variable, not its value")
