"""The declarations of each file, tied to their owners."""

from functools import cached_property

from redline.program import ir
from redline.program.facts import CONSTRUCTOR, FileFacts, Import
from redline.program.symbols import CallSite, DeclaredFunction, DeclaredType
from redline.program.walking import called_name, last_name, referenced_call, walk


class DeclaredFile:
    def __init__(self, path: str, facts: FileFacts) -> None:
        self.path = path
        self.facts = facts
        self._sites: dict[DeclaredFunction, list[CallSite]] = {}
        self.types: dict[str, DeclaredType] = {}
        """By their dotted names inside the file."""
        for declaration in facts.types:
            qualified = f"{facts.package}.{declaration.name}" if facts.package else declaration.name
            outer = self.types.get(declaration.name.rpartition(".")[0])
            self.types.setdefault(declaration.name, DeclaredType(path, declaration, qualified, outer))

    @cached_property
    def functions(self) -> list[DeclaredFunction]:
        return [
            DeclaredFunction(self.path, each, self.types.get(each.owner or ""))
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
