"""Path patterns, with one meaning everywhere."""

import re
from collections.abc import Callable
from functools import lru_cache

_BY_EXTENSION = re.compile(r"(?:\*\*/)?\*\.(?:(\w+)|\{(\w+(?:,\w+)+)\})")
_PLAIN_EXCLUSION = re.compile(r"![\w./*-]+")


# Many rules have the same patterns, and ask about one path in turn.
@lru_cache(maxsize=256)
def matches(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether `path` is selected. `*.ts` matches in any directory, `src/` all below it, `!x` excludes."""
    return bool(patterns) and _compile(patterns)(path)


@lru_cache(maxsize=4096)
def _compile(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Most patterns only list extensions, and compiling those would take a tenth of a short review."""
    exclusions = tuple(pattern for pattern in patterns if _is_exclusion(pattern))
    listed = [_BY_EXTENSION.fullmatch(pattern) for pattern in patterns if pattern not in exclusions]
    if not listed and all(map(_PLAIN_EXCLUSION.fullmatch, patterns)):
        # A pattern cannot exclude a path that lacks one of its words.
        needed = [re.findall(r"\w+", pattern) for pattern in patterns]
        return lambda path: (
            not any(all(word in path for word in words) for words in needed) or _compile_any(patterns)(path)
        )
    if not listed or not all(listed):
        return _compile_any(patterns)
    endings = tuple(f".{name}" for each in listed if each for name in (each[1] or each[2]).split(","))
    return lambda path: path.endswith(endings) and (not exclusions or matches(path, exclusions))


@lru_cache(maxsize=4096)
def _compile_any(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.EXTGLOB | glob.FORCEUNIX
    flags |= glob.NEGATE | glob.NEGATEALL
    return glob.compile([form for pattern in patterns for form in _forms(pattern)], flags=flags).match


def _is_exclusion(pattern: str) -> bool:
    return pattern.startswith("!") and not pattern.startswith("!(")


def _forms(pattern: str) -> list[str]:
    sign = "!" if _is_exclusion(pattern) else ""
    body = pattern.removeprefix(sign).rstrip("/")
    is_anchored = "/" in body
    body = body.removeprefix("./").lstrip("/")
    if not is_anchored:
        body = f"**/{body}"
    forms = [] if pattern.endswith("/") else [sign + body]
    names_directory = pattern.endswith("/") or "*" not in body.rpartition("/")[2]
    return [*forms, f"{sign}{body}/**"] if names_directory else forms
