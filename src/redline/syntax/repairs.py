"""Valid syntax that a grammar lacks, and what the parser is shown in its place.

A stand-in is as long as the text that it hides, so every position holds. It hides no code that runs, and it
should leave valid code valid wherever its pattern matches. Delete a row when its grammar learns the syntax.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node

_BLANK = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))


class Repair(Struct, frozen=True):
    pattern: str
    """Its last group that matches is replaced."""
    stand_in: str | Callable[[bytes], bytes]
    """A text is filled up with blanks."""
    place: str
    """The kinds of the nodes around the stand-in's first byte, outermost first, must end like this."""
    sign: str = ""
    """Where this is found, the grammar may misread the syntax without an error."""
    is_needed: Callable[[Node], bool] | None = None
    """Asked of the node at that byte in the unrepaired tree."""
    suits_patterns: bool = True
    """False if it hides syntax that a rule may look for, and that is found without it."""


class Patch(Struct, frozen=True):
    start: int
    end: int
    stand_in: bytes
    place: str


def patches_for(repair: Repair, source: bytes, root: Node) -> Iterator[Patch]:
    for found in re.finditer(repair.pattern.encode(), source):
        if found.lastindex is None:
            continue
        start, end = found.span(found.lastindex)
        if repair.is_needed and not repair.is_needed(
            root.descendant_for_byte_range(start, start + 1) or root
        ):
            continue
        old = source[start:end]
        new = repair.stand_in.encode() if isinstance(repair.stand_in, str) else repair.stand_in(old)
        new += old[len(new) :].translate(_BLANK)
        if new != old:
            yield Patch(start, end, new, repair.place)


def _nested(plain: str, opening: str, closing: str) -> str:
    """Any run of `plain` and of brackets around the same, eight deep."""
    inside = f"(?:{plain})*+"
    for _ in range(8):
        inside = f"(?:(?:{opening}){inside}{closing}|{plain})*+"
    return inside


_NAME = r"(?:[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+)"
_WORD_START = r"(?<![\w$\x80-\xff])"
_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,2000}+"|'(?:[^'\\\n]|\\.){0,2000}+')"""
_COMMENT = r"(?://.{0,2000}+|/\*(?s:.{0,2000}?)\*/)"
_SPACE = rf"(?:\s++|{_COMMENT}){{0,200}}+"

_JAVA_NAME = rf"{_NAME}(?:\.{_NAME}){{0,20}}+"
_JAVA_LIST = r"\(" + _nested(rf"{_STRING}|[^()\"';]", r"\(", r"\)") + r"\)"
_JAVA_ANNOTATION = rf"@{_JAVA_NAME}(?:\s*+{_JAVA_LIST})?+"
_JAVA_MODIFIERS = rf"(?:(?:final\b|{_JAVA_ANNOTATION})\s*+){{1,20}}+"
_JAVA_TYPE_ARGUMENTS = "<" + _nested(r"[^<>(){};=\"']", "<", ">") + ">"
_JAVA_UNNAMED = (
    rf"(?:{_JAVA_MODIFIERS})?+{_JAVA_NAME}\s*+(?:{_JAVA_TYPE_ARGUMENTS}\s*+)?+(?:\[\]\s*+)*+"
    rf"(?:_\b|{_JAVA_LIST})"
)
_JAVA = (
    # case final String s, Box(@Valid String s)
    Repair(
        rf"(?:\bcase\b|\binstanceof\b|[(,]){_SPACE}({_JAVA_MODIFIERS})(?={_NAME})",
        "",
        "switch_label|record_pattern_body|instanceof_expression",
    ),
    # o instanceof Api.Text(String s)
    Repair(
        rf"(?:\bcase\b|\binstanceof\b|[(,]){_SPACE}({_JAVA_NAME})(?=\s*+(?:{_JAVA_TYPE_ARGUMENTS}\s*+)?+\()",
        lambda name: name.replace(b".", b"_"),
        r"record_pattern (generic_type )?\w*identifier",
    ),
    # case A _, B _
    Repair(rf"\bcase\b{_SPACE}{_JAVA_UNNAMED}((?:{_SPACE},{_SPACE}{_JAVA_UNNAMED})++)", "", r"switch_\w+"),
    # check(s); super(s);
    Repair(
        rf"[;}}]{_SPACE}(?:(?:{_NAME}\.){{1,20}}+|{_JAVA_TYPE_ARGUMENTS}\s*+)?(?:(s)uper|(t)his)(?=\s*+\()",
        "_",
        "method_invocation identifier",
    ),
    Repair(rf"[;}}]{_SPACE}({_JAVA_TYPE_ARGUMENTS})\s*+(?:super|this)\s*+\(", "", "constructor_body"),
    # import module java.sql;
    Repair(rf"\bimport\s++(module)\s++{_NAME}", "", "import_declaration"),
    # String @Nullable ... names
    Repair(rf"({_JAVA_ANNOTATION}(?:\s*+{_JAVA_ANNOTATION}){{0,20}}+)\s*+\.\.\.", "", "spread_parameter"),
    # 0_10, 1__000
    Repair(rf"{_WORD_START}(\d\w*+)", lambda digits: digits.replace(b"_", b"0"), r"\w+_literal"),
    # try (this)
    Repair(r"\btry\s*+\(\s*+(t)his\s*+[;)]", "_", "resource identifier"),
)

