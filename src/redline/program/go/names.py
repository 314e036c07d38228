"""What a name means in a Go file: a member of its package, an import, or a member of that."""

import posixpath
import re
from collections.abc import Iterable

from redline.program.facts import Import
from redline.program.go.interfaces import Interfaces
from redline.program.go.packages import Packages, is_test_file, unversioned, usual_name
from redline.program.go.types import BUILT_IN, POINTER, PREDECLARED
from redline.program.hierarchy import Hierarchy, Names
from redline.program.semantics import GO
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Module,
    ResolvedType,
)
from redline.regexes import lazy_regex

Declared = DeclaredType | DeclaredFunction | DeclaredVariable

_KEYWORDS = ("func", "map", "chan", "struct", "interface")
"""They name kinds of types, and nearly every file has them."""
_BEFORE_DECLARED = lazy_regex(r"(?:^|;|\*/|\b(?:func|(?:var|const|type)\s*+\(?))\s*+(?:\w++\s*+,\s*+)*+\Z")
_AFTER_USED = lazy_regex(r"[\w.:]| :=")


def _may_declare(text: str, name: str) -> bool:
    """At the top of its file. Most files that have a name only use it, and need not be parsed."""
    for found in re.finditer(re.escape(name), text) if name else ():
        position, end = found.span()
        before = text[text.rfind("\n", 0, position) + 1 : position]
        is_call = text.startswith("(", end) and "func" not in before
        if not is_call and not _AFTER_USED.match(text, end) and _BEFORE_DECLARED.search(before):
            return True
    return False


