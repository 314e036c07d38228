"""Finding out what a call runs: a function of the project, a lambda or a library."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from redline.checks.data_flow import (
    closures,
    constructors,
    library_calls,
    members,
    objects,
    project_calls,
    prototypes,
)
from redline.checks.data_flow.expressions import evaluate_all
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.library import HINT_MARK
from redline.checks.data_flow.members import THIS
from redline.checks.data_flow.project import LIBRARY_NAME
from redline.checks.data_flow.state import GIVEN
from redline.checks.data_flow.values import (
    NOTHING_KNOWN,
    BoundMethod,
    Closure,
    EnumMember,
    Namespace,
    Referent,
    Value,
)
from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, Module

_INITIALISER = "<instance>"
_NOT_CALLS_OF_A_LAMBDA = frozenset({"andThen", "compose", "and", "or", "negate", "toString", "equals"})


def call(frame: Frame, node: ir.Call) -> Value:
    frame.spend(1)
    callee = node.callee
    if isinstance(callee, ir.Member):
        if _is_super(callee.owner) or callee.name == CONSTRUCTOR:
            return _call_ancestor(frame, _invocation(frame, node, callee.name), _is_super(callee.owner))
        owner = members.hinted(frame, frame.evaluate(callee.owner), callee.owner)
        return method(frame, owner, _invocation(frame, node, callee.name))
    if isinstance(callee, ir.Name) and frame.language == "java":
        return _call_unqualified(frame, _invocation(frame, node, callee.name))
    if _is_super(callee) and frame.language == "javascript":
        return _call_ancestor(frame, _invocation(frame, node, CONSTRUCTOR), True)
    function = frame.evaluate(callee)
    return apply(
        frame, function, _invocation(frame, node, callee.name if isinstance(callee, ir.Name) else "")
    )


def _invocation(frame: Frame, node: ir.Call, name: str) -> Invocation:
    arguments = evaluate_all(frame, node.arguments) if node.arguments else ()
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = frame.evaluate(keyword.value)
        keywords |= _spread_keywords(frame, value) if keyword.name == "**" else {keyword.name: value}
    return Invocation(node.line, name, frame.library.unknown, None, arguments, keywords, node)


def _spread_keywords(frame: Frame, mapping: Value) -> Mapping[str, Value]:
    names = objects.keys(frame, mapping).possibilities if objects.is_fully_known(frame, mapping) else ()
    return {str(name): objects.read(frame, mapping, name) for name in sorted(names, key=str)} or {
        "**": mapping
    }


def _is_super(expression: ir.Expression) -> bool:
    named = expression.callee if isinstance(expression, ir.Call) else expression
    return isinstance(named, ir.Name) and named.name == "super"


def new(frame: Frame, node: ir.New) -> Value:
    frame.spend(1)
    arguments = evaluate_all(frame, node.arguments)
    name = node.type.name.rpartition(".")[2]
    invocation = Invocation(node.line, name, frame.library.unknown, None, arguments, {}, node)
    if node.type.name == "[]":
        return frame.allocate(frame.project.type_named(node.type, frame.function), {})
    if frame.language == "javascript":
        return apply(frame, _script_constructor(frame, node), invocation)
    symbol = frame.project.type_named(node.type, frame.function) or frame.library.unknown
    if symbol.declared is not None:
        made = constructors.construct(frame, symbol.declared, invocation)
    else:
        invocation.symbol = symbol
        made = library_calls.call(frame, invocation)
    if node.methods:
        made = replace(made, objects=made.objects or (frame.engine.new_object(),))
        for each in node.methods:
            function = closures.create(frame, each)
            if each.name == _INITIALISER:
                frame.apply(function, [], each.line, receiver=made)
            else:
                objects.write(frame, made, f"#method {each.name}", function)
    return made


def _script_constructor(frame: Frame, node: ir.New) -> Value:
    first, *rest = node.type.name.split(".")
    value = frame.evaluate(ir.Name(node.line, first))
    for name in rest:
        value = members.read_member(frame, value, name, node.line)
    return value


def _call_unqualified(frame: Frame, invocation: Invocation) -> Value:
    this = frame.state.variables.get(THIS)
    name = invocation.name
    methods = frame.project.unqualified_methods(name, frame.function)
    anonymous = frame.state.variables.get(closures.ANONYMOUS)
    if anonymous and not methods and not frame.project.statically_imported(name, frame.function.path):
        return method(frame, anonymous, invocation)
    owner = frame.function.owner
    is_own = bool(methods) and owner is not None and methods is frame.project.methods(owner, name)
    if methods and (this is None or not is_own):
        outer = members.instance_of(frame, methods[0].owner)
        return project_calls.call_any(frame, methods, outer, invocation, is_virtual=False)
    imported = None if methods else frame.project.statically_imported(name, frame.function.path)
    if this is not None and imported is None:
        return method(frame, this, invocation)
    invocation.symbol = imported or frame.library.unknown.member(name)
    return library_calls.call(frame, invocation)


def _call_ancestor(frame: Frame, invocation: Invocation, skips_own: bool) -> Value:
    """`super.method()`, or a constructor's call of another."""
    owner, parameters = frame.function.owner, frame.function.function.parameters
    this = frame.state.variables.get(
        parameters[0].name if frame.language == "python" and parameters else THIS
    )
    if owner is None or this is None:
        return NOTHING_KNOWN
    for ancestor in frame.project.resolver.lineage(owner)[skips_own:]:
        if methods := frame.project.methods(ancestor, invocation.name):
            return project_calls.call_any(frame, methods, this, invocation, is_virtual=False)
    if invocation.name in (CONSTRUCTOR, "__init__"):
        for argument in invocation.arguments:
            if taints := frame.state.contents(argument):
                objects.mix_in(frame, this, Value(taints))
        return NOTHING_KNOWN
    invocation.receiver, invocation.symbol = this, frame.project.class_symbol(owner).member(invocation.name)
    return library_calls.call(frame, invocation)


