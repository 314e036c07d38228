"""The routes of Express."""

import re
from collections.abc import Iterator
from functools import cached_property

from redline.program import ir
from redline.program.route import ANY_METHOD, Route, join_url
from redline.program.scope import Scopes
from redline.program.script.modules import SCRIPTS, Binding, ScriptModules
from redline.program.walking import called_name, dotted_name, receiver_of, strings_of, walk

_METHODS = {name: name.upper() for name in ("get", "post", "put", "patch", "delete")} | {"all": ANY_METHOD}
_VARIABLE = re.compile(r":(\w+)\??")
_MAX_MOUNTS = 5


class ExpressRoutes:
    def __init__(self, resolver: Scopes, modules: ScriptModules) -> None:
        self._modules = modules
        self._resolver = resolver

    def in_file(self, path: str) -> Iterator[Route]:
        nodes = list(self._nodes(path))
        routers = {node.name for node in nodes if isinstance(node, ir.Declare) and _makes_router(node.value)}
        for call in nodes:
            if not isinstance(call, ir.Call) or called_name(call) not in _METHODS or not call.arguments:
                continue
            router, urls = _router_and_urls(call)
            if router not in routers:
                continue
            for prefix in self._prefixes(Binding(path, router), _MAX_MOUNTS):
                for url in urls:
                    yield Route(
                        method=_METHODS[called_name(call)],
                        url=_VARIABLE.sub(r"{\1}", join_url(prefix, url.rstrip("/"))),
                        path=path,
                        line=call.line,
                        handler=dotted_name(call.arguments[-1]) or "(inline)",
                        framework="express",
                    )

    def _nodes(self, path: str) -> Iterator[ir.Node]:
        for function in self._resolver.functions_in(path):
            yield from walk(function.function.body)

    def _prefixes(self, router: Binding, depth: int) -> list[str]:
        mounts = self._mounts.get(router, []) if depth else []
        found = [
            join_url(outer, url) for parent, url in mounts for outer in self._prefixes(parent, depth - 1)
        ]
        return list(dict.fromkeys(found)) or [""]

    @cached_property
    def _mounts(self) -> dict[Binding, list[tuple[Binding, str]]]:
        mounts: dict[Binding, list[tuple[Binding, str]]] = {}
        for path in self._resolver.index.mentioning("express", "use", languages=SCRIPTS):
            for call in self._nodes(path):
                if isinstance(call, ir.Call) and called_name(call) == "use" and call.arguments:
                    parent = Binding(path, dotted_name(receiver_of(call)) or "")
                    if child := self._mounted(call.arguments[-1], path):
                        urls = strings_of(call.arguments[0]) or [""]
                        mounts.setdefault(child, []).extend((parent, url) for url in urls)
        return mounts

    def _mounted(self, value: ir.Expression, path: str) -> Binding | None:
        scripts = self._modules
        if isinstance(value, ir.Name):
            found = scripts.lookup(value.name, path) or Binding(path, value.name)
        elif isinstance(value, ir.Call) and called_name(value) == "require" and value.arguments:
            file = scripts.resolve("".join(strings_of(value.arguments[0])), path)
            found = (file and scripts.export(file, "default")) or Binding(path, "")
        else:
            return None
        return found if isinstance(found, Binding) else None


def _makes_router(value: ir.Expression | None) -> bool:
    if isinstance(value, ir.New):
        return value.type.name.endswith("Router")
    return isinstance(value, ir.Call) and called_name(value) in ("express", "Router")


def _router_and_urls(call: ir.Call) -> tuple[str, list[str]]:
    """For `router.get(url, handler)` and for `router.route(url).get(handler).post(handler)`."""
    receiver = receiver_of(call)
    while isinstance(receiver, ir.Call):
        if called_name(receiver) == "route" and receiver.arguments:
            return dotted_name(receiver_of(receiver)) or "", strings_of(receiver.arguments[0])
        receiver = receiver_of(receiver)
    # With one argument, `app.get` reads a setting.
    return dotted_name(receiver) or "", strings_of(call.arguments[0]) if len(call.arguments) > 1 else []
