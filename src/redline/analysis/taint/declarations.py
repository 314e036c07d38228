"""What the project's functions, classes and variables look like to the code that uses them."""

import re
from collections import Counter

from msgspec import Struct

from redline.analysis.taint.constraints import annotations_of, ruled_out
from redline.analysis.taint.names import meaning, setting, type_named
from redline.analysis.taint.project import Project, class_name, home_of, query, variable_name
from redline.analysis.taint.summary import THIS
from redline.analysis.taint.values import Scalar, Type
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, MODULE_CODE, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, enclosing
from redline.program.walking import annotation_named, called_name, dotted_name, last_name, walk

TEMPLATE_CODE = "<template>"
_FIXED = frozenset({"final", "const", "readonly"})
_SETTING = re.compile(r"\$\{([^:{}]+)(?::([^{}]*))?\}")
_MAX_METHODS_OF_DATA = 8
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
def is_service(project: Project, name: str) -> bool:
    """Whether a class is there for what it does, and not for the data that it holds."""
    if not name:
        return False
    declared = project.declared_class(name)
    methods = [each.function for each in project.resolver.methods(declared)]
    working = [each for each in methods if each.body is None or len(each.body) > 1]
    return len(working) > _MAX_METHODS_OF_DATA or (
        declared.declaration.kind == "interface" and bool(methods) and not declared.declaration.fields
    )


@query
def may_log(project: Project, routine: str) -> bool:
    """Whether it names a sink for secrets."""
    declared, inner = project.code(routine)
    return not project.library.verbatim_sinks.isdisjoint(project.layout(declared).names[inner])


@query
def filled_by_callers(project: Project, name: str) -> list[str]:
    """The fields to which a class's methods give something that they are passed."""
    filled = set(class_facts(project, name).parameter_fields)
    for owner in project.resolver.lineage(project.declared_class(name)):
        for method in project.resolver.methods(owner):
            scope = project.resolver.scope(method)
            parameters = method.function.parameters[scope.semantics.receiver_is_parameter :]
            for node in walk(method.function.body) if parameters else ():
                if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                    names = (scope.only_value(each) for each in walk(node.value) if isinstance(each, ir.Name))
                    used = {each.name for each in walk(list(names)) if isinstance(each, ir.Name)}
                    filled.update([node.target.name] * any(each.name in used for each in parameters))
    return sorted(filled)


@query
def fields_used(project: Project, routine: str) -> list[str] | None:
    """The names in a method, and in those of its family that it names. None if it lets its object out."""
    declared, inner = project.code(routine)
    if inner is not None or declared.owner is None or not is_service(project, class_name(declared.owner)):
        return None
    resolver = project.resolver
    family = [*resolver.lineage(declared.owner), *resolver.subtypes(declared.owner)]
    names: set[str] = set()
    methods = [declared]
    for method in methods:
        layout = project.layout(method)
        if layout.lets_this_out:
            return None
        new = layout.names[None] - names
        names |= new
        methods += [
            each for owner in family for name in new for each in resolver.own_methods_named(owner, name)
        ]
    return sorted(names)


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
        ruled_out=ruled_out(project, annotations, declared) if annotations else 0,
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
def assigned_by_constructor(project: Project, owner: str, name: str) -> str:
    """A constructor that gives a field something that it makes, which may say more than the field's type."""
    semantics = project.scope_at(owner).semantics
    for constructor in project.resolver.methods_named(project.declared_class(owner), semantics.constructor):
        for node in walk(constructor.function.body):
            if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                is_made = isinstance(node.value, ir.New) or not semantics.has_static_types
                if node.target.name == name and is_made and not isinstance(node.value, ir.Name | ir.Constant):
                    return project.name_of(constructor)
    return ""


