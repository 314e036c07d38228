"""Variables that a change leaves without their close. The old code shows that they need one."""

from collections.abc import Iterator

from redline.analysis.resources.kinds import Kinds, fits
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling


def no_longer_closed(now: Scope, before: Scope, kinds: Kinds) -> Iterator[ir.Call | ir.New]:
    """The values of those that are still made in the same way, and that nothing new is done with."""
    closed = {each.name: each for each in before.nodes(ir.Declare) if _is_closed(before, each, kinds)}
    for variable in now.nodes(ir.Declare) if closed else ():
        old = closed.get(variable.name)
        if old is None or _is_closed(now, variable, kinds) or not (opening := _opening(now, variable)):
            continue
        is_same = _source(opening) == _source(_opening(before, old))
        uses, earlier = _uses(now, variable), _uses(before, old)
        is_handed_on = any(type(now.parents[each]) in (ir.New, ir.Jump) for each in now.mentions(variable))
        if is_same and uses <= earlier and not is_handed_on and not fits(kinds.harmless, _source(opening)):
            yield opening


def _is_closed(scope: Scope, variable: ir.Declare, kinds: Kinds) -> bool:
    is_managed = id(variable) in scope.locals.resources
    return is_managed or any(fits(kinds.closes, each) for each in _uses(scope, variable))


def _opening(scope: Scope, variable: ir.Declare) -> ir.Call | ir.New | None:
    return next((each for each in scope.values_of(variable) if isinstance(each, ir.Call | ir.New)), None)


def _source(opening: ir.Call | ir.New | None) -> str:
    return opening.type.name if isinstance(opening, ir.New) else called_name(opening) if opening else ""


def _uses(scope: Scope, variable: ir.Declare) -> set[str]:
    """The names of its methods that are called and of the calls that take it, and the kinds of other uses."""
    takers = (scope.parents[each] for each in scope.mentions(variable))
    return {
        called_name(each)
        if isinstance(each, ir.Call)
        else getattr(each, "name", "") or spelling(getattr(each, "target", None))
        for each in takers
    }
