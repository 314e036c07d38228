"""What the imports of TypeScript, JavaScript and Vue files refer to."""

import posixpath

from msgspec import Struct

from redline.program.facts import FileFacts, Function, Import, TypeDeclaration, Variable
from redline.program.files import Files
from redline.program.paths import joined
from redline.program.script.projects import ScriptProjects
from redline.regexes import lazy_regex
from redline.syntax.languages import SCRIPT_LANGUAGES, is_test_path, language_of

SCRIPTS = tuple(sorted(SCRIPT_LANGUAGES))

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".vue", ".d.ts", ".mts", ".mjs", ".cts", ".cjs")
_ENDINGS = ("", *_EXTENSIONS, *(f"/index{extension}" for extension in _EXTENSIONS))
_COMPILED_EXTENSION = lazy_regex(r"\.[cm]?jsx?$")
_EXPORT_ALL = lazy_regex(r"export\s*+(?:type\s*+)?\*")
_SPELT_MODULE = lazy_regex(
    r"(?:from(?<!\wfrom)|import(?<!\wimport)|require(?<!\wrequire)|src(?<!\wsrc))"
    r"""(?:[\s(=]|/\*[^*]*+\*/|//.{0,300}+\n){0,200}+(?=["'`]([^"'`\n]+)["'`])"""
)
_IDENTIFIER = lazy_regex(r"\w+")


class Binding(Struct, frozen=True):
    """A top-level name of a file in the repository."""

    path: str
    name: str
    """Empty for the module as a whole. A Vue file's `default` is its component, declared or not."""


class External(Struct, frozen=True):
    """A name from a package that is not in the repository."""

    package: str
    name: str
    """`default`, or empty for the module as a whole."""

    @property
    def dotted(self) -> str:
        member = "" if self.name in ("", "default") else f".{self.name}"
        return self.package.removeprefix("node:") + member


Declaration = Function | TypeDeclaration | Variable


