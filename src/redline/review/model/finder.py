"""The conversation in which a model looks for defects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from redline.cache import digest
from redline.i18n import tr
from redline.llm.tokens import estimate_tokens
from redline.review.model import schemas
from redline.review.model.anchoring import Anchoring
from redline.review.model.answers import Answer, read_findings
from redline.review.model.candidates import Candidate, of_lead
from redline.review.model.conversation import Conversation, Opening, Tally
from redline.review.model.merging import without_repeats
from redline.review.model.question_builder import QuestionBuilder, Topic
from redline.review.model.rendering import FENCE_TOKENS, fenced, paragraphs, prompt
from redline.review.model.system_prompt import pitfalls
from redline.review.model.verifier import Origin, verifiers

# The rest of a topic's allowance for look-ups is kept for its verifier.
_SHARE_OF_LOOK_UPS = 0.7


class Finder(Conversation):
    kind = "review"
    follow_up_prompt = "find_again"

    def __init__(self, builder: QuestionBuilder, topic: Topic) -> None:
        allowance = int(topic.look_up_tokens * _SHARE_OF_LOOK_UPS)
        super().__init__(builder, topic.addressee, topic.view.paths, topic.view.shown(), allowance)
        self.topic = topic
        self._kept_for_verifier = topic.look_up_tokens - allowance
        self._candidates: list[Candidate] = []
        self._dropped: Counter[str] = Counter()

    def rule_ids(self, path: str) -> list[str]:
        return [each.rule.id for each in self.topic.system_prompt.demands if self.builder.applies(each, path)]

    def add_to(self, tally: Tally) -> None:
        tally.dropped += self._dropped
        tally.candidates += [] if self.successors else self._candidates
        tally.summaries += [answer.summary for answer in self.answers if answer.summary][:1]
        question = self.question
        if self.error and not self.halves:
            tally.fail(self.paths, str(self.error))
        elif question and question.problem:
            tally.fail(
                self.paths,
                tr("question {id} has no usable answer: {problem}", id=question.id, problem=question.problem),
            )
        elif question and not self.answers:
            tally.fail(self.paths, tr("question {id} was not answered", id=question.id))
        elif question and not self._candidates:
            tally.fail(
                self.paths,
                tr("the answer asked for look-ups, and question {id} was not answered", id=question.id),
            )

    def _opening(self) -> Opening:
        topic = self.topic
        numbered = "\n".join(lead.text(number) for number, lead in enumerate(topic.leads, 1))
        leads = fenced(prompt("leads", leads=numbered)) if topic.leads else ""
        answers_leads = bool(topic.leads) and not topic.is_thorough
        name = "find" if topic.is_thorough else "find_briefly"
        leads_task = f" {prompt('answer_leads')}" if answers_leads else ""
        traps = pitfalls(topic.view.paths)
        summary = f" {prompt('summary')}" if topic.system_prompt.is_general else ""
        bare = paragraphs(topic.data, leads, prompt(name, leads=leads_task, pitfalls=traps, look_ups=summary))
        offer = self.offer_of_look_ups(topic.system_prompt.tokens + estimate_tokens(bare) + FENCE_TOKENS)
        task = prompt(name, leads=leads_task, pitfalls=traps, look_ups=offer + summary)
        schema = schemas.answer_schema(
            self.addressee.model is not None,
            notes=schemas.list_of(schemas.TEXT) if topic.is_thorough else None,
            leads=schemas.leads(len(topic.leads)) if answers_leads else None,
            findings=schemas.findings(topic.system_prompt.labels, has_cause=topic.is_thorough),
            look_ups=schemas.look_ups() if offer else None,
            # Last, so that a model has not committed itself to a view when it looks for defects.
            summary=schemas.TEXT if summary else None,
        )
        instructions = prompt(name, leads=leads_task, pitfalls=traps, look_ups=summary)
        return Opening(
            system=topic.system_prompt.system,
            text=paragraphs(topic.data, leads, task),
            key=digest(topic.key, instructions, *(lead.question for lead in topic.leads)),
            schema=schema,
            may_look_up=bool(offer),
        )

    def _read(self, answer: Any) -> Answer:
        return read_findings(answer, self._may_look_up)

    def _note(self, answer: Answer) -> None:
        topic, prepared = self.topic, self.builder.prepared
        anchoring = Anchoring(self.builder, topic.system_prompt, topic.view.passages, self.shown)
        found = anchoring.candidates(answer.findings, self._dropped)
        claimed = {each.place for each in (*self._candidates, *found)}
        for verdict in answer.leads:
            if verdict.valid and 1 <= verdict.number <= len(topic.leads):
                lead = topic.leads[verdict.number - 1]
                demand = topic.system_prompt.general(lead.category)
                if demand and lead.place not in claimed:
                    found.append(of_lead(prepared, lead, demand[0], verdict.reason))
        self._candidates = without_repeats([*self._candidates, *found], prepared.findings)

    def _is_answered(self) -> bool:
        return any(answer.findings or answer.leads for answer in self.answers)

    def _successors(self) -> Sequence[Conversation]:
        addressee = self.builder.routing.verifier(self.addressee)
        if addressee is None or not self._candidates:
            return []
        origin = Origin(
            topic=self.topic,
            question_id=self.last_id,
            looked_up=tuple(self.looked_up),
            shown=self.shown,
            allowance=self._kept_for_verifier + max(0, self.allowance),
        )
        return verifiers(self.builder, origin, addressee, self._candidates, self.topic.is_thorough)

    def _halves(self, by_size: bool) -> Sequence[Conversation]:
        if not by_size and len(self.paths) == 1:
            return []
        return [Finder(self.builder, half) for half in self.builder.halves(self.topic)]
