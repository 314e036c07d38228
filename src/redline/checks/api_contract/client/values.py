"""The values that an expression of the front end may have."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Function, TypeDeclaration

if TYPE_CHECKING:
    from redline.checks.api_contract.client.agenda import Task
    from redline.checks.api_contract.client.knowledge import ClientStyle

HOLE = "\0"
"""Stands in a text for a part that only the running program knows."""
ELEMENT = "[]"
"""The key of any element of an array, or any value of a dictionary."""

Made = TypeVar("Made")


class Place(Struct, frozen=True, order=True):
    path: str
    line: int


class Atom(Enum):
    UNKNOWN = "unknown"
    NOTHING = "null or undefined"
    TRUE = "true"
    FALSE = "false"

    # Enum's own is written in Python, and every union of values calls it.
    __hash__ = object.__hash__


class Text(Struct, frozen=True):
    text: str
    origin: Place | None = None
    """Where its last telling part is written."""


@dataclass(eq=False)
class Request:
    """One HTTP call, as reached by one chain of callers."""

    method: str
    base: str
    url: str
    site: Place
    """The call that names the URL, outside any wrappers."""
    function: str
    """The name of the function around `site`."""
    callers: tuple[Place, ...]
    """The calls that lead to `site`, nearest first."""
    is_guessed: bool
    """Made through something unknown that only looks like an HTTP client."""
    may_matter: bool = True
    """False when nothing can be reported about its response."""
    origin: Place | None = None
    """Where its URL is written."""
    query: Values = ()
    body: Values = ()
    files: set[str] = field(default_factory=set)
    """The files that hand on its response."""
    wrappers: set[str] = field(default_factory=set)
    """The files of its wrappers and interceptors, whose other users never see its response."""
    readers: set[str] = field(default_factory=set)
    """The files that read it, apart from wrappers that open its envelope."""


class Wire(Struct, frozen=True):
    """The part of a response's JSON that `keys` lead to."""

    request: Request
    keys: tuple[str, ...] = ()
    is_inferred: bool = False
    """Only likely: it has that part's declared type, or was made from it by code that is not followed."""


class Response(Struct, frozen=True):
    """A client's object around the JSON."""

    request: Request
    body_members: tuple[str, ...]
    steps: tuple[str, ...] = ()
    """Methods that add to the request, and give it again."""


class Library(Struct, frozen=True):
    """Something from a package, as `package.name`, or a global."""

    name: str
    is_global: bool = False


class Module(Struct, frozen=True):
    path: str


class Component(Struct, frozen=True):
    """The component of a Vue file."""

    path: str


class ClientMember(Struct, frozen=True):
    """An HTTP client, or what the dotted `name` reaches on it."""

    style: ClientStyle
    settings: Object
    name: str = ""


class Bound(Struct, frozen=True):
    """A function that a library made, such as the setter of a React state."""

    behaviour: str
    target: Object


@dataclass(eq=False, slots=True)
class Code:
    name: str
    line: int
    parameters: tuple[ir.Declare, ...]
    body: ir.Block
    rest: str = ""
    """The parameter that takes the remaining arguments."""
    function: Function | None = None


class Closure(Struct, frozen=True):
    code: Code
    frame: Frame
    receiver: Object | None = None
    """`this`, for a function that does not inherit one."""


@dataclass(eq=False, slots=True)
class Cell:
    """Everything that is ever stored in one place."""

    values: Values = ()
    readers: dict[Task, int] = field(default_factory=dict)
    """The tasks that have read it, with the number of their run."""


@dataclass(eq=False, slots=True)
class Class:
    declaration: TypeDeclaration
    methods: list[Function]
    module: Frame
    parent: Class | None = None


@dataclass(eq=False, slots=True)
class Object:
    """All objects or arrays that one expression makes for one chain of callers."""

    path: str
    fields: dict[str, Cell] = field(default_factory=dict)
    spreads: Cell = field(default_factory=Cell)
    """Values whose members it has too."""
    overriding: frozenset[str] = frozenset()
    """Fields that hide those of `spreads`."""
    is_box: bool = False
    """A ref, signal or subject, which stands for its `value`."""
    of_class: Class | None = None
    is_class: bool = False
    """The class itself, with its static members."""
    scopes: dict[Class, Frame] = field(default_factory=dict)
    """Where the methods of each of its classes find `this`."""


@dataclass(eq=False, slots=True)
class Frame:
    """The variables of a module, or of one function for one chain of callers."""

    path: str
    parent: Frame | None = None
    """The scope around it in the source."""
    caller: Frame | None = None
    site: Place | None = None
    code: Code | None = None
    this: Object | None = None
    of_class: Class | None = None
    props: Object | None = None
    """Of the component that it is part of."""
    depth: int = 0
    enclosing: frozenset[Code] = frozenset()
    """The functions whose calls led here, its own included."""
    is_repeat: bool = False
    """A recursive call, or one more of many instances, whose functions are examined only when called."""
    arguments: list[Values] = field(default_factory=list)
    variables: dict[str, Values] = field(default_factory=dict)
    """What the frame's own statements have assigned so far."""
    captured: dict[str, Cell] = field(default_factory=dict)
    """What other frames assign, at moments that are not known."""
    result: Values = ()
    branches: int = 0
    """How many undecided conditions surround the current statement."""
    is_wrapper: bool = False
    """It was given a URL, so the options that came with it decide its conditions."""
    is_followed: bool = True
    """Its functions are examined even if nothing calls them."""
    round: int = 0
    runs: int = 0
    made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """The same thing in every round, so that what is learnt about it adds up."""
        if key not in self.made:
            self.made[key] = make()
        return cast(Made, self.made[key])

    def object(self, key: Hashable, is_box: bool = False) -> Object:
        made: Object | None = self.made.get(key)
        if made is None:
            made = self.made[key] = Object(self.path, is_box=is_box)
        return made


Value = (
    Atom | Text | Wire | Response | Library | Module | Component | ClientMember | Bound | Closure | Object
) | Frame
Values = tuple[Value, ...]

UNKNOWN: Values = (Atom.UNKNOWN,)
NOTHING: Values = (Atom.NOTHING,)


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

    @property
    def place(self) -> Place:
        return Place(self.frame.path, self.line)

    def argument(self, position: int) -> Values:
        return self.arguments[position] if position < len(self.arguments) else NOTHING

    def inner(self, role: Hashable, *arguments: Values) -> Invocation:
        """A call that this one makes, such as that of its callback."""
        return Invocation(self.frame, (self.key, role), self.line, list(arguments))

    def object(self, role: Hashable = "", is_box: bool = False) -> Object:
        return self.frame.object((self.key, role, "object"), is_box)


def union(groups: Iterable[Values]) -> Values:
    filled = list(filter(None, groups))
    if not filled:
        return ()
    return filled[0] if len(filled) == 1 else tuple(dict.fromkeys(chain.from_iterable(filled)))


def loosened(values: Values) -> Values:
    """The parts of responses among `values`, as something that may have been reshaped on the way."""
    return tuple(Wire(wire.request, wire.keys, is_inferred=True) for wire in only(Wire, values))


def only(kind: type[Made], values: Values) -> list[Made]:
    return [value for value in values if isinstance(value, kind)]
