"""A caller that takes a function's result for something that it never is."""

from collections.abc import Iterator

from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.checks.values.reporting import fault, is_caught
from redline.checks.values.returns import is_tested
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import TEMPLATE_CODE
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, last_name, returned_values, spelling, strings_of, walk_here

_PLAIN_MARKS = ("staticmethod", "classmethod")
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
            or (is_named("builds", name) and not name.startswith("use"))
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
        elif scope.semantics.has_undefined and (keys := _keys_of(results)):
            reads = [each for each in uses if type(each) is ir.Member and each.name not in keys]
            stored = {each.name for each in reads if getattr(scope.parents.get(each), "target", None) is each}
            if not function.returns and not _is_handed_on(scope, value):
                for read in (
                    each for each in reads if each.name not in stored and each.name != "hasOwnProperty"
                ):
                    yield fault(scope, read, "no-member", declared, value=name, name=read.name)
        elif not scope.semantics.has_undefined and not function.returns and (kind := _built_in(results)):
            is_wrapped = any(each.name not in _PLAIN_MARKS for each in function.annotations)
            if not is_wrapped and any(_lacks(kind, each) for each in uses):
                yield fault(scope, call, "other-type", declared, value=name, type=kind.__name__)
        elif results and all(type(each) is ir.Items and each.kind == "tuple" for each in results):
            sizes = {len(each.items) for each in results if type(each) is ir.Items}
            is_open = any(
                getattr(item, "operator", "") == "..." for each in results for item in walk_here(each)
            )
            if not is_open and (reason := _against_tuple(values, scope, target, value, uses, sizes)):
                yield fault(scope, call, reason, declared, value=name, counts=tuple(map(str, sorted(sizes))))


def _built_in(results: list[ir.Expression]) -> type | None:
    """The one type of what a Python function returns, which ty knows only from an annotation."""
    kinds: set[type | None] = set()
    for each in results:
        match each:
            case (
                ir.Record()
                | ir.Call(callee=ir.Member(end=0), arguments=(ir.Lambda(modifiers=("dictionary",)),))
            ):
                kinds.add(dict)
            case (
                ir.Items(kind="")
                | ir.Call(callee=ir.Member(end=0), arguments=(ir.Lambda(modifiers=("list",)),))
            ):
                kinds.add(list)
            case ir.Constant(value=str(), kind="") | ir.Operation(operator="template"):
                kinds.add(str)
            case _:
                kinds.add(None)
    return kinds.pop() if len(kinds) == 1 else None


def _lacks(kind: type, use: ir.Node) -> bool:
    if type(use) is ir.Member:
        return bool(use.end) and not hasattr(kind, use.name)
    return type(use) is ir.Subscript and kind is not dict and bool(strings_of(use.key))


def _keys_of(results: list[ir.Expression]) -> set[str]:
    """Of all the objects that a function returns; empty unless each is written out."""
    keys = [pair.key for each in results if type(each) is ir.Record for pair in each.pairs]
    is_known = all(type(each) is ir.Record for each in results) and all(map(strings_of, keys))
    return {name for key in keys for name in strings_of(key)} if is_known else set()


def _is_handed_on(scope: Scope, value: ir.Expression) -> bool:
    holder = scope.parents.get(value)
    names = scope.mentions(holder) if type(holder) is ir.Declare else []
    return not all(type(scope.parents.get(each)) is ir.Member for each in names)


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
    is_marked = any(each.name not in _PLAIN_MARKS for each in function.annotations)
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
    callee = values.index.resolver.scope(target)
    is_bare = any(
        each.kind == "return" and each.value is None and not callee.lambda_around(each)
        for each in callee.nodes(ir.Jump)
    )
    if type(holder) is ir.Declare and holder.name.startswith("<"):
        if not all(type(each) is ir.Subscript for each in uses):
            return ""
        last = (target.function.body or (None,))[-1]
        is_swallowed = type(last) is ir.Try and any(
            all(is_call_of("logs", getattr(each, "value", None)) for each in catch.body)
            for catch in last.catches
        )
        is_lost = (is_bare or is_swallowed) and not is_caught(scope, value)
        return "unpacked" if sizes != {len(uses)} else "no-tuple" if is_lost else ""
    members = [each.name for each in uses if type(each) is ir.Member and each.name not in _COMPREHENDING]
    keys = [each.key for each in uses if type(each) is ir.Subscript]
    if {*members} - {"index", "count"} or any(spelling(each)[:1] == "'" for each in keys):
        return "tuple"
    # A function that may give nothing in place of its tuple is rightly tested.
    is_always = 0 not in sizes and not is_bare and not values.exits.may_fall_off(callee)
    return "tested" if is_always and not uses and is_tested(scope, value) else ""
