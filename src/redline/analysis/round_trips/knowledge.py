"""The contents of `libraries.toml`."""

from typing import Literal

from msgspec import Struct

from redline.data_files import read_beside

Kind = Literal["query", "remote"]


class Library(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    kind: Kind = "query"
    writes: str = ""
    """The methods that may write, although their names do not say so."""
    bulk: str = ""
    """The writing methods of which the library has a form for many rows."""
    needs_address: bool = False
    """Only if a part of the URL is written in the code is it an API, and not a download."""


class Receiver(Library, frozen=True, kw_only=True):
    """Library types on which some methods are round trips."""

    types: tuple[str, ...]
    methods: str
    packages: tuple[str, ...] = ("",)


class NamedCall(Library, frozen=True, kw_only=True):
    name: str
    takes_class: bool = False
    """Its first argument is one, which tells it from a dictionary's method of that name."""
    takes_nothing: bool = False
    """It has no positional argument, which tells a model's `save()` from an image's `save(path)`."""
    framework: str = ""
    """It counts only in a repository whose code names this package."""


class Interfaces(Struct, frozen=True, forbid_unknown_fields=True):
    """Those that a library implements at run time."""

    query_annotations: tuple[str, ...]
    query_supertypes: tuple[str, ...]
    remote_annotations: tuple[str, ...]
    remote_field_annotations: tuple[str, ...]
    data_access_name: str
    data_access_method: str
    not_data_access: str


class Family(Struct, frozen=True, forbid_unknown_fields=True):
    languages: tuple[str, ...]
    waiting_calls: frozenset[str] = frozenset()
    """Where round trips give promises: the calls that wait for their receiver or their arguments."""
    receivers: tuple[Receiver, ...] = ()
    calls: tuple[NamedCall, ...] = ()
    interfaces: Interfaces | None = None


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    writing_name: str
    writing_text: str
    plain_write: str
    bulk_name: str
    families: dict[str, Family]


KNOWLEDGE = read_beside(__file__, Knowledge, "libraries.toml")
