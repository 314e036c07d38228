"""The routes of Go's web frameworks, which routes.toml describes."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import cast

from msgspec import Struct

from redline.data_files import read_beside
from redline.program import ir
from redline.program.facts import Variable
from redline.program.go.names import GoNames
from redline.program.go.scope import GoScope
from redline.program.route import ANY_METHOD, UNKNOWN_PART, Route, join_url
from redline.program.scope import Scopes
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    calls_in,
    chain_of,
    dotted_name,
    items_of,
    last_name,
    receiver_of,
    returned_values,
    walk,
)
from redline.regexes import lazy_regex

_VERBS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"})
_USES = ("Use", "With")
_PATTERN = lazy_regex(r"(?:([A-Z]+)[ \t]+)?(?:[\w-]+(?:\.[\w-]+)+(?=/))?(.*)", re.DOTALL)
_SEGMENT = lazy_regex(r"(?<=/):(\w+)|\{(\w+)\}")
_VARIABLE = lazy_regex(r"(?<=/)[:*](\w+)\??|\{(\w+)(?:\.\.\.|:(?:[^{}]|\{[^{}]*\})*)?\}")


class _Framework(Struct, frozen=True, forbid_unknown_fields=True):
    package: str
    routers: tuple[str, ...]
    has_verbs: bool = True
    any_method: tuple[str, ...] = ()
    with_method: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    mounts: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    handler_is_last: bool = False


class _Value(Struct, frozen=True):
    scope: GoScope
    expression: ir.Expression


class _Prefix(Struct, frozen=True):
    text: str
    path: str
    line: int


_Prefixes = tuple[_Prefix, ...]
"""The nearest first."""


@cache
def _frameworks() -> dict[str, _Framework]:
    return read_beside(__file__, dict[str, _Framework], "routes.toml")


@cache
def _names_by_router() -> dict[str, str]:
    return {
        f"{each.package}.{router}".rstrip("."): name
        for name, each in _frameworks().items()
        for router in each.routers
    }


@cache
def _route_names() -> frozenset[str]:
    named = [
        name for each in _frameworks().values() for name in (*each.any_method, *each.with_method, *each.ends)
    ]
    return frozenset([*named, *_VERBS, *map(str.title, _VERBS)])


class GoRoutes:
    def __init__(self, resolver: Scopes, names: GoNames) -> None:
        self._resolver = resolver
        self._names = names

    def in_file(self, path: str) -> Iterator[Route]:
        for scope in map(self._scope, self._resolver.functions_in(path)):
            calls = calls_in(scope.function.function.body)
            outer = {receiver_of(call): call for call in calls}
            for call in calls:
                if called_name(call) in _route_names() and (name := _framework_of(scope, call)):
                    whole = call
                    while whole in outer:
                        whole = outer[whole]
                    yield from self._routes(name, scope, call, chain_of(whole)[0])

    def _routes(self, name: str, scope: GoScope, call: ir.Call, chain: list[ir.Call]) -> Iterator[Route]:
        framework, called, arguments = _frameworks()[name], called_name(call), list(call.arguments)
        written = [each for link in chain if called_name(link) in framework.limits for each in link.arguments]
        if called in framework.with_method and arguments:
            written = list(items_of(scope.only_value(arguments.pop(0))))
        methods = [_method(scope, each) for each in written]
        if framework.has_verbs and called.upper() in _VERBS:
            methods = [called.upper()]
        elif called not in (*framework.any_method, *framework.with_method, *framework.ends):
            return
        pattern = _text(scope, arguments.pop(0)) if arguments and called not in framework.ends else ""
        method, url = cast("re.Match[str]", _PATTERN.fullmatch(pattern)).groups()
        if not arguments or self._is_mount(_Value(scope, arguments[0])):
            return
        handler = arguments[-1 if framework.handler_is_last else 0]
        function = _function_in(scope, handler)
        router = receiver_of(call)
        for prefixes in dict.fromkeys(self._prefixes(_Value(scope, router))) if router else [()]:
            whole = join_url(*[each.text for each in prefixes[::-1]], url.removesuffix("{$}"))
            for each in methods or [method or ANY_METHOD]:
                yield Route(
                    method=each,
                    url=_VARIABLE.sub(r"{\1\2}", whole),
                    path=scope.path,
                    line=call.line,
                    handler=function.label if function else dotted_name(handler) or "(inline)",
                    framework=name,
                    function=function,
                    prefixes=tuple([(prefix.path, prefix.line) for prefix in prefixes]),
                    segments=frozenset(map("".join, _SEGMENT.findall(whole))),
                    middleware=tuple([argument for argument in arguments if argument is not handler]),
                    router_middleware=tuple(_middleware_of(scope, router, call)),
                )

    def _scope(self, function: DeclaredFunction) -> GoScope:
        return cast("GoScope", self._resolver.scope(function))

    def _prefixes(self, router: _Value) -> list[_Prefixes]:
        """For each way by which a request comes to a router."""
        found = []
        seen: set[tuple[ir.Expression, _Prefixes]] = set()
        pending: list[tuple[_Value, _Prefixes]] = [(router, ())]
        for value, below in pending:
            for root, own in self._roots(value):
                # A router that is handed on in a circle gets no prefix twice.
                prefixes = tuple(dict.fromkeys(below + own))
                mounts = self._mounts.get(root, ())
                found += [] if mounts else [prefixes]
                if (root, prefixes) not in seen:
                    seen.add((root, prefixes))
                    pending += [(parent, (*prefixes, prefix)) for parent, prefix in mounts]
        return found or [()]

    def _roots(self, router: _Value) -> list[tuple[ir.Expression, _Prefixes]]:
        """Where a router was made, with the prefixes of the groups between."""
        found = []
        seen: set[tuple[ir.Expression, frozenset[_Prefix]]] = set()
        pending: list[tuple[_Value, _Prefixes]] = [(router, ())]
        for value, prefixes in pending:
            if (prefix := _group_prefix(value)) and prefix in prefixes:
                continue
            prefixes = (*prefixes, prefix) if prefix else prefixes
            if (key := (value.expression, frozenset(prefixes))) not in seen:
                seen.add(key)
                origins = self._origins(value)
                pending += [(origin, prefixes) for origin in origins]
                found += [] if origins else [(value.expression, prefixes)]
        return found

    def _origins(self, value: _Value) -> list[_Value]:
        """The values that a router comes from in one step."""
        scope = value.scope
        local = scope.local(value.expression) if type(value.expression) is ir.Name else None
        match expression := value.expression:
            case ir.Call() if targets := scope.targets(expression):
                return [each for target in targets for each in self._returned(target)]
            case ir.Call(callee=ir.Member(owner=owner)) if _framework_of(scope, expression):
                return [_Value(scope, owner)] if scope.type_of(owner) else []
            case (
                ir.Operation(operator="address" | "dereference" | "result", operands=(inner, *_))
                | ir.Cast(value=inner)
            ):
                return [_Value(scope, inner)]
            case ir.Name() if isinstance(local, Variable):
                return self._arguments(scope.function, local)
            case ir.Name() if local:
                parameter = scope.locals.lambda_parameters.get(id(local))
                given = scope.locals.arguments.get(id(parameter.function)) if parameter else None
                values = [given.call] if given else scope.values_of(local)
                return [_Value(scope, each) for each in values if type(each) is not ir.Constant]
            case ir.Name() | ir.Member():
                return self._assigned(expression.name, value)
        return []

    def _returned(self, function: DeclaredFunction) -> list[_Value]:
        scope = self._scope(function)
        values = [items_of(each)[:1] for each in returned_values(function.function.body)]
        return [_Value(scope, each) for first in values for each in first if type(each) is not ir.Constant]

    def _arguments(self, function: DeclaredFunction, parameter: Variable) -> list[_Value]:
        position = function.function.parameters.index(parameter) - (function.function.owner is not None)
        return [
            _Value(self._scope(site.caller), site.call.arguments[position])
            for site in self._resolver.callers(function)
            if 0 <= position < len(site.call.arguments) and not self._resolver.index.is_test(site.caller.path)
        ]

    def _assigned(self, name: str, value: _Value) -> list[_Value]:
        """What its own package gives a field or a variable of this name and type."""
        scope, expression = value.scope, value.expression
        holder = scope.type_of(expression.owner) if isinstance(expression, ir.Member) else None
        declared = holder.declared if holder else scope.meaning(dotted_name(expression) or "")
        siblings = self._names.packages.files(posixpath.dirname(getattr(declared, "path", scope.path)))
        found = []
        for path in self._resolver.index.mentioning(name, languages=("go",), among=siblings):
            for other in map(
                self._scope, () if self._resolver.index.is_test(path) else self._resolver.functions_in(path)
            ):
                for node in walk(other.function.function.body):
                    match node:
                        case ir.Assign(target=ir.Name() as target) if target.name == name:
                            found += [] if holder or other.local(target) else [_Value(other, node.value)]
                        case ir.Assign(target=ir.Member() as target) if target.name == name:
                            found += (
                                [_Value(other, node.value)] if other.type_of(target.owner) == holder else []
                            )
                        case ir.Record() if holder and other.type_of(node) == holder:
                            pairs = [each for each in node.pairs if getattr(each.key, "value", None) == name]
                            found += [_Value(other, each.value) for each in pairs]
        return [each for each in found if type(each.expression) is not ir.Constant]

    def _is_mount(self, handler: _Value) -> bool:
        """Another router as the handler, whose own routes say more."""
        value = handler.scope.only_value(handler.expression)
        if type(value) is ir.Call and _is_one_of(handler.scope, value, "mounts"):
            value = value.arguments[-1]
        found = handler.scope.type_of(value)
        return found is not None and found.name in _names_by_router()

    @cached_property
    def _mounts(self) -> dict[ir.Expression, list[tuple[_Value, _Prefix]]]:
        """For the place where a router is made, the routers that it is mounted on."""
        mounts: dict[ir.Expression, list[tuple[_Value, _Prefix]]] = {}
        resolver = self._resolver
        names = sorted({name for each in _frameworks().values() for name in each.mounts})
        for path in resolver.index.mentioning_any(names, ("go",)):
            sites = {} if resolver.index.is_test(path) else resolver.file(path).call_sites
            for site in (site for name in names for site in sites.get(name, ())):
                scope, call = self._scope(site.caller), site.call
                if (
                    type(call) is ir.Call
                    and _is_one_of(scope, call, "mounts")
                    and (parent := receiver_of(call))
                ):
                    prefix = _Prefix(_text(scope, call.arguments[0]), path, call.line)
                    for root, _ in self._roots(_Value(scope, call.arguments[-1])):
                        mounts.setdefault(root, []).append((_Value(scope, parent), prefix))
        return mounts


def _middleware_of(scope: GoScope, router: ir.Expression | None, route: ir.Call) -> Iterator[ir.Expression]:
    """What a router, and each that it is a group of, was given before a route was declared."""
    pending, seen = [router], set()
    for each in pending:
        if type(each) is ir.Call:
            is_group = _is_one_of(scope, each, "groups")
            yield from each.arguments[is_group:] if is_group or called_name(each) in _USES else ()
            pending.append(receiver_of(each))
        elif type(each) is ir.Name and (local := scope.local(each)) and id(local) not in seen:
            seen.add(id(local))
            pending += [value for value in scope.values_of(local) if value.end < route.start]
            for call in scope.nodes(ir.Call):
                if (
                    called_name(call) == "Use"
                    and call.end < route.start
                    and chain_of(call)[1] in scope.mentions(local)
                    and all(called_name(link) == "Use" for link in chain_of(call)[0])
                ):
                    yield from call.arguments


def _framework_of(scope: GoScope, call: ir.Call) -> str | None:
    return _names_by_router().get((scope.library_name(call.callee) or "").rpartition(".")[0])


def _is_one_of(scope: GoScope, call: ir.Call, role: str) -> bool:
    name = _framework_of(scope, call) if call.arguments else None
    return name is not None and called_name(call) in getattr(_frameworks()[name], role)


def _group_prefix(value: _Value) -> _Prefix | None:
    scope, call = value.scope, value.expression
    if type(call) is ir.Call and _is_one_of(scope, call, "groups"):
        return _Prefix(_text(scope, call.arguments[0]), scope.path, call.line)
    return None


def _text(scope: GoScope, url: ir.Expression) -> str:
    url = scope.only_value(url)
    pieces = url.operands if type(url) is ir.Operation and url.operator == "+" else (url,)
    return "".join(_piece(scope, each) for each in pieces)


def _piece(scope: GoScope, piece: ir.Expression) -> str:
    if isinstance(value := scope.constant(piece), str):
        return value
    verb = last_name(scope.library_name(piece) or "").removeprefix("Method").upper()
    return verb if verb in _VERBS else UNKNOWN_PART


def _method(scope: GoScope, written: ir.Expression) -> str:
    method = _piece(scope, written).upper()
    return ANY_METHOD if method == UNKNOWN_PART else method


def _function_in(scope: GoScope, handler: ir.Expression) -> DeclaredFunction | None:
    """Also through wrappers, as in `logged(http.HandlerFunc(list))`. Else the function that makes it."""
    handler = scope.only_value(handler)
    if type(handler) is not ir.Call:
        declared = (found := scope.type_of(handler)) and found.declared
        serving = scope.resolver.methods_named(declared, "ServeHTTP") if declared else []
        return next(iter(scope.functions_meant(handler) or serving), None)
    inner = (_function_in(scope, each) for each in handler.arguments[::-1])
    return next(filter(None, inner), None) or next(iter(scope.declared_targets(handler)), None)
