"""The locks that are held at a place, on every path to it."""

from redline.program import ir
from redline.program.control_flow import Acquire, Release, Step, Test
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.solver import Analysis
from redline.program.states import States, implied
from redline.program.walking import annotation_named, called_name, receiver_of, spelling

Held = frozenset[str]
"""The locks as they are spelt; `this` for that of a synchronized method."""

_LOCKING = frozenset({"lock", "lockInterruptibly", "writeLock", "acquire", "Lock", "RLock"})
_TRYING = frozenset({"tryLock", "tryAcquire", "TryLock"})
_UNLOCKING = frozenset({"unlock", "unlockWrite", "release", "Unlock", "RUnlock"})
_GUARDING_ANNOTATIONS = ("Synchronized", "Locked", "GuardedBy")


class Locks:
    def __init__(self, index: Index) -> None:
        self._states: dict[Scope, States[Held]] = {}

    def held_at(self, scope: Scope, node: ir.Node) -> Held | None:
        """By the function itself. None where the node cannot be reached."""
        if scope not in self._states:
            function = scope.function.function
            is_locked = "synchronized" in function.modifiers or annotation_named(
                function.annotations, *_GUARDING_ANNOTATIONS
            )
            self._states[scope] = States(scope, _Holding(scope), frozenset(["this"] if is_locked else []))
        return self._states[scope].before(node)


class _Holding(Analysis[Held]):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def join(self, known: Held, other: Held) -> Held:
        return known if known <= other else known & other

    def transfer(self, step: Step, state: Held) -> Held:
        if isinstance(step, Acquire | Release):
            lock = spelling(step.resource.value)
            if step.resource.name == ir.LOCK or "lock" in lock.lower():
                return state | {lock} if isinstance(step, Acquire) else state - {lock}
        elif isinstance(step, ir.Call):
            name, parent = called_name(step), self._scope.parents.get(step)
            # `lock.writeLock().lock()` takes one lock, and an attempt that nobody tests is taken to succeed.
            is_taken = name in _LOCKING or (name in _TRYING and isinstance(parent, ir.Evaluate))
            if is_taken and not isinstance(parent, ir.Member):
                return state | {_lock_of(step)}
            if name in _UNLOCKING and getattr(parent, "operator", "") != "defer":
                return state - {_lock_of(step)}
        return state

    def assume(self, test: Test, outcome: bool, state: Held) -> Held | None:
        if super().assume(test, outcome, state) is None:
            return None
        passed = [each.test for each in implied(self._scope, test, outcome) if each.outcome]
        taken = {
            _lock_of(each) for each in passed if isinstance(each, ir.Call) and called_name(each) in _TRYING
        }
        return state | taken if taken else state


def _lock_of(call: ir.Call) -> str:
    receiver = receiver_of(call)
    return spelling(receiver) if receiver else "this"
