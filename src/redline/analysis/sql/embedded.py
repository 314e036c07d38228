"""The SQL that code spells out: in annotations, and in the calls of drivers."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from redline.analysis.sql.tokens import SPLICE
from redline.data_files import read_beside
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import annotation_named, dotted_name, items_of
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_STARTS = re.compile(
    r"(?is)\s*(select\s.*\bfrom|(insert|replace)[\w\s]+into|update\s.*\bset|delete\s+from|with\s.*\sas)\b"
)
_MAPPER_ANNOTATIONS = ("Select", "Insert", "Update", "Delete")
_GLUED = re.compile(r"(?i)(from|where|and|or|set|values|order by|group by|limit|left join|join|having)\s")


class Embedded(Struct):
    function: DeclaredFunction
    text: str = ""
    lines: list[int] = []
    """The file's line for each line of `text`."""
    glued: list[tuple[int, str]] = []
    """The keywords that a concatenation joins to the word before them, with their lines."""
    is_mapper: bool = False
    call: ir.Call | None = None
    style: str = ""
    """Where the call's arguments stand, as drivers.toml says."""
    arguments: tuple[ir.Expression, ...] = ()
    """Those after the SQL."""

    def append(self, text: str, line: int, breaks: int = 0) -> None:
        """`breaks` is the number of line breaks in the literal's source."""
        inner = text.count("\n")
        first = line + max(0, breaks - inner) if inner else line
        if not self.lines:
            self.lines = [first]
        elif first != self.lines[-1] and (self.text[-1:].isspace() or text[:1].isspace()):
            self.text += "\n"
            self.lines.append(first)
        elif first != self.lines[-1] and re.match(r"\w", self.text[-1:]) and (word := _GLUED.match(text)):
            self.glued.append((first, word[1].upper()))
            self.text += "\n"
            self.lines.append(first)
        self.text += text
        self.lines += [first + min(step, breaks) for step in range(1, inner + 1)]


@cache
def _styles(language: str) -> dict[str, str]:
    table = read_beside(__file__, dict[str, dict[str, list[str]]], "drivers.toml")
    styles = table.get("script" if language in SCRIPT_LANGUAGES else language, {})
    return {method: style for style, methods in styles.items() for method in methods}


def embedded_in(index: Index, path: str) -> Iterator[Embedded]:
    resolver = index.resolver
    file = resolver.file(path)
    source = index.text(path).encode(errors="replace")
    for function in file.functions:
        marks = function.function.annotations
        mapper, query = annotation_named(marks, *_MAPPER_ANNOTATIONS), annotation_named(marks, "Query")
        is_native = query and resolver.constant(query.arguments.get("nativeQuery"), path, function) is True
        annotation = mapper or (query if is_native else annotation_named(marks, "NativeQuery"))
        if annotation and function.function.body is None:
            found = Embedded(function, is_mapper=bool(mapper))
            for item in items_of(annotation.arguments.get("value")):
                _spell(found, item, resolver.scope(function), source, set())
                found.text += " "
            if found.lines:
                yield found
    for method, style in _styles(language_of(path) or "").items():
        for site in file.call_sites.get(method, ()):
            call = site.call
            for position, argument in enumerate(call.arguments) if isinstance(call, ir.Call) else ():
                found = Embedded(site.caller, style=style, arguments=call.arguments[position + 1 :])
                found.call = call if isinstance(call, ir.Call) else None
                _spell(found, argument, resolver.scope(site.caller), source, set())
                if _STARTS.match(found.text):
                    yield found
                    break


def _spell(found: Embedded, node: ir.Expression, scope: Scope, source: bytes, seen: set[ir.Node]) -> None:
    line = node.line
    node = scope.only_value(node)
    if isinstance(node, ir.Name) and scope.local(node) is None and isinstance(scope.constant(node), str):
        meaning = scope.meaning(dotted_name(node) or "")
        if isinstance(meaning, DeclaredVariable) and meaning.path == scope.path and meaning.variable.value:
            node = meaning.variable.value
    if isinstance(node, ir.Constant) and isinstance(node.value, str):
        found.append(node.value, node.line, source.count(b"\n", node.start, node.end))
    elif isinstance(node, ir.Operation) and node.operator in ("+", "template") and node not in seen:
        for operand in node.operands:
            _spell(found, operand, scope, source, seen | {node})
    else:
        value = scope.constant(node)
        found.append(value if isinstance(value, str) else SPLICE, line)
