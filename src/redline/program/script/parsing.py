"""Parsing scripts, also where they have valid syntax that the grammars lack."""

import re

from tree_sitter import Node

from redline.syntax.parsing import damaged_lines, parse

_IMPORT = r"""import\(\s*+["'][^"'\n]{1,300}+["']\s*+\)"""
_IMPORTED_TYPE = re.compile(rf"(?<=typeof ){_IMPORT}|\b{_IMPORT}(?=\.[A-Z])")
# As in styled.div<{ wide: boolean }>`...`
_TYPE_OF_TAG = re.compile(r"(?<=[\w)])<(?:\{[^`]{1,500}?\}|[A-Z][\w.<>, |&]{0,100})>(?=`)")
# The grammars take each `&` in the text of an element for the start of an entity.
_ELEMENT_TEXT = re.compile(r"(?<=[^=])>[^<>{}=]{1,2000}+(?=</|<[a-zA-Z]\w*+[ />])")
_LONE_AMPERSAND = re.compile(r"(?<!&)&(?!&|#?\w+;)")


def parse_script(text: str, language: str) -> Node:
    root = parse(language, text)
    if not root.has_error:
        return root
    # JavaScript's grammar takes no keyword as the name of an attribute, as in Vue's `<i class="a">`.
    if language == "javascript" and not (other := parse("tsx", text)).has_error:
        return other
    plainer = _replaced(_TYPE_OF_TAG, "", _replaced(_IMPORTED_TYPE, "Imported", text))
    if language != "typescript":
        plainer = _ELEMENT_TEXT.sub(lambda found: _LONE_AMPERSAND.sub("+", found[0]), plainer)
    other = root if plainer == text else parse(language, plainer)
    return other if len(damaged_lines(other)) < len(damaged_lines(root)) else root


def _replaced(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    """Every line keeps its number."""
    return pattern.sub(lambda found: replacement + "\n" * found[0].count("\n"), text)
