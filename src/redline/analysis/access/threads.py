"""Which objects all requests share, and which methods several threads may be in at once."""

import re

from redline.analysis.access.knowledge import KNOWLEDGE, annotation_like
from redline.analysis.locks import Locks
from redline.program import ir
from redline.program.call_graph import Edge
from redline.program.facts import Annotation
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, dotted_name, last_name, strings_of

_STATE = KNOWLEDGE.state


def is_singleton(bean: DeclaredType) -> bool:
    annotations = bean.declaration.annotations
    if annotation_named(annotations, *_STATE.not_shared_annotations) or not _is_singleton_scope(
        annotation_named(annotations, "Scope")
    ):
        return False
    is_servlet = any(
        last_name(each.name) in _STATE.singleton_supertypes for each in bean.declaration.supertypes
    )
    return is_servlet or annotation_named(annotations, *_STATE.singleton_annotations) is not None


def _is_singleton_scope(scope: Annotation | None) -> bool:
    named = scope.arguments.get("value") or scope.arguments.get("scopeName") if scope else None
    return named is None or "singleton" in "".join([dotted_name(named) or "", *strings_of(named)]).lower()


def is_entry(method: DeclaredFunction) -> bool:
    return bool(
        annotation_like(_STATE.entry_annotation, method.function.annotations)
        or re.fullmatch(_STATE.entry_method, method.name)
    )


def is_configuring(method: DeclaredFunction) -> bool:
    return re.fullmatch(_STATE.configuring_method, method.name) is not None


def runs_concurrently(index: Index, method: DeclaredFunction, node: ir.Node) -> bool:
    """Whether requests can come to a node of `method` with no lock held anywhere on the way."""

    def is_unlocked(function: DeclaredFunction, place: ir.Node) -> bool:
        scope = index.resolver.scope(function)
        return not runs_alone(function) and index.shared(Locks).held_at(scope, place) == frozenset()

    def follows(edge: Edge) -> bool:
        return not index.is_test(edge.site.caller.path) and is_unlocked(edge.site.caller, edge.site.call)

    def is_open(function: DeclaredFunction) -> bool:
        """With no caller in sight, a bean's public method is there for anyone to call."""
        if function.owner is not method.owner or "private" in function.function.modifiers:
            return False
        callers = (edge.site.caller for edge in index.calls.incoming(function))
        return not is_configuring(function) and all(index.is_test(each.path) for each in callers)

    reached = index.calls.above([method], follows) if is_unlocked(method, node) else ()
    return any(is_entry(each.function) or is_open(each.function) for each in reached)


def runs_alone(method: DeclaredFunction) -> bool:
    """The container calls it, from one thread."""
    function = method.function
    is_inherited = method.owner is not None and method.owner.declaration.supertypes
    return bool(
        re.fullmatch(_STATE.lifecycle_method, function.name)
        or (is_inherited and re.fullmatch(_STATE.lifecycle_override, function.name))
        or annotation_like(_STATE.lifecycle_annotation, function.annotations)
    )
