"""The locks that are held at a place, on every path to it."""

import re
from typing import Literal

from msgspec import Struct

from redline.analysis.blocks import is_deferred
from redline.analysis.fields import field_name, field_of, is_own_object
from redline.program import ir
from redline.program.control_flow import Acquire, Release, Step, Test
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.solver import Analysis
from redline.program.states import States, implied
from redline.program.walking import annotation_named, called_name, receiver_of, spelling


class Lock(Struct, frozen=True):
    name: str
    """A field's name, `this` for the own object, or else as it is spelt."""
    is_shared: bool = False
    """It is the read side of a read-write lock."""


Action = Literal["take", "try", "give"]
Held = frozenset[Lock]


class Locking(Struct, frozen=True):
    action: Action
    lock: Lock


_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("lock", "lockInterruptibly", "writeLock", "acquire", "Lock", "RLock"), "take"),
    **dict.fromkeys(("tryLock", "tryAcquire", "TryLock", "TryRLock"), "try"),
    **dict.fromkeys(("unlock", "unlockWrite", "release", "Unlock", "RUnlock"), "give"),
}
_SHARED = ("RLock", "TryRLock", "RUnlock")
_GUARDING_ANNOTATIONS = ("Synchronized", "Locked", "GuardedBy")
_LOCK_NAME = re.compile("(?i)lock|mutex")


def locking_by(scope: Scope, call: ir.Call) -> Locking | None:
    name, receiver, parent = called_name(call), receiver_of(call), scope.parents.get(call)
    # `lock.writeLock().lock()` takes one lock.
    if name not in _ACTIONS or isinstance(parent, ir.Member):
        return None
    # Python's `Lock()` makes one.
    is_statement = isinstance(parent, ir.Evaluate) or is_deferred(scope, call)
    if name in ("Lock", "RLock") and not is_statement:
        return None
    lock = lock_named(scope, receiver) if receiver else Lock("this")
    # An attempt that nobody tests is taken to succeed.
    is_untested = _ACTIONS[name] == "try" and isinstance(parent, ir.Evaluate)
    return Locking(
        "take" if is_untested else _ACTIONS[name], Lock(lock.name, lock.is_shared or name in _SHARED)
    )


def lock_named(scope: Scope, value: ir.Expression) -> Lock:
    """The sides of a read-write lock have its name, also when variables hold them."""
    field = field_of(scope, value)
    source = field.variable.value if field else scope.only_value(value)
    if isinstance(source, ir.Call) and called_name(source) in ("readLock", "writeLock"):
        return Lock(spelling(receiver_of(source)), called_name(source) == "readLock")
    if is_own_object(scope, value):
        return Lock("this")
    return Lock(field_name(scope, value) or field_name(scope, source) or spelling(value))


def lock_in(scope: Scope, resource: ir.Declare) -> Lock | None:
    """The one that a `synchronized` or a `with` holds."""
    is_lock = resource.name == ir.LOCK or _LOCK_NAME.search(spelling(resource.value))
    return lock_named(scope, resource.value) if is_lock and resource.value else None


class Locks:
    def __init__(self, index: Index) -> None:
        self._states: dict[Scope, States[Held]] = {}

    def held_at(self, scope: Scope, node: ir.Node) -> Held | None:
        """By the function itself. None where the node cannot be reached."""
        if scope not in self._states:
            function, owner = scope.function.function, scope.function.owner
            is_locked = "synchronized" in function.modifiers or annotation_named(
                function.annotations, *_GUARDING_ANNOTATIONS
            )
            own = Lock(f"{owner.name}.class" if owner and "static" in function.modifiers else "this")
            self._states[scope] = States(scope, _Holding(scope), frozenset([own] if is_locked else []))
        return self._states[scope].before(node)


class _Holding(Analysis[Held]):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def join(self, known: Held, other: Held) -> Held:
        return known if known <= other else known & other

    def transfer(self, step: Step, state: Held) -> Held:
        if isinstance(step, Acquire | Release):
            if lock := lock_in(self._scope, step.resource):
                return state | {lock} if isinstance(step, Acquire) else state - {lock}
        elif isinstance(step, ir.Call) and (locking := locking_by(self._scope, step)):
            if locking.action == "take":
                return state | {locking.lock}
            if locking.action == "give" and not is_deferred(self._scope, step):
                return state - {locking.lock}
        return state

    def assume(self, test: Test, outcome: bool, state: Held) -> Held | None:
        if super().assume(test, outcome, state) is None:
            return None
        passed = [each.test for each in implied(self._scope, test, outcome) if each.outcome]
        attempts = [locking_by(self._scope, each) for each in passed if isinstance(each, ir.Call)]
        taken = {each.lock for each in attempts if each and each.action == "try"}
        return state | taken if taken else state


def is_unlocked(index: Index, scope: Scope, node: ir.Node) -> bool:
    """Its function holds no lock there, nor does a caller on any way to it through private functions."""
    locks = index.shared(Locks)
    if locks.held_at(scope, node) != frozenset():
        return False
    reached = [scope.function]
    for function in reached:
        sites = index.resolver.callers(function) if "private" in function.function.modifiers else []
        if any(locks.held_at(index.resolver.scope(each.caller), each.call) for each in sites):
            return False
        reached += {each.caller for each in sites}.difference(reached)
    return True


def made_by(scope: Scope, lock: Lock) -> str:
    """The library's function whose result a field or a top-level variable holds."""
    file = scope.resolver.file(scope.path)
    values = [each.value for _, each in file.assignments(scope.function.owner).get(lock.name, ())]
    variable = file.variables(scope.function.owner).get(lock.name) or file.variables().get(lock.name)
    made = next(iter(values), variable.variable.value if variable else None)
    return (scope.qualified_name(made.callee) or "") if isinstance(made, ir.Call) else ""
