"""The static types of a Java method's expressions, and the methods that its calls mean."""

from collections.abc import Iterator
from functools import cached_property

from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.java.calls import FUNCTION, JavaCalls, Method, boxed_name, is_library, takes
from redline.program.java.names import BOXES, JavaNames
from redline.program.java.properties import LOGGER_TYPES
from redline.program.locals import Argument, Local
from redline.program.properties import accessed_name, property_named
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, Property, ResolvedType, enclosing
from redline.program.types import bounded, substituted
from redline.program.walking import (
    TESTS,
    annotation_named,
    called_name,
    dotted_name,
    is_function,
    last_name,
    receiver_of,
    referenced_call,
    returned_values,
)

BUILDER = "lombok.Builder"
"""The name of the type that Lombok's `builder()` returns; its argument is the type that it builds."""

_STRING = ResolvedType("java.lang.String")
_BOOLEAN = ResolvedType("boolean")
_LITERAL_TYPES = {str: _STRING, bool: _BOOLEAN, int: ResolvedType("int"), float: ResolvedType("double")}
_TESTS = TESTS | {"&&", "||"}
_WIDEST_FIRST = ("String", "Double", "Float", "Long")
_SHIFTS = ("<<", ">>", ">>>")
_PROMOTED = {
    written: ResolvedType("int" if name in ("byte", "short", "char") else name)
    for name, box in BOXES.items()
    for written in (name, f"java.lang.{box}")
}
"""Arithmetic unboxes its operands, and widens the small ones to `int`."""


