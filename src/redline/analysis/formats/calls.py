"""Which calls fill a template: those of libraries, and those of functions that hand theirs on."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.formats.placeholders import Style
from redline.analysis.formats.templates import Template, templates_of
from redline.data_files import read_beside
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, receiver_of, spelling, walk
from redline.regexes import lazy_regex

_EXCEPTION_TYPE = lazy_regex(r".*(Exception|Error|Throwable)")
_EXCEPTION_NAME = lazy_regex(r"(?i)(.*\.)?(e\d?|\w?ex?|t|th|\w*(exception|throwable|cause|error|err))(\(\))?")


class Formatter(Struct, frozen=True, forbid_unknown_fields=True):
    style: Style
    owners: str = ""
    methods: str = ""
    template: int = 0
    values: int | None = None
    """The position of the first value, unless it follows the template."""
    accessor: str = ""
    """The argument is an object, such as an error code, and this member of it gives the template."""
    takes_exception: bool = False
    """A last value that is an exception fills no placeholder."""
    needs_values: bool = False
    """Without values the text is taken as it is."""
    wraps: bool = True
    """It may know `%w`."""


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    conventional: str
    printing: str
    pairs: dict[str, int]
    rejected: dict[str, dict[str, str]]
    formatters: tuple[Formatter, ...]


class Filling(Struct, frozen=True):
    """A call that fills a template which is known, at least in part."""

    node: ir.Call | ir.New | ir.Operation
    formatter: Formatter
    templates: list[Template]
    """Several when it depends on the language of the user."""
    values: tuple[ir.Expression, ...]
    keywords: tuple[ir.Keyword, ...] = ()

    def has_exception(self, scope: Scope) -> bool:
        """Whether the logger takes the last value for a stack trace."""
        if not (self.formatter.takes_exception and self.values):
            return False
        kind = scope.type_of(self.values[-1])
        # The supertypes of a library's class are not known.
        is_opaque = kind is None or (
            not scope.resolver.definition(kind) and "." in kind.name and not kind.name.startswith("java.")
        )
        if is_opaque and _EXCEPTION_NAME.fullmatch(spelling(self.values[-1])):
            return True
        if kind is None:
            return False
        kinds = (kind, *kind.arguments * (kind.name == "|"), *scope.resolver.supertypes(kind))
        return any(_EXCEPTION_TYPE.fullmatch(each.name) for each in kinds)


@cache
def knowledge() -> Knowledge:
    return read_beside(__file__, Knowledge, "formatters.toml")


@cache
def _by_method() -> dict[str, list[Formatter]]:
    found: dict[str, list[Formatter]] = {}
    for formatter in knowledge().formatters:
        for method in formatter.methods.split():
            found.setdefault(method, []).append(formatter)
    return found


class Formats:
    def __init__(self, index: Index) -> None:
        self._resolver = index.resolver
        self._wrappers: Summaries[DeclaredFunction, Formatter | None] = Summaries(
            self._summarise, None, lambda known, new: known or new
        )
        self._fillings: dict[Scope, list[Filling]] = {}

    def fillings(self, scope: Scope) -> list[Filling]:
        if scope not in self._fillings:
            self._fillings[scope] = [each for each in self._find(scope) if each.templates]
        return self._fillings[scope]

    def _find(self, scope: Scope) -> Iterator[Filling]:
        calls: list[ir.Call | ir.New] = [*scope.nodes(ir.Call), *scope.nodes(ir.New)]
        for call in calls:
            if _may_format(call) and (formatter := self._formatter(scope, call)):
                template, values = _split(formatter, call)
                keywords = call.keywords if isinstance(call, ir.Call) else ()
                if len(values) == 1 and isinstance(values[0], ir.Items) and scope.semantics.has_overloads:
                    values = values[0].items
                if template:
                    templates = templates_of(scope, template, formatter.accessor)
                    yield Filling(call, formatter, templates, values, keywords)
        for operation in scope.nodes(ir.Operation) if scope.semantics.overloads_operators else ():
            if operation.operator == "%":
                template, given = operation.operands[0], operation.operands[1]
                values = given.items if isinstance(given, ir.Items) and given.kind == "tuple" else (given,)
                yield Filling(operation, Formatter("percent"), templates_of(scope, template), values)

    def _formatter(self, scope: Scope, call: ir.Call | ir.New) -> Formatter | None:
        if targets := scope.declared_targets(call):
            return self._wrappers.get(targets[0])
        if isinstance(call, ir.New):
            is_exception = call.type.name.endswith(("Exception", "Error"))
            return Formatter("plain") if is_exception and not scope.resolve(call.type).declared else None
        name = called_name(call)
        if name in _by_method():
            owner = (scope.library_name(call) or "?.").rpartition(".")[0]
            for formatter in _by_method()[name]:
                if re.fullmatch(formatter.owners, owner):
                    return formatter
        is_conventional = scope.semantics.error_type and name in knowledge().conventional.split()
        return Formatter("go") if is_conventional else None

    def _summarise(self, declared: DeclaredFunction) -> Formatter | None:
        scope = self._resolver.scope(declared)
        parameters = parameters_for(scope.semantics, declared)
        rest = next((at for at, each in enumerate(parameters) if "variadic" in each.modifiers), None)
        if rest is None:
            return self._as_its_overload(declared)
        for call in (*scope.nodes(ir.Call), *scope.nodes(ir.New)):
            assert isinstance(call, ir.Call | ir.New)
            if call.arguments and _is_parameter(scope, call.arguments[-1], parameters[rest]):
                formatter = self._formatter(scope, call)
                template, values = _split(formatter, call) if formatter else (None, ())
                if (
                    formatter
                    and template
                    and len(values) == 1
                    and formatter.style != "plain"
                    and (found := _passed_on(scope, template, parameters[:rest]))
                ):
                    accessor = found[1] or formatter.accessor
                    return replace(formatter, template=found[0], values=rest, accessor=accessor)
        return _by_shape(scope, parameters, rest)

    def _as_its_overload(self, declared: DeclaredFunction) -> Formatter | None:
        """`fail(code)` beside `fail(code, values...)` is that one without values."""
        types = [each.type for each in declared.function.parameters]
        for other in self._resolver.file(declared.path).methods[declared.owner].get(declared.name, ()):
            *first, last = other.function.parameters or (None,)
            if last and "variadic" in last.modifiers and [each.type for each in first] == types:
                return self._wrappers.get(other)
        return None


def _may_format(call: ir.Call | ir.New) -> bool:
    """By its look alone, since resolving every call would cost too much."""
    name = called_name(call) if isinstance(call, ir.Call) else ""
    if name in _by_method():
        return True
    for argument in call.arguments:
        if type(argument) is ir.Constant:
            text = argument.value
            if type(text) is str and (
                "{" in text or "%" in text or (" " in text and len(call.arguments) > 1)
            ):
                return True
        elif isinstance(argument, ir.Name | ir.Member) and argument.name.isupper():
            return not name.startswith(("set", "get", "put", "equals"))
    return name.endswith("f") and bool(call.arguments)


def _split(
    formatter: Formatter, call: ir.Call | ir.New
) -> tuple[ir.Expression | None, tuple[ir.Expression, ...]]:
    """The template and the values."""
    position = formatter.template
    values = call.arguments[position + 1 if formatter.values is None else formatter.values :]
    if position < 0:
        return receiver_of(call) if isinstance(call, ir.Call) else None, values
    return next(iter(call.arguments[position:]), None), values


def _is_parameter(scope: Scope, value: ir.Expression, parameter: Variable) -> bool:
    if isinstance(value, ir.Operation) and value.operator == "..." and value.operands:
        value = value.operands[0]
    is_named = isinstance(value, ir.Name) and scope.local(value) is parameter
    return is_named and not scope.values_of(parameter)


def _passed_on(
    scope: Scope, template: ir.Expression, parameters: tuple[Variable, ...]
) -> tuple[int, str] | None:
    """The parameter that a template is, or is a member of."""
    match template := scope.only_value(template):
        case ir.Call(callee=ir.Member(name="getOrDefault"), arguments=(_, default)):
            return _passed_on(scope, default, parameters)
        case ir.Operation(operator="+", operands=parts):
            varying = [each for each in parts if not re.fullmatch(r"[^%{]+", str(scope.constant(each) or ""))]
            return _passed_on(scope, varying[0], parameters) if len(varying) == 1 else None
        case (
            ir.Call(callee=ir.Member(owner=owner, name=name), arguments=())
            | ir.Member(owner=owner, name=name)
        ):
            template, accessor = owner, name
        case _:
            accessor = ""
    positions = (at for at, each in enumerate(parameters) if _is_parameter(scope, template, each))
    return next(((at, accessor) for at in positions), None)


def _by_shape(scope: Scope, parameters: tuple[Variable, ...], rest: int) -> Formatter | None:
    """For a function that fills the template by hand, and for Go's conventions."""
    name, written = scope.function.name, parameters[rest - 1].type if rest else None
    has_template = written is not None and written.name.lower() == "string"
    if scope.semantics.error_type:
        if has_template and name.endswith("f"):
            return Formatter("go", template=rest - 1)
        is_printing = not rest and name in knowledge().printing.split()
        return Formatter("plain", needs_values=True) if is_printing else None
    for call in scope.nodes(ir.Call) if has_template else ():
        is_search = (
            called_name(call) == "indexOf" and call.arguments and scope.constant(call.arguments[0]) == "{}"
        )
        if is_search and any(
            isinstance(each, ir.Name) and scope.local(each) is parameters[rest - 1]
            for each in walk(call.callee)
        ):
            return Formatter("braces", template=rest - 1)
    return None
