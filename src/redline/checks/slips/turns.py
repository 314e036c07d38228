"""Loops whose turns undo each other, or that spin."""

import re
from collections.abc import Iterator

from redline.analysis.values.terms import measured
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.questions import question_of
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, chain_of, receiver_of, spelling, walk
from redline.regexes import lazy_regex

Loop = ir.While | ir.ForEach
_SUM = lazy_regex(r"(?i).*(total|sum|amount).*")
_COUNTER = lazy_regex(
    r"(?i)(current_?)?page_?(no|num|number|index)?|offset|retry_?(count|times)?|retries|attempts?|tries"
)
_WAITS = lazy_regex(r"(?i).*(sleep|wait|park|take|yield|delay|acquire|poll|select|read|receive|recv).*")


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        loops: list[Loop] = [*code.nodes(ir.ForEach), *code.nodes(ir.While)]
        for loop in loops:
            yield from _one_object(code, loop)
            if isinstance(loop, ir.ForEach):
                yield from _overwritten(code, loop)
                yield from _batches(code, loop)
                yield from _carried_over(code, loop)
            elif not loop.step:
                yield from _spinning(code, loop)
                yield from _same_turn(code, loop)


def _declared_outside(code: Code, value: ir.Expression | None, loop: Loop) -> ir.Declare | None:
    local = code.scope.local(value) if isinstance(value, ir.Name) else None
    return local if isinstance(local, ir.Declare) and local.line < loop.line else None


def _one_object(code: Code, loop: Loop) -> Iterator[Hit]:
    """Each turn fills the same object and adds it to a list."""
    statements = [each.value for each in loop.body if isinstance(each, ir.Evaluate)]
    for call in statements:
        if not isinstance(call, ir.Call) or called_name(call) not in ("add", "push", "append"):
            continue
        local = _declared_outside(code, call.arguments[0], loop) if len(call.arguments) == 1 else None
        values = code.scope.values_of(local) if local else []
        if not local or len(values) != 1 or not isinstance(values[0], ir.New | ir.Record):
            continue
        filled = [
            getattr(each.target, "owner", None) if isinstance(each, ir.Assign) else chain_of(each)[1]
            for each in statements
            if isinstance(each, ir.Assign)
            or (isinstance(each, ir.Call) and called_name(each).startswith(("set", "put")))
        ]
        is_copied = (
            code.scope.semantics.has_pointers
            or code.scope.declared_targets(call)
            or values[0].line > loop.line
        )
        if (
            local.name in map(spelling, filled)
            and not is_copied
            and "StringB" not in str(code.scope.type_of(receiver_of(call)))
        ):
            yield code.hit(call.line, name=local.name)


def _overwritten(code: Code, loop: ir.ForEach) -> Iterator[Hit]:
    """A sum, a verdict or a list of all elements, of which each turn forgets the turns before."""
    for statement in loop.body:
        match statement:
            case ir.Evaluate(value=ir.Assign(target=ir.Name(name=name) as target, operator="", value=value)):
                local = _declared_outside(code, target, loop)
            case _:
                continue
        if not (local and local.value and any(each.start > loop.end for each in code.scope.mentions(local))):
            continue
        first = code.text(local.value).lower()
        uses = [
            code.scope.parents.get(each)
            for each in walk(loop)
            if isinstance(each, ir.Name) and each.name == name
        ]
        if isinstance(local.value, ir.New) and isinstance(value, ir.New):
            is_total = len(uses) > 1 and all(
                getattr(each, "name", "") in ("add", "put", "addAll") for each in uses[1:]
            )
        else:
            is_sum = _SUM.fullmatch(name) and re.fullmatch(r"0(\.0)?|.*(zero|\(\W?0\W?\))", first)
            is_total = len(uses) == 1 and bool(
                is_sum or (first in ("true", "false") and not isinstance(value, ir.Constant))
            )
        if is_total and not any(
            isinstance(each, ir.Jump) and each.kind == "break" for each in walk(loop.body)
        ):
            yield code.hit(statement.line, "sum", name=name)


