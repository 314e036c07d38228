"""Python: those diagnostics of ty that are sure without the project's packages, in Redline's own words."""

import re
import sys
from collections.abc import Callable, Iterator

from redline.analysis.ty import Diagnostic, diagnostics
from redline.checks.affected import altered_declarations
from redline.checks.names.faults import (
    Fault,
    checked_files,
    importers_of_removed,
    is_whole_project,
    lacking,
    unless_sure,
)
from redline.checks.names.lost_members import lost_members
from redline.checks.names.python_code import catches, code_faults, unbound
from redline.checks.names.python_imports import missing_module, missing_name
from redline.checks.names.syntax_errors import conflict_line, may_be_template
from redline.checks.program import Program
from redline.errors import AnalysisError
from redline.findings import Message
from redline.program import ir
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, called_name, last_name, spelling, walk
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_PLAIN = r"str|bytes|int|float|bool|(?:list|dict|set|tuple)\b[^`|]*"
_KINDS = {"bool": "int", "float": "int", "tuple": "list", "set": "list"}
_CALLEE = lazy_regex(r" of (?:[\w ]+ )?`(?:\w+\.)*?(\w+)(?:\.__init__|\.__new__)?`$")
_METACLASS = lazy_regex(r"metaclass=(?!(?:abc\.)?ABCMeta)")
_SETS_ANYTHING = lazy_regex(r"\bsetattr\((?:self|cls)|__dict__(?:\.update|\[| =)|extra\W+(?:Extra\.)?allow")
_COMMON_TYPES = ("Task", "Path", "Event", "Queue", "Logger", "Thread", "Process", "Message", "Match", "Node")
_PROTOCOLS = {
    "invalid-await": ("__await__",),
    "not-callable": ("__call__",),
    "not-iterable": ("__iter__", "__aiter__"),
    "invalid-context-manager": ("__enter__",),
}
_WAIVED = lazy_regex(r"# *(?:noqa(?!:)|noqa:.*F821|pylint: *disable|(?:pyright|type): *ignore)")
_PYTHON_2 = lazy_regex(r"(?m)^\s*(?:print +[\"'\w]|exec +[\"']|except \w+, \w+:|[%!]\w)")
_INJECTED = frozenset(
    {"_", "get_ipython", "display", "unicode", "basestring", "long", "xrange", "WindowsError"}
    | {"frozendict", "sentinel"}  # Built in since Python 3.15.
)
_REMOVED_FROM_LIBRARY = (
    "ast",
    "pkgutil",
    "ssl",
    "asyncio",
    "sqlite3",
    "configparser",
    "locale",
    "unittest",
    "sys",
)

Reader = Callable[[Program, Diagnostic, list[str]], Fault | None]
"""Also gets what the diagnostic's text has in backquotes."""


def faults(program: Program) -> Iterator[Fault]:
    # Each run of ty reads all that its files import, so the first share of a scan serves for all.
    if not program.is_first_share:
        return
    program, index = program.whole, program.index
    if not index.shared(is_whole_project) and len(index.paths_in("python")) < 2:
        return
    intact = checked_files(program, "python", others=importers_of_removed(program, "python"))
    damaged = [path for path in program.paths_in("python") if (f := index.facts(path)) and f.damaged_lines]
    paths = [path for path in (*intact, *damaged) if not path.endswith(".pyi") and "{{" not in path]
    try:
        found = diagnostics(index, paths, list(_READERS))
    except (AnalysisError, OSError) as error:
        program.failures |= dict.fromkeys(paths, str(error))
        return
    broken: dict[str, int] = {}
    for each in found:
        if each.rule == "invalid-syntax" and " on Python 3" not in each.text:
            broken.setdefault(each.path, each.line)
    for path, line in broken.items():
        text = index.text(path)
        is_foreign = _PYTHON_2.search(text) or may_be_template(
            path, text if path in damaged and "{%" in text else ""
        )
        if not (is_foreign or conflict_line(text) or index.is_test(path)):
            yield Fault("syntax", path, line, "", Message.of())
    reported: set[object] = set()
    said: set[tuple[str, object, str]] = set()
    for each in found:
        # Reading one takes a pass over its file, and a lost import gives thousands that say the same.
        same = (each.path, index.resolver.function_at(each.path, each.line), each.text)
        if same in said and each.rule == "unresolved-reference":
            continue
        is_waived = _WAIVED.search(_line(index.text(each.path), each.line))
        if each.path not in broken and not is_waived and (read := _READERS.get(each.rule)):
            fault = read(program, each, re.findall(r"`([^`]*)`", each.text))
            # A test gives wrong arguments on purpose, and replaces members.
            if fault and index.is_test(each.path) and fault.kind not in ("undefined", "import"):
                fault = fault if fault.name in program.shared(altered_declarations) else None
            if fault and fault.kind in ("type", "member") and _reads_rebound(program, each):
                continue
            if fault and reported.isdisjoint(keys := _keys(program, fault)):
                reported.update(keys)
                said.add(same)
                yield fault
    yield from lost_members(program, [path for path in intact if path not in broken], "python")
    for path in paths:
        yield from code_faults(program, path) if path not in broken else ()


