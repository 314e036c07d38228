"""All the secrets of a text. Whether one is masked and how sure it is are decided apart."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from redline.secrets.arguments import passwords_of_calls, passwords_of_commands
from redline.secrets.encoded import decoded
from redline.secrets.hiding import is_credential, is_ordinary
from redline.secrets.knowledge import formats, regex
from redline.secrets.looks import is_wordy, look_of
from redline.secrets.loosely_named import completed, further_values, labelled_values
from redline.secrets.named import KINDS, Value, named_certainty, value_of
from redline.secrets.names import Name, find_labels, find_names
from redline.secrets.private_keys import find_private_keys
from redline.secrets.recurrences import Recurrences, values_of
from redline.secrets.secret import Certainty, Piece, Secret, pieces_of, without_overlap
from redline.secrets.shaped import shaped_certainty, shaped_values
from redline.secrets.source import Source
from redline.secrets.tables import credential_cells
from redline.secrets.unplaced import find_unplaced
from redline.secrets.values import Role, is_placeholder, judge, split_words

_EXPANDS_VARIABLES = (
    r"(?i)(?:\.(?:(?:ba|z)?sh|ps1|php|pl|kts?|groovy|gradle|dart|md)|dockerfile|makefile|jenkinsfile)$"
)
_MIN_ENCODED = 24


def find_secrets(text: str, path: str = "", known: Recurrences | None = None) -> list[Secret]:
    """The secrets in `text`, in order; some may overlap. `path` tells the file's kind."""
    source = Source(text, path)
    sure_places, further = _shaped(source)
    sure_places += find_private_keys(source)
    _add_named(source, sure_places, further)
    further += _arguments_and_cells(source)
    further += find_unplaced(source, pieces_of(sure_places + further), lambda value: bool(_encoded_in(value)))
    secrets = [*without_overlap(sure_places), *further]
    if secrets:
        secrets = [_with_decoded_certainty(text, secret) for secret in secrets]
        secrets += Recurrences(recurring_values(text, secrets)).find(source)
    if known:
        secrets += known.find(source)
    return sorted(_without_code(source, secrets), key=lambda secret: secret.start)


def recurring_values(text: str, secrets: list[Secret] | None = None) -> set[str]:
    """The values by which a text's secrets, and those encoded in them, are found elsewhere."""
    secrets = find_secrets(text) if secrets is None else secrets
    values = values_of(text, secrets)
    for value in {secret.value(text) for secret in secrets}:
        if inner := _encoded_in(value):
            values |= recurring_values(decoded(value), inner)
    return values


def _shaped(source: Source) -> tuple[list[Secret], list[Secret]]:
    """Those of formats.toml, and those of places.toml."""
    by_shape: list[Secret] = []
    by_place: list[Secret] = []
    for known, piece in shaped_values(source):
        value = source.text[piece.start : piece.end]
        certainty = shaped_certainty(source, known, piece)
        if known.evidence != "password" and is_wordy(value):
            certainty = None if is_ordinary(value, "token", is_setting=False) else certainty and "possible"
        elif known.evidence == "password" and not certainty and _is_hidden(source, piece, "password"):
            certainty = "possible"
        if certainty:
            (by_shape if known in formats() else by_place).append(Secret(known.name, certainty, (piece,)))
    return by_shape, by_place


def _add_named(source: Source, plainly_named: list[Secret], further: list[Secret]) -> None:
    read_up_to = 0
    for name in find_names(source):
        if name.start < read_up_to:
            continue
        first = value_of(source, name)
        if first and _is_named_credential(source, name, first):
            read_up_to = first.pieces[-1].end
            secret = Secret(KINDS[name.role], _certainty(source, name, first), first.pieces, name.text)
            (plainly_named if name.is_plain else further).append(secret)
            if (whole := completed(source, first)) != first:
                further.append(Secret(secret.kind, "possible", whole.pieces, name.text))
                read_up_to = whole.pieces[-1].end
            continue
        for value in further_values(source, name):
            if _is_named_credential(source, name, value):
                read_up_to = value.pieces[-1].end
                further.append(
                    Secret(KINDS[name.role], _certainty(source, name, value), value.pieces, name.text)
                )
    for label in find_labels(source):
        for value in labelled_values(source, label):
            if not source.holds_labels and is_credential(value.literal(source), label.role, is_setting=True):
                further.append(Secret(KINDS[label.role], "possible", value.pieces, label.text))


