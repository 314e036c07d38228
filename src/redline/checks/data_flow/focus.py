"""Where a search starts, so that a review's work follows the change and not the size of the program."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from redline.checks.data_flow import members, pages
from redline.checks.data_flow.project import LANGUAGES
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Span
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import walk, without_positions
from redline.syntax.languages import language_of

_NEARLY_ALL = 0.5


class Focus(Struct):
    paths: list[str]
    """The source files that the search starts in."""
    mappers: list[str]
    templates: list[str]
    is_whole: bool = False
    """Most files are under review. Starting from every source is then cheaper than climbing from each."""
    is_recheck: bool = False
    """The functions are those of known flows, so their callers do not matter."""
    functions: dict[str, list[DeclaredFunction]] = {}
    variables: list[DeclaredVariable] = []
    """New or changed fields and top-level variables."""
    replaced: list[DeclaredVariable] = []
    """Those of `variables` whose users in other files may now behave differently."""

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.mappers or self.templates)


class Recheck:
    """Kept with the base of a change, which only has to show whether the head's flows were there before."""

    def __init__(self, base: Program) -> None:
        self.is_asked = False
        self.paths: dict[str, None] = dict.fromkeys(base.paths)
        self.labels: set[str] = set()

    def ask(self, head: Index, spans: Iterable[Span]) -> None:
        self.is_asked = True
        for span in spans:
            self.paths[span.path] = None
            if function := head.resolver.function_at(span.path, span.line):
                self.labels.add(function.label)


def focus_of(program: Program, language: str) -> Focus:
    recheck = program.shared(Recheck)
    candidates = [path for path in recheck.paths if not program.index.is_test(path)]
    focus = Focus(
        paths=[path for path in candidates if language_of(path) in LANGUAGES[language]],
        mappers=[path for path in candidates if language == "java" and language_of(path) == "xml"],
        templates=[path for path in candidates if path.endswith(pages.EXTENSIONS)],
        is_recheck=recheck.is_asked,
    )
    if recheck.is_asked:
        for path in focus.paths:
            functions = program.index.resolver.functions_in(path)
            focus.functions[path] = [each for each in functions if each.label in recheck.labels]
    elif _is_nearly_all(program.index, language, len(focus.paths)):
        focus.is_whole = True
    else:
        for path in focus.paths:
            _add_edits(focus, program, path)
    return focus


def _is_nearly_all(index: Index, language: str, count: int) -> bool:
    limit = int(count / _NEARLY_ALL)
    sources = (path for path in index.paths_in(*LANGUAGES[language]) if not index.is_test(path))
    return count > 0 and len(list(islice(sources, limit + 1))) <= limit


def _add_edits(focus: Focus, program: Program, path: str) -> None:
    variables = variables_in(program.index, path)
    if program.base is None:
        replaced = [each for each in variables if members.is_rule_like(each.variable)]
    else:
        before = {members.static_key(each): _meaning(each) for each in variables_in(program.base.index, path)}
        variables = [each for each in variables if before.get(members.static_key(each)) != _meaning(each)]
        replaced = [each for each in variables if each.variable.value and members.static_key(each) in before]
    focus.variables += variables
    focus.replaced += replaced
    edited = set(edited_functions(program, path))
    names = {each.variable.name for each in replaced}
    focus.functions[path] = [
        each for each in program.index.resolver.functions_in(path) if each in edited or uses(each, names)
    ]


def variables_in(index: Index, path: str) -> list[DeclaredVariable]:
    file = index.resolver.file(path)
    fields = [
        DeclaredVariable(path, field, owner)
        for owner in file.types.values()
        for field in owner.declaration.fields
    ]
    return [*(DeclaredVariable(path, each) for each in file.facts.variables), *fields]


def _meaning(declared: DeclaredVariable) -> str:
    return without_positions(declared.variable)


def uses(function: DeclaredFunction, names: set[str]) -> bool:
    return bool(names) and any(
        isinstance(node, ir.Name | ir.Member) and node.name in names for node in walk(function.function.body)
    )
