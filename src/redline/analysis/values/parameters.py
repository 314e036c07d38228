"""What a script's function shows about a parameter that a caller may leave out."""

from itertools import takewhile

from redline.program import ir
from redline.program.walking import parents_in, walk, walk_here


def needs_value(body: ir.Block, parameter: str, is_sent: bool = False) -> bool:
    """Whether a function at once reads from a parameter or puts it into a text, and never asks for it.

    With `is_sent`, passing it on counts too.
    """
    parents = parents_in(body)
    takers = {
        each: parents.get(each) for each in walk(body) if type(each) is ir.Name and each.name == parameter
    }
    direct = {
        node for each in takewhile(lambda each: type(each) is not ir.If, body) for node in walk_here(each)
    }
    is_needed = False
    for name, taker in takers.items():
        is_read = type(taker) is ir.Member and taker.access != "?"
        is_read = (
            is_read
            or getattr(taker, "operator", "") in ("+", "template")
            or (is_sent and type(taker) is ir.Call)
        )
        if not is_read and not isinstance(taker, ir.Call | ir.Record):
            return False
        is_needed |= is_read and (is_sent or name in direct)
    return is_needed and not any(
        type(each) is ir.Conditional or getattr(each, "operator", "") in ("&&", "||") for each in direct
    )
