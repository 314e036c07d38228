"""Secrets that a name gives away: which of its values are masked, and how sure each is."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.secrets.hiding import is_credential, is_hidden, is_ordinary
from redline.secrets.knowledge import regex
from redline.secrets.looks import is_wordy, look_of
from redline.secrets.loosely_named import completed, further_values, labelled_values
from redline.secrets.named import KINDS, Value, named_certainty, value_of
from redline.secrets.names import Name, find_labels, find_names
from redline.secrets.secret import Certainty, Secret
from redline.secrets.source import Source
from redline.secrets.values import is_placeholder, split_words


def find_by_name(source: Source) -> Iterator[tuple[Secret, bool]]:
    """Each with whether it is plain: under a plain name, and as named.py reads it."""
    read_up_to = 0
    for name in find_names(source):
        for secret, is_plain in _under(source, name) if name.start >= read_up_to else ():
            read_up_to = secret.end
            yield secret, is_plain
    for label in find_labels(source):
        for value in labelled_values(source, label):
            if not source.holds_labels and is_credential(value.literal(source), label.role, is_setting=True):
                yield Secret(KINDS[label.role], "possible", value.pieces, label.text), False


def _under(source: Source, name: Name) -> Iterator[tuple[Secret, bool]]:
    kind = KINDS[name.role]
    first = value_of(source, name)
    whole = first and completed(source, first)
    if first and _is_masked(source, name, first):
        yield Secret(kind, _certainty(source, name, first), first.pieces, name.text), name.is_plain
        if whole and whole != first:
            yield Secret(kind, "possible", whole.pieces, name.text), False
        return
    values = list(further_values(source, name))
    if whole and whole != first and look_of(whole.literal(source)):
        values.append(replace(whole, is_doubtful=True))
    for value in values:
        if _is_masked(source, name, value):
            yield Secret(kind, _certainty(source, name, value), value.pieces, name.text), False


def _is_masked(source: Source, name: Name, value: Value) -> bool:
    literal, first = value.literal(source), value.pieces[0]
    if is_ordinary(literal, name.role, value.is_setting):
        return False
    look = look_of(literal)
    if name.is_plain and named_certainty(source, name, value):
        # In `label("Password:"),field("code")`, what seems quoted is a call.
        is_call = look is None and regex(r"[()]").search(literal) is not None
        return not (is_call and source.is_code(first.start, first.end))
    if source.holds_labels and look not in ("random", "hex"):
        return False
    is_array = len(value.pieces) >= 4 and all(piece.end - piece.start <= 4 for piece in value.pieces)
    needs_a_look = (value.is_doubtful or not name.is_plain) and not _may_be_a_weak_password(
        name, literal, value
    )
    if is_array or (needs_a_look and look is None):
        return is_array
    return is_hidden(source, first, name.role, value.is_setting, literal)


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
