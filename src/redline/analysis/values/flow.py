"""The values of one function, step by step. No call is resolved here, unless it may end a doubtful path."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from math import inf

from msgspec.structs import replace

from redline.analysis.exits import Exits, is_named_like_exit
from redline.analysis.values.changes import disturbed, missing_keys, without
from redline.analysis.values.claims import NOT_EMPTY, Claim, Claims
from redline.analysis.values.cues import Cues
from redline.analysis.values.facts import ANY, NOT_NULL, NULL, START, Doubt, Fact, State, join, meet, narrowed
from redline.analysis.values.library import is_call_of, is_named, is_presence_test, short_name
from redline.analysis.values.terms import Terms, is_chained, is_null, is_optional, measured, number_of
from redline.program import ir
from redline.program.control_flow import Acquire, Caught, Next, Step, Takes, Test
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.solver import Analysis, solve
from redline.program.walking import TESTS, called_name, receiver_of, spelling

_PAUSES = frozenset({"await", "yield", "receive", "send", "select", "delete"})
_MADE = frozenset({ir.New, ir.Items, ir.Record, ir.Lambda})
_LENGTH = Fact(low=0)


class Flow(Analysis[State]):
    def __init__(self, scope: Scope, exits: Exits) -> None:
        self.scope = scope
        self.terms = Terms(scope)
        self.claims = Claims(self.terms)
        self.tests: dict[str, dict[Test, Claim]] = defaultdict(dict)
        """For each term, the tests that say something of it; with a doubt, if an outcome raises one."""
        self.uses: dict[ir.Node, ir.Expression] = {}
        """Each step that fails for null, with the value that it needs."""
        self._exits = exits
        self._before: dict[object, list[State]] = defaultdict(list)
        self._tested: dict[Test, list[State]] = defaultdict(list)
        self._cues = Cues(self.terms)
        solve(scope.graph(), self, self._declared(scope.function.function.parameters, START))
        for inner in scope.nodes(ir.Lambda):
            if inner.name != ir.INLINE_BLOCK:
                solve(scope.graph(inner), self, self._entering(inner))

    def before(self, step: ir.Node) -> State | None:
        """None where it cannot be reached."""
        states = self._before.get(step)
        return reduce(join, states) if states else None

    def at_test(self, test: Test) -> State | None:
        states = self._tested.get(test)
        return reduce(join, states) if states else self.before(test)

    def fact(self, value: ir.Expression, state: State) -> Fact:
        """What is known of a value that has just been computed."""
        while type(value) is ir.Cast or (type(value) is ir.Operation and value.operator == "await"):
            if type(value) is ir.Cast and self.scope.semantics.calls_convert:
                return ANY
            value = (
                value.value if isinstance(value, ir.Cast) else (*value.operands, ir.Operation(0, "?", ()))[0]
            )
        if type(value) is ir.Constant:
            if value.value is None:
                return NULL
            number, constant = number_of(value), frozenset(filter(None, [self.terms.constant(value)]))
            low, high = (-inf, inf) if number is None else (number, number)
            return Fact(False, bool(value.value), constant, low=low, high=high)
        if type(value) in _MADE:
            return NOT_NULL
        if type(value) is ir.Operation and value.operator in TESTS:
            return Fact(False, self.outcome(value, state))
        # Only a test or an assertion tells anything of a call.
        is_open = bool(state.facts) and (type(value) is not ir.Call or bool(self.tests))
        known = state.facts.get(self.terms.of(value) or "") if is_open else None
        if (
            type(value) is ir.Call
            or measured(value)
            or (type(value) is ir.Operation and value.operator == "result")
        ):
            return replace(known, origin=value, is_stale=True) if known else Fact(origin=value)
        return known or ANY

    def outcome(self, test: Test, state: State) -> bool | None:
        """How a single test comes out, if only one way is possible."""
        return next((not each for each in (True, False) if self.conflict(test, each, state)), None)

    def conflict(self, test: Test, outcome: bool, state: State) -> tuple[Claim, Fact] | None:
        """What rules an outcome out."""
        for claim in self.claims.of(test, outcome):
            if claim.is_sure and not claim.fact.is_stale:
                known = state.facts.get(claim.term)
                if claim.fact.high < 0 and claim.term.startswith("len(") and " - " not in claim.term:
                    return claim, _LENGTH
                if known and not known.is_stale and meet(known, claim.fact) is None:
                    return claim, known
        return None

    def join(self, known: State, other: State) -> State:
        return join(known, other)

    def raised(self, step: Step, before: State, after: State | None) -> State | None:
        return after or before

    def assume(self, test: Test, outcome: bool, state: State) -> State | None:
        if type(test) is ir.Constant:
            return state if bool(test.value) == outcome else None
        if outcome:
            self._tested[test].append(state)
        return self._claimed(self._noted(test, outcome), test, state)

    def _noted(self, test: Test, outcome: bool) -> list[Claim]:
        claims = self.claims.of(test, outcome)
        for claim in claims:
            if (claim.cause and not _is_implied(test)) or test not in self.tests[claim.term]:
                self.tests[claim.term][test] = claim
        return claims

    def _claimed(self, claims: Iterable[Claim], test: ir.Node, state: State) -> State | None:
        for claim in claims:
            term, fact = claim.term, claim.fact
            is_open = state.facts.get(term, ANY).is_null is None and term not in self.terms.shared
            if claim.is_sure:
                if (narrower := narrowed(state, term, fact)) is None:
                    return None
                state = narrower
            known = state.facts.get(term, ANY)
            is_new = (
                not _is_implied(test)
                and term not in self.terms.volatile
                and (claim.is_sure or term not in state.doubts)
            )
            is_new = is_new and (claim.cause != "falsy" or term in self._cues.owners)
            if claim.cause and is_new and (value := meet(known, fact)):
                state = State(state.facts, state.doubts | {term: Doubt(claim.cause, test, {term: value})})
            if (
                is_open
                and fact.is_null is False
                and type(known.origin) is ir.Operation
                and self.is_error(known.origin)
            ):
                state = self._failed(known.origin, test, state)
        return state

    def is_error(self, result: ir.Operation) -> bool:
        """Whether it is one of several results, and is kept under an error's name."""
        holder = self.scope.parents.get(result)
        name = holder.name if type(holder) is ir.Declare else spelling(getattr(holder, "target", None))
        return "err" in name.lower()

    def _failed(self, error: ir.Operation, test: ir.Node, state: State) -> State:
        """The results that came with an error may be null."""
        results = self.terms.of(error.operands[0])
        doubts = {
            term: Doubt("failed", test, {term: NULL})
            for term, fact in state.facts.items()
            if type(fact.origin) is ir.Operation and fact.origin is not error and fact.is_null is None
            if self.terms.of(fact.origin.operands[0]) == results
        }
        return State(state.facts, state.doubts | doubts)

    def transfer(self, step: Step, state: State) -> State | None:
        if type(step) is ir.Constant:
            return state
        self._before[step].append(state)
        if type(step) is ir.Name:
            return state
        if type(step) is ir.Call:
            return self._call(step, state)
        if type(step) is ir.Member or type(step) is ir.Subscript:
            return self._use(step, step, state)
        if type(step) is ir.Declare:
            return self._assign(self.terms.variable(step), step.value, step, state)
        if type(step) is ir.Assign:
            return self._store(step, state)
        if type(step) is Takes:
            return self._assign(self.terms.of(step.choice), step.option, step.choice, state)
        if type(step) is Next:
            return self._counted(
                step.loop, without(self.terms, self.terms.variable(step.loop.variable), state)
            )
        if type(step) is Caught:
            return without(self.terms, self.terms.variable(step.catch.variable), state)
        if type(step) is Acquire:
            return disturbed(
                self.terms, without(self.terms, self.terms.variable(step.resource), state), self.terms.shared
            )
        if type(step) is ir.New:
            return disturbed(self.terms, state, map(self.terms.of, step.arguments))
        if type(step) is ir.Operation and step.operator in ("==", "!=") and any(map(is_null, step.operands)):
            self._noted(step, step.operator == "==")
        if type(step) is ir.Operation and step.operator in _PAUSES:
            return disturbed(self.terms, state, self.terms.parts)
        if type(step) is ir.Operation and step.operator == "address" and step.operands:
            return without(self.terms, self.terms.of(step.operands[0]), state)
        if type(step) is ir.Operation and step.operator == "dereference" and step.operands:
            self.uses[step] = step.operands[0]
        return state

    def _counted(self, loop: ir.ForEach, state: State) -> State:
        """The variable of `range(len(a))` stays below that length."""
        source = loop.iterable
        if (
            type(source) is not ir.Call
            or spelling(source.callee) != "range"
            or len(source.arguments) not in (1, 2)
        ):
            return state
        limit, added = self.terms.linear(source.arguments[-1])
        if not limit:
            return state
        term, sign = self.terms.difference(self.terms.variable(loop.variable), limit)
        low, high = (-inf, added - 1) if sign > 0 else (1 - added, inf)
        return State(state.facts | {term: Fact(low=low, high=high, by=source, is_stale=True)}, state.doubts)

    def _use(self, step: ir.Node, access: ir.Member | ir.Subscript, state: State) -> State:
        owner = access.owner
        if access.access == "?" or (type(access) is ir.Subscript and self.scope.semantics.has_pointers):
            return state
        if type(owner) is ir.Name and (owner.name == "this" or owner.name[0].isupper()):
            return state
        self.uses[step] = owner
        is_tested = bool(self._cues.null_tested) and spelling(owner) in self._cues.null_tested
        term = self.terms.of(owner) if is_tested or state.doubts or type(owner) is not ir.Call else None
        known = state.facts.get(term or "", ANY)
        if term is None or known.is_null is False or not (is_tested or known.origin or term in state.doubts):
            return state
        # It decides no test: one that follows shows that the use was rash, not that the test is idle.
        return narrowed(state, term, Fact(False, by=step, is_stale=True)) or state

    def _call(self, call: ir.Call, state: State) -> State | None:
        callee = call.callee
        if type(callee) is ir.Member or type(callee) is ir.Subscript:
            state = self._use(call, callee, state)
        name, receiver = called_name(call), receiver_of(call)
        if (
            receiver
            and not call.arguments
            and is_named("unwraps", name)
            and (term := self.terms.of(receiver))
        ):
            return narrowed(state, self.terms.length(term), replace(NOT_EMPTY, is_stale=True))
        written = short_name(callee)
        is_assertion = bool(call.arguments) and is_named("asserts", written)
        if is_named("pure", name) and not is_assertion:
            if is_presence_test(name):
                self._noted(call, True)
            return state
        may_end = call in self._cues.last_calls and (state.doubts or is_named_like_exit(call))
        if may_end and self._exits.never_returns(self.scope, call):
            return None
        if is_named("logs", written):
            return state
        given = (*call.arguments, *[each.value for each in call.keywords])
        if state.doubts:
            is_own = receiver is None or spelling(receiver) in ("this", "super", "self", "super()")
            touched = [self.terms.of(each) for each in (receiver, *given) if each]
            state = disturbed(self.terms, state, [*touched, *self.terms.shared] if is_own else touched)
        else:
            state = disturbed(self.terms, state, ())
        for asserted in given[:2] if is_assertion else ():
            state = self._asserted(asserted, is_named("denies", name), state)
        return state

    def _asserted(self, value: ir.Expression, is_denied: bool, state: State) -> State:
        claims = [each for each in self.claims.of(value, not is_denied) if each.is_sure]
        if not is_denied and (term := self.terms.of(value)):
            claims = [*claims, Claim(term, NOT_NULL), Claim(self.terms.length(term), NOT_EMPTY)]
        for claim in claims:
            self.tests[claim.term].setdefault(value, claim)
            state = narrowed(state, claim.term, replace(claim.fact, is_stale=True)) or state
        return state

    def _store(self, assign: ir.Assign, state: State) -> State:
        target, terms = assign.target, self.terms
        if type(target) is not ir.Member and type(target) is not ir.Subscript:
            return self._assign(terms.of(target), assign.value, assign, state)
        state = self._use(assign, target, state)
        holder = terms.of(target.owner)
        state = disturbed(
            self.terms, state, [holder and terms.length(holder)] if type(target) is ir.Subscript else ()
        )
        if type(target) is ir.Subscript and holder and (key := terms.of(target.key)):
            # A key that is no literal may be any of those in doubt.
            state = (
                state
                if type(target.key) is ir.Constant
                else disturbed(self.terms, state, terms.parts[holder])
            )
            state = without(self.terms, terms.membership(key, holder), state)
            state = State(
                state.facts | {terms.membership(key, holder): Fact(truth=True, is_stale=True)}, state.doubts
            )
        return self._assign(terms.of(target), assign.value, assign, state)

    def _assign(self, term: str | None, value: ir.Expression | None, node: ir.Node, state: State) -> State:
        if term is None or value is None:
            return without(self.terms, term, state)
        fact = self.fact(value, state)
        if type(node) is ir.Assign and node.operator:
            counted, step = self.terms.linear(value)
            if counted == term and step > 0 and (old := state.facts.get(term)):
                fact = Fact(False, low=old.low + step, by=node, is_stale=old.is_stale)
        source = (
            self.terms.of(value)
            if state.doubts or (state.facts and type(value) in (ir.Name, ir.Call))
            else None
        )
        length = state.facts.get(f"len({source})")
        if type(value) is ir.Call and called_name(value) == "of" and is_call_of("makes_present", value):
            length = NOT_EMPTY
        old_doubts, state = state.doubts, without(self.terms, term, state)
        if length:
            state = State(
                state.facts | {self.terms.length(term): replace(length, is_stale=True)}, state.doubts
            )
        doubts = state.doubts
        for name, doubt in old_doubts.items() if source else ():
            if source in doubt.when and (name == source or name in doubts):
                kept = doubts.get(name, doubt)
                copy = replace(kept, when=kept.when | {term: doubt.when[source]})
                doubts = doubts | {
                    each: copy
                    for each in (name, term if name == source else name)
                    if each in doubts or each == term
                }
        is_own = (
            term not in self.terms.shared or self.scope.semantics.has_implicit_this
        ) and term not in self.terms.volatile
        if (fact is NULL and is_own) or (fact.high == 0 == fact.low and term in self._cues.divisors):
            doubts = doubts | {term: Doubt("assigned", node, {term: fact})}
        if (
            fact.is_null is None
            and type(node) is ir.Declare
            and is_chained(value)
            and term in self.terms.stable
        ):
            doubts = doubts | {term: Doubt("chained", node, {term: NULL}, False)}
        if type(value) is ir.Record and self.scope.semantics.missing_keys_throw:
            doubts = doubts | missing_keys(self.terms, term, value, node)
        if fact is ANY:
            return State(state.facts, doubts)
        is_stale = fact.is_stale or term in self.terms.volatile or term in self.terms.shared
        return State(state.facts | {term: replace(fact, by=node, is_stale=is_stale)}, doubts)

    def _declared(self, parameters: Iterable[Variable], state: State) -> State:
        """With a doubt for each parameter that is declared to be optional."""
        optional = {
            self.terms.variable(each): ir.Name(each.line, each.name)
            for each in parameters
            if is_optional(each)
        }
        return State(
            state.facts,
            {term: Doubt("declared", name, {term: NULL}, False) for term, name in optional.items()},
        )

    def _entering(self, inner: ir.Lambda) -> State:
        """A lambda may run at any later time."""
        state = disturbed(self.terms, self.before(inner) or START, self.terms.parts)
        if inner.name != ir.COMPREHENSION:
            changing = self.terms.reassigned
            facts = {
                key: replace(fact, is_stale=True) if key in changing else fact
                for key, fact in state.facts.items()
            }
            state = State(
                facts,
                {
                    key: doubt
                    for key, doubt in state.doubts.items()
                    if doubt.is_certain and key not in changing
                },
            )
        for parameter in inner.parameters:
            state = without(self.terms, self.terms.variable(parameter), state)
        return state


def _is_implied(test: ir.Node) -> bool:
    """What `??` tests is no sign that anybody expects a null further on."""
    return not test.end and type(test) is ir.Operation and test.operator == "!="
