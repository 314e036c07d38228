"""Searching code with ast-grep."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import Any, cast

from ast_grep_py import Config, SgNode, SgRoot
from msgspec import Struct

from redline.errors import AnalysisError, RedlineError, did_you_mean
from redline.regexes import lazy_regex
from redline.syntax.languages import language_of
from redline.syntax.pattern_literals import Needs, needs_of
from redline.syntax.pattern_readings import METAVARIABLE, readings
from redline.syntax.repairs import REPAIRS
from redline.syntax.vue import split_vue

PROGRAMMING_LANGUAGES = (
    *("java", "python", "typescript", "tsx", "javascript", "go", "kotlin", "csharp"),
    *("c", "cpp", "rust", "ruby", "php", "scala", "swift", "lua"),
)
# These grammars take nearly any text, so they are searched only by a rule that names them.
SEARCHABLE_LANGUAGES = (*PROGRAMMING_LANGUAGES, "bash", "html", "css", "json", "yaml", "markdown")
MAX_PATTERN_CHARACTERS = 2000

_DAMAGE: Config = {"rule": {"any": [{"kind": "ERROR"}, {"regex": "^$"}]}}
_WORD_START = re.compile(r"\S")
_BLANK_LINES = lazy_regex(r"\A[ \n]*\n")
_ASCII_CLASSES = {r"\w": "[[:word:]]", r"\W": "[[:^word:]]", r"\d": "[0-9]"}
_CONFIG_KEYS = ("constraints", "utils", "transform")
_NESTED_RULES = ("inside", "has", "precedes", "follows", "not", "stopBy", "all", "any")
_WRAPPERS = ("parenthesized_expression", "non_null_expression", "expression_statement", "type_annotation")
_DECLARING = ("_declaration", "_definition", "_declarator", "_parameter", "_spec", "annotation")
_NAME_FIELDS = ("name", "declarator", "definition", "pattern")


class PatternError(RedlineError):
    """A pattern that cannot be used, at least in this language."""


class TooSlowError(AnalysisError):
    """A regular expression that ran out of time."""


class Pattern:
    """A rule's `match`: code with metavariables, an ast-grep rule object, or a list of either."""

    def __init__(self, match: Any) -> None:
        self._config = as_config(match)
        self._by_language: dict[tuple[str, bool], Config | PatternError] = {}

    @cached_property
    def needs(self) -> Needs:
        return needs_of(self._config)

    def problem_in(self, language: str) -> PatternError | None:
        compiled = self._compiled(language)
        return compiled if isinstance(compiled, PatternError) else None

    def search(self, code: "Code") -> list["Match"]:
        """The matches in order. There are none in a language in which the pattern is not code."""
        if not self.needs.are_met_by(code.searched):
            return []
        is_ascii = code.searched.isascii()
        if isinstance(self._compiled(code.language, is_ascii), PatternError):
            return []
        with _failing_as(AnalysisError):
            for language, root in code.trees.items():
                if not isinstance(config := self._compiled(language, is_ascii), PatternError):
                    return [_NodeMatch(code, node) for node in root.find_all(config)]
        return []

    def _compiled(self, language: str, is_ascii: bool = False) -> Config | PatternError:
        key = language, is_ascii
        if key not in self._by_language:
            try:
                with _failing_as(PatternError):
                    config = _config_in(self._config, language)
                    usable = cast(Config, _for_ascii(config) if is_ascii else config)
                    SgRoot("", language).root().find(usable)
                self._by_language[key] = usable
            except PatternError as error:
                self._by_language[key] = error
        return self._by_language[key]


class Code:
    """A file, parsed when the first pattern needs it. `searched` may have parts of `text` blanked out."""

    def __init__(self, text: str, language: str, searched: str | None = None) -> None:
        self.text = text
        self.language = language
        self.searched = text if searched is None else searched

    @property
    def root(self) -> SgNode:
        return next(iter(self.trees.values()))

    @cached_property
    def trees(self) -> dict[str, SgNode]:
        """By grammar, the best first. The last is in the file's own language."""
        root = SgRoot(self.searched, self.language).root()
        if self.language not in REPAIRS or not _count_damage(root):
            return {self.language: root}
        from redline.syntax.parsing import for_patterns

        language, repaired = for_patterns(self.language, self.searched)
        trees = {language: SgRoot(repaired, language).root()}
        trees.setdefault(self.language, root)
        return trees

    @cached_property
    def line_starts(self) -> list[int]:
        return _line_starts(self.text)

    @cached_property
    def _searched_line_starts(self) -> list[int]:
        return _line_starts(self.searched)

    def count_damage(self) -> int:
        return _count_damage(self.root)

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def extent(self, node: SgNode) -> range:
        """Where the node stands in `text`."""
        # `node.range()` counts columns from the start of the line, which is quadratic on a long one.
        edit = node.replace("")
        return range(self._in_text(edit.start_pos), self._in_text(edit.end_pos))

    def _in_text(self, searched_offset: int) -> int:
        row = bisect_right(self._searched_line_starts, searched_offset) - 1
        return self.line_starts[row] + searched_offset - self._searched_line_starts[row]


