"""The names that a condition asks for."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from redline.program.walking import last_name
from redline.rules.where.answers import Answer


class Names:
    """Names and globs, less those that start with `!`; or a regex.

    One without a dot is a simple name, and one with a dot is the whole or the end of a qualified name.
    """

    def __init__(self, globs: Sequence[str] = (), regex: str = "") -> None:
        """Raises re.error."""
        plain = [glob.strip().removeprefix("@") for glob in globs]
        self.globs = [glob for glob in plain if not glob.startswith("!")] or ["*"]
        self._regex = re.compile(regex) if regex else None
        self._excluded = [glob[1:].removeprefix("@") for glob in plain if glob.startswith("!")]

    @cached_property
    def _wanted(self) -> re.Pattern[str]:
        """Compiled late, as the others are, since most conditions of a rule are never reached."""
        return self._regex or _compiled(self.globs)

    @cached_property
    def _unwanted(self) -> re.Pattern[str]:
        return _compiled(self._excluded)

    @cached_property
    def _endings(self) -> re.Pattern[str]:
        return _compiled(last_name(glob) for glob in self.globs if "." in glob)

    def match(self, name: str) -> bool:
        spellings = (name, last_name(name))
        return any(map(self._wanted.fullmatch, spellings)) and not self._unwanted.fullmatch(name)

    def match_simple(self, name: str) -> Answer:
        """For a name whose package or owner is not known."""
        return self.match(name) or (None if self._endings.fullmatch(name) else False)


def _compiled(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_as_regex, globs)) or "(?!)")


def _as_regex(glob: str) -> str:
    star = ".*" if "." in glob else "[^.]*"
    first, *rest = map(re.escape, re.split(r"\*+", glob))
    # Each inner part takes its first occurrence for good, so that many stars cannot take long.
    inner = "".join(f"(?>{star}?{part})" for part in rest[:-1])
    return rf"(?:.*[./])?{first}{inner}" + (star + rest[-1] if rest else "")
