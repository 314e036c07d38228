"""Calls on one object in an order that its class does not allow. The rule lists the pairs."""

import re
from collections.abc import Iterator

from redline.analysis.blocks import is_in_catch
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for local in scope.locals.by_name.values():
            for pair in inspection.options["pairs"] if local.type else ():
                if local.type and re.fullmatch(pair["type"], local.type.name):
                    uses = [(each, _use(scope, each)) for each in scope.mentions(local)]
                    if found := _misplaced(
                        scope, pair, uses, is_own=type(local) is ir.Declare and local.value is not None
                    ):
                        yield inspection.hit(scope, found, pair["message"], name=local.name)
        yield from _unfinished(inspection, scope)
        for loop in scope.nodes(ir.While):
            if second := _second_step(scope, loop):
                yield inspection.hit(scope, second, "twice", name=spelling(receiver_of(second)))


def _use(scope: Scope, mention: ir.Name) -> str:
    """The method that is called on a variable, or `>name` for the one that it is passed to."""
    parent = scope.parents.get(mention)
    if type(parent) is ir.Member:
        after = scope.parents.get(scope.parents.get(parent) or parent)
        return f"{parent.name}.{after.name}" if type(after) is ir.Member else parent.name
    return f">{called_name(parent)}" if type(parent) is ir.Call else ">"


def _misplaced(
    scope: Scope, pair: dict[str, str], uses: list[tuple[ir.Name, str]], is_own: bool
) -> ir.Name | None:
    def named(role: str) -> list[ir.Name]:
        return [each for each, use in uses if re.fullmatch(pair.get(role, ""), use)]

    calls = named("call")
    if not calls or named("unless"):
        return None
    if "unless" in pair and "after" not in pair:
        return calls[0] if is_own else None
    # The earlier call must be on the way to the later one, and not in another branch.
    for first in named("after"):
        tests = {(each.test, each.outcome) for each in tests_before(scope, first)}
        for call in calls:
            if (
                first.end < call.start
                and not is_in_catch(scope, call)
                and tests <= {(each.test, each.outcome) for each in tests_before(scope, call)}
            ):
                return first if pair.get("report") == "after" else call
    return None


def _unfinished(inspection: Inspection, scope: Scope) -> Iterator[Hit]:
    """The bytes of a buffer are taken while the stream that writes into it still holds some back."""
    for made in scope.nodes(ir.Declare):
        if not (type(made.value) is ir.New and inspection.fits("buffering", made.value.type.name)):
            continue
        wanted = [f"{each.name}.toByteArray()" for each in walk(made.value) if type(each) is ir.Name]
        attempt = next((each for each in scope.nodes(ir.Try) if made in each.resources), None)
        for call in scope.nodes(ir.Call):
            if spelling(call) in wanted and (attempt is None or call.end < attempt.end):
                earlier = [_use(scope, each) for each in scope.mentions(made) if each.end < call.start]
                if earlier and not any(re.match("close$|finish|flush|>", each) for each in earlier):
                    yield inspection.hit(scope, call, "unfinished", name=made.name)


def _second_step(scope: Scope, loop: ir.While) -> ir.Call | None:
    """A second `next` in one turn, where the first one's element is only tested."""
    if type(loop.test) is not ir.Call or called_name(loop.test) != "hasNext":
        return None
    step = f"{spelling(receiver_of(loop.test))}.next()"
    for branch in (each for each in loop.body if type(each) is ir.If):
        steps = [
            each
            for each in walk((branch.test, *branch.then))
            if type(each) is ir.Call and spelling(each) == step
        ]
        if (
            len(steps) > 1
            and type(scope.parents.get(steps[0])) is ir.Member
            and steps[0] in walk(branch.test)
        ):
            return steps[1]
    return None
