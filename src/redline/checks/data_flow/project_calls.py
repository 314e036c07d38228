"""Calls of the project's own functions, written out or generated."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from redline.checks.data_flow import library_calls, members, mybatis, objects, sources
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.library import HINT_MARK
from redline.checks.data_flow.library_calls import property_of
from redline.checks.data_flow.state import STATICS, join_states
from redline.checks.data_flow.summaries import Application
from redline.checks.data_flow.taints import only
from redline.checks.data_flow.values import FIXED, NOTHING_KNOWN, NULL, Value, constant, join_all
from redline.program import ir
from redline.program.facts import Variable
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import annotation_named, last_name

Choice = TypeVar("Choice")

_MAX_IMPLEMENTATIONS = 24
_TELLING_RESULTS = frozenset({"String", "boolean"})


def each_of(frame: Frame, choices: Sequence[Choice], run: Callable[[Choice], Value]) -> Value:
    """The outcome of running one of `choices`."""
    if len(choices) == 1:
        return run(choices[0])
    before = frame.state
    results, states = [], []
    for choice in choices:
        frame.state = before.copy()
        result = run(choice)
        if not frame.state.is_dead:
            results.append(result)
            states.append(frame.state)
    frame.state = join_states(states, before)
    return join_all(results)


def call_method(frame: Frame, receiver: Value, classes: Sequence[DeclaredType], call: Invocation) -> Value:
    methods = [
        each
        for declared in classes
        for each in fitting(frame, frame.project.methods(declared, call.name), call)
    ]
    if not methods:
        return call_generated(frame, receiver, classes[0], call)
    return _call_all(frame, list(dict.fromkeys(methods)), receiver, call, is_virtual=not receiver.classes)


def call_any(
    frame: Frame,
    overloads: Sequence[DeclaredFunction],
    receiver: Value | None,
    call: Invocation,
    is_virtual: bool,
) -> Value:
    return _call_all(frame, fitting(frame, overloads, call) or overloads[:1], receiver, call, is_virtual)


def fitting(
    frame: Frame, overloads: Sequence[DeclaredFunction], call: Invocation
) -> Sequence[DeclaredFunction]:
    if frame.language != "java":
        return [each for each in overloads if not members.is_setter(each)][-1:]
    count = len(call.arguments)
    suitable = [each for each in overloads if len(each.function.parameters) == count]
    suitable = suitable or [
        each for each in overloads if _is_variadic(each) and len(each.function.parameters) <= count + 1
    ]
    if len(suitable) > 1:
        suitable = _best_by_name(suitable, call) or suitable
    if len(suitable) > 1 and call.node is not None:
        meant = frame.project.resolver.scope(frame.function).declared_targets(call.node)
        signatures = [[parameter.type for parameter in each.function.parameters] for each in meant]
        chosen = [
            each
            for each in suitable
            if [parameter.type for parameter in each.function.parameters] in signatures
        ]
        return chosen or suitable
    return suitable


def _best_by_name(overloads: Sequence[DeclaredFunction], call: Invocation) -> list[DeclaredFunction]:
    """The overload whose parameters have just the arguments' types. It spares the index a full inference."""
    given = [_type_name(each) for each in call.arguments]
    return [
        overload
        for overload in overloads
        if [each.type and last_name(each.type.name) for each in overload.function.parameters] == given
    ]


def _type_name(value: Value) -> str | None:
    if isinstance(value.constant, str):
        return "String"
    return last_name(value.symbol.written[0]) if value.symbol else None


def _is_variadic(function: DeclaredFunction) -> bool:
    return any("variadic" in parameter.modifiers for parameter in function.function.parameters)


def _call_all(
    frame: Frame,
    methods: Sequence[DeclaredFunction],
    receiver: Value | None,
    call: Invocation,
    is_virtual: bool,
) -> Value:
    if frame.library.has_team_files and (
        behaviour := frame.project.function_symbol(methods[0]).team_behaviour
    ):
        call.symbol = frame.project.function_symbol(methods[0])
        call.receiver = None if receiver is None or receiver.referents else receiver
        return library_calls.call(
            frame, call, behaviour, lambda: _dispatch(frame, methods, receiver, call, is_virtual)
        )
    return _dispatch(frame, methods, receiver, call, is_virtual)