def _batches(code: Code, loop: ir.ForEach) -> Iterator[Hit]:
    """A list that is handed on when full must be emptied then, and handed on again at the end."""
    for branch in loop.body:
        match branch:
            case ir.If(
                test=ir.Operation(operator=">=" | "==" | ">", operands=(size, full)), otherwise=()
            ) if spelling(full) != "0" and not any(isinstance(each, ir.Jump) for each in walk(branch)):
                batch = _declared_outside(code, measured(size), loop)
            case _:
                continue
        mentions = code.scope.mentions(batch) if batch else []
        inside = [
            code.scope.parents.get(each) for each in mentions if branch.test.end < each.start < branch.end
        ]
        taker = next((each for each in inside if isinstance(each, ir.Call)), None)
        if not (batch and taker):
            continue
        if not any(isinstance(each, ir.Assign | ir.Member) for each in inside):
            if not any("clear" in code.program.index.text(each.path) for each in code.scope.targets(taker)):
                yield code.hit(taker.line, "uncleared", name=batch.name)
        elif mentions[-1].start < branch.end:
            yield code.hit(branch.line, "remainder", name=batch.name)


def _carried_over(code: Code, loop: ir.ForEach) -> Iterator[Hit]:
    """A value that only some elements set, and that every element is then given."""
    for position, branch in enumerate(loop.body):
        if not isinstance(branch, ir.If) or branch.otherwise or _leaves(branch):
            continue
        for store in (each.value for each in branch.then if isinstance(each, ir.Evaluate)):
            local = _declared_outside(code, store.target, loop) if isinstance(store, ir.Assign) else None
            if not (
                local and isinstance(local.value, ir.Constant) and len(code.scope.values_of(local)) == 2
            ) or re.match("last|prev|cur", local.name):
                continue
            reads = code.scope.mentions(local)[1:]
            takers = [code.scope.parents.get(each) for each in reads if branch.end < each.start < loop.end]
            is_stored = any(
                isinstance(each, ir.Call)
                and called_name(each).startswith(("set", "put"))
                and code.scope.parents.get(each) in loop.body[position:]
                for each in takers
            )
            if is_stored and len(takers) == len(reads):
                yield code.hit(local.line, "carried", name=local.name)


def _leaves(branch: ir.If) -> bool:
    return any(isinstance(each, ir.Jump) for each in walk(branch))


def _same_turn(code: Code, loop: ir.While) -> Iterator[Hit]:
    """A count of attempts, or the number of a page, that the loop reads and never moves on."""
    for name in (
        each
        for each in walk((loop.test, *loop.body))
        if isinstance(each, ir.Name) and _COUNTER.fullmatch(each.name)
    ):
        local = _declared_outside(code, name, loop)
        if (
            local
            and spelling(local.value) in ("0", "1")
            and len(code.scope.values_of(local)) == 1
            and local.keyword not in ("final", "const")
        ):
            # `constant-condition` has the loops that nothing leaves.
            if any(isinstance(each, ir.Jump) for each in walk(loop.body)) or name not in walk(loop.test):
                yield code.hit(loop.line, "counter", name=name.name)
            return


def _spinning(code: Code, loop: ir.While) -> Iterator[Hit]:
    """It goes round at once while there is nothing to do, or once its thread is interrupted."""
    for attempt in (
        each for each in loop.body if isinstance(each, ir.Try) and "nterrupt" not in code.text(loop.test)
    ):
        for catch in attempt.catches:
            stays = not any(
                isinstance(each, ir.Jump | ir.Assign) and getattr(each, "kind", "") != "continue"
                for each in walk(catch.body)
            )
            names = [called_name(each) for each in calls_in(catch.body)]
            if (
                stays
                and "interrupt" in names
                and not re.search("(?i)stop|shutdown|close|exit|^set", " ".join(names))
            ):
                yield code.hit(catch.line, "interrupted")
    body = loop.body[0].body if loop.body and isinstance(loop.body[0], ir.Try) else loop.body
    for position, statement in enumerate(body[:2]):
        if not isinstance(statement, ir.If) or (asked := question_of(code, statement.test)) is None:
            continue
        idle = statement.otherwise if asked.answer else statement.then
        is_round = [getattr(each, "kind", "") for each in idle] == ["continue"] or (
            not idle and len(body) == position + 1
        )
        calls = calls_in((loop.test, *body[:position], statement.test))
        is_shared = isinstance(asked.subject, ir.Name) and code.scope.local(asked.subject) is None
        is_polled = any(called_name(each) in ("poll", "peek") and not each.arguments for each in calls)
        waits = any(
            _WAITS.fullmatch(called_name(each)) and (each.arguments or called_name(each) != "poll")
            for each in (*calls, *calls_in(loop.body[1:] if body is not loop.body else ()))
        )
        is_endless = re.fullmatch(
            r"(?i)true|.*(running|stop|interrupt|shutdown|closed|started).*", code.text(loop.test)
        )
        if asked.kind == "present" and is_round and is_endless and (is_shared or is_polled) and not waits:
            yield code.hit(statement.line, "spin")
