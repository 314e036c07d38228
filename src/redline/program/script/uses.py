"""How a script uses names. It depends on the file's content alone, and is cached by that."""

from typing import Literal

from msgspec import Struct


class Use(Struct, frozen=True, array_like=True, gc=False):
    """The first of its kind in the file."""

    name: str
    line: int
    role: Literal["read", "type", "write"] = "read"
    member: str = ""
    """What follows it after a dot."""
    arguments: int | None = None
    """How many a call of it, or of its member, has."""


class Clash(Struct, frozen=True, array_like=True, gc=False):
    """A line that conflicts with a declaration at `other_line`."""

    kind: str
    """A second `variable`, `key` or `case`, a `repeated` key with the same value, a write to a `constant`,
    an `early` use, or an `await` in a function that is not `async`."""
    name: str
    line: int
    other_line: int


class Uses(Struct, frozen=True, array_like=True):
    free: list[Use] = []
    """Of names that the file neither declares nor imports."""
    probed: list[str] = []
    """Such names after `typeof`."""
    of_top: list[Use] = []
    """Of imports and top-level declarations."""
    of_this: list[Use] = []
    """Of `this`, under the name of its class."""
    loaded: list[Use] = []
    """The modules of `import()`."""
    clashes: list[Clash] = []
