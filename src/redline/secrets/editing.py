"""Masks that tell secrets apart, and putting the secrets back behind them."""

import os
import re
from hashlib import blake2b

from redline.errors import RedlineError
from redline.secrets.knowledge import regex
from redline.secrets.masking import MASK, NONE_KNOWN, KnownSecrets, masked, quoted_if_needed
from redline.secrets.scanning import find_secrets, recurring_values
from redline.secrets.secret import Piece
from redline.text import line_at

_ANY_MASK = r"\[masked(?:-[0-9a-f]{8})?\]"
# Without the key, which never leaves this process, a tag cannot be compared with the tags of guesses.
_TAG_KEY = os.urandom(16)


def mask_for_editing(text: str, path: str = "", known: KnownSecrets = NONE_KNOWN) -> str:
    """As `mask`, with a tag in each mask that tells different secrets apart while this process lives."""
    return masked(text, known.pieces(text, path), lambda piece: _tagged_mask(text, piece, path))


def unmask(edited: str, original: str, path: str = "", known: KnownSecrets = NONE_KNOWN) -> str:
    """`edited`, a changed copy of `mask_for_editing(original)`, with the real text behind its masks.

    Raises RedlineError for a mask that stands for nothing in `original`, and for one that was moved to
    where its secret would no longer be recognised, since the next read would then reveal it.
    """
    if "[masked" not in edited:
        return edited
    hidden = {_tagged_mask(original, piece, path): piece for piece in known.pieces(original, path)}
    values = {original[piece.start : piece.end] for piece in hidden.values()}
    if len(values) == 1 and MASK not in original:
        hidden[MASK] = next(iter(hidden.values()))

    parts: list[str] = []
    restored: list[Piece] = []
    position = length = 0
    for found in regex(f'"{_ANY_MASK}"|{_ANY_MASK}').finditer(edited):
        start, end = _extent(found, hidden)
        piece = hidden.get(edited[start:end])
        if piece is None:
            if edited[start:end] in original or (edited[start:end] == MASK and not hidden):
                continue
            message = f"{edited[start:end]} stands for no one secret of this file; read the file again"
            raise RedlineError(message, path or None, line_at(edited, start))
        value = original[piece.start : piece.end]
        length += start - position
        restored.append(Piece(length, length + len(value)))
        length += len(value)
        parts += [edited[position:start], value]
        position = end
    text = "".join([*parts, edited[position:]])
    # What only this file made known is forgotten with it.
    own_values = recurring_values(original, find_secrets(original, path))
    _refuse_exposure(text, path, restored, KnownSecrets(known.values - own_values))
    return text


def _extent(found: re.Match[str], hidden: dict[str, Piece]) -> tuple[int, int]:
    """Quotes belong to a mask only where it stands for a number."""
    is_in_string = found[0].startswith('"') and found[0] not in hidden
    return (found.start() + 1, found.end() - 1) if is_in_string else found.span()


def _refuse_exposure(text: str, path: str, restored: list[Piece], known: KnownSecrets) -> None:
    covered = iter(known.pieces(text, path))
    cover = next(covered, None)
    for piece in restored:
        while cover is not None and cover.end < piece.end:
            cover = next(covered, None)
        if cover is None or cover.start > piece.start:
            message = (
                "the edit moves a masked secret to where it would show; keep it under its name, or remove it"
            )
            raise RedlineError(message, path or None, line_at(text, piece.start))


def _tagged_mask(text: str, piece: Piece, path: str) -> str:
    value = f"{path}\0{piece.needs_quotes}\0{text[piece.start : piece.end]}".encode(errors="surrogatepass")
    return quoted_if_needed(f"[masked-{blake2b(value, key=_TAG_KEY, digest_size=4).hexdigest()}]", piece)
