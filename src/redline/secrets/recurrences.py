"""Finding again the values that were recognised as secrets somewhere."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq

from ahocorasick_rs import AhoCorasick, MatchKind

from redline.secrets.encoded import decoded
from redline.secrets.knowledge import regex, words
from redline.secrets.looks import is_term, is_wordy, look_of
from redline.secrets.secret import Secret, possible
from redline.secrets.source import Source
from redline.secrets.values import is_placeholder

_MAX_VALUE = 4000
# A test runner shortens a long value to its ends. This many characters of it are still recognised.
_FRAGMENT = 6
_DELIMITERS = frozenset({'""', "''", "``", "<>", "[]", '"\\'})


def values_of(text: str, secrets: Iterable[Secret]) -> set[str]:
    """What is worth looking for elsewhere. Words such as `root` or `postgres` are everywhere by right."""
    values: set[str] = set()
    for secret in secrets:
        whole = secret.value(text)
        plain = decoded(whole).strip()
        forms = {whole, *(text[piece.start : piece.end] for piece in secret.pieces)}
        forms |= {plain, plain.partition(":")[2]} if "\n" not in plain else set()
        is_password = "password" in secret.kind or (secret.kind == "secret" and bool(secret.name))
        values.update(form for form in forms if _is_distinctive(form, is_password))
        values.update([whole] if secret.certainty == "random" and len(whole) <= _MAX_VALUE else [])
    return values


class Recurrences:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = sorted(
            {_encodable(form) for value in values for form in _forms(value) if len(form) >= 6}
        )

    def find(self, source: Source) -> Iterator[Secret]:
        if not self._values:
            return
        text = _encodable(source.text)
        for number, start, end in self._finder.find_matches_as_indexes(text):
            if _stands_alone(source, self._values[number], start, end):
                yield possible((start, end))
        if not source.path and self._fragments:
            yield from self._shortened(text)

    def occur_in(self, text: str) -> bool:
        return bool(self._values and self._finder.find_matches_as_indexes(_encodable(text)))

    @cached_property
    def _finder(self) -> AhoCorasick:
        return AhoCorasick(self._values, MatchKind.LeftmostLongest)

    @cached_property
    def _fragments(self) -> dict[str, tuple[str, int]]:
        """Pieces of the generated values, each with its value and its offset there."""
        fragments = {}
        for value in filter(_is_generated, self._values):
            for offset in (*range(0, len(value) - _FRAGMENT, _FRAGMENT), len(value) - _FRAGMENT):
                fragments[value[offset : offset + _FRAGMENT]] = (value, offset)
        return fragments

    @cached_property
    def _fragment_finder(self) -> AhoCorasick:
        return AhoCorasick(list(self._fragments))

    def _shortened(self, text: str) -> Iterator[Secret]:
        reached = 0
        for _, start, end in self._fragment_finder.find_matches_as_indexes(text, overlapping=True):
            if end <= reached:
                continue
            value, offset = self._fragments[text[start:end]]
            last = start + _equal_length(value[offset:], text[start : start + len(value) - offset])
            first = start - _equal_length(
                value[:offset][::-1], text[max(reached, start - offset) : start][::-1]
            )
            part, reached = text[first:last], last
            is_cut = text.startswith(("...", "…"), last) or text.endswith(("...", "…"), 0, first)
            if is_cut or (len(part) >= 10 and not is_wordy(part) and look_of(part) is not None):
                yield possible((first, last))


def _equal_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _is_distinctive(value: str, is_password: bool) -> bool:
    if not 6 <= len(value) <= _MAX_VALUE or value.lower() in words().factory_passwords:
        return False
    if _is_generated(value):
        return True
    if value.isdigit():
        return is_password and value not in "01234567890" and len(set(value)) > 2
    if is_placeholder(value) or is_term(value) or regex(r"^/|://|\[masked").search(value):
        return False
    if look_of(value) is not None:
        is_name = regex(r"[a-z]+(?:[A-Z][a-z]+)+\d\d?").fullmatch(value)
        return is_password or not (is_wordy(value) or is_name)
    return is_password and (
        len(value) >= (11 if value.isalpha() and value.islower() else 8) or not value.isascii()
    )


def _is_generated(value: str) -> bool:
    return len(value) >= 12 and look_of(value) in ("random", "irregular", "hex", "uuid")


def _stands_alone(source: Source, value: str, start: int, end: int) -> bool:
    """Never in a program's own code, which its author could otherwise hide by calling it a password."""
    if _is_generated(value) and regex(r"[\w+/=-]+").fullmatch(value):
        return True
    before, after = source.text[max(0, start - 1) : start], source.text[end : end + 1]
    if look_of(value) is not None or not value.isascii():
        is_apart = len(value) >= 8 or not (before.isalnum() or after.isalnum())
    elif before + after in _DELIMITERS:
        is_apart = True
    else:
        is_apart = not regex(r"[\w./-]").match(before) and not regex(r"[\w/-]|\.\w").match(source.text, end)
        if regex(r"[A-Za-z]?[a-z]+(?:[ _-][a-z]+)?").fullmatch(value):
            # It may be a word of a sentence, unless it is all of a line or of a value.
            is_given = regex(r"(?:^|[=:] ?)$").search(source.line_before(start, 3)) is not None
            is_apart = is_given and after in ("", "\n")
    return is_apart and not source.is_code(start, end)


def _forms(value: str) -> set[str]:
    """As it is written in its file, as it is at run time, and as output escapes it."""
    if value.isalnum() and value.isascii():
        return {value}
    import html
    import json
    from urllib.parse import quote, quote_plus, unquote

    unescaped = regex(r"""\\([\\"'$`/])""").sub(r"\1", value)
    forms = set()
    for form in {value, unescaped, value.replace("''", "'"), html.unescape(value), unquote(value)}:
        data = form.encode(errors="replace")
        forms |= {
            form,
            repr(form)[1:-1],
            json.dumps(form)[1:-1],
            html.escape(form),
            html.escape(form, quote=False),
        }
        forms |= {quote(data), quote(data, safe=""), quote_plus(data)}
    return {form for form in forms if "\n" not in form}


def _encodable(text: str) -> str:
    """Without lone surrogates, which the search cannot take."""
    return text if text.isascii() else text.encode(errors="replace").decode()