def _reads_rebound(program: Program, found: Diagnostic) -> bool:
    """ty keeps a parameter's declared type when the function gives it a value of another."""
    function = program.index.resolver.function_at(found.path, found.line)
    if function is None:
        return False
    scope = program.index.resolver.scope(function)
    declared = {each.name for each in function.function.parameters if each.type}
    rebound = {spelling(each.target) for each in scope.nodes(ir.Assign) if each.line < found.line}
    read = {each.name for each in scope.nodes(ir.Name) if each.line == found.line}
    return bool(declared & rebound & read)


def _keys(program: Program, fault: Fault) -> list[object]:
    """A fault that shares one with an earlier fault has the same cause."""
    if fault.kind == "unbound":
        return [
            (program.index.resolver.function_at(fault.path, fault.line), fault.name),
            (fault.path, fault.line),
        ]
    return [(fault.path, fault.name)] if fault.kind == "undefined" else []


def _undefined(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, name, path = program.index, quoted[0], found.path
    file, text = index.resolver.file(path), index.text(path)
    if not index.shared(is_whole_project):
        return None
    if name in _INJECTED or catches(index.resolver, path, found.line, "NameError"):
        return None
    if file.wildcards or re.search(
        r"\b(?:globals|locals|vars)\(\)(?:\[|\.update)|\bexec\(|\bbuiltins\b", text
    ):
        return None
    if re.search(rf"\bglobal\b.*\b{name}\b", text) or (
        name in file.inner_imports and name in file.variables()
    ):
        return None
    function = file.function_at(found.line)
    known = {*file.imports, *file.variables(), *file.types, *file.methods.get(None, ())}
    known.update(index.resolver.scope(function).locals.by_name if function else ())
    if _line(text, found.line).split() == [name, "=", name]:  # In the body of a class, this reads a global.
        return None
    if name in known and name not in file.inner_imports:
        return Fault("unbound", path, found.line, name, Message.of("early", name=name), "critical")
    # Nothing evaluates a quoted annotation, and a host may supply the names of a script without imports.
    runs = file.facts.imports and not re.search(
        rf"(?::|->) *[^=(]*\b{name}\b[^(.]*$|['\"]{name}['\"]", _line(text, found.line)
    )
    message = Message.of(name=name, hint=hint(name, known - {name}))
    return Fault("undefined", path, found.line, name, message, unless_sure(runs))


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number])


