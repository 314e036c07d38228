"""A string that names a variable in braces, and is not of the kind that fills it in."""

import re
from collections.abc import Iterator

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name

_FIELD = re.compile(r"(?<![{$\\])\{([A-Za-z_]\w*)(?:[.\[(][^{}\s]*)?(?:![rsa])?(?::[^{}\s]*)?\}(?!\})")
_SUBSTITUTION = re.compile(r"\$\{([A-Za-z_$][\w$]*)[^{}]*\}")
_ROUTE = re.compile(r"""["']/[^$]*$""")
_DESCRIBES_FIELDS = re.compile(r"(?i)placeholder|占位符|\be\.g\.|\bsuch as\b")
_FILLS_LATER = re.compile(
    r"(?i).*(format|replace|template|render|route|sub|split|parse|includes|with|index|find).*|_|t|trn?|\w*gettext\w*"
)


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        semantics = code.scope.semantics
        if semantics.has_static_types:
            continue
        pattern = _SUBSTITUTION if semantics.has_prototypes else _FIELD
        for literal in code.nodes(ir.Constant):
            if (
                (
                    type(literal.value) is str
                    and "{" in literal.value
                    and (fields := list(pattern.finditer(literal.value)))
                )
                and all(_is_visible(code, each[1], literal) for each in fields)
                and not _DESCRIBES_FIELDS.search(literal.value)
                and _is_final(code, literal, fields[0][0])
            ):
                yield code.hit(literal.line, "script" if semantics.has_prototypes else "", field=fields[0][0])


def _is_visible(code: Code, name: str, literal: ir.Constant) -> bool:
    """A plain name of the module is also what a template would call its field."""
    declared = [*code.function.parameters, *code.nodes(ir.Declare), code.scope.locals.by_name.get(name)]
    if name == "this" or any(each and each.name == name and each.line <= literal.line for each in declared):
        return True
    is_code = re.search(rf"\{{{re.escape(name)}(?:\(|\.value\b)", str(literal.value))
    return bool(is_code) and (name in ("type", "len", "str") or code.scope.meaning(name) is not None)


def _is_final(code: Code, literal: ir.Constant, field: str) -> bool:
    """Whether the braces were not escaped on purpose, and nothing fills them later."""
    written = code.text(literal) or field
    if field not in written or "{" + field in written or "\\" + field in written or written.startswith("`"):
        return False
    # A template's dynamic slot, event or attribute name is code, which the facts keep as a key's text.
    if not literal.end and "[`" in str(literal.value):
        return False
    for parent, child in code.scope.ancestors(literal):
        match parent:
            case ir.Operation(operator="template"):
                # Only a plain string that is joined to an f-string has single braces in its source.
                if "{" + field in code.text(parent) or "\\" + field in code.text(parent):
                    return False
            case ir.Operation(operator="+" | "||" | "??") | ir.Conditional():
                continue
            case ir.Call():
                tables = [each for each in parent.arguments if isinstance(each, ir.Record)]
                keywords = {code.scope.constant(pair.key) for each in tables for pair in each.pairs}
                keywords |= {each.name for each in parent.keywords}
                return (
                    not _FILLS_LATER.fullmatch(called_name(parent))
                    and re.split("[:!]", field.strip("${}"))[0] not in keywords
                    and not _ROUTE.match(written)
                )
            case ir.Declare(name=name) | ir.Assign(target=ir.Name(name=name) | ir.Member(name=name)):
                is_filled = re.search(rb"\b%b\.(format|replace)" % re.escape(name.encode()), code.source)
                return not is_filled and not _FILLS_LATER.fullmatch(name) and "prompt" not in name.lower()
            case _:
                return isinstance(parent, ir.Jump | ir.New) or (
                    isinstance(parent, ir.Record) and field[0] == "$" and child is literal
                )
    return False
