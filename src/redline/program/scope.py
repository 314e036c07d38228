"""The meaning of the names and calls in one function. Each language says what is particular to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from redline.program import ir
from redline.program.conditions import Conditions
from redline.program.constant_variables import ConstantVariables
from redline.program.constants import Collection, Constant, Evaluator, Table, Value, scalar
from redline.program.control_flow import Graph
from redline.program.facts import MODULE_CODE
from redline.program.files import Files
from redline.program.graph_builder import build_graph
from redline.program.hierarchy import Hierarchy, Names
from redline.program.locals import Local, Locals
from redline.program.symbols import (
    CallSite,
    DeclaredFunction,
    DeclaredType,
    Meaning,
    Module,
    Property,
    ResolvedType,
)
from redline.program.types import union
from redline.program.walking import called_name, dotted_name, parents_in, receiver_of, returned_values, walk

Node = TypeVar("Node", bound=ir.Node)


class Scopes(Hierarchy):
    """The part of the resolver that scopes and languages use."""

    def __init__(self, index: Files) -> None:
        super().__init__(index)
        self.constants = ConstantVariables(self)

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
        return scalar(self.value(expression, path, inside))

    def value(
        self,
        expression: ir.Expression | None,
        path: str,
        inside: DeclaredType | DeclaredFunction | None = None,
    ) -> Constant:
        """As `constant`, but it may also be an enum's member, a collection or a table."""
        return self.constants.of(
            expression, path, inside.owner if isinstance(inside, DeclaredFunction) else inside
        )


