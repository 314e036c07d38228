"""What names mean across files: types, their hierarchy and members, and who calls whom."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from redline.program.constants import Constants, Value
from redline.program.declarations import DeclaredFile
from redline.program.facts import CONSTRUCTOR, MODULE_CODE, FileFacts
from redline.program.ir import Expression, TypeName
from redline.program.java.mappers import Mappers
from redline.program.java.names import LIBRARY_PATH, JavaNames, library
from redline.program.java.scope import JavaScope
from redline.program.properties import overriding, own_properties
from redline.program.python.expressions import type_of_hint
from redline.program.python.names import PythonNames
from redline.program.python.scope import PythonScope
from redline.program.scope import Scope
from redline.program.script.scope import ScriptScope
from redline.program.symbols import (
    CallSite,
    DeclaredFunction,
    DeclaredStatement,
    DeclaredType,
    DeclaredVariable,
    Property,
    ResolvedType,
    enclosing,
)
from redline.program.walking import last_name
from redline.syntax.languages import SCRIPT_LANGUAGES

if TYPE_CHECKING:
    from redline.program.index import Index
    from redline.program.script.modules import ScriptModules

Bindings = Mapping[str, ResolvedType]

_MAX_ANCESTORS = 200
_MAX_ALIASES = 10
# A name as common as `get` is looked for only in files that also name the type.
_MAX_CANDIDATE_FILES = 25


class Resolver:
    def __init__(self, index: "Index") -> None:
        self.index = index
        self.java = JavaNames(self)
        self.python = PythonNames(self)
        self.mappers = Mappers(self)
        self._constants = Constants(self)
        self._files: dict[str, DeclaredFile] = {}
        self._supertypes: dict[ResolvedType, list[ResolvedType]] = {}
        self._subtypes: dict[DeclaredType, list[DeclaredType]] = {}
        self._properties: dict[ResolvedType, dict[str, Property]] = {}
        self._scopes: dict[DeclaredFunction, Scope] = {}
        self._callers: dict[DeclaredFunction, list[CallSite]] = {}
        self._open_aliases = 0
        self.depth = 0
        """How many expressions wait for the type or value of another; scopes keep it within a limit."""

    @cached_property
    def scripts(self) -> "ScriptModules":
        from redline.program.script.modules import ScriptModules

        return ScriptModules(self.index)

    def file(self, path: str) -> DeclaredFile:
        """A file without facts declares nothing; `Index.failures` says why it has none."""
        if path == LIBRARY_PATH:
            return library()
        if path not in self._files:
            self._files[path] = DeclaredFile(path, self.index.facts(path) or FileFacts(language=""))
        return self._files[path]

    def types_in(self, path: str) -> list[DeclaredType]:
        return list(self.file(path).types.values())

    def functions_in(self, path: str) -> list[DeclaredFunction]:
        return self.file(path).functions

    def function_at(self, path: str, line: int) -> DeclaredFunction | None:
        """The innermost function around a line."""
        around = [
            each
            for each in self.functions_in(path)
            if each.function.start_line <= line <= each.function.end_line
        ]
        return max(
            around, key=lambda each: (each.name != MODULE_CODE, each.function.start_line), default=None
        )

    def find_type(self, qualified_name: str, near: str = "") -> DeclaredType | None:
        """A Java type; of several with that name, the one nearest to the file `near`."""
        return self.java.find_type(qualified_name, near)

    def resolve_type(
        self,
        written: TypeName | str,
        path: str,
        inside: DeclaredType | DeclaredFunction | None = None,
        bindings: Bindings | None = None,
    ) -> ResolvedType:
        """The type that `written` means at a place, with the type parameters in `bindings` replaced."""
        written = TypeName(written) if isinstance(written, str) else written
        if bindings and written.name in bindings:
            return bindings[written.name]
        if written.name in _type_parameters(inside):
            return ResolvedType(written.name, is_variable=True)
        owner = inside.owner if isinstance(inside, DeclaredFunction) else inside
        if self.file(path).facts.language == "java":
            found = self.java.resolve(written.name, path, owner)
        else:
            found = self._resolve_elsewhere(written.name, path)
        if not written.arguments:
            return found
        arguments = [self.resolve_type(argument, path, inside, bindings) for argument in written.arguments]
        return ResolvedType(found.name, tuple(arguments), found.declared)

    def definition(self, resolved: ResolvedType) -> DeclaredType | None:
        """Its declaration, or else what is known of a Java library's type."""
        return resolved.declared or library().types.get(resolved.simple_name)

    def bindings(self, resolved: ResolvedType) -> dict[str, ResolvedType]:
        """What each type parameter stands for in `resolved`."""
        definition = self.definition(resolved) if resolved.arguments else None
        names = definition.declaration.type_parameters if definition else ()
        return dict(zip(names, resolved.arguments, strict=False))

    def supertypes(self, resolved: ResolvedType) -> list[ResolvedType]:
        """Every ancestor, the nearest first, with its type arguments as `resolved` gives them."""
        if resolved not in self._supertypes:
            self._supertypes[resolved] = []
            lineage = [resolved]
            seen = {resolved.name}
            for each in lineage:
                for parent in self._parents(each):
                    if parent.name not in seen and len(lineage) < _MAX_ANCESTORS:
                        seen.add(parent.name)
                        lineage.append(parent)
            self._supertypes[resolved] = lineage[1:]
        return self._supertypes[resolved]

    def ancestor(self, resolved: ResolvedType, *names: str) -> ResolvedType | None:
        """`resolved` or its nearest ancestor with one of these names, simple or qualified."""
        if resolved.name in names or resolved.simple_name in names:
            return resolved
        return next(
            (each for each in self.supertypes(resolved) if each.name in names or each.simple_name in names),
            None,
        )

    def is_subtype(self, resolved: ResolvedType | None, *names: str) -> bool:
        return resolved is not None and self.ancestor(resolved, *names) is not None

    def lineage(self, declared: DeclaredType) -> list[DeclaredType]:
        """`declared` and those of its ancestors that the project declares."""
        ancestors = self.supertypes(declared.as_type()) if declared.declaration.supertypes else []
        return [declared, *[each.declared for each in ancestors if each.declared]]

    def subtypes(self, declared: DeclaredType) -> list[DeclaredType]:
        """Every type of the project that extends or implements `declared`, however indirectly."""
        family = {declared: None}
        pending = [declared]
        while pending:
            children = [child for child in self._children(pending.pop()) if child not in family]
            family |= dict.fromkeys(children)
            pending += children
        return list(family)[1:]

    def methods(self, declared: DeclaredType) -> list[DeclaredFunction]:
        """Its own, constructors included."""
        return [function for function in self.functions_in(declared.path) if function.owner is declared]

    def own_methods_named(self, declared: DeclaredType, name: str) -> list[DeclaredFunction]:
        return self.file(declared.path).methods.get(declared, {}).get(name, [])

    def methods_named(self, declared: DeclaredType, name: str) -> list[DeclaredFunction]:
        """Its own first, then the inherited ones that those do not override."""
        found: list[DeclaredFunction] = []
        for owner in [declared] if name == CONSTRUCTOR else self.lineage(declared):
            candidates = self.own_methods_named(owner, name)
            found += [each for each in candidates if not any(self._overrides(known, each) for known in found)]
        return found

    def field_named(self, declared: DeclaredType, name: str) -> DeclaredVariable | None:
        """Its own or an inherited one, static or not."""
        for owner in self.lineage(declared):
            for field in owner.declaration.fields:
                if field.name == name:
                    return DeclaredVariable(owner.path, field, owner)
        return None

    def variable_named(
        self, dotted_name: str, path: str, inside: DeclaredType | None
    ) -> DeclaredVariable | None:
        """The field or top-level variable that a name such as `LIMIT` or `Paging.LIMIT` means."""
        file = self.file(path)
        qualifier, _, name = dotted_name.rpartition(".")
        if file.facts.language == "python":
            symbol = self.python.lookup(dotted_name, path)
            return symbol if isinstance(symbol, DeclaredVariable) else None
        if qualifier and qualifier != "this":
            owners = [self.resolve_type(qualifier, path, inside).declared]
        else:
            owners = [*enclosing(inside), *self.static_owners(name, path)]
        found = next(filter(None, (self.field_named(owner, name) for owner in owners if owner)), None)
        at_top = (DeclaredVariable(path, each) for each in file.facts.variables if each.name == dotted_name)
        return found or next(at_top, None)

    def static_owners(self, name: str, path: str) -> list[DeclaredType]:
        """The project's types from which a static import may bring in `name`."""
        file = self.file(path)
        imports = [each for each in (file.imports.get(name), *file.wildcards) if each and each.is_static]
        return list(filter(None, (self.find_type(each.module, path) for each in imports)))

    def properties(self, resolved: ResolvedType) -> dict[str, Property]:
        """The instance fields and accessors of a project's type by name, the inherited ones first."""
        if resolved not in self._properties:
            found: dict[str, Property] = {}
            for each in reversed([resolved, *self.supertypes(resolved)]):
                for own in own_properties(self, each.declared, self.bindings(each)) if each.declared else ():
                    found[own.name] = overriding(own, found[own.name]) if own.name in found else own
            self._properties[resolved] = found
        return self._properties[resolved]

    def implementations(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        """The methods with a body that a subtype runs in its place."""
        is_fixed = not {"static", "private", "final"}.isdisjoint(method.function.modifiers)
        if method.owner is None or is_fixed or method.name == CONSTRUCTOR:
            return []
        found = [
            each
            for subtype in self.subtypes(method.owner)
            for each in self.methods_named(subtype, method.name)
        ]
        return [
            each
            for each in dict.fromkeys(found)
            if each.function.body is not None
            and each.owner is not method.owner
            and self._overrides(each, method)
        ]

    def overridden(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        if method.owner is None or method.name == CONSTRUCTOR:
            return []
        ancestors = self.lineage(method.owner)[1:]
        candidates = [each for owner in ancestors for each in self.own_methods_named(owner, method.name)]
        return [each for each in candidates if self._overrides(method, each)]

    def scope(self, function: DeclaredFunction) -> Scope:
        """The meaning of the names and calls in a function's body."""
        if function not in self._scopes:
            language = self.file(function.path).facts.language
            kind = {"java": JavaScope, "python": PythonScope}.get(language, ScriptScope)
            self._scopes[function] = kind(self, function)
        return self._scopes[function]

    def callers(self, function: DeclaredFunction) -> list[CallSite]:
        """The calls that may run `function`, those through its interfaces included."""
        if function not in self._callers:
            meant = {function, *self.overridden(function)}
            self._callers[function] = [
                site
                for site in self._calls_by_name(function)
                if not meant.isdisjoint(self.scope(site.caller).declared_targets(site.call))
            ]
        return self._callers[function]

    def constant(
        self, expression: Expression | None, path: str, inside: DeclaredType | DeclaredFunction | None = None
    ) -> Value:
        """The value of an annotation's argument or a field's initialiser; None if it is not a constant."""
        return self._constants.of(
            expression, path, inside.owner if isinstance(inside, DeclaredFunction) else inside
        )

    def statements_in(self, path: str) -> list[DeclaredStatement]:
        """The MyBatis statements of an XML file or of a Java file's annotations."""
        return self.mappers.statements_in(path)

    def statements_of(self, method: DeclaredFunction) -> list[DeclaredStatement]:
        return self.mappers.statements_of(method)

    def mapper_methods(self, statement: DeclaredStatement) -> list[DeclaredFunction]:
        return self.mappers.methods_of(statement)

    def _languages_like(self, path: str) -> tuple[str, ...]:
        language = self.file(path).facts.language
        return tuple(sorted(SCRIPT_LANGUAGES)) if language in SCRIPT_LANGUAGES else (language,)

    def _resolve_elsewhere(self, name: str, path: str) -> ResolvedType:
        file = self.file(path)
        if file.facts.language != "python":
            return ResolvedType(name, (), file.types.get(name))
        symbol = self.python.lookup(name, path)
        if isinstance(symbol, DeclaredType):
            return ResolvedType(symbol.qualified_name, (), symbol)
        if (
            isinstance(symbol, DeclaredVariable)
            and symbol.variable.value
            and self._open_aliases < _MAX_ALIASES
        ):
            aliased = type_of_hint(symbol.variable.value)
            if aliased.name != "?":
                self._open_aliases += 1 + len(aliased.arguments)
                found = self.resolve_type(aliased, symbol.path)
                self._open_aliases -= 1 + len(aliased.arguments)
                return found
        return ResolvedType(self.python.qualified_name(name, path))

    def _parents(self, resolved: ResolvedType) -> list[ResolvedType]:
        definition = self.definition(resolved)
        if definition is None:
            return []
        own_variables = dict(
            zip(definition.declaration.type_parameters, definition.as_type().arguments, strict=True)
        )
        bindings = own_variables | self.bindings(resolved)
        return [
            self.resolve_type(written, definition.path, definition.outer, bindings)
            for written in definition.declaration.supertypes
        ]

    def _children(self, declared: DeclaredType) -> list[DeclaredType]:
        if declared not in self._subtypes:
            paths = self.index.extending(declared.name, self._languages_like(declared.path))
            self.index.prefetch(paths)
            self._subtypes[declared] = [
                each
                for path in paths
                for each in self.types_in(path)
                if any(last_name(written.name) == declared.name for written in each.declaration.supertypes)
                and any(parent.declared is declared for parent in self._parents(each.as_type()))
            ]
        return self._subtypes[declared]

    def _overrides(self, method: DeclaredFunction, other: DeclaredFunction) -> bool:
        if self.file(method.path).facts.language != "java":
            return True
        mine, theirs = method.function.parameters, other.function.parameters
        variables = _type_parameters(other)
        return len(mine) == len(theirs) and all(
            not own.type
            or not their.type
            or their.type.name in variables
            or last_name(own.type.name) == last_name(their.type.name)
            for own, their in zip(mine, theirs, strict=True)
        )

    def _calls_by_name(self, function: DeclaredFunction) -> Iterator[CallSite]:
        owner, name = function.owner, function.called_as
        languages = self._languages_like(function.path)
        paths = self.index.mentioning(name, languages=languages)
        if "private" in function.function.modifiers:
            paths = [function.path]
        elif owner is not None and len(paths) > _MAX_CANDIDATE_FILES:
            family = [each.name for each in (*self.lineage(owner), *self.subtypes(owner))]
            paths = self.index.mentioning_any(family, languages, among=paths)
        self.index.prefetch(paths)
        for path in paths:
            file = self.file(path)
            aliases = [each.alias for each in file.facts.imports if each.name == name]
            for spelling in dict.fromkeys([name, function.name, *aliases]):
                yield from file.call_sites.get(spelling, ())


def _type_parameters(inside: DeclaredType | DeclaredFunction | None) -> tuple[str, ...]:
    if inside is None:
        return ()
    if isinstance(inside, DeclaredFunction):
        return inside.function.type_parameters + _type_parameters(inside.owner)
    return inside.declaration.type_parameters + _type_parameters(inside.outer)
