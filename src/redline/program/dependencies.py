"""Which files and libraries a file depends on, by what its imports and its names resolve to."""

import posixpath
from collections.abc import Iterator

from msgspec import Struct, structs

from redline.program import ir
from redline.program.facts import FileFacts, Import
from redline.program.hierarchy import Names
from redline.program.index import Index
from redline.program.symbols import LIBRARY, LibraryName, Meaning, Module
from redline.program.walking import dotted_name, last_name
from redline.syntax.languages import language_of

_LOADERS = ("import", "require", "importlib.import_module", "import_module", "__import__")
_STANDS_FOR_DIRECTORY = ("index", "__init__")


class Dependency(Struct, frozen=True):
    line: int
    name: str
    """As the file writes it; a library's with its import spelt out."""
    path: str | None
    """None for a library."""


def dependencies_of(index: Index, path: str) -> list[Dependency]:
    """In the order of the file. A re-exported name gives both its origin and the imported file."""
    facts = index.facts(path)
    if facts is None or facts.language == "xml":
        return []
    names = index.resolver.names(path)
    found = []
    for line, name, meaning in (*_imported(names, facts, path), *_used(names, facts, path)):
        if isinstance(meaning, LibraryName):
            found.append(Dependency(line, meaning.name, None))
        elif meaning and meaning.path != path and not meaning.path.startswith(LIBRARY):
            found.append(Dependency(line, name, meaning.path))
    return sorted(dict.fromkeys(found), key=lambda each: each.line)


def module_of(path: str, package: str = "") -> tuple[str, ...]:
    """The steps of the name by which a file is imported, from the root of the repository."""
    *directories, file = path.split("/")
    stem = posixpath.splitext(file)[0]
    if language_of(path) == "go" or stem in _STANDS_FOR_DIRECTORY:
        return tuple(directories)
    steps = package.split(".") if package and language_of(path) == "java" else []
    # Nothing makes a Java file lie in the directory of its package.
    return (*directories, *(steps if directories[-len(steps) :] != steps else ()), stem)


def _imported(names: Names, facts: FileFacts, path: str) -> Iterator[tuple[int, str, Meaning | None]]:
    for each in facts.imports:
        if not each.module:
            continue
        member = each.name if each.name not in ("", "*", "default") else ""
        if facts.language == "java":
            yield each.line, _java_name(each), names.meaning(_java_name(each), path, None)
            continue
        module = names.module_named(each.module, path)
        if isinstance(module, Module) and each.name not in ("", "*"):
            yield each.line, member or each.module, names.module_member(module, each.name)
        if isinstance(module, LibraryName) and member:
            module = LibraryName(f"{module.name}.{member}")
        yield each.line, each.module, module


def _java_name(imported: Import) -> str:
    return (
        imported.module
        if imported.is_static or imported.name == "*"
        else f"{imported.module}.{imported.name}"
    )


def _used(names: Names, facts: FileFacts, path: str) -> Iterator[tuple[int, str, Meaning | None]]:
    """What needs no import of its own: a qualified name, a member of a package, a loaded module."""
    imported = {each.alias.partition(".")[0] for each in facts.imports}
    own = {last_name(each.name) for each in facts.types}
    own.update(name for each in facts.types for name in each.type_parameters)
    own.update(name for each in facts.functions for name in each.type_parameters)
    seen = set()
    for line, name, is_loaded in sorted(_written(facts)):
        steps = name.split(".")
        if is_loaded:
            yield line, name, names.module_named(name, path)
        elif steps[0] not in own and (steps[0] in imported or any(step[:1].isupper() for step in steps)):
            for length in range(1, len(steps) + 1):
                if (start := ".".join(steps[:length])) not in seen:
                    seen.add(start)
                    meaning = names.meaning(start, path, None)
                    # A lone word that nothing declares is a variable, and no library.
                    if not isinstance(meaning, LibraryName) or (length > 1 and not meaning.is_package):
                        yield line, start, meaning


def _written(facts: FileFacts) -> set[tuple[int, str, bool]]:
    """Each dotted name with its line, and whether it is the text with which a module is loaded."""
    written = set()
    pending: list[tuple[object, int]] = [((facts.types, facts.functions, facts.variables), 1)]
    while pending:
        part, line = pending.pop()
        if isinstance(part, tuple | dict):
            pending += [(each, line) for each in (part.values() if isinstance(part, dict) else part)]
        elif isinstance(part, Struct):
            line = getattr(part, "line", line)
            if isinstance(part, ir.Name | ir.Member) and (name := dotted_name(part)):
                written.add((line, name, False))
                continue
            if isinstance(part, ir.TypeName | ir.Annotation) and part.name[:1].isidentifier():
                written.add((line, part.name, False))
            if isinstance(part, ir.Call) and part.arguments and dotted_name(part.callee) in _LOADERS:
                module = part.arguments[0]
                if isinstance(module, ir.Constant) and isinstance(module.value, str):
                    written.add((line, module.value, True))
            pending.append((structs.astuple(part), line))
    return written
