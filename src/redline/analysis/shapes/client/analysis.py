"""Following as much of a front end as a question needs: from the files that call, to those that read."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from functools import partial

from redline.analysis.shapes.client import calls, classes, components, http, names, queries
from redline.analysis.shapes.client.carriers import reached_files
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.declared_types import types_of
from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.frames import is_nested
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.tolerance import Tolerance, tolerance_of
from redline.analysis.shapes.client.transfer import result_of
from redline.analysis.shapes.client.usage import Callers, Gap, Usage
from redline.analysis.shapes.client.values import (
    Closure,
    Code,
    Frame,
    Invocation,
    Payload,
    Place,
    Value,
    Values,
)
from redline.i18n import tr
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.script.modules import Binding
from redline.text import split_lines

_PATH = re.compile(r"""(?!\s*+(?:import|export \*)\b|.*\b(?:from |import\()).*['"`}][\w-]*+/\w""")
_MOST_RUNS = 25_000
"""For one file and what it hands data to. A hand-written library of 10,000 lines takes half as many."""


class ClientAnalysis(Context):
    def __init__(self, files: ClientFiles, focus: Focus) -> None:
        super().__init__(files, focus)
        self.usage = Usage({})
        self._projects: set[str] = set()
        self._tolerances: dict[str, Tolerance] = {}
        self._runs_for: Counter[str] = Counter()

    def follow(self, paths: Iterable[str], is_everything: bool = False) -> None:
        """Examines these files, and every file to which a response that matters can travel from them."""
        self.focus.seeks_users = not is_everything
        self._add(paths)
        while True:
            callers = self._explore()
            self.usage = Usage(callers)
            if is_everything or not (
                self._add(self._further(callers)) or self._follow_declared_types(callers)
            ):
                return

    def tolerance(self, path: str) -> Tolerance:
        if path not in self._tolerances:
            file = self.resolver.file(path)
            owners = [path, *self.files.components_of(path)] if path.endswith(".html") else [path]
            types = [each for owner in owners for each in self.resolver.types_in(owner)]
            templates = filter(None, (components.template_of(self, each) for each in types))
            functions = [*file.functions, *(function for holder, function in templates if holder == path)]
            fields = [each.value for owner in file.facts.types for each in owner.fields if each.value]
            self._tolerances[path] = tolerance_of(
                [*(each.function.body or () for each in functions), *fields]
            )
        return self._tolerances[path]

    def call(self, callees: Values, call: Invocation) -> Values:
        return calls.call_values(self, callees, call)

    def variable(self, frame: Frame, name: str) -> Values:
        return names.variable(self, frame, name)

    def exported(self, path: str, name: str) -> Values:
        return names.exported(self, path, name)

    def _named_member(self, owner: Value, name: str) -> Values:
        return names.named_member(self, owner, name)

    def _evaluate(self, frame: Frame) -> Values:
        path = frame.home.path
        self._runs_for[path] += 1
        if self._runs_for[path] > _MOST_RUNS:
            self.index.failures[path] = tr("is too tangled to follow responses through it")
            return ()
        if frame.code.model is not None:
            return frame.code.model(self, frame)
        return result_of(self, frame) if frame.code.function else ()

    def _add(self, paths: Iterable[str]) -> bool:
        new = sorted(
            {path for path in paths if path not in self.examined and self.files.is_client_code(path)}
        )
        projects = set(map(self.files.project_of, new)) - self._projects
        self._projects |= projects
        # What sets up a client comes first, so that it is in force at the first request.
        settings = [
            path
            for project in sorted(projects)
            for words in knowledge().responses.settings_words
            for path in self.files.mentioning(*words, project=project)
        ]
        self.index.prefetch(path for path in (*settings, *new) if not self.files.is_bundle(path))
        for path in settings:
            self.examine(path)
        if settings:
            self._explore()
        for path in new:
            self.examine(path)
        return any(path in self.examined for path in new)

    def _further(self, callers: Callers) -> set[str]:
        reached = reached_files(self, callers)
        for given in self.usage.inputs:
            reached.update(self.files.users_of(given.path, given.name))
        in_use = {frame.path for frame in callers if frame.is_module}
        origins = {request.origin for request in self.usage.requests}
        for path in self.focus.edits:
            imported = self.files.imports_of(path)
            reached.update(filter(self._keeps_state, imported & in_use))
            reached.update(self.index.mentioning_any(knowledge().methods["vuex_commit"], among=imported))
            for line in self._edited_urls(path):
                if Place(path, line) not in origins:
                    function = self.resolver.function_at(path, line)
                    is_named = function and function.owner is None and function.name != MODULE_CODE
                    reached.update(self.files.users_of(path, function.name if function and is_named else ""))
        return reached

    def _edited_urls(self, path: str) -> list[int]:
        """The changed lines of a script that spell a path, which its users may call."""
        lines = [] if path.endswith((".vue", ".html")) else split_lines(self.index.text(path))
        edited = self.focus.edits[path]
        return [number for number, text in enumerate(lines, 1) if number in edited and _PATH.match(text)]

    def _keeps_state(self, path: str) -> bool:
        """Whether a function of it that nobody here calls may fill something that it exports."""
        file = self.resolver.file(path)
        is_made = (ir.Call, ir.New)
        return any(each.kind == "class" for each in file.facts.types) or any(
            isinstance(each.value, is_made) or "const" not in each.modifiers for each in file.facts.variables
        )

    def _follow_declared_types(self, callers: Callers) -> bool:
        """Whether declared types lead to more."""
        types = types_of(self)
        known = sum(map(len, types.payloads.values()))
        types.learn(self.usage)
        wanted = [
            name
            for name, payloads in types.payloads.items()
            if any(self._needs_all_readers(each) for each in payloads)
        ]
        if not wanted or known == sum(map(len, types.payloads.values())):
            return False
        for frame in callers:
            if any(type(note) is Gap and types.inferred(note.type, frame) for note in frame.notes):
                self.frames.invalidate(frame)
        users = self.files.mentioning_any({each.name for each in wanted})
        self._add(path for path in users if self.files.project_of(path) in self._projects)
        return True

    def _needs_all_readers(self, payload: Payload) -> bool:
        return self.focus.is_wanted(payload.request) and self.focus.matters(payload)

    def _explore(self) -> Callers:
        """Runs the examined files and each function that nothing calls. Gives the frames that are in use."""
        while True:
            runs = self.frames.runs
            walk = _Pass(self)
            walk.finish()
            self.frames.settle(walk.callers)
            if self.frames.runs == runs and walk.has_seen(self.examined):
                return walk.callers


class _Pass:
    """One pass over the frames that are in use. An early run may have made others, which are left behind."""

    def __init__(self, context: Context) -> None:
        self.callers: Callers = {}
        self._context = context
        self._frames = context.frames
        self._runs = context.frames.runs
        self._paths = list(context.examined)
        self._covered: set[Closure] = set()
        self._nested: deque[tuple[Closure, bool]] = deque()
        self._top_level: deque[tuple[Closure, bool]] = deque()

    def has_seen(self, paths: dict[str, None]) -> bool:
        return len(paths) == len(self._paths)

    def finish(self) -> None:
        context = self._context
        # Pages come before what they import, which then need not be examined on its own.
        imported = {each for path in self._paths for each in context.files.imports_of(path)}
        for path in sorted(self._paths, key=lambda path: (path in imported, not path.endswith(("vue", "x")))):
            self._start(context.root.once((path, "file"), partial(_file_frame, path)))
        put_off = []
        while self._nested or self._top_level:
            closure, takes_input = offer = (self._nested or self._top_level).popleft()
            if closure in self._frames.called:
                put_off.append(offer)
            else:
                self._start_alone(closure, takes_input)
        # These were called once, but perhaps only by themselves or by a frame that is left behind.
        is_settled = self._frames.runs == self._runs
        for offer in put_off:
            if is_settled or offer[0] in self._frames.started_alone:
                self._nested.append(offer)
            while self._nested or self._top_level:
                self._start_alone(*(self._nested or self._top_level).popleft())

    def _start_alone(self, closure: Closure, takes_input: bool) -> None:
        if closure not in self._covered:
            self._covered.add(closure)
            if closure in self._frames.called:
                self._frames.started_alone.add(closure)
            is_component = closure.code.model is not None or closure.code.name[:1].isupper()
            given = (components.listeners_of(self._context, closure),) if is_component else ()
            self._start(self._frames.alone(closure, takes_input, given))

    def _start(self, start: Frame) -> None:
        if start in self.callers:
            return
        self.callers[start] = []
        pending = [start]
        for frame in pending:
            self._frames.refresh(frame)
            self._covered.update(frame.covered)
            self._offer(frame)
            for callee, line in frame.calls:
                if callee not in self.callers:
                    self.callers[callee] = []
                    pending.append(callee)
                self.callers[callee].append((frame, line))

    def _offer(self, frame: Frame) -> None:
        if frame.is_module and frame.props is None and frame.path not in self._context.examined:
            return
        self._nested.extend([(closure, False) for closure in frame.callbacks])
        for closure in frame.offers:
            if closure.code.makes_requests or not frame.unit.is_copy:
                (self._nested if is_nested(closure) else self._top_level).append((closure, True))


def _file_frame(path: str) -> Frame:
    return Frame(path=path, code=Code(model=_offer_declarations), is_module=True)


def _offer_declarations(context: Context, frame: Frame) -> Values:
    path = frame.path
    if path.endswith(".vue"):
        frame.offers.append(components.of_vue_file(context, path))
        return ()
    module, file = context.module(path), context.resolver.file(path)
    context.frames.run(module)
    queries.show_page(context, module)
    for function in file.functions_of(None):
        if function.name != MODULE_CODE and not http.generated_client(context, Binding(path, function.name)):
            frame.offers.append(Closure(context.code_of(function), module))
    for declared in [each for each in file.types.values() if each.declaration.kind == "class"]:
        classes.class_object(context, declared)
        is_component = components.template_of(context, declared) or context.resolver.methods_named(
            declared, "render"
        )
        frame.offers.append((components.of_class if is_component else classes.starter)(context, declared))
    return ()
