"""What stands between a caller and an endpoint."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from redline.analysis.access.addresses import AddressRule, address_rules
from redline.analysis.access.knowledge import KNOWLEDGE, annotation_like
from redline.program import ir
from redline.program.conditions import can_return_without
from redline.program.facts import Annotation, Variable
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.script.modules import Binding
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    dotted_name,
    items_of,
    last_name,
    receiver_of,
    walk,
)
from redline.text import words_in

READING_METHODS = ("GET", "HEAD", "OPTIONS")

_KNOWN = KNOWLEDGE.authorization
_DEPENDENCIES = ("Depends", "Security")


class Guard(Struct, frozen=True):
    name: str
    path: str
    line: int


class Guards:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._resolver = index.resolver

    def of(self, route: Route) -> Guard | None:
        """The endpoint's own annotation, decorator, dependency or middleware."""
        if route.framework == "express":
            return self._middleware(route)
        if route.function is None:
            return None
        for declared in (route.function, *self._resolver.overridden(route.function)):
            for annotation in declared.function.annotations:
                if self.restricts(annotation, declared.path):
                    return Guard(f"@{last_name(annotation.name)}", declared.path, annotation.line)
        return next(self.dependencies(route.function), None) or self._check_in(route.function)

    def of_class(self, route: Route) -> Guard | None:
        """The annotation that restricts all endpoints of its controller."""
        owner = route.function.owner if route.function else None
        for each in self._resolver.lineage(owner) if owner else ():
            for annotation in each.declaration.annotations:
                if self.restricts(annotation, each.path):
                    return Guard(f"@{last_name(annotation.name)}", each.path, annotation.line)
        return None

    def is_decided_elsewhere(self, route: Route) -> bool:
        """Whether it is opened on purpose, or restricted by its class, router, address or body."""
        handler = route.function
        if handler is not None:
            owners = self._resolver.lineage(handler.owner) if handler.owner else []
            marks = [(each, owner.path) for owner in owners for each in owner.declaration.annotations]
            marks += [(each, handler.path) for each in handler.function.annotations]
            if any(
                self.restricts(*mark) or annotation_like(_KNOWN.open_annotation, mark[:1]) for mark in marks
            ):
                return True
            if self._decides_in_body(handler):
                return True
        if route.framework == "spring":
            return any(each.covers(route.url) for each in self._address_rules)
        is_express = route.framework == "express"
        return self._router_is_guarded(route) or (is_express and self._is_mounted_behind_guard(route.path))

    def _check_in(self, handler: DeclaredFunction) -> Guard | None:
        """A call such as `checkAdmin()` that every request passes."""
        calls = calls_in(handler.function.body)
        checks = [call for call in calls if re.fullmatch(_KNOWN.checking_function, called_name(call))]
        if not checks or can_return_without(self._resolver.scope(handler).graph(), checks.__contains__):
            return None
        return Guard(called_name(checks[0]), handler.path, checks[0].line)

    def _decides_in_body(self, handler: DeclaredFunction) -> bool:
        """It, or a helper in its file, looks at its caller or calls a guarded method."""
        for reached in self._index.calls.below([handler], lambda edge: edge.callee.path == handler.path):
            scope = self._resolver.scope(reached.function)
            called = (
                each
                for call in calls_in(reached.function.function.body)
                for each in (*scope.declared_targets(call), *scope.targets(call))
            )
            if _reads_identity(reached.function) or any(
                self.restricts(mark, each.path) for each in called for mark in each.function.annotations
            ):
                return True
        return False

    def restricts(self, annotation: Annotation, path: str) -> bool:
        if annotation_like(_KNOWN.guard_annotation, [annotation]):
            return True
        own = self._resolver.resolve_type(annotation.name, path).declared
        return (
            own is not None
            and annotation_like(_KNOWN.guard_annotation, own.declaration.annotations) is not None
        )

    def dependencies(self, handler: DeclaredFunction) -> Iterator[Guard]:
        """Those of FastAPI that decide who may go on."""
        function = handler.function
        if not self._resolver.names(handler.path).semantics.decorators_wrap:
            return
        for annotation in function.annotations:
            for each in items_of(annotation.arguments.get("dependencies")):
                if name := _guarding_dependency(each):
                    yield Guard(name, handler.path, each.line)
        for parameter in function.parameters:
            if name := self._guarding_parameter(parameter, handler.path):
                yield Guard(name, handler.path, parameter.line)

    def _guarding_parameter(self, parameter: Variable, path: str) -> str | None:
        alias = self._resolver.meaning(parameter.type.name, path) if parameter.type else None
        if isinstance(alias, DeclaredVariable) and _guarding_dependency(alias.variable.value):
            return alias.variable.name
        hinted = annotation_named(parameter.annotations, *_DEPENDENCIES)
        return (
            _guard_named(hinted.arguments.get("value")) if hinted else _guarding_dependency(parameter.value)
        )

    def _middleware(self, route: Route) -> Guard | None:
        named = ((_guard_named(each), each.line) for each in route.middleware)
        return next((Guard(name, route.path, line) for name, line in named if name), None)

    def _router_is_guarded(self, route: Route) -> bool:
        if any(map(_guard_named, route.router_middleware)):
            return True
        file = self._resolver.file(route.path)
        routers = [each.value for each in file.facts.variables if isinstance(each.value, ir.Call)]
        for path, line in route.prefixes:
            outer = self._resolver.file(path)
            mounts = [site.call for site in outer.call_sites.get("include_router", ())]
            routers += [call for call in mounts if isinstance(call, ir.Call) and call.line == line]
            routers += [each.value for each in outer.facts.variables if isinstance(each.value, ir.Call)]
        return any(_guarding_dependency(keyword.value) for router in routers for keyword in router.keywords)

    def _is_mounted_behind_guard(self, path: str) -> bool:
        """By `app.use("/orders", guard, router)`, or by an earlier `app.use(guard)`."""
        scripts = self._resolver.scripts
        for importer in scripts.importers(path):
            is_guarded = False
            for site in self._resolver.file(importer).call_sites.get("use", ()):
                arguments = site.call.arguments
                last = scripts.lookup(dotted_name(arguments[-1]) or "", importer) if arguments else None
                if isinstance(last, Binding) and last.path == path:
                    return is_guarded or any(map(_guard_named, arguments[:-1]))
                is_guarded |= len(arguments) == 1 and _guard_named(arguments[0]) is not None
        return False

    @cached_property
    def _address_rules(self) -> list[AddressRule]:
        """A rule for every address says nothing about one endpoint, and nor does one for all who log in."""
        paths = self._index.mentioning_any(_KNOWN.address_cues, ("java",))
        rules = (rule for path in paths for rule in address_rules(self._index, path))
        return [each for each in rules if each.pattern.strip("/*") and each.demand != "authenticated"]


