"""The components of a repository, and what each Vue project gives to all of its own."""

from __future__ import annotations

import re
from functools import cached_property
from typing import cast

from redline.program import ir
from redline.program.facts import Variable
from redline.program.paths import is_inside, joined, module_name
from redline.program.scope import Scopes
from redline.program.script.modules import SCRIPTS, Binding
from redline.program.script.names import ScriptNames
from redline.program.script.vue_component import Component, Table
from redline.program.script.vue_options import defined_options, entries, is_closed
from redline.program.script.vue_tags import Tag
from redline.program.script.vue_template import pascal_case
from redline.program.walking import called_name, calls_in, spelling, strings_of, uncast
from redline.regexes import lazy_regex

PLAIN_SCRIPTS = tuple(language for language in SCRIPTS if language != "vue")

_VERSION = lazy_regex(r'"vue"\s*:\s*"\D{0,12}([23])\b')
_GLOBAL_PROPERTY = lazy_regex(
    r"""(?:\b[vV]ue\.prototype|\bglobalProperties)(?:(?:\.|\[['"]|,\s*['"])([\w$]+)|[\[,])"""
)
NATIVE_TAG = lazy_regex(
    "<(a|article|aside|audio|button|canvas|code|dialog|div|footer|form|header|i|iframe|image|img|input"
    "|label|li|link|main|map|menu|nav|option|p|progress|search|section|select|span|summary|svg|switch|table"
    "|text|textarea|time|title|ul|video|view)>"
)
BUILT_IN_TAGS = ("<component>", "<slot>", "<template>", "<transition>")
_GROWS = lazy_regex(r"(?m)Object\.assign|\] = |^\w+\.\w+ = ")
_GLOB = lazy_regex(r"require\.context|import\.meta\.glob")


class Components:
    def __init__(self, resolver: Scopes) -> None:
        self.resolver = resolver
        self.modules = cast(ScriptNames, resolver.names("main.ts")).modules
        self._known: dict[str | ir.Record, Component] = {}
        self._projects: dict[str, Project] = {}
        self._children: dict[tuple[Component, str], Component | None] = {}

    def of(self, path: str, options: ir.Record | None = None) -> Component:
        if (key := options or path) not in self._known:
            self._known[key] = Component(self.resolver, path, self.find, options)
        return self._known[key]

    def project(self, path: str) -> Project:
        root = self.modules.projects.root_of(path)
        if root not in self._projects:
            self._projects[root] = Project(self, root)
        return self._projects[root]

    def find(self, value: ir.Expression, path: str, seen: tuple[Binding, ...] = ()) -> Component | None:
        """The component or mixin that an expression stands for."""
        value = uncast(defined_options(value) or value)
        if type(value) is ir.Record:
            return self.of(path, value)
        if type(value) is not ir.Name:
            file = self.file_of(value, path)
            return self.of(file) if file and file.endswith(".vue") else None
        found = self.modules.lookup(value.name, path)
        if not isinstance(found, Binding) or found in seen:
            return None
        if found.path.endswith(".vue") and (found.name == "default" or found.path != path):
            return self.of(found.path)
        declared = self.modules.declaration(found)
        held = declared.value if isinstance(declared, Variable) else None
        return self.find(held, found.path, (*seen, found)) if held else None

    def file_of(self, value: ir.Expression, path: str) -> str | None:
        """The file that a name imports, or that a function loads, without reading it."""
        if type(value) is ir.Name:
            imports = self.resolver.file(path).facts.imports
            modules = [each.module for each in imports if each.alias == value.name]
        elif type(value) is ir.Call and called_name(value) not in ("defineAsyncComponent", "import"):
            return None
        else:
            loads = [each for each in calls_in(value) if called_name(each) in ("import", "require")]
            modules = [name for each in loads for given in each.arguments for name in strings_of(given)]
        return self.modules.resolve(modules[0], path) if len(modules) == 1 else None

    def child(self, parent: Component, tag: Tag) -> Component | None:
        """The project's component that a tag renders."""
        if (parent, tag.name) not in self._children:
            self._children[parent, tag.name] = self._child(parent, tag.name)
        return self._children[parent, tag.name]

    def _child(self, parent: Component, written: str) -> Component | None:
        name = pascal_case(written.strip("<>"))
        if NATIVE_TAG.fullmatch(written) or written in BUILT_IN_TAGS:
            return None
        for each in (name, name[:1].lower() + name[1:]) if parent.is_setup else ():
            if (bound := parent.names.get(each)) and bound.kind == "binding":
                return None if type(bound.value) is ir.Record else self.find(ir.Name(0, each), parent.path)
        if declared := parent.registered.get(name):
            return self.find(declared.value, declared.path) if declared.value else None
        return None if parent.registered.is_open else self.project(parent.path).component(name)


