"""What interceptors and middleware do to every request, where they cannot be followed from the call."""

import re

from redline.checks.api_contract.client.application import is_client_code
from redline.program.index import Index
from redline.program.script.modules import SCRIPTS

_ANGULAR_INTERCEPTORS = ("HttpInterceptor", "HttpInterceptorFn", "HttpHandlerFn")
_CLIENT_SET_UP = ("interceptors", "axios", "ky", "ofetch", "fetch", *_ANGULAR_INTERCEPTORS)
_KEY_CONVERSION = re.compile(r"camel|snake|case-?converter|\bhumps\b", re.IGNORECASE)
_UNWRAPPING = re.compile(r"\bbody\s*+:\s*+(?:\w++\.)?body\??\.(\w++)")


def converts_keys(index: Index) -> bool:
    """Whether the code around an HTTP client may turn `order_id` into `orderId`, and back."""
    return any(map(_KEY_CONVERSION.search, _texts(index, _CLIENT_SET_UP)))


def unwrapped_key(index: Index) -> str | None:
    """The field of an envelope that an Angular interceptor makes the whole body."""
    found = filter(None, map(_UNWRAPPING.search, _texts(index, _ANGULAR_INTERCEPTORS)))
    return next((each[1] for each in found), None)


def may_add(index: Index, name: str) -> bool:
    """Whether an Angular interceptor, which clones a request for the next, names this parameter."""
    return any(
        is_client_code(index, path) for path in index.mentioning(name, "clone", "next", languages=SCRIPTS)
    )


def _texts(index: Index, words: tuple[str, ...]) -> list[str]:
    paths = [path for path in index.mentioning_any(words, SCRIPTS) if is_client_code(index, path)]
    return [index.text(path) for path in paths]
