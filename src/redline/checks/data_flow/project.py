"""The project's own declarations, in the terms of the analysis. The index resolves the names."""

import re
from collections.abc import Sequence
from functools import cached_property

from redline.analysis.taint.patterns import PROJECT_MARK
from redline.checks.data_flow.library import HINT_MARK, Library, Symbol
from redline.checks.data_flow.values import Namespace, Value
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    Module,
    ResolvedType,
    enclosing,
)
from redline.program.walking import annotation_named, last_name
from redline.syntax.languages import SCRIPT_LANGUAGES
from redline.text import split_lines

Meaning = Value | DeclaredVariable

LANGUAGES = {"java": ("java",), "python": ("python",), "javascript": tuple(sorted(SCRIPT_LANGUAGES))}
"""The file languages that each library serves."""

LIBRARY_NAME = (Namespace(),)
_SAYS_NOTHING = frozenset({"Object", "object", "Any", "any", "unknown", "?", "{}", "None", "Serializable"})
_MAX_NAMESAKES = 4
_MAX_NAMESAKE_FILES = 12
_PLATFORM = ("java.", "javax.", "jakarta.", "org.springframework.")
_WORD = re.compile(r"[\w$]+")
_NULLS = frozenset({"None", "null", "undefined"})
_PROPERTY = re.compile(r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*)$")


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


