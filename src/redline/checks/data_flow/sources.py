"""Where tainted data enters: calls, well-known names, and the parameters of request handlers."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from redline.analysis.taint import formats
from redline.checks.data_flow import characters
from redline.checks.data_flow.frame import Endpoint, Frame, Invocation
from redline.checks.data_flow.library import Symbol
from redline.checks.data_flow.sinks import applies
from redline.checks.data_flow.taints import PROBE, Source, Taint, Taints, merge, only, without_cleared
from redline.checks.data_flow.values import UNKNOWN, Value
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.python.expressions import annotation_of
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import annotation_named, dotted_name, last_name

UNVALIDATED = "unvalidated"
"""The kind that request data loses once a framework has checked the constraints on its fields."""


def new_taint(frame: Frame, origin: str, root: str, label: str, line: int, kinds: int) -> Taints:
    source = Source(origin, label, frame.function, line)
    taints = (Taint(f"{origin} {root}", (), kinds, source),)
    return without_cleared(taints, frame.state.cleared) if frame.state.cleared else taints


def from_call(frame: Frame, call: Invocation, sources: Iterable[formats.Source]) -> Taints:
    taints: Taints = ()
    for source in sources:
        if applies(frame, source, call) and not (source.unless_fixed_route and _has_fixed_route(frame)):
            # The same parameter read twice is the same data, so that checking it once is enough.
            keys = [repr(each.constant) if each.is_constant else f"@{call.line}" for each in call.arguments]
            root = f"{call.label}({','.join(keys)})"
            taints = merge(
                taints, new_taint(frame, source.origin, root, call.label, call.line, _kinds(frame, source))
            )
    return taints


def given_to(frame: Frame, call: Invocation, callback: formats.Callback, type_name: str) -> Value:
    """An argument that a library passes to a function of the project."""
    origin = callback.origin
    kinds = frame.kinds.of_origin[origin] if origin else 0
    root = f"{call.label}@{call.line}"
    taints = new_taint(frame, origin, root, call.label, call.line, kinds) if origin else ()
    return frame.opaque(frame.library.named(type_name), taints)


def _has_fixed_route(frame: Frame) -> bool:
    """Whether the handler that is running only answers at one path, which a request then cannot choose."""
    routes = [_route_of(scope.endpoint) for scope in (frame.scope, *frame.outer_scopes) if scope.endpoint]
    return any(route and "<" not in route and "{" not in route for route in routes)


def _route_of(endpoint: Endpoint) -> str:
    route = endpoint.annotation.arguments.get("value") if endpoint.annotation else None
    return route.value if isinstance(route, ir.Constant) and isinstance(route.value, str) else ""


def by_name(frame: Frame, name: str, value: Value, line: int) -> Value:
    """`value`, tainted if a variable called `name` holds a secret or the like."""
    entries = frame.library.entries_named(name)
    if not entries:
        return value
    symbol = value.symbol
    if value.is_fixed or value.referents or (symbol and symbol.is_class and not symbol.is_text):
        return value
    for entry in entries:
        if isinstance(entry, formats.Source):
            kinds = _kinds(frame, entry)
            if not any(taint.kinds & kinds == kinds for taint in value.taints):
                value = value.with_taints(
                    value.taints + new_taint(frame, entry.origin, name, name, line, kinds)
                )
    return value


def _kinds(frame: Frame, source: formats.Source) -> int:
    kinds = frame.kinds.mask(source.kinds) if source.kinds else frame.kinds.of_origin[source.origin]
    return kinds & ~frame.kinds.mask(source.except_kinds)


def endpoint_of(frame: Frame, function: DeclaredFunction) -> Endpoint | None:
    """How a framework calls `function`, if one does."""
    family = _with_overridden(frame, function)
    annotations = [each for member in family for each in member.function.annotations]
    written = {last_name(each.name) for each in annotations}
    for handler in frame.library.handlers:
        is_annotated = not written.isdisjoint(handler.annotations)
        annotation = annotation_named(annotations, *handler.annotations) if is_annotated else None
        if (annotation or not handler.annotations) and _fits(frame, handler, function, annotations):
            return Endpoint(handler, annotation)
    return None


def _with_overridden(frame: Frame, function: DeclaredFunction) -> list[DeclaredFunction]:
    """A controller may leave its mappings on an interface."""
    owner = function.owner
    may_inherit = frame.language == "java" and owner is not None and owner.declaration.annotations
    return [function, *frame.project.resolver.overridden(function)] if may_inherit else [function]


def _fits(
    frame: Frame, handler: formats.Handler, function: DeclaredFunction, annotations: Sequence[Annotation]
) -> bool:
    owner = function.owner
    if handler.methods and function.name not in handler.methods:
        return False
    marks = (mark for parameter in function.function.parameters for mark in parameter.annotations)
    if handler.parameter_annotations and not annotation_named(list(marks), *handler.parameter_annotations):
        return False
    if handler.first_parameter:
        names = [each.name for each in function.function.parameters[owner is not None :]]
        # A helper that is handed the request is judged by what its callers pass.
        is_view = bool(handler.methods) or owner is None
        if names[:1] != [handler.first_parameter] or function.name.startswith("_") or not is_view:
            return False
        if len(names) > 1 and owner is None and frame.project.resolver.callers(function):
            return False
    if handler.supertypes and not (
        owner and frame.project.resolver.is_subtype(owner.as_type(), *handler.supertypes)
    ):
        return False
    if handler.also_annotated:
        around = [*annotations, *(owner.declaration.annotations if owner else ())]
        returns = function.function.returns
        is_entity = returns is not None and returns.name.endswith("Entity")
        if not is_entity and not annotation_named(around, *handler.also_annotated):
            return False
    imports = frame.project.resolver.file(function.path).facts.imports
    return not handler.imports or any(each.module.partition(".")[0] in handler.imports for each in imports)


def parameter_value(
    frame: Frame, parameter: Variable, endpoint: Endpoint | None, is_probed: bool, owner: str
) -> Value:
    """What a parameter holds when no caller is known: request data, a probe, or nothing of interest."""
    function = frame.function
    symbol = frame.project.type_named(parameter.type, function)
    value = frame.opaque(symbol)
    if not (endpoint or is_probed) or not _can_carry(frame, symbol):
        return value
    root = f"{owner} {parameter.name}"
    if endpoint is None:
        kinds = frame.kinds.injections | frame.kinds.verbatim
        return replace(value, taints=new_taint(frame, PROBE, root, parameter.name, parameter.line, kinds))
    annotations = annotations_of(frame, parameter)
    settings = frame.library.parameters
    is_trusted = annotation_named(annotations, *settings.trusted_annotations) or _is_injected(
        frame, parameter
    )
    if is_trusted or not endpoint.handler.binds:
        return value
    if parameter.name == endpoint.handler.first_parameter or (parameter.name == "request" and symbol is None):
        return value
    origin = endpoint.handler.origin
    kinds = frame.kinds.of_origin[origin] & ~ruled_out(frame, annotations, function)
    if frame.language == "python":
        kinds &= ~_converted(frame, endpoint, parameter) & ~frame.kinds.bits[UNVALIDATED]
    elif annotation_named(annotations, *settings.validating_annotations):
        kinds &= ~frame.kinds.bits[UNVALIDATED]
    return replace(
        value, taints=new_taint(frame, origin, root, parameter.name, parameter.line, kinds) if kinds else ()
    )


def _can_carry(frame: Frame, symbol: Symbol | None) -> bool:
    if symbol is None:
        return True
    if symbol.is_safe or frame.library.trusted_types.find(symbol.names):
        return False
    return (
        bool(symbol.declared)
        or not symbol.arguments
        or any(_can_carry(frame, each) for each in symbol.arguments)
    )


def annotations_of(frame: Frame, variable: Variable) -> list[Annotation]:
    """Also a default such as `Query(pattern=...)`, which is Python's way to annotate."""
    annotations = list(variable.annotations)
    default = variable.value
    if frame.language == "python" and isinstance(default, ir.Call):
        annotations.append(annotation_of(default))
    return annotations


