"""Which scripts matter to a question, told from their words and texts with as little parsing as possible."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from redline.analysis.shapes.client.outlines import Outlines
from redline.program.index import Index
from redline.program.script.angular import component_selector
from redline.program.script.modules import SCRIPTS
from redline.program.script.vue_project import tag_name
from redline.regexes import lazy_regex
from redline.syntax.bundles import may_be_bundle
from redline.text import kebab_case, split_lines

_NOT_THE_APPLICATION = lazy_regex(
    r"(^|/)(mocks?|dist|webjars)/|[.-](min|umd|bundle|stories)\.\w+$|\.d\.ts$"
    # Copies of libraries among a server's static files.
    r"|(^|/)(static|public|webapp)/(.*/)?(plugins?|libs?|[a-z-]+\d+\.\d[\d.]*)/"
    r"|(^|/)(jquery|bootstrap)[\w.-]*\.js$"
)
# Only an address is taken from an environment file, and of that neither the user nor the query.
_ADDRESS = lazy_regex(
    r"""\s*(\w+)\s*=\s*['"]?(https?://(?:[^/@\s]*@)?[\w.:-]+)?(/[\w./-]*)?['"]?\s*(?:#.*)?"""
)
_ENVIRONMENT_ORDER = (".env.development", ".env.dev", ".env.local", ".env")
AUTO_IMPORTED = lazy_regex(r"use[A-Z]\w+")


