"""Imports of files and names that a project's scripts do not have."""

import posixpath
import re
from collections.abc import Iterator

from redline.checks.names.faults import (
    Fault,
    is_hidden,
    is_ignored,
    is_in_package,
    is_intact,
    removed_files,
    unless_sure,
)
from redline.checks.program import Program
from redline.findings import Message, Span
from redline.program.facts import Import
from redline.program.index import Index
from redline.program.paths import joined
from redline.program.script.projects import ancestors
from redline.program.script.uses import Uses
from redline.program.unmasking import is_masked
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_BUILT = lazy_regex(
    r"(^|/)(node_modules|dist|build|out|target|pkg|\.\w[^/]*|[$+]types)(/|$)|generated|\.gen\b|!"
    r"|/gen/|_pb\b|prisma/client"
)
_OPEN_EXPORTS = lazy_regex(r"\bexports\b\s*+[.=\[,]|\bexport\s*+=")
_DEFAULT = lazy_regex(r"\bexport\s++default\b|\bdefault\s*+[,}]")


def import_faults(program: Program, path: str, uses: Uses) -> Iterator[Fault]:
    index, modules = program.index, program.index.resolver.scripts
    loaded = [Import(each.name, "", "", each.line) for each in uses.loaded if not is_masked(each.name)]
    values = {each.name for each in uses.of_top if each.role != "type"}
    reported = set()
    for imported in (*index.resolver.file(path).facts.imports, *loaded):
        module, name = imported.module, imported.name
        if not module or module in reported:
            continue
        # The compiler drops an import of types, and one that nothing uses.
        runs = not imported.is_for_types and (imported.alias in values or not imported.alias)
        if (file := modules.resolve(module, path)) is None:
            if fault := _missing_file(program, path, imported, runs or module.endswith(".vue")):
                reported.add(module)
                yield fault
        elif name not in ("", "*") and is_plain(index, module, file) and lacks_export(index, file, name):
            old = program.base and program.base.index
            was_there = old and file in old.snapshot and not lacks_export(old, file, name)
            exported = [key for key, each in modules.declarations(file).items() if "export" in each.modifiers]
            message = Message.of("name", name=name, module=module, hint=hint(name, exported))
            if name == "default":
                message = Message.of("default", module=module)
            severity = unless_sure(runs or was_there)
            is_minor = not imported.is_exported and _is_only_imported(index.text(path), imported.alias)
            yield Fault("import", path, imported.line, name, message, severity, is_minor_if_old=is_minor)


def _is_only_imported(text: str, name: str) -> bool:
    """A template may use it too, and spell a component with hyphens."""
    return text.lower().replace("-", "").count(name.lower()) == 1


def is_plain(index: Index, module: str, file: str) -> bool:
    """Whether the import gives the file's own exports. A package's name may lead to its mock."""
    return (
        "?" not in module
        and (module[0] in ".@~" or "/" in module)
        and (module[0] == "." or not index.is_test(file))
    )


def lacks_export(index: Index, path: str, name: str) -> bool:
    """Whether it is sure that a module has no such export."""
    modules = index.resolver.scripts
    if name == "default":
        if path.endswith(".vue") or _DEFAULT.search(index.text(path)):
            return False
    elif modules.export(path, name) is not None:
        return False
    # The facts hold no namespaces and no signatures without a body.
    other_form = re.compile(rf"\b(?:namespace|module|import|declare \w+)\s++{re.escape(name)}\b")
    reached = [path]
    for each in reached:
        text = index.text(each)
        if each.endswith(".d.ts") or ("export" not in text and each[-4:] != ".vue"):
            return False
        if f"{posixpath.splitext(each)[0]}.d.ts" in index.snapshot:
            return False
        if _OPEN_EXPORTS.search(text) or other_form.search(text):
            return False
        # An index file may gather hundreds, and one that lacks the name need not be parsed.
        if each != path and name not in text and not modules.exports_all(each):
            continue
        if not is_intact(index, each):
            return False
        for passed in index.resolver.file(each).facts.imports if name != "default" else ():
            if passed.is_exported and passed.alias == name:
                return False
            if passed.name == "*":
                if (file := modules.resolve(passed.module, each)) is None:
                    return False
                reached += [] if file in reached else [file]
    return True


def _missing_file(program: Program, path: str, imported: Import, runs: bool) -> Fault | None:
    index, modules = program.index, program.index.resolver.scripts
    module = imported.module.partition("?")[0]
    is_own = module.startswith(("./", "../", "@/", "~/"))
    if not is_own and program.base is None:
        return None
    targets = modules.targets(module, path)
    if any(_existing(index, each) or is_hidden(index, each) for each in targets):
        return None
    message = Message.of("file", module=module, hint="")
    if base := program.base and program.base.index:
        old_files = [
            base.resolver.scripts.resolve(module, path),
            *(_existing(base, each) for each in targets),
        ]
        if old := next((each for each in old_files if each in removed_files(program)), None):
            if is_ignored(index, old):
                return None
            return Fault("import", path, imported.line, module, message, removed=Span(old, 1, 1))
    if not is_own or not targets or _BUILT.search(module) or not is_in_package(index, path):
        return None
    # An alias is understood if the first directory after it is there.
    rest = module[2:].partition("/")[2] or module[2:]
    known = [
        each
        for each in targets
        if module[0] == "." or each.removesuffix(rest).rstrip("/") in index.shared(_directories)
    ]
    if not known or known[0].startswith(".."):
        return None
    target = known[0]
    if any(each in index.snapshot for each in ancestors(target)):  # A link or a submodule.
        return None
    siblings = [posixpath.basename(each) for each in modules.projects.files_in(posixpath.dirname(target))]
    # TypeScript projects ignore `*.js`, which is what they compile to.
    endings = ("", ".ts", ".json", "/index.ts", *(() if path.endswith((".ts", ".tsx")) else (".js",)))
    if is_ignored(index, *(target + ending for ending in endings)):
        return None
    message = Message.of("file", module=module, hint=hint(posixpath.basename(target), siblings))
    # A bundler refuses this, so in code that is already there the file is generated or its importer unused.
    return Fault("import", path, imported.line, module, message, unless_sure(runs and program.other))


def _existing(index: Index, target: str) -> str | None:
    """A file of any kind that a bundler may load for `target`."""
    files_in = index.resolver.scripts.projects.files_in
    stem = re.sub(r"\.[cm]?jsx?$", "", target)
    beside = (each for each in files_in(posixpath.dirname(target)) if f"{each}.".startswith(f"{stem}."))
    starts = (joined(target, "index."), joined(target, "package.json"))
    return next(beside, None) or next((each for each in files_in(target) if each.startswith(starts)), None)


def _directories(index: Index) -> set[str]:
    own = {posixpath.dirname(path) for path in index.snapshot.entries}
    return {around for each in own for around in ancestors(f"{each}/file" if each else "file")}
