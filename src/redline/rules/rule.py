"""A rule, whatever file it came from."""

from typing import Any, Literal

from msgspec import Struct

from redline.findings import Category, Severity

Trigger = Literal["always", "glob", "content", "description", "manual"]
Priority = Literal["critical", "high", "medium", "low"]
BACKGROUND = "background"
ARCHITECTURE_CHECK = "architecture"
"""What a rule's `layers` and `forbid` are the options of."""


class Tie(Struct, frozen=True):
    """A built-in rule that checks what a clause demands, or a part of it."""

    rule: str
    globs: tuple[str, ...] = ()
    """The files that the clause's own words narrow it to."""
    has_exception: bool = False
    """The rule would also report what the clause allows, so it is only suggested."""
    limit: int | None = None
    """The clause's own number, for the rule's option `max`."""
    is_for_new_code: bool = False


class Clause(Struct, frozen=True):
    """One demand of a rule's prose."""

    text: str
    line: int
    heading: str = ""
    severity: Severity | None = None
    """Set by a heading such as "must" or "should"; the rule's when None."""
    ties: tuple[Tie, ...] = ()
    is_covered: bool = False
    """Its ties check all of it."""
    set_aside_as: str = ""
    """What it is about, if not code."""


class Reporting(Struct, frozen=True):
    """How a match becomes a finding."""

    at: tuple[str, ...] = ()
    """The first of these metavariables that the match binds gives the line."""
    evidence: dict[str, str] = {}
    """For a metavariable, the name of the message that its line is shown with."""
    subject: str = ""
    key: str = ""
    """Texts with placeholders, for the fields of a `Hit` with these names."""


class Translation(Struct, frozen=True):
    """A rule's texts in another language. What it leaves out stays as the rule has it."""

    description: str = ""
    message: str = ""
    messages: dict[str, str] = {}
    help: str = ""
    """In place of the rule's prose."""
    builtin_messages: dict[str, str] = {}


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    path: str
    """The rule's file: in the repository, or `packs/<pack>/<id>.md` for a built-in."""
    pack: str | None = None
    """The pack of a built-in or installed rule."""
    dialect: str = "redline"
    """Whose format the file is in."""
    is_builtin: bool = False
    description: str = ""
    prose: str = ""
    """The body, without its examples."""
    clauses: tuple[Clause, ...] = ()
    replaced_clauses: tuple[Clause, ...] = ()
    """Clauses that a rule with a `match` now enforces, so that no model is asked about them."""
    enforced_clauses: tuple[Clause, ...] = ()
    """Clauses that built-in rules check in full. No model is asked about them either."""
    set_aside: tuple[Clause, ...] = ()
    """Passages that are not about code."""
    wording: dict[str, tuple[str, ...]] = {}
    """How teams word a built-in rule's demand: lists such as `forbids` and `requires`."""
    replaces: str | None = None
    """The id of the prose rule that this rule's clauses were taken from."""
    trigger: Trigger = "always"
    """With "description", a model must first decide from the description whether the rule is relevant."""
    globs: tuple[str, ...] = ()
    """From the repository's root, wherever the rule's file lies. Every file when empty."""
    contains: tuple[str, ...] = ()
    """Narrows the rule to files that hold one of these texts."""
    languages: tuple[str, ...] = ()
    priority: Priority = "medium"
    severity: Severity = "warning"
    states_severity: bool = False
    """Its file gives a `severity` or a `priority`."""
    category: Category = "quality"
    cwe: tuple[int, ...] = ()
    match: str | dict[str, Any] | None = None
    regex: tuple[str, ...] = ()
    """Searched for in the text, in place of a `match`."""
    in_comments: bool = False
    """`regex` searches comments too."""
    where: dict[str, Any] = {}
    """What the program must say about a match."""
    report: Reporting = Reporting()
    defines_check: str | None = None
    """The `check` by which a team's rule can use this built-in rule's pattern."""
    borrowed: tuple["Rule", ...] = ()
    """The built-in rules that define this rule's `check`, with its options; one for each language."""
    fix: str | None = None
    message: str = ""
    """What a hit reports, with metavariables or a check's values. The description when empty."""
    messages: dict[str, str] = {}
    """The texts that a check chooses among, by name: messages, notes on evidence and suggestions."""
    builtin_messages: dict[str, str] = {}
    """Those of the built-in rules with the same check, for what a team's rule leaves out."""
    zh: Translation = Translation()
    confirm: bool = False
    check: str | None = None
    check_languages: tuple[str, ...] = ()
    """Of a team's rule: those in which its check can find anything. Empty when that is not limited."""
    options: dict[str, Any] = {}
    """What the rule tells its check."""
    model: str | None = None
    """The name, in the operator's settings, of the model that should judge it."""

    @property
    def is_prose(self) -> bool:
        """Only a model can judge it."""
        return self.match is None and self.check is None and not self.regex

    @property
    def has_several_clauses(self) -> bool:
        """Ids rest on this, so it does not change with what the model is spared."""
        aside = [clause for clause in self.set_aside if clause.set_aside_as != BACKGROUND]
        return len(self.clauses) + len(self.enforced_clauses) + len(aside) > 1

    @property
    def patterns(self) -> tuple["Rule", ...]:
        """The rules whose `match` or `regex` enforces it."""
        return self.borrowed if self.match is None and not self.regex else (self,)

    @property
    def has_pattern(self) -> bool:
        return bool(self.patterns)

    @property
    def needs_program(self) -> bool:
        """It asks what the code means, so it cannot judge a file that does not parse."""
        return self.check is not None or bool(self.where)

    @property
    def needs_model(self) -> bool:
        """A model judges it, or each of its hits."""
        return self.is_prose or self.confirm
