"""The routes of Spring MVC and WebFlux."""

from collections.abc import Iterator

from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.route import (
    ANY_METHOD,
    UNKNOWN_PART,
    ParameterPlace,
    Route,
    RouteParameter,
    join_url,
)
from redline.program.scope import Scopes
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import (
    annotation_named,
    called_name,
    children,
    dotted_name,
    items_of,
    last_name,
    names_any,
    referenced_call,
)
from redline.regexes import lazy_regex

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_MAPPINGS = {f"{method.title()}Mapping": method for method in _METHODS}
_MAPPINGS |= {f"{method.title()}Exchange": method for method in _METHODS} | {"RequestMapping": ANY_METHOD}
_PLACES: dict[str, ParameterPlace] = {
    "PathVariable": "path",
    "RequestParam": "query",
    "RequestBody": "body",
    "RequestPart": "form",
    "RequestHeader": "header",
    "CookieValue": "cookie",
    "ModelAttribute": "model",
}
_FROM_THE_SERVER = ("AuthenticationPrincipal", "RequestAttribute", "SessionAttribute", "Value", "CurrentUser")
_PRIMITIVES = frozenset({"int", "long", "short", "byte", "float", "double", "char"})
_SIMPLE_TYPES = _PRIMITIVES | {
    "boolean",
    "Boolean",
    "String",
    "Integer",
    "Long",
    "Double",
    "BigDecimal",
    "UUID",
}
_SEGMENT = lazy_regex(r"(?<!\$)\{(\w+)\}")
_VARIABLE_PATTERN = lazy_regex(r"(?<!\$)\{(\*?\w+):(?:[^{}]|\{[^{}]*\})*+\}")
_PROPERTY_DEFAULT = lazy_regex(r"\$\{[^:{}]*+:([^{}]*+)\}")


def spring_routes(resolver: Scopes, path: str) -> Iterator[Route]:
    for declared in resolver.types_in(path):
        if _is_controller(declared):
            yield from _controller_routes(resolver, declared)
    for function in resolver.functions_in(path):
        returns = function.function.returns
        if returns and last_name(returns.name) == "RouterFunction":
            for statement in function.function.body or ():
                yield from _functional_routes(resolver, function, statement, "")


def client_routes(resolver: Scopes, path: str) -> Iterator[Route]:
    """Those that a file's Feign interfaces call."""
    for declared in resolver.types_in(path):
        if annotation_named(declared.declaration.annotations, "FeignClient"):
            yield from _controller_routes(resolver, declared)


def _is_controller(declared: DeclaredType) -> bool:
    declaration = declared.declaration
    if declaration.kind == "interface" or "abstract" in declaration.modifiers:
        return False
    return (
        annotation_named(declaration.annotations, "RestController", "Controller", "RequestMapping")
        is not None
    )


def _controller_routes(resolver: Scopes, controller: DeclaredType) -> Iterator[Route]:
    lineage = resolver.lineage(controller)
    prefixes: list[str] = [""]
    places: tuple[tuple[str, int], ...] = ()
    for owner in lineage:
        if shared := annotation_named(owner.declaration.annotations, "RequestMapping", "HttpExchange"):
            prefixes, places = _urls(resolver, shared, owner), ((owner.path, shared.line),)
            break
    served: set[DeclaredFunction] = set()
    for method in (method for owner in lineage for method in resolver.methods(owner)):
        if method in served:
            continue
        versions = [method, *resolver.overridden(method)] if len(lineage) > 1 else [method]
        served.update(versions)
        mapped = next((each for each in versions if _mapping(each)), None)
        if mapped is None or mapped.owner is None or (mapping := _mapping(mapped)) is None:
            continue
        parameters = tuple(_parameters(resolver, method, mapped))
        marks = [each for owner in lineage for each in owner.declaration.annotations]
        marks += [each for version in versions for each in version.function.annotations]
        sends_result = bool(
            annotation_named(marks, "RestController", "ResponseBody", "FeignClient")
        ) or names_any(method.function.returns, ("ResponseEntity", "HttpEntity"))
        yield from (
            Route(
                method=verb,
                url=join_url(prefix, url),
                path=mapped.path,
                line=mapping.line,
                handler=f"{controller.name}.{method.name}",
                framework="spring",
                function=method,
                parameters=parameters,
                mapping=mapping,
                controller=controller,
                prefixes=places,
                sends_result=sends_result,
                segments=frozenset(_SEGMENT.findall(join_url(prefix, url))),
            )
            for prefix in prefixes
            for url in _urls(resolver, mapping, mapped.owner)
            for verb in _verbs(mapping)
        )


