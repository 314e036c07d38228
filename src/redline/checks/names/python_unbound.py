"""Python's variables that some path reads before anything has assigned them."""

import re
from collections.abc import Iterator
from typing import cast

from redline.analysis.exits import Exits
from redline.analysis.ty import Diagnostic
from redline.checks.names.faults import Fault
from redline.checks.names.python_code import BROAD, catches, caught
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import (
    called_name,
    spelling,
    walk,
    walk_here,
)
from redline.regexes import lazy_regex

_OF_CONNECTIONS = ("RequestException", "RequestError", "ConnectionError", "Timeout", "ClientError")
_NEVER_EMPTY = ("range", "enumerate", "zip", "items", "keys", "values", "split", "sorted", "reversed")
_HARMLESS = ("time", "now", "len", "str", "debug", "info", "warning", "print", "isinstance", "strip", "lower")
_REMOTE = lazy_regex(r"(?i)requests|http|client|session|redis|cache|driver|objects|\bdb\b|url|…|/")
_ENDING = lazy_regex(r"exit|abort|fail|die|error|raise|skip", re.IGNORECASE)


def unbound(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """Most paths that ty suspects cannot be taken, since one test decides the binding and the use."""
    resolver = program.index.resolver
    function = resolver.function_at(found.path, found.line)
    names = resolver.scope(function).nodes(ir.Name) if function else []
    use = next((each for each in names if (each.name, each.line) == (quoted[0], found.line)), None)
    return _unbound(resolver.scope(function), use) if function and use else None


def _unbound(scope: Scope, use: ir.Name) -> Fault | None:
    name, path, file = use.name, scope.path, scope.resolver.file(scope.path)
    if re.search(rf"{name}['\"] (?:not )?in (?:locals|dir|vars|globals)\(", scope.resolver.index.text(path)):
        return None
    if catches(scope.resolver, path, use.line, "NameError", "UnboundLocalError"):
        return None
    inner = [
        each
        for each in file.inner_imports.get(name, ())
        if each.within and each.within[0] <= use.line <= each.within[1]
    ]
    if inner:
        fault = Fault(
            "unbound", path, use.line, name, Message.of("shadowed", name=name), None, (path, inner[0].line)
        )
        return None if file.imports[name].within else fault
    bindings: list[ir.Node] = [each for each in scope.nodes(ir.Declare) if each.name == name]
    bindings += [each for each in scope.nodes(ir.Assign) if spelling(each.target) == name]
    if _is_only_updated(scope, use):
        return Fault("unbound", path, use.line, name, Message.of("early", name=name))
    bindings = sorted((each for each in bindings if each.line < use.line), key=lambda each: each.line)
    if not bindings or not (reason := _reason(scope, use, bindings)):
        return None
    message, declared = Message.of(reason, name=name), (path, bindings[0].line)
    is_minor = reason == "branch" and _is_dispatch(scope, bindings)
    return Fault("unbound", path, use.line, name, message, None, declared, is_minor_if_old=is_minor)


def _is_dispatch(scope: Scope, bindings: list[ir.Node]) -> bool:
    """Several cases of one value each bind it, and only the case that nobody has written does not."""
    around = [each for each, _ in scope.ancestors(bindings[0]) if isinstance(each, ir.If | ir.Switch)]
    if not around or isinstance(first := around[0], ir.Switch):
        return bool(around)
    arms = [first]
    while len(rest := arms[-1].otherwise) == 1 and type(rest[0]) is ir.If:
        arms.append(rest[0])
    is_shared = bool(set.intersection(*(_variables(scope, [each.test]) for each in arms)))
    is_bound = not any(_may_skip(scope, each.then, bindings, []) for each in arms)
    return len(arms) > 1 and not arms[-1].otherwise and is_shared and is_bound


def _is_only_updated(scope: Scope, use: ir.Name) -> bool:
    """Nothing but `+=` and its like sets the variable."""
    local = scope.local(use)
    values = scope.values_of(local) if type(local) is ir.Declare else []
    is_updated = all(type(each) is ir.Operation and spelling(each.operands[0]) == use.name for each in values)
    other_form = rf"\b(?:as|for|import|global|nonlocal)\b[ \w,(]* {use.name}\b"
    return bool(values) and is_updated and not re.search(other_form, scope.resolver.index.text(scope.path))


def _reason(scope: Scope, use: ir.Name, bindings: list[ir.Node]) -> str:
    around_use = dict(scope.ancestors(use))
    shared = set.intersection(*({node for node, _ in scope.ancestors(each)} for each in bindings))
    for holder, child in scope.ancestors(bindings[0]):
        # What stands between the use and the statement that it shares with the binding.
        between = [each for each in around_use if each not in shared]
        is_tested = any(_is_conditional(each, around_use[each]) for each in between)
        if holder not in shared or is_tested or any(isinstance(each, ir.Lambda) for each in between):
            continue
        if isinstance(holder, ir.Try) and child in holder.body:
            if any(isinstance(each, ir.Try) and each.catches for each in between):
                return ""
            # A handler may set a flag that keeps the use from running.
            flags = {spelling(each.target) for each in walk_here(holder.catches) if type(each) is ir.Assign}
            asked = [each.test for each in scope.nodes(ir.If) if holder.line < each.line < use.line]
            if reason := _after_failure(scope, holder, child, bindings[0].line, around_use.get(holder)):
                return "" if reason == "swallowed" and flags & _variables(scope, asked) else reason
        if holder in around_use:
            break
    tops = {
        next(
            (
                each
                for each, _ in reversed(list(scope.ancestors(one)))
                if each not in around_use and not _is_with(each)
            ),
            one,
        )
        for one in bindings
    }
    top, *others_that_bind = sorted(tops, key=lambda each: each.line)
    if (
        (others_that_bind and not _may_all_fail(scope, [top, *others_that_bind]))
        or not isinstance(top, ir.If | ir.ForEach | ir.Switch)
        or scope.lambda_around(use) is not scope.lambda_around(top)
    ):
        return ""
    outside = dict(scope.ancestors(top))
    inside = [
        each for each, child in around_use.items() if each not in outside and _is_conditional(each, child)
    ]
    if any(not isinstance(each, ir.If | ir.ForEach) for each in inside):
        return ""
    # A test of what the statement tests or sets may rule the path out, before the statement or after it.
    branches = [each for each in walk_here([top, *others_that_bind]) if type(each) is ir.If]
    related = _variables(
        scope, [each.test for each in branches] + ([top.iterable] if type(top) is ir.ForEach else [])
    )
    related |= _variables(scope, [top.subject] if type(top) is ir.Switch else [])
    related |= {spelling(each.target) for each in walk_here(top) if type(each) is ir.Assign} - {use.name}
    others = [
        each.test
        for each in scope.nodes(ir.If)
        if each.line < use.line
        and each not in branches
        and (each in outside or _leaves(scope, each.then) or _leaves(scope, each.otherwise))
    ]
    others += [each.test for each in inside if type(each) is ir.If]
    others += [each.iterable for each in inside if type(each) is ir.ForEach]
    others += [scope.only_value(each) for each in walk(others) if type(each) is ir.Name]
    related |= _variables(
        scope,
        [
            scope.only_value(each)
            for branch in branches
            for each in walk(branch.test)
            if type(each) is ir.Name
        ],
    )
    # Whoever tests the variable itself expects it to have a default.
    if related & _variables(scope, others) and (inside or not _is_tested(scope, use)):
        return ""
    if isinstance(top, ir.If):
        return "branch" if _may_skip(scope, (top,), bindings, []) else ""
    if isinstance(top, ir.Switch):
        is_open = all(
            case.labels and all(type(each) is ir.Constant for each in case.labels) for case in top.cases
        )
        return "branch" if is_open else ""
    if bindings[0] is not top.variable and _may_be_empty(scope, top) and not top.otherwise:
        return "loop"
    is_search = all(
        type(scope.parents.get(scope.parents.get(each, each))) in (ir.If, ir.Try) for each in bindings
    )
    is_refused = any(type(each) is ir.Jump and each.kind == "throw" for each in walk_here(top))
    return (
        "loop"
        if is_search and not is_refused and not top.otherwise and _may_skip(scope, top.body, bindings, [])
        else ""
    )


def _is_with(node: ir.Node) -> bool:
    return type(node) is ir.Try and not node.catches


def _is_tested(scope: Scope, use: ir.Name) -> bool:
    parent = scope.parents.get(use)
    if type(parent) is ir.Operation and (parent.operator == "!" or spelling(parent.operands[-1]) == "None"):
        return getattr(scope.parents.get(parent), "test", None) is parent
    return getattr(parent, "test", None) is use


def _may_all_fail(scope: Scope, statements: list[ir.Node]) -> bool:
    """Each is an `if` with no `else`, and they test different things or one thing for different values."""
    tests = [each.test for each in statements if type(each) is ir.If and not each.otherwise]
    if len(tests) < len(statements):
        return False
    read = [_variables(scope, [each]) for each in tests]
    is_choice = all(getattr(each, "operator", "") == "==" for each in tests)
    return is_choice or sum(map(len, read)) == len(set().union(*read))


def _may_be_empty(scope: Scope, loop: ir.ForEach) -> bool:
    """It reads what a call finds or streams, and neither counts nor goes through something at hand."""
    source = scope.only_value(loop.iterable)
    return type(source) is ir.Call and called_name(source) not in _NEVER_EMPTY


def _variables(scope: Scope, tests: list[ir.Expression]) -> set[str]:
    """What the tests read. The entries of a dictionary are as good as variables of their own."""
    entries: dict[ir.Node, str] = {}
    for node in walk(tests):
        match node:
            case (
                ir.Subscript(owner=holder, key=ir.Constant(value=str(key)))
                | ir.Operation(operator="in", operands=(ir.Constant(value=str(key)), holder))
                | ir.Call(
                    callee=ir.Member(owner=holder, name="get"), arguments=(ir.Constant(value=str(key)), *_)
                )
            ) if type(node) is not ir.Operation or re.fullmatch(r"\w+", key):
                entries[holder] = f"{spelling(holder)}[{key}]"
    values = (each for each in walk(tests) if isinstance(each, ir.Name | ir.Member))
    parts = {
        (each.callee if type(each) is ir.Call else getattr(each, "owner", None))
        for each in walk(tests)
        if not (type(each) is ir.Member and type(scope.parents.get(each)) is ir.Call)
    }
    return {spelling(each) for each in values if each not in parts and each not in entries} | {
        *entries.values()
    }


def _leaves(scope: Scope, block: ir.Block) -> bool:
    last = block[-1] if block else None
    call = last.value if type(last) is ir.Evaluate else None
    if type(call) is ir.Operation and call.operator == "await":
        call = call.operands[0]
    if type(call) is not ir.Call:
        return type(last) is ir.Jump
    called = spelling(call.callee)
    if _ENDING.search(called) and "log" not in called.lower():
        return True
    return cast(Index, scope.resolver.index).shared(Exits).never_returns(scope, call)


def _may_skip(scope: Scope, block: ir.Block, bindings: list[ir.Node], failed: list[ir.Expression]) -> bool:
    """Whether a way through the block binds nothing. `failed` are the tests of the arms before it."""
    if _leaves(scope, block) and getattr(block[-1], "kind", "") != "break":
        return False
    for each in block:
        if type(each) is ir.If:
            # `elif not a` after `if a` stands for `else`.
            is_last = any(_is_opposite(each.test, other) for other in failed)
            is_skipped = not is_last and _may_skip(scope, each.otherwise, bindings, [*failed, each.test])
            if not is_skipped and not _may_skip(scope, each.then, bindings, []):
                return False
        elif not (
            type(each) is ir.Try and any(_may_skip(scope, catch.body, bindings, []) for catch in each.catches)
        ) and any(node in bindings for node in walk_here(each)):
            return False
    return True


def _is_opposite(test: ir.Expression, other: ir.Expression) -> bool:
    """The same values under another operator."""
    leaves = [
        [spelling(each) for each in walk(one) if type(each) is not ir.Operation] for one in (test, other)
    ]
    return leaves[0] == leaves[1]


def _is_conditional(node: ir.Node, child: ir.Node) -> bool:
    if isinstance(node, ir.Operation):
        return node.operator in ("&&", "||") and child is not node.operands[0]
    if isinstance(node, ir.ForEach):
        return child is not node.iterable
    return isinstance(node, ir.Switch) or (
        isinstance(node, ir.If | ir.While | ir.Conditional) and child is not node.test
    )


def _after_failure(scope: Scope, attempt: ir.Try, binding: ir.Node, line: int, place: ir.Node | None) -> str:
    """`place` is the part of the `try` that holds the use; None if the use follows it."""
    ahead = attempt.body[: attempt.body.index(binding) + 1]
    calls = [each for each in walk_here(ahead) if isinstance(each, ir.Call) and each.line <= line]
    if not any(_may_fail(scope, each) for each in calls):
        return ""
    if place is None:
        return "swallowed" if any(_goes_on(scope, each) for each in attempt.catches) else ""
    if isinstance(place, ir.Catch):
        # A narrow handler is mostly meant for a later statement, unless it is for a failed connection.
        return (
            "handler"
            if caught(place) & {*BROAD, *_OF_CONNECTIONS}
            or (binding is attempt.body[-1] and not isinstance(binding, ir.ForEach))
            else ""
        )
    return "handler" if place in attempt.final else ""


def _may_fail(scope: Scope, call: ir.Call) -> bool:
    """Not a harmless built-in, nor a function of the project that only hands out what it holds."""
    if called_name(call) in _HARMLESS or _is_lookup(scope, call):
        return False
    bodies = [each.function.body for each in scope.targets(call)]
    return not bodies or not all(
        body and getattr(body[-1], "kind", "") == "return" and all(map(_is_harmless, walk(body)))
        for body in bodies
    )


def _is_lookup(scope: Scope, call: ir.Call) -> bool:
    """A dictionary's `get`, which is given no address and is not awaited."""
    if (
        called_name(call) != "get"
        or call.keywords
        or getattr(scope.parents.get(call), "operator", "") == "await"
    ):
        return False
    written = " ".join(map(spelling, (call.callee, *call.arguments[:1])))
    return bool(call.arguments) and not scope.targets(call) and not _REMOTE.search(written)


def _is_harmless(node: ir.Node) -> bool:
    if type(node) is ir.Call:
        # With a default, `get` is a dictionary's and no request.
        return called_name(node) in _HARMLESS or (called_name(node) == "get" and len(node.arguments) == 2)
    if type(node) is ir.Jump:
        return node.kind == "return"
    return isinstance(
        node, ir.Name | ir.Member | ir.Constant | ir.Items | ir.Declare | ir.Assign | ir.Evaluate
    )


def _goes_on(scope: Scope, handler: ir.Catch) -> bool:
    return not any(
        _leaves(scope, (each,)) for each in walk_here(handler.body) if isinstance(each, ir.Statement)
    )


def unbound_in_finally(scope: Scope) -> Iterator[Fault]:
    """ty assumes that a `try` has run to its end before `finally`."""
    for attempt in scope.nodes(ir.Try) if scope.function.name != MODULE_CODE else ():
        names = {each.name: each for each in reversed(list(walk(attempt.final))) if isinstance(each, ir.Name)}
        assigned = {each.target for each in walk(attempt.final) if isinstance(each, ir.Assign)}
        for use in (each for each in names.values() if each not in assigned):
            if (
                isinstance(local := scope.local(use), ir.Declare)
                and attempt.line < local.line < attempt.final[0].line
            ):
                yield from filter(None, [_unbound(scope, use)])
