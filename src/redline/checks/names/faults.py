"""What the checks of all languages report, and the questions that they share."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from redline.checks.affected import affected_files, affected_functions
from redline.checks.program import Program
from redline.findings import Message, Severity, Span
from redline.program import ir
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.possible_users import import_word
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import dotted_name
from redline.regexes import lazy_regex
from redline.rules.messages import hint
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of
from redline.syntax.vue import split_vue

Kind = Literal[
    "undefined",
    "import",
    "member",
    "arguments",
    "type",
    "unbound",
    "override",
    "constant",
    "duplicate",
    "syntax",
]

_BUILD_FILE = lazy_regex(
    r"(?m)(?:^|/)(?:package\.json|pom\.xml|build\.gradle(?:\.kts)?|go\.mod|pyproject\.toml|setup\.(?:py|cfg)"
    r"|requirements[\w-]*\.txt|Pipfile|manage\.py|__init__\.py)$"
)


class Fault(Struct, frozen=True):
    kind: Kind
    path: str
    line: int
    name: str
    """As the declaration spells it, so that the edit of that can be found."""
    message: Message
    severity: Severity | None = None
    declared: tuple[str, int] | None = None
    declared_as: str = ""
    removed: Span | None = None
    is_minor_if_old: bool = False


def unless_sure(is_sure: object) -> Severity | None:
    return None if is_sure else "warning"


def is_whole_project(index: Index) -> bool:
    """A snippet or a few loose files lack what the rest of their project declares."""
    return any(_BUILD_FILE.search(path) for path in index.snapshot.entries)


def is_in_package(index: Index, path: str) -> bool:
    """For a script: one that lies apart from any `package.json` is built, if at all, somewhere else."""
    return posixpath.join(index.resolver.scripts.projects.root_of(path), "package.json") in index.snapshot


def checked_files(program: Program, *languages: str, others: Iterable[str] = ()) -> list[str]:
    """The affected files that parse. Tests count in a change, which may break them, and not in a scan."""
    index = program.index
    paths = list(dict.fromkeys([*affected_files(program, *languages, with_misfits=True), *others]))
    paths = paths if program.other else [path for path in paths if not index.is_test(path)]
    index.prefetch(paths)
    return [path for path in paths if is_intact(index, path) and not program.is_generated_data(path)]


def checked_functions(
    program: Program, paths: list[str], *languages: str, whole: Collection[str] = ()
) -> dict[str, list[DeclaredFunction]]:
    """By file: the affected ones, or all of a file in `whole` and of one that loses an import."""
    resolver, found = program.index.resolver, defaultdict(list)
    if program.other is None:
        return {path: resolver.functions_in(path) for path in paths}
    for function in affected_functions(program, *languages):
        found[function.path].append(function)
    base, head = (program.base, program) if program.base else (program, program.other)
    for path in program.paths_in(*languages):
        other = program.path_on_other_side(path)
        old, new = (other, path) if program is head else (path, other)
        if old != new or _providers(base.index, old) - _providers(head.index, new):
            whole = [*whole, path]
    return {path: resolver.functions_in(path) if path in whole else found[path] for path in paths}


def _providers(index: Index, path: str) -> set[str]:
    """What gives names to all of a file: its package, imports, supertypes and annotations."""
    facts = index.resolver.file(path).facts
    found = {facts.package, *(f"{each.module} {each.alias}" for each in facts.imports)}
    for owner in facts.types:
        found.update([each.name for each in owner.annotations], [each.name for each in owner.supertypes])
    return found


def is_intact(index: Index, path: str) -> bool:
    facts = index.facts(path)
    if facts and facts.damaged_lines and facts.language == "vue":
        # Damage in the template hides no declaration.
        script = split_vue(index.text(path)).script.split("\n")
        return not any("".join(script[first - 1 : last]).strip() for first, last in facts.damaged_lines)
    return facts is not None and not facts.damaged_lines


def removed_files(program: Program) -> list[str]:
    """Those that the change deletes or moves; the same on both sides."""
    if program.other is None:
        return []
    base, head = (program.base, program) if program.base else (program, program.other)
    return [path for path in base.paths if path not in head.index.snapshot]


def importers_of_removed(program: Program, *languages: str) -> list[str]:
    """The files that may import one of those. A script may import a file of any kind."""
    removed = [
        path for path in removed_files(program) if language_of(path) in (*languages, None, "css", "json")
    ]
    # A script's name is often a common word. Only one such as `list.ios.ts` is found without its full path.
    scripts = [
        path for path in removed if language_of(path) in SCRIPT_LANGUAGES and "." not in import_word(path)
    ]
    words = [import_word(path) for path in removed if path not in scripts]
    found = program.index.mentioning_any(words, languages) if words else []
    base = (program.base or program).index
    spelling = [each for path in scripts for each in base.resolver.scripts.spelling_importers(path)]
    return sorted({*found, *filter(program.index.snapshot.__contains__, spelling)})


def before(program: Program, declared: DeclaredType) -> DeclaredType | None:
    """A type as it was before the change."""
    if program.base is None:
        return None
    file = program.base.index.resolver.file(program.path_on_other_side(declared.path))
    return file.types.get(declared.declaration.name)


def is_hidden(index: Index, module: str) -> bool:
    """Whether it is a vendored or private file, with any extension, or a folder that holds one."""
    return any(f"{path}.".startswith((f"{module}.", f"{module}/")) for path in index.snapshot.hidden)


def is_ignored(index: Index, *paths: str) -> bool:
    """Whether a `.gitignore` may hide one of them, as it does generated files. It errs towards yes."""
    for path in paths:
        steps = path.split("/")
        for depth in range(len(steps)):
            for line in index.text(posixpath.join(*steps[:depth], ".gitignore")).split("\n"):
                pattern = line.strip().strip("/").replace("**/", "")
                if any(fnmatchcase(f"/{path}/", f"*/{each}/*") for each in (pattern,) if each.strip("*")):
                    return True
    return False


def arity(parameters: Sequence[Variable]) -> range:
    """How many arguments a function takes by position."""
    optional = {"optional", "variadic"}
    needed = [
        n for n, each in enumerate(parameters, 1) if not each.value and optional.isdisjoint(each.modifiers)
    ]
    is_open = any("variadic" in each.modifiers for each in parameters)
    return range(max(needed, default=0), 10_000 if is_open else len(parameters) + 1)


def member_names(index: Index, owner: DeclaredType) -> list[str]:
    """Its own, for a hint at the one that was meant."""
    return [each.name for each in owner.declaration.fields] + [
        each.name for each in index.resolver.methods(owner)
    ]


def lacking(
    index: Index, path: str, line: int, owner: DeclaredType, name: str, severity: Severity | None = None
) -> Fault:
    message = Message.of(name=name, owner=owner.name, hint=hint(name, member_names(index, owner)))
    return Fault(
        "member", path, line, name, message, severity, (owner.path, owner.declaration.line), owner.name
    )


def wrong_count(
    path: str,
    line: int,
    callee: DeclaredFunction,
    given: int,
    skipped: int = 0,
    severity: Severity | None = None,
) -> Fault:
    """`skipped` parameters are not written as arguments."""
    parameters = callee.function.parameters[skipped:]
    name, takes = callee.called_as, arity(parameters)
    missing = tuple(each.name for each in parameters[given : takes.start])
    message = Message.of("too-many", name=name, given=given, most=len(parameters))
    if missing:
        wanted = tuple(each.name if each.name.isidentifier() else "{…}" for each in parameters[: takes.start])
        message = Message.of("too-few" if given else "none", name=name, given=given, parameters=wanted)
    return Fault("arguments", path, line, name, message, severity, (callee.path, callee.function.line))


def duplicate(
    path: str, kind: str, name: str, line: int, first: int, severity: Severity | None = None
) -> Fault:
    return Fault("duplicate", path, line, name, Message.of(kind, name=name), severity, (path, first))


def duplicate_cases(scope: Scope) -> Iterator[Fault]:
    for switch in scope.nodes(ir.Switch):
        seen: dict[str, ir.Expression] = {}
        # Cases with a guard, and those of a switch without a subject, have other labels than these.
        for label in (label for case in switch.cases for label in case.labels):
            name = repr(label.value) if isinstance(label, ir.Constant) else dotted_name(label)
            if name and label.end and (first := seen.setdefault(name, label)) is not label:
                yield duplicate(scope.path, "case", name, label.line, first.line)
