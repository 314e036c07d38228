"""Python's types: the `typing` module's spellings, properties and special methods."""

from msgspec.structs import replace

from redline.program.members import Known, Members
from redline.program.symbols import BoundFunction, DeclaredFunction, DeclaredType, LibraryName, ResolvedType
from redline.program.types import UNKNOWN, generic, union
from redline.program.walking import annotation_named

_TYPING = ("typing.", "typing_extensions.", "collections.abc.")
_UNKNOWN = frozenset({"Any", "object", "Literal", "Self"})
_BUILT_IN = {"List": "list", "Dict": "dict", "Set": "set", "FrozenSet": "frozenset", "Tuple": "tuple"}
_WITHOUT_MEMBERS = frozenset({"Generic", "Protocol", "abc.ABC", "Iterable", "TypedDict"})
_GETTERS = ("property", "cached_property", "abstractproperty", "computed_field")


class PythonMembers(Members):
    promise = "Awaitable"
    own_type = "Self"

    def list_of(self, element: Known) -> ResolvedType:
        return generic("list", element)

    def library_label(self, resolved: ResolvedType) -> str:
        return "tuple" if resolved.name == "[,]" else self._library_key(resolved.name)

    def special(self, owner: ResolvedType, *names: str) -> Known:
        """What the first of these methods gives, if its signature is known."""
        methods = [each for name in names for each in self.options(self.member(owner, name))]
        return next((self.result(each) for each in methods if isinstance(each.origin, BoundFunction)), None)

    def entered(self, manager: Known) -> Known:
        """What `with manager as name` binds."""
        found: list[Known] = []
        for option in self.options(manager):
            if given := self.awaited(self.special(option, "__enter__", "__aenter__")):
                found.append(given)
            elif self.ancestor(option, "Iterator"):
                # The generator of a `@contextmanager`.
                found.append(self.element(option))
            else:
                found.append(option)
        return union(found)

    def _expand_built_in(self, resolved: ResolvedType) -> Known:
        if resolved.declared or resolved.origin:
            return resolved
        name, arguments = self._library_key(resolved.name), resolved.arguments
        if name in _UNKNOWN:
            return None
        if name in ("type", "Type") and arguments and not arguments[0].is_variable:
            classes = [each.declared or LibraryName(each.name) for each in self.options(arguments[0])]
            return union(map(self.of_meaning, classes))
        if name == "Callable":
            parameters, result = arguments if len(arguments) == 2 else (UNKNOWN, UNKNOWN)
            return ResolvedType("=>", (result, *parameters.arguments))
        if name == "tuple" and arguments and arguments[-1].name != "?":
            return ResolvedType("[,]", arguments)
        return replace(resolved, name="type") if name == "Type" else resolved

    def _implied_parents(self, resolved: ResolvedType) -> list[ResolvedType]:
        return [generic("tuple", union(resolved.arguments))] if resolved.name == "[,]" else []

    def _item(self, owner: ResolvedType, key: object) -> Known:
        if isinstance(owner.origin, DeclaredType):
            return owner
        if isinstance(owner.origin, LibraryName):
            return self.element(owner)
        is_typed_dictionary = any(each.simple_name == "TypedDict" for each in self.lineage(owner))
        if is_typed_dictionary:
            return self.member(owner, key) if isinstance(key, str) else None
        return self.special(owner, "__getitem__")

    def _iterated(self, resolved: ResolvedType) -> Known:
        if isinstance(resolved.origin, DeclaredType):
            return replace(resolved, origin=None)
        iterators = self.options(self.special(resolved, "__iter__", "__aiter__"))
        return self.special(resolved, "__next__") or union(
            [self.element(each) for each in iterators if not each.declared]
        )

    def _is_library(self, resolved: ResolvedType) -> bool:
        return self._library_key(resolved.name) not in _WITHOUT_MEMBERS and super()._is_library(resolved)

    def _implicit_parameters(self, bound: BoundFunction) -> int:
        function = bound.declared.function
        return int(bound.owner is not None and not annotation_named(function.annotations, "staticmethod"))

    def _library_key(self, name: str) -> str:
        if name.startswith(_TYPING):
            name = name.rpartition(".")[2]
        return _BUILT_IN.get(name, name)

    def _chosen(self, namesakes: list[DeclaredFunction]) -> DeclaredFunction:
        return next(filter(self._is_getter, namesakes), namesakes[-1])

    def _is_getter(self, method: DeclaredFunction) -> bool:
        return annotation_named(method.function.annotations, *_GETTERS) is not None
