"""Finding every call of a function while reading few files."""

from collections.abc import Iterator

from redline.program import ir
from redline.program.declarations import DeclaredFile, HeldValue
from redline.program.facts import CONSTRUCTOR, MODULE_CODE, Function
from redline.program.scope import Scopes
from redline.program.symbols import BoundFunction, CallSite, DeclaredFunction, DeclaredType, Literal
from redline.program.types import alternatives
from redline.program.walking import last_name, names_any, returned_values, walk

# Up to this many files with the name, reading them all is cheaper than finding out which can matter.
_FEW_FILES = 25
_CONSTRUCTOR_CALLS = (CONSTRUCTOR, "__init__", "super", "cls", "this")


def find_callers(resolver: Scopes, function: DeclaredFunction) -> list[CallSite]:
    """The calls that may run `function`: through its interfaces, imports that rename it, and variables."""
    search = _Search(resolver, function)
    return [site for site in dict.fromkeys(search.sites()) if search.may_run(site)]


class _Search:
    def __init__(self, resolver: Scopes, function: DeclaredFunction) -> None:
        self._resolver = resolver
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
        own = self._own_spellings()
        spellings = sorted(own)
        seen = set(spellings)
        for spelling in spellings:
            paths = self._files_with(spelling, is_own=spelling in own)
            self._index.prefetch(paths)
            for file in map(self._resolver.file, paths):
                keys = (spelling, *_CONSTRUCTOR_CALLS) if self._is_constructor else (spelling,)
                yield from (site for key in keys for site in file.call_sites.get(key, ()))
                for held in () if self._semantics.has_static_types else file.held_values.get(spelling, ()):
                    if not seen.issuperset(held.names) and self._is_held(held):
                        names = {each for name in held.names for each in self._spelt(name, file.path)}
                        spellings += sorted(names - seen)
                        seen |= names

    def _is_inherited(self) -> bool:
        if self._is_constructor:
            return not self._semantics.has_overloads
        return {"private", "static"}.isdisjoint(self._function.function.modifiers)

    def _spelt(self, name: str, path: str) -> set[str]:
        return self._resolver.spellings(name, path) - {"default"}

    def _own_spellings(self) -> set[str]:
        function, owner = self._function, self._function.owner
        if owner and self._is_constructor:
            return {name for each in self._below or [owner] for name in self._spelt(each.name, each.path)}
        if owner:
            return {function.name}
        holder = function.function.owner if function.outer else None
        # `handlers[kind]()` names only the object.
        return self._spelt(function.name, function.path) | (
            self._spelt(holder, function.path) if holder else set()
        )

    def _is_held(self, held: HeldValue) -> bool:
        function = self._function
        found = self._resolver.scope(held.function).inferred_type(held.value)
        found = found.arguments[0] if found and found.name in ("[]", "list") and found.arguments else found
        for origin in [each.origin for each in alternatives(found)] if found else ():
            if isinstance(origin, BoundFunction) and origin.declared in self._versions:
                return True
            if isinstance(origin, Literal) and getattr(origin.node, "body", None) is function.function.body:
                return True
            if self._is_constructor and origin in self._below:
                return True
        return False

    def _files_with(self, spelling: str, is_own: bool) -> list[str]:
        function = self._function
        if is_own and "private" in function.function.modifiers:
            return [function.path]
        if is_own and (visible := self._names.calling_files(function)) is not None:
            return visible
        paths = sorted({function.path, *self._index.mentioning(spelling, languages=self._names.languages)})
        if len(paths) <= _FEW_FILES or not is_own or self._is_constructor:
            return paths
        if function.owner or function.outer:
            words = _Reach(self._resolver, function, len(paths)).words(self._holders())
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


class _Reach:
    """The words that give a file an object: its type `Orders`, or the `orders` of `orders().get()`."""

    def __init__(self, resolver: Scopes, function: DeclaredFunction, limit: int) -> None:
        self._resolver = resolver
        self._names = resolver.names(function.path)
        self._is_typed = self._names.semantics.has_static_types
        self._limit = limit
        """Past this many files to read, all that mention the function's name are searched instead."""

    def words(self, holders: set[str]) -> set[str] | None:
        index = self._resolver.index
        found = set(holders)
        pending = sorted(holders)
        read: set[str] = set()
        for word in pending:
            paths = index.mentioning(word, languages=self._names.languages)
            read.update(paths)
            if len(read) > self._limit:
                return None
            index.prefetch(paths)
            for file in map(self._resolver.file, paths):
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
        for function in file.facts.functions:
            if "private" not in function.modifiers and self._gives(function, word):
                yield function.name
        for owner in (None, *file.types.values()):
            for declared in file.variables(owner).values():
                variable = declared.variable
                if names_any(variable.type, (word,)) or (
                    not variable.type and _mentions(variable.value, word)
                ):
                    yield from self._names.accessor_names(declared)
            for name, assigned in () if self._is_typed or not owner else file.assignments(owner).items():
                if any(self._uses(function.function, word) for function, _ in assigned):
                    yield name

    def _gives(self, function: Function, word: str) -> bool:
        """By its result, or to a callback."""
        passed = [inner for each in function.parameters if each.type for inner in each.type.arguments]
        if any(names_any(each, (word,)) for each in (function.returns, *passed)):
            return True
        if self._is_typed:
            callbacks = (each.type for each in function.parameters if each.type)
            return any(last_name(each.name) == word and self._is_interface(word) for each in callbacks)
        is_inferred = function.returns is None or last_name(function.returns.name) in ("Any", "any")
        return is_inferred and any(returned_values(function.body)) and self._uses(function, word)

    def _is_interface(self, name: str) -> bool:
        paths = self._resolver.index.declaring(name, self._names.languages)
        types = (each for path in paths for each in self._resolver.types_in(path) if each.name == name)
        return any(each.declaration.kind == "interface" for each in types)

    def _uses(self, function: Function, word: str) -> bool:
        return any(names_any(each.type, (word,)) for each in function.parameters) or _mentions(
            function.body, word
        )


def _mentions(code: ir.Node | ir.Block | None, word: str) -> bool:
    for node in walk(code):
        written = (getattr(node, "type", None), *getattr(node, "type_arguments", ()))
        if getattr(node, "name", None) == word or any(names_any(each, (word,)) for each in written):
            return True
    return False
