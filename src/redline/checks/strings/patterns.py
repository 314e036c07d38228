"""A regular expression that cannot mean what it says, and a text that is mistaken for one."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.data_files import read_beside
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, dotted_name
from redline.regexes import lazy_regex

_ESCAPE_OR_CLASS = lazy_regex(
    r"\\Q.*?\\E|\\[pPxN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[[^\]]*\]|[^\]\\])*\]", re.DOTALL
)
_ONLY_SIGNS = lazy_regex(r"[.|$]|\|\||\.\w+\.|[*+?].*")
_MEANT_AS_EXPRESSION = lazy_regex(r"\\[sdw][+*]|\\s|\\[.|]|\[\^?(\w-\w)+\][+*]?|/.+/g[im]?")
_WORDS_IN_CLASS = lazy_regex(r"(?<!\\)\[\w{2,}(?:\|\w{2,})+\]")
_HALF_ANCHORED = lazy_regex(r"\^\w+(?:\|\w+)+\$")
_LOST_BACKSLASH = lazy_regex(r"(?<!\\)(?:\\\\)*(\\[dswDSW.])")


class _Knowledge(Struct, frozen=True):
    methods: str
    expressions: dict[str, int]
    texts: dict[str, int]
    characters: dict[str, int]


@cache
def _knowledge() -> _Knowledge:
    return read_beside(__file__, _Knowledge, "patterns.toml")


def find(program: Program) -> Iterator[Hit]:
    known = _knowledge()
    methods = frozenset(known.methods.split())
    for code in program.shared(edited_code):
        for call in code.nodes(ir.Call):
            if call.arguments and called_name(call) in methods:
                yield from _in_call(code, call, known)
        for made in code.nodes(ir.New):
            if (
                made.type.name == "RegExp"
                and made.arguments
                and isinstance(first := made.arguments[0], ir.Constant)
            ):
                if lost := _LOST_BACKSLASH.search(code.text(first)) if code.text(first)[:1] != "S" else None:
                    yield code.hit(made.line, "backslash", part=lost[1])
                elif fault := _mistake(str(first.value)):
                    yield code.hit(made.line, fault[0], part=fault[1])


def _in_call(code: Code, call: ir.Call, known: _Knowledge) -> Iterator[Hit]:
    name = code.scope.library_name(call) or ""

    def given(positions: dict[str, int]) -> str:
        found = (call.arguments[at:] for pattern, at in positions.items() if re.fullmatch(pattern, name))
        value = next((each[0] for each in found if each), None)
        text = "\\" if dotted_name(value) == "File.separator" else code.scope.constant(value)
        return text if isinstance(text, str) else ""

    if text := given(known.expressions):
        # `replaceAll(".", "*")` masks a text, and `$` appends to it.
        replacement = code.scope.constant(call.arguments[1]) if len(call.arguments) > 1 else None
        is_meant = (text == "." and replacement in ("*", "x", "X")) or (text in ".$" and "ompile" in name)
        if _ONLY_SIGNS.fullmatch(text) and not is_meant:
            yield code.hit(call.line, "sign", part=text)
        elif _is_broken(text, rejects_braces=code.scope.semantics.has_overloads):
            yield code.hit(call.line, "invalid")
        elif fault := _mistake(text):
            yield code.hit(call.line, fault[0], part=fault[1])
    elif _MEANT_AS_EXPRESSION.fullmatch(text := given(known.texts)):
        # Code that rewrites a regular expression looks for escapes as text.
        if called_name(call).lower() == "split" or len(text) > 2:
            yield code.hit(call.line, "literal", part=text, method=called_name(call))
    elif (
        len(text := given(known.characters)) > 2
        and re.search("[a-zA-Z]{2}", text)
        and (len(set(text)) < len(text) or re.fullmatch(r"\.[a-z]+|[A-Za-z]+[_:/ ]", text))
    ):
        yield code.hit(call.line, "characters", part=text, method=called_name(call))


def _is_broken(expression: str, rejects_braces: bool) -> bool:
    """Only by what every dialect rejects, and by Java's ban on a `{` that counts nothing."""
    if re.search(r"\(\?[a-z]*x|#|\[\[|\[\^?\]", expression):
        return False
    bare = _ESCAPE_OR_CLASS.sub("x", expression)
    is_open = bare.count("(") != bare.count(")") or "[" in bare or bare.endswith("\\")
    return is_open or (rejects_braces and re.search(r"\{(?!\d)", bare) is not None)


def _mistake(expression: str) -> tuple[str, str] | None:
    if re.search(r"\[[^\]]*A-z", expression):
        return "range", "A-z"
    if words := _WORDS_IN_CLASS.search(expression):
        return "class", words[0]
    return ("anchors", expression) if _HALF_ANCHORED.fullmatch(expression) else None