def code_of(path: str, text: str) -> Code | None:
    """Of a Vue file, its scripts."""
    language = language_of(path)
    if language == "vue":
        parts = split_vue(text)
        # Only rows have to stay, and blanks take long to parse.
        script = _BLANK_LINES.sub(lambda blank: "\n" * blank[0].count("\n"), parts.script, count=1)
        return Code(text, parts.script_language, script)
    return Code(text, language) if language else None


def _count_damage(root: SgNode) -> int:
    """The stretches that do not parse, and the tokens that the parser had to make up."""
    return sum(
        bool(node.text()) or (node.parent() is not None and node.kind() != "raw_string_literal_content")
        for node in root.find_all(_DAMAGE)
    )


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]


class Edit(Struct, frozen=True, order=True):
    """New text for the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Capture(Struct, frozen=True):
    """The code that a metavariable stands for, in characters of the text."""

    start: int
    end: int
    line: int
    end_line: int
    core: tuple[int, int]
    """What gives it its meaning: the inside of parentheses, or the name of a declaration."""
    core_line: int
    is_type: bool
    is_parameter: bool


class Bound(Struct, frozen=True):
    """What a metavariable stands for."""

    start: int
    end: int
    text: str


class Match:
    def __init__(
        self, code: Code, start: int, end: int, bindings: Mapping[str, Bound], is_as_written: bool = True
    ) -> None:
        self._code = code
        self._bindings = bindings
        self._is_as_written = is_as_written
        self.start = start
        self.end = end
        self.line = code.line_at(start)
        self.end_line = max(self.line, code.line_at(end - 1))

    @property
    def is_as_written(self) -> bool:
        """False if the pattern did not see all that stands there, which a rewrite could then drop."""
        return self._is_as_written

    def bound(self, name: str) -> Bound | None:
        return self._bindings.get(name)

    def capture(self, name: str) -> Capture | None:
        bound = self.bound(name)
        return self._stretch(bound.start, bound.end) if bound else None

    def capture_whole(self) -> Capture:
        return self._stretch(self.start, self.end)

    def expand(self, template: str) -> str:
        """`template` with each metavariable replaced by the code that it matched."""

        def captured(found: re.Match[str]) -> str:
            bound = self.bound(found[0].lstrip("$"))
            return bound.text if bound else "" if found[0].startswith("$$$") else found[0]

        return METAVARIABLE.sub(captured, template)

    def rewrite(self, template: str) -> Edit:
        """The edit that puts `template` in place of the match. A line that it empties is deleted."""
        text = self._code.text
        line_start = self._code.line_starts[self.line - 1]
        first_word = _WORD_START.search(text, line_start, self.start)
        indentation = text[line_start : first_word.start() if first_word else self.start]
        new, end = self._completed(self.expand(template.strip().replace("\n", "\n" + indentation)))
        line_end = self._code.line_starts[self.end_line]
        if not new and not first_word and not text[end:line_end].strip():
            return Edit(line_start, min(line_end, len(text)), "")
        return Edit(self.start, end, new)

    def _completed(self, new: str) -> tuple[str, int]:
        """The new text, and where the old one ends."""
        return new, self.end

    def _stretch(self, start: int, end: int) -> Capture:
        line = self._code.line_at(start)
        return Capture(
            start, end, line, max(line, self._code.line_at(end - 1)), (start, end), line, False, False
        )


class _NodeMatch(Match):
    def __init__(self, code: Code, node: SgNode) -> None:
        extent = code.extent(node)
        super().__init__(code, extent.start, extent.stop, {})
        self._node = node

    @property
    def is_as_written(self) -> bool:
        return self._node.text() == self._code.text[self.start : self.end]

    def capture(self, name: str) -> Capture | None:
        node = self._node.get_match(name)
        return self._capture(node) if node else None

    def capture_whole(self) -> Capture:
        return self._capture(self._node)

    def _capture(self, node: SgNode) -> Capture:
        code, core = self._code, _core(node)
        outer = code.extent(node)
        inner = outer if core is node else code.extent(core)
        line, kind = code.line_at(outer.start), core.kind()
        end_line = max(line, code.line_at(outer.stop - 1))
        is_type = kind.endswith(("type", "type_identifier"))
        is_parameter = (parent := core.parent()) is not None and "parameter" in parent.kind()
        place = (outer.start, outer.stop, line, end_line)
        return Capture(*place, (inner.start, inner.stop), code.line_at(inner.start), is_type, is_parameter)

    def bound(self, name: str) -> Bound | None:
        if (transformed := self._node.get_transformed(name)) is not None:
            return Bound(self.start, self.end, transformed)
        single = self._node.get_match(name)
        nodes = [single] if single else self._node.get_multiple_matches(name)
        if not nodes:
            return None
        start, end = self._code.extent(nodes[0]).start, self._code.extent(nodes[-1]).stop
        return Bound(start, end, self._code.text[start:end])

    def _completed(self, new: str) -> tuple[str, int]:
        """Either of the match and the rewrite may have the semicolon."""
        text = self._code.text
        if text.startswith(";", self.end) and (not new or new.endswith(";")):
            return new, self.end + 1
        if new and text.endswith(";", 0, self.end) and not new.endswith((";", "}")):
            return f"{new};", self.end
        return new, self.end


def _core(node: SgNode) -> SgNode:
    while True:
        kind, inner = node.kind(), None
        if kind in _WRAPPERS:
            inner = next(
                (each for each in node.children() if each.is_named() and "comment" not in each.kind()), None
            )
        elif kind.endswith(_DECLARING):
            inner = next(filter(None, map(node.field, _NAME_FIELDS)), None)
            declared = (each for each in node.children() if each.kind().endswith((*_DECLARING, "identifier")))
            inner = inner or next(declared, None)
        if inner is None:
            return node
        node = inner


def as_config(match: Any) -> dict[str, Any]:
    """Any way of writing a `match`, as an ast-grep configuration with a `rule`."""
    if not isinstance(match, dict):
        return {"rule": _as_rule(match)}
    rule = {key: value for key, value in match.items() if key not in _CONFIG_KEYS}
    config = {key: match[key] for key in _CONFIG_KEYS if key in match}
    return {"rule": _as_rule(rule["rule"] if set(rule) == {"rule"} else rule), **config}


def _as_rule(rule: Any) -> Any:
    if isinstance(rule, list):
        return {"any": [_as_rule(option) for option in rule]}
    return {"pattern": rule} if isinstance(rule, str) else rule


def _config_in(config: dict[str, Any], language: str) -> dict[str, Any]:
    if language not in SEARCHABLE_LANGUAGES:
        raise PatternError(f"patterns cannot search {language}. Use `regex` in place of `match`.")
    result = {**config, "rule": _rule_in(config["rule"], language)}
    for key in ("constraints", "utils"):
        if isinstance(config.get(key), dict):
            result[key] = {name: _rule_in(rule, language) for name, rule in config[key].items()}
    return result


def _rule_in(rule: Any, language: str) -> Any:
    """`rule` with each pattern replaced by its readings in this language."""
    if isinstance(rule, list):
        return [_rule_in(part, language) for part in rule]
    if not isinstance(rule, dict):
        return rule
    result = {key: _rule_in(part, language) if key in _NESTED_RULES else part for key, part in rule.items()}
    if not isinstance(pattern := rule.get("pattern"), str):
        return result
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise PatternError(f"the pattern is longer than the limit of {MAX_PATTERN_CHARACTERS} characters")
    options = readings(pattern, language)
    if not options:
        hint = "Write one whole expression, statement or declaration, with `$NAME` for any part of it."
        if "..." in pattern:
            hint = "Write `$$$`, not `...`, for any arguments or statements."
        raise PatternError(f"`{pattern.strip()}` is not a piece of {language} code. {hint}")
    if len(options) == 1:
        return {**result, "pattern": options[0]}
    del result["pattern"]
    return {**result, "all": [{"any": [{"pattern": option} for option in options]}, *result.get("all", ())]}


def _for_ascii(part: Any, key: str = "") -> Any:
    """ast-grep compiles a rule's regexes again for each file, and takes far longer over Unicode's `\\w`."""
    if isinstance(part, dict):
        return {name: _for_ascii(each, name) for name, each in part.items()}
    if isinstance(part, list):
        return list(map(_for_ascii, part))
    if key == "regex" and isinstance(part, str):
        return re.sub(r"\\.", lambda escape: _ASCII_CLASSES.get(escape[0], escape[0]), part)
    return part


@contextmanager
def _failing_as(kind: type[RedlineError]) -> Iterator[None]:
    try:
        yield
    except (RedlineError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        # A Rust panic is no Exception.
        raise kind(_explain(str(error))) from error


def _explain(complaint: str) -> str:
    if unknown := re.match(r"unknown field `(.*?)`, expected (.*)", complaint):
        known = re.findall(r"`(\w+)`", unknown[2])
        return f"unknown key `{unknown[1]}`.{did_you_mean(unknown[1], [*known, *_CONFIG_KEYS])}"
    causes = complaint.partition("Stack backtrace")[0].rpartition("Caused by:")[2]
    return " ".join(re.split(r"\n\s*\d+: ", causes)[-1].split())
