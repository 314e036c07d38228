"""The contents of `frameworks.toml`."""

import re
from collections.abc import Iterable

from msgspec import Struct

from redline.data_files import read_beside
from redline.program.facts import Annotation
from redline.program.walking import last_name


class Authorization(Struct, frozen=True, forbid_unknown_fields=True):
    guard_annotation: str
    open_annotation: str
    guard_function: str
    identity_annotations: tuple[str, ...]
    identity_types: tuple[str, ...]
    checking_function: str
    data_function: str
    identity_function: str
    open_words: str
    own_words: str
    lookup_words: str
    address_matchers: tuple[str, ...]
    address_rules: str


class State(Struct, frozen=True, forbid_unknown_fields=True):
    singleton_annotations: tuple[str, ...]
    singleton_supertypes: tuple[str, ...]
    not_shared_annotations: tuple[str, ...]
    entry_annotation: str
    entry_method: str
    lifecycle_annotation: str
    lifecycle_method: str
    lifecycle_override: str
    configuring_method: str
    unsafe_collections: frozenset[str]
    unsafe_factory: str
    safe_type_prefixes: tuple[str, ...]
    changing_method: str
    unsafe_types: dict[str, str]


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    authorization: Authorization
    state: State


KNOWLEDGE = read_beside(__file__, Knowledge, "frameworks.toml")


def annotation_like(pattern: str, annotations: Iterable[Annotation]) -> Annotation | None:
    return next((each for each in annotations if re.fullmatch(pattern, last_name(each.name))), None)
