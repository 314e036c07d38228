"""A guard that is the wrong way round, or about another value than the code that it guards."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from msgspec import Struct

from redline.analysis.naming import Named, named, words_of
from redline.analysis.sql.tokens import bound_side
from redline.analysis.values.library import is_call_of, is_named
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.data_files import read_beside
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk
from redline.regexes import lazy_regex

_SUPPLY = lazy_regex(r"(?i)stock|balance|remain|available|quota")
_NOW = lazy_regex(r"(?i)new Date\(\)|.*\bnow(\(\))?|.*currentTimeMillis\(\)")
_OUTCOMES = ("fail", "failed", "error", "success", "ok")
_KEEPS = lazy_regex(
    r"set[A-Z]\w*|eq|like\w*|in|[gl][et]|and[A-Z]\w+|addAll|putAll|(insert|save|delete|update)\w*"
)
_ORDERING = {"after": ">", "isAfter": ">", "before": "<", "isBefore": "<"}
_READS = lazy_regex(r"(get|find|select|query|load|count|exist)\w*")
_WRITES = lazy_regex(r"(insert|update|delete|save|remove|switch|create|add)\w*")
_LEFT_OVER = lazy_regex(r"(?i)miss|not|no[A-Z]|invalid|error|fail|diff|unknown|absent|lack|illegal")
_ASSERTS = {"isTrue": True, "state": True, "checkArgument": True, "checkState": True, "isFalse": False}


class _Wording(Struct, frozen=True):
    asked: str = ""
    no: str = ""
    yes: str = ""


@cache
def _wordings() -> dict[str, _Wording]:
    return read_beside(__file__, dict[str, _Wording], "guards.toml")


class Question(Struct, frozen=True):
    """What a test asks of its subject, and the answer for which it holds."""

    kind: str
    answer: bool
    subject: ir.Expression

    def flipped(self) -> "Question":
        return Question(self.kind, not self.answer, self.subject)


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for branch in code.nodes(ir.If):
            for block, holds in ((branch.then, True), (branch.otherwise, False)):
                if _is_outcome(block):
                    yield from _contradicted(code, branch.test, holds, block)
            yield from _against_its_subject(code, branch)
            yield from _refuses_the_last(code, branch)
            yield from _leaves_when_full(code, branch)
        for call in code.nodes(ir.Call):
            if len(call.arguments) > 1 and (name := called_name(call)) in _ASSERTS:
                yield from _contradicted(code, call.arguments[0], not _ASSERTS[name], call.arguments[1:])
            elif len(call.arguments) > 1 and name == "isNull" and "Assert" in spelling(call.callee):
                yield from _contradicted(code, call, False, call.arguments[1:])


def question_of(code: Code, test: ir.Expression) -> Question | None:
    match test:
        case ir.Operation(operator="!", operands=(inner,)):
            asked = question_of(code, inner)
            return asked.flipped() if asked else None
        case ir.Operation(operator="==" | "!=" | ">" | ">=" | "<" | "<=" as sign, operands=(left, right)):
            if isinstance(left, ir.Constant):
                return _compared(code, right, sign.translate(str.maketrans("<>", "><")), left)
            return _compared(code, left, sign, right)
        case ir.Call(arguments=arguments):
            name, subject = called_name(test), arguments[0] if arguments else receiver_of(test) or test
            if any(is_named(each, name) for each in ("is_null", "is_empty", "is_blank")):
                return Question("present", False, subject)
            if any(is_named(each, name) for each in ("is_not_null", "is_not_empty", "is_not_blank")):
                return Question("present", True, subject)
            if name in _ORDERING and len(arguments) == 1 and (owner := receiver_of(test)):
                return _ordered(code, owner, _ORDERING[name], arguments[0])
            if arguments and name in ("equals", "equal", "notEqual", "equalsIgnoreCase"):
                *_, left, right = (receiver_of(test) or test, *arguments)
                return _compared(code, left, "!=" if name == "notEqual" else "==", right)
        case ir.Name(name=name) | ir.Member(name=name):
            pass
        case _:
            return None
    words = " ".join(words_of(name))
    kind = next(
        (kind for kind, each in _wordings().items() if each.asked and re.fullmatch(each.asked, words)), None
    )
    return Question(kind, True, test) if kind and not {"not", "no", "non"} & set(words.split()) else None


def _compared(code: Code, left: ir.Expression, sign: str, right: ir.Expression) -> Question | None:
    if sign not in ("==", "!="):
        if (
            isinstance(left, ir.Call)
            and called_name(left) == "compareTo"
            and spelling(right) == "0"
            and left.arguments
        ):
            return _ordered(code, receiver_of(left) or left, sign, left.arguments[0])
        if not isinstance(right, ir.Constant):
            return _ordered(code, left, sign, right)
    if not isinstance(right, ir.Constant):
        is_fixed = any(re.search(r"\b[A-Z_]{3,}\b", spelling(each)) for each in (left, right))
        return None if is_fixed else Question("equal", sign == "==", left)
    if right.value is None:
        return Question("present", sign == "!=", left)
    answer = {
        (">", 0): True,
        (">=", 1): True,
        ("!=", 0): True,
        ("==", 0): False,
        ("<=", 0): False,
        ("<", 1): False,
        ("<", 0): False,
    }
    source = code.scope.only_value(left)
    if (sign, right.value) not in answer or type(right.value) is not int or not isinstance(source, ir.Call):
        return None
    name, holds = called_name(source), answer[sign, right.value]
    if is_named("length", name):
        return Question("present", holds, receiver_of(source) or source)
    if "count" in name.lower() and not code.scope.accessed_property(source):
        return Question("present", holds, source)
    # A status code is zero for success, and then nobody asks whether it is above zero.
    is_count = sign not in ("==", "!=") or re.search(
        r"(?i)count|rows|mapper|dao", f"{spelling(left)} {spelling(source)}"
    )
    return Question("written", holds, left) if _WRITES.fullmatch(name) and is_count else None


def _ordered(code: Code, left: ir.Expression, sign: str, right: ir.Expression) -> Question | None:
    greater, less = (left, right) if sign[0] == ">" else (right, left)
    for first, second, is_greater in ((greater, less, True), (less, greater, False)):
        name, other = (getattr(named(each), "name", "") for each in (first, second))
        if _SUPPLY.search(name) and other and not _SUPPLY.search(other) and not other.isupper():
            return Question("enough", is_greater, first)
        if (bound_side(name) == "end" or "xpir" in name) and _NOW.fullmatch(code.text(second)):
            return Question("expired", not is_greater, first)
        if (bound_side(name), bound_side(other)) == ("end", "start"):
            return Question("ordered", is_greater, first)
    return None


def _against_its_subject(code: Code, branch: ir.If) -> Iterator[Hit]:
    """A value is stored or searched for only when it is absent, or gets its default only when it is there."""
    first = branch.then[0].value if branch.then and isinstance(branch.then[0], ir.Evaluate) else None
    asked = question_of(code, branch.test) if first and not branch.otherwise else None
    if not asked or asked.kind != "present" or not named(asked.subject) or asked.subject is branch.test:
        return
    subject = spelling(asked.subject)
    if (
        isinstance(first, ir.Call)
        and not asked.answer
        and first.arguments
        and _KEEPS.fullmatch(called_name(first))
    ):
        given = first.arguments[-1]
        parts = (
            given.operands if isinstance(given, ir.Operation) and "ike" in called_name(first) else (given,)
        )
        if (
            subject in map(spelling, parts)
            and not _ends(branch.then)
            and not re.search("(?i)null|empty|blank|miss|remove", spelling(first.callee))
        ):
            yield code.hit(branch.line, "absent", value=subject)
    elif (
        isinstance(first, ir.Assign)
        and asked.answer
        and len(branch.then) == 1
        and spelling(first.target) == subject
    ):
        value = spelling(first.value)
        is_default = (isinstance(first.value, ir.Constant) and first.value.value) or "DEFAULT" in value
        is_given = (
            isinstance(first.target, ir.Name) and code.scope.local(first.target) in code.function.parameters
        )
        if is_default and is_given and subject not in map(spelling, walk(first.value)) and "*" not in value:
            yield code.hit(branch.line, "default", value=subject)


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


def is_only_tested(code: Code, mention: ir.Name) -> bool:
    test = code.scope.parents.get(mention)
    asked = question_of(code, test) if isinstance(test, ir.Operation | ir.Call) else None
    return asked is not None and asked.kind == "present" and asked.subject is mention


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
    wording = _wordings()[asked.kind]
    opposite, same = (wording.no, wording.yes) if asked.answer else (wording.yes, wording.no)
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


def guarded_siblings(code: Code) -> Iterator[Hit]:
    """A test that one value is there, before code that only uses another."""
    guards: list[tuple[ir.Expression, tuple[ir.Node, ...]]] = [
        (each.test, each.then) for each in code.nodes(ir.If) if len(each.then) == 1 and not each.otherwise
    ]
    guards += [(each.test, (each.then, each.otherwise)) for each in code.nodes(ir.Conditional)]
    guards += [
        (each.arguments[0], each.arguments[1:]) for each in code.nodes(ir.Call) if len(each.arguments) == 3
    ]
    for block in code.blocks if code.nodes(ir.If) else ():
        for made, branch in pairwise(block):
            if isinstance(made, ir.Declare) and isinstance(made.value, ir.Call) and isinstance(branch, ir.If):
                yield from _tests_the_old(code, made, branch)
    for test, body in guards:
        if not isinstance(test, ir.Operation | ir.Call) or isinstance(body[0], ir.Jump | ir.If | ir.ForEach):
            continue
        asked = question_of(code, test)
        tested = named(asked.subject) if asked and asked.kind == "present" else None
        if not (asked and tested) or any(spelling(each) == spelling(tested.node) for each in walk(body)):
            continue
        match body:
            case (ir.Evaluate(value=ir.Assign(target=target)),) if not asked.answer:
                others = [target]
            case (ir.Evaluate(),) if not asked.answer:
                continue
            case _:
                others = [each for each in walk(body) if isinstance(each, ir.Name | ir.Call | ir.Member)]
        siblings = {
            spelling(each.node): each
            for each in map(named, others)
            if each and _are_siblings(code, tested, each)
        }
        if len(siblings) == 1:
            ((shown, other),) = siblings.items()
            uses = sum(spelling(each) == spelling(tested.node) for each in code.nodes(type(tested.node)))
            if other.words != ("id",) and (uses == 1 or set(other.words) & set(tested.words) - {"id"}):
                yield code.hit(test.line, "guard", tested=spelling(tested.node), value=shown)


def _tests_the_old(code: Code, made: ir.Declare, branch: ir.If) -> Iterator[Hit]:
    """Right after a value is fetched, an older one of its type is tested in its place."""
    asked = question_of(code, branch.test)
    old = code.scope.local(asked.subject) if asked and isinstance(asked.subject, ir.Name) else None
    if (
        not (asked and asked.kind == "present" and isinstance(old, ir.Declare))
        or old is made
        or old.type is None
        or old.type != made.type
    ):
        return
    tests = [each for each in code.scope.mentions(old) if is_only_tested(code, each)]
    inside = {each.name for each in walk(branch.then) if isinstance(each, ir.Name)}
    is_untested = not any(is_only_tested(code, each) for each in code.scope.mentions(made))
    if (
        is_untested
        and len(tests) > 1
        and tests[0] is not asked.subject
        and len(code.scope.values_of(old)) == 1
        and old.name not in inside
    ):
        yield code.hit(branch.line, "guard", tested=old.name, value=made.name)


def _are_siblings(code: Code, first: Named, second: Named) -> bool:
    """Two properties of one object, or two parameters, of one type."""
    if first.source != second.source or _is_callee(code, second.node):
        return False
    variables = [
        code.scope.local(each.node) if isinstance(each.node, ir.Name) else None for each in (first, second)
    ]
    if not first.owner and not all(each in code.function.parameters for each in variables):
        return False
    kind = code.scope.type_of(first.node)
    return kind is not None and kind == code.scope.type_of(second.node)


def _is_callee(code: Code, node: ir.Node) -> bool:
    parent = code.scope.parents.get(node)
    return isinstance(parent, ir.Call) and parent.callee is node
