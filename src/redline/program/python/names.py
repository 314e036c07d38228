"""What a name means in a Python file."""

from __future__ import annotations

import posixpath
from functools import cached_property

from redline.program import ir
from redline.program.facts import MODULE_CODE, Import
from redline.program.hierarchy import Hierarchy, Names
from redline.program.paths import is_inside
from redline.program.python.expressions import type_of_hint
from redline.program.semantics import PYTHON
from redline.program.symbols import (
    LIBRARY,
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Module,
    ResolvedType,
    nearest,
)
from redline.program.walking import called_name, walk
from redline.program.walking import dotted_name as spelling_of

Symbol = DeclaredType | DeclaredFunction | DeclaredVariable | Module
_PACKAGE_FILE = "__init__.py"


class PythonNames(Names):
    languages = ("python",)
    semantics = PYTHON
    library_path = f"{LIBRARY}.py"

    def __init__(self, resolver: Hierarchy) -> None:
        super().__init__(resolver)
        self._aliases: dict[tuple[str, str], ResolvedType] = {}
        self._assigned: dict[str, dict[str, set[int]]] = {}
        self._members: dict[tuple[str, str], Symbol | None] = {}

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        if found := self.lookup(dotted_name, path):
            return found
        imports = self._resolver.file(path).imports
        if dotted_name not in imports and any(alias.startswith(f"{dotted_name}.") for alias in imports):
            # After `import shop.orders`, `shop` alone is only the start of a name.
            return LibraryName(dotted_name, is_package=True)
        is_imported = "." in dotted_name or dotted_name in imports
        return LibraryName(self.qualified_name(dotted_name, path)) if is_imported else None

    def type_named(self, name: str, path: str, inside: DeclaredType | None) -> ResolvedType:
        if path == self.library_path or not name[:1].isidentifier():
            return ResolvedType(name)
        if (name, path) not in self._aliases:
            # An alias may name itself.
            self._aliases[name, path] = ResolvedType(self.qualified_name(name, path))
            symbol = self.lookup(name, path)
            if isinstance(symbol, DeclaredType):
                self._aliases[name, path] = ResolvedType(symbol.qualified_name, (), symbol)
            elif isinstance(symbol, DeclaredVariable) and symbol.variable.value:
                aliased = type_of_hint(symbol.variable.value)
                if isinstance(made := symbol.variable.value, ir.Call) and called_name(made) == "TypeVar":
                    self._aliases[name, path] = ResolvedType(symbol.variable.name, is_variable=True)
                elif aliased.name != "?":
                    self._aliases[name, path] = self._resolver.resolve_type(aliased, symbol.path)
        return self._aliases[name, path]

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return self.member(module, name)

    def module_named(self, name: str, path: str) -> Meaning | None:
        found = self.module_path(name, path)
        return Module(found) if found else LibraryName(name)

    def possible_importers(self, path: str) -> list[str]:
        directory, file_name = posixpath.split(path)
        index = self._resolver.index
        if file_name != _PACKAGE_FILE:
            return index.mentioning(posixpath.splitext(file_name)[0], languages=self.languages)
        inside = [each for each in index.paths_in("python") if is_inside(each, directory)]
        return sorted({*inside, *index.mentioning(posixpath.basename(directory), languages=self.languages)})

    def exports_from(self, path: str, module: str) -> bool:
        imports = self._resolver.file(path).facts.imports
        return any(self.module_path(each.module, path) == module for each in imports)

    def is_fixed(self, declared: DeclaredVariable) -> bool:
        variable, path = declared.variable, declared.path
        if declared.owner is not None:
            return variable.name.isupper()
        if path not in self._assigned:
            lines = self._assigned[path] = {}
            for function in self._resolver.functions_in(path):
                for node in walk(function.function.body):
                    if isinstance(node, ir.Assign) and function.name == MODULE_CODE:
                        lines.setdefault(spelling_of(node.target) or "", set()).add(node.line)
                    elif isinstance(node, ir.Operation) and node.operator == "global":
                        for name in node.operands:
                            lines.setdefault(spelling_of(name) or "", set()).add(node.line)
        return self._assigned[path].get(variable.name, set()) <= {variable.line}

    def module_path(self, module: str, importer: str) -> str | None:
        """The file that `import module` loads in `importer`; None for a library."""
        dots = len(module) - len(module.lstrip("."))
        relative = module[dots:].replace(".", "/")
        if dots:
            directory = posixpath.dirname(importer)
            return self._modules.get(
                posixpath.normpath(posixpath.join(directory, *[".."] * (dots - 1), relative))
            )
        candidates = []
        for location in self._locations_by_name.get(posixpath.basename(relative), ()):
            root = location.removesuffix(relative)
            # The inside of a package is not on the search path, or its `json.py` would hide the library.
            is_root = not root or (
                root.endswith("/") and root + _PACKAGE_FILE not in self._resolver.index.snapshot
            )
            if root != location and is_root and self._is_visible(location, root, importer):
                candidates.append(Module(self._modules[location]))
        found = nearest([each for each in candidates if each.path != importer], importer)
        return found.path if found else None

    def lookup(self, dotted_name: str, path: str) -> Symbol | None:
        """What a name that is not local means in `path`; None for a library's or a built-in."""
        imported, rest = self._split_import(dotted_name, path)
        symbol = self.imported(imported, path) if imported else self.member(Module(path), rest.pop(0))
        for name in rest:
            symbol = symbol and self.member(symbol, name)
        return symbol

    def qualified_name(self, dotted_name: str, path: str) -> str:
        """`dotted_name` with its import spelt out."""
        imported, rest = self._split_import(dotted_name, path)
        if imported is None:
            return dotted_name
        return ".".join(part for part in (imported.module.strip("."), imported.name, *rest) if part)

    def member(self, owner: Symbol, name: str) -> Symbol | None:
        if isinstance(owner, DeclaredType):
            methods = self._resolver.methods_named(owner, name)
            nested = self._resolver.file(owner.path).types.get(f"{owner.declaration.name}.{name}")
            return methods[0] if methods else nested or self._resolver.field_named(owner, name)
        if not isinstance(owner, Module):
            return None
        key = (owner.path, name)
        if key not in self._members:
            self._members[key] = None
            self._members[key] = self._module_member(owner.path, name)
        return self._members[key]

    def _split_import(self, dotted_name: str, path: str) -> tuple[Import | None, list[str]]:
        file = self._resolver.file(path)
        names = dotted_name.split(".")
        if names[0] not in file.types and names[0] not in file.methods.get(None, ()):
            for length in range(len(names), 0, -1):
                if imported := file.imports.get(".".join(names[:length])):
                    return imported, names[length:]
        return None, names

    def imported(self, imported: Import, importer: str) -> Symbol | None:
        path = self.module_path(imported.module, importer)
        if path is None or not imported.name:
            return Module(path) if path else None
        if path == importer:
            return self._submodule(path, imported.name)
        return self.member(Module(path), imported.name)

    def _module_member(self, path: str, name: str) -> Symbol | None:
        file = self._resolver.file(path)
        if name in file.types:
            return file.types[name]
        if functions := file.methods.get(None, {}).get(name):
            return functions[-1]
        if name in file.imports:
            return self.imported(file.imports[name], path)
        if variable := file.variables().get(name):
            return variable
        for wildcard in file.wildcards:
            origin = self.module_path(wildcard.module, path)
            if origin and (found := self.member(Module(origin), name)):
                return found
        return self._submodule(path, name)

    def _submodule(self, path: str, name: str) -> Module | None:
        directory, file_name = posixpath.split(path)
        found = self._modules.get(posixpath.join(directory, name)) if file_name == _PACKAGE_FILE else None
        return Module(found) if found else None

    def _is_visible(self, location: str, root: str, importer: str) -> bool:
        """Far from its root, only a real package is taken to be installed; a loose script is not."""
        top = location.removeprefix(root).partition("/")[0]
        return importer.startswith(root) or f"{root}{top}/{_PACKAGE_FILE}" in self._resolver.index.snapshot

    @cached_property
    def _modules(self) -> dict[str, str]:
        """The file of each module and package, by its path without an extension."""
        paths = sorted(self._resolver.index.paths_in("python"), reverse=True)
        modules = {".": _PACKAGE_FILE}
        for path in paths:
            directory = posixpath.dirname(path)
            while directory and directory not in modules:
                modules[directory] = f"{directory}/{_PACKAGE_FILE}"
                directory = posixpath.dirname(directory)
        for path in paths:
            location = posixpath.splitext(path)[0]
            if f"{location}/{_PACKAGE_FILE}" not in self._resolver.index.snapshot:
                modules[location] = path
        return modules

    @cached_property
    def _locations_by_name(self) -> dict[str, list[str]]:
        locations: dict[str, list[str]] = {}
        for location in self._modules:
            locations.setdefault(posixpath.basename(location), []).append(location)
        return locations
