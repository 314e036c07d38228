"""TypeScript, JavaScript and the script blocks of Vue files."""

import re
from collections.abc import Iterator

from msgspec import msgpack

from redline.cache import code_version
from redline.checks.names.faults import (
    Fault,
    checked_files,
    checked_functions,
    duplicate,
    importers_of_removed,
    is_in_package,
    unless_sure,
)
from redline.checks.names.lost_members import lost_members
from redline.checks.names.script_builtins import (
    builtin_members,
    missing_this,
    repeated_options,
    uncalled_hooks,
)
from redline.checks.names.script_imports import import_faults
from redline.checks.names.script_members import ScriptMembers
from redline.checks.names.spelling import misspelt_members
from redline.checks.program import Program
from redline.checks.vue.knowledge import meant
from redline.findings import Message, Severity
from redline.parallel import map_on_cores
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE
from redline.program.index import Index
from redline.program.script.modules import SCRIPTS
from redline.program.script.names import ScriptNames
from redline.program.script.scope import ScriptScope
from redline.program.script.uses import Use, Uses
from redline.program.unmasking import is_masked, with_code_restored
from redline.regexes import lazy_regex
from redline.rules.messages import hint
from redline.secrets import mask_keeping_offsets
from redline.syntax.languages import language_of
from redline.text import split_lines

_LOADS_SCRIPT = lazy_regex(r"""createElement\(["']script|\b(?:load|use)Script|<(?:Script|script[^>]* src=)""")
_SILENCED = lazy_regex(
    r"@ts-(?:ignore|expect-error)|eslint-disable(?:.*no-(?:undef|dupe)|-(?:next-)?line\s*$)"
)
_FILE_SILENCED = lazy_regex(r"eslint-disable\s[^\n]*no-undef\b|\bwith\s*\(\w+\)\s*\{")
_GENERIC = lazy_regex(r"""\sgeneric=("[^"]*"|'[^']*')""")
_SCRIPT_TAG = lazy_regex(r"""<script(?![^>]*\btype=.module)[^>]*\bsrc=["']([^"']*)""")
_WINDOW_PROPERTIES = ("name", "status", "length")
"""Nobody means these, but a missing declaration silently falls back on them."""
_SAMPLE = 12


def faults(program: Program) -> Iterator[Fault]:
    index = program.index
    paths = checked_files(program, *SCRIPTS, others=importers_of_removed(program, *SCRIPTS))
    paths = [path for path in paths if not path.endswith(".d.ts")]
    members = ScriptMembers(program)
    found = [*members.of_altered(paths), *lost_members(program, paths, *SCRIPTS)]
    for path, uses in _uses(index, paths).items():
        found += [
            *_undefined(program, path, uses),
            *import_faults(program, path, uses),
            *_clashes(path, uses),
        ]
        found += members.of_uses(path, uses)
        found += members.of_uses(path, _uses_in_template(index, path)) if path.endswith(".vue") else ()
    for path, functions in checked_functions(program, paths, *SCRIPTS).items():
        for scope in map(index.resolver.scope, functions):
            assert isinstance(scope, ScriptScope)
            found += (*builtin_members(scope, members.types), *repeated_options(scope), *missing_this(scope))
            found += (*members.of_typed(scope), *uncalled_hooks(scope))
        found += misspelt_members(index, path, functions)
    for fault in found:
        lines = split_lines(index.text(fault.path))[max(0, fault.line - 2) : fault.line]
        if not any(map(_SILENCED.search, lines)):
            yield fault


def _uses(index: Index, paths: list[str]) -> dict[str, Uses]:
    def read(path: str) -> bytes:
        from redline.program.script.lexical import read_uses

        text, language = index.text(path), language_of(path) or ""
        masked = mask_keeping_offsets(text, path, index.snapshot.secrets(path))
        return msgpack.encode(read_uses(with_code_restored(text, masked, language), language))

    version, cache = code_version("program/script", "syntax", "secrets"), index.cache("script-uses")
    keys = {
        path: f"{version} {language_of(path)} {index.snapshot.entries[path].content_id}" for path in paths
    }
    stored = cache.get_many(keys.values())
    missing = {key: path for path, key in keys.items() if key not in stored}
    cache.put_many(built := dict(zip(missing, map_on_cores(read, list(missing.values())), strict=True)))
    stored |= built
    return {path: msgpack.decode(stored[key], type=Uses) for path, key in keys.items()}


