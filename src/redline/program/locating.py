"""From a stretch of a file's text to the element of the program that it spells."""

import re
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from redline.program import ir
from redline.program.elements import Body, Declaration, Element, as_declaration, name_of
from redline.program.facts import MODULE_CODE, Annotation, Function, Variable
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, enclosing
from redline.program.walking import last_name, referenced_call
from redline.regexes import lazy_regex

_INITIALISERS = "<initialisers>"
_TYPE = lazy_regex(
    r"[*&]?((?:[^\W\d]|\$)[\w$]*+(?:\.[\w$]++)*+)(?:\s*+<.*>|\[.+?\])?((?:\s*+\[\])*+)", re.DOTALL
)


class Stretch(Struct, frozen=True):
    start: int
    end: int
    """In bytes of UTF-8, as a node's."""
    line: int
    text: str
    is_type: bool = False
    is_parameter: bool = False
    """The grammar tells these two. A parameter may share its name and line with its function."""


class _SpelledBody(Body):
    @cached_property
    def by_end(self) -> dict[int, list[ir.Node]]:
        """Outer nodes come first."""
        nodes: dict[int, list[ir.Node]] = defaultdict(list)
        for node in self.nodes:
            nodes[node.end].append(node)
        return nodes

    @cached_property
    def declares(self) -> dict[tuple[str, int], ir.Declare]:
        return {(node.name, node.line): node for node in self.nodes if isinstance(node, ir.Declare)}


