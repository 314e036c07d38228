"""The functions that a framework calls: handlers of requests, and the advice of aspects."""

import re
from collections.abc import Sequence

from msgspec import Struct

from redline.analysis.taint import formats
from redline.analysis.taint.constraints import annotations_of, ruled_out, ruled_out_by_routes, validators_of
from redline.analysis.taint.library import UNVALIDATED
from redline.analysis.taint.names import meaning, type_named
from redline.analysis.taint.project import Project, home_of, query
from redline.analysis.taint.values import Referent, Type
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.python.expressions import annotation_of
from redline.program.symbols import DeclaredFunction
from redline.program.walking import annotation_named, dotted_name, items_of, last_name

RESPONSE_ENTITIES = ("ResponseEntity", "HttpEntity")

# It lets in whoever has an account.
_ANY_USER = re.compile(r"is\w*(?:Authenticated|Anonymous)|permitAll|(?<![\w:.])(?i:(?:ROLE_)?user)(?![\w:.])")
_POINTCUT_PART = re.compile(r"@(?:annotation|within)\(\s*([\w.$]+)\s*\)|(\w+)\(")


class Bound(Struct, frozen=True, array_like=True):
    """A parameter as a framework fills it."""

    name: str
    line: int
    type: Type | None = None
    kinds: int = 0
    """What its data can harm; none if it is no request data."""
    provider: Referent | None = None
    """The function or class that makes it, as with FastAPI's `Depends`."""
    validators: tuple[str, ...] = ()


class Endpoint(Struct, frozen=True, kw_only=True):
    origin: str
    returns: str | None = None
    parameters: tuple[Bound, ...] = ()
    options: dict[str, str] = {}
    """The arguments of its annotations, such as `produces`."""
    has_fixed_route: bool = False
    needs_permission: bool = False


@query
def endpoint(project: Project, routine: str) -> Endpoint | None:
    declared, inner = project.code(routine)
    if inner is None:
        family = _with_overridden(project, declared)
        annotations = [each for member in family for each in member.function.annotations]
    else:
        annotations = list(map(annotation_of, project.layout(declared).decorators.get(inner, ())))
    written = {last_name(each.name) for each in annotations}
    for handler in project.library.handlers:
        may_fit = not written.isdisjoint(handler.annotations) or not (handler.annotations or inner)
        if may_fit and _fits(project, handler, declared, annotations):
            return _described(project, handler, declared, inner, annotations)
    return None


def _with_overridden(project: Project, declared: DeclaredFunction) -> list[DeclaredFunction]:
    """A controller may leave its mappings on an interface."""
    owner = declared.owner
    may_inherit = owner is not None and owner.declaration.annotations and owner.declaration.supertypes
    is_method = "initialiser" not in declared.function.modifiers
    return [declared, *project.resolver.overridden(declared)] if may_inherit and is_method else [declared]


def _fits(
    project: Project, handler: formats.Handler, declared: DeclaredFunction, annotations: Sequence[Annotation]
) -> bool:
    owner, function, resolver = declared.owner, declared.function, project.resolver
    if handler.methods and declared.name not in handler.methods:
        return False
    marks = (mark for parameter in function.parameters for mark in parameter.annotations)
    if handler.parameter_annotations and not annotation_named(marks, *handler.parameter_annotations):
        return False
    imports = resolver.file(declared.path).facts.imports
    if handler.imports and not any(each.module.partition(".")[0] in handler.imports for each in imports):
        return False
    if handler.first_parameter:
        names = [each.name for each in _own_parameters(project, declared)]
        # A helper that is handed the request is judged by what its callers pass.
        is_view = bool(handler.methods) or owner is None
        if names[:1] != [handler.first_parameter] or declared.name.startswith("_") or not is_view:
            return False
        if len(names) > 1 and owner is None and resolver.callers(declared):
            return False
    if handler.supertypes and not (owner and resolver.is_subtype(owner.as_type(), *handler.supertypes)):
        return False
    around = [*annotations, *(owner.declaration.annotations if owner else ())]
    is_entity = function.returns is not None and function.returns.name.endswith(RESPONSE_ENTITIES)
    return not handler.also_annotated or is_entity or bool(annotation_named(around, *handler.also_annotated))


