"""Bytes to text and back. Everything above this module sees text with `\\n` line ends and no BOM."""

import codecs
import logging
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from redline.errors import RedlineError
from redline.i18n import listed, tr
from redline.regexes import lazy_regex

DEFAULT_ENCODINGS = ("utf_8", "utf_16", "gb18030", "cp1252")
MAX_FILE_BYTES = 8 * 1024 * 1024
TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // 1024**2} MiB"

_BYTE_ORDER_MARK = "\ufeff"
_CONTROL_CHARACTER = lazy_regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WORD = lazy_regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CAPITAL_AFTER_SMALL = lazy_regex(r"(?<=[a-z\d])(?=[A-Z])")
_INNER_CAPITAL = lazy_regex(r"(?<=\w)(?=[A-Z])")
_WINDOWS_LINE_END = lazy_regex(r"(?<!\r)\r+\n")

# It warns of every empty or binary file, which `decode` tells its caller about.
logging.getLogger("bs4.dammit").disabled = True


class Document(Struct, frozen=True):
    """A file's text, and how it was saved."""

    text: str
    encoding: str = "utf_8"
    newline: str = "\n"
    has_byte_order_mark: bool = False

    def encode(self, text: str) -> bytes:
        """`text` saved the way this document was."""
        mark = _BYTE_ORDER_MARK if self.has_byte_order_mark else ""
        return (mark + text.replace("\n", self.newline)).encode(self.encoding)


def decode(data: bytes, encodings: Sequence[str] = DEFAULT_ENCODINGS) -> Document | None:
    """The text in `data`: as its byte order mark says, as UTF-8, or in the first of `encodings` that fits.

    None when none does.
    """
    from bs4.dammit import UnicodeDammit

    candidates = _candidates(tuple(encodings))
    decoded = UnicodeDammit(data, user_encodings=candidates)
    text, encoding, marked = (
        decoded.unicode_markup,
        decoded.original_encoding,
        decoded.detector.sniffed_encoding,
    )
    # When nothing fits, the library guesses or replaces characters. Neither is the file's text.
    is_exact = not text or not decoded.contains_replacement_characters
    if (
        text is None
        or encoding is None
        or encoding not in ([marked] if marked else candidates)
        or not is_exact
    ):
        return None
    has_mark = marked is not None or text.startswith(_BYTE_ORDER_MARK)
    text, newline = _with_plain_line_ends(text.removeprefix(_BYTE_ORDER_MARK))
    return Document(text, codecs.lookup(encoding).name.replace("-", "_"), newline, has_mark)


@cache
def _candidates(encodings: tuple[str, ...]) -> list[str]:
    # Almost any bytes pass for UTF-16, which is therefore known by its byte order mark alone.
    names = [codecs.lookup(encoding).name for encoding in ("utf_8", *encodings)]
    return [name for name in names if name not in ("utf-16", "utf-32")]


def _with_plain_line_ends(text: str) -> tuple[str, str]:
    """The text with `\\n` line ends, and the line end that it mostly had."""
    if "\r" not in text:
        return text, "\n"
    if "\n" not in text:
        return text.replace("\r", "\n"), "\r"
    text, windows_line_ends = _WINDOWS_LINE_END.subn("\n", text)
    return text, "\r\n" if 2 * windows_line_ends > text.count("\n") else "\n"


def read_limited(path: Path, limit: int) -> bytes:
    """The bytes of a file that the user named, which may be at most `limit`."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RedlineError(f"cannot be read: {error.strerror}", str(path)) from error
    if len(data) > limit:
        raise RedlineError(f"is larger than the limit of {limit // 1024**2} MiB", str(path))
    return data


def read_text(path: Path, encodings: Sequence[str] = DEFAULT_ENCODINGS) -> str:
    """The text of a file that the user named, such as a settings file."""
    document = decode(read_limited(path, MAX_FILE_BYTES), encodings)
    if document is None:
        raise RedlineError(f"is not text in any of {', '.join(encodings)}; save it as UTF-8", str(path))
    return document.text


def split_lines(text: str) -> list[str]:
    """Lines as git counts them; `str.splitlines` also breaks at form feeds and U+2028."""
    return text.removesuffix("\n").split("\n") if text else []


def line_at(text: str, offset: int) -> int:
    """The line, from 1, that holds the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal or reorder a line shown as escapes."""
    return _CONTROL_CHARACTER.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some_of(names: Sequence[str], most: int = 3) -> str:
    shown = listed(names[:most])
    return (
        tr("{names} and {count} more", names=shown, count=len(names) - most) if len(names) > most else shown
    )


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def squeezed(code: str) -> str:
    """Without any white space, so that code compares equal however it is laid out."""
    return "".join(code.split())


def words_in(name: str) -> list[str]:
    """`get`, `http`, `url` and `2` for `getHTTPUrl2`."""
    return [word.lower() for word in _WORD.findall(name)]


def snake_case(name: str) -> str:
    """As mappers and serialisers convert a name: `get_httpurl2` for `getHTTPUrl2`."""
    return _CAPITAL_AFTER_SMALL.sub("_", name).lower()


def kebab_case(name: str) -> str:
    """As a template spells a component: `v-btn` for `VBtn`."""
    return _INNER_CAPITAL.sub("-", name).lower()


def fence_for(code: str, shortest: int = 3) -> str:
    """Backticks that nothing in `code` can close."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])
