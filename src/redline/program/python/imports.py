"""The modules that a Python file imports, found without parsing it."""

import re

from redline.regexes import lazy_regex

_IMPORT = lazy_regex(
    r"(?m)(?:^|[:;])[ \t]*+(?:from[ \t]++([\w.]++)[ \t]*+)?import\b(\s*+\([^)]*+|(?:.*+(?<=\\)\n)*+[^\n;]*+)"
)


def imported_modules(text: str) -> set[str]:
    """With their leading dots. `from a import b` gives `a` and `a.b`, since `b` may be a module."""
    found = set()
    for origin, listed in _IMPORT.findall(text):
        prefix = origin if origin.endswith(".") or not origin else f"{origin}."
        names = re.findall(r"\w[\w.]*", re.sub(r"#.*|\bas\s+\w+", "", listed))
        found |= {origin, *(prefix + name for name in names)}
    return found - {""}
