"""A guard that is the wrong way round."""

import re
from collections.abc import Iterator

from redline.analysis.naming import named, words_of
from redline.analysis.values.library import is_call_of
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.questions import Question, is_only_tested, question_of
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk
from redline.regexes import lazy_regex

_OUTCOMES = ("fail", "failed", "error", "success", "ok")
_KEEPS = lazy_regex(
    r"set[A-Z]\w*|eq|like\w*|in|[gl][et]|and[A-Z]\w+|addAll|putAll|(insert|save|delete|update)\w*"
)
_REPORTS = lazy_regex(r"(?i)null|empty|blank|miss|remove|error|fail|warn|log|assert")
_FILLS = lazy_regex(r"(?i)_?(init|(re)?load|fill|populate|collect|refresh|read|add\w*(To|Default))\w*")
_READS = lazy_regex(r"(get|find|select|query|load|count|exist)\w*")
_LEFT_OVER = lazy_regex(r"(?i)miss|not|no[A-Z]|invalid|error|fail|diff|unknown|absent|lack|illegal")
_ASSERTS = {"isTrue": True, "state": True, "checkArgument": True, "checkState": True, "isFalse": False}


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for branch in code.nodes(ir.If):
            for block, holds in ((branch.then, True), (branch.otherwise, False)):
                if _is_outcome(block):
                    yield from _contradicted(code, branch.test, holds, block)
            yield from _used_when_absent(code, branch)
            yield from _default_when_present(code, branch)
            yield from _refuses_the_last(code, branch)
            yield from _leaves_when_full(code, branch)
        for choice in code.nodes(ir.Conditional):
            yield from _used_when_absent(code, choice)
        for call in code.nodes(ir.Call):
            if len(call.arguments) > 1 and (name := called_name(call)) in _ASSERTS:
                yield from _contradicted(code, call.arguments[0], not _ASSERTS[name], call.arguments[1:])
            elif len(call.arguments) > 1 and name == "isNull" and "Assert" in spelling(call.callee):
                yield from _contradicted(code, call, False, call.arguments[1:])


def _used_when_absent(code: Code, branch: ir.If | ir.Conditional) -> Iterator[Hit]:
    """A value is handed on where it is null or empty, and not where it is there."""
    asked = question_of(code, branch.test)
    if not asked or asked.kind != "present" or not named(asked.subject) or asked.subject is branch.test:
        return
    absent, present = (branch.otherwise, branch.then) if asked.answer else (branch.then, branch.otherwise)
    if not absent or (isinstance(absent, tuple) and _ends(absent)):
        return
    subject, inside = spelling(asked.subject), set(walk(absent))
    mentions = [
        each
        for each in code.nodes(type(asked.subject))
        if each.start > branch.test.end and spelling(each) == subject
    ]
    takers = [_taker(code, each) for each in mentions if each in inside]
    if not any(takers) or _is_supplied(subject, inside) or subject in map(spelling, walk(present)):
        return
    first = absent[0] if isinstance(absent, tuple) else None
    is_kept = isinstance(first, ir.Evaluate) and not present and first.value in takers
    is_kept = is_kept and any(_KEEPS.fullmatch(called_name(each)) for each in takers if each)
    if is_kept or all(each in inside or is_only_tested(code, each) for each in mentions):
        yield code.hit(branch.test.line, "absent", value=subject)


def _taker(code: Code, mention: ir.Expression) -> ir.Call | None:
    """The call that works with a value, unless it only reports, tests or fills it."""
    around = [each for each, _ in code.scope.ancestors(mention)]
    calls = [each for each in around if isinstance(each, ir.Call)]
    if not calls or is_only_tested(code, mention) or mention not in walk(calls[0].arguments):
        return None
    is_reported = any(is_call_of("logs", each) or _REPORTS.search(spelling(each.callee)) for each in calls)
    is_thrown = any(getattr(each, "kind", "") == "throw" for each in around)
    return None if is_reported or is_thrown or _FILLS.fullmatch(called_name(calls[0])) else calls[0]


def _is_supplied(subject: str, nodes: set[ir.Node]) -> bool:
    """Whether the code gives the absent subject a value or an element."""
    setter = subject.removesuffix("()").replace(".get", ".set")
    return any(
        spelling(each.target) == subject
        if isinstance(each, ir.Assign)
        else spelling(each.callee) == setter or spelling(receiver_of(each)) == subject
        for each in nodes
        if isinstance(each, ir.Assign | ir.Call)
    )


def _default_when_present(code: Code, branch: ir.If) -> Iterator[Hit]:
    match branch.then, branch.otherwise:
        case (ir.Evaluate(value=ir.Assign(target=ir.Name() as target, value=value)),), ():
            asked, shown = question_of(code, branch.test), spelling(value)
        case _:
            return
    if not (asked and asked.kind == "present" and asked.answer and spelling(asked.subject) == target.name):
        return
    is_default = (isinstance(value, ir.Constant) and value.value) or "DEFAULT" in shown
    is_given = code.scope.local(target) in code.function.parameters and asked.subject is not branch.test
    if is_default and is_given and target.name not in map(spelling, walk(value)) and "*" not in shown:
        yield code.hit(branch.line, "default", value=target.name)


