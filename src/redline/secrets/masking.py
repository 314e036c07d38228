"""Hiding secrets."""

import re
from collections.abc import Callable, Iterable

from redline.secrets.knowledge import regex
from redline.secrets.literals import Literals
from redline.secrets.recurrences import Recurrences
from redline.secrets.scanning import find_secrets
from redline.secrets.secret import Piece, Secret, pieces_of

MASK = "[masked]"
_ESCAPE = r"\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)"


class KnownSecrets:
    """Values that were recognised in one place, and are therefore masked in every other."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = frozenset(values)
        self._recurrences = Recurrences(self.values)

    def mask(self, text: str, path: str = "") -> str:
        """`text` with each secret replaced; lines keep their numbers. `path` tells the file's kind."""
        return masked(text, self.pieces(text, path))

    def pieces(self, text: str, path: str = "") -> list[Piece]:
        return pieces_of(self.find(text, path))

    def find(self, text: str, path: str = "", own: list[Secret] | None = None) -> list[Secret]:
        return find_secrets(text, path, self._recurrences, own)

    def occur_in(self, text: str) -> bool:
        return self._recurrences.occur_in(text)


NONE_KNOWN = KnownSecrets()


def mask(text: str, path: str = "") -> str:
    """As `KnownSecrets.mask`, for a text that belongs to no review or repository."""
    return NONE_KNOWN.mask(text, path)


def masked(text: str, pieces: Iterable[Piece], mask_of: Callable[[Piece], str] | None = None) -> str:
    parts = []
    position = 0
    for piece in pieces:
        shown = mask_of(piece) if mask_of else quoted_if_needed(MASK, piece)
        parts += [text[position : piece.start], shown]
        position = piece.end
    return "".join([*parts, text[position:]]) if parts else text


def quoted_if_needed(shown: str, piece: Piece) -> str:
    return f'"{shown}"' if piece.needs_quotes else shown


def mask_keeping_offsets(text: str, path: str, secrets: list[Secret] | None = None) -> str:
    """For a parser: each byte of a secret becomes `x`, so that UTF-8 offsets and the syntax tree stay.

    `secrets` spares the search, where `find_secrets` has already run on this text.
    """
    pieces = pieces_of(find_secrets(text, path) if secrets is None else secrets)
    literals = Literals(text, path) if pieces else None

    def filling(piece: Piece) -> str:
        value = text[piece.start : piece.end]
        if literals and literals.hold(piece.start, piece.end):
            # An escape at either edge may be cut in two, and then has to stay one.
            slash = text.rfind("\\", max(piece.start - 5, 0), piece.start)
            escape = regex(_ESCAPE).match(text, slash) if slash >= 0 else None
            kept = max(escape.end() - piece.start, 0) if escape else 0
            rest = regex(r"\\+\Z|(.)").sub(
                lambda found: _filled(found) if found[1] else found[0], value[kept:]
            )
            return value[:kept] + rest
        return regex(r"\\.|(0[xX])?([\da-fA-F]+\Z)|([A-Za-z\d]+|[^\0-\x7f])").sub(_filled_in_code, value)

    return masked(text, pieces, filling)


def _filled(found: re.Match[str]) -> str:
    return "x" * len(found[0].encode(errors="surrogatepass"))


def _filled_in_code(found: re.Match[str]) -> str:
    """A number stays a number, a name a name, and punctuation what it is."""
    if found[2] and (found[1] or found[2].isdigit()):
        return (found[1] or "") + "1" * len(found[2])
    return _filled(found) if found[2] or found[3] else found[0]
