"""Where a program's strings and comments are. A guess from a few patterns, since any text must get one."""

from bisect import bisect
from collections.abc import Iterator

from redline.secrets.knowledge import regex

# In each pattern, the group that matched is the content. One that is not closed runs on, and is read once.
_STRINGS = r""" "((?:[^"\\\n]|\\.)*+)"? | '((?:[^'\\\n]|\\.)*+)'? """
_LONG_STRING = r""" "{3}((?:[^"\\]|\\.|"(?!""))*+)(?:"{3})? """
_COMMENTS = r" //([^\n]*+) | /\*((?:[^*]|\*(?!/))*+) "
_HASH_COMMENT = r" \#([^\n]*+) "
_MARKUP_COMMENT = r" <!--((?:[^-]|-(?!->))*+) "
_SUBSTITUTION = r"\$\{(?:[^{}`]|`[^`]{0,400}+`|\{[^{}]{0,400}+\}){0,400}+\}"
_TEMPLATE = rf" `((?:[^`\\$]|\\.|{_SUBSTITUTION}|\$)*+)`? "
_REGULAR_EXPRESSION = r" /(?<![\w)\]<]/)(?![\s>])(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,80}+\]){1,200}+/ "

_LIKE_C = "|".join([_LONG_STRING, _STRINGS, _COMMENTS, r" `([^`]*+)`? "])
_PYTHON = "|".join([_LONG_STRING, _LONG_STRING.replace('"', "'"), _STRINGS, _HASH_COMMENT])
_SCRIPT = "|".join([_STRINGS, _COMMENTS, _TEMPLATE, _MARKUP_COMMENT, _REGULAR_EXPRESSION])
_PROGRAMS = {
    **dict.fromkeys(["java", "kt", "kts", "scala", "groovy", "gradle", "go", "rs", "swift"], _LIKE_C),
    **dict.fromkeys(["cs", "dart", "c", "h", "cc", "cpp", "hpp", "cxx"], _LIKE_C),
    **dict.fromkeys(["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"], _SCRIPT),
    **dict.fromkeys(["py", "pyi"], _PYTHON),
}
_XML = "|".join([_MARKUP_COMMENT, r' ="([^"<]*+)" ', r" <!\[CDATA\[((?:[^\]]|\](?!\]>))*+) ", r" >([^<]++) "])
_FIELD = r"\{\{|(\{(?:[^{}]|\{[^{}]{0,80}+\}){1,400}+\})"
_STATEMENT_PARAMETER = r"([$#]\{[A-Za-z_][\w.\[\], =]{0,200}+\})"


def is_program(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _PROGRAMS


class Literals:
    def __init__(self, text: str, path: str) -> None:
        self._text = text
        suffix = path.rpartition(".")[2].lower()
        self._pattern = _XML if suffix == "xml" else _PROGRAMS.get(suffix, "")
        matches = regex(f"(?sx){self._pattern}").finditer(text) if self._pattern else ()
        self._spans = [found.span(found.lastindex) for found in matches if found.lastindex]
        self._substitutions: dict[int, list[tuple[int, int]]] = {}

    def hold(self, start: int, end: int) -> bool:
        """Whether one string or comment holds all of this."""
        position = bisect(self._spans, (start, len(self._text)))
        return position > 0 and end <= self._spans[position - 1][1]

    def without_substitutions(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The parts of a span around the code that is embedded in it, as in `f"a{b}c"`."""
        position = bisect(self._spans, (start, len(self._text))) - 1
        embedded = self._substitutions_in(position) if position >= 0 else []
        number = bisect(embedded, (start, 0))
        while number < len(embedded) and embedded[number][0] < end:
            if start < embedded[number][0]:
                yield start, embedded[number][0]
            start = embedded[number][1]
            number += 1
        if start < end:
            yield start, end

    def _substitutions_in(self, position: int) -> list[tuple[int, int]]:
        if position not in self._substitutions:
            start, end = self._spans[position]
            opening = self._text[max(0, start - 6) : start]
            pattern = ""
            if self._pattern == _XML:
                pattern = _STATEMENT_PARAMETER
            elif self._pattern == _SCRIPT and opening.endswith("`"):
                pattern = rf"\\.|({_SUBSTITUTION})"
            elif self._pattern == _PYTHON and regex(r"""(?i)\b(?:[ft]r?|r[ft])["']+$""").search(opening):
                pattern = _FIELD
            matches = regex(pattern).finditer(self._text, start, end) if pattern else ()
            self._substitutions[position] = [found.span() for found in matches if found[1]]
        return self._substitutions[position]
