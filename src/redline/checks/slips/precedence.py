"""Operators that bind otherwise than the code suggests."""

import re
from collections.abc import Iterator

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import children, spelling, walk
from redline.regexes import lazy_regex

_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_JOINED_LINES = lazy_regex(r"""(["'])[^\s"']*\w\1\s*(?:#.*)?\n\s*(["'])\w[^\s"']*\2""")


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for choice in code.nodes(ir.Conditional):
            if _is_bare_text(code, choice.test):
                yield code.hit(choice.line, "text", operator="?")
        for operation in code.nodes(ir.Operation):
            if len(operation.operands) > 1 and (hit := _misread(code, operation)):
                yield hit
        for assign in code.nodes(ir.Assign):
            if re.match(r"[\w.]+ =[-+] ", code.text(assign)) if type(assign.value) is not ir.Call else None:
                yield code.hit(assign.line, "sign")
            elif getattr(assign.value, "operator", "") in ("x++", "x--") and spelling(
                assign.target
            ) == spelling(getattr(assign.value, "target", None)):
                yield code.hit(assign.line, "increment", name=spelling(assign.target))
        for branch in code.nodes(ir.If):
            if (
                not branch.otherwise
                and not any(map(children, branch.then))
                and re.match(rb"\s*\)+ ?;", code.source[branch.test.end : branch.test.end + 9])
            ):
                yield code.hit(branch.line, "semicolon")
        for items in code.nodes(ir.Items) if code.scope.semantics.overloads_operators else ():
            for item in items.items if len(items.items) > 2 else ():
                if (
                    isinstance(item, ir.Constant)
                    and _JOINED_LINES.fullmatch(code.text(item))
                    and _is_bare(code, item)
                ):
                    yield code.hit(item.line, "comma")


def _misread(code: Code, operation: ir.Operation) -> Hit | None:
    sign, (first, second, *_) = operation.operator, operation.operands
    is_script = code.scope.semantics.has_prototypes
    if sign in ("||", "??") and type(second) is ir.Operation and second.operator in ("+", "-", "*", "/"):
        starts_at_zero = len(second.operands) > 1 and code.text(second.operands[0]) == "0"
        return code.hit(operation.line, "default") if starts_at_zero and _is_bare(code, second) else None
    is_null_test = sign in ("==", "!=") and isinstance(second, ir.Constant) and second.value is None
    if (is_null_test or sign in ("||", "??")) and _is_bare_text(code, first):
        return code.hit(operation.line, "text", operator=sign)
    if (
        sign in ("&", "|")
        and isinstance(first, ir.Operation)
        and first.operator == ("!=" if sign == "&" else "==")
    ):
        tested = {spelling(each) for each in first.operands}
        if "None" in tested and any(
            isinstance(each, ir.Member) and spelling(each.owner) in tested for each in walk(second)
        ):
            return code.hit(operation.line, "eager", operator=sign)
    if (
        sign in ("*", "/")
        and isinstance(first, ir.Cast)
        and first.type.name in ("int", "long")
        and _is_bare(code, first)
    ):
        inner = code.text(first.value)
        if inner == "Math.random()" or (
            first.type.name == "int" and sign == "/" and re.search(r"(getTime|Millis)\(\)", inner)
        ):
            return code.hit(operation.line, "cast", operator=sign)
    if not is_script:
        return None
    if isinstance(first, ir.Operation) and first.operator == "!" and _is_bare(code, first):
        is_truth = (
            isinstance(second, ir.Operation)
            or not isinstance(second, ir.Constant)
            or isinstance(second.value, bool)
        )
        is_double = code.text(first).startswith("!!")
        if sign in ("in", "instanceof", "<", "<=", ">=") or (
            sign in ("==", "!=") and not is_truth and not is_double
        ):
            return code.hit(operation.line, "negation", operator=sign)
    if (
        sign == "&"
        and isinstance(second, ir.Operation)
        and second.operator in _COMPARISONS
        and _is_bare(code, second)
    ) and not (isinstance(first, ir.Operation) and first.operator in _COMPARISONS):
        return code.hit(operation.line, "bits", operator=second.operator)
    is_chained = isinstance(first, ir.Operation) and first.operator in _COMPARISONS[2:]
    if sign in _COMPARISONS[2:] and (is_chained or len(operation.operands) > 2):
        return code.hit(operation.line, "chain")
    return None


def _is_bare_text(code: Code, value: ir.Expression) -> bool:
    """A concatenation with a literal, which is never empty or null."""
    if not (isinstance(value, ir.Operation) and value.operator == "+"):
        return False
    has_text = any(
        isinstance(each, ir.Constant) and isinstance(each.value, str) and each.value
        for each in value.operands
    )
    return has_text and _is_bare(code, value)


def _is_bare(code: Code, node: ir.Node) -> bool:
    """Without parentheses of its own."""
    before, after = code.source[max(0, node.start - 80) : node.start], code.source[node.end : node.end + 80]
    return bool(node.end) and not (before.rstrip().endswith(b"(") and after.lstrip().startswith(b")"))