def controllers(index: Index, path: str) -> list[list[Route]]:
    """The endpoints of each class, or of the whole file, with one route for each handler."""
    found: dict[str | None, dict[int, Route]] = {}
    for route in index.routes.in_file(path):
        function = route.function.function if route.function and route.framework != "express" else None
        handlers = found.setdefault(function.owner if function else None, {})
        handlers.setdefault(function.line if function else route.line, route)
    return [list(handlers.values()) for handlers in found.values()]


def looks_open(route: Route) -> bool:
    """Whether its name or address says that it is for everyone."""
    words = words_in(f"{route.url} {last_name(route.handler)}")
    phrases = [*words, *map("".join, pairwise(words))]
    patterns = [_KNOWN.own_words]
    patterns += [_KNOWN.open_words] if route.method != "DELETE" else []
    patterns += [_KNOWN.lookup_words] if route.method in READING_METHODS else []
    return any(re.fullmatch(pattern, phrase) for phrase in phrases for pattern in patterns)


def _reads_identity(handler: DeclaredFunction) -> bool:
    for parameter in handler.function.parameters:
        is_identity = parameter.type and last_name(parameter.type.name) in _KNOWN.identity_types
        if is_identity or annotation_named(parameter.annotations, *_KNOWN.identity_annotations):
            return True
    calls = calls_in(handler.function.body)
    for call in calls:
        is_on_object = (dotted_name(receiver_of(call)) or "This")[:1].islower() or isinstance(
            receiver_of(call), ir.Call
        )
        if not is_on_object and re.fullmatch(_KNOWN.identity_function, called_name(call)):
            return True
    names = map(called_name, calls)
    return any(
        re.fullmatch(_KNOWN.guard_function, name) and not re.fullmatch(_KNOWN.data_function, name)
        for name in names
    )


def _guarding_dependency(expression: ir.Expression | None) -> str | None:
    dependencies = [
        call for call in calls_in(expression) if called_name(call) in _DEPENDENCIES and call.arguments
    ]
    return next(filter(None, (_guard_named(call.arguments[0]) for call in dependencies)), None)


def _guard_named(expression: ir.Expression | None) -> str | None:
    if isinstance(expression, ir.Lambda):
        return None
    names = [dotted_name(node) or "" for node in walk(expression)]
    return next((name for name in names if re.fullmatch(_KNOWN.guard_function, last_name(name))), None)
