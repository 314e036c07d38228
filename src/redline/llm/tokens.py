"""Counting tokens without the model's tokenizer. The count errs on the high side."""

import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from redline.llm.messages import Message, Tool

_PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[0-9]|\n| {2,16}|\t{1,4}|[(){};,.\"']{1,2}|[!-~\x00-\x1f]")
# Letters that spell no word, as in hashes and encoded data, take a token for every one or two.
_GIBBERISH = re.compile(r"[a-z]{16,}|[A-Z]{16,}|[b-df-hj-np-tv-xz]{5,}|[a-z0-9][A-Z]{1,2}[a-z]?[A-Z0-9]")
_TOKENS_PER_MESSAGE = 8
_WINDOW_STEP = 512


# A prompt is measured when it is checked, admitted and answered.
@lru_cache(maxsize=32)
def estimate_tokens(text: str) -> int:
    """The estimate of a text is at most the sum of the estimates of its lines."""
    size = len(text.encode(errors="replace"))
    wide_bytes = size - len(text.encode("ascii", "ignore"))
    gibberish = sum(map(len, _GIBBERISH.findall(text)))
    pieces = len(_PIECE.findall(text)) + (gibberish + 1) // 2 + (wide_bytes + 1) // 2
    return max(pieces, (size + 3) // 4)


def estimate_messages(messages: Sequence[Message], tools: Sequence[Tool] = ()) -> int:
    total = sum(estimate_tokens(message.content) + _TOKENS_PER_MESSAGE for message in messages)
    total += reasoning_tokens(messages)
    structured = [*tools, *(call for message in messages for call in message.tool_calls)]
    return total + (estimate_tokens(msgspec.json.encode(structured).decode()) if structured else 0)


def reasoning_tokens(messages: Sequence[Message]) -> int:
    return sum(message.reasoning.tokens for message in messages if message.reasoning)


def was_cut(estimated: int, reported: int) -> bool:
    """Whether a server's own count shows that it read only part of the prompt."""
    # A server that cuts reports the size of its window, give or take the few tokens that it keeps.
    fills_a_window = reported >= _WINDOW_STEP - 8 and (reported + 8) % _WINDOW_STEP <= 16
    if fills_a_window:
        return reported < 0.9 * estimated
    # A low count alone proves little: some servers leave out what their prefix cache held.
    return 2000 <= reported < 0.4 * estimated