_PYTHON_TEXT = (
    r"""(?>#.{0,2000}+|\"\"\"(?s:[^\\]|\\.)*?(?:\"\"\"|\\?\Z)|'''(?s:[^\\]|\\.)*?(?:'''|\\?\Z)|"""
    + _STRING
    + ")"
)
_PYTHON_INSIDE = _nested(rf"{_PYTHON_TEXT}|[^()\[\]{{}}]", r"[(\[{]", r"[)\]}]")
_PYTHON_GROUP = rf"(?:{_PYTHON_TEXT}|[(\[{{]{_PYTHON_INSIDE}[)\]}}])"


def _defaults_as_bounds(parameters: bytes) -> bytes:
    return re.sub(
        f"{_PYTHON_GROUP}|=".encode(), lambda part: b":" if part[0] == b"=" else part[0], parameters
    )


def _is_in_damaged_statement(node: Node) -> bool:
    while not node.has_error and node.parent and not node.type.endswith("_statement"):
        node = node.parent
    return node.has_error


_PYTHON = (
    # def first[T = int]()
    Repair(
        rf"\b(?:def|class|type)[ \t]++{_NAME}[ \t]*+\[({_PYTHON_INSIDE})\]",
        _defaults_as_bounds,
        r"type_parameter( \S+)*",
    ),
    # lazy import json
    Repair(r"(?m)(?:^|[;:])[ \t]*+(lazy[ \t])[ \t]*+(?:import|from)\b", "pass;", "pass_statement pass"),
    # {**each for each in dictionaries}
    Repair(
        rf"\{{(?:\s|#.{{0,2000}}+)*+(\*)\*(?=(?>{_PYTHON_GROUP}|[^,()\[\]{{}}]){{1,500}}?\bfor\b)",
        "",
        "set_comprehension",
    ),
    # f"{name:=^10}" is read as an assignment
    Repair(r"\{\w++:(=)", "<", "format_specifier", sign=r":=(?<=\w:=)"),
    # return *[a], *(b)
    Repair(
        r"""(?:[=,:\[]|\b(?:return|yield|in))\s*+(\*)(?=[(\[{"'-]|await\b)""",
        "+",
        r"(expression_list|subscript|type)( \w+)* unary_operator \+",
    ),
    # In brackets, the line after an operator may be indented less than its statement.
    Repair(
        rf"{_PYTHON_TEXT}|\bimport\s*+\*|(?:[-+*/%&|^@<>=]|(?<![\d.])\.|\b(?:and|or|not|in|is|if|else))"
        r"((?:[ \t\r]*+(?:#.*+)?\n)++)",
        lambda breaks: b" " * len(breaks),
        r"\w+_(operator|expression|argument|clause|parameter)|attribute",
        is_needed=_is_in_damaged_statement,
    ),
)

