"""An Angular component's template in the intermediate form, by way of Vue's spelling of the same things."""

import html
import posixpath
import re
from collections.abc import Callable

from redline.program import ir
from redline.program.facts import Function, TypeDeclaration
from redline.program.paths import joined
from redline.program.script.types import nested_too_deep
from redline.program.script.vue import TEMPLATE_CODE
from redline.program.script.vue_template import TemplateReader
from redline.program.walking import annotation_named
from redline.regexes import lazy_regex
from redline.syntax.markup import Attribute, Element, Interpolation, parse_markup
from redline.syntax.parsing import MAX_NESTING

_BLOCK_TOKEN = lazy_regex(
    r"""\{\{.{0,2000}?\}\}|<[A-Za-z](?:"[^"]{0,2000}+"|[^"<>]){0,2000}+>"""
    r"|@(?P<block>\w++)(?:\s++if)?\s*+(?:\((?P<code>.{0,1000}?)\)\s*+)?\{"
    r"|@let\s++(?P<name>\w++)\s*+=(?P<value>[^;]{0,1000}+);|[{}]",
    re.DOTALL,
)
_PIPE = lazy_regex(
    r"""(?<!\|)\|(?!\|)\s*+(\w++)(?:\s*+:\s*+(?:'[^']*+'|"[^"]*+"|\{[^{}]*+\}|[\w.$?!-]++))*+"""
)
_PIPES_THAT_KEEP_ROWS = frozenset({"async", "ngrxPush", "slice", "paginate", "orderBy", "filter"})
_ALIAS = lazy_regex(r"\bas\s++([\w$]++)")
_ROW_VARIABLE = lazy_regex(r"\s*+let\s++([\w$]++)\s*+(?:;|$)")
_INTERPOLATION = lazy_regex(r"\{\{(.{0,2000}?)\}\}", re.DOTALL)


def component_selector(declaration: TypeDeclaration) -> str:
    selector = _settings(declaration).get("selector")
    return str(selector.value) if selector else ""


def template_path(declaration: TypeDeclaration, path: str) -> str | None:
    file = _settings(declaration).get("templateUrl")
    return joined(posixpath.dirname(path), str(file.value)) if file else None


def read_component_template(
    declaration: TypeDeclaration, path: str, read_text: Callable[[str], str | None]
) -> tuple[str, Function] | None:
    """The file that holds the template, and the template as a method. None for another kind of class."""
    if inline := _settings(declaration).get("template"):
        text = "\n" * (inline.line - 1) + str(inline.value)
    elif file := template_path(declaration, path):
        path, text = file, read_text(file) or ""
    else:
        return None
    markup = _translated(parse_markup(_blocks_as_elements(text)), 0)
    body = TemplateReader(is_method=True, refs=set()).read(markup)
    end = text.count("\n") + 1
    return path, Function(
        name=TEMPLATE_CODE, owner=declaration.name, line=1, start_line=1, end_line=end, body=body
    )


def _settings(declaration: TypeDeclaration) -> dict[object, ir.Constant]:
    decorator = annotation_named(declaration.annotations, "Component")
    record = decorator.arguments.get("value") if decorator else None
    return {
        pair.key.value: pair.value
        for pair in (record.pairs if isinstance(record, ir.Record) else ())
        if isinstance(pair.key, ir.Constant) and isinstance(pair.value, ir.Constant)
    }


def _blocks_as_elements(text: str) -> str:
    """`@for (...) { }` and its kin as elements with the older directives, on the same lines."""

    def replace(token: re.Match[str]) -> str:
        if token["name"]:
            directive, code = "*ngIf", f"{token['value']} as {token['name']}"
        elif token["block"] or token[0] == "{":
            directive, code = "*ngFor" if token["block"] == "for" else "*ngIf", token["code"] or "true"
        else:
            return "</ng-block>" if token[0] == "}" else token[0]
        lost_lines = "\n" * (token[0].count("\n") - code.count("\n"))
        # A `@let` stays open, since its name is in scope to the end of its parent.
        return f'<{"ng-let" if token["name"] else "ng-block"} {directive}="{html.escape(code)}"{lost_lines}>'

    return _BLOCK_TOKEN.sub(replace, text)


def _translated(nodes: list[Element | Interpolation], depth: int) -> list[Element | Interpolation]:
    if depth > MAX_NESTING:
        raise nested_too_deep()
    return [
        _element(node, depth)
        if isinstance(node, Element)
        else Interpolation(node.line, _without_pipes(node.code))
        for node in nodes
    ]


def _element(element: Element, depth: int) -> Element:
    names = {attribute.name for attribute in element.attributes}
    tag = "div" if element.tag.startswith("ng-") else "mat-table" if "mat-table" in names else element.tag
    translated = Element(tag, element.line)
    row_variable = None
    for attribute in element.attributes:
        if attribute.name.startswith("let-") and not attribute.code:
            row_variable = attribute.name.removeprefix("let-")
        elif attribute.name.startswith("*") and (declared := _ROW_VARIABLE.match(attribute.code)):
            row_variable = declared[1]
        elif binding := _binding(attribute):
            translated.attributes.append(binding)
        elif "{{" in attribute.code:
            shown = _INTERPOLATION.findall(attribute.code)
            translated.children.extend(Interpolation(attribute.line, _without_pipes(code)) for code in shown)
        elif not attribute.name.startswith(("#", "*", "@")):
            translated.attributes.append(attribute)
    translated.children.extend(_translated(element.children, depth + 1))
    if row_variable is None:
        return translated
    slot = Attribute("#default", element.line, f"{{row: {row_variable}}}")
    return Element("table-column", element.line, [slot], [translated])


def _binding(attribute: Attribute) -> Attribute | None:
    name, line, code = attribute.name, attribute.line, _without_pipes(attribute.code)
    first = code.partition(";")[0]
    if name in ("*ngFor", "*cdkVirtualFor"):
        return Attribute("v-for", line, first.replace("let ", "", 1))
    if name in ("*ngIf", "*ngrxLet"):
        alias = _ALIAS.search(code)
        if alias is None:
            return Attribute("v-if", line, first)
        return Attribute("v-for", line, f"{alias[1]} of [{first[: alias.start()]}]")
    if name.startswith("[("):
        return Attribute(f"v-model:{name[2:-2]}", line, code)
    if name.startswith("["):
        return Attribute(f":{name[1:-1]}", line, code)
    return Attribute(f"@{name[1:-1]}", line, code) if name.startswith("(") else None


def _without_pipes(code: str) -> str:
    """A pipe that formats becomes an operator, so that its result is not taken for its input."""

    def replace(pipe: re.Match[str]) -> str:
        return ("" if pipe[1] in _PIPES_THAT_KEEP_ROWS else "^ 0") + "\n" * pipe[0].count("\n")

    return _PIPE.sub(replace, code)
