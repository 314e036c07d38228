"""Path patterns, with one meaning everywhere."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

_BY_EXTENSION = re.compile(r"(?:\*\*/)?\*\.(?:(\w+)|\{(\w+(?:,\w+)+)\})")
_PLAIN = re.compile(r"!?(?:[\w./*-]|\{\w*(?:,\w*)+\})+")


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
    if not listed:
        may_exclude = _may_match(exclusions)
        return lambda path: not may_exclude(path) or _compile_any(patterns)(path)
    if not all(listed):
        may_include = _may_match(pattern for pattern in patterns if pattern not in exclusions)
        return lambda path: may_include(path) and _compile_any(patterns)(path)
    endings = tuple(f".{name}" for each in listed if each for name in (each[1] or each[2]).split(","))
    return lambda path: path.endswith(endings) and (not exclusions or matches(path, exclusions))


def _may_match(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A plain pattern cannot match a path that lacks one of its words, or all of a choice in braces."""
    needed = [
        [part.strip("{}").split(",") for part in re.findall(r"\{.*?\}|\w+", pattern)]
        if _PLAIN.fullmatch(pattern)
        else []
        for pattern in patterns
    ]
    return lambda path: any(all(any(map(path.__contains__, part)) for part in parts) for parts in needed)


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
