"""Imports of modules and names that a Python project does not have."""

import posixpath
import re
import sys

from redline.analysis.ty import Diagnostic
from redline.checks.names.faults import Fault, is_hidden, is_ignored, is_intact, removed_files, unless_sure
from redline.checks.names.python_code import catches
from redline.checks.program import Program
from redline.findings import Message, Span
from redline.program.facts import Import
from redline.program.index import Index
from redline.program.symbols import Module
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_GENERATED = lazy_regex(
    r"(^|\.)(_\w+|version|\w+_pb2\w*|\w+_grpc|\w*_rc|ui_\w+|\w*generated\w*|\w*local\w*)(\.|$)"
)
_DYNAMIC = lazy_regex(
    r"\b(?:globals|locals|vars)\(\)(?:\[[^\n]*\] *=[^=]|\.update|\.setdefault)|[=(,] *globals\(\)(?![.[])"
    r"|sys\.modules\[|__path__|declare_namespace|\bexec\("
)
_EXTENDED = lazy_regex(r"sys\.(?:modules\[|meta_path)|__path__|declare_namespace")
_DEPENDENCIES = lazy_regex(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|requirements[\w-]*\.txt|Pipfile|\w+\.lock)$"
)


def _import_at(index: Index, found: Diagnostic) -> Import | None:
    """None for one that is allowed to fail."""
    imports = [each for each in index.resolver.file(found.path).facts.imports if each.line >= found.line]
    first = min(imports, key=lambda each: each.line, default=None)
    is_optional = catches(
        index.resolver,
        found.path,
        found.line,
        "ImportError",
        "ModuleNotFoundError",
        broadly=not (first and first.within),
    )
    return None if is_optional else first


def _may_be_built(index: Index, module: str, location: str) -> bool:
    """A generated or a compiled module, or one behind a link."""
    if (
        _GENERATED.search(module)
        or is_hidden(index, location)
        or is_ignored(index, f"{location}.py", f"{location}/__init__.py")
    ):
        return True
    return any(
        f"{location}/".startswith(f"{path}/")
        or (path.startswith(f"{location}.") and not path.endswith(".py"))
        for path in index.snapshot.entries
    )


def missing_module(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, module, path = program.index, quoted[0], found.path
    names = index.resolver.python
    if names.module_path(module, path):
        return None
    dots = len(module) - len(module.lstrip("."))
    top, _, rest = module.partition(".")
    package = None if dots else names.module_path(top, path)
    old = program.base and program.base.index.resolver.python.module_path(module, path)
    is_removed = old in removed_files(program)
    whole = None if dots or package or is_removed else _with_package(index, module, path)
    if not (dots or is_removed or whole or (package and package in index.snapshot)) or not (
        imported := _import_at(index, found)
    ):
        return None
    if whole:
        wanted = [each.name for each in index.resolver.file(path).facts.imports if each.module == module]
        home = Module(names.module_path(whole, path) or "")
        if not all(name and names.member(home, name) for name in wanted) or _is_dependency(index, top):
            return None
        return Fault(
            "import", path, found.line, module, Message.of("package", module=module, whole=whole), "warning"
        )
    if package and (not package.endswith("__init__.py") or _EXTENDED.search(index.text(package))):
        return None
    start = posixpath.join(posixpath.dirname(package or path), *[".."] * (dots - 1))
    location = posixpath.normpath(
        posixpath.join(start, (rest if package else module[dots:]).replace(".", "/"))
    )
    if location.startswith("..") or (
        is_ignored(index, str(old)) if is_removed else _may_be_built(index, module, location)
    ):
        return None
    message = Message.of("file", module=module, hint="")
    removed = Span(old, 1, 1) if old and is_removed else None
    is_sure = not imported.is_for_types and (dots or (package and path.startswith(start)) or is_removed)
    return Fault("import", path, found.line, module, message, unless_sure(is_sure), removed=removed)


def _with_package(index: Index, module: str, path: str) -> str | None:
    """The module's full name, if it lies in a package that the file otherwise names in its imports."""
    names = index.resolver.python
    tops = {each.module.partition(".")[0] for each in index.resolver.file(path).facts.imports}
    wholes = (f"{top}.{module}" for top in sorted(tops) if top and f"/{top}/" in f"/{path}")
    whole = next((each for each in wholes if names.module_path(each, path) not in (None, path)), None)
    return whole if whole and "sys.path" not in index.text(path) else None


def _is_dependency(index: Index, top: str) -> bool:
    named = re.compile(rf"""(?mi)(?:^|["'])(?:py|python-)?{top.replace("_", "[-_]")}\s*(?:[\[<>=~]|$)""")
    lists = (path for path in index.snapshot.entries if _DEPENDENCIES.search(path))
    return top in sys.stdlib_module_names or any(named.search(index.text(path)) for path in lists)


def missing_name(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, (module, name) = program.index, quoted[:2]
    names, is_import = index.resolver.python, found.rule == "missing-module-member"
    imported = _import_at(index, found) if is_import else None
    home = names.module_path(imported.module if imported else module, found.path)
    if (
        home is None
        or home not in index.snapshot
        or (is_import and imported is None)
        or not is_intact(index, home)
    ):
        return None
    file, text = index.resolver.file(home), index.text(home)
    if (
        names.member(Module(home), name)
        or name in file.imports
        or _DYNAMIC.search(text)
        or name.startswith("__")
    ):
        return None
    if any(not names.module_path(each.module, home) for each in file.wildcards) or re.search(
        rf"\bglobal\b.*\b{name}\b", text
    ):
        return None
    if home.endswith("__init__.py") and _may_be_built(
        index, name, posixpath.join(posixpath.dirname(home), name)
    ):
        return None
    known = [*file.types, *file.variables(), *file.methods.get(None, ())]
    message = Message.of("name", name=name, module=module, hint=hint(name, known))
    return Fault(
        "import", found.path, found.line, name, message, unless_sure(not (imported and imported.is_for_types))
    )
