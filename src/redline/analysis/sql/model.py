"""What is known of a statement without its tables. It is cached, so it holds names and no literals."""

from msgspec import Struct


class Fault(Struct, frozen=True, array_like=True, gc=False):
    kind: str
    message: str
    path: str
    line: int
    values: dict[str, str] = {}
    is_certain: bool = False
    """It is there whenever the statement runs."""


class Column(Struct, frozen=True, array_like=True, gc=False):
    name: str
    tables: tuple[str, ...]
    """Those of which one must have it. Empty if a subquery, or something unknown, may supply it."""
    path: str
    line: int
    rivals: tuple[str, ...] = ()
    """The joined tables of which only one may have it, since it is written without one."""


class BareAlias(Struct, frozen=True, array_like=True, gc=False):
    """`a b` in a list of otherwise plain columns."""

    column: Column
    alias: str
    is_on_next_line: bool


class Pairing(Struct, frozen=True, array_like=True, gc=False):
    """A column that is given, or compared with, a named parameter."""

    column: Column
    parameter: str
    is_written: bool


class Comparison(Struct, frozen=True, array_like=True, gc=False):
    """A MyBatis test that compares a property with `''` or with one character, or measures it."""

    property: str
    is_with_empty: bool
    path: str
    line: int
    measure: str = ""
    """`length` or `size`, if it reads that of the property."""


class Statement(Struct, array_like=True):
    label: str
    """Its mapper and id, or the function that runs it."""
    path: str
    line: int
    end_line: int
    verb: str = ""
    is_parsed: bool = False
    is_spliced: bool = False
    tables: list[Column] = []
    """With the table's name as `name`."""
    columns: list[Column] = []
    filters: list[Column] = []
    """The columns that its WHERE and ON conditions test."""
    selected: list[Column] = []
    """The names of its results, with `*` for those that it does not list."""
    width: int | None = None
    """How many results a row has."""
    aliases: list[BareAlias] = []
    pairings: list[Pairing] = []
    joins: list[tuple[Column, Column]] = []
    """Columns that must be equal."""
    comparisons: list[Comparison] = []
    parameters: list[str] = []
    placeholders: int | None = None
    """How many positional arguments it takes."""
    faults: list[Fault] = []


class MappedColumn(Struct, frozen=True, array_like=True, gc=False):
    result_map: str
    column: str
    """`item_*` for those that a nested map takes by their prefix."""
    property: str
    """Dotted in a nested map."""
    line: int


class MapperFile(Struct, frozen=True, array_like=True):
    statements: list[Statement] = []
    mapped: list[MappedColumn] = []
