"""Who is calling."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from getpass import getuser
from pathlib import Path

from msgspec import Struct

from redline.errors import RedlineError

LOCAL_TENANT = "local"
EVERY_TOOL = ("*",)


class RefusalError(RedlineError):
    """The call is not allowed. Any other RedlineError from a tool means that it was allowed, and failed."""


class Caller(Struct, frozen=True, kw_only=True):
    tenant: str
    user: str
    tools: tuple[str, ...]
    """The names granted; `*` matches any part of a name."""
    conversation: str = ""
    review: str = ""
    """The review that the calls are made for, by which usage can be totalled."""


def local_caller(conversation: str = "", tools: Iterable[str] = EVERY_TOOL, review: str = "") -> Caller:
    """The person at the command line."""
    try:
        user = getuser()
    except (KeyError, OSError):
        # A container may run under a number that has no name.
        user = "unnamed"
    return Caller(
        tenant=LOCAL_TENANT, user=user, tools=tuple(tools), conversation=conversation, review=review
    )


def reviewing_caller(root: Path) -> Caller:
    """The same person, with a new id for one review of the project at `root`."""
    return local_caller(review=f"{root.name}-{os.urandom(4).hex()}")


def is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
