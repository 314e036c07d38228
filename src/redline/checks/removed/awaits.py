"""A call that was awaited, and now runs on while the code after it does."""

from collections import Counter
from collections.abc import Iterator

from redline.analysis.access.parts import Part
from redline.checks.program import Program
from redline.checks.removed.comparison import Comparison
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.facts import Function
from redline.program.walking import returned_values, spelling


def hits(program: Program) -> Iterator[Hit]:
    for new, old in program.shared(Comparison).pairs.items():
        if not (lost := _awaited(old) - _awaited(new)):
            continue
        bare = Counter(spelling(call.callee) for call in old.calls if _is_dropped(old, call))
        for call in new.calls:
            name = spelling(call.callee)
            # Emitting an event gives no promise, so awaiting it did nothing.
            if name not in lost or name in ("emit", "emits", "$emit") or not _is_dropped(new, call):
                continue
            bare[name] -= 1
            if bare[name] < 0 and _is_depended_on(new, call):
                yield Hit(path=new.path, line=call.line, message=Message.of(call=name), subject=name)


def _awaited(part: Part) -> Counter[str]:
    waits = (each for each in part.nodes if isinstance(each, ir.Operation) and each.operator == "await")
    return Counter(spelling(call.callee) for each in waits if isinstance(call := each.operands[0], ir.Call))


def _is_dropped(part: Part, call: ir.Call) -> bool:
    """Nothing takes the promise, or a variable does that nothing awaits or hands on."""
    scope = part.scope
    match parent := scope.parents.get(call):
        case ir.Evaluate():
            return True
        case ir.Declare(name=name) | ir.Assign(target=ir.Name(name=name)):
            uses = (scope.parents.get(each) for each in scope.nodes(ir.Name) if each.name == name)
            reads = [each for each in uses if each is not parent]
            return bool(reads) and not any(_takes_promise(each) for each in reads)
    return False


def _takes_promise(use: ir.Node | None) -> bool:
    match use:
        case ir.Member(name=name):
            return name in ("then", "catch", "finally")
        case ir.Call():
            return any(
                word in spelling(use.callee) for word in ("Promise", "asyncio", "push", "append", "gather")
            )
        case ir.Operation(operator=operator):
            return operator == "await"
    return isinstance(use, ir.Items | ir.Jump)


def _is_depended_on(part: Part, call: ir.Call) -> bool:
    """Its function is still asynchronous, and something depends on its end."""
    assert part.function
    scope = part.scope
    targets = [each for each in scope.targets(call) if not each.is_library]
    is_statement = isinstance(scope.parents.get(call), ir.Evaluate)
    if targets and not any(_may_give_promise(each.function) for each in targets):
        return False
    is_followed = any(each.start >= call.end for each in part.calls)
    is_in_try = any(isinstance(each, ir.Try) for each, _ in scope.ancestors(call))
    return is_followed or is_in_try or not is_statement or "async" in part.function.function.modifiers


def _may_give_promise(function: Function) -> bool:
    if "async" in function.modifiers:
        return True
    if function.returns is not None:
        return any(
            word in function.returns.name for word in ("Promise", "Awaitable", "Coroutine", "Future", "any")
        )
    return any(isinstance(each, ir.Call | ir.New) for each in returned_values(function.body))