class GoNames(Names):
    languages = ("go",)
    semantics = GO
    wrappers = (POINTER, "~")

    def __init__(self, resolver: Hierarchy) -> None:
        super().__init__(resolver)
        self.packages = Packages(resolver.index)
        self.interfaces = Interfaces(resolver)
        self._meanings: dict[tuple[str, str], list[Meaning]] = {}
        self._declarations: dict[tuple[str, str], list[Declared]] = {}
        self._types: dict[tuple[str, str], ResolvedType] = {}
        self._method_files: dict[tuple[DeclaredType, str], list[str]] = {}

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        return next(iter(self.meanings(dotted_name, path)), None)

    def meanings(self, dotted_name: str, path: str) -> list[Meaning]:
        """Several where each platform has a file of its own."""
        key = (dotted_name, path)
        if key not in self._meanings:
            qualifier, _, name = dotted_name.rpartition(".")
            if local_type := self._resolver.file(path).types.get(dotted_name):
                self._meanings[key] = [local_type]
            elif qualifier:
                self._meanings[key] = self._members(self.meaning(qualifier, path, None), name, path)
            else:
                self._meanings[key] = self._simple(name, path)
        return self._meanings[key]

    def type_named(self, name: str, path: str, inside: DeclaredType | None) -> ResolvedType:
        key = (name, path)
        if key not in self._types:
            self._types[key] = ResolvedType("[]" if name == "[n]" else name)
            is_named = name.partition(".")[0].isidentifier() and name not in PREDECLARED
            match self.meaning(name, path, None) if is_named else None:
                case DeclaredType() as declared:
                    self._types[key] = self._unaliased(declared)
                case LibraryName(name=qualified):
                    self._types[key] = ResolvedType(qualified)
        return self._types[key]

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return next(iter(self._members(module, name, "")), None)

    def module_named(self, name: str, path: str) -> Meaning | None:
        """A package of the project is the Module of its first file."""
        directory = self.packages.directory_of(name, path)
        return (
            LibraryName(unversioned(name)) if directory is None else Module(self.packages.files(directory)[0])
        )

    def owner_elsewhere(self, name: str, path: str) -> DeclaredType | None:
        # Only types are read here, since a file's functions wait for this answer.
        for paths in self._searches(posixpath.dirname(path), name):
            for other in paths:
                if self._shares_package(other, path) and (
                    found := self._resolver.file(other).types.get(name)
                ):
                    return found
        return None

    def method_files(self, declared: DeclaredType, name: str = "") -> list[str]:
        key = (declared, name)
        if declared.declaration.kind == "interface":
            return [declared.path]
        if key not in self._method_files:
            siblings = self.packages.files(posixpath.dirname(declared.path))
            paths = self._mentioning(siblings, declared.name, name)
            self._method_files[key] = self.interfaces.declaring_method(name, paths) if name else paths
        return self._method_files[key]

    def implementers(self, declared: DeclaredType, method: str = "") -> list[DeclaredType]:
        return self.interfaces.implementers(declared, method)

    def implemented(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        return self.interfaces.implemented(method)

    def calling_files(self, function: DeclaredFunction) -> list[str]:
        """A method's caller need not name its type or its package, which a function's caller must import."""
        directory = posixpath.dirname(function.path)
        own = self._mentioning(self.packages.files(directory), function.name)
        if not function.name[0].isupper():
            return own
        paths = self._resolver.index.mentioning(function.name, languages=self.languages)
        if function.function.owner is None:
            imported_as = [
                each.rpartition("/")[2] for each in self.packages.import_paths(directory) or [directory]
            ]
            paths = self._resolver.index.mentioning_any(imported_as, self.languages, among=paths)
        return sorted({*own, *paths})

    def _simple(self, name: str, path: str) -> list[Meaning]:
        file = self._resolver.file(path)
        if name != "_" and (imported := file.imports.get(name)):
            return list(filter(None, [self.module_named(imported.module, path)]))
        own = [
            each
            for each in self._declared(posixpath.dirname(path), name)
            if self._shares_package(each.path, path)
        ]
        if own or name in BUILT_IN or name in PREDECLARED:
            return [each for is_here in (True, False) for each in own if (each.path == path) == is_here]
        opened = [self.module_named(each.module, path) for each in file.wildcards if name[:1].isupper()]
        in_project = [
            each
            for package in opened
            if type(package) is Module
            for each in self._members(package, name, path)
        ]
        if in_project or len(opened) == 1:
            return in_project or self._members(opened[0], name, path)
        return self._package_called(name, file.facts.imports, path)

    def _package_called(self, name: str, imports: Iterable[Import], path: str) -> list[Meaning]:
        """A package's name need not be that of its directory."""
        for each in imports:
            package = self.module_named(each.module, path) if each.alias == usual_name(each.module) else None
            is_candidate = type(package) is Module and self._mentioning([package.path], name)
            if (
                type(package) is Module
                and is_candidate
                and self._resolver.file(package.path).facts.package == name
            ):
                return [package]
        return []

    def _members(self, owner: Meaning | None, name: str, path: str) -> list[Meaning]:
        match owner:
            case LibraryName():
                return [LibraryName(f"{owner.name}.{name}")]
            case DeclaredType():
                return list(self._resolver.methods_named(owner, name))
            case Module():
                directory = posixpath.dirname(owner.path)
                sees_tests = is_test_file(path) and posixpath.dirname(path) == directory
                return [
                    each
                    for each in self._declared(directory, name)
                    if sees_tests or not is_test_file(each.path)
                ]
        return []

    def _declared(self, directory: str, name: str) -> list[Declared]:
        key = (directory, name)
        if name in _KEYWORDS:
            return []
        if key not in self._declarations:
            found: list[Declared] = []
            # Nearly every file uses `len`, and a package that has its own declares it with `func`.
            for paths in self._searches(directory, name)[
                : 1 if name in BUILT_IN or name in PREDECLARED else None
            ]:
                if all(is_test_file(each.path) for each in found):
                    possible = (path for path in paths if _may_declare(self._resolver.index.text(path), name))
                    found += [each for path in possible for each in self._declared_in(path, name)]
            self._declarations[key] = found
        return self._declarations[key]

    def _declared_in(self, path: str, name: str) -> list[Declared]:
        file = self._resolver.file(path)
        if found := file.types.get(name) or file.variables().get(name):
            return [found]
        if not any(each.name == name and each.owner is None for each in file.facts.functions):
            return []
        return [each for each in file.methods[None][name] if each.function.owner is None]

    def _searches(self, directory: str, name: str) -> list[list[str]]:
        """The files with `func` or `type` before the name, and then the others that have it."""
        paths = self._mentioning(self.packages.files(directory), name)
        likely = self._resolver.index.declaring(name, self.languages) if paths[1:] else paths
        return [[path for path in paths if (path in likely) == is_likely] for is_likely in (True, False)]

    def _mentioning(self, paths: list[str], *words: str) -> list[str]:
        found = self._resolver.index.mentioning(*words, languages=self.languages, among=paths)
        return sorted(found, key=is_test_file)

    def _shares_package(self, declaring: str, using: str) -> bool:
        file = self._resolver.file
        is_built = is_test_file(using) or not is_test_file(declaring)
        return is_built and file(declaring).facts.package == file(using).facts.package

    def _unaliased(self, declared: DeclaredType) -> ResolvedType:
        declaration = declared.declaration
        if declaration.kind == "alias" and not declaration.modifiers and not declaration.type_parameters:
            return self._resolver.resolve_type(declaration.supertypes[0], declared.path)
        return ResolvedType(declared.qualified_name, (), declared)
