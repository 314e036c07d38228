"""Running ty, the type checker for Python, on a copy of some files and of what they import."""

import os
import posixpath
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct, msgpack

from redline.cache import code_version, digest
from redline.errors import AnalysisError
from redline.i18n import tr
from redline.program.index import Index
from redline.program.python.imports import imported_modules
from redline.program.unmasking import with_code_restored
from redline.regexes import lazy_regex
from redline.secrets import mask_keeping_offsets
from redline.text import read_text

_MODELS = Path(__file__).with_name("ty_models.pyi.txt")
_HTTP = Path(__file__).with_name("ty_http.pyi.txt")
_STUBS = {
    "pydantic": _MODELS,
    "pydantic_settings": _MODELS,
    "sqlmodel": _MODELS,
    "strenum": Path(__file__).with_name("ty_enums.pyi.txt"),
    "requests": _HTTP,
    "httpx": _HTTP,
}
_PYTHON = "3.14"
_TIMEOUT_SECONDS = 300
_DIAGNOSTIC = lazy_regex(r"(?m)^(.+?):(\d+):\d+: (?:error|warning)\[([\w-]+)\] (.*)")
_LITERAL = lazy_regex(r"""Literal\[(b?)["'].*?["']\](?=`| \||[,\]])""")


class Diagnostic(Struct, frozen=True, array_like=True):
    path: str
    line: int
    rule: str
    text: str
    """In English, and without the text of string literals."""


def diagnostics(index: Index, paths: Sequence[str], rules: Sequence[str]) -> list[Diagnostic]:
    """Those of `rules`, and syntax errors. Of libraries, only those of `_STUBS` are known.

    Raises AnalysisError if ty fails.
    """
    imports = _Imports(index)
    # Two services of one repository may each have a package `app`.
    groups = defaultdict(list)
    for path in paths:
        groups[tuple(imports.roots([path]))].append(path)
    found, results = [], index.cache("ty")
    for group in groups.values():
        files = imports.closure(group)
        roots = imports.roots([*group, *files])
        contents = (f"{path} {index.snapshot.entries[path].content_id}" for path in files)
        key = digest(_version(), *index.snapshot.encodings, *rules, *roots, "", *group, "", *contents)
        if (stored := results.get(key)) is None:
            stored = msgpack.encode(_run(index, group, files, roots, rules))
            results.put(key, stored)
        found += msgpack.decode(stored, type=list[Diagnostic])
    return found


class _Imports:
    """Found in the text, since parsing all that a file imports would cost more than ty does."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._cache = index.cache("python-imports")
        self._found: dict[str, list[tuple[str, str]]] = {}
        self._fresh: dict[str, bytes] = {}

    def closure(self, paths: Sequence[str]) -> list[str]:
        snapshot, reached = self._index.snapshot, list(paths)
        seen = set(reached)
        for path in reached:
            near = [file for _, file in self._of(path)] + [f"{path}i", path.removesuffix("i")]
            directory = posixpath.dirname(path.removesuffix("/__init__.py"))
            for each in (*near, posixpath.join(directory, "__init__.py")):
                if each not in seen and each in snapshot and snapshot.entries[each].kind == "file":
                    seen.add(each)
                    reached.append(each)
        self._cache.put_many(self._fresh)
        self._fresh.clear()
        return sorted(reached)

    def roots(self, paths: Sequence[str]) -> list[str]:
        """The directories from which their absolute imports start."""
        found: dict[str, None] = {}
        for path in paths:
            own = sorted(
                "/".join(file.removesuffix("/__init__.py").split("/")[: -module.count(".") - 1])
                for module, file in self._of(path)
                if module[0] != "."
            )
            found |= dict.fromkeys(own)
        return list(found or [""])

    def _of(self, path: str) -> list[tuple[str, str]]:
        """Each module of the project that a file imports, with its file."""
        if path not in self._found:
            key = f"{_version()} {self._index.snapshot.entries[path].content_id}"
            if (stored := self._cache.get(key)) is None:
                stored = self._fresh[key] = " ".join(
                    sorted(imported_modules(self._index.text(path)))
                ).encode()
            locate = self._index.resolver.python.module_path
            self._found[path] = [
                (each, file) for each in stored.decode().split() if (file := locate(each, path))
            ]
        return self._found[path]


@cache
def _version() -> str:
    from ty import find_ty_bin

    stamps = [
        str(os.stat(each).st_mtime_ns) for each in (Path(__file__), *_STUBS.values(), Path(find_ty_bin()))
    ]
    return digest(code_version("program/python", "secrets"), *stamps)


def _run(
    index: Index, paths: list[str], files: list[str], roots: list[str], rules: Sequence[str]
) -> list[Diagnostic]:
    from ty import find_ty_bin

    with TemporaryDirectory(prefix="redline-ty-") as name:
        top = Path(name).resolve()
        # Without an environment of its own, ty would take the one in which it is installed.
        for packages in (f"lib/python{_PYTHON}/site-packages", "Lib/site-packages"):
            for package, stub in _STUBS.items():
                _write(top / "environment" / packages, f"{package}/__init__.pyi", read_text(stub))
        project, checked = top / "project", set(paths)
        for path in files:
            text = index.text(path)
            if path in checked:
                masked = mask_keeping_offsets(text, path, index.snapshot.secrets(path))
                text = with_code_restored(text, masked, "python")
            # A script's inline metadata would be settings of the repository's.
            _write(project, path, text.replace("# /// script", "#"))
        for root in roots:
            (project / root).mkdir(parents=True, exist_ok=True)
        _write(
            top, "ty.toml", _settings([str(project / root) for root in dict.fromkeys([*roots, ""])], rules)
        )
        command = [find_ty_bin(), "check", "--config-file", str(top / "ty.toml"), "--project", str(project)]
        command += ["--python", str(top / "environment"), "--output-format", "concise", "--exit-zero"]
        _write(top, "paths", "".join(f"./{path}\n" for path in paths if path.isprintable()))
        command += ["--no-respect-ignore-files", f"@{top / 'paths'}"]
        environment = {key: os.environ[key] for key in ("SYSTEMROOT",) if sys.platform == "win32"}
        try:
            done = subprocess.run(
                command,
                cwd=project,
                env=environment,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=True,
            )
        except subprocess.CalledProcessError as error:
            raise AnalysisError(
                tr("ty, the type checker, failed with status {status}", status=error.returncode)
            ) from error
        except (subprocess.TimeoutExpired, OSError) as error:
            raise AnalysisError(
                tr("ty, the type checker, did not finish: {error}", error=type(error).__name__)
            ) from error
    found = _DIAGNOSTIC.findall(done.stdout.decode(errors="replace"))
    return [
        Diagnostic(path, int(line), rule, _LITERAL.sub(lambda each: "bytes" if each[1] else "str", text))
        for written, line, rule, text in found
        if (path := written.replace(os.sep, "/")) in checked
    ]


def _write(directory: Path, path: str, text: str) -> None:
    file = directory / path
    if ".." not in file.parts and file.is_relative_to(directory):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(errors="replace"))


def _settings(roots: list[str], rules: Sequence[str]) -> str:
    from json import dumps

    chosen = "".join(f'{rule} = "error"\n' for rule in rules)
    environment = (
        f'root = {dumps(roots, ensure_ascii=False)}\npython-version = "{_PYTHON}"\npython-platform = "all"'
    )
    return f'[environment]\n{environment}\n[rules]\nall = "ignore"\n{chosen}'
