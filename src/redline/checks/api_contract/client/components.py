"""Components: handing props to the project's own, and what a library's tables read from their rows."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from redline.checks.api_contract.client.agenda import Task
from redline.checks.api_contract.client.knowledge import knowledge
from redline.checks.api_contract.client.tables import Tables
from redline.checks.api_contract.client.values import (
    NOTHING,
    UNKNOWN,
    Bound,
    ClientMember,
    Closure,
    Component,
    Frame,
    Invocation,
    Object,
    Text,
    Value,
    Values,
    Wire,
    only,
    union,
)
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Function, TypeDeclaration
from redline.program.script.angular import component_selector, read_component_template
from redline.program.script.vue import component_name
from redline.program.script.vue_template import camel_case, pascal_case

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

_MAX_NESTED_COMPONENTS = 8
_PLAIN_USES = 1
_WORD = re.compile(r"[A-Z][a-z0-9]*")
_MIXIN_GROUPS = ("methods", "computed", "watch")


class Components:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._tables = Tables(run)
        self._mounting: list[str] = []
        self._around: dict[Object | None, tuple[str, ...]] = {}
        self._uses: dict[str, dict[Object, int]] = {}
        self._mounted: set[str | Object] = set()
        self._starters: dict[str | Object, Task] = {}
        self._roots = Frame("")
        self._templates: dict[int, tuple[str, Function] | None] = {}
        self._registered: dict[tuple[str, str], tuple[str, str] | None] = {}

    def start(self, path: str) -> None:
        if self._is_unmounted(path):
            self._around[self._roots.object(path)] = (path,)
            self._mount_vue(path, self._roots.object(path), Invocation(self._roots, path, 1, []))

    def start_class(self, class_object: Object) -> bool:
        """Mounts an Angular component; False for any other class."""
        if class_object.of_class is None or self._template(class_object) is None:
            return False
        if self._is_unmounted(class_object):
            call = Invocation(self._roots, class_object, 1, [])
            self._mount_class(class_object, self._roots.object(class_object), call)
        return True

    def render(self, tag: str, call: Invocation) -> Values:
        props = only(Object, call.argument(0))[0]
        if tag == "<slot>":
            return self._fill_slot(props, call)
        definitions = self._definitions(tag, call.frame)
        if instances := union(self._mount(definition, props, call) for definition in definitions):
            self._fill_reference(props, instances, call.frame)
            return instances
        self.show_table(tag, props, call)
        return (props,)

    def show_table(self, name: str, props: Object, call: Invocation) -> None:
        self._tables.show(name, props, call)

    def implicit(self, props: Object, name: str) -> Values:
        """A name that a template may use without declaring it."""
        if name == "$emit":
            return (Bound("emit", props),)
        if name in ("$props", "$attrs"):
            return (props,)
        if name == "$store":
            return self._run.stores.vuex()
        values = self._run.heap.member((props,), name)
        return () if values == NOTHING else values

    def instance_member(self, instance: Object, name: str) -> Values:
        """`this.$store` and the like."""
        props = next((scope.props for scope in instance.scopes.values() if scope.props), None)
        if props is None or name in knowledge().method_behaviours or instance.fields[name].values:
            return ()
        if name == "$refs":
            return (self._roots.object((instance, name)),)
        return self.implicit(props, name) or self._run.modules.global_property(name)

    def emit(self, props: Object, call: Invocation) -> Values:
        for event in only(Text, call.argument(0)):
            name = "update:modelValue" if event.text == "input" else camel_case(event.text)
            handlers = union(self._run.heap.member((props,), f"@{each}") for each in {name, event.text})
            self._run.calls.call_back(handlers, call, name, *call.arguments[1:])
        return NOTHING

    def _definitions(self, tag: str, frame: Frame) -> Values:
        run = self._run
        name = pascal_case(tag.strip("<>"))
        values = run.variable(frame, tag) if tag == name else ()
        if frame.props is None or any(isinstance(value, Component | Closure) for value in values):
            return values
        registered = run.heap.own(frame.this, "$components") if frame.this else ()
        for holder in only(Object, registered):
            for key in [key for key in holder.fields if pascal_case(key) == name]:
                values = run.heap.own(holder, key)
                loaded = run.calls.call_back(values, Invocation(frame, holder, 1, []), key)
                return union((tuple(only(Component, values)), run.heap.member(loaded, "default")))
        return self._registered_globally(name, frame.path) if tag == name else ()

    def _registered_globally(self, name: str, user: str) -> Values:
        """A Vue component by the name of its file, or an Angular one by its selector."""
        run = self._run
        key = (run.scripts.projects.root_of(user), name)
        if key not in self._registered:
            self._registered[key] = self._find(name, key[0], user.endswith(".vue"))
        found = self._registered[key]
        return run.modules.exported(*found) if found else ()

    def _find(self, name: str, root: str, is_vue: bool) -> tuple[str, str] | None:
        run = self._run
        if is_vue:
            named = [path for path in run.index.paths_in("vue") if _file_component(path) == name]
            named = [path for path in named if run.scripts.projects.root_of(path) == root]
            return (named[0], "default") if len(named) == 1 else None
        for path in run.modules.files_mentioning("selector", *(word.lower() for word in _WORD.findall(name))):
            for declared in run.modules.facts(path).types:
                if pascal_case(component_selector(declared)) == name:
                    return path, declared.name
        return None

    def _mount(self, definition: Value, props: Object, call: Invocation) -> Values:
        run = self._run
        if isinstance(definition, Component | Object) and self._is_too_deep(definition.path, props, call):
            return ()
        if isinstance(definition, Closure):
            is_needed = (
                self._is_needed(definition.frame.path, props) or definition.frame.path == call.frame.path
            )
            return run.calls.call((definition,), call) if is_needed else ()
        if isinstance(definition, Component) and self._is_needed(definition.path, props):
            self._note_mounted(definition.path, definition.path)
            return self._mount_vue(definition.path, props, call)
        if isinstance(definition, Object) and definition.is_class and self._is_needed(definition.path, props):
            self._note_mounted(definition, definition.path)
            return self._mount_class(definition, props, call)
        return (
            run.calls.call((definition,), call)
            if isinstance(definition, ClientMember)
            else self._provide(definition, call)
        )

    def _is_too_deep(self, path: str, props: Object, call: Invocation) -> bool:
        """A slot may be filled after its component is mounted, so only the props tell what is around it."""
        around = self._around.get(call.frame.props, ())
        self._around[props] = (*around, path)
        return around.count(path) > 1 or len(around) >= _MAX_NESTED_COMPONENTS

    def _provide(self, definition: Value, call: Invocation) -> Values:
        """React's `<Context value>`."""
        is_context = isinstance(definition, Object) and "Provider" in definition.fields
        return self._run.calls.call((definition,), call) if is_context else ()

    def _is_unmounted(self, component: str | Object) -> bool:
        """Whether no parent shows it, so that it has to be examined on its own."""
        self._starters[component] = self._run.agenda.current
        return component not in self._mounted

    def _note_mounted(self, component: str | Object, path: str) -> None:
        if component not in self._mounted and path not in self._mounting:
            self._mounted.add(component)
            if starter := self._starters.get(component):
                starter.is_due = True

    def _is_needed(self, path: str, props: Object) -> bool:
        if self._mounting.count(path) > 1 or len(self._mounting) >= _MAX_NESTED_COMPONENTS:
            return False
        heap = self._run.heap
        is_listened_to = any(name.startswith(("@", "on")) or name == "children" for name in props.fields)
        if heap.holds((props,), (Wire,), 3):
            return True
        # What a component tells its parent is of interest only if it makes requests itself.
        uses = self._uses.setdefault(path, {})
        if uses.setdefault(props, len(uses)) >= _PLAIN_USES and path not in self._run.http.requesting_files:
            return self._is_given_function(props)
        return (is_listened_to and path in self._run.modules.followed) or self._is_given_function(props)

    def _is_given_function(self, props: Object) -> bool:
        """Or is referred to, so that its parent may call its functions."""
        heap = self._run.heap
        given = {name: heap.own(props, name) for name in list(props.fields) if name[:1] not in ("@", "#")}
        has_function = any(
            only(Closure, values) for name, values in given.items() if not name.startswith("on")
        )
        return has_function or bool(given.get("ref"))

    def _mount_vue(self, path: str, props: Object, call: Invocation) -> Values:
        run = self._run
        facts = run.modules.facts(path)
        run.heap.put(props, "value", run.heap.own(props, "modelValue"))
        declared = run.scripts.declarations(path).get(component_name(facts) or "")
        is_setup = any(function.name == TEMPLATE_CODE and not function.owner for function in facts.functions)
        if isinstance(declared, TypeDeclaration) and not is_setup:
            return self._mount_class(run.classes.class_object(declared, run.modules.frame(path)), props, call)
        site = call.place if call.frame.path else None
        frame = call.frame.once(
            (call.key, path),
            lambda: Frame(path, None, call.frame, site, props=props, depth=call.frame.depth + 1),
        )
        self._mounting.append(path)
        run.modules.run_top_level(frame)
        functions = [each for each in facts.functions if each.owner is None and each.name != MODULE_CODE]
        closures = {function.name: run.calls.closure(function, frame) for function in functions}
        if template := closures.get(TEMPLATE_CODE):
            run.calls.call((template,), Invocation(frame, TEMPLATE_CODE, template.code.line, []))
        self._mounting.pop()
        return (frame,)

    def _mount_class(self, class_object: Object, props: Object, call: Invocation) -> Values:
        run, heap = self._run, self._run.heap
        assert class_object.of_class
        self._mounting.append(class_object.path)
        template = self._template(class_object)
        instance = run.classes.construct(class_object, call, is_injected=template is not None, props=props)
        scope = instance.scopes.get(class_object.of_class)
        heap.put(instance, "props", (props,))
        for name in [name for name in props.fields if name[:1] not in ("@", "#")]:
            heap.store((instance,), name, heap.own(props, name))
        self._apply_options(instance, props, call)
        if template is not None and scope is not None:
            view = scope.once("view", lambda: Frame(template[0], scope, this=instance, props=props))
            run.calls.call_back((run.calls.closure(template[1], view),), call, "view")
        for name in (TEMPLATE_CODE, "render"):
            run.calls.call_back(heap.member((instance,), name), call, name)
        for name in [name for name in props.fields if name.startswith("@")]:
            if outputs := tuple(box for box in only(Object, heap.own(instance, name[1:])) if box.is_box):
                run.calls.call_back(heap.own(props, name), call, name, heap.content(outputs))
        self._mounting.pop()
        return (instance,)

    def _apply_options(self, instance: Object, props: Object, call: Invocation) -> None:
        """Gives a Vue component what `setup`, its mixins and spread helpers such as `mapState` add."""
        run, heap = self._run, self._run.heap
        context = heap.put(call.object("context"), "emit", (Bound("emit", props),))
        heap.merge(
            (instance,),
            run.calls.call_back(heap.member((instance,), "setup"), call, "setup", (props,), context),
        )
        heap.merge((instance,), heap.own(instance, "..."))
        for name in knowledge().loaders.data:
            loaded = run.calls.call_back(heap.member((instance,), name), call, name, UNKNOWN)
            heap.merge((instance,), loaded)
        mixins = union((heap.elements(heap.own(instance, "$mixins")), heap.own(instance, "$extends")))
        for mixin in only(Object, mixins):
            for name in list(mixin.fields):
                hooks = tuple(
                    run.calls.rebind(hook, instance) for hook in only(Closure, heap.own(mixin, name))
                )
                if name == "data":
                    heap.merge((instance,), run.calls.call_back(hooks, call, mixin))
            for group in _MIXIN_GROUPS:
                for holder in only(Object, heap.own(mixin, group)):
                    self._mix_in(instance, holder, group, call)

    def _mix_in(self, instance: Object, holder: Object, group: str, call: Invocation) -> None:
        run = self._run
        for name in list(holder.fields):
            functions = only(Closure, run.heap.own(holder, name))
            values: Values = tuple(run.calls.rebind(function, instance) for function in functions)
            if group == "computed":
                values = run.calls.call_back(values, call, (holder, name))
            if group != "watch":
                run.heap.put(instance, name, values)

    def _template(self, class_object: Object) -> tuple[str, Function] | None:
        assert class_object.of_class
        declaration = class_object.of_class.declaration
        if id(declaration) not in self._templates:
            snapshot = self._run.index.snapshot
            self._templates[id(declaration)] = read_component_template(
                declaration, class_object.path, snapshot.text
            )
        return self._templates[id(declaration)]

    def _fill_slot(self, slot: Object, call: Invocation) -> Values:
        heap, props = self._run.heap, call.frame.props
        names = [f"#{text.text}" for text in only(Text, heap.own(slot, "name"))]
        if props is not None and heap.own(slot, "name") and not names:
            names = [name for name in props.fields if name.startswith("#")]
        for name in (names or ["#default"]) if props else ():
            self._run.calls.call_back(heap.member((props or slot,), name), call, name, (slot,))
        return NOTHING

    def _fill_reference(self, props: Object, instances: Values, frame: Frame) -> None:
        """`ref="dialog"` lets the parent call the child's functions."""
        run = self._run
        for name in only(Text, run.heap.own(props, "ref")):
            if frame.this is not None:
                run.heap.store(run.heap.member((frame.this,), "$refs"), name.text, instances)
            else:
                boxes = tuple(box for box in only(Object, run.variable(frame, name.text)) if box.is_box)
                run.heap.store(boxes, "value", instances)


def _file_component(path: str) -> str:
    directory, file = posixpath.split(path)
    stem = file.removesuffix(".vue")
    return pascal_case(posixpath.basename(directory) if stem == "index" else stem)
