"""What ty says of values that are used against their type."""

import re
import sys

from redline.analysis.ty import Diagnostic
from redline.checks.affected import altered_declarations
from redline.checks.names.faults import Fault, lacking, unless_sure
from redline.checks.names.python_code import catches
from redline.checks.names.python_imports import missing_name
from redline.checks.program import Program
from redline.findings import Message, Value
from redline.program import ir
from redline.program.facts import Variable
from redline.program.symbols import DeclaredType
from redline.program.types import NULLS, alternatives
from redline.program.walking import called_name, last_name, spelling, walk
from redline.regexes import lazy_regex

_SCALARS = ("str", "bytes", "int", "float", "bool")
_CONTAINERS = ("list", "tuple", "set", "frozenset", "dict", "defaultdict", "OrderedDict", "Counter", "deque")
_OTHERS = """
generator coroutine function map filter zip dict_keys dict_values dict_items super datetime date timedelta
Path Decimal UUID Match Pattern BytesIO StringIO TextIOWrapper BufferedReader bytearray
"""
_CLOSED = (*_SCALARS, *_CONTAINERS, *_OTHERS.split())
"""Types of the standard library that no subclass is expected to stand in for."""
_SELDOM_EXTENDED = lazy_regex(
    r"Logger|Future|Task|Queue|Event|R?Lock|Semaphore|Thread|\w+PoolExecutor|Popen|Process|CompletedProcess|socket"
    r"|AbstractEventLoop|ZipFile|TarFile|ArgumentParser|ConfigParser|ParseResult|Element|time|timezone"
)
_LEVELS = ("success", "trace", "verbose", "notice", "bind")
_ALIKE = {"bool": "int", "float": "int", "tuple": "list", "set": "list", "Path": "str"}
_OF_MODELS = lazy_regex(
    r"_sa_.*|model_(dump|validate|fields|copy|config|json|construct|rebuild|post|extra|computed|param)\w*"
)
_METACLASS = lazy_regex(r"metaclass=(?!(?:abc\.)?ABCMeta)")
_SETS_ANYTHING = lazy_regex(r"\bsetattr\((?:self|cls),|__dict__(?:\.update|\[| =)|extra\W+(?:Extra\.)?allow")
_PLAIN_MARKS = {"dataclass", "final", "total_ordering", "runtime_checkable", "unique", "deprecated"}
_NO_TABLES = {"object", "ABC", "Enum", "IntEnum", "StrEnum", "str", "int", "Generic", "BaseSettings"}
_COMMON_TYPES = ("Task", "Path", "Event", "Queue", "Logger", "Thread", "Process", "Message", "Match", "Node")
_PROTOCOLS = {
    "invalid-await": ("__await__",),
    "not-callable": ("__call__",),
    "not-iterable": ("__iter__", "__aiter__"),
    "not-subscriptable": ("__getitem__",),
    "invalid-context-manager": ("__enter__",),
}
_REMOVED_FROM_LIBRARY = lazy_regex(
    r"(ast|pkgutil|ssl|sqlite3|configparser|locale|unittest)\.|sys\.(frozen|\w+_(prefix|info|clear)|maxint|\w+encoding)|asyncio\..*(coroutine|atcher|Policy)"
)


def line_of(program: Program, found: Diagnostic) -> str:
    return "".join(program.index.text(found.path).split("\n")[found.line - 1 : found.line])


def nodes_at(program: Program, found: Diagnostic) -> list[ir.Node]:
    function = program.index.resolver.function_at(found.path, found.line)
    return [each for each in walk(function.function.body) if each.line == found.line] if function else []


def _simple(written: str) -> str:
    """The name of a type, if it is one type and is wholly known."""
    written = re.sub(r" & ~\w+|(?<=float)\*", "", written)
    if re.match(r"def \w+[(\[]|bound method ", written):
        return "function"
    if literal := re.fullmatch(r"Literal\[(?:(True|False)|-?\d+(?:, -?\d+)*)\]", written):
        return "bool" if literal[1] else "int"
    count = 1
    while count:
        written, count = re.subn(r"\[[^][]*\]", "", written)
    names = {"LiteralString": "str", "GeneratorType": "generator", "CoroutineType": "coroutine"}
    is_known = re.fullmatch(r"[\w.]+", written) and written not in (
        "Unknown",
        "Any",
        "object",
        "None",
        "Literal",
    )
    return names.get(last_name(written), last_name(written)) if is_known else ""


