"""Follows each function in focus into what it calls, and climbs to its callers where that matters."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from redline.checks.data_flow import members, pages, reporting
from redline.checks.data_flow.engine import Engine, Outcome
from redline.checks.data_flow.focus import Focus, uses, variables_in
from redline.checks.data_flow.project import LANGUAGES, Project
from redline.checks.data_flow.reporting import Found
from redline.checks.data_flow.splice_search import open_splices, splices_of
from redline.checks.data_flow.starts import Starts
from redline.checks.data_flow.taints import steps_of
from redline.parallel import map_on_cores
from redline.program import ir
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import last_name

_FILES_PER_CORE = 300
_VERDICTS = ("void", "boolean", "Boolean", "bool", "None")
"""What a function that checks its argument returns."""


class Batch(Struct):
    """What one file led to, in a form that can leave a worker process."""

    found: list[Found] = []
    failures: dict[str, str] = {}


class Search:
    def __init__(self, project: Project, focus: Focus) -> None:
        self._project = project
        self._resolver = project.resolver
        self._languages = LANGUAGES[project.language]
        self._engine = Engine(project, {members.static_key(each) for each in focus.replaced})
        self._focus = focus
        self._is_probing = not (focus.is_whole or focus.is_recheck)
        self._edited = {each for functions in focus.functions.values() for each in functions}
        self._followed: set[DeclaredFunction] = set()
        self._starts = Starts(project) if focus.is_whole else None
        self._paths = self._starts.paths if self._starts else focus.paths

    def batches(self) -> Iterator[Batch]:
        self._project.index.prefetch(self._paths)
        yield from map_on_cores(self._search_file, self._paths, _FILES_PER_CORE)
        if self._is_probing:
            self._visit_all([*self._users_of_declarations(), *self._renderers()])
        warnings = open_splices(self._engine, self._focus) if self._project.language == "java" else []
        batch = self._harvest()
        batch.found += warnings
        yield batch

    def _search_file(self, path: str) -> Batch:
        engine, is_whole = self._engine, self._focus.is_whole
        engine.leftovers.clear()
        variables = variables_in(self._project.index, path)
        for declared in variables:
            variable = declared.variable
            is_made = isinstance(variable.value, ir.Call | ir.New) and "instance" not in variable.modifiers
            if declared.owner and is_made:
                engine.follow_initialiser(declared)
        functions = [each for each in self._resolver.functions_in(path) if each.function.body]
        starts = [each for each in functions if self._is_start(each)]
        climbing = [
            function
            for function in sorted(starts, key=_is_private)
            if self._needs_following(function) and self._matters_to_callers(function, self._follow(function))
        ]
        if starts and not is_whole and any(map(_is_state, variables)):
            self._gather_leftovers(functions)
        if engine.leftovers.are_in(path):
            for function in functions:
                if function not in engine.summariser.called or engine.is_endpoint(function):
                    engine.follow(function, is_probed=False, uses_leftovers=True)
        climbing += [each for each in starts if each in engine.emitters and each not in self._followed]
        if self._is_probing:
            # A changed mapper has no body to follow, but its callers do.
            abstract = (each for each in self._focus.functions[path] if each.function.body is None)
            climbing += [method for method in abstract if splices_of(self._project, method)]
        self._climb(climbing)
        return self._harvest()

    def _is_start(self, function: DeclaredFunction) -> bool:
        if self._starts is None:
            return function in self._edited
        return self._starts.includes(function) or self._engine.is_endpoint(function)

    def _needs_following(self, function: DeclaredFunction) -> bool:
        engine = self._engine
        seen = engine.summariser.called if _is_private(function) else engine.summariser.covered
        is_known = self._focus.is_whole and function in seen and not engine.is_endpoint(function)
        return function not in self._followed and not is_known

    def _matters_to_callers(self, function: DeclaredFunction, outcome: Outcome) -> bool:
        if outcome.emits:
            return True
        if not self._is_probing or outcome.is_endpoint:
            return False
        returns = function.function.returns
        may_check = returns is None or returns.name in _VERDICTS
        return bool(outcome.probed or outcome.passed_on or (outcome.takes_data and may_check))

    def _gather_leftovers(self, functions: list[DeclaredFunction]) -> None:
        """An edited function may read a field that an untouched one fills from a request."""
        for function in functions:
            is_source = self._engine.is_worth_following(function) or self._engine.is_endpoint(function)
            if function not in self._followed and is_source:
                self._engine.follow(function, is_probed=False)

    def _follow(self, function: DeclaredFunction) -> Outcome:
        self._followed.add(function)
        return self._engine.follow(function, self._is_probing)

    def _visit_all(self, functions: list[DeclaredFunction]) -> None:
        self._climb([each for each in functions if self._visit(each)])

    def _climb(self, functions: list[DeclaredFunction]) -> None:
        engine = self._engine
        while functions:
            function = functions.pop()
            if function in engine.summariser.passed_over and function in engine.emitters:
                engine.summariser.reconsider(function)
                callers = self._project.callers(function)
                self._followed.difference_update(callers)
                callers += self._starts.other_callers(function) if self._starts else []
            elif self._starts:
                callers = self._starts.other_callers(function)
            else:
                callers = self._project.callers(function)
            functions += [caller for caller in callers if self._visit(caller)]

    def _visit(self, function: DeclaredFunction) -> bool:
        """Follows a function outside the focus, once, and says whether its callers matter too."""
        if function in self._followed:
            return False
        outcome = self._follow(function)
        return outcome.emits or (not outcome.is_endpoint and self._may_reach_sink(function, outcome))

    def _may_reach_sink(self, function: DeclaredFunction, outcome: Outcome) -> bool:
        """Whether data given to the function meets the change, and gets to a sink or back to its caller."""
        taints = [*outcome.passed_on, *(reach.taint for reach in outcome.probed)]
        met = {step.function for taint in taints for step in steps_of(taint.trail)}
        met.update(reach.function for reach in outcome.probed)
        if taints or (outcome.takes_data and self._matters_to_callers(function, outcome)):
            met |= outcome.consulted
        sinks = {reach.site.path for reach in outcome.probed}
        return (
            not self._edited.isdisjoint(met)
            or not self._changed_variables.isdisjoint(met)
            or not sinks.isdisjoint([*self._focus.templates, *self._focus.mappers])
        )

    @cached_property
    def _changed_variables(self) -> set[DeclaredFunction]:
        return set(map(self._engine.home_of, self._focus.variables))

    def _users_of_declarations(self) -> Iterator[DeclaredFunction]:
        """A request class that loses a constraint, or a pattern that is loosened, opens flows elsewhere."""
        visible = [each for each in self._focus.replaced if "private" not in each.variable.modifiers]
        names = {each.variable.name for each in visible}
        spellings = (
            [each.variable.name, each.owner.name] if each.owner else [each.variable.name] for each in visible
        )
        for path in dict.fromkeys(path for words in spellings for path in self._files_near(*words)):
            yield from (each for each in self._resolver.functions_in(path) if uses(each, names))
        owners = (each.owner for each in self._focus.variables if _is_text_field(each))
        for owner in dict.fromkeys(filter(None, owners)):
            for function in self._functions_near(owner.name):
                types = (each.type for each in function.function.parameters if each.type)
                if any(_names(each, owner.name) for each in types) and self._engine.is_endpoint(function):
                    yield function

    def _renderers(self) -> Iterator[DeclaredFunction]:
        for path in self._focus.templates:
            if self._engine.pages.raw_outputs(path):
                yield from self._functions_near(pages.stem_of(path))

    def _functions_near(self, *words: str) -> Iterator[DeclaredFunction]:
        for path in self._files_near(*words):
            yield from (each for each in self._resolver.functions_in(path) if each.function.body)

    def _files_near(self, *words: str) -> list[str]:
        paths = self._project.index.mentioning(*words, languages=self._languages)
        return [path for path in paths if not self._project.index.is_test(path)]

    def _harvest(self) -> Batch:
        engine, kinds = self._engine, self._project.library.kinds
        found = [reporting.of_flow(kinds, flow) for flow in engine.flows.values()]
        found += [reporting.of_misuse(kinds, site, causes) for site, causes in engine.misuses.items()]
        # A forked worker's index is lost with it.
        batch = Batch(found, self._project.index.failures | engine.failures)
        for collected in (engine.flows, engine.misuses, engine.failures):
            collected.clear()
        return batch


def _is_private(function: DeclaredFunction) -> bool:
    return "private" in function.function.modifiers


def _is_state(declared: DeclaredVariable) -> bool:
    """Whether code may store data in it, as opposed to a constant or something that is injected."""
    variable = declared.variable
    if not {"final", "const", "readonly"}.isdisjoint(variable.modifiers):
        return isinstance(variable.value, ir.New | ir.Items | ir.Record)
    return not variable.annotations and not variable.name.isupper()


def _is_text_field(declared: DeclaredVariable) -> bool:
    written = declared.variable.type
    is_text = written is not None and _names(written, "String", "str", "string")
    return is_text and "static" not in declared.variable.modifiers


def _names(written: ir.TypeName, *names: str) -> bool:
    return last_name(written.name) in names or any(_names(each, *names) for each in written.arguments)
