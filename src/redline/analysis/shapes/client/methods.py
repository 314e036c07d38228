"""The methods of arrays, strings, promises, observables and boxes. libraries.toml says which is which."""

from collections.abc import Callable

from msgspec import Struct

from redline.analysis.shapes.client import components, http, stores
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.texts import concatenate
from redline.analysis.shapes.client.values import (
    HOLE,
    UNKNOWN,
    Atom,
    Bound,
    Input,
    Invocation,
    Object,
    Payload,
    Response,
    Text,
    Values,
    as_inferred,
    only,
    union,
)
from redline.program.shapes import ELEMENT


class _Method(Struct, frozen=True):
    context: Context
    receivers: Values
    name: str
    call: Invocation

    @property
    def content(self) -> Values:
        return self.context.heap.content(self.receivers)

    @property
    def elements(self) -> Values:
        return self.context.heap.elements(self.receivers)

    def call_back(self, *arguments: Values) -> Values:
        return self.context.call_back(self.call.argument(0), self.call, "callback", *arguments)

    def array(self, elements: Values) -> Values:
        return self.context.heap.put(self.call.object(), ELEMENT, elements)


def call_method(context: Context, receivers: Values, name: str, call: Invocation) -> Values:
    known = knowledge()
    content = context.heap.content(receivers)
    if bodies := [Payload(each.request) for each in only(Response, content) if name in each.body_members]:
        return tuple(bodies)
    if building := [each for each in only(Response, content) if name in each.steps]:
        return tuple(building)
    if kind := known.kinds_by_method.get(name):
        context.heap.expect(content, kind, call.place)
    if Atom.UNKNOWN in content and (guessed := http.guess(context, name, call)) != UNKNOWN:
        return guessed
    behaviour = known.method_behaviours.get(name)
    if behaviour is None:
        if only(Input, content):
            context.heap.note_handed_up(union(call.arguments))
        context.hand_over(union(call.arguments))
        return UNKNOWN
    return _BEHAVIOURS[behaviour](_Method(context, receivers, name, call))


def observers(context: Context, given: Values) -> Values:
    """A callback, or the `next` of an observer."""
    return union((given, context.heap.member(tuple(only(Object, given)), "next")))


def _then(method: _Method) -> Values:
    callbacks = observers(method.context, method.call.argument(0))
    return method.context.call_back(callbacks, method.call, "callback", method.content) or method.content


def mapping(context: Context, operator: Object, call: Invocation) -> Values:
    """An RxJS operator whose callback gives the next value."""
    callbacks = observers(context, context.heap.own(operator, "callback"))
    return context.call_back(callbacks, call, "operator", call.argument(0))


def tapping(context: Context, operator: Object, call: Invocation) -> Values:
    mapping(context, operator, call)
    return call.argument(0)


def _pipe(method: _Method) -> Values:
    values = method.content
    for position, given in enumerate(method.call.arguments):
        if operators := tuple(only(Bound, given)):
            values = method.context.call_back(operators, method.call, position, values)
    return values


def _each(method: _Method) -> Values:
    method.call_back(method.elements, UNKNOWN)
    return UNKNOWN


def _filter(method: _Method) -> Values:
    method.call_back(method.elements, UNKNOWN)
    return method.content


def _sort(method: _Method) -> Values:
    method.call_back(method.elements, method.elements)
    return method.content


def _find(method: _Method) -> Values:
    method.call_back(method.elements, UNKNOWN)
    return union((method.elements, UNKNOWN))


def _flat_map(method: _Method) -> Values:
    return method.array(method.context.heap.elements(method.call_back(method.elements, UNKNOWN)))


def _reduce(method: _Method) -> Values:
    start = method.call.argument(1) if len(method.call.arguments) > 1 else method.elements
    return union((start, method.call_back(start, method.elements, UNKNOWN)))


def _push(method: _Method) -> Values:
    added = method.call.arguments[2:] if method.name == "splice" else method.call.arguments
    method.context.heap.store(method.receivers, ELEMENT, union(added))
    return method.content


