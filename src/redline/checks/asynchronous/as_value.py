"""A promise or a coroutine that stands where its result is meant."""

import re
from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.analysis.promises import Pending, function_around, pending
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.locals import Local
from redline.program.scope import Scope
from redline.program.walking import called_name, names_any, spelling, walk

_COMPUTING = frozenset({"+", "-", "*", "/", "//", "%", "<", ">", "<=", ">=", "template", "in", "slice"})


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            if inspection.fits("synchronous", called_name(call)):
                continue
            if isinstance(scope.parents.get(call), ir.Evaluate):
                continue
            variable = _holder(scope, call)
            mentions = _reads(scope, variable, call) if variable else [call]
            uses = [(each, _use(inspection, scope, each)) for each in mentions]
            if not any(use for _, use in uses) or not (
                found := pending(scope, call) or _of_library(inspection, scope, call)
            ):
                continue
            if variable and any(_is_settled(scope, each) for each in mentions):
                # Whoever awaits it knows what it is, and may test whether there is one.
                uses = [
                    (each, use)
                    for each, use in uses
                    if use not in ("tested", "returned", "compared", "stored")
                ]
            for mention, use in uses:
                if use and (use != "passed" or _wants_value(inspection, scope, mention)):
                    yield _hit(inspection, scope, found, mention, use)
                    break


def _of_library(inspection: Inspection, scope: Scope, call: ir.Call) -> Pending | None:
    return Pending(call, None) if inspection.fits("of_libraries", scope.library_name(call)) else None


def _hit(inspection: Inspection, scope: Scope, found: Pending, mention: ir.Expression, use: str) -> Hit:
    notes = [note(scope.path, mention.line, "used")] if mention.line != found.call.line else []
    if callee := found.callee:
        notes.append(note(callee.path, callee.function.line, "declared", function=found.name))
    return inspection.hit(scope, found.call, use, tuple(notes), callee, function=found.name)


def _holder(scope: Scope, call: ir.Call) -> Local | None:
    variable: Local | None = None
    match parent := scope.parents.get(call):
        case ir.Declare(type=None) if id(parent) not in scope.locals.resources:
            variable = parent
        case ir.Assign(target=ir.Name() as target) if parent.value is call:
            variable = scope.local(target)
    return variable if isinstance(variable, ir.Declare) else None


def _reads(scope: Scope, variable: Local, call: ir.Call) -> list[ir.Expression]:
    """The mentions that can see the call's result, since no other value is assigned between."""
    values = scope.values_of(variable)
    if len(values) == 1:
        return list(scope.mentions(variable))
    inner, reads = scope.lambda_around(call), list[ir.Expression]()
    for statement in (each for each, _ in scope.ancestors(call) if scope.lambda_around(each) is inner):
        for later in statements_after(scope, statement):
            nodes = set(walk(later))
            if not nodes.isdisjoint(values):
                return reads
            # A promise that is kept for later is tested for being there, so only a member counts.
            owners = {each.owner for each in nodes if type(each) is ir.Member}
            reads += [each for each in scope.mentions(variable) if each in owners]
    return reads


def _use(inspection: Inspection, scope: Scope, value: ir.Expression) -> str:
    """The name of the message for a use that needs the result; empty for any other."""
    is_lazy = scope.semantics.starts_when_awaited
    match parent := scope.parents.get(value):
        case ir.If() | ir.While() | ir.Operation(operator="!"):
            return "tested"
        case ir.Conditional() if parent.test is value:
            return "tested"
        case ir.Operation(operator="&&" | "||" | "??"):
            is_last = parent.operands[-1] is value
            return "tested" if not is_last or _use(inspection, scope, parent) == "tested" else ""
        case ir.Operation(operator="==" | "!="):
            return "compared" if any(type(each) is ir.Constant for each in parent.operands) else ""
        case ir.Operation() if parent.operator in _COMPUTING:
            is_element = parent.operator == "in" and parent.operands[0] is value
            return "" if is_element else "computed"
        case ir.Member():
            return "" if inspection.fits("own_members", parent.name) else "read"
        case ir.Subscript() if parent.owner is value:
            return "read"
        case ir.ForEach() | ir.Operation(operator="...") | ir.Switch():
            return "read"
        case ir.Call() if parent.callee is not value:
            return "passed"
        case ir.Assign(target=ir.Member() as target) if parent.value is value and not is_lazy:
            return "stored" if _is_shown(inspection, scope, target) else ""
        case ir.Record() if any(pair.key is None and pair.value is value for pair in parent.pairs):
            return "read"
        case ir.Record() if is_lazy and isinstance(scope.parents.get(parent), ir.Jump):
            return "stored" if "async" in function_around(scope, parent).modifiers else ""
        case ir.Jump(kind="return") if is_lazy and not _is_in_comprehension(scope, parent):
            function = function_around(scope, parent)
            is_meant = names_any(function.returns, ("Awaitable", "Coroutine"))
            return "returned" if "async" in function.modifiers and not is_meant else ""
    return ""


def _is_shown(inspection: Inspection, scope: Scope, target: ir.Member) -> bool:
    """It is a component's state or a field of a plain type, which nothing in the file waits for."""
    name = spelling(target)
    wanted = scope.type_of(target)
    is_plain = wanted is not None and inspection.fits("plain_types", wanted.name)
    if not (is_plain or scope.path.endswith(".vue")) or inspection.fits("promise_names", name):
        return False
    awaiting = rf"await (this\.)?{re.escape(name)}\b(?!\.\w)|{re.escape(name)}\??\.(then|catch|finally)\b"
    return not re.search(awaiting, inspection.index.text(scope.path))


def _is_in_comprehension(scope: Scope, node: ir.Node) -> bool:
    return getattr(scope.lambda_around(node), "name", "") == ir.COMPREHENSION


def _is_settled(scope: Scope, mention: ir.Expression) -> bool:
    parent = scope.parents.get(mention)
    return getattr(parent, "operator", "") == "await" or getattr(parent, "name", "") in ("then", "catch")


def _wants_value(inspection: Inspection, scope: Scope, argument: ir.Expression) -> bool:
    call = scope.parents[argument]
    assert isinstance(call, ir.Call)
    targets = scope.declared_targets(call)
    if not targets:
        return inspection.fits("takes_values", spelling(call.callee))
    parameters = parameters_for(scope.semantics, targets[0])
    given = dict(zip(call.arguments, parameters, strict=False))
    named = {each.name: each for each in parameters}
    given |= {each.value: named[each.name] for each in call.keywords if each.name in named}
    written = given[argument].type if argument in given and len(targets) == 1 else None
    return written is not None and inspection.fits("plain_types", written.name)
