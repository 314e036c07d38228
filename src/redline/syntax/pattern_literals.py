"""The words that a file must hold for a pattern to match. Looking for them is far cheaper than parsing."""

import re
from contextlib import suppress
from itertools import accumulate
from typing import Any

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.syntax.pattern_readings import METAVARIABLE

_WORD = lazy_regex(r"[A-Za-z_]\w+", re.ASCII)
_LITERAL = r"(?:\w|\\[.()\[\]$@])++"
_ALTERNATIVES = lazy_regex(
    rf"(?:\^|\\b)?(?:\((?:\?:)?({_LITERAL}(?:\|{_LITERAL})*+)\)|({_LITERAL}))(?![?*{{])"
)
# What means the same to Python as to Rust, and can be searched for in linear time.
_CLASS = r"\[\^?(?:\w-\w|[^\[\]\\&~-]|\\[^\w<>]|\\[dsw])++\]"
_PLAIN_PIECE = lazy_regex(
    rf"{_CLASS}\*?|(?<=[^(|^])\\s\*|\\[^\w<>]|\\[bdsw]|\(\?:|\((?!\?)|(?<![*?])\?|[^\\\[\]{{}}*+?(]"
)
_ANCHORS = ("^", "$", r"\b")
_MAX_BRANCHINGS = 8
_LONG_RUN = 500
_KEYWORD_OF_KIND = {
    "catch_clause": "catch",
    "except_clause": "except",
    "finally_clause": "finally",
    "try_statement": "try",
    "try_with_resources_statement": "try",
    "throw_statement": "throw",
    "raise_statement": "raise",
    "assert_statement": "assert",
    "synchronized_statement": "synchronized",
    "defer_statement": "defer",
    "debugger_statement": "debugger",
    "for_statement": "for",
    "enhanced_for_statement": "for",
    "for_in_statement": "for",
    "while_statement": "while",
    "if_statement": "if",
}
# Nearly every `new` has a word or sign before it that no statement can follow.
_NEW_AS_STATEMENT = r"new(?<!throw new)(?<!return new)(?<![=,?] new)(?<!=> new)(?<![(\[]new)\b"
_REGEX_OF_STATEMENT = {"new_expression": _NEW_AS_STATEMENT, "object_creation_expression": _NEW_AS_STATEMENT}
_JUMPS = ("return_statement", "break_statement", "continue_statement")
# Most such blocks are a few plain statements. In these no brace can be a part of a string or a comment.
_FINALLY_THAT_MAY_JUMP = r"""finally(?!\s*+\{(?:(?!return|break|continue)[^{}"'`/#<\\])*+\})"""


class Needs(Struct, frozen=True):
    """All of the words, fragments and regexes, and one option of each choice."""

    words: tuple[str, ...] = ()
    fragments: tuple[str, ...] = ()
    choices: tuple[tuple["Needs", ...], ...] = ()
    regexes: tuple[str, ...] = ()

    def are_met_by(self, text: str) -> bool:
        return (
            all(fragment in text for fragment in self.fragments)
            and all(word in text and re.search(rf"{word}\b", text, re.ASCII) for word in self.words)
            and all(re.search(regex, text) for regex in self.regexes)
            and all(any(option.are_met_by(text) for option in choice) for choice in self.choices)
        )


def needs_of(config: dict[str, Any]) -> Needs:
    """What any text that this ast-grep configuration matches must contain."""
    return _needs(config["rule"], config.get("utils") or {}, config.get("constraints") or {})


def _needs(rule: Any, utils: dict[str, Any], constraints: dict[str, Any]) -> Needs:
    if not isinstance(rule, dict):
        return Needs()
    required = [rule.get(relation) for relation in ("inside", "has", "precedes", "follows")]
    parts = [_needs(part, utils, constraints) for part in [*required, *rule.get("all", ())] if part]
    if isinstance(name := rule.get("matches"), str):
        others = {other: utility for other, utility in utils.items() if other != name}
        parts.append(_needs(utils.get(name), others, constraints))
    if isinstance(pattern := rule.get("pattern"), str):
        words = set(_WORD.findall(METAVARIABLE.sub(" ", pattern)))
        parts.append(Needs(words=tuple(sorted(words, key=len, reverse=True))))
        bound = [name[1:] for name in METAVARIABLE.findall(pattern)]
        parts.extend(_needs(constraints[name], utils, {}) for name in bound if name in constraints)
    if keyword := _KEYWORD_OF_KIND.get(str(rule.get("kind"))):
        parts.append(Needs(fragments=(keyword,)))
    is_statement = rule.get("inside") == {"kind": "expression_statement"}
    if is_statement and (start := _REGEX_OF_STATEMENT.get(str(rule.get("kind")))):
        parts.append(Needs(regexes=(start,)))
    inside = rule.get("inside")
    if rule.get("kind") in _JUMPS and isinstance(inside, dict) and inside.get("kind") == "finally_clause":
        parts.append(Needs(regexes=(_FINALLY_THAT_MAY_JUMP,)))
    if isinstance(regex := rule.get("regex"), str):
        parts.append(_needs_of_regex(regex))
    if options := rule.get("any"):
        parts.append(Needs(choices=(tuple(_needs(option, utils, constraints) for option in options),)))
    return Needs(
        tuple(word for part in parts for word in part.words),
        tuple(fragment for part in parts for fragment in part.fragments),
        tuple(choice for part in parts for choice in part.choices),
        tuple(regex for part in parts for regex in part.regexes),
    )


def _needs_of_regex(regex: str) -> Needs:
    """A plain regex is searched for as it is. Of any other, only a literal start tells anything."""
    start = _ALTERNATIVES.match(regex)
    is_literal = start is not None and regex[start.end() :] in ("", *_ANCHORS)
    pieces = _PLAIN_PIECE.findall(regex)
    if not is_literal and "".join(pieces) == regex and regex.count("(") + regex.count("?") <= _MAX_BRANCHINGS:
        # The start and the end of a node are nothing special in the file's text.
        unanchored = _in_linear_time(["(?:)" if piece in _ANCHORS else piece for piece in pieces])
        with suppress(re.error):
            if unanchored is not None:
                return Needs(regexes=(re.compile(unanchored).pattern,))
    if start is None or "|" in regex[start.end() :]:
        return Needs()
    literals = (start[1] or start[2]).replace("\\", "").split("|")
    return Needs(choices=(tuple(Needs(fragments=(literal,)) for literal in literals),))


def _in_linear_time(pieces: list[str]) -> str | None:
    """The regex, with one repeated class at most. A long run of that counts as a match, whatever follows."""
    runs = [at for at, piece in enumerate(pieces) if piece.startswith("[") and piece.endswith("*")]
    if not runs:
        return "".join(pieces)
    depths = list(
        accumulate(piece.startswith("(") - (piece[-1] == ")" and piece[0] in "()") for piece in pieces)
    )
    outermost = [piece for piece, depth in zip(pieces, depths, strict=True) if not depth]
    if len(runs) > 1 or depths[runs[0]] or "|" in outermost:
        return None
    before, repeated, after = "".join(pieces[: runs[0]]), pieces[runs[0]][:-1], "".join(pieces[runs[0] + 1 :])
    return f"{before}(?:{repeated}{{0,{_LONG_RUN}}}{after}|{repeated}{{{_LONG_RUN}}})"
