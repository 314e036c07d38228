"""Putting questions to models, several at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Self, TypeVar

from msgspec import Struct, field

from redline.llm.choice import Model
from redline.llm.client import Client
from redline.llm.errors import (
    AnswerCutOffError,
    CallRefusedError,
    ModelError,
    ModelUnavailableError,
    PromptTooLongError,
)
from redline.llm.recording import Recorder
from redline.review.model.anchoring import Remark, anchor
from redline.review.model.answers import findings_schema, read_claims, read_verdict, verdict_schema
from redline.review.model.memory import Memory
from redline.review.model.questions import Addressee, Question
from redline.review.model.verdicts import NarrowQuestion
from redline.review.request import Progress

Asked = TypeVar("Asked", Question, NarrowQuestion)
Result = TypeVar("Result")

_MAX_HALVINGS_OF_A_LONG_PROMPT = 3


class Outcome(Struct):
    """What came of one question. Remarks and failures are by the key of their passage."""

    remarks: dict[str, list[Remark]] = {}
    failures: dict[str, str] = {}
    dropped: Counter[str] = field(default_factory=Counter)


class Interview:
    def __init__(self, recorder: Recorder, memory: Memory, progress: Progress) -> None:
        self._recorder = recorder
        self._memory = memory
        self._progress = progress
        self._clients: dict[Model | None, Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for client in self._clients.values():
            client.close()

    def review(self, questions: Sequence[Question]) -> list[Outcome]:
        return list(self._each("Asking the model", questions, self._review))

    def verdicts(self, questions: Sequence[NarrowQuestion]) -> list[bool | ModelError]:
        return list(self._each("Verifying", questions, self._verdict))

    def _each(
        self, stage: str, questions: Sequence[Asked], ask: Callable[[Asked], Result]
    ) -> Iterator[Result]:
        if not questions:
            return
        models = {question.addressee.model for question in questions if question.addressee.model}
        self._clients |= {model: Client(model, self._recorder) for model in models - self._clients.keys()}
        self._progress(stage, 0, len(questions))
        # Unlike an executor's, these threads do not keep Ctrl-C waiting for a slow answer.
        with ThreadPool(min(len(questions), sum(model.concurrency for model in models))) as pool:
            for done, result in enumerate(pool.imap(ask, questions), 1):
                self._progress(stage, done, len(questions))
                yield result

    def _client(self, addressee: Addressee) -> Client:
        return self._clients[addressee.model]

    def _review(self, question: Question) -> Outcome:
        outcome = Outcome()
        if error := self._try(question, outcome):
            self._recover(question, error, outcome, halvings=0)
        whole = {key: remarks for key, remarks in outcome.remarks.items() if key not in outcome.failures}
        self._memory.keep_remarks(whole)
        return outcome

    def _try(self, question: Question, outcome: Outcome) -> ModelError | None:
        schema = findings_schema(question.briefing)
        try:
            claims = self._client(question.addressee).ask(question.messages(), schema, read_claims, "review")
        except ModelError as error:
            return error
        for key, remarks in anchor(question, claims, outcome.dropped).items():
            outcome.remarks.setdefault(key, []).extend(remarks)
        return None

    def _recover(self, question: Question, error: ModelError, outcome: Outcome, halvings: int) -> None:
        """Asks in halves: for a shorter prompt or answer, or so that one file does not fail the rest."""
        halves = question.halves() if _may_halve(question, error, halvings) else []
        if not halves:
            outcome.failures |= {passage.key: str(error) for passage in question.passages}
        failed = [(half, problem) for half in halves if (problem := self._try(half, outcome))]
        for half, problem in failed:
            # When every half fails, the fault is not in the code that was sent.
            if len(failed) == len(halves) and not isinstance(problem, PromptTooLongError):
                outcome.failures |= {passage.key: str(problem) for passage in half.passages}
            else:
                self._recover(half, problem, outcome, halvings + 1)

    def _verdict(self, question: NarrowQuestion) -> bool | ModelError:
        try:
            is_valid = self._client(question.addressee).ask(
                question.messages, verdict_schema(), read_verdict, "verify"
            )
        except ModelError as error:
            return error
        self._memory.keep_verdict(question.key, is_valid)
        return is_valid


def _may_halve(question: Question, error: ModelError, halvings: int) -> bool:
    if isinstance(error, ModelUnavailableError | CallRefusedError):
        return False
    if isinstance(error, PromptTooLongError):
        return halvings < _MAX_HALVINGS_OF_A_LONG_PROMPT
    return isinstance(error, AnswerCutOffError) or len(question.paths) > 1
