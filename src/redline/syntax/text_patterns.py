"""Searching text with a regular expression that a team wrote, which may be a bad one."""

from functools import lru_cache

import regex

from redline.i18n import tr
from redline.syntax.patterns import MAX_PATTERN_CHARACTERS, Bound, Code, Match, PatternError, TooSlowError

SECONDS_FOR_A_FILE = 2
# The compiler writes a counted repetition out, so nested ones take any amount of memory.
_MAX_REPETITIONS = 100_000
_COUNT = regex.compile(r"(\)?)\{(\d+)(?:,\d*)?\}")


@lru_cache(maxsize=2048)
def compiled(expression: str) -> regex.Pattern[str]:
    """`^` and `$` hold at each line. Raises PatternError."""
    if len(expression) > MAX_PATTERN_CHARACTERS:
        raise PatternError(f"the expression is longer than the limit of {MAX_PATTERN_CHARACTERS} characters")
    size = longest = 1
    for is_group, count in _COUNT.findall(expression):
        size *= max(int(count), 1) if is_group else 1
        longest = max(longest, 1 if is_group else int(count))
    if size * longest > _MAX_REPETITIONS:
        raise PatternError(f"the expression asks for over {_MAX_REPETITIONS:,} repetitions")
    try:
        return regex.compile(expression, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise PatternError(f"`{expression}` is not a regular expression: {error}") from error


def find_all(expression: str, text: str, start: int = 0, end: int | None = None) -> list[regex.Match[str]]:
    """Raises TooSlowError."""
    try:
        return list(compiled(expression).finditer(text, start, end, timeout=SECONDS_FOR_A_FILE))
    except (TimeoutError, MemoryError) as error:
        raise TooSlowError(
            tr(
                "its expression took over {seconds} seconds; simplify its repetitions",
                seconds=SECONDS_FOR_A_FILE,
            )
        ) from error


def groups_of(found: regex.Match[str], text: str) -> dict[str, Bound]:
    """The named groups as metavariables. One that took no part is empty."""
    spans = {name: found.span(name if found[name] else 0) for name in found.groupdict()}
    return {
        name.upper(): Bound(start, end, text[start:end] if found[name] else "")
        for name, (start, end) in spans.items()
    }


def search_text(expression: str, code: Code) -> list[Match]:
    """The matches in `code.searched`, which is as long as `code.text`."""
    matches = []
    for found in find_all(expression, code.searched):
        start, end = found.span()
        is_as_written = found[0] == code.text[start:end]
        if not found[0].strip() and not is_as_written:
            continue
        # `^\s*x` also takes the empty lines and the comments before `x`.
        if found[0].strip():
            leading = found[0][: len(found[0]) - len(found[0].lstrip())]
            start += leading.rfind("\n") + 1
            is_as_written = code.searched[start:end] == code.text[start:end]
        matches.append(Match(code, start, end, groups_of(found, code.text), is_as_written))
    return matches