class JavaScope(Scope):
    names: JavaNames

    @cached_property
    def _calls(self) -> JavaCalls:
        return JavaCalls(self.resolver)

    @cached_property
    def _methods_by_call(self) -> dict[ir.Call | ir.New, list[Method] | None]:
        return {}

    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        return [method.declared for method in self._methods(call) if not is_library(method)]

    def library_name(self, call: ir.Call | ir.New) -> str | None:
        if isinstance(call, ir.New):
            made = self._resolve(call.type)
            return None if made.declared else made.name
        name = called_name(call)
        if not name or self.declared_targets(call) or self._is_generated(call):
            return None
        imported = None if receiver_of(call) else self.resolver.file(self.path).imports.get(name)
        if imported and imported.is_static:
            return f"{imported.module}.{name}"
        receiver = self._receiver_type(call)
        if receiver is None or receiver.declared is None:
            return f"{receiver.name}.{name}" if receiver else self._derived_name(call)
        ancestors = [each for each in self.resolver.supertypes(receiver) if not each.declared]
        knowing = [each for each in ancestors if self._calls.library_methods([each], name)] or ancestors
        return f"{knowing[0].name}.{name}" if knowing else None

    def _is_generated(self, call: ir.Call) -> bool:
        return called_name(call) != "getClass" and self._generated_result(call) is not None

    def accessed_property(self, call: ir.Call) -> Property | None:
        name = called_name(call)
        receiver = self._receiver_type(call)
        if receiver is None or len(call.arguments) > 1:
            return None
        if receiver.name == BUILDER:
            return self.resolver.properties(receiver.arguments[0]).get(name)
        if receiver.declared is None:
            return None
        properties = self.resolver.properties(receiver)
        declaration = receiver.declared.declaration
        if name in properties and (
            declaration.kind == "record" or annotation_named(declaration.annotations, "Accessors")
        ):
            return properties[name]
        accessed = accessed_name(name, "get", "is", "set", "with")
        if accessed is None or (call.arguments and name.startswith(("get", "is"))):
            return None
        return property_named(properties, accessed)

    def element_type(self, container: ResolvedType | None) -> ResolvedType | None:
        """What a loop over an array, a collection or a stream goes through."""
        iterable = self.resolver.ancestor(container, "[]", "Iterable", "Stream") if container else None
        return iterable.arguments[0] if iterable and iterable.arguments else None

    def _qualify(self, dotted: str) -> str:
        first, dot, rest = dotted.partition(".")
        if imported := self.resolver.file(self.path).imports.get(first):
            return f"{imported.module}.{dotted}"
        is_type = first[:1].isupper() and not self.resolver.variable_named(
            first, self.path, self.function.owner
        )
        return self._resolve(ir.TypeName(first)).name + dot + rest if is_type else dotted

    def _infer(self, expression: ir.Expression) -> ResolvedType | None:
        match expression:
            case ir.Name():
                return self._type_of_name(expression)
            case ir.Call():
                return self._result(expression)
            case ir.Member():
                return self._type_of_member(expression)
            case ir.Constant(value=value, kind=kind):
                return ResolvedType(kind) if kind else _LITERAL_TYPES.get(type(value))
            case ir.New(type=written) | ir.Cast(type=written):
                return self._resolve(written)
            case ir.Subscript(owner=owner):
                return self.element_type(self.type_of(owner))
            case ir.Conditional():
                arms = [each for each in map(self.type_of, (expression.then, expression.otherwise)) if each]
                return min(arms, key=lambda each: each.name not in BOXES, default=None)
            case ir.Assign():
                return self.type_of(expression.target)
            case ir.Operation(operator=operator) if operator in _TESTS:
                return _BOOLEAN
            case ir.Operation(operator=operator, operands=operands) if operator not in ("?", "::"):
                # The distance of a shift does not widen its result.
                types = [self.type_of(each) for each in (operands[:1] if operator in _SHIFTS else operands)]
                by_name = {boxed_name(each): each for each in types if each}
                widest = next((by_name[name] for name in _WIDEST_FIRST if name in by_name), None)
                found = widest or (types[0] if types and all(types) else None)
                return _PROMOTED.get(found.name, found) if found else None
        return None

    def _type_of_name(self, name: ir.Name) -> ResolvedType | None:
        if local := self.local(name):
            return self.type_of_local(local)
        owner = self.function.owner
        if name.name in ("this", "super"):
            own = owner.as_type() if owner else None
            return (
                own if own is None or name.name == "this" else next(iter(self.resolver.supertypes(own)), None)
            )
        for outer in (*enclosing(owner), *self.names.static_owners(name.name, self.path)):
            if found := self._field_type(outer.as_type(), name.name):
                return found
            if name.name == "log" and (
                logging := annotation_named(outer.declaration.annotations, *LOGGER_TYPES)
            ):
                return ResolvedType(LOGGER_TYPES[last_name(logging.name)])
        is_type = not name.name[:1].islower() and (not name.name.isupper() or name.name in self._type_names)
        return self._resolve(ir.TypeName(name.name)) if is_type else None

    @cached_property
    def _type_names(self) -> set[str]:
        """Those that a name in capitals, such as `JSON`, may be; any other is a library's constant."""
        file = self.resolver.file(self.path)
        return {*file.types, *(name for name, imported in file.imports.items() if not imported.is_static)}

    def type_of_local(self, local: Local) -> ResolvedType | None:
        if local.type is not None and local.type.name != "var":
            return self._resolve(local.type)
        if (iterable := self.locals.iterables.get(id(local))) is not None:
            return self.element_type(self.type_of(iterable))
        if parameter := self.locals.lambda_parameters.get(id(local)):
            argument = self.locals.arguments.get(id(parameter.function))
            signature = self._expected_signature(argument) if argument else None
            return self._calls.parameter_type(signature, parameter.position) if signature else None
        return self.type_of(local.value)

    def _type_of_member(self, member: ir.Member) -> ResolvedType | None:
        if member.name in ("class", "this"):
            named = self._resolve(ir.TypeName(dotted_name(member.owner) or "?"))
            return named if member.name == "this" else ResolvedType("java.lang.Class", (named,))
        owner = self.type_of(member.owner)
        if owner is not None and (found := self._field_type(owner, member.name)):
            return found
        is_type = (
            member.name[:1].isupper() and not member.name.isupper() and not self._starts_at_local(member)
        )
        dotted = dotted_name(member) if is_type else None
        return self._resolve(ir.TypeName(dotted)) if dotted else None

    def _field_type(self, owner: ResolvedType, name: str) -> ResolvedType | None:
        if owner.name == "[]":
            return _LITERAL_TYPES[int]
        for each in _own_first(self, owner):
            definition = self.resolver.definition(each)
            for field in definition.declaration.fields if definition else ():
                if field.name == name and field.type and definition:
                    return self.resolver.resolve_type(
                        field.type, definition.path, definition, self.resolver.bindings(each)
                    )
        return None

    def _receiver_type(self, call: ir.Call) -> ResolvedType | None:
        receiver = receiver_of(call)
        if receiver is None:
            return self.function.owner.as_type() if self.function.owner else None
        return self.type_of(receiver)

    def _methods(self, call: ir.Call | ir.New) -> list[Method]:
        return self.resolver.recursion.answer(self._methods_by_call, call, self._select) or []

    def _select(self, call: ir.Call | ir.New) -> list[Method]:
        methods = self._candidates(call)
        if len(methods) > 1 and not self._is_reference(call):
            return self._calls.select(methods, [self._argument_type(each) for each in call.arguments])
        return methods

    def _is_reference(self, call: ir.Call | ir.New) -> bool:
        return isinstance(call, ir.Call) and id(call.callee) in self.locals.references

    def _candidates(self, call: ir.Call | ir.New) -> list[Method]:
        if isinstance(call, ir.New):
            return self._calls.methods(self._resolve(call.type), CONSTRUCTOR)
        name = called_name(call)
        if (receiver := receiver_of(call)) is not None:
            owners = [self.type_of(receiver)]
        elif self.function.owner is None:
            return [Method(each, {}) for each in self.resolver.file(self.path).methods[None].get(name, ())]
        else:
            declared = (*enclosing(self.function.owner), *self.names.static_owners(name, self.path))
            owners = [each.as_type() for each in declared]
        for owner in filter(None, owners):
            methods = self._calls.methods(owner, name)
            if methods and not is_library(methods[0]) and not self._is_reference(call):
                # An overload of the project does not hide the inherited one of a library.
                methods = [each for each in methods if takes(each, len(call.arguments))]
                methods = methods or self._calls.library_methods(self.resolver.supertypes(owner), name)
            if methods:
                return methods
        return []

    def _argument_type(self, argument: ir.Expression) -> ResolvedType | None:
        return FUNCTION if is_function(argument) else self.type_of(argument)

    def _result(self, call: ir.Call) -> ResolvedType | None:
        if isinstance(call.callee, ir.Lambda):
            return self._returned_by(call.callee)
        if called_name(call) == CONSTRUCTOR:
            return self._receiver_type(call)
        methods = self._methods(call)
        if not methods or is_library(methods[0]):
            generated = self._generated_result(call)
            if generated or not methods:
                return generated
        written = methods[0].declared.function.returns
        if written is None:
            return None
        result = self._calls.in_signature(methods[0], written)
        if methods[0].declared.function.type_parameters:
            result = substituted(result, self._inferred(call, methods[0], with_lambdas=True))
        return bounded(result)

    def _generated_result(self, call: ir.Call) -> ResolvedType | None:
        """The result of a method that Lombok or the compiler writes."""
        name = called_name(call)
        receiver = self._receiver_type(call)
        if receiver is None:
            return None
        if receiver.name == BUILDER:
            return receiver.arguments[0] if name == "build" else receiver
        if name == "getClass":
            return ResolvedType("java.lang.Class", (receiver,))
        if receiver.declared is None:
            return None
        if name in ("builder", "toBuilder"):
            return ResolvedType(BUILDER, (receiver,))
        if receiver.declared.declaration.kind == "enum" and name in ("values", "valueOf"):
            return receiver if name == "valueOf" else ResolvedType("[]", (receiver,))
        accessed = self.accessed_property(call)
        if accessed is None:
            return None
        return receiver if call.arguments else accessed.type

    def _inferred(self, call: ir.Call, method: Method, with_lambdas: bool) -> dict[str, ResolvedType]:
        """What the type parameters of a generic method stand for in a call."""
        function = method.declared.function
        written = map(self._resolve, call.type_arguments)
        inferred = dict(zip(function.type_parameters, written, strict=False))
        for position, argument in enumerate(call.arguments):
            if not is_function(argument):
                self._calls.unify(
                    self._calls.parameter_type(method, position), self.type_of(argument), inferred
                )
        outer = self.locals.arguments.get(id(call))
        # A collector learns its element from the stream that it collects.
        if outer and function.returns and function.returns.name == "Collector":
            expected = self._expected(outer, infers=False)
            self._calls.unify(self._calls.in_signature(method, function.returns), expected, inferred)
        for position, argument in enumerate(call.arguments if with_lambdas else ()):
            functional = self._calls.parameter_type(method, position) if is_function(argument) else None
            signature = self._calls.single_method(functional) if functional else None
            if signature and (returns := signature.declared.function.returns):
                self._calls.unify(
                    self._calls.in_signature(signature, returns), self._returned_by(argument), inferred
                )
        return inferred

    def _expected(self, argument: Argument, infers: bool) -> ResolvedType | None:
        methods = self._methods(argument.call)
        expected = self._calls.parameter_type(methods[0], argument.position) if methods else None
        if expected and infers and methods[0].declared.function.type_parameters:
            return substituted(expected, self._inferred(argument.call, methods[0], with_lambdas=False))
        return expected

    def _expected_signature(self, argument: Argument) -> Method | None:
        expected = self._expected(argument, infers=True)
        return self._calls.single_method(expected) if expected else None

    def _returned_by(self, function: ir.Expression) -> ResolvedType | None:
        if reference := referenced_call(function):
            return self.type_of(reference)
        values = returned_values(function.body) if isinstance(function, ir.Lambda) else ()
        return next(filter(None, map(self.type_of, values)), None)


def _own_first(scope: Scope, owner: ResolvedType) -> Iterator[ResolvedType]:
    """Most fields are a class's own, and then its ancestors need not be read."""
    yield owner
    yield from scope.resolver.supertypes(owner)