def _own_parameters(project: Project, declared: DeclaredFunction) -> tuple[Variable, ...]:
    has_receiver = (
        declared.owner is not None and project.resolver.scope(declared).semantics.receiver_is_parameter
    )
    return declared.function.parameters[has_receiver:]


def _described(
    project: Project,
    handler: formats.Handler,
    declared: DeclaredFunction,
    inner: ir.Lambda | None,
    annotations: list[Annotation],
) -> Endpoint:
    def spelt(written: ir.Expression | None) -> list[str]:
        values = [
            (project.resolver.constant(each, declared.path, declared), each) for each in items_of(written)
        ]
        return [str(value) if value is not None else dotted_name(each) or "" for value, each in values]

    mapping = annotation_named(annotations, *handler.annotations)
    around = [*(declared.owner.declaration.annotations if declared.owner and not inner else ()), *annotations]
    options = {last_name(each.name).lower(): " ".join(spelt(each.arguments.get("value"))) for each in around}
    for each in around:
        options |= {name: " ".join(spelt(value)) for name, value in each.arguments.items() if name != "value"}
    routes = spelt(mapping.arguments.get("value") or mapping.arguments.get("path")) if mapping else []
    shared = annotation_named(around, *handler.annotations)
    prefix = "".join(spelt(shared.arguments.get("value"))[:1]) if shared and shared is not mapping else ""
    routes = [prefix + route for route in routes] if mapping else _listed_routes(project, declared)
    parameters: Sequence[Variable | ir.Declare] = (
        inner.parameters if inner else _own_parameters(project, declared)
    )
    typed = zip(parameters, handler.parameters, strict=False)
    start = declared.function.start_line
    bound = [Bound(each.name, each.line - start, project.library.named(name)) for each, name in typed]
    bound += [
        _bound(project, declared, each, handler.origin, routes)
        for each in parameters[len(bound) :]
        if handler.binds and each.name != handler.first_parameter
    ]
    permission = annotation_named(reversed(around), *project.library.parameters.permission_annotations)
    demanded = " ".join(spelt(permission.arguments.get("value"))) if permission else ""
    return Endpoint(
        origin=handler.origin,
        returns=handler.returns,
        parameters=tuple(bound),
        options={name: text for name, text in options.items() if text},
        needs_permission=permission is not None and not _ANY_USER.search(demanded),
        has_fixed_route=bool(mapping and routes) and not any("<" in each or "{" in each for each in routes),
    )


def _listed_routes(project: Project, declared: DeclaredFunction) -> list[str]:
    view = declared.owner.name if declared.owner else declared.name
    paths = [
        path for table in project.library.parameters.route_tables for path in project.files_with(view, table)
    ]
    entry = re.compile(rf"""["']([^"'\n]{{0,300}})["'],\s*(?:\w+[.(])*{re.escape(view)}\b""")
    return [route for path in paths for route in entry.findall(project.index.text(path))]


def _bound(
    project: Project,
    declared: DeclaredFunction,
    parameter: Variable | ir.Declare,
    origin: str,
    routes: list[str],
) -> Bound:
    library, home = project.library, home_of(declared)
    settings = library.parameters
    found = type_named(project, home, parameter.type) if parameter.type else None
    annotations = annotations_of(project, parameter) + _aliased_annotations(project, home, parameter)
    line = parameter.line - declared.function.start_line
    # A library file may say what an annotation such as `@Req` stands for.
    meant = (library.named(f"@{last_name(each.name)}") for each in annotations)
    found = next((each for each in meant if each.is_known), found)
    if dependency := annotation_named(annotations, *settings.dependency_annotations):
        written = dependency.arguments.get("value")
        name = dotted_name(written) if written else parameter.type.name if parameter.type else None
        referents = meaning(project, home, name).referents if name else ()
        provider = next((each for each in referents if each.kind in ("function", "class")), None)
        return Bound(parameter.name, line, found, provider=provider)
    is_request = found is None and library.is_request(library.hinted(None, parameter.name))
    if (
        is_request
        or not can_carry(project, found)
        or annotation_named(annotations, *settings.trusted_annotations)
    ):
        return Bound(parameter.name, line, found)
    spellings = (each.arguments.get("value") or each.arguments.get("name") for each in annotations)
    name = next((str(each.value) for each in spellings if isinstance(each, ir.Constant)), parameter.name)
    kinds = library.kinds.of_origin[origin] & ~ruled_out(project, annotations, declared)
    kinds &= ~ruled_out_by_routes(project, routes, name)
    if library.conventions.defaults_annotate or annotation_named(
        annotations, *settings.validating_annotations
    ):
        kinds &= ~library.kinds.bits[UNVALIDATED]
    return Bound(parameter.name, line, found, kinds, None, validators_of(project, annotations, declared.path))