@query
def keeps_its_value(project: Project, name: str) -> bool:
    """Whether no code gives a variable another value than its first."""
    declared = project.variable(name)
    variable, owner = declared.variable, declared.owner
    if not _FIXED.isdisjoint(variable.modifiers):
        return True
    if (
        isinstance(variable.value, ir.Constant)
        and project.scope_at(f"{declared.path}\0").semantics.has_pointers
    ):
        # Any file may assign to it or take its address, as a command-line flag does.
        return False
    if owner is None:
        return _assignments(project, declared.path)[variable.name] <= 1
    if variable.annotations or owner.declaration.annotations:
        return False
    assigned = _assignments(project, declared.path)[variable.name]
    if "private" in variable.modifiers or variable.name.isupper():
        return not assigned
    is_switch = "static" in variable.modifiers and isinstance(variable.value, ir.Constant)
    others = project.files_with(variable.name, owner.name) if is_switch else ()
    return is_switch and not any(_assignments(project, path)[variable.name] for path in others)


@query
def _assignments(project: Project, path: str) -> Counter[str]:
    """At least as many as there are: a local of the same name only makes a constant pass for a variable."""
    counts: Counter[str] = Counter()
    for function in project.resolver.functions_in(path):
        for node in walk(function.function.body):
            if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                counts[node.target.name] += 1
            elif isinstance(node, ir.Declare) and function.name == MODULE_CODE:
                counts[node.name] += 1
    return counts


@query
def is_configured_later(project: Project, name: str) -> bool:
    """Whether a static block, a constructor or the like may change the settings that it was made with."""
    declared = project.variable(name)
    bodies = [each.function.body for each in project.resolver.functions_in(declared.path)]
    for call in (node for body in bodies for node in walk(body) if isinstance(node, ir.Call)):
        given = list(call.arguments) if len(call.arguments) == 1 else []
        if isinstance(call.callee, ir.Member) and called_name(call) in project.library.marking_calls:
            given.append(call.callee.owner)
        if any(last_name(dotted_name(each) or "") == declared.variable.name for each in given):
            return True
    return False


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
def prototype_methods(project: Project, routine: str) -> dict[str, str]:
    """What an object made by `new` of a plain function inherits, by name."""
    methods: dict[str, str] = {}
    lineage = [project.code(routine)[0]]
    for constructor in lineage:
        module = next(
            (f for f in project.resolver.functions_in(constructor.path) if f.name == MODULE_CODE), None
        )
        for statement in module.function.body or () if module else ():
            assert module is not None
            given = _given_to_prototype(statement, constructor.name)
            for pair in given.pairs if isinstance(given, ir.Record) else ():
                if isinstance(pair.key, ir.Constant) and (method := _function(project, pair.value, module)):
                    methods.setdefault(str(pair.key.value), method)
            parent = _function(project, _parent_named(given), module) if given else None
            if parent and (ancestor := project.code(parent)[0]) not in lineage:
                lineage.append(ancestor)
    return methods


def _given_to_prototype(statement: ir.Statement, name: str) -> ir.Expression | None:
    """A record of methods, or an expression that names the parent."""
    prototype = f"{name}.prototype"
    match statement.value if isinstance(statement, ir.Evaluate) else None:
        case ir.Assign(target=target, value=value) if dotted_name(target) == prototype:
            return value
        case ir.Assign(target=ir.Member() as target, value=value) if dotted_name(target.owner) == prototype:
            return ir.Record(target.line, (ir.Pair(ir.Constant(target.line, target.name), value),))
        case ir.Call(arguments=(first, second)) as call:
            is_extended = called_name(call) in ("assign", "extend") and dotted_name(first) == prototype
            inherits = called_name(call) == "inherits" and dotted_name(first) == name
            return second if is_extended or inherits else None
    return None


def _parent_named(written: ir.Expression) -> ir.Expression:
    """`Parent`, from `new Parent()`, `Parent.prototype` or `Object.create(Parent.prototype)`."""
    if isinstance(written, ir.Call) and written.arguments:
        written = written.arguments[0]
    if isinstance(written, ir.New):
        return ir.Name(written.line, written.type.name)
    return written.owner if isinstance(written, ir.Member) else written


def _function(project: Project, written: ir.Expression, module: DeclaredFunction) -> str | None:
    if isinstance(written, ir.Lambda):
        return project.lambda_name(module, written)
    referents = (
        meaning(project, home_of(module), written.name).referents if isinstance(written, ir.Name) else ()
    )
    return next((each.name for each in referents if each.kind == "function"), None)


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
