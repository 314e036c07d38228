"""Finding every call of a function while reading few files."""

from collections.abc import Callable, Iterator

from redline.program import ir
from redline.program.declarations import DeclaredFile
from redline.program.facts import CONSTRUCTOR, MODULE_CODE
from redline.program.scope import Scopes
from redline.program.symbols import (
    BoundFunction,
    CallSite,
    DeclaredFunction,
    DeclaredType,
    Literal,
    ResolvedType,
)
from redline.program.walking import last_name, names_any, names_in, returned_values

# Up to this many files with the name, reading them all is cheaper than finding out which can matter.
_FEW_FILES = 25
# What starts so is no name that another file could call: a made-up function, or a listener in a template.
_NO_NAMES = ("<", "@")
_CONSTRUCTOR_CALLS = (CONSTRUCTOR, "__init__", "super", "cls", "this")

MayRead = Callable[[list[str]], bool]


def find_callers(
    resolver: Scopes, function: DeclaredFunction, with_tests: bool = False, may_read: MayRead = lambda _: True
) -> list[CallSite]:
    """The calls that may run `function`: through its interfaces, imports that rename it, and variables.

    Files that `may_read` refuses are left out, so a check must not pass it: it would lose findings.
    """
    if function.name == MODULE_CODE:
        return []
    search = _Search(resolver, function, with_tests, may_read)
    return [site for site in dict.fromkeys(search.sites()) if search.may_run(site)]


