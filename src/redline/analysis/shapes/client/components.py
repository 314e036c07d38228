"""Components: showing the project's own with their props, slots and events."""

import re
from collections.abc import Callable
from functools import partial

from redline.analysis.shapes.client import classes, stores, tables
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.texts import is_url
from redline.analysis.shapes.client.values import (
    NOTHING,
    UNKNOWN,
    Bound,
    Closure,
    Code,
    Frame,
    Invocation,
    Object,
    Text,
    Value,
    Values,
    join,
    only,
    union,
)
from redline.program import ir
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Variable
from redline.program.script.angular import component_selector, read_component_template
from redline.program.script.vue import component_name
from redline.program.script.vue_template import camel_case, pascal_case
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import called_name, dotted_name, last_name
from redline.text import kebab_case

_LISTENER = re.compile(r"[@#].*|on[A-Z].*|children")
_MIXIN_GROUPS = ("methods", "computed", "watch")
_PLAIN_TAGS = frozenset(
    f"<{tag}>"
    for tag in ("", "div", "span", "p", "a", "img", "li", "ul", "td", "tr", "th", "button", "input")
)


def are_props(record: ir.Record) -> bool:
    """Whether it holds the attributes of an element, which no braces spell."""
    return not record.end


def of_vue_file(context: Context, path: str) -> Closure:
    code = context.root.once((path, "component"), lambda: Code(model=_vue_file))
    return Closure(code, context.module(path))


def of_class(context: Context, declared: DeclaredType) -> Closure:
    code = context.root.once((declared, "component"), lambda: Code(model=partial(_class_component, declared)))
    return Closure(code, context.module(declared.path))


def template_of(context: Context, declared: DeclaredType) -> tuple[str, DeclaredFunction] | None:
    """That of an Angular component, after the file that holds it."""

    def read() -> tuple[str, DeclaredFunction] | None:
        found = read_component_template(declared.declaration, declared.path, context.index.text)
        return found and (found[0], DeclaredFunction(declared.path, found[1], declared))

    return context.root.once((declared, "template"), read)


def listeners_of(context: Context, component: Closure) -> Object:
    """Those of all the parents that give it no data, and so share one instance."""
    return context.root.object((component, "listeners"))


def render(
    context: Context,
    element: ir.Call,
    attributes: ir.Record,
    value_of: Callable[[ir.Expression], Values],
    callee: Callable[[], Values],
) -> Values:
    """Most elements are handed nothing that could matter, and need neither props nor a definition."""
    heap, frame, tag = context.heap, context.heap.current, called_name(element)
    given = [
        (str(pair.key.value) if type(pair.key) is ir.Constant else "", value_of(pair.value))
        for pair in attributes.pairs
        if type(pair.value) is not ir.Constant or _is_reference_or_url(pair)
    ]
    for _, values in given:
        context.hand_over(values)
    if tag in _PLAIN_TAGS or not (given or tag == "<slot>" or tables.is_column(tag)):
        return UNKNOWN
    call = Invocation(frame, element, element.line, [], table=frame.table, is_mount=True)
    if tag == "<slot>":
        return _fill_slot(context, only(Object, value_of(attributes))[0], call)
    has_data = any(_is_data(context, name, values) for name, values in given)
    listeners = [
        (name, values) for name, values in given if _LISTENER.fullmatch(name) and only(Closure, values)
    ]
    is_table = tables.may_be_table(tag, [name for name, _ in given])
    if not (has_data or is_table or any(_takes_values(values) for _, values in listeners)):
        return UNKNOWN
    definitions = _definitions(context, tag, frame, callee)
    components = list(filter(None, (_component(context, each) for each in definitions)))
    providers = tuple([each for each in definitions if stores.is_provider(context, each)])
    if not (has_data and (components or providers)) and (components or not is_table):
        for component in components:
            _share(context, component, listeners)
        return UNKNOWN
    props = value_of(attributes)
    if not components and not providers:
        tables.show(context, tag, only(Object, props)[0], call)
        return props
    mount = Invocation(frame, element, element.line, [props], table=frame.table, is_mount=True)
    instances = context.call((*components, *providers), mount)
    _fill_reference(context, heap.member(props, "ref"), instances, frame)
    return UNKNOWN


def implicit(context: Context, frame: Frame, name: str) -> Values:
    """A name that a template may use without declaring it."""
    function = frame.code.function
    if (
        frame.props is None
        or function is None
        or function.name != TEMPLATE_CODE
        or not name[:1].strip("<").islower()
    ):
        return _provided(context, frame.props, name) if frame.props and name.startswith("$") else ()
    values = context.heap.member((frame.props,), name)
    return () if values == NOTHING else values


def instance_member(context: Context, instance: Object, name: str) -> Values:
    """`this.$store` and the like."""
    if instance.props is None or name in knowledge().method_behaviours:
        return ()
    if name == "$refs":
        return (instance.frame.object("$refs"),)
    return _provided(context, instance.props, name) or _global_property(context, name)


