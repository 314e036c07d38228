"""The static types of a Go function's expressions, and the functions that its calls mean."""

from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.go.library import library_lineage, library_member
from redline.program.go.names import GoNames
from redline.program.go.types import CHANNELS, NUMBERS, RESULTS, function_type
from redline.program.locals import Local
from redline.program.scope import Scope
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Module,
    ResolvedType,
)
from redline.program.types import bounded, has_variables, substituted
from redline.program.walking import TESTS, dotted_name

_BOOL, _INT, _STRING = map(ResolvedType, ("bool", "int", "string"))
_LITERALS = {bool: _BOOL, int: _INT, str: _STRING, float: ResolvedType("float64")}
_TESTS = TESTS | {"&&", "||"}
_BUILT_IN_RESULTS = {"len": _INT, "cap": _INT, "copy": _INT, "recover": ResolvedType("any")}
_LIKE_FIRST_ARGUMENT = ("append", "min", "max", "new")


class GoScope(Scope):
    """A pointer has the type of what it points to. The written types of declarations keep the `*`."""

    names: GoNames

    def declared_targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        return self.functions_meant(call.callee) if isinstance(call, ir.Call) else []

    def functions_meant(self, value: ir.Expression) -> list[DeclaredFunction]:
        """For a function or a method, also as the only value of a local variable."""
        value = self.only_value(value)
        if isinstance(value, ir.Subscript):
            value = value.owner
        if meanings := self._meanings(value):
            return [each for each in meanings if isinstance(each, DeclaredFunction)]
        owner = self.type_of(value.owner) if isinstance(value, ir.Member) else None
        if not (isinstance(value, ir.Member) and owner):
            return []
        for holder in (each.declared for each in self._lineage(owner) if each.declared):
            if value.name in self.resolver.file(holder.path).variables(holder):
                break
            if methods := self.resolver.own_methods_named(holder, value.name):
                return methods
        return []

    def targets(self, call: ir.Call | ir.New) -> list[DeclaredFunction]:
        callee = self.only_value(call.callee) if isinstance(call, ir.Call) else None
        receiver = self.type_of(callee.owner) if isinstance(callee, ir.Member) else None
        found: list[DeclaredFunction] = []
        for declared in self.declared_targets(call):
            if receiver and receiver.declared and receiver.declared.declaration.kind == "interface":
                # It may ask for more than the interface that it embeds.
                types = self.names.implementers(receiver.declared, declared.name)
                methods = (
                    each for holder in types for each in self.resolver.methods_named(holder, declared.name)
                )
                found += [each for each in dict.fromkeys(methods) if each.function.body is not None] or [
                    declared
                ]
            else:
                found += self.resolver.implementations(declared) or [declared]
        return found

    def library_name(self, expression: ir.Expression) -> str | None:
        """Of a library's function, variable or member, such as `database/sql.DB.Query`."""
        expression = expression.callee if isinstance(expression, ir.Call) else expression
        if meanings := self._meanings(expression):
            return meanings[0].name if isinstance(meanings[0], LibraryName) else None
        owner = self.type_of(expression.owner) if isinstance(expression, ir.Member) else None
        if not (owner and isinstance(expression, ir.Member)) or self.functions_meant(expression):
            return None
        holders = [each.name for each in self._lineage(owner) if not each.declared and "." in each.name]
        return f"{holders[0]}.{expression.name}" if holders else None

    def element_type(self, container: ResolvedType | None, position: int = 1) -> ResolvedType | None:
        """What a `range` over it gives to the first or the second variable."""
        base = self._underlying(container)
        if base is None:
            return None
        types: tuple[ResolvedType, ...] = ()
        if base.name in ("map", "iter.Seq", "iter.Seq2", *CHANNELS):
            types = base.arguments
        elif base.name in ("[]", "string"):
            types = (_INT, *(base.arguments or [ResolvedType("rune")]))
        elif base.name in NUMBERS:
            return container
        elif base.name == "func" and base.arguments and base.arguments[0].arguments:
            step = base.arguments[0].arguments[0]
            types = step.arguments[0].arguments if step.arguments else ()
        return types[position] if position < len(types) else None

    def _qualify(self, dotted: str) -> str:
        first, dot, rest = dotted.partition(".")
        match self.meaning(first):
            case LibraryName(name=name):
                return name + dot + rest
            case Module(path=path):
                return self.resolver.file(path).facts.package + dot + rest
        return dotted

    def _meanings(self, expression: ir.Expression) -> list[Meaning]:
        dotted = dotted_name(expression)
        return (
            self.names.meanings(dotted, self.path) if dotted and not self._starts_at_local(expression) else []
        )

    def _infer(self, expression: ir.Expression) -> ResolvedType | None:
        """A value of a type parameter offers what its constraint does."""
        found = self._declared_type(expression)
        function, owner = self.function.function, self.function.owner
        if found is None or not found.is_variable:
            return found
        if bound := function.bounds.get(found.name):
            return self._resolve(bound)
        bounds = (
            dict(zip(function.type_parameters, owner.declaration.bounds.values(), strict=False))
            if owner
            else {}
        )
        bound = bounds.get(found.name)
        return self.resolver.resolve_type(bound, owner.path, owner) if owner and bound else None

    def _declared_type(self, expression: ir.Expression) -> ResolvedType | None:
        match expression:
            case ir.Name() if local := self.local(expression):
                return self.type_of_local(local)
            case ir.Name():
                return self._type_of_meaning(self.meaning(expression.name))
            case ir.Member():
                meanings = self._meanings(expression)
                found = self._type_of_meaning(meanings[0]) if meanings else None
                return found or self._member_type(self.type_of(expression.owner), expression.name)
            case ir.Call():
                return self._result(expression)
            case ir.Constant(value=value, kind=kind):
                return ResolvedType("rune") if kind else _LITERALS.get(type(value))
            case ir.New() | ir.Cast() | ir.Items() | ir.Record():
                return self._resolve(expression.type) if expression.type else None
            case ir.Subscript():
                return self._type_of_element(expression)
            case ir.Operation():
                return self._type_of_operation(expression)
            case ir.Lambda():
                return self._resolve(
                    function_type([each.type for each in expression.parameters], expression.returns)
                )
        return None

    def type_of_local(self, local: Local) -> ResolvedType | None:
        if local.type is not None:
            return self._resolve(local.type)
        iterable = self.locals.iterables.get(id(local))
        return self.element_type(self.type_of(iterable)) if iterable else self.type_of(local.value)

    def _type_of_meaning(self, meaning: Meaning | None) -> ResolvedType | None:
        match meaning:
            case DeclaredType():
                return self.names.type_named(meaning.declaration.name, meaning.path, None)
            case DeclaredFunction():
                return self._type_of_function(meaning, {}, 0)
            case DeclaredVariable(variable=variable):
                if variable.type:
                    return self.resolver.resolve_type(variable.type, meaning.path)
                code = self.resolver.file(meaning.path).methods[None][MODULE_CODE]
                return self.resolver.scope(code[0]).type_of(variable.value)
            case LibraryName():
                owner, _, name = meaning.name.rpartition(".")
                return library_member(owner, name)
        return None

    def _type_of_function(
        self, declared: DeclaredFunction, bindings: dict[str, ResolvedType], skipped: int
    ) -> ResolvedType:
        function = declared.function
        written = function_type([each.type for each in function.parameters[skipped:]], function.returns)
        return self.resolver.resolve_type(written, declared.path, declared, bindings)

    def _member_type(self, owner: ResolvedType | None, name: str) -> ResolvedType | None:
        """For a method of a library, what it returns."""
        resolver = self.resolver
        for holder in self._lineage(owner) if owner else ():
            if declared := holder.declared:
                field = resolver.file(declared.path).variables(declared).get(name)
                if field and field.variable.type:
                    return resolver.resolve_type(
                        field.variable.type, declared.path, declared, resolver.bindings(holder)
                    )
                for method in resolver.own_methods_named(declared, name):
                    # A receiver gives its type's parameters names of its own.
                    spelt = method.function.type_parameters or declared.declaration.type_parameters
                    return self._type_of_function(method, dict(zip(spelt, holder.arguments, strict=False)), 1)
            elif holder.name == "struct":
                for each in holder.arguments:
                    if each.name == f".{name}":
                        return each.arguments[0]
            elif found := library_member(holder.name, name):
                return found
        return None

    def _lineage(self, resolved: ResolvedType) -> list[ResolvedType]:
        if resolved.declared:
            return [resolved, *self.resolver.supertypes(resolved)]
        members = resolved.arguments if resolved.name in ("struct", "interface") else ()
        return [
            resolved,
            *[each for member in members if member.name[0] != "." for each in self._lineage(member)],
        ]

    def _underlying(self, resolved: ResolvedType | None) -> ResolvedType | None:
        for each in self._lineage(resolved) if resolved else ():
            if each.declared is None:
                parents = library_lineage(each.name)[1:]
                return parents[-1] if parents else each
            if each.declared.declaration.kind != "alias":
                return each
        return None

    def _type_of_element(self, subscript: ir.Subscript) -> ResolvedType | None:
        owner = self.type_of(subscript.owner)
        base = self._underlying(owner)
        if base is None or base.name == "func":
            return owner
        return ResolvedType("byte") if base == _STRING else self.element_type(owner)

    def _type_of_operation(self, operation: ir.Operation) -> ResolvedType | None:
        if operation.operator in _TESTS:
            return _BOOL
        match operation.operator, operation.operands:
            case "result", (results, ir.Constant(value=int(position))):
                whole = self.type_of(results)
                if whole and whole.name == RESULTS:
                    return next(iter(whole.arguments[position:]), None)
                return _BOOL if whole and position else whole
            case "receive", (channel,):
                return self.element_type(self.type_of(channel), 0)
            case "keys", (container,):
                key = self.element_type(self.type_of(container), 0)
                return key and ResolvedType("[]", (key,))
            case (("?" | "send" | "defer" | "go" | "select"), _):
                return None
        operands = (
            operation.operands[:1] if operation.operator in ("<<", ">>", "slice") else operation.operands
        )
        # A literal takes the type of the other operand.
        typed = [each for each in operands if type(each) is not ir.Constant] or operands
        found = [each for each in map(self.type_of, typed) if each]
        return next((each for each in found if each not in _LITERALS.values()), found[0] if found else None)

    def _result(self, call: ir.Call) -> ResolvedType | None:
        callee = call.callee
        meaning = next(iter(self._meanings(callee)), None)
        if isinstance(callee, ir.Name) and meaning is None and not self.local(callee):
            return self._built_in_result(callee.name, call)
        if isinstance(callee, ir.Lambda) and callee.name == ir.INLINE_BLOCK:
            last = callee.body[-1]
            return self.type_of(last.value) if isinstance(last, ir.Jump) else None
        called = self.type_of(callee)
        if isinstance(meaning, DeclaredType) and called:
            return replace(
                called, arguments=tuple(map(self._resolve, call.type_arguments)) or called.arguments
            )
        signature = self._underlying(called)
        if signature is None or signature.name != "func" or not signature.arguments:
            return called if self.library_name(callee) else None
        if call.type_arguments and isinstance(meaning, DeclaredFunction):
            given = zip(
                meaning.function.type_parameters, map(self._resolve, call.type_arguments), strict=False
            )
            signature = self._type_of_function(meaning, dict(given), 0)
        return self._returned(signature, call)

    def _built_in_result(self, name: str, call: ir.Call) -> ResolvedType | None:
        if name == "make":
            return next(map(self._resolve, call.type_arguments), None)
        if name in _LIKE_FIRST_ARGUMENT:
            return self.type_of(next(iter(call.arguments), None))
        return _BUILT_IN_RESULTS.get(name)

    def _returned(self, signature: ResolvedType, call: ir.Call) -> ResolvedType | None:
        parameters, *results = signature.arguments
        if not results or not has_variables(results[0]):
            return next(iter(results), None)
        bindings: dict[str, ResolvedType] = {}
        for parameter, argument in zip(parameters.arguments, call.arguments, strict=False):
            self._unify(parameter, self.type_of(argument) if has_variables(parameter) else None, bindings)
        return bounded(substituted(results[0], bindings))

    def _unify(
        self, wanted: ResolvedType, given: ResolvedType | None, bindings: dict[str, ResolvedType]
    ) -> None:
        if given and wanted.is_variable:
            bindings.setdefault(wanted.name, given)
        elif given := (given if given and given.name == wanted.name else self._underlying(given)):
            for pair in zip(wanted.arguments, given.arguments, strict=False):
                self._unify(*pair, bindings)
