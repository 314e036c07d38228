"""A secret, as a place in a text."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Certainty = Literal["issued", "random", "chosen", "possible"]
"""Made by a provider; random, under a secret's name; chosen by a person; only worth masking."""


class Piece(Struct, frozen=True, order=True):
    """A stretch of one line, by character offsets."""

    start: int
    end: int
    needs_quotes: bool = False
    """A number in code, where a bare mask would not parse."""


class Secret(Struct, frozen=True):
    kind: str
    """What it is, for a message: `AWS access key`, `password`."""
    certainty: Certainty
    pieces: tuple[Piece, ...]
    """Several for a key that is written over several lines or strings."""
    name: str = ""
    """The variable or setting that holds it."""

    @property
    def start(self) -> int:
        return self.pieces[0].start

    @property
    def end(self) -> int:
        return self.pieces[-1].end

    def value(self, text: str) -> str:
        return "".join(text[piece.start : piece.end] for piece in self.pieces)


def possible(*spans: tuple[int, int]) -> Secret:
    """What is masked and never reported."""
    return Secret("secret", "possible", tuple(Piece(*span) for span in spans))


def pieces_of(secrets: Iterable[Secret]) -> list[Piece]:
    """What they cover, in order and without overlap."""
    joined: list[Piece] = []
    pieces = (piece for secret in secrets for piece in secret.pieces)
    for piece in sorted(pieces, key=lambda piece: (piece.start, not piece.needs_quotes)):
        if not joined or piece.start >= joined[-1].end:
            joined.append(piece)
        elif piece.end > joined[-1].end:
            joined[-1] = Piece(joined[-1].start, piece.end)
    return joined


def without_overlap(secrets: list[Secret]) -> list[Secret]:
    """Of two that overlap, the wider is kept, with the kind of the one that a provider issued."""
    kept: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, -secret.end)):
        if not kept or secret.start >= kept[-1].end:
            kept.append(secret)
            continue
        outer = kept[-1]
        pieces = outer.pieces
        if secret.end > outer.end:
            beyond = [piece for piece in secret.pieces if piece.end > outer.end]
            pieces += tuple(Piece(max(piece.start, outer.end), piece.end) for piece in beyond)
        is_surer = secret.certainty == "issued" and outer.certainty != "issued"
        surest = secret if is_surer else outer
        kept[-1] = Secret(surest.kind, surest.certainty, pieces, outer.name or secret.name)
    return kept