class ScriptModules:
    def __init__(self, index: Files) -> None:
        self._index = index
        self.projects = ScriptProjects(index)
        self._modules: dict[tuple[str, str], str | None] = {}
        self._files: dict[str, str | None] = {}
        self._declarations: dict[str, dict[str, Declaration]] = {}
        self._imports: dict[str, dict[str, Import]] = {}
        self._passing: dict[str, bool] = {}
        self._exports: dict[str, dict[str, Import]] = {}
        self._spelt: dict[str, set[str | None]] = {}
        self._importers: dict[str, list[str]] = {}

    def resolve(self, module: str, importer: str) -> str | None:
        """The file that `import ... from module` loads; None for a package."""
        key = (module, posixpath.dirname(importer))
        if key not in self._modules:
            files = (self._file(target) for target in self.targets(module.partition("?")[0], importer))
            self._modules[key] = next((file for file in files if file and file != importer), None)
        return self._modules[key]

    def lookup(self, name: str, path: str) -> Binding | External | None:
        """What `name` means at the top level of a file, through imports and re-exports."""
        return self._lookup(name, path, set())

    def export(self, path: str, name: str) -> Binding | External | None:
        """What a file exports as `name`."""
        return self._export(path, name, set())

    def follow(self, imported: Import, path: str) -> Binding | External | None:
        """What an import would bind in a file."""
        return self._follow(imported, path, set())

    def declaration(self, binding: Binding) -> Declaration | None:
        return self.declarations(binding.path).get(binding.name)

    def declarations(self, path: str) -> dict[str, Declaration]:
        """A file's top-level names. Where a type and a value share one, the value."""
        if path not in self._declarations:
            facts = self._facts(path)
            functions = [function for function in facts.functions if function.owner is None]
            declared: list[Declaration] = [*facts.types, *facts.variables, *functions]
            self._declarations[path] = {each.name: each for each in declared}
        return self._declarations[path]

    def importers(self, path: str) -> list[str]:
        """The files that import or re-export `path`. Only those that spell its path are parsed."""
        if path not in self._importers:
            self._importers[path] = [
                each for each in self.spelling_importers(path) if path in self.imported_by(each)
            ]
        return self._importers[path]

    def spelling_importers(self, path: str) -> list[str]:
        """The files whose text loads `path` in any way, perhaps in a comment. None is parsed."""
        stem, candidates = _stem(path), self.possible_importers(path)
        # Many files have both words of `orders.test`, and hardly any has that name.
        spelling = (each for each in candidates if "." not in stem or stem in self._index.text(each))
        return [each for each in spelling if path in self.spelt_in(each)]

    def spelt_in(self, path: str) -> set[str | None]:
        """The files that the text of `path` loads."""
        if path not in self._spelt:
            modules = _SPELT_MODULE.findall(self._index.text(path))
            self._spelt[path] = {self.resolve(module, path) for module in modules}
        return self._spelt[path]

    def possible_importers(self, path: str) -> list[str]:
        """The files that mention a name by which `path` can be imported."""
        directory, stem = posixpath.dirname(path), _stem(path)
        names, candidates = [stem], set[str]()
        if stem == "index":
            aliases = [alias for alias in self.projects.aliases(path) if alias.target == directory]
            if _IDENTIFIER.search(posixpath.basename(directory)) and not aliases:
                # Half of all files have that word, but from outside it follows the directory's name.
                naming = self._index.mentioning(names.pop(), languages=SCRIPTS)
                candidates.update(each for each in naming if each.startswith(f"{directory}/"))
            names += [posixpath.basename(directory), *(alias.prefix for alias in aliases)]
            candidates.update(self.projects.files_in(directory))
        names += [alias.prefix for alias in self.projects.aliases(path) if alias.target == path]
        for name in filter(_IDENTIFIER.search, names):
            candidates.update(self._index.mentioning(name, languages=SCRIPTS))
        return sorted(candidates)

    def imported_by(self, path: str) -> set[str]:
        """The files of the repository that `path` imports."""
        if language_of(path) not in SCRIPT_LANGUAGES:
            return set()
        modules = {each.module for each in self._facts(path).imports if each.module}
        return {file for module in modules if (file := self.resolve(module, path))}

    def _facts(self, path: str) -> FileFacts:
        return self._index.facts(path) or FileFacts(language="")

    def targets(self, module: str, importer: str) -> list[str]:
        """Where a module may lie, without its extension."""
        if module.startswith("."):
            return [joined(posixpath.dirname(importer), module)]
        return [
            joined(alias.target, module.removeprefix(alias.prefix).lstrip("/"))
            for alias in self.projects.aliases(importer)
            if not alias.prefix or module == alias.prefix or module.startswith(f"{alias.prefix}/")
            if not alias.is_for_tests or is_test_path(importer)
        ]

    def _file(self, target: str) -> str | None:
        if target not in self._files:
            self._files[target] = self._find_file(target)
        return self._files[target]

    def _find_file(self, target: str) -> str | None:
        # TypeScript imports `./order.ts` by the name of its output, `./order.js`.
        for stem in dict.fromkeys((target, _COMPILED_EXTENSION.sub("", target))):
            for ending in _ENDINGS:
                file = (stem + ending).lstrip("/")
                if file in self._index.snapshot and language_of(file) in SCRIPT_LANGUAGES:
                    return file
        return None

    def _lookup(self, name: str, path: str, seen: set[Binding]) -> Binding | External | None:
        if name in self.declarations(path):
            return Binding(path, name)
        if path not in self._imports:
            self._imports[path] = {
                each.alias: each for each in self._facts(path).imports if not each.is_exported
            }
        imported = self._imports[path].get(name)
        return self._follow(imported, path, seen) if imported else None

    def _follow(self, imported: Import, path: str, seen: set[Binding]) -> Binding | External | None:
        if not imported.module:
            return self._lookup(imported.name, path, seen)
        file = self.resolve(imported.module, path)
        if file is None:
            return External(imported.module, imported.name)
        if imported.name:
            return self._export(file, imported.name, seen)
        # `require` gives the value that a file assigns to `module.exports`.
        exported = [each.alias for each in self._facts(file).imports if each.is_exported]
        exported += [name for name, each in self.declarations(file).items() if "export" in each.modifiers]
        is_one_value = exported == ["default"] and "module.exports" in self._index.text(file)
        return self._export(file, "default", seen) if is_one_value else Binding(file, "")

    def _export(self, path: str, name: str, seen: set[Binding]) -> Binding | External | None:
        if Binding(path, name) in seen:
            return None
        seen.add(Binding(path, name))
        imports = self._facts(path).imports
        if path not in self._exports:
            self._exports[path] = {each.alias: each for each in reversed(imports) if each.is_exported}
        if named := self._exports[path].get(name):
            return self._follow(named, path, seen)
        declared = self.declarations(path).get(name)
        if declared is not None and ("export" in declared.modifiers or path.endswith(".d.ts")):
            return Binding(path, name)
        if name == "default":
            # Without a default export, a bundler gives the CommonJS exports as one object.
            return Binding(path, name if language_of(path) == "vue" else "")
        files = [self.resolve(each.module, path) for each in imports if each.name == "*"]
        candidates = self._may_export(name, list(filter(None, files)))
        return next((found for file in candidates if (found := self._export(file, name, seen))), None)

    def _may_export(self, name: str, paths: list[str]) -> list[str]:
        """Found without parsing, since an index file may re-export hundreds. Those that declare it first."""
        if len(paths) < 2:
            return paths
        possible = self._index.mentioning(name, languages=SCRIPTS, among=paths)
        declaring = set(self._index.declaring(name, SCRIPTS))
        passing = [path for path in paths if path not in possible and self.exports_all(path)]
        return [*sorted(possible, key=lambda path: path not in declaring), *passing]

    def exports_all(self, path: str) -> bool:
        if path not in self._passing:
            self._passing[path] = _EXPORT_ALL.search(self._index.text(path)) is not None
        return self._passing[path]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].removesuffix(".d")
