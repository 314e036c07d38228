"""Telling Spring AI's calls from others of the same name."""

from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of


def calls_model(scope: Scope, call: ir.Call) -> bool:
    """A `ChatClient`'s `prompt`, or a `ChatModel`'s `call` or `stream`."""
    name, receiver = called_name(call), receiver_of(call)
    if receiver is None or name not in ("prompt", "call", "stream"):
        return False
    known = scope.type_of(receiver)
    if known is None:
        # What a builder or a library's method returns has no known type.
        return name == "prompt" and isinstance(scope.only_value(receiver), ir.Call)
    wanted = "ChatClient" if name == "prompt" else "ChatModel"
    return any(each.simple_name.endswith(wanted) for each in (known, *scope.resolver.supertypes(known)))
