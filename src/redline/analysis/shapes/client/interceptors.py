"""What interceptors and middleware do to every request of a client.

They are summarised once for each client, with a placeholder in place of the request.
"""

import re

from msgspec.structs import replace

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.heap import NEW_ADDRESS
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.texts import GIVEN_URL
from redline.analysis.shapes.client.values import (
    NOTHING,
    UNKNOWN,
    ClientMember,
    Closure,
    Frame,
    Invocation,
    Object,
    Payload,
    Place,
    Request,
    Response,
    Text,
    Values,
    only,
)

_NAMED_PARAMETER = re.compile(r"[?&]\w+=")
_ANGULAR_INTERCEPTORS = ("HttpInterceptor", "HttpInterceptorFn", "HttpHandlerFn")
_CLIENT_SET_UP = ("interceptors", "axios", "ky", "ofetch", "fetch", *_ANGULAR_INTERCEPTORS)
_KEY_CONVERSION = re.compile(r"camel|snake|case-?converter|\bhumps\b", re.IGNORECASE)
_UNWRAPPING = re.compile(r"\bbody\s*+:\s*+(?:\w++\.)?body\??\.(\w++)")


def added_options(context: Context, client: ClientMember) -> Values:
    """The options that the request interceptors set."""
    heap, name = context.heap, knowledge().responses.request_interceptor

    def summarise(_: Context, frame: Frame) -> Values:
        options = frame.object("added")
        heap.put(options, NEW_ADDRESS, NOTHING)
        heap.put(options, "url", (Text(GIVEN_URL, is_computed=True),))
        for part in (*client.style.query, *client.style.body):
            heap.put(options, part, (frame.object(part),))
        heap.put(options, "headers", UNKNOWN)
        call = Invocation(frame, name, 0, [(options,)], is_interceptor=True)
        context.call(tuple(only(Closure, heap.own(client.settings, name))), call)
        return (options,)

    if not heap.own(client.settings, name):
        return ()
    return context.shared((client.settings, name), heap.current.path, summarise)


def addresses(context: Context, added: Values, urls: list[Text]) -> list[Text]:
    """`urls`, and what `config.url = prefix + config.url` makes of them."""
    patterns = only(Text, context.heap.member(added, NEW_ADDRESS))
    paths = {url.text.partition("?")[0] for url in urls}
    made = [
        Text(each.text.replace(GIVEN_URL, url.text), url.origin, True)
        for url in urls
        for each in patterns
        if GIVEN_URL in each.text
    ]
    return urls + [
        url for url in made if url.text.partition("?")[0] not in paths or _NAMED_PARAMETER.search(url.text)
    ]


def intercepted(context: Context, client: ClientMember, response: Response, call: Invocation) -> Values:
    """What the caller gets once the response interceptors have run."""
    heap, name = context.heap, knowledge().responses.response_interceptor
    if not heap.own(client.settings, name):
        return (response,)
    placeholder = context.root.once(
        (client.settings, "request"), lambda: Request("", "", "", Place("", 0), "", False, stands_for={})
    )
    general = replace(response, request=placeholder)
    summary = context.shared(
        (client.settings, name),
        heap.current.path,
        lambda _, frame: _run(context, client, general, Invocation(frame, name, 0, [])),
    )
    assert placeholder.stands_for is not None
    placeholder.stands_for[response.request] = None
    objects = tuple(only(Object, summary))
    if objects and context.heap.holds_data(objects):
        # What they wrap a response in has to be made for each one.
        return _run(context, client, response, call.inner(response.request))
    return tuple(
        replace(each, request=response.request) if type(each) is Payload or type(each) is Response else each
        for each in summary
    )


def _run(context: Context, client: ClientMember, response: Response, call: Invocation) -> Values:
    heap = context.heap
    values: Values = (response,)
    for hook in only(Closure, heap.own(client.settings, knowledge().responses.response_interceptor)):
        run = Invocation(
            call.frame, (call.key, hook), 0, [values], decides_conditions=True, is_interceptor=True
        )
        result = context.call((hook,), run)
        # `response.data = response.data.data`
        body = heap.own(heap.additions(response), response.body_members[0])
        if response in result and only(Payload, body):
            result = heap.put(call.object(hook), response.body_members[0], body)
        # A retry, or the refreshing of a token, answers another request.
        own = [each for each in result if getattr(each, "request", response.request) is response.request]
        values = values if result == NOTHING else tuple(own)
    return values


def converts_keys(files: ClientFiles) -> bool:
    """Whether the code around an HTTP client may turn `order_id` into `orderId`, and back."""
    return any(map(_KEY_CONVERSION.search, map(files.index.text, files.mentioning_any(_CLIENT_SET_UP))))


def unwrapped_key(files: ClientFiles) -> str | None:
    """The field of an envelope that an Angular interceptor makes the whole body."""
    texts = map(files.index.text, files.mentioning_any(_ANGULAR_INTERCEPTORS))
    return next((each[1] for each in map(_UNWRAPPING.search, texts) if each), None)


def may_add(files: ClientFiles, name: str) -> bool:
    """Whether an Angular interceptor, which clones a request for the next, names this parameter."""
    return bool(files.mentioning(name, "clone", "next"))
