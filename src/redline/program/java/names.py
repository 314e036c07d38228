"""What the name of a type means in a Java file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from redline.program.declarations import DeclaredFile
from redline.program.facts import ALL_PACKAGES
from redline.program.hierarchy import Bindings, Hierarchy, Names
from redline.program.ir import TypeName
from redline.program.java.properties import own_properties
from redline.program.semantics import JAVA
from redline.program.symbols import (
    LIBRARY,
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Property,
    ResolvedType,
    enclosing,
    nearest,
    type_parameters_of,
)
from redline.program.walking import annotation_named, last_name
from redline.regexes import lazy_regex

LIBRARY_PATH = f"{LIBRARY}.java"
BOXES = {
    "int": "Integer",
    "long": "Long",
    "short": "Short",
    "byte": "Byte",
    "float": "Float",
    "double": "Double",
    "char": "Character",
    "boolean": "Boolean",
}

_IMPLICITLY_IMPORTED = lazy_regex(
    "Object|String(Builder|Buffer)?|CharSequence|Number|Integer|Long|Short|Byte|Float|Double|Character|Boolean"
    "|Void|Class|ClassLoader|Enum|Iterable|Comparable|Cloneable|Runnable|AutoCloseable|Thread(Local)?|Math|System"
    "|Runtime|Process(Builder)?|Throwable|Error|(Runtime|IllegalArgument|IllegalState|NullPointer|)Exception"
)


class JavaNames(Names):
    languages = ("java",)
    semantics = JAVA
    library_path = LIBRARY_PATH
    boxes: ClassVar[Mapping[str, str]] = {name: f"java.lang.{box}" for name, box in BOXES.items()}

    def __init__(self, resolver: Hierarchy) -> None:
        super().__init__(resolver)
        self._by_qualified_name: dict[str, list[DeclaredType]] = {}
        self._meanings: dict[tuple[str, str, DeclaredType | None], ResolvedType] = {}

    def find_type(self, qualified_name: str, near: str) -> DeclaredType | None:
        if qualified_name not in self._by_qualified_name:
            self._by_qualified_name[qualified_name] = self._declarations(qualified_name.replace("$", "."))
        return nearest(self._by_qualified_name[qualified_name], near)

    def type_named(self, name: str, path: str, inside: DeclaredType | None) -> ResolvedType:
        key = (name, path, inside)
        if key not in self._meanings:
            # A class may name its own supertype's member, or itself, among its supertypes.
            self._meanings[key] = ResolvedType(name)
            meaning = self._meaning(name, path, inside)
            self._meanings[key] = (
                ResolvedType(meaning.qualified_name, (), meaning)
                if isinstance(meaning, DeclaredType)
                else ResolvedType(meaning)
            )
        return self._meanings[key]

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        if variable := self.variable_named(dotted_name, path, inside):
            return variable
        imported = self._resolver.file(path).imports.get(dotted_name)
        if imported and imported.is_static:
            return LibraryName(f"{imported.module}.{dotted_name}")
        if not last_name(dotted_name)[:1].isupper():
            return LibraryName(dotted_name, is_package=True)
        resolved = self.type_named(dotted_name, path, inside)
        return resolved.declared or LibraryName(resolved.name)

    def variable_named(
        self, dotted_name: str, path: str, inside: DeclaredType | None
    ) -> DeclaredVariable | None:
        qualifier, _, name = dotted_name.rpartition(".")
        if qualifier and qualifier != "this":
            owners = [self.type_named(qualifier, path, inside).declared]
        else:
            owners = [*enclosing(inside), *self.static_owners(name, path)]
        return next(filter(None, (self._resolver.field_named(each, name) for each in owners if each)), None)

    def static_owners(self, name: str, path: str) -> list[DeclaredType]:
        """The project's types from which a static import may bring in `name`."""
        file = self._resolver.file(path)
        imports = [each for each in (file.imports.get(name), *file.wildcards) if each and each.is_static]
        return list(filter(None, (self.find_type(each.module, path) for each in imports)))

    def overrides(self, method: DeclaredFunction, other: DeclaredFunction) -> bool:
        mine, theirs = method.function.parameters, other.function.parameters
        variables = type_parameters_of(other)
        return len(mine) == len(theirs) and all(
            not own.type or not their.type or _has_same_erasure(own.type, their.type, variables)
            for own, their in zip(mine, theirs, strict=True)
        )

    def accessor_names(self, declared: DeclaredVariable) -> list[str]:
        name = declared.variable.name
        is_fluent = declared.owner and annotation_named(declared.owner.declaration.annotations, "Accessors")
        is_hidden = (
            "private" in declared.variable.modifiers and "component" not in declared.variable.modifiers
        )
        return [f"get{name[:1].upper()}{name[1:]}", *([] if is_hidden and not is_fluent else [name])]

    def other_names(self, name: str, path: str) -> set[tuple[str, str]]:
        return set()

    def own_properties(self, owner: DeclaredType, bindings: Bindings) -> list[Property]:
        return own_properties(self._resolver, owner, bindings)

    def member_type(self, owner: DeclaredType, name: str) -> DeclaredType | None:
        """A type nested in `owner`, or in one of its supertypes."""
        if own := self._nested(owner, name):
            return own
        if not owner.declaration.supertypes or not self._resolver.index.declaring(name, ("java",)):
            return None
        ancestors = [each.declared for each in self._resolver.supertypes(owner.as_type()) if each.declared]
        return next(filter(None, (self._nested(ancestor, name) for ancestor in ancestors)), None)

    def _nested(self, owner: DeclaredType, name: str) -> DeclaredType | None:
        return self._resolver.file(owner.path).types.get(f"{owner.declaration.name}.{name}")

    def _declarations(self, qualified_name: str) -> list[DeclaredType]:
        index = self._resolver.index
        *outer, name = qualified_name.split(".")
        paths = index.declaring(name, ("java",))
        if paths and outer and outer[0][:1].islower():
            packages = [".".join(outer[:length]) for length in range(1, len(outer) + 1)]
            paths = index.in_packages(packages, paths)
        if paths and outer:
            paths = index.mentioning(*outer, languages=("java",), among=paths)
        declared = [each for path in paths for each in self._resolver.types_in(path)]
        return [each for each in declared if each.qualified_name == qualified_name]

    def _in_any_package(self, name: str, near: str) -> DeclaredType | None:
        """What `import module` may bring in from the project: a public type at the top of a file."""
        paths = self._resolver.index.declaring(name, ("java",))
        types = [self._resolver.file(path).types.get(name) for path in paths]
        return nearest([each for each in types if each and "public" in each.declaration.modifiers], near)

    def _meaning(self, name: str, path: str, inside: DeclaredType | None) -> DeclaredType | str:
        if path == LIBRARY_PATH:
            known = self.library().imports.get(name)
            return f"{known.module}.{name}" if known else name
        first, *rest = name.split(".")
        if not rest:
            return self._simple(name, self._resolver.file(path), inside)
        if first[:1].islower():
            return self.find_type(name, path) or name
        start = self.type_named(first, path, inside)
        found = start.declared
        for part in rest:
            found = found and self.member_type(found, part)
        return found or ".".join([start.name, *rest])

    def _simple(self, name: str, file: DeclaredFile, inside: DeclaredType | None) -> DeclaredType | str:
        if name in BOXES or not name.isidentifier() or name == "void":
            return name
        owners = enclosing(inside)
        for owner in owners:
            if nested := self._nested(owner, name):
                return nested
        if name in file.types:
            return file.types[name]
        if imported := file.imports.get(name):
            qualified = f"{imported.module}.{name}"
            return self.find_type(qualified, file.path) or qualified
        packages = [file.facts.package, *[wildcard.module for wildcard in file.wildcards]]
        has_modules = ALL_PACKAGES in file.imports
        if self._resolver.index.declaring(name, ("java",)):
            for package in packages:
                if found := self.find_type(f"{package}.{name}" if package else name, file.path):
                    return found
            for owner in owners:
                if found := self.member_type(owner, name):
                    return found
            if has_modules and (found := self._in_any_package(name, file.path)):
                return found
        if _IMPLICITLY_IMPORTED.fullmatch(name):
            return f"java.lang.{name}"
        if (known := self.library().imports.get(name)) and (has_modules or known.module in packages):
            return f"{known.module}.{name}"
        open_packages = [wildcard.module for wildcard in file.wildcards if not wildcard.is_static]
        return f"{open_packages[0]}.{name}" if len(open_packages) == 1 and not has_modules else name


def _has_same_erasure(own: TypeName, inherited: TypeName, variables: tuple[str, ...]) -> bool:
    """One of the inherited method's type `variables` may stand for any type."""
    while own.name == inherited.name == "[]":
        own, inherited = own.arguments[0], inherited.arguments[0]
    return inherited.name in variables or last_name(own.name) == last_name(inherited.name)
