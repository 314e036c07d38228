"""How untrusted text is written into a prompt, and what it costs there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from redline.cache import digest
from redline.llm.prompting import render_prompt
from redline.llm.tokens import estimate_tokens
from redline.review.model.listing import Listing, Place, Row
from redline.review.model.words import is_comment

GAP_TOKENS = 4
FENCE_TOKENS = 32
_OVERLAP_CHARACTERS = 40
_LINE_NUMBER = re.compile(r"^\d+", re.MULTILINE)
# Local servers read these as the chat template's own markers, even in the middle of a message.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜][\w▁]{1,40}[|｜]>|(?:start|end)_of_turn>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)


def prompt(name: str, /, **values: object) -> str:
    return render_prompt("redline.review.model", name, **values)


def render_rows(listing: Listing, rows: Iterable[Row]) -> str:
    """Each under its number, with `...` where code is left out. A blank line shows only as an edit."""
    lines = []
    previous: Row | None = None
    for row in rows:
        if not row.text.strip() and (row.mark == " " or listing.is_new):
            continue
        skipped = (listing.rows[at] for at in range(previous.position + 1, row.position)) if previous else ()
        if any(each.text.strip() and each.mark != "-" and not is_comment(each.text) for each in skipped):
            lines.append("...")
        lines.append(f"{row.number}{' ' if listing.is_new else row.mark}{row.text}")
        previous = row
    return escape_control_tokens("\n".join(lines))


def unnumbered(rendered: str) -> str:
    """Equal for the same code, wherever in its file it has moved."""
    return _LINE_NUMBER.sub("", rendered)


def file_heading(path: str, notes: Sequence[str] = ()) -> str:
    remark = f" ({'; '.join(notes)})" if notes else ""
    return escape_control_tokens(f"File {path}{remark}".replace("\n", "\\n"))


def reference(place: Place) -> str:
    """A short name for a place that is shown."""
    name = "/".join(place.path.split("/")[-2:]).replace("\n", "\\n")
    return f"{name}:{place.row.number}{' (removed)' if place.row.mark == '-' else ''}"


def fenced(data: str) -> str:
    """The tag comes from a hash of the data, so the data cannot hold its own closing tag."""
    tag = f"data-{digest(data)[:8]}"
    while tag in data:
        tag = f"data-{digest(tag, data)[:8]}"
    return f"<{tag}>\n{data}\n</{tag}>"


def escape_control_tokens(text: str) -> str:
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def tokens_of(rows: Iterable[Row]) -> int:
    """At least what these rows take when rendered. It hardly depends on their numbers, which edits shift."""
    total, position = 0, -2
    for row in rows:
        total += row_tokens(row) + (GAP_TOKENS if row.position > position + 1 else 0)
        position = row.position
    return total


def row_tokens(row: Row) -> int:
    if row.mark == " " and not row.text.strip():
        return 0
    return _line_tokens(row.text) + max(3, len(str(row.number)))


@lru_cache(maxsize=4096)
def heading_tokens(path: str) -> int:
    """With room for its usual notes."""
    return estimate_tokens(file_heading(path)) + 8


def cut_text(text: str, room: int) -> Iterator[str]:
    """Pieces of at most `room` tokens. They overlap a little, so that no word is only seen in halves."""
    start = 0
    while True:
        length = min(len(text) - start, 4 * room)
        while length > 1 and (tokens := estimate_tokens(text[start : start + length])) > room:
            length = max(1, min(length - 1, length * room // tokens))
        yield text[start : start + length]
        if start + length >= len(text):
            return
        start += length - min(_OVERLAP_CHARACTERS, length // 4)


def clipped(text: str, room: int) -> str:
    return next(cut_text(text, max(room, 1)))


@lru_cache(maxsize=65_536)
def _line_tokens(text: str) -> int:
    return estimate_tokens(escape_control_tokens(f"+{text}\n"))
