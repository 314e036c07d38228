"""What each frame notes while it runs, and the sum of those notes: requests, and uses of their responses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.shapes.client.values import Frame, Input, Payload, Place, Request, Values, join
from redline.program.ir import TypeName

ANY_SCALAR = "scalar"
"""The kind that `Number(value)` expects, to which a string is as good as a number."""

_ENVELOPE = frozenset({"data", "result", "code", "success", "message", "msg"})

Callers = dict[Frame, list[tuple[Frame, int]]]
"""For each frame in use, the frames and lines that call it."""


class Sent(Struct):
    request: Request
    origin: Frame
    """The frame of the request's site."""
    query: Values
    body: Values


class Access(Struct):
    place: Place
    name: str
    owners: list[Payload]
    has_other_owner: bool


class Expectation(Struct, frozen=True):
    """The front end treats a value as a `string`, `number`, `boolean`, `array` or `object`."""

    payload: Payload
    kind: str
    place: Place
    is_declared: bool = False
    """Only a TypeScript type says so."""


class Typing(Struct, frozen=True):
    payload: Payload
    type: TypeName
    place: Place
    is_argument: bool = False
    """It is the type argument of a call, which may describe only an envelope's payload."""


class Gap(Struct, frozen=True):
    """A value that could not be followed has this declared type."""

    type: TypeName


class Stored(Struct):
    """A part of a response is kept in something that `holder` made."""

    payload: Payload
    holder: Frame


class Uses(Struct):
    """The top level of a file uses a name of this or another file, and so may export it again."""

    path: str
    name: str


@dataclass(eq=False, slots=True)
class Read:
    """The reads of one name on one line."""

    place: Place
    name: str
    owners: dict[Payload, None] = field(default_factory=dict)
    """The parts of responses that it is read from."""
    has_other_owner: bool = False
    """It may also be read from something else that has it, so a response need not."""


class Usage:
    def __init__(self, callers: Callers) -> None:
        self.requests: dict[Request, None] = {}
        self.reads: dict[tuple[Place, str], Read] = {}
        self.expectations: dict[Payload, dict[Expectation, None]] = {}
        self.typings: dict[Typing, None] = {}
        self.inputs: dict[Input, None] = {}
        """Those that a changed line reads or sends."""
        notes = [(frame, note) for frame in callers for note in frame.notes]
        self._add_requests([note for _, note in notes if type(note) is Sent], callers)
        for frame, note in notes:
            if type(note) is Access:
                self._add_access(frame, note)
            elif type(note) is Expectation:
                for payload in self._live([note.payload]):
                    self.expect(replace(note, payload=payload))
            elif type(note) is Typing:
                self.typings.update(
                    (replace(note, payload=payload), None) for payload in self._live([note.payload])
                )
            elif type(note) is Stored:
                note.payload.request.files.add(note.holder.home.path)
            elif type(note) is Input:
                self.inputs[note] = None

    def expect(self, expectation: Expectation) -> None:
        payload = Payload(expectation.payload.request, expectation.payload.keys)
        self.expectations.setdefault(payload, {})[expectation] = None

    def _add_requests(self, all_sent: list[Sent], callers: Callers) -> None:
        origins: dict[Request, dict[Frame, None]] = {}
        for sent in all_sent:
            request = sent.request
            if request not in origins:
                request.query, request.body, request.readers = (), (), set()
            origins.setdefault(request, {})[sent.origin] = None
            request.query, request.body = join(request.query, sent.query), join(request.body, sent.body)
        for request, frames in origins.items():
            self.requests[request] = None
            request.callers = _calls_above(frames, callers)
            request.files = {place.path for place in (request.site, *request.callers)}

    def _add_access(self, frame: Frame, access: Access) -> None:
        key = (access.place, access.name)
        read = self.reads.get(key) or self.reads.setdefault(key, Read(*key))
        read.has_other_owner |= access.has_other_owner
        for payload in self._live(access.owners):
            read.owners[replace(payload, is_merged=True) if frame.is_merged else payload] = None
            if not frame.is_interceptor and (payload.keys or access.name not in _ENVELOPE):
                payload.request.readers.add(access.place.path)

    def _live(self, payloads: list[Payload]) -> Iterator[Payload]:
        """An early run may have made requests with parts still unknown, which the last did not repeat."""
        for payload in payloads:
            if payload.request in self.requests:
                yield payload
            for request in payload.request.stands_for or ():
                if request in self.requests:
                    yield replace(payload, request=request)


def _calls_above(frames: Iterable[Frame], callers: Callers) -> tuple[Place, ...]:
    places: dict[Place, None] = {}
    pending = list(frames)
    seen = set(pending)
    for frame in pending:
        calls = [] if frame.is_module and frame.outer is None else callers.get(frame, [])
        places.update((Place(caller.path, line), None) for caller, line in calls if line)
        for above in [caller for caller, _ in calls] + (
            [frame.parent] if frame.parent and frame.outer else []
        ):
            if above not in seen:
                seen.add(above)
                pending.append(above)
    return tuple(places)
