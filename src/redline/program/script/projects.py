"""How a JavaScript project is set up: where it starts, and what its import aliases stand for."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from redline.i18n import tr
from redline.program import ir
from redline.program.files import Files
from redline.program.paths import joined
from redline.program.walking import called_name, walk
from redline.regexes import lazy_regex

_JSON_NOISE = lazy_regex(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = lazy_regex(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[}\]])')
_COMPILER_SETTINGS = lazy_regex(r"[tj]sconfig(\.[\w-]+)?\.json")
_BUILD_SETTINGS = lazy_regex(
    r"(.*/)?((vite|vue|craco|nuxt|next|rsbuild|proxy)[\w.-]*\.conf(ig)?|webpack[\w.-]*|build/config|config-overrides)"
    r"\.[cm]?[jt]s"
)
_OF_TESTS = lazy_regex(r"(?:^|[/._-])(?:vitest|jest|cypress|e2e|(?:test|spec|mock|stub)s?)(?:[/._-]|$)")
_BUILD_DIRECTORIES = ("", "build", "config")


class Alias(Struct, frozen=True):
    """A module name that is `prefix`, or starts with `prefix/`, lies at `target`."""

    prefix: str
    target: str
    is_for_tests: bool = False
    """Only a test runner follows it, as to the stub of a library."""


def ancestors(path: str) -> Iterator[str]:
    """The directories around `path`, nearest first, up to the top of its repository."""
    directory = posixpath.dirname(path)
    while posixpath.basename(directory) != "..":
        yield directory
        if not directory:
            return
        directory = posixpath.dirname(directory)


class ScriptProjects:
    def __init__(self, index: Files) -> None:
        self._index = index
        self._aliases: dict[str, list[Alias]] = {}
        self._roots: dict[str, str] = {}

    def root_of(self, path: str) -> str:
        """The nearest directory with a package.json; without one, the parent of `src` or the top."""
        directory = posixpath.dirname(path)
        if directory not in self._roots:
            around = list(ancestors(path))
            packages = [each for each in around if joined(each, "package.json") in self._index.snapshot]
            sources = [posixpath.dirname(each) for each in around if posixpath.basename(each) == "src"]
            self._roots[directory] = (packages or sources or around[-1:] or [""])[0]
        return self._roots[directory]

    def files_in(self, directory: str) -> list[str]:
        return self._directories.get(directory, [])

    def build_settings(self, root: str) -> list[str]:
        """The scripts that configure the bundler or its development server."""
        files = [path for name in _BUILD_DIRECTORIES for path in self.files_in(joined(root, name))]
        return [path for path in files if _BUILD_SETTINGS.fullmatch(path)]

    def aliases(self, path: str) -> list[Alias]:
        """In the order in which to try them."""
        root = self.root_of(path)
        if root not in self._aliases:
            declared = [
                alias
                for directory in ancestors(joined(root, "package.json"))
                for settings in self.files_in(directory)
                if _COMPILER_SETTINGS.fullmatch(posixpath.basename(settings))
                for alias in self._compiler_aliases(settings)
            ]
            for settings in self.build_settings(root):
                declared += self._bundler_aliases(settings, root)
            usual = [Alias(sign, joined(root, name)) for name in ("src", "") for sign in ("@", "~")]
            declared.sort(key=lambda alias: -len(alias.prefix))
            self._aliases[root] = declared + usual + self._workspace_packages
        return self._aliases[root]

    def settings(self, path: str) -> dict[str, Any]:
        """A JSON file, which may have comments. One that is broken joins the index's failures."""
        text = _JSON_NOISE.sub(lambda found: found[1] or "", self._index.text(path))
        try:
            return _table(json.loads(_TRAILING_COMMA.sub(lambda found: found[1] or "", text)))
        except (ValueError, RecursionError):
            if text.strip():
                self._index.failures[path] = tr("is not valid JSON, so the imports that it maps are unknown")
            return {}

    @cached_property
    def _directories(self) -> dict[str, list[str]]:
        directories: dict[str, list[str]] = {}
        for path in self._index.snapshot.entries:
            directories.setdefault(path.rpartition("/")[0], []).append(path)
        return directories

    @cached_property
    def _workspace_packages(self) -> list[Alias]:
        aliases = []
        for path in self._index.paths_in("json"):
            if posixpath.basename(path) == "package.json" and "node_modules/" not in path:
                name, directory = self.settings(path).get("name"), posixpath.dirname(path)
                if isinstance(name, str) and name:
                    aliases += [Alias(name, joined(directory, "src")), Alias(name, directory)]
        return aliases

    def _compiler_aliases(self, path: str) -> list[Alias]:
        options = _table(self.settings(path).get("compilerOptions"))
        base = joined(posixpath.dirname(path), str(options.get("baseUrl", ".")))
        is_for_tests = bool(_OF_TESTS.search(posixpath.basename(path)))
        aliases = [
            Alias(
                pattern.removesuffix("*").rstrip("/"),
                joined(base, str(target).removesuffix("*")),
                is_for_tests,
            )
            for pattern, targets in _table(options.get("paths")).items()
            if isinstance(targets, list)
            for target in targets
        ]
        return [*aliases, Alias("", base)] if "baseUrl" in options else aliases

    def _bundler_aliases(self, path: str, root: str) -> Iterator[Alias]:
        facts = self._index.facts(path)
        for node in walk(
            [part for function in facts.functions for part in function.body or ()] if facts else ()
        ):
            for name, target in _alias_entries(node):
                texts = [each.value for each in walk(target) if isinstance(each, ir.Constant)]
                parts = [text.strip("/") for text in texts if isinstance(text, str) and text != ".."]
                if isinstance(name, ir.Constant) and parts:
                    is_for_tests = any(map(_OF_TESTS.search, (posixpath.basename(path), *parts)))
                    yield Alias(str(name.value).rstrip("/$"), joined(root, *parts), is_for_tests)


def _alias_entries(node: ir.Node) -> Iterator[tuple[ir.Expression | None, ir.Expression]]:
    """`alias: {name: target}`, `{find: name, replacement: target}` and `alias.set(name, target)`."""
    if isinstance(node, ir.Call) and called_name(node) == "set" and len(node.arguments) == 2:
        yield node.arguments[0], node.arguments[1]
    if isinstance(node, ir.Record):
        named = {pair.key.value: pair.value for pair in node.pairs if isinstance(pair.key, ir.Constant)}
        if isinstance(table := named.get("alias"), ir.Record):
            yield from ((pair.key, pair.value) for pair in table.pairs)
        if "replacement" in named:
            yield named.get("find"), named["replacement"]


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
