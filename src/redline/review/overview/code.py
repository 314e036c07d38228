"""The functions and components that a change edits, their callers, and the routes that run them."""

from collections.abc import Iterator

from redline.checks.edits import edited_functions, namesakes
from redline.checks.program import Program
from redline.findings import Alteration, Touched
from redline.git.change import FileChange
from redline.program.callers import find_callers
from redline.program.routes import Route
from redline.program.symbols import DeclaredFunction
from redline.program.walking import is_same_code, last_name
from redline.review.overview.edits import Edits
from redline.syntax.languages import language_of

_FEW_FILES = 25


class Code:
    def __init__(self, edits: Edits) -> None:
        self._edits, self._index = edits, edits.head.index
        self._callers: dict[DeclaredFunction, list[DeclaredFunction]] = {}
        kept = [file for file in edits.files if file.old_path and file.status != "deleted" and file.hunks]
        before, now = _edited_on(edits.base, edits), _edited_on(edits.head, edits)
        new_labels = {each.label for each in now}
        earlier: dict[str, list[DeclaredFunction]] = {}
        for each in before:
            earlier.setdefault(each.label, []).append(each)
        edited = [
            each
            for each in now
            if each.label in earlier
            and not any(is_same_code(each.function, old.function) for old in earlier[each.label])
        ]
        edited = list(dict.fromkeys([*edited, *(each for file in kept for each in self._mapped_in(file))]))
        self.reached_routes = self._routes_reaching(edited)
        found: list[tuple[DeclaredFunction, Alteration]] = [(each, "changed") for each in edited]
        found += [
            (each, "added") for each in now if each.label not in earlier and not namesakes(edits.base, each)
        ]
        found = [(each, change) for each, change in found if not self._routes_of(each)]
        found += [
            (each, "removed")
            for each in before
            if each.label not in new_labels and not namesakes(edits.head, each)
        ]
        changed = set(edited)
        self.functions = tuple(
            Touched(
                function.label,
                change,
                function.path,
                function.function.line,
                callers=tuple(_name(each) for each in self._callers.get(function, ()) if each not in changed),
            )
            for function, change in found
        )
        self.components = tuple(self._component(file) for file in kept if language_of(file.path) == "vue")

    def _mapped_in(self, file: FileChange) -> Iterator[DeclaredFunction]:
        """The methods whose statements are edited in a mapper's XML."""
        resolver = self._index.resolver
        for each in resolver.statements_in(file.path) if language_of(file.path) == "xml" else ():
            if file.hunks_in(each.statement.line, each.statement.end_line):
                yield from resolver.mapper_methods(each)

    def _routes_reaching(self, edited: list[DeclaredFunction]) -> list[Route]:
        """Through callers, the nearest first. Only where routes are served is there a reason to go on."""
        routes: list[Route] = []
        reached, seen = list(edited), set(edited)
        serving: dict[str | None, bool] = {}
        for place, function in enumerate(reached):
            language = language_of(function.path)
            if own := self._routes_of(function):
                routes += own
                continue
            if place >= len(edited):
                if language not in serving:
                    serving[language] = bool(self._index.routes.serving_files(language or ""))
                if not serving[language] or not _is_named(function):
                    continue
            if self._edits.may_read(self._naming(function)):
                sites = find_callers(self._index.resolver, function, may_read=self._edits.may_search)
                self._callers[function] = list(dict.fromkeys(site.caller for site in sites))
                reached += [each for each in self._callers[function] if each not in seen]
                seen.update(self._callers[function])
        return routes

    def _routes_of(self, function: DeclaredFunction) -> list[Route]:
        routes = self._index.routes
        return routes.of(function) if routes.may_serve(function.path) else []

    def _naming(self, function: DeclaredFunction) -> list[str]:
        """About the files that a search for its callers reads."""
        if "private" in function.function.modifiers:
            return [function.path]
        index, names = self._index, self._index.resolver.names(function.path)
        paths = index.mentioning(last_name(function.called_as), languages=names.languages)
        if (calling := names.calling_files(function)) is not None:
            return calling
        if function.owner and names.semantics.has_static_types and len(paths) > _FEW_FILES:
            declared = function.owner.declaration
            types = [declared.name, *(each.name for each in declared.supertypes)]
            return index.mentioning_any(map(last_name, types), names.languages, among=paths)
        return paths

    def _component(self, file: FileChange) -> Touched:
        from redline.analysis.shapes.client.files import ClientFiles

        users = self._index.shared(ClientFiles).users_of(file.path)
        pages = sorted(path for path in users if language_of(path) == "vue" and path != file.path)
        return Touched(file.path, "changed", file.path, file.hunks[0].new_start, pages=tuple(pages))


def _edited_on(side: Program, edits: Edits) -> list[DeclaredFunction]:
    """A component is told of as a whole."""
    paths = [path for path in edits.code_paths if path in side.index.snapshot and language_of(path) != "vue"]
    return [
        each for path in paths for each in edited_functions(side, path, with_held=True) if _is_named(each)
    ]


def _is_named(function: DeclaredFunction) -> bool:
    """The top level of a file, and the first values of fields, are functions that nobody can call."""
    return "<" not in function.label


def _name(caller: DeclaredFunction) -> str:
    return caller.label if _is_named(caller) and language_of(caller.path) != "vue" else caller.path
