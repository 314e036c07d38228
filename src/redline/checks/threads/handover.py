"""Work that goes to another thread, without what it needs there."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.fields import field_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    names_any,
    receiver_of,
    spelling,
    walk,
)


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        function = scope.function.function
        starts: list[ir.Call | ir.New] = [
            each for each in scope.nodes(ir.Call) if inspection.fits("starts", spelling(each.callee))
        ]
        starts += [each for each in scope.nodes(ir.New) if each.type.name == "Thread"]
        tasks = [
            each.body
            for start in starts
            for each in walk(start.arguments[:1])
            if isinstance(each, ir.Lambda) and scope.lambda_around(each) is scope.lambda_around(start)
        ]
        is_waited_for = any(
            called_name(each) in ("join", "await", "get") and not each.arguments
            for each in scope.nodes(ir.Call)
        )
        for body in [
            *tasks,
            *([function.body or ()] if annotation_named(function.annotations, "Async") else []),
        ]:
            yield from _needs_request(inspection, scope, body, is_waited_for)
            yield from _late_count(inspection, scope, body)
        for body in [*tasks, *([function.body or ()] if function.name == "run" else [])]:
            yield from _stale_flag(inspection, scope, body)
        for held in (
            (each for attempt in scope.nodes(ir.Try) for each in attempt.resources)
            if not is_waited_for
            else ()
        ):
            uses = [
                each
                for each in scope.mentions(held)
                if any(each in walk(body) for body in tasks)
                and scope.lambda_around(each) is not scope.lambda_around(held)
            ]
            if uses and not any(
                called_name(each).startswith(("await", "waitFor", "get", "join"))
                and each.start > uses[-1].end
                for each in scope.nodes(ir.Call)
            ):
                yield inspection.hit(scope, uses[0], "closed", name=held.name)
        yield from _never_completed(inspection, scope)
        for call in scope.nodes(ir.Call):
            if (
                spelling(call.callee) == "CompletableFuture.allOf"
                and isinstance(scope.parents.get(call), ir.Evaluate)
                and not is_waited_for
            ):
                yield inspection.hit(scope, call, "unawaited")


def _needs_request(
    inspection: Inspection, scope: Scope, body: ir.Block, is_waited_for: bool
) -> Iterator[Hit]:
    requests = [
        each.name
        for each in scope.function.function.parameters
        if names_any(each.type, ("HttpServletRequest", "MultipartFile"))
    ]
    for call in calls_in(body):
        if (
            spelling(receiver_of(call)) in requests
            and not is_waited_for
            and called_name(call) not in ("getOriginalFilename", "getSize", "getName")
        ):
            yield inspection.hit(scope, call, "request", name=spelling(receiver_of(call)))
            return
        if inspection.fits("contexts", spelling(call.callee)) and not inspection.index.mentioning_any(
            inspection.options["carriers"], ("java",)
        ):
            yield inspection.hit(scope, call, "context", name=spelling(call.callee))
            return


def _late_count(inspection: Inspection, scope: Scope, body: ir.Block) -> Iterator[Hit]:
    """A latch that is counted down last, outside any `finally`, while someone waits with no limit."""
    match body:
        case (*work, ir.Evaluate(value=ir.Call(callee=ir.Member(name="countDown", owner=latch)) as call)):
            is_awaited = any(spelling(each) == f"{spelling(latch)}.await()" for each in scope.nodes(ir.Call))
            if is_awaited and calls_in([each for each in work if not isinstance(each, ir.Try)]):
                yield inspection.hit(scope, call, "latch", name=spelling(latch))


def _never_completed(inspection: Inspection, scope: Scope) -> Iterator[Hit]:
    for attempt in scope.nodes(ir.Try):
        for call in (
            each for each in calls_in(attempt.body) if called_name(each) == "complete" and each.arguments
        ):
            name = spelling(receiver_of(call))
            for catch in (
                attempt.catches[-1:] if "CompletableFuture" in (scope.library_name(call) or "") else ()
            ):
                later = [
                    each
                    for each in scope.nodes(ir.Name)
                    if each.name == name
                    and catch.start < each.start
                    and isinstance(scope.parents.get(each), ir.Member | ir.Call)
                ]
                if not later and not any(isinstance(each, ir.Jump) for each in walk(catch.body)):
                    yield inspection.hit(scope, catch, "incomplete", name=name)
            break


def _stale_flag(inspection: Inspection, scope: Scope, body: ir.Block) -> Iterator[Hit]:
    for loop in (each for each in walk(body) if isinstance(each, ir.While)):
        for node in walk(loop.test):
            field = field_of(scope, node) if isinstance(node, ir.Name | ir.Member) else None
            if (
                not field
                or not names_any(field.variable.type, ("boolean", "Boolean"))
                or {"volatile", "final"} & set(field.variable.modifiers)
            ):
                continue
            name = field.variable.name
            others = [
                inspection.resolver.scope(each)
                for each in inspection.resolver.functions_in(scope.path)
                if each is not scope.function and inspection.fits("stops", each.name)
            ]
            is_set = any(
                spelling(each.target).rpartition(".")[2] == name
                for other in others
                for each in other.nodes(ir.Assign)
            )
            if (
                is_set
                and field.path == scope.path
                and "synchronized" not in scope.function.function.modifiers
            ):
                hit = inspection.hit(scope, node, "flag", name=name)
                # In practice a thread reads the field anew after each wait.
                waits = any(inspection.fits("waits", called_name(each)) for each in calls_in(loop.body))
                yield replace(hit, line=field.variable.line, severity="info" if waits else None)
