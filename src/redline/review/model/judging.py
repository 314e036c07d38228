"""A review by the operator's models."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from redline.llm.choice import Model, Models
from redline.llm.errors import ModelError
from redline.llm.recording import Meter, Recorder
from redline.review.model.candidates import dropped_notes, matched, remarked
from redline.review.model.interview import Interview, Outcome
from redline.review.model.memory import Memory, divide
from redline.review.model.merging import Candidate, merged, without_repeats
from redline.review.model.questions import Addressee, Question, Questionnaire
from redline.review.model.verdicts import narrow_question
from redline.review.stages import Judgement, Prepared


def judge(prepared: Prepared, models: Models, recorder: Recorder | None = None) -> Judgement:
    """A model's failure is never raised: it is told for each file that it leaves unjudged."""
    meter = Meter(recorder, models.token_budget)
    memory = Memory(prepared.environment.cache_directory)
    with Interview(meter, memory, prepared.request.progress) as interview:
        hearing = _Hearing(Questionnaire(prepared, models, models.review.window), models, memory, interview)
        claimed = hearing.review()
        confirmed = hearing.confirm()
        known = [*prepared.findings, *(candidate.finding for candidate in confirmed)]
        verified = hearing.verify(without_repeats(claimed, known))
    return Judgement(
        judge=", ".join(hearing.judges or [models.review.label]),
        findings=[*(candidate.finding for candidate in confirmed), *merged(verified)],
        failures=hearing.failures,
        usage=replace(meter.usage, cached_calls=hearing.cached_calls),
        notes=[*_routing_notes(prepared, models), *dropped_notes(hearing.dropped)],
    )


class _Hearing:
    def __init__(
        self, questionnaire: Questionnaire, models: Models, memory: Memory, interview: Interview
    ) -> None:
        self._questionnaire = questionnaire
        self._prepared = questionnaire.prepared
        self._models = models
        self._memory = memory
        self._interview = interview
        self.failures: dict[str, str] = {}
        self.dropped: Counter[str] = Counter()
        self.cached_calls = 0
        self.judges: dict[str, None] = {}

    def review(self) -> list[Candidate]:
        assignments = self._questionnaire.assignments()
        self.judges = {each.addressee.model.label: None for each in assignments if each.addressee.model}
        remarks = self._memory.remarks(assignments)
        division = divide(assignments, remarks)
        self.cached_calls += self._questionnaire.count(division.answered)
        questions = self._questionnaire.questions(division.pending)
        for question, outcome in zip(questions, self._outcomes(questions), strict=True):
            remarks |= outcome.remarks
            self.dropped += outcome.dropped
            for passage in question.passages:
                if passage.key in outcome.failures:
                    self.failures.setdefault(passage.path, outcome.failures[passage.key])
        return list(remarked(self._prepared, assignments, remarks))

    def confirm(self) -> list[Candidate]:
        matches = list(matched(self._questionnaire))
        addressees = [self._questionnaire.addressee(match.demand.rule) for match in matches]
        confirmed = []
        for match, verdict in zip(matches, self._verdicts(matches, addressees), strict=True):
            if isinstance(verdict, ModelError):
                self._fail(match, f"a match of {match.finding.rule} was not judged: {verdict}")
            elif verdict:
                confirmed.append(_counted(match, not self._finder(match).advisory))
        return confirmed

    def verify(self, candidates: list[Candidate]) -> list[Candidate]:
        verifier = self._models.verify
        if verifier is None:
            return candidates
        # A rule that needs a particular model is not overruled by the routine one.
        verifiers = [
            self._finder(each) if verifier == self._models.review else verifier for each in candidates
        ]
        verdicts = self._verdicts(candidates, [Addressee(model, model.prompt_tokens) for model in verifiers])
        kept = []
        for candidate, model, verdict in zip(candidates, verifiers, verdicts, strict=True):
            if isinstance(verdict, ModelError):
                self._fail(candidate, f"a finding was not verified: {verdict}")
                kept.append(candidate)
            elif verdict:
                kept.append(_counted(candidate, not (model.advisory or self._finder(candidate).advisory)))
            else:
                self.dropped["did not survive verification"] += 1
        return kept

    def _outcomes(self, questions: list[Question]) -> Iterator[Outcome]:
        # Asked side by side, a question about tests could take the budget before one that stands ahead of it.
        has_budget = self._models.token_budget is not None
        for _, batch in groupby(questions, lambda question: has_budget and question.is_about_tests):
            yield from self._interview.review(list(batch))

    def _verdicts(self, candidates: list[Candidate], addressees: list[Addressee]) -> list[bool | ModelError]:
        questions = [
            narrow_question(self._prepared, *pair) for pair in zip(candidates, addressees, strict=True)
        ]
        known = [self._memory.verdict(question.key) for question in questions]
        pending = [question for question, verdict in zip(questions, known, strict=True) if verdict is None]
        self.cached_calls += len(questions) - len(pending)
        fresh = iter(self._interview.verdicts(pending))
        return [next(fresh) if verdict is None else verdict for verdict in known]

    def _finder(self, candidate: Candidate) -> Model:
        return self._models.for_rule(candidate.demand.rule.id, candidate.demand.rule.model)

    def _fail(self, candidate: Candidate, reason: str) -> None:
        self.failures.setdefault(candidate.finding.path, reason)


def _counted(candidate: Candidate, counts: bool) -> Candidate:
    return replace(candidate, finding=replace(candidate.finding, advisory=not counts))


def _routing_notes(prepared: Prepared, models: Models) -> Iterator[str]:
    wishes = {rule.id: rule.model for file in prepared.files for rule in file.rules if rule.model}
    for rule_id, wanted in wishes.items():
        if wanted not in models.named and rule_id not in models.rules and not models.is_forced:
            yield (
                f"Rule {rule_id} asks for the model `{wanted}`, which the settings lack; "
                f"{models.review.label} judged it."
            )