class Project:
    def __init__(self, components: Components, root: str) -> None:
        self.components = components
        self.root = root
        self._scripts: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
        self.index = components.resolver.index
        self.manifest = self.index.text(joined(root, "package.json"))
        found = _VERSION.search(self.manifest)
        self.version = int(found[1]) if found else 0
        """Vue's major version; 0 if the manifest does not tell."""

    def scripts(self, *words: str, languages: tuple[str, ...] = PLAIN_SCRIPTS) -> list[str]:
        """Its files that mention all of the words."""
        if (words, languages) not in self._scripts:
            root_of = self.components.modules.projects.root_of
            found = self.index.mentioning(*words, languages=languages)
            own = [path for path in found if root_of(path) == self.root and not self.index.is_test(path)]
            self._scripts[words, languages] = own
        return self._scripts[words, languages]

    def provides(self, name: str, user: str) -> bool:
        """Whether every component may have this name, by a global property, a mixin or an auto-import."""
        if name in self._properties or name in self._mixed_in:
            return True
        names = cast(ScriptNames, self.components.resolver.names(user))
        if self._has_auto_imports and (names.is_global(name) or names.is_provided(name, user)):
            return True
        is_open = self._mixed_in.is_open or "nuxt" in self.manifest or self._may_be_installed(name)
        if not is_open or not any(path != user for path in self.scripts(name)):
            return False
        # What most of the components that use it import is not global.
        texts = [self.index.text(path) for path in self.scripts(name, languages=("vue",)) if path != user]
        imported = re.compile(rf"\bimport\b[^;'\"]*\b{re.escape(name)}\b")
        return 2 * sum(imported.search(text) is not None for text in texts) <= len(texts)

    def _may_be_installed(self, name: str) -> bool:
        """By a loop over the exports of a module, or over an object near that loop."""
        installers = self._properties.get("", set())
        near = installers.union(*map(self.components.modules.spelt_in, installers))
        exported = re.compile(
            rf"\bexport (?:(?:const|let|(?:async )?function) |\{{[^}}]*\b){re.escape(name)}\b"
        )
        member = re.compile(rf"(?m)^\s*(?:async )?{re.escape(name)} ?[:(,]")
        texts = ((path, self.index.text(path)) for path in (self.scripts(name) if installers else ()))
        return any(exported.search(text) or (path in near and member.search(text)) for path, text in texts)

    def component(self, name: str) -> Component | None:
        """One that is registered for the whole application, or imported automatically."""
        if registered := self.registered.get(name):
            return self.components.find(*registered)
        files = self.files.get(name, []) if self.imports_components else []
        own = [path for path in files if is_inside(path, joined(self.root, "src/components"))]
        return self.components.of(own[0]) if len(own) == 1 else None

    @cached_property
    def imports_components(self) -> bool:
        return any(name in self.manifest for name in ("-components", "nuxt", "uni-", "vitepress", "vuepress"))

    @cached_property
    def registers_folders(self) -> bool:
        """It registers whatever files a folder holds."""
        texts = map(self.index.text, self.scripts("component"))
        return any(".component(" in text and _GLOB.search(text) for text in texts)

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """Its Vue files, by the name that each would have as a tag."""
        found: dict[str, list[str]] = {}
        for path in self.index.paths_in("vue"):
            if is_inside(path, self.root):
                found.setdefault(tag_name(path), []).append(path)
        return found

    @cached_property
    def registered(self) -> dict[str, tuple[ir.Expression, str]]:
        found = {}
        for path, call in self._calls("component"):
            for name in strings_of(call.arguments[0]) if len(call.arguments) == 2 else ():
                found[pascal_case(name)] = (call.arguments[1], path)
        return found

    @cached_property
    def _has_auto_imports(self) -> bool:
        return "nuxt" in self.manifest or (
            "auto-import" in self.manifest and bool(self.scripts("vueTemplate"))
        )

    @cached_property
    def _properties(self) -> dict[str, set[str]]:
        """With the files that set each. The empty name stands for those that are computed."""
        found: dict[str, set[str]] = {}
        for path in {*self.scripts("prototype", languages=SCRIPTS), *self.scripts("globalProperties")}:
            for name in _GLOBAL_PROPERTY.findall(self.index.text(path)):
                found.setdefault(name, set()).add(path)
        return found

    @cached_property
    def global_objects(self) -> dict[str, set[str]]:
        """The members of each global property that is an object written out in the project."""
        found: dict[str, set[str]] = {}
        for path in {*self.scripts("prototype", "Vue"), *self.scripts("globalProperties")}:
            script = self.components.of(path)
            for _, each in script.nodes(ir.Assign) if _GLOBAL_PROPERTY.search(script.text) else ():
                if named := _GLOBAL_PROPERTY.search(spelling(each.target)):
                    held = script.value_of(each.value.name, path) if type(each.value) is ir.Name else None
                    value = held[1].value if held else None
                    is_whole = type(value) is ir.Record and is_closed(value) and named[1] not in found
                    is_whole = is_whole and not _GROWS.search(self.index.text(held[0] if held else path))
                    found[named[1]] = set(entries(value)) if is_whole else set()
        return found

    @cached_property
    def _mixed_in(self) -> Table:
        found = Table()
        for path, call in self._calls("mixin"):
            mixin = self.components.find(call.arguments[0], path)
            found.include(mixin.names).include(mixin.assigned) if mixin else found.opened()
        return found

    def _calls(self, method: str) -> list[tuple[str, ir.Call]]:
        paths = [path for path in self.scripts(method) if f".{method}(" in self.index.text(path)]
        calls = [(path, call) for path in paths for _, call in self.components.of(path).calls(method)]
        return [(path, call) for path, call in calls if call.arguments]


def tag_name(path: str) -> str:
    return pascal_case(module_name(path))
