"""What the checks of values share in wording a fault and in judging its surroundings."""

from collections.abc import Iterator

from redline.analysis.values.facts import Doubt
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named, is_presence_test
from redline.analysis.values.results import Values
from redline.findings import Hit, Message, Note, Value
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, receiver_of, spelling, walk

_LONGEST_QUOTE = 70


def shown(node: ir.Node | None) -> str:
    """A value as a message names it."""
    text = spelling(node.target if type(node) is ir.Assign else node)
    if type(node) is ir.Operation and node.operator == "await":
        return shown(node.operands[0])
    if type(node) is ir.Call and (len(text) > _LONGEST_QUOTE or "…" in text):
        return f"{called_name(node)}(…)"
    return "null" if text == "None" else text.replace("orElse(None)", "orElse(null)")


def fault(
    scope: Scope,
    node: ir.Node,
    name: str,
    /,
    *notes: Note,
    is_sure: bool = True,
    **values: Value,
) -> Hit:
    """The rule's message `name`; a lead that asks its `question` unless `is_sure`."""
    message = Message.of(name, **values)
    question = None if is_sure else Message.of("question", claim=message)
    return Hit(path=scope.path, line=node.line, message=message, evidence=notes, question=question)


def note(scope: Scope, node: ir.Node, name: str) -> Note:
    return Note(scope.path, node.line, Message.of(name))


def is_caught(scope: Scope, node: ir.Node, *exceptions: str) -> bool:
    """By a handler that names one of these or nothing; with none given, by any."""
    attempts = [each for each, child in scope.ancestors(node) if type(each) is ir.Try and child in each.body]
    caught = [repr(catch.variable.type) for each in attempts for catch in each.catches]
    return any(
        not exceptions or each == "None" or any(name in each for name in exceptions) for each in caught
    )


def later_tests(scope: Scope, start: ir.Node, use: ir.Node) -> list[ir.Expression]:
    """Those that a use lies behind and `start` does not, and that may stand for a test of the value."""
    earlier = {each.test for each in tests_before(scope, start)} | {start}
    tests = [each.test for each in tests_before(scope, use) if each.test not in earlier]
    return [each for each in tests if not isinstance(each, ir.ForEach)]


def calls_before(scope: Scope, node: ir.Node) -> Iterator[ir.Call]:
    return (each for each in scope.nodes(ir.Call) if 0 < each.end <= node.start or each.line < node.line)


def may_be_checked(values: Values, flow: Flow, value: ir.Expression, use: ir.Node) -> bool:
    """Whether the value went to a helper that may have checked it, or through `?.`, on the way to a use."""
    scope, written = flow.scope, spelling(value)
    for parent, child in scope.ancestors(use):
        if type(parent) is ir.Call and child is not parent.callee and _skips_for(parent, written):
            return True
    tests = {each.test for each in tests_before(scope, use)}
    for call in calls_before(scope, value):
        given = [spelling(each) for each in (*call.arguments, *[keyword.value for keyword in call.keywords])]
        is_given = any(written == each or written.startswith(f"{each}.") for each in given)
        receiver = receiver_of(call)
        if (
            call in tests
            and receiver
            and written.startswith(f"{spelling(receiver)}.")
            and not _is_known(call)
        ):
            return True
        if is_given and not _is_known(call) and not is_call_of("logs", call):
            is_demanded = getattr(scope.parents.get(call), "name", "") == "orElseThrow"
            if call in tests or is_demanded or is_call_of("asserts", call):
                return True
            if type(scope.parents.get(call)) is ir.Evaluate and values.is_tested_by(scope, call, written):
                return True
    return False


def may_be_ruled_out(flow: Flow, doubt: Doubt, use: ir.Node) -> bool:
    """Whether a test between the doubt and the use may rule its path out, for a reason that is not known."""
    if doubt.is_certain:
        return False
    tests = later_tests(flow.scope, doubt.node, use)
    return any(each.line >= doubt.node.line for each in tests)


def _is_known(call: ir.Call) -> bool:
    return is_presence_test(called_name(call)) or is_named("length", called_name(call))


def _skips_for(call: ir.Call, written: str) -> bool:
    links = (each for each in walk(call.callee) if type(each) is ir.Member and each.access == "?")
    return any(
        f"{spelling(each.owner)}.".startswith((f"{written}.", f"{written}[", f"{written}(")) for each in links
    )


def does_work(block: ir.Block) -> bool:
    """More than to log, to give up or to say that this cannot happen."""
    for statement in block:
        value = statement.value if isinstance(statement, ir.Evaluate | ir.Jump) else statement
        if type(statement) is ir.Jump and (statement.kind != "return" or value is None or _is_plain(value)):
            continue
        if not (is_call_of("logs", value)):
            return True
    return False


def _is_plain(value: ir.Node) -> bool:
    if type(value) is ir.Items:
        return all(map(_is_plain, value.items)) or spelling(value.items[-1]) == "err"
    if type(value) is ir.Call:
        return called_name(value).startswith(("empty", "Errorf")) or is_call_of("makes_failure", value)
    return type(value) in (ir.Constant, ir.New) or spelling(value) == "err"


def ends_in_jump(block: ir.Block) -> bool:
    return bool(block) and type(block[-1]) is ir.Jump
