"""The top level of each file, and the names that it imports."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from redline.checks.api_contract.client.application import is_client_code
from redline.checks.api_contract.client.knowledge import knowledge
from redline.checks.api_contract.client.queries import show_page
from redline.checks.api_contract.client.values import (
    UNKNOWN,
    Component,
    Frame,
    Library,
    Module,
    Object,
    Text,
    Values,
)
from redline.program.facts import MODULE_CODE, FileFacts, Function, TypeDeclaration
from redline.program.script.modules import SCRIPTS, Binding, External
from redline.text import split_lines

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

_GLOBAL_OBJECTS = frozenset({"window", "globalThis", "self"})
_ENVIRONMENTS = frozenset({"import.meta.env", "process.env"})
# Only an address is taken from an environment file, and of that neither the user nor the query.
_ADDRESS = re.compile(
    r"""\s*(\w+)\s*=\s*['"]?(https?://(?:[^/@\s]*@)?[\w.:-]+)?(/[\w./-]*)?['"]?\s*(?:#.*)?"""
)
_ENVIRONMENT_ORDER = (".env.development", ".env.dev", ".env.local", ".env")
_MAX_LIBRARY_DOTS = 4
_AUTO_IMPORTED = re.compile(r"use[A-Z]\w+")


class Modules:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self.followed: set[str] = set()
        """The files whose functions are examined even if nothing calls them."""
        self._frames: dict[str, Frame] = {}
        self._bindings: dict[tuple[str, str], Binding | External | None] = {}
        self._environments: dict[str, dict[str, str]] = {}
        self._globals = Object("")
        self.root = ""
        """The directory of the project that is being examined."""

    def facts(self, path: str) -> FileFacts:
        return self._run.index.facts(path) or FileFacts(language="")

    def start(self, path: str) -> None:
        run = self._run
        if path.endswith(".vue"):
            run.components.start(path)
            return
        frame = self.frame(path)
        if not frame.is_followed:
            # It was only imported so far, and the functions that its top level makes were passed over.
            frame.is_followed = True
            self.run_top_level(frame)
        show_page(run, frame)
        for declared in run.scripts.declarations(path).values():
            if declared.name == MODULE_CODE or run.http.generated_client(Binding(path, declared.name)):
                continue
            if isinstance(declared, Function):
                run.calls.closure(declared, frame)
            elif isinstance(declared, TypeDeclaration) and declared.kind == "class":
                run.classes.start(declared, frame)

    def frame(self, path: str) -> Frame:
        """The module, with its statements run in this round."""
        if path not in self._frames:
            self._frames[path] = Frame(path)
        frame = self._frames[path]
        if frame.round != self._run.round:
            frame.is_followed = path in self.followed and not path.endswith(".vue")
            self.run_top_level(frame)
        return frame

    def run_top_level(self, frame: Frame) -> None:
        frame.round = self._run.round
        code = self._run.scripts.declarations(frame.path).get(MODULE_CODE)
        if isinstance(code, Function):
            self._run.run_body(code.body or (), frame)

    def top_level(self, module: Frame, name: str, user: Frame) -> Values:
        """A name that is no variable: a function, a class, an import, a component's prop or a global."""
        run = self._run
        if (module.path, name) not in self._bindings:
            found = run.scripts.lookup(name, module.path) or self._auto_import(name, module.path)
            self._bindings[module.path, name] = found
        binding = self._bindings[module.path, name]
        if isinstance(binding, Binding) and binding.path == module.path:
            return self._declared(module, binding)
        if binding is not None:
            return self._imported(binding)
        if user.props is not None and (given := run.components.implicit(user.props, name)):
            return given
        return self._library(Library(name, is_global=True))

    def exported(self, path: str, name: str) -> Values:
        binding = self._run.scripts.export(path, name)
        return self._imported(binding) if binding else UNKNOWN

    def library_member(self, library: Library, name: str) -> Values:
        if library.name in _ENVIRONMENTS:
            address = self._environment().get(name)
            return UNKNOWN if address is None else (Text(address),)
        if library.name in _GLOBAL_OBJECTS:
            return self._library(Library(name, is_global=True))
        if library.name.count(".") >= _MAX_LIBRARY_DOTS:
            return UNKNOWN
        return self._library(Library(f"{library.name}.{name}", library.is_global))

    def define_global(self, library: Library, name: str, values: Values) -> None:
        """`Vue.prototype.$http = client`, and the same for Vue 3."""
        if library.name.endswith((".prototype", ".globalProperties")):
            self._run.heap.put(self._globals, name, values)

    def global_property(self, name: str) -> Values:
        for holder in ("prototype", "globalProperties"):
            for path in self.files_mentioning(holder, name):
                if f"{holder}.{name}" in self._run.index.text(path):
                    self.frame(path)
        return self._run.heap.own(self._globals, name) or UNKNOWN

    def files_mentioning(self, *words: str) -> list[str]:
        """Those of the project that is being examined."""
        root_of = self._run.scripts.projects.root_of
        paths = self._run.index.mentioning(*words, languages=SCRIPTS)
        return [
            path for path in paths if root_of(path) == self.root and is_client_code(self._run.index, path)
        ]

    def _auto_import(self, name: str, path: str) -> Binding | None:
        """Nuxt and unplugin-auto-import need no import for a composable or a store."""
        known = knowledge()
        if not _AUTO_IMPORTED.fullmatch(name) or name in known.function_behaviours or name in known.styles:
            return None
        exports = (self._run.scripts.export(file, name) for file in self.files_mentioning("export", name))
        return next((each for each in exports if isinstance(each, Binding) and each.path != path), None)

    def _imported(self, binding: Binding | External) -> Values:
        if isinstance(binding, External):
            return self._library(_library_of(binding))
        if not binding.name:
            return (Module(binding.path),)
        if binding.name == "default" and binding.path.endswith(".vue"):
            return (Component(binding.path),)
        generated = self._run.http.generated_client(binding)
        return generated or self._declared(self.frame(binding.path), binding)

    def _declared(self, module: Frame, binding: Binding) -> Values:
        run = self._run
        declared = run.scripts.declaration(binding)
        if isinstance(declared, Function):
            return (run.calls.closure(declared, module),)
        if isinstance(declared, TypeDeclaration):
            return (run.classes.class_object(declared, module),)
        return run.variable(module, binding.name) if binding.name in module.variables else ()

    def _library(self, library: Library) -> Values:
        return self._run.http.client_named(library.name) or (library,)

    def _environment(self) -> dict[str, str]:
        if self.root not in self._environments:
            files = self._run.scripts.projects.files_in(self.root)
            named = {posixpath.basename(path): path for path in files}
            others = sorted(name for name in named if name.startswith(".env"))
            addresses: dict[str, str] = {}
            for name in (*_ENVIRONMENT_ORDER, *others):
                text = self._run.index.snapshot.text(named[name]) if name in named else None
                for found in filter(None, map(_ADDRESS.fullmatch, split_lines(text or ""))):
                    addresses.setdefault(found[1], found[3] or "")
            self._environments[self.root] = addresses
        return self._environments[self.root]


def _library_of(external: External) -> Library:
    """`lodash/get`, `lodash-es` and `lodash` are one package here."""
    parts = external.package.split("/")
    length = 2 if external.package.startswith("@") else 1
    package = "/".join(parts[:length]).removesuffix("-es")
    name = external.name if external.name not in ("", "default") else "".join(parts[length:][-1:])
    return Library(f"{package}.{name}" if name else package)
