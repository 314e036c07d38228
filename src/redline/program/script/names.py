"""What a name means in a TypeScript, JavaScript or Vue file."""

from redline.program.hierarchy import Hierarchy, Names
from redline.program.script.modules import SCRIPTS, Binding, External, ScriptModules
from redline.program.symbols import DeclaredType, LibraryName, Meaning, Module, ResolvedType


class ScriptNames(Names):
    languages = SCRIPTS

    def __init__(self, resolver: Hierarchy) -> None:
        super().__init__(resolver)
        self.modules = ScriptModules(resolver.index)

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        first, *rest = dotted_name.split(".")
        found = inside if first == "this" and rest else self._meaning(self.modules.lookup(first, path))
        for name in rest:
            found = found and self.member(found, name)
        return found

    def member(self, owner: Meaning, name: str) -> Meaning | None:
        match owner:
            case Module():
                return self.module_member(owner, name)
            case LibraryName():
                return LibraryName(f"{owner.name}.{name}")
            case DeclaredType():
                methods = self._resolver.methods_named(owner, name)
                return methods[0] if methods else self._resolver.field_named(owner, name)
        return None

    def type_named(self, name: str, path: str, inside: DeclaredType | None) -> ResolvedType:
        found = self._resolver.file(path).types.get(name) or self.meaning(name, path, inside)
        if isinstance(found, DeclaredType):
            return ResolvedType(found.qualified_name, (), found)
        return ResolvedType(found.name if isinstance(found, LibraryName) else name)

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return self._meaning(self.modules.export(module.path, name) or self.modules.lookup(name, module.path))

    def module_named(self, name: str, path: str) -> Meaning | None:
        found = self.modules.resolve(name, path)
        return Module(found) if found else self._meaning(External(name, ""))

    def _meaning(self, found: Binding | External | None) -> Meaning | None:
        if isinstance(found, External):
            member = "" if found.name in ("", "default") else f".{found.name}"
            return LibraryName(found.package.removeprefix("node:") + member)
        if found is None:
            return None
        file = self._resolver.file(found.path)
        if functions := file.methods.get(None, {}).get(found.name):
            return functions[-1]
        return file.variables().get(found.name) or file.types.get(found.name) or Module(found.path)
