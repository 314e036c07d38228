"""The shape of JSON, in the same terms for every back end."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec import Struct

from redline.data_files import read_beside
from redline.findings import Span
from redline.program.facts import Function, TypeDeclaration, Variable
from redline.text import snake_case

ELEMENT = "[]"
"""The key of any element of an array, or any value of a dictionary."""
SCALAR_KINDS = ("string", "number", "boolean")
NOTHING_SENT = "nothing"
DEFAULT_GROUP = frozenset({"Default"})


class LibraryTypes(Struct, frozen=True, forbid_unknown_fields=True):
    """See java/json_types.toml."""

    kinds: dict[str, list[str]]
    objects: dict[str, dict[str, str]]
    without_fields: list[str]


@cache
def library_types(language: str) -> LibraryTypes:
    return read_beside(__file__, LibraryTypes, f"{language}/json_types.toml")


@cache
def kind_of(language: str, name: str) -> str | None:
    return next((kind for kind, names in library_types(language).kinds.items() if name in names), None)


@dataclass(eq=False)
class Field:
    name: str | None
    """On the wire; None for one that is declared but not sent."""
    declared_name: str
    make_shape: Callable[[], Shape]
    spans: tuple[Span, ...] = ()
    """Its declaration with the annotations, then its getter. Empty for a library's."""
    line: int = 0
    owner: str = ""
    request_names: tuple[str, ...] = ()
    """Those under which a request may give it."""
    is_required: bool = False
    is_validated: bool = True
    """The demands of its own fields are enforced."""
    groups: frozenset[str] = DEFAULT_GROUP
    """The validation groups in which it is required."""

    @cached_property
    def shape(self) -> Shape:
        return self.make_shape()


@dataclass(eq=False)
class Shape:
    kind: str
    """A scalar kind, `array`, `map`, `object`, `nothing` or `unknown`."""
    label: str = ""
    element: Shape | None = None
    make_members: Callable[[], Iterable[Field]] = tuple
    span: Span | None = None
    openness: str = ""
    """Why it may have fields besides its members."""
    make_variants: Callable[[], Iterable[Shape]] = tuple
    """Its subtypes, any of which may be sent in its place."""

    @cached_property
    def members(self) -> list[Field]:
        return list(self.make_members())

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {member.name: member for member in self.members if member.name is not None}

    @property
    def has_parts(self) -> bool:
        return self.kind in ("object", "array", "map")

    def part(self, key: str) -> Shape:
        if self.element is not None and (key == ELEMENT or self.kind == "map"):
            return self.element
        field = self.fields.get(key) or self.field_spelt_like(key)
        return field.shape if field else UNKNOWN_SHAPE

    def field_spelt_like(self, name: str) -> Field | None:
        """The one that has this name in another convention, such as `order_id` for `orderId`."""
        plain = name.replace("_", "").lower()
        return next(
            (field for key, field in self.fields.items() if key.replace("_", "").lower() == plain), None
        )

    def at(self, keys: Iterable[str]) -> Shape:
        shape = self
        for key in keys:
            shape = shape.part(key)
        return shape


UNKNOWN_SHAPE = Shape("unknown")


def is_compatible(old: Shape, new: Shape, seen: set[tuple[Shape, Shape]]) -> bool:
    """Whether the new JSON has all that the old had. `seen` holds the pairs for which that is known."""
    pending = [(old, new)]
    visited = set()
    while pending:
        pair = old, new = pending.pop()
        if pair in seen or pair in visited:
            continue
        visited.add(pair)
        if old.kind != new.kind or not old.fields.keys() <= new.fields.keys():
            return False
        pending += [(field.shape, new.fields[name].shape) for name, field in old.fields.items()]
        pending += [(old.element, new.element)] if old.element and new.element else []
    seen |= visited
    return True


def differences(old: Shape, new: Shape) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The fields that are added, removed and of another kind, each by its shortest way, as `list[].id`."""
    added: list[str] = []
    removed: list[str] = []
    retyped: list[str] = []
    pending, seen = [("", old, new)], set()
    for way, old, new in pending:
        if old.kind != new.kind:
            retyped.append(way.lstrip("."))
        elif (old, new) not in seen:
            seen.add((old, new))
            added += [f"{way}.{name}".lstrip(".") for name in new.fields if name not in old.fields]
            removed += [f"{way}.{name}".lstrip(".") for name in old.fields if name not in new.fields]
            kept = [name for name in old.fields if name in new.fields]
            pending += [(f"{way}.{name}", old.fields[name].shape, new.fields[name].shape) for name in kept]
            pending += [(way + ELEMENT, old.element, new.element)] if old.element and new.element else []
    return tuple(added), tuple(removed), tuple(retyped)


def renamed(name: str, convention: str) -> str:
    """`name` in a convention that is spelt like `SNAKE_CASE`, `SnakeCaseStrategy` or `to_camel`."""
    words = [word for word in snake_case(name).split("_") if word]
    convention = convention.lower().replace("_", "")
    for hint, separator in (
        ("snake", "_"),
        ("underscore", "_"),
        ("kebab", "-"),
        ("dot", "."),
        ("lowercase", ""),
    ):
        if hint in convention:
            return separator.join(words).upper() if "upper" in convention else separator.join(words)
    pascal = "".join(word.title() for word in words)
    if "pascal" in convention or "uppercamel" in convention:
        return pascal
    return pascal[:1].lower() + pascal[1:] if "camel" in convention and "_" in name else name


def variable_span(path: str, variable: Variable) -> Span:
    lines = [variable.line, *(annotation.line for annotation in variable.annotations)]
    return Span(path, min(lines), max(lines))


def span_of(path: str, declaration: Function | TypeDeclaration) -> Span:
    return Span(path, declaration.start_line, declaration.end_line)
