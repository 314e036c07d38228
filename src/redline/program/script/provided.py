"""The names that a script may use without declaring or importing them."""

import posixpath
import re
from functools import cache

from msgspec import Struct

from redline.data_files import read_beside
from redline.program.files import Files
from redline.program.paths import joined
from redline.program.script.modules import SCRIPTS
from redline.program.script.projects import ScriptProjects, ancestors
from redline.regexes import lazy_regex

_WORD = lazy_regex(r"[\w$]+")
_DECLARING_SETTINGS = lazy_regex(r"\.eslintrc.*|eslint\.config\..*|\.jshintrc|biome\.jsonc?|\.oxlintrc\.json")
_GLOBALS = lazy_regex(r"""\bglobals["']?\s*+:\s*+(\{[^}]*+|\[[^\]]*+|(?:\s++[\w$]++:.*+)++)""")
_DEFINED = lazy_regex(r"(?:\bdefine\s*+:|(?:Define|Provide)Plugin\(|\binject\()\s*+\{[^}]*+")
_GLOBAL_COMMENT = lazy_regex(r"/[*/]\s*+globals?\s([^*]{0,2000}+)")
_AUTO_IMPORTS = lazy_regex(r"\bimports\s*+:\s*+(?:\[(?:[^\[\]]++|\[(?:[^\[\]]++|\[[^\]]*+\])*+\])*+\])?")
_DIRECTORIES = lazy_regex(r"\bdirs\s*+:\s*+\[([^\]]*+)")
_NUXT_NAMES = lazy_regex(
    r"(use|define|on|create|get|set|read|send|clear|refresh|preload|prefetch|add|query)[A-Z]\w*"
    r"|\$\w+|navigateTo|abortNavigation|\w+Error|\w*[eE]ventHandler|callOnce|reloadNuxtApp|updateAppConfig"
)
_NUXT_DIRECTORIES = ("composables", "utils", "stores", "store", "shared")


class _Knowledge(Struct, frozen=True):
    pattern: str
    hosts: str
    tests: str
    runtime: str
    presets: dict[str, str]


class _Project(Struct, frozen=True):
    names: set[str]
    patterns: list[str]
    directories: set[str]
    """The names of those whose exports are imported automatically."""


@cache
def _knowledge() -> _Knowledge:
    return read_beside(__file__, _Knowledge, "provided.toml")


@cache
def _everywhere() -> frozenset[str]:
    return frozenset(f"{_knowledge().runtime} {_knowledge().hosts}".split())


class ProvidedNames:
    """It errs towards yes, since a no makes a finding."""

    def __init__(self, index: Files, projects: ScriptProjects) -> None:
        self._index = index
        self._projects = projects
        self._settings: dict[str, _Project] = {}
        self._answers: dict[tuple[str, str], bool] = {}

    def has(self, name: str, path: str) -> bool:
        if name in _everywhere() or re.fullmatch(_knowledge().pattern, name):
            return True
        key = (name, self._projects.root_of(path))
        if key not in self._answers:
            self._answers[key] = self._is_set_up(*key) or self._is_declared_globally(*key)
        if self._answers[key] or (name in _knowledge().tests.split() and self._index.is_test(path)):
            return True
        return name in _words(_GLOBAL_COMMENT.findall(self._index.text(path)))

    def _is_set_up(self, name: str, root: str) -> bool:
        if root not in self._settings:
            self._settings[root] = self._project(root)
        project = self._settings[root]
        if name in project.names or any(re.fullmatch(each, name) for each in project.patterns):
            return True
        paths = self._index.mentioning(name, "export", languages=SCRIPTS) if project.directories else []
        return any(not project.directories.isdisjoint(path.split("/")[:-1]) for path in paths)

    def _project(self, root: str) -> _Project:
        text, presets = self._index.text, _knowledge().presets
        project = _Project(set(), [], set())
        for directory in ancestors(joined(root, "package.json")):
            for path in self._projects.files_in(directory):
                if _DECLARING_SETTINGS.fullmatch(name := posixpath.basename(path)) or name == "package.json":
                    project.names.update(_words(_GLOBALS.findall(text(path))))
        settings = [text(path) for path in self._projects.build_settings(root)]
        project.names.update(_words([found for each in settings for found in _DEFINED.findall(each)]))
        if re.search(r'"(nuxt|nitropack|wxt)"', text(joined(root, "package.json"))):
            project.patterns.extend([_NUXT_NAMES.pattern, *presets.values()])
            project.directories.update(_NUXT_DIRECTORIES)
        for path in self._index.mentioning("unplugin-auto-import", languages=SCRIPTS):
            # A workspace may keep the settings of all its packages in one of them.
            source = text(path) if "unplugin-auto-import" in text(path) else ""
            listed = _words(_AUTO_IMPORTS.findall(source))
            project.names.update(listed)
            is_unseen = len(listed) <= 1 and not ("resolvers" in source and "imports" not in source)
            is_unseen = is_unseen and not path.endswith(".d.ts")
            words = {*(presets if is_unseen else listed), *re.findall(r"\w+Resolver", source)}
            project.patterns.extend(presets[word] for word in presets if word in words)
            project.directories.update(_words(_DIRECTORIES.findall(source)) - {"src"})
        return project

    def _is_declared_globally(self, name: str, root: str) -> bool:
        """By a declaration file, `declare global`, a use as a property of the global object, or a page."""
        index, word = self._index, rf"{re.escape(name)}(?![\w$])"
        declared = rf"(?:var|let|const|function|class|interface|type|enum|namespace)\s++{word}"
        holder = r"(?:window|global\w*)(?: as \w+\))?"
        assigned = rf"{holder}(?:(?:\.|\[['\"]){word}['\"\]]*+\s*+=|, ['\"]{word})"
        assigned += rf"|\b(?:window|globalThis)(?: as \w+\))?\??\.{word}|['\"]{word}['\"] in window\b"
        augmented = rf"\b{declared}|export type \{{[^}}]*\b{word}|interface Window\b[^}}]*\n\s*+{word}\??:"
        mentioning = index.mentioning(name, languages=SCRIPTS)
        sharing = set(index.mentioning_any(("window", "globalThis", "global"), SCRIPTS, among=mentioning))
        for path in mentioning:
            may_be_ambient = path.endswith(".d.ts") or "/public/" in f"/{path}"
            text = index.text(path) if may_be_ambient or path in sharing else ""
            is_property = any(f"{sign}{name}" in text for sign in ".'\"")
            if (is_property and re.search(assigned, text)) or re.search(
                augmented, text.partition("declare global")[2]
            ):
                return True
            is_ambient = may_be_ambient and not re.search(r"(?m)^(?:import|export)\b", text)
            if is_ambient and re.search(rf"(?m)^(?:declare )?(?:const )?{declared}", text):
                return True
        pages = [each for each in ("index.html", "public/index.html") if joined(root, each) in index.snapshot]
        return any(re.search(f"{declared}|{assigned}", index.text(joined(root, each))) for each in pages)


def _words(texts: list[str]) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))
