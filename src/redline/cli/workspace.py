"""The project that a command works on, and the operator's settings."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from redline.cache import Cache
from redline.cli.output import say
from redline.config.home import Home, find_home
from redline.config.operator import OperatorSettings, load_operator_settings
from redline.errors import RedlineError
from redline.findings import Report
from redline.git.directory import find_root, working_snapshot
from redline.git.policy import load_repository_settings, with_own_encodings
from redline.git.repository import Repository
from redline.git.snapshot import Snapshot
from redline.review.links import LinkSource, checkout_links

if TYPE_CHECKING:
    from redline.review.request import Environment
    from redline.rules.ruleset import RuleSet


class Workspace(msgspec.Struct, frozen=True):
    root: Path
    home: Home
    operator: OperatorSettings

    def repository(self) -> Repository:
        if not (self.root / ".git").exists():
            raise RedlineError(f"{self.root} is not in a git repository. `redline scan` works without one.")
        return Repository(self.root)

    def snapshot(self) -> Snapshot:
        """The files as they are now."""
        return with_own_encodings(working_snapshot(self.root))

    def rules(self, snapshot: Snapshot, selected: Sequence[str] = ()) -> "RuleSet":
        from redline.checks.program import check_names
        from redline.rules.loading import load_rules

        settings = load_repository_settings(snapshot)
        return load_rules(snapshot, settings, check_names(), selected, self.home.cache_directory)

    def links(self, policy: Snapshot) -> LinkSource:
        """Those of the settings. It raises now, before a long task, if they are missing or not trusted."""
        links = checkout_links(self.root, self.home, self.operator)
        links(policy)
        return links

    def environment(self, command: str, verbosity: int = 0) -> "Environment":
        """For the reviews of one command, whose calls are audited under a new id."""
        from redline.cli.verbose import VerboseLog
        from redline.tools.caller import reviewing_caller
        from redline.tools.review_environment import review_environment

        caller = reviewing_caller(self.root)
        if verbosity:
            say(f"review {caller.review}")
        watch = VerboseLog(verbosity).model_call
        return review_environment(self.home, self.operator, caller, command, checkout=self.root, watch=watch)

    def remember(self, report: Report) -> None:
        """Keeps the report, so that a later command can refer to a finding by its id."""
        self._reports().put(repr(self.root), msgspec.msgpack.encode(report))

    def last_report(self) -> Report | None:
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(self._reports().get(repr(self.root)) or b"", type=Report)
        return None

    def _reports(self) -> Cache:
        return Cache(self.home.cache_directory, "reports")


def open_workspace(*places: Path) -> Workspace:
    """The workspace around `places`, by default the current directory."""
    for place in places:
        if not place.exists():
            raise RedlineError("no such file or directory", str(place))
    common = Path(os.path.commonpath([place.resolve() for place in places])) if places else Path.cwd()
    home = find_home()
    return Workspace(find_root(common), home, load_operator_settings(home))
