"""From a language's types to shapes: what Java and Python have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial

from redline.findings import Span
from redline.program import ir
from redline.program.route import Route, RouteParameter
from redline.program.scope import Scopes
from redline.program.shapes import (
    DEFAULT_GROUP,
    NOTHING_SENT,
    SCALAR_KINDS,
    UNKNOWN_SHAPE,
    Field,
    Shape,
    kind_of,
    library_types,
)
from redline.program.symbols import DeclaredFunction, ResolvedType

# `Box<T>` with a field of `Box<List<T>>` has ever longer types.
_LONGEST_TYPE = 300


class ShapeReader(ABC):
    language: str

    def __init__(self, resolver: Scopes) -> None:
        self.resolver = resolver
        self._shapes: dict[ResolvedType, Shape] = {}

    @abstractmethod
    def response(self, route: Route) -> Shape: ...

    @abstractmethod
    def request(self, route: Route, parameter: RouteParameter) -> Shape:
        """The shape of a parameter, if the demands of its fields are enforced."""

    def groups(self, route: Route, parameter: RouteParameter) -> frozenset[str]:
        """The validation groups whose demands hold for a parameter."""
        return DEFAULT_GROUP

    def reads_body(self, route: Route) -> bool:
        """Whether the handler's code, and not only its signature, may decide the response's shape."""
        return True

    @abstractmethod
    def _object(self, resolved: ResolvedType) -> Shape: ...

    def shape(self, resolved: ResolvedType | None) -> Shape:
        if resolved is None or resolved.is_variable or len(str(resolved)) > _LONGEST_TYPE:
            return UNKNOWN_SHAPE
        if resolved not in self._shapes:
            self._shapes[resolved] = UNKNOWN_SHAPE
            self._shapes[resolved] = self._object(resolved) if resolved.declared else self._library(resolved)
        return self._shapes[resolved]

    def as_type(self, shape: Shape) -> ResolvedType:
        """A stand-in by which a shape can be the argument of a generic type."""
        stand_in = ResolvedType(f"{shape.label or 'Object'}#{len(self._shapes)}")
        self._shapes[stand_in] = shape
        return stand_in

    def literal(self, function: DeclaredFunction, entries: Iterable[tuple[ir.Expression, Shape]]) -> Shape:
        """A dictionary that a function fills, of which the constant keys are known."""
        scope = self.resolver.scope(function)
        members = []
        for key, shape in entries:
            if isinstance(name := scope.constant(key), str):
                span = Span(function.path, key.line, key.line)
                members.append(Field(name, name, partial(_given, shape), (span,), key.line, function.label))
        whole = Span(function.path, function.function.line, function.function.end_line)
        if not members:
            return UNKNOWN_SHAPE
        return Shape("object", "Map", None, members.copy, whole, openness="it is a dictionary")

    def openness(self, resolved: ResolvedType) -> str:
        """The supertypes of which the fields are not known."""
        harmless = library_types(self.language).without_fields
        unknown = [each for each in self.resolver.supertypes(resolved) if each.declared is None]
        return ", ".join(each.simple_name for each in unknown if each.simple_name not in harmless)

    def library_fields(self, resolved: ResolvedType) -> list[Field]:
        rows = Shape("array", "List", self.shape(resolved.arguments[0] if resolved.arguments else None))
        return [
            Field(
                name,
                name,
                partial(_given, rows if kind == "rows" else Shape(kind)),
                owner=resolved.simple_name,
            )
            for name, kind in library_types(self.language).objects.get(resolved.name, {}).items()
        ]

    def _library(self, resolved: ResolvedType) -> Shape:
        kind, arguments = kind_of(self.language, resolved.simple_name), resolved.arguments
        label = str(resolved)
        if kind in SCALAR_KINDS or kind == NOTHING_SENT:
            return Shape(kind, label)
        if kind == "wrapper":
            return self.shape(arguments[0] if arguments else None)
        if kind in ("array", "map") and label != "byte[]":
            return Shape(kind, label, self.shape(arguments[-1] if arguments else None))
        if resolved.name == "|":
            present = [each for each in arguments if each.name != "None"]
            return self.shape(present[0]) if len(present) == 1 else UNKNOWN_SHAPE
        members = self.library_fields(resolved)
        return (
            Shape("object", label, None, members.copy, openness=resolved.name) if members else UNKNOWN_SHAPE
        )


def _given(shape: Shape) -> Shape:
    return shape