def _mapping(method: DeclaredFunction) -> Annotation | None:
    return annotation_named(method.function.annotations, *_MAPPINGS)


def _verbs(mapping: Annotation) -> list[str]:
    named = [last_name(dotted_name(item) or "") for item in items_of(mapping.arguments.get("method"))]
    return [verb for verb in named if verb] or [_MAPPINGS[last_name(mapping.name)]]


def _urls(resolver: Scopes, mapping: Annotation, owner: DeclaredType) -> list[str]:
    written = items_of(mapping.arguments.get("value") or mapping.arguments.get("path"))
    return [_url(resolver.constant(item, owner.path, owner)) for item in written] or [""]


def _url(value: object) -> str:
    if not isinstance(value, str):
        return UNKNOWN_PART
    return _VARIABLE_PATTERN.sub(r"{\1}", _PROPERTY_DEFAULT.sub(r"\1", value))


def _parameters(
    resolver: Scopes, method: DeclaredFunction, mapped: DeclaredFunction
) -> Iterator[RouteParameter]:
    for own, inherited in zip(method.function.parameters, mapped.function.parameters, strict=False):
        annotations = own.annotations + inherited.annotations
        type_name = last_name(own.type.name) if own.type else ""
        if bound := annotation_named(annotations, *_PLACES):
            yield _annotated_parameter(resolver, mapped, own, bound)
        elif annotation_named(annotations, *_FROM_THE_SERVER):
            continue
        elif type_name in _SIMPLE_TYPES:
            yield RouteParameter(own.name, "query", type_name in _PRIMITIVES, own)
        elif type_name == "MultipartFile":
            yield RouteParameter(own.name, "form", False, own)
        elif own.type and resolver.resolve_type(own.type, method.path, method).declared:
            yield RouteParameter(own.name, "model", False, own)


def _annotated_parameter(
    resolver: Scopes, method: DeclaredFunction, variable: Variable, bound: Annotation
) -> RouteParameter:
    arguments = bound.arguments
    name = resolver.constant(arguments.get("value") or arguments.get("name"), method.path, method)
    is_optional = (
        resolver.constant(arguments.get("required"), method.path, method) is False
        or "defaultValue" in arguments
        or annotation_named(variable.annotations, "Nullable") is not None
        or (variable.type is not None and last_name(variable.type.name) == "Optional")
    )
    place = _PLACES[last_name(bound.name)]
    takes_all = name is None and variable.type is not None and variable.type.name.endswith(("Map", "Headers"))
    is_required = not is_optional and place != "model" and (place == "body" or not takes_all)
    return RouteParameter(
        name if isinstance(name, str) and name else variable.name, place, is_required, variable
    )


def _functional_routes(
    resolver: Scopes, function: DeclaredFunction, node: ir.Node, prefix: str
) -> Iterator[Route]:
    """`route().GET("/a", handler)`, `route(GET("/a"), handler)`, and `path` and `nest` around them."""
    inner: list[ir.Node] = list(children(node))
    if isinstance(node, ir.Call) and len(node.arguments) > 1:
        is_direct = called_name(node) in (*_METHODS, "path")
        predicate = node if is_direct else _predicate(node.arguments[0])
        url = resolver.constant(predicate.arguments[0], function.path, function) if predicate else None
        if predicate is not None and isinstance(url, str):
            yield from _functional_routes(resolver, function, node.callee, prefix)
            prefix, inner = join_url(prefix, _url(url)), [node.arguments[-1]]
            if called_name(predicate) in _METHODS:
                yield _functional_route(resolver, function, predicate, node.arguments[-1], prefix)
                return
    for child in inner:
        yield from _functional_routes(resolver, function, child, prefix)


def _predicate(expression: ir.Expression) -> ir.Call | None:
    """`GET("/a")` in `GET("/a").and(accept(JSON))`."""
    while isinstance(expression, ir.Call):
        if called_name(expression) in (*_METHODS, "path") and expression.arguments:
            return expression
        expression = (
            expression.callee.owner if isinstance(expression.callee, ir.Member) else expression.callee
        )
    return None


def _functional_route(
    resolver: Scopes, function: DeclaredFunction, predicate: ir.Call, handler: ir.Expression, url: str
) -> Route:
    call = referenced_call(handler)
    target = next(iter(resolver.scope(function).targets(call)), None) if call else None
    return Route(
        method=called_name(predicate),
        url=url,
        path=function.path,
        line=predicate.line,
        handler=(target or function).label,
        framework="spring",
        function=target,
    )
