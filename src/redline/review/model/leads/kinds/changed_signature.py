"""A function's parameters, defaults or result type changed, and some of its calls did not."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.program.facts import Function, Variable
from redline.program.ir import TypeName
from redline.program.walking import is_same_code
from redline.review.model.leads.comparison import Edit, quoted

RANK = 2

_QUALIFIER = re.compile(r"\w+\.")


def find(edit: Edit) -> Iterator[Lead]:
    for rewrite in edit.rewrites:
        new = rewrite.new
        differences = list(_differences(rewrite.old, new.function))
        if differences and (callers := edit.untouched_callers(new)):
            rows = rewrite.rows("+") or rewrite.rows("-")
            row = next((each for each in rows if each.line >= new.function.line), rows[0])
            question = f"`{new.called_as}` {' and '.join(differences)}. Is each unchanged call still right?"
            yield edit.lead(row, question, callers)


def _differences(old: Function, new: Function) -> Iterator[str]:
    before, now = (_parameters(function) for function in (old, new))
    kept = [name for name in now if name in before]
    if len(before) != len(now):
        if added := [name for name in now if name not in before]:
            yield f"now takes {quoted(added)}"
        if dropped := [name for name in before if name not in now]:
            yield f"no longer takes {quoted(dropped)}"
    if kept != [name for name in before if name in now]:
        yield "takes its parameters in another order"
    if retyped := [name for name in kept if _differ(before[name].type, now[name].type)]:
        yield f"takes another type of {quoted(retyped)}"
    defaults = [name for name in kept if not is_same_code(before[name].value, now[name].value)]
    if defaults:
        yield f"has another default for {quoted(defaults)}"
    if ("async" in old.modifiers) != ("async" in new.modifiers):
        yield "is now async" if "async" in new.modifiers else "is no longer async"
    elif _differ(old.returns, new.returns) and old.returns not in (TypeName("void"), TypeName("None")):
        yield "returns another type"


def _parameters(function: Function) -> dict[str, Variable]:
    """Not those that are taken apart where they stand, and so have no name."""
    return {each.name: each for each in function.parameters if not each.name.startswith("<")}


def _differ(old: TypeName | None, new: TypeName | None) -> bool:
    """Not when a type is only written out, or with another qualifier."""
    before, now = (_QUALIFIER.sub("", repr(each)) for each in (old, new))
    return old is not None and new is not None and before != now
