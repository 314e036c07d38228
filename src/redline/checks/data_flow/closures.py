"""Lambdas and nested functions. They run where they are called, on the caller's heap."""

from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from redline.checks.data_flow import objects, sources
from redline.checks.data_flow.frame import Endpoint, Frame, Scope
from redline.checks.data_flow.members import THIS, is_top_level
from redline.checks.data_flow.state import CAPTURED, STATICS, join_states
from redline.checks.data_flow.values import NOTHING_KNOWN, NULL, Closure, Value, join, join_all, knowing
from redline.program import ir
from redline.program.facts import Function, Variable
from redline.program.python.expressions import annotation_of
from redline.program.symbols import DeclaredFunction

ANONYMOUS = "<anonymous>"
"""The variable for the object of a Java anonymous class, in whose methods `this` stays the outer one."""

_MAX_NESTED_RUNS = 2
_MAX_FRUITLESS_RUNS = 8
"""How often a lambda that returns nothing tainted is run with the same data in its reach."""


def create(frame: Frame, node: ir.Lambda) -> Value:
    closure = frame.engine.closure(node, frame.function)
    variables = frame.state.variables
    captured = {CAPTURED + name: variables[name] for name in closure.names if name in variables}
    holder = frame.allocate(None, dict(captured.items())) if captured else NOTHING_KNOWN
    value = replace(holder, referents=(closure,))
    frame.visible.add(closure)
    frame.scope.uncalled[closure] = value
    return value


def declare_handler(frame: Frame, node: ir.Declare) -> bool:
    """Follows a nested function as a request handler if its decorators make it one."""
    decorators = []
    inner = node.value
    while isinstance(inner, ir.Call) and len(inner.arguments) == 1:
        decorators.append(inner.callee)
        inner = inner.arguments[0]
    if not decorators or not isinstance(inner, ir.Lambda) or inner.name != node.name:
        return False
    value = frame.state.variables[node.name] = create(frame, inner)
    parameters = [
        Variable(name=each.name, line=each.line, type=each.type, value=each.value)
        for each in inner.parameters
    ]
    function = Function(
        name=inner.name,
        line=inner.line,
        start_line=inner.line,
        end_line=inner.line,
        annotations=tuple(map(annotation_of, decorators)),
    )
    if endpoint := sources.endpoint_of(frame, DeclaredFunction(frame.function.path, function)):
        arguments = [sources.parameter_value(frame, each, endpoint, False, inner.name) for each in parameters]
        run_aside(frame, frame.engine.closure(inner, frame.function), value, arguments, endpoint)
    return True


def run_aside(
    frame: Frame, closure: Closure, value: Value, arguments: Sequence[Value], endpoint: Endpoint | None = None
) -> None:
    """Looks for flows in a function that something else will call, and leaves the state as it was."""
    if endpoint is not None or (not frame.running and len(frame.engine.stack) == 1):
        frame.engine.summariser.start_afresh(frame)
    before = frame.state.copy()
    throws, frame.scope.throws = frame.scope.throws, []
    run(frame, closure, value, arguments, {}, endpoint=endpoint)
    frame.scope.throws = throws
    frame.engine.leftovers.keep(frame)
    frame.state = before


def run(
    frame: Frame,
    closure: Closure,
    value: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    receiver: Value | None = None,
    endpoint: Endpoint | None = None,
) -> Value:
    frame.spend(4)
    for scope in (frame.scope, *frame.outer_scopes):
        scope.uncalled.pop(closure, None)
    is_at_home = closure in frame.visible
    given = join_all(Value(frame.state.contents(each)) for each in (*arguments, *keywords.values())).taints
    variables = frame.state.variables if is_at_home else _captured_by(frame, value)
    in_reach = (frame.state.contents(variables[name]) for name in closure.names if name in variables)
    occasion = (closure, frozenset((each.root, each.kinds) for each in chain(given, *in_reach)))
    # Placeholders mean something in one frame only.
    runs = frame.fruitless_runs if occasion[1] else frame.engine.summariser.fruitless_runs
    if runs[occasion] >= _MAX_FRUITLESS_RUNS:
        return NOTHING_KNOWN
    if frame.running.count(closure) >= _MAX_NESTED_RUNS or frame.engine.summariser.has_had_enough(closure):
        return Value(given).keeping(frame.kinds.injections)
    outer_variables, outer_function, outer_visible = frame.state.variables, frame.function, frame.visible
    frame.state.variables = variables.copy()
    frame.function, frame.visible = closure.function, outer_visible.copy() if is_at_home else set()
    frame.outer_scopes.append(frame.scope)
    frame.scope = scope = Scope(frame.scope.throws, endpoint)
    frame.running.append(closure)
    _bind_parameters(frame, closure.node, arguments, keywords, receiver)
    result = run_body(frame, closure.node.body)
    frame.running.pop()
    frame.scope, frame.function, frame.visible = frame.outer_scopes.pop(), outer_function, outer_visible
    inner_variables, frame.state.variables = frame.state.variables, outer_variables
    for name, old in outer_variables.items() if is_at_home else ():
        new = inner_variables.get(name, old)
        if new is not old and name not in scope.declared:
            # In Python the assignment may have made a local of the same name.
            outer_variables[name] = join(old, new) if frame.language == "python" else new
    runs[occasion] += not frame.state.is_tainted(result)
    return result