def _concat(method: _Method) -> Values:
    if only(Text, method.content):
        return concatenate([method.content, *method.call.arguments])
    added = union(method.call.arguments)
    single = tuple(
        each for each in only(Object, added) if not each.is_box and not method.context.heap.own(each, ELEMENT)
    )
    return method.array(union((method.elements, method.context.heap.elements(added), single)))


def _text(method: _Method) -> Values:
    """That of a `URL` is its address."""
    urls = tuple(each for each in only(Object, method.content) if method.context.heap.own(each, "href"))
    return method.context.heap.member(urls, "href") or method.content


def _join(method: _Method) -> Values:
    """Only an array that is written out has a known order."""
    heap, joined = method.context.heap, []
    for array in only(Object, method.content):
        parts = [heap.content(heap.own(array, key)) for key in heap.names(array) if key.isdigit()]
        joined.append(concatenate([each for part in parts for each in (method.call.argument(0), part)][1:]))
    return union(joined) or UNKNOWN


def _loaded(method: _Method) -> Values:
    loaders = method.context.heap.member(method.receivers, "loader")
    return method.context.call_back(loaders, method.call, "loader", UNKNOWN) or UNKNOWN


def _put(method: _Method) -> Values:
    context, arguments = method.context, method.call.arguments
    if len(arguments) == 1:
        context.heap.store(
            tuple(box for box in only(Object, method.receivers) if box.is_box), "value", arguments[0]
        )
    elif len(arguments) == 2:
        context.heap.store_by_key(method.receivers, arguments[0], arguments[1])
    elif len(arguments) == 3 and method.name == "$set":
        context.heap.store_by_key(*arguments)
    return method.receivers


def _update(method: _Method) -> Values:
    heap = method.context.heap
    for receiver in only(Object, method.receivers):
        state = heap.member((receiver,), "state") if method.name == "setState" else (receiver,)
        given = union((method.call_back(heap.content(state)), tuple(only(Object, method.call.argument(0)))))
        if receiver.is_box:
            heap.put(receiver, "value", given)
        else:
            heap.merge(state, given)
    return UNKNOWN


def _replace(method: _Method) -> Values:
    """Filling in `{id}` leaves a hole. Any other replacement is taken to only tidy the text."""
    patterns = [text.text for text in only(Text, method.call.argument(0)) if text.text[:1] in ("{", ":")]
    texts = only(Text, method.content)
    for pattern in patterns:
        texts = [Text(text.text.replace(pattern, HOLE), text.origin) for text in texts]
    return tuple(texts) or UNKNOWN


def _change_case(method: _Method) -> Values:
    change = str.lower if method.name == "toLowerCase" else str.upper
    return tuple(
        Text(change(value.text), value.origin) if isinstance(value, Text) else Atom.UNKNOWN
        for value in method.content
    )


def _call(method: _Method) -> Values:
    return method.context.call_back(method.receivers, method.call, "call", *method.call.arguments[1:])


def _emit(method: _Method) -> Values:
    props = method.call.frame.props
    return components.emit(method.context, props, method.call) if props else UNKNOWN


_BEHAVIOURS: dict[str, Callable[[_Method], Values]] = {
    "then": _then,
    "same": lambda method: method.receivers if method.name.startswith("as") else method.content,
    "text": _text,
    "pipe": _pipe,
    "each": _each,
    "filter": _filter,
    "sort": _sort,
    "find": _find,
    "map": lambda method: method.array(method.call_back(method.elements, UNKNOWN)),
    "flat_map": _flat_map,
    "reduce": _reduce,
    "push": _push,
    "concat": _concat,
    "join": _join,
    "loaded": _loaded,
    "parse": lambda method: union((UNKNOWN, as_inferred(method.call.argument(0)))),
    "put": _put,
    "update": _update,
    "replace": _replace,
    "change_case": _change_case,
    "call": _call,
    "emit": _emit,
    "vuex_commit": lambda method: stores.commit(method.context, method.call),
}
