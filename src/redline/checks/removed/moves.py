"""Whether a protection that a part has lost is now somewhere else, or is not needed."""

import re
from collections.abc import Iterable
from functools import cached_property

from redline.analysis.access.knowledge import protection_words
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protection, Protections
from redline.checks.program import Program
from redline.checks.removed.comparison import Comparison
from redline.program import ir
from redline.program.call_graph import Edge
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, is_same_code

_WORDS = protection_words()


class Moves:
    def __init__(self, program: Program) -> None:
        self.comparison = program.shared(Comparison)
        self._index = program.index
        self._paths = set(program.paths)
        self._now = program.index.shared(Protections)
        self._before = self.comparison.base.index.shared(Protections)

    def lost(self, old: Part, new: Part) -> list[Protection]:
        before = self._before.of(old)
        return _without(before, self._now.of(new)) if before else []

    def has_moved(self, lost: Protection, old: Part, new: Part) -> bool:
        if any(_can_replace(each, lost) for each in self._gained[new]):
            return True
        if lost.kind in ("authorization", "scope") and self._is_decided_centrally(lost, new):
            return True
        if new.function is None:
            return self._has_moved_within_type(lost, new)
        marks = self._now.inherited(new.function)
        lineage = self._index.resolver.lineage(new.owner) if new.owner else []
        relatives = [
            *self._index.resolver.overridden(new.function),
            *self._index.resolver.implementations(new.function),
        ]
        gained = [
            each
            for part, own in self._gained.items()
            if (part.is_type and part.owner in lineage) or part.function in relatives
            for each in own
        ]
        return (
            any(_repeats(each, lost) for each in marks)
            or any(_can_replace(each, lost) and each.name != "@Validated" for each in gained)
            or self._is_below(lost, old, new)
            or self._is_above(lost, new.function, set())
            or (lost.kind == "validation" and self._became_constraint(new))
        )

    @cached_property
    def _gained(self) -> dict[Part, list[Protection]]:
        pairs = self.comparison.pairs
        return {
            part: _without(self._now.of(part), self._before.of(pairs[part]) if part in pairs else [])
            for part in self.comparison.edited
        }

    @cached_property
    def _gained_by_function(self) -> dict[DeclaredFunction | None, list[Protection]]:
        return {part.function: own for part, own in self._gained.items()}

    def _is_decided_centrally(self, lost: Protection, new: Part) -> bool:
        """The change makes a filter or the rules for addresses refuse more, or mounts middleware."""
        gained = (each for own in self._gained.values() for each in own)
        if any(each.form == "middleware" and not each.target.startswith(_VERBS) for each in gained):
            return True
        return any(
            path != new.path
            and re.search(_WORDS.deciding_words, added)
            and re.search(_WORDS.refusing_words, added)
            and re.search(_WORDS.filter_words, self._index.text(path))
            for path, added in self.comparison.added_lines.items()
        )

    def _has_moved_within_type(self, lost: Protection, new: Part) -> bool:
        """From a class to its methods or its superclass, or from a field to code that reads it."""
        assert new.owner
        lineage = self._index.resolver.lineage(new.owner)
        gaining = [part for part, own in self._gained.items() if any(each.kind == lost.kind for each in own)]
        if new.field:
            word = re.compile(re.escape(new.field.name), re.IGNORECASE)
            code = (part.text for part in gaining)
            return any(map(word.search, code)) or any(
                part.field is None and part.owner in lineage for part in gaining
            )
        if any(part.owner in lineage for part in gaining):
            return True
        if lost.name.startswith("@Enable"):
            return any(each.name.startswith("@Enable") for own in self._gained.values() for each in own)
        marks = (self._now.of(Part(self._index, each.path, each.name, each)) for each in lineage)
        return any(_repeats(each, lost) for own in marks for each in own)

    def _is_below(self, lost: Protection, old: Part, new: Part) -> bool:
        """In what it calls, with the helpers of those and whatever else the change edits on the way."""
        assert new.function
        called_before = {called_name(call) for call in old.calls}
        is_always = lost.node is None or not _is_conditional(old, lost.node)

        def follows(edge: Edge) -> bool:
            caller, callee = edge.site.caller, edge.callee
            return not callee.is_library and (
                caller is new.function or callee.path in self._paths or callee.path == caller.path
            )

        for reached in self._index.calls.below([new.function], follows):
            if not (edges := reached.edges()):
                continue
            call = edges[0].site.call
            alike = [
                each.site.call
                for each in self._index.calls.outgoing(new.function)
                if each.callee is edges[0].callee
            ]
            if is_always and len(alike) == 1 and _is_conditional(new, call):
                continue
            own = [*self._now.of_function(reached.function), *self._now.inherited(reached.function)]
            is_new_call = isinstance(call, ir.Call) and called_name(call) not in called_before
            fresh = own if is_new_call else self._gained_by_function.get(reached.function, [])
            if any(_can_replace(each, lost) for each in fresh):
                return True
            # A transaction or a lock that only a part of the work had already is no reason.
            if lost.kind not in ("transaction", "lock") and any(_repeats(each, lost) for each in own):
                return True
        return False

    def _is_above(self, lost: Protection, function: DeclaredFunction, seen: set[DeclaredFunction]) -> bool:
        """Every caller has it."""
        seen.add(function)
        callers = {edge.site.caller for edge in self._index.calls.incoming(function)}
        callers = {each for each in callers if not self._index.is_test(each.path)}

        def has_it(caller: DeclaredFunction) -> bool:
            own = [*self._now.of_function(caller), *self._now.inherited(caller)]
            gained = self._gained_by_function.get(caller, [])
            if any(_repeats(each, lost) for each in own) or any(_can_replace(each, lost) for each in gained):
                return True
            goes_on = lost.kind in ("transaction", "lock") or caller.path in self._paths
            return goes_on and (caller in seen or self._is_above(lost, caller, seen))

        return bool(callers) and not self._index.routes.of(function) and all(map(has_it, callers))

    def _became_constraint(self, new: Part) -> bool:
        """A field of one of its parameters' types has a new constraint."""
        types = {each.type.name.rpartition(".")[2] for each in new.parameters if each.type}
        return any(own and part.owner and part.owner.name in types for part, own in self._gained.items())