def _attribute(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, text = program.index, program.index.text(found.path)
    if " has no " not in found.text or found.text.startswith("Function") or len(quoted) != 2:
        return None
    owner, name = quoted
    is_probed = re.search(rf"(?:has|get|set)attr\(.*['\"]{name}['\"]", text)
    if (
        name.startswith("__")
        or is_probed
        or catches(index.resolver, found.path, found.line, "AttributeError")
    ):
        return None
    is_altered = name in program.shared(altered_declarations)
    if found.text.startswith("Module"):
        if not index.resolver.python.module_path(owner, found.path):
            if name[0] == "_" or owner.partition(".")[0] in _REMOVED_FROM_LIBRARY or not _is_standard(owner):
                return None
        elif missing_name(program, found, quoted) is None:
            return None
        message = Message.of(name=name, owner=owner, hint="")
        return Fault("member", found.path, found.line, name, message, unless_sure(not _is_standard(owner)))
    # An ORM turns a class's attributes into columns, whatever their annotations say.
    is_column = re.search(rf"\b(?:[A-Z]\w*|cls|model)\.\w+\.{name}\b", _line(text, found.line))
    if is_column or name.startswith(("model_", "_sa_")) or _is_assigned_outside(program, name):
        return None
    if plain := _plain(owner):
        return Fault(
            "member", found.path, found.line, name, Message.of(name=name, owner=plain, hint=""), "warning"
        )
    if (declared := _class(program, owner, found)) is None or _may_have(program, declared, name):
        return None
    is_sure = is_altered or found.text.startswith("Class")
    return lacking(index, found.path, found.line, declared, name, unless_sure(is_sure))


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _plain(written: str) -> str:
    """The built-in type that it is, if it is nothing else."""
    written = re.sub(
        r"^Literal\[(-?\d+|True|False)\]$", lambda each: "bool" if each[1].isalpha() else "int", written
    )
    return written.partition("[")[0] if re.fullmatch(_PLAIN, written) and "&" not in written else ""


def _class(program: Program, written: str, found: Diagnostic) -> DeclaredType | None:
    resolver = program.index.resolver
    if re.fullmatch(r"(type\[)?Self@\w+\]?", written):
        function = resolver.function_at(found.path, found.line)
        return function.owner if function else None
    if not (named := re.fullmatch(r"(?:\w+\.)*(\w+)(?:\[[^|&]*\])?", written)):
        return None
    if meaning := resolver.meaning(named[1], found.path):
        return meaning if isinstance(meaning, DeclaredType) else None
    paths = program.index.declaring(named[1], ("python",))
    types = [each for path in paths for each in resolver.types_in(path) if each.name == named[1]]
    return types[0] if len(types) == 1 and named[1] not in _COMMON_TYPES else None


def _is_rewritten(program: Program, declared: DeclaredType) -> bool:
    """Whether a decorator or a metaclass that ty cannot see may add to it."""
    for each in program.index.resolver.lineage(declared):
        marks = {last_name(mark.name) for mark in each.declaration.annotations}
        if marks - {"dataclass", "final", "total_ordering"} or _METACLASS.search(
            program.index.text(each.path)
        ):
            return True
    return False


def _may_have(program: Program, declared: DeclaredType, name: str) -> bool:
    """A subclass may supply it, or the class that a mixin is mixed into."""
    index, resolver = program.index, program.index.resolver
    if "Mixin" in declared.name or _is_rewritten(program, declared) or resolver.python.member(declared, name):
        return True
    if any(_SETS_ANYTHING.search(index.text(each.path)) for each in resolver.lineage(declared)):
        return True
    subtypes = resolver.subtypes(declared)
    return any(
        len(each.declaration.supertypes) > 1 or resolver.python.member(each, name) for each in subtypes
    )


def _is_assigned_outside(program: Program, name: str) -> bool:
    assigned = re.compile(rf"(?<!self)\.{name}\b[^=\n(]*(?<![=!<>])=(?!=)|setattr\(.*['\"]{name}['\"]")
    index = program.index
    return any(assigned.search(index.text(path)) for path in index.mentioning(name, languages=("python",)))


def _calls_at(program: Program, found: Diagnostic) -> list[ir.Call]:
    """Those that reach over its line, the innermost first."""
    resolver = program.index.resolver
    function = resolver.function_at(found.path, found.line)
    calls = resolver.scope(function).nodes(ir.Call) if function else []
    return [each for each in calls[::-1] if each.line <= found.line <= max(node.line for node in walk(each))]


def _arguments(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """Only where the call spells the callee's name: a variable's type may promise less than its value."""
    index, callee = program.index, _CALLEE.search(found.text.rpartition(": ")[0] or found.text)
    if catches(index.resolver, found.path, found.line, "TypeError"):
        return None
    calls = list(_calls_at(program, found))
    called = [called_name(each) for each in calls]
    if callee:
        name = callee[1] if callee[1] != "object" and {callee[1], "__init__"}.intersection(called) else None
    else:
        # ty does not name the constructor that it makes up for a data class.
        name = next((each for each in called if each[:1].isupper() and _class(program, each, found)), None)
    declared = _class(program, name, found) if name else None
    if name is None or (declared and _is_rewritten(program, declared)):
        return None
    # ty takes `*args` after a keyword to fill every position, though it is mostly empty.
    spread = (getattr(given, "operator", "") == "..." for each in calls for given in each.arguments)
    if found.rule == "parameter-already-assigned" and any(spread):
        return None
    if found.rule == "too-many-positional-arguments":
        most, given = map(int, re.findall(r"\d+", found.text.rpartition(": ")[2]))
        message = Message.of("too-many-positional", name=name, surplus=given - most)
    elif parameters := tuple(quoted[: -1 if callee else None]):
        message = Message.of(found.rule, name=name, parameters=parameters)
    else:
        return None
    is_sure = index.declaring(name, ("python",)) and name in called
    return Fault("arguments", found.path, found.line, name, message, unless_sure(is_sure))


def _argument_type(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    if len(quoted) != 3 or not found.text.startswith("Argument to"):
        return None
    name, given = re.sub(r"\.__(init|new)__$", "", quoted[0]).rpartition(".")[2], _plain(quoted[2])
    wanted = [_plain(each) for each in quoted[1].split(" | ") if each != "None"]
    if (
        not given
        or not all(wanted)
        or _KINDS.get(given, given) in [_KINDS.get(each, each) for each in wanted]
    ):
        return None
    return Fault("type", found.path, found.line, name, Message.of(name=name, wanted=quoted[1], given=given))


def _misuse(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """ty also reports each member of a union, so only what it says of a whole type counts."""
    written = quoted[0] if quoted else ""
    if "may not" in found.text or catches(program.index.resolver, found.path, found.line, "TypeError"):
        return None
    is_await, declared = found.rule == "invalid-await", _class(program, written, found)
    if declared and any(_may_have(program, declared, each) for each in _PROTOCOLS[found.rule]):
        return None
    shown = _plain(written) or (declared.name if declared else "None" * (is_await and written == "None"))
    if found.rule == "not-callable":
        names = map(called_name, _calls_at(program, found))
        shown = (
            "module"
            if written.startswith("<module")
            else shown * any(_is_property(program, each) for each in names)
        )
    elif "CoroutineType" in written and "|" not in written:
        shown = "coroutine"
    return Fault("type", found.path, found.line, "", Message.of(found.rule, given=shown)) if shown else None


def _is_property(program: Program, name: str) -> bool:
    paths = program.index.declaring(name, ("python",)) if name else []
    functions = [each.function for path in paths for each in program.index.resolver.functions_in(path)]
    return any(each.name == name and annotation_named(each.annotations, "property") for each in functions)


def _operands(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    kinds = [_plain(each) for each in quoted[1:]]
    if (
        len(kinds) != 2
        or not all(kinds)
        or catches(program.index.resolver, found.path, found.line, "TypeError")
    ):
        return None
    message = Message.of(found.rule, operator=quoted[0], left=kinds[0], right=kinds[1])
    return Fault("type", found.path, found.line, "", message)


def _unpacking(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    names = [called_name(each) for each in _calls_at(program, found)]
    functions = [
        each
        for each in names[-1:]
        if isinstance(program.index.resolver.meaning(each, found.path), DeclaredFunction)
    ]
    if "values to unpack" not in found.text or not functions:
        return None
    return Fault("type", found.path, found.line, functions[0], Message.of("results", name=functions[0]))


def _abstract(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    declared = _class(program, quoted[0], found)
    lineage = program.index.resolver.lineage(declared) if declared else []
    # Without `ABC`, Python does not mind.
    if len(quoted) < 2 or not any("ABC" in program.index.text(each.path) for each in lineage):
        return None
    if catches(program.index.resolver, found.path, found.line, "TypeError"):
        return None
    return Fault(
        "override", found.path, found.line, quoted[1], Message.of("missing", owner=quoted[0], name=quoted[1])
    )


def _override(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    return Fault(
        "override", found.path, found.line, quoted[0], Message.of("nothing", name=quoted[0]), "warning"
    )


_READERS: dict[str, Reader] = {
    "unresolved-reference": _undefined,
    "possibly-unresolved-reference": unbound,
    "import-not-found": missing_module,
    "missing-module-member": missing_name,
    "missing-attribute": _attribute,
    "missing-argument": _arguments,
    "unknown-argument": _arguments,
    "too-many-positional-arguments": _arguments,
    "parameter-already-assigned": _arguments,
    "positional-only-parameter-as-kwarg": _arguments,
    "invalid-argument-type": _argument_type,
    "unsupported-operator": _operands,
    "invalid-assignment": _unpacking,
    "invalid-await": _misuse,
    "not-callable": _misuse,
    "not-iterable": _misuse,
    "invalid-context-manager": _misuse,
    "abstract-class-instantiation": _abstract,
    "invalid-explicit-override": _override,
}