def _aliased_annotations(project: Project, home: str, parameter: Variable | ir.Declare) -> list[Annotation]:
    """Those in an alias such as `CurrentUser = Annotated[User, Depends(...)]`."""
    if parameter.type is None or not project.library.conventions.defaults_annotate:
        return []
    names = [
        each.name for each in meaning(project, home, parameter.type.name).referents if each.kind == "variable"
    ]
    hint = project.variable(names[0]).variable.value if names else None
    parts = hint.key.items if isinstance(hint, ir.Subscript) and isinstance(hint.key, ir.Items) else ()
    return [annotation_of(part) for part in parts if isinstance(part, ir.Call)]


def can_carry(project: Project, found: Type | None) -> bool:
    """Whether a value of this type can be, or hold, an attack."""
    if found is None:
        return True
    if found.is_safe or project.library.trusted_types.find(found.names):
        return False
    return (
        bool(found.declared)
        or not found.arguments
        or any(can_carry(project, each) for each in found.arguments)
    )


@query
def provided(project: Project, kind: str, name: str, origin: str) -> tuple[str, tuple[Bound, ...]]:
    """The routine in which a provider's parameters stand, and those parameters."""
    if kind == "function":
        declared = project.code(name)[0]
        parameters = declared.function.parameters
    else:
        owner = project.declared_class(name)
        constructors = project.resolver.methods_named(owner, project.scope_at(name).semantics.constructor)
        if not constructors:
            fields = [
                _bound(project, project.scope_at(name).function, f, origin, [])
                for f in owner.declaration.fields
            ]
            return "", tuple(fields)
        declared = constructors[0]
        parameters = _own_parameters(project, declared)
    return project.name_of(declared), tuple(
        [_bound(project, declared, each, origin, []) for each in parameters]
    )


@query
def advice(project: Project, routine: str) -> tuple[tuple[str, str], ...]:
    """What runs before a method because of its annotations, each with the arguments' property."""
    declared, inner = project.code(routine)
    if inner or not any(file.aspect for file in project.library.files):
        return ()
    around = declared.owner.declaration.annotations if declared.owner else ()
    written = {last_name(each.name) for each in (*declared.function.annotations, *around)}
    advised = aspects(project) if written - {"Override"} else {}
    return tuple(dict.fromkeys(each for name in sorted(written) for each in advised.get(name, ())))


@query
def aspects(project: Project) -> dict[str, list[tuple[str, str]]]:
    """The project's advice, by the annotation that its pointcut names."""
    found: dict[str, list[tuple[str, str]]] = {}
    for aspect in (each for file in project.library.files for each in file.aspect):
        for path in project.files_with("annotation", "Aspect"):
            functions = project.resolver.functions_in(path)
            for function in functions:
                if marker := annotation_named(function.function.annotations, *aspect.annotations):
                    for name in _advised_annotations(project, function, marker, aspect):
                        found.setdefault(name, []).append((project.name_of(function), aspect.arguments))
    return found


def _advised_annotations(
    project: Project, advising: DeclaredFunction, marker: Annotation, aspect: formats.Aspect
) -> list[str]:
    names = []
    pointcuts = {advising: marker}
    pending = [advising]
    for function in pending:
        text = project.resolver.constant(pointcuts[function].arguments.get("value"), function.path, function)
        types = {each.name: each.type.name for each in function.function.parameters if each.type}
        for annotated, called in _POINTCUT_PART.findall(str(text)):
            names += [last_name(types.get(annotated, annotated))] if annotated else []
            for named in project.resolver.methods_named(function.owner, called) if function.owner else ():
                pointcut = annotation_named(named.function.annotations, *aspect.pointcut_annotations)
                if pointcut and named not in pointcuts:
                    pointcuts[named] = pointcut
                    pending.append(named)
    return names
