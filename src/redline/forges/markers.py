"""The hidden first line of each of our comments. These lines are all the state that posting has."""

import re
from typing import Literal
from urllib.parse import parse_qsl, urlencode

import msgspec
from msgspec import Struct

State = Literal["open", "resolved", "dismissed"]

# Only at the very start: further down, a comment of ours quotes code, which could hold a look-alike.
_MARKER = re.compile(r"\s*<!-- redline:(\S+) -->\s*")


class FindingMarker(Struct, frozen=True, kw_only=True, tag="finding", tag_field="is"):
    id: str
    rule: str
    path: str
    function: str
    content: str
    """Digests of the rule with each line, joined by dots. They outlive a renamed file or function."""
    origin: str
    """`check`, `model`, `tests`, or the tool that it was imported from."""
    state: State = "open"


class SummaryMarker(Struct, frozen=True, kw_only=True, tag="summary", tag_field="is"):
    head: str
    target: str
    verdict: str
    feedback: str
    """A digest of the feedback that the review knew of."""


class AnswerMarker(Struct, frozen=True, kw_only=True, tag="answer", tag_field="is"):
    to: str
    """The `key` of the comment that asked."""
    model: Literal["yes", "no"] = "yes"
    """Whether the server has one."""


Marker = FindingMarker | SummaryMarker | AnswerMarker


def marked(marker: Marker, text: str) -> str:
    return f"<!-- redline:{urlencode(msgspec.to_builtins(marker))} -->\n\n{text}"


def read_marker(body: str) -> Marker | None:
    """Anyone can write one: it counts only in a comment by our own account."""
    found = _MARKER.match(body)
    try:
        marker: Marker = msgspec.convert(dict(parse_qsl(found[1] if found else "", True)), Marker)
    except msgspec.ValidationError:
        return None
    return marker


def without_marker(body: str) -> str:
    found = _MARKER.match(body)
    return body[found.end() :] if found else body
