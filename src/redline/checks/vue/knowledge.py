"""The contents of the TOML files, and telling a slip of the keys from another word."""

from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from redline.analysis.keys import is_one_slip
from redline.data_files import read_beside

_SHORTEST_SLIP = 4


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    options: str
    hooks: str
    native_events: str
    native_attributes: str
    lazy_components: str
    takes_refs: str
    sends_requests: str
    takes_values: str
    mutators: str
    flags: str
    bound_attributes: str
    path_attributes: str
    takes_functions: str
    inputs: str
    instance: str
    cell: str
    rule_keys: str
    labelled: str
    need_native: dict[str, str]
    renamed_in_3: dict[str, str]
    form_items: dict[str, str]
    plugins: dict[str, str]
    choices: dict[str, tuple[str, ...]]


@cache
def known() -> Knowledge:
    return read_beside(__file__, Knowledge, "knowledge.toml")


@cache
def libraries() -> dict[str, str]:
    return read_beside(__file__, dict[str, str], "libraries.toml")


@cache
def library_words() -> frozenset[str]:
    return words(" ".join(libraries().values()))


@cache
def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def meant(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs in case, in one letter, or in the order of two."""
    return min((each for each in candidates if each != name and _is_slip(name, each)), default=None)


def _is_slip(written: str, right: str) -> bool:
    if abs(len(written) - len(right)) > 1:
        return False
    written, right = written.lower(), right.lower()
    if written == right or min(len(written), len(right)) < _SHORTEST_SLIP:
        return written == right
    return is_one_slip(written, right)