def _captured_by(frame: Frame, value: Value) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    for object_id in value.objects:
        for key, captured in frame.state.fields(object_id).items():
            if isinstance(key, str) and key.startswith(CAPTURED):
                name = key.removeprefix(CAPTURED)
                variables[name] = join(variables[name], captured) if name in variables else captured
    return variables


def _bind_parameters(
    frame: Frame,
    node: ir.Lambda,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    receiver: Value | None,
) -> None:
    variables = frame.state.variables
    if receiver is not None and frame.language == "java":
        variables[ANONYMOUS] = receiver
        frame.scope.declared.add(ANONYMOUS)
    if receiver is not None and THIS not in variables:
        variables[THIS] = receiver
        frame.scope.declared.add(THIS)
    for position, parameter in enumerate(node.parameters):
        value = arguments[position] if position < len(arguments) else keywords.get(parameter.name)
        symbol = frame.project.type_named(parameter.type, frame.function)
        if parameter.name == node.rest:
            value, arguments = objects.new_list(frame, arguments[position:]), arguments[:position]
        elif parameter.name == node.keywords:
            value = objects.other_keywords(frame, keywords, [each.name for each in node.parameters])
        elif value is None and parameter.value is not None:
            value = join(frame.opaque(symbol), frame.evaluate(parameter.value))
        value = frame.opaque(symbol) if value is None else objects.typed(frame, value, symbol)
        variables[parameter.name] = as_parameter(frame, parameter.name, value, parameter.line)
        frame.scope.declared.add(parameter.name)
        frame.forks.note_assignment(parameter.name)
    type_unnamed_parameter(frame, [parameter.name for parameter in node.parameters])


def type_unnamed_parameter(frame: Frame, names: Sequence[str]) -> None:
    """In `({ query }, res) => ...` only the second parameter tells what the first is."""
    if frame.language != "javascript" or len(names) < 2 or not names[0].startswith("<"):
        return
    first, second = frame.state.variables[names[0]], frame.state.variables[names[1]]
    for callback in (each for file in frame.library.files for each in file.callback):
        if (
            first.symbol is None
            and second.symbol
            and callback.parameters[1:2] == (second.symbol.simple_name,)
        ):
            frame.state.variables[names[0]] = replace(
                first, symbol=frame.library.named(callback.parameters[0])
            )


def as_parameter(frame: Frame, name: str, value: Value, line: int) -> Value:
    """`value`, with what its parameter's name says about it."""
    if value.symbol is None and frame.language != "java" and not value.referents:
        guess = frame.library.unknown.hinted(name)
        if guess.is_known and not objects.is_fully_known(frame, value):
            value = replace(value, symbol=guess)
    return sources.by_name(frame, name, value, line)


def _has_more_to_show(frame: Frame, closure: Closure) -> bool:
    """A lambda that nothing calls is followed once, and again only with tainted data in its reach."""
    variables = frame.state.variables
    is_new = closure not in frame.engine.set_aside
    frame.engine.set_aside.add(closure)
    reachable = (variables[name] for name in closure.names if name in variables)
    return is_new or STATICS in frame.state.heap or any(map(frame.state.is_tainted, reachable))


def _hoist(frame: Frame, body: ir.Block) -> None:
    for statement in body:
        function = statement.value if isinstance(statement, ir.Declare) else None
        if isinstance(function, ir.Lambda) and function.name:
            frame.state.variables[function.name] = create(frame, function)
            frame.scope.declared.add(function.name)


def decorated(frame: Frame, declared: DeclaredFunction, line: int) -> Value | None:
    """What the project's own decorators make of a Python function, if it has any."""
    meanings = [frame.project.meaning(each.name, declared) for each in declared.function.annotations]
    decorators = [
        meaning
        for meaning, written in zip(meanings, declared.function.annotations, strict=True)
        if isinstance(meaning, Value) and meaning.is_function and not written.arguments
    ]
    if not decorators or any(each.function is declared for each in frame.running):
        return None
    value = plain = Value(referents=(frame.engine.closure_of(declared),))
    for decorator in reversed(decorators):
        wrapper = frame.apply(decorator, [value], line)
        value = wrapper if wrapper.is_function else value
    return None if value is plain or frame.state.is_dead else value


def run_body(frame: Frame, body: ir.Block) -> Value:
    """Runs a function or lambda to each of its ends. Leaves the state after it, and gives its result."""
    scope = frame.scope
    entry = frame.state.copy()
    if frame.language == "javascript" and not is_top_level(frame):
        _hoist(frame, body)
    frame.execute(body)
    if not frame.state.is_dead:
        scope.returns.append((NULL, frame.state))
    result = join_all(knowing(value, state.cleared) for value, state in scope.returns)
    frame.state = join_states((state for _, state in scope.returns), entry)
    if scope.yielded:
        result = objects.new_bag(frame, scope.yielded)
    is_dead, frame.state.is_dead = frame.state.is_dead, False
    while scope.uncalled:
        closure, value = next(iter(scope.uncalled.items()))
        if _has_more_to_show(frame, closure):
            run_aside(frame, closure, value, ())
        scope.uncalled.pop(closure, None)
    frame.state.is_dead = is_dead
    return result