def emit(context: Context, props: Object, call: Invocation) -> Values:
    context.heap.note_handed_up(union(call.arguments))
    for event in only(Text, call.argument(0)) if context.heap.holds_data(union(call.arguments[1:])) else ():
        name = "update:modelValue" if event.text == "input" else camel_case(event.text)
        handlers = union(
            context.heap.member((props,), f"@{each}") for each in dict.fromkeys((name, event.text))
        )
        context.call_back(handlers, call, name, *call.arguments[1:])
    return NOTHING


def _is_reference_or_url(pair: ir.Pair) -> bool:
    """Whether a constant attribute is a reference or a URL."""
    value, key = getattr(pair.value, "value", None), getattr(pair.key, "value", None)
    return key == "ref" or (type(value) is str and value.startswith("/"))


def _is_data(context: Context, name: str, values: Values) -> bool:
    if name == "ref":
        return True
    if not _LISTENER.fullmatch(name) and any(type(each) in (Closure, Bound) for each in values):
        return True
    return any(map(is_url, only(Text, values))) or context.heap.holds_data(values) or not name


def _takes_values(values: Values) -> bool:
    return any(each.code.parameters for each in only(Closure, values))


def _share(context: Context, component: Closure, listeners: list[tuple[str, Values]]) -> None:
    """What a component tells its parent is of interest only if the component is, or an edit listens."""
    listening: set[str] = context.root.once("listening", lambda: set(context.focus.new_words))
    if context.heap.current.path in listening:
        listening.add(component.frame.path)
        context.examine(component.frame.path)
    if context.is_examined(component.frame.path):
        shared = listeners_of(context, component)
        for name, values in listeners:
            context.heap.put(shared, name, values)
        context.frames.run(context.frames.alone(component, takes_input=True, given=(shared,)))


def _provided(context: Context, props: Object, name: str) -> Values:
    if name == "$emit":
        return (Bound(emit, props),)
    if name in ("$props", "$attrs"):
        return (props,)
    return stores.vuex(context) if name == "$store" else ()


def _global_property(context: Context, name: str) -> Values:
    """`Vue.prototype.$http = client`, and the same for Vue 3."""

    def defining() -> list[str]:
        return [
            path
            for holder in knowledge().state.holders
            for path in context.files.mentioning(holder, name, project=context.project)
            if f"{holder}.{name}" in context.index.text(path)
        ]

    for path in context.root.once((context.project, name, "global"), defining):
        context.frames.run(context.module(path))
    return context.heap.own(context.heap.globals, name) or UNKNOWN


def _definitions(context: Context, tag: str, frame: Frame, callee: Callable[[], Values]) -> Values:
    heap, name = context.heap, pascal_case(tag.strip("<>"))
    values = callee() if tag == name else ()
    if frame.props is None or any(type(value) in (Closure, Object) for value in values):
        return values
    for key, registered in (
        heap.fields(heap.member(heap.read(frame.this), "$components")) if frame.this else ()
    ):
        if pascal_case(key) == name:
            loaders = tuple([each for each in only(Closure, registered) if not each.code.model])
            loaded = context.call_back(loaders, Invocation(frame, key, 0, []), key)
            return join(
                tuple([each for each in registered if each not in loaders]), heap.member(loaded, "default")
            )
    if tag != name:
        return ()
    if frame.path.endswith(".vue"):
        path = context.files.vue_component(name, context.project)
        return (of_vue_file(context, path),) if path else ()
    declared = context.root.once((context.project, name, "selector"), lambda: _by_selector(context, name))
    return (of_class(context, declared),) if declared else ()


def _by_selector(context: Context, name: str) -> DeclaredType | None:
    words = kebab_case(name).split("-")
    paths = context.files.mentioning("selector", *words, project=context.project)
    types = (each for path in paths for each in context.resolver.types_in(path))
    return next((each for each in types if pascal_case(component_selector(each.declaration)) == name), None)


def _component(context: Context, definition: Value) -> Closure | None:
    if type(definition) is Object and definition.is_class and definition.of_class:
        return of_class(context, definition.of_class)
    if type(definition) is Object and context.heap.own(definition, "setup"):
        code = context.root.once((definition, "component"), lambda: Code(model=partial(_options, definition)))
        return Closure(code, context.module(definition.frame.path))
    return definition if type(definition) is Closure else None


def _props(context: Context, frame: Frame) -> Object:
    props = frame.object("props")
    context.heap.spread(props, frame.arguments[0] if frame.arguments else ())
    return props


def _vue_file(context: Context, frame: Frame) -> Values:
    file = context.resolver.file(frame.path)
    declared = file.types.get(component_name(file.facts) or "")
    functions = {each.name: each for each in file.functions_of(None) if each.name != MODULE_CODE}
    if declared is not None and TEMPLATE_CODE not in functions:
        return _class_component(declared, context, frame)
    setup = frame.once("setup", lambda: Frame(path=frame.path, code=context.module_code(frame.path)))
    setup.caller, setup.outer, setup.subject, setup.table = frame, frame, frame.subject, frame.table
    setup.props, setup.is_module, setup.is_merged = _props(context, frame), True, frame.is_merged
    context.frames.run(setup)
    closures = {name: Closure(context.code_of(each), setup) for name, each in functions.items()}
    frame.offers += closures.values()
    if TEMPLATE_CODE in closures:
        context.call((closures[TEMPLATE_CODE],), Invocation(frame, TEMPLATE_CODE, 0, []))
    return (setup,)


