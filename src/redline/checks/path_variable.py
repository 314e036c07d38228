"""A path variable that an endpoint's address and its handler do not agree on."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.endpoints import routes_of
from redline.checks.layers.shapes import concerned, reviews_everything
from redline.checks.program import Program
from redline.errors import did_you_mean
from redline.findings import Evidence, Hit, Span
from redline.program.java.routes import client_routes
from redline.program.python.routes import field_markers
from redline.program.resolver import Resolver
from redline.program.routes import Route
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, dotted_name, walk
from redline.rules.rule import Rule

_VARIABLE = re.compile(r"\{\*?([\w.-]+)")
_MAX_DEPENDENCIES = 4


class _Mismatch(Struct, frozen=True):
    name: str
    line: int
    message: str


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    routes = program.shared(routes_of)
    paths = {*program.paths_in("java", "python"), *_dependent_controllers(program)}
    languages = [language for language in ("java", "python") if program.paths_in(language)]
    serving = paths.intersection(routes.serving_files(*languages) if languages else ())
    calling = (
        program.index.mentioning("FeignClient", languages=("java",), among=paths)
        if "java" in languages
        else []
    )
    for path in sorted(serving.union(calling)):
        hits = [
            _hit(resolver, route, route.function, mismatch)
            for route in (*routes.in_file(path), *client_routes(resolver, path))
            # A part that comes from the configuration may hold any variable.
            if route.function and route.mapping and "${" not in route.url
            for mismatch in _mismatches(resolver, route, route.function)
        ]
        yield from {hit.key: hit for hit in concerned(program, hits)}.values()


def _dependent_controllers(program: Program) -> Iterator[str]:
    """The files that may take an address from an interface or a constant that is under review."""
    index = program.index
    for path in () if reviews_everything(program) else program.paths_in("java"):
        for declared in index.resolver.types_in(path):
            yield from index.extending(declared.name, ("java",))
            if _has_text_constants(declared):
                yield from index.mentioning(declared.name, "PathVariable", languages=("java",))


def _has_text_constants(declared: DeclaredType) -> bool:
    constants = [field for field in declared.declaration.fields if "static" in field.modifiers]
    return any(field.type and field.type.name == "String" for field in constants)


def _mismatches(resolver: Resolver, route: Route, handler: DeclaredFunction) -> Iterator[_Mismatch]:
    offered = _VARIABLE.findall(route.url)
    taken = {each.name: each for each in route.parameters if each.place == "path"}
    unused = [name for name in offered if name not in taken]
    missing = [each for each in taken.values() if each.name not in offered and each.is_required]
    for parameter in missing:
        message = (
            f"`{route.handler}` takes `{parameter.name}` from `{route.url}`, which has no such variable."
        )
        yield _Mismatch(
            parameter.name, parameter.variable.line, message + did_you_mean(parameter.name, unused)
        )
    for name in () if missing else unused:
        if mismatch := _unused_variable(resolver, route, handler, name):
            yield mismatch


def _unused_variable(
    resolver: Resolver, route: Route, handler: DeclaredFunction, name: str
) -> _Mismatch | None:
    """Only Flask insists that a variable is taken; elsewhere a parameter must look meant for it."""
    if route.framework == "flask":
        message = f"`{route.handler}` has no parameter for `{name}` of `{route.url}`."
        return _Mismatch(name, handler.function.line, message) if _takes_no_more(resolver, handler) else None
    for query in [each for each in route.parameters if each.place == "query"]:
        marks = query.variable.annotations
        if route.framework == "spring":
            if query.name == name and not annotation_named(marks, "RequestParam"):
                message = f"`{name}` lacks `@PathVariable`, so it is not read from `{route.url}`."
                return _Mismatch(name, query.variable.line, message)
        elif query.is_required and not marks and name in _own_variables(resolver, route):
            message = f"Nothing takes `{name}` of `{route.url}`, so `{query.name}` is a required query."
            is_taken = _has_taker(resolver, handler, name, _MAX_DEPENDENCIES)
            return None if is_taken else _Mismatch(name, query.variable.line, message)
    return None


def _own_variables(resolver: Resolver, route: Route) -> list[str]:
    """Those that the endpoint itself names, and that no dependency of its decorator may be there to read."""
    arguments = route.mapping.arguments if route.mapping else {}
    address = resolver.constant(arguments.get("value") or arguments.get("path"), route.path)
    return [] if "dependencies" in arguments else _VARIABLE.findall(str(address))


def _takes_no_more(resolver: Resolver, handler: DeclaredFunction) -> bool:
    """Nothing stands between Flask and the view that could take a variable away."""
    function = handler.function
    is_decorated = any(
        "." not in each.name and each.name != "login_required" for each in function.annotations
    )
    takes_any = any("keywords" in each.modifiers for each in function.parameters)
    return not (
        is_decorated
        or takes_any
        or resolver.index.mentioning("url_value_preprocessor", languages=("python",))
    )


def _has_taker(resolver: Resolver, function: DeclaredFunction, name: str, depth: int) -> bool:
    """Whether a FastAPI dependency, or code that is given the whole request, may read the variable."""
    for parameter in function.function.parameters:
        if parameter.name == name or (parameter.type and parameter.type.name == "Request"):
            return True
        if depends := annotation_named(
            field_markers(resolver, parameter, function.path), "Depends", "Security"
        ):
            dotted = dotted_name(depends.arguments.get("value"))
            if dotted is None or not depth:
                return True
            alias = resolver.python.lookup(parameter.type.name, function.path) if parameter.type else None
            homes = [function.path, *([alias.path] if alias else [])]
            found = next(filter(None, (resolver.python.lookup(dotted, home) for home in homes)), None)
            if isinstance(found, DeclaredFunction) and _has_taker(resolver, found, name, depth - 1):
                return True
    return False


def _hit(resolver: Resolver, route: Route, handler: DeclaredFunction, mismatch: _Mismatch) -> Hit:
    written = list(route.mapping.arguments.values()) if route.mapping else []
    names = filter(None, map(dotted_name, walk(written)))
    constants = filter(None, (resolver.variable_named(name, route.path, handler.owner) for name in names))
    places = [
        (route.path, route.line),
        *route.prefixes,
        *[(each.path, each.variable.line) for each in constants],
    ]
    return Hit(
        path=handler.path,
        line=mismatch.line,
        message=mismatch.message,
        evidence=(Evidence(route.path, route.line, f"the address is `{route.url}`"),),
        key=f"{route.handler} {mismatch.name}",
        causes=tuple(Span(path, line, line) for path, line in places),
        subject=mismatch.name,
    )
