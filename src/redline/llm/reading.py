"""Finding the JSON in what a model wrote. Nothing is repaired: half an answer is a wrong answer."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from redline.i18n import tr
from redline.llm.errors import BadAnswerError, ProseAnswerError

Answer = TypeVar("Answer")

_THOUGHT_START = re.compile(r"\s*<(think|thinking|reasoning|thought)>", re.IGNORECASE)
_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning|thought)>", re.IGNORECASE)
# An empty list counts only on a line of its own: in prose, `String[]` is no answer.
_VALUE_START = re.compile(r"\{\s*\"|\[\s*\{|^(?:```(?:json)?)?[ \t]*(?P<empty>\[\s*\])[ \t`]*$", re.MULTILINE)
_WHOLE_LIST = re.compile(r"(?:```(?:json)?\s*+)?(\[.*\])[\s`]*+", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_thoughts(text: str) -> str:
    """`text` without the reasoning that comes before an answer."""
    while _THOUGHT_START.match(text):
        end = _THOUGHT_END.search(text)
        text = text[end.end() :].lstrip() if end else ""
    # Some chat templates write the opening tag themselves.
    if not text.lstrip().startswith(("{", "[", "```")) and (end := _THOUGHT_END.search(text)):
        return text[end.end() :].lstrip()
    return text


def read_answer(text: str, read: Callable[[Any], Answer]) -> Answer:
    """The one JSON value in `text` that `read` accepts. `read` raises ValueError for any other."""
    text = without_thoughts(text.removeprefix("\ufeff")).strip()
    if not text:
        raise BadAnswerError(tr("the answer is empty"))
    answers: list[Answer] = []
    problem = ""
    for value in _values(text):
        try:
            answers.append(read(value))
        except (ValueError, msgspec.ValidationError) as error:
            problem = str(error)
    if not answers and not problem:
        raise ProseAnswerError(tr("the answer cannot be read: it holds no JSON"))
    if not answers:
        raise BadAnswerError(tr("the answer cannot be read: {problem}", problem=problem))
    if any(answer != answers[0] for answer in answers):
        raise BadAnswerError(tr("the answer cannot be read: it holds several answers that differ"))
    return answers[0]


def well_formed(value: Any) -> Any:
    """`value` without the halves of characters that JSON escapes can spell and nothing can store."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [well_formed(item) for item in value]
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    return value


def unambiguous_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For JSON decoders, which would let the last of two equal keys win."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if table.setdefault(key, value) != value:
            raise ValueError(f"`{key}` is given twice")
    return table


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=unambiguous_object)
    # An answer that is one list is read as a whole, so that no item of it passes for the answer.
    if whole := _WHOLE_LIST.fullmatch(text):
        with suppress(ValueError, RecursionError):
            yield well_formed(decoder.decode(whole[1]))
            return
    position = 0
    while start := _VALUE_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start("empty" if start["empty"] else 0))
            value = well_formed(value)
        except (ValueError, RecursionError) as error:
            raise BadAnswerError(tr("the answer cannot be read: its JSON is broken or cut off")) from error
        yield value