def _is_named_credential(source: Source, name: Name, value: Value) -> bool:
    literal, first = value.literal(source), value.pieces[0]
    if is_ordinary(literal, name.role, value.is_setting):
        return False
    if name.is_plain and named_certainty(source, name, value):
        return True
    look = look_of(literal)
    if source.holds_labels and look not in ("random", "hex"):
        return False
    if len(value.pieces) >= 4 and all(piece.end - piece.start <= 4 for piece in value.pieces):
        return True
    if not first.needs_quotes and source.is_code(first.start, first.end):
        return False
    if (
        look is None
        and (value.is_doubtful or not name.is_plain)
        and not _may_be_a_weak_password(name, literal, value)
    ):
        return False
    return _is_hidden(source, first, name.role, value.is_setting, literal)


def _may_be_a_weak_password(name: Name, literal: str, value: Value) -> bool:
    """Under a name that may only be about a credential, most words are captions or the names of things."""
    own_words = split_words(name.text)
    if own_words[-1] == "pin":
        return literal.isdigit()
    if name.role in ("token", "key"):
        return False
    if " " in literal and own_words[-1] != "mnemonic":
        return value.is_setting
    return set(own_words).isdisjoint(split_words(literal))


def _certainty(source: Source, name: Name, value: Value) -> Certainty:
    literal = value.literal(source)
    certainty = named_certainty(source, name, value)
    if name.role in ("token", "key") and is_wordy(literal):
        return "possible"
    if name.is_plain and certainty:
        return certainty
    look = look_of(literal)
    if certainty is None:
        is_sure = look in ("random", "strong") and not value.is_doubtful and not is_placeholder(literal)
        return "chosen" if is_sure and name.role != "key" and "${" not in literal else "possible"
    is_sure = look in ("random", "strong") or (look == "hex" and name.role != "key")
    return certainty if is_sure else "possible"


def _arguments_and_cells(source: Source) -> Iterator[Secret]:
    for piece in passwords_of_commands(source):
        if _is_hidden(source, piece, "password"):
            value = source.text[piece.start : piece.end]
            certainty = judge(value, "password", is_setting=True) if look_of(value) else None
            yield Secret("password on a command line", certainty or "possible", (piece,))
    for piece in passwords_of_calls(source):
        if " " not in source.text[piece.start : piece.end] and _is_hidden(source, piece, "password", False):
            yield Secret("password", "possible", (piece,))
    for role, piece in credential_cells(source):
        if _is_hidden(source, piece, role):
            yield Secret(KINDS[role], "possible", (piece,))


def _is_hidden(source: Source, piece: Piece, role: Role, is_setting: bool = True, value: str = "") -> bool:
    value = value or source.text[piece.start : piece.end]
    expands = value.startswith("$") and source.text[piece.start - 1 : piece.start] != "'"
    expands = expands and regex(_EXPANDS_VARIABLES).search(source.path) is not None
    return is_credential(value, role, is_setting, expands) and (
        piece.needs_quotes or not source.is_code(piece.start, piece.end)
    )


def _encoded_in(value: str) -> list[Secret]:
    text = decoded(value) if len(value) >= _MIN_ENCODED else ""
    return find_secrets(text) if text else []


def _with_decoded_certainty(text: str, secret: Secret) -> Secret:
    if secret.certainty != "possible":
        return secret
    sure = [inner for inner in _encoded_in(secret.value(text)) if inner.certainty != "possible"]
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
