"""A call on `this`, which does not pass the proxy that would apply the method's annotation."""

from collections.abc import Iterator

from redline.analysis.fields import is_own_object
from redline.analysis.proxies import annotation_on, is_advice, is_read_only, propagation
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Annotation
from redline.program.scope import Scope
from redline.program.symbols import CallSite, DeclaredFunction
from redline.program.walking import called_name, last_name, receiver_of

_WITHOUT_TRANSACTION = ("SUPPORTS", "NOT_SUPPORTED", "NEVER")


def find(inspection: Inspection) -> Iterator[Hit]:
    for owner in inspection.types():
        methods = inspection.resolver.methods(owner)
        calls = _OwnCalls(inspection, methods)
        for method in methods:
            if {"private", "static", "final"}.isdisjoint(method.function.modifiers):
                yield from _bypassing(inspection, calls, method)


def _bypassing(inspection: Inspection, calls: "_OwnCalls", method: DeclaredFunction) -> Iterator[Hit]:
    sites = calls.of(method) if method.function.annotations else []
    advice = [
        (holder, each)
        for holder in ([method, *inspection.resolver.overridden(method)] if sites else ())
        for each in holder.function.annotations
        if not inspection.fits("harmless", last_name(each.name)) and is_advice(inspection.index, each, holder)
    ]
    for site in sites:
        for holder, annotation in advice:
            if _is_lost(inspection, calls, site, annotation):
                name = last_name(annotation.name)
                notes = (
                    note(holder.path, annotation.line, "annotated", method=method.name, annotation=name),
                )
                scope = inspection.resolver.scope(site.caller)
                yield inspection.hit(scope, site.call, "", notes, method=method.name, annotation=name)
                break


class _OwnCalls:
    def __init__(self, inspection: Inspection, methods: list[DeclaredFunction]) -> None:
        self._inspection = inspection
        self._methods = methods

    def of(self, method: DeclaredFunction) -> list[CallSite]:
        resolver = self._inspection.resolver
        text = self._inspection.index.text(method.path)
        if text.count(f"{method.name}(") + text.count(f"::{method.name}") == 1:
            return []
        return [
            site
            for site in resolver.file(method.path).call_sites.get(method.name, ())
            if site.caller is not method
            and site.caller in self._methods
            and _is_on_this(resolver.scope(site.caller), site.call)
            and resolver.scope(site.caller).declared_targets(site.call) == [method]
        ]

    def is_entered_without(self, start: CallSite, *names: str) -> bool:
        """Whether a way from outside the bean comes to a call with none of these annotations in effect."""
        inspection, sites = self._inspection, [start]
        for site in sites:
            scope, caller = inspection.resolver.scope(site.caller), site.caller
            around = (each for each, _ in scope.ancestors(site.call) if isinstance(each, ir.Call))
            if any(inspection.fits("templates", called_name(each)) for each in around):
                continue
            is_own = caller in self._methods
            if outer := annotation_on(inspection.index, caller, *names):
                if is_own or not (is_read_only(outer) or propagation(outer) in _WITHOUT_TRANSACTION):
                    continue
                return True
            if is_own and "public" not in caller.function.modifiers:
                further = self.of(caller)
            else:
                # Only a transaction lasts from one bean into the next, and an annotation may mark an entry.
                is_plain = all(each.name == "Override" for each in caller.function.annotations)
                further = inspection.resolver.callers(caller) if is_plain and "Transactional" in names else []
                if not further:
                    return True
            sites += [each for each in further if each not in sites]
        return False


def _is_on_this(scope: Scope, call: ir.Call | ir.New) -> bool:
    return isinstance(call, ir.Call) and (not receiver_of(call) or is_own_object(scope, receiver_of(call)))


def _is_lost(inspection: Inspection, calls: _OwnCalls, site: CallSite, annotation: Annotation) -> bool:
    index, name = inspection.index, last_name(annotation.name)
    if name.endswith("Transactional"):
        outer = annotation_on(index, site.caller, name)
        if outer and is_read_only(outer) and not is_read_only(annotation):
            return True
        if propagation(annotation) in ("REQUIRES_NEW", "NOT_SUPPORTED", "NESTED"):
            return outer is None or propagation(outer) != propagation(annotation)
        if is_read_only(annotation) or propagation(annotation) in ("SUPPORTS", "MANDATORY", "NEVER"):
            return False
    # A command that reads past the cache gets fresh data, which does no harm.
    if name == "Cacheable" and not inspection.fits("queries", site.caller.name):
        return False
    kin = next((each for each in inspection.options["alike"] if name in each), [name])
    return calls.is_entered_without(site, *kin)
