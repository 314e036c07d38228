"""A failure that is passed on as a success, or lost before anything looks at it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from redline.analysis.blocks import block_around
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named, short_name
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null
from redline.checks.values.failed_results import failed_results
from redline.checks.values.reporting import calls_before, does_work, fault, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.walking import called_name, returned_values, spelling, walk, walk_here
from redline.text import split_lines

_CAREFUL_CALLERS = 2


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    for catch in scope.nodes(ir.Catch):
        yield from _caught_as_success(values, scope, catch)
    if scope.semantics.error_type:
        for jump in scope.nodes(ir.Jump):
            if jump.kind == "return" and jump.value and _returns_error(scope, jump):
                yield from _returned_error(values, values.flow(scope), jump)
        yield from _overwritten(values, scope)
        yield from _ignored(values, scope)
        yield from _shadowed(scope)
        yield from _other_tested(scope)
        yield from failed_results(scope)


def _caught_as_success(values: Values, scope: Scope, catch: ir.Catch) -> Iterator[Hit]:
    last = catch.body[-1] if catch.body else None
    value = last.value if type(last) is ir.Jump and last.kind == "return" else None
    made = value.callee if type(value) is ir.Call else value
    caught = catch.variable.type
    if (
        last
        and is_named("makes_success", short_name(made))
        and (caught is None or caught.name in ("Exception", "Throwable"))
    ):
        given = value.arguments if type(value) is ir.Call else ()
        is_plain = all(type(each) is ir.Constant and each.value in (True, None) for each in given)
        yield fault(scope, last, "caught", is_sure=is_plain and not _is_explained(values, scope, catch, last))


def _is_explained(values: Values, scope: Scope, start: ir.Node, end: ir.Node) -> bool:
    lines = split_lines(values.index.text(scope.path))[max(start.line - 2, 0) : end.line]
    return any("//" in each or "# " in each for each in lines)


def _returns_error(scope: Scope, jump: ir.Jump) -> bool:
    returns = (scope.lambda_around(jump) or scope.function.function).returns
    last = returns.arguments[-1] if returns and returns.name == "()" and returns.arguments else returns
    return last is not None and last.name == scope.semantics.error_type


def _is_error(scope: Scope, value: ir.Node) -> bool:
    found = scope.type_of(value) if type(value) is ir.Name else None
    return (
        type(value) is ir.Name
        and value.name != "_"
        and (found.name == scope.semantics.error_type if found else "err" in value.name.lower())
    )


def _returned_error(values: Values, flow: Flow, jump: ir.Jump) -> Iterator[Hit]:
    scope, state = flow.scope, flow.before(jump)
    results = jump.value.items if type(jump.value) is ir.Items else (jump.value,)
    error, branch = results[-1], scope.parents.get(jump)
    if state is None or error is None:
        return
    if type(error) is ir.Call and spelling(error.callee) == "fmt.Errorf" and type(branch) is ir.If:
        for cause in error.arguments[1:]:
            if (
                _is_error(scope, cause)
                and (held := flow.fact(cause, state)).is_null
                and held.by
                and not held.is_stale
                and jump in branch.then
            ):
                if held.by is branch.test:
                    yield fault(scope, branch.test, "inverted", value=shown(cause))
                else:
                    yield fault(scope, jump, "no_cause", note(scope, held.by, "nil_here"), value=shown(cause))
    is_wrapped = type(error) is ir.Call and bool(error.arguments) and is_call_of("wraps_error", error)
    error = error.arguments[0] if is_wrapped and type(error) is ir.Call else error
    known = flow.fact(error, state)
    if not known.is_null or known.is_stale or type(branch) is not ir.If or jump not in branch.then:
        return
    test = branch.test
    tested = (
        test.operands[0]
        if type(test) is ir.Operation and len(test.operands) == 2 and is_null(test.operands[1])
        else None
    )
    is_failure = tested is not None and getattr(test, "operator", "") == "!=" and _is_error(scope, tested)
    is_bare = all(type(each) in (ir.Constant, ir.Record, ir.Items) for each in results[:-1])
    if is_null(error):
        if is_failure and is_bare and not does_work(branch.then[:-1]) and tested:
            is_sure = (
                len(branch.then) == 1
                and not _is_explained(values, scope, branch, jump)
                and not scope.lambda_around(jump)
                # A callback that is handed an error, as by `Walk`, returns nil to go on.
                and not (type(tested) is ir.Name and isinstance(scope.local(tested), Variable))
                and not _is_answer(scope, branch, results[:-1])
            )
            is_examined = any(
                spelling(each) == spelling(tested)
                for call in scope.nodes(ir.Call)
                if call.line <= jump.line and spelling(call.callee) in ("errors.Is", "errors.As")
                for each in call.arguments
            )
            yield fault(scope, jump, "nil", is_sure=is_sure and not is_examined, value=shown(tested))
    elif known.by and (
        is_failure or is_wrapped or (is_bare and results[1:] and type(known.by) is ir.Operation)
    ):
        is_inverted = known.by is test
        if not is_inverted or results[1:] or is_wrapped:
            yield fault(scope, jump, "wrong", note(scope, known.by, "nil_here"), value=shown(error))


def _is_answer(scope: Scope, branch: ir.If, results: Sequence[ir.Expression | None]) -> bool:
    """The call was a question, such as whether a file exists, and its failure says no."""
    asked = max(
        (each for each in calls_before(scope, branch.test) if each.end),
        key=lambda each: each.end,
        default=None,
    )
    says_no = len(results) == 1 and getattr(results[0], "value", None) is False
    return says_no or (asked is not None and is_named("probes", called_name(asked)))


def _shadowed(scope: Scope) -> Iterator[Hit]:
    """`:=` in a block makes a new `err`, which is let go there, and the code after it reads the old one."""
    for made in scope.nodes(ir.Declare):
        if made.value is None or made.name[0] in "<_" or scope.parents.get(made) is None:
            continue
        is_error = is_named("errors", made.name)
        if not is_error and getattr(made.value, "operator", "") != "result":
            continue
        own = scope.mentions(made)
        is_passed_on = any(not isinstance(scope.parents.get(each), ir.Operation) for each in own)
        later = (
            each
            for each in scope.nodes(ir.Name)
            if each.name == made.name and each.line > made.line and each not in own
        )
        read = next(later, None)
        outer = scope.local(read) if read else None
        if (
            read
            and outer
            and outer.line < made.line
            and not (is_error and is_passed_on)
            and type(outer) is ir.Declare
            and (
                is_error
                or all(
                    getattr(scope.parents.get(each), "operator", "") != "address"
                    for each in scope.mentions(outer)
                )
            )
            and all(is_null(each) or type(each) is ir.New for each in scope.values_of(outer))
        ):
            yield fault(scope, made, "shadowed", note(scope, read, "nil_here"), value=made.name)


def _other_tested(scope: Scope) -> Iterator[Hit]:
    """A call's error goes into one variable, and the `if` right after it tests another."""
    for branch in scope.nodes(ir.If):
        match branch.test:
            case ir.Operation(operator="!=", operands=(ir.Name() as tested, ir.Constant(value=None))):
                block = block_around(scope, branch)
                made = block[block.index(branch) - 1] if branch in block[1:] else None
                if type(made) is not ir.Declare or made.line != branch.line:
                    continue
                is_own = any(each.name == tested.name for each in block if type(each) is ir.Declare)
                is_tested = any(
                    type(scope.parents.get(each)) is ir.Operation for each in scope.mentions(made)
                )
                are_errors = is_named("errors", made.name) and is_named("errors", tested.name)
                if are_errors and not is_own and not is_tested:
                    yield fault(scope, branch.test, "other", value=made.name, other=tested.name)


