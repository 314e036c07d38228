"""What goes into a review: the caller's request, and the environment that the operator decides."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.llm.recording import Recorder
from redline.program.memory import Memory
from redline.progress import Progress, no_progress
from redline.review.links import LinkSource, no_links
from redline.rules.rule import Rule
from redline.store.records import Outcome


class ReviewRequest(Struct, frozen=True, kw_only=True):
    """All that a caller may choose."""

    change: Change
    selected_rules: tuple[str, ...] = ()
    """Manual rules and opt-in packs to switch on."""
    skills: tuple[str, ...] = ()
    """The names of skills whose clauses count as rules."""
    extra_rules: tuple[Rule, ...] = ()
    only_extra_rules: bool = False
    """Leaves out every other rule, as a rule's test does."""
    links: Mapping[str, Snapshot] = {}
    """Repositories besides those of the settings, by the prefix that their paths get."""
    imports: tuple[Path, ...] = ()
    """Other tools' SARIF files."""
    test_scopes: tuple[str, ...] = ()
    no_model: bool = False
    """The user chose to leave prose rules unjudged, so they do not make the review incomplete."""
    use_baseline: bool = True
    with_overview: bool = True
    is_resumed: bool = False
    """The caller has answers to questions of an earlier run, whose test results then stand."""
    progress: Progress = no_progress


class LookUpRecord(Struct, frozen=True, kw_only=True):
    """A look-up that was served to a model, for the audit log."""

    question: str
    """The id of the question that shows its result."""
    kind: str
    arguments: Mapping[str, Any]
    outcome: Outcome
    text: str
    """The result, masked, or why there is none."""


def unaudited(look_up: LookUpRecord) -> None:
    pass


class Environment(Struct, frozen=True, kw_only=True):
    """What the operator decides. `tools.review_environment` makes the one of each entry point."""

    settings: OperatorSettings
    home: Home | None = None
    """Where the user's own skills are."""
    cache_directory: Path | None = None
    memory: Memory | None = None
    """What earlier reviews in this process have read. Without one, a review starts from the cache."""
    checkout: Path | None = None
    """The user's directory: tests use its installed dependencies, and SARIF paths start there."""
    links: LinkSource = no_links
    recorder: Recorder = field(default_factory=Recorder)
    """Admits and audits the calls of the operator's models."""
    audit: Callable[[LookUpRecord], None] = unaudited
    test_slot: Callable[[], AbstractContextManager[object]] = nullcontext
    """Held while tests run. On a server, entering it waits for a turn."""

    @property
    def unreadable(self) -> tuple[str, ...]:
        """The operator's globs of files that no model, test or report may quote."""
        return self.settings.tools.unreadable

    def for_loose_code(self) -> "Environment":
        """For code that is no file of the repository, such as a snippet, whose paths are made up."""
        return Environment(
            settings=OperatorSettings(),
            cache_directory=self.cache_directory,
            recorder=self.recorder,
            audit=self.audit,
        )


ISOLATED = Environment(settings=OperatorSettings())
"""For code that Redline was handed as text, where there is no operator and no model."""
