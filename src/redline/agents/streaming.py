"""Masking an answer while it is streamed."""

from collections.abc import Callable

from redline.llm.reading import without_thoughts
from redline.secrets import mask

# What starts like this may be reasoning or a tool call, which only its end can tell.
_UNCERTAIN_STARTS = ("<", "{", "`")


class AnswerStream:
    """Passes on whole words with secrets masked, since a secret may arrive in several pieces."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._received = ""
        self._shown = ""

    def receive(self, piece: str) -> None:
        self._received += piece
        text = without_thoughts(self._received).lstrip()
        if text.startswith(_UNCERTAIN_STARTS):
            return
        end = len(text)
        # Chinese has no spaces, and no secret has a Chinese character.
        while end and text[end - 1].isascii() and not text[end - 1].isspace():
            end -= 1
        self._advance_to(mask(text[:end]))

    def finish(self, answer: str) -> None:
        masked = mask(answer).strip()
        if not masked.startswith(self._shown.rstrip()):
            self._shown = ""
            masked = f"\n{masked}"
        self._advance_to(masked)

    def _advance_to(self, text: str) -> None:
        if len(text) > len(self._shown) and text.startswith(self._shown):
            self._show(text[len(self._shown) :])
            self._shown = text
