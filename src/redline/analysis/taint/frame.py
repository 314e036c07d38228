"""One solving of one routine: what the transfer functions share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint.declarations import Signature
from redline.analysis.taint.elements import Collections
from redline.analysis.taint.endpoints import Endpoint, endpoint
from redline.analysis.taint.names import type_named
from redline.analysis.taint.project import Project, called_name, home_of
from redline.analysis.taint.state import State, join_states
from redline.analysis.taint.summary import THIS, Flow, Question, Reach, Site, Summary
from redline.analysis.taint.taints import (
    Clearances,
    Move,
    Path,
    Step,
    Taint,
    Taints,
    both,
    either,
    kinds_of_all,
    only,
    place_of,
)
from redline.analysis.taint.unknowns import FOCUS, Followed, Unknowns
from redline.analysis.taint.values import NOTHING_KNOWN, OPAQUE, Type, Value, join
from redline.program import ir
from redline.program.symbols import DeclaredFunction

CELL = "value"
"""The field of the object that holds a variable which lambdas share."""


_MAX_LABEL = 80
_OUTCOME = "<outcome>"


class Call(Struct):
    name: str
    type: Type
    """The called name as library files see it, which is also the type of the result."""
    receiver: Value | None = None
    arguments: Sequence[Value] = ()
    keywords: Mapping[str, Value] = {}
    node: ir.Call | ir.New | None = None
    is_spread: bool = False
    """The last argument stands for any number of them."""

    @property
    def operands(self) -> Sequence[Value]:
        return self.arguments if self.receiver is None else (self.receiver, *self.arguments)

    @property
    def given(self) -> Sequence[Value]:
        return (*self.arguments, *self.keywords.values()) if self.keywords else self.arguments

    @property
    def label(self) -> str:
        """How a message names it."""
        owner = self.type.written[-1].rpartition(".")[0].rpartition(".")[2].lstrip("=?")
        return (f"{owner}.{self.name}" if owner and not self.name[:1].isupper() else self.name)[-_MAX_LABEL:]


class Frame(Collections, ABC):
    def __init__(
        self,
        project: Project,
        question: Question,
        followed: Followed,
        summary_of: Callable[[Question], Summary],
    ) -> None:
        super().__init__(project.library, question.context, Unknowns(followed))
        self.project = project
        self.routine = question.routine
        self.summary_of = summary_of
        self.function: DeclaredFunction
        self.function, self.inner = project.code(question.routine)
        self.home = home_of(self.function)
        self.layout = project.layout(self.function)
        self.semantics = self.layout.scope.semantics
        self.endpoint: Endpoint | None = endpoint(project, self.routine) if self.context.is_root else None
        self.through_name = called_name(self.context.through[0].routine) if self.context.through else ""
        self.focus_lines = frozenset(self.context.focus.lines if self.context.focus else ())
        self.focus_names = frozenset(self.context.focus.names if self.context.focus else ())
        context = self.context
        is_given_request = any(self.library.is_request(fact.type) for fact in self.facts.values())
        self.follows_sources = bool(
            context.is_root or context.reads_sources or context.through or context.focus or is_given_request
        )
        self.line = 0
        """Of the running step, counted from the function's start."""
        self.values: dict[Hashable, Value] = {}
        self.work = 0
        self.yielded: list[Value] = []
        self.declared: dict[str, Type | None] = {}
        self.is_dead = False
        self.is_waiting = False
        """A summary that it has read is not made yet."""
        self.is_printing = False
        """It is applying a `toString`, whose result may again be the text of the whole object."""
        self.live_kinds = kinds_of_all(self.live) & self.kinds.injections
        self.thrown = NOTHING_KNOWN
        self.reaches: dict[tuple[Path, Site], Reach] = {}
        self.flows: dict[Hashable, Flow] = {}
        self.closures: dict[str, tuple[Value, State]] = {}
        """The lambdas that were made here and have not run, each with the state in which it was made."""
        self.mappers: dict[str, None] = {}
        self.followed: dict[str, None] = {}
        self.initial_values: dict[str, Value] = {}
        self._last_joined: dict[State, State] = {}

    @abstractmethod
    def apply(
        self,
        function: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value] | None = None,
        receiver: Value | None = None,
    ) -> Value: ...

    @abstractmethod
    def call_method(self, owner: Value, name: str, arguments: Sequence[Value] = ()) -> Value: ...

    @abstractmethod
    def read_member(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def read_static(self, name: str) -> Value: ...

    def each_of(self, runs: Sequence[Callable[[], Value]]) -> Value:
        """Runs each from the present state, and goes on as after any of them."""
        if len(runs) == 1:
            return runs[0]()
        before = self.state
        after: State | None = None
        for run in runs:
            self.state, self.is_dead = before, False
            value = run()
            if not self.is_dead:
                state = self.state.with_entries({_OUTCOME: value})
                after = state if after is None else self.joined(after, state)
        self.state, self.is_dead = after or before, after is None
        return after.get(_OUTCOME) if after else NOTHING_KNOWN

    def attempt(self, run: Callable[[], Value]) -> Value:
        """Runs code that may also not run."""
        before = self.state
        value = run()
        self.state, self.is_dead = before if self.is_dead else self.joined(before, self.state), False
        return value

    def joined(self, known: State, other: State) -> State:
        joined = join_states(known, other, self.live_kinds, self._last_joined.pop(known, None))
        self._last_joined[joined] = other
        self.work += joined is not known
        return joined

    @property
    def this(self) -> Value:
        parameters = self.function.function.parameters
        is_named = self.semantics.receiver_is_parameter and self.function.owner is not None and parameters
        return self.variable(parameters[0].name if is_named else THIS) or NOTHING_KNOWN

    def has_this(self, inner: Signature) -> bool:
        """Whether a lambda may use the current object."""
        return not self.semantics.receiver_is_parameter and inner.uses_this

    def is_parameter(self, value: Value) -> bool:
        return len(value.objects) == 1 and len(value.objects[0]) == 1 and type(value.objects[0][0]) is str

    def operand(self, node: ir.Expression) -> Value:
        """The value of an expression that has run. That of a choice is kept in the state, like a variable."""
        return self.values.get(node) or self.variable(node) or NOTHING_KNOWN

    def variable(self, key: Hashable) -> Value | None:
        value: Value | None = self.state.get(key)
        if value is not None and key in self.layout.cells:
            return self.read(value, CELL)
        if (gate := self.state.gates.get(key) if self.state.gates else None) is not None:
            outcome = self.state.decides(gate.condition)
            value = value if outcome is None else gate.when_true if outcome else gate.when_false
        return value.without(self.state.cleared) if value is not None and value.taints else value

    def set_variable(self, key: str, value: Value) -> None:
        if key in self.layout.cells:
            self.write(self.cell(key), CELL, value)
        else:
            state = self.state.forgetting(key) if self.state.known or self.state.gates else self.state
            self.state = state.with_entries({key: self.pruned(value)})

    def cell(self, key: str) -> Value:
        found: Value | None = self.state.get(key)
        if found is None:
            step, serial, self.step, self.serial = self.step, self.serial, None, 0
            found = Value(objects=(self.new_path(key),))
            self.step, self.serial = step, serial
            self.state = self.state.with_entries({key: found})
        return found

    def is_in_focus(self, values: Iterable[Value] = ()) -> bool:
        """Whether the running step is what an edit touches, or takes one of these values from there."""
        if self.context.focus is None or self.line in self.focus_lines:
            return True
        held = (each for value in values for each in self.reachable(value, into_code=True))
        return any(each.basis & FOCUS or any(taint.is_in_focus for taint in each.taints) for each in held)

    def expose(self, *values: Value) -> None:
        """In an edited routine, notes that these values would matter if they were tainted."""
        if self.context.is_thorough and self.is_in_focus(values):
            for value in values:
                self.unknowns.exposed |= self.deep_basis(value)

    def note(self, move: Move, name: str = "") -> Step:
        return Step(self.routine, self.line, move, name)

    def learn(self, clearances: Clearances | None) -> None:
        if clearances is None:
            self.is_dead = True
        elif clearances:
            self.state = replace(self.state, cleared=both(self.state.cleared, clearances))

    def forget_checks(self, taints: Taints, kinds: int) -> None:
        roots = {taint.identity[0] for taint in taints}
        if any(identity[0] in roots for identity in self.state.cleared):
            cleared = {
                each: held & ~kinds if each[0] in roots else held for each, held in self.state.cleared.items()
            }
            self.state = replace(self.state, cleared=cleared)

    def throw(self, value: Value) -> None:
        if taints := self.contents(value):
            self.thrown = join(self.thrown, Value(taints))

    def reach(self, taint: Taint, site: Site) -> None:
        """Tainted data has got to a sink."""
        kind = self.kinds.bits[site.kind]
        source = taint.source
        if not taint.kinds & kind:
            return
        if source is None:
            place = place_of(taint.identity)
            known = self.reaches.get((place, site))
            if known is None or taint.doubt < known.taint.doubt:
                kept = taint.kinds & (kind | self.kinds.grading)
                checked = {
                    each: kinds
                    for each, kinds in self.state.cleared.items()
                    if self.facts.get(each[:1], NOTHING_KNOWN).is_function
                }
                self.reaches[place, site] = Reach(taint.named(place).keeping(kept), site, checked)
            elif known.checked:
                self.reaches[place, site] = replace(known, checked=either(known.checked, self.state.cleared))
        elif (not site.origins or source.origin in site.origins) and not (
            source.needs_open_route and self.endpoint and self.endpoint.has_fixed_route
        ):
            name = " ".join([source.label, *map(str, taint.identity)])
            harmless = self.kinds.by_name[site.kind].harmless_from
            if not (harmless and re.search(harmless, name)):
                self.report(Flow(source, site, self.routine, taint.trail, taint.doubt, taint.kinds, name))

    def report(self, flow: Flow) -> None:
        known = self.flows.get(flow.key)
        if known is None or flow.doubt < known.doubt:
            self.flows[flow.key] = flow

    def type_named(self, written: ir.TypeName | None) -> Type | None:
        if written is None or written.name in self.function.function.type_parameters:
            return None
        return type_named(self.project, self.home, written)

    def typed(self, value: Value, declared: Type | None) -> Value:
        """`value` as held by something that is declared so."""
        known = value.type
        if declared is None or (declared == known and not (declared.is_safe and value.taints)):
            return value
        is_enforced = self.semantics.has_static_types
        if declared.is_safe:
            if value.taints and (not is_enforced or known == self.library.character_code):
                return value
            text = value.text if value.is_safe else OPAQUE
            taints = only(value.taints, self.kinds.any_type)
            return Value(taints, value.constants, text, declared, (), (), (), value.truth, value.basis)
        if known is not None and not declared.is_text and _says_more(known, declared):
            return value
        if declared.is_text and is_enforced:
            constants = () if value.is_safe and value.constants is None else value.constants
            inputs = tuple([path for path in value.objects if type(path[0]) is str and not self.fields(path)])
            taints = value.taints if inputs == value.objects else self.contents(value)
            return Value(taints, constants, value.text, declared, inputs, (), (), value.truth, value.basis)
        return replace(value, type=declared, referents=() if value.is_library else value.referents)


def _says_more(known: Type, declared: Type) -> bool:
    if declared.declared:
        return bool(known.declared)
    return known.is_known or known.simple_name[:1] == "<" or (known.is_class and not declared.arguments)