class Project:
    def __init__(self, index: Index, language: str, library: Library) -> None:
        self.index = index
        self.resolver = index.resolver
        self.language = language
        self.library = library
        self._meanings: dict[tuple[str, DeclaredType | None, str], Meaning] = {}
        self._written: dict[tuple[ir.TypeName, str, DeclaredType | None], Symbol | None] = {}
        self._resolved: dict[ResolvedType, Symbol | None] = {}
        self._fields: dict[tuple[DeclaredType, str], DeclaredVariable | None] = {}
        self._methods: dict[tuple[DeclaredType, str], list[DeclaredFunction]] = {}
        self._implementations: dict[tuple[DeclaredFunction, DeclaredType | None], list[DeclaredFunction]] = {}
        self._namesakes: dict[str, tuple[DeclaredType, ...]] = {}
        self._words: dict[DeclaredFunction, frozenset[str]] = {}
        self._lines: dict[str, list[str]] = {}
        self._has_sources: dict[str, bool] = {}
        self._packages: dict[tuple[str, str], Value] = {}

    def type_named(
        self, written: ir.TypeName | None, place: DeclaredFunction | DeclaredVariable
    ) -> Symbol | None:
        """None for a type that says nothing, such as `Object` or a type parameter."""
        if written is None:
            return None
        key = (written, place.path, place.owner)
        if (
            self.language == "java"
            and not written.arguments
            and (shared := self._shared_name(written.name, place.path))
        ):
            key = (written, shared, None)
        if key not in self._written:
            inside = place if isinstance(place, DeclaredFunction) else place.owner
            if self.language == "javascript":
                resolved = self._script_type(written, place.path)
            else:
                resolved = self.resolver.resolve_type(written, place.path, inside)
            self._written[key] = self.symbol_of(resolved)
        return self._written[key]

    def _shared_name(self, name: str, path: str) -> str | None:
        """What a Java type's name stands for, if that is the same in the other files of the module."""
        if name in ("String", "Object") or name[:1].islower():
            return path.partition("/src/")[0] if "." in name and "/src/" in path else name
        imported = self.resolver.file(path).imports.get(name)
        return imported.module if imported and imported.module.startswith(_PLATFORM) else None

    def symbol_of(self, resolved: ResolvedType) -> Symbol | None:
        if resolved not in self._resolved:
            self._resolved[resolved] = self._symbol_of(resolved)
        return self._resolved[resolved]

    def class_symbol(self, declared: DeclaredType) -> Symbol:
        return self.symbol_of(ResolvedType(declared.qualified_name, (), declared)) or self.library.unknown

    def function_symbol(self, function: DeclaredFunction) -> Symbol:
        if function.owner is not None:
            return self.class_symbol(function.owner).member(function.name)
        module = function.path.rpartition(".")[0].replace("/", ".")
        return self.library.named(f"{PROJECT_MARK}{module}.{function.name}")

    def meaning(self, name: str, function: DeclaredFunction) -> Meaning:
        """What a name that is not local means in a function."""
        key = (function.path, function.owner, name)
        if key not in self._meanings:
            if self.language == "java":
                self._meanings[key] = self._java_meaning(name, function)
            elif self.language == "python":
                self._meanings[key] = self._python_meaning(name, function.path)
            else:
                self._meanings[key] = self._script_meaning(
                    self.resolver.scripts.lookup(name, function.path), name
                )
        return self._meanings[key]

    def module_member(self, module: Module, name: str) -> Meaning:
        if self.language == "python":
            return self._declared(self.resolver.python.member(module, name)) or self._global(name)
        exported = self.resolver.scripts.export(module.path, name)
        return self._script_meaning(exported or self.resolver.scripts.lookup(name, module.path), name)

    def required(self, module: str, path: str) -> Value:
        """What `require(module)` gives in the middle of an expression."""
        if self.language == "javascript" and (file := self.resolver.scripts.resolve(module, path)):
            return Value(referents=(Module(file),))
        return Value(symbol=self._dotted(module.removeprefix("node:")), referents=LIBRARY_NAME)

    def package_member(self, package: str, name: str, function: DeclaredFunction) -> Value:
        """The next link of a dotted name that began with a package."""
        dotted = f"{package}.{name}"
        if self.language == "python":
            found = self._python_meaning(dotted, function.path)
            return found if isinstance(found, Value) else self._global(dotted)
        key = (dotted, function.path.partition("/")[0])
        if key not in self._packages:
            self._packages[key] = self._java_type_or_package(dotted, function)
        return self._packages[key]

    def class_value(self, declared: DeclaredType) -> Value:
        return Value(symbol=self.class_symbol(declared), referents=(declared,))

    def nested_class(self, owner: DeclaredType, name: str) -> Value | None:
        nested = self.resolver.file(owner.path).types.get(f"{owner.declaration.name}.{name}")
        return self.class_value(nested) if nested else None

    def field(self, declared: DeclaredType, name: str) -> DeclaredVariable | None:
        if (declared, name) not in self._fields:
            self._fields[declared, name] = self.resolver.field_named(declared, name)
        return self._fields[declared, name]

    def methods(self, declared: DeclaredType, name: str) -> list[DeclaredFunction]:
        if (declared, name) not in self._methods:
            self._methods[declared, name] = self.resolver.methods_named(declared, name)
        return self._methods[declared, name]

    def implementations(self, method: DeclaredFunction, receiver: Value | None) -> list[DeclaredFunction]:
        """What may run in the place of `method` on this object."""
        within = (self.subclass_of(receiver, method.owner) if receiver else None) or method.owner
        if (method, within) not in self._implementations:
            if within is None or within is method.owner:
                found = self.resolver.implementations(method)
            else:
                found = self._overriding(method, within)
            self._implementations[method, within] = [
                each for each in found if not self.index.is_test(each.path)
            ]
        return self._implementations[method, within]

    def subclass_of(self, value: Value, ancestor: DeclaredType | None) -> DeclaredType | None:
        """The value's declared type, if that is `ancestor` or inherits from it."""
        declared = value.symbol.declared if value.symbol else None
        is_related = declared is not None and (
            declared is ancestor or ancestor in self.resolver.lineage(declared)
        )
        return declared if is_related else None

    def _overriding(self, method: DeclaredFunction, within: DeclaredType) -> list[DeclaredFunction]:
        """Spares reading every class that shares a base, such as all mappers."""
        count = len(method.function.parameters)
        inherited = self.methods(within, method.name)
        found = (
            each for below in self.resolver.subtypes(within) for each in self.methods(below, method.name)
        )
        return [
            each
            for each in dict.fromkeys(found)
            if each not in inherited and each.function.body is not None
            if self.language != "java" or len(each.function.parameters) == count
        ]

    def has_sources(self, path: str) -> bool:
        """False if nothing in the file can be a source or a misuse."""
        if path not in self._has_sources:
            words, languages = self.library.source_words, LANGUAGES[self.language]
            self._has_sources[path] = bool(self.index.mentioning_any(words, languages, among=[path]))
        return self._has_sources[path]

    def callers(self, function: DeclaredFunction) -> list[DeclaredFunction]:
        callers = dict.fromkeys(site.caller for site in self.resolver.callers(function))
        return [caller for caller in callers if not self.index.is_test(caller.path)]

    def listeners(self, event: DeclaredType) -> list[DeclaredFunction]:
        annotations = self.library.parameters.listener_annotations
        near = self.index.mentioning(event.name, languages=LANGUAGES[self.language])
        paths = self.index.mentioning_any(annotations, LANGUAGES[self.language], among=near)
        return [
            function
            for path in paths
            for function in self.resolver.functions_in(path)
            if annotation_named(function.function.annotations, *annotations)
            if [each.type and last_name(each.type.name) for each in function.function.parameters]
            == [event.name]
        ]

    def classes_with_method(self, name: str) -> tuple[DeclaredType, ...]:
        """Empty if the name is too common to tell anything."""
        if name not in self._namesakes:
            find = self.index.declaring if self.language == "python" else self.index.mentioning
            paths = [
                path
                for path in find(name, languages=LANGUAGES[self.language])
                if not self.index.is_test(path)
            ]
            types = [each for path in paths[:_MAX_NAMESAKE_FILES] for each in self.resolver.types_in(path)]
            found = tuple(each for each in types if self.resolver.own_methods_named(each, name))
            is_telling = len(paths) <= _MAX_NAMESAKE_FILES and len(found) <= _MAX_NAMESAKES
            self._namesakes[name] = found if is_telling else ()
        return self._namesakes[name]

    def unqualified_methods(self, name: str, function: DeclaredFunction) -> list[DeclaredFunction]:
        """The Java methods that a call without a receiver may mean."""
        for owner in enclosing(function.owner):
            if found := self.methods(owner, name):
                return found
        owners = self.resolver.static_owners(name, function.path)
        return [method for owner in owners for method in self.methods(owner, name)]

    def statically_imported(self, name: str, path: str) -> Symbol | None:
        imported = self.resolver.file(path).imports.get(name)
        return self.library.named(imported.module).member(name) if imported and imported.is_static else None

    def text(self, path: str) -> str:
        return self.index.text(path)

    def text_of(self, declared: DeclaredFunction) -> str:
        if declared.path not in self._lines:
            self._lines[declared.path] = split_lines(self.text(declared.path))
        function = declared.function
        return "\n".join(self._lines[declared.path][function.line - 1 : function.end_line])

    def words_of(self, declared: DeclaredFunction) -> frozenset[str]:
        """The identifiers in a function, and any other words."""
        if declared not in self._words:
            self._words[declared] = words_in(self.text_of(declared))
        return self._words[declared]

    def settings(self, key: str) -> Sequence[str]:
        """The values that the repository's .properties files give `key`."""
        return self._settings.get(key, ())

    @cached_property
    def _settings(self) -> dict[str, list[str]]:
        settings: dict[str, list[str]] = {}
        for path in self.index.paths_in("properties"):
            for key, value in () if self.index.is_test(path) else _PROPERTY.findall(self.text(path)):
                settings.setdefault(key, []).append(value.strip())
        return settings

    def _symbol_of(self, resolved: ResolvedType) -> Symbol | None:
        if resolved.is_variable or (resolved.declared is None and resolved.simple_name in _SAYS_NOTHING):
            return None
        if resolved.name == "|":
            members = [self.symbol_of(each) for each in resolved.arguments if each.name not in _NULLS]
            unsafe = [each for each in members if each is None or not each.is_safe]
            return next(iter(unsafe or members), None)
        arguments = tuple(self.symbol_of(each) or self.library.unknown for each in resolved.arguments)
        declared = resolved.declared
        if declared is None:
            return self.library.named(resolved.name, arguments=arguments)
        ancestors = self.resolver.supertypes(resolved) if declared.declaration.supertypes else []
        inherited = [PROJECT_MARK * bool(each.declared) + each.name for each in ancestors]
        own = PROJECT_MARK + declared.qualified_name
        return self.library.named(own, *inherited, declared=declared, arguments=arguments)

    def _java_meaning(self, name: str, function: DeclaredFunction) -> Meaning:
        if variable := self.resolver.variable_named(name, function.path, function.owner):
            return variable
        if imported := self.statically_imported(name, function.path):
            return Value(symbol=imported, referents=LIBRARY_NAME)
        return self._java_type_or_package(name, function)

    def _java_type_or_package(self, dotted: str, function: DeclaredFunction) -> Value:
        if not dotted.rpartition(".")[2][:1].isupper():
            return Value(symbol=self.library.named(dotted), referents=(Namespace(dotted),))
        resolved = self.resolver.resolve_type(dotted, function.path, function.owner)
        if resolved.declared is not None:
            return self.class_value(resolved.declared)
        return Value(symbol=self.library.named(resolved.name), referents=LIBRARY_NAME)

    def _python_meaning(self, dotted: str, path: str) -> Meaning:
        names = self.resolver.python
        if found := self._declared(names.lookup(dotted, path)):
            return found
        file = self.resolver.file(path)
        if dotted not in file.imports and any(alias.startswith(f"{dotted}.") for alias in file.imports):
            # After `import shop.orders`, `shop` alone is only the start of a name.
            return Value(symbol=self.library.named(dotted), referents=(Namespace(dotted),))
        qualified = names.qualified_name(dotted, path)
        if qualified != dotted or "." in dotted or dotted in file.imports:
            return Value(symbol=self._dotted(qualified), referents=LIBRARY_NAME)
        return self._global(dotted, [f"{each.module}.{dotted}" for each in file.wildcards])

    def _dotted(self, name: str) -> Symbol:
        first, *rest = name.split(".")
        symbol = self.library.named(first)
        for member in rest:
            symbol = symbol.member(member)
        return symbol

    def _global(self, name: str, spellings: Sequence[str] = ()) -> Value:
        return Value(symbol=self.library.named(name, *spellings, HINT_MARK + name), referents=LIBRARY_NAME)

    def _declared(
        self, found: DeclaredType | DeclaredFunction | DeclaredVariable | Module | None
    ) -> Meaning | None:
        if isinstance(found, DeclaredType):
            return self.class_value(found)
        return Value(referents=(found,)) if isinstance(found, DeclaredFunction | Module) else found

    def _script_meaning(self, found: object, name: str) -> Meaning:
        from redline.program.script.modules import Binding, External

        if isinstance(found, External):
            member = "" if found.name in ("", "default") else f".{found.name}"
            return Value(
                symbol=self._dotted(found.package.removeprefix("node:") + member), referents=LIBRARY_NAME
            )
        if not isinstance(found, Binding):
            return self._global(name)
        file = self.resolver.file(found.path)
        functions = file.methods.get(None, {}).get(found.name, [])
        variables = [
            DeclaredVariable(found.path, each) for each in file.facts.variables if each.name == found.name
        ]
        declared = functions[-1] if functions else variables[0] if variables else file.types.get(found.name)
        return self._declared(declared) or Value(referents=(Module(found.path),))

    def _script_type(self, written: ir.TypeName, path: str) -> ResolvedType:
        arguments = tuple(self._script_type(argument, path) for argument in written.arguments)
        first, dot, rest = written.name.partition(".")
        found = self.resolver.scripts.lookup(first, path)
        meaning = self._script_meaning(found, first) if found else None
        if not isinstance(meaning, Value) or meaning.symbol is None:
            return ResolvedType(written.name, arguments)
        declared = meaning.symbol.declared
        if declared is not None and declared.declaration.kind == "alias":
            return ResolvedType("?")
        return ResolvedType(meaning.symbol.written[0].lstrip(PROJECT_MARK) + dot + rest, arguments, declared)
