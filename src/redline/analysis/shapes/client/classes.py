"""Classes and their instances, Angular's injected services among them."""

from collections import Counter
from functools import partial

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.values import (
    NOTHING,
    UNKNOWN,
    ClientMember,
    Closure,
    Code,
    Frame,
    Invocation,
    Object,
    Values,
    only,
    union,
)
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Function, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType

# For one subject, such as a URL, a `new` makes this many instances and then shares one. A `clone` method
# would otherwise make them without end.
_MAX_INSTANCES = 16


def class_object(context: Context, declared: DeclaredType) -> Values:
    return context.shared((declared, "class"), declared.path, partial(_statics, declared))


def injected(context: Context, tokens: Values) -> Values:
    """For a class, the one instance that an injector would make."""
    classes = [token.of_class for token in only(Object, tokens) if token.is_class and token.of_class]
    instances = [shared_instance(context, each) for each in classes]
    return union((*instances, tuple(only(ClientMember, tokens)))) or UNKNOWN


def shared_instance(context: Context, declared: DeclaredType) -> Values:
    def construct_shared(_: Context, frame: Frame) -> Values:
        return (construct(context, declared, Invocation(frame, declared, 0, []), is_injected=True),)

    context.heap.current.covered.append(starter(context, declared))
    return context.shared((declared, "instance"), declared.path, construct_shared)


def starter(context: Context, declared: DeclaredType) -> Closure:
    """Examines a class that nothing constructs."""
    code = context.root.once(
        (declared, "start"), lambda: Code(model=lambda *_: shared_instance(context, declared))
    )
    return Closure(code, context.module(declared.path))


def instantiate(context: Context, declared: DeclaredType, call: Invocation) -> Object:
    key = (call.key, declared, call.frame.subject)
    if key not in call.frame.made:
        counts: Counter[object] = context.root.once("instances", Counter)
        counts[key] += 1
        call.frame.made[key] = call.frame if counts[key] <= _MAX_INSTANCES else context.root
    maker: Frame = call.frame.made[key]
    return construct(context, declared, Invocation(maker, key, call.line, call.arguments))


def construct(
    context: Context,
    declared: DeclaredType,
    call: Invocation,
    is_injected: bool = False,
    props: Object | None = None,
) -> Object:
    instance = call.object(declared)
    instance.of_class, instance.props = declared, props
    lineage = _lineage(context, declared)
    for each in lineage:
        context.frames.called.add(starter(context, each))
        context.heap.current.covered.append(starter(context, each))
    methods = _add_methods(context, instance, lineage)
    _initialise(context, instance, lineage, call, is_injected)
    _run_accessors(context, instance, methods, call)
    return instance


def construct_parent(context: Context, call: Invocation) -> Values:
    function, this = call.frame.code.function, call.frame.this
    for instance in only(Object, this.values) if this and function and function.owner else ():
        assert function and function.owner
        if ancestors := _lineage(context, function.owner)[1:]:
            _initialise(context, instance, ancestors, call, is_injected=False)
        else:
            # A React component hands its props to the library's class.
            context.heap.put(instance, "props", call.argument(0))
        _set_fields(context, instance, function.owner, call)
    return NOTHING


def inherited(context: Context, frame: Frame, name: str) -> Values:
    """`super.name`."""
    owner = frame.code.function.owner if frame.code.function else None
    if owner is None or frame.this is None:
        return ()
    for each in _lineage(context, owner)[1:]:
        if methods := context.resolver.own_methods_named(each, name):
            return tuple([_bound(context, methods[0], this) for this in only(Object, frame.this.values)])
    return ()


def _statics(declared: DeclaredType, context: Context, frame: Frame) -> Values:
    made = frame.object("class")
    made.of_class, made.is_class = declared, True
    if declared.declaration.kind in ("class", "enum"):
        lineage, call = _lineage(context, declared), Invocation(frame, declared, 0, [])
        methods = _add_methods(context, made, lineage)
        for each in reversed(lineage):
            _set_fields(context, made, each, call)
        _run_accessors(context, made, methods, call)
    return (made,)