def _options(union: str) -> list[str]:
    return re.split(r" \| (?![^[]*\])", union)


def _is_optional(written: str) -> bool:
    options = _options(written)
    return len(options) == 2 and options[1] == "None" and bool(_simple(options[0]))


def _known(program: Program, written: str, found: Diagnostic) -> str:
    """As `_simple`, for a type whose members are all in sight."""
    name = _simple(written)
    if declared := class_named(program, name, found):
        return "" if is_rewritten(program, declared) else name
    if name == "HttpAnswer":
        return "Response"
    return name if name in _CLOSED or name.endswith(("Error", "Exception")) else ""


def _wrong_type(program: Program, found: Diagnostic, message: str, **values: Value) -> Fault | None:
    if catches(program.index.resolver, found.path, found.line, "TypeError"):
        return None
    return Fault("type", found.path, found.line, str(values.get("name", "")), Message.of(message, **values))


def attribute(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    index, text = program.index, program.index.text(found.path)
    if " has no " not in found.text or len(quoted) != 2:
        return None
    owner, name = quoted
    is_probed = re.search(rf"(?:has|get|set)attr\(.*['\"]{name}['\"]", text)
    if name[:2] == "__" or is_probed or catches(index.resolver, found.path, found.line, "AttributeError"):
        return None
    if found.text.startswith("Module"):
        if not index.resolver.python.module_path(owner, found.path):
            if name[0] == "_" or _REMOVED_FROM_LIBRARY.match(f"{owner}.{name}") or not is_standard(owner):
                return None
        elif missing_name(program, found, quoted) is None:
            return None
        message = Message.of(name=name, owner=owner, hint="")
        return Fault("member", found.path, found.line, name, message, unless_sure(not is_standard(owner)))
    declared = class_named(program, _simple(owner) or owner, found)
    if _is_column(program, found) or (declared and _OF_MODELS.fullmatch(name)):
        return None
    kind = "function" if found.text.startswith("Function") else _known(program, owner, found)
    if not kind and not declared and _is_unheard_of(program, found, _simple(owner), name):
        kind = _simple(owner)
    if not kind and len(options := _options(owner)) > 1:
        # No part of the union has it, so each is judged alone.
        faults = [attribute(program, found, [each, name]) for each in options if each != "None"]
        return faults[0] if all(faults) else None
    if kind not in (*_SCALARS, *_CONTAINERS) and _is_assigned_outside(program, found, name, declared):
        return None
    if declared is None:
        message = Message.of(name=name, owner=kind, hint="")
        return (
            Fault("member", found.path, found.line, name, message, "warning")
            if kind and name[0] != "_"
            else None
        )
    if _may_have(program, declared, name):
        return None
    is_sure = name in program.shared(altered_declarations) or found.text.startswith("Class")
    return lacking(index, found.path, found.line, declared, name, unless_sure(is_sure))


def _is_unheard_of(program: Program, found: Diagnostic, owner: str, name: str) -> bool:
    """A method of a standard class that the project does not add, as it may add a logger's levels."""
    if not _SELDOM_EXTENDED.fullmatch(owner) or program.index.declaring(owner, ("python",)):
        return False
    is_alone = program.index.mentioning(name) == [found.path] and not program.index.declaring(
        name, ("python",)
    )
    is_called = f".{name}(" in line_of(program, found)
    return is_alone and is_called and name not in _LEVELS


def _is_column(program: Program, found: Diagnostic) -> bool:
    """An ORM turns a class's attributes into columns, whatever their annotations say."""
    function = program.index.resolver.function_at(found.path, found.line)
    for owner in re.findall(r"\b([A-Z]\w*[a-z]\w*|cls|model)\.[a-z]\w*\b(?!\()", line_of(program, found)):
        if owner == "model":
            is_class = function and re.search(r"\.model\.|\bmodel: *[tT]ype", program.index.text(found.path))
            if is_class:
                return True
        elif (
            declared := function and function.owner if owner == "cls" else class_named(program, owner, found)
        ):
            lineage = program.index.resolver.lineage(declared)
            parents = {last_name(parent.name) for each in lineage for parent in each.declaration.supertypes}
            if parents - {each.name for each in lineage} - _NO_TABLES or is_rewritten(program, declared):
                return True
    return False


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def class_named(program: Program, written: str, found: Diagnostic) -> DeclaredType | None:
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


def is_rewritten(program: Program, declared: DeclaredType) -> bool:
    """Whether a decorator or a metaclass that ty cannot see may add to it."""
    for each in program.index.resolver.lineage(declared):
        marks = {last_name(mark.name) for mark in each.declaration.annotations}
        if marks - _PLAIN_MARKS or _METACLASS.search(source_of(program, each)):
            return True
    return False


def _may_have(program: Program, declared: DeclaredType, name: str) -> bool:
    """A subclass may supply it, or the class that a mixin is mixed into."""
    resolver = program.index.resolver
    if "Mixin" in declared.name or is_rewritten(program, declared) or resolver.python.member(declared, name):
        return True
    if any(_SETS_ANYTHING.search(source_of(program, each)) for each in resolver.lineage(declared)):
        return True
    subtypes = resolver.subtypes(declared)
    return any(
        len(each.declaration.supertypes) > 1 or resolver.python.member(each, name) for each in subtypes
    )


def source_of(program: Program, declared: DeclaredType) -> str:
    lines = program.index.text(declared.path).split("\n")
    return "\n".join(lines[declared.declaration.line - 1 : declared.declaration.end_line])


def _is_assigned_outside(program: Program, found: Diagnostic, name: str, owner: DeclaredType | None) -> bool:
    """In this file, or in one that knows the class."""
    # Each starts with a fixed text, and is then searched for far sooner than both at once.
    ways = (rf"\.{name}(?<!self\.{name})\b[^=\n(.\[]*(?<![=!<>])=(?!=)", rf"setattr\(.*['\"]{name}['\"]")
    paths = program.index.mentioning(name, *([owner.name] if owner else ()), languages=("python",))
    return any(re.search(way, program.index.text(path)) for path in (found.path, *paths) for way in ways)


def optional(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """A member of a value whose declaration allows None, in a function that never asks."""
    if len(quoted) != 3 or quoted[1] != "None" or re.search(r"Unknown(?![],])|Any(?![],])", quoted[2]):
        return None
    uses = [each for each in nodes_at(program, found) if type(each) is ir.Member and each.name == quoted[0]]
    if len(uses) == 1 and all("~AlwaysTruthy" in each for each in _options(quoted[2]) if each != "None"):
        return _wrong_type(program, found, "falsy", name=spelling(uses[0].owner))
    return _unasked(program, found, [each.owner for each in uses])


def _unasked(program: Program, found: Diagnostic, values: list[ir.Expression]) -> Fault | None:
    resolver = program.index.resolver
    function = resolver.function_at(found.path, found.line)
    if function is None or len(values) != 1 or _is_column(program, found):
        return None
    scope, [value] = resolver.scope(function), values
    # Variables and results are for `null-dereference`, and an object mostly sets its own fields early.
    read = scope.only_value(value)
    if type(read) is not ir.Member or spelling(read.owner) in ("self", "cls", "super()"):
        return None
    holders: list[ir.If | ir.While | ir.Conditional] = [*scope.nodes(ir.If), *scope.nodes(ir.Conditional)]
    holders += scope.nodes(ir.While)
    tests = [each.test for each in holders] + [
        each for each in scope.nodes(ir.Operation) if each.operator in ("&&", "||")
    ]
    asked = {spelling(each) for each in walk(tests) if type(scope.parents.get(each)) is not ir.Member}
    asked |= {
        spelling(each.target)
        for each in scope.nodes(ir.Assign)
        if each.value is not read and each.line <= found.line
    }
    if {spelling(value), spelling(read)} & asked or catches(
        resolver, found.path, found.line, "AttributeError"
    ):
        return None
    return _wrong_type(program, found, "optional", name=spelling(read))


def argument_type(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    if len(quoted) != 3 or not found.text.startswith("Argument to") or "**" in line_of(program, found):
        return None
    if quoted[0] == "len" and _is_optional(quoted[2]):
        calls = [
            each for each in nodes_at(program, found) if type(each) is ir.Call and called_name(each) == "len"
        ]
        return _unasked(program, found, [given for each in calls for given in each.arguments])
    name, given = last_name(re.sub(r"\.__(init|new)__$", "", quoted[0])), _known(program, quoted[2], found)
    wanted = [_simple(each) for each in _options(quoted[1]) if each != "None"]
    owner = quoted[0].partition(".")[0]
    if not given or not all(wanted) or name.startswith("__") or _is_column(program, found):
        return None
    if program.index.declaring(owner, ("python",)):
        # Nothing enforces an annotation, so only a value of quite another kind counts.
        classes = filter(None, (class_named(program, each, found) for each in wanted))
        kinds = [_ALIKE.get(each, each) for each in wanted]
        kinds += [parent.name for each in classes for parent in each.declaration.supertypes]
        is_wrong = (
            all(_known(program, each, found) for each in wanted) and _ALIKE.get(given, given) not in kinds
        )
    else:
        # What a container holds is only guessed from its first items.
        is_wrong = owner not in _CONTAINERS and given not in wanted
        is_wrong = is_wrong and ("[" not in quoted[2] or "[" not in quoted[1] or given == "function")
    return _wrong_type(program, found, "", name=name, wanted=quoted[1], given=given) if is_wrong else None


def misuse(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    written = quoted[0] if quoted else ""
    if _is_optional(written) and found.rule in ("invalid-await", "not-callable") and "(" not in written:
        written = _options(written)[0]
    given, declared = _known(program, written, found), class_named(program, _simple(written), found)
    if "may not" in found.text or (
        declared and any(_may_have(program, declared, each) for each in _PROTOCOLS[found.rule])
    ):
        return None
    if written.startswith("<module") or (written == "None" and found.rule == "invalid-await"):
        given = written.strip("<").split()[0]
    # For these, ty names a member of a union as if it were the whole type.
    elif found.rule in ("not-callable", "not-subscriptable") and not _is_one_type(program, found):
        return None
    return _wrong_type(program, found, found.rule, given=given) if given else None


def _is_one_type(program: Program, found: Diagnostic) -> bool:
    """Whether what the line calls or subscripts has one source, which is no entry of a container."""
    function = program.index.resolver.function_at(found.path, found.line)
    if function is None:
        return False
    scope, kind = (
        program.index.resolver.scope(function),
        "callee" if found.rule == "not-callable" else "owner",
    )
    steps = [
        each
        for each in nodes_at(program, found)
        if type(each) is (ir.Call if kind == "callee" else ir.Subscript)
    ]
    for value in (scope.only_value(getattr(each, kind)) for each in steps):
        local = scope.local(value) if type(value) is ir.Name else None
        written = scope.inferred_type(value)
        kinds = [each for each in alternatives(written) if each.name not in NULLS] if written else []
        is_entry = type(value) is ir.Subscript or spelling(getattr(value, "callee", None)).endswith(".get")
        if is_entry or (local and (type(local) is ir.Declare or scope.values_of(local))) or len(kinds) > 1:
            return False
    return True


def operands(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    if sum(sides := [_is_optional(each) for each in quoted[1:]]) == 1 and len(sides) == 2:
        pairs = [
            each.operands
            for each in nodes_at(program, found)
            if type(each) is ir.Operation and each.operator == quoted[0]
        ]
        return _unasked(program, found, [each[sides.index(True)] for each in pairs if len(each) == 2])
    kinds = [_known(program, each, found) for each in quoted[1:]]
    is_guessed = len({*kinds}) == 1 and kinds[0] in _CONTAINERS and quoted[0].endswith("=")
    if len(kinds) != 2 or not all(kinds) or is_guessed or _is_column(program, found):
        return None
    return _wrong_type(program, found, found.rule, operator=quoted[0], left=kinds[0], right=kinds[1])


def past_tuple(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """Only of a tuple that is written out or returned: an empty one is mostly a default."""
    place = re.fullmatch(r"Index (-?\d+) is out of bounds for tuple .* length ([2-9])", found.text)
    if place is None or catches(program.index.resolver, found.path, found.line, "IndexError"):
        return None
    return _wrong_type(program, found, "past-tuple", index=place[1], count=place[2])


def assigned(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    if found.text.startswith("Cannot assign to a subscript on"):
        given = _simple(quoted[0])
        is_fixed = given in ("tuple", "str") and not re.search(r"\]\[[^=]*=", line_of(program, found))
        return _wrong_type(program, found, "immutable", given=given) if is_fixed else None
    if found.text.startswith("Cannot assign to read-only property") and class_named(
        program, quoted[1], found
    ):
        return _wrong_type(program, found, "read-only", name=quoted[0], given=quoted[1])
    method = re.match(
        r"Object of type `(?:bound method .*?\.|def )(\w+)\(.* is not assignable to", found.text
    )
    if method and all(_known(program, each, found) for each in _options(quoted[-1]) if each != "None"):
        return _wrong_type(program, found, "stored-uncalled", name=method[1])
    calls = [each for each in nodes_at(program, found) if type(each) is ir.Call]
    if "values to unpack" not in found.text or not calls:
        return None
    return _wrong_type(program, found, "results", name=called_name(calls[0]))


def no_overload(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """Where every argument is a literal or has no type, so that no guess of ty's is to blame."""
    function, name = program.index.resolver.function_at(found.path, found.line), last_name(quoted[0])
    calls = [each for each in nodes_at(program, found) if type(each) is ir.Call and called_name(each) == name]
    if function is None or len(calls) != 1:
        return None
    if quoted[0].partition(".")[0] in _CONTAINERS:
        is_named = name in ("get", "pop", "setdefault") and calls[0].keywords
        return _wrong_type(program, found, "overload", name=name) if is_named else None
    scope = program.index.resolver.scope(function)
    for given in (*calls[0].arguments, *(each.value for each in calls[0].keywords)):
        local = scope.local(given) if type(given) is ir.Name else None
        is_untyped = type(local) is Variable and not (local.type or scope.values_of(local))
        is_literal = isinstance(given, ir.Constant | ir.Lambda) or name == "gather"
        if not is_literal and not (is_untyped and not scope.nodes(ir.If)):
            return None
    return _wrong_type(program, found, "overload", name=name)


def raised(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    given = quoted[0] if quoted[:1] == ["NotImplemented"] else _known(program, "".join(quoted[:1]), found)
    return _wrong_type(program, found, "raised", given=given) if given else None


def always_true(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    is_uncalled = "Did you mean to call" in found.text
    if is_uncalled or ("always truthy" in found.text and _simple("".join(quoted[:1])) == "generator"):
        return _wrong_type(
            program, found, "uncalled" if is_uncalled else "generator", name=last_name(quoted[0])
        )
    return None


def unknown_key(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    key = re.match(r'Unknown key "(\w+)" for TypedDict `(\w+)`(?! \()', found.text)
    if key is None or not re.search(rf"""\[['"]{key[1]}['"]\](?! *=[^=])""", line_of(program, found)):
        return None
    is_stored = re.search(rf"""{key[1]}['"](?:\] *=[^=]|:| in )""", program.index.text(found.path))
    message = Message.of(name=key[1], owner=key[2], hint="")
    return None if is_stored else Fault("member", found.path, found.line, key[1], message, "warning")
