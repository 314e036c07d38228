"""The places where a function comes to own a resource."""

import operator
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.access.threads import runs_alone
from redline.analysis.resources.kinds import Kinds, fits, library_opener
from redline.analysis.resources.paths import Fault, faults_of
from redline.analysis.resources.uses import Uses
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction, ResolvedType
from redline.program.walking import called_name, receiver_of, walk


class Opening(Struct, frozen=True):
    node: ir.Call | ir.New
    name: str


class Resources:
    def __init__(self, index: Index, kinds: Kinds) -> None:
        self._resolver = index.resolver
        self._kinds = kinds
        self._uses = Uses(index.resolver, kinds)
        self._factories = Summaries(self._returns_what_it_opens, False, operator.or_)

    def opened_in(self, scope: Scope) -> Iterator[Opening]:
        """By a library, by making an object that must be closed, or by a function that returns one."""
        for node in walk(scope.function.function.body):
            if (type(node) is ir.Call or type(node) is ir.New) and (name := self._opener(scope, node)):
                yield Opening(node, name)

    def closeable_names(self) -> list[str]:
        """Of the project's classes that must be closed."""
        index, names = self._resolver.index, self._kinds.closeable
        paths = [path for name in names for path in index.extending(name)]
        types = [each for path in paths for each in self._resolver.types_in(path)]
        roots = [each for each in types if self._resolver.is_subtype(each.as_type(), *names)]
        return sorted({each.name for root in roots for each in (root, *self._resolver.subtypes(root))})

    def faults(self, scope: Scope, opening: Opening) -> list[Fault]:
        found = faults_of(scope, opening.node, self._uses.reached_from(scope, [opening.node]))
        lasting = self._kinds.lasting
        is_lasting = lasting and (scope.function.name in lasting or runs_alone(scope.function))
        if is_lasting or self._is_part_of_own_resource(scope, opening.node):
            return [each for each in found if each.closed_at]
        if self._is_lenient(scope, opening):
            found = [each for each in found if each.kind != "never-closed"]
        return [each for each in found if each.kind != "exception" or self._kinds.needs_finally]

    def _is_lenient(self, scope: Scope, opening: Opening) -> bool:
        known = scope.library_name(opening.node) if isinstance(opening.node, ir.Call) else None
        return fits(self._kinds.lenient, known or opening.name)

    def _opener(self, scope: Scope, node: ir.Call | ir.New) -> str | None:
        kinds = self._kinds
        if isinstance(node, ir.New):
            made = scope.resolve(node.type) if kinds.closeable else None
            if made and made.declared:
                return f"new {made.simple_name}" if self._must_be_closed(scope, made, node) else None
            return library_opener(scope, kinds, node)
        name = called_name(node)
        # A `connect` whose result nobody takes opens its receiver.
        if name == "connect" and _is_dropped(scope, node):
            return None
        if fits(kinds.called, name) and (opener := library_opener(scope, kinds, node)):
            return opener
        if not self._may_be_factory(scope, node):
            return None
        targets = scope.targets(node)
        return name if targets and all(self._factories.get(each) for each in targets) else None

    def _must_be_closed(self, scope: Scope, made: ResolvedType, node: ir.New) -> bool:
        """Not one whose `close` does nothing, nor one that may wrap what another owns."""
        resolver = self._resolver
        if made.declared is None or not resolver.is_subtype(made, *self._kinds.closeable):
            return False
        closing = resolver.methods_named(made.declared, "close")[:1]
        given = map(scope.type_of, node.arguments)
        return any(each.function.body for each in closing) and not any(map(self._is_closeable, given))

    def _is_closeable(self, found: ResolvedType | None) -> bool:
        if found is None or not found.declared:
            return found is not None and fits(self._kinds.types, found.simple_name)
        return self._resolver.is_subtype(found, *self._kinds.closeable)

    def _may_be_factory(self, scope: Scope, call: ir.Call) -> bool:
        """By its name, or by the type of its variable, since resolving every call is slow."""
        if fits(self._kinds.factories, called_name(call)):
            return True
        match scope.parents.get(call) if self._kinds.closeable else None:
            case ir.Declare() as variable:
                return self._is_closeable(scope.type_of_local(variable))
            case ir.Assign(target=ir.Name() as target):
                return self._is_closeable(scope.type_of(target))
            case ir.Jump(kind="return") if scope.function.function.returns:
                return self._is_closeable(scope.resolve(scope.function.function.returns))
        return False

    def _returns_what_it_opens(self, function: DeclaredFunction) -> bool:
        """And keeps no hold of it, as a pool or a cache would."""
        scope = self._resolver.scope(function)
        if function.function.annotations and not scope.semantics.has_static_types:
            return False
        for opening in self.opened_in(scope):
            effects = {use.effect for use in self._uses.reached_from(scope, [opening.node]).values()}
            is_own = scope.lambda_around(opening.node) is None
            is_own = is_own and not self._is_lenient(scope, opening)
            if is_own and "returned" in effects and effects.isdisjoint(("handed", "managed", "deferred")):
                return True
        return False

    def _is_part_of_own_resource(self, scope: Scope, node: ir.Call | ir.New) -> bool:
        """A statement ends with its connection, so it leaks only on one that outlives the function."""
        if not isinstance(node, ir.Call) or called_name(node) not in self._kinds.parts:
            return False
        whole = receiver_of(node)
        return not isinstance(whole, ir.Name) or isinstance(scope.local(whole), ir.Declare)


def _is_dropped(scope: Scope, call: ir.Call) -> bool:
    parent = scope.parents.get(call)
    is_awaited = isinstance(parent, ir.Operation) and parent.operator == "await"
    return isinstance(scope.parents.get(parent) if parent and is_awaited else parent, ir.Evaluate)
