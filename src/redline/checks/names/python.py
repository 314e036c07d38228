"""Python: those diagnostics of ty that are sure without the project's packages, in Redline's own words."""

import re
from collections.abc import Callable, Iterator

from redline.analysis.ty import Diagnostic, diagnostics
from redline.checks.affected import altered_declarations
from redline.checks.names import python_types
from redline.checks.names.faults import (
    Fault,
    checked_files,
    checked_functions,
    importers_of_removed,
    is_intact,
    is_whole_project,
    unless_sure,
)
from redline.checks.names.lost_members import lost_members
from redline.checks.names.python_code import catches, code_faults
from redline.checks.names.python_imports import missing_module, missing_name
from redline.checks.names.python_models import model_calls
from redline.checks.names.python_types import class_named, is_rewritten, is_standard, line_of
from redline.checks.names.python_unbound import unbound, unbound_in_finally
from redline.checks.names.spelling import is_slip, misspelt_members
from redline.checks.names.syntax_errors import conflict_line
from redline.checks.program import Program
from redline.errors import AnalysisError
from redline.findings import Message
from redline.program import ir
from redline.program.walking import called_name, is_spread, spelling, walk
from redline.regexes import lazy_regex
from redline.rules.messages import hint
from redline.syntax.code_templates import may_be_template

_CALLEE = lazy_regex(r" (?:of|to) (?:[\w ]+ )?`(?:\w+\.)*?(\w+)(?:\.__init__|\.__new__)?`$")
_MAKES_NAMES = lazy_regex(
    r"(?m)\b(?:globals|locals|vars)\(\)(?:\[[^\n]*\] *=[^=]|\.update)|^exec\("
    r"|\bexec\(.*globals\(|builtins(?:_*\.\w+ *=|,|\.__dict__)"
)
_WAIVED = lazy_regex(
    r"# *(?:noqa(?!:)|noqa:.*F821|(?:pyright|type): *ignore"
    r"|pylint: *disable[^#]*(?:undefined|member|import|name-in|arg|param|assign|E\d))"
)
_PYTHON_2 = lazy_regex(r"(?m)^\s*(?:print +[\"'\w]|exec +[\"']|except \w+, \w+:|[%!]\w)|[=,(] ?0[0-7]{3}[,)]")
_INJECTED = frozenset(
    {"_", "get_ipython", "display", "unicode", "basestring", "long", "xrange", "reload", "WindowsError"}
    | {"frozendict", "sentinel"}  # Built in since Python 3.15.
)
_SHORTEST_NAME = 4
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
        is_waived = _WAIVED.search(line_of(program, each))
        if each.path not in broken and not is_waived and (read := _READERS.get(each.rule)):
            fault = read(program, each, re.findall(r"`([^`]*)`", each.text))
            # A test gives wrong arguments on purpose, and replaces members.
            if fault and index.is_test(each.path) and fault.kind not in ("undefined", "import"):
                fault = fault if fault.name in program.shared(altered_declarations) else None
            if fault and fault.kind in ("type", "member") and _reads_rebound(program, each):
                continue
            if fault and reported.isdisjoint(keys := _keys(program, each, fault)):
                reported.update(keys)
                said.add(same)
                yield fault
    yield from lost_members(program, [path for path in intact if path not in broken], "python")
    for path, functions in checked_functions(
        program, [each for each in intact if each not in broken], "python"
    ).items():
        yield from misspelt_members(index, path, functions)
        for scope in map(index.resolver.scope, functions) if not index.is_test(path) else ():
            yield from model_calls(program, scope)
    for path in (each for each in paths if each not in broken):
        yield from code_faults(program, path)
        for function in index.resolver.functions_in(path):
            yield from unbound_in_finally(index.resolver.scope(function))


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


def _keys(program: Program, found: Diagnostic, fault: Fault) -> list[object]:
    """A fault that shares one with an earlier fault has the same cause."""
    if fault.kind == "unbound":
        return [
            (program.index.resolver.function_at(fault.path, fault.line), fault.name),
            (fault.path, fault.line),
        ]
    if fault.kind == "arguments" and (calls := _calls_at(program, found)):
        return [
            next((each for each in calls if called_name(each) == fault.name), (fault.path, fault.line, ""))
        ]
    if fault.kind == "undefined" and _is_local_elsewhere(program, fault.path, fault.name):
        # No one import mends these, so each function has a fault of its own.
        return [(program.index.resolver.function_at(fault.path, fault.line), fault.name)]
    is_repeated = fault.kind == "undefined" or fault.message.name == "optional"
    return [(fault.path, fault.name)] if is_repeated else []