def _class_component(declared: DeclaredType, context: Context, frame: Frame) -> Values:
    heap, props, template = context.heap, _props(context, frame), template_of(context, declared)
    call = Invocation(frame, declared, 0, [(props,)])
    instance = classes.construct(context, declared, call, is_injected=template is not None, props=props)
    heap.put(instance, "props", (props,))
    given = [name for name, _ in heap.fields((props,))]
    inputs = [field.name for field in declared.declaration.fields if _is_input(field)]
    for name in dict.fromkeys([*inputs, *(name for name in given if name[:1] not in "@#")]):
        heap.store((instance,), name, heap.member((props,), name))
    if "modelValue" in given:
        heap.put(instance, "value", heap.member((props,), "modelValue"))
    _apply_options(context, instance, call)
    if template is not None:
        module = context.module(declared.path)
        view = module.once(
            template, lambda: Frame(path=template[0], code=Code(), parent=module, is_module=True)
        )
        context.call_back((Closure(context.code_of(template[1]), view, instance),), call, "view")
    for name in (TEMPLATE_CODE, "render"):
        context.call_back(heap.member((instance,), name), call, name)
    for name in [name for name in given if name.startswith("@")]:
        if outputs := tuple(box for box in only(Object, heap.own(instance, name[1:])) if box.is_box):
            context.call_back(heap.member((props,), name), call, name, heap.content(outputs))
    return (instance,)


def _options(definition: Object, context: Context, frame: Frame) -> Values:
    """A component that a script, and not a Vue file, defines with `setup`."""
    instance, call = frame.object("instance"), Invocation(frame, definition, 0, [])
    instance.props = _props(context, frame)
    context.heap.spread(instance, (instance.props,))
    for name in ("setup", "render"):
        functions = only(Closure, context.heap.own(definition, name))
        context.heap.put(instance, name, tuple([context.rebind(each, instance) for each in functions]))
    _apply_options(context, instance, call)
    return (instance,)


def _is_input(field: Variable) -> bool:
    names = [last_name(each.name) for each in field.annotations]
    names += [dotted_name(field.value.callee) or ""] if type(field.value) is ir.Call else []
    return "prop" in field.modifiers or any(name in knowledge().state.inputs for name in names)


def _apply_options(context: Context, instance: Object, call: Invocation) -> None:
    """Gives a Vue component what `setup`, its mixins and spread helpers such as `mapState` add."""
    heap = context.heap
    assert instance.props
    tools = heap.put(call.object("context"), "emit", (Bound(emit, instance.props),))
    returned = context.call_back(heap.own(instance, "setup"), call, "setup", (instance.props,), tools)
    heap.merge((instance,), join(returned, heap.own(instance, "...")))
    for name in knowledge().loaders.data:
        heap.merge((instance,), context.call_back(heap.own(instance, name), call, name, UNKNOWN))
    for mixin in only(
        Object, join(heap.elements(heap.own(instance, "$mixins")), heap.own(instance, "$extends"))
    ):
        for name, held in heap.fields((mixin,)):
            hooks = tuple([context.rebind(hook, instance) for hook in only(Closure, held)])
            if name == "data":
                heap.merge((instance,), context.call_back(hooks, call, mixin))
        for group in _MIXIN_GROUPS:
            for name, held in heap.fields(heap.own(mixin, group)):
                values: Values = tuple([context.rebind(each, instance) for each in only(Closure, held)])
                if group == "computed":
                    values = context.call_back(values, call, (mixin, name))
                if group != "watch":
                    heap.put(instance, name, values)


def _fill_slot(context: Context, slot: Object, call: Invocation) -> Values:
    heap, props = context.heap, call.frame.props
    if props is None:
        return NOTHING
    heap.note_handed_up((slot,))
    names = [f"#{text.text}" for text in only(Text, heap.own(slot, "name"))]
    if heap.own(slot, "name") and not names:
        names = [name for name, _ in heap.fields((props,)) if name.startswith("#")]
    if call.table is not None or heap.holds_data((slot,)):
        for name in names or ["#default"]:
            context.call_back(heap.member((props,), name), call, name, (slot,))
    return NOTHING


def _fill_reference(context: Context, references: Values, instances: Values, frame: Frame) -> None:
    """`ref="dialog"` lets the parent call the child's functions."""
    heap = context.heap
    for name in only(Text, references):
        if frame.this is not None:
            heap.store(heap.member(heap.read(frame.this), "$refs"), name.text, instances)
        else:
            boxes = tuple([box for box in only(Object, context.variable(frame, name.text)) if box.is_box])
            heap.store(boxes, "value", instances)
