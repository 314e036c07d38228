"""The values of fields and top-level variables that never change, across files."""

from redline.program import ir
from redline.program.constants import Collection, Constant, EnumMember, Evaluator, Table, Value, scalar
from redline.program.hierarchy import Hierarchy
from redline.program.symbols import DeclaredType, DeclaredVariable
from redline.program.walking import dotted_name
from redline.regexes import lazy_regex

_CHANGE = lazy_regex(
    r"(?<![\w$])(?:del(?:ete)?\s++|Object\.assign\(|addAll\()([\w$.]++)"
    r"|(?<![\w$.])([\w$.]+)(?:\.(?:push|pop\w*+|shift|unshift|splice|append|extend|insert|update|add\w*+|put\w*+"
    r"|set(?:default)?|remove\w*+|retainAll|delete|discard|clear|compute\w*+|merge|replaceAll)\("
    r"|(?:\[[^\n]{0,200}?\]|\.[\w$]++)\s*+[-+|?&]{0,2}=(?!=)|\s*+[+|]=)"
)


class ConstantVariables:
    def __init__(self, resolver: Hierarchy) -> None:
        self._resolver = resolver
        self._values: dict[DeclaredVariable, Constant] = {}
        self._members: dict[DeclaredType, dict[str, EnumMember] | None] = {}
        self._changed: dict[str, set[str]] = {}

    def of(self, expression: ir.Expression | None, path: str, inside: DeclaredType | None) -> Constant:
        semantics = self._resolver.names(path).semantics
        return Evaluator(semantics, lambda reference: self.named(reference, path, inside)).of(expression)

    def named(self, reference: ir.Name | ir.Member, path: str, inside: DeclaredType | None) -> Constant:
        dotted = dotted_name(reference)
        variable = self._resolver.variable_named(dotted, path, inside) if dotted else None
        return (
            self._resolver.recursion.answer(self._values, variable, self._of_variable) if variable else None
        )

    def is_changed(self, name: str, path: str) -> bool:
        """Whether a file's text puts something into what has this name, or takes something out."""
        if path not in self._changed:
            changes = _CHANGE.findall(self._resolver.index.text(path))
            self._changed[path] = {part for change in changes for part in "".join(change).split(".")}
        return name in self._changed[path]

    def _of_variable(self, declared: DeclaredVariable) -> Constant:
        resolver, variable, owner = self._resolver, declared.variable, declared.owner
        if owner and owner.declaration.kind == "enum":
            members = resolver.recursion.answer(self._members, owner, self._enum_members) or {}
            if variable.name in members:
                return members[variable.name]
        names = resolver.names(declared.path)
        is_member = owner is not None and owner.declaration.kind == "enum" and variable.type is None
        found = (
            self.of(variable.value, declared.path, owner) if is_member or names.is_fixed(declared) else None
        )
        if isinstance(found, Collection | Table) and found.can_change:
            is_private = "private" in variable.modifiers
            users = [] if is_private else resolver.index.mentioning(variable.name, languages=names.languages)
            if any(self.is_changed(variable.name, path) for path in (declared.path, *users)):
                return None
        return found

    def _enum_members(self, owner: DeclaredType) -> dict[str, EnumMember]:
        members: dict[str, EnumMember] = {}
        following: Value = 0
        for field in owner.declaration.fields:
            if "constant" in field.modifiers:
                members[field.name] = EnumMember(owner, field.name)
            elif field.type is None and not field.modifiers:

                def lookup(reference: ir.Name | ir.Member) -> Constant:
                    return members.get(dotted_name(reference) or "") or self.named(
                        reference, owner.path, owner
                    )

                semantics = self._resolver.names(owner.path).semantics
                value = scalar(Evaluator(semantics, lookup).of(field.value)) if field.value else following
                members[field.name] = EnumMember(owner, field.name, value)
                following = value + 1 if isinstance(value, int) else None
        return members
