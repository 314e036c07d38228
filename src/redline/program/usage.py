"""Whether production runs a file, whatever its path or its header claims.

It is asked about files that are not otherwise analysed, so it reads text and parses nothing.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from string import ascii_letters, digits

from redline.data_files import read_beside
from redline.program.python.imports import imported_modules
from redline.program.resolver import Resolver
from redline.program.script.projects import ancestors
from redline.regexes import lazy_regex
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_JAVA_COMMENT = lazy_regex(r'("(?:[^"\\\n]|\\.)*+")|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_JAVA_PACKAGE = lazy_regex(r"\bpackage\s+([\w.]+)\s*;")
_JAVA_TYPE = lazy_regex(r"\b(?:class|interface|enum|record)\s+([A-Z][\w$]*)")
_MAPPER_NAMESPACE = lazy_regex(r"""<mapper\s+namespace\s*=\s*["']([\w.]+)["']""")
# Frameworks and `importlib` name a module in a string: `include("shop.urls")`.
_PYTHON_NAMED_MODULE = lazy_regex(r"""["'](\w+(?:\.\w+)+)[:"']""")
# They import tests' helpers, and are not deployed.
_TOOLING = lazy_regex(r"\.(?:config|stories|setup)\.[cm]?[jt]sx?$|(?:^|/)setupTests\.\w+$")


class Usage:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._index = resolver.index
        self._importers: dict[str, list[str]] = {}
        self._package_users: dict[str, list[str]] = {}
        self._imports: dict[str, set[str]] = {}

    def entry_points(self, path: str) -> set[str]:
        """The lines of a file that declare a route, or something else that a framework finds and runs."""
        patterns = _patterns("entry_points", _family(path))
        text = self._code(path) if patterns else ""
        return {_rest_of_line(text, found.start()) for each in patterns for found in each.finditer(text)}

    def holds_tests(self, path: str) -> bool:
        names, tests = _patterns("test_names", _family(path)), _patterns("tests", _family(path))
        return any(name.search(path) for name in names) and any(
            each.search(self._code(path)) for each in tests
        )

    def is_imported(self, path: str, is_production: Callable[[str], bool]) -> bool:
        """Whether a file for which `is_production` holds imports it, directly or through other files."""
        reached = [path]
        seen = {path}
        for imported in reached:
            for importer in self._importers_of(imported):
                if importer not in seen and not _TOOLING.search(importer):
                    if is_production(importer):
                        return True
                    seen.add(importer)
                    reached.append(importer)
        return False

    def _importers_of(self, path: str) -> list[str]:
        if path not in self._importers:
            finders = {
                "java": self._java_importers,
                "xml": self._mapper_interfaces,
                "python": self._python_importers,
                "script": lambda script: self._resolver.scripts.spelling_importers(script),
                "go": self._go_importers,
            }
            finder = finders.get(_family(path))
            is_there = path in self._index.snapshot
            self._importers[path] = [*finder(path), *self._links_to(path)] if finder and is_there else []
        return self._importers[path]

    def _links_to(self, path: str) -> Iterator[str]:
        """The other paths under which symbolic links show the file."""
        for link, target in self._index.links.items():
            if f"{path}/".startswith(f"{target}/") and not f"{link}/".startswith(f"{target}/"):
                yield link + path.removeprefix(target)

    def _java_importers(self, path: str) -> Iterator[str]:
        """A class of the same package needs no import, so using the name counts."""
        package = self._java_package(path)
        for name in dict.fromkeys(_JAVA_TYPE.findall(self._code(path))):
            mention = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
            qualified = re.compile(rf"\b{re.escape(package)}\.{re.escape(name)}\b")
            for other in self._index.mentioning(name, package, languages=("java",)):
                code = self._code(other)
                is_visible = self._java_package(other) == package or f"{package}.*" in code
                is_namesake = name in _JAVA_TYPE.findall(code)
                if (package and qualified.search(code)) or (
                    is_visible and mention.search(code) and not is_namesake
                ):
                    yield other

    def _java_package(self, path: str) -> str:
        found = _JAVA_PACKAGE.search(self._code(path))
        return found[1] if found else ""

    def _mapper_interfaces(self, path: str) -> Iterator[str]:
        if found := _MAPPER_NAMESPACE.search(self._code(path)):
            package, _, name = found[1].rpartition(".")
            declaring = self._index.declaring(name, ("java",))
            yield from (other for other in declaring if self._java_package(other) == package)

    def _python_importers(self, path: str) -> Iterator[str]:
        name = posixpath.basename(posixpath.splitext(path)[0].removesuffix("/__init__"))
        candidates = self._index.mentioning(name, languages=("python",))
        if posixpath.basename(path) == "__init__.py":
            directory = posixpath.join(posixpath.dirname(path), "")
            candidates += [other for other in self._index.paths_in("python") if other.startswith(directory)]
        return (other for other in candidates if path in self._imported_by(other))

    def _go_importers(self, path: str) -> list[str]:
        """The other files of its package, and those that import the package."""
        directory = posixpath.dirname(path)
        if directory not in self._package_users:
            self._package_users[directory] = list(self._users_of_package(directory, path))
        return self._package_users[directory]

    def _users_of_package(self, directory: str, path: str) -> Iterator[str]:
        near = (other for other in self._index.paths_in("go") if other.startswith(directory))
        yield from (other for other in near if posixpath.dirname(other) == directory)
        roots = (each for each in ancestors(path) if posixpath.join(each, "go.mod") in self._index.snapshot)
        package = directory.removeprefix(next(roots, "")).lstrip("/").removeprefix("vendor/")
        imported = re.compile(rf'["/]{re.escape(package)}"')
        for other in self._index.mentioning(package, languages=("go",)) if package else ():
            if imported.search(self._code(other)):
                yield other

    def _imported_by(self, path: str) -> set[str]:
        if path not in self._imports:
            modules = _python_modules(self._code(path))
            files = (self._resolver.python.module_path(module, path) for module in modules)
            self._imports[path] = set(filter(None, files))
        return self._imports[path]

    def _code(self, path: str) -> str:
        text = self._index.text(path)
        return _without_java_comments(text) if language_of(path) == "java" else text


def _family(path: str) -> str:
    language = language_of(path) or ""
    return "script" if language in SCRIPT_LANGUAGES else language


@cache
def _patterns(table: str, family: str) -> list[re.Pattern[str]]:
    """Apart, since one that starts with a literal is searched for far sooner than a choice of several."""
    return [re.compile(pattern, re.MULTILINE) for pattern in _knowledge()[table].get(family, ())]


@cache
def _knowledge() -> dict[str, dict[str, list[str]]]:
    return read_beside(__file__, dict[str, dict[str, list[str]]], "usage.toml")


@lru_cache(maxsize=1024)
def _without_java_comments(text: str) -> str:
    return _JAVA_COMMENT.sub(r"\1", text)


def _rest_of_line(text: str, offset: int) -> str:
    """From the start of the word at `offset`. Cut short, since a minified file is one line."""
    before = text[max(0, offset - 100) : offset]
    offset -= len(before) - len(before.rstrip(ascii_letters + digits + "_"))
    return text[offset : offset + 200].partition("\n")[0].strip()


def _python_modules(code: str) -> set[str]:
    """Each module that the code may load, with the packages around it."""
    modules = imported_modules(code).union(_PYTHON_NAMED_MODULE.findall(code))
    packages = {module[: dot.start()] for module in modules for dot in re.finditer(r"(?<=\w)\.", module)}
    return modules | packages
