"""A field that one lock guards in most places, and another lock or none in one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.access.threads import is_configuring, runs_alone
from redline.analysis.fields import changes_contents, field_of, is_assigned
from redline.analysis.locks import Held, Lock, Locks, locking_by, made_by
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.call_graph import Edge
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import last_name, spelling

_ENOUGH = 2


class _Access(Struct, frozen=True):
    scope: Scope
    node: ir.Node
    is_write: bool
    held: Held

    @property
    def locks(self) -> set[str]:
        return {each.name for each in self.held}


def find(inspection: Inspection) -> Iterator[Hit]:
    for path in inspection.paths:
        for field, accesses in _accesses(inspection, path).items():
            counts = Counter(name for each in accesses for name in sorted(each.locks))
            if counts and any(each.is_write for each in accesses):
                yield from _deviations(inspection, field, accesses, counts.most_common(1)[0][0])


def _accesses(inspection: Inspection, path: str) -> dict[DeclaredVariable, list[_Access]]:
    found, locks = defaultdict(list), inspection.index.shared(Locks)
    for function in inspection.resolver.functions_in(path):
        scope = inspection.resolver.scope(function)
        for node, field, prefix in _fields_in(scope) if not _is_alone(inspection, function) else ():
            is_changed = changes_contents(scope, node) and _is_collection(inspection, field)
            if (held := locks.held_at(scope, node)) is not None:
                own = frozenset(Lock(each.name.removeprefix(prefix), each.is_shared) for each in held)
                found[field].append(_Access(scope, node, is_changed or is_assigned(scope, node), own))
    return found


def _fields_in(scope: Scope) -> Iterator[tuple[ir.Node, DeclaredVariable, str]]:
    """Each mention, with how the names of its object's locks start there."""
    for node in (*scope.nodes(ir.Name), *scope.nodes(ir.Member)):
        if field := field_of(scope, node):
            yield node, field, ""
        elif scope.semantics.has_pointers and isinstance(node, ir.Member) and isinstance(node.owner, ir.Name):
            # Go has no private fields within a package. What a function has just made is not yet shared.
            is_made = isinstance(scope.only_value(node.owner), ir.Operation | ir.Record | ir.New)
            owner = None if is_made else scope.type_of(node.owner)
            if (
                owner
                and owner.declared
                and owner.declared.path == scope.path
                and owner.declared is not scope.function.owner
            ):
                field = scope.resolver.field_named(owner.declared, node.name)
                yield from [(node, field, f"{node.owner.name}.")] if field else []


def _is_replaced(access: _Access) -> bool:
    """It gets a value that does not rest on its old one."""
    assignment = access.scope.parents.get(access.node)
    if not isinstance(assignment, ir.Assign) or assignment.target is not access.node:
        return False
    first = assignment.value.arguments[:1] if isinstance(assignment.value, ir.Call) else ()
    return not assignment.operator and spelling(access.node) not in map(spelling, first)


def _is_iterated(access: _Access) -> bool:
    parent = access.scope.parents.get(access.node)
    if getattr(parent, "name", "") in ("values", "keySet", "entrySet", "items", "keys") and parent:
        parent = access.scope.parents.get(access.scope.parents[parent])
    name = getattr(parent, "name", "") or getattr(parent, "operator", "")
    return isinstance(parent, ir.ForEach) or name in ("forEach", "stream", "iterator", "keys")


def _is_collection(inspection: Inspection, field: DeclaredVariable) -> bool:
    written = field.variable.type
    return inspection.fits("collections", last_name(written.name)) if written else True


def _is_alone(inspection: Inspection, function: DeclaredFunction) -> bool:
    return (runs_alone(function) and function.name != "run") or inspection.fits("alone", function.name)


