"""Java's overloads and generic methods: which one a call means, and what its type parameters stand for."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from redline.program.facts import CONSTRUCTOR
from redline.program.hierarchy import Hierarchy
from redline.program.ir import TypeName
from redline.program.java.names import BOXES, LIBRARY_PATH
from redline.program.symbols import DeclaredFunction, ResolvedType

FUNCTION = ResolvedType("<function>")
"""The type of a lambda or a method reference, until it is known what it is passed as."""

_WIDENING = ("Byte", "Short", "Character", "Integer", "Long", "Float", "Double")
_VALUE_TYPES = frozenset({*BOXES.values(), "String"})
_VALUE_SUPERTYPES = frozenset({"Number", "CharSequence", "Serializable", "Comparable"})


class Method(Struct, frozen=True):
    """A method as a receiver has it."""

    declared: DeclaredFunction
    bindings: dict[str, ResolvedType]


def boxed_name(resolved: ResolvedType) -> str:
    return BOXES.get(resolved.name, resolved.simple_name)


class JavaCalls:
    def __init__(self, resolver: Hierarchy) -> None:
        self._resolver = resolver

    def methods(self, receiver: ResolvedType, name: str) -> list[Method]:
        """Those of the project if it has any by that name, or else those known of the libraries."""
        resolver = self._resolver
        lineage = [receiver] if name == CONSTRUCTOR else [receiver, *resolver.supertypes(receiver)]
        if receiver.declared and (found := resolver.methods_named(receiver.declared, name)):
            owners = {each.declared: each for each in lineage}
            return [Method(each, resolver.bindings(owners.get(each.owner, receiver))) for each in found]
        return self.library_methods(lineage, name)

    def library_methods(self, lineage: list[ResolvedType], name: str) -> list[Method]:
        for each in (*lineage, ResolvedType("Enum"), ResolvedType("Object")):
            definition = (
                None if each.declared else self._resolver.file(LIBRARY_PATH).types.get(each.simple_name)
            )
            if definition and (found := self._resolver.own_methods_named(definition, name)):
                return [Method(method, self._resolver.bindings(each)) for method in found]
        return []

    def select(self, methods: list[Method], arguments: Sequence[ResolvedType | None]) -> list[Method]:
        """The overloads that fit these arguments best."""
        # Scoring reads the file of each parameter's type, so the number of arguments decides if it can.
        methods = [each for each in methods if takes(each, len(arguments))] or methods
        if len(methods) == 1:
            return methods
        scores = [self._score(method, arguments) for method in methods]
        best = max(scores, default=0)
        return [method for method, score in zip(methods, scores, strict=True) if score == best]

    def parameter_type(self, method: Method, position: int) -> ResolvedType | None:
        parameters, is_variadic = method.declared.function.parameters, _is_variadic(method)
        if is_variadic and position >= len(parameters) - 1 and parameters[-1].type:
            return self.in_signature(method, parameters[-1].type).arguments[0]
        written = parameters[position].type if position < len(parameters) else None
        return self.in_signature(method, written) if written else None

    def in_signature(self, method: Method, written: TypeName) -> ResolvedType:
        declared = method.declared
        own = declared.function.type_parameters
        bindings = {name: bound for name, bound in method.bindings.items() if name not in own}
        return self._resolver.resolve_type(written, declared.path, declared, bindings)

    def single_method(self, functional: ResolvedType) -> Method | None:
        """The method that a lambda passed as `functional` stands for."""
        for each in (functional, *self._resolver.supertypes(functional)):
            definition = self._resolver.definition(each)
            if definition is None or definition.declaration.kind != "interface":
                continue
            abstract = [
                method for method in self._resolver.methods(definition) if method.function.body is None
            ]
            if abstract:
                return Method(abstract[0], self._resolver.bindings(each)) if len(abstract) == 1 else None
        return None

    def unify(
        self, pattern: ResolvedType | None, actual: ResolvedType | None, into: dict[str, ResolvedType]
    ) -> None:
        """Binds the type variables in `pattern` so that it describes `actual`."""
        if pattern is None or actual is None or actual.is_variable or actual.name in ("?", FUNCTION.name):
            return
        if pattern.is_variable:
            into.setdefault(pattern.name, actual)
        elif pattern.arguments and (matching := self._resolver.ancestor(actual, pattern.simple_name)):
            for inner_pattern, inner_actual in zip(pattern.arguments, matching.arguments, strict=False):
                self.unify(inner_pattern, inner_actual, into)

    def _score(self, method: Method, arguments: Sequence[ResolvedType | None]) -> int:
        parameters, is_variadic = method.declared.function.parameters, _is_variadic(method)
        if is_variadic and len(arguments) >= len(parameters) - 1:
            score = -1
        else:
            score = -1000 * abs(len(parameters) - len(arguments))
        for position, actual in enumerate(arguments):
            expected = self.parameter_type(method, position) if actual else None
            if actual and expected and not (is_variadic and actual.name == "[]"):
                score += self._fit(actual, expected)
        return score

    def _fit(self, actual: ResolvedType, expected: ResolvedType) -> int:
        """Higher for a closer fit, 0 if it is not known, and far below that for none."""
        given, wanted = boxed_name(actual), boxed_name(expected)
        if actual is FUNCTION:
            is_class = expected.declared is not None and expected.declared.declaration.kind != "interface"
            return -50 if is_class or wanted in (*_VALUE_TYPES, "Class", "Object", "[]") else 2
        if given == wanted:
            return 6
        if expected.is_variable or wanted == "Object":
            return 2
        if self._resolver.is_subtype(actual, wanted):
            return 4
        if given in _WIDENING and expected.name in BOXES and wanted in _WIDENING[_WIDENING.index(given) :]:
            return 4
        if given in _VALUE_TYPES:
            return 4 if wanted in _VALUE_SUPERTYPES else -50
        return -50 if wanted in _VALUE_TYPES or expected.declared or "[]" in (given, wanted) else 0


def _is_variadic(method: Method) -> bool:
    return any("variadic" in each.modifiers for each in method.declared.function.parameters[-1:])


def takes(method: Method, count: int) -> bool:
    declared = len(method.declared.function.parameters)
    return count >= declared - 1 if _is_variadic(method) else count == declared


def is_library(method: Method) -> bool:
    return method.declared.path == LIBRARY_PATH
