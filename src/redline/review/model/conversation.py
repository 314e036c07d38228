"""A question and what follows from it: rounds of look-ups, or smaller questions when it fails."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from redline.cache import digest
from redline.llm.errors import (
    AnswerCutOffError,
    BadAnswerError,
    CallRefusedError,
    ModelError,
    ModelUnavailableError,
    PromptTooLongError,
)
from redline.llm.messages import Message, Schema
from redline.llm.reading import read_answer, well_formed
from redline.llm.tokens import estimate_messages, estimate_tokens
from redline.review.model.addressee import Addressee
from redline.review.model.answers import Answer, masked
from redline.review.model.candidates import Candidate
from redline.review.model.lookups import Served
from redline.review.model.question import Kind, Question
from redline.review.model.question_builder import QuestionBuilder
from redline.review.model.rendering import escape_control_tokens, fenced, paragraphs, prompt, unnumbered
from redline.review.model.view import Shown
from redline.review.request import LookUpRecord

_MAX_HALVINGS_OF_A_LONG_PROMPT = 3
# What a follow-up takes besides the results: the earlier answer at its shortest, and the request to go on.
_FOLLOW_UP_TOKENS = 200
_MIN_LOOK_UP_TOKENS = 150
_MIN_FOR_A_SECOND_ROUND = 450
_TOKENS_PER_LOOK_UP = 70
_TOKENS_PER_LINE = 15


class Tally(Struct):
    """What the conversations have come to so far."""

    candidates: list[Candidate] = []
    failures: dict[str, str] = {}
    summaries: list[str] = []
    dropped: Counter[str] = field(default_factory=Counter)

    def fail(self, paths: Sequence[str], reason: str) -> None:
        for path in paths:
            self.failures.setdefault(path, reason)


class Opening(Struct, frozen=True, kw_only=True):
    """The first question of a conversation."""

    system: str
    known: str = ""
    """The text that the question `follows` has shown already."""
    text: str
    key: str
    """Follows what is shown, but not the numbers of its lines."""
    schema: Schema
    follows: str | None = None
    may_look_up: bool


class Conversation(ABC):
    kind: Kind
    follow_up_prompt: ClassVar[str]

    def __init__(
        self,
        builder: QuestionBuilder,
        addressee: Addressee,
        paths: list[str],
        shown: Shown,
        allowance: int,
    ) -> None:
        """`allowance` is the tokens that its look-ups may take."""
        self.builder = builder
        self.addressee = addressee
        self.paths = paths
        self.shown = shown
        self.allowance = allowance
        self.question: Question | None = None
        """The one that is open."""
        self.last_id = ""
        self.answers: list[Answer] = []
        self.cached_answers = 0
        self.looked_up: list[str] = []
        self.error: ModelError | None = None
        self.halves: Sequence[Conversation] = ()
        self.successors: Sequence[Conversation] = ()
        self.key = ""
        self._sought = ""
        self._to_audit: Sequence[Served] = ()
        self._may_look_up = False
        self._whole: Conversation | None = None
        self._halvings = 0

    def start(self) -> None:
        opening = self._opening()
        self.key = digest(self.addressee.identity, opening.system, opening.key)
        self._may_look_up = opening.may_look_up
        if self.builder.answer_cache.was_too_large(self.key) and self._divide():
            self._retry_failed_halves()
            return
        messages = [
            _message("system", opening.system),
            _message("user", paragraphs(opening.known, opening.text)),
        ]
        self._ask(messages, opening.schema, opening.follows, opening.text)

    def take(self, given: Any) -> None:
        """An answer to the open question, as JSON or text, or the error that came in its place."""
        assert self.question
        if isinstance(given, ModelError):
            self._fail(given)
            return
        try:
            answer = given if isinstance(given, Answer) else self._parsed(given)
        except (ValueError, RecursionError, BadAnswerError) as error:
            self.question = replace(self.question, problem=str(error))
            return
        answer = masked(answer, self.builder.sources.mask)
        self.builder.answer_cache.keep_answer(self.key, answer, self.shown.numbers())
        self._accept(answer)

    def recall(self) -> bool:
        """Answers the open question from the cache. Otherwise it is asked, and its look-ups audited."""
        if self._sought == self.key:
            return False
        self._sought = self.key
        answer = self.builder.answer_cache.answer(self.key, self.shown.numbers())
        if answer is None:
            self._audit()
        else:
            self.cached_answers += 1
            self._accept(answer)
        return answer is not None

    def walk(self) -> Iterator["Conversation"]:
        yield self
        for each in (*self.halves, *self.successors):
            yield from each.walk()

    def offer_of_look_ups(self, used: int) -> str:
        """What the opening says about look-ups, if its `used` tokens leave room for any."""
        name = "look_ups" if self.kind == "review" and not self.addressee.is_small else "look_ups_briefly"
        room = self._room_for_look_ups(used + estimate_tokens(prompt(name, most=8, lines=1000)))
        if room < _MIN_LOOK_UP_TOKENS:
            return ""
        return " " + prompt(name, most=self._most_look_ups(room), lines=_lines(room))

    @abstractmethod
    def rule_ids(self, path: str) -> list[str]:
        """The rules that it holds a file to."""

    @abstractmethod
    def add_to(self, tally: Tally) -> None: ...

    @abstractmethod
    def _opening(self) -> Opening: ...

    @abstractmethod
    def _read(self, answer: Any) -> Answer: ...

    @abstractmethod
    def _note(self, answer: Answer) -> None: ...

    @abstractmethod
    def _is_answered(self) -> bool:
        """Whether the answers so far say something besides asking for more."""

    @abstractmethod
    def _successors(self) -> Sequence["Conversation"]:
        """What follows once it is over."""

    @abstractmethod
    def _halves(self, by_size: bool) -> Sequence["Conversation"]:
        """Smaller conversations about the same. Without `by_size`, only to set apart what may be at fault."""

    def _parsed(self, given: Any) -> Answer:
        return read_answer(given, self._read) if isinstance(given, str) else self._read(well_formed(given))

    def _ask(self, messages: list[Message], schema: Schema, follows: str | None, new_text: str) -> None:
        content = digest(self.addressee.identity, *(message.content for message in messages))
        self.last_id = f"w{self.builder.routing.window}-{content[:12]}"
        self.question = Question(
            id=self.last_id,
            kind=self.kind,
            paths=self.paths,
            messages=messages,
            schema=schema,
            read=self._read,
            model=self.addressee.model,
            follows=follows,
            new_text=well_formed(new_text) if follows else "",
        )

    def _accept(self, answer: Answer) -> None:
        asked, self.question = self.question, None
        assert asked
        self.answers.append(answer)
        self._note(answer)
        if len(self.answers) == 1:
            self._retry_failed_halves()
        if answer.look_ups and self._may_look_up:
            self._follow_up(asked, answer)
        else:
            self._end()

    def _end(self) -> None:
        self.successors = self._successors()
        for each in self.successors:
            each.start()

    def _follow_up(self, asked: Question, answer: Answer) -> None:
        used = estimate_messages(asked.messages)
        room = self._room_for_look_ups(used)
        wanted = answer.look_ups[: self._most_look_ups(room)]
        served = self.builder.look_ups.serve(wanted, self.paths[0], self.shown, room)
        # A small model fills in look-ups because the schema has them. Asked again, it would repeat itself.
        if self.addressee.is_small and self._is_answered() and not any(each.has_code for each in served):
            self._end()
            return
        results = paragraphs(*(each.text for each in served))
        self.looked_up.append(results)
        spent = estimate_tokens(results)
        self.allowance -= spent
        echo = _echo(
            replace(answer, look_ups=wanted), self.addressee.limit - used - spent - _FOLLOW_UP_TOKENS // 2
        )
        room = self._room_for_look_ups(used + spent + estimate_tokens(echo) + _FOLLOW_UP_TOKENS // 2)
        rounds = 1 if self.addressee.is_small else 2
        self._may_look_up = len(self.looked_up) < rounds and room >= _MIN_FOR_A_SECOND_ROUND
        more = (
            prompt("more_look_ups", lines=_lines(room)) if self._may_look_up else prompt("no_more_look_ups")
        )
        text = paragraphs(fenced(results), prompt(self.follow_up_prompt, look_ups=more))
        said = (each.message for each in answer.findings)
        self.key = digest(self.key, unnumbered(results), str(self._may_look_up), *said)
        messages = [*asked.messages, _message("assistant", echo), _message("user", text)]
        self._ask(messages, asked.schema, asked.id, text)
        self._to_audit = served

    def _audit(self) -> None:
        for each in self._to_audit:
            record = LookUpRecord(
                question=self.last_id,
                kind=each.look_up.kind,
                arguments={"target": each.look_up.target},
                outcome=each.outcome,
                text=each.text,
            )
            self.builder.prepared.environment.audit(record)

    def _room_for_look_ups(self, used: int) -> int:
        return min(self.allowance, self.addressee.limit - used - _FOLLOW_UP_TOKENS)

    def _most_look_ups(self, room: int) -> int:
        return max(1, min(3 if self.addressee.is_small else 8, room // _TOKENS_PER_LOOK_UP))

    def _fail(self, error: ModelError) -> None:
        self.question, self.error = None, error
        if self.answers:
            self._end()
        elif self._whole:
            self._retry_failed_halves()
        else:
            self._recover()

    def _recover(self) -> None:
        """Asks in halves: for a shorter prompt or answer, or so that one file does not fail the rest."""
        is_too_long = isinstance(self.error, PromptTooLongError)
        if isinstance(self.error, ModelUnavailableError | CallRefusedError):
            return
        if is_too_long and self._halvings >= _MAX_HALVINGS_OF_A_LONG_PROMPT:
            return
        by_size = is_too_long or isinstance(self.error, AnswerCutOffError)
        if self._divide(by_size) and by_size:
            self.builder.answer_cache.keep_too_large(self.key)

    def _divide(self, by_size: bool = True) -> bool:
        self.halves = self._halves(by_size)
        for half in self.halves:
            half._whole, half._halvings = self, self._halvings + 1
        for half in self.halves:
            half.start()
        return bool(self.halves)

    def _retry_failed_halves(self) -> None:
        """Once every half has had its first answer or error, the failed ones are halved again."""
        halves = self._whole.halves if self._whole else ()
        if not all(half.answers or half.error or half.halves for half in halves):
            return
        failed = [half for half in halves if half.error and not half.answers and not half.halves]
        for half in failed:
            # When every half fails, the fault is not in the code that was sent.
            if len(failed) < len(halves) or isinstance(half.error, PromptTooLongError):
                half._recover()


def _message(role: Any, text: str) -> Message:
    return Message(role, well_formed(text), is_masked=True)


def _lines(tokens: int) -> int:
    return max(10, round(tokens // _TOKENS_PER_LINE, -1))


def _echo(answer: Answer, room: int) -> str:
    """The model's answer as it is shown back to it: all of it, or what fits."""
    for shorter in (answer, replace(answer, notes=()), Answer(look_ups=answer.look_ups)):
        text = escape_control_tokens(msgspec.json.encode(shorter).decode())
        if estimate_tokens(text) <= room:
            return text
    return "{}"
