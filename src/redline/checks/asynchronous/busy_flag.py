"""A flag such as `loading` that a function sets while it waits, and that some path leaves set."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.blocks import is_in_catch
from redline.analysis.locks import Lock, Locking
from redline.analysis.releases import faults_of
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.control_flow import Step
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for (inner, flag), steps in _settings(inspection, scope).items():
            resets = [step for step, each in steps.items() if each.action == "give"]
            is_async = "async" in (inner or scope.function.function).modifiers
            # One that only a failure resets is meant to stay, until the page changes or other code ends it.
            is_own = any(
                scope.lambda_around(each) is inner and not is_in_catch(scope, each) for each in resets
            )
            if _is_never_reset(inspection, scope, inner, steps):
                yield inspection.hit(scope, next(iter(steps)), "never", flag=flag)
            if not (is_async and is_own) or next(iter(steps)) in resets:
                continue
            if fault := next(faults_of(scope, inner, steps, _is_await), None):
                notes = (note(scope.path, fault.line, "left"),) if fault.line else ()
                hit = inspection.hit(scope, fault.step, fault.kind, notes, flag=flag)
                # A spinner after a failed load is ugly, but a form that stays disabled loses its input.
                is_minor = fault.kind == "exception" and not inspection.fits("of_forms", flag)
                yield replace(hit, severity="info") if is_minor else hit


def _is_never_reset(
    inspection: Inspection, scope: Scope, inner: ir.Lambda | None, steps: dict[ir.Expression, Locking]
) -> bool:
    """It waits and then only stores the answer: nothing that it calls resets the flag or leaves the page."""
    first = next(iter(steps))
    if steps[first].action != "take" or type(first) is not ir.Assign:
        return False
    after = [
        each
        for each in walk((inner or scope.function.function).body)
        if each.start > first.end and not _is_in_handler(scope, each)
    ]
    flag, calls = spelling(first.target), [each for each in after if type(each) is ir.Call]
    stores = [spelling(each.target) for each in after if type(each) is ir.Assign]
    waits = [each.end for each in after if getattr(each, "operator", "") == "await"]
    waits += [each.callee.end for each in calls if called_name(each) == "then"]
    if not waits or not stores or flag in stores or any(inspection.fits("closers", each) for each in stores):
        return False
    functions = inspection.resolver.functions_in(scope.path)
    for other in map(inspection.resolver.scope, functions):
        is_caller = any(called_name(each) == scope.function.name for each in other.nodes(ir.Call))
        if is_caller and any(spelling(each.target) == flag for each in other.nodes(ir.Assign)):
            return False
    own = {each.name for each in functions} | scope.locals.by_name.keys()
    return not any(
        called_name(each) in own or inspection.fits("closers", spelling(each.callee)) for each in calls
    )


def _is_in_handler(scope: Scope, node: ir.Node) -> bool:
    """In a `catch`, as a block or as a callback."""
    takers = (
        each for each, child in scope.ancestors(node) if type(each) is ir.Call and type(child) is ir.Lambda
    )
    return is_in_catch(scope, node) or any(called_name(each) == "catch" for each in takers)


def _is_await(step: Step) -> bool:
    return isinstance(step, ir.Operation) and step.operator == "await"


def _settings(
    inspection: Inspection, scope: Scope
) -> dict[tuple[ir.Lambda | None, str], dict[ir.Expression, Locking]]:
    """By the function that sets a flag. A callback inside it may be the one that resets it."""
    pairs: list[tuple[ir.Expression, ir.Expression, ir.Expression]] = [
        *((each, each.target, each.value) for each in scope.nodes(ir.Assign)),
        *(
            (each, each.callee, each.arguments[0])
            for each in scope.nodes(ir.Call)
            if len(each.arguments) == 1
        ),
    ]
    found: dict[tuple[ir.Lambda | None, str], dict[ir.Expression, Locking]] = defaultdict(dict)
    for step, target, value in pairs:
        if isinstance(value, ir.Constant) and inspection.fits("flags", flag := spelling(target)):
            around = [each for each, _ in scope.ancestors(step) if isinstance(each, ir.Lambda)]
            owners = [scope.lambda_around(step)] if value.value is True else [*around, None]
            for owner in owners:
                found[owner, flag][step] = Locking("take" if value.value is True else "give", Lock(flag))
    return found
