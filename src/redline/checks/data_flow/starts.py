"""Which functions a scan has a reason to start from. Most of a large program reads no outside data."""

from redline.analysis.taint import formats
from redline.checks.data_flow.project import LANGUAGES, Project, words_in
from redline.program.facts import MODULE_CODE
from redline.program.symbols import DeclaredFunction


class Starts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._languages = LANGUAGES[project.language]
        words = project.library.starting_words
        index = project.index
        paths = index.mentioning_any(words, self._languages) if words else index.paths_in(*self._languages)
        self.paths = [path for path in paths if not index.is_test(path)]
        self._path_set = frozenset(self.paths)
        self._near_sources: dict[str, set[DeclaredFunction]] = {}

    def includes(self, function: DeclaredFunction) -> bool:
        # Java's types end the following of idle calls early, so it gains nothing from choosing.
        if self._project.language == "java":
            return True
        if function.path not in self._near_sources:
            self._near_sources[function.path] = self._functions_near_sources(function.path)
        return function in self._near_sources[function.path]

    def other_callers(self, function: DeclaredFunction) -> list[DeclaredFunction]:
        """The functions that may call it, and that the scan does not start from anyway."""
        project, name = self._project, function.called_as
        paths = project.index.mentioning(name, languages=self._languages)
        callers = [] if self._path_set.issuperset(paths) else project.callers(function)
        for path in paths if project.language != "java" else ():
            functions = project.resolver.functions_in(path) if path in self._path_set else []
            naming = (each for each in functions if each.function.body and name in project.words_of(each))
            callers += [each for each in naming if not self.includes(each)]
        return callers

    def _functions_near_sources(self, path: str) -> set[DeclaredFunction]:
        """Those that may call a source, and those that name one of them or a variable that they fill."""
        project = self._project
        functions = project.resolver.functions_in(path)
        telling = self._telling_words({word for each in functions for word in project.words_of(each)}, path)
        holders = [each for each in functions if not telling.isdisjoint(project.words_of(each))]
        names = {each.called_as for each in holders}
        if any(each.name == MODULE_CODE for each in holders):
            names.update(variable.name for variable in project.resolver.file(path).facts.variables)
        return {*holders, *(each for each in functions if not names.isdisjoint(project.words_of(each)))}

    def _telling_words(self, words: set[str], path: str) -> set[str]:
        """Those of a file's `words` that a function needs one of to read a source."""
        library = self._project.library
        in_file = words_in(self._project.text(path))
        telling = words & library.entry_words
        for mentions, called in library.called_if_mentioned.items():
            if not in_file.isdisjoint(mentions):
                telling |= words & called
        for word in words:
            named = (each for each in library.entries_named(word) if isinstance(each, formats.Source))
            if any(not each.mentions or not words.isdisjoint(each.mentions) for each in named):
                telling.add(word)
        return telling
