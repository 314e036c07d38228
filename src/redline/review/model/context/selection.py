"""Choosing the excerpts with the most value per token."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from redline.llm.tokens import estimate_tokens
from redline.review.model.context.callers import callers, siblings
from redline.review.model.context.components import components
from redline.review.model.context.definitions import definitions
from redline.review.model.context.mentions import consumers, mentions
from redline.review.model.context.surroundings import rest_of_file, wider
from redline.review.model.excerpts import Excerpt
from redline.review.model.listing import Listing
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.rendering import heading_tokens, tokens_of
from redline.review.model.sources import SETTINGS_LANGUAGES, Sources
from redline.syntax.languages import language_of

# Value is divided by this power of the cost: a long body tells more than a line, but not in proportion.
_COST_EXPONENT = 0.45
# Below this an excerpt would only pad the question.
_MIN_WORTH = 0.4
_TOKENS_PER_NAME = 40
_MIN_NAMES = 3
_WEIGHT_OF_TESTS = 0.2
_WEIGHT_OF_SETTINGS = 0.6


class Selection:
    """The excerpts of one question. A row costs nothing the second time."""

    def __init__(self, passages: Sequence[Passage], sources: Sources) -> None:
        self._sources = sources
        self.excerpts: list[Excerpt] = []
        self.tokens = sum(passage.tokens for passage in passages)
        self._shown: dict[Listing, set[int]] = {}
        for passage in passages:
            self._shown.setdefault(passage.listing, set()).update(row.position for row in passage.rows)
        self.tokens += sum(heading_tokens(listing.path) for listing in self._shown)
        self._under_review = set(self._shown)

    def cost(self, excerpt: Excerpt) -> int:
        shown = self._shown.get(excerpt.listing)
        tokens = tokens_of(row for row in excerpt.rows if shown is None or row.position not in shown)
        if tokens and shown is None:
            tokens += heading_tokens(excerpt.listing.path) + estimate_tokens(excerpt.note)
        return tokens

    def add(self, excerpts: Sequence[Excerpt], limit: int, extra: int = 0) -> bool:
        """All or none, so that the whole stays within `limit`. `extra` is for text that goes with them."""
        if self.tokens + extra + sum(map(self.cost, excerpts)) > limit:
            return False
        self.tokens += extra
        for excerpt in excerpts:
            if cost := self.cost(excerpt):
                self.tokens += cost
                self.excerpts.append(replace(excerpt, note="") if excerpt.listing in self._shown else excerpt)
                self._shown.setdefault(excerpt.listing, set()).update(row.position for row in excerpt.rows)
        return True

    def add_cheapest(self, excerpts: Iterable[Excerpt], limit: int) -> None:
        for excerpt in sorted(excerpts, key=self.cost):
            self.add([excerpt], limit)

    def add_best(self, excerpts: Iterable[Excerpt], limit: int) -> None:
        heap = [(-self._worth(each), order, each) for order, each in enumerate(excerpts)]
        heapq.heapify(heap)
        while heap:
            worth, _, excerpt = heapq.heappop(heap)
            if max(-worth, self._worth(excerpt)) >= _MIN_WORTH:
                self.add([excerpt], limit)

    def _worth(self, excerpt: Excerpt) -> float:
        value = excerpt.value
        if excerpt.listing not in self._under_review and self._sources.is_peripheral(excerpt.listing.path):
            value *= _WEIGHT_OF_TESTS
        return float(value / max(20, self.cost(excerpt)) ** _COST_EXPONENT)


def on_offer(passages: Sequence[Passage], sources: Sources, names: Names, room: int) -> Iterator[Excerpt]:
    """The work follows `room`: a passage has only so many of its names looked up."""
    total = sum(len(passage.focus) for passage in passages)
    for passage in passages:
        most = _MIN_NAMES + room * len(passage.focus) // total // _TOKENS_PER_NAME
        weight = _weight(passage.path, sources)
        for each in sources.guarded(partial(_for_passage, sources, names, most), passage):
            yield replace(each, value=each.value * weight)
    for listing in dict.fromkeys(passage.listing for passage in passages):
        yield from (
            replace(each, value=each.value * _weight(listing.path, sources)) for each in rest_of_file(listing)
        )


def _for_passage(sources: Sources, names: Names, most: int, passage: Passage) -> Iterator[Excerpt]:
    yield from wider(passage)
    if language_of(passage.path) == "markdown":
        return
    function = names.function_of(passage)
    yield from definitions(passage, function, sources, names, most)
    if sources.is_test(passage.path):
        return
    if function:
        yield from callers(passage, function, names)
        yield from siblings(passage, function, sources)
    yield from consumers(passage, names)
    yield from components(passage, sources, names)
    yield from mentions(passage, sources, names, most)


def _weight(path: str, sources: Sources) -> float:
    language = language_of(path)
    if sources.is_test(path) or language == "markdown":
        return _WEIGHT_OF_TESTS
    return _WEIGHT_OF_SETTINGS if language in SETTINGS_LANGUAGES else 1
