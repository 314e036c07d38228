"""Types and calls in a function, in a language where functions are values and types are mostly inferred."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

from msgspec.structs import replace

from redline.program import ir
from redline.program.hierarchy import Names
from redline.program.locals import LambdaParameter, Local
from redline.program.members import Known, Members
from redline.program.scope import Scope, Scopes
from redline.program.symbols import (
    BoundFunction,
    DeclaredFunction,
    DeclaredType,
    LibraryName,
    Literal,
    Module,
    ResolvedType,
)
from redline.program.types import UNKNOWN, bounded, has_variables, library_value, substituted, union
from redline.program.walking import called_name


class InferringScope(Scope):
    """A variable has one type throughout: the written one, or else that of all that is assigned to it."""

    calls_construct: ClassVar[bool] = False
    """Calling a class makes an object."""

    def __init__(self, resolver: Scopes, function: DeclaredFunction, names: Names, members: Members) -> None:
        super().__init__(resolver, function, names)
        self.members = members
        self._local_types: dict[int, Known] = {}

    def type_of(self, expression: ir.Expression | None) -> Known:
        options = self.members.options(self.inferred_type(expression))
        if any(isinstance(each.origin, LibraryName | Module) or each.name == "=>" for each in options):
            return None
        return union([replace(each, origin=None) if each.origin else each for each in options])

    def inferred_type(self, expression: ir.Expression | None) -> Known:
        if self.function.outer:
            return self.resolver.scope(self.function.outer).inferred_type(expression)
        return super().inferred_type(expression)

    def type_of_local(self, local: Local) -> Known:
        return self.resolver.recursion.answer(self._local_types, id(local), lambda _: self._of_local(local))

    def element_type(self, container: Known) -> Known:
        return self.members.element(container)

    def resolve(self, written: ir.TypeName) -> ResolvedType:
        return self.resolver.resolve_type(written, self.path, self.function, self._lambda_variables)

    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        found = []
        for callee in self._callees(call):
            if isinstance(callee.origin, BoundFunction) and not callee.origin.declared.is_library:
                found.append(callee.origin.declared)
            elif isinstance(callee.origin, Literal) and isinstance(inner := callee.origin.node, ir.Lambda):
                home = callee.origin.function
                file = self.resolver.file(home.path)
                if home is not (self.function.outer or self.function) or inner in file.held_functions:
                    found.append(file.as_function(inner, home))
        return list(dict.fromkeys(found))

    def lambdas(self, call: ir.Call) -> list[ir.Lambda]:
        origins = [callee.origin for callee in self._callees(call)]
        own = [each.node for each in origins if isinstance(each, Literal) and each.function.path == self.path]
        return [node for node in own if isinstance(node, ir.Lambda)]

    def library_name(self, call: ir.Call | ir.New) -> str | None:
        if any(isinstance(each.origin, DeclaredType) for each in self.members.options(self._called(call))):
            return None
        for callee in self._callees(call):
            if isinstance(callee.origin, LibraryName):
                return callee.name
            if isinstance(bound := callee.origin, BoundFunction) and bound.declared.is_library:
                owner = bound.receiver if bound.receiver and not bound.receiver.declared else bound.owner
                label = self.members.library_label(owner) if owner else ""
                return f"{label}.{bound.declared.name}".lstrip(".")
        return None

    @cached_property
    def _lambda_variables(self) -> dict[str, ResolvedType]:
        return {name: ResolvedType(name, is_variable=True) for name in self.locals.type_parameters}

    def _called(self, call: ir.Call | ir.New) -> Known:
        if isinstance(call, ir.Call):
            return self.inferred_type(call.callee)
        first, *rest = call.type.name.split(".")
        local = self.locals.by_name.get(first)
        found = self.type_of_local(local) if local else self._of_global(first)
        for name in rest:
            found = self.members.member(found, name)
        return found

    def _callees(self, call: ir.Call | ir.New) -> list[ResolvedType]:
        """The functions that may run, with a class's constructor in place of the class."""
        found = []
        for option in self.members.options(self._called(call)):
            if option.declared:
                found += self._functions_of(option)
            else:
                # A library may name the type of a function, as Vue does for `emit`.
                is_named = not option.origin and "." in option.name
                found.append(library_value(option.name) if is_named else option)
        return found

    def _functions_of(self, callee: ResolvedType) -> list[ResolvedType]:
        is_class = isinstance(callee.origin, DeclaredType)
        name = self.semantics.constructor if is_class else self.semantics.special_methods.get("call", "")
        return self.members.options(self.members.member(callee, name)) if name else []

    def _infer(self, expression: ir.Expression) -> Known:
        members, infer = self.members, self.inferred_type
        match expression:
            case ir.Name():
                local = self.local(expression)
                return self.type_of_local(local) if local else self._of_name(expression)
            case ir.Member():
                return members.member(infer(expression.owner), expression.name)
            case ir.Call() | ir.New():
                return self._result(expression)
            case ir.Subscript(owner=owner, key=key):
                return members.item(infer(owner), key.value if isinstance(key, ir.Constant) else None)
            case ir.Cast(type=written, value=value):
                return members.expanded(self.resolve(written)) or infer(value)
            case ir.Lambda():
                return ResolvedType("=>", origin=Literal(self.function, expression))
            case ir.Conditional():
                return union([infer(expression.then), infer(expression.otherwise)])
            case ir.Assign(value=value) | ir.Operation(operator=",", operands=(*_, value)):
                return infer(value)
            case ir.Operation(operator="await", operands=(value,)):
                return members.awaited(infer(value))
            case ir.Operation(operator="||" | "??", operands=(*first, last)):
                return union([*(each for one in first for each in members.options(infer(one))), infer(last)])
            case ir.Operation(operator="&&", operands=(*_, last)):
                return infer(last)
        return self._of_literal(expression)

    def _of_local(self, local: Local) -> Known:
        members = self.members
        if local.type is not None and (written := members.expanded(self.resolve(local.type))):
            return self._as_written(local, written)
        if (iterable := self.locals.iterables.get(id(local))) is not None:
            return members.element(self.inferred_type(iterable))
        given = self.locals.lambda_parameters.get(id(local))
        values = [local.value, *self.locals.assignments.get(id(local), ())]
        return union([self._passed(given) if given else None, *map(self.inferred_type, values)])

    def _passed(self, parameter: LambdaParameter) -> Known:
        """What the function that a lambda is given to passes to it."""
        argument = self.locals.arguments.get(id(parameter.function))
        if argument is None:
            return None
        found: list[Known] = []
        for callee in self._callees(argument.call):
            if isinstance(callee.origin, LibraryName):
                found.append(library_value(f"{callee.name}(#{parameter.position})"))
            for expected in self.members.options(self.members.parameter(callee, argument.position)):
                if passed := self.members.parameter(expected, parameter.position):
                    found.append(self._bound(passed, callee, argument.call, with_lambdas=False))
        return union(found)

    def _result(self, call: ir.Call | ir.New) -> Known:
        found: list[Known] = []
        for option in self.members.options(self._called(call)):
            if isinstance(option.origin, DeclaredType):
                found.append(self._instance(option.origin.as_type(), option, call))
            elif isinstance(option.origin, LibraryName):
                found.append(self._library_result(option, call))
            else:
                for callee in self._functions_of(option) if option.declared else [option]:
                    if result := self.members.result(callee):
                        found.append(self._bound(result, callee, call, with_lambdas=True))
        return union(found)

    def _library_result(self, callee: ResolvedType, call: ir.Call | ir.New) -> Known:
        known = self.members.definition(callee)
        if known and known.declaration.kind == "class":
            instance = ResolvedType(callee.name, known.as_type().arguments)
            return self._instance(instance, replace(instance, arguments=()), call)
        if known and (methods := self.resolver.own_methods_named(known, "<call>")):
            return self.members.result(ResolvedType("=>", origin=BoundFunction(methods[0])))
        # By convention only a class has a capital, so a library's constructor is told from its functions.
        is_class = isinstance(call, ir.Call) and called_name(call).lstrip("_")[:1].isupper()
        if isinstance(call, ir.New) or (is_class and self.calls_construct):
            return ResolvedType(callee.name, tuple(map(self.resolve, _type_arguments(call))))
        return library_value(f"{callee.name}()")

    def _instance(self, generic: ResolvedType, owner: ResolvedType, call: ir.Call | ir.New) -> ResolvedType:
        if not generic.arguments or _type_arguments(call):
            return replace(generic, arguments=tuple(map(self.resolve, _type_arguments(call))))
        constructor = self.members.member(owner, self.semantics.constructor)
        return self._bound(generic, constructor or UNKNOWN, call, with_lambdas=True)

    def _bound(
        self, resolved: ResolvedType, callee: ResolvedType, call: ir.Call | ir.New, with_lambdas: bool
    ) -> ResolvedType:
        """`resolved`, from the callee's signature, with its type variables as the call binds them."""
        if not has_variables(resolved):
            return resolved
        names: tuple[str, ...] = ()
        if isinstance(callee.origin, BoundFunction):
            names = callee.origin.declared.function.type_parameters
        elif isinstance(callee.origin, Literal) and isinstance(callee.origin.node, ir.Lambda):
            names = callee.origin.node.type_parameters
        bindings = dict(zip(names, map(self.resolve, _type_arguments(call)), strict=False))
        for position, argument in enumerate(call.arguments):
            if with_lambdas or not isinstance(argument, ir.Lambda):
                expected = self.members.parameter(callee, position)
                if expected and has_variables(expected):
                    self.members.unify(expected, self.inferred_type(argument), bindings)
        return bounded(substituted(resolved, bindings, UNKNOWN))

    def _as_written(self, local: Local, written: ResolvedType) -> Known:
        return written

    def _of_name(self, name: ir.Name) -> Known:
        return self._of_global(name.name)

    @abstractmethod
    def _of_global(self, name: str) -> Known: ...

    @abstractmethod
    def _of_literal(self, expression: ir.Expression) -> Known:
        """For constants, collections and operators."""


def _type_arguments(call: ir.Call | ir.New) -> tuple[ir.TypeName, ...]:
    return call.type.arguments if isinstance(call, ir.New) else call.type_arguments
