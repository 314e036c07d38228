"""Which code only computes a value, so that it is wasted when nobody takes the value."""

import re

from msgspec import Struct

from redline.analysis.values.library import is_call_of
from redline.data_files import read_beside
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, chain_of, receiver_of, referenced_call, walk
from redline.regexes import lazy_regex


class _Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    pure: list[str]
    higher_order: str
    lazy: str
    changing: str
    writing: str


_ACTING = frozenset({"await", "yield", "go", "defer", "send", "receive", "delete", "global", "nonlocal", "?"})


class Purity:
    def __init__(self, index: Index) -> None:
        known = read_beside(__file__, _Knowledge, "purity.toml")
        self._resolver = index.resolver
        self._pure = lazy_regex("|".join([*known.pure, known.higher_order]))
        self.lazy = lazy_regex(known.lazy)
        self.changing = lazy_regex(known.changing)
        self._acts: Summaries[DeclaredFunction, bool] = Summaries(self._summarise, False, max)
        self._writing = lazy_regex(known.writing)
        self._effects: Summaries[DeclaredFunction, bool] = Summaries(self._shows_effect, False, max)

    def has_effect(self, declared: DeclaredFunction) -> bool:
        """More than not being pure: it writes, or calls a library for something else than a value."""
        return self._effects.get(declared)

    def _shows_effect(self, declared: DeclaredFunction) -> bool:
        scope = self._resolver.scope(declared)
        return any(self._is_for_effect(scope, call) for call in scope.nodes(ir.Call))

    def _is_for_effect(self, scope: Scope, call: ir.Call) -> bool:
        if is_call_of("logs", call):
            return False
        if targets := [each for each in scope.targets(call) if each.function.body]:
            return any(map(self._effects.get, targets))
        name, holder = called_name(call), scope.parents.get(call)
        if holder and getattr(holder, "operator", "") == "await":
            holder = scope.parents.get(holder)
        return bool(self._writing.fullmatch(name)) or (
            type(holder) is ir.Evaluate
            and not self.changing.fullmatch(name)
            and not self._is_fresh(scope, chain_of(call)[1])
            and not self.is_pure_call(scope, call)
        )

    def is_pure(self, scope: Scope, start: ir.Node | ir.Block) -> bool:
        """Whether nothing in it can be seen from outside, a failed check included. The unknown can."""
        return not any(self._acts_in(scope, node, is_called=False) for node in walk(start))

    def is_pure_call(self, scope: Scope, call: ir.Call | ir.New) -> bool:
        """The call itself, whatever its arguments do."""
        if targets := scope.declared_targets(call):
            # Looking for implementations reads other files, so the declaration goes first.
            is_open = all(each.function.body is None or not self._acts.get(each) for each in targets)
            return is_open and not any(
                each.function.body is None or self._acts.get(each) for each in scope.targets(call)
            )
        if isinstance(call, ir.New):
            return scope.semantics.has_static_types and not re.search(
                "Stream|Writer|Reader|Socket|Thread", call.type.name
            )
        if not call.arguments and scope.accessed_property(call):
            return True
        return self._pure.fullmatch(scope.library_name(call) or "") is not None

    def _summarise(self, declared: DeclaredFunction) -> bool:
        """Whether it acts. One that is annotated, or left empty for others to fill, may."""
        function, scope = declared.function, self._resolver.scope(declared)
        is_advised = any(
            each.name not in ("Override", "SuppressWarnings", "staticmethod", "Nullable")
            for each in function.annotations
        )
        is_constructor = declared.name == scope.semantics.constructor
        if (
            is_advised
            or {"async", "synchronized"} & set(function.modifiers)
            or not (function.body or is_constructor)
        ):
            return True
        return any(self._acts_in(scope, node, is_called=True) for node in walk(function.body))

    def _acts_in(self, scope: Scope, node: ir.Node, is_called: bool) -> bool:
        match node:
            case ir.Jump(kind="throw") | ir.Try():
                return True
            case ir.Assign(target=ir.Name() as target):
                return not is_called or not (scope.local(target) or self._is_constructor(scope))
            case ir.Assign(target=ir.Member(owner=owner) | ir.Subscript(owner=owner)):
                return not (is_called and self._is_fresh(scope, owner))
            case ir.Assign():
                return True
            case ir.Operation(operator=operator):
                reference = referenced_call(node)
                return not self.is_pure_call(scope, reference) if reference else operator in _ACTING
            case ir.Call() | ir.New():
                receiver = receiver_of(node) if isinstance(node, ir.Call) else None
                if isinstance(node, ir.Call) and receiver and self._only_builds(scope, node, is_called):
                    return False
                return not self.is_pure_call(scope, node)
        return False

    def _only_builds(self, scope: Scope, call: ir.Call, is_called: bool) -> bool:
        assert isinstance(call.callee, ir.Member)
        name, (chain, start) = call.callee.name, chain_of(call)
        if isinstance(start, ir.New) and not scope.declared_targets(call):
            # A library's settings object, with its switches.
            return bool(self.changing.fullmatch(name)) or start.type.name.endswith(
                ("Settings", "Options", "Builder")
            )
        if isinstance(first := chain[0].callee, ir.Member) and first.name == "builder":
            return name in ("builder", "build") or scope.accessed_property(call) is not None
        is_filling = name == "toString" or (is_called and (self.changing.fullmatch(name) or name == "<init>"))
        return (
            bool(is_filling)
            and self._is_fresh(scope, start)
            and not (name == "<init>" and scope.declared_targets(call))
        )

    def _is_fresh(self, scope: Scope, value: ir.Expression) -> bool:
        """An object that this very function has made."""
        if isinstance(value, ir.Name) and value.name in ("this", "self", "super"):
            return self._is_constructor(scope)
        return isinstance(scope.only_value(value), ir.New | ir.Items | ir.Record)

    def _is_constructor(self, scope: Scope) -> bool:
        return scope.function.name == scope.semantics.constructor
