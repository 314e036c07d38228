"""The calls of HTTP clients."""

import re
from functools import partial

from redline.analysis.shapes.client import interceptors
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import ClientStyle, Names, knowledge
from redline.analysis.shapes.client.usage import Sent
from redline.analysis.shapes.client.values import (
    HOLE,
    UNKNOWN,
    Atom,
    Bound,
    ClientMember,
    Closure,
    Frame,
    Input,
    Invocation,
    Object,
    Payload,
    Place,
    Request,
    Response,
    Text,
    Values,
    as_inferred,
    join,
    only,
    union,
)
from redline.program import ir
from redline.program.routes import ANY_METHOD
from redline.program.script.modules import Binding
from redline.program.walking import called_name

METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"})

_FEW_METHODS = 3
_PATH = re.compile(rf"{HOLE}?/[A-Za-z][^\s<>]*")


def client_named(context: Context, name: str) -> Values:
    style = knowledge().styles.get(name)
    if style is None:
        return ()
    verb = name.rpartition(".")[2]
    return (ClientMember(style, _client(context, style).settings, verb if verb.upper() in METHODS else ""),)


def generated_client(context: Context, binding: Binding) -> Values:
    """A generator's runtime is known by its name, since it is too general to be followed."""
    for style, file in knowledge().generated.get(binding.name, ()):
        if f"/{binding.path.rpartition('.')[0]}".endswith(f"/{file}"):
            return (_client(context, style),)
    return ()


def guess(context: Context, name: str, call: Invocation) -> Values:
    """A call of something unknown, which is a request if it is written like one."""
    heap = context.heap
    first = heap.content(call.argument(0))
    name = name.removeprefix("$")
    is_verb = name.upper() in METHODS
    if is_verb and any(_PATH.fullmatch(text.text) for text in only(Text, first)):
        # With a function after the path, it is a server's route.
        is_request = not only(Closure, union(call.arguments))
    else:
        options = tuple(only(Object, first))
        urls = only(Text, heap.member(options, "url")) if options else ()
        is_request = any(_PATH.fullmatch(url.text) for url in urls) and (
            is_verb or bool(only(Text, heap.member(options, "method")))
        )
    if not is_request:
        return UNKNOWN
    return _request(context, _client(context, knowledge().clients["unknown"]), name if is_verb else "", call)


def call_client(context: Context, client: ClientMember, call: Invocation) -> Values:
    heap, name, known = context.heap, client.name, knowledge().responses
    if name in (known.request_interceptor, known.response_interceptor):
        heap.put(client.settings, name, call.argument(0))
        context.hand_over(call.argument(1))
    elif name in client.style.factories and (name or client.settings.frame is context.root):
        settings = call.object("settings")
        heap.merge((settings,), call.argument(0))
        return (ClientMember(client.style, settings),)
    elif name in ("", "request") or name.upper() in METHODS:
        return _request(context, client, name if name.upper() in METHODS else "", call)
    return UNKNOWN


def _client(context: Context, style: ClientStyle) -> ClientMember:
    return ClientMember(style, context.root.object((style, context.project)))


def _request(context: Context, client: ClientMember, verb: str, call: Invocation) -> Values:
    heap, style = context.heap, client.style
    options = _options(context, style, verb, call)
    added = interceptors.added_options(context, client)
    addresses = _option(context, options, style.url)
    described = tuple(only(Object, addresses))
    urls = interceptors.addresses(context, added, only(Text, join(addresses, heap.member(described, "href"))))
    bases = _option(context, options + added, style.base) or _option(context, (client.settings,), style.base)
    query = _option(context, (*options, *added, client.settings), style.query)
    query = join(query, heap.member(described, "searchParams"))
    body = UNKNOWN if style.steps else _option(context, options, style.body)
    body = join(body, _option(context, added, style.body) if body else ())
    for given in only(Input, union((addresses, query, body))):
        heap.note_input(given, call.place)
    has_base = any(base.text.strip(f"/{HOLE}") for base in only(Text, bases))
    methods = _methods(verb, _option(context, options, style.method), style) if urls else []
    outside = _outside_wrappers(context, call) if urls else {}
    results = []
    for url in urls:
        if url.text.strip(f"/{HOLE}") or (has_base and url.origin):
            frame, site = outside.get(url.origin, (call.frame, call.place))
            for method in _as_called(context, methods, (site, url.origin)):
                for base in dict.fromkeys(
                    each.text if type(each) is Text else HOLE for each in bases or [Text("")]
                ):
                    described_as = (
                        method,
                        base,
                        url.text,
                        site,
                        _function_name(frame),
                        style.is_guess,
                        url.origin,
                    )
                    request = context.root.made.setdefault(described_as, Request(*described_as))
                    heap.current.notes.append(Sent(request, frame, query, body))
                    heap.current.code.makes_requests = True
                    results.append(_response(context, client, request, options, call))
    result = union(results) or UNKNOWN
    if style.callbacks:
        callbacks = union((_option(context, options, style.callbacks), *call.arguments[1:]))
        context.call_back(callbacks, call, "success", result)
    if not style.boxed_as:
        return result
    for step in style.steps:
        heap.put(call.object(), step, (Bound(_itself, call.object()),))
    return heap.put(call.object(), style.boxed_as, heap.put(call.object("box", True), "value", result))


