"""The calls of HTTP clients."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from redline.checks.api_contract.client.hooks import unwrapped_key
from redline.checks.api_contract.client.knowledge import ClientStyle, Names, knowledge
from redline.checks.api_contract.client.values import (
    HOLE,
    NOTHING,
    UNKNOWN,
    Atom,
    Bound,
    ClientMember,
    Closure,
    Frame,
    Invocation,
    Object,
    Place,
    Request,
    Response,
    Text,
    Values,
    Wire,
    loosened,
    only,
    union,
)
from redline.program.script.modules import Binding

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"})

_URL = re.compile(rf"(?:https?:)?[\w.:{HOLE}-]*/[^\s<>]*")
_PATH = re.compile(rf"{HOLE}?/[A-Za-z][^\s<>]*")
_NAMED_PARAMETER = re.compile(r"[?&]\w+=")
_RESPONSE_HOOKS = "<response interceptors>"
_REQUEST_HOOKS = "<request interceptors>"
_HOOKS = {"interceptors.response.use": _RESPONSE_HOOKS, "interceptors.request.use": _REQUEST_HOOKS}
_MAX_REQUESTS_PER_CALL = 24


class Http:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._settings: dict[tuple[ClientStyle, str], Object] = {}
        self.is_intercepting = False
        self.requesting_files: set[str] = set()
        self._new_addresses: Values = ()
        self._first_of_site: dict[tuple[Place, str, str], Request] = {}
        self._new_body: Values = ()

    def client_named(self, name: str) -> Values:
        style = knowledge().styles.get(name)
        if style is None:
            return ()
        verb = name.rpartition(".")[2]
        return (ClientMember(style, self._client(style).settings, verb if verb.upper() in METHODS else ""),)

    def generated_client(self, binding: Binding) -> Values:
        """A generator's runtime is known by its name, since it is too general to be followed."""
        for style, file in knowledge().generated.get(binding.name, ()):
            if f"/{binding.path.rpartition('.')[0]}".endswith(f"/{file}"):
                return (self._client(style),)
        return ()

    def is_wrapper(self, closure: Closure, call: Invocation) -> bool:
        if closure.frame.props is not None or closure.code.name[:1].isupper():
            return False
        return self.is_intercepting or any(_URL.fullmatch(text.text) for text in self._texts(call.arguments))

    def guess(self, name: str, call: Invocation) -> Values:
        """A call of something unknown, which is a request if it is written like one."""
        first = self._run.heap.content(call.argument(0))
        name = name.removeprefix("$")
        if name.upper() in METHODS and any(_PATH.fullmatch(text.text) for text in only(Text, first)):
            # With a function after the path, it is a server's route.
            is_request = not only(Closure, union(call.arguments))
        else:
            options = tuple(only(Object, first))
            urls = only(Text, self._run.heap.member(options, "url"))
            has_method = name.upper() in METHODS or only(Text, self._run.heap.member(options, "method"))
            is_request = bool(has_method) and any(_PATH.fullmatch(url.text) for url in urls)
        if not is_request:
            return UNKNOWN
        client = self._client(knowledge().clients["unknown"])
        return self._request(client, name if name.upper() in METHODS else "", call)

    def call(self, client: ClientMember, call: Invocation) -> Values:
        heap, name = self._run.heap, client.name
        if name in _HOOKS:
            heap.put(client.settings, _HOOKS[name], call.argument(0))
            return UNKNOWN
        is_shared = client.settings in self._settings.values()
        if name in client.style.factories and (name or is_shared):
            settings = call.object("settings")
            heap.merge((settings,), call.argument(0))
            return (ClientMember(client.style, settings),)
        if name in ("", "request") or name.upper() in METHODS:
            return self._request(client, name if name.upper() in METHODS else "", call)
        return UNKNOWN

    def _client(self, style: ClientStyle) -> ClientMember:
        return ClientMember(style, self._settings.setdefault((style, self._run.modules.root), Object("")))

    def _request(self, client: ClientMember, verb: str, call: Invocation) -> Values:
        if self.is_intercepting:
            return UNKNOWN
        heap, style = self._run.heap, client.style
        options = self._options(client, verb, call)
        self._new_addresses = ()
        self._intercept(client, _REQUEST_HOOKS, options, call)
        addresses = self._option(options, style.url)
        urls = only(Text, union((addresses, heap.member(tuple(only(Object, addresses)), "href"))))
        paths = {url.text.partition("?")[0] for url in urls}
        urls += [
            url
            for url in only(Text, self._new_addresses)
            if url.text.partition("?")[0] not in paths or _NAMED_PARAMETER.search(url.text)
        ]
        bases = self._option(options, style.base) or self._option((client.settings,), style.base)
        requests = [
            self._request_at(call, style, method, base, url)
            for url in urls
            if url.text.strip(f"/{HOLE}")
            or (any(base.text.strip(f"/{HOLE}") for base in only(Text, bases)) and url.origin)
            for method in self._methods(verb, self._option(options, style.method), style)
            for base in dict.fromkeys(
                each.text if isinstance(each, Text) else HOLE for each in bases or [Text("")]
            )
        ][:_MAX_REQUESTS_PER_CALL]
        results = []
        for request in requests:
            self._run.usage.requests[request] = None
            in_address = heap.member(tuple(only(Object, addresses)), "searchParams")
            request.query = union((self._option((*options, client.settings), style.query), in_address))
            request.body = UNKNOWN if style.steps else self._option(options, style.body)
            results.append(self._response(client, self._answered_as(request), options, call))
        result = union(results) or UNKNOWN
        callbacks = union(
            (self._option(options, style.callbacks), union(call.arguments[1:]) if style.callbacks else ())
        )
        self._run.calls.call_back(callbacks, call, "success", result)
        if style.boxed_as:
            for step in style.steps:
                heap.put(call.object(), step, (Bound("itself", call.object()),))
            return heap.put(
                call.object(), style.boxed_as, heap.put(call.object("box", True), "value", result)
            )
        return result

    def _answered_as(self, request: Request) -> Request:
        """Where nothing can be reported about a response, one stands for those of all chains of callers."""
        if request.may_matter:
            return request
        first = self._first_of_site.setdefault((request.site, request.method, request.url), request)
        self._run.usage.requests[first] = None
        return first

    def _options(self, client: ClientMember, verb: str, call: Invocation) -> Values:
        """All that the call says, as the one object that `client(options)` would be given."""
        heap, style = self._run.heap, client.style
        arguments = [heap.content(argument) for argument in call.arguments[style.options_position :]]
        if style.boxed_as and arguments and (getters := tuple(only(Closure, arguments[0]))):
            arguments[0] = heap.content(self._run.calls.call_back(getters, call, "address"))
        arguments = [argument for argument in arguments if not only(Closure, argument)]
        options = call.object("options")
        first = arguments[0] if arguments else ()
        if len(arguments) > 1 and any(text.text.upper() in METHODS for text in only(Text, first)):
            heap.put(options, style.method[0], arguments.pop(0))
            first = arguments[0]
        described = [each for each in only(Object, first) if "href" not in each.fields]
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

    def _option(self, options: Values, names: Names) -> Values:
        heap = self._run.heap
        values = heap.content(union(heap.path(options, name) for name in names))
        return tuple(value for value in values if value is not Atom.NOTHING)

    def _methods(self, verb: str, given: Values, style: ClientStyle) -> list[str]:
        if verb:
            return [verb.upper()]
        named = [text.text.upper() for text in only(Text, given) if text.text.upper() in METHODS]
        return list(dict.fromkeys(named)) or ["ANY" if given else style.default_method]

    def _response(self, client: ClientMember, request: Request, options: Values, call: Invocation) -> Values:
        members = client.style.body_members
        if any(text.text == "response" for text in only(Text, self._option(options, ("observe",)))):
            members = ("body",)
        if client.style.is_guess:
            return (Response(request, members), Wire(request), Wire(request, members))
        hooks = only(Closure, self._run.heap.own(client.settings, _RESPONSE_HOOKS))
        request.wrappers.update(hook.frame.path for hook in hooks if hook.frame.path != request.site.path)
        if client.style is knowledge().clients["angular"] and not members and self._unwrapped_key:
            return loosened((Wire(request), Wire(request, (self._unwrapped_key,))))
        response = (Response(request, members, client.style.steps) if members else Wire(request),)
        return self._intercept(client, _RESPONSE_HOOKS, response, call.inner(request))

    @cached_property
    def _unwrapped_key(self) -> str | None:
        return unwrapped_key(self._run.index)

    def add_address(self, values: Values) -> None:
        """`config.url = prefix + config.url` in an interceptor, kept apart lest it feed itself."""
        self._new_addresses = union((self._new_addresses, values))

    def replace_body(self, values: Values) -> None:
        """`response.data = response.data.data` in an interceptor."""
        if self.is_intercepting and only(Wire, values):
            self._new_body = union((self._new_body, values))

    def _intercept(self, client: ClientMember, kind: str, values: Values, call: Invocation) -> Values:
        self.is_intercepting = True
        for hook in only(Closure, self._run.heap.own(client.settings, kind)):
            self._new_body = ()
            result = self._run.calls.call_back((hook,), call, kind, values)
            if self._new_body and only(Response, result):
                result = self._run.heap.put(call.object(hook), client.style.body_members[0], self._new_body)
            values = values if result == NOTHING or kind == _REQUEST_HOOKS else result
        self.is_intercepting = False
        return values

    def _request_at(self, call: Invocation, style: ClientStyle, method: str, base: str, url: Text) -> Request:
        def describe() -> Request:
            frame, site = self._outside_wrappers(call, url)
            callers = _callers(frame)
            request = Request(method, base, url.text, site, _function_name(frame), callers, style.is_guess)
            request.origin = url.origin
            request.may_matter = self._run.may_matter(request)
            request.files.update(place.path for place in (site, *callers))
            request.wrappers.update(place.path for place in (call.place, *_callers(call.frame)))
            request.wrappers -= request.files
            self.requesting_files |= request.files
            return request

        return call.frame.once((call.key, method, base, url), describe)

    def _outside_wrappers(self, call: Invocation, url: Text) -> tuple[Frame, Place]:
        """The outermost call that is given the URL, or the client's own."""
        frame, site = call.frame, call.place
        scope: Frame | None = frame
        while scope is not None and scope.caller is not None:
            if scope.site and any(text.origin == url.origin for text in self._texts(scope.arguments)):
                frame, site = scope.caller, scope.site
            scope = scope.caller
        return frame, site

    def _texts(self, arguments: list[Values]) -> list[Text]:
        """The strings among arguments, and those that they hold as a URL."""
        heap = self._run.heap
        given = heap.content(union(arguments))
        options = [each for each in only(Object, heap.sources(given)) if each.of_class is None]
        held = [heap.own(each, name) for each in options for name in ("url", "path") if name in each.fields]
        return only(Text, union((given, *held)))


def _callers(frame: Frame | None) -> tuple[Place, ...]:
    places = []
    while frame is not None:
        if frame.site is not None:
            places.append(frame.site)
        frame = frame.caller
    return tuple(dict.fromkeys(places))


def _function_name(frame: Frame | None) -> str:
    while frame is not None and not (frame.code and frame.code.name):
        frame = frame.parent
    return frame.code.name if frame and frame.code else ""
