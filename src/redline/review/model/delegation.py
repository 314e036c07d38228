"""The form in which questions go to the caller's own model, and its answers come back."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from redline.config.models import MIN_CONTEXT_WINDOW
from redline.errors import RedlineError
from redline.llm.messages import Message, Schema
from redline.llm.reading import unambiguous_object
from redline.review.model.question import Kind, Question
from redline.review.model.rendering import prompt

_ID = re.compile(r"w([0-9]{4,12})-[0-9a-f]+")
_FORM = 'write {"answers": [{"id": ..., "answer": ...}]}'


class ExportedQuestion(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    kind: Kind
    paths: list[str]
    follows: str | None = None
    """The question that this one continues. `system` is then empty, and `prompt` is only what is new."""
    problem: str = ""
    """Why the answer that was given cannot be used."""
    system: str
    prompt: str
    schema: Schema


class QuestionSet(Struct, frozen=True):
    instructions: str
    questions: list[ExportedQuestion]


def export_questions(questions: Sequence[Question], whole: bool = False) -> QuestionSet:
    """With `whole`, a question repeats the one that it follows, for a caller that remembers nothing."""
    return QuestionSet(prompt("caller"), [_exported(each, whole) for each in questions])


def window_of(question_ids: Iterable[str]) -> int | None:
    """The window that these questions were sized for."""
    windows = Counter(int(found[1]) for found in map(_ID.fullmatch, question_ids) if found)
    return next((window for window, _ in windows.most_common() if window >= MIN_CONTEXT_WINDOW), None)


def read_answers(text: str, path: str) -> dict[str, Any]:
    """An answers file: a list of `{"id", "answer"}`, bare or under `answers`, or an object by id."""
    try:
        # An assistant may save its reply with the fence around it.
        bare = re.sub(r"\A(\s*)```(?:json)?|```\s*\Z", r"\1", text)
        content = json.loads(bare, strict=False, object_pairs_hook=unambiguous_object)
    except json.JSONDecodeError as error:
        raise RedlineError(f"not valid JSON: {error.msg}", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise RedlineError(f"cannot be read: {error}", path) from error
    if isinstance(content, dict):
        content = content.get("answers", content.get("questions", content))
    if isinstance(content, dict):
        return content
    if not isinstance(content, list):
        raise RedlineError(f"holds no answers; {_FORM}", path)
    answers: dict[str, Any] = {}
    for number, entry in enumerate(content, 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
            raise RedlineError(f"answer {number} has no `id`; {_FORM}", path)
        answer = entry.get("answer", entry)
        if answers.setdefault(entry["id"], answer) != answer:
            raise RedlineError(f"question {entry['id']} has two answers that differ", path)
    return answers


def _exported(question: Question, whole: bool) -> ExportedQuestion:
    system, *turns = question.messages
    follows = None if whole else question.follows
    return ExportedQuestion(
        id=question.id,
        kind=question.kind,
        paths=question.paths,
        follows=follows,
        problem=question.problem,
        system="" if follows else system.content,
        prompt=question.new_text if follows else "\n\n".join(map(_as_text, turns)),
        schema=question.schema,
    )


def _as_text(turn: Message) -> str:
    return prompt("earlier_answer", answer=turn.content) if turn.role == "assistant" else turn.content