def _itself(context: Context, target: Object, call: Invocation) -> Values:
    return (target,)


def _options(context: Context, style: ClientStyle, verb: str, call: Invocation) -> Values:
    """All that the call says, as the one object that `client(options)` would be given."""
    heap = context.heap
    arguments = [heap.content(argument) for argument in call.arguments[style.options_position :]]
    if style.boxed_as and arguments and (getters := tuple(only(Closure, arguments[0]))):
        arguments[0] = heap.content(context.call_back(getters, call, "address"))
    arguments = [argument for argument in arguments if not only(Closure, argument)]
    options = call.object("options")
    first = arguments[0] if arguments else ()
    if len(arguments) > 1 and any(text.text.upper() in METHODS for text in only(Text, first)):
        heap.put(options, style.method[0], arguments.pop(0))
        first = arguments[0]
    described = [
        each for each in only(Object, first) if "href" not in each.fields or not each.fields["href"].values
    ]
    heap.merge((options,), tuple(described))
    if not described or len(described) < len(first):
        heap.put(options, style.url[0], tuple(each for each in first if each not in described))
    if verb.lower() in style.takes_data and len(arguments) > 1 and not described:
        heap.put(options, style.body[0], arguments.pop(1))
    if len(arguments) > 1:
        heap.merge((options,), arguments[1])
        if style.is_guess:
            heap.put(options, style.query[0], arguments[1])
    return (options,)


def _option(context: Context, options: Values, names: Names) -> Values:
    values = context.heap.content(union([context.heap.path(options, name) for name in names]))
    return tuple([value for value in values if value is not Atom.NOTHING])


def _methods(verb: str, given: Values, style: ClientStyle) -> list[str]:
    if verb:
        return [verb.upper()]
    named = [text.text.upper() for text in only(Text, given) if text.text.upper() in METHODS]
    return list(dict.fromkeys(named)) or [ANY_METHOD if given else style.default_method]


def _as_called(context: Context, methods: list[str], places: tuple[Place | None, ...]) -> list[str]:
    """Wrappers that are made in a loop over the methods each seem to use all. The name of the call tells."""
    for place in filter(None, places) if len(methods) > _FEW_METHODS else ():
        called = context.root.once((place, "calls"), partial(_names_called, context, place))
        if named := [method for method in methods if method.lower() in called]:
            return named
    return methods


def _names_called(context: Context, place: Place) -> set[str]:
    function = context.resolver.function_at(place.path, place.line)
    calls = context.resolver.scope(function).nodes(ir.Call) if function else ()
    return {called_name(call) for call in calls if call.line == place.line}


def _response(
    context: Context, client: ClientMember, request: Request, options: Values, call: Invocation
) -> Values:
    style, members = client.style, client.style.body_members
    if style.is_guess:
        return (Response(request, members), Payload(request), Payload(request, members))
    if style is knowledge().clients["angular"]:
        if any(text.text == "response" for text in only(Text, _option(context, options, ("observe",)))):
            members = ("body",)
        elif key := context.root.once("unwrapped", lambda: interceptors.unwrapped_key(context.files)):
            return as_inferred((Payload(request), Payload(request, (key,))))
    if not members:
        return (Payload(request),)
    return interceptors.intercepted(context, client, Response(request, members, style.steps), call)


def _outside_wrappers(context: Context, call: Invocation) -> dict[Place | None, tuple[Frame, Place]]:
    """By where a URL is written, the outermost call that is given it."""
    found: dict[Place | None, tuple[Frame, Place]] = {}
    scope = call.frame
    while scope.caller is not None and (scope.is_private or scope.outer is not None):
        if scope.site:
            found |= {
                text.origin: (scope.caller, scope.site) for text in context.frames.texts(scope.arguments)
            }
        scope = scope.caller
    return found


def _function_name(frame: Frame | None) -> str:
    while frame is not None and (frame.is_module or not frame.code.name):
        frame = frame.parent
    return frame.code.name if frame else ""
