"""A project's own function that turns any object into a string, as a library's `stringify` does.

Every request's body passes through it, and would be merged with all others there. It gives back only text, so
it is given only the parts of responses in its argument.
"""

from redline.analysis.shapes.client.values import Code
from redline.program import ir
from redline.program.walking import called_name, calls_in, chain_of, returned_values, walk


def is_serialiser(code: Code) -> bool:
    """It takes one value, descends through all its keys, and returns the pieces joined."""
    if code.function is None or code.model is not None or len(code.parameters) != 1:
        return False
    body = (code.inner or code.function.function).body
    results = list(returned_values(body))
    if not results or not all(map(_is_joined, results)):
        return False
    helpers = [each for each in walk(body) if type(each) is ir.Declare and type(each.value) is ir.Lambda]
    return any(_descends(helper) for helper in helpers)


def _descends(helper: ir.Declare) -> bool:
    """`for (key in object) helper(object[key])`. A loop over a list has no such key."""
    for loop in (each for each in walk(helper.value) if type(each) is ir.ForEach):
        calls = (call for call in calls_in(loop.body) if called_name(call) == helper.name)
        keys = (each.key for call in calls for each in call.arguments if type(each) is ir.Subscript)
        if any(type(key) is ir.Name and key.name == loop.variable.name for key in keys):
            return True
    return False


def _is_joined(result: ir.Expression) -> bool:
    names = list(map(called_name, chain_of(result)[0])) if type(result) is ir.Call else []
    return [name for name in names if name != "replace"][-1:] == ["join"]
