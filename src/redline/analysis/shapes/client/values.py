"""The domain: the values that an expression of the front end may have."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from typing import Any, TypeVar, cast

from msgspec import Struct

from redline.analysis.shapes.client.knowledge import ClientStyle
from redline.program import ir
from redline.program.symbols import DeclaredFunction, DeclaredType

HOLE = "\0"
"""Stands in a text for a part that only the running program knows."""
BELOW = "<below>"
"""Ends a path that is cut short, which then stands for all that lies below it."""

Made = TypeVar("Made")


class Place(Struct, frozen=True, order=True, gc=False):
    path: str
    line: int


class Atom(Enum):
    UNKNOWN = "unknown"
    UNFOLLOWED = "a part of a response about which nothing can be reported"
    NOTHING = "null or undefined"
    TRUE = "true"
    FALSE = "false"

    # Enum's own is written in Python, and every union of values calls it.
    __hash__ = object.__hash__


class Input(Struct, frozen=True, cache_hash=True):
    """Whatever the users of a function or component pass to it. It goes beside `Atom.UNKNOWN`."""

    path: str
    name: str
    """The top-level function; empty for anything else in the file."""


class Text(Struct, frozen=True, gc=False, cache_hash=True):
    text: str
    origin: Place | None = None
    """Where the last part that names a path segment is written."""
    is_computed: bool = False


@dataclass(eq=False)
class Request:
    """One HTTP call of the source, with one of the URLs that it may have."""

    method: str
    base: str
    url: str
    site: Place
    """The call that names the URL, outside any wrappers."""
    function: str
    """The name of the function around `site`."""
    is_guessed: bool
    """Made through something unknown that only looks like an HTTP client."""
    origin: Place | None = None
    """Where its URL is written."""
    stands_for: dict[Request, None] | None = None
    """For the placeholder with which a client's interceptors are summarised: the client's requests."""
    query: Values = ()
    body: Values = ()
    callers: tuple[Place, ...] = ()
    """The calls that lead to `site`, nearest first."""
    files: set[str] = field(default_factory=set)
    """The files that make it or hand on its response."""
    readers: set[str] = field(default_factory=set)
    """The files that read it, apart from wrappers that open its envelope."""


class Payload(Struct, frozen=True, cache_hash=True):
    """The part of a response's JSON that `keys` lead to."""

    request: Request
    keys: tuple[str, ...] = ()
    is_inferred: bool = False
    """Only likely: it has that part's declared type, or was made from it by code that is not followed."""
    is_merged: bool = False
    """It came through a function whose calls are too many to be told apart."""
    is_stand_in: bool = False
    """For the parts of other responses too, which `Focus.with_represented` names."""


class Response(Struct, frozen=True, cache_hash=True):
    """A client's object around the JSON."""

    request: Request
    body_members: tuple[str, ...]
    steps: tuple[str, ...] = ()
    """Methods that add to the request, and give it again."""


class Library(Struct, frozen=True, cache_hash=True):
    """Something from a package, as `package.name`, or a global."""

    name: str
    is_global: bool = False


class Module(Struct, frozen=True, cache_hash=True):
    path: str


class ClientMember(Struct, frozen=True, cache_hash=True):
    """An HTTP client, or what the dotted `name` reaches on it."""

    style: ClientStyle
    settings: Object
    name: str = ""


class Bound(Struct, frozen=True, cache_hash=True):
    """A function that a library made, such as the setter of a React state."""

    behaviour: Callable[[Any, Object, Invocation], Values]
    """Takes the Context, `target` and the call."""
    target: Object


class Code(Struct, eq=False, kw_only=True):
    """The body of a function, or what a framework does in its place."""

    name: str = ""
    line: int = 1
    function: DeclaredFunction | None = None
    inner: ir.Lambda | None = None
    """The lambda in `function` that it is."""
    parameters: tuple[ir.Declare, ...] = ()
    rest: str = ""
    """The parameter that takes the remaining arguments."""
    declarations: dict[str, ir.Declare] = {}
    """Those of its own statements, which a function inside may use before they are reached."""
    model: Callable[[Any, Frame], Values] | None = None
    """Takes the Context, and runs in place of a body."""
    allocates: bool = False
    """Its result holds something that each call makes anew."""
    makes_requests: bool = False
    is_recursive: bool = False
    frames: int = 0
    repeats: int = 0
    """How often its frames have run beyond the usual."""
    first_copy: Frame | None = None


class Closure(Struct, frozen=True, cache_hash=True):
    code: Code
    frame: Frame
    receiver: Object | None = None
    """`this`, for a function that does not inherit one."""


class Cell(Struct, eq=False):
    """Everything that is ever stored in one place."""

    values: Values = ()
    readers: dict[Frame, None] = {}


class Object(Struct, eq=False):
    """All objects or arrays that one expression makes in one frame."""

    frame: Frame
    is_box: bool = False
    """A ref, signal or subject, which stands for its `value`."""
    fields: dict[str, Cell] = {}
    spreads: Cell | None = None
    """Values whose members it has too."""
    readers: dict[Frame, None] = {}
    """Those that depend on what is spread into it."""
    overriding: frozenset[str] = frozenset()
    """Fields that hide those of `spreads`."""
    listers: dict[Frame, None] | None = None
    """Those that depend on which fields it has."""
    merged: list[Object] | None = None
    """It and those that it shares all its fields with. The first stands for all."""
    of_class: DeclaredType | None = None
    is_class: bool = False
    """The class itself, with its static members."""
    props: Object | None = None
    """For the instance of a component."""


