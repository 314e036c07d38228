"""Following statements in order: branches, loops, exceptions and returns."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.checks.data_flow import closures, forks, guards, members, objects, pages, sinks
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.state import State, join_states
from redline.checks.data_flow.taints import Clearances
from redline.checks.data_flow.values import (
    FIXED,
    NOTHING_KNOWN,
    NULL,
    EnumMember,
    Value,
    constant,
    join,
    join_all,
)
from redline.program import ir

_LATER = ("Mono", "Future")
_MAX_CERTAIN_PASSES = 4
_MAX_PASSES = 4
_MAX_REPEATED_NESTING = 4
"""Deeper loops are followed once, or the work would double with each level."""


def declare(frame: Frame, node: ir.Declare) -> None:
    if frame.language == "python" and closures.declare_handler(frame, node):
        return
    if branches := forks.as_branches(node, frame.state):
        branch(frame, branches)
    else:
        bind(frame, node, NULL if node.value is None else frame.evaluate(node.value))


def bind(frame: Frame, node: ir.Declare, value: Value) -> None:
    if node.type is not None:
        value = objects.typed(frame, value, frame.project.type_named(node.type, frame.function))
    value = members.stored(frame, node.name, value, node.line)
    if members.is_top_level(frame):
        members.assign_name(frame, node.name, value)
    else:
        frame.scope.declared.add(node.name)
        members.set_local(frame, node.name, value)


def evaluate(frame: Frame, node: ir.Evaluate) -> None:
    if branches := forks.as_branches(node, frame.state):
        branch(frame, branches)
    else:
        frame.evaluate(node.value)


def _split(frame: Frame, test: Value, written: ir.Expression | None = None) -> State:
    """Goes on as if `test` held, and returns the state in which it does not."""
    otherwise = frame.state.copy()
    for state, outcome in ((otherwise, False), (frame.state, True)):
        if written is not None:
            frame.forks.narrow(state, written, outcome)
        state.assume(guards.shows(frame, test, outcome))
    return otherwise


def branch(frame: Frame, node: ir.If) -> None:
    otherwise = _split(frame, frame.evaluate(node.test), node.test)
    tested_at = frame.forks.moment
    frame.execute(node.then)
    taken, frame.state = frame.state, otherwise
    frame.execute(node.otherwise)
    frame.forks.join(node.test, tested_at, taken, frame.state)
    frame.state = taken


def repeat(frame: Frame, node: ir.While) -> None:
    exits: list[State] = []
    is_first = node.runs_once

    def enter() -> bool:
        nonlocal is_first
        if is_first:
            is_first = False
            return True
        leaving = _split(frame, frame.evaluate(node.test))
        exits.append(leaving)
        return leaving.is_dead

    breaks = _loop(frame, enter, node.body, node.step)
    if not frame.state.is_dead:
        enter()
    frame.state = join_states(exits, frame.state)
    frame.execute(node.otherwise)
    frame.state = join_states([frame.state, *breaks], frame.state)


def for_each(frame: Frame, node: ir.ForEach) -> None:
    container = frame.evaluate(node.iterable)
    is_over_keys = frame.language == "python" and objects.is_mapping(frame, container)
    element = objects.keys(frame, container) if is_over_keys else objects.elements(frame, container)
    before = frame.state.cleared
    known_after_body: list[Clearances] = []

    def enter() -> bool:
        bind(frame, node.variable, element)
        return False

    breaks = _loop(frame, enter, node.body, (), known_after_body, bool(objects.length_of(frame, container)))
    if known_after_body and not breaks:
        frame.state.assume(_checked_throughout(known_after_body[0], before))
    frame.execute(node.otherwise)
    frame.state = join_states([frame.state, *breaks], frame.state)


def _checked_throughout(after_body: Clearances, before: Clearances) -> Clearances:
    """A loop that leaves at the first bad element has checked them all when it runs to its end."""
    return guards.throughout({key: kinds for key, kinds in after_body.items() if before.get(key) != kinds})


def _loop(
    frame: Frame,
    enter: Callable[[], bool],
    body: ir.Block,
    step: ir.Block,
    known_after_body: list[Clearances] | None = None,
    is_never_empty: bool = False,
) -> list[State]:
    """Leaves the state at the loop's head, and returns those at its `break`s.

    `enter` starts a pass, and says whether the loop was sure to make it.
    """
    scope = frame.scope
    outer_breaks, outer_continues = scope.breaks, scope.continues
    breaks: list[State] = []
    scope.breaks = breaks
    frame.loop_depth += 1
    certain_passes = _MAX_CERTAIN_PASSES if frame.loop_depth == 1 else int(frame.loop_depth <= 2)
    passes = _MAX_PASSES if frame.loop_depth <= _MAX_REPEATED_NESTING else 1
    is_bounded = known_after_body is not None
    is_first = True
    while passes:
        head = frame.state.copy()
        is_certain = enter()
        scope.continues = []
        frame.execute(body)
        frame.state = join_states([frame.state, *scope.continues], frame.state)
        frame.execute(step)
        if known_after_body is not None and not frame.state.is_dead:
            known_after_body.append(frame.state.cleared)
        if frame.state.is_dead:
            frame.state = head if is_bounded and not is_never_empty else frame.state
            break
        frame.state.end_pass(head)
        if is_certain and certain_passes and (is_first or frame.state.has_grown_from(head)):
            certain_passes -= 1
            is_first = False
            continue
        if not is_never_empty:
            frame.state.absorb(head)
        is_never_empty = False
        if not frame.state.has_grown_from(head):
            break
        _forget_counters(frame, head)
        passes -= 1
    frame.loop_depth -= 1
    scope.breaks, scope.continues = outer_breaks, outer_continues
    return breaks


def _forget_counters(frame: Frame, head: State) -> None:
    """A value that changes with each pass would otherwise be taken to have only its first few values."""
    variables = frame.state.variables
    for name, old in head.variables.items():
        new = variables.get(name, old)
        if new is not old and new.constant != old.constant and new.possibilities:
            kinds = set(map(type, new.possibilities))
            if int in kinds or float in kinds:
                variables[name] = Value(new.taints, symbol=frame.library.number)
            elif str in kinds:
                variables[name] = replace(new, constant=FIXED.constant)


def switch(frame: Frame, node: ir.Switch) -> None:
    subject = frame.evaluate(node.subject)
    unmatched = frame.state
    entries = []
    for case in node.cases:
        states = []
        for label in case.labels:
            frame.state = unmatched
            test = _case_test(frame, subject, label)
            unmatched = _split(frame, test)
            states.append(frame.state)
        entries.append(join_states(states, unmatched) if case.labels else None)
    scope = frame.scope
    outer_breaks, scope.breaks = scope.breaks, []
    frame.state = join_states((), unmatched)
    for case, entry in zip(node.cases, entries, strict=True):
        frame.state.absorb(entry or unmatched)
        frame.execute(case.body)
    if None not in entries:
        frame.state.absorb(unmatched)
    frame.state = join_states([frame.state, *scope.breaks], frame.state)
    scope.breaks = outer_breaks


def _case_test(frame: Frame, subject: Value, label: ir.Expression) -> Value:
    if isinstance(subject.constant, EnumMember) and isinstance(label, ir.Name) and frame.language == "java":
        return constant(subject.constant.name == label.name)
    value = frame.evaluate(label)
    return guards.equality(frame, subject, value) if value.is_constant else NOTHING_KNOWN


def nested(frame: Frame, node: ir.Nested) -> None:
    frame.execute(node.body)
    for state in frame.scope.labelled.pop(node.label, ()):
        frame.state.absorb(state)


def attempt(frame: Frame, node: ir.Try) -> None:
    scope = frame.scope
    failed = frame.state.copy() if node.catches or node.final else None
    outer_throws, outer_overwritten = scope.throws, frame.overwritten
    overwritten: dict[str, Value] = {}
    if failed is not None:
        frame.overwritten = overwritten
    if node.catches:
        scope.throws = []
    for resource in node.resources:
        bind(frame, resource, _entered(frame, resource))
    frame.execute(node.body + node.otherwise)
    throws, scope.throws, frame.overwritten = scope.throws, outer_throws, outer_overwritten
    if failed is None:
        return
    for state in (frame.state, *(state for _, state in throws if node.catches)):
        failed.absorb(state)
    for name, value in overwritten.items():
        failed.variables[name] = join(failed.variables.get(name, value), value)
        if outer_overwritten is not None:
            outer_overwritten[name] = failed.variables[name]
    completed = frame.state
    thrown = Value(join_all(value for value, _ in throws).taints)
    for catch in node.catches:
        frame.state = failed.copy()
        bind(frame, catch.variable, thrown)
        frame.execute(catch.body)
        completed.absorb(frame.state)
    if node.final and overwritten and not completed.is_dead:
        # It also runs after a `return` or an exception, with values that do not outlast it.
        frame.state = failed
        frame.execute(node.final)
    frame.state = failed if completed.is_dead and node.final else completed
    frame.execute(node.final)
    frame.state.is_dead = frame.state.is_dead or completed.is_dead


def _entered(frame: Frame, resource: ir.Declare) -> Value:
    value = NULL if resource.value is None else frame.evaluate(resource.value)
    for name in ("__enter__", "__aenter__") if frame.language == "python" else ():
        if members.has_method(frame, value, name):
            return frame.call_method(value, name, (), resource.line)
    return value


def jump(frame: Frame, node: ir.Jump) -> None:
    value = NULL if node.value is None else frame.evaluate(node.value)
    state, scope = frame.state, frame.scope
    if state.is_dead:
        return
    if node.kind == "return":
        scope.returns.append((_returned(frame, value, node.line), state))
    elif node.kind == "throw":
        scope.throws.append((Value(state.contents(value)).after(frame.step(node.line, "thrown")), state))
    elif node.label:
        scope.labelled.setdefault(node.label, []).append(state)
    else:
        (scope.breaks if node.kind == "break" else scope.continues).append(state)
    frame.state = State({}, {}, {}, state.initial)
    frame.state.is_dead = True


def _returned(frame: Frame, value: Value, line: int) -> Value:
    if frame.scope.endpoint is not None:
        _check_response(frame, value, line)
    name = frame.running[-1].node.name if frame.running else frame.function.label
    if not value.taints or not name or name[0] == "<":
        return value
    sinks.check_name(frame, name, value, line)
    return value.after(frame.step(line, f"returned by `{name}`"))


def _check_response(frame: Frame, value: Value, line: int) -> None:
    """What a handler returns is as good as passed to the framework's `return`."""
    endpoint = frame.scope.endpoint
    if endpoint is None or endpoint.handler.returns is None:
        return
    parts = objects.items_of(frame, value) if frame.language == "python" else None
    options = {}
    if parts and len(parts) in (2, 3) and not parts[1].taints:
        # A body, then a status or headers.
        value, options["headers"] = parts[0], parts[-1]
    symbol = frame.library.named(endpoint.handler.returns).member("return")
    for page in symbol.behaviour.pages:
        pages.check_call(frame, Invocation(line, "return", symbol, None, [value]), page)
    if frame.language == "java":
        value = _text_response(frame, value)
    if value.taints:
        written = endpoint.annotation.arguments if endpoint.annotation else {}
        options |= {option: frame.evaluate(expression) for option, expression in written.items()}
        call = Invocation(line, "return", symbol, None, [value], options)
        sinks.check_call(frame, call, symbol.behaviour.sinks)


def _text_response(frame: Frame, value: Value) -> Value:
    """The String that a Java handler returns, perhaps in a wrapper such as `ResponseEntity`."""
    declared = frame.project.type_named(frame.function.function.returns, frame.function)
    while declared is not None and declared.simple_name.endswith(("Entity", *_LATER)):
        if declared.simple_name.endswith(_LATER):
            value = objects.elements(frame, value)
        declared = next((each for each in declared.arguments if each is not frame.library.unknown), None)
    symbol = declared or value.symbol
    return objects.typed(frame, value, symbol) if symbol is not None and symbol.is_text else NOTHING_KNOWN
