"""Telling a script that holds libraries as a minifier or a bundler left them."""

from redline.regexes import lazy_regex

_SHORT_FUNCTION = lazy_regex(
    r"function [\w$]{1,2}\(|(?:const |,)[\w$]{1,2} ?= ?(?=function\b|\([\w$, ]*+\) ?=>)"
)
UNIVERSAL_MODULE = lazy_regex(r"typeof define\b.{0,40}\bdefine\.amd\b")
_MINIFIED_NAMES = 40
MINIFIED_LINE_LENGTH = 500
"""On average."""
_LARGE = 200_000


def may_be_bundle(path: str) -> bool:
    return path.endswith((".js", ".mjs", ".cjs"))


def has_long_lines(text: str, limit: int) -> bool:
    return len(text) > limit * (text.count("\n") + 2)


def is_bundle(path: str, text: str) -> bool:
    return may_be_bundle(path) and (
        has_long_lines(text, MINIFIED_LINE_LENGTH)
        or (len(text) > _LARGE and UNIVERSAL_MODULE.search(text) is not None)
        or len(set(_SHORT_FUNCTION.findall(text))) >= _MINIFIED_NAMES
    )


def is_large_bundle(path: str, text: str) -> bool:
    """Such a file has nearly every word that a search asks for, and takes seconds to parse."""
    return len(text) > _LARGE and is_bundle(path, text)
