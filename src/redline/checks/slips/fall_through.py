"""A case of a switch that runs on into the next."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name
from redline.regexes import lazy_regex

_MEANT = lazy_regex(rb"(?i)fall|no.?break|continue|intention|proceed|" + "穿透|继续|故意".encode())


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for switch in code.nodes(ir.Switch):
            falling = [
                (case, following)
                for case, following in zip(switch.cases, switch.cases[1:], strict=False)
                if case.body and _runs_on(case.body) and not _is_empty(following, switch)
            ]
            # Where several cases all fall, they are steps that add up.
            if (
                len(falling) > 1
                and len(falling) >= sum(bool(each.body) for each in switch.cases) - min(len(falling) - 1, 2)
                and not _overwrites(*falling[0])
            ):
                continue
            for case, following in falling:
                if not _is_explained(code, case, following):
                    hit = code.hit(case.body[-1].line)
                    yield replace(hit, end_line=(*following.labels, *following.body)[0].line)


def _runs_on(body: ir.Block) -> bool:
    match body[-1]:
        case ir.Jump() | ir.While(test=ir.Constant(value=True)):
            return False
        case ir.Evaluate(value=ir.Call() as call):
            return not re.match("(?i)exit|throw|fail|abort|assert|unreachable", called_name(call))
        case ir.If(then=(_, *_) as then, otherwise=(_, *_) as otherwise):
            return _runs_on(then) or _runs_on(otherwise)
        case ir.Nested(body=(_, *_) as inner):
            return _runs_on(inner)
        case ir.Try(body=(_, *_)) as attempt:
            return any(
                not each or _runs_on(each)
                for each in (attempt.body, *[catch.body for catch in attempt.catches])
            )
        case ir.Switch():
            return False
    return True


def _is_empty(case: ir.Case, switch: ir.Switch) -> bool:
    """Whether nothing runs from this case on."""
    rest = switch.cases[[each is case for each in switch.cases].index(True) :]
    first = next((each.body[0] for each in rest if each.body), None)
    return first is None or (isinstance(first, ir.Jump) and first.kind == "break")


def _overwrites(case: ir.Case, following: ir.Case) -> bool:
    return all(
        each.body
        and isinstance(last := each.body[-1], ir.Evaluate)
        and isinstance(last.value, ir.Assign)
        and not last.value.operator
        for each in (case, following)
    )


def _is_explained(code: Code, case: ir.Case, following: ir.Case) -> bool:
    """By a comment, or by a last `if` that leaves: the next case is then its `else`."""
    last = case.body[-1]
    while isinstance(last, ir.Nested) and last.body:
        last = last.body[-1]
    if isinstance(last, ir.If) and last.then and isinstance(last.then[-1], ir.Jump):
        return True
    end = (*following.labels, *following.body)[0].start if following.labels or following.body else 0
    return not end or _MEANT.search(code.source, case.body[0].start, end) is not None
