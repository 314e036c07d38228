"""Gathering the leads of a review, and tying each to the code that shows it."""

import pkgutil
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module

from msgspec import Struct

from redline.findings import Category, Lead
from redline.review.model.excerpts import Excerpt, call_rows, excerpt, mention_rows
from redline.review.model.leads import kinds
from redline.review.model.leads.comparison import Comparison, Edit
from redline.review.model.listing import Listing, Place
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.rendering import clipped, escape_control_tokens, reference
from redline.review.model.sources import Sources
from redline.syntax.languages import language_of

_MAX_QUESTION_TOKENS = 150
_MAX_EVIDENCE = 6
# Many leads of one kind in one file repeat each other.
_MAX_OF_A_KIND_IN_A_FILE = 3


class PlacedLead(Struct, frozen=True, eq=False):
    place: Place
    question: str
    evidence: tuple[Place, ...]
    category: Category
    rank: int
    """0 for a check's."""

    @property
    def is_of_check(self) -> bool:
        return self.rank == 0

    def text(self, number: int) -> str:
        see = f" ({', '.join(map(reference, self.evidence))})" if self.evidence else ""
        return escape_control_tokens(f"{number}. {reference(self.place)}: {self.question}{see}")

    def excerpts(self) -> list[Excerpt]:
        """The first piece of evidence with what is around it, and the others in a line or three."""
        return [
            excerpt(place.listing, mention_rows(place) if rank else call_rows(place))
            for rank, place in enumerate(self.evidence)
        ]


class Leads:
    def __init__(self, sources: Sources, names: Names) -> None:
        self._sources = sources
        self.of_checks = self._placed(sources.prepared.leads, 0)
        self._by_file: dict[Listing, list[PlacedLead]] = {}
        comparison = Comparison(sources, names)
        listings = () if sources.prepared.change.is_scan else (*sources.changed, *sources.deleted)
        found = list(self.of_checks)
        for listing in listings:
            if not sources.is_peripheral(listing.path) and language_of(listing.path) != "markdown":
                edit = Edit(comparison, listing)
                for rank, find in _kinds():
                    leads = sources.guarded(find, edit, most=_MAX_OF_A_KIND_IN_A_FILE)
                    found += self._placed(leads, rank)
        taken: set[tuple[object, Place | None]] = set()
        for lead in sorted(found, key=lambda lead: lead.rank):
            first = lead.evidence[0] if lead.evidence else lead.place
            marks = {(lead.place, first), (lead.question, first)}
            if lead.is_of_check or taken.isdisjoint(marks):
                taken |= marks
                self._by_file.setdefault(lead.place.listing, []).append(lead)

    def within(self, passages: Sequence[Passage]) -> list[PlacedLead]:
        """The likeliest first."""
        rows = {(passage.listing, row.position) for passage in passages for row in passage.rows}
        listings = dict.fromkeys(passage.listing for passage in passages)
        leads = (lead for listing in listings for lead in self._by_file.get(listing, ()))
        inside = [lead for lead in leads if (lead.place.listing, lead.place.row.position) in rows]
        return sorted(inside, key=lambda lead: lead.rank)

    def outside(self, passages: Sequence[Passage]) -> list[Place]:
        """The places of those that no passage shows, as in a deleted file."""
        inside = set(self.within(passages))
        leads = (lead for leads in self._by_file.values() for lead in leads if lead not in inside)
        return list(dict.fromkeys(lead.place for lead in leads))

    def _placed(self, leads: Iterable[Lead], rank: int) -> list[PlacedLead]:
        sources = self._sources
        placed = []
        for lead in leads:
            if place := sources.place(lead.path, lead.line, lead.removed_line):
                steps = (sources.place(step.path, step.line) for step in lead.evidence[:_MAX_EVIDENCE])
                question = clipped(" ".join(sources.mask(lead.question).split()), _MAX_QUESTION_TOKENS)
                placed.append(PlacedLead(place, question, tuple(filter(None, steps)), lead.category, rank))
        return placed


@cache
def _kinds() -> list[tuple[int, Callable[[Edit], Iterable[Lead]]]]:
    modules = [
        import_module(f"{kinds.__name__}.{each.name}") for each in pkgutil.iter_modules(kinds.__path__)
    ]
    return [(module.RANK, module.find) for module in modules]
