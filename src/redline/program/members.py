"""What can be done with a value of a type, in a language whose types are mostly inferred."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.hierarchy import Names
from redline.program.scope import Scopes
from redline.program.symbols import (
    BoundFunction,
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Literal,
    Meaning,
    Module,
    ResolvedType,
)
from redline.program.types import NULLS, alternatives, bounded, generic, library_value, union

Known = ResolvedType | None


class Members(ABC):
    promise: ClassVar[str]
    """The type that calling an `async` function gives."""
    own_type: ClassVar[str]
    """How a signature names the type of its receiver."""

    def __init__(self, resolver: Scopes, names: Names) -> None:
        self._resolver = resolver
        self._names = names
        self._answer = resolver.recursion.answer
        self._expansions: dict[ResolvedType, Known] = {}
        self._members: dict[tuple[ResolvedType, str], Known] = {}
        self._variables: dict[DeclaredVariable, Known] = {}
        self._lineages: dict[ResolvedType, list[ResolvedType] | None] = {}

    def expanded(self, resolved: Known) -> Known:
        """Without aliases at its top."""
        return resolved and self._answer(self._expansions, resolved, self._expand)

    def options(self, resolved: Known) -> list[ResolvedType]:
        """What a value may be, unless it is null."""
        expanded = self.expanded(resolved)
        found = alternatives(expanded) if expanded else ()
        return [each for each in found if each.name not in NULLS and not each.is_variable]

    def member(self, owner: Known, name: str) -> Known:
        return owner and self._answer(self._members, (owner, name), self._member_of_any)

    def of_meaning(self, meaning: Meaning | None) -> Known:
        match meaning:
            case DeclaredFunction():
                return ResolvedType("=>", origin=BoundFunction(meaning))
            case DeclaredType():
                return ResolvedType(meaning.qualified_name, (), meaning, origin=meaning)
            case DeclaredVariable():
                return self._answer(self._variables, meaning, self._of_variable)
            case Module():
                return ResolvedType("<module>", origin=meaning)
            case LibraryName():
                first, *rest = meaning.name.split(".")
                found: Known = library_value(first)
                for name in rest:
                    found = self.member(found, name)
                return found
        return None

    def result(self, callee: ResolvedType) -> Known:
        """What calling a function gives; the function's own type parameters are still unbound."""
        match callee.origin:
            case BoundFunction(declared=declared) as bound:
                written, modifiers = declared.function.returns, declared.function.modifiers
                found = self._in_signature(bound, written) if written else None
                if not self.expanded(found):
                    found = self._resolver.scope(declared).returned_type()
            case Literal(node=ir.Lambda(returns=written, modifiers=modifiers) as inner, function=home):
                scope = self._resolver.scope(home)
                found = scope.resolve(written) if written else scope.returned_type(inner)
            case _:
                return callee.arguments[0] if callee.name == "=>" and callee.arguments else None
        is_wrapped = found is not None and found.simple_name.startswith((self.promise, "Async"))
        return generic(self.promise, found) if "async" in modifiers and not is_wrapped else found

    def parameter(self, callee: ResolvedType, position: int) -> Known:
        """The type of the argument at a position."""
        if not isinstance(bound := callee.origin, BoundFunction):
            rest = callee.arguments[position + 1 :] if callee.name == "=>" else ()
            return next(iter(rest), None)
        parameters = bound.declared.function.parameters[self._implicit_parameters(bound) :]
        written = parameters[position].type if position < len(parameters) else None
        return self._in_signature(bound, written) if written else None

    def awaited(self, resolved: Known) -> Known:
        found: list[Known] = []
        for option in self.options(resolved):
            promise = self.ancestor(option, self.promise)
            found.append(self.awaited(next(iter(promise.arguments), None)) if promise else option)
        nulls = [each for each in alternatives(resolved) if each.name in NULLS] if resolved else []
        return union([*found, *nulls])

    def element(self, resolved: Known) -> Known:
        """What a loop over it goes through."""
        found: list[Known] = []
        for option in self.options(resolved):
            if option.name == "[,]":
                found += option.arguments
            elif iterable := self.ancestor(option, "Iterable"):
                found += iterable.arguments[:1]
            elif isinstance(option.origin, LibraryName):
                found.append(library_value(f"{option.name}[]"))
            elif option.declared:
                found.append(self._iterated(option))
        return union(found)

    def item(self, resolved: Known, key: object) -> Known:
        """`value[key]`; `key` is None unless it is a constant."""
        found: list[Known] = []
        for option in self.options(resolved):
            if (
                option.name == "[,]"
                and type(key) is int
                and -len(option.arguments) <= key < len(option.arguments)
            ):
                found.append(option.arguments[key])
            else:
                found.append(self._item(option, key))
        return union(found)

    def ancestor(self, resolved: ResolvedType, name: str) -> Known:
        """It or its nearest ancestor that the library's signatures know by this name."""
        for each in self.lineage(resolved):
            if not each.declared and (known := self.definition(each)) and known.declaration.name == name:
                return each
        return None

    def lineage(self, resolved: ResolvedType) -> list[ResolvedType]:
        """It, its ancestors, and the parts of those that are intersections; the nearest first."""
        return self._answer(self._lineages, resolved, self._lineage) or [resolved]

    def definition(self, resolved: ResolvedType) -> DeclaredType | None:
        return resolved.declared or self._names.library().types.get(self._library_key(resolved.name))

    def unify(self, pattern: Known, actual: Known, into: dict[str, ResolvedType]) -> None:
        """Binds the type variables in `pattern` so that it describes `actual`."""
        pattern = self.expanded(pattern)
        if pattern is None or actual is None:
            return
        if pattern.is_variable:
            into.setdefault(pattern.name, actual)
        elif pattern.name == "|":
            for each in sorted(pattern.arguments, key=lambda each: each.is_variable):
                self.unify(each, actual, into)
        elif pattern.name == "{}":
            for each in pattern.arguments:
                self.unify(next(iter(each.arguments), None), self.member(actual, each.name.rstrip("?")), into)
        elif pattern.arguments:
            for option in self.options(actual):
                for inner, given in zip(pattern.arguments, self._as(option, pattern), strict=False):
                    self.unify(inner, given, into)

    def _as(self, actual: ResolvedType, pattern: ResolvedType) -> tuple[Known, ...]:
        """The arguments that `actual` gives to the generic type of `pattern`."""
        if isinstance(actual.origin, DeclaredType):
            return (replace(actual, origin=None),) if pattern.name in ("=>", "type") else ()
        if pattern.name == "=>":
            return (self.result(actual),)
        if pattern.name == actual.name:
            return actual.arguments
        if self._library_key(pattern.name) == "Iterable":
            return (self.element(actual),)
        wanted = self.definition(pattern)
        matching = (each for each in self.lineage(actual) if wanted and self.definition(each) is wanted)
        return next((each.arguments for each in matching), ())

    def _expand(self, resolved: ResolvedType) -> Known:
        if resolved.name == "|":
            return union(map(self.expanded, resolved.arguments))
        definition = None if resolved.origin else resolved.declared
        if definition and definition.declaration.kind == "alias" and definition.declaration.supertypes:
            return self.expanded(self._parents(resolved, definition)[0])
        if resolved.name == "?":
            # A value that is named as a type, such as a class that a function made.
            made = self.of_meaning(resolved.origin) if isinstance(resolved.origin, DeclaredVariable) else None
            return union(
                [
                    replace(each, origin=None)
                    for each in self.options(made)
                    if each.declared or isinstance(each.origin, LibraryName)
                ]
            )
        return self._expand_built_in(resolved)

    def _lineage(self, resolved: ResolvedType) -> list[ResolvedType]:
        lineage = [resolved]
        seen: set[object] = {self.definition(resolved)}
        for each in lineage:
            definition = self.definition(each)
            parents = self._parents(each, definition) if definition else self._implied_parents(each)
            for parent in [option for written in parents for option in self.options(written)]:
                if (key := self.definition(parent) or parent) not in seen:
                    seen.add(key)
                    lineage.append(parent)
        return lineage

    def _implied_parents(self, resolved: ResolvedType) -> list[ResolvedType]:
        if resolved.name == "[,]":
            return [self.list_of(union(resolved.arguments))]
        return list(resolved.arguments) if resolved.name == "&" else []

    def _parents(self, resolved: ResolvedType, definition: DeclaredType) -> list[ResolvedType]:
        bindings = self._bindings(resolved)
        return [
            bounded(self._resolver.resolve_type(written, definition.path, definition, bindings))
            for written in definition.declaration.supertypes
        ]

    def _bindings(self, resolved: ResolvedType) -> dict[str, ResolvedType]:
        definition = self.definition(resolved)
        names = definition.declaration.type_parameters if definition else ()
        return dict(zip(names, resolved.arguments, strict=False))

    def _in_signature(self, bound: BoundFunction, written: ir.TypeName) -> ResolvedType:
        declared = bound.declared
        bindings = self._bindings(bound.owner) if bound.owner else {}
        for name in declared.function.type_parameters:
            bindings.pop(name, None)
        if bound.receiver:
            bindings[self.own_type] = replace(bound.receiver, origin=None)
        return self._resolver.resolve_type(written, declared.path, declared, bindings)

    def _member_of_any(self, question: tuple[ResolvedType, str]) -> Known:
        owner, name = question
        return union([self._member(option, name) for option in self.options(owner)])

    def _member(self, owner: ResolvedType, name: str) -> Known:
        if isinstance(owner.origin, Module):
            return self.of_meaning(self._names.module_member(owner.origin, name))
        if found := self._own_member(owner, name, owner):
            return found
        lineage = self.lineage(owner)
        for each in lineage[1:]:
            if found := self._own_member(each, name, owner):
                return found
        for each in lineage:
            if each.declared and (found := union(self._assigned(each.declared.path, each.declared, name))):
                return found
        open_ended = (each for each in lineage if not each.declared and self._is_library(each))
        return next((library_value(f"{self.library_label(each)}.{name}") for each in open_ended), None)

    def _own_member(self, owner: ResolvedType, name: str, receiver: ResolvedType) -> Known:
        definition = self.definition(owner)
        if definition is None:
            return None
        file = self._resolver.file(definition.path)
        if methods := file.methods.get(definition, {}).get(name):
            method = self._chosen(methods)
            found = ResolvedType("=>", origin=BoundFunction(method, owner, receiver))
            return self.result(found) if self._is_getter(method) else found
        if field := file.variables(definition).get(name):
            if definition.declaration.kind == "enum" and "instance" not in field.variable.modifiers:
                return definition.as_type()
            if written := field.variable.type:
                bindings = self._bindings(owner)
                found = self._resolver.resolve_type(written, field.path, definition, bindings)
                return found if self.expanded(found) else self.of_meaning(field)
            return self.of_meaning(field)
        nested = file.types.get(f"{definition.declaration.name}.{name}")
        return self.of_meaning(nested) if owner.declared else None

    def _of_variable(self, declared: DeclaredVariable) -> Known:
        variable, file = declared.variable, self._resolver.file(declared.path)
        if declared.owner is None:
            code = file.methods.get(None, {}).get(MODULE_CODE)
            scope = self._resolver.scope(code[0]) if code else None
            local = scope.locals.outermost.get(variable.name) if scope else None
            found = scope.type_of_local(local) if scope and local else None
        elif variable.type and self.expanded(
            written := self._resolver.resolve_type(variable.type, declared.path, declared.owner)
        ):
            return written
        elif "instance" in variable.modifiers:
            found = None
        else:
            found = self._resolver.scope(file.initialiser(declared.owner)).inferred_type(variable.value)
        if self.options(found):
            return found
        return union([found, *self._assigned(declared.path, declared.owner, variable.name)])

    def _assigned(self, path: str, owner: DeclaredType | None, name: str) -> Iterator[Known]:
        """The types of what functions put into a field or a top-level variable."""
        for function, assignment in self._resolver.file(path).assignments(owner).get(name, ()):
            scope = self._resolver.scope(function)
            if not isinstance(target := assignment.target, ir.Name) or scope.local(target) is None:
                found = scope.inferred_type(assignment.value)
                yield found
                if isinstance(assignment.value, ir.Cast) and found:
                    return

    def _is_library(self, resolved: ResolvedType) -> bool:
        """Whether a type that the project does not declare may have members that are not known."""
        return resolved.name[:1].isalpha() or resolved.name[:1] in "@_$" or resolved.name == "[]"

    def library_label(self, resolved: ResolvedType) -> str:
        """How the name of a library's member starts."""
        return resolved.name

    def _implicit_parameters(self, bound: BoundFunction) -> int:
        return 0

    def _iterated(self, resolved: ResolvedType) -> Known:
        return None

    @abstractmethod
    def list_of(self, element: Known) -> ResolvedType: ...

    @abstractmethod
    def _item(self, owner: ResolvedType, key: object) -> Known: ...

    @abstractmethod
    def _expand_built_in(self, resolved: ResolvedType) -> Known: ...

    @abstractmethod
    def _library_key(self, name: str) -> str:
        """The name of a type among the library's signatures."""

    @abstractmethod
    def _chosen(self, namesakes: list[DeclaredFunction]) -> DeclaredFunction:
        """Of a class's accessors or overloads with one name, the one that reading the name means."""

    @abstractmethod
    def _is_getter(self, method: DeclaredFunction) -> bool: ...
