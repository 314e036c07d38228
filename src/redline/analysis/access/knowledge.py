"""The contents of `frameworks.toml` and `protections.toml`."""

import re
from collections.abc import Iterable
from functools import cache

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
    audience_words: str
    address_matchers: tuple[str, ...]
    address_rules: str
    open_demands: tuple[str, ...]
    address_cues: tuple[str, ...]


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


class ProtectionWords(Struct, frozen=True, forbid_unknown_fields=True):
    permission_call: str
    not_permission_call: str
    permission_test: str
    permission_owners: tuple[str, ...]
    refusal_words: str
    caller_words: str
    login_words: str
    rights_words: str
    owner_words: str
    filtering_call: str
    querying_call: str
    validating_call: str
    library_validation: str
    validating_owners: tuple[str, ...]
    failure_words: str
    refusing_call: str
    cascading_annotations: tuple[str, ...]
    constraint_annotation: str
    constraint_keyword: str
    constraint_tags: tuple[str, ...]
    required_words: str
    data_scope_annotation: str
    enabling_annotation: str
    mounting_call: str
    middleware_name: str
    not_middleware: str
    filter_words: str
    deciding_words: str
    refusing_words: str
    transaction_annotation: str
    transaction_call: str
    transaction_receiver: str
    writing_call: str
    memory_words: str
    lock_annotation: str
    lock_call: str
    lock_name: str
    lock_free_words: str
    id_name: str
    store_name: str
    privileged_field: str
    owner_field: str
    self_service_words: str
    entity_annotation: str
    unbound_words: str
    whole_saving_call: str
    checking_words: str
    checking_cues: tuple[str, ...]
    copying_call: str
    dumping_call: str
    saving_call: str
    binding_call: str
    request_body: str
    counting_call: str


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    authorization: Authorization
    state: State


KNOWLEDGE = read_beside(__file__, Knowledge, "frameworks.toml")


@cache
def protection_words() -> ProtectionWords:
    return read_beside(__file__, ProtectionWords, "protections.toml")


def annotation_like(pattern: str, annotations: Iterable[Annotation]) -> Annotation | None:
    return next((each for each in annotations if re.fullmatch(pattern, last_name(each.name))), None)
