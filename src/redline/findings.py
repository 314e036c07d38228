"""What a review produces. Paths are relative to the repository, and lines count from 1."""

from typing import Literal

from msgspec import Struct, field, structs

from redline.i18n import Language, tr

Severity = Literal["critical", "warning", "info"]
Category = Literal["quality", "bug", "security", "performance"]
FailOn = Literal["critical", "warning", "info", "never"]
Stage = Literal["secrets", "patterns", "checks", "data-flow", "model"]

SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
SHORTEST_ID_PREFIX = 4


class Span(Struct, frozen=True):
    path: str
    line: int
    end_line: int


class Evidence(Struct, frozen=True):
    """One step on the way to a finding. The pipeline fills in `code`."""

    path: str
    line: int
    note: str
    code: str = ""


class Message(Struct, frozen=True):
    """Which text to show, and the values for its `$NAME`s. Only the pipeline makes a sentence of it."""

    name: str = ""
    """One of the rule's `messages`; its `message` when empty."""
    values: tuple[tuple[str, "str | tuple[str, ...] | Message"], ...] = ()
    text: str = ""
    """In place of a name: English that many rules share, and that the catalogue translates."""
    is_lower_case: bool = False

    @classmethod
    def of(cls, name: str = "", /, **values: "Value") -> "Message":
        """`Message.of("lost", field=x)` is the rule's message `lost`, with `x` for `$FIELD`."""
        return cls(name, _named(values))

    @classmethod
    def shared(cls, text: str, /, **values: "Value") -> "Message":
        """`text` must be a literal, so that gettext can collect it."""
        return cls("", _named(values), text)


Value = str | int | tuple[str, ...] | Message
"""A tuple is shown as a list of code spans. A text is never expanded, but a Message is."""


def _named(values: dict[str, Value]) -> tuple[tuple[str, str | tuple[str, ...] | Message], ...]:
    return tuple(
        (name.upper(), str(each) if isinstance(each, int) else each) for name, each in values.items()
    )


class Note(Struct, frozen=True):
    """A step of a hit's evidence, before it is worded."""

    path: str
    line: int
    message: Message
    code: str = ""


class Hit(Struct, frozen=True, kw_only=True):
    """A fault that a check or pattern sees on one side of a change, before anyone asks if it is new."""

    path: str
    line: int
    end_line: int | None = None
    message: Message = Message()
    """By default the rule's `message`, or else its description."""
    suggestion: Message | None = None
    """By default the first paragraph of the rule's prose."""
    replacement: str | None = None
    """Corrected code for the whole of `line` to `end_line`."""
    severity: Severity | None = None
    """The rule's when None."""
    is_minor_if_old: bool = False
    """Nothing shows that the fault ever does harm. A scan gives an info, and new code the usual severity."""
    evidence: tuple[Note, ...] = ()
    is_flow: bool = False
    """The evidence runs from a source to a sink, and the hit stands at that sink."""
    key: str = ""
    """Equal for the same fault on both sides, so free of paths and lines. The line's text when empty."""
    causes: tuple[Span, ...] = ()
    """Places besides the evidence where an edit could have caused the fault, the likeliest first."""
    subject: str = ""
    """A name that the guilty edit adds or removes; it picks among the edits in `causes`.

    It is part of the finding's id, so it is never worded."""
    removed: Span | None = None
    """The guilty lines on the base side, when the check knows that their removal is the cause."""
    question: Message | None = None
    """Makes it a `Lead` for the model, and no finding: the check suspects the fault and cannot prove it."""
    covered_by: str = ""
    """A rule that reports the same fault on another line. The hit is dropped if it does so in this file."""


class Lead(Struct, frozen=True):
    """A narrow question for a model, about something that code suspects and cannot prove."""

    path: str
    line: int
    question: str
    """It names no line numbers: its place and its evidence are shown beside it."""
    evidence: tuple[Evidence, ...] = ()
    category: Category = "bug"
    removed_line: int | None = None
    """The line of the old file, when the lead is about its removal."""


class Citation(Struct, frozen=True):
    """The clause that a finding breaks, and where the team wrote it."""

    text: str
    path: str
    line: int