def method(frame: Frame, owner: Value, invocation: Invocation) -> Value:
    name = invocation.name
    if owner.referents:
        if not owner.is_function:
            return _call_static(frame, owner, invocation)
        if frame.language == "java" and name not in _NOT_CALLS_OF_A_LAMBDA:
            return apply(frame, owner, invocation)
    if frame.language == "java":
        held = frame.state.fields(owner.objects[0]).get(f"#method {name}") if owner.objects else None
    else:
        is_held = any(name in frame.state.fields(object_id) for object_id in owner.objects)
        held = objects.read(frame, owner, name) if is_held else None
    if held is not None and held.referents:
        return apply(frame, held, invocation, owner)
    if owner.is_safe and (bodies := _constant_bodies(frame, owner, name)):
        return apply(frame, Value(referents=bodies), invocation, owner)
    if classes := members.classes_of(owner):
        return project_calls.call_method(frame, owner, classes, invocation)
    invocation.receiver, invocation.symbol = owner, (owner.symbol or frame.library.unknown).member(name)
    if frame.language != "java" and (namesakes := _namesakes(frame, owner, invocation)):
        return project_calls.call_method(frame, replace(owner, classes=namesakes), namesakes, invocation)
    return library_calls.call(frame, invocation)


def _constant_bodies(frame: Frame, owner: Value, name: str) -> tuple[Referent, ...]:
    """What a Java enum's method may run, if the constants that `owner` can be have their own."""
    enumeration = owner.symbol.declared if owner.symbol and frame.language == "java" else None
    if enumeration is None:
        return ()
    possible = {each.name for each in owner.possibilities if isinstance(each, EnumMember)}
    bodies: list[Referent] = []
    for field in enumeration.declaration.fields:
        if isinstance(field.value, ir.New) and (not possible or field.name in possible):
            home = frame.engine.home_of(DeclaredVariable(enumeration.path, field, enumeration))
            bodies += [frame.engine.closure(each, home) for each in field.value.methods if each.name == name]
    shared = [each for each in frame.project.methods(enumeration, name) if each.function.body is not None]
    return tuple(bodies if not bodies or len(possible) == 1 else [*bodies, *shared])


def _namesakes(frame: Frame, owner: Value, invocation: Invocation) -> tuple[DeclaredType, ...]:
    """When nothing is known of an object, the few classes that have the method are the likely ones."""
    behaviour = invocation.symbol.behaviour
    if owner.taints or owner.is_fixed or behaviour.operation or behaviour.has_entries:
        return ()
    if not invocation.symbol.written[0].startswith(HINT_MARK) or not library_calls.argument_taints(
        frame, invocation
    ):
        return ()
    return frame.project.classes_with_method(invocation.name)


