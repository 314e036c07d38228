"""The statements that a review concerns."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from redline.analysis.sql.impact import Removal, TableChange, touched_tables
from redline.analysis.sql.model import Fault, Statement
from redline.analysis.sql.schema import Schema
from redline.analysis.sql.statements import Statements
from redline.checks.edited_beans import mappers_under_review
from redline.checks.program import Program
from redline.checks.unused_java import is_unused_query
from redline.findings import Hit, Message, Severity, Span
from redline.program.files import LANGUAGES
from redline.program.symbols import DeclaredFunction
from redline.program.walking import last_name

ENTITY_CUES = ("@TableName", "@Table(")
WRAPPER_CUES = ("Wrapper", "lambdaUpdate", "ByExample")


class Reviewed:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.index = program.index
        self.schema = program.index.shared(Schema)
        self.reader = program.index.shared(Statements)

    @cached_property
    def has_work(self) -> bool:
        return bool(self.statements or self.tables or self.java_with(*ENTITY_CUES, *WRAPPER_CUES, "@Query("))

    def java_with(self, *cues: str) -> list[str]:
        return [path for path, text in self._java.items() if any(cue in text for cue in cues)]

    @cached_property
    def _java(self) -> dict[str, str]:
        paths = self.program.paths_in("java")
        return {path: self.index.text(path) for path in paths if not self.index.is_test(path)}

    @cached_property
    def changes(self) -> dict[str, TableChange]:
        """What the change does to tables, the same on both sides."""
        program, other = self.program, self.program.other
        if other is None:
            return {}
        base, head = (other, program) if program.base else (program, other)
        paths = list(dict.fromkeys([*base.paths_in("sql", "xml"), *head.paths_in("sql", "xml")]))
        return {each.name: each for each in touched_tables(base.index, head.index, paths)}

    def removal(self, table: str, column: str = "") -> Removal | None:
        """How the change takes away a column, or the table. Nothing on the base side."""
        change = self.changes.get(table) if self.program.base else None
        return None if change is None else change.removed.get(column) if column else change.gone

    @cached_property
    def tables(self) -> set[str]:
        """Those whose users are reviewed, wherever they are."""
        if self.program.other or self.program.reviews_everything("java"):
            return set(self.changes)
        paths = filter(self.schema.is_definition, self.program.paths_in("sql", "xml"))
        return {edit.table for path in paths for edit in self.schema.edits_in(path)}

    @cached_property
    def paths(self) -> list[str]:
        program = self.program
        paths = [*program.paths_in(*LANGUAGES), *self.reader.using(self.tables, LANGUAGES)]
        if program.paths_in("java", "xml") and not program.reviews_everything("java"):
            mappers = self.index.resolver.mappers
            named = [each.qualified_name for each in program.shared(mappers_under_review)]
            paths += [path for name in named for path in mappers.files_of(name)]
        return [path for path in dict.fromkeys(paths) if not self.index.is_test(path)]

    @cached_property
    def statements(self) -> list[Statement]:
        return [each for path in self.paths for each in self.reader.in_file(path)]

    def method_of(self, statement: Statement) -> DeclaredFunction | None:
        """The mapper's method that runs it."""
        resolver, name = self.index.resolver, statement.label.rpartition(".")[2]
        declared = [each for each in resolver.statements_in(statement.path) if each.statement.id == name]
        methods = resolver.mapper_methods(declared[0]) if declared else []
        return methods[0] if len(methods) == 1 else None

    def _is_idle(self, statement: Statement) -> bool:
        """Whether a scan finds it in a mapper's method that nothing calls, or whose interface is gone."""
        if self.program.other is not None:
            return False
        if method := self.method_of(statement):
            return not self.index.resolver.is_called(method)
        is_xml = statement.path.endswith(".xml") and bool(self.index.paths_in("java"))
        return is_xml and not self.index.mentioning(last_name(statement.label), languages=("java",))

    @cached_property
    def _by_span(self) -> dict[Span, Statement]:
        return {Span(each.path, each.line, each.end_line): each for each in self.statements}

    def lowered_if_unused(self, hit: Hit) -> Hit:
        # Two statements with one id keep the whole mapper from loading.
        if self.program.other or (hit.message and hit.message.name == "duplicate"):
            return hit
        statement = next(filter(None, map(self._by_span.get, hit.causes)), None)
        method = self.method_of(statement) if statement else None
        return replace(hit, is_minor_if_old=True) if method and is_unused_query(self.index, method) else hit

    def hits(
        self,
        kind: str,
        counts: Callable[[Statement, Fault], bool] | None = None,
        when_idle: Severity | None = None,
    ) -> Iterator[Hit]:
        """The faults of a kind that the statements show by themselves."""
        for statement in self.statements:
            for fault in statement.faults:
                if fault.kind == kind and (counts is None or counts(statement, fault)):
                    values: dict[str, str | Message] = dict(fault.values)
                    when = fault.values.get("when")
                    values["when"] = Message.of(f"when_{when}", tested=fault.values["tested"]) if when else ""
                    subject = fault.values.get("name", fault.values.get("word", ""))
                    hit = hit_in(
                        statement, fault.path, fault.line, Message.of(fault.message, **values), subject
                    )
                    if self._is_idle(statement):
                        yield replace(hit, severity=when_idle)
                    else:
                        yield replace(hit, severity="critical") if fault.is_certain else hit


def hit_in(statement: Statement, path: str, line: int, message: Message, subject: str = "") -> Hit:
    return Hit(
        path=path,
        line=line,
        message=message,
        key=f"{statement.label} {message.name} {subject}",
        subject=subject,
        causes=(Span(statement.path, statement.line, statement.end_line),),
    )


def blamed_on(hit: Hit, removal: Removal) -> Hit:
    """The hit, standing on the edit that takes away what it needs."""
    hit = replace(hit, severity="critical", causes=(removal.place,))
    return replace(hit, removed=removal.place) if removal.is_deleted else hit


def lacks_too_many(absent: int, used: int) -> bool:
    """Then a table's definition is out of date, or that of another table with the same name."""
    return absent >= max(4, used / 3)
