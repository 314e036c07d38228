"""Making a whole file of a piece of code, and bringing the findings back to the piece's own lines."""

import re
import textwrap
from collections import defaultdict
from functools import cache
from string import Template
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from redline.data_files import read_beside
from redline.errors import RedlineError
from redline.findings import Category, Evidence, Finding
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.git.sources import whole_files
from redline.program.facts import Function, Variable
from redline.program.index import Index
from redline.secrets import mask
from redline.syntax.languages import extension_of, language_named
from redline.syntax.parsing import parse, text_of
from redline.text import decode, split_lines
from redline.tools.searching import excerpt

Shape = Literal["file", "members", "signatures", "statements"]

_FAMILIES = {"typescript": "javascript", "tsx": "javascript"}
_FENCED = re.compile(r"\A\s*(```[^\n`]*)\n.*\n[ \t]*(```)\s*\Z", re.DOTALL)
_HEADER = ("package_declaration", "import_declaration")
_JAVA_TYPES = re.compile(r"(?:class|interface|enum|record|annotation_type)_declaration")
_JAVA_MEMBER = re.compile(r"^[ \t]*(?:(?:private|protected|public|static)\b|@[A-Z])", re.MULTILINE)
_PYTHON_METHOD = re.compile(r"^(?:async )?def \w+\(\s*(?:self|cls)\b", re.MULTILINE)
_MAPPER_STATEMENT = re.compile(r"\s*<(?:select|insert|update|delete|sql|resultMap)\s+id\b")
_ASSUMED_SOURCE = re.compile(r"^Request data from `[^`]*`")
_FUNCTIONS = re.compile(
    r"(?:function|class|decorated)_definition|(?:function|method|class|type)_declaration|export_"
)
_READING = re.compile(r"binary_|interpolation|template_substitution|argument|tuple")
_DECLARING = re.compile(
    r"declarator|parameter|pattern|import|dotted_name|_definition|_declaration|for_|resource"
)
_TEXT_TYPES = ("String", "CharSequence", "str", "string", "any")
_NOT_DATA = (
    "self",
    "cls",
    "req",
    "request",
    "res",
    "response",
    "next",
    "db",
    "conn",
    "connection",
    "cursor",
    "session",
)
# SQL, commands and code are never safely built from a parameter. A path or a URL often is.
_ALWAYS_GRAVE = {77, 78, 89, 94, 95}
_ASSUMPTION = (
    "The snippet does not show where its inputs come from, so they are taken to come from a request."
)


class _Scaffold(Struct, frozen=True, kw_only=True):
    members: tuple[str, str]
    signatures: tuple[str, str] | None = None
    statements: tuple[str, str] | None = None
    indent: str = ""
    parameter: str = "$name"
    caller: str = ""
    call: str = ""
    method_call: str = ""
    outside_value: str = ""
    other_value: str = ""
    declarations: dict[str, str] = {}


class Program(Struct, frozen=True, kw_only=True):
    path: str
    text: str
    lines: list[str]
    """The snippet's own, masked."""
    lines_before: int = 0

    def as_change(self, policy: Snapshot, purpose: str) -> Change:
        change = whole_files(Snapshot.of({self.path: self.text}), title="the snippet", policy=policy)
        return replace(change, description=purpose)

    def own(self, findings: list[Finding], category: Category | None) -> list[Finding]:
        """Those that lie in the snippet, and not in what was put around it."""
        own = []
        for finding in findings:
            if self._holds(finding.line) and category in (None, finding.category):
                is_doubtful = self.rests_on_assumption(finding) and _ALWAYS_GRAVE.isdisjoint(finding.cwe)
                own.append(
                    replace(finding, severity="warning")
                    if is_doubtful and finding.severity == "critical"
                    else finding
                )
        return own

    def rests_on_assumption(self, finding: Finding) -> bool:
        return finding.is_flow and any(not self._holds(step.line) for step in finding.evidence[:1])

    def shown(self, finding: Finding) -> Finding:
        line = finding.line - self.lines_before
        end_line = min(finding.end_line - self.lines_before, len(self.lines))
        shown_lines = self.lines[line - 1 : end_line][: finding.code.count("\n") + 1]
        is_verbatim = "\n".join(shown_lines) == finding.code
        steps = [
            Evidence(self.path, step.line - self.lines_before, step.note, self._excerpt(step.line))
            for step in finding.evidence
            if self._holds(step.line)
        ]
        message = finding.message
        if self.rests_on_assumption(finding):
            message = f"{_ASSUMED_SOURCE.sub('An input', message)} {_ASSUMPTION}"
        return replace(
            finding,
            line=line,
            end_line=end_line,
            message=message,
            code=finding.code if is_verbatim else self._excerpt(finding.line),
            replacement=finding.replacement if is_verbatim else None,
            evidence=tuple(steps),
        )

    def _holds(self, line: int) -> bool:
        return 1 <= line - self.lines_before <= len(self.lines)

    def _excerpt(self, line: int) -> str:
        return excerpt(self.lines[line - self.lines_before - 1])


