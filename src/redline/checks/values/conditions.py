"""Tests that can come out only one way, where that kills a branch or defeats a guard."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.blocks import block_around
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null
from redline.checks.values.idle_loops import empty_loops, never_changes
from redline.checks.values.idle_tests import idle_tests
from redline.checks.values.outcomes import COMPARISONS, Decided, decide
from redline.checks.values.reporting import does_work, ends_in_jump, fault, note, shown
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, is_same_code, spelling, walk

_LOGIC = ("&&", "||", "!")


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    for holder, test in _conditions(scope):
        flow = values.flow(scope)
        atoms = list(_atoms(test))
        decided = {
            atom: found
            for atom in atoms
            if (found := decide(values, flow, atom, atom is not atoms[-1] or holder is not None))
        }
        whole = _truth(flow, test, decided) if decided else None
        culprit = next(
            (each for each in decided.values() if _is_harmful(flow, each, holder, atoms, whole)), None
        )
        if culprit:
            notes = (
                [note(scope, culprit.by, "decided_here")]
                if culprit.by and culprit.by.line != culprit.atom.line
                else []
            )
            outcome = Message.of("always" if _as_written(scope, culprit) else "never")
            hit = fault(scope, culprit.atom, culprit.reason, *notes, outcome=outcome, value=culprit.subject)
            yield replace(hit, severity="info") if _repeats_branch(scope, holder) else hit
        elif type(holder) is ir.If:
            yield from _consumed_members(flow, holder, atoms)
            yield from _inverted_default(flow, holder)
        elif type(holder) is ir.While and never_changes(flow, holder):
            yield fault(scope, holder, "endless")
    yield from empty_loops(values, scope)
    if scope.semantics.has_overloads:
        yield from idle_tests(scope)


def _inverted_default(flow: Flow, branch: ir.If) -> Iterator[Hit]:
    """A value gets its default only if it already has one."""
    match branch:
        case ir.If(
            test=ir.Operation(operator="!=", operands=(tested, ir.Constant(value=None | ""))),
            then=(ir.Evaluate(value=ir.Assign(target=target, value=value)),),
            otherwise=(),
        ) if spelling(target) == spelling(tested) and spelling(tested) not in map(spelling, walk(value)):
            if type(value) is ir.New or (
                type(value) is ir.Call and is_named("gives_default", called_name(value))
            ):
                yield fault(flow.scope, branch, "inverted", value=shown(tested))


def _as_written(scope: Scope, decided: Decided) -> bool:
    return decided.outcome != (getattr(scope.parents.get(decided.atom), "operator", "") == "!")


def _conditions(scope: Scope) -> Iterator[tuple[ir.Node | None, ir.Expression]]:
    """Each whole condition, with the statement or choice that it steers."""
    holders: list[ir.If | ir.While | ir.Conditional] = [
        *scope.nodes(ir.If),
        *scope.nodes(ir.While),
        *scope.nodes(ir.Conditional),
    ]
    yield from ((each, each.test) for each in holders)
    tests = {each.test for each in holders}
    for operation in scope.nodes(ir.Operation):
        is_whole = (
            operation not in tests and getattr(scope.parents.get(operation), "operator", "") not in _LOGIC
        )
        if is_whole and operation.operator in ("&&", "||", *COMPARISONS):
            yield None, operation
    for call in scope.nodes(ir.Call):
        if is_named("equals", called_name(call)) and isinstance(
            scope.parents.get(call), ir.Jump | ir.Declare
        ):
            yield None, call


def _atoms(test: ir.Expression) -> Iterator[ir.Expression]:
    if type(test) is ir.Operation and test.operator in _LOGIC:
        for operand in test.operands:
            yield from _atoms(operand)
    else:
        yield test


def _truth(flow: Flow, test: ir.Expression, decided: dict[ir.Expression, Decided]) -> bool | None:
    if not (type(test) is ir.Operation and test.operator in _LOGIC):
        return decided[test].outcome if test in decided else None
    parts = [_truth(flow, each, decided) for each in test.operands]
    if test.operator == "!":
        return None if not parts or parts[0] is None else not parts[0]
    deciding = test.operator == "||"
    return deciding if deciding in parts else None if None in parts else not deciding


def _is_harmful(
    flow: Flow, decided: Decided, holder: ir.Node | None, atoms: list[ir.Expression], whole: bool | None
) -> bool:
    scope, by = flow.scope, decided.by
    if decided.reason in (
        "literal",
        "function",
        "fresh",
        "filtered",
        "letter_case",
        "subtype",
        "setting",
        "no_text",
    ):
        return True
    if decided.reason == "length":
        # `size() < 0` beside other tests was meant to catch the empty case, too.
        return True
    if by in atoms:
        return whole is not None or _kills_sibling(scope, decided)
    if whole is None or holder is None:
        return False
    if type(holder) is ir.Conditional:
        around = (each for each, _ in scope.ancestors(holder) if type(each) is ir.Conditional)
        is_chain = by is not None and any(by in walk(each.test) for each in around)
        if decided.reason == "never_null":
            return does_work((ir.Jump(0, "return", holder.otherwise if whole else holder.then),))
        return is_chain and not _is_null_test(flow, decided) and not whole
    if type(holder) is not ir.If:
        return False
    if _is_assertion(holder):
        return False
    block = block_around(scope, holder)
    position = block.index(holder) if holder in block else 0
    live, dead = (holder.then, holder.otherwise) if whole else (holder.otherwise, holder.then)
    if whole and not dead and ends_in_jump(live):
        dead = block[position + 1 :]
    if decided.reason == "never_null":
        return _expects_nothing_found(dead, decided.atom) or (bool(whole) and _is_refusal(live))
    if decided.reason == "assigned":
        return _is_forgotten(flow, decided, dead)
    if does_work(dead):
        return True
    if not whole and by is not None and _is_in_chain(scope, by, holder):
        return True
    return (
        bool(dead)
        and not whole
        and position > 0
        and _guards_wrong_value(flow, block[position - 1], atoms, block[position + 1 :])
    )


def _expects_nothing_found(dead: ir.Block, test: ir.Expression) -> bool:
    """A branch that only puts an empty value in the place of null is harmless."""
    tested = set(map(spelling, walk(test)))
    made = [getattr(each, "value", None) for each in dead]
    if all(type(each) is ir.Assign and spelling(each.target) in tested for each in made):
        return False
    return _is_refusal(dead) or does_work(dead)


def _is_refusal(block: ir.Block) -> bool:
    return any(
        getattr(each, "kind", "") == "throw" or is_call_of("makes_failure", getattr(each, "value", None))
        for each in block
    )


def _is_assertion(branch: ir.If) -> bool:
    return len(branch.then) == 1 and type(branch.then[0]) is ir.Jump and not branch.then[0].end


def _is_null_test(flow: Flow, decided: Decided) -> bool:
    """It only repeats that a value is there."""
    return any(claim.fact.is_null is False for claim in flow.claims.of(decided.atom, decided.outcome))


def _kills_sibling(scope: Scope, decided: Decided) -> bool:
    """It makes the `&&` around it false, or the `||` true."""
    parent = scope.parents.get(decided.atom)
    parent = scope.parents.get(parent) if parent and getattr(parent, "operator", "") == "!" else parent
    return getattr(parent, "operator", "") == ("||" if _as_written(scope, decided) else "&&")


def _is_forgotten(flow: Flow, decided: Decided, dead: ir.Block) -> bool:
    """A variable that keeps its first null, though a branch waits for another value."""
    by = decided.by
    value = by.value if isinstance(by, ir.Declare | ir.Assign) else None
    return (
        type(by) is ir.Declare
        and (is_null(value) or _is_idle_flag(flow.scope, by))
        and by.keyword != "const"
        and bool(dead)
        and not flow.scope.lambda_around(decided.atom)
    )


def _is_idle_flag(scope: Scope, flag: ir.Declare) -> bool:
    """It starts as false before a loop, which was meant to set it."""
    mentions = scope.mentions(flag)
    return (
        spelling(flag.value) == "False"
        and len(scope.values_of(flag)) == 1
        and bool(mentions)
        and any(flag.end < each.start < each.end < mentions[0].start for each in scope.nodes(ir.ForEach))
    )


def _repeats_branch(scope: Scope, branch: ir.Node | None) -> bool:
    """A whole `else if` that stands twice loses nothing."""
    return type(branch) is ir.If and any(
        is_same_code((each.test, each.then), (branch.test, branch.then))
        for each, _ in scope.ancestors(branch)
        if type(each) is ir.If
    )


def _is_in_chain(scope: Scope, earlier: ir.Node, branch: ir.If) -> bool:
    """Whether `earlier` is a test of an `if` to which `branch` is an `else if`."""
    holder = next((each for each, _ in scope.ancestors(earlier) if type(each) is ir.If), None)
    while (parent := scope.parents.get(branch)) and type(parent) is ir.If and parent.otherwise == (branch,):
        if parent is holder:
            return True
        branch = parent
    return False


def _guards_wrong_value(flow: Flow, previous: ir.Node, atoms: list[ir.Expression], rest: ir.Block) -> bool:
    """The guard follows a fresh result, which it does not test and nothing else does."""
    made = previous.value if type(previous) is ir.Evaluate else previous
    if not isinstance(made, ir.Declare | ir.Assign) or not any(
        type(each) is ir.Call for each in walk(made.value)
    ):
        return False
    term = flow.terms.variable(made) if type(made) is ir.Declare else flow.terms.of(made)
    is_tested = any(term in flow.terms.parts[each] for each, tests in flow.tests.items() if tests)
    return term is not None and not is_tested and len(atoms) == 1


def _consumed_members(flow: Flow, branch: ir.If, atoms: list[ir.Expression]) -> Iterator[Hit]:
    """An alternative of an `else if` that an earlier branch has taken."""
    scope = flow.scope
    if type(scope.parents.get(branch)) is not ir.If or any(
        getattr(each, "operator", "") in ("&&", "!") for each in walk(branch.test)
    ):
        return
    for atom in atoms:
        for claim in flow.claims.of(atom, True):
            for test, earlier in flow.tests.get(claim.term, {}).items() if claim.fact.one_of else ():
                state = flow.at_test(atom)
                known = state.facts.get(claim.term) if state else None
                taken = (
                    (claim.fact.one_of or frozenset()) & (earlier.fact.one_of or frozenset()) & known.excluded
                    if known
                    else None
                )
                if taken and _is_in_chain(scope, test, branch):
                    member = next(
                        (
                            each
                            for each in walk(atom)
                            if isinstance(each, ir.Expression) and flow.terms.constant(each) in taken
                        ),
                        atom,
                    )
                    yield fault(
                        scope, member, "consumed", note(scope, test, "decided_here"), value=shown(member)
                    )
                    return
