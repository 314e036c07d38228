"""Whether the code after a `try` is written for the case that it failed."""

from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.program import ir
from redline.program.conditions import assigned_name
from redline.program.scope import Scope
from redline.program.walking import dotted_name, walk, walk_here


def has_fallback(scope: Scope, attempt: ir.Try) -> bool:
    """It tries another way, keeps a default, tests for the result, or fails in any case."""
    following = next(_following(scope, attempt), None)
    if isinstance(following, ir.Jump) and following.kind == "throw":
        return True
    if following is not None and _leaves_on_success(attempt.body):
        return True
    results = _results(scope, attempt)
    tested = (
        _tested_in(following) if isinstance(following, ir.If | ir.Jump | ir.Declare | ir.Evaluate) else ()
    )
    if not results.keys().isdisjoint(map(dotted_name, tested)):
        return True
    if results and all(_is_always_tested(scope, attempt, name) for name in results):
        return True
    return bool(results) and all(results.values()) and _only_computes(attempt.body)


def _is_always_tested(scope: Scope, attempt: ir.Try, name: str) -> bool:
    """Whether the next mention of a result, however late, is a test for null."""
    inside = set(walk(attempt))
    later = (each for each in scope.nodes(ir.Name) if each.name == name and each.line > attempt.line)
    first = min((each for each in later if each not in inside), key=lambda each: each.start, default=None)
    test = scope.parents.get(first) if first else None
    return isinstance(test, ir.Operation) and test.operator in ("==", "!=")


def _following(scope: Scope, attempt: ir.Try) -> Iterator[ir.Node]:
    """The statements that come next, from the inside out. A loop stands for its next turn."""
    for parent, child in scope.ancestors(attempt):
        yield from statements_after(scope, child)
        if isinstance(parent, ir.Lambda):
            return
        if isinstance(parent, ir.ForEach | ir.While):
            yield parent
    outermost = [attempt, *(parent for parent, _ in scope.ancestors(attempt))][-1]
    yield from statements_after(scope, outermost)


def _leaves_on_success(block: ir.Block) -> bool:
    """`try { return parse(text); } catch ...`, also where it returns only a result that it likes."""
    match block[-1] if block else None:
        case ir.If(then=inner) | ir.ForEach(body=inner) | ir.Try(body=inner) | ir.Nested(body=inner):
            return _leaves_on_success(inner)
        case ir.Jump(kind=kind):
            return kind != "throw"
    return False


def _results(scope: Scope, attempt: ir.Try) -> dict[str, bool]:
    """The variables from before it that it assigns, and whether each has a value that would do as well."""
    results = {}
    for node in walk_here(attempt.body):
        if isinstance(node, ir.Assign) and (name := assigned_name(node)):
            local = scope.local(node.target) if isinstance(node.target, ir.Name) else None
            if local is None or local.line < attempt.line:
                is_parameter = local is not None and not isinstance(local, ir.Declare)
                first = local.value if local else None
                results[name] = is_parameter or not (first is None or getattr(first, "value", 0) is None)
    return results


def _tested_in(statement: ir.Node) -> Iterator[ir.Node]:
    """What an `if`, a `? :`, a `??` or an `||` in it asks about."""
    for node in [statement] if isinstance(statement, ir.If) else walk_here(statement):
        if isinstance(node, ir.If | ir.Conditional):
            yield from walk(node.test)
        elif isinstance(node, ir.Operation) and node.operator in ("??", "||"):
            yield from walk(node.operands[:-1])


def _only_computes(block: ir.Block) -> bool:
    """No call in it is made for its effect alone."""
    made = (node.value for node in walk_here(block) if isinstance(node, ir.Evaluate))
    return all(isinstance(value, ir.Assign) for value in made)