_ATTRIBUTES = rf"\{{(?:{_STRING}|[\w\s:,])*+\}}"
_MEMBER_END = r"[ \t]*+[?!]?[ \t]*+[=:;}\r\n]"
_SCRIPT = (
    # export * from "./a.json" with { type: "json" }
    Repair(
        rf"(?:[}}*]|\bas\s++\S{{1,200}}+)\s*+from\s*+{_STRING}\s*+(with\s*+{_ATTRIBUTES})"
        rf"|\b(?:from|import)\s*+{_STRING}[ \t]*+(assert\s*+{_ATTRIBUTES})",
        "",
        "program|statement_block|(im|ex)port_statement",
    ),
    # import defer * as a from "a", import source a from "a"
    Repair(rf"\bimport\s++(defer(?=\s*+\*)|source(?=\s++{_NAME}\s++from\b))", "", "import_statement"),
    # import.defer("a")
    Repair(r"\bimport(\.(?:defer|source))\s*+\(", "", "call_expression"),
    # using a: A = open(), for (await using a of all)
    Repair(
        rf"\bfor\s*+(?:await\s*+)?\(\s*+((?:await\s++)?using)[ \t]++(?!of\s|in\s){_NAME}"
        rf"|\b((?:await\s++)?using)[ \t]++{_NAME}\s*+:",
        "const",
        "const",
    ),
    # Keywords in some places, and names in all others.
    Repair(
        rf"{_WORD_START}(?=(?:using|accessor|abstract)\b"
        r"(?![ \t]++(?!(?:in|instanceof|of|as)\b)[\w$#\[\"']))(.)",
        "_",
        r"(?<!member_expression property_)(?<!pair property_)identifier(_pattern)?",
    ),
    # a?.5:1
    Repair(r"\?(\.)\d", "0", "number"),
    # static accessor name = ""
    Repair(
        rf"\b(accessor)[ \t]++(?:#?{_NAME}|{_STRING}|\[.{{1,200}}?\]){_MEMBER_END}",
        "",
        r"class_body|\w*field_definition",
    ),
    # @(decorators[0])
    Repair(r"(\s@)\(", "@_", "decorator @"),
    # String.raw`C:\users`
    Repair(r"\\(?:\\|u[0-9a-fA-F{]{4}|u\{|x[0-9a-fA-F]{2}|([ux]))", "_", "template_string escape_sequence"),
)
_JSX = (
    # <a href="?page=2&size=20">Q&A</a>
    Repair(
        r"(&)(?!(?:[A-Za-z]{1,30}|#\d{1,5}|#[xX][0-9a-fA-F]{1,6});)",
        "|",
        "jsx_text|jsx_attribute string string_fragment",
    ),
)

# A parenthesis may only follow punctuation, so that this is never a call.
_TYPE = _nested(
    rf"""{_STRING}|{_COMMENT}|=>|[^<>()\[\]{{}}"'`=/]""", r"[<\[{](?:\s*+\()?|[:,|&]\s*+\(", r"[>\]})]"
)
_TYPE_ARGUMENTS = rf"<{_TYPE}>"
_LINE_START = rf"""[\w>\])}}"'](?<!=>)[ \t\r]*+(?:{_COMMENT}[ \t\r]*+)?\n(?:\s*+{_COMMENT}){{0,200}}+\s*"""


def _follows_an_operation(node: Node | None) -> bool:
    operand = node.prev_sibling if node else None
    return operand is not None and operand.type in ("binary_expression", "unary_expression")


