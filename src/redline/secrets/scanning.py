"""All the secrets of a text. Whether one is masked and how sure it is are decided apart."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from redline.i18n import translatable
from redline.secrets.arguments import passwords_of_calls, passwords_of_commands
from redline.secrets.by_name import find_by_name
from redline.secrets.encoded import decoded
from redline.secrets.hiding import is_hidden, is_ordinary
from redline.secrets.knowledge import formats
from redline.secrets.looks import is_wordy, look_of
from redline.secrets.named import KINDS
from redline.secrets.private_keys import find_private_keys
from redline.secrets.recurrences import Recurrences, values_of
from redline.secrets.secret import Piece, Secret, pieces_of, without_overlap
from redline.secrets.shaped import shaped_certainty, shaped_values
from redline.secrets.source import Source
from redline.secrets.tables import credential_cells
from redline.secrets.unplaced import find_unplaced
from redline.secrets.values import judge

_MIN_ENCODED = 24
# A Docker login in a Kubernetes Secret is base64 within base64.
_MAX_ENCODINGS = 3


def find_secrets(
    text: str, path: str = "", known: Recurrences | None = None, own: list[Secret] | None = None
) -> list[Secret]:
    """The secrets in `text`, in order; some may overlap. `path` tells the file's kind.

    `own` spares most of the search, where this has already run on the text without `known`.
    """
    source = Source(text, path)
    secrets = _recognised(source, _MAX_ENCODINGS) if own is None else []
    if secrets:
        secrets += Recurrences(recurring_values(text, secrets)).find(source)
    if known:
        secrets += known.find(source)
    return sorted([*(own or ()), *_without_code(source, secrets)], key=lambda secret: secret.start)


def recurring_values(
    text: str, secrets: list[Secret] | None = None, encodings: int = _MAX_ENCODINGS
) -> set[str]:
    """The values by which a text's secrets, and those encoded in them, are found elsewhere."""
    secrets = find_secrets(text) if secrets is None else secrets
    values = values_of(text, secrets)
    for value in {secret.value(text) for secret in secrets}:
        if inner := _encoded_in(value, encodings):
            values |= recurring_values(decoded(value), inner, encodings - 1)
    return values


def _recognised(source: Source, encodings: int) -> list[Secret]:
    """Plain ones that overlap are one secret. The others only add to what is masked, or to what is sure."""
    plain: list[Secret] = []
    further: list[Secret] = []
    for secret, is_plain in chain(_by_pattern(source), find_by_name(source)):
        (plain if is_plain else further).append(secret)
    further += _arguments_and_cells(source)
    further += find_unplaced(
        source, pieces_of(plain + further), lambda value: bool(_encoded_in(value, encodings))
    )
    return [
        _with_decoded_certainty(source.text, secret, encodings) for secret in without_overlap(plain) + further
    ]


def _by_pattern(source: Source) -> Iterator[tuple[Secret, bool]]:
    """Each with whether it is plain: a private key, or of formats.toml."""
    yield from ((key, True) for key in find_private_keys(source))
    for known, piece in shaped_values(source):
        value = source.text[piece.start : piece.end]
        certainty = shaped_certainty(source, known, piece)
        if known.evidence != "password" and is_wordy(value):
            certainty = None if is_ordinary(value, "token", is_setting=False) else certainty and "possible"
        elif known.evidence == "password" and not certainty and is_hidden(source, piece, "password"):
            certainty = "possible"
        if certainty:
            yield Secret(known.name, certainty, (piece,)), known in formats()


def _arguments_and_cells(source: Source) -> Iterator[Secret]:
    for piece in passwords_of_commands(source):
        if is_hidden(source, piece, "password"):
            value = source.text[piece.start : piece.end]
            certainty = judge(value, "password", is_setting=True) if look_of(value) else None
            yield Secret(translatable("password on a command line"), certainty or "possible", (piece,))
    for piece in passwords_of_calls(source):
        if " " not in source.text[piece.start : piece.end] and is_hidden(source, piece, "password", False):
            yield Secret("password", "possible", (piece,))
    for role, piece in credential_cells(source):
        if is_hidden(source, piece, role):
            yield Secret(KINDS[role], "possible", (piece,))


def _encoded_in(value: str, encodings: int) -> list[Secret]:
    text = decoded(value) if encodings and len(value) >= _MIN_ENCODED else ""
    return _recognised(Source(text, ""), encodings - 1) if text else []


def _with_decoded_certainty(text: str, secret: Secret, encodings: int) -> Secret:
    if secret.certainty != "possible":
        return secret
    sure = [inner for inner in _encoded_in(secret.value(text), encodings) if inner.certainty != "possible"]
    return replace(secret, kind=f"{sure[0].kind} in base64", certainty=sure[0].certainty) if sure else secret


def _without_code(source: Source, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """What a string embeds, as `f"{name}"` does, is code and stays."""
    for secret in secrets:
        pieces: list[Piece] = []
        for piece in secret.pieces:
            if source.text.find("{", piece.start, piece.end) < 0:
                pieces.append(piece)
            else:
                pieces += [
                    Piece(*span) for span in source.literals.without_substitutions(piece.start, piece.end)
                ]
        if pieces:
            yield replace(secret, pieces=tuple(pieces))
