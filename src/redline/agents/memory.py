"""What an agent remembers of a conversation, and how that is made to fit a window."""

from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.errors import RedlineError
from redline.llm.messages import Message
from redline.llm.tokens import estimate_messages, estimate_tokens, reasoning_tokens
from redline.tools.redaction import redact, redact_text, summarise_arguments

if TYPE_CHECKING:
    from redline.store.conversations import Conversations

MAX_NAME_LENGTH = 200

_KEPT_OF_OLD_TEXT = 160
_KEPT_IN_DIGEST = 300
# Compacting further than needed keeps the prompt's start, which servers cache, the same for a while.
_SHARE_AFTER_COMPACTING = 0.75
_SHARE_OF_DIGEST = 0.2


class Memory(Struct):
    digest: list[str] = []
    """A line for each thing that was said or done in the turns that no longer fit."""
    messages: list[Message] = []

    def tokens(self) -> int:
        return self._message_tokens() + self._digest_tokens()

    def compact(self, budget: int) -> bool:
        """Fits into `budget` tokens if it can, and tells whether anything went.

        A call and its result stay or go together. The request being worked on always stays whole.
        """
        if self.tokens() <= budget:
            return False
        target = int(budget * _SHARE_AFTER_COMPACTING)
        latest = max(index for index, message in enumerate(self.messages) if message.role != "tool")
        for index in range(latest):
            if self.tokens() > target:
                old = _abridged(self.messages[index], _KEPT_OF_OLD_TEXT)
                is_signed = old.reasoning and old.reasoning.is_signed
                self.messages[index] = old if is_signed else replace(old, reasoning=None)
        while self.tokens() > target and (oldest := self._oldest_dispensable()):
            self.digest += [line for message in self.messages[oldest] for line in _digest_of(message)]
            del self.messages[oldest]
            self._shorten_digest(int(budget * _SHARE_OF_DIGEST))
        kept = max(len(message.content) for message in self.messages)
        whole = self.messages
        while self.tokens() > budget and kept > _KEPT_OF_OLD_TEXT // 4:
            kept = kept * 3 // 4
            self.messages = [_abridged(message, kept) for message in whole]
        self._shorten_digest(budget - self._message_tokens())
        return True

    def as_json(self) -> str:
        """Reasoning cannot be masked, and no server needs that of an earlier request."""
        messages = [replace(message, reasoning=None) for message in self.messages]
        return msgspec.json.encode(Memory(self.digest, messages)).decode()

    def _message_tokens(self) -> int:
        """The latest reasoning must go back whole, and has the room that it had as part of an answer."""
        latest = [message for message in self.messages if message.role == "assistant"][-1:]
        return estimate_messages(self.messages) - reasoning_tokens(latest)

    def _digest_tokens(self) -> int:
        return sum(estimate_tokens(line) + 1 for line in self.digest)

    def _oldest_dispensable(self) -> slice | None:
        """An earlier exchange as a whole, or else the first round of this one, but never its last."""
        requests = [index for index, message in enumerate(self.messages) if message.role == "user"]
        if len(requests) > 1:
            return slice(0, requests[1])
        rounds = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return slice(rounds[0], rounds[1]) if len(rounds) > 1 else None

    def _shorten_digest(self, budget: int) -> None:
        """Calls go first. The opening request goes last, since it often says what all this is for."""
        while self.digest and self._digest_tokens() > budget:
            calls = (index for index, line in enumerate(self.digest) if line.startswith("You called"))
            del self.digest[next(calls, min(1, len(self.digest) - 1))]


class Conversation:
    """A memory that, given a name and a store, outlives the process."""

    def __init__(self, name: str = "", saved: "Conversations | None" = None) -> None:
        if saved and not (name.strip() and len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise RedlineError(f"a conversation's name must be 1 to {MAX_NAME_LENGTH} printable characters")
        self.name = name
        self.memory = Memory()
        self._saved = saved
        self._version = 0
        self._unsaved: list[Message] = []
        self._load()

    def add(self, *messages: Message) -> None:
        for message in messages:
            calls = tuple(replace(call, arguments=redact(call.arguments)) for call in message.tool_calls)
            text = redact_text(message.content)
            masked = replace(message, content=text, tool_calls=calls)
            self.memory.messages.append(masked)
            self._unsaved.append(masked)

    def save(self) -> None:
        """If another run has saved meanwhile, this one's turns go after that one's."""
        while self._saved and self._unsaved:
            if self._saved.save(self.name, self.memory.as_json(), self._version):
                self._version += 1
                break
            self._load()
            self.memory.messages += self._unsaved
        self._unsaved = []

    def clear(self) -> bool:
        """Tells whether there was a saved conversation."""
        self.memory, self._version, self._unsaved = Memory(), 0, []
        return self._saved.clear(self.name) if self._saved else False

    def _load(self) -> None:
        saved = self._saved.load(self.name) if self._saved else None
        self.memory = msgspec.json.decode(saved.messages, type=Memory) if saved else Memory()
        self._version = saved.version if saved else 0


def _abridged(message: Message, kept: int) -> Message:
    """With the bulk of a result, or of a call's arguments, left out."""
    if message.role == "tool":
        return replace(message, content=_cut(message.content, kept))
    calls = []
    for call in message.tool_calls:
        texts = {name: _cut(value, kept) for name, value in call.arguments.items() if isinstance(value, str)}
        calls.append(replace(call, arguments=call.arguments | texts))
    return replace(message, tool_calls=tuple(calls))


def _cut(text: str, kept: int) -> str:
    note = " [the rest was left out to fit the window]"
    return text if len(text) <= kept + len(note) else text[:kept] + note


def _digest_of(message: Message) -> list[str]:
    if message.role == "tool":
        return []
    if message.tool_calls:
        return [
            f"You called {call.name} {summarise_arguments(call.arguments)}" for call in message.tool_calls
        ]
    words = " ".join(message.content.split())
    ellipsis = "..." if len(words) > _KEPT_IN_DIGEST else ""
    return [f"{'The user' if message.role == 'user' else 'You'} said: {words[:_KEPT_IN_DIGEST]}{ellipsis}"]