def _leaves_when_full(code: Code, branch: ir.If) -> Iterator[Hit]:
    """It gives up when a value is there, and hands the value on when it is null or empty."""
    asked = question_of(code, branch.test) if _ends(branch.then) and not branch.otherwise else None
    local = code.scope.local(asked.subject) if asked and isinstance(asked.subject, ir.Name) else None
    if not (asked and asked.kind == "present" and asked.answer and local):
        return
    around = code.scope.parents.get(branch)
    later = [
        each
        for each in code.scope.mentions(local)
        if branch.end < each.start and (around is None or each.start < around.end)
    ]
    uses = [code.scope.parents.get(each) for each in later]
    if not uses or any(
        isinstance(each, ir.Assign) or re.match("add|put", getattr(each, "name", "")) for each in uses
    ):
        return
    # Where the test is the language's own, `constant-condition` reports a loop over the value.
    is_walked = isinstance(uses[0], ir.ForEach) and re.search(r"Empty\(\w", code.text(branch.test))
    is_passed = (
        isinstance(uses[0], ir.Call)
        and not is_call_of("logs", uses[0])
        and not is_only_tested(code, later[0])
    )
    # A branch that works with the value leaves the other case to code that may well pass it on.
    is_worked_on = any(
        isinstance(each, ir.Call) and local.name in map(spelling, walk(each)) for each in walk(branch.then)
    )
    if (is_walked or is_passed) and not is_worked_on:
        yield code.hit(branch.line, "absent", value=local.name)


def _ends(block: ir.Block) -> bool:
    return bool(block) and (
        isinstance(block[-1], ir.Jump) or "fail" in spelling(getattr(block[-1], "value", None))
    )


def _refuses_the_last(code: Code, branch: ir.If) -> Iterator[Hit]:
    """`wanted >= stock` fails for a stock that is just enough."""
    match branch.test, branch.then:
        case ir.Operation(operator=">=" | "<="), (*_, ir.Jump(kind="throw")):
            asked = question_of(code, branch.test)
            if (
                asked
                and asked.kind == "enough"
                and not asked.answer
                and re.search("(?i)(stock|balance)\\W*$", spelling(asked.subject))
            ):
                yield code.hit(branch.line, "boundary", value=spelling(asked.subject))


def _is_outcome(block: ir.Block) -> bool:
    is_straight = 0 < len(block) < 4 and all(isinstance(each, ir.Evaluate | ir.Jump) for each in block)
    return is_straight and (_ends(block) or any(map(_text_of, calls_in(block))))


def _contradicted(
    code: Code, test: ir.Expression, holds: bool, failure: tuple[ir.Node, ...]
) -> Iterator[Hit]:
    """A failure whose words give the opposite answer to that of the test before it."""
    texts = [text for each in walk(failure) if (text := _text_of(each))]
    # `x != null && ...` only makes the rest safe to ask.
    while texts and isinstance(test, ir.Operation) and test.operator == ("&&" if holds else "||"):
        if not all(
            isinstance(each, ir.Operation) and " null" in code.text(each) for each in test.operands[:-1]
        ):
            return
        test = test.operands[-1]
    if not texts or (asked := question_of(code, test)) is None:
        return
    asked = asked if holds else asked.flipped()
    said = [
        " ".join(words_of(each)) if each.isidentifier() and each.isascii() else each.lower() for each in texts
    ]
    opposite, same = asked.wordings()
    if asked.kind == "written" and asked.answer and getattr(failure[-1], "kind", "") == "throw":
        opposite = "."
    if not opposite or (same and any(re.search(same, each) for each in said)):
        return
    wrong = next((text for text, words in zip(texts, said, strict=True) if re.search(opposite, words)), None)
    if wrong and (asked.kind != "present" or _is_sought(code, asked)):
        yield code.hit(test.line, text=wrong[:60])


def _text_of(node: ir.Node) -> str:
    if isinstance(node, ir.Call):
        is_result = (
            spelling(receiver_of(node)).endswith(("…", "Result", "R", "Response")) and len(node.arguments) < 2
        )
        is_plain = (
            is_result and called_name(node) in _OUTCOMES and not any(map(_text_of, walk(node.arguments)))
        )
        return called_name(node) if is_plain else ""
    if isinstance(node, ir.Constant):
        return node.value if isinstance(node.value, str) else ""
    return node.name if isinstance(node, ir.Name | ir.Member) and node.name.isupper() else ""


def _is_sought(code: Code, asked: Question) -> bool:
    """Whether the subject is the thing that the failure speaks of, and not a list of what is wrong."""
    source = code.scope.only_value(asked.subject)
    if _LEFT_OVER.search(spelling(asked.subject)):
        return False
    if not isinstance(source, ir.Call) or code.scope.accessed_property(source):
        # Without an id, any row that is found is a duplicate, so a value that is absent shows nothing.
        is_given = isinstance(source, ir.Name) and code.scope.local(source) in code.function.parameters
        return asked.answer and (is_given or isinstance(source, ir.Call))
    return _READS.fullmatch(called_name(source)) is not None or "xist" in called_name(source)
