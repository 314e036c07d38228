"""What the project's functions, classes and variables look like to the code that uses them."""

import re

from msgspec import Struct

from redline.analysis.taint.constraints import annotations_of, ruled_out, ruled_out_by_model, validators_of
from redline.analysis.taint.names import setting, type_named
from redline.analysis.taint.project import Project, class_name, home_of, query, variable_name
from redline.analysis.taint.summary import THIS
from redline.analysis.taint.values import Scalar, Type
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, enclosing
from redline.program.walking import annotation_named, dotted_name, last_name, walk

TEMPLATE_CODE = "<template>"
_SETTING = re.compile(r"\$\{([^:{}]+)(?::([^{}]*))?\}")
_MAX_NAMESAKES = 4
_MAX_NAMESAKE_FILES = 12


class Parameter(Struct, frozen=True, array_like=True):
    name: str
    key: str
    type_name: str = ""
    gathers: str = ""
    """`variadic` or `keywords`."""
    default: tuple[Scalar, ...] | None = None


class Signature(Struct, frozen=True, kw_only=True):
    routine: str
    parameters: tuple[Parameter, ...]
    captured: tuple[str, ...] = ()
    is_lambda: bool = False
    uses_this: bool = False
    has_body: bool = True
    has_result_type: bool = False
    is_void: bool = False
    modifiers: tuple[str, ...] = ()
    """As written, and what a decorator such as `property` or `staticmethod` means."""
    is_method: bool = False
    is_trivial: bool = False
    """It takes no argument and only returns a constant or a name."""
    accessed: str = ""
    """The field that it only returns or sets."""
    decorators: tuple[str, ...] = ()
    """The names of those that may wrap it, the innermost first. One with arguments ends in `()`."""


class Field(Struct, frozen=True, kw_only=True):
    """Also a top-level variable."""

    name: str
    variable: str
    owner: str = ""
    type: Type | None = None
    is_static: bool = False
    is_constant: bool = False
    """A member of an enum."""
    has_value: bool = False
    ruled_out: int = 0
    """The kinds that its constraints rule out."""
    validators: tuple[str, ...] = ()
    text: str = ""
    """What the repository's settings give it."""


class Members(Struct, frozen=True):
    """What a class has under one name."""

    field: Field | None = None
    methods: tuple[Signature, ...] = ()
    nested: str = ""


class Class(Struct, frozen=True, kw_only=True):
    kind: str
    lineage: tuple[str, ...]
    outer: str = ""
    is_inner: bool = False
    """Its objects belong to one of the outer class."""
    fields: tuple[str, ...] = ()
    """Its own instance fields, in order."""
    required: tuple[str, ...] = ()
    """Those that a generated constructor must be given."""
    parameter_fields: tuple[str, ...] = ()
    """Those that a constructor's parameter of the same name declares."""
    captured: tuple[str, ...] = ()
    """The variables of the function around it that it names."""


_DECORATOR_MEANINGS = {
    "property": "get",
    "cached_property": "get",
    "setter": "set",
    "deleter": "set",
    "staticmethod": "static",
    "classmethod": "class",
}


@query
def signature(project: Project, routine: str) -> Signature:
    declared, inner = project.code(routine)
    if inner is not None:
        layout = project.layout(declared)
        gathering = {inner.rest: "variadic", inner.keywords: "keywords"}
        own = tuple(
            [_parameter(each, layout.keys[each], gathering.get(each.name, "")) for each in inner.parameters]
        )
        captured = tuple(layout.captured[inner])
        names = layout.names[inner]
        is_implied = layout.scope.semantics.has_implicit_this and "static" not in declared.function.modifiers
        return Signature(
            routine=routine,
            parameters=own,
            captured=captured,
            is_lambda=True,
            uses_this=is_implied or "this" in names,
            modifiers=inner.modifiers,
        )
    function = declared.function
    semantics = project.resolver.scope(declared).semantics
    written = [each for each in function.annotations if semantics.decorators_wrap]
    implied = [_DECORATOR_MEANINGS.get(last_name(each.name), "") for each in written]
    only = function.body[0] if function.body and len(function.body) == 1 else None
    returned = only.value if isinstance(only, ir.Jump) and only.kind == "return" else None
    return Signature(
        routine=routine,
        parameters=tuple(
            _parameter(
                each, each.name, next((m for m in each.modifiers if m in ("variadic", "keywords")), "")
            )
            for each in function.parameters
        ),
        has_body=function.body is not None,
        is_void=function.returns is not None and function.returns.name == "void",
        has_result_type=function.returns is not None,
        modifiers=(*function.modifiers, *filter(None, implied)),
        is_method=declared.owner is not None,
        is_trivial=returned is not None
        and not any(isinstance(each, ir.Call | ir.New) for each in walk(returned)),
        accessed=_accessed(declared, only) if semantics.has_implicit_this else "",
        decorators=tuple(each.name + "()" * bool(each.arguments) for each in reversed(written)),
    )


