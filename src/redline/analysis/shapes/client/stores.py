"""State that pages share: Pinia, Vuex, Zustand and Redux stores, contexts and provided values."""

from msgspec.structs import replace

from redline.analysis.shapes.client import classes
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.values import (
    NOTHING,
    UNKNOWN,
    Bound,
    Closure,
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
from redline.program.paths import module_name
from redline.program.shapes import ELEMENT


def register_vuex_module(context: Context, record: Object) -> None:
    """Vuex modules are often gathered by a glob, so they are known by their shape."""
    if "mutations" in record.fields and record.fields["mutations"].values:
        _feeds_store(context, record.frame.path)
        context.heap.put(_state(context, "modules"), ELEMENT, (record,), keeps_apart=True)


def is_provider(context: Context, value: Value) -> bool:
    """React's `<Context value>` and `<Context.Provider value>`."""
    made = context.heap.own(value, "()") if type(value) is Object else (value,)
    return any(each.behaviour is _set_context for each in only(Bound, made))


def _define_context(context: Context, call: Invocation) -> Values:
    _examine_for_edits(context, call)
    made = call.object()
    context.heap.put(made, "()", (Bound(_set_context, made),))
    return context.heap.put(made, "Provider", (Bound(_set_context, made),))


def _set_context(context: Context, target: Object, call: Invocation) -> Values:
    context.heap.put(target, "value", context.heap.member(call.argument(0), "value"))
    return NOTHING


def _provide(context: Context, call: Invocation) -> Values:
    context.global_state[call.frame.path] = ("inject",)
    context.heap.store_by_key((_state(context, "provided"),), call.argument(0), call.argument(1))
    return NOTHING


def _inject(context: Context, call: Invocation) -> Values:
    keys = only(Text, call.argument(0))
    for key in keys if call.frame.path in context.focus.edits else ():
        for path in context.files.mentioning("provide", key.text, project=context.project):
            context.examine(path)
    provided = union(context.heap.own(_state(context, "provided"), key.text) for key in keys)
    return provided or classes.injected(context, call.argument(0))


def _define_pinia(context: Context, call: Invocation) -> Values:
    _examine_for_edits(context, call)
    heap, store = context.heap, call.object()
    definitions = union(call.arguments[:2])
    heap.merge((store,), context.call_back(definitions, call, "setup"))
    options = tuple(only(Object, definitions))
    heap.merge((store,), context.call_back(heap.member(options, "state"), call, "state"))
    for name, action in _functions(context, options, "actions"):
        heap.put(store, name, (context.rebind(action, store),))
    for name, getter in _functions(context, options, "getters"):
        heap.put(store, name, context.call_back((context.rebind(getter, store),), call, name, (store,)))
    return (Bound(_use_store, store),)


def _define_hook(context: Context, call: Invocation) -> Values:
    heap, store, hook = context.heap, call.object(), call.object("hook")
    if not call.arguments:
        return (Bound(_curried, store),)
    _examine_for_edits(context, call)
    accessors = ((Bound(_merge, store),), (Bound(_use_store, store),))
    heap.merge((store,), context.call_back(call.argument(0), call, "state", *accessors))
    heap.put(hook, "getState", (Bound(_use_store, store),))
    return heap.put(hook, "()", (Bound(_use_store, store),))


def _curried(context: Context, target: Object, call: Invocation) -> Values:
    return _define_hook(context, call)


def _use_store(context: Context, store: Object, call: Invocation) -> Values:
    return context.call_back(tuple(only(Closure, call.argument(0))), call, "select", (store,)) or (store,)


def _merge(context: Context, store: Object, call: Invocation) -> Values:
    changes = context.call_back(call.argument(0), call, "update", (store,))
    context.heap.merge((store,), tuple(only(Object, join(call.argument(0), changes))))
    return NOTHING


def _define_thunk(context: Context, call: Invocation) -> Values:
    heap, thunk = context.heap, call.object()
    heap.put(thunk, "run", call.argument(1))
    heap.put(thunk, "payload", context.call_back(call.argument(1), call, "run", UNKNOWN, UNKNOWN))
    heap.put(thunk, "fulfilled", (thunk,))
    return heap.put(thunk, "()", (Bound(_run_thunk, thunk),))


def _run_thunk(context: Context, thunk: Object, call: Invocation) -> Values:
    return context.call_back(context.heap.own(thunk, "run"), call, "run", call.argument(0), UNKNOWN)


def _define_slice(context: Context, call: Invocation) -> Values:
    heap, slices = context.heap, _state(context, "slices")
    options, builder, actions = call.argument(0), call.object("builder"), call.object("actions")
    state = heap.member(options, "initialState")
    _feeds_store(context, call.frame.path)
    heap.put(slices, ELEMENT, state, keeps_apart=True)
    heap.store_by_key((slices,), heap.member(options, "name"), state)
    heap.put(builder, "state", state)
    heap.put(builder, "addCase", (Bound(_add_case, builder),))
    context.call_back(heap.member(options, "extraReducers"), call, "cases", (builder,))
    for name, reducer in _functions(context, options, "reducers"):
        action = call.object(name)
        heap.put(actions, name, (Bound(_act, action),))
        heap.merge(state, context.call_back((reducer,), call, name, state, (action,)))
    return heap.put(call.object(), "actions", (actions,))


def _add_case(context: Context, builder: Object, call: Invocation) -> Values:
    state = context.heap.own(builder, "state")
    context.heap.merge(state, context.call_back(call.argument(1), call, "reducer", state, call.argument(0)))
    return (builder,)


def _act(context: Context, action: Object, call: Invocation) -> Values:
    context.heap.put(action, "payload", call.argument(0))
    return NOTHING


def _select(context: Context, call: Invocation) -> Values:
    if not call.arguments:
        return (Bound(_typed_select, call.object()),)
    _load(context, *knowledge().state.redux_definers)
    return context.call_back(call.argument(0), call, "select", (_state(context, "slices"),))


def _typed_select(context: Context, target: Object, call: Invocation) -> Values:
    return _select(context, call)


def _combine_reducers(context: Context, call: Invocation) -> Values:
    context.heap.merge((_state(context, "reducers"),), call.argument(0))
    return call.argument(0)


def _reduce(context: Context, actions: Values, call: Invocation) -> None:
    """Gives an action of plain Redux to the reducer of each part of the state."""
    _load(context, *knowledge().state.redux_definers)
    for name, reducers in context.heap.fields((_state(context, "reducers"),)):
        for reducer in only(Closure, reducers):
            _feeds_store(context, call.frame.path)
            reduction = replace(call.inner(name, NOTHING, actions), decides_conditions=True)
            context.heap.put(_state(context, "slices"), name, context.call((reducer,), reduction))


def vuex(context: Context) -> Values:
    """The store, with the state and getters of all modules."""
    return context.shared((context.project, "vuex"), context.heap.current.path, _assemble_vuex)


def _assemble_vuex(context: Context, frame: Frame) -> Values:
    heap, call = context.heap, Invocation(frame, "getters", 0, [])
    store, state, getters = (_state(context, name) for name in ("store", "state", "getters"))
    _load(context, "mutations", "getters")
    for module in _vuex_modules(context):
        own = _state_of(context, module)
        heap.merge((state,), own)
        heap.put(state, module_name(module.frame.path), own)
        for name, inner in heap.fields(heap.member((module,), "modules")):
            heap.put(state, name, union(_state_of(context, each) for each in only(Object, inner)))
        for name, getter in _functions(context, (module,), "getters"):
            heap.put(getters, name, context.call_back((getter,), call, name, own, (getters,)))
    for path in context.files.mentioning("state", project=context.project):
        for name, held in (
            heap.fields(context.exported(path, "default")) if module_name(path) == "getters" else ()
        ):
            heap.put(getters, name, context.call_back(held, call, name, (state,), (getters,)))
    heap.put(store, "state", (state,))
    return heap.put(store, "getters", (getters,))


def commit(context: Context, call: Invocation) -> Values:
    """Runs the mutations and actions of this name, in whichever module."""
    heap = context.heap
    if actions := tuple(each for each in only(Object, call.argument(0)) if heap.own(each, "type")):
        _reduce(context, actions, call)
    names = {text.text.rpartition("/")[2] for text in only(Text, call.argument(0))}
    store = vuex(context) if names else ()
    results = []
    for module in _vuex_modules(context) if names else ():
        state, given = _state_of(context, module), context.root.object((module, "context"))
        heap.merge((given,), store)
        heap.put(given, "state", state)
        for name in knowledge().methods["vuex_commit"]:
            heap.put(given, name, (Bound(_commit, given),))
        for group, first in (("mutations", state), ("actions", (given,))):
            handlers = tuple(each for name, each in _functions(context, (module,), group) if name in names)
            results.append(context.call_back(handlers, call, group, first, call.argument(1)))
    return union(results) or UNKNOWN


def _commit(context: Context, target: Object, call: Invocation) -> Values:
    return commit(context, call)


def _map_state(context: Context, call: Invocation) -> Values:
    heap, store = context.heap, vuex(context)
    sources = join(heap.member(store, "state"), heap.member(store, "getters"))
    if len(call.arguments) > 1:
        sources = join(heap.named_member(sources, call.argument(0), call.place), sources)
    for name, wanted in _mapped(context, call):
        computed = context.call_back(wanted, call, name, sources)
        named = [heap.member(sources, text.text.rpartition("/")[2]) for text in only(Text, wanted)]
        heap.put(call.object(), name, union((computed, *named)))
    return (call.object(),)


def _map_actions(context: Context, call: Invocation) -> Values:
    for name, wanted in _mapped(context, call):
        context.heap.put(call.object(name), "name", wanted)
        context.heap.put(call.object(), name, (Bound(_mapped_action, call.object(name)),))
    return (call.object(),)


def _mapped_action(context: Context, action: Object, call: Invocation) -> Values:
    return commit(context, call.inner("mapped", context.heap.own(action, "name"), call.argument(0)))


def _mapped(context: Context, call: Invocation) -> list[tuple[str, Values]]:
    """`['a']` and `{b: 'a'}`, as the names that they define."""
    given = call.arguments[-1] if call.arguments else ()
    listed = only(Text, context.heap.elements(given))
    return [(text.text, (text,)) for text in listed] or context.heap.fields(given)


def _state(context: Context, name: str) -> Object:
    return context.root.object((context.project, name))


def _feeds_store(context: Context, path: str) -> None:
    context.global_state[path] = knowledge().state.store_readers


def _examine_for_edits(context: Context, call: Invocation) -> None:
    """What a changed page reads from a store may be put there by an action that the page never calls."""
    if context.focus.edits:
        context.examine(call.frame.path)


def _load(context: Context, *words: str) -> None:
    """Runs the files that define such state."""

    def run_files(_: Context, frame: Frame) -> Values:
        for path in context.files.mentioning_any(words, context.project):
            if not path.endswith(".vue"):
                context.examine(path)
                context.frames.run(context.module(path))
        return ()

    context.shared((context.project, words), context.heap.current.path, run_files)


def _vuex_modules(context: Context) -> list[Object]:
    return only(Object, context.heap.own(_state(context, "modules"), ELEMENT))


def _state_of(context: Context, module: Object) -> Values:
    state = context.heap.member((module,), "state")
    made = context.call_back(state, Invocation(module.frame, module, 0, []), "state")
    return tuple(only(Object, join(state, made)))


def _functions(context: Context, options: Values, group: str) -> list[tuple[str, Closure]]:
    fields = context.heap.fields(context.heap.member(options, group))
    return [(name, function) for name, values in fields for function in only(Closure, values)]


BEHAVIOURS = {
    "context": _define_context,
    "provide": _provide,
    "inject": _inject,
    "pinia_store": _define_pinia,
    "hook_store": _define_hook,
    "vuex_store": lambda context, call: vuex(context),
    "vuex_state": _map_state,
    "vuex_actions": _map_actions,
    "thunk": _define_thunk,
    "reducers": _combine_reducers,
    "slice": _define_slice,
    "selector": _select,
}
