"""Text in the language of the review at hand. The translations are in `zh.po`; see CONTRIBUTING.md.

The language is a context variable, since a server reviews repositories of different languages at once.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]

CATALOGUE = Path(__file__).with_name("zh.po")

_current: ContextVar[Language] = ContextVar("language", default="en")
# Left uncompiled: classes this wide take milliseconds, which an English review would pay too.
_CHINESE = r"(zh|cn|chs|zho|chi)([-_.].*)?|.*(chinese|mandarin|中文|汉语|漢語|简体|簡體|繁体|繁體).*"
_HAN = "[\u3400-\u9fff]"
_LATIN = "[A-Za-z0-9`]"
_NEEDS_SPACE = f"{_HAN}{_LATIN}|{_LATIN}{_HAN}"
_NEEDS_NO_SPACE = f"(?<={_HAN}) (?={_HAN})|(?<=[，。；：、！？（）]) | (?=[，。；：、！？（）])"


def language_named(setting: str) -> Language:
    """The language of Redline's own text for a `language` setting. Only a model writes the others."""
    return "zh" if re.fullmatch(_CHINESE, setting.strip().lower()) else "en"


def current_language() -> Language:
    return _current.get()


@contextmanager
def use_language(language: Language) -> Iterator[None]:
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def tr(text: str, /, **values: object) -> str:
    """`text`, a literal, in the current language and with `values` for its `{names}`."""
    return _filled(translated(text), values)


def trn(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Like `tr`, for a text that depends on `{count}`."""
    english = singular if count == 1 else plural
    text = english if current_language() == "en" else _chinese().get(singular, english)
    return _filled(text, {"count": count, **values})


def translatable(text: str) -> str:
    """Puts a constant into the catalogue. Whoever shows it calls `translated`."""
    return text


def translated(text: str) -> str:
    """The catalogue's entry for `text`, or else `text`."""
    return text if current_language() == "en" else _chinese().get(text, text)


def listed(items: Iterable[str]) -> str:
    return (", " if current_language() == "en" else "、").join(items)


def either(items: Iterable[str]) -> str:
    return (" or " if current_language() == "en" else " 或 ").join(items)


def sentences(parts: Iterable[str]) -> str:
    return (" " if current_language() == "en" else "").join(filter(None, parts))


def joined(parts: Iterable[str]) -> str:
    """The pieces of one sentence. Chinese has a space beside a Latin word, and none between its own."""
    if current_language() == "en":
        return "".join(parts)
    text = ""
    for part in filter(None, parts):
        if re.fullmatch(_NEEDS_SPACE, text[-1:] + part[0]):
            text += " "
        elif text.endswith(" ") and re.search(_NEEDS_NO_SPACE, text[-2:] + part[0]):
            text = text[:-1]
        elif part.startswith(" ") and re.search(_NEEDS_NO_SPACE, text[-1:] + part[:2]):
            part = part[1:]
        text += part
    return text


def _filled(text: str, values: dict[str, object]) -> str:
    if not values:
        return text
    parts = re.split(r"(\{\w+(?::[^{}]*)?\})", text)
    return joined(part.format_map(values) if place % 2 else part for place, part in enumerate(parts))


@cache
def _chinese() -> dict[str, str]:
    """By the English text; by the singular where there is a plural, which Chinese lacks."""
    from babel.messages.pofile import read_po

    with CATALOGUE.open("rb") as file:
        pairs = [(_first(entry.id), _first(entry.string or "")) for entry in read_po(file)]
    return {english: chinese for english, chinese in pairs if english and chinese}


def _first(forms: str | list[str] | tuple[str, ...]) -> str:
    return forms if isinstance(forms, str) else forms[0]
