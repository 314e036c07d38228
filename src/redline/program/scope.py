"""The meaning of the names and calls in one function. Each language says what is particular to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

from redline.program import ir
from redline.program.conditions import Conditions
from redline.program.constants import Constants, Value, evaluate
from redline.program.control_flow import Graph, build_graph
from redline.program.files import Files
from redline.program.hierarchy import Hierarchy, Names
from redline.program.locals import Local, Locals
from redline.program.semantics import Semantics
from redline.program.symbols import (
    CallSite,
    DeclaredFunction,
    DeclaredType,
    Meaning,
    Module,
    Property,
    ResolvedType,
)
from redline.program.walking import dotted_name, receiver_of
from redline.syntax.parsing import MAX_NESTING


class Scopes(Hierarchy):
    """The part of the resolver that scopes and languages use."""

    def __init__(self, index: Files) -> None:
        super().__init__(index)
        self._constants = Constants(self)
        self.depth = 0
        """How many expressions wait for the type or value of another; scopes keep it within a limit."""

    @abstractmethod
    def scope(self, function: DeclaredFunction) -> Scope:
        """The meaning of the names and calls in a function's body."""

    @abstractmethod
    def callers(self, function: DeclaredFunction) -> list[CallSite]: ...

    def constant(
        self,
        expression: ir.Expression | None,
        path: str,
        inside: DeclaredType | DeclaredFunction | None = None,
    ) -> Value:
        """The value of an annotation's argument or a field's initialiser; None if it is not a constant."""
        return self._constants.of(
            expression, path, inside.owner if isinstance(inside, DeclaredFunction) else inside
        )


class Scope(ABC):
    assignment_declares: ClassVar[bool] = False
    semantics: ClassVar[Semantics] = Semantics()

    def __init__(self, resolver: Scopes, function: DeclaredFunction, names: Names) -> None:
        self.names = names
        self.resolver = resolver
        self.function = function
        self.path = function.path
        self._types: dict[int, ResolvedType | None] = {}
        self._constants: dict[int, Value] = {}
        self._graphs: dict[ir.Lambda | None, Graph] = {}
        self._conditions: dict[ir.Lambda | None, Conditions] = {}
        # Answers are kept by a node's identity, which a dropped node would pass on to a new one.
        self._kept: list[ir.Node] = []

    @cached_property
    def locals(self) -> Locals:
        return Locals(self.function.function, self.assignment_declares)

    def graph(self, inner: ir.Lambda | None = None) -> Graph:
        """The control flow of the function, or of a lambda in it."""
        if inner not in self._graphs:
            self._graphs[inner] = build_graph(inner.body if inner else self.function.function.body or ())
        return self._graphs[inner]

    def conditions(self, inner: ir.Lambda | None = None) -> Conditions:
        if inner not in self._conditions:
            self._conditions[inner] = Conditions(self.graph(inner))
        return self._conditions[inner]

    def local(self, name: ir.Name) -> Local | None:
        """The parameter or local variable that a name refers to."""
        return self.locals.of(name)

    def values_of(self, local: Local) -> list[ir.Expression]:
        """Everything that is assigned to a local variable."""
        first = [local.value] if isinstance(local, ir.Declare) and local.value else []
        return first + self.locals.assignments.get(id(local), [])

    def only_value(self, expression: ir.Expression) -> ir.Expression:
        """`expression`, or the value of the local variable that it names if that has but one."""
        for _ in range(MAX_NESTING):
            local = self.local(expression) if isinstance(expression, ir.Name) else None
            if not isinstance(local, ir.Declare) or id(local) in self.locals.lambda_parameters:
                break
            if len(values := self.values_of(local)) != 1 or id(local) in self.locals.iterables:
                break
            expression = values[0]
        return expression

    def type_of(self, expression: ir.Expression | None) -> ResolvedType | None:
        """The static type; None where it is not known. The name of a type has that type."""
        if expression is None:
            return None
        key = id(expression)
        if key not in self._types and self.resolver.depth < MAX_NESTING:
            self._types[key] = None
            self._kept.append(expression)
            self.resolver.depth += 1
            found = self._infer(expression)
            self.resolver.depth -= 1
            self._types[key] = None if found is None or found.is_variable or found.name == "?" else found
        return self._types.get(key)

    def targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        """What may run: for an abstract method, its implementations where the project has any."""
        receiver = receiver_of(call) if isinstance(call, ir.Call) else None
        found: list[DeclaredFunction] = []
        for declared in self.declared_targets(call):
            if declared.function.body is not None:
                found.append(declared)
                continue
            implementations = self.resolver.implementations(declared)
            static_type = self.type_of(receiver) if len(implementations) > 1 else None
            if static_type and static_type.declared:
                family = {
                    *self.resolver.lineage(static_type.declared),
                    *self.resolver.subtypes(static_type.declared),
                }
                implementations = [
                    each for each in implementations if each.owner in family
                ] or implementations
            found += implementations or [declared]
        return found

    def constant(self, expression: ir.Expression | None) -> Value:
        """The value, through constants and local variables that never change; None if it is not known."""
        return evaluate(expression, self._constant_named)

    def accessed_property(self, call: ir.Call) -> Property | None:
        """The property behind a call of a getter, a setter or a builder's method."""
        return None

    def qualified_name(self, expression: ir.Expression) -> str | None:
        """A dotted name with its import spelt out; None for anything else, or if it starts at a local."""
        dotted = dotted_name(expression)
        return None if dotted is None or self._starts_at_local(expression) else self._qualify(dotted)

    def meaning(self, name: str) -> Meaning | None:
        """What a name that is not local stands for; None if nothing declares or imports it.

        A dotted name is one that starts with a package.
        """
        return self.names.meaning(name, self.path, self.function.owner)

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return self.names.module_member(module, name)

    def module_named(self, name: str) -> Meaning | None:
        """What loading a module by its name gives, as `require` does."""
        return self.names.module_named(name, self.path)

    def resolve(self, written: ir.TypeName) -> ResolvedType:
        """The type that `written` means in this function."""
        return self._resolve(written)

    @abstractmethod
    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        """The project's functions that a call names; several when overloads cannot be told apart."""

    @abstractmethod
    def _infer(self, expression: ir.Expression) -> ResolvedType | None: ...

    @abstractmethod
    def _qualify(self, dotted: str) -> str: ...

    def _resolve(self, written: ir.TypeName) -> ResolvedType:
        return self.resolver.resolve_type(written, self.path, self.function)

    def _starts_at_local(self, expression: ir.Expression) -> bool:
        while isinstance(expression, ir.Member):
            expression = expression.owner
        return isinstance(expression, ir.Name) and self.local(expression) is not None

    def _constant_named(self, reference: ir.Name | ir.Member) -> Value:
        if not self._starts_at_local(reference):
            return self.resolver.constant(reference, self.path, self.function)
        value = self.only_value(reference)
        if value is reference:
            return None
        if id(value) not in self._constants and self.resolver.depth < MAX_NESTING:
            self._constants[id(value)] = None
            self.resolver.depth += 1
            self._constants[id(value)] = self.constant(value)
            self.resolver.depth -= 1
        return self._constants.get(id(value))
