"""The contents of `frameworks.toml`."""

from msgspec import Struct

from redline.data_files import read_beside


class Receiver(Struct, frozen=True, forbid_unknown_fields=True):
    """Library types on which some methods are round trips."""

    types: tuple[str, ...]
    methods: str
    packages: tuple[str, ...] = ("",)
    kind: str = "query"


class NamedCall(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kind: str = "query"
    takes_class: bool = False
    """Its first argument is one, which tells it from a dictionary's method of that name."""
    takes_nothing: bool = False
    """It has no positional argument, which tells a model's `save()` from an image's `save(path)`."""
    framework: str = ""
    """It counts only in a repository whose code names this package."""


class Libraries(Struct, frozen=True, forbid_unknown_fields=True):
    receivers: tuple[Receiver, ...] = ()
    calls: tuple[NamedCall, ...] = ()


class JavaLibraries(Libraries, frozen=True, kw_only=True):
    query_annotations: tuple[str, ...]
    remote_annotations: tuple[str, ...]
    remote_field_annotations: tuple[str, ...]
    data_access_name: str
    data_access_method: str
    not_data_access: str


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    element_methods: frozenset[str]
    collector_methods: frozenset[str]
    running_methods: frozenset[str]
    container_types: tuple[str, ...]
    stream_sources: frozenset[str]
    single_value_steps: frozenset[str]
    batching_call: str
    batch_name: str
    batching_methods: frozenset[str]
    size_names: frozenset[str]
    cursor_methods: frozenset[str]
    cache_annotations: tuple[str, ...]
    cache_types: tuple[str, ...]
    one_off_path: str
    java: JavaLibraries
    python: Libraries
    script: Libraries


KNOWLEDGE = read_beside(__file__, Knowledge, "frameworks.toml")
