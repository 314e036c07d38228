"""Turning a prepared review into questions that each fit a window."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.llm.choice import Model, Models, prompt_limit
from redline.llm.messages import Message
from redline.llm.prompting import render_prompt
from redline.llm.tokens import estimate_tokens
from redline.review.model.background import Background
from redline.review.model.briefing import (
    PROMPTS,
    Briefing,
    Demand,
    briefings_for,
    demands_of,
    general_demands,
)
from redline.review.model.listing import Listing
from redline.review.model.passages import Passage, passages_of, rows_around, split_passage
from redline.review.model.rendering import FENCE_TOKENS, fenced, file_heading, render_rows
from redline.review.stages import Prepared, ReviewedFile
from redline.rules.rule import Rule
from redline.syntax.languages import is_test_path

_FRAME_TOKENS = FENCE_TOKENS + 40
# A small change can afford whole functions and their dependencies; a large one gets a share.
_WIDENING_SHARE = 0.05
_MIN_WIDENING_TOKENS = 1200
_DEPENDENCY_SHARE = 0.05
_MIN_DEPENDENCY_TOKENS = 600
_MIN_TOKENS_TO_HALVE = 400


class Addressee(Struct, frozen=True):
    """Whom a question is for. Without a model, that is the caller or nobody yet."""

    model: Model | None
    limit: int

    @property
    def identity(self) -> str:
        """All that can change an answer."""
        model = self.model
        if model is None:
            return str(self.limit)
        settings = (model.identity, model.window, self.limit)
        return digest(*map(str, settings))


class Assignment(Struct, frozen=True):
    """Passages that are to be held to one briefing by one addressee."""

    addressee: Addressee
    briefing: Briefing
    passages: list[Passage]


class Question(Struct, frozen=True, kw_only=True):
    addressee: Addressee
    briefing: Briefing
    passages: tuple[Passage, ...]
    task: str = ""
    dependencies: str = ""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(passage.path for passage in self.passages))

    @property
    def is_about_tests(self) -> bool:
        return is_test_path(self.passages[0].path)

    def messages(self) -> list[Message]:
        files = [
            f"{file_heading(path)}\n{render_rows([row for passage in passages for row in passage.rows])}"
            for path, passages in groupby(self.passages, lambda passage: passage.path)
        ]
        data = "\n\n".join(filter(None, [self.task, *files, self.dependencies]))
        return [
            Message("system", self.briefing.system, is_masked=True),
            Message("user", render_prompt(PROMPTS, "question", data=fenced(data)), is_masked=True),
        ]

    def halves(self) -> list["Question"]:
        """Two or so smaller questions about the same code, by file if it can be; none if it is small."""
        paths = self.paths
        tokens = sum(passage.tokens for passage in self.passages)
        if len(paths) > 1:
            first = set(paths[: len(paths) // 2])
            groups = [
                list(group) for _, group in groupby(self.passages, lambda passage: passage.path in first)
            ]
        elif tokens >= _MIN_TOKENS_TO_HALVE:
            room = tokens * 6 // 10
            parts = [part for passage in self.passages for part in split_passage(passage, room)]
            groups = list(_pack(parts, room + _heading_tokens(paths[0])))
        else:
            return []
        return [replace(self, passages=tuple(group), dependencies="") for group in groups]


class _Sending(NamedTuple):
    addressee: Addressee
    briefing: Briefing


class Questionnaire:
    def __init__(self, prepared: Prepared, models: Models | None, window: int) -> None:
        """`window` is used when there are no models."""
        self.prepared = prepared
        self._models = models
        self._window = window
        self._background = Background(prepared)
        self._general = general_demands(prepared)
        self._sendings: dict[tuple[str, ...], list[_Sending]] = {}
        changed = [file for file in prepared.files if file.change.hunks]
        self._files = sorted(changed, key=lambda file: (is_test_path(file.path), file.path))
        prepared.index.prefetch(file.path for file in self._files)
        self.listings = {file.path: Listing(file, prepared.index.facts(file.path)) for file in self._files}

    def addressee(self, rule: Rule | None = None) -> Addressee:
        if self._models is None:
            return Addressee(None, prompt_limit(self._window))
        model = self._models.for_rule(rule.id, rule.model) if rule else self._models.review
        return Addressee(model, model.prompt_tokens)

    def assignments(self) -> list[Assignment]:
        """Every changed line against every demand on its file. Keys now tell all that an answer rests on."""
        assignments: dict[tuple[Addressee, str], Assignment] = {}
        for file in self._files:
            passages = passages_of(self.listings[file.path])
            for addressee, briefing in self._sendings_for(file):
                assignment = assignments.setdefault(
                    (addressee, briefing.system), Assignment(addressee, briefing, [])
                )
                scope = digest(addressee.identity, briefing.system, *self.prepared.context)
                room = self._room(assignment) - _heading_tokens(file.path)
                for passage in passages:
                    for number, part in enumerate(split_passage(passage, max(room, 100))):
                        key = digest(scope, part.key, f"{number} of {room}" if part.is_part else "")
                        assignment.passages.append(replace(part, key=key))
        return list(assignments.values())

    def questions(self, assignments: Iterable[Assignment]) -> list[Question]:
        """Production code first, and within that, questions with equal briefings side by side."""
        assignments = [assignment for assignment in assignments if assignment.passages]
        questions = []
        for assignment in assignments:
            room = self._room(assignment)
            task = self._task(assignment)
            passages = _widened(assignment.passages, room // 2, _MIN_WIDENING_TOKENS // len(assignments))
            groups = list(_pack(passages, _for_code(room)))
            for group in groups:
                used = _tokens(group)
                wanted = max(
                    used * _DEPENDENCY_SHARE, _MIN_DEPENDENCY_TOKENS / len(groups) / len(assignments)
                )
                question = Question(
                    addressee=assignment.addressee,
                    briefing=assignment.briefing,
                    passages=tuple(group),
                    task=task,
                    dependencies=self._background.dependencies(group, min(int(wanted), room - used)),
                )
                questions.append(question)
        return sorted(questions, key=lambda question: question.is_about_tests)

    def count(self, assignments: Iterable[Assignment]) -> int:
        """How many questions these would take, without the work of writing them."""
        return sum(len(list(_pack(each.passages, _for_code(self._room(each))))) for each in assignments)

    def _sendings_for(self, file: ReviewedFile) -> list[_Sending]:
        rules = [rule for rule in file.rules if rule.is_prose]
        general = [each for each in self._general if not self.prepared.rules.is_off(each.rule.id, file.path)]
        key = (*(demand.label for demand in general), *(rule.id for rule in rules))
        if key not in self._sendings:
            routed: dict[Addressee, list[Demand]] = {}
            for demand in general:
                routed.setdefault(self.addressee(demand.rule), []).append(demand)
            for rule in rules:
                routed.setdefault(self.addressee(rule), []).extend(demands_of(rule))
            self._sendings[key] = [
                _Sending(addressee, briefing)
                for addressee, demands in routed.items()
                for briefing in briefings_for(demands, addressee.limit, self.prepared.settings.language)
            ]
        return self._sendings[key]

    def _task(self, assignment: Assignment) -> str:
        return self._background.task((assignment.addressee.limit - assignment.briefing.tokens) // 6)

    def _room(self, assignment: Assignment) -> int:
        """Tokens for code and its dependencies."""
        taken = assignment.briefing.tokens + _FRAME_TOKENS + estimate_tokens(self._task(assignment))
        return assignment.addressee.limit - taken


def _for_code(room: int) -> int:
    return room - int(room * _DEPENDENCY_SHARE)


def _widened(passages: Sequence[Passage], largest: int, allowance: int) -> list[Passage]:
    """Shows whole blocks in place of excerpts, the cheapest first, while the allowance lasts."""
    allowance = max(allowance, int(sum(passage.tokens for passage in passages) * _WIDENING_SHARE))
    result = list(passages)
    for index in sorted(range(len(result)), key=lambda i: len(result[i].block.rows) - len(result[i].rows)):
        passage = result[index]
        rows = rows_around(passage.block, passage.block.rows, 0)
        if passage.is_part or len(rows) == len(passage.rows):
            continue
        whole = passage.showing(rows)
        if whole.tokens - passage.tokens > allowance:
            break
        if whole.tokens <= largest:
            allowance -= whole.tokens - passage.tokens
            result[index] = whole
    return result


def _pack(passages: Iterable[Passage], room: int) -> Iterator[list[Passage]]:
    group: list[Passage] = []
    used = 0
    for passage in passages:
        heading = _heading_tokens(passage.path)
        if group and used + passage.tokens + (heading if group[-1].path != passage.path else 0) > room:
            yield group
            group, used = [], 0
        used += passage.tokens + (heading if not group or group[-1].path != passage.path else 0)
        group.append(passage)
    if group:
        yield group


def _tokens(passages: Sequence[Passage]) -> int:
    headings = sum(map(_heading_tokens, {passage.path for passage in passages}))
    return headings + sum(passage.tokens for passage in passages)


@lru_cache(maxsize=1024)
def _heading_tokens(path: str) -> int:
    return estimate_tokens(file_heading(path)) + 3
