"""TypeScript's types: object literals, and the built-in types that compute another."""

from msgspec.structs import replace

from redline.program import ir
from redline.program.members import Known, Members
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredVariable,
    LibraryName,
    Literal,
    Module,
    ResolvedType,
)
from redline.program.types import generic, library_value, union

GLOBAL = library_value("globalThis")

_UNKNOWN = frozenset({"any", "unknown", "object", "keyof", "this"})
_SAME_MEMBERS = frozenset(
    {"Partial", "Required", "Readonly", "Pick", "Omit", "Exclude", "Extract", "vue.UnwrapRef", "vue.Reactive"}
)
_LIBRARY_KEYS = {"[]": "Array", "string": "String", "number": "Number", "boolean": "Boolean"}


class ScriptMembers(Members):
    promise = "Promise"
    own_type = "this"

    def list_of(self, element: Known) -> ResolvedType:
        return generic("[]", element)

    def library_label(self, resolved: ResolvedType) -> str:
        if resolved.name in (GLOBAL.name, "[,]"):
            return "Array" if resolved.name == "[,]" else ""
        return self._library_key(resolved.name)

    def _expand_built_in(self, resolved: ResolvedType) -> Known:
        name, first = resolved.name, next(iter(resolved.arguments), None)
        if resolved.declared or resolved.origin:
            return resolved
        if name in _UNKNOWN:
            return None
        if name in _SAME_MEMBERS:
            return self.expanded(first)
        if name[:1] in '"0123456789-' or name in ("true", "false"):
            return ResolvedType("string" if name[:1] == '"' else "boolean" if name.isalpha() else "number")
        match name:
            case "Array" | "ReadonlyArray":
                return self.list_of(first)
            case "NonNullable":
                return union(self.options(first))
            case "Awaited":
                return self.awaited(first)
            case "ReturnType":
                return self.expanded(union(map(self._returned, self.options(first))))
            case "InstanceType":
                return union(
                    [replace(each, origin=None) if each.declared else each for each in self.options(first)]
                )
            case "typeof" if first:
                if isinstance(first.origin, DeclaredVariable | DeclaredFunction | Module):
                    return self.expanded(self.of_meaning(first.origin))
                return self.of_meaning(first.declared or LibraryName(first.name))
            case "[.]" if len(resolved.arguments) == 2:
                key = resolved.arguments[1].name
                return self.expanded(self.item(first, key.strip('"') if key.startswith('"') else None))
        return resolved

    def _returned(self, callee: ResolvedType) -> Known:
        is_library = isinstance(callee.origin, LibraryName)
        return library_value(f"{callee.name}()") if is_library else self.result(callee)

    def _member(self, owner: ResolvedType, name: str) -> Known:
        if owner.name == "=>" and name == "bind":
            return ResolvedType("=>", (owner,))
        if owner == GLOBAL:
            own = (self._own_member(each, name, each) for each in self.lineage(owner))
            return next(filter(None, own), None) or library_value(name)
        found = super()._member(owner, name)
        # A component's options, such as `data`, are no members of its instances.
        function = getattr(found.origin, "declared", found.origin) if found else None
        if isinstance(function, DeclaredFunction) and "option" in function.function.modifiers:
            found = None
        return found or self._set_up(owner, name)

    def _set_up(self, component: ResolvedType, name: str) -> Known:
        """A Vue component has what its `setup` returns, with refs unwrapped."""
        setup = self._own_member(component, "setup", component) if name != "setup" else None
        found = self.options(self.member(self.result(setup), name)) if setup else []
        return union(
            [self.member(each, "value") if self.ancestor(each, "vue.Ref") else each for each in found]
        )

    def _own_member(self, owner: ResolvedType, name: str, receiver: ResolvedType) -> Known:
        if isinstance(literal := owner.origin, Literal) and isinstance(literal.node, ir.Record):
            scope = self._resolver.scope(literal.function)
            for pair in self._resolver.file(scope.path).pairs_for(literal.node, name):
                found = scope.inferred_type(pair.value)
                found = found if pair.key else self.member(found, name)
                if found and isinstance(pair.value, ir.Lambda) and "get" in pair.value.modifiers:
                    return self.result(found)
                # A written type says more than the first value, unless that is a function.
                if found and (found.name == "=>" or (owner.name == "{}" and not owner.arguments)):
                    return found
        if owner.name == "{}":
            types = (each.arguments for each in owner.arguments if each.name.rstrip("?") == name)
            return next((each[0] for each in types if each), None)
        if owner.name == "Record" and not owner.declared:
            return next(iter(owner.arguments[1:]), None)
        return super()._own_member(owner, name, receiver)

    def _item(self, owner: ResolvedType, key: object) -> Known:
        if isinstance(key, str):
            return self.member(owner, key)
        if owner.name == "Record":
            return next(iter(owner.arguments[1:]), None)
        if isinstance(literal := owner.origin, Literal) and isinstance(literal.node, ir.Record):
            # A table of handlers: any of them may be meant.
            infer = self._resolver.scope(literal.function).inferred_type
            return union([infer(pair.value) for pair in literal.node.pairs if pair.key])
        return self.element(owner)

    def _is_library(self, resolved: ResolvedType) -> bool:
        return resolved.name != "Record" and super()._is_library(resolved)

    def _library_key(self, name: str) -> str:
        return _LIBRARY_KEYS.get(name, name)

    def _chosen(self, namesakes: list[DeclaredFunction]) -> DeclaredFunction:
        return next((each for each in namesakes if "set" not in each.function.modifiers), namesakes[0])

    def _is_getter(self, method: DeclaredFunction) -> bool:
        return "get" in method.function.modifiers