class Frame(Struct, eq=False, kw_only=True):
    """A function in one context, or a module. Its summary is its result."""

    path: str
    code: Code
    parent: Frame | None = None
    """The scope around it in the source."""
    caller: Frame | None = None
    """The first frame that called it."""
    site: Place | None = None
    arguments: list[Values] = []
    this: Cell | None = None
    props: Object | None = None
    """Of the component that it is part of."""
    table: Object | None = None
    """Holds the rows of the table whose content it draws."""
    outer: Frame | None = None
    """For a nested function, the top-level function or the component that it is part of."""
    subject: frozenset[Hashable] = frozenset()
    """The texts, responses and callbacks that it, or the nearest caller to get any, was made for."""
    is_private: bool = False
    """It serves one call, which hands it data or gets something of its own."""
    is_copy: bool = False
    """It is private only for its result, so another frame has examined the functions inside."""
    is_merged: bool = False
    is_module: bool = False
    is_mounted: bool = False
    """Its callers show it as a component, and never see its result."""
    is_interceptor: bool = False
    decides_conditions: bool = False
    """It was given a URL or an action, so its arguments choose its branches."""
    variables: dict[int, Cell] = {}
    """What the functions inside see, by the identity of each declaration."""
    made: dict[Hashable, Any] = {}
    result: Values = ()
    runs: int = 0

    # What its last run did.
    calls: list[tuple[Frame, int]] = []
    offers: list[Closure] = []
    """The functions that it makes, which are examined even if nothing calls them."""
    callbacks: list[Closure] = []
    """Those that it gives to a library."""
    covered: list[Closure] = []
    """Those that need not be examined on their own."""
    notes: list[Any] = []
    """See usage.py."""

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """The same thing in every run, so that what is learnt about it adds up."""
        if key not in self.made:
            self.made[key] = make()
        return cast(Made, self.made[key])

    def object(self, key: Hashable, is_box: bool = False) -> Object:
        made: Object | None = self.made.get(key)
        if made is None:
            made = self.made[key] = Object(self, is_box)
        return made

    @property
    def unit(self) -> Frame:
        return self.outer or self

    @property
    def home(self) -> Frame:
        """The nearest unit among its callers that anybody may call."""
        unit = self.unit
        while unit.is_private and unit.caller is not None:
            unit = unit.caller.unit
        return unit

    @property
    def exported_name(self) -> str:
        """The name of the top-level function that it is part of; empty if it is part of something else."""
        code = self.unit.code
        is_named = code.function is not None and code.inner is None and code.function.owner is None
        return code.name if is_named and not self.unit.is_module else ""

    def __repr__(self) -> str:
        return f"<frame {self.path}:{self.code.line} {self.code.name}>"


Value = (
    Atom | Input | Text | Payload | Response | Library | Module | ClientMember | Bound | Closure | Object
) | Frame
Values = tuple[Value, ...]

UNKNOWN: Values = (Atom.UNKNOWN,)
NOTHING: Values = (Atom.NOTHING,)
UNFOLLOWED: Values = (Atom.UNFOLLOWED,)


class Invocation(Struct, frozen=True):
    """A call, with its arguments evaluated."""

    frame: Frame
    key: Hashable
    """Tells it from the other calls of its frame."""
    line: int
    arguments: list[Values]
    type_arguments: tuple[ir.TypeName, ...] = ()
    decides_conditions: bool = False
    """Its arguments choose the callee's branch, as an action does in a reducer."""
    table: Object | None = None
    is_mount: bool = False
    is_interceptor: bool = False

    @property
    def place(self) -> Place:
        return Place(self.frame.path, self.line)

    def argument(self, position: int) -> Values:
        return self.arguments[position] if position < len(self.arguments) else NOTHING

    def inner(self, role: Hashable, *arguments: Values) -> Invocation:
        """A call that this one makes, such as that of its callback."""
        return Invocation(self.frame, (self.key, role), self.line, list(arguments), table=self.table)

    def object(self, role: Hashable = "", is_box: bool = False) -> Object:
        return self.frame.object((self.key, role, "object"), is_box)


def join(known: Values, other: Values) -> Values:
    """`known` itself if `other` adds nothing."""
    if known is other or not other or known == other:
        return known
    if not known:
        return other
    joined = tuple(dict.fromkeys(known + other))
    return joined if len(joined) > len(known) else known


def union(groups: Iterable[Values]) -> Values:
    filled = list(filter(None, groups))
    if len(filled) > 2:
        # Merged objects give the same values many times over.
        filled = list({id(each): each for each in filled}.values())
    if not filled:
        return ()
    return filled[0] if len(filled) == 1 else tuple(dict.fromkeys(chain.from_iterable(filled)))


def as_inferred(values: Values) -> Values:
    """The parts of responses among `values`, as something that may have been reshaped on the way."""
    return tuple(
        {
            Payload(payload.request, payload.keys, True, payload.is_merged): None
            for payload in only(Payload, values)
        }
    )


def only(kind: type[Made], values: Values) -> list[Made]:
    return [value for value in values if type(value) is kind]


def without(kind: type, values: Values) -> Values:
    return tuple([value for value in values if type(value) is not kind])
