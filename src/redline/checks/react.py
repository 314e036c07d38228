"""Faults in React components: their state, their handlers and their hooks."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import (
    called_name,
    dotted_name,
    receiver_of,
    returned_values,
    walk,
    walk_here,
)
from redline.rules.rule import Rule

_HOOK = re.compile(r"use(?:State|Effect|LayoutEffect|Memo|Callback|Ref|Reducer|ImperativeHandle)")
_MUTATORS = frozenset(
    {"push", "pop", "shift", "unshift", "splice", "sort", "reverse", "add", "set", "delete"}
)
_INHERITED = frozenset({"props", "state", "context", "refs", "setState", "forceUpdate"})

Fault = tuple[int, str, str]
"""Its line, its message and the name that it is about."""


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    cue, find = _FINDERS[rule.options["finds"]]
    for body in bodies_with(program, rule, cue, with_tests=False):
        for line, message, name in find(body) if not body.path.endswith(".vue") else ():
            key = f"{body.declared.label} {message} {name}"
            yield Hit(path=body.path, line=line, message=Message.of(message, name=name), key=key)


def _states(scope: Scope) -> dict[str, str]:
    """The variable of each setter, from `const [page, setPage] = useState()`."""
    pairs: dict[str, list[str]] = {}
    for each in scope.nodes(ir.Declare):
        if type(each.value) is ir.Call and called_name(each.value) == "useState":
            pairs[each.name] = []
        elif type(each.value) is ir.Subscript:
            pairs.get(dotted_name(each.value.owner) or "", []).append(each.name)
    return {names[1]: names[0] for names in pairs.values() if len(names) == 2}


def _is_component_class(body: Body) -> bool:
    parents = body.declared.owner.declaration.supertypes if body.declared.owner else ()
    return [each.name.removeprefix("React.") for each in parents] in (["Component"], ["PureComponent"])


def _state(body: Body) -> Iterator[Fault]:
    scope, states = body.scope, _states(body.scope)
    calls = scope.nodes(ir.Call)
    is_rendered = any(called_name(call) in ("setState", "forceUpdate") for call in calls)
    if (
        _is_component_class(body)
        and not is_rendered
        and not re.search(f"{CONSTRUCTOR}|WillMount", body.declared.name)
    ):
        for each in scope.nodes(ir.Assign):
            if type(each.target) is ir.Member and dotted_name(each.target.owner) == "this.state":
                yield each.line, "assigned", each.target.name
    for member in scope.nodes(ir.Member) if states else ():
        name = dotted_name(member.owner) or ""
        is_bare = name in states.values() and not member.access and not scope.lambda_around(member)
        if is_bare and _starts_null(scope, member.owner) and not tests_before(scope, member):
            yield member.line, "null", name
    for call in calls if states else ():
        state = states.get(dotted_name(call.callee) or "")
        inner = scope.lambda_around(call) if state and len(call.arguments) == 1 else None
        if state is None or inner is None:
            continue
        given = scope.only_value(call.arguments[0])
        names = {state, dotted_name(call.arguments[0])}
        is_state = any(
            dotted_name(each) == state and _is_state(scope, each) for each in (given, *_first(scope, call))
        )
        if is_state and any(each.start < call.start and _changes(each, names) for each in walk(inner.body)):
            yield call.line, "", state
        elif not is_state and (read := _read_next(scope, call, state, inner)):
            yield read.line, "stale", state


def _first(scope: Scope, call: ir.Call) -> list[ir.Expression]:
    """The argument, and what it was declared with."""
    given = call.arguments[0]
    local = scope.local(given) if type(given) is ir.Name else None
    return [given, *(scope.values_of(local) if local and len(scope.values_of(local)) == 1 else ())]


def _is_state(scope: Scope, name: ir.Expression) -> bool:
    local = scope.local(name) if type(name) is ir.Name else None
    return local is not None and type(local.value) is ir.Subscript


def _starts_null(scope: Scope, name: ir.Expression) -> bool:
    local = scope.local(name) if type(name) is ir.Name else None
    made = scope.only_value(local.value.owner) if local and type(local.value) is ir.Subscript else None
    return type(made) is ir.Call and all(getattr(each, "value", 0) is None for each in made.arguments)


def _changes(node: ir.Node, names: set[str | None]) -> bool:
    if type(node) is ir.Call and called_name(node) in _MUTATORS:
        return dotted_name(receiver_of(node)) in names - {None}
    target = node.target if type(node) is ir.Assign else None
    return isinstance(target, ir.Member | ir.Subscript) and dotted_name(target.owner) in names - {None}


def _read_next(scope: Scope, call: ir.Call, state: str, inner: ir.Lambda) -> ir.Node | None:
    """The state as an argument of the very next statement, when the new value does not rest on the old."""
    statements = [each.value if type(each) is ir.Evaluate else None for each in inner.body]
    if call not in statements[:-1] or type(call.arguments[0]) is not ir.Name:
        return None
    after = statements[statements.index(call) + 1]
    if type(after) is not ir.Call or called_name(after).startswith("set") or called_name(after) == "log":
        return None
    names = [each for each in walk_here(after.arguments) if type(each) is ir.Name]
    if any(each.name == dotted_name(call.arguments[0]) for each in names):
        return None
    return next((each for each in names if each.name == state and _is_state(scope, each)), None)


def _handlers(body: Body) -> Iterator[Fault]:
    scope, owner = body.scope, body.declared.owner
    text = scope.resolver.index.text(body.path)
    is_class = owner is not None and _is_component_class(body) and "assign(this," not in text
    methods = scope.resolver.file(body.path).methods.get(owner, {}) if is_class else {}
    used = [call.callee for call in scope.nodes(ir.Call)]
    for element in scope.nodes(ir.Call):
        given = element.arguments[0] if len(element.arguments) == 1 else None
        # The properties of a JSX element are a record that no source spells.
        for pair in given.pairs if type(given) is ir.Record and not given.end else ():
            value = pair.value
            if not re.fullmatch("on[A-Z].*", str(getattr(pair.key, "value", ""))):
                continue
            if type(value) is ir.Call and _returns_nothing(scope, value):
                yield value.line, "", called_name(value)
            elif type(value) is ir.Lambda and (named := _only_named(scope, value)):
                yield value.line, "uncalled", named
            elif type(value) is ir.Member and dotted_name(value.owner) == "this" and value.name in methods:
                function = methods[value.name][0].function
                is_method = re.search(rf"^\s*(?:async )?{re.escape(value.name)}\(", text, re.MULTILINE)
                is_bound = function.annotations or re.search(
                    rf"this\.{re.escape(value.name)}\s*=|[aA]utoBind|bindAll", text
                )
                if (
                    is_method
                    and not is_bound
                    and any(dotted_name(each) == "this" for each in walk_here(function.body))
                ):
                    yield value.line, "unbound", value.name
            elif type(value) is ir.Member:
                used.append(value)
    for callee in used if is_class and owner else ():
        this, _, name = (dotted_name(callee) or "").removesuffix(".bind").partition(".")
        if this != "this" or not name.isidentifier() or name in _INHERITED or name in methods:
            continue
        start = next(each for each in walk(callee) if type(each) is ir.Name)
        is_declared = re.search(rf"(?<![\w$]){re.escape(name)}\s*(?:[?!]?:|=[^=])", text)
        if not is_declared and id(start) not in scope.locals.receivers:
            yield callee.line, "missing", name


def _only_named(scope: Scope, handler: ir.Lambda) -> str:
    """The function in `() => save`."""
    match handler.body:
        case (ir.Jump(value=ir.Name() as value),) if type(scope.only_value(value)) is ir.Lambda:
            return value.name
    return ""


def _returns_nothing(scope: Scope, call: ir.Call) -> bool:
    if dotted_name(call.callee) in (*_states(scope), "this.setState"):
        return True
    bodies = [each.function.body or () for each in scope.declared_targets(call)]
    bodies += [each.body for each in scope.lambdas(call)]
    return bool(bodies) and all(each and not any(returned_values(each)) for each in bodies)


def _hooks(body: Body) -> Iterator[Fault]:
    scope = body.scope
    for call in scope.nodes(ir.Call):
        name = called_name(call)
        if not _HOOK.fullmatch(name) or (scope.qualified_name(call.callee) or "") != f"react.{name}":
            continue
        first = call.arguments[0] if call.arguments else None
        if name.endswith("Effect") and type(first) is ir.Lambda and "async" in first.modifiers:
            yield call.line, "async", name
        if type(first) is ir.Lambda and call.end:
            yield from _dependencies(scope, call, first)
        inner = scope.lambda_around(call)
        block = inner.body if inner else body.block
        statement = next((each for each in block if call in walk_here(each)), None)
        earlier = block[: block.index(statement)] if statement else ()
        leaves = any(type(each) is ir.Jump and each.kind == "return" for each in walk_here(earlier))
        if leaves or isinstance(statement, ir.If | ir.Switch | ir.While | ir.ForEach):
            yield call.line, "", name
            return


def _dependencies(scope: Scope, hook: ir.Call, function: ir.Lambda) -> Iterator[Fault]:
    states, listed = _states(scope), hook.arguments[1] if len(hook.arguments) == 2 else None
    named = {each.name for each in walk(listed) if type(each) is ir.Name}
    if called_name(hook).endswith("Effect"):
        # A new object or number on every run, with nothing to stop it, renders for ever.
        for statement in takewhile(lambda each: type(each) is not ir.If, function.body):
            call = statement.value if isinstance(statement, ir.Evaluate | ir.Jump) else None
            state = states.get(dotted_name(call.callee) or "") if type(call) is ir.Call else None
            if state and type(call) is ir.Call and (len(hook.arguments) == 1 or state in named):
                given = next(iter(call.arguments), None)
                if isinstance(given, ir.Items | ir.Record) or getattr(given, "operator", "") == "+":
                    yield call.line, "loop", state
    elif type(listed) is ir.Items and "exhaustive" not in scope.resolver.index.text(scope.path).lower():
        reads = (each for each in walk(function.body) if type(each) is ir.Name and each.name not in named)
        for read in (each for each in reads if each.name in states.values() and _is_state(scope, each)):
            yield listed.line, "stale", read.name
            break


_FINDERS: dict[str, tuple[str, Callable[[Body], Iterator[Fault]]]] = {
    "state": (r"useState\b|this\.state\.\w+ =", _state),
    "handlers": (r"\bon[A-Z]\w*=\{(?:[\w.]+\(|\(\) => \w+\})|this\.\w+[.(}]", _handlers),
    "hooks": (rf"{_HOOK.pattern}[(<]", _hooks),
}
