"""Where a review starts: the routines that a change bears on, and which part of each."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from redline.analysis.taint import names, pages
from redline.analysis.taint.declarations import field
from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.focus import focus_of
from redline.analysis.taint.project import Project, called_name, is_table, path_of, variable_name
from redline.analysis.taint.search import Search
from redline.analysis.taint.summary import Context, Focus, Question
from redline.program import ir
from redline.program.facts import Function
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import calls_in, dotted_name, is_same_code, names_any, walk

EDITED = Context(is_root=True, is_thorough=True)


class Edits:
    def __init__(self, head: Search, base: Search | None, old_paths: Sequence[str]) -> None:
        self._head = head
        self._base = base
        self._old_paths = old_paths

    def questions(self, routine: str, cause: str) -> tuple[Question, Question | None]:
        """What to ask of each side about a routine that is looked at for the change of `cause`."""
        head, name = self._head.project, self.counterpart(routine)
        if self._base is None or name is None:
            return Question(routine, EDITED), None
        base = self._base.project
        focuses = (
            focus_of(head, head.code(routine)[0], base, base.code(name)[0]) if cause == routine else None
        )
        if (
            cause != routine
            and cause.endswith("=")
            and called_name(cause) in self._head.starts.words_of(routine)
        ):
            # A constant that is a switch bears on the code behind it, which does not name it.
            value = head.variable(cause).variable.value
            is_narrow = (
                not isinstance(value, ir.Constant)
                or value.value is None
                or (
                    isinstance(value.value, str)
                    and _is_only_handed_on(head.code(routine)[0].function, called_name(cause))
                )
            )
            focuses = (Focus((), (called_name(cause),)),) * 2 if is_narrow else None
        mine, theirs = focuses or (None, None)
        return Question(routine, replace(EDITED, focus=mine)), Question(name, replace(EDITED, focus=theirs))

    def counterpart(self, routine: str) -> str | None:
        """Its file may have been renamed."""
        if self._base is None:
            return None
        project, path = self._base.project, path_of(routine)
        gone = [each for each in self._old_paths if each not in self._head.project.index.snapshot]
        names = (
            each + routine.removeprefix(path) for each in ([path] if path in project.index.snapshot else gone)
        )
        return next((name for name in names if project.function(name)), None)

    def affected_by(self, path: str) -> Iterator[tuple[str, str]]:
        """The routines that read differently because of what else changed in a file."""
        head, project = self._head, self._head.project
        if path.endswith(pages.EXTENSIONS):
            stem = pages.stem_of(path)
            for name in project.files_with(stem) if pages.raw_outputs(project, path) else ():
                yield from ((each, each) for each in head.starts.routines_in(name))
            return
        for name, declared in project.variables_in(path).items():
            old = self._old_variable(name)
            if old is not None and (
                is_table(declared.variable.value) or is_same_code(self._as_run(old), self._as_run(declared))
            ):
                continue
            if name in head.starts.routines_in(path):
                yield name, name
            if old is not None and self._bears_on_readers(name, old):
                yield from ((reader, name) for reader in head.starts.readers(name))
            if old is not None and declared.owner and "static" not in declared.variable.modifiers:
                yield from ((handler, name) for handler in self._handlers_taking(declared))
        advice = next(iter(head.starts.routines_in(path)), "")
        yield from ((each, advice) for each in head.starts.advised_by(path))

    def _bears_on_readers(self, name: str, old: DeclaredVariable) -> bool:
        """Of a field that only a constructor declares, readers know the type and what is made for it."""
        project = self._head.project
        new = project.variable(name)
        if self._base is None or "instance" not in new.variable.modifiers:
            return bool(new.variable.value or old.variable.value)
        sides = (project, new), (self._base.project, old)
        return not is_same_code(*(_made_for(*side) for side in sides))

    def _as_run(self, declared: DeclaredVariable) -> object:
        """Where types are not enforced, no data depends on what a variable at the top is declared as."""
        variable = declared.variable
        if declared.owner or self._head.project.scope_at(f"{declared.path}\0").semantics.has_static_types:
            return variable
        value = variable.value
        return replace(value, type_arguments=()) if isinstance(value, ir.Call) else value

    def is_only_reformatted(self, routine: str) -> bool:
        head, old = self._head.project, self.counterpart(routine)
        if self._base is None or old is None:
            return False
        base = self._base.project
        now, before = head.code(routine)[0], base.code(old)[0]
        # With equal text, it counts as edited because a name in it means something else.
        return (
            head.text_of(now) != base.text_of(before)
            and is_same_code(now.function, before.function)
            and is_same_code(_surroundings(head, now), _surroundings(base, before))
        )

    def _old_variable(self, name: str) -> DeclaredVariable | None:
        old = self.counterpart(name)
        return self._base.project.variable(old) if self._base and old else None

    def _handlers_taking(self, field: DeclaredVariable) -> Iterator[str]:
        """A request class whose field loses a constraint, or its harmless type, opens flows elsewhere."""
        head, project = self._head, self._head.project
        assert field.owner
        if field.variable.type is None or not names_any(
            field.variable.type, project.library.conventions.text_types
        ):
            return
        for routine in head.starts.naming(field.owner.name, project.files_with(field.owner.name)):
            parameters = project.code(routine)[0].function.parameters
            if any(names_any(each.type, [field.owner.name]) for each in parameters) and endpoint(
                project, routine
            ):
                yield routine


def _made_for(project: Project, declared: DeclaredVariable) -> object:
    """The types that a field may have, and the calls that may give it others, or settings."""
    written = field(project, variable_name(declared)).type
    types, others = {written.declared or written.written[0]} if written else set(), []
    for call in calls_in(declared.variable.value):
        called = names.meaning(project, f"{declared.path}\0", dotted_name(call.callee) or "").referents
        if called and called[0].kind == "class":
            types.add(called[0].name)
        else:
            others.append(call)
    return types, tuple(others)


def _is_only_handed_on(function: Function, name: str) -> bool:
    """Whether a name stands only in records, and in calls whose result is not used."""
    nodes = list(walk(function.body))
    handed = {pair.value for each in nodes if isinstance(each, ir.Record) for pair in each.pairs}
    calls = (each.value for each in nodes if isinstance(each, ir.Evaluate))
    handed.update(argument for each in calls if isinstance(each, ir.Call) for argument in each.arguments)
    return all(
        each in handed for each in nodes if isinstance(each, ir.Name | ir.Member) and each.name == name
    )


def _surroundings(project: Project, declared: DeclaredFunction) -> object:
    facts = project.resolver.file(declared.path).facts
    return facts.imports, facts.types
