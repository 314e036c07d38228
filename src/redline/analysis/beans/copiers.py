"""Which calls copy properties by name: those of libraries, and a project's wrappers around them."""

from msgspec.structs import replace

from redline.analysis.beans.knowledge import KNOWLEDGE, Copier
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, calls_in, last_name, receiver_of

_JAVA = ("java",)
_LIBRARY_METHODS = frozenset(method for copier in KNOWLEDGE.copiers for method in copier.methods)
_LIBRARY_TYPES = [name for copier in KNOWLEDGE.copiers for name in copier.types]
_CLASS_LIKE = ("Class", "Supplier")


class Copiers:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._wrapped: Summaries[DeclaredFunction, Copier | None] = Summaries(
            self._wrapped_by, None, lambda known, new: known or new
        )
        self._wrappers = self._find_wrappers()
        # Every stream has a `map`, so a library's methods count only where the library is in use.
        in_use = [
            each
            for each in KNOWLEDGE.copiers
            if any(index.mentioning(name, languages=_JAVA) for name in each.types)
        ]
        methods = {method for copier in in_use for method in copier.methods}
        self.names = sorted(methods | {wrapper.name for wrapper in self._wrappers})

    def calling_files(self) -> list[str]:
        owners = {wrapper.owner.name for wrapper in self._wrappers if wrapper.owner}
        naming = self._index.mentioning_any(owners.union(map(last_name, _LIBRARY_TYPES)), _JAVA)
        return self._index.mentioning_any(self.names, _JAVA, among=naming)

    def called_by(self, scope: Scope, call: ir.Call) -> Copier | None:
        if len(call.arguments) < 2:
            return None
        targets = scope.declared_targets(call)
        if targets and not takes_any_object(targets[0]):
            return None
        copier = self._wrapped.get(targets[0]) if targets else self._of_library(scope, call)
        return copier if copier and copier.target < len(call.arguments) else None

    def _of_library(self, scope: Scope, call: ir.Call) -> Copier | None:
        name = called_name(call)
        if name not in _LIBRARY_METHODS:
            return None
        receiver = scope.type_of(receiver_of(call))
        owner = receiver.name if receiver else (scope.qualified_name(call.callee) or "").rpartition(".")[0]
        owners = {owner}
        if "." not in owner:
            wildcards = scope.resolver.file(scope.path).wildcards
            owners |= {f"{each.module}.{owner}" if owner else each.module for each in wildcards}
        if receiver and receiver.declared:
            owners |= {ancestor.name for ancestor in scope.resolver.supertypes(receiver)}
        fitting = (each for each in KNOWLEDGE.copiers if name in each.methods and owners & set(each.types))
        return next(fitting, None)

    def _find_wrappers(self) -> list[DeclaredFunction]:
        """Those around a library's copier, then those around them, and so on."""
        index = self._index
        importing = {
            path for name in _LIBRARY_TYPES if "." in name for path in index.mentioning(name, languages=_JAVA)
        }
        generic = index.mentioning_any(("T", "Class", "Object"), _JAVA, among=importing)
        paths = index.mentioning_any(_LIBRARY_METHODS, _JAVA, among=generic)
        names = set(_LIBRARY_METHODS)
        wrappers: dict[DeclaredFunction, None] = {}
        while paths:
            functions = [each for path in paths for each in index.resolver.functions_in(path)]
            fresh = [
                each
                for each in functions
                if each not in wrappers and self._calls_any(each, names) and self._wrapped.get(each)
            ]
            wrappers |= dict.fromkeys(fresh)
            names.update(each.name for each in fresh)
            paths = sorted({path for each in fresh for path in self._generic_users(each)})
        return list(wrappers)

    def _calls_any(self, function: DeclaredFunction, names: set[str]) -> bool:
        body = function.function.body if takes_any_object(function) else ()
        return any(called_name(call) in names for call in calls_in(body))

    def _generic_users(self, wrapper: DeclaredFunction) -> list[str]:
        owner = wrapper.owner.name if wrapper.owner else ""
        return [wrapper.path, *self._index.mentioning(owner, wrapper.name, "T", languages=_JAVA)]

    def _wrapped_by(self, function: DeclaredFunction) -> Copier | None:
        """How `function` copies, if it hands a parameter, or an object of a class in one, to a copier."""
        scope = self._index.resolver.scope(function)
        parameters = list(enumerate(function.function.parameters))
        classes = [position for position, each in parameters if each.type and each.type.name in _CLASS_LIKE]
        for call in calls_in(function.function.body):
            if inner := self.called_by(scope, call):
                passed = scope.only_value(call.arguments[inner.target])
                local = scope.local(passed) if isinstance(passed, ir.Name) else None
                if targets := [position for position, each in parameters if each is local] or classes:
                    return replace(inner, source=0 if targets[0] else 1, target=targets[0])
        return None


def takes_any_object(declared: DeclaredFunction) -> bool:
    """Whether it takes its objects, or their class, without knowing what they are."""
    function = declared.function
    of_class = declared.owner.declaration.type_parameters if declared.owner else ()
    open_types = (*_CLASS_LIKE, "Object", *function.type_parameters, *of_class)
    is_open = any(each.type and each.type.name in open_types for each in function.parameters)
    return is_open and len(function.parameters) > 1