@query
def receiver_key(project: Project, routine: str) -> str:
    """The input that is the routine's object."""
    called = signature(project, routine)
    is_named = project.resolver.scope(project.code(routine)[0]).semantics.receiver_is_parameter
    return called.parameters[0].key if is_named and called.is_method and called.parameters else THIS


def _parameter(declared: Variable | ir.Declare, key: str, gathers: str) -> Parameter:
    default = (declared.value.value,) if isinstance(declared.value, ir.Constant) else None
    return Parameter(
        declared.name, key, last_name(declared.type.name) if declared.type else "", gathers, default
    )


def _accessed(declared: DeclaredFunction, only: ir.Statement | None) -> str:
    names = [each.name for each in declared.function.parameters]
    match only:
        case ir.Jump(kind="return", value=value) if not names:
            name = (dotted_name(value) or "").removeprefix("this.")
        case ir.Evaluate(
            value=ir.Assign(target=ir.Member(owner=ir.Name(name="this"), name=name), value=value)
        ):
            name = name if names == [dotted_name(value)] else ""
        case _:
            return ""
    fields = declared.owner.declaration.fields if declared.owner else ()
    return name if any(each.name == name and "static" not in each.modifiers for each in fields) else ""


@query
def members(project: Project, owner: str, name: str) -> Members:
    declared, resolver = project.declared_class(owner), project.resolver
    variable = resolver.field_named(declared, name)
    nested = resolver.file(declared.path).types.get(f"{declared.declaration.name}.{name}")
    return Members(
        field(project, variable_name(variable)) if variable else None,
        tuple([signature(project, project.name_of(each)) for each in resolver.methods_named(declared, name)]),
        class_name(nested) if nested else "",
    )


@query
def unqualified_owner(project: Project, home: str, name: str) -> str:
    """The class whose method a call without a receiver means."""
    scope = project.scope_at(home)
    owners = [*enclosing(scope.function.owner), *project.resolver.static_owners(name, scope.path)]
    return next((class_name(each) for each in owners if project.resolver.methods_named(each, name)), "")


@query
def class_facts(project: Project, name: str) -> Class:
    declared = project.declared_class(name)
    declaration = declared.declaration
    own = [
        each for each in declaration.fields if not _is_static(DeclaredVariable(declared.path, each, declared))
    ]
    is_inner = declared.outer is not None and project.scope_at(name).semantics.has_implicit_this
    constructors = project.resolver.own_methods_named(declared, CONSTRUCTOR)
    parameters = [
        (each.name, each.line)
        for constructor in constructors
        for each in constructor.function.parameters
        if each.modifiers
    ]
    return Class(
        kind=declaration.kind,
        lineage=tuple(map(class_name, project.resolver.lineage(declared))),
        outer=class_name(declared.outer) if declared.outer else "",
        is_inner=is_inner and declaration.kind == "class" and "static" not in declaration.modifiers,
        fields=tuple(each.name for each in own if not each.name.startswith("__")),
        required=tuple(each.name for each in own if "final" in each.modifiers and each.value is None),
        parameter_fields=tuple(
            each.name for each in own if declaration.kind == "record" or (each.name, each.line) in parameters
        ),
        captured=_captured(project, declared) if is_inner else (),
    )


@query
def may_log(project: Project, routine: str) -> bool:
    """Whether it names a sink for secrets."""
    declared, inner = project.code(routine)
    return not project.library.verbatim_sinks.isdisjoint(project.layout(declared).names[inner])


def _captured(project: Project, declared: DeclaredType) -> tuple[str, ...]:
    resolver = project.resolver
    around = [
        each
        for each in resolver.functions_in(declared.path)
        if each.owner is declared.outer
        and each.function.line <= declared.declaration.line <= each.function.end_line
    ]
    visible = {name for each in around for name in resolver.scope(each).locals.by_name}
    used = {
        name for each in resolver.methods(declared) if visible for name in project.layout(each).names[None]
    }
    return tuple(name for name in sorted(visible & used) if resolver.field_named(declared, name) is None)


