"""The declarations of each file, tied to their owners."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

from redline.program import ir
from redline.program.facts import CONSTRUCTOR, MODULE_CODE, FileFacts, Import
from redline.program.symbols import CallSite, DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import called_name, last_name, referenced_call, walk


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
        self._sites: dict[DeclaredFunction, list[CallSite]] = {}
        self._variables: dict[DeclaredType | None, dict[str, DeclaredVariable]] = {}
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
        """By the name that each one binds."""
        return {each.alias: each for each in self.facts.imports if each.name != "*"}

    @cached_property
    def wildcards(self) -> list[Import]:
        return [each for each in self.facts.imports if each.name == "*"]

    @cached_property
    def call_sites(self) -> dict[str, list[CallSite]]:
        """By the called name, which for a constructor is its type's."""
        sites: dict[str, list[CallSite]] = {}
        for function in self.functions:
            for site in self.sites_in(function):
                call = site.call
                name = last_name(call.type.name) if isinstance(call, ir.New) else called_name(call)
                sites.setdefault(name or CONSTRUCTOR, []).append(site)
        return sites

    def sites_in(self, function: DeclaredFunction) -> list[CallSite]:
        if function not in self._sites:
            nodes = walk(function.function.body)
            calls = [node if isinstance(node, ir.Call | ir.New) else referenced_call(node) for node in nodes]
            self._sites[function] = [CallSite(function, call) for call in calls if call]
        return self._sites[function]
