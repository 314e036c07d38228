"""A piece of source as the program knows it: its node, its type, and the declaration that it names."""

from __future__ import annotations

import posixpath
from functools import cached_property

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Variable
from redline.program.locals import Local
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    ResolvedType,
)
from redline.program.walking import dotted_name, last_name, receiver_of, walk

Declaration = DeclaredFunction | DeclaredType | DeclaredVariable


class Body:
    """A function's scope, and how its nodes nest."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @cached_property
    def nodes(self) -> list[ir.Node]:
        return list(walk(self.scope.function.function.body))


class Element(Struct, frozen=True, eq=False, dict=True):
    """An expression, a statement, a declaration or a type. Each answer is None or empty when unknown."""

    resolver: Resolver
    path: str
    body: Body | None = None
    node: ir.Node | None = None
    """Of `body`. For the name of a member, the Member."""
    call: ir.Call | ir.New | None = None
    """The call that it is, or whose function it names."""
    declaration: Declaration | None = None
    written_type: ResolvedType | None = None

    def declaring(self, declaration: Declaration) -> Element:
        return Element(self.resolver, declaration.path, declaration=declaration)

    def typing(self, resolved: ResolvedType) -> Element:
        path = resolved.declared.path if resolved.declared else self.path
        return Element(self.resolver, path, declaration=resolved.declared, written_type=resolved)

    def beside(self, node: ir.Node) -> Element:
        """Another node of the same function."""
        call = node if isinstance(node, ir.Call | ir.New) else None
        return Element(self.resolver, self.path, self.body, node, call)

    @property
    def expression(self) -> ir.Expression | None:
        """What gives its value."""
        return self.call or (self.node if isinstance(self.node, ir.Expression) else None)

    def type(self) -> ResolvedType | None:
        """Of a call or a function, that of the result."""
        if self.written_type:
            return self.written_type
        if self.body and self.expression:
            return self.body.scope.type_of(self.expression)
        match self.declaration:
            case DeclaredType() as declared:
                return declared.as_type()
            case DeclaredFunction() as declared if declared.function.returns:
                return _known(self.resolver.scope(declared).resolve(declared.function.returns))
            case DeclaredVariable(variable=variable) as declared:
                if variable.type is None or variable.type.name == "var":
                    return self.body.scope.type_of(variable.value) if self.body else None
                if self.body:
                    return _known(self.body.scope.resolve(variable.type))
                return _known(self.resolver.resolve_type(variable.type, declared.path, declared.owner))
        return None

    def declarations(self) -> list[Declaration]:
        """The project's; several when overloads cannot be told apart."""
        return self._declarations

    @cached_property
    def _declarations(self) -> list[Declaration]:
        if self.declaration or self.body is None:
            return [self.declaration] if self.declaration else []
        scope = self.body.scope
        if isinstance(self.call, ir.New):
            made = scope.type_of(self.call)
            return [made.declared] if made and made.declared else []
        if self.call is None:
            return self._named(scope, self.node)
        # A call of a class makes an object, and a generated accessor stands for its field.
        named = [] if scope.semantics.has_implicit_this else self._named(scope, self.call.callee)
        if named and isinstance(named[0], DeclaredType):
            return named
        if targets := scope.declared_targets(self.call):
            return [*targets]
        accessed = scope.accessed_property(self.call)
        if accessed and accessed.field:
            return [DeclaredVariable(accessed.path, accessed.field, accessed.owner)]
        return []

    def name(self) -> str | None:
        """Its simple name, as written."""
        match self.call.callee if isinstance(self.call, ir.Call) else self.node:
            case ir.Name(name=name) | ir.Member(name=name) | ir.New(type=ir.TypeName(name=name)):
                return last_name(name)
        if self.declaration:
            return name_of(self.declaration)
        return self.written_type.simple_name if self.written_type else None

    def qualified_names(self) -> list[str]:
        """A member has one for its owner and for each of that one's supertypes."""
        if self.written_type or isinstance(self.call, ir.New):
            return [self.full_name(found)] if (found := self.type()) else []
        names = [name for each in self.declarations() for name in self._qualified(each)]
        reference = self.call.callee if self.call else self.node
        if self.body and isinstance(reference, ir.Name | ir.Member):
            owner = self.owner_type()
            family = [owner, *self.resolver.supertypes(owner)] if owner else []
            names += [f"{self.full_name(each)}.{reference.name}" for each in family]
            names += filter(None, [self.body.scope.qualified_name(reference)])
        if self.body and self.call:
            names += filter(None, [self.body.scope.library_name(self.call)])
        return list(dict.fromkeys(names))

    def full_name(self, resolved: ResolvedType) -> str:
        declared = resolved.declared
        return f"{self.package_of(declared.path)}.{declared.declaration.name}" if declared else resolved.name

    def package_of(self, path: str) -> str:
        """For a file that declares none, its path with dots: `src.shop.store` for `src/shop/store.py`."""
        module = posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")
        return self.resolver.file(path).facts.package or module.replace("/", ".")

    def owner_type(self) -> ResolvedType | None:
        """The class that declares it; for a library's member, the type that it is used on."""
        for declaration in self.declarations():
            owner = owner_of(declaration)
            return owner.as_type() if owner else None
        member = receiver_of(self.call) if isinstance(self.call, ir.Call) else None
        member = self.node.owner if isinstance(self.node, ir.Member) else member
        return self.body.scope.type_of(member) if self.body else None

    def is_of_library(self) -> bool:
        """Known not to be the project's."""
        if self.declarations():
            return False
        if self.written_type or isinstance(self.call, ir.New):
            return self.type() is not None
        if self.owner_type():
            return True
        dotted = dotted_name(self.call.callee if self.call else self.node)
        first = dotted.partition(".")[0] if dotted else None
        if first is None or self.body is None or first in self.body.scope.locals.by_name:
            return False
        # What nothing declares or imports is built into the language.
        return isinstance(self.body.scope.meaning(first), LibraryName | None) and first != "this"

    def _named(self, scope: Scope, node: ir.Node | None) -> list[Declaration]:
        if isinstance(node, ir.Name) and (local := scope.local(node)):
            return [as_declaration(self.path, local)]
        owner = scope.type_of(node.owner) if isinstance(node, ir.Member) else None
        if isinstance(node, ir.Member) and owner and owner.declared:
            field = self.resolver.field_named(owner.declared, node.name)
            return [field] if field else [*self.resolver.methods_named(owner.declared, node.name)]
        is_free = isinstance(node, ir.Name | ir.Member) and scope.qualified_name(node) is not None
        meaning = scope.meaning(dotted_name(node) or "") if is_free else None
        return [meaning] if isinstance(meaning, Declaration) else []

    def _qualified(self, declaration: Declaration) -> list[str]:
        if isinstance(declaration, DeclaredType):
            return [self.full_name(declaration.as_type())]
        name = name_of(declaration)
        if declaration.owner is None:
            return [f"{self.package_of(declaration.path)}.{name}"]
        own = declaration.owner.as_type()
        return [f"{self.full_name(each)}.{name}" for each in (own, *self.resolver.supertypes(own))]


def name_of(declaration: Declaration) -> str:
    return declaration.variable.name if isinstance(declaration, DeclaredVariable) else declaration.name


def owner_of(declaration: Declaration) -> DeclaredType | None:
    return declaration.outer if isinstance(declaration, DeclaredType) else declaration.owner


def as_declaration(path: str, local: Local) -> DeclaredVariable:
    if isinstance(local, ir.Declare):
        modifiers = (local.keyword,) if local.keyword else ()
        local = Variable(
            name=local.name, line=local.line, type=local.type, modifiers=modifiers, value=local.value
        )
    return DeclaredVariable(path, local)


def _known(resolved: ResolvedType) -> ResolvedType | None:
    return None if resolved.is_variable or resolved.name == "?" else resolved
