"""Filling a question: leads, what its rules need, whole functions, and then the best of the rest."""

from collections.abc import Sequence

from redline.llm.tokens import estimate_tokens
from redline.review.model.context.for_rules import top_of
from redline.review.model.context.selection import Selection, on_offer
from redline.review.model.context.surroundings import function_around, sections_around, small_file
from redline.review.model.excerpts import Excerpt
from redline.review.model.leads.placing import PlacedLead
from redline.review.model.listing import Listing
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.rendering import FENCE_TOKENS
from redline.review.model.sizes import Sizes
from redline.review.model.sources import Sources
from redline.review.model.view import View

_LEADS_FRAME_TOKENS = FENCE_TOKENS + 50
_MIN_FOR_LEADS = 300
_MIN_FOR_RULES = 300
_MIN_FOR_SMALL_FILES = 600
_MIN_FOR_THE_REST = 600
_MIN_ROOM_TO_SEARCH = 60
# In a question that holds the whole change, guessed context leaves this much for look-ups and claims.
_FOR_FOLLOW_UPS = 500
_MAX_SIGNATURE_ROWS = 3


class Choice:
    def __init__(
        self, sources: Sources, names: Names, passages: Sequence[Passage], sizes: Sizes, room: int
    ) -> None:
        """The code and the leads together never take more than `room` tokens."""
        self._sources = sources
        self._names = names
        self._passages = passages
        self._sizes = sizes
        self._room = room
        self._selection = Selection(passages, sources)
        self._target = min(room, self._selection.tokens + sizes.context(passages))
        self._spare = self._target - self._selection.tokens

    @property
    def tokens(self) -> int:
        return self._selection.tokens

    def add_leads(self, leads: Sequence[PlacedLead]) -> list[PlacedLead]:
        """Those that there is room for. A check's comes first, if need be without its evidence."""
        kept: list[PlacedLead] = []
        share = self._more(max(self._spare // 2, _MIN_FOR_LEADS))
        for lead in leads:
            text = estimate_tokens(lead.text(len(kept))) + 1 + (0 if kept else _LEADS_FRAME_TOKENS)
            is_added = self._selection.add(lead.excerpts(), self._room if lead.is_of_check else share, text)
            if is_added or (lead.is_of_check and self._selection.add([], self._room, text)):
                kept.append(lead)
        return kept

    def add_tops(self, listings: Sequence[Listing]) -> None:
        self._selection.add_cheapest(map(top_of, listings), self._more(max(self._spare // 2, _MIN_FOR_RULES)))

    def view(self) -> View:
        selection, is_spare = self._selection, not self._sizes.for_functions
        code = [passage for passage in self._passages if not self._sources.is_test(passage.path)]
        limit = self._target if is_spare else self._more(max(self._spare, self._sizes.for_functions))
        for surroundings in (function_around, sections_around):
            selection.add_cheapest(filter(None, map(surroundings, code or self._passages)), limit)
        files = map(small_file, dict.fromkeys(passage.listing for passage in code))
        limit = self._target if is_spare else self._more(max(self._spare // 4, _MIN_FOR_SMALL_FILES))
        selection.add_cheapest(filter(None, files), limit)
        # Long functions must not leave the change without its callers and definitions.
        limit = (
            self._target
            if is_spare
            else max(self._target, self._more(max(self._spare * 2 // 5, _MIN_FOR_THE_REST)))
        )
        limit = limit if is_spare else min(limit, self._room - _FOR_FOLLOW_UPS)
        if (room := limit - selection.tokens) >= _MIN_ROOM_TO_SEARCH:
            offered = on_offer(self._passages, self._sources, self._names, room)
            selection.add_best(filter(self._is_settled, offered) if is_spare else offered, limit)
        return View(self._sources, self._passages, selection.excerpts)

    def _more(self, tokens: int) -> int:
        return min(self._room, self._selection.tokens + tokens)

    def _is_settled(self, excerpt: Excerpt) -> bool:
        """Not the body of what another question is about, whose next edit would then renew this one too."""
        listing = excerpt.listing
        if not listing.change or len(excerpt.rows) <= _MAX_SIGNATURE_ROWS:
            return True
        own = {id(passage.block) for passage in self._passages}
        blocks = {id(block): block for block in map(listing.block_of, excerpt.rows)}
        return all(key in own or all(row.mark == " " for row in block.rows) for key, block in blocks.items())
