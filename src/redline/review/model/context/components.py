"""The two sides of a component's tag: what the component takes and emits, and where it is used."""

import re
from collections.abc import Iterator
from itertools import islice

from redline.review.model.excerpts import Excerpt, excerpt, signature_rows
from redline.review.model.listing import Listing, Row
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.sources import Sources, lines_matching
from redline.review.model.words import parts_of
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_TAG = re.compile(r"<([A-Za-z][\w-]*)")
_INTERFACE = re.compile(r"\bdefine(?:Props|Emits|Expose|Model)\b|^\s*(?:props|emits):", re.MULTILINE)
_EMIT = re.compile(r"\bemits?\(")
_MAX_ITEM_LINES = 25
_MAX_USERS = 3
_MAX_ROWS = 100


def components(passage: Passage, sources: Sources, names: Names) -> Iterator[Excerpt]:
    listing = passage.listing
    if language_of(listing.path) not in SCRIPT_LANGUAGES or listing.facts is None:
        return
    # An attribute on a line of its own belongs to the tag above it.
    rows = [each for row in passage.focus[:_MAX_ROWS] for each in (row, *listing.headings_of(row)[:1])]
    tags = {tuple(parts_of(tag)) for row in rows for tag in _TAG.findall(row.text)}
    for imported in listing.facts.imports:
        if tuple(parts_of(imported.alias)) in tags:
            path = sources.index.resolver.scripts.resolve(imported.module, listing.path)
            if child := sources.listing(path) if path else None:
                signatures = (
                    signature_rows(child, each) for each in names.declared_in(child.path, imported.alias)
                )
                yield excerpt(child, [*_interface(child), *(row for each in signatures for row in each)], 8)
    if any(_INTERFACE.search(row.text) or _EMIT.search(row.text) for row in rows):
        for rank, user in enumerate(islice(_users(listing, sources), _MAX_USERS)):
            yield excerpt(user.listing, user.rows, 11 / (1 + rank), f"uses {listing.name}")


def _interface(listing: Listing) -> list[Row]:
    starts = (place.row for place in lines_matching(listing, _INTERFACE))
    return [row for start in starts for row in listing.item_at(start, _MAX_ITEM_LINES)]


def _users(component: Listing, sources: Sources) -> Iterator[Excerpt]:
    """The first tag of it in each file that imports it."""
    scripts = sources.index.resolver.scripts
    for path in sources.nearest(scripts.possible_importers(component.path), component.path)[: 4 * _MAX_USERS]:
        listing = sources.listing(path)
        for each in listing.facts.imports if listing and listing.facts else ():
            if listing and scripts.resolve(each.module, path) == component.path:
                tag = re.compile(
                    "<" + "-?".join(map(re.escape, parts_of(each.alias))) + r"(?![\w-])", re.IGNORECASE
                )
                for place in islice(lines_matching(listing, tag), 1):
                    yield excerpt(listing, listing.item_at(place.row, _MAX_ITEM_LINES // 2))
