"""What a family of small checks shares: a rule's `kind` names the module of the family that finds its faults.

Three more options keep the work small. `words` are identifiers of which a file must have one, and `parts` are
texts for the same. `cue` is a regex that a function must have, by default any of those. With
`follows_callees`, a review also reads the callers of what the change declares differently.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec

from redline.checks.affected import affected_files, affected_functions, altered_declarations
from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.errors import AnalysisError
from redline.findings import Hit, Message, Note, Span, Value
from redline.i18n import tr
from redline.program import ir
from redline.program.files import LANGUAGES
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES


class Inspection:
    def __init__(self, program: Program, rule: Rule) -> None:
        self.program = program
        self.index = program.index
        self.resolver = program.index.resolver
        self.options = rule.options
        self._words: list[str] = rule.options.get("words", [])
        self._parts: list[str] = rule.options.get("parts", [])
        self._follows = bool(program.other and rule.options.get("follows_callees"))
        self._languages = list(rule.languages or LANGUAGES)
        if not SCRIPT_LANGUAGES.isdisjoint(self._languages):
            self._languages = sorted({*self._languages, *SCRIPT_LANGUAGES, "vue"})

    @cached_property
    def paths(self) -> list[str]:
        """The files outside tests that may have such a fault."""
        program, index = self.program, self.index
        paths = (affected_files if self._follows else Program.paths_in)(program, *self._languages)
        if self._words and paths and program.other is None:
            paths = index.mentioning_any(self._words, self._languages, among=paths)
        # A review reads its few texts sooner than the table of words.
        for texts in filter(None, (self._parts, self._words if program.other else None)):
            paths = [path for path in paths if any(map(index.text(path).__contains__, texts))]
        return [path for path in paths if not index.is_test(path) and index.facts(path)]

    def scopes(self) -> Iterator[Scope]:
        """Those of the functions that have the cue, and that the change may have broken."""
        cue = self.options.get("cue", "|".join(map(re.escape, self._words + self._parts)))
        affected = set(affected_functions(self.program, *self._languages)) if self._follows else None
        for path in self.paths:
            functions = self.resolver.functions_in(path)
            if cue:
                functions = [body.declared for body in bodies_in(self.index, path, re.compile(cue))]
            if functions and self.program.other:
                wanted = set(edited_functions(self.program, path)) if affected is None else affected
                functions = [each for each in functions if each in wanted]
            yield from (self.resolver.scope(each) for each in functions if each.function.body)

    def types(self) -> Iterator[DeclaredType]:
        return (each for path in self.paths for each in self.resolver.types_in(path))

    def fits(self, option: str, name: str | None) -> bool:
        """Whether the regex in an option matches the whole of a name."""
        pattern = self.options.get(option)
        return bool(pattern and name and re.fullmatch(pattern, name))

    def hit(
        self,
        scope: Scope,
        node: ir.Node,
        name: str = "",
        /,
        notes: tuple[Note, ...] = (),
        callee: DeclaredFunction | None = None,
        **values: Value,
    ) -> Hit:
        """Any edit of the function may be to blame, or else one of the declaration of `callee`."""
        function = scope.function.function
        altered = self.program.shared(altered_declarations) if callee and self._follows else {}
        causes = altered.get(callee.name, ()) if callee else ()
        return Hit(
            path=scope.path,
            line=node.line,
            message=Message.of(name, **values),
            evidence=notes,
            causes=(Span(scope.path, function.start_line, function.end_line), *causes),
        )


def inspect(program: Program, rule: Rule, family: str) -> Iterator[Hit]:
    inspection = Inspection(program, rule)
    if inspection.paths:
        kind = str(rule.options.get("kind", "")).replace("-", "_")
        if not kind.isidentifier() or find_spec(f"{family}.{kind}") is None:
            raise AnalysisError(
                tr("its `options` need a `kind` that a built-in rule has for `{check}`", check=rule.check)
            )
        yield from import_module(f"{family}.{kind}").find(inspection)


def note(path: str, line: int, name: str, /, **values: Value) -> Note:
    return Note(path, line, Message.of(name, **values))