class Locator:
    """The elements of one file. Only the functions around what is asked for are walked."""

    def __init__(self, resolver: Resolver, path: str) -> None:
        self._resolver = resolver
        self._path = path
        self._file = resolver.file(path)
        self._bodies: dict[DeclaredFunction, _SpelledBody] = {}
        self._initialisers: dict[DeclaredType | None, DeclaredFunction] = {}

    def element(self, stretch: Stretch) -> Element:
        """One of which nothing is known, if the program has no node for the stretch."""
        bodies = self._bodies_at(stretch.line)
        if not stretch.is_type:
            for body in bodies:
                if element := self._spelled(body, stretch):
                    return element
        if element := self._declared(bodies, stretch):
            return element
        written = _TYPE.fullmatch(stretch.text)
        # The name of an annotation or in an import is a type too, though the grammar does not say so.
        if written and (stretch.is_type or last_name(written[1])[:1].isupper()):
            name = ir.TypeName(written[1])
            name = ir.TypeName("[]", (name,)) if written[2] else name
            resolved = (bodies[0].scope if bodies else self.scope_in(None)).resolve(name)
            if not resolved.is_variable and resolved.name != "var":
                return Element(self._resolver, self._path).typing(resolved)
        return Element(self._resolver, self._path)

    def around(self, stretch: Stretch) -> Element | None:
        """The smallest node that holds the stretch."""
        holding = [
            (node.end - node.start, -position, node, body)
            for body in self._bodies_at(stretch.line)
            for position, node in enumerate(body.nodes)
            if node.start <= stretch.start and stretch.end <= node.end
        ]
        if not holding:
            return None
        *_, node, body = min(holding, key=lambda entry: entry[:2])
        return Element(self._resolver, self._path, body).beside(node)

    def enclosing(self, element: Element, stretch: Stretch) -> list[DeclaredFunction | DeclaredType]:
        """The function that it is or lies in, if any, and then its classes from the inside out."""
        own = element.declaration if element.written_type is None else None
        if isinstance(own, DeclaredType):
            return [*enclosing(own)]
        if isinstance(own, DeclaredVariable) and own.owner:
            return [*enclosing(own.owner)]
        function = own if isinstance(own, DeclaredFunction) else None
        if function is None:
            body = element.body or (self.around(stretch) or element).body
            function = body.scope.function if body else self._file.function_at(stretch.line)
        if function and function.name not in (MODULE_CODE, _INITIALISERS):
            return [function, *enclosing(function.owner)]
        return [*enclosing(function.owner if function and function.owner else self._type_at(stretch.line))]

    def _spelled(self, body: _SpelledBody, stretch: Stretch) -> Element | None:
        here = Element(self._resolver, self._path, body)
        ending = body.by_end.get(stretch.end, ())
        exact = [node for node in ending if node.start == stretch.start]
        node = next((each for each in exact if isinstance(each, ir.Expression)), exact[0] if exact else None)
        if node is None:
            for each in ending:
                reference = referenced_call(each)
                member = reference.callee if reference else each
                if isinstance(member, ir.Member) and member.name == stretch.text:
                    if reference:
                        return Element(self._resolver, self._path, body, member, reference)
                    node = member
        if node is None:
            return None
        parent = body.scope.parents.get(node)
        if isinstance(parent, ir.Call) and parent.callee is node and isinstance(node, ir.Name | ir.Member):
            return Element(self._resolver, self._path, body, node, parent)
        return here.beside(node.value if isinstance(node, ir.Evaluate) else node)

    def _declared(self, bodies: list[_SpelledBody], stretch: Stretch) -> Element | None:
        key = (stretch.text, stretch.line)
        declaration = None if stretch.is_parameter else self._declarations.get(key)
        if declaration and (not stretch.is_type or isinstance(declaration, DeclaredType)):
            return Element(self._resolver, self._path, declaration=declaration)
        for body in () if stretch.is_type else bodies:
            parameters = (
                each for each in body.scope.function.function.parameters if (each.name, each.line) == key
            )
            node = body.declares.get(key)
            if local := next(parameters, node):
                declared = as_declaration(self._path, local)
                return Element(
                    self._resolver, self._path, body, node if local is node else None, None, declared
                )
        return None

    @cached_property
    def _declarations(self) -> dict[tuple[str, int], Declaration]:
        """By name and line."""
        found: dict[tuple[str, int], Declaration] = {}
        for owner in (None, *self._file.types.values()):
            for variable in self._variables(owner):
                found[variable.name, variable.line] = DeclaredVariable(self._path, variable, owner)
        for function in self._file.functions:
            for name in (function.called_as, function.name):
                found[name, function.function.line] = function
        for declared in self._file.types.values():
            found[name_of(declared), declared.declaration.line] = declared
        return found

    def _variables(self, owner: DeclaredType | None) -> tuple[Variable, ...]:
        return owner.declaration.fields if owner else self._file.facts.variables

    def _type_at(self, line: int) -> DeclaredType | None:
        around = [
            each
            for each in self._file.types.values()
            if each.declaration.start_line <= line <= each.declaration.end_line
        ]
        return max(around, key=lambda each: len(enclosing(each)), default=None)

    def _bodies_at(self, line: int) -> list[_SpelledBody]:
        """The innermost first. Several functions may share a line."""
        inner, owner = self._file.function_at(line), self._type_at(line)
        near = [
            *self._by_outer_line.get(line, ()),
            inner,
            *self._file.methods.get(None, {}).get(MODULE_CODE, ()),
        ]
        functions = [*dict.fromkeys(filter(None, near)), *map(self._initialiser, (*enclosing(owner), None))]
        functions.sort(key=lambda each: each.name in (MODULE_CODE, _INITIALISERS))
        for function in functions:
            if function not in self._bodies:
                self._bodies[function] = _SpelledBody(self._resolver.scope(function))
        return [self._bodies[function] for function in functions]

    @cached_property
    def _by_outer_line(self) -> dict[int, list[DeclaredFunction]]:
        """By their first and their last line."""
        functions: dict[int, list[DeclaredFunction]] = defaultdict(list)
        for each in self._file.functions:
            for line in {each.function.start_line, each.function.end_line}:
                functions[line].append(each)
        return functions

    def scope_in(self, owner: DeclaredType | None) -> Scope:
        """That of the code outside any function's body."""
        return self._resolver.scope(self._initialiser(owner))

    def _initialiser(self, owner: DeclaredType | None) -> DeclaredFunction:
        """The code of a class that is in no body, as a function: first values, defaults and annotations."""
        if owner not in self._initialisers:
            methods = [each.function for each in self._file.functions_of(owner)]
            variables = [*self._variables(owner), *(each for one in methods for each in one.parameters)]
            annotations: list[Annotation] = [*owner.declaration.annotations] if owner else []
            annotations += [each for part in methods for each in part.annotations]
            annotations += [each for part in variables for each in part.annotations]
            values = [each.value for each in variables if each.value]
            values += [value for each in annotations for value in each.arguments.values()]
            line = owner.declaration.line if owner else 1
            function = Function(
                name=_INITIALISERS,
                owner=owner.declaration.name if owner else None,
                line=line,
                start_line=line,
                end_line=line,
                body=tuple(ir.Declare(value.line, _INITIALISERS, None, value) for value in values),
            )
            self._initialisers[owner] = DeclaredFunction(self._path, function, owner)
        return self._initialisers[owner]
