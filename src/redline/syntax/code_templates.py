"""Telling a code generator's template, named like the source that it makes, from broken source."""

from collections.abc import Sequence

from redline.regexes import lazy_regex
from redline.syntax.languages import language_of
from redline.text import line_at

_TEMPLATE_PATH = lazy_regex(r"(?i)templates?/|archetype-resources/|__\w+__\.|\{\{")
_DIRECTIVE = lazy_regex(
    r"(?m)^[ \t]*+#(?:(?:if|foreach|macro)[ \t]*+\([ \t!(]*+\$|set[ \t]*+\([ \t]*+\$|end\b"  # Velocity
    r"|(?:parse|include)[ \t]*+\()"
    r"|[<\[]/?#(?:if|list|assign|include|import|macro|else|elseif|--)"  # FreeMarker
    r"|\{%[-+]?\s*+[a-z]+\b[^\n]{0,300}?%\}|\{\{-?\s*+cookiecutter\b"  # Jinja
    r"|<%[-=_#\s]"  # EJS
    r"|\{\{~?[#/]\w[^\n}]{0,100}\}\}"  # Handlebars
)
_PLACEHOLDER_TEXT = r"(?:\$!?\{[A-Za-z_][^\n{}]{0,100}\}|\{\{ ?\.?[A-Za-z_][\w.| ()]{0,100}\}\})"
_PLACEHOLDER = lazy_regex(_PLACEHOLDER_TEXT)
# Elsewhere it may be a slip, as in `@Value(${port})`, or valid, as in `style={{ color }}`.
_PLACEHOLDER_IN_NAME = lazy_regex(
    r"\b(?:(?:package|class|interface|enum|def|func|function|const|let|var|type)[ \t]++[\w.]*+"
    rf"|import\b[\w\s.,*{{]{{1,200}}?){_PLACEHOLDER_TEXT}|{_PLACEHOLDER_TEXT}[A-Z][a-z]"
)
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_NOT_CODE = {
    "python": lazy_regex(rf"""(?s)\"{{3}}.*?(?:\"{{3}}|\Z)|'{{3}}.*?(?:'{{3}}|\Z)|{_QUOTED}|#[^\n]*+"""),
    "xml": lazy_regex(r"(?s)<!--.*?(?:-->|\Z)"),
    None: lazy_regex(
        rf"""(?s)\"{{3}}.*?(?:\"{{3}}|\Z)|{_QUOTED}|`(?:[^`\\]|\\.)*+`?|//[^\n]*+|/\*.*?(?:\*/|\Z)"""
        r"|<!--.*?(?:-->|\Z)|(?<=[=(,:] )/(?:[^/\\\n]|\\.)++/|(?<=\()/(?:[^/\\\n]|\\.)++/"
    ),
}
_VUE_EXPRESSION = lazy_regex(r'(?<=\s)(?:v-|[:@])[\w:.-]++="([^"]*+)"')
# Flow's types, uni-app's conditional compilation, and placeholders that are also valid code.
_PREPROCESSED = lazy_regex(r"@flow|// #if|\{\{\s*+[\w.]")
_FIXTURE_PATH = lazy_regex(r"fixtures?/")


def is_in_template_folder(path: str) -> bool:
    return _TEMPLATE_PATH.search(path) is not None


def may_be_template(path: str, text: str) -> bool:
    """Whether something else may turn the file into code. Far less sure than `is_code_template`."""
    if is_in_template_folder(path) or _FIXTURE_PATH.search(path):
        return True
    return not path.endswith(("vue", "x")) and bool(_DIRECTIVE.search(text) or _PREPROCESSED.search(text))


def is_code_template(path: str, text: str, damaged_lines: Sequence[tuple[int, int]]) -> bool:
    """Whether a template language's syntax, outside comments and strings, is why the file does not parse."""
    language = language_of(path)
    if language == "vue":
        text = _VUE_EXPRESSION.sub(r"\1", text)
    code = _NOT_CODE.get(language, _NOT_CODE[None]).sub(lambda found: "\n" * found[0].count("\n"), text)
    marks = list(_DIRECTIVE.finditer(code))
    # MyBatis has `${name}` of its own.
    if language != "xml" and (marks or is_in_template_folder(path) or _PLACEHOLDER_IN_NAME.search(code)):
        is_vue_syntax = language == "vue" and not marks
        marks += [each for each in _PLACEHOLDER.finditer(code) if not is_vue_syntax or each[0][0] == "$"]
    lines = (line_at(code, mark.end() - 1) for mark in marks)
    return any(first - 1 <= line <= last + 1 for line in lines for first, last in damaged_lines)
