"""Libraries that make requests for a component and keep the result: React Query, SWR, RTK Query and kin."""

import re

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.values import (
    UNKNOWN,
    Bound,
    ClientMember,
    Closure,
    Frame,
    Invocation,
    Object,
    Values,
    only,
    union,
)
from redline.program.shapes import ELEMENT


def use_query(context: Context, call: Invocation, is_paged: bool = False) -> Values:
    """A function fetches, and the result has its value as `data`."""
    heap = context.heap
    given = union(call.arguments)
    keys = tuple(key for key in call.argument(0) if not isinstance(key, Closure))
    fetched = context.call_back(given, call, "fetcher", keys)
    options = tuple(each for each in only(Object, union((given, fetched))) if not heap.own(each, ELEMENT))
    if fetchers := only(Closure, union(heap.member(options, name) for name in knowledge().loaders.fetchers)):
        fetched = context.call_back(tuple(fetchers), call, "queryFn", UNKNOWN)
    if is_paged:
        heap.put(call.object("pages"), ELEMENT, fetched)
        context.call_back(heap.member(options, "getNextPageParam"), call, "next", fetched, UNKNOWN)
        fetched = heap.put(call.object("paged"), "pages", (call.object("pages"),))
    for name in ("select", "transform", "formatResult"):
        fetched = context.call_back(heap.member(options, name), call, name, fetched) or fetched
    context.call_back(heap.member(options, "onSuccess"), call, "onSuccess", fetched)
    return _state_with(context, fetched, call)


def use_mutation(context: Context, call: Invocation) -> Values:
    mutation = call.object()
    context.heap.merge((mutation,), tuple(only(Object, union(call.arguments))))
    context.heap.put(mutation, "mutationFn", tuple(only(Closure, call.argument(0))))
    context.heap.put(mutation, "mutate", (Bound(_mutate, mutation),))
    return context.heap.put(mutation, "mutateAsync", (Bound(_mutate, mutation),))


def define_endpoints(context: Context, api: Object, call: Invocation) -> Values:
    """RTK Query's `createApi`, which makes hooks that are named after the endpoints."""
    heap, builder = context.heap, call.object("builder")
    heap.put(api, "baseQuery", heap.member(call.argument(0), "baseQuery"))
    heap.put(api, "injectEndpoints", (Bound(define_endpoints, api),))
    for kind in ("query", "mutation"):
        heap.put(builder, kind, (Bound(same, builder),))
    tables = context.call_back(heap.member(call.argument(0), "endpoints"), call, "endpoints", (builder,))
    for table in only(Object, tables):
        for name in heap.names(table):
            for endpoint in only(Object, heap.own(table, name)):
                heap.put(endpoint, "baseQuery", heap.own(api, "baseQuery"))
                for pattern, behaviour in _ENDPOINT_HOOKS.items():
                    heap.put(api, pattern.format(name[:1].upper() + name[1:]), (Bound(behaviour, endpoint),))
                # Its request exists even where no hook is seen to make it.
                _fetch_endpoint(context, endpoint, call.inner(name, UNKNOWN))
    return (api,)


def same(context: Context, target: Object, call: Invocation) -> Values:
    return call.argument(0)


def _use_endpoint(context: Context, endpoint: Object, call: Invocation) -> Values:
    return _state_with(context, _fetch_endpoint(context, endpoint, call), call)


def _use_endpoint_later(context: Context, endpoint: Object, call: Invocation) -> Values:
    heap = context.heap
    heap.put(call.object("pair"), "0", (Bound(_fetch_endpoint, endpoint),))
    return heap.put(call.object("pair"), "1", _state_with(context, heap.own(endpoint, "data"), call))


def _mutate(context: Context, target: Object, call: Invocation) -> Values:
    heap = context.heap
    result = context.call_back(heap.member((target,), "mutationFn"), call, "mutate", call.argument(0))
    for position, options in enumerate(((target,), call.argument(1))):
        context.call_back(heap.member(options, "onSuccess"), call, position, result, call.argument(0))
    heap.put(target, "data", result)
    return result


def _fetch_endpoint(context: Context, endpoint: Object, call: Invocation) -> Values:
    heap = context.heap
    described = context.call_back(heap.own(endpoint, "query"), call, "query", call.argument(0))
    clients = tuple(
        each for each in heap.own(endpoint, "baseQuery") if isinstance(each, ClientMember | Closure)
    )
    data = heap.member(context.call_back(clients, call, "request", described), "data")
    data = context.call_back(heap.own(endpoint, "transformResponse"), call, "transform", data) or data
    heap.put(endpoint, "data", data)
    return data


def _state_with(context: Context, data: Values, call: Invocation) -> Values:
    """Vue has `data` as a ref and Angular as a signal; a box serves React too, as it stands for its value."""
    context.heap.merge((call.object(),), UNKNOWN)
    box = context.heap.put(call.object("box", is_box=True), "value", data)
    context.heap.put(call.object(), "value", box)
    return context.heap.put(call.object(), "data", box)


def use_route_data(context: Context, call: Invocation) -> Values:
    """What the loader beside the component gives."""
    path = call.frame.path
    names = [
        name
        for name in context.resolver.scripts.declarations(path)
        if re.fullmatch(knowledge().loaders.route, name)
    ]
    loaders = union(context.variable(call.frame, name) for name in names)
    return context.call_back(loaders, call, "loader", UNKNOWN) or UNKNOWN


def show_page(context: Context, module: Frame) -> None:
    """Gives the component of a Next.js page the props that its file loads for it."""
    for name in knowledge().loaders.props:
        if name in context.resolver.scripts.declarations(module.path):
            call = Invocation(context.heap.current, name, 0, [])
            loaded = context.call_back(context.variable(module, name), call, "load", UNKNOWN)
            page = context.exported(module.path, "default")
            context.call_back(page, call, "page", context.heap.member(loaded, "props"))


_ENDPOINT_HOOKS = {
    "use{}Query": _use_endpoint,
    "useLazy{}Query": _use_endpoint_later,
    "use{}Mutation": _use_endpoint_later,
}
