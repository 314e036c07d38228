"""What a name means in a TypeScript, JavaScript or Vue file."""

from functools import cached_property

from redline.program import ir
from redline.program.facts import Import
from redline.program.hierarchy import Hierarchy, Names
from redline.program.outline import is_unexported
from redline.program.paths import joined
from redline.program.script.modules import SCRIPTS, Binding, External, ScriptModules
from redline.program.script.provided import ProvidedNames
from redline.program.semantics import SCRIPT
from redline.program.symbols import (
    LIBRARY,
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Module,
    ResolvedType,
)
from redline.program.walking import last_name, strings_of, walk
from redline.syntax.languages import language_of

_PRESETS = {
    "vue-router": ("useRoute", "useRouter", "useLink", "onBeforeRouteLeave", "onBeforeRouteUpdate"),
    "pinia": ("defineStore", "storeToRefs"),
    "vue-i18n": ("useI18n",),
}
"""What unplugin-auto-import brings in for a package's name. Vue's own names are always known."""


class ScriptNames(Names):
    languages = SCRIPTS
    semantics = SCRIPT
    library_path = f"{LIBRARY}.ts"

    def __init__(self, resolver: Hierarchy) -> None:
        super().__init__(resolver)
        self.modules = ScriptModules(resolver.index)
        self._bindings: dict[tuple[str, str], Binding | External | None] = {}
        self._types: dict[tuple[str, str], ResolvedType] = {}
        self._automatic: dict[str, dict[str, tuple[Import, str]]] = {}

    def meaning(self, dotted_name: str, path: str, inside: DeclaredType | None) -> Meaning | None:
        first, *rest = dotted_name.split(".")
        found = inside if first == "this" and rest else self._meaning(self._lookup(first, path))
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
        if path == self.library_path or not (name[:1].isalpha() or name[:1] in "_$"):
            return ResolvedType(name)
        # Inside a namespace, its types need no prefix.
        namespace = inside.declaration.name.rpartition(".")[0] if inside else ""
        if namespace and f"{namespace}.{name}" in self._resolver.file(path).types:
            name = f"{namespace}.{name}"
        if (name, path) not in self._types:
            self._types[name, path] = self._type_named(name, path)
        return self._types[name, path]

    def module_member(self, module: Module, name: str) -> Meaning | None:
        return self._meaning(self.modules.export(module.path, name) or self.modules.lookup(name, module.path))

    def module_named(self, name: str, path: str) -> Meaning | None:
        return self._meaning(self.modules.follow(Import(name, "", "", 0), path))

    def is_global(self, name: str) -> bool:
        """Whether the runtime, or Vue's compiler, provides it."""
        return name in self._globals

    def is_provided(self, name: str, path: str) -> bool:
        """Whether a file may use it undeclared: a global of any host or of the project, or an auto-import."""
        return self._provided.has(name, path)

    @cached_property
    def _provided(self) -> ProvidedNames:
        return ProvidedNames(self._resolver.index, self.modules.projects)

    def possible_importers(self, path: str) -> list[str] | None:
        automatic = self._automatic_imports(self.modules.projects.root_of(path)).values()
        is_automatic = any(
            self.modules.resolve(each.module, settings) == path for each, settings in automatic
        )
        if is_automatic:
            return None
        # A component may be used by its tag alone.
        is_component = language_of(path) == "vue"
        return (self.modules.possible_importers if is_component else self.modules.spelling_importers)(path)

    def calling_files(self, function: DeclaredFunction) -> list[str] | None:
        facts, path = self._resolver.file(function.path).facts, function.path
        is_at_top = function.function.owner is None and function.outer is None
        return [path] if is_at_top and is_unexported(facts, path, function.function) else None

    def exports_from(self, path: str, module: str) -> bool:
        facts = self._resolver.file(path).facts
        taken = [
            each
            for each in facts.imports
            if each.module and self.modules.resolve(each.module, path) == module
        ]
        # A variable may be another name for an import.
        names = {each.alias for each in taken} | {each.name for each in facts.variables if taken}
        return any(each in taken or each.name in names for each in facts.imports if each.is_exported)

    def other_names(self, name: str, path: str) -> set[tuple[str, str]]:
        """A default export may be imported under any name."""
        found = super().other_names(name, path)
        if name == "default":
            for importer in self.modules.importers(path):
                imports = self._resolver.file(importer).facts.imports
                found |= {
                    (each.alias, importer)
                    for each in imports
                    if each.name in ("default", "") and self.modules.resolve(each.module, importer) == path
                }
        return found

    @cached_property
    def _globals(self) -> set[str]:
        library = self.library()
        providers = [library.types[name] for name in ("globalThis", "vue")]
        return {
            *[name for name in library.types if name[:1].isupper()],
            *[name for each in providers for name in (*library.variables(each), *library.methods[each])],
        }

    def _type_named(self, name: str, path: str) -> ResolvedType:
        if own := self._resolver.file(path).types.get(name):
            return ResolvedType(own.qualified_name, (), own)
        first, *rest = name.split(".")
        found = self._lookup(first, path)
        while isinstance(found, Binding) and not found.name and rest:
            found = self.modules.export(found.path, rest.pop(0))
        if isinstance(found, Binding):
            declared = self._resolver.file(found.path).types.get(".".join([found.name, *rest]))
        else:
            declared = None if found else self._ambient(name)
        if declared:
            return ResolvedType(declared.qualified_name, (), declared)
        meaning = self.meaning(name, path, None)
        if isinstance(meaning, DeclaredVariable | DeclaredFunction | Module):
            # The operand of `typeof`, or a class that a function made.
            return ResolvedType("?", origin=meaning)
        if isinstance(meaning, LibraryName):
            return ResolvedType(meaning.name)
        if found:
            return ResolvedType("?")
        return ResolvedType(f"vue.{name}" if f"vue.{name}" in self.library().types else name)

    def _ambient(self, name: str) -> DeclaredType | None:
        """A type of a declaration file, which needs no import."""
        if not name[:1].isupper() or name in self.library().types:
            return None
        paths = self._resolver.index.declaring(last_name(name), ("typescript",)) if self._has_ambient else []
        types = [each for path in paths if path.endswith(".d.ts") for each in self._resolver.types_in(path)]
        return next((each for each in types if each.declaration.name.removeprefix("global.") == name), None)

    @cached_property
    def _has_ambient(self) -> bool:
        return any(path.endswith(".d.ts") for path in self._resolver.index.paths_in("typescript"))

    def _lookup(self, name: str, path: str) -> Binding | External | None:
        if (name, path) not in self._bindings:
            found = self.modules.lookup(name, path)
            if found is None and name not in self._globals and name.isidentifier():
                automatic = self._automatic_imports(self.modules.projects.root_of(path)).get(name)
                found = self.modules.follow(*automatic) if automatic else None
            self._bindings[name, path] = found
        return self._bindings[name, path]

    def _automatic_imports(self, root: str) -> dict[str, tuple[Import, str]]:
        """What unplugin-auto-import adds to each file: `imports: [{"@/hooks/table": ["useTable"]}]`."""
        if root not in self._automatic:
            found = self._automatic[root] = {}
            projects = self.modules.projects
            if "unplugin-auto-import" not in self._resolver.index.text(joined(root, "package.json")):
                return found
            for path in self._resolver.index.mentioning("unplugin-auto-import", languages=SCRIPTS):
                functions = self._resolver.functions_in(path) if projects.root_of(path) == root else []
                for node in (node for each in functions for node in walk(each.function.body)):
                    if isinstance(node, ir.Constant) and (package := str(node.value)) in _PRESETS:
                        found |= {
                            name: (Import(package, name, name, node.line), path) for name in _PRESETS[package]
                        }
                    for pair in node.pairs if isinstance(node, ir.Record) else ():
                        module = "".join(strings_of(pair.key))
                        names = (
                            strings_of(pair.value) if "/" in module and type(pair.value) is ir.Items else ()
                        )
                        found |= {name: (Import(module, name, name, node.line), path) for name in names}
        return self._automatic[root]

    def _meaning(self, found: Binding | External | None) -> Meaning | None:
        if isinstance(found, External):
            return LibraryName(found.dotted)
        if found is None:
            return None
        file = self._resolver.file(found.path)
        if functions := file.methods.get(None, {}).get(found.name):
            return functions[-1]
        return file.variables().get(found.name) or file.types.get(found.name) or Module(found.path)
