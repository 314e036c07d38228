"""The contents of `frameworks.toml`."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from redline.data_files import read_beside
from redline.program.facts import Annotation
from redline.program.symbols import DeclaredType
from redline.program.walking import last_name

OnMismatch = Literal["skipped", "converted", "thrown"]


class Copier(Struct, frozen=True):
    """A function that copies properties by name."""

    on_mismatch: OnMismatch
    source: int = 0
    target: int = 1
    types: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    flattens: bool = False
    """It also fills `customerName` from `customer.name`."""
    configured_by: tuple[str, ...] = ()
    """In a file that names the target, these words may give it rules of its own."""
    loosened_by: tuple[str, ...] = ()
    """Anywhere, these words may make it match other names."""


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    view_name: str
    view_package: str
    input_name: str
    descriptive_annotation: str
    opaque_filler: str
    component_annotations: tuple[str, ...]
    statement_annotations: tuple[str, ...]
    empty_superclasses: frozenset[str]
    generated_parameter: str
    generated_statements: frozenset[str]
    special_parameter_types: tuple[str, ...]
    supplied_parameters: tuple[str, ...]
    repository_types: tuple[str, ...]
    query_keyword: str
    number_widths: tuple[str, ...]
    value_types: frozenset[str]
    copiers: tuple[Copier, ...]

    def is_input(self, declared: DeclaredType) -> bool:
        return re.fullmatch(self.input_name, declared.declaration.name) is not None

    def is_view_name(self, name: str) -> bool:
        return re.fullmatch(self.view_name, name) is not None and not re.fullmatch(self.input_name, name)

    def is_view(self, declared: DeclaredType) -> bool:
        if declared.declaration.kind not in ("class", "record") or self.is_input(declared):
            return False
        if declared.outer is not None and self.is_view(declared.outer):
            return True
        package = declared.qualified_name.removesuffix(declared.declaration.name).rstrip(".")
        return self.is_view_name(declared.name) or re.fullmatch(self.view_package, package) is not None

    def only_describe(self, annotations: Iterable[Annotation]) -> bool:
        return all(re.fullmatch(self.descriptive_annotation, last_name(each.name)) for each in annotations)


KNOWLEDGE = read_beside(__file__, Knowledge, "frameworks.toml")
