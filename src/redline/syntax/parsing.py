"""Syntax trees. Tree-sitter counts rows from 0 and columns in bytes; these helpers hide that."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module

from msgspec import Struct
from tree_sitter import Language, Node, Parser, Range

from redline.syntax.repairs import REPAIRS, Patch, Repair, patches_for

MAX_NESTING = 400

_PLACE_DEPTH = 8
_ANY_END = 2**32 - 1
_TRAILING = range(0x80, 0xC0)
"""The bytes of a character after its first."""
_PROSE = re.compile(r"comment|string_fragment|jsx_text")

_GRAMMARS = {
    "java": ("tree_sitter_java", "language"),
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "go": ("tree_sitter_go", "language"),
    "html": ("tree_sitter_html", "language"),
    "xml": ("tree_sitter_xml", "language_xml"),
}


@cache
def grammar(language: str) -> Language:
    module, function = _GRAMMARS[language]
    return Language(getattr(import_module(module), function)())


class _Reading(Struct, frozen=True):
    """A syntax tree, with the grammar and the stand-ins that gave it."""

    root: Node
    language: str
    patches: Sequence[Patch] = ()


def parse(language: str, text: str) -> Node:
    """Each node has the position and the text that it has in `text`, also where a stand-in was parsed."""
    return _read(language, text).root


def for_patterns(language: str, text: str) -> tuple[str, str]:
    """The grammar and the text, character for character, to give ast-grep where it fails on `text`."""
    reading = _read(language, text, is_for_patterns=True)
    source = text.encode()
    pairs = zip(source, _patched(source, reading.patches), strict=True)
    return reading.language, bytes(new for old, new in pairs if new == old or old not in _TRAILING).decode()


def _read(language: str, text: str, is_for_patterns: bool = False) -> _Reading:
    source = text.encode()
    reading = _Reading(_parse(language, source), language)
    repairs = REPAIRS.get(language, ())
    if is_for_patterns:
        repairs = tuple(repair for repair in repairs if repair.suits_patterns)
    elif not reading.root.has_error:
        repairs = tuple(repair for repair in repairs if repair.sign and re.search(repair.sign, text))
    if repairs:
        reading = _repaired(reading, source, repairs)
    # JavaScript's grammar takes no keyword as the name of an attribute, as in `<i class="a">`.
    if language == "javascript" and reading.root.has_error:
        other = _read("tsx", text, is_for_patterns)
        return reading if other.root.has_error else other
    return reading


def _patched(source: bytes, patches: Sequence[Patch]) -> bytearray:
    shown = bytearray(source)
    for patch in patches:
        shown[patch.start : patch.end] = patch.stand_in
    return shown


def _repaired(plain: _Reading, source: bytes, repairs: Sequence[Repair]) -> _Reading:
    """Regexes cannot see syntax. So every patch is tried, and those in a wrong place are undone."""
    patches = [patch for repair in repairs for patch in patches_for(repair, source, plain.root)]
    if not plain.root.has_error:
        patches = [patch for patch in patches if not _PROSE.search(_place_of(plain.root, patch))]
    if not patches:
        return plain
    root = _parse(plain.language, source, patches)
    kept = [patch for patch in patches if re.search(f"(?:{patch.place})$", _place_of(root, patch))]
    if not kept:
        return plain
    if len(kept) < len(patches):
        root = _parse(plain.language, source, kept)
    return _Reading(root, plain.language, kept) if _damage(root) <= _damage(plain.root) else plain


def _parse(language: str, source: bytes, patches: Sequence[Patch] = ()) -> Node:
    if not patches:
        return Parser(grammar(language), included_ranges=_after_blank_lines(source)).parse(source).root_node
    shown = _patched(source, patches)
    root = Parser(grammar(language), included_ranges=_ranges(source, shown)).parse(shown).root_node
    # Nodes read their text from this buffer.
    shown[:] = source
    return root


def _after_blank_lines(source: bytes) -> list[Range]:
    """Nearly half of the time for a Vue file's script would go on the blanks that stand for its template."""
    blanks = len(source) - len(source.lstrip(b" \n"))
    start = source.rfind(b"\n", 0, blanks) + 1 if blanks < len(source) else 0
    rows = source.count(b"\n", 0, start)
    return [Range((rows, 0), (_ANY_END, _ANY_END), start, _ANY_END)]


def _ranges(source: bytes, shown: bytearray) -> list[Range]:
    """Ranges that cover the text. One starts after each hidden line break, which keeps the rows right."""
    ranges = []
    start, first_row, row, line_start = 0, 0, 0, 0
    for row, line_break in enumerate(re.finditer(b"\n", source), 1):
        if shown[line_break.start()] != ord("\n"):
            end = line_break.end()
            ranges.append(Range((first_row, 0), (row - 1, end - line_start), start, end))
            start, first_row = end, row
        line_start = line_break.end()
    return [*ranges, Range((first_row, 0), (row, len(source) - line_start), start, len(source))]


def _place_of(root: Node, patch: Patch) -> str:
    """The kinds of the innermost nodes around a patch's first byte."""
    kinds: list[str] = []
    node = root.descendant_for_byte_range(patch.start, patch.start + 1)
    while node is not None and len(kinds) < _PLACE_DEPTH:
        kinds.append(node.type)
        node = node.parent
    return " ".join(reversed(kinds))


def _damage(root: Node) -> int:
    return sum(last - first + 1 for first, last in damaged_lines(root))


def text_of(node: Node | None) -> str:
    text = None if node is None else node.text
    return "" if text is None else text.decode()


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def end_line_of(node: Node) -> int:
    return node.end_point[0] + 1


def damaged_lines(root: Node) -> list[tuple[int, int]]:
    """The first and last line of each stretch that does not parse."""
    stretches = []
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            stretches.append((line_of(node), end_line_of(node)))
        elif node.has_error:
            pending.extend(reversed(node.children))
    return stretches
