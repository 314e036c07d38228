"""The declarations of each file, tied to their owners."""

from bisect import bisect_right
from collections.abc import Callable, Container
from functools import cached_property

from redline.program import ir
from redline.program.facts import CONSTRUCTOR, FIELDS, MODULE_CODE, FileFacts, Function, Import, Variable
from redline.program.holders import HOLDING, HeldValue, held_by, named_lambdas, value_names
from redline.program.symbols import CallSite, DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import dotted_name, last_name, names_in, referenced_call, walk

_MAY_CALL = frozenset({ir.Call, ir.New, ir.Operation})
_KEPT = _MAY_CALL | HOLDING


class DeclaredFile:
    def __init__(
        self,
        path: str,
        facts: FileFacts,
        owner_elsewhere: Callable[[str], DeclaredType | None] = lambda _: None,
    ) -> None:
        self._owner_elsewhere = owner_elsewhere
        self.path = path
        self.facts = facts
        self._nodes: dict[DeclaredFunction, list[ir.Node]] = {}
        self._sites: dict[DeclaredFunction, list[CallSite]] = {}
        self._variables: dict[DeclaredType | None, dict[str, DeclaredVariable]] = {}
        self._assignments: dict[DeclaredType | None, dict[str, list[tuple[DeclaredFunction, ir.Assign]]]] = {}
        self._initialisers: dict[DeclaredType, DeclaredFunction] = {}
        self._lambdas: dict[ir.Lambda, DeclaredFunction] = {}
        self._lambda_names: dict[DeclaredFunction, dict[ir.Lambda, tuple[str | None, str]]] = {}
        self._names: dict[DeclaredFunction | ir.Expression | None, set[str]] = {}
        self._pairs: dict[ir.Record, dict[str | None, list[int]]] = {}
        self.types: dict[str, DeclaredType] = {}
        """By their dotted names inside the file."""
        for declaration in facts.types:
            qualified = f"{facts.package}.{declaration.name}" if facts.package else declaration.name
            outer = self.types.get(declaration.name.rpartition(".")[0])
            self.types.setdefault(declaration.name, DeclaredType(path, declaration, qualified, outer))

    @cached_property
    def functions(self) -> list[DeclaredFunction]:
        return [
            DeclaredFunction(
                self.path,
                each,
                (self.types.get(each.owner) or self._owner_elsewhere(each.owner)) if each.owner else None,
            )
            for each in self.facts.functions
        ]

    @cached_property
    def methods(self) -> dict[DeclaredType | None, dict[str, list[DeclaredFunction]]]:
        """By owner and name. The functions at the top of the file have no owner."""
        methods: dict[DeclaredType | None, dict[str, list[DeclaredFunction]]] = {}
        for function in self.functions:
            methods.setdefault(function.owner, {}).setdefault(function.name, []).append(function)
        return methods

    @cached_property
    def labelled(self) -> dict[str, list[DeclaredFunction]]:
        """By `DeclaredFunction.label`, which overloads share."""
        found: dict[str, list[DeclaredFunction]] = {}
        for function in self.functions:
            found.setdefault(function.label, []).append(function)
        return found

    def functions_of(self, owner: DeclaredType | None) -> list[DeclaredFunction]:
        return self._by_owner.get(owner, [])

    def function_at(self, line: int) -> DeclaredFunction | None:
        """The innermost function around a line; of several that start on one line, the first."""
        lines, functions = self._stretches
        return functions[bisect_right(lines, line) - 1]

    def variables(self, owner: DeclaredType | None = None) -> dict[str, DeclaredVariable]:
        """A type's own fields, or the variables at the top of the file, by name."""
        if owner not in self._variables:
            declared = owner.declaration.fields if owner else self.facts.variables
            self._variables[owner] = {
                each.name: DeclaredVariable(self.path, each, owner) for each in reversed(declared)
            }
        return self._variables[owner]

    def assignments(self, owner: DeclaredType | None) -> dict[str, list[tuple[DeclaredFunction, ir.Assign]]]:
        """By name: what a type's methods assign to their object's fields, or any function to a bare name."""
        if owner not in self._assignments:
            found = self._assignments[owner] = {}
            for function in self.functions_of(owner) if owner else self.functions:
                receivers = ("this", "self", "cls") if owner else ("",)
                for node in walk(function.function.body):
                    if type(node) is ir.Assign and (dotted := dotted_name(node.target)):
                        receiver, _, name = dotted.rpartition(".")
                        if receiver in receivers:
                            found.setdefault(name, []).append((function, node))
        return self._assignments[owner]

    def initialiser(self, owner: DeclaredType) -> DeclaredFunction:
        """A function that evaluates the first values of a type's fields, to give those a scope."""
        if owner not in self._initialisers:
            declaration = owner.declaration
            fields = [each for each in declaration.fields if "instance" not in each.modifiers]
            function = Function(
                name=FIELDS,
                owner=declaration.name,
                line=declaration.line,
                start_line=declaration.start_line,
                end_line=declaration.end_line,
                body=tuple([ir.Evaluate(each.line, each.value) for each in fields if each.value]),
            )
            self._initialisers[owner] = DeclaredFunction(self.path, function, owner)
        return self._initialisers[owner]

    @cached_property
    def held_functions(self) -> dict[ir.Lambda, DeclaredFunction]:
        """The lambdas that top-level objects and variables hold, as in `const Api = { get() {} }`.

        They are not among `functions`, since the body of `<module>` has them.
        """
        return {
            inner: self.as_function(inner, code)
            for code in self.methods.get(None, {}).get(MODULE_CODE, ())
            for inner in named_lambdas(code.function.body, with_nested=False)
        }

    def as_function(self, inner: ir.Lambda, outer: DeclaredFunction) -> DeclaredFunction:
        """A lambda of `outer` that is called from elsewhere, named after what holds it."""
        if inner not in self._lambdas:
            if outer not in self._lambda_names:
                self._lambda_names[outer] = named_lambdas(outer.function.body, with_nested=True)
            holder, name = self._lambda_names[outer].get(inner, (None, inner.name or "<lambda>"))
            gathering = {inner.rest: ("variadic",), inner.keywords: ("keywords",)}
            function = Function(
                name=name,
                owner=holder,
                line=inner.line,
                start_line=inner.line,
                end_line=max(node.line for node in walk(inner)),
                parameters=tuple(
                    Variable(
                        name=each.name,
                        line=each.line,
                        type=each.type,
                        value=each.value,
                        modifiers=gathering.get(each.name, ("optional",) * (each.keyword == "optional")),
                    )
                    for each in inner.parameters
                ),
                returns=inner.returns,
                type_parameters=inner.type_parameters,
                modifiers=inner.modifiers,
                body=inner.body,
            )
            self._lambdas[inner] = DeclaredFunction(self.path, function, None, outer)
        return self._lambdas[inner]

    def pairs_for(self, record: ir.Record, key: str) -> list[ir.Pair]:
        """Those with this key and those that are spread, the last first."""
        if record not in self._pairs:
            positions = self._pairs[record] = {}
            for position, pair in enumerate(record.pairs):
                if pair.key is None or isinstance(pair.key, ir.Constant):
                    positions.setdefault(str(pair.key.value) if pair.key else None, []).append(position)
        found = [*self._pairs[record].get(key, ()), *self._pairs[record].get(None, ())]
        return [record.pairs[position] for position in sorted(found, reverse=True)]

    @cached_property
    def _by_owner(self) -> dict[DeclaredType | None, list[DeclaredFunction]]:
        by_owner: dict[DeclaredType | None, list[DeclaredFunction]] = {}
        for function in self.functions:
            by_owner.setdefault(function.owner, []).append(function)
        return by_owner

    @cached_property
    def _stretches(self) -> tuple[list[int], list[DeclaredFunction | None]]:
        """The lines at which the innermost function changes, and the function from each on."""
        starting: dict[int, list[DeclaredFunction]] = {}
        for each in sorted(self.functions, key=lambda each: each.name != MODULE_CODE):
            starting.setdefault(each.function.start_line, []).append(each)
        lines = sorted({-1, *starting, *[each.function.end_line + 1 for each in self.functions]})
        around: list[DeclaredFunction] = []
        innermost: list[DeclaredFunction | None] = []
        for line in lines:
            around += starting.get(line, ())
            while around and around[-1].function.end_line < line:
                around.pop()
            innermost.append(around[-1] if around else None)
        return lines, innermost

    @cached_property
    def imports(self) -> dict[str, Import]:
        """By the name that each one binds. One at the top of the file hides those inside functions."""
        outer_last = sorted(self.facts.imports, key=lambda each: each.within is None)
        return {each.alias: each for each in outer_last if each.name != "*"}

    @cached_property
    def inner_imports(self) -> dict[str, list[Import]]:
        """Those inside functions, by the name that each one binds."""
        found: dict[str, list[Import]] = {}
        for each in self.facts.imports:
            if each.within:
                found.setdefault(each.alias, []).append(each)
        return found

    @cached_property
    def wildcards(self) -> list[Import]:
        return [each for each in self.facts.imports if each.name == "*"]

    @cached_property
    def call_sites(self) -> dict[str, list[CallSite]]:
        """By the called name, which for a constructor is its type's. Those in fields' first values too."""
        sites: dict[str, list[CallSite]] = {}
        held = list(self.held_functions.values())
        taken = {site.call for function in held for site in self.sites_in(function)}
        for function in (*self.functions, *held, *map(self.initialiser, self.types.values())):
            for site in self.sites_in(function):
                if function.name == MODULE_CODE and site.call in taken:
                    continue
                call = site.call
                names = [last_name(call.type.name)] if isinstance(call, ir.New) else value_names(call.callee)
                for name in dict.fromkeys(names) or [CONSTRUCTOR]:
                    sites.setdefault(name, []).append(site)
        return sites

    @cached_property
    def held_values(self) -> dict[str, list[HeldValue]]:
        """By each name in a value that a variable, a field or a key holds, or that a function returns."""
        found: dict[str, list[HeldValue]] = {}
        for function in (*self.functions, *map(self.initialiser, self.types.values())):
            for held in held_by(function, self._nodes_in(function, HOLDING)):
                for name in value_names(held.value):
                    found.setdefault(name, []).append(held)
        return found

    def names_in(self, declared: DeclaredFunction) -> set[str]:
        """Those in a function's body and in the types of its parameters."""
        if declared not in self._names:
            function = declared.function
            self._names[declared] = names_in(function.body, *[each.type for each in function.parameters])
        return self._names[declared]

    def names_in_value(self, variable: Variable) -> set[str]:
        if (value := variable.value) not in self._names:
            self._names[value] = names_in(value)
        return self._names[value]

    def sites_in(self, function: DeclaredFunction) -> list[CallSite]:
        if function not in self._sites:
            nodes = self._nodes_in(function, _MAY_CALL)
            calls = [
                node if type(node) is ir.Call or type(node) is ir.New else referenced_call(node)
                for node in nodes
            ]
            self._sites[function] = [CallSite(function, call) for call in calls if call]
        return self._sites[function]

    def _nodes_in(self, function: DeclaredFunction, kinds: Container[type]) -> list[ir.Node]:
        """One walk serves both the calls and the holders."""
        if function not in self._nodes:
            self._nodes[function] = [node for node in walk(function.function.body) if type(node) in _KEPT]
        return [node for node in self._nodes[function] if type(node) in kinds]