def _deviations(
    inspection: Inspection, field: DeclaredVariable, accesses: list[_Access], lock: str
) -> Iterator[Hit]:
    # Coroutines take turns only where they await.
    if made_by(accesses[0].scope, Lock(lock)).startswith(("asyncio.", "anyio.")):
        return
    guarded = [each for each in accesses if lock in each.locks]
    others = [each for each in accesses if lock not in each.locks]
    is_safe = _is_thread_safe(inspection, field)
    for access in guarded if not is_safe else ():
        if access.is_write and not _is_replaced(access) and all(each.is_shared for each in access.held):
            yield inspection.hit(access.scope, access.node, "read-lock", field=field.variable.name, lock=lock)
    users = {each.scope for each in guarded}
    # Reading a map while another thread writes it ends a Go program.
    is_fragile = field.variable.type is not None and field.variable.type.name == "map"
    for access in others if is_fragile and any(each.is_write for each in guarded) else ():
        is_entry = type(access.scope.parents.get(access.node)) is ir.Subscript
        if (
            is_entry
            and not access.held
            and any(each.scope is access.scope and each.node.start < access.node.start for each in guarded)
            and not access.scope.lambda_around(access.node)
        ):
            here = note(guarded[0].scope.path, guarded[0].node.line, "guarded", lock=lock)
            yield inspection.hit(
                access.scope, access.node, "none", (here,), field=field.variable.name, lock=lock
            )
    if len(users) < _ENOUGH or not any(each.is_write for each in guarded):
        return
    is_changed = any(each.is_write and not _is_replaced(each) for each in guarded)
    suspects = [each for each in others if each.is_write or is_fragile or (is_changed and _is_iterated(each))]
    # In Python an assignment is one step.
    suspects = [each for each in suspects if each.scope.semantics.has_static_types or not _is_replaced(each)]
    suspects = [each for each in suspects if _is_entered_unlocked(inspection, each)]
    if len({each.scope for each in suspects}) * _ENOUGH > len(users):
        return
    notes = tuple(note(each.scope.path, each.node.line, "guarded", lock=lock) for each in guarded[:_ENOUGH])
    for access in {each.scope: each for each in reversed(suspects)}.values():
        scope, name = access.scope, field.variable.name
        if access.held:
            other = min(access.locks)
            taking = [each for each in scope.nodes(ir.Call) if _takes(scope, each, other)]
            place = taking[0] if len(taking) == 1 else access.node
            yield inspection.hit(scope, place, "other", notes, field=name, lock=lock, other=other)
        elif not (
            is_safe or scope in users or is_configuring(scope.function) or scope.lambda_around(access.node)
        ):
            yield inspection.hit(scope, access.node, "none", notes, field=name, lock=lock)


def _takes(scope: Scope, call: ir.Call, name: str) -> bool:
    locking = locking_by(scope, call)
    return locking is not None and locking.action != "give" and locking.lock.name == name


def _is_thread_safe(inspection: Inspection, field: DeclaredVariable) -> bool:
    variable = field.variable
    types = (variable.type, variable.value.type if isinstance(variable.value, ir.New) else None)
    is_wrapped = isinstance(variable.value, ir.Call) and variable.type is not None
    return (
        "volatile" in variable.modifiers
        or is_wrapped
        or any(each and inspection.fits("safe_types", last_name(each.name)) for each in types)
    )


def _is_entered_unlocked(inspection: Inspection, access: _Access) -> bool:
    """No caller in its file holds a lock, and threads come there: it takes a lock, or others may call it."""
    index, locks, function = inspection.index, inspection.index.shared(Locks), access.scope.function

    def follows(edge: Edge) -> bool:
        return edge.site.caller.path == function.path and not _is_alone(inspection, edge.site.caller)

    reached = [each.function for each in index.calls.above([function], follows)]
    sites = [edge.site for each in reached for edge in index.calls.incoming(each) if follows(edge)]
    if any(locks.held_at(index.resolver.scope(site.caller), site.call) for site in sites):
        return False
    is_started = any(
        getattr(index.resolver.scope(each.caller).parents.get(each.call), "operator", "") == "go"
        for each in sites
    )
    return bool(access.held) or is_started or any(not _is_private(inspection, each) for each in reached)


def _is_private(inspection: Inspection, function: DeclaredFunction) -> bool:
    if inspection.resolver.names(function.path).semantics.has_pointers:
        return not function.name[:1].isupper()
    return "private" in function.function.modifiers or function.name.startswith("_")
