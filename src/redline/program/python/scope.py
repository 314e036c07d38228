"""Types and calls in a Python function, as far as hints and constructors tell."""

from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.locals import Local
from redline.program.python.names import PythonNames, Symbol
from redline.program.scope import Scope
from redline.program.semantics import PYTHON
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    ResolvedType,
)
from redline.program.walking import annotation_named, dotted_name, last_name


class PythonScope(Scope):
    assignment_declares = True
    semantics = PYTHON
    names: PythonNames

    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        symbol = self.symbol(call.callee) if isinstance(call, ir.Call) else None
        if isinstance(symbol, DeclaredType):
            return self.resolver.methods_named(symbol, "__init__")
        return [symbol] if isinstance(symbol, DeclaredFunction) else []

    def symbol(self, expression: ir.Expression) -> Symbol | None:
        """The project's declaration that a name or an attribute means."""
        names = self.names
        dotted = dotted_name(expression)
        if dotted and not self._starts_at_local(expression) and (found := names.lookup(dotted, self.path)):
            return found
        match expression:
            case ir.Member(owner=ir.Call(callee=ir.Name(name="super"))) if self.function.owner:
                ancestors = self.resolver.lineage(self.function.owner)[1:]
                return next(filter(None, (names.member(each, expression.name) for each in ancestors)), None)
            case ir.Member():
                owner = self.type_of(expression.owner)
                return names.member(owner.declared, expression.name) if owner and owner.declared else None
        return None

    def _qualify(self, dotted: str) -> str:
        return self.names.qualified_name(dotted, self.path)

    def _infer(self, expression: ir.Expression) -> ResolvedType | None:
        match expression:
            case ir.Constant(value=value):
                return None if value is None else ResolvedType(type(value).__name__)
            case ir.Name() if local := self.local(expression):
                return self._type_of_local(local)
            case ir.Name() | ir.Member():
                return self._type_of_symbol(self.symbol(expression))
            case ir.Call():
                return self._result(expression)
            case ir.Cast(type=written):
                return _without_none(self._resolve(written))
            case ir.Operation(operator="await", operands=(value,)) | ir.Assign(value=value):
                return self.type_of(value)
            case ir.Operation(operator="template"):
                return ResolvedType("str")
            case ir.Conditional():
                return self.type_of(expression.then) or self.type_of(expression.otherwise)
        return None

    def _type_of_local(self, local: Local) -> ResolvedType | None:
        function, owner = self.function.function, self.function.owner
        if local.type is not None:
            return _without_none(self._resolve(local.type))
        if owner and function.parameters and local is function.parameters[0]:
            return None if annotation_named(function.annotations, "staticmethod") else owner.as_type()
        if iterable := self.type_of(self.locals.iterables.get(id(local))):
            return iterable.arguments[0] if iterable.arguments else None
        return next(filter(None, map(self.type_of, self.values_of(local))), None)

    def _type_of_symbol(self, symbol: Symbol | None) -> ResolvedType | None:
        if isinstance(symbol, DeclaredType):
            return symbol.as_type()
        if isinstance(symbol, DeclaredFunction):
            is_property = annotation_named(symbol.function.annotations, "property", "cached_property")
            return self._returned_by(symbol) if is_property else None
        if not isinstance(symbol, DeclaredVariable):
            return None
        variable = symbol.variable
        if variable.type is not None:
            return _without_none(self.resolver.resolve_type(variable.type, symbol.path, symbol.owner))
        owner, name = (symbol.owner, "__init__") if "instance" in variable.modifiers else (None, MODULE_CODE)
        homes = self.resolver.file(symbol.path).methods.get(owner, {}).get(name)
        return self.resolver.scope(homes[0]).type_of(variable.value) if homes else None

    def _result(self, call: ir.Call) -> ResolvedType | None:
        symbol = self.symbol(call.callee)
        if isinstance(symbol, DeclaredType):
            return symbol.as_type()
        if isinstance(symbol, DeclaredFunction):
            return self._returned_by(symbol)
        # By convention only a class has a capital, so a library's constructor is told from its functions.
        name = self.qualified_name(call.callee) if symbol is None else None
        return ResolvedType(name) if name and last_name(name)[:1].isupper() else None

    def _returned_by(self, function: DeclaredFunction) -> ResolvedType | None:
        written = function.function.returns
        return (
            _without_none(self.resolver.resolve_type(written, function.path, function)) if written else None
        )


def _without_none(resolved: ResolvedType) -> ResolvedType:
    members = [member for member in resolved.arguments if member.name != "None"]
    return members[0] if resolved.name == "|" and len(members) == 1 else resolved