def _undefined(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, name, path = program.index, quoted[0], found.path
    file, text = index.resolver.file(path), index.text(path)
    if not index.shared(is_whole_project):
        return None
    if name in _INJECTED or catches(index.resolver, path, found.line, "NameError"):
        return None
    is_open = _has_unseen_names(program, path)
    if is_open and not _is_no_librarys(program, found, name):
        return None
    if re.search(rf"\bglobal\b.*\b{name}\b", text) or (
        name in file.inner_imports and name in file.variables()
    ):
        return None
    function = file.function_at(found.line)
    known = {*file.imports, *file.variables(), *file.types, *file.methods.get(None, ())}
    known.update(index.resolver.scope(function).locals.by_name if function else ())
    if line_of(program, found).split() == [name, "=", name]:  # In the body of a class, this reads a global.
        return None
    if name in known and name not in file.inner_imports:
        return Fault("unbound", path, found.line, name, Message.of("early", name=name), "critical")
    # Nothing evaluates a quoted annotation, and a host may supply the names of a script without imports.
    runs = file.facts.imports and not re.search(
        rf"(?::|->) *[^=(]*\b{name}\b[^(.]*$|['\"]{name}['\"]", line_of(program, found)
    )
    message = Message.of(name=name, hint=hint(name, known - {name}))
    return Fault("undefined", path, found.line, name, message, unless_sure(runs and not is_open))


def _is_local_elsewhere(program: Program, path: str, name: str) -> bool:
    resolver = program.index.resolver
    return any(name in resolver.scope(each).locals.by_name for each in resolver.functions_in(path))


def _is_no_librarys(program: Program, found: Diagnostic, name: str) -> bool:
    """A variable of another function, or a slip of one at hand: `import *` hardly supplies that."""
    resolver, text = program.index.resolver, program.index.text(found.path)
    function = resolver.function_at(found.path, found.line)
    if not name.islower() or len(name) < _SHORTEST_NAME or is_standard(name) or "exec(" in text:
        return False
    own = [*resolver.file(found.path).imports, *(resolver.scope(function).locals.by_name if function else ())]
    is_variable = f"{name}(" not in text and _is_local_elsewhere(program, found.path, name)
    return is_variable or any(is_slip(name, each) for each in own)


def _has_unseen_names(program: Program, path: str) -> bool:
    """Whether it makes names at run time, or imports all names of a library or of a module that does."""
    resolver, reached = program.index.resolver, [path]
    for each in reached:
        stars = [star.module for star in resolver.file(each).wildcards]
        located = {module: resolver.python.module_path(module, each) for module in stars}
        # ty knows the standard library.
        homes = [home for module, home in located.items() if home or not is_standard(module)]
        if _MAKES_NAMES.search(program.index.text(each)) or not all(
            home and is_intact(program.index, home) for home in homes
        ):
            return True
        reached += [home for home in homes if home and home not in reached]
    return False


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
    if callee and callee[1] == "BaseException":
        name = next((each for each in called if each.endswith(("Error", "Exception"))), None)
    elif callee:
        name = callee[1] if callee[1] != "object" and {callee[1], "__init__"}.intersection(called) else None
    else:
        # ty does not name the constructor that it makes up for a data class.
        name = next(
            (each for each in called if each[:1].isupper() and class_named(program, each, found)), None
        )
    declared = class_named(program, name, found) if name else None
    if name is None or (declared and is_rewritten(program, declared)):
        return None
    # ty takes `*args` after a keyword to fill every position, though it is mostly empty.
    spread = (is_spread(given) for each in calls for given in each.arguments)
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


def _abstract(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    declared = class_named(program, quoted[0], found)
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
    "missing-attribute": python_types.attribute,
    "missing-argument": _arguments,
    "unknown-argument": _arguments,
    "too-many-positional-arguments": _arguments,
    "parameter-already-assigned": _arguments,
    "positional-only-parameter-as-kwarg": _arguments,
    "invalid-argument-type": python_types.argument_type,
    "unsupported-operator": python_types.operands,
    "missing-union-attribute": python_types.optional,
    "invalid-assignment": python_types.assigned,
    "no-matching-overload": python_types.no_overload,
    "invalid-raise": python_types.raised,
    "redundant-condition": python_types.always_true,
    "invalid-typed-dict-key": python_types.unknown_key,
    "index-out-of-bounds": python_types.past_tuple,
    "not-subscriptable": python_types.misuse,
    "invalid-await": python_types.misuse,
    "not-callable": python_types.misuse,
    "not-iterable": python_types.misuse,
    "invalid-context-manager": python_types.misuse,
    "abstract-class-instantiation": _abstract,
    "invalid-explicit-override": _override,
}