def _is_injected(frame: Frame, parameter: Variable) -> bool:
    """Whether its type is an alias such as `CurrentUser = Annotated[User, Depends(...)]`."""
    if frame.language != "python" or parameter.type is None:
        return False
    alias = frame.project.meaning(parameter.type.name, frame.function)
    hint = alias.variable.value if isinstance(alias, DeclaredVariable) else None
    parts = hint.key.items if isinstance(hint, ir.Subscript) and isinstance(hint.key, ir.Items) else ()
    names = [last_name(dotted_name(part.callee) or "") for part in parts if isinstance(part, ir.Call)]
    return not set(names).isdisjoint(frame.library.parameters.trusted_annotations)


def _converted(frame: Frame, endpoint: Endpoint, parameter: Variable) -> int:
    """The kinds that a route such as `/orders/<int:number>` rules out."""
    routes = [_route_of(endpoint)] if endpoint.annotation else _listed_routes(frame)
    name = re.escape(parameter.name)
    converted = re.compile(rf"<(?:int|float|uuid|slug):{name}>|<{name}>(?:\\d|\[0-9\])")
    return frame.kinds.injections if routes and all(map(converted.search, routes)) else 0


def _listed_routes(frame: Frame) -> list[str]:
    """The routes that Django's `urlpatterns` give the view that is running."""
    function, project = frame.function, frame.project
    view = function.owner.name if function.owner else function.name
    paths = project.index.mentioning(view, "urlpatterns", languages=("python",))
    entry = re.compile(rf"""["']([^"'\n]{{0,300}})["'],\s*(?:\w+[.(])*{re.escape(view)}\b""")
    return [route for path in paths for route in entry.findall(project.text(path))]


def ruled_out(
    frame: Frame, annotations: Sequence[Annotation], place: DeclaredFunction | DeclaredVariable
) -> int:
    """The kinds that a value cannot harm if it meets the constraints among `annotations`."""
    settings = frame.library.parameters
    if annotation_named(annotations, *settings.plain_annotations):
        return frame.kinds.injections
    kinds = 0
    for annotation in annotations:
        if last_name(annotation.name) in settings.pattern_annotations:
            written = next(filter(None, map(annotation.arguments.get, ("regexp", "pattern", "regex"))), None)
            pattern = frame.project.resolver.constant(written, place.path, place.owner)
            if isinstance(pattern, str):
                is_whole = frame.language == "java"
                kinds |= characters.kinds_matching(frame.kinds, pattern, is_whole, is_whole)
    return kinds


def validated(frame: Frame, value: Value, field: DeclaredVariable) -> Value:
    """A field of request data, less what its constraints rule out where they were checked."""
    annotations = annotations_of(frame, field.variable)
    kinds = ruled_out(frame, annotations, field) if annotations else 0
    if not kinds:
        return value
    unchecked = frame.kinds.bits[UNVALIDATED]
    taints = [only((taint,), -1 if taint.kinds & unchecked else ~kinds) for taint in value.taints]
    return replace(value, taints=sum(taints, ()), constant=UNKNOWN)
