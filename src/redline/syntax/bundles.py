"""Telling a script that holds libraries as a minifier left them, however its lines are broken."""

from redline.regexes import lazy_regex

_SHORT_FUNCTION = lazy_regex(
    r"function [\w$]{1,2}\(|(?:const |,)[\w$]{1,2} ?= ?(?=function\b|\([\w$, ]*+\) ?=>)"
)
_MINIFIED_NAMES = 40
_LARGE = 200_000


def may_be_bundle(path: str) -> bool:
    return path.endswith((".js", ".mjs", ".cjs"))


def is_bundle(path: str, text: str) -> bool:
    return may_be_bundle(path) and len(set(_SHORT_FUNCTION.findall(text))) >= _MINIFIED_NAMES


def is_large_bundle(path: str, text: str) -> bool:
    """Such a file has nearly every word that a search asks for, and takes seconds to parse."""
    return len(text) > _LARGE and is_bundle(path, text)
