"""Which types satisfy which interfaces. Go's types do not say, so their methods are compared."""

import posixpath
import re
from collections.abc import Iterable

from redline.program import ir
from redline.program.go.library import library_member
from redline.program.go.types import PREDECLARED
from redline.program.hierarchy import Hierarchy
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType

# Each finds more than it should and never less, and spares parsing the files that only use a name.
_METHOD = re.compile(r"func\s*+\([^()]*+\)\s*+(?!func\b)(\w++)\s*+[(\[]")
_ABSTRACT_METHOD = re.compile(r"[\n{;][ \t]*+(\w++)[ \t]*+\(")
_EMBEDDED = re.compile(r"""[\n{;][ \t]*+\*?(?:\w++\.)?(\w++)(?:\[.*\])?(?=[ \t\r]*+(?:[`";}\n]|/[/*]))""")
_SYNONYMS = {"byte": "uint8", "rune": "int32"}
_WITHOUT_OTHER_METHODS = "sync."
"""The library's types that are embedded for their locks and not to fill an interface."""


class Interfaces:
    def __init__(self, resolver: Hierarchy) -> None:
        self._resolver = resolver
        self._found: dict[tuple[re.Pattern[str], str], set[str]] = {}
        self._families: dict[DeclaredType, list[DeclaredType]] = {}
        self._required: dict[DeclaredType, dict[str, DeclaredFunction]] = {}
        self._satisfied: dict[tuple[DeclaredType, DeclaredType], bool] = {}

    def implementers(self, interface: DeclaredType, method: str) -> list[DeclaredType]:
        """Those that get `method`, or else any of the interface's methods, from the project's code."""
        if interface.declaration.kind != "interface":
            return []
        required = self._methods_of(interface)
        owners = {
            each.owner: None
            for name, wanted in required.items()
            if method in ("", name)
            for each in self._namesakes(wanted, _METHOD)
            if each.owner and "final" in each.function.modifiers
        }
        candidates = {each: None for owner in owners for each in self._with_embedders(owner)}
        return [each for each in candidates if self.satisfies(each, interface)]

    def implemented(self, method: DeclaredFunction) -> list[DeclaredFunction]:
        if method.owner is None or "final" not in method.function.modifiers:
            return []
        abstract = [
            (each, each.owner)
            for each in self._namesakes(method, _ABSTRACT_METHOD)
            if each.owner and each.owner.declaration.kind == "interface"
        ]
        family = self._with_embedders(method.owner) if abstract else []
        holders = [each for each in family if method in self._resolver.methods_named(each, method.name)]
        return [each for each, owner in abstract if any(self.satisfies(holder, owner) for holder in holders)]

    def satisfies(self, declared: DeclaredType, interface: DeclaredType) -> bool:
        """A method that is missing may come from a library's type that `declared` embeds."""
        key = (declared, interface)
        if key not in self._satisfied:
            self._satisfied[key] = all(
                self._offers(declared, each) for each in self._methods_of(interface).values()
            )
        return self._satisfied[key]

    def declaring_method(self, name: str, paths: list[str]) -> list[str]:
        """Of some files of one package, those that may declare a method with this name."""
        return self._files(name, _METHOD, paths, paths[0]) if paths[1:] else paths

    def _offers(self, declared: DeclaredType, wanted: DeclaredFunction) -> bool:
        if methods := self._resolver.methods_named(declared, wanted.name):
            return self._fits(methods[0], wanted)
        foreign = [each.name for each in self._resolver.supertypes(declared.as_type()) if not each.declared]
        is_open = declared.declaration.kind == "class" and wanted.name[0].isupper()
        return is_open and any(
            library_member(name, wanted.name)
            or not (name.startswith(_WITHOUT_OTHER_METHODS) or name in PREDECLARED)
            for name in foreign
        )

    def _methods_of(self, interface: DeclaredType) -> dict[str, DeclaredFunction]:
        if interface not in self._required:
            lineage = [
                each for each in self._resolver.lineage(interface) if each.declaration.kind == "interface"
            ]
            self._required[interface] = {
                each.name: each for owner in lineage[::-1] for each in self._resolver.methods(owner)
            }
        return self._required[interface]

    def _namesakes(self, method: DeclaredFunction, form: re.Pattern[str]) -> list[DeclaredFunction]:
        """The methods with its name and its signature."""
        words = (method.name,) if form is _METHOD else (method.name, "interface")
        paths = self._files(
            method.name, form, self._resolver.index.mentioning(*words, languages=("go",)), method.path
        )
        functions = (each for path in paths for each in self._resolver.functions_in(path))
        return [
            each for each in functions if each.name == method.name and each.owner and self._fits(each, method)
        ]

    def _with_embedders(self, declared: DeclaredType) -> list[DeclaredType]:
        family = [declared]
        for each in family:
            family += [other for other in self._embedders(each) if other not in family]
        return family

    def _embedders(self, declared: DeclaredType) -> list[DeclaredType]:
        if declared not in self._families:
            resolver = self._resolver
            directory = posixpath.dirname(declared.path)
            paths = resolver.index.mentioning(declared.name, "struct", languages=("go",))
            importing = resolver.index.mentioning(
                posixpath.basename(directory), languages=("go",), among=paths
            )
            paths = [path for path in paths if posixpath.dirname(path) == directory or path in importing]
            self._families[declared] = [
                each
                for path in self._files(declared.name, _EMBEDDED, paths, declared.path)
                for each in resolver.types_in(path)
                if each.declaration.kind == "class" and declared in resolver.lineage(each)[1:]
            ]
        return self._families[declared]

    def _files(self, name: str, form: re.Pattern[str], paths: Iterable[str], home: str) -> list[str]:
        """Those in which `name` stands in this form. Only its own package sees a name in lower case."""
        found = []
        for path in paths:
            if name[0].isupper() or posixpath.dirname(path) == posixpath.dirname(home):
                if (form, path) not in self._found:
                    self._found[form, path] = set(form.findall(self._resolver.index.text(path)))
                found += [path] if name in self._found[form, path] else []
        self._resolver.index.prefetch(found)
        return found

    def _fits(self, method: DeclaredFunction, other: DeclaredFunction) -> bool:
        mine, theirs = _signature(method), _signature(other)
        resolve = self._resolver.resolve_type
        return len(mine) == len(theirs) and all(
            own == their
            or (
                own
                and their
                and _is_same(resolve(own, method.path, method), resolve(their, other.path, other))
            )
            for own, their in zip(mine, theirs, strict=True)
        )


def _signature(method: DeclaredFunction) -> list[ir.TypeName | None]:
    return [*[each.type for each in method.function.parameters[1:]], method.function.returns]


def _is_same(one: ResolvedType, other: ResolvedType) -> bool:
    """By simple names, since one library's type may be an alias of another's."""
    if one.is_variable or other.is_variable:
        return True
    names = {_SYNONYMS.get(each.simple_name, each.simple_name) for each in (one, other)}
    is_alike = len(names) == 1 and len(one.arguments) == len(other.arguments)
    return is_alike and one.declared is other.declared and all(map(_is_same, one.arguments, other.arguments))
