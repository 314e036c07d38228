"""Classes and their instances, Angular's injected services among them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from redline.checks.api_contract.client.values import (
    NOTHING,
    UNKNOWN,
    Class,
    ClientMember,
    Frame,
    Invocation,
    Object,
    Values,
    only,
    union,
)
from redline.program.facts import Function, TypeDeclaration, Variable

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

_CONSTRUCTOR = "<init>"
_MAX_ANCESTORS = 20
_EXAMINED_INSTANCES = 2


class Classes:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._initialised: dict[Object, int] = {}
        self._instances: dict[Class, dict[Object, int]] = {}
        self._under_construction: list[Class] = []

    def start(self, declaration: TypeDeclaration, module: Frame) -> None:
        """Examines a class of a followed file, which nothing there need construct."""
        class_object = self.class_object(declaration, module)
        if not self._run.components.start_class(class_object):
            self.shared_instance(class_object)

    def class_object(self, declaration: TypeDeclaration, module: Frame) -> Object:
        class_object = module.object(("class", declaration.name))
        if class_object.of_class is None:
            functions = self._run.modules.facts(module.path).functions
            methods = [function for function in functions if function.owner == declaration.name]
            class_object.of_class, class_object.is_class = Class(declaration, methods, module), True
            class_object.of_class.parent = self._parent(declaration, module)
        self._initialise(class_object)
        return class_object

    def shared_instance(self, class_object: Object) -> Object:
        """The one instance that an injector would make."""
        assert class_object.of_class
        module = class_object.of_class.module
        return self.construct(class_object, Invocation(module, class_object, 1, []), is_injected=True)

    def construct(
        self, class_object: Object, call: Invocation, is_injected: bool = False, props: Object | None = None
    ) -> Object:
        instance = call.object(class_object)
        instance.of_class, instance.path = class_object.of_class, class_object.path
        of_class = instance.of_class
        is_due = self._initialised.get(instance) != self._run.round
        if of_class is None or not is_due or of_class in self._under_construction:
            return instance
        instances = self._instances.setdefault(of_class, {})
        number = instances.setdefault(instance, len(instances))
        for each in _lineage(of_class):
            scope = self._scope(instance, each)
            # A method such as `clone` makes an instance, whose `clone` would make the next.
            scope.is_repeat = number >= _EXAMINED_INSTANCES and props is None and not is_injected
            scope.props, scope.depth = props, call.frame.depth + 1
            scope.caller, scope.site = (call.frame, call.place) if props else (None, None)
        self._under_construction.append(of_class)
        self._initialise(instance, call, is_injected)
        self._under_construction.pop()
        return instance

    def construct_parent(self, call: Invocation) -> Values:
        frame = call.frame
        if frame.this and frame.of_class and frame.of_class.parent:
            self._run_constructor(frame.this, frame.of_class.parent, call, is_injected=False)
        elif frame.this and frame.of_class:
            # A React component hands its props to the library's class.
            self._run.heap.put(frame.this, "props", call.argument(0))
        return NOTHING

    def member(self, owner: Object, name: str) -> Values:
        """A method, or the value of a getter."""
        run = self._run
        for method, scope in self._methods(owner, name):
            if "set" not in method.modifiers:
                closure = run.calls.closure(method, scope)
                if "get" not in method.modifiers:
                    return (closure,)
                return self._computed(owner, method, scope)
        return run.components.instance_member(owner, name) if name.startswith("$") else ()

    def call_setter(self, owner: Object, name: str, values: Values) -> bool:
        for method, scope in self._methods(owner, name):
            if "set" in method.modifiers:
                box = scope.object(("argument", name), is_box=True)
                self._run.heap.put(box, "value", values)
                return True
        return False

    def injected(self, tokens: Values) -> Values:
        instances = tuple(self.shared_instance(token) for token in only(Object, tokens) if token.is_class)
        return union((instances, tuple(only(ClientMember, tokens)))) or UNKNOWN

    def _computed(self, owner: Object, getter: Function, scope: Frame) -> Values:
        run = self._run
        box = scope.object(("getter", getter.name), is_box=True)
        if self._initialised.get(box) != run.round:
            self._initialised[box] = run.round
            call = Invocation(scope, box, getter.line, [(owner,)])
            run.heap.put(box, "value", run.calls.call((run.calls.closure(getter, scope),), call))
        return run.heap.own(box, "value")

    def _methods(self, owner: Object, name: str) -> Iterator[tuple[Function, Frame]]:
        for each in _lineage(owner.of_class):
            for method in each.methods:
                if method.name == name and method.body is not None and _belongs_to(owner, method):
                    yield method, self._scope(owner, each)

    def _scope(self, owner: Object, of_class: Class) -> Frame:
        if of_class not in owner.scopes:
            module = of_class.module
            owner.scopes[of_class] = Frame(module.path, parent=module, this=owner, of_class=of_class)
        scope = owner.scopes[of_class]
        scope.is_followed = scope.props is not None or scope.path in self._run.modules.followed
        return scope

    def _parent(self, declaration: TypeDeclaration, module: Frame) -> Class | None:
        if declaration.kind != "class" or not declaration.supertypes:
            return None
        first, _, rest = declaration.supertypes[0].name.partition(".")
        parents = self._run.variable(module, first)
        parents = self._run.heap.path(parents, rest) if rest else parents
        classes = [parent.of_class for parent in only(Object, parents) if parent.is_class]
        return next((each for each in classes if each and each.declaration.kind == "class"), None)

    def _initialise(self, owner: Object, call: Invocation | None = None, is_injected: bool = False) -> None:
        run = self._run
        if self._initialised.get(owner) == run.round or owner.of_class is None:
            return
        self._initialised[owner] = run.round
        if call is not None:
            self._run_constructor(owner, owner.of_class, call, is_injected)
        for each in reversed(_lineage(owner.of_class)):
            scope = self._scope(owner, each)
            for field in each.declaration.fields:
                if _belongs_to(owner, field):
                    values = run.evaluate(field.value, scope) if field.value else ()
                    run.heap.put(owner, field.name, run.types.annotate(values, field.type, scope, field.line))
            for method in each.methods:
                if method.name != _CONSTRUCTOR and _belongs_to(owner, method):
                    self._offer(method, scope)

    def _offer(self, method: Function, scope: Frame) -> None:
        run = self._run
        closure = run.calls.closure(method, scope)
        given: Values = ()
        if "set" in method.modifiers:
            given = run.heap.content((scope.object(("argument", method.name), is_box=True),))
        elif "watch" in method.modifiers and scope.this:
            given = run.heap.path((scope.this,), method.name.removeprefix("watch "))
        if given:
            run.calls.call((closure,), Invocation(scope, closure, method.line, [given, given]))

    def _run_constructor(
        self, instance: Object, of_class: Class, call: Invocation, is_injected: bool
    ) -> None:
        run = self._run
        for each in _lineage(of_class):
            constructor = next((method for method in each.methods if method.name == _CONSTRUCTOR), None)
            if constructor is None:
                continue
            scope = self._scope(instance, each)
            arguments = call.arguments
            if is_injected:
                types = [
                    parameter.type.name if parameter.type else "" for parameter in constructor.parameters
                ]
                arguments = [self.injected(run.variable(scope, name)) for name in types]
            for parameter, values in zip(constructor.parameters, arguments, strict=False):
                if parameter in each.declaration.fields:
                    run.heap.put(instance, parameter.name, values)
            closure = run.calls.closure(constructor, scope)
            run.calls.call((closure,), call.inner(instance, *arguments))
            return


def _lineage(of_class: Class | None) -> list[Class]:
    lineage: list[Class] = []
    while of_class is not None and of_class not in lineage and len(lineage) < _MAX_ANCESTORS:
        lineage.append(of_class)
        of_class = of_class.parent
    return lineage


def _belongs_to(owner: Object, member: Function | Variable) -> bool:
    is_enum = owner.of_class is not None and owner.of_class.declaration.kind == "enum"
    return owner.is_class == (is_enum or "static" in member.modifiers)
