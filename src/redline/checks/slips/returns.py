"""A branch that reports a failure and goes on, where the file's other such branches return."""

from collections import Counter
from collections.abc import Iterator

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, spelling, walk
from redline.regexes import lazy_regex

_FAILURE = lazy_regex(r"[\w.]*(ERROR|FAIL|NOT_|_NO_|INVALID|_EXIST|DENIED|_NULL|_EMPTY)[A-Z_]*")
_FAILS = lazy_regex(r"(handle|mark|send|write|render)(Fail|Error)\w*")
_TELLS_USER = lazy_regex(r"(?i)[\w.$]*(message|toast|modal)\.(msg)?(error|warn(ing)?)")
_FEWEST_RETURNING = 3


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for block in code.blocks if code.nodes(ir.If) else ():
            for position, branch in enumerate(block[:-1]):
                if isinstance(branch, ir.If) and not branch.otherwise and (call := _report(branch.then)):
                    after = block[position + 1]
                    # What is returned next may be the very result that now holds the failure.
                    goes_on = not isinstance(after, ir.Jump) or spelling(after.value) == "True"
                    if not _TELLS_USER.fullmatch(spelling(call.callee)):
                        if goes_on and _usually_returns(code, called_name(call)):
                            yield code.hit(call.line, name=called_name(call))
                    elif len(branch.then) == 1 and _is_needed(branch.test, block[position + 1 :]):
                        yield code.hit(call.line, "refused", name=spelling(call.callee))


def _is_needed(test: ir.Expression, rest: ir.Block) -> bool:
    """The test finds a value missing, and the code after it accepts, sends or reads that."""
    missing = {
        spelling(each.operands[0])
        for each in walk(test)
        if type(each) is ir.Operation and each.operator == "!"
    }
    if not missing:
        return False
    accepts = type(last := rest[-1]) is ir.Jump and getattr(last.value, "value", None) is True
    used = [each for statement in rest if type(statement) is not ir.If for each in walk(statement)]
    given = (each for call in used if type(call) is ir.Call for each in walk(call.arguments))
    return accepts or any(spelling(each) in missing for each in given)


def _report(block: ir.Block) -> ir.Call | None:
    """The call that ends a block by naming a failure."""
    match block[-1:]:
        case (ir.Evaluate(value=ir.Call(arguments=arguments) as call),):
            if _TELLS_USER.fullmatch(spelling(call.callee)):
                return call
            constants = (each for each in arguments if isinstance(each, ir.Name | ir.Member))
            is_failure = any(_FAILURE.fullmatch(spelling(each)) for each in constants)
            return call if is_failure or _FAILS.fullmatch(called_name(call)) else None
    return None


def _usually_returns(code: Code, name: str) -> bool:
    votes: Counter[bool] = Counter()
    for function in code.resolver.functions_in(code.path):
        for branch in (
            each for each in walk(function.function.body) if isinstance(each, ir.If) and each.then
        ):
            returns = isinstance(branch.then[-1], ir.Jump)
            if (call := _report(branch.then[: -1 if returns else None])) and called_name(call) == name:
                votes[returns] += not branch.otherwise or returns
    return votes[True] >= _FEWEST_RETURNING * votes[False]