class ClientFiles:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._scripts = index.resolver.scripts
        self.project_of = self._scripts.projects.root_of
        self.outlines = Outlines(index)
        self._client_code: dict[str, bool] = {}
        self._bundles: dict[str, bool] = {}
        self._imports: dict[str, set[str]] = {}
        self._users: dict[tuple[str, str], list[str]] = {}
        self._environments: dict[str, dict[str, str]] = {}

    def is_client_code(self, path: str) -> bool:
        if path not in self._client_code:
            self._client_code[path] = path in self.index.snapshot and not (
                _NOT_THE_APPLICATION.search(path) or self.index.is_test(path)
            )
        return self._client_code[path]

    @cached_property
    def all(self) -> list[str]:
        return sorted(filter(self.is_client_code, self.index.paths_in(*SCRIPTS)))

    def is_bundle(self, path: str) -> bool:
        """A library that is checked in as it was built, by the names that its minifier gave the functions."""
        if path not in self._bundles:
            is_possible = may_be_bundle(path) and path in self.index.snapshot
            self._bundles[path] = is_possible and self.outlines.of([path])[path].is_bundle
        return self._bundles[path]

    def mentioning(self, *words: str, project: str | None = None) -> list[str]:
        return self._own(self.index.mentioning(*words, languages=SCRIPTS), project)

    def mentioning_any(self, words: Iterable[str], project: str | None = None) -> list[str]:
        return self._own(self.index.mentioning_any(words, SCRIPTS), project)

    def imports_of(self, path: str) -> set[str]:
        if path not in self._imports:
            self._imports[path] = self._scripts.imported_by(path)
        return self._imports[path]

    def users_of(self, path: str, name: str = "") -> list[str]:
        """The files that may use a top-level name of `path`, or without a name anything of it."""
        if (path, name) not in self._users:
            users = dict.fromkeys(self._importers(path, name))
            if AUTO_IMPORTED.fullmatch(name):
                # Each page may have a `useTable` of its own.
                bound = re.compile(rf"(?:import\s[\w\s{{,]*|function |const )\b{name}\b")
                naming = self.mentioning(name, project=self.project_of(path))
                users |= {each: None for each in naming if not bound.search(self.index.text(each))}
            self._users[path, name] = self._own([*users, *self._tag_users(path)], None)
        return self._users[path, name]

    def depending_on(self, paths: Iterable[str]) -> list[str]:
        """These, all that import them however indirectly, and the components of their projects."""
        found = dict.fromkeys(paths)
        projects = set(map(self.project_of, found))
        near = [path for path in self.all if self.project_of(path) in projects]
        importers: dict[str | None, list[str]] = {}
        for path, outline in self.outlines.of(near).items():
            for module in outline.modules:
                importers.setdefault(self._scripts.resolve(module, path), []).append(path)
        pending = list(found)
        for path in pending:
            users = [each for each in importers.get(path, ()) if each not in found]
            found |= dict.fromkeys(users)
            pending += users
        # A component may read a store that it does not import.
        return [*found, *(path for path in near if path.endswith((".vue", ".jsx", ".tsx")))]

    def components_of(self, template: str) -> list[str]:
        """The scripts that name an HTML file as their template."""
        return self.mentioning("templateUrl", posixpath.basename(template))

    def vue_component(self, name: str, project: str) -> str | None:
        """The one that a tag means without an import, by the name of its file."""
        named = self._vue_components.get((project, name.replace("-", "").lower()), [])
        return named[0] if len(named) == 1 else None

    def environment(self, project: str) -> dict[str, str]:
        """The paths of the addresses in the project's `.env` files."""
        if project not in self._environments:
            named = {posixpath.basename(path): path for path in self._scripts.projects.files_in(project)}
            others = sorted(name for name in named if name.startswith(".env"))
            addresses: dict[str, str] = {}
            for name in (*_ENVIRONMENT_ORDER, *others):
                text = self.index.snapshot.text(named[name]) if name in named else None
                for found in filter(None, map(_ADDRESS.fullmatch, split_lines(text or ""))):
                    addresses.setdefault(found[1], found[3] or "")
            self._environments[project] = addresses
        return self._environments[project]

    def _own(self, paths: list[str], project: str | None) -> list[str]:
        near = paths if project is None else [path for path in paths if self.project_of(path) == project]
        own = list(filter(self.is_client_code, near))
        self.outlines.of(filter(may_be_bundle, own))
        return [path for path in own if not self.is_bundle(path)]

    def _importers(self, path: str, name: str) -> list[str]:
        """Through any number of files that export it again, perhaps under another name."""
        found: dict[str, None] = {}
        pending = [(path, name)]
        seen = set(pending)
        for source, word in pending:
            exports = [each for each in self.index.resolver.file(source).facts.imports if each.is_exported]
            if word == "default" or any(each.name == word != each.alias for each in exports):
                word = ""
            candidates = self._own(self._scripts.possible_importers(source), None)
            if word:
                # `export * from` does not spell the name.
                naming = self.index.mentioning(word, languages=SCRIPTS, among=candidates)
                others = self.index.mentioning("export", "from", languages=SCRIPTS, among=candidates)
                gathering = [path for path, each in self.outlines.of(others).items() if each.exports_all]
                candidates = sorted({*naming, *gathering})
            users = self._loading(candidates, source)
            found |= dict.fromkeys(users)
            exporting = [user for user, each in self.outlines.of(users).items() if each.exports_names]
            self.index.prefetch(exporting)
            for user in exporting:
                if (user, word) not in seen and self._gathers_exports(user):
                    seen.add((user, word))
                    pending.append((user, word))
        return list(found)

    def _loading(self, paths: list[str], source: str) -> list[str]:
        """Told without parsing, since a name such as `index` or `user` is in most files."""
        resolve = self._scripts.resolve
        outlines = self.outlines.of(paths).items()
        return [
            path for path, each in outlines if any(resolve(name, path) == source for name in each.modules)
        ]

    def _gathers_exports(self, path: str) -> bool:
        imports = self.index.resolver.file(path).facts.imports
        imported = {each.alias for each in imports if not each.is_exported}
        return any(each.is_exported and (each.module or each.name in imported) for each in imports)

    def _tag_users(self, path: str) -> list[str]:
        if path.endswith(".vue"):
            name = tag_name(path)
            if self.vue_component(name, self.project_of(path)) != path:
                return []
            return [
                user
                for tag in dict.fromkeys((name, kebab_case(name)))
                for user in (self.index.mentioning(tag, languages=("vue",)) if tag else ())
                if re.search(rf"<{re.escape(tag)}[\s/>]", self.index.text(user))
            ]
        types = self.index.resolver.file(path).facts.types
        tags = [f"<{selector}" for selector in map(component_selector, types) if selector]
        users = [user for tag in tags for user in self.index.mentioning(tag, languages=SCRIPTS)]
        for template in self.index.paths_in("html") if tags else ():
            if any(tag in self.index.text(template) for tag in tags):
                users += self.components_of(template)
        return users

    @cached_property
    def _vue_components(self) -> dict[tuple[str, str], list[str]]:
        named: dict[tuple[str, str], list[str]] = {}
        for path in self.index.paths_in("vue"):
            name = tag_name(path).lower()
            named.setdefault((self.project_of(path), name), []).append(path)
        return named