class _Search:
    def __init__(
        self, resolver: Scopes, function: DeclaredFunction, with_tests: bool, may_read: MayRead
    ) -> None:
        self._with_tests = with_tests
        self._resolver = resolver
        self._may_read = may_read
        self._index = resolver.index
        self._names = resolver.names(function.path)
        self._function = function
        self._semantics = self._names.semantics
        owner = function.owner
        self._is_constructor = owner is not None and function.called_as != function.name
        self._below = [owner, *resolver.subtypes(owner)] if owner and self._is_inherited() else []
        # A subclass may implement an interface with the method that it inherits.
        inherited = (each for below in self._below[1:] for each in resolver.lineage(below))
        self._versions = {function, *resolver.overridden(function)}
        for each in () if self._is_constructor else dict.fromkeys(inherited):
            self._versions.update(resolver.own_methods_named(each, function.name))

    def may_run(self, site: CallSite) -> bool:
        function, scope = self._function, self._resolver.scope(site.caller)
        declared = scope.declared_targets(site.call)
        if function in declared or self._versions.isdisjoint(declared):
            return function in declared
        if function.function.body is None:
            return not set(self._resolver.overridden(function)).isdisjoint(declared)
        return function in scope.targets(site.call)

    def sites(self) -> Iterator[CallSite]:
        """Those with the function's name, or with that of something that holds it."""
        searches = [(spelling, self._files_with(spelling)) for spelling in sorted(self._own_spellings())]
        seen = {(spelling, path) for spelling, paths in searches for path in paths}
        shared: set[str] = set()
        for spelling, paths in searches:
            for file in self._read(paths):
                keys = (spelling, *_CONSTRUCTOR_CALLS) if self._is_constructor else (spelling,)
                yield from (site for key in keys for site in file.call_sites.get(key, ()))
                for name, places in self._holders_in(file, spelling, shared):
                    if fresh := [path for path in places if (name, path) not in seen]:
                        seen.update((name, path) for path in fresh)
                        searches.append((name, fresh))

    def _read(self, paths: list[str]) -> list[DeclaredFile]:
        wanted = [path for path in paths if self._with_tests or not self._index.is_test(path)]
        if not self._may_read(wanted):
            return []
        self._index.prefetch(wanted)
        return list(map(self._resolver.file, wanted))

    def _holders_in(
        self, file: DeclaredFile, spelling: str, shared: set[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """The further names that a file gives the function, each with the files that may use it."""
        for held in () if self._semantics.has_static_types else file.held_values.get(spelling, ()):
            if not self._is_in(self._resolver.scope(held.function).inferred_type(held.value)):
                continue
            for name in held.names:
                yield name, [file.path]
                is_local = held.is_local or name.startswith(_NO_NAMES)
                for each in () if is_local else sorted(self._spelt(name, file.path) - shared):
                    shared.add(each)
                    yield each, self._index.mentioning(each, languages=self._names.languages)

    def _is_inherited(self) -> bool:
        if self._is_constructor:
            return not self._semantics.has_overloads
        return {"private", "static"}.isdisjoint(self._function.function.modifiers)

    def _spelt(self, name: str, path: str) -> set[str]:
        return {name} if name.startswith("<") else self._resolver.spellings(name, path) - {"default"}

    def _own_spellings(self) -> set[str]:
        function, owner = self._function, self._function.owner
        if owner and self._is_constructor:
            return {name for each in self._below or [owner] for name in self._spelt(each.name, each.path)}
        if owner:
            return {function.name}
        holder = function.function.owner if function.outer else None
        if function.outer and function.name.startswith("<"):
            return self._spelt(function.outer.name, function.path)
        # `handlers[kind]()` names only the object.
        return self._spelt(function.name, function.path) | (
            self._spelt(holder, function.path) if holder else set()
        )

    def _is_in(self, found: ResolvedType | None) -> bool:
        """Whether a value is the function, or a collection of it."""
        match found.origin if found else None:
            case BoundFunction(declared=declared):
                return declared in self._versions
            case Literal(node=ir.Lambda(body=body)):
                return body is self._function.function.body
            case DeclaredType() as made:
                return self._is_constructor and made in self._below
        return found is not None and any(map(self._is_in, found.arguments))

    def _files_with(self, spelling: str) -> list[str]:
        function = self._function
        if self._semantics.has_static_types and "private" in function.function.modifiers:
            return [function.path]
        if (visible := self._names.calling_files(function)) is not None:
            return visible
        paths = sorted({function.path, *self._index.mentioning(spelling, languages=self._names.languages)})
        if len(paths) <= _FEW_FILES or self._is_constructor:
            return paths
        if function.owner or function.outer:
            words = _AccessWords(self._resolver, function, len(paths)).words(self._holders(), self._read)
            near = self._index.mentioning_any(words, self._names.languages, among=paths) if words else paths
        else:
            near = self._names.files_seeing(function.path, paths)
        return sorted({function.path, *near})

    def _holders(self) -> set[str]:
        """The names of the types or the object of which the function is a member."""
        function = self._function
        if function.outer and function.outer.name != MODULE_CODE:
            return self._spelt(function.outer.name, function.path)
        if function.owner is None:
            return self._spelt(function.function.owner or function.name, function.path)
        family: set[DeclaredType] = {function.owner, *self._resolver.subtypes(function.owner)}
        for version in self._versions:
            if version.owner and version.owner not in family:
                family |= {version.owner, *self._resolver.subtypes(version.owner)}
        return {name for each in family for name in self._spelt(each.name, each.path)}


def _made_of(file: DeclaredFile, function: DeclaredFunction, value: ir.Expression) -> set[str]:
    """The names that may tell a value's type."""
    if isinstance(value, ir.New):
        return names_in(None, value.type)
    return set() if isinstance(value, ir.Constant) else file.names_in(function)


class _AccessWords:
    """The words that give a file an object: its type `Orders`, or the `orders` of `orders().get()`."""

    def __init__(self, resolver: Scopes, function: DeclaredFunction, limit: int) -> None:
        self._resolver = resolver
        self._names = resolver.names(function.path)
        self._is_typed = self._names.semantics.has_static_types
        self._limit = limit
        """Past this many files to read, all that mention the function's name are searched instead."""

    def words(
        self, holders: set[str], files_at: Callable[[list[str]], list[DeclaredFile]]
    ) -> set[str] | None:
        index = self._resolver.index
        found = set(holders)
        pending = sorted(holders)
        read: set[str] = set()
        for word in pending:
            paths = index.mentioning(word, languages=self._names.languages)
            read.update(paths)
            if len(read) > self._limit:
                return None
            for file in files_at(paths):
                types, members = set(self._types_with(file, word)), set(self._members_with(file, word))
                # Where all types are written, a member's users pass the object on only under its type's name.
                further = types if self._is_typed else types | members
                further = {each for name in further for each in self._resolver.spellings(name, file.path)}
                pending += sorted(further - {"default", *pending})
                found |= members | further
        return found - {"default"}

    def _types_with(self, file: DeclaredFile, word: str) -> Iterator[str]:
        """Those that pass it on through what they inherit, or to a lambda that implements them."""
        for declared in file.types.values():
            declaration, methods = declared.declaration, file.functions_of(declared)
            written = list(declaration.supertypes)
            abstract = [each.function for each in methods if each.function.body is None]
            if declaration.kind == "interface" and len(abstract) == 1:
                written += [each.type for each in abstract[0].parameters if each.type]
            if any(names_any(each, (word,)) for each in written):
                yield declared.name

    def _members_with(self, file: DeclaredFile, word: str) -> Iterator[str]:
        for function in file.functions:
            if "private" not in function.function.modifiers and self._gives(file, function, word):
                yield function.name
        for owner in (None, *file.types.values()):
            for declared in file.variables(owner).values():
                variable = declared.variable
                if names_any(variable.type, (word,)) or (
                    not variable.type and word in file.names_in_value(variable)
                ):
                    yield from self._names.accessor_names(declared)
            for name, assigned in () if self._is_typed or not owner else file.assignments(owner).items():
                if any(word in _made_of(file, function, each.value) for function, each in assigned):
                    yield name

    def _gives(self, file: DeclaredFile, declared: DeclaredFunction, word: str) -> bool:
        """By its result, or to a callback."""
        function = declared.function
        passed = [inner for each in function.parameters if each.type for inner in each.type.arguments]
        if any(names_any(each, (word,)) for each in (function.returns, *passed)):
            return True
        if self._is_typed:
            callbacks = (each.type for each in function.parameters if each.type)
            return any(last_name(each.name) == word and self._is_interface(word) for each in callbacks)
        is_inferred = function.returns is None or last_name(function.returns.name) in ("Any", "any")
        return is_inferred and word in file.names_in(declared) and any(returned_values(function.body))

    def _is_interface(self, name: str) -> bool:
        paths = self._resolver.index.declaring(name, self._names.languages)
        types = (each for path in paths for each in self._resolver.types_in(path) if each.name == name)
        return any(each.declaration.kind == "interface" for each in types)
