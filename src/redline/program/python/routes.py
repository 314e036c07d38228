"""The routes of FastAPI and Flask."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from redline.program import ir
from redline.program.constants import Value
from redline.program.facts import Annotation, Variable
from redline.program.python.names import PythonNames
from redline.program.route import (
    UNKNOWN_PART,
    ParameterPlace,
    Prefix,
    Route,
    RouteParameter,
    distinct_prefixes,
    join_url,
    joined_prefix,
)
from redline.program.scope import Scopes
from redline.program.symbols import DeclaredFunction, DeclaredVariable, ResolvedType
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    dotted_name,
    last_name,
    receiver_of,
    strings_of,
    walk,
)
from redline.regexes import lazy_regex

_METHODS = frozenset({"get", "post", "put", "patch", "delete", "head", "options"})
_DECORATORS = _METHODS | {"route", "api_route"}
ROUTE_CUE = lazy_regex(rf"@.{{0,200}}\.(?:{'|'.join(sorted(_DECORATORS))})\b")
_FLASK_MAKERS = frozenset({"Flask", "Blueprint", "Quart"})
_MAKERS = _FLASK_MAKERS | {"FastAPI", "APIRouter"}
_MOUNTS = ("include_router", "register_blueprint", "mount")
_PLACES: dict[str, ParameterPlace] = {
    "Path": "path",
    "Query": "query",
    "Body": "body",
    "Form": "form",
    "File": "form",
    "Header": "header",
    "Cookie": "cookie",
}
_QUERY_TYPES = frozenset({"str", "int", "float", "bool", "UUID", "date", "datetime", "Decimal", "EmailStr"})
_SEGMENT = lazy_regex(r"<(?:string:)?(\w++)>|(?<!\$)\{(\w++)(?::str)?\}")
_VARIABLE = lazy_regex(r"<(?:[^<>:]*+:)?(\w++)>|(?<!\$)\{(\w++):\w++\}")


class _Router(Struct, frozen=True):
    path: str
    name: str


class _Mount(Struct, frozen=True):
    parent: _Router
    prefix: Prefix
    replaces_own: bool
    """Flask's `url_prefix` at registration takes the place of the blueprint's."""


class PythonRoutes:
    def __init__(self, resolver: Scopes, names: PythonNames) -> None:
        self._names = names
        self._resolver = resolver
        self._known_prefixes: dict[_Router, list[Prefix] | None] = {}
        self._makers: dict[str, dict[str, ir.Call]] = {}

    def in_file(self, path: str) -> Iterator[Route]:
        for function in self._resolver.functions_in(path):
            for decorator in function.function.annotations:
                owner, _, verb = decorator.name.rpartition(".")
                if owner and verb in _DECORATORS:
                    yield from self._routes(function, decorator, self._router(owner, path))

    def _routes(self, function: DeclaredFunction, decorator: Annotation, router: _Router) -> Iterator[Route]:
        path, verb = function.path, last_name(decorator.name)
        maker = self._maker(router)
        arguments = decorator.arguments
        url = self._text(arguments.get("value") or arguments.get("path") or arguments.get("rule"), path)
        if maker is None and not url.startswith("/"):
            return
        is_flask = verb == "route" or (maker is not None and called_name(maker) in _FLASK_MAKERS)
        methods = [verb] if verb in _METHODS else strings_of(arguments.get("methods")) or ["get"]
        for prefix in self._prefixes(router):
            full = _VARIABLE.sub(lambda found: f"{{{found[1] or found[2]}}}", join_url(prefix.url, url))
            parameters = [self._parameter(function, each, full) for each in function.function.parameters]
            for method in methods:
                yield Route(
                    method=method.upper(),
                    url=full,
                    path=path,
                    line=decorator.line,
                    handler=function.label,
                    framework="flask" if is_flask else "fastapi",
                    function=function,
                    parameters=tuple(filter(None, parameters)),
                    mapping=decorator,
                    prefixes=prefix.places,
                    segments=frozenset(map("".join, _SEGMENT.findall(join_url(prefix.url, url)))),
                )

    def _router(self, dotted: str, path: str) -> _Router:
        symbol = self._names.lookup(dotted, path)
        if isinstance(symbol, DeclaredVariable):
            return _Router(symbol.path, symbol.variable.name)
        return _Router(path, dotted)

    def _maker(self, router: _Router) -> ir.Call | None:
        if router.path not in self._makers:
            makers = self._makers[router.path] = {}
            for node in self._nodes(router.path):
                if isinstance(node, ir.Assign | ir.Declare) and isinstance(node.value, ir.Call):
                    name = node.name if isinstance(node, ir.Declare) else dotted_name(node.target)
                    if name and called_name(node.value).endswith((*_MAKERS, "Router")):
                        makers[name] = node.value
        return self._makers[router.path].get(router.name)

    def _nodes(self, path: str) -> Iterator[ir.Node]:
        for function in self._resolver.functions_in(path):
            yield from walk(function.function.body)

    def _prefixes(self, router: _Router) -> list[Prefix]:
        return self._resolver.recursion.answer(self._known_prefixes, router, self._find_prefixes) or []

    def _find_prefixes(self, router: _Router) -> list[Prefix]:
        maker = self._maker(router)
        own = self._prefix(_keyword(maker, "prefix", "url_prefix") if maker else None, router.path)
        prefixes = [
            joined_prefix(outer, mount.prefix, Prefix() if mount.replaces_own else own)
            for mount in self._mounts.get(router, ())
            for outer in self._prefixes(mount.parent)
        ]
        return distinct_prefixes(prefixes) or [own]

    @cached_property
    def _mounts(self) -> dict[_Router, list[_Mount]]:
        mounts: dict[_Router, list[_Mount]] = {}
        for path in self._resolver.index.mentioning_any(_MOUNTS, ("python",)):
            for call in self._nodes(path):
                if not isinstance(call, ir.Call) or called_name(call) not in _MOUNTS or not call.arguments:
                    continue
                is_application = called_name(call) == "mount"
                given = call.arguments[0] if is_application else _keyword(call, "prefix", "url_prefix")
                child = dotted_name(call.arguments[-1 if is_application else 0])
                parent = self._router(dotted_name(receiver_of(call)) or "", path)
                replaces_own = given is not None and called_name(call) == "register_blueprint"
                prefix = Prefix(self._text(given, path), ((path, call.line),))
                if child:
                    mounts.setdefault(self._router(child, path), []).append(
                        _Mount(parent, prefix, replaces_own)
                    )
        return mounts

    def _prefix(self, written: ir.Expression | None, path: str) -> Prefix:
        return Prefix(self._text(written, path), ((path, written.line),)) if written else Prefix()

    def _text(self, written: ir.Expression | None, path: str) -> str:
        if written is None:
            return ""
        if isinstance(written, ir.Operation) and written.operator in ("+", "template"):
            return "".join(self._text(part, path) for part in written.operands)
        value = self._resolver.constant(written, path)
        if value is None and isinstance(written, ir.Member):
            value = self._setting(written, path)
        return value if isinstance(value, str) else UNKNOWN_PART

    def _setting(self, written: ir.Member, path: str) -> Value:
        """The default of `settings.API_PREFIX`, where `settings = Settings()`."""
        resolver = self._resolver
        holder = self._names.lookup(dotted_name(written.owner) or "?", path)
        if not isinstance(holder, DeclaredVariable) or not isinstance(holder.variable.value, ir.Call):
            return None
        maker = self._names.lookup(dotted_name(holder.variable.value.callee) or "?", holder.path)
        if isinstance(maker, DeclaredFunction) and maker.function.returns:
            maker = resolver.resolve_type(maker.function.returns, maker.path).declared
        field = self._names.member(maker, written.name) if maker else None
        return (
            resolver.constant(field.variable.value, field.path)
            if isinstance(field, DeclaredVariable)
            else None
        )

    def _parameter(self, function: DeclaredFunction, variable: Variable, url: str) -> RouteParameter | None:
        if f"{{{variable.name}}}" in url:
            return RouteParameter(variable.name, "path", True, variable)
        markers = field_markers(self._resolver, variable, function.path)
        if variable.type is None or annotation_named(markers, "Depends", "Security"):
            return None
        resolved = self._resolver.resolve_type(variable.type, function.path, function)
        marker = annotation_named(markers, *_PLACES)
        place = _PLACES[last_name(marker.name)] if marker else self._implied_place(resolved)
        if place is None:
            return None
        if place in ("query", "form") and self._implied_place(resolved) == "body" and resolved.declared:
            place = "model"
        alias = strings_of(marker.arguments.get("alias")) if marker else []
        return RouteParameter(
            alias[0] if alias else variable.name, place, is_required(variable, marker), variable
        )

    def _implied_place(self, resolved: ResolvedType) -> ParameterPlace | None:
        name = resolved.simple_name
        if name == "|":
            return next(filter(None, map(self._implied_place, resolved.arguments)), None)
        if name in _QUERY_TYPES or self._resolver.is_subtype(resolved, "Enum", "StrEnum", "IntEnum"):
            return "query"
        if name == "UploadFile":
            return "form"
        return "body" if resolved.declared or name.lower() in ("list", "dict", "set") else None


def field_markers(resolver: Scopes, variable: Variable, path: str) -> list[Annotation]:
    """Calls such as `Query(...)` and `Field(...)`: in the default, in `Annotated`, or in an alias of that."""
    calls = [variable.value] if isinstance(variable.value, ir.Call) else []
    alias = resolver.meaning(variable.type.name, path) if variable.type else None
    if isinstance(alias, DeclaredVariable) and isinstance(alias.variable.value, ir.Subscript):
        calls += calls_in(alias.variable.value)
    markers = [Annotation(called_name(call), call.line, _arguments(call)) for call in calls]
    return [*markers, *variable.annotations]


def is_required(variable: Variable, marker: Annotation | None) -> bool:
    """Whether neither the variable nor its marker gives a default."""
    arguments = marker.arguments if marker else {}
    default = arguments.get("default") or arguments.get("value")
    if "default_factory" in arguments or (default is not None and not _is_ellipsis(default)):
        return False
    value = variable.value
    is_marker = isinstance(value, ir.Call) and marker is not None and called_name(value) == marker.name
    return value is None or is_marker or _is_ellipsis(value)


def _is_ellipsis(value: ir.Expression) -> bool:
    return isinstance(value, ir.Operation) and not value.operands


def _arguments(call: ir.Call) -> dict[str, ir.Expression]:
    named = {keyword.name: keyword.value for keyword in call.keywords}
    return named | {"value": call.arguments[0]} if call.arguments else named


def _keyword(call: ir.Call, *names: str) -> ir.Expression | None:
    return next((keyword.value for keyword in call.keywords if keyword.name in names), None)
