"""A caller that takes a function's result for something that it never is."""

from collections.abc import Iterator

from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.checks.values.reporting import fault
from redline.checks.values.returns import is_tested
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, last_name, returned_values, spelling, walk_here

_COMPREHENDING = ("map", "flatMap", "filter")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    if scope.semantics.has_static_types or scope.function.name == TEMPLATE_CODE:
        return
    for call in scope.nodes(ir.Call):
        parent, name = scope.parents.get(call), called_name(call)
        value: ir.Expression = call
        if type(parent) is ir.Operation and parent.operator == "await":
            value, parent = parent, scope.parents.get(parent)
        if (
            not call.end
            or not name
            or isinstance(parent, ir.Evaluate | ir.Jump | ir.Record)
            or is_named("builds", name)
        ):
            continue
        is_callback = (
            type(parent) is ir.Call
            and parent.arguments[:1] == (call,)
            and is_named("calls_back", called_name(parent))
        )
        uses = _uses(scope, value)
        if not (is_callback or uses or is_tested(scope, value)):
            continue
        targets = scope.targets(call)
        if len(targets) != 1 or not _is_plain(targets[0], name):
            continue
        target, function = targets[0], targets[0].function
        if "async" in function.modifiers and value is call and not is_callback:
            continue
        results = list(returned_values(function.body))
        declared = Note(target.path, function.line, Message.of("declared_here"))
        if not results and not is_call_of("logs", parent):
            yield fault(scope, call, "called" if is_callback else "nothing", declared, value=name)
        elif results and all(type(each) is ir.Items and each.kind == "tuple" for each in results):
            sizes = {len(each.items) for each in results if type(each) is ir.Items}
            is_open = any(
                getattr(item, "operator", "") == "..." for each in results for item in walk_here(each)
            )
            if not is_open and (reason := _against_tuple(values, scope, target, value, uses, sizes)):
                yield fault(scope, call, reason, declared, value=name, counts=tuple(map(str, sorted(sizes))))


def _is_plain(target: DeclaredFunction, name: str) -> bool:
    """Neither a stub, a generator, a class, nor wrapped by a decorator that is out of sight."""
    function = target.function
    nodes = list(walk_here(function.body))
    if target.name != name or target.path.endswith(".d.ts") or {"generator", "get"} & {*function.modifiers}:
        return False
    if any(getattr(each, "operator", "") == "yield" for each in nodes):
        return False
    if any(returned_values(function.body)):
        return not any(last_name(each.name) == "property" for each in function.annotations)
    is_marked = any(each.name not in ("staticmethod", "classmethod") for each in function.annotations)
    works = any(isinstance(each, ir.Call | ir.Assign) for each in nodes)
    return works and not is_marked and getattr((function.body or (None,))[-1], "kind", "") != "throw"


def _uses(scope: Scope, value: ir.Expression) -> list[ir.Node]:
    """What reads a part of the value, or of the variable that only ever holds it."""
    holder, names = scope.parents.get(value), [value]
    if type(holder) is ir.Assign and type(holder.target) is ir.Name and holder.value is value:
        local = scope.local(holder.target)
    else:
        local = holder if type(holder) is ir.Declare else None
    if local and len(scope.values_of(local)) == 1:
        names += scope.mentions(local)
    parents = [(each, scope.parents.get(each)) for each in names]
    return [
        parent
        for each, parent in parents
        if (isinstance(parent, ir.Member | ir.Subscript) and parent.owner is each and parent.access != "?")
        or (type(parent) is ir.ForEach and parent.iterable is each)
        or (type(parent) is ir.Operation and parent.operator == "slice")
    ]


def _against_tuple(
    values: Values,
    scope: Scope,
    target: DeclaredFunction,
    value: ir.Expression,
    uses: list[ir.Node],
    sizes: set[int],
) -> str:
    holder = scope.parents.get(value)
    if type(holder) is ir.Declare and holder.name.startswith("<"):
        return "unpacked" if sizes != {len(uses)} and all(type(each) is ir.Subscript for each in uses) else ""
    members = [each.name for each in uses if type(each) is ir.Member and each.name not in _COMPREHENDING]
    keys = [each.key for each in uses if type(each) is ir.Subscript]
    if {*members} - {"index", "count"} or any(spelling(each)[:1] == "'" for each in keys):
        return "tuple"
    # A function that may give nothing in place of its tuple is rightly tested.
    callee = values.index.resolver.scope(target)
    is_bare = any(each.kind == "return" and each.value is None for each in callee.nodes(ir.Jump))
    is_always = 0 not in sizes and not is_bare and not values.exits.may_fall_off(callee)
    return "tested" if is_always and not uses and is_tested(scope, value) else ""