def _uses_in_template(index: Index, path: str) -> Uses:
    """The members of imports that the template of a `<script setup>` reads, such as those of an enum."""
    file = index.resolver.file(path)
    found: dict[tuple[str, str], Use] = {}
    for function in (each for each in file.functions if each.name == TEMPLATE_CODE and not each.owner):
        scope = index.resolver.scope(function)
        for member in scope.nodes(ir.Member):
            owner = member.owner
            if type(owner) is ir.Name and owner.name in file.imports and not scope.local(owner):
                found.setdefault((owner.name, member.name), Use(owner.name, member.line, "read", member.name))
    return Uses(of_top=list(found.values()))


def _clashes(path: str, uses: Uses) -> Iterator[Fault]:
    for clash in uses.clashes:
        name, declared = clash.name, (path, clash.other_line)
        if clash.kind == "constant":
            yield Fault("constant", path, clash.line, name, Message.of(name=name), None, declared)
        elif clash.kind == "early":
            yield Fault(
                "unbound", path, clash.line, name, Message.of("early", name=name), "critical", declared
            )
        elif clash.kind == "await":
            yield Fault("syntax", path, clash.line, name, Message.of("await"))
        elif clash.kind == "repeated":
            yield duplicate(path, "key", name, clash.line, clash.other_line, "info")
        elif not is_masked(name):
            severity: Severity | None = "critical" if clash.kind == "variable" else None
            yield duplicate(path, clash.kind, name, clash.line, clash.other_line, severity)


def _undefined(program: Program, path: str, uses: Uses) -> Iterator[Fault]:
    index = program.index
    names = index.resolver.names(path)
    assert isinstance(names, ScriptNames)
    facts = index.resolver.file(path).facts
    declared = names.modules.declarations(path)
    # Classic scripts share their top level with all others on their page.
    if not (
        facts.imports or facts.language == "vue" or any("export" in d.modifiers for d in declared.values())
    ):
        return
    for name, use in {each.name: each for each in reversed(uses.free)}.items():
        is_window = (
            name in _WINDOW_PROPERTIES or (name == "close" and path.endswith(".vue"))
        ) and use.role != "type"
        if name in uses.probed or (not is_window and names.is_provided(name, path)):
            continue
        old_path = program.path_on_other_side(path)
        was_declared = program.base and program.base.index.resolver.scripts.lookup(name, old_path)
        if _FILE_SILENCED.search(index.text(path)) or not (was_declared or is_in_package(index, path)):
            continue
        if use.role == "type" and name in re.findall(r"\w+", "".join(_GENERIC.findall(index.text(path)))):
            continue
        if is_window:
            yield Fault("undefined", path, use.line, name, Message.of("window", name=name), "warning")
        elif was_declared or not _may_be_global(index, path, use):
            is_type = all(each.role == "type" for each in uses.free if each.name == name)
            # A capital may start the name of a library that a script tag loads.
            may_be_loaded = not name[0].islower() or _LOADS_SCRIPT.search(index.text(path))
            # Outside strict code, an assignment at the top makes a global.
            may_be_loaded = may_be_loaded or re.search(rf"(?m)^{re.escape(name)} = ", index.text(path))
            is_sure = not is_type and (was_declared or not may_be_loaded)
            known = [*declared, *(each.alias for each in facts.imports)]
            message = Message.of(name=name, hint=hint(name, known))
            yield Fault("undefined", path, use.line, name, message, unless_sure(is_sure))


def _may_be_global(index: Index, path: str, use: Use) -> bool:
    """Whether it looks like one that a package or a page supplies, by how the other files treat it."""
    if re.search(rf"(?i)[/-]{re.escape(use.name)}\b", index.shared(_loaded_by_pages)):
        return True
    if use.name[0].islower() and meant(use.name, re.findall(r"\w+", index.text(path))):
        return False
    others = [each for each in index.mentioning(use.name, languages=SCRIPTS) if each != path]
    sample = [each for each in others[:: 1 + len(others) // _SAMPLE] if index.facts(each)]
    found = _uses(index, sample).values()
    free = sum(any(each.name == use.name for each in uses.free) for uses in found)
    bound = sum(any(each.name == use.name for each in uses.of_top) for uses in found)
    is_namespace = bool(use.member) and (use.role == "type" or use.name[0].isupper())
    return (free >= 2 and 2 * free > len(sample)) or (
        is_namespace and not bound and not _is_declared(index, use)
    )


def _loaded_by_pages(index: Index) -> str:
    """The addresses in the script tags of the pages that applications start from."""
    pages = [path for path in index.snapshot.entries if path.endswith("index.html")]
    return " ".join(address for path in pages for address in _SCRIPT_TAG.findall(index.text(path)))


def _is_declared(index: Index, use: Use) -> bool:
    texts = map(index.text, index.mentioning(use.name, "export", languages=SCRIPTS))
    declaration = re.compile(rf"export (?:const|enum|class) {re.escape(use.name)}\b")
    return any(map(declaration.search, texts))
