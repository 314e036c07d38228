"""The conversations in which a model judges claims: another model's, or the matches of a `confirm` rule."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.i18n import tr, translatable
from redline.llm.messages import Schema
from redline.llm.tokens import estimate_tokens
from redline.review.model import schemas
from redline.review.model.addressee import Addressee
from redline.review.model.anchoring import Anchoring
from redline.review.model.answers import Answer, Verdict, read_verdicts
from redline.review.model.candidates import Candidate, judged
from redline.review.model.claims import Claims, state_claims
from redline.review.model.conversation import Conversation, Opening, Tally
from redline.review.model.excerpts import call_rows, excerpt
from redline.review.model.merging import without_repeats
from redline.review.model.passages import passage_around
from redline.review.model.question_builder import QuestionBuilder, Topic
from redline.review.model.rendering import (
    FENCE_TOKENS,
    clipped,
    fenced,
    heading_tokens,
    paragraphs,
    prompt,
    unnumbered,
)
from redline.review.model.system_prompt import briefing_of
from redline.review.model.view import Shown, View

_FRAME_TOKENS = 2 * FENCE_TOKENS + 30
_MIN_TOKENS_PER_PLACE = 250
_TOKENS_PER_PLACE = 1500
_MATCH_LOOK_UP_TOKENS = 800


class Origin(Struct, frozen=True, kw_only=True):
    """What the finder saw."""

    topic: Topic
    question_id: str
    looked_up: tuple[str, ...]
    shown: Shown
    allowance: int
    earlier: tuple[Candidate, ...] | None = None
    """After an earlier verifier, the claims that it let stand."""


def verifiers(
    builder: QuestionBuilder,
    origin: Origin,
    addressee: Addressee,
    candidates: Sequence[Candidate],
    may_find: bool = False,
) -> list["Verifier"]:
    """One for all the claims, where the window and the length of an answer allow."""
    most = 6 if addressee.is_small else 40
    verifier = Verifier(builder, addressee, candidates, origin, may_find and not addressee.is_small)
    if len(candidates) == 1 or (len(candidates) <= most and verifier.fits()):
        return [verifier]
    return [each for half in _halved(candidates) for each in verifiers(builder, origin, addressee, half)]


class Verifier(Conversation):
    follow_up_prompt = "verify_again"

    def __init__(
        self,
        builder: QuestionBuilder,
        addressee: Addressee,
        candidates: Sequence[Candidate],
        origin: Origin | None = None,
        may_find: bool = False,
    ) -> None:
        """Without `origin`, the one candidate is a match."""
        paths = list(dict.fromkeys(each.finding.path for each in candidates))
        allowance = origin.allowance if origin else _MATCH_LOOK_UP_TOKENS
        super().__init__(builder, addressee, paths, Shown(), allowance)
        self.kind = "verify" if origin else "confirm"
        self.candidates = sorted(candidates, key=lambda each: (each.finding.path, each.place.row.position))
        self._origin = origin
        self._may_find = may_find
        self._may_share = origin is not None
        self._verdicts: dict[int, Verdict] = {}
        self._found: list[Candidate] = []
        self._dropped: Counter[str] = Counter()
        earlier = (origin.earlier or ()) if origin else ()
        self._claims: Claims = state_claims(builder.sources, self.candidates, earlier, addressee)

    def fits(self) -> bool:
        return self._shared() is not None or self._room_alone(0) >= _MIN_TOKENS_PER_PLACE * len(
            self.candidates
        )

    def rule_ids(self, path: str) -> list[str]:
        return [each.finding.rule for each in self.candidates if each.finding.path == path]

    def add_to(self, tally: Tally) -> None:
        if self.halves:
            return
        tally.dropped += self._dropped
        tally.candidates += [] if self.successors else self._found
        finder = self._origin.topic.addressee if self._origin else self.addressee
        counts = not (self.addressee.is_advisory or finder.is_advisory)
        for number, candidate in enumerate(self.candidates, 1):
            verdict = self._verdicts.get(number)
            # A verdict that came with look-ups is provisional, and must not drop a claim by itself.
            if verdict is None or self.error or (self.question and not verdict.valid):
                self._add_unjudged(candidate, tally)
            elif verdict.valid:
                tally.candidates.append(judged(self.builder.prepared, candidate, verdict, counts))
            elif self._origin:
                tally.dropped[translatable("did not survive verification")] += 1

    def _add_unjudged(self, candidate: Candidate, tally: Tally) -> None:
        question, finding = self.question, candidate.finding
        problem = str(self.error or "")
        if question and question.problem:
            problem = tr(
                "question {id} has no usable answer: {problem}", id=question.id, problem=question.problem
            )
        if self._origin is None:
            problem = problem or tr("question {id} was not answered", id=self.last_id)
            tally.fail(
                [finding.path],
                tr("a match of {rule} was not judged: {problem}", rule=finding.rule, problem=problem),
            )
            return
        tally.candidates.append(candidate)
        tally.fail(
            [finding.path] if problem else [], tr("a finding was not verified: {problem}", problem=problem)
        )

    def _opening(self) -> Opening:
        origin, shared = self._origin, self._shared()
        if origin and shared:
            system, follows = origin.topic.system_prompt.system, origin.question_id
            known, unseen, self.shown = shared
            seen = [origin.topic.key, *map(unnumbered, origin.looked_up)]
        else:
            self._may_find = False
            system, follows, known = self._system_alone(), None, ""
            unseen, self.shown = self._code_alone()
            seen = []
        if shared and origin and origin.earlier is not None:
            known, data = paragraphs(known, self._criteria()), fenced(paragraphs(unseen, self._claims.text))
        elif shared:
            data = paragraphs(self._criteria(), fenced(paragraphs(unseen, self._claims.text)))
        else:
            data = paragraphs(fenced(unseen), self._criteria(), fenced(self._claims.text))
        bare = self._task("")
        offer = self.offer_of_look_ups(estimate_tokens(paragraphs(system, known, data, bare)) + FENCE_TOKENS)
        return Opening(
            system=system,
            known=known,
            text=paragraphs(data, self._task(offer)),
            key=digest(*seen, unnumbered(unseen), self._claims.key, self._criteria(), bare),
            schema=self._schema(bool(offer)),
            follows=follows,
            may_look_up=bool(offer),
        )

    def _shared(self) -> tuple[str, str, Shown] | None:
        """What the finder saw, the claimed code that it did not, and all as rows; None if it is too much."""
        origin = self._origin
        if origin is None or not self._may_share:
            return None
        places = [place for each in self.candidates for place in each.places if place not in origin.shown]
        excerpts = [excerpt(place.listing, call_rows(place)) for place in places]
        unseen = View(self.builder.sources, [], excerpts).text
        known = paragraphs(origin.topic.data, *map(fenced, origin.looked_up))
        tokens = estimate_tokens(
            paragraphs(known, unseen, self._criteria(), self._claims.text, self._task(""))
        )
        if origin.topic.system_prompt.tokens + tokens + 2 * FENCE_TOKENS > self.addressee.limit:
            return None
        shown = origin.shown.copy()
        shown.add(excerpts)
        return known, unseen, shown

    def _system_alone(self) -> str:
        """Only a clause that no window could hold is cut here; the finder saw all of it."""
        demands = list({each.demand.label: each.demand for each in self.candidates}.values())
        share = self.addressee.limit // (3 if self._origin else 2) // len(demands)
        cut = [replace(demand, text=clipped(demand.text, share)) for demand in demands]
        return briefing_of(cut, self.builder.prepared.settings.language, is_thorough=False).system

    def _room_alone(self, taken: int) -> int:
        fixed = estimate_tokens(
            paragraphs(self._system_alone(), self._criteria(), self._claims.text, self._task(""))
        )
        return self.addressee.limit - fixed - taken - _FRAME_TOKENS

    def _code_alone(self) -> tuple[str, Shown]:
        """The claimed places with their own context, and what the finder looked up if that is short."""
        looked_up = paragraphs(*self._origin.looked_up) if self._origin else ""
        if estimate_tokens(looked_up) > self._room_alone(0) // 3:
            looked_up = ""
        places = list(dict.fromkeys(place for each in self.candidates for place in each.places))
        room = min(self._room_alone(estimate_tokens(looked_up)), _TOKENS_PER_PLACE * len(places))
        passages = [passage_around(each, room // len(places) - heading_tokens(each.path)) for each in places]
        view = self.builder.view_for_claims(passages, room)
        return paragraphs(view.text, looked_up), view.shown()

    def _criteria(self) -> str:
        """A small model gets them in few words with its task."""
        return "" if self._origin is None or self.addressee.is_small else prompt("criteria")

    def _task(self, offer: str) -> str:
        name = (
            "confirm" if self._origin is None else "verify_briefly" if self.addressee.is_small else "verify"
        )
        return prompt(name, second_look=f" {prompt('second_look')}" if self._may_find else "", look_ups=offer)

    def _schema(self, may_look_up: bool) -> Schema:
        is_strict = self.addressee.model is not None
        look_ups = schemas.look_ups() if may_look_up else None
        if self._origin is None:
            return schemas.answer_schema(
                is_strict, reason=schemas.TEXT, valid=schemas.TRUTH, look_ups=look_ups
            )
        return schemas.answer_schema(
            is_strict,
            verdicts=schemas.verdict_slots(len(self.candidates))
            if self.addressee.is_small
            else schemas.verdicts(),
            findings=schemas.findings(self._origin.topic.system_prompt.labels, True)
            if self._may_find
            else None,
            look_ups=look_ups,
        )

    def _read(self, answer: Any) -> Answer:
        return read_verdicts(answer, self._missing(), self._may_look_up, self._may_find)

    def _note(self, answer: Answer) -> None:
        self._verdicts |= {verdict.number: verdict for verdict in answer.verdicts}
        if self._origin and answer.findings:
            topic = self._origin.topic
            anchoring = Anchoring(self.builder, topic.system_prompt, topic.view.passages, self.shown)
            found = [*self._found, *anchoring.candidates(answer.findings, self._dropped)]
            self._found = without_repeats(found, self.builder.prepared.findings, self._standing())

    def _is_answered(self) -> bool:
        return not self._missing()

    def _missing(self) -> set[int]:
        return set(range(1, len(self.candidates) + 1)) - self._verdicts.keys()

    def _standing(self) -> list[Candidate]:
        verdicts = (self._verdicts.get(number) for number in range(1, len(self.candidates) + 1))
        return [each for each, said in zip(self.candidates, verdicts, strict=True) if not said or said.valid]

    def _successors(self) -> Sequence[Conversation]:
        if self._origin is None or not self._found:
            return []
        origin = replace(
            self._origin,
            question_id=self.last_id,
            looked_up=(*self._origin.looked_up, *self.looked_up),
            shown=self.shown,
            allowance=self.allowance,
            earlier=tuple(self._standing()),
        )
        return verifiers(self.builder, origin, self.addressee, self._found)

    def _halves(self, by_size: bool) -> Sequence[Conversation]:
        if len(self.candidates) == 1 and not (by_size and self._shared()):
            return []
        parts = filter(None, _halved(self.candidates))
        halves = [Verifier(self.builder, self.addressee, part, self._origin) for part in parts]
        for half in halves:
            half._may_share = self._may_share and not by_size
        return halves


def _halved(candidates: Sequence[Candidate]) -> tuple[Sequence[Candidate], Sequence[Candidate]]:
    ordered = sorted(candidates, key=lambda each: (each.finding.path, each.place.row.position))
    return ordered[: len(ordered) // 2], ordered[len(ordered) // 2 :]