def complete(code: str, language_name: str) -> Program:
    language = language_named(language_name)
    if language is None:
        raise RedlineError(
            f"`{language_name}` is no language that Redline knows; name one such as java or python"
        )
    document = decode(code.encode(), ("utf_8",))
    code = document.text if document else ""
    if fenced := _FENCED.match(code):
        code = code[: fenced.start(1)] + code[fenced.end(1) : fenced.start(2)]
    if not code.strip():
        raise RedlineError("the code is empty")
    path = f"{'Snippet' if language == 'java' else 'snippet'}.{extension_of(language)}"
    lines = split_lines(mask(code, path))
    scaffold = _scaffolds().get(_FAMILIES.get(language, language))
    if scaffold is None:
        return Program(path=path, text=code, lines=lines)

    code = (textwrap.dedent(code) if scaffold.indent else code).removesuffix("\n")
    root = parse(language, code + "\n")
    shape = _shape(language, code, root, scaffold)
    before, after = ("", "") if shape == "file" else getattr(scaffold, shape)
    start = _end_of_header(root, code) if language == "java" else 0
    indent = "" if shape == "file" else scaffold.indent
    body = indent + code[start:].replace("\n", f"\n{indent}")

    def assembled(parameters: str, declarations: str) -> str:
        ending = after if "$declarations" in after or language == "java" else f"{after}\n$declarations"
        opening = _fill(before, parameters=parameters)
        return f"{code[:start]}{opening}{body}{_fill(ending, declarations=declarations)}\n"

    uses = _uses_of_names(parse(language, assembled("", "")))
    declarations = _declarations(uses, scaffold)
    inputs = [name for name, places in uses.items() if name[0].islower() and all(map(_READING.match, places))]
    parameters = [_fill(scaffold.parameter, name=name) for name in inputs if name not in declarations]
    text = assembled(", ".join(parameters), "\n".join(declarations.values()))
    text += _assumed_caller(path, text, uses, scaffold)
    return Program(path=path, text=text, lines=lines, lines_before=before.count("\n"))


def _shape(language: str, code: str, root: Node, scaffold: _Scaffold) -> Shape:
    kinds = {child.type for child in root.named_children}
    has_functions = any(map(_FUNCTIONS.match, kinds))
    if language == "xml":
        return "members" if _MAPPER_STATEMENT.match(code) else "file"
    if language == "go":
        if "package_clause" in kinds:
            return "file"
        return "members" if has_functions else "statements"
    if language == "java":
        if methods := [child for child in root.named_children if child.type == "method_declaration"]:
            return (
                "members" if any(method.child_by_field_name("body") for method in methods) else "signatures"
            )
        if any(map(_JAVA_TYPES.fullmatch, kinds)):
            return "file"
        return "members" if _JAVA_MEMBER.search(code) else "statements"
    if language == "python":
        if _PYTHON_METHOD.search(code):
            return "members"
        return "file" if has_functions else "statements"
    if root.has_error and not parse(language, code.join(scaffold.members)).has_error:
        return "members"
    is_module = has_functions or "import_statement" in kinds or re.search(r"=>|\bfunction\b", code)
    return "file" if is_module else "statements"


def _end_of_header(root: Node, code: str) -> int:
    end = max((child.end_byte for child in root.named_children if child.type in _HEADER), default=0)
    return len(code.encode()[:end].decode())


def _uses_of_names(root: Node) -> dict[str, set[str]]:
    """For each name, the kinds of syntax that it stands in."""
    uses = defaultdict(set)
    pending = [root]
    while pending:
        node = pending.pop()
        target = node.child_by_field_name("left") if "assignment" in node.type else None
        for child in reversed(node.named_children):
            if child.type.endswith("identifier") and child.type != "type_identifier":
                is_value = child in (node.child_by_field_name("value"), node.child_by_field_name("right"))
                is_declared = child == target or (_DECLARING.search(node.type) and not is_value)
                uses[text_of(child) or "_"].add("declared" if is_declared else node.type)
            pending.append(child)
    return uses


def _declarations(uses: dict[str, set[str]], scaffold: _Scaffold) -> dict[str, str]:
    return {
        name: _fill(template, name=name, type=name[0].upper() + name[1:])
        for name, places in uses.items()
        for pattern, template in scaffold.declarations.items()
        if "declared" not in places and re.fullmatch(pattern, name)
    }


def _assumed_caller(path: str, text: str, uses: dict[str, set[str]], scaffold: _Scaffold) -> str:
    """Data flow needs a source, and a snippet's inputs have none."""
    facts = Index(Snapshot.of({path: text})).facts(path) if scaffold.caller else None
    calls = [
        _call_of(function, scaffold)
        for function in (facts.functions if facts else ())
        if _lacks_a_caller(function, uses) and any(map(_takes_text, _inputs_of(function)))
    ]
    return _fill(scaffold.caller, calls="\n".join(calls)) + "\n" if calls else ""


def _lacks_a_caller(function: Function, uses: dict[str, set[str]]) -> bool:
    is_uncalled = uses.get(function.name, set()) <= {"declared"}
    return is_uncalled and function.name.isidentifier() and not _is_handler(function)


def _inputs_of(function: Function) -> list[Variable]:
    return [parameter for parameter in function.parameters if parameter.name not in ("self", "cls")]


def _call_of(function: Function, scaffold: _Scaffold) -> str:
    arguments = [
        _fill(scaffold.outside_value, name=parameter.name) if _takes_text(parameter) else scaffold.other_value
        for parameter in _inputs_of(function)
    ]
    template = scaffold.method_call if function.owner and scaffold.method_call else scaffold.call
    return _fill(template, owner=function.owner or "", name=function.name, arguments=", ".join(arguments))


def _is_handler(function: Function) -> bool:
    """A framework calls it, and the analysis knows with what."""
    return any(
        re.search(r"Mapping$|\.(?:route|get|post|put|patch|delete)$", one.name)
        for one in function.annotations
    )


def _takes_text(parameter: Variable) -> bool:
    if parameter.type:
        return parameter.type.name in _TEXT_TYPES
    return parameter.name.isidentifier() and parameter.name not in _NOT_DATA


def _fill(template: str, **values: str) -> str:
    return Template(template).safe_substitute(values)


@cache
def _scaffolds() -> dict[str, _Scaffold]:
    return read_beside(__file__, dict[str, _Scaffold], "snippets.toml")
