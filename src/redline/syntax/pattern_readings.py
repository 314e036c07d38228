"""What a fragment of code means as a pattern.

ast-grep parses a pattern as a whole file, where `fmt.Println($A)` is a type conversion and a `catch` is an
error, and then silently matches nothing. So each pattern is tried in the places where such code can stand.
"""

import re
from functools import lru_cache
from typing import Any

from ast_grep_py import SgNode, SgRoot
from msgspec import Struct

from redline.regexes import lazy_regex

METAVARIABLE = lazy_regex(r"\$(?:\$\$(?:[A-Z_][A-Z_0-9]*)?|\$?[A-Z_][A-Z_0-9]*)")

_ONLY_METAVARIABLES = lazy_regex(r"(?:[\s,;]*+µ[µA-Z_0-9]*+)++[\s,;]*+")
_STRING = lazy_regex(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`""")
_HOLE = "…"
# Java's grammar takes a keyword for a name where no keyword fits, so `catch (E e) {}` can be a constructor.
_JAVA_KEYWORDS = {"catch", "finally", "class", "interface", "enum", "else", "throws", "case", "implements"}


class _Places(Struct, frozen=True):
    usual: tuple[str, ...]
    """A pattern means all that it can in these places."""
    rare: tuple[str, ...] = ()
    """Otherwise, what it means in the first of these that takes it."""
    endings: tuple[str, ...] = (" {}",)
    """Otherwise it may be the start of a construct, which one of these completes."""


_SCRIPT_PLACES = (
    "try {} …",
    "class Z { … }",
    "z = { … }",
    "switch (z) { … }",
    "… class Z {}",
    "let z…",
    "z = <z … />",
)
_C_PLACES = _Places(("void z() { …; }", "void z() { … }", "…"))
_PLACES = {
    "java": _Places(
        ("…", "…;", "class Z { … }", "class Z { …; }", "assert …;", "class Z extends … {}"),
        ("… class Z {}", "try {} …", "switch (z) { … }", "void z(…) {}", "void z() … {}", "class Z … {}"),
        (" {}", " finally {}"),
    ),
    "python": _Places(("…",), ("try: pass\n…", "…\ndef z(): pass", "z(…)", "{…}"), (" pass", ": pass")),
    "go": _Places(("func z() {\n…\n}", "…\n"), ("type z struct {\n…\n}", "var z …\n", "import …\n")),
    "javascript": _Places(("…",), _SCRIPT_PLACES),
    "typescript": _Places(("…", "let z: …"), _SCRIPT_PLACES),
    "tsx": _Places(("…", "let z: …"), _SCRIPT_PLACES),
    "c": _C_PLACES,
    "cpp": _C_PLACES,
    "csharp": _Places(("class Z { void z() { …; } }", "class Z { void z() { … } }", "class Z { … }", "…")),
}


@lru_cache(maxsize=4096)
def readings(pattern: str, language: str) -> tuple[str | dict[str, Any], ...]:
    """The ast-grep patterns that `pattern` stands for; none if it is not code of this language."""
    pattern = pattern.strip()
    places = _PLACES.get(language)
    if METAVARIABLE.fullmatch(pattern):
        return (pattern,)
    # Python would take `print(...)` literally, where people mean any arguments.
    if re.search(r"[(,]\s*\.\.\.\s*[,)]", _STRING.sub("", pattern)):
        return ()
    if places is None:
        return (pattern,) if _is_balanced(pattern) else ()
    by_kind: dict[str, dict[str, Any]] = {}
    for place in places.usual + places.rare:
        if by_kind and place in places.rare:
            break
        if reading := _reading(pattern, place, language):
            by_kind.setdefault(reading["selector"], reading)
    if by_kind:
        return tuple(by_kind.values())
    for ending in places.endings:
        if any(_reading(pattern + ending, place, language) for place in places.usual + places.rare):
            return (pattern,)
    return ()


def _reading(pattern: str, place: str, language: str) -> dict[str, Any] | None:
    before, _, after = place.partition(_HOLE)
    if after.startswith(";") and re.fullmatch(r".*;|(if|for|while)\b.*\)", pattern, re.DOTALL):
        return None
    # Not every grammar allows `$` in a name.
    code = METAVARIABLE.sub(lambda found: found[0].replace("$", "µ"), pattern)
    root = SgRoot(before + code + after, language).root()
    start, end = len(before), len(before) + len(pattern)
    nodes = _descendants(root)
    if any(_is_damage(node) for node in nodes):
        return None
    names = {node.text() for node in nodes if node.kind() in ("identifier", "type_identifier")}
    if language == "java" and names & _JAVA_KEYWORDS:
        return None
    for wanted_end in (end, end + 1) if after.startswith(";") else (end,):
        spanning = [
            node
            for node in nodes[1:]
            if node.is_named() and node.range().start.index == start and node.range().end.index == wanted_end
        ]
        if not spanning:
            continue
        kind = spanning[-1].kind()
        # ast-grep selects the first node of the kind, which has to be ours.
        if next(node for node in nodes if node.kind() == kind).range().start.index != start:
            return None
        if kind == "expression_statement" and language in ("javascript", "typescript", "tsx"):
            # The statement is meant, whether or not the code ends it with a semicolon.
            pattern = pattern.removesuffix(";")
        return {"context": before + pattern + after, "selector": kind}
    return None


def _descendants(root: SgNode) -> list[SgNode]:
    nodes = []
    pending = [root]
    while pending:
        nodes.append(pending.pop())
        pending.extend(reversed(nodes[-1].children()))
    return nodes


def _is_damage(node: SgNode) -> bool:
    if node.kind() == "ERROR":
        return not _ONLY_METAVARIABLES.fullmatch(node.text())
    if node.text() or node.parent() is None:
        return False
    # The parser made this token up. After `$$$`, which stands for whole statements, that is expected.
    previous = node.prev()
    return previous is None or not re.search(r"µ[A-Z_0-9]*$", previous.text()) or node.kind() != ";"


def _is_balanced(pattern: str) -> bool:
    code = _STRING.sub("", pattern)
    return all(code.count(opening) == code.count(closing) for opening, closing in ("()", "[]", "{}"))