_VERBS = ("GET ", "POST ", "PUT ", "PATCH ", "DELETE ")


def _without(these: list[Protection], others: Iterable[Protection]) -> list[Protection]:
    left = list(these)
    # Of several calls of one check, those with equal arguments pair first.
    unpaired = [each for each in others if not _take(left, each, exactly=True)]
    for each in unpaired:
        _take(left, each, exactly=False)
    return left


def _take(protections: list[Protection], other: Protection, exactly: bool) -> bool:
    for position, each in enumerate(protections):
        if each.key == other.key and (not exactly or is_same_code(each.node, other.node)):
            del protections[position]
            return True
    return False


def _can_replace(gained: Protection, lost: Protection) -> bool:
    if gained.asks_only_login and lost.asks_for_rights:
        return False
    if gained.form == lost.form == "middleware":
        return gained.target == lost.target or not gained.target.startswith(_VERBS)
    checks = ("authorization", "scope", "validation")
    if gained.kind != lost.kind:
        # Only its words tell what a test in a body is about, and a rewording may change them.
        return (
            gained.kind in checks
            and lost.kind in checks
            and gained.form != "annotation"
            and lost.form != "annotation"
        )
    return True


def _repeats(existing: Protection, lost: Protection) -> bool:
    """One that was there before does all that the lost one did."""
    if existing.kind != lost.kind or lost.kind in ("transaction", "lock"):
        return existing.kind == lost.kind
    if bool(existing.target) != bool(lost.target) or existing.key[1] != lost.key[1]:
        return False
    return is_same_code(existing.annotation, lost.annotation)


def _is_conditional(part: Part, node: ir.Node) -> bool:
    return any(
        isinstance(around, ir.If) and child is not around.test for around, child in part.scope.ancestors(node)
    )