def _dispatch(
    frame: Frame,
    methods: Sequence[DeclaredFunction],
    receiver: Value | None,
    call: Invocation,
    is_virtual: bool,
) -> Value:
    accessed = _as_accessor(frame, methods[0], receiver, call) if receiver and len(methods) == 1 else None
    if accessed is not None:
        return accessed
    targets = [method for method in methods if method.function.body is not None]
    if is_virtual:
        targets += [each for method in methods for each in frame.project.implementations(method, receiver)]
    is_idle = targets and is_virtual and receiver is not None and _is_idle(frame, methods[0], receiver, call)
    if is_idle and not any(map(frame.engine.is_worth_following, targets)):
        for target in targets:
            frame.engine.summariser.pass_over(target)
        return frame.opaque(frame.project.type_named(methods[0].function.returns, methods[0]))
    if not targets or len(targets) > _MAX_IMPLEMENTATIONS:
        return _call_abstract(frame, methods[0], call, passes_on=bool(targets))
    before = frame.state.copy() if is_virtual else None
    result = each_of(
        frame, list(dict.fromkeys(targets)), lambda target: invoke(frame, target, receiver, call)
    )
    if before is not None and frame.state.is_dead and not call.arguments:
        # A method that only throws is usually a stub for a subclass that is not in sight.
        frame.state = before
    return objects.typed(frame, result, frame.project.type_named(methods[0].function.returns, methods[0]))


def _is_idle(frame: Frame, method: DeclaredFunction, receiver: Value, call: Invocation) -> bool:
    """Whether a call of another Java object is given nothing of interest, and gives no text or flag back.

    Most calls between services are such, and following them would read most of a large program.
    """
    returns = method.function.returns
    if frame.language != "java" or method.path == frame.function.path or returns is None:
        return False
    if last_name(returns.name) in _TELLING_RESULTS:
        return False
    for value in (receiver, *call.arguments, Value(objects=(STATICS,))):
        is_library_object = value.symbol is not None and value.symbol.is_known and not value.symbol.is_scalar
        if value.taints or value.is_function or (is_library_object and value is not receiver):
            return False
        if any(frame.state.fields(each) for each in value.objects) and (
            value is receiver or frame.state.is_tainted(value)
        ):
            return False
    return True


def _call_abstract(frame: Frame, method: DeclaredFunction, call: Invocation, passes_on: bool) -> Value:
    """A mapper's, a repository's or a client's method, which a framework implements."""
    symbol = frame.project.type_named(method.function.returns, method)
    if frame.language == "java" and mybatis.check_call(frame, method, call):
        return frame.opaque(symbol)
    taints = (
        library_calls.argument_taints(frame, call) if passes_on or frame.library.transforms(call.name) else ()
    )
    return objects.typed(frame, frame.opaque(None, frame.derive(taints, f"{call.name}@{call.line}")), symbol)


def _as_accessor(frame: Frame, method: DeclaredFunction, receiver: Value, call: Invocation) -> Value | None:
    """Runs a plain getter or setter without a summary, since most calls are these."""
    body, owner = method.function.body, method.owner
    if frame.language != "java" or owner is None or body is None or len(body) != 1 or len(call.arguments) > 1:
        return None
    statement, parameters = body[0], method.function.parameters
    if len(parameters) != len(call.arguments):
        return None
    result = None
    if isinstance(statement, ir.Jump) and statement.kind == "return" and not parameters:
        if field := _field_meant(frame, owner, statement.value):
            result = members.read_field(frame, receiver, field, call.line)
    elif (
        isinstance(statement, ir.Evaluate) and isinstance(change := statement.value, ir.Assign) and parameters
    ):
        is_plain = isinstance(change.value, ir.Name) and change.value.name == parameters[0].name
        if (
            is_plain
            and isinstance(change.target, ir.Member)
            and (field := _field_meant(frame, owner, change.target))
        ):
            value = members.stored(frame, field.variable.name, call.arguments[0], call.line)
            members.write_field(frame, receiver, field, value)
            result = NULL
    if result is not None and (result.taints or any(argument.taints for argument in call.arguments)):
        frame.consulted |= {method}
    return result


def _field_meant(
    frame: Frame, owner: DeclaredType, expression: ir.Expression | None
) -> DeclaredVariable | None:
    if isinstance(expression, ir.Member):
        is_own = isinstance(expression.owner, ir.Name) and expression.owner.name == members.THIS
        return frame.project.field(owner, expression.name) if is_own else None
    return frame.project.field(owner, expression.name) if isinstance(expression, ir.Name) else None


