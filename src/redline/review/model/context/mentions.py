"""The other lines that read or write the state, keys and constants of a passage, in any language."""

import re
from collections.abc import Iterator
from itertools import islice

from redline.review.model.excerpts import Excerpt, call_rows, excerpt, mention_rows
from redline.review.model.listing import Place
from redline.review.model.names import Names, is_plain_code
from redline.review.model.passages import Passage
from redline.review.model.sources import Sources
from redline.review.model.words import (
    NAME,
    code_of,
    is_distinctive,
    is_import,
    keys_in,
    names_in,
    names_of,
)

_MAX_FILES = 8
_MAX_MENTIONS = 12
_MAX_SHOWN = 6
_OWN_FIELD = re.compile(rf"\b(?:this|self)\.({NAME})(?!\s*\()")
_WRITTEN = re.compile(rf"({NAME})(?:\.value|\.current)?(?:\[[^\]]*+\])?\s*[-+|]?=(?![=>])|\bset([A-Z]\w*+)\(")


def mentions(passage: Passage, sources: Sources, names: Names, most: int) -> Iterator[Excerpt]:
    """Of at most `most` words. The fewer places a word has, the more each of them tells."""
    for word, weight, is_key in islice(_words(passage, names), most):
        is_shared = is_key or (is_distinctive(word) and not _is_local(word, passage, names))
        paths = sources.containing([word], passage.path, in_settings=is_key) if is_shared else []
        if not 0 < len(paths) <= _MAX_FILES:
            paths = [passage.path]
        found = [place for place in sources.mentions(word, paths) if _is_worth_showing(place)]
        if len(found) > _MAX_MENTIONS:
            found = [place for place in found if place.path == passage.path]
        for rank, place in enumerate(found[:_MAX_SHOWN] if len(found) <= _MAX_MENTIONS else ()):
            value = weight / (1 + len(found) / 6 + rank / 4) * (1.3 if _writes(word, place.row.text) else 1)
            note = f"uses {word}"
            yield excerpt(place.listing, mention_rows(place), value, note)
            yield excerpt(place.listing, call_rows(place), value * 0.6, note)


def consumers(passage: Passage, names: Names) -> Iterator[Excerpt]:
    """The uses of a changed field, constant or type that was there before."""
    if passage.block.is_function or passage.listing.is_new:
        return
    listing = passage.listing
    edited = [row for row in passage.focus if row.mark == "+"]
    headings = listing.headings_of(passage.focus[0])[:1]
    old = names_of(row.text for row in (*passage.focus, *headings) if row.mark != "+")
    for row in (*edited, *headings):
        for name in filter(old.__contains__, names_in(row.text)[:6]):
            for location in names.declared_in(listing.path, name):
                if location.kind != "class" and location.line <= row.line <= location.end_line:
                    uses = names.uses(name, listing.path, location.name.rpartition(".")[0])
                    for rank, place in enumerate(uses[:_MAX_SHOWN]):
                        value = (4 if row in headings else 9) / (1 + rank / 2)
                        yield excerpt(place.listing, call_rows(place), value, f"uses {name}")


def _words(passage: Passage, names: Names) -> Iterator[tuple[str, float, bool]]:
    """Each with its weight and whether it is a string, the weightiest first."""
    texts = [row.text for row in passage.focus if not is_import(row.text)]
    added, removed = (names_of(row.text for row in passage.focus if row.mark == mark) for mark in "+-")
    imported = [names_in(row.text)[-1:] for row in passage.focus if is_import(row.text)]
    found: dict[str, tuple[float, bool]] = {name: (2, False) for last in imported for name in last}
    for text in texts:
        fields = _OWN_FIELD.findall(code_of(text))
        for name in names_in(text):
            kinds = {each.kind for each in names.declared_in(passage.path, name)}
            is_state = name in fields or not kinds.isdisjoint(("field", "variable"))
            if is_state or is_distinctive(name):
                weight = (7 if _writes(name, text) else 4 if is_state else 3) * (
                    0.6 if name in added and name in removed and not _writes(name, text) else 1
                )
                found[name] = max(found.get(name, (0, False)), (weight, False))
        found |= {key: (5, True) for key in keys_in(text) if is_distinctive(key)}
    ranked = sorted(found.items(), key=lambda item: -item[1][0])
    return ((word, weight, is_key) for word, (weight, is_key) in ranked)


def _writes(word: str, text: str) -> bool:
    return any(word in (found[1], f"set{found[2]}") for found in _WRITTEN.finditer(code_of(text)))


def _is_local(word: str, passage: Passage, names: Names) -> bool:
    """A variable of the function, or a call that the index follows: namesakes elsewhere say nothing."""
    if not passage.block.is_function:
        return False
    escaped = re.escape(word)
    bound = re.compile(rf"(?<![\w$.]){escaped}\s*(?::[^=]{{0,60}})?:?=(?![=>])|{escaped}\(")
    function = names.function_of(passage)
    parameters = [each.name for each in function.function.parameters] if function else []
    rows = (row for row in passage.block.rows if word in row.text)
    return word in parameters or any(bound.search(row.text[:300]) for row in rows)


def _is_worth_showing(place: Place) -> bool:
    return place.row.mark == " " and is_plain_code(place)
