"""Types and calls in a Python function."""

import builtins

from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.inference import InferringScope
from redline.program.locals import LambdaParameter, Local
from redline.program.members import Known
from redline.program.python.members import PythonMembers
from redline.program.python.names import PythonNames
from redline.program.symbols import LibraryName, Meaning, ResolvedType
from redline.program.types import generic, library_value, union
from redline.program.walking import TESTS, annotation_named, dotted_name, is_spread, receiver_of

_STRING = ResolvedType("str")
_BUILT_IN = frozenset(dir(builtins))
_COMPREHENSIONS = {"list": "list", "set": "set", "generator": "Iterator"}
_OPERATOR_METHODS = {"/": "__truediv__", "+": "__add__", "-": "__sub__", "*": "__mul__", "|": "__or__"}
_CLOSED_UNDER_OPERATORS = frozenset({"str", "bytes", "int", "float", "list", "set", "dict"})


class PythonScope(InferringScope):
    assignment_declares = True
    calls_construct = True
    names: PythonNames
    members: PythonMembers

    def meaning(self, name: str) -> Meaning | None:
        function = self.function.function
        for each in (
            self.resolver.file(self.path).inner_imports.get(name, ()) if function.name != MODULE_CODE else ()
        ):
            if each.within and each.within[0] <= function.end_line and function.start_line <= each.within[1]:
                origin = ".".join(filter(None, (each.module.strip("."), each.name)))
                return self.names.imported(each, self.path) or LibraryName(origin)
        return super().meaning(name)

    def _qualify(self, dotted: str) -> str:
        return self.names.qualified_name(dotted, self.path)

    def _infer(self, expression: ir.Expression) -> Known:
        match expression:
            case ir.Member(owner=ir.Call(callee=ir.Name(name="super"))) if owner := self.function.owner:
                ancestors = self.members.lineage(owner.as_type())[1:]
                found = [self.members.member(each, expression.name) for each in ancestors]
                declared = (each for each in found if each and not isinstance(each.origin, LibraryName))
                return next(declared, None) or next(filter(None, found), None)
            # After `import shop.orders`, only the whole name is bound.
            case ir.Member() if (dotted := dotted_name(expression)) in self.resolver.file(self.path).imports:
                if dotted and not self._starts_at_local(expression):
                    return self._of_global(dotted)
        return super()._infer(expression)

    def _of_global(self, name: str) -> Known:
        if meaning := self.meaning(name):
            return self.members.of_meaning(meaning)
        if functions := self.names.library().methods[None].get(name):
            return self.members.of_meaning(functions[-1])
        return library_value(name) if name in _BUILT_IN else None

    def _of_local(self, local: Local) -> Known:
        function, owner = self.function.function, self.function.owner
        if owner and function.parameters and local is function.parameters[0]:
            if annotation_named(function.annotations, "classmethod") or function.name == "__new__":
                return self.members.of_meaning(owner)
            if not annotation_named(function.annotations, "staticmethod"):
                return owner.as_type()
        found = super()._of_local(local)
        if not isinstance(local, ir.Declare):
            if "variadic" in local.modifiers:
                return generic("tuple", found, None)
            if "keywords" in local.modifiers:
                return generic("dict", _STRING, found)
        return self.members.entered(found) if id(local) in self.locals.resources else found

    def _passed(self, parameter: LambdaParameter) -> Known:
        argument = self.locals.arguments.get(id(parameter.function))
        if argument and parameter.function.name == ir.COMPREHENSION:
            return self.members.element(self.inferred_type(receiver_of(argument.call)))
        # A `def` is passed to its decorator, which says nothing about its parameters.
        return None if parameter.function.name else super()._passed(parameter)

    def _called(self, call: ir.Call | ir.New) -> Known:
        is_comprehension = any(getattr(each, "name", "") == ir.COMPREHENSION for each in call.arguments[:1])
        return None if is_comprehension else super()._called(call)

    def _result(self, call: ir.Call | ir.New) -> Known:
        match call.arguments:
            case (ir.Lambda(name=ir.COMPREHENSION, modifiers=(kind,)) as inner,):
                element = self.returned_type(inner)
                last = inner.body[-1]
                while isinstance(last, ir.If):
                    last = last.then[-1]
                is_nested = isinstance(last, ir.Jump) and _is_clause(last.value, call)
                return (
                    element if is_nested or kind == "dictionary" else generic(_COMPREHENSIONS[kind], element)
                )
            case (ir.Lambda(name=name) as inner,) if name:
                return super()._result(call) if name.startswith("<") else self.inferred_type(inner)
        return super()._result(call)

    def _of_literal(self, expression: ir.Expression) -> Known:
        infer, members = self.inferred_type, self.members
        match expression:
            case ir.Constant(value=value, kind=kind):
                return ResolvedType(kind or ("None" if value is None else type(value).__name__))
            case ir.Items(items=items, kind="tuple") if not any(map(is_spread, items)):
                return generic("[,]", *map(infer, items))
            case ir.Items(items=items, kind=kind):
                return generic(kind or "list", union(map(infer, items)))
            case ir.Record(pairs=pairs):
                keys = union([infer(pair.key) for pair in pairs])
                values = [infer(pair.value) for pair in pairs if pair.key]
                # Values of several types are a record, in which no value tells of another.
                is_uniform = len({each and each.name for each in values}) == 1
                return generic("dict", keys, union(values) if is_uniform else None)
            case ir.Operation(operator="...", operands=(spread,)):
                return members.element(infer(spread))
            case ir.Operation(operator="template"):
                return _STRING
            case ir.Operation(operator="slice", operands=(whole, *_)):
                return union([replace(each, origin=None) for each in members.options(self.type_of(whole))])
            case ir.Operation(operator=operator) if operator in TESTS:
                return ResolvedType("bool")
            case ir.Operation(operator=operator, operands=(first, _, *_)) if left := self.type_of(first):
                if left.name in _CLOSED_UNDER_OPERATORS:
                    return ResolvedType("float") if operator == "/" else left
                return members.special(left, _OPERATOR_METHODS.get(operator, ""))
        return None


def _is_clause(value: ir.Expression | None, outer: ir.Call | ir.New) -> bool:
    """Whether it is a further `for` of the same comprehension, which has no source of its own."""
    return isinstance(value, ir.Call) and not value.end and outer.line == value.line
