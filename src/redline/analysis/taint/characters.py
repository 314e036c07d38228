"""Which kinds of sink a regular expression protects, judged by the characters that it lets through."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from redline.analysis.taint.library import Kinds
from redline.regexes import lazy_regex

_MAX_LENGTH = 2000
_TOKEN = lazy_regex(
    r"\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|\\[pP]\{\w+\}|\\.|\(\?(?:P?<\w+>|<?[=!]|[a-zA-Z]*[:)])|\{[\d,]+\}|.",
    re.DOTALL,
)
_WORDLIKE_PROPERTY = lazy_regex(r"\\p\{(?:Alnum|Alpha|Digit|XDigit|Lower|Upper|L[lu]?|Nd?|Is\w+)\}")
_STARTS = ("^", r"\A")
_ENDS = ("$", r"\Z", r"\z")


def kinds_matching(kinds: Kinds, pattern: str, starts: bool, ends: bool) -> int:
    """The kinds that text matching `pattern` cannot harm. `starts` and `ends` say what the call anchors."""
    tokens = _tokens(pattern)
    if not tokens or not all(_is_anchored(branch, starts, ends) for branch in _branches(tokens)):
        return 0
    sets = [token for token in tokens if _is_set(token)]
    if not sets:
        return kinds.injections
    return kinds.mask(
        name
        for name, kind in kinds.by_name.items()
        if kind.dangerous and not any(_admits(token, each) for token in sets for each in kind.dangerous)
    )


def kinds_excluding(kinds: Kinds, pattern: str, is_removal: bool) -> int:
    """The kinds that text cannot harm if `pattern` is found nowhere in it, or has been removed from it."""
    branches = [_without_repetition(branch) for branch in _branches(_ungrouped(_tokens(pattern)))]
    singles = [branch[0] for branch in branches if len(branch) == 1]
    # Removing `../` from `....//` leaves `../`, so only single characters are surely gone.
    words = set() if is_removal else {literal_text(branch) for branch in branches}

    def excludes(text: str) -> bool:
        return text in words or (len(text) == 1 and any(_admits(token, text, False) for token in singles))

    return kinds.mask(
        name
        for name, kind in kinds.by_name.items()
        if any(map(excludes, kind.harmless_without))
        or (kind.dangerous and all(map(excludes, kind.dangerous)))
    )


def literal_start(pattern: str, starts: bool) -> str:
    """The text with which every match of `pattern` begins the subject."""
    tokens = _tokens(pattern)
    if not tokens or len(_branches(tokens)) > 1 or not (starts or tokens[0] in _STARTS):
        return ""
    literal: list[str] = []
    for token in tokens[tokens[0] in _STARTS :]:
        if token == "?" and "".join(literal) == "https":
            continue
        if literal_text([token]) is None:
            return "".join(literal[:-1] if token[0] in "*?{" else literal)
        literal.append(token[-1])
    return "".join(literal)


def literal_text(tokens: list[str]) -> str | None:
    is_literal = all(
        (len(token) == 1 and token not in ".^$*+?()|") or (token[0] == "\\" and not token[1:2].isalnum())
        for token in tokens
    )
    return "".join(token[-1] for token in tokens) if is_literal else None


def _tokens(pattern: str) -> list[str]:
    if len(pattern) > _MAX_LENGTH:
        return []
    tokens = _TOKEN.findall(_WORDLIKE_PROPERTY.sub(r"\\w", pattern))
    return [token for token in tokens if not (token.startswith("(?") and token.endswith(")"))]


def _depths(tokens: list[str]) -> Iterator[int]:
    depth = 0
    for token in tokens:
        depth += (token[0] == "(") - (token == ")")
        yield depth


def _branches(tokens: list[str]) -> list[list[str]]:
    branches: list[list[str]] = [[]]
    for token, depth in zip(tokens, _depths(tokens), strict=True):
        if token == "|" and depth == 0:
            branches.append([])
        else:
            branches[-1].append(token)
    return branches


def _ungrouped(tokens: list[str]) -> list[str]:
    is_one_group = len(tokens) > 2 and tokens[0] in ("(", "(?:") and all(list(_depths(tokens))[:-1])
    return tokens[1:-1] if is_one_group else tokens


def _without_repetition(branch: list[str]) -> list[str]:
    return branch[:-1] if len(branch) == 2 and branch[1] in ("+", "*") else branch


def _is_anchored(branch: list[str], starts: bool, ends: bool) -> bool:
    return bool(branch) and (starts or branch[0] in _STARTS) and (ends or branch[-1] in _ENDS)


def _is_set(token: str) -> bool:
    return token == "." or token[0] == "[" or (token[0] == "\\" and token[1:2] in tuple("wWdDsSpP"))


@lru_cache(maxsize=4096)
def _admits(token: str, character: str, if_unreadable: bool = True) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.fullmatch(token, character) is not None
    except re.error:
        return if_unreadable
