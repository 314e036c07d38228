"""The cheap pass: which routines may start a finding, and which may use another, judged by their words."""

from functools import cached_property

from redline.analysis.taint import formats
from redline.analysis.taint.cues import WORD, may_start
from redline.analysis.taint.declarations import TEMPLATE_CODE, template_of
from redline.analysis.taint.endpoints import aspects
from redline.analysis.taint.library import called_names
from redline.analysis.taint.names import may_name, words_for
from redline.analysis.taint.project import Project, called_name, path_of
from redline.program import ir
from redline.program.facts import FIELDS, MODULE_CODE
from redline.program.outline import is_unexported
from redline.program.symbols import CallSite, DeclaredFunction
from redline.program.walking import annotation_named, last_name, walk

_MAX_NAMING_FILES = 25


class Starts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._starts: dict[str, list[str]] = {}
        self._routines: dict[str, list[str]] = {}
        self._naming: dict[tuple[str, str], list[str]] = {}
        self._words: dict[str, frozenset[str]] = {}

    def routines_in(self, path: str) -> list[str]:
        """Its functions that have a body, and its variables that have a value which is computed."""
        if path not in self._routines:
            self._routines[path] = self._routines_in(path)
        return self._routines[path]

    def _routines_in(self, path: str) -> list[str]:
        project = self._project
        functions = [
            project.name_of(each) for each in project.resolver.functions_in(path) if each.function.body
        ]
        variables = project.variables_in(path).items()
        return functions + [
            name
            for name, each in variables
            if each.variable.value and type(each.variable.value) is not ir.Constant
            if "instance" not in each.variable.modifiers
        ]

    def words_of(self, routine: str) -> frozenset[str]:
        if routine not in self._words:
            project = self._project
            declared = project.code(routine)[0]
            if _has_other_lines(declared):
                words = project.layout(declared).names[None] | _type_names(declared)
            else:
                words = set(WORD.findall(project.text_of(declared)))
            self._words[routine] = frozenset(words)
        return self._words[routine]

    def paths(self) -> list[str]:
        """The files in which a finding may start."""
        index, languages = self._project.index, self._project.languages
        if any(
            isinstance(each, formats.Source) and each.named and not each.mentions
            for each in self._project.library.beginnings
        ):
            paths = index.paths_in(*languages)
        else:
            words = {
                word
                for entry in self._project.library.beginnings
                for word in entry.mentions or called_names(entry)
            }
            paths = index.mentioning_any(sorted(words | self._project.library.handler_words), languages)
        return [path for path in paths if not index.is_test(path)]

    def in_file(self, path: str) -> list[str]:
        if path not in self._starts:
            self._starts[path] = self._starts_in(path)
        return self._starts[path]

    def _starts_in(self, path: str) -> list[str]:
        return [
            each
            for each in self.routines_in(path)
            if may_start(self._project, path, self.words_of(each)) or self._may_inherit(each)
        ]

    def _may_inherit(self, routine: str) -> bool:
        """A controller may leave its mappings on an interface."""
        owner = self._project.code(routine)[0].owner
        return bool(
            owner
            and owner.declaration.supertypes
            and annotation_named(owner.declaration.annotations, *self._controllers)
        )

    def users(self, routine: str) -> list[str]:
        """The routines that may call a function, or read a variable."""
        project = self._project
        declared, name = project.code(routine)[0], called_name(routine)
        function, resolver = declared.function, project.resolver
        if "initialiser" in function.modifiers:
            return self.readers(routine)
        if declared.name == TEMPLATE_CODE:
            parents = resolver.scripts.possible_importers(declared.path)
            return list(
                filter(None, (template_of(project, path) for path in parents if path != declared.path))
            )
        found = [each for site in resolver.callers(declared) for each in self._routines_of(site)]
        if not resolver.scope(declared).semantics.has_static_types:
            paths = resolver.names(declared.path).calling_files(declared) or project.files_with(name)
            found += self.naming(name, paths if len(paths) <= _MAX_NAMING_FILES else [declared.path])
        elif annotation_named(function.annotations, *project.library.parameters.listener_annotations):
            events = [last_name(each.type.name) for each in function.parameters if each.type]
            found += [each for event in events for each in self.naming(event, project.files_with(event))]
        elif not found and declared.owner:
            # An annotation may name it, as it does the method that builds a mapper's statement.
            found += self._annotated_with(declared.owner.name, name)
        return [each for each in dict.fromkeys(found) if not project.index.is_test(path_of(each))]

    def _routines_of(self, site: CallSite) -> list[str]:
        """The resolver also names lambdas, and the first values of a class's fields, as callers."""
        project, caller = self._project, site.caller
        while caller.outer is not None:
            caller = caller.outer
        if caller.name != FIELDS:
            return [project.name_of(caller)]
        variables = [each for each in self.routines_in(caller.path) if each.endswith("=")]
        spans = {each: project.code(each)[0].function for each in variables}
        return [name for name, span in spans.items() if span.start_line <= site.call.line <= span.end_line]

    def _annotated_with(self, *words: str) -> list[str]:
        project = self._project
        functions = (
            each
            for path in project.files_with(*words, "class")
            for each in project.resolver.functions_in(path)
        )
        names = (
            project.name_of(each)
            for each in functions
            if each.function.annotations and not each.function.body
        )
        return [name for name in names if words[0] in self.words_of(name)]

    def advised_by(self, path: str) -> list[str]:
        """The methods that an aspect in this file runs before."""
        project = self._project
        if not any(each.declaration.annotations for each in project.resolver.types_in(path)):
            return []
        is_aspect = project.index.mentioning("Aspect", languages=project.languages, among=[path])
        advised = aspects(project).items() if is_aspect else ()
        annotations = [name for name, advice in advised if any(path_of(each) == path for each, _ in advice)]
        return [each for name in annotations for each in self.naming(name, project.files_with(name))]

    def readers(self, variable: str) -> list[str]:
        declared = self._project.variable(variable)
        name, words = declared.variable.name, words_for(self._project, variable)
        is_hidden = "private" in declared.variable.modifiers or name.startswith("<")
        facts = self._project.resolver.file(declared.path).facts
        is_hidden = is_hidden or (
            not declared.owner and is_unexported(facts, declared.path, declared.variable)
        )
        others = [] if is_hidden else self._project.files_with(*words)
        paths = [declared.path, *(path for path in others if may_name(self._project, path, variable))]
        return [each for each in self.naming(name, list(dict.fromkeys(paths))) if each != variable]

    def naming(self, word: str, paths: list[str]) -> list[str]:
        self._project.index.prefetch(paths)
        for path in paths:
            if (word, path) not in self._naming:
                self._naming[word, path] = [
                    each for each in self.routines_in(path) if self._names(each, word)
                ]
        return [each for path in paths for each in self._naming[word, path]]

    def _names(self, routine: str, word: str) -> bool:
        """Searching its text spares most routines the making of their words."""
        declared = self._project.code(routine)[0]
        is_in_text = (
            routine in self._words or _has_other_lines(declared) or word in self._project.text_of(declared)
        )
        return is_in_text and word in self.words_of(routine)

    def tops(self, routines: list[str]) -> tuple[list[str], tuple[str, ...]]:
        """The functions of their files that lead to these and are not called there, and the names between."""
        found = dict.fromkeys(routines)
        tops, pending = [], list(routines)
        while pending:
            routine = pending.pop()
            name = called_name(routine)
            callers = [each for each in self.naming(name, [path_of(routine)]) if called_name(each) != name]
            if not callers or not self._project.library.handler_words.isdisjoint(self.words_of(routine)):
                tops.append(routine)
            pending += [each for each in callers if each not in found]
            found |= dict.fromkeys(callers)
        return sorted(tops or routines), tuple(sorted(set(map(called_name, found))))

    @cached_property
    def _controllers(self) -> tuple[str, ...]:
        return (
            *(name for each in self._project.library.handlers for name in each.also_annotated),
            "Controller",
        )


def _has_other_lines(declared: DeclaredFunction) -> bool:
    return declared.name == MODULE_CODE or "initialiser" in declared.function.modifiers


def _type_names(declared: DeclaredFunction) -> set[str]:
    written = (
        node.type for node in walk(declared.function.body) if isinstance(node, ir.Declare) and node.type
    )
    return {last_name(each.name) for each in written}
