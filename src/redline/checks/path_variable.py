"""A path variable that an endpoint's address and its handler do not agree on."""

import operator
import re
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program.facts import Variable
from redline.program.java.routes import client_routes
from redline.program.resolver import Resolver
from redline.program.routes import Route
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, dotted_name, walk
from redline.rules.messages import hint
from redline.rules.rule import Rule

_VARIABLE = re.compile(r"\{\*?([\w.-]+)")


class _Mismatch(Struct, frozen=True):
    name: str
    line: int
    message: str
    """Its name in the rule."""
    other: str = ""
    hint: Message | str = ""


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    routes = program.index.routes
    paths = {*program.paths_in("java", "python"), *_dependent_controllers(program)}
    serving = set(filter(routes.may_serve, paths))
    calling = (
        program.index.mentioning("FeignClient", languages=("java",), among=paths)
        if program.paths_in("java")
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
        yield from {hit.key: hit for hit in program.concerned(hits)}.values()


def _dependent_controllers(program: Program) -> Iterator[str]:
    """The files that may take an address from an interface or a constant that is under review."""
    index = program.index
    for path in () if program.reviews_everything("java") else program.paths_in("java"):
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
        yield _Mismatch(parameter.name, parameter.variable.line, "absent", hint=hint(parameter.name, unused))
    for name in () if missing else unused:
        if mismatch := _unused_variable(resolver, route, handler, name):
            yield mismatch


def _unused_variable(
    resolver: Resolver, route: Route, handler: DeclaredFunction, name: str
) -> _Mismatch | None:
    """Only Flask insists that a variable is taken; elsewhere a parameter must look meant for it."""
    if route.framework == "flask":
        return (
            _Mismatch(name, handler.function.line, "untaken") if _takes_no_more(resolver, handler) else None
        )
    for query in [each for each in route.parameters if each.place == "query"]:
        marks = query.variable.annotations
        if route.framework == "spring":
            if query.name == name and not annotation_named(marks, "RequestParam"):
                return _Mismatch(name, query.variable.line, "unmarked")
        elif query.is_required and not marks and name in _own_variables(resolver, route):
            is_taken = _has_taker(resolver, handler, name)
            return None if is_taken else _Mismatch(name, query.variable.line, "query", query.name)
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


def _has_taker(resolver: Resolver, handler: DeclaredFunction, name: str) -> bool:
    """Whether a FastAPI dependency, or code that is given the whole request, may read the variable."""
    from redline.program.python.routes import field_markers

    def takes(function: DeclaredFunction) -> bool:
        return any(parameter_takes(function, each) for each in function.function.parameters)

    def parameter_takes(function: DeclaredFunction, parameter: Variable) -> bool:
        if parameter.name == name or (parameter.type and parameter.type.name == "Request"):
            return True
        depends = annotation_named(field_markers(resolver, parameter, function.path), "Depends", "Security")
        dotted = dotted_name(depends.arguments.get("value")) if depends else None
        if dotted is None:
            return depends is not None
        alias = resolver.variable_named(parameter.type.name, function.path, None) if parameter.type else None
        homes = [function.path, *([alias.path] if alias else [])]
        found = (resolver.meaning(dotted, home) for home in homes)
        return any(takers.get(each) for each in found if isinstance(each, DeclaredFunction))

    takers = Summaries(takes, False, operator.or_)
    return takers.get(handler)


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
        message=Message.of(
            mismatch.message,
            handler=route.handler,
            url=route.url,
            name=mismatch.name,
            other=mismatch.other,
            hint=mismatch.hint,
        ),
        evidence=(Note(route.path, route.line, Message.of("address", url=route.url)),),
        key=f"{route.handler} {mismatch.name}",
        causes=tuple(Span(path, line, line) for path, line in places),
        subject=mismatch.name,
    )
