"""What to try when a server refuses a request that its profile said it would take."""

import re

from msgspec import Struct
from msgspec.structs import replace

from redline.llm.errors import ExchangeError
from redline.llm.wire import Feature, Request

_LIMIT = r"max_\w*tokens"
# The request fields of each feature. An error that names one only decides what is tried first.
_FIELDS: dict[Feature, str] = {
    "large_window": "memory",
    "chat_api": r"/responses|responses api",
    "temperature": "temperature",
    "limit_field": _LIMIT,
    "limit": _LIMIT,
    "stream_options": "stream_options",
    "schema": r"format|schema|grammar|output_config|guided",
    "streaming": r"(?<![a-z])stream",
    "whole_response": r"(?<![a-z])stream",
}
_UNEVENLY_SERVED: tuple[Feature, ...] = ("schema", "responses_api")
_OPTIONAL: tuple[Feature, ...] = ("temperature", "stream_options")


class Fallbacks(Struct, frozen=True):
    """How requests to one server are made plainer."""

    without: frozenset[Feature] = frozenset()
    max_limit: int | None = None
    """The longest answer that it can be asked for."""


def fall_back(
    current: Fallbacks, error: ExchangeError, request: Request, features: list[Feature], usual_limit: int
) -> Fallbacks | None:
    """The next thing to try, or None if no plainer request would help. `features` are those of `request`."""

    def without(*dropped: Feature) -> Fallbacks:
        return replace(current, without=current.without | {*dropped})

    is_limit_high = request.limit > usual_limit
    if error.failure == "too_long":
        # Some servers count the room for the answer against the window.
        return replace(current, max_limit=usual_limit) if is_limit_high else None
    # Proxies that lack this API say so with any of these.
    if "responses_api" in features and error.status in (404, 405, 500, 501):
        return without("responses_api")
    # Local servers answer 500 to what they cannot do, and OpenAI 404 to a model of its other API.
    if error.failure != "rejected" and error.status not in (404, 500):
        return None
    if is_limit_high and re.search(_LIMIT, error.detail):
        return replace(current, max_limit=max(usual_limit, request.limit // 2))
    for feature, fields in _FIELDS.items():
        if feature in features and re.search(fields, error.detail, re.IGNORECASE):
            return without(feature)
    if error.failure != "rejected":
        return None
    for feature in _UNEVENLY_SERVED:
        if feature in features:
            return without(feature)
    optional = [feature for feature in _OPTIONAL if feature in features]
    if optional or is_limit_high:
        return replace(without(*optional), max_limit=usual_limit if is_limit_high else current.max_limit)
    return None
