"""The project's declarations by name, and the questions about them that summaries depend on.

A routine, a class or a variable is named by a string that is the same in every run and on both sides of a
change. Each question and its answer are plain data, so that a stored summary can be checked against them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from msgspec.structs import replace

from redline.analysis.taint.layout import Layout
from redline.analysis.taint.library import Library
from redline.program import ir
from redline.program.facts import MODULE_CODE, Function
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import last_name, walk
from redline.text import split_lines

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Asked = tuple[str, tuple[str | int | ir.TypeName, ...]]

QUERIES: dict[str, Callable[..., Any]] = {}
_INITIALISER = "="
_LONG_LITERAL = 20_000


def query(
    function: Callable[Concatenate[Project, Arguments], Answer],
) -> Callable[Concatenate[Project, Arguments], Answer]:
    """Remembers the answers of a function, and notes each question for the summary that is being made."""
    name = function.__name__

    @wraps(function)
    def ask(project: Project, *arguments: Any) -> Any:
        key, asked = (name, arguments), project.asked
        if key not in project.answers:
            project.asked = {}
            try:
                project.answers[key] = cast(Any, function)(project, *arguments)
            finally:
                project.asked = asked
        asked[key] = None
        return project.answers[key]

    QUERIES[name] = ask
    return cast(Any, ask)  # type: ignore[no-any-return]


def path_of(name: str) -> str:
    return name.partition("\0")[0]


def label_of(routine: str) -> str:
    """Empty for what is no routine or variable, such as a static that is stored under an unknown key."""
    return routine.partition("\0")[2].partition("\0")[0]


def called_name(routine: str) -> str:
    """The name in a call of it."""
    owner, _, name = label_of(routine).rpartition(".")
    return owner if name == "__init__" else name.removeprefix("new ")


def function_of(routine: str) -> str:
    """The function or initialiser that a lambda is in."""
    return routine if routine.count("\0") < 3 else routine.rpartition("\0")[0]


def class_name(declared: DeclaredType) -> str:
    return f"{declared.path}\0{declared.declaration.name}"


def variable_name(declared: DeclaredVariable) -> str:
    """Also the name of its initialiser."""
    owner = f"{declared.owner.declaration.name}." if declared.owner else ""
    return f"{declared.path}\0{owner}{declared.variable.name}\0{_INITIALISER}"


def place_name(path: str, label: str) -> str:
    """Stands for a routine where there is none, as in a template. Its lines count from the file's start."""
    return f"{path}\0{label}\0"


def home_of(function: DeclaredFunction) -> str:
    """Where names mean what they mean in `function`: its class, or else its file."""
    return class_name(function.owner) if function.owner else f"{function.path}\0"