@query
def overriders(project: Project, routine: str, within: str) -> tuple[str, ...]:
    """What may run in the place of a method, on an object of the class `within` or of one below it."""
    method, resolver = project.code(routine)[0], project.resolver
    declared = project.declared_class(within)
    if declared is method.owner:
        found = resolver.implementations(method)
    else:
        # This spares reading every class that shares a base, such as all mappers.
        inherited = resolver.methods_named(declared, method.name)
        below = (
            each for sub in resolver.subtypes(declared) for each in resolver.methods_named(sub, method.name)
        )
        has_overloads = resolver.scope(method).semantics.has_overloads
        count = len(method.function.parameters)
        found = [each for each in below if each not in inherited and each.function.body is not None]
        found = [each for each in found if not has_overloads or len(each.function.parameters) == count]
    return tuple(
        dict.fromkeys(project.name_of(each) for each in found if not project.index.is_test(each.path))
    )


@query
def declared_targets(project: Project, routine: str, position: int) -> tuple[str, ...]:
    """What the resolver says a call means. The call is named by its position in the function."""
    layout = project.layout(project.code(routine)[0])
    call = layout.nodes[position]
    targets = layout.scope.declared_targets(call) if isinstance(call, ir.Call | ir.New) else []
    return tuple([project.name_of(each) for each in targets if each.outer is None])


@query
def classes_with_method(project: Project, name: str) -> tuple[str, ...]:
    """Empty if the name is too common to tell anything."""
    index, resolver = project.index, project.resolver
    paths = [path for path in index.declaring(name, project.languages) if not index.is_test(path)]
    paths = paths or project.files_with(name)
    if len(paths) > _MAX_NAMESAKE_FILES:
        return ()
    found = [
        each for path in paths for each in resolver.types_in(path) if resolver.own_methods_named(each, name)
    ]
    return tuple(map(class_name, found)) if len(found) <= _MAX_NAMESAKES else ()


@query
def field(project: Project, name: str) -> Field:
    declared = project.variable(name)
    variable, owner = declared.variable, declared.owner
    home = class_name(owner) if owner else f"{declared.path}\0"
    is_member = "constant" in variable.modifiers or not project.scope_at(home).semantics.has_static_types
    is_constant = owner is not None and owner.declaration.kind == "enum" and is_member
    annotations = annotations_of(project, variable)
    # A model's class attribute describes the field, and is not its value.
    is_described = (
        variable.type and owner and owner.declaration.supertypes and isinstance(variable.value, ir.Call)
    )
    is_described = is_described and project.library.conventions.defaults_annotate
    return Field(
        name=variable.name,
        variable=name,
        owner=class_name(owner) if owner else "",
        type=type_named(project, home, variable.type) if variable.type else None,
        is_static=_is_static(declared) or is_constant,
        is_constant=is_constant,
        has_value=variable.value is not None and not is_described and "instance" not in variable.modifiers,
        ruled_out=(ruled_out(project, annotations, declared) if annotations else 0)
        | ruled_out_by_model(project, declared),
        validators=validators_of(project, annotations, declared.path),
        text=_configured(project, variable),
    )


def _is_static(declared: DeclaredVariable) -> bool:
    return declared.owner is None or not {"static", "constant"}.isdisjoint(declared.variable.modifiers)


def _configured(project: Project, variable: Variable) -> str:
    annotation = annotation_named(variable.annotations, *project.library.parameters.setting_annotations)
    written = annotation.arguments.get("value") if annotation else None
    found = _SETTING.fullmatch(str(written.value)) if isinstance(written, ir.Constant) else None
    return (setting(project, found[1]) or found[2] or "") if found else ""


@query
def listeners(project: Project, event: str) -> tuple[str, ...]:
    annotations = project.library.parameters.listener_annotations
    name = project.declared_class(event).name
    return tuple(
        project.name_of(function)
        for path in project.index.mentioning_any(
            annotations, project.languages, among=project.files_with(name)
        )
        for function in project.resolver.functions_in(path)
        if annotation_named(function.function.annotations, *annotations)
        if [each.type and last_name(each.type.name) for each in function.function.parameters] == [name]
    )


@query
def constant_bodies(project: Project, enumeration: str, method: str) -> dict[str, str]:
    """What a method runs for those members of an enum that have their own."""
    declared = project.declared_class(enumeration)
    bodies = {}
    for member in declared.declaration.fields:
        for inner in member.value.methods if isinstance(member.value, ir.New) else ():
            if inner.name == method:
                home = project.code(variable_name(DeclaredVariable(declared.path, member, declared)))[0]
                bodies[member.name] = project.lambda_name(home, inner)
    return bodies


@query
def template_of(project: Project, path: str) -> str:
    """The routine that renders a component."""
    found = (each for each in project.resolver.functions_in(path) if each.name == TEMPLATE_CODE)
    return next(map(project.name_of, found), "")


@query
def owner_of(project: Project, routine: str) -> str:
    return home_of(project.code(routine)[0])
