"""The one resolver: it hands each question to the language of the file that it is about."""

import inspect
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from redline.program.callers import find_callers
from redline.program.facts import FileFacts
from redline.program.files import Files
from redline.program.hierarchy import Names
from redline.program.language import Language
from redline.program.reading import language_class
from redline.program.scope import Scope, Scopes
from redline.program.symbols import CallSite, DeclaredFunction, DeclaredStatement, DeclaredType, ResolvedType
from redline.syntax.languages import language_of

if TYPE_CHECKING:
    from redline.program.java.mappers import Mappers
    from redline.program.java.names import JavaNames
    from redline.program.python.names import PythonNames
    from redline.program.script.modules import ScriptModules
    from redline.program.script.names import ScriptNames


class Resolver(Scopes):
    def __init__(self, index: Files) -> None:
        super().__init__(index)
        self._languages: dict[type[Language], Language] = {}
        self._by_path: dict[str, Language] = {}
        self._scopes: dict[DeclaredFunction, Scope] = {}
        self._callers: dict[tuple[DeclaredFunction, bool], list[CallSite]] = {}

    def language(self, path: str) -> Language:
        if path not in self._by_path:
            self._by_path[path] = self._language(language_of(path))
        return self._by_path[path]

    def names(self, path: str) -> Names:
        return self.language(path).names

    def scope(self, function: DeclaredFunction) -> Scope:
        if function not in self._scopes:
            self._scopes[function] = self.language(function.path).scope(function)
        return self._scopes[function]

    def callers(self, function: DeclaredFunction, with_tests: bool = False) -> list[CallSite]:
        """The calls that may run `function`, those through its interfaces included."""
        key = function, with_tests or self.index.is_test(function.path)
        if key not in self._callers:
            self._callers[key] = find_callers(self, *key)
        return self._callers[key]

    def is_called(self, function: DeclaredFunction) -> bool:
        """By anything but a test."""
        return not self.index.is_test(function.path) and bool(self.callers(function))

    @cached_property
    def java(self) -> "JavaNames":
        return cast("JavaNames", self._language("java").names)

    @cached_property
    def python(self) -> "PythonNames":
        return cast("PythonNames", self._language("python").names)

    @cached_property
    def scripts(self) -> "ScriptModules":
        return cast("ScriptNames", self._language("typescript").names).modules

    @cached_property
    def mappers(self) -> "Mappers":
        from redline.program.java.mappers import Mappers

        return Mappers(self, self.java)

    def find_type(self, qualified_name: str, near: str = "") -> DeclaredType | None:
        """A Java type; of several with that name, the one nearest to the file `near`."""
        return self.java.find_type(qualified_name, near)

    def static_owners(self, name: str, path: str) -> list[DeclaredType]:
        """The project's types from which a static import may bring in `name`."""
        return self.java.static_owners(name, path)

    def statements_in(self, path: str) -> list[DeclaredStatement]:
        """The MyBatis statements of an XML file or of a Java file's annotations."""
        return self.mappers.statements_in(path)

    def statements_of(self, method: DeclaredFunction) -> list[DeclaredStatement]:
        return self.mappers.statements_of(method)

    def mapper_methods(self, statement: DeclaredStatement) -> list[DeclaredFunction]:
        return self.mappers.methods_of(statement)

    def _language(self, name: str | None) -> Language:
        kind = language_class(name)
        if kind not in self._languages:
            self._languages[kind] = kind(self)
        return self._languages[kind]

    def _library_facts(self, path: str) -> FileFacts | None:
        source = Path(inspect.getfile(type(self.language(path)))).with_name("library_types.txt")
        return self.index.library_facts(source, language_of(path) or "") if source.exists() else None

    @cached_property
    def _library_types(self) -> dict[str, DeclaredType]:
        return self.java.library().types if self.index.paths_in("java") else {}

    def _library_type(self, resolved: ResolvedType) -> DeclaredType | None:
        return self._library_types.get(resolved.simple_name)