_TYPESCRIPT = (
    # ok && db!.query(a) is read as (ok && db)!.query(a)
    Repair(
        r"(!)(?<=[\w)\]]!)(?!=)",
        "",
        "",
        sign=r"!(?<=[\w)\]]!)(?!=)",
        is_needed=_follows_an_operation,
        suits_patterns=False,
    ),
    # "a" + load<T>(b) is read as ("a" + load)<T>(b)
    Repair(
        r"(<(?:[^<>]|<[^<>]*+>)*+>)\(",
        "",
        "call_expression",
        sign=r">\(",
        is_needed=lambda bracket: _follows_an_operation(bracket.parent),
        suits_patterns=False,
    ),
    # export type * from "a"
    Repair(r"\bexport\s++(type)\s*+\*", "", "export_statement"),
    # export { type }
    Repair(r"[{,]\s*+(t)ype(?=\s*+[,}]|\s++as\s++\w++\s*+[,}])", "_", "export_specifier identifier"),
    # interface Box<in out T>
    Repair(
        rf"[<,]{_SPACE}(?:const\s++)?(in(?:\s++out)?|out)\s++(?!extends\b)"
        rf"(?=(?:const\s++)?{_NAME}\s*+(?:[,>=]|extends\b))",
        "",
        "type_parameters?",
    ),
    # import("a").B[], load<typeof import("a")>()
    Repair(
        rf"\b(import\(\s*+{_STRING}\s*+(?:,[\w\s{{}}:,\"'-]*+)?\))",
        "Import",
        r"type_query( member_expression)* identifier|nested_type_identifier.* identifier|type_identifier",
        sign=r"<\s*(?:typeof )?import\(",
    ),
    # sql<Row>`select 1`
    Repair(rf"(?<=[\w)\]])({_TYPE_ARGUMENTS})\s*+`", "", "call_expression", sign=r">`"),
    # A member that starts with `<T>(` or `in:`, after one without a semicolon.
    Repair(
        rf"{_LINE_START}([ \t])(?=<(?:[^<>]|<[^<>]*+>)*+>\(|in\??:)", ";", "(object_type|interface_body) ;"
    ),
    Repair(
        r"\n[ \t]*+(i)nstanceof\??:|[\[,]\s*+(?:\.\.\.)?"
        r"(?=(?:any|boolean|never|number|object|string|symbol|unknown)\??:)(.)",
        "_",
        r"(tuple_type \w+( rest_pattern)?|property_signature) \w*identifier",
    ),
    # static [key: string]: number, abstract override name: string
    Repair(
        rf"\b(static)\s++(?:readonly\s++)?\[{_NAME}\s*+:|\babstract\s++(override)\s++(?={_NAME})",
        "",
        "class_body|public_field_definition",
    ),
    # declare module "a" { global {} }
    Repair(r"(?m)(?:^|[{;}])[ \t]*+(global)\s*+\{", "", "statement_block"),
    # export default function (): A;
    Repair(
        r"\bexport\s++(default\s++(?:async\s++)?function)\s*+[(<]",
        "function _",
        "function_signature function",
    ),
    # export import a = require("a")
    Repair(rf"\b(export)\s++import\s++{_NAME}\s*+=\s*+require\b", "", "program|statement_block"),
)

_GO = (
    # new(limit())
    Repair(r"\b(n)ew\((?![A-Za-z_*][\w.*]*+\))", "_", "call_expression identifier"),
    # make(n - 1), where `make` is the program's own
    Repair(r'\b(m)ake\((?=[\d"&]|(?!func\b|chan\b)[\w.]++\s*+[-+*/(])', "_", "call_expression identifier"),
    # if ; ok {}
    Repair(r"\b(?:if|switch)\s*+(;)", "", r"\w+_statement"),
    # var (limit = 1), with no line break before the parenthesis
    Repair(
        r"\b(?:var|const)\s*+(\(" + _nested(r"[^()\n;]", r"\(", r"\)") + r"\))",
        lambda group: b" " + group[1:-1] + b" " if group[1:-1].strip() else group,
        r"(var|const)_declaration",
    ),
    # func (l List[T]) Map[U any]()
    Repair(
        rf"\bfunc\s*+\([^()]*+\)\s*+{_NAME}(\[" + _nested(r"[^\[\]]", r"\[", r"\]") + r"\])\(",
        "",
        "method_declaration",
    ),
)

REPAIRS: dict[str, tuple[Repair, ...]] = {
    "java": _JAVA,
    "python": _PYTHON,
    "javascript": _SCRIPT + _JSX,
    "typescript": _SCRIPT + _TYPESCRIPT,
    "tsx": _SCRIPT + _TYPESCRIPT + _JSX,
    "go": _GO,
}