class Project:
    def __init__(self, index: Index, library: Library, languages: tuple[str, ...]) -> None:
        self.index = index
        self.resolver = index.resolver
        self.library = library
        self.languages = languages
        self.answers: dict[Asked, Any] = {}
        self.asked: dict[Any, Any] = {}
        """What the summary that is being made has used so far, in order."""
        self.edited: set[str] = set()
        """The routines whose code the change under review alters."""
        self._names: dict[DeclaredFunction, str] = {}
        self._functions: dict[str, DeclaredFunction] = {}
        self._variables: dict[str, dict[str, DeclaredVariable]] = {}
        self._named_files: set[str] = set()
        self._layouts: dict[DeclaredFunction, Layout] = {}
        self._lines: dict[str, list[str]] = {}

    def name_of(self, function: DeclaredFunction) -> str:
        if function.outer is not None:
            outer = self.code(function_of(self.name_of(function.outer)))[0]
            lambdas = self.layout(outer).lambdas
            return self.lambda_name(
                outer,
                next(
                    each
                    for each in lambdas
                    if each.body is function.function.body and each.line == function.function.line
                ),
            )
        self._name_functions(function.path)
        return self._names[function]

    def function(self, routine: str) -> DeclaredFunction | None:
        """None if this side of a change does not have it."""
        name = function_of(routine)
        if name not in self._functions:
            self._name_functions(path_of(name))
            if variable := self.variables_in(path_of(name)).get(name):
                self._functions[name] = _initialiser(variable)
                self._names[self._functions[name]] = name
        return self._functions.get(name)

    def code(self, routine: str) -> tuple[DeclaredFunction, ir.Lambda | None]:
        function = self.function(routine)
        if function is None:
            raise LookupError(routine)
        is_lambda = routine.count("\0") == 3
        return function, self.layout(function).lambdas[
            int(routine.rpartition("\0")[2])
        ] if is_lambda else None

    def lambda_name(self, function: DeclaredFunction, inner: ir.Lambda) -> str:
        return f"{self.name_of(function)}\0{self.layout(function).numbers[inner]}"

    def declared_class(self, name: str) -> DeclaredType:
        path, _, dotted = name.partition("\0")
        return self.resolver.file(path).types[dotted]

    def variable(self, name: str) -> DeclaredVariable:
        return self.variables_in(path_of(name))[name]

    def variables_in(self, path: str) -> dict[str, DeclaredVariable]:
        if path not in self._variables:
            file = self.resolver.file(path)
            declared = [DeclaredVariable(path, each) for each in file.facts.variables]
            for owner in file.types.values():
                declared += [DeclaredVariable(path, field, owner) for field in owner.declaration.fields]
            self._variables[path] = {}
            for each in declared:
                self._variables[path].setdefault(variable_name(each), each)
        return self._variables[path]

    def layout(self, function: DeclaredFunction) -> Layout:
        if function not in self._layouts:
            self._layouts[function] = Layout(self.resolver.scope(function))
        return self._layouts[function]

    def scope_at(self, home: str) -> Scope:
        """For the names outside any function."""
        if home not in self._functions:
            owner = self.declared_class(home) if not home.endswith("\0") else None
            empty = Function(name="", line=1, start_line=1, end_line=1)
            self._functions[home] = DeclaredFunction(path_of(home), empty, owner)
        return self.resolver.scope(self._functions[home])

    def line_of(self, routine: str, line: int) -> int:
        """The line of the file, from one that counts from a routine's start."""
        function = self.function(routine)
        return line + (function.function.start_line if function else 0)

    def text_of(self, declared: DeclaredFunction) -> str:
        if declared.path not in self._lines:
            self._lines[declared.path] = split_lines(self.index.text(declared.path))
        function = declared.function
        return "\n".join(self._lines[declared.path][function.start_line - 1 : function.end_line])

    def files_with(self, *words: str) -> list[str]:
        """The production files that mention all of these."""
        paths = self.index.mentioning(*words, languages=self.languages)
        return [path for path in paths if not self.index.is_test(path)]

    def _name_functions(self, path: str) -> None:
        if path not in self._named_files:
            self._named_files.add(path)
            counts: Counter[str] = Counter()
            for function in self.resolver.functions_in(path):
                name = f"{path}\0{function.label}\0{counts[function.label]}"
                counts[function.label] += 1
                self._names[function], self._functions[name] = name, _without_tables(function)
                self._names[self._functions[name]] = name


def is_table(value: ir.Expression | None) -> bool:
    """Whether it is a long literal of nothing but constants, such as generated data."""
    is_long = value is not None and value.end - value.start > _LONG_LITERAL
    return is_long and all(
        isinstance(node, ir.Constant | ir.Record | ir.Items | ir.Cast | ir.Operation) for node in walk(value)
    )


def _without_tables(declared: DeclaredFunction) -> DeclaredFunction:
    body = declared.function.body or () if declared.name == MODULE_CODE else ()
    kept = tuple([each for each in body if not (isinstance(each, ir.Declare) and is_table(each.value))])
    return (
        declared
        if len(kept) == len(body)
        else replace(declared, function=replace(declared.function, body=kept))
    )


def _initialiser(declared: DeclaredVariable) -> DeclaredFunction:
    """A function that returns what the variable starts with."""
    variable, owner = declared.variable, declared.owner
    value = (
        ir.Items(variable.line, (ir.Constant(variable.line, ""), ir.Constant(variable.line, " ")))
        if is_table(variable.value)
        else variable.value
    )
    function = Function(
        name=variable.name,
        owner=last_name(owner.declaration.name) if owner else None,
        line=variable.line,
        start_line=variable.line,
        end_line=max([variable.line, *(node.line for node in walk(value))]),
        modifiers=("initialiser",),
        body=(ir.Jump(variable.line, "return", value),),
    )
    return DeclaredFunction(declared.path, function, owner)
