"""Turning a prepared review into topics: what each first question is about, and what it shows."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from redline.cache import digest
from redline.llm.tokens import estimate_tokens
from redline.review.model.addressee import Addressee, Routing
from redline.review.model.answer_cache import AnswerCache
from redline.review.model.context.choosing import Choice
from redline.review.model.context.for_rules import is_about_top_of_file
from redline.review.model.context.surroundings import function_around
from redline.review.model.grouping import grouped, regrouped
from redline.review.model.leads.placing import Leads, PlacedLead
from redline.review.model.lookups import LookUps
from redline.review.model.names import Names
from redline.review.model.passages import Passage, passage_around, passages_of, split_passage
from redline.review.model.preface import Prefaces
from redline.review.model.rendering import (
    FENCE_TOKENS,
    fenced,
    heading_tokens,
    paragraphs,
    prompt,
    tokens_of,
    unnumbered,
)
from redline.review.model.sizes import (
    LARGE,
    REPEATED,
    SMALL,
    WHOLE_IN_SMALL_WINDOW,
    Sizes,
    bare_tokens,
    diff_tokens,
)
from redline.review.model.sources import Sources
from redline.review.model.system_prompt import (
    Demand,
    SystemPrompt,
    briefing_of,
    demands_of,
    general_demands,
    pitfalls,
    shared_out,
)
from redline.review.model.view import View
from redline.review.stages import Prepared

_MIN_TOKENS_TO_HALVE = 400
_MIN_ROOM = 100
_MIN_FOR_AUTHOR = 150
_SHARE_FOR_AUTHOR = 0.08
_SQUEEZE = 1.4
# Kept free of context, for look-ups and for the claims of a verifying question.
_SHARE_FOR_FOLLOW_UPS = 0.15


class _Assignment(Struct, frozen=True, eq=False):
    """Demands that one addressee is to hold files to."""

    addressee: Addressee
    demands: list[Demand]
    prefaces: Prefaces
    is_first: bool
    """The others of its addressee show the same code again."""
    has_long_rules: bool
    """Its rules are long, and each further question repeats them."""
    is_thorough: bool
    room: int
    """Tokens for code."""


class Topic(Struct, frozen=True, kw_only=True, eq=False):
    assignment: _Assignment
    system_prompt: SystemPrompt
    view: View
    leads: list[PlacedLead]
    data: str
    """The text that its finder and its verifier both begin with."""
    key: str
    tokens: int
    look_up_tokens: int

    @property
    def addressee(self) -> Addressee:
        return self.assignment.addressee

    @property
    def is_thorough(self) -> bool:
        return self.assignment.is_thorough and self.system_prompt.is_general


class QuestionBuilder:
    def __init__(self, prepared: Prepared, routing: Routing) -> None:
        self.prepared = prepared
        self.routing = routing
        # A caller's answers belong to its own run, and its questions must not depend on earlier runs.
        self.answer_cache = AnswerCache(prepared.environment.cache_directory if routing.models else None)
        self.sources = Sources(prepared)
        self._names = Names(self.sources)
        self.look_ups = LookUps(self.sources, self._names)
        self._general = general_demands(prepared)
        self._prose = {
            file.path: {rule.id: rule for rule in file.rules if rule.is_prose} for file in prepared.files
        }

    def applies(self, demand: Demand, path: str) -> bool:
        if demand.is_general:
            return not self.prepared.rules.is_off(demand.rule.id, path)
        return demand.rule.id in self._prose.get(path, ())

    def topics(self) -> list[Topic]:
        """Every changed line against every demand on its file, production code first."""
        topics = [topic for assignment in self._assignments() for topic in self._topics(assignment)]
        return sorted(topics, key=lambda topic: all(map(self.sources.is_test, topic.view.paths)))

    def halves(self, topic: Topic) -> list[Topic]:
        """Two or so smaller topics about the same code, by file if it can be; none if it is small."""
        passages, paths = topic.view.passages, topic.view.paths
        bare = bare_tokens(passages)
        if len(paths) > 1:
            first = set(paths[: len(paths) // 2])
            groups = [[each for each in passages if (each.path in first) == side] for side in (True, False)]
        elif bare >= _MIN_TOKENS_TO_HALVE:
            parts = [part for passage in passages for part in split_passage(passage, bare * 6 // 10)]
            groups = grouped(
                parts, lambda part: part.tokens, bare * 6 // 10 + heading_tokens(paths[0]), self.sources
            )
        else:
            groups = [list(passages)] if topic.tokens >= bare + _MIN_TOKENS_TO_HALVE else []
        sizes = LARGE if topic.is_thorough else SMALL
        return [self._topic(topic.assignment, group, sizes, topic.tokens // 2) for group in groups]

    def view_for_claims(self, passages: Sequence[Passage], room: int) -> View:
        return Choice(self.sources, self._names, passages, WHOLE_IN_SMALL_WINDOW, room).view()

    @cached_property
    def _passages(self) -> list[Passage]:
        return [passage for listing in self.sources.changed for passage in passages_of(listing)]

    @cached_property
    def _leads(self) -> Leads:
        return Leads(self.sources, self._names)

    def _assignments(self) -> Iterator[_Assignment]:
        paths = [listing.path for listing in self.sources.changed]
        rules = {rule_id: rule for path in paths for rule_id, rule in self._prose[path].items()}
        routed: dict[Addressee, list[Demand]] = {}
        for demand in (*self._general, *(demand for rule in rules.values() for demand in demands_of(rule))):
            routed.setdefault(self.routing.finder(demand.rule), []).append(demand)
        for addressee, demands in routed.items():
            prefaces = Prefaces(self.sources, addressee.limit, self.applies)
            for number, share in enumerate(shared_out(demands, addressee.limit)):
                is_thorough = not addressee.is_small and any(demand.is_general for demand in share)
                system_prompt = briefing_of(share, self.prepared.settings.language, is_thorough)
                name = "find" if is_thorough else "find_briefly"
                task = prompt(name, leads="", pitfalls=pitfalls(paths), look_ups=prompt("summary"))
                taken = (
                    system_prompt.tokens
                    + estimate_tokens(task)
                    + prefaces.room(system_prompt)
                    + FENCE_TOKENS
                    + 20
                )
                room = addressee.limit - taken
                room -= 0 if addressee.is_small else int(room * _SHARE_FOR_FOLLOW_UPS)
                yield _Assignment(
                    addressee,
                    share,
                    prefaces,
                    number == 0,
                    system_prompt.is_large_for(addressee.limit),
                    is_thorough,
                    room,
                )

    def _topics(self, assignment: _Assignment) -> Iterator[Topic]:
        room = assignment.room
        is_general = any(demand.is_general for demand in assignment.demands)
        outside = self._leads.outside(self._passages) if is_general else []
        passages = [
            part
            for passage in (*self._passages, *(passage_around(place, room // 3) for place in outside))
            if any(self.applies(demand, passage.path) for demand in assignment.demands)
            for part in split_passage(passage, max(room - heading_tokens(passage.path), _MIN_ROOM))
        ]
        is_large = assignment.is_thorough and not self.prepared.change.is_scan
        is_repeated = not assignment.is_first or assignment.has_long_rules
        sizes = LARGE if is_large else REPEATED if is_repeated else SMALL
        groups = self._groups(assignment, passages, sizes)
        if is_whole := len(groups) == 1:
            sizes = (
                LARGE if assignment.is_thorough else WHOLE_IN_SMALL_WINDOW if assignment.is_first else SMALL
            )
        topics = [self._topic(assignment, group, sizes, room, is_whole) for group in groups]
        yield from topics
        # What a check suspects is always asked, if need be by itself.
        asked = {lead for topic in topics for lead in topic.leads}
        for lead in self._leads.of_checks if is_general else ():
            if lead not in asked and any(self.applies(each, lead.place.path) for each in assignment.demands):
                yield self._topic(
                    assignment,
                    [passage_around(lead.place, room // 3)],
                    WHOLE_IN_SMALL_WINDOW,
                    room,
                    only=lead,
                )

    def _groups(self, assignment: _Assignment, passages: list[Passage], sizes: Sizes) -> list[list[Passage]]:
        room = assignment.room

        def size(passage: Passage) -> int:
            function = function_around(passage) if sizes is LARGE else None
            whole = tokens_of(function.rows) + passage.tokens // 4 if function else 0
            wanted = max(passage.tokens + sizes.context_of(passage), whole)
            return min(wanted, max(passage.tokens, room - heading_tokens(passage.path)))

        # For cause and effect to meet in one question, context gives way.
        bare = bare_tokens(passages)
        if bare <= room and (assignment.addressee.is_small or sum(map(size, passages)) <= room * _SQUEEZE):
            return [passages] if passages else []
        scope = digest(assignment.addressee.identity, assignment.demands[0].label, assignment.demands[0].text)
        earlier = self.answer_cache.groups(scope, (passage.key for passage in passages))
        groups = regrouped(passages, earlier, size, room, self.sources)
        self.answer_cache.keep_groups(scope, ([passage.key for passage in group] for group in groups))
        return groups

    def _topic(
        self,
        assignment: _Assignment,
        passages: list[Passage],
        sizes: Sizes,
        room: int,
        is_whole: bool = False,
        only: PlacedLead | None = None,
    ) -> Topic:
        listings = list(dict.fromkeys(passage.listing for passage in passages))
        demands = [
            each for each in assignment.demands if any(self.applies(each, one.path) for one in listings)
        ]
        system_prompt = briefing_of(demands, self.prepared.settings.language, assignment.is_thorough)
        choice = Choice(self.sources, self._names, passages, sizes, room)
        leads = choice.add_leads(
            [only] if only else self._leads.within(passages) if system_prompt.is_general else []
        )
        rules = [each for each in demands if not each.is_general and is_about_top_of_file(each.text)]
        choice.add_tops([each for each in listings if any(self.applies(rule, each.path) for rule in rules)])
        view = choice.view()
        author_room = max(_MIN_FOR_AUTHOR, int(diff_tokens(passages) * _SHARE_FOR_AUTHOR))
        preface = assignment.prefaces.of(
            system_prompt, listings, author_room, room - choice.tokens, is_whole and assignment.is_thorough
        )
        return Topic(
            assignment=assignment,
            system_prompt=system_prompt,
            view=view,
            leads=leads,
            data=fenced(paragraphs(preface.author, preface.facts, view.text)),
            # Each commit adds to the author's words, and must not renew all the questions of a large change.
            key=digest(preface.author if is_whole else "", preface.facts, unnumbered(view.text)),
            tokens=choice.tokens,
            look_up_tokens=sizes.look_ups(passages),
        )