class Finding(Struct, frozen=True, kw_only=True):
    id: str = ""
    """Given last, by the pipeline. It survives moved lines and reworded messages."""
    rule: str
    severity: Severity
    category: Category
    source: Literal["check", "model"]
    path: str
    line: int
    end_line: int
    message: str
    suggestion: str = ""
    cwe: tuple[int, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    code: str = ""
    """The lines `line` to `end_line`, with secrets masked. The pipeline fills it in."""
    replacement: str | None = None
    """Corrected code for the whole of those lines."""
    clause: Citation | None = None
    is_flow: bool = False
    """The evidence runs from a source to a sink."""
    removed_line: int | None = None
    """The line of the old file, when the fault is that it was removed. `code` is then that line."""
    subject: str = ""
    """Tells apart the findings of one rule on one line, such as a field's name."""
    advisory: bool = False
    """Reported, but not counted toward `--fail-on`: unverified, or from an advisory model."""


class Coverage(Struct, frozen=True):
    path: str
    status: Literal["reviewed", "skipped", "failed"]
    reason: str = ""
    ran: tuple[Stage, ...] = ()
    """What looked at the file to the end."""


class Scores(Struct, frozen=True):
    quality: int
    risk: int
    performance: Literal["high", "medium", "low"]
    """The level of concern."""


class Usage(Struct):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_calls: int = 0
    cost: float = 0.0


class RuleOutcome(Struct, frozen=True):
    """How a rule that applied to the change fared. The defaults let the short form in JSON be read back."""

    id: str
    description: str = ""
    severity: Severity = "warning"
    category: Category = "quality"
    cwe: tuple[int, ...] = ()
    status: Literal["passed", "broken", "unchecked"] = "passed"
    help: str = ""
    """The start of a broken rule's prose, in Markdown."""
    builtin: bool = False

    @property
    def is_only_counted(self) -> bool:
        """Hundreds of built-in rules pass in every review, and would bury what needs action."""
        return self.builtin and self.status == "passed"


class AddedIgnore(Struct, frozen=True):
    """An ignore comment that the change itself adds."""

    path: str
    line: int
    rules: tuple[str, ...]
    reason: str


class Suppressed(Struct):
    """How many findings were left out of the report, by what."""

    ignored: int = 0
    baselined: int = 0
    dismissed: int = 0
    added_ignores: list[AddedIgnore] = []

    @property
    def total(self) -> int:
        return self.ignored + self.baselined + self.dismissed


Alteration = Literal["removed", "retyped", "stricter", "changed", "reached", "added"]
OVERVIEW_LISTS = ("routes", "fields", "tables", "columns", "settings", "components", "functions")


class Touched(Struct, frozen=True):
    """Something that a change touches, and what depends on it."""

    name: str
    change: Alteration
    """`stricter`: requests must give more. `reached`: it is not edited, and runs code that is."""
    path: str
    line: int
    """On the base side for what is removed."""
    routes: tuple[str, ...] = ()
    """Those that send a response field."""
    pages: tuple[str, ...] = ()
    callers: tuple[str, ...] = ()
    """Functions, SQL statements or files."""


class Overview(Struct, frozen=True, kw_only=True):
    """What a change touches. Each list has the riskiest first."""

    description: str = ""
    """What the change does, in a model's words."""
    routes: tuple[Touched, ...] = ()
    fields: tuple[Touched, ...] = ()
    tables: tuple[Touched, ...] = ()
    columns: tuple[Touched, ...] = ()
    settings: tuple[Touched, ...] = ()
    components: tuple[Touched, ...] = ()
    functions: tuple[Touched, ...] = ()
    tests: tuple[str, ...] = ()
    """The test files that it adds, edits or deletes."""
    has_code: bool = False
    """It edits source code besides tests."""
    is_partial: bool = False
    """More may depend on the change than was searched for."""

    def first(self, count: int) -> "Overview":
        """With every list cut to its start."""

        def cut(item: Touched) -> Touched:
            return structs.replace(
                item, routes=item.routes[:count], pages=item.pages[:count], callers=item.callers[:count]
            )

        lists = {name: tuple(map(cut, getattr(self, name)[:count])) for name in OVERVIEW_LISTS}
        return structs.replace(self, tests=self.tests[:count], **lists)


class Report(Struct, kw_only=True):
    status: Literal["complete", "incomplete"]
    summary: str
    title: str = ""
    """What was reviewed, such as `commit 1a2b3c4`."""
    overview: Overview | None = None
    """None for a scan."""
    findings: list[Finding] = []
    coverage: list[Coverage] = []
    scores: Scores | None = None
    """None for an incomplete review, and for one that reviewed and found nothing."""
    usage: Usage = field(default_factory=Usage)
    rules: list[RuleOutcome] = []
    suppressed: Suppressed = field(default_factory=Suppressed)
    notes: list[str] = []
    language: Language = "en"
    """Of the texts in it, and of whatever is written around them."""

    @property
    def has_model(self) -> bool:
        """Whether a model judged any file. The checks alone say too little about quality to rate it."""
        is_used = self.usage.calls or self.usage.cached_calls
        return bool(is_used) or any("model" in entry.ran for entry in self.coverage)

    @property
    def why_no_scores(self) -> str:
        if self.status == "incomplete":
            return tr("An incomplete review has no scores.")
        return tr("A review of no files has no scores.")

    def blocking(self, fail_on: FailOn) -> list[Finding]:
        """The findings that count at the `fail_on` level."""
        levels = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return [finding for finding in self.findings if finding.severity in levels and not finding.advisory]

    def exit_status(self, fail_on: FailOn) -> int:
        if self.status == "incomplete":
            return 3
        return 1 if self.blocking(fail_on) else 0
