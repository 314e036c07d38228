"""Tying a model's claims to real lines and real rules, and dropping those that have none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from redline.i18n import translatable
from redline.review.model.answers import Claim
from redline.review.model.candidates import Candidate, claimed
from redline.review.model.listing import Listing, Place
from redline.review.model.passages import Passage
from redline.review.model.question_builder import QuestionBuilder
from redline.review.model.quotes import Quoted, Quotes, miscopied, replacement_for, suggests_the_same
from redline.review.model.system_prompt import Demand, SystemPrompt
from redline.review.model.view import Shown
from redline.review.model.words import (
    NAME,
    is_distinctive,
    keys_in,
    likeness,
    names_of,
    references_in,
    terms_of,
)

_ROWS_FROM_A_DELETION = 3
_MAX_FILES_NAMED = 5
_DEFINED = re.compile(rf"(?<![\w$])({NAME})\s*[=:(]")


class Anchoring:
    def __init__(
        self, builder: QuestionBuilder, system_prompt: SystemPrompt, passages: Sequence[Passage], shown: Shown
    ) -> None:
        self._builder = builder
        self._sources = builder.sources
        self._system_prompt = system_prompt
        self._passages = passages
        self._shown = shown
        self._quotes = Quotes()
        self._claimed_as: dict[tuple[str, Place], int | None] = {}

    def candidates(self, claims: Sequence[Claim], dropped: Counter[str]) -> list[Candidate]:
        """`dropped` counts the reasons for the claims that give none."""
        outcomes = [self._candidate(claim) for claim in claims]
        dropped.update(each for each in outcomes if isinstance(each, str))
        return [each for each in outcomes if isinstance(each, Candidate)]

    def _candidate(self, claim: Claim) -> Candidate | str:
        demands = self._system_prompt.cited(claim.rule)
        if not demands:
            return translatable("cited no real rule")
        demand = max(demands, key=lambda demand: likeness(demand.text, claim.message))
        quoted = self._quoted(claim, demand)
        if quoted is None:
            return translatable("quoted no code that is there")
        if suggests_the_same(claim, quoted):
            return translatable("suggested the code that is already there")
        is_in_diff = quoted.is_changed or _follows_a_deletion(quoted)
        place = quoted.place if is_in_diff else self._cause(claim, quoted)
        if place is None:
            return translatable("stood on code that the change does not affect")
        if not self._builder.applies(demand, place.path):
            return translatable("cited a rule that does not hold for that file")
        site = None if is_in_diff else quoted.place
        candidate = claimed(self._sources.prepared, demand, place, claim.severity, claim.message, site)
        finding = replace(candidate.finding, suggestion=claim.suggestion)
        if is_in_diff and place.row.mark != "-":
            finding = replace(
                finding, end_line=quoted.rows[-1].line, replacement=replacement_for(claim, quoted)
            )
        return replace(candidate, finding=finding)

    def _quoted(self, claim: Claim, demand: Demand) -> Quoted | None:
        """In what was shown, or anywhere in the file that the claim names: a caller may have read that."""
        paths = self._sources.paths_named(claim.path)[:_MAX_FILES_NAMED] if claim.path else []
        named = list(filter(None, map(self._sources.listing, paths)))
        listings = list(dict.fromkeys([*named, *self._shown.positions]))
        found = self._quotes.find(
            claim.quote, listings, lambda each: each.listing in named or self._is_shown(each)
        )
        if not found:
            near = (miscopied(claim.quote, listing, claim.line) for listing in named if claim.line)
            return next(filter(None, near), None)
        best = min(found, key=lambda each: self._mismatches(each, claim, demand, named))
        self._claimed_as.setdefault((demand.label, best.place), claim.line)
        return best

    def _mismatches(
        self, quoted: Quoted, claim: Claim, demand: Demand, named: list[Listing]
    ) -> tuple[int, ...]:
        """Models miscount lines, so equal quotes with different numbers go to different places."""
        first, last = quoted.rows[0], quoted.rows[-1]
        return (
            quoted.listing not in named,
            not first.number <= (claim.line or 0) <= last.number,
            not self._is_shown(quoted),
            not (quoted.is_changed or _follows_a_deletion(quoted)),
            first.mark == "-",
            self._claimed_as.get((demand.label, quoted.place), claim.line) != claim.line,
            abs(first.number - (claim.line or 0)),
        )

    def _is_shown(self, quoted: Quoted) -> bool:
        return any(Place(quoted.listing, row) in self._shown for row in quoted.rows)

    def _cause(self, claim: Claim, quoted: Quoted) -> Place | None:
        """The changed line that the claim names, or else the one that has most to do with it."""
        listings = list(dict.fromkeys([*(each.listing for each in self._passages), *self._shown.positions]))
        named = self._quotes.find(claim.cause, listings, lambda each: each.is_changed)
        places = [Place(each.listing, row) for each in named for row in each.rows if row.mark != " "]
        places = places or [Place(each.listing, row) for each in self._passages for row in each.focus]
        relevance = _Relevance(claim, quoted)
        best = max(places, key=relevance.of, default=None)
        return best if best and (named or any(relevance.of(best)[: 3 if claim.cause else 2])) else None


class _Relevance:
    """What links changed lines to a claim about unchanged code."""

    def __init__(self, claim: Claim, quoted: Quoted) -> None:
        self._site = quoted.place
        self._block = quoted.listing.block_of(quoted.rows[0])
        self._code = "\n".join(row.text for row in quoted.rows)
        self._distinctive = {word for row in quoted.rows for word in _distinctive_words(row.text)}
        self._around = names_of(row.text for row in self._block.rows) if self._block.is_function else set()
        self._around |= names_of(row.text for row in quoted.rows)
        self._said = terms_of(f"{claim.message} {claim.cause} {self._code}")

    def of(self, place: Place) -> tuple[int, ...]:
        """The strongest first: one function, a call or a shared name, and then mere words."""
        listing, row = place.listing, place.row
        block = listing.block_of(row)
        names = set(listing.declared_at(block.heading_line) if block.is_function else ())
        names |= {name for name in _DEFINED.findall(row.text[:300]) if not block.is_function}
        linked = 2 * len(names & self._around) + len(self._distinctive & _distinctive_words(row.text))
        words = len(self._said & terms_of(" ".join([*names, row.text[:300]])))
        distance = abs(row.position - self._site.row.position) if listing is self._site.listing else 10**9
        return block is self._block, linked, words, bool(row.text.strip()), row.mark == "+", -distance


def _distinctive_words(line: str) -> set[str]:
    """Members, keys and long names: a local `items` in two functions links nothing."""
    names = (name for owner, name in references_in(line) if owner is not None or is_distinctive(name))
    return {*names, *keys_in(line)}


def _follows_a_deletion(quoted: Quoted) -> bool:
    """As when a guard is taken away."""
    listing, first = quoted.listing, quoted.rows[0]
    start = max(first.position - _ROWS_FROM_A_DELETION, listing.block_of(first).rows[0].position)
    rows = listing.rows[start : quoted.rows[-1].position + 1]
    return "- " in "".join(mark for mark, _ in groupby(row.mark for row in rows))
