"""What a test asks: whether a value is there, equal to another, enough or expired."""

import re
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.naming import named, words_of
from redline.analysis.sql.tokens import bound_side
from redline.analysis.values.library import is_named
from redline.analysis.values.terms import number_of
from redline.checks.code import Code
from redline.data_files import read_beside
from redline.program import ir
from redline.program.walking import called_name, receiver_of, spelling
from redline.regexes import lazy_regex

_SUPPLY = lazy_regex(r"(?i)stock|balance|remain|available|quota")
_NOW = lazy_regex(r"(?i)new Date\(\)|.*\bnow(\(\))?|.*currentTimeMillis\(\)")
_CONSTANT = lazy_regex(r"\b[A-Z_]{3,}\b")
_ORDERING = {"after": ">", "isAfter": ">", "before": "<", "isBefore": "<"}
_WRITES = lazy_regex(r"(insert|update|delete|save|remove|switch|create|add)\w*")


class Wording(Struct, frozen=True):
    asked: str = ""
    no: str = ""
    yes: str = ""


@cache
def _wordings() -> dict[str, Wording]:
    return read_beside(__file__, dict[str, Wording], "questions.toml")


class Question(Struct, frozen=True):
    """What a test asks of its subject, and the answer for which it holds."""

    kind: str
    answer: bool
    subject: ir.Expression
    constant: str = ""
    """The words of the constant that the subject is compared with."""

    def flipped(self) -> "Question":
        return replace(self, answer=not self.answer)

    def wordings(self) -> tuple[str, str]:
        """Patterns for the words that give the opposite answer, and for those that give the same."""
        wording = _wordings()[self.kind]
        no, yes = (each.replace("CONSTANT", self.constant) for each in (wording.no, wording.yes))
        return (no, yes) if self.answer else (yes, no)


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
    # -1 stands for "none", and is nothing that a value is meant to equal.
    if (number_of(right) or 0) < 0:
        return None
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
        for subject, other in ((left, right), (right, left)):
            if fixed := _CONSTANT.search(spelling(other)):
                return Question("constant", sign == "==", subject, " ".join(words_of(fixed[0])))
        return Question("equal", sign == "==", left)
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


def is_only_tested(code: Code, mention: ir.Expression) -> bool:
    test = code.scope.parents.get(mention)
    asked = question_of(code, test) if isinstance(test, ir.Operation | ir.Call) else None
    return asked is not None and asked.kind == "present" and asked.subject is mention