class Scope(ABC):
    assignment_declares: ClassVar[bool] = False

    def __init__(self, resolver: Scopes, function: DeclaredFunction, names: Names) -> None:
        self.names = names
        self.semantics = names.semantics
        self.resolver = resolver
        self.function = function
        self.path = function.path
        self._types: dict[ir.Expression, ResolvedType | None] = {}
        self._constants: dict[ir.Expression, Constant] = {}
        self._returned_types: dict[ir.Lambda | None, ResolvedType | None] = {}
        self._targets: dict[ir.Call | ir.New, list[DeclaredFunction]] = {}
        self._graphs: dict[ir.Lambda | None, Graph] = {}
        self._conditions: dict[ir.Lambda | None, Conditions] = {}

    @cached_property
    def locals(self) -> Locals:
        return Locals(self.function.function, self.assignment_declares)

    @cached_property
    def parents(self) -> dict[ir.Node, ir.Node]:
        """The node around each node of the body, but for its outermost statements."""
        return parents_in(self.function.function.body)

    def nodes(self, kind: type[Node]) -> list[Node]:
        """Those of the body, lambdas included, in their order. All who ask share one walk."""
        return self._nodes.get(kind) or []

    @cached_property
    def _nodes(self) -> dict[type[ir.Node], list[Any]]:
        found = defaultdict(list)
        for node in walk(self.function.function.body):
            found[type(node)].append(node)
        return found

    def ancestors(self, node: ir.Node) -> Iterator[tuple[ir.Node, ir.Node]]:
        """Each node around `node`, from the inside out, with its child on the way."""
        if isinstance(node, ir.Call) and node not in self.parents:
            # The call that a method reference stands for.
            node = node.callee
        while (parent := self.parents.get(node)) is not None:
            yield parent, node
            node = parent

    def lambda_around(self, node: ir.Node) -> ir.Lambda | None:
        """The one whose graph has the node; None for that of the function."""
        lambdas = (each for each, _ in self.ancestors(node) if isinstance(each, ir.Lambda))
        return next((each for each in lambdas if each.name != ir.INLINE_BLOCK), None)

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

    def mentions(self, local: Local) -> list[ir.Name]:
        """The names in the body that refer to it, the targets of assignments too."""
        return self._mentions.get(id(local), [])

    @cached_property
    def _mentions(self) -> dict[int, list[ir.Name]]:
        found = defaultdict(list)
        for name in self.nodes(ir.Name):
            found[id(self.local(name))].append(name)
        return found

    def values_of(self, local: Local) -> list[ir.Expression]:
        """Everything that is assigned to a local variable."""
        first = [local.value] if isinstance(local, ir.Declare) and local.value else []
        return first + self.locals.assignments.get(id(local), [])

    def only_value(self, expression: ir.Expression) -> ir.Expression:
        """`expression`, or the value of the local variable that it names if that has but one."""
        seen = set()
        while isinstance(expression, ir.Name) and expression not in seen:
            seen.add(expression)
            expression = self._assigned_once(self.local(expression)) or expression
        return expression

    def type_of(self, expression: ir.Expression | None) -> ResolvedType | None:
        """The static type, without null; None where it is not known. The name of a type has that type."""
        found = self.inferred_type(expression)
        return None if found is None or found.is_variable or found.name == "?" else found

    def inferred_type(self, expression: ir.Expression | None) -> ResolvedType | None:
        """More than `type_of` tells: null in a union, type variables, and `ResolvedType.origin`."""
        return self.resolver.recursion.answer(self._types, expression, self._infer) if expression else None

    def type_of_local(self, local: Local) -> ResolvedType | None:
        return self.resolve(local.type) if local.type else self.type_of(local.value)

    def returned_type(self, inner: ir.Lambda | None = None) -> ResolvedType | None:
        """That of the values which the function, or a lambda in it, returns."""
        return self.resolver.recursion.answer(self._returned_types, inner, self._infer_returned)

    def element_type(self, container: ResolvedType | None) -> ResolvedType | None:
        """What a loop over it goes through."""
        return None

    def targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        """What may run: the method and its overriders; an abstract one only if nothing implements it."""
        if call not in self._targets:
            found = [
                each for declared in self.declared_targets(call) for each in self._run_by(call, declared)
            ]
            self._targets[call] = list(dict.fromkeys(found))
        return self._targets[call]

    def lambdas(self, call: ir.Call) -> list[ir.Lambda]:
        """The lambdas of this file that a call may run."""
        callee = self.only_value(call.callee)
        return [callee] if isinstance(callee, ir.Lambda) else []

    def library_name(self, call: ir.Call | ir.New) -> str | None:
        """What a call of a library is, by import or by type: `os.path.join`, `java.util.Map.get`.

        Where no type is known, the name is the way to the value: `()` is a call's result, `[]` an element
        and `(#1)` the second parameter of a callback, as in `mysql.createPool().getConnection(#1).query`.
        """
        if isinstance(call, ir.New) or self.declared_targets(call):
            return None
        receiver = self.type_of(receiver_of(call))
        if receiver is None:
            return self.qualified_name(call.callee) or self._derived_name(call)
        return None if receiver.declared else f"{receiver.name}.{called_name(call)}"

    def constant(self, expression: ir.Expression | None) -> Value:
        """The value, through constants and local variables that never change; None if it is not known."""
        return None if isinstance(expression, ir.Items | ir.Record) else scalar(self.value(expression))

    def value(self, expression: ir.Expression | None) -> Constant:
        """As `constant`, but it may also be an enum's member, a collection or a table."""
        return Evaluator(self.semantics, self._constant_named).of(expression)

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

    def _derived_name(self, call: ir.Call) -> str | None:
        """For a call on the result of a library's call."""
        receiver = receiver_of(call)
        start = self.library_name(receiver) if isinstance(receiver, ir.Call) else None
        return f"{start}().{called_name(call)}" if start else None

    def _infer_returned(self, inner: ir.Lambda | None) -> ResolvedType | None:
        return union(map(self.inferred_type, returned_values((inner or self.function.function).body)))

    def _run_by(self, call: ir.Call | ir.New, declared: DeclaredFunction) -> list[DeclaredFunction]:
        own = [declared] if declared.function.body is not None else []
        if isinstance(call, ir.New) or declared.owner is None or (own and self._is_exact(call, declared)):
            return [declared]
        receiver = receiver_of(call)
        static_type = self.type_of(receiver)
        owner = static_type.declared if static_type else None if receiver else self.function.owner
        is_narrower = owner is not None and declared.owner in self.resolver.lineage(owner)
        others = self.resolver.implementations(declared, owner if is_narrower else None)
        return own + others or [declared]

    def _is_exact(self, call: ir.Call, declared: DeclaredFunction) -> bool:
        """Whether the call names the very class whose method runs, as `super.save()` does."""
        receiver = receiver_of(call)
        named = receiver.callee if isinstance(receiver, ir.Call) else receiver
        if declared.name != called_name(call) and declared.name == self.semantics.constructor:
            return True
        if isinstance(named, ir.Name | ir.Member) and named.name == "super":
            return True
        if receiver and isinstance(self.only_value(receiver), ir.New):
            made = self.type_of(self.only_value(receiver))
            return made is not None and made.declared is declared.owner
        is_global = isinstance(named, ir.Name) and self.local(named) is None
        found = self.inferred_type(named) if is_global else None
        return found is not None and isinstance(found.origin, DeclaredType)

    def _resolve(self, written: ir.TypeName) -> ResolvedType:
        return self.resolver.resolve_type(written, self.path, self.function)

    def _starts_at_local(self, expression: ir.Expression) -> bool:
        while isinstance(expression, ir.Member):
            expression = expression.owner
        return isinstance(expression, ir.Name) and self.local(expression) is not None

    def _constant_named(self, reference: ir.Name | ir.Member) -> Constant:
        constants = self.resolver.constants
        local = self.local(reference) if isinstance(reference, ir.Name) else None
        # Other functions may assign a variable of the file.
        is_shared = self.function.name == MODULE_CODE and self.locals.outermost.get(reference.name) is local
        is_shared = is_shared and reference.name in self.resolver.file(self.path).variables()
        if not self._starts_at_local(reference) or (local and is_shared):
            return constants.named(reference, self.path, self.function.owner)
        if (value := self._assigned_once(local)) is None:
            return None
        found = self.resolver.recursion.answer(self._constants, value, self.value)
        can_change = isinstance(found, Collection | Table) and found.can_change
        return None if can_change and constants.is_changed(reference.name, self.path) else found

    def _assigned_once(self, local: Local | None) -> ir.Expression | None:
        if not isinstance(local, ir.Declare) or id(local) in self.locals.lambda_parameters:
            return None
        count = len(self.locals.assignments.get(id(local), ())) + bool(local.value)
        return self.values_of(local)[0] if count == 1 and id(local) not in self.locals.iterables else None
