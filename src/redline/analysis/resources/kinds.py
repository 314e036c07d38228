"""Which calls open a resource, and what the others do to one."""

import re

from msgspec import Struct

from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import last_name, spelling


class Kinds(Struct, frozen=True, kw_only=True):
    """Each text is a regex for a whole name."""

    opens: str
    """A library's dotted call, or `new Type`; `new Type(File)` if it is given a file or a path."""
    called: str = ".*"
    """The last names of those calls, so that no other needs resolving."""
    types: str = ""
    """The library types that are resources."""
    wraps: str = ""
    """Types that take over the resource that they are made with."""
    closes: str = ""
    views: str = ""
    """Members and methods whose result stands for the resource."""
    borrows: str = ""
    """Functions that use one and leave it open."""
    consumes: str = ""
    """Dotted calls that are exceptions to those."""
    outlives: str = ""
    """Methods that still work once it is closed."""
    keeps: str = ""
    """Methods after which it is meant to stay open, as a server's `start`."""
    factories: str = ""
    """Where no type tells: the names of the project's functions that may return what they open."""
    closeable: tuple[str, ...] = ()
    """A class of the project with one of these supertypes is a resource."""
    parts: tuple[str, ...] = ()
    """Methods that open a part of another resource, which ends with it."""
    lasting: tuple[str, ...] = ()
    """Functions whose resources last as long as the program."""
    lenient: str = ""
    """Openers whose resource may well be left to its owner, unless the function closes it somewhere."""
    dependents: str = ""
    """Methods, functions and types that give something which reads from the resource on demand."""
    harmless: str = ""
    """The last names of openers whose close may be dropped."""
    needs_finally: bool = False
    """A close that an exception would skip does not count."""


def fits(pattern: str, name: str) -> bool:
    return bool(pattern) and re.fullmatch(pattern, name) is not None


def library_opener(scope: Scope, kinds: Kinds, node: ir.Call | ir.New) -> str | None:
    """How a message names it, if it is a library's way to open a resource."""
    if isinstance(node, ir.New):
        name = f"new {last_name(node.type.name)}"
        if not fits(kinds.opens, name):
            # Such as `new Scanner(System.in)`: only a path or a file is opened here.
            name += "(File)"
            first = scope.type_of(node.arguments[0]) if node.arguments and fits(kinds.opens, name) else None
            if first is None or first.simple_name not in ("File", "Path"):
                return None
        return None if scope.resolve(node.type).declared else name
    # With a callback, it is the callback that gets the resource.
    if any(isinstance(argument, ir.Lambda) for argument in node.arguments):
        return None
    if isinstance(node.callee, ir.Name) and (scope.local(node.callee) or scope.declared_targets(node)):
        return None
    written = scope.qualified_name(node.callee) or spelling(node.callee)
    if fits(kinds.opens, written) or fits(kinds.opens, scope.library_name(node) or ""):
        return written.removeprefix("builtins.")
    return None
