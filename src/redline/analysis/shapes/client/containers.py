"""The library functions that move values into other containers: pairs, dictionaries and outcomes."""

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.values import (
    UNKNOWN,
    Invocation,
    Object,
    Values,
    only,
    union,
)
from redline.program.shapes import ELEMENT


def settled(context: Context, call: Invocation) -> Values:
    """`Promise.allSettled` keeps each result in its place, as `value`."""
    heap = context.heap
    for promises in only(Object, heap.content(call.argument(0))):
        for key in heap.names(promises):
            heap.put(call.object(), key, heap.put(call.object(key), "value", heap.own(promises, key)))
    return (call.object(),)


def error_first(context: Context, call: Invocation) -> Values:
    return _pair(context, call.object(), call.argument(0))


def entries(context: Context, call: Invocation) -> Values:
    pair = _pair(context, call.object("pair"), context.heap.all_members(call.argument(0)))
    return context.heap.put(call.object(), ELEMENT, pair)


def from_entries(context: Context, call: Invocation) -> Values:
    heap = context.heap
    values = union(heap.own(pair, "1") for pair in only(Object, heap.elements(call.argument(0))))
    return heap.put(call.object(), ELEMENT, values or UNKNOWN)


def groups(context: Context, call: Invocation) -> Values:
    return context.heap.put(
        call.object(), ELEMENT, context.heap.put(call.object("group"), ELEMENT, _keyed(context, call))
    )


def by_key(context: Context, call: Invocation) -> Values:
    return context.heap.put(call.object(), ELEMENT, _keyed(context, call))


def _keyed(context: Context, call: Invocation) -> Values:
    """The elements of the first argument, of which the second names or computes a key."""
    elements = context.heap.elements(call.argument(0))
    context.heap.named_member(elements, call.argument(1), call.place)
    context.call_back(call.argument(1), call, "key", elements)
    return elements


def _pair(context: Context, pair: Object, second: Values) -> Values:
    context.heap.put(pair, "0", UNKNOWN)
    return context.heap.put(pair, "1", second)
