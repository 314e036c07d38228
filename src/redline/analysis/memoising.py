"""Whether a call is made only when a remembered answer is missing."""

from redline.analysis.origins import inputs_of
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tested_before
from redline.program.symbols import DeclaredFunction
from redline.program.walking import annotation_named, called_name, calls_in, receiver_of, spelling, walk

_ANNOTATIONS = ("Cacheable", "Cached", "cache", "lru_cache", "cached", "cached_property", "alru_cache")
_LOADING = frozenset({"computeIfAbsent", "get", "getOrElse", "getOrLoad", "getOrInsertComputed", "Do"})
_STORING = frozenset({"put", "putIfAbsent", "set", "add", "setdefault", "Store"})
_LOOKING_UP = frozenset({"get", "getIfPresent", "has", "containsKey", "contains", "Load"})


def is_cached(scope: Scope) -> bool:
    """By an annotation of the function, or of one that it overrides."""
    versions: list[DeclaredFunction] = [scope.function, *scope.resolver.overridden(scope.function)]
    return any(annotation_named(each.function.annotations, *_ANNOTATIONS) for each in versions)


def is_memoised(scope: Scope, call: ir.Call) -> bool:
    """It loads for a cache, or lies behind a test of the place where answers are kept."""
    for parent, child in scope.ancestors(call):
        is_loader = isinstance(child, ir.Lambda) or getattr(child, "operator", "") == "::"
        if is_loader and isinstance(parent, ir.Call) and called_name(parent) in _LOADING:
            return True
    tests = tested_before(scope, call)
    inputs = list(inputs_of(scope, tests))
    looked_in = list(filter(None, map(_container_read, inputs)))
    if any(_is_lasting_table(scope, each) for each in looked_in):
        return True
    tested = {spelling(node) for node in (*looked_in, *walk(tests)) if isinstance(node, ir.Name | ir.Member)}
    return bool(tested) and not tested.isdisjoint(_stores_of_result(scope, call))


def memory_in(body: ir.Block | None) -> set[str]:
    """The containers in which it looks something up, or loads it."""
    loaded = [receiver_of(call) for call in calls_in(body) if called_name(call) in _LOADING]
    return {spelling(each) for each in (*loaded, *map(_container_read, walk(body))) if each}


def _container_read(node: ir.Node) -> ir.Expression | None:
    match node:
        case ir.Subscript(owner=container) | ir.Operation(operator="in", operands=(_, container)):
            return container
        case ir.Call() if called_name(node) in _LOOKING_UP and node.arguments:
            return receiver_of(node)
    return None


def _is_lasting_table(scope: Scope, container: ir.Expression) -> bool:
    if not isinstance(container, ir.Name | ir.Member) or container.name.isupper():
        return False
    if isinstance(container, ir.Member) and spelling(container.owner) not in ("this", "self", "cls"):
        return False
    if isinstance(container, ir.Name) and scope.local(container):
        return False
    if not scope.semantics.has_static_types:
        return True
    return scope.resolver.is_subtype(scope.type_of(container), "Map", "Cache", "LoadingCache", "map")


def _stores_of_result(scope: Scope, call: ir.Call) -> set[str]:
    """The variables and containers that are given something made of the call's result, in the same turn."""
    stores = set()
    loops = (each for each, _ in scope.ancestors(call) if isinstance(each, ir.ForEach | ir.While))
    for node in walk(next(loops, None) or scope.function.function.body):
        if isinstance(node, ir.Assign):
            target = node.target.owner if isinstance(node.target, ir.Subscript) else node.target
            values: tuple[ir.Expression, ...] = (node.value,)
        elif isinstance(node, ir.Call) and called_name(node) in _STORING and (owner := receiver_of(node)):
            target, values = owner, node.arguments
        else:
            continue
        if call in inputs_of(scope, values):
            stores.add(spelling(target))
    return stores