def _lineage(context: Context, declared: DeclaredType) -> list[DeclaredType]:
    ancestors = context.resolver.lineage(declared)[1:]
    return [
        declared,
        *(each for each in ancestors if each.declaration.kind == "class" and each is not declared),
    ]


def _bound(context: Context, method: DeclaredFunction, owner: Object) -> Closure:
    return Closure(context.code_of(method), context.module(method.path), owner)


def _add_methods(context: Context, owner: Object, lineage: list[DeclaredType]) -> list[DeclaredFunction]:
    """Gives those that it has put off, which are getters, setters and watchers."""
    methods = {
        (method.name, "set" in method.function.modifiers): method
        for each in reversed(lineage)
        for method in context.resolver.methods(each)
        if method.name != CONSTRUCTOR
        and method.function.body is not None
        and _belongs_to(owner, method.function)
    }
    accessors = []
    for method in methods.values():
        if {"get", "set", "watch"}.isdisjoint(method.function.modifiers):
            closure = _bound(context, method, owner)
            context.heap.put(owner, method.name, (closure,))
            context.heap.current.offers.append(closure)
        else:
            accessors.append(method)
    return accessors


def _run_accessors(
    context: Context, owner: Object, methods: list[DeclaredFunction], call: Invocation
) -> None:
    heap = context.heap
    for method in methods:
        closure = (_bound(context, method, owner),)
        if "get" in method.function.modifiers:
            heap.put(owner, method.name, context.call_back(closure, call, method, (owner,)))
        else:
            given = heap.path((owner,), method.name.removeprefix("watch "))
            context.call_back(closure, call, method, given, given)


def _initialise(
    context: Context, instance: Object, lineage: list[DeclaredType], call: Invocation, is_injected: bool
) -> None:
    """In the order of the language: the parent's constructor, the fields, the rest of the constructor."""
    declared, *ancestors = lineage
    constructors = context.resolver.own_methods_named(declared, CONSTRUCTOR)
    if not constructors:
        if ancestors:
            _initialise(context, instance, ancestors, call, is_injected)
        _set_fields(context, instance, declared, call)
        return
    parameters, arguments = constructors[-1].function.parameters, call.arguments
    if is_injected:
        module = context.module(declared.path)
        tokens = [context.variable(module, each.type.name) if each.type else () for each in parameters]
        arguments = [injected(context, each) for each in tokens]
    for parameter, values in zip(parameters, arguments, strict=False):
        if _is_property(parameter, declared):
            context.heap.put(instance, parameter.name, values)
    if not ancestors:
        _set_fields(context, instance, declared, call)
    context.call_back((_bound(context, constructors[-1], instance),), call, (instance, declared), *arguments)


def _set_fields(context: Context, owner: Object, declared: DeclaredType, call: Invocation) -> None:
    def initialisers() -> DeclaredFunction:
        body = [_assignment(field) for field in declared.declaration.fields if _belongs_to(owner, field)]
        line = declared.declaration.line
        function = Function(
            name="", line=line, start_line=line, end_line=line, body=tuple(filter(None, body))
        )
        return DeclaredFunction(declared.path, function, declared)

    function = context.root.once((declared, owner.is_class, "fields"), initialisers)
    if function.function.body:
        context.call_back((_bound(context, function, owner),), call, (owner, function))


def _assignment(field: Variable) -> ir.Statement | None:
    if field.value is None and field.type is None:
        return None
    line, value = field.line, field.value or ir.Constant(field.line, None)
    target = ir.Member(line, ir.Name(line, "this"), field.name)
    return ir.Evaluate(
        line, ir.Assign(line, target, ir.Cast(line, field.type, value) if field.type else value)
    )


def _is_property(parameter: Variable, declared: DeclaredType) -> bool:
    return any(
        field.name == parameter.name and field.line == parameter.line for field in declared.declaration.fields
    )


def _belongs_to(owner: Object, member: Function | Variable) -> bool:
    is_enum = owner.of_class is not None and owner.of_class.declaration.kind == "enum"
    return owner.is_class == (is_enum or "static" in member.modifiers)