def _call_static(frame: Frame, owner: Value, invocation: Invocation) -> Value:
    referent, name = owner.referents[0], invocation.name
    symbol = (owner.symbol or frame.library.unknown).member(name)
    if isinstance(referent, DeclaredType):
        if methods := frame.project.methods(referent, name):
            return project_calls.call_any(frame, methods, owner, invocation, is_virtual=False)
        if frame.language != "java" and (
            frame.project.nested_class(referent, name) or frame.project.field(referent, name)
        ):
            return apply(frame, members.read_member(frame, owner, name, invocation.line), invocation)
        return project_calls.call_generated(frame, owner, referent, invocation)
    if isinstance(referent, Namespace) and referent.package and frame.language == "java":
        # No package has methods: this is a field that a library's superclass, or Lombok, declares.
        return method(frame, _inherited_field(frame, owner, invocation), invocation)
    if isinstance(referent, Module) or (isinstance(referent, Namespace) and referent.package):
        return apply(frame, members.read_member(frame, owner, name, invocation.line), invocation)
    invocation.symbol = symbol
    if owner.is_safe and not symbol.behaviour.operation and not symbol.behaviour.sources:
        return library_calls.safe_result(frame, invocation, owner.symbol)
    return library_calls.call(frame, invocation)


def _inherited_field(frame: Frame, unresolved: Value, invocation: Invocation) -> Value:
    node = invocation.node
    symbol = unresolved.symbol
    if isinstance(node, ir.Call) and isinstance(node.callee, ir.Member) and not (symbol and symbol.is_known):
        resolved = frame.project.resolver.scope(frame.function).type_of(node.callee.owner)
        symbol = frame.project.symbol_of(resolved) if resolved else symbol
    return Value(symbol=symbol)


def apply(frame: Frame, callee: Value, invocation: Invocation, receiver: Value | None = None) -> Value:
    """Calls a value."""
    if len(callee.referents) > 1:
        choices = [replace(callee, referents=(referent,)) for referent in callee.referents]
        return project_calls.each_of(
            frame, choices, lambda each: apply(frame, each, replace(invocation), receiver)
        )
    referent = callee.referents[0] if callee.referents else None
    if referent and callee.objects and (given := frame.state.fields(callee.objects[-1]).get(GIVEN)):
        first = objects.items_of(frame, given) or [objects.elements(frame, given)]
        invocation = replace(invocation, arguments=[*first, *invocation.arguments])
        callee = replace(callee, objects=callee.objects[:-1])
    if isinstance(referent, Closure):
        return closures.run(frame, referent, callee, invocation.arguments, invocation.keywords, receiver)
    if isinstance(referent, DeclaredFunction):
        if isinstance(invocation.node, ir.New):
            receiver = frame.allocate(None, prototypes.methods_of(frame, referent))
            project_calls.call_any(frame, [referent], receiver, invocation, is_virtual=False)
            return receiver
        is_decorated = frame.language == "python" and referent.owner is None and referent.function.annotations
        if is_decorated and (wrapper := closures.decorated(frame, referent, invocation.line)):
            return apply(frame, wrapper, invocation)
        return project_calls.call_any(frame, [referent], receiver, invocation, is_virtual=False)
    if isinstance(referent, DeclaredType):
        return constructors.construct(frame, referent, invocation)
    if isinstance(referent, BoundMethod):
        return _call_bound(frame, callee, referent, invocation)
    if isinstance(referent, Module):
        exported = members.read_member(frame, callee, "default", invocation.line)
        is_callable = exported.is_function or any(
            isinstance(each, DeclaredType) for each in exported.referents
        )
        return apply(frame, exported, invocation) if is_callable else NOTHING_KNOWN
    if members.classes_of(callee):
        invocation.name = "__call__"
        return method(frame, callee, invocation)
    invocation.symbol = callee.symbol or frame.library.unknown
    invocation.name = invocation.symbol.written[0].rpartition(".")[2] if callee.symbol else invocation.name
    if referent is None:
        invocation.receiver = callee
    return library_calls.call(frame, invocation)


def _call_bound(frame: Frame, callee: Value, bound: BoundMethod, invocation: Invocation) -> Value:
    invocation = replace(invocation, name=bound.name, node=None)
    if not bound.is_static:
        return method(frame, replace(callee, referents=()), invocation)
    declared = callee.symbol.declared if callee.symbol else None
    arguments: Sequence[Value] = invocation.arguments
    if declared is not None:
        methods = frame.project.methods(declared, bound.name)
        is_instance_method = not any("static" in each.function.modifiers for each in methods)
    else:
        is_instance_method = callee.symbol is not None and callee.symbol.is_text and bound.name != "valueOf"
    if frame.language == "java" and arguments and is_instance_method and not callee.is_safe:
        # `Order::getName` takes its receiver from the first argument.
        return method(
            frame,
            objects.typed(frame, arguments[0], callee.symbol),
            replace(invocation, arguments=arguments[1:]),
        )
    return method(frame, replace(callee, referents=(declared,) if declared else LIBRARY_NAME), invocation)
