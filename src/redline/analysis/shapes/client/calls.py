"""Calling a value: the project's own function by its summary, a library's by what is known about it."""

from functools import partial

from msgspec.structs import replace

from redline.analysis.shapes.client import classes, http, stores
from redline.analysis.shapes.client.context import CALLABLE, Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.libraries import call_library
from redline.analysis.shapes.client.methods import call_method
from redline.analysis.shapes.client.serialisers import is_serialiser
from redline.analysis.shapes.client.values import (
    UNKNOWN,
    Atom,
    Bound,
    ClientMember,
    Closure,
    Frame,
    Input,
    Invocation,
    Library,
    Module,
    Object,
    Payload,
    Value,
    Values,
    as_inferred,
    join,
    only,
    union,
    without,
)

_HOLDERS = (Object, Module, Library, ClientMember, Frame)


def call_values(context: Context, callees: Values, call: Invocation) -> Values:
    results = [_call_one(context, callee, call) for callee in callees]
    return results[0] if len(results) == 1 else union(results)


def call_named(context: Context, callees: Values, name: str, call: Invocation) -> Values:
    if name == "super":
        return classes.construct_parent(context, call)
    # An action that is examined on its own has no context to take `commit` from.
    if name in knowledge().methods["vuex_commit"] and without(Input, callees) == UNKNOWN:
        return stores.commit(context, call)
    return call_values(context, callees, call)


def call_inherited(context: Context, name: str, call: Invocation) -> Values:
    return call_values(context, classes.inherited(context, call.frame, name) or UNKNOWN, call)


def call_member(context: Context, receivers: Values, name: str, call: Invocation) -> Values:
    results = []
    others: list[Value] = []
    for receiver in receivers:
        members = context.heap.member((receiver,), name) if isinstance(receiver, _HOLDERS) else ()
        functions = [each for each in members if isinstance(each, CALLABLE) or _is_box(each)]
        if functions:
            results.append(call_values(context, tuple(functions), call))
        else:
            others.append(receiver)
    # `(options.client ?? client).get(url)` is one request, not one more by an unknown client.
    if others and not (results and without(Input, tuple(others)) in ((), UNKNOWN)):
        results.append(call_method(context, tuple(others), name, call))
    return union(results)


def _is_box(value: Value) -> bool:
    return type(value) is Object and value.is_box


def _call_one(context: Context, callee: Value, call: Invocation) -> Values:
    heap = context.heap
    if type(callee) is Closure:
        if context.root.once((callee.code, "serialises"), partial(is_serialiser, callee.code)):
            call = replace(call, arguments=[UNKNOWN + tuple(heap.payloads_in(call.argument(0), 1))])
        return _as_transformed(context.frames.call(callee, call), callee, call)
    if type(callee) is Object and callee.is_class and callee.of_class:
        return (classes.instantiate(context, callee.of_class, call),)
    if type(callee) is Object and callee.is_box:
        content = heap.content((callee,))
        functions = tuple(only(Closure, content))
        return call_values(context, functions, call) if functions else content
    if type(callee) is Object:
        return call_values(context, tuple(only(Bound, heap.own(callee, "()"))), call)
    if isinstance(callee, Library | ClientMember | Bound):
        return _call_model(context, callee, call)
    if type(callee) is Input:
        heap.note_handed_up(union(call.arguments))
        return (callee,)
    if callee is Atom.UNKNOWN:
        context.hand_over(union(call.arguments))
        return http.guess(context, "", call)
    return ()


def _call_model(context: Context, callee: Library | ClientMember | Bound, call: Invocation) -> Values:
    # A model has no frame in which recursion could end, as that of a setter which is given itself.
    running: set[tuple[Frame, Value]] = context.root.once("models", set)
    key = (context.heap.current, callee)
    if key in running:
        return ()
    running.add(key)
    if isinstance(callee, Library):
        result = call_library(context, callee, call)
    elif isinstance(callee, ClientMember):
        result = http.call_client(context, callee, call)
    else:
        result = callee.behaviour(context, callee.target, call)
    running.remove(key)
    return result


def _as_transformed(result: Values, callee: Closure, call: Invocation) -> Values:
    """A function that walks through JSON, to rename its keys say, gives back only the leaves as they were."""
    if not callee.code.is_recursive:
        return result
    given = tuple([payload for payload in only(Payload, call.argument(0)) if payload in result])
    return join(tuple([value for value in result if value not in given]), as_inferred(given))
