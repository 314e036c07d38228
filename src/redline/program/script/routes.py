"""The routes of Express."""

from collections.abc import Iterator
from functools import cached_property

from redline.program import ir
from redline.program.route import ANY_METHOD, Prefix, Route, distinct_prefixes, join_url, joined_prefix
from redline.program.scope import Scope, Scopes
from redline.program.script.modules import SCRIPTS, Binding, ScriptModules
from redline.program.symbols import BoundFunction, DeclaredFunction, Literal
from redline.program.types import alternatives
from redline.program.walking import called_name, dotted_name, items_of, receiver_of, strings_of
from redline.regexes import lazy_regex

_METHODS = {name: name.upper() for name in ("get", "post", "put", "patch", "delete")} | {"all": ANY_METHOD}
_VARIABLE = lazy_regex(r":(\w+)\??")
_ROUTER = lazy_regex(r"^express(\(\)|\.Express|\.Application)$|^\S*(express|router)\S*\bRouter(\(\))?$")


class ExpressRoutes:
    def __init__(self, resolver: Scopes, modules: ScriptModules) -> None:
        self._modules = modules
        self._resolver = resolver
        self._known_prefixes: dict[Binding, list[Prefix] | None] = {}

    def in_file(self, path: str) -> Iterator[Route]:
        for scope, call in self._calls(path, *_METHODS):
            router, urls = _router_and_urls(scope, call)
            if not urls or not _is_router(scope, router):
                continue
            handler = call.arguments[-1]
            for prefix in self._prefixes(self._router(router, path)):
                for url in urls:
                    yield Route(
                        method=_METHODS[called_name(call)],
                        url=_VARIABLE.sub(r"{\1}", join_url(prefix.url, url.rstrip("/"))),
                        path=path,
                        line=call.line,
                        handler=dotted_name(handler) or "(inline)",
                        framework="express",
                        function=self._function(scope, handler),
                        prefixes=prefix.places,
                        sends_result=False,
                        middleware=call.arguments[:-1],
                        router_middleware=tuple(self._used_before(call, router, path)),
                    )

    def _used_before(self, route: ir.Call, router: ir.Expression | None, path: str) -> list[ir.Expression]:
        uses = (call for _, call in self._calls(path, "use") if call.end < route.start)
        name = dotted_name(router)
        return [each for call in uses if dotted_name(receiver_of(call)) == name for each in call.arguments]

    def _calls(self, path: str, *names: str) -> list[tuple[Scope, ir.Call]]:
        sites = [site for name in names for site in self._resolver.file(path).call_sites.get(name, ())]
        return [
            (self._resolver.scope(site.caller), site.call)
            for site in sorted(sites, key=lambda site: site.call.end)
            if isinstance(site.call, ir.Call) and site.call.arguments and called_name(site.call) in names
        ]

    def _function(self, scope: Scope, handler: ir.Expression) -> DeclaredFunction | None:
        found = scope.inferred_type(handler)
        match found.origin if found else None:
            case BoundFunction(declared=declared) if not declared.is_library:
                return declared
            case Literal(node=ir.Lambda() as inner, function=outer):
                return self._resolver.file(outer.path).as_function(inner, outer)
        return None

    def _prefixes(self, router: Binding) -> list[Prefix]:
        return self._resolver.recursion.answer(self._known_prefixes, router, self._find_prefixes) or []

    def _find_prefixes(self, router: Binding) -> list[Prefix]:
        mounts = self._mounts.get(router, ())
        found = [
            joined_prefix(outer, prefix) for parent, prefix in mounts for outer in self._prefixes(parent)
        ]
        return distinct_prefixes(found) or [Prefix()]

    @cached_property
    def _mounts(self) -> dict[Binding, list[tuple[Binding, Prefix]]]:
        mounts: dict[Binding, list[tuple[Binding, Prefix]]] = {}
        for path in self._resolver.index.mentioning("express", "use", languages=SCRIPTS):
            for scope, call in self._calls(path, "use"):
                parent = self._router(receiver_of(call), path)
                mounts.setdefault(self._router(call.arguments[-1], path), []).extend(
                    (parent, Prefix(url, ((path, call.line),)))
                    for url in _urls(scope, call.arguments[0]) or [""]
                )
        return mounts

    def _router(self, value: ir.Expression | None, path: str) -> Binding:
        found = None
        if isinstance(value, ir.Name):
            found = self._modules.lookup(value.name, path)
        elif isinstance(value, ir.Call) and called_name(value) == "require" and value.arguments:
            file = self._modules.resolve("".join(strings_of(value.arguments[0])), path)
            found = self._modules.export(file, "default") if file else None
        return found if isinstance(found, Binding) else Binding(path, dotted_name(value) or "?")


def _is_router(scope: Scope, value: ir.Expression | None) -> bool:
    found = scope.inferred_type(value)
    return found is not None and any(_ROUTER.search(each.name) for each in alternatives(found))


def _urls(scope: Scope, written: ir.Expression) -> list[str]:
    values = [scope.constant(each) for each in items_of(written)]
    return [value for value in values if isinstance(value, str)]


def _router_and_urls(scope: Scope, call: ir.Call) -> tuple[ir.Expression | None, list[str]]:
    """For `router.get(url, handler)` and for `router.route(url).get(handler).post(handler)`."""
    receiver = receiver_of(call)
    while isinstance(receiver, ir.Call):
        if called_name(receiver) == "route" and receiver.arguments:
            return receiver_of(receiver), _urls(scope, receiver.arguments[0])
        receiver = receiver_of(receiver)
    # With one argument, `app.get` reads a setting.
    return receiver, _urls(scope, call.arguments[0]) if len(call.arguments) > 1 else []
