"""Go's packages are directories. A `go.mod` gives those below it their import paths."""

import posixpath
from functools import cached_property

from redline.program.files import Files
from redline.program.go.library import is_library
from redline.program.paths import joined
from redline.program.symbols import shared_directories
from redline.regexes import lazy_regex

_MODULE = lazy_regex(r'(?m)^[ \t]*module[ \t]+["`]?([^\s"`]+)')
_REPLACED = lazy_regex(
    r'(?m)^[ \t]*(?:replace[ \t]+)?"?([^\s"/][^\s"]*)"?(?:[ \t]+v\S+)?[ \t]*=>[ \t]*"?(\.[^\s"]*)'
)
_VERSION = lazy_regex(r"[/.]v(?!1(?:/|$))\d+(?=/|$)|\.v1$")
_AROUND_NAME = lazy_regex(r"^go[-.]|[-.]go$")


def unversioned(import_path: str) -> str:
    """How a library is named: `github.com/go-chi/chi` for `github.com/go-chi/chi/v5`."""
    return _VERSION.sub("", import_path)


def usual_name(import_path: str) -> str:
    """What a package is called by convention."""
    return _AROUND_NAME.sub("", unversioned(import_path).rpartition("/")[2]).replace("-", "")


def is_test_file(path: str) -> bool:
    return path.endswith("_test.go")


class Packages:
    def __init__(self, index: Files) -> None:
        self._index = index
        self._directories: dict[tuple[str, str], str | None] = {}

    def files(self, directory: str) -> list[str]:
        return self._files.get(directory, [])

    def directory_of(self, import_path: str, importer: str) -> str | None:
        """None for a library, also if it is vendored."""
        key = (import_path, posixpath.dirname(importer))
        if key not in self._directories:
            found = [each for each in self._candidates(import_path, key[1]) if each in self._files]
            self._directories[key] = max(
                found, key=lambda each: shared_directories(f"{each}/", importer), default=None
            )
        return self._directories[key]

    def import_paths(self, directory: str) -> list[str]:
        """Empty outside any module."""
        below = ((name, _below(directory, root)) for name, roots in self._modules.items() for root in roots)
        return [posixpath.join(name, rest).rstrip("/") for name, rest in below if rest is not None]

    def _candidates(self, import_path: str, importing: str) -> list[str]:
        if import_path.startswith("."):
            return [joined(importing, import_path)]
        steps = import_path.split("/")
        for length in range(len(steps), 0, -1):
            if roots := self._modules.get("/".join(steps[:length])):
                return [joined(root, *steps[length:]) for root in roots]
        if self.import_paths(importing) or is_library(unversioned(import_path)):
            return []
        # Without a go.mod, the checkout is a GOPATH, or a project in one such as `github.com/owner/name`.
        return [import_path, f"src/{import_path}", "/".join(steps[3 if "." in steps[0] else 1 :]) or "/"]

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in sorted(self._index.paths_in("go"), key=lambda path: (is_test_file(path), path)):
            files.setdefault(posixpath.dirname(path), []).append(path)
        return files

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """The directories of each module. Those of one repository see each other, as in a workspace."""
        roots: dict[str, list[str]] = {}
        for path in self._index.snapshot.entries:
            if path.endswith(("go.mod", "go.work")) and posixpath.basename(path) in ("go.mod", "go.work"):
                text, directory = self._index.text(path), posixpath.dirname(path)
                places = [(name, ".") for name in _MODULE.findall(text)] + _REPLACED.findall(text)
                for name, place in places if "vendor" not in path.split("/") else ():
                    roots.setdefault(name, []).append(joined(directory, place))
        return roots


def _below(directory: str, root: str) -> str | None:
    if not root or f"{directory}/".startswith(f"{root}/"):
        return directory[len(root) :].lstrip("/")
    return None