def invoke(frame: Frame, function: DeclaredFunction, receiver: Value | None, call: Invocation) -> Value:
    arguments = list(call.arguments)
    if frame.language == "python":
        decorators = function.function.annotations
        is_class = receiver is not None and bool(receiver.referents)
        takes_receiver = (
            annotation_named(decorators, "classmethod")
            if is_class
            else not annotation_named(decorators, "staticmethod")
        )
        if receiver is not None and function.owner is not None and takes_receiver:
            arguments.insert(0, receiver)
        receiver = None
    if receiver is None or receiver.referents or "static" in function.function.modifiers:
        receiver = NOTHING_KNOWN
    elif function.owner and not receiver.classes and not frame.project.subclass_of(receiver, function.owner):
        receiver = replace(receiver, symbol=frame.project.class_symbol(function.owner))
    context, summary = frame.engine.summariser.summary_of(
        frame, function, [receiver, *_bound(frame, function, arguments, call)]
    )
    return Application(frame, function, context, call.line).result(summary)


def _bound(frame: Frame, function: DeclaredFunction, arguments: list[Value], call: Invocation) -> list[Value]:
    """One value for each parameter."""
    parameters = function.function.parameters
    values = []
    for position, parameter in enumerate(parameters):
        if "variadic" in parameter.modifiers:
            rest, arguments = arguments[position:], arguments[:position]
            is_array = (
                frame.language == "java"
                and len(rest) == 1
                and rest[0].symbol
                and rest[0].symbol.simple_name == "[]"
            )
            value = rest[0] if is_array else objects.new_list(frame, rest)
        elif "keywords" in parameter.modifiers:
            value = objects.other_keywords(frame, call.keywords, [each.name for each in parameters])
        elif position < len(arguments):
            value = arguments[position]
        else:
            value = call.keywords.get(parameter.name) or _left_out(frame, parameter, call)
        values.append(objects.typed(frame, value, frame.project.type_named(parameter.type, function)))
    return values


def _left_out(frame: Frame, parameter: Variable, call: Invocation) -> Value:
    if "**" in call.keywords:
        return objects.read(frame, call.keywords["**"], parameter.name)
    written = call.node.arguments if call.node else ()
    if call.arguments and any(isinstance(each, ir.Operation) and each.operator == "..." for each in written):
        return call.arguments[-1]
    return constant(parameter.value.value) if isinstance(parameter.value, ir.Constant) else NOTHING_KNOWN


def call_generated(frame: Frame, receiver: Value, declared: DeclaredType, call: Invocation) -> Value:
    """A method that the source does not show: Lombok's, a record's, an enum's or an inherited one."""
    symbol = frame.project.class_symbol(declared)
    name, arguments = call.name, call.arguments
    if symbol.is_safe:
        if name in ("valueOf", "values"):
            return (
                objects.new_bag(frame, [Value(symbol=symbol)]) if name == "values" else Value(symbol=symbol)
            )
        return Value(only(receiver.taints, frame.kinds.any_type), FIXED.constant)
    if name == "start" and frame.project.methods(declared, "run") and not receiver.referents:
        return frame.call_method(receiver, "run", (), call.line)
    if name == "builder" and receiver.referents:
        return replace(frame.allocate(symbol, {}), classes=(declared,))
    if name in ("build", "toBuilder") and not arguments and not receiver.referents:
        return receiver
    field = frame.project.field(declared, name) or frame.project.field(declared, property_of(name) or "")
    if field is not None and frame.language == "java" and len(arguments) <= 1:
        if not arguments:
            return members.read_field(frame, receiver, field, call.line)
        members.write_member(frame, receiver, field.variable.name, arguments[0], call.line)
        return receiver
    if field is not None and field.variable.name == name:
        return frame.apply(members.read_field(frame, receiver, field, call.line), arguments, call.line)
    call.receiver = receiver
    call.symbol = frame.library.named(*symbol.member(name).written, f"{HINT_MARK}.{name}")
    result = library_calls.call(frame, call)
    # An inherited getter may give a type of the project, as `ServiceImpl<OrderMapper, Order>` does.
    is_generic = frame.language == "java" and any(each.arguments for each in declared.declaration.supertypes)
    if is_generic and call.node is not None and not arguments and property_of(name) and not result.referents:
        resolved = frame.project.resolver.scope(frame.function).type_of(call.node)
        result = objects.typed(frame, result, frame.project.symbol_of(resolved) if resolved else None)
    return sources.by_name(frame, property_of(name) or "", result, call.line)
