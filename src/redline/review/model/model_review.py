"""The model's part of a review: given answers, it yields more questions, and at any time a judgement."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from redline.findings import Finding, Usage
from redline.i18n import listed, tr, translated, trn
from redline.llm.choice import Models
from redline.review.model.addressee import Routing
from redline.review.model.candidates import Candidate, matched
from redline.review.model.conversation import Conversation, Tally
from redline.review.model.finder import Finder
from redline.review.model.merging import without_repeats
from redline.review.model.question import Question
from redline.review.model.question_builder import QuestionBuilder
from redline.review.model.verifier import Verifier
from redline.review.stages import Judgement, Prepared
from redline.text import shortened

_PARTS_DESCRIBED = 3
_LONGEST_DESCRIPTION = 700


class ModelReview:
    """Without models, the same review and the same answers always give the same questions."""

    def __init__(self, prepared: Prepared, models: Models | None, window: int | None = None) -> None:
        """Without `models` the caller answers, in a window of `window` tokens."""
        self.prepared = prepared
        self.usage = Usage()
        """What answering has cost, as told by whoever asks."""
        self._models = models
        self._builder = builder = QuestionBuilder(prepared, Routing(models, window))
        matches = list(matched(builder.sources))
        self._unreadable = [each for each in matches if isinstance(each, Finding)]
        self._roots: list[Conversation] = [Finder(builder, topic) for topic in builder.topics()]
        self._roots += [
            Verifier(builder, builder.routing.finder(each.demand.rule), [each])
            for each in matches
            if isinstance(each, Candidate)
        ]
        self._given: dict[str, Any] = {}
        self._used: set[str] = set()
        for root in self._roots:
            root.start()

    def step(self, answers: Mapping[str, Any]) -> list[Question]:
        """Takes more answers by question id, and returns the questions that are open.

        An answer is JSON, a model's text, or the ModelError that came in its place. It may come before its
        question is open.
        """
        self._given |= answers
        # What could not be used is tried again only when it is given again.
        untried = set(answers)
        while sum(self._advance(each, untried) for each in list(self.conversations())):
            pass
        return list(
            {each.question.id: each.question for each in self.conversations() if each.question}.values()
        )

    def conversations(self) -> Iterator[Conversation]:
        for root in self._roots:
            yield from root.walk()

    def judgement(self) -> Judgement:
        self.step({})
        tally = Tally()
        for conversation in self.conversations():
            conversation.add_to(tally)
        for match in self._unreadable:
            tally.fail(
                [match.path],
                tr("a match of {rule} was not judged: no model may read the file", rule=match.rule),
            )
        confirmed = [each.finding for each in tally.candidates if each.finding.source == "check"]
        claims = (each for each in tally.candidates if each.finding.source == "model")
        claimed = [each.finding for each in without_repeats(claims, [*self.prepared.findings, *confirmed])]
        if stale := self._given.keys() - self._used:
            hint = tr(", or the code has changed since it was asked")
            ending = tr("question {id} was not answered").partition("{id}")[2]
            tally.failures = {
                path: reason + (hint if reason.endswith(ending) else "")
                for path, reason in tally.failures.items()
            }
        return Judgement(
            judge=self._judges(),
            description=_description(tally.summaries),
            findings=[*confirmed, *sorted(claimed, key=lambda each: (each.path, each.line, each.rule))],
            failures=tally.failures,
            usage=replace(self.usage, cached_calls=sum(each.cached_answers for each in self.conversations())),
            notes=list(self._notes(tally, claimed, len(stale))),
        )

    def _advance(self, conversation: Conversation, untried: set[str]) -> bool:
        """Whether its open question was settled."""
        question = conversation.question
        if question is None:
            return False
        if question.id in self._given and (not question.problem or question.id in untried):
            self._used.add(question.id)
            conversation.take(self._given[question.id])
            return conversation.question is None or conversation.question.id != question.id
        return conversation.recall()

    def _judges(self) -> str:
        if self._models is None:
            return tr("the caller's model")
        models = (each.addressee.model for each in self._roots if isinstance(each, Finder))
        return listed(dict.fromkeys(model.label for model in models if model)) or self._models.review.label

    def _notes(self, tally: Tally, claimed: list[Finding], stale: int) -> Iterator[str]:
        if self._models:
            yield from _routing_notes(self.prepared, self._models)
        # A model whose every finding is thrown away must not pass for one that found nothing.
        if reasons := tr("; ").join(
            tr("{count} {reason}", count=count, reason=translated(reason))
            for reason, count in tally.dropped.most_common()
        ):
            yield trn(
                "Dropped {count} finding of the model: {reasons}.",
                "Dropped {count} findings of the model: {reasons}.",
                tally.dropped.total(),
                reasons=reasons,
            )
        if self._models is None and any(finding.advisory for finding in claimed):
            yield tr("The caller's findings that were not verified are advisory.")
        if crashes := self._builder.sources.crashes:
            yield tr(
                "The model was shown less context, because the search for it stopped: {error}",
                error=crashes[0],
            )
        if stale:
            yield trn(
                "Ignored {count} answer to no question of this change.",
                "Ignored {count} answers to no question of this change.",
                stale,
            )


def _description(summaries: list[str]) -> str:
    """A large change is shown in parts, production code first, and each has its own summary."""
    first = list(dict.fromkeys(" ".join(each.split()) for each in summaries))[:_PARTS_DESCRIBED]
    return shortened(" ".join(first), _LONGEST_DESCRIPTION)


def _routing_notes(prepared: Prepared, models: Models) -> Iterator[str]:
    wishes = {rule.id: rule.model for file in prepared.files for rule in file.rules if rule.model}
    for rule_id, wanted in wishes.items():
        if wanted not in models.named and rule_id not in models.rules and not models.is_forced:
            yield (
                tr(
                    "Rule {rule} asks for the model `{wanted}`, which the settings lack; {model} judged it.",
                    rule=rule_id,
                    wanted=wanted,
                    model=models.review.label,
                )
            )
