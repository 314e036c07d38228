"""The values that pass between the stages of a review."""

from msgspec import Struct, field

from redline.checks.program import Program
from redline.config.repository import RepositorySettings
from redline.findings import Coverage, Finding, Lead, Usage
from redline.git.change import Change, FileChange
from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.review.request import Environment, ReviewRequest
from redline.rules.rule import Rule
from redline.rules.ruleset import RuleSet
from redline.secrets import KnownSecrets


class ReviewedFile(Struct, frozen=True):
    """A changed text file that is neither skipped nor deleted. Its secrets are not masked."""

    change: FileChange
    text: str
    old_text: str
    rules: tuple[Rule, ...]

    @property
    def path(self) -> str:
        return self.change.path


class Prepared(Struct, kw_only=True):
    """A review after its checks and before its model."""

    change: Change
    request: ReviewRequest
    environment: Environment
    links: dict[str, Snapshot]
    """Other repositories of the same system, by the prefix that their paths get."""
    settings: RepositorySettings
    rules: RuleSet
    index: Index
    secrets: KnownSecrets
    """Its `mask` is for every text that this review shows to a model or puts into its report."""
    files: list[ReviewedFile]
    coverage: dict[str, Coverage]
    program: Program | None = None
    """Both sides as the checks saw them."""
    unread_context: list[str] = []
    """The files that the checks across files needed and could not read."""
    findings: list[Finding] = []
    unconfirmed: list[Finding] = []
    """Matches of `confirm` rules, which a model has yet to judge."""
    fault_places: dict[tuple[str, str, int], set[tuple[str, int]]] = {}
    """By the rule, path and line of findings that stand on an edit: the other lines where the faults show."""
    leads: list[Lead] = []
    """What checks suspect and cannot prove."""
    notes: list[str] = []
    context: list[str] = []
    """More that the model should see, such as failing tests. As untrusted as the code."""


class Judgement(Struct, kw_only=True):
    """What a model, ours or the caller's, made of a prepared review."""

    judge: str
    """Who judged, for the summary."""
    description: str = ""
    """What the change does."""
    findings: list[Finding] = []
    """Anchored, verified and merged with each other and against the checks'; confirmed matches too."""
    failures: dict[str, str] = {}
    """For each file that was not judged in full, why."""
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = []
