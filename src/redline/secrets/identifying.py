"""The masks on which finding ids rest.

An id is a digest of a masked line, and baselines and dismissals store ids. So this reading never changes,
while the one that hides secrets may grow. It takes the formats of formats.toml, private keys, and the values
of plain names.
"""

from collections.abc import Iterator

from redline.secrets.knowledge import regex
from redline.secrets.masking import masked
from redline.secrets.named import KINDS, named_certainty, value_of
from redline.secrets.names import find_names
from redline.secrets.private_keys import find_private_keys
from redline.secrets.secret import Secret, possible, without_overlap
from redline.secrets.shaped import shaped_certainty, shaped_values
from redline.secrets.source import Source


def secrets_for_ids(text: str, path: str = "") -> list[Secret]:
    source = Source(text, path)
    secrets = without_overlap([*find_private_keys(source), *_shaped(source), *_named(source)])
    values = {secret.value(text) for secret in secrets if secret.certainty == "random"}
    words = regex(r"[\w+/-]{12,}+=*").finditer(text) if values else ()
    return without_overlap([*secrets, *(possible(word.span()) for word in words if word[0] in values)])


def mask_for_ids(text: str, path: str = "") -> str:
    """Only for a digest, since it may leave secrets in."""
    return masked(text, [piece for secret in secrets_for_ids(text, path) for piece in secret.pieces])


def _shaped(source: Source) -> Iterator[Secret]:
    for known, piece in shaped_values(source, with_places=False):
        if certainty := shaped_certainty(source, known, piece):
            yield Secret(known.name, certainty, (piece,))


def _named(source: Source) -> Iterator[Secret]:
    read_up_to = 0
    for name in find_names(source, every_one=True):
        value = value_of(source, name) if name.is_plain and name.start >= read_up_to else None
        if value and (certainty := named_certainty(source, name, value)):
            read_up_to = value.pieces[-1].end
            yield Secret(KINDS[name.role], certainty, value.pieces, name.text)
