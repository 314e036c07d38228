"""What the functions of libraries do with values. libraries.toml says which function behaves how."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from redline.analysis.shapes.client import components, containers, http, stores, tables
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.declared_types import annotate, inferred
from redline.analysis.shapes.client.heap import BOXED_MEMBERS
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.methods import call_method, mapping, tapping
from redline.analysis.shapes.client.queries import (
    define_endpoints,
    same,
    use_mutation,
    use_query,
    use_route_data,
)
from redline.analysis.shapes.client.usage import ANY_SCALAR
from redline.analysis.shapes.client.values import (
    NOTHING,
    UNKNOWN,
    Atom,
    Bound,
    ClientMember,
    Closure,
    Invocation,
    Library,
    Module,
    Object,
    Text,
    Values,
    as_inferred,
    join,
    only,
    union,
    without,
)
from redline.program.shapes import ELEMENT

Behaviour = Callable[[Context, Invocation], Values]


def call_library(context: Context, library: Library, call: Invocation) -> Values:
    behaviours = knowledge().function_behaviours
    name = library.name.rpartition(".")[2]
    behaviour = behaviours.get(library.name)
    if behaviour is None and (not library.is_global or library.name.startswith(("React.", "Vue."))):
        behaviour = behaviours.get(name)
    if behaviour == "method":
        return call_method(context, call.argument(0), name, call.inner(name, *call.arguments[1:]))
    if behaviour is not None:
        return _BEHAVIOURS[behaviour](context, call)
    # Middleware gives back the client that it is given.
    if clients := [each for each in only(ClientMember, call.argument(0)) if not each.name]:
        return tuple(clients)
    given = union(call.arguments)
    context.hand_over(given)
    # One that takes nothing, such as that of `onMounted`, may as well run before what reads its results.
    context.call_back(tuple([each for each in only(Closure, given) if not each.code.parameters]), call, "now")
    result = http.guess(context, name, call)
    if result != UNKNOWN or library.is_global:
        return result
    return join(result, as_inferred(context.heap.content(given)))


def _set_state(context: Context, box: Object, call: Invocation) -> Values:
    computed = context.call_back(call.argument(0), call, "updater", context.heap.own(box, "value"))
    context.heap.put(box, "value", join(computed, without(Closure, call.argument(0))))
    return NOTHING


def _dispatch(context: Context, box: Object, call: Invocation) -> Values:
    heap = context.heap
    action = replace(call, arguments=[heap.own(box, "value"), call.argument(0)], decides_conditions=True)
    heap.put(box, "value", context.call(heap.own(box, "reducer"), action))
    return NOTHING


def _accessor(context: Context, helper: Object, call: Invocation) -> Values:
    context.heap.merge((call.object(),), call.argument(1))
    context.heap.put(call.object(), "accessorFn", tuple(only(Closure, call.argument(0))))
    return context.heap.put(call.object(), "accessorKey", tuple(only(Text, call.argument(0))))


def _operator(
    behaviour: Callable[[Context, Object, Invocation], Values], context: Context, call: Invocation
) -> Values:
    context.heap.put(call.object(), "callback", call.argument(0))
    return (Bound(behaviour, call.object()),)


def _boxed(context: Context, call: Invocation, values: Values) -> Values:
    box = call.object("box", is_box=True)
    if call.type_arguments and context.focus.infers_by_type:
        # What is stored later has the declared type too.
        held = union((values, context.heap.own(box, "value")))
        values = annotate(context, held, call.type_arguments[0], call.line)
    # Code that is not examined may change it, so its first value decides nothing.
    is_plain = any(isinstance(value, Text | Atom) for value in values)
    return context.heap.put(box, "value", union((values, UNKNOWN)) if is_plain else values)


def _result(context: Context, call: Invocation) -> Values:
    given = call.argument(0)
    getters = union((given, context.heap.member(tuple(only(Object, given)), "get")))
    return context.call_back(getters, call, "getter")


def _computed(context: Context, call: Invocation) -> Values:
    return context.heap.put(call.object(is_box=True), "value", _result(context, call))


def _property_box(context: Context, call: Invocation) -> Values:
    values = union(
        (context.heap.named_member(call.argument(0), call.argument(1), call.place), _result(context, call))
    )
    return context.heap.put(call.object(is_box=True), "value", values)


def _state(context: Context, call: Invocation) -> Values:
    initial = union((without(Closure, call.argument(0)), _result(context, call)))
    box = only(Object, _boxed(context, call, initial))[0]
    context.heap.put(call.object(), "0", context.heap.own(box, "value"))
    return context.heap.put(call.object(), "1", (Bound(_set_state, box),))


def _convert(context: Context, call: Invocation) -> Values:
    context.heap.expect(call.argument(0), ANY_SCALAR, call.place)
    return UNKNOWN


def _reducer(context: Context, call: Invocation) -> Values:
    box = call.object("box", is_box=True)
    context.heap.put(box, "reducer", call.argument(0))
    context.heap.put(box, "value", call.argument(1))
    context.heap.put(call.object(), "0", context.heap.own(box, "value"))
    return context.heap.put(call.object(), "1", (Bound(_dispatch, box),))


def _request(context: Context, call: Invocation) -> Values:
    context.heap.merge((call.object(),), call.argument(1))
    return context.heap.put(call.object(), "url", call.argument(0))


def _column_helper(context: Context, call: Invocation) -> Values:
    for name in ("display", "group"):
        context.heap.put(call.object(), name, (Bound(same, call.object()),))
    return context.heap.put(call.object(), "accessor", (Bound(_accessor, call.object()),))


def _watch(context: Context, call: Invocation) -> Values:
    watched = context.heap.content(union((without(Closure, call.argument(0)), _result(context, call))))
    context.call_back(call.argument(1), call, "watcher", watched, watched)
    return UNKNOWN


def _assign(context: Context, call: Invocation) -> Values:
    context.heap.merge(call.argument(0), union(call.arguments[1:]))
    return call.argument(0)


def _set(context: Context, call: Invocation) -> Values:
    context.heap.store_by_key(call.argument(0), call.argument(1), call.argument(2))
    return call.argument(2)


def _each_by_index(context: Context, call: Invocation) -> Values:
    context.call_back(call.argument(1), call, "each", UNKNOWN, context.heap.elements(call.argument(0)))
    return UNKNOWN


def _promise(context: Context, call: Invocation) -> Values:
    box = call.object(is_box=True)
    context.call_back(call.argument(0), call, "executor", (Bound(_set_state, box),), UNKNOWN)
    return context.heap.content((box,))


def _parameters(context: Context, call: Invocation) -> Values:
    context.heap.merge((call.object(),), context.heap.member(call.argument(0), "fromObject"))
    return (call.object(),)


def _form_data(context: Context, call: Invocation) -> Values:
    context.heap.merge((call.object(),), union(call.arguments))
    return (call.object(),)


def _data_source(context: Context, call: Invocation) -> Values:
    source = call.object()
    context.heap.put(source, "data", call.argument(0))
    return context.heap.put(source, ELEMENT, context.heap.elements(context.heap.own(source, "data")))


def _url(context: Context, call: Invocation) -> Values:
    for name in ("href", "pathname"):
        context.heap.put(call.object(), name, call.argument(0))
    for name in ("search", "hash"):
        context.heap.put(call.object(), name, (Text(""),))
    return context.heap.put(call.object(), "searchParams", (call.object("query"),))


def _table(context: Context, call: Invocation) -> Values:
    for options in only(Object, call.argument(0)):
        tables.show(context, "", options, call)
    return UNKNOWN


def _props(context: Context, call: Invocation) -> Values:
    props = call.frame.props or call.object()
    if call.type_arguments and context.focus.infers_by_type:
        context.heap.merge((props,), inferred(context, call.type_arguments[0]))
    return (props,)


def _model(context: Context, call: Invocation) -> Values:
    name = next((text.text for text in only(Text, call.argument(0))), "modelValue")
    return _boxed(context, call, context.heap.member((call.frame.props or call.object(),), name))


def _load(context: Context, call: Invocation) -> Values:
    paths = [
        context.resolver.scripts.resolve(text.text, call.frame.path) for text in only(Text, call.argument(0))
    ]
    return tuple(Module(path) for path in paths if path) or UNKNOWN


_BEHAVIOURS: dict[str, Behaviour] = {
    "same": lambda context, call: call.argument(0) if call.arguments else (call.object(),),
    "content": lambda context, call: context.heap.content(call.argument(0)),
    "box": lambda context, call: _boxed(context, call, call.argument(0)),
    "computed": _computed,
    "result": _result,
    "property_box": _property_box,
    "property_boxes": lambda context, call: context.heap.put(call.object(), BOXED_MEMBERS, call.argument(0)),
    "each_by_index": _each_by_index,
    "endpoints": lambda context, call: define_endpoints(context, call.object(), call),
    "state": _state,
    "current": lambda context, call: context.heap.put(call.object(), "current", call.argument(0)),
    "watch": _watch,
    "assign": _assign,
    "set": _set,
    "get": lambda context, call: context.heap.named_member(call.argument(0), call.argument(1), call.place),
    "values": lambda context, call: context.heap.put(
        call.object(), ELEMENT, context.heap.all_members(call.argument(0))
    ),
    "promise": _promise,
    "form_data": _form_data,
    "parameters": _parameters,
    "data_source": _data_source,
    "url": _url,
    "query": use_query,
    "paged_query": lambda context, call: use_query(context, call, is_paged=True),
    "route_data": use_route_data,
    "route": lambda context, call: (Bound(same, call.object()),),
    "convert": _convert,
    "reducer": _reducer,
    "request": _request,
    "column_helper": _column_helper,
    "settled": containers.settled,
    "error_first": containers.error_first,
    "entries": containers.entries,
    "from_entries": containers.from_entries,
    "groups": containers.groups,
    "by_key": containers.by_key,
    "mutation": use_mutation,
    "table": _table,
    "use_context": lambda context, call: (
        context.heap.member(call.argument(0), "value") if call.arguments else UNKNOWN
    ),
    "props": _props,
    "model": _model,
    "emits": lambda context, call: (Bound(components.emit, call.frame.props or call.object()),),
    "load": _load,
    "lazy": lambda context, call: context.heap.member(_result(context, call), "default"),
    "rejection": lambda context, call: (),
    # It must stay nameable, for `app.config.globalProperties`.
    "application": lambda context, call: (Library("app"),),
    "map_operator": partial(_operator, mapping),
    "tap_operator": partial(_operator, tapping),
    **stores.BEHAVIOURS,
}