def _ignored(values: Values, scope: Scope) -> Iterator[Hit]:
    """A call of the project as a statement, where the function's other callers take its error."""
    resolver = values.index.resolver
    for call in (each.value for each in scope.nodes(ir.Evaluate) if type(each.value) is ir.Call):
        if is_named("tears_down", called_name(call)) or is_call_of("logs", call):
            continue
        for target in scope.declared_targets(call)[:1]:
            returns = target.function.returns
            is_harmless = target.function.body and all(map(is_null, returned_values(target.function.body)))
            if returns is None or returns.name != scope.semantics.error_type or is_harmless:
                continue
            sites = [each for each in resolver.callers(target) if not values.index.is_test(each.caller.path)]
            holders = [
                resolver.scope(each.caller).parents.get(each.call) for each in sites if each.call is not call
            ]
            taken = [
                each for each in holders if type(each) is not ir.Evaluate and getattr(each, "name", "") != "_"
            ]
            if len(taken) >= _CAREFUL_CALLERS and len(taken) == len(holders):
                is_cleanup = any(
                    type(each) is ir.If and "err" in map(spelling, walk(each.test))
                    for each, _ in scope.ancestors(call)
                )
                yield fault(scope, call, "ignored", is_sure=not is_cleanup, value=called_name(call))


def _overwritten(values: Values, scope: Scope) -> Iterator[Hit]:
    """An error that the next call replaces before anything has read it."""
    blocks = {
        scope.parents.get(holder)
        for each in scope.nodes(ir.Assign)
        if _is_error(scope, each.target) and (holder := scope.parents.get(each))
    }
    for parent in blocks:
        parts = (
            [scope.function.function.body]
            if parent is None
            else [getattr(parent, name, ()) for name in ("then", "otherwise", "body")]
        )
        for block in filter(None, parts):
            stores = [
                (position, made) for position, each in enumerate(block) if (made := _error_store(scope, each))
            ]
            for (first, (name, value)), (second, (again, _)) in pairwise(stores):
                between = list(walk(block[first + 1 : second + 1]))
                is_read = sum(type(each) is ir.Name and each.name == name for each in between) > 1
                is_call = type(value) is ir.Call or getattr(value, "operator", "") == "result"
                if (
                    name == again
                    and is_call
                    and not is_read
                    and not any(type(each) is ir.Jump for each in walk_here(block[first:second]))
                    and type(block[second]) is ir.Evaluate
                ):
                    yield fault(
                        scope,
                        block[first],
                        "overwritten",
                        note(scope, block[second], "replaced_here"),
                        value=name,
                    )


def _error_store(scope: Scope, statement: ir.Statement) -> tuple[str, ir.Expression | None] | None:
    if type(statement) is ir.Declare and statement.name == "err":
        return statement.name, statement.value
    made = statement.value if type(statement) is ir.Evaluate else None
    return (
        (spelling(made.target), made.value)
        if type(made) is ir.Assign and _is_error(scope, made.target)
        else None
    )
