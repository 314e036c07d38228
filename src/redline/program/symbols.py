"""What names resolve to. A declaration is made once for each index, so it is compared by identity."""

from __future__ import annotations

from collections.abc import Sequence
from posixpath import commonprefix
from typing import TypeVar

from msgspec import Struct

from redline.program import ir
from redline.program.facts import (
    CONSTRUCTOR,
    Annotation,
    Function,
    MapperStatement,
    TypeDeclaration,
    Variable,
)
from redline.program.walking import last_name

LIBRARY = "<library>"
"""The start of the path of a language's library signatures."""


class DeclaredType(Struct, frozen=True, eq=False):
    path: str
    declaration: TypeDeclaration
    qualified_name: str
    outer: DeclaredType | None = None

    @property
    def name(self) -> str:
        return last_name(self.declaration.name)

    def as_type(self) -> ResolvedType:
        variables = [ResolvedType(name, is_variable=True) for name in self.declaration.type_parameters]
        return ResolvedType(self.qualified_name, tuple(variables), self)

    def __repr__(self) -> str:
        return f"<type {self.qualified_name}>"


class DeclaredFunction(Struct, frozen=True, eq=False):
    path: str
    function: Function
    owner: DeclaredType | None = None
    outer: DeclaredFunction | None = None
    """For a lambda that is called from elsewhere: the function whose body holds it."""

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def is_library(self) -> bool:
        return self.path.startswith(LIBRARY)

    @property
    def called_as(self) -> str:
        """The name in a call of it, which for a constructor is its class's."""
        return self.owner.name if self.owner and self.name in (CONSTRUCTOR, "__init__") else self.name

    @property
    def label(self) -> str:
        """How a message names it."""
        if self.function.owner is None:
            return self.name
        owner = last_name(self.function.owner)
        return f"new {owner}" if self.name == CONSTRUCTOR else f"{owner}.{self.name}"

    def __repr__(self) -> str:
        return f"<function {self.label}>"


class DeclaredVariable(Struct, frozen=True):
    """A field, or a variable at the top of a file."""

    path: str
    variable: Variable
    owner: DeclaredType | None = None

    def __hash__(self) -> int:
        return hash((self.path, self.variable.name))


class Module(Struct, frozen=True):
    path: str
    """Its file; for a package without one, where its `__init__.py` would be."""


class LibraryName(Struct, frozen=True):
    """A dotted name that the project does not declare, with its import spelt out."""

    name: str
    is_package: bool = False
    """More names may follow, and lead to something of the project's."""


Meaning = DeclaredType | DeclaredFunction | DeclaredVariable | Module | LibraryName


class Literal(Struct, frozen=True):
    """A lambda or a record, with the function that spells it."""

    function: DeclaredFunction
    node: ir.Lambda | ir.Record


class BoundFunction(Struct, frozen=True):
    declared: DeclaredFunction
    owner: ResolvedType | None = None
    """The declaring type, with the type arguments that `receiver` gives it."""
    receiver: ResolvedType | None = None


class ResolvedType(Struct, frozen=True):
    name: str
    """Qualified, where the declaration or the imports tell."""
    arguments: tuple[ResolvedType, ...] = ()
    declared: DeclaredType | None = None
    """None for a library's type."""
    is_variable: bool = False
    """A type parameter that nothing has bound."""
    origin: Meaning | Literal | BoundFunction | None = None
    """Which function, class, module or literal the value is. Only `Scope.inferred_type` tells."""

    @property
    def simple_name(self) -> str:
        return last_name(self.name)

    def __str__(self) -> str:
        arguments = ", ".join(map(str, self.arguments))
        if self.name == "[]":
            return f"{arguments}[]"
        return f"{self.simple_name}<{arguments}>" if arguments else self.simple_name


class Property(Struct, frozen=True, kw_only=True, eq=False):
    """A value of an object: a field, its accessors, or both."""

    name: str
    type: ResolvedType | None
    owner: DeclaredType
    line: int
    field: Variable | None = None
    getter: DeclaredFunction | None = None
    """None also when Lombok or the compiler writes it."""
    setter: DeclaredFunction | None = None
    is_readable: bool = False
    is_writable: bool = False

    @property
    def path(self) -> str:
        return self.owner.path

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        """Those of the field and of its accessors."""
        accessors = [accessor.function for accessor in (self.getter, self.setter) if accessor]
        return tuple([each for part in (self.field, *accessors) if part for each in part.annotations])


class CallSite(Struct, frozen=True):
    caller: DeclaredFunction
    call: ir.Call | ir.New
    """A method reference is given as a call without arguments."""


class DeclaredStatement(Struct, frozen=True):
    path: str
    statement: MapperStatement


class Location(Struct, frozen=True, order=True):
    path: str
    line: int
    end_line: int
    name: str
    kind: str


Located = TypeVar("Located", DeclaredType, DeclaredStatement, Module)


def nearest(candidates: Sequence[Located], path: str) -> Located | None:
    """Where several modules of a repository declare the same thing, a file means the one next to it."""
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda candidate: shared_directories(candidate.path, path), default=None)


def shared_directories(first: str, second: str) -> int:
    return commonprefix([first, second]).count("/")


def enclosing(inside: DeclaredType | None) -> list[DeclaredType]:
    """`inside` and the types around it, from the inside out."""
    return [] if inside is None else [inside, *enclosing(inside.outer)]


def type_parameters_of(inside: DeclaredType | DeclaredFunction | None) -> tuple[str, ...]:
    if inside is None:
        return ()
    if isinstance(inside, DeclaredFunction):
        return inside.function.type_parameters + type_parameters_of(inside.owner)
    return inside.declaration.type_parameters + type_parameters_of(inside.outer)
