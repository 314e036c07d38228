"""The result of following a front end: its requests, and what it does with their responses."""

from dataclasses import dataclass, field

from msgspec import Struct

from redline.checks.api_contract.client.values import Place, Request, Wire
from redline.program.ir import TypeName

ANY_SCALAR = "scalar"
"""The kind that `Number(value)` expects, to which a string is as good as a number."""


@dataclass(eq=False, slots=True)
class Read:
    """The reads of one name on one line."""

    place: Place
    name: str
    owners: dict[Wire, None] = field(default_factory=dict)
    """The parts of responses that it is read from."""
    is_excused: bool = False
    """It may also be read from something else that has it, so a response need not."""
    alternatives: frozenset[str] = frozenset()
    """The other names in `a.this || a.that`."""


class Expectation(Struct, frozen=True):
    """The front end treats a value as a `string`, `number`, `boolean`, `array` or `object`."""

    kind: str
    place: Place
    is_declared: bool = False
    """Only a TypeScript type says so."""


class Typing(Struct, frozen=True):
    wire: Wire
    type: TypeName
    place: Place


@dataclass
class Usage:
    requests: dict[Request, None] = field(default_factory=dict)
    reads: dict[tuple[Place, str], Read] = field(default_factory=dict)
    expectations: dict[Wire, dict[Expectation, None]] = field(default_factory=dict)
    typings: dict[Typing, None] = field(default_factory=dict)
    probes: set[tuple[str, str]] = field(default_factory=set)
    """The names, each after its file, whose presence is tested, as by `'name' in value`."""
    gaps: set[tuple[TypeName, str]] = field(default_factory=set)
    """The types, each with its file, of values that could not be followed."""

    def absorb(self, other: "Usage") -> None:
        self.requests |= other.requests
        self.typings |= other.typings
        self.probes |= other.probes
        for wire, expectations in other.expectations.items():
            self.expectations.setdefault(wire, {}).update(expectations)
        for theirs in other.reads.values():
            read = self.read(theirs.place, theirs.name)
            read.owners |= theirs.owners
            read.is_excused |= theirs.is_excused
            read.alternatives |= theirs.alternatives

    def read(self, place: Place, name: str) -> Read:
        if (place, name) not in self.reads:
            self.reads[place, name] = Read(place, name)
        return self.reads[place, name]

    def expect(self, wire: Wire, expectation: Expectation) -> None:
        self.expectations.setdefault(Wire(wire.request, wire.keys), {})[expectation] = None
