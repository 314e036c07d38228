"""Calls in a TypeScript or JavaScript function, as far as imports and written types tell."""

from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.scope import Scope
from redline.program.script.modules import Binding, External
from redline.program.script.names import ScriptNames
from redline.program.semantics import SCRIPT
from redline.program.symbols import (
    DeclaredFunction,
    ResolvedType,
)


class ScriptScope(Scope):
    semantics = SCRIPT
    names: ScriptNames

    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        if isinstance(call, ir.New):
            return self._methods(self.type_of(call), CONSTRUCTOR)
        if binding := self._binding(call.callee):
            return self.resolver.file(binding.path).methods.get(None, {}).get(binding.name, [])[-1:]
        if isinstance(call.callee, ir.Member):
            return self._methods(self.type_of(call.callee.owner), call.callee.name)
        return []

    def _methods(self, owner: ResolvedType | None, name: str) -> list[DeclaredFunction]:
        return self.resolver.methods_named(owner.declared, name) if owner and owner.declared else []

    def _binding(self, expression: ir.Expression) -> Binding | None:
        found = None
        if isinstance(expression, ir.Name) and self.local(expression) is None:
            found = self.names.modules.lookup(expression.name, self.path)
        elif isinstance(expression, ir.Member):
            module = self._binding(expression.owner)
            if module is not None and not module.name:
                found = self.names.modules.export(module.path, expression.name)
        return found if isinstance(found, Binding) else None

    def _qualify(self, dotted: str) -> str:
        first, *rest = dotted.split(".")
        found = self.names.modules.lookup(first, self.path)
        if not isinstance(found, External):
            return dotted
        return ".".join([found.package, *([found.name] if found.name not in ("", "default") else []), *rest])

    def _infer(self, expression: ir.Expression) -> ResolvedType | None:
        match expression:
            case ir.New(type=written) | ir.Cast(type=written):
                return self._named(written, self.path)
            case ir.Name(name="this"):
                return self.function.owner.as_type() if self.function.owner else None
            case ir.Name() if local := self.local(expression):
                return self._named(local.type, self.path) if local.type else self.type_of(local.value)
            case ir.Name() | ir.Member() if binding := self._binding(expression):
                file = self.resolver.file(binding.path)
                values = [each.value for each in file.facts.variables if each.name == binding.name]
                if values and isinstance(values[0], ir.New):
                    return self._named(values[0].type, binding.path)
                return file.types[binding.name].as_type() if binding.name in file.types else None
            case ir.Member() if (owner := self.type_of(expression.owner)) and owner.declared:
                field = self.resolver.field_named(owner.declared, expression.name)
                return self._named(field.variable.type, field.path) if field and field.variable.type else None
        return None

    def _named(self, written: ir.TypeName, path: str) -> ResolvedType:
        found = self.names.modules.lookup(written.name, path)
        if isinstance(found, Binding):
            return ResolvedType(written.name, (), self.resolver.file(found.path).types.get(found.name))
        return ResolvedType(f"{found.package}.{written.name}" if found else written.name)
