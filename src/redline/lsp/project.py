"""Reviewing one repository again and again, keeping what does not change between keystrokes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from redline.config.home import Home
from redline.config.operator import load_operator_settings
from redline.git.change import Change
from redline.git.directory import relative_path, with_ignored_settings, working_snapshot
from redline.git.policy import load_repository_settings
from redline.git.repository import Repository
from redline.git.snapshot import Entry, Snapshot
from redline.git.sources import whole_files, working_change
from redline.lsp.buffers import Buffer
from redline.lsp.overlay import Overlay, is_own_file, is_repository
from redline.lsp.problems import Problem, problems_of
from redline.program.memory import Memory
from redline.progress import Progress
from redline.review.links import Links
from redline.review.request import Environment, ReviewRequest
from redline.review.session import Session
from redline.tools.caller import reviewing_caller
from redline.tools.review_environment import review_environment

# Without git to ignore them, each save would read every dependency again.
_INSTALLED = ("node_modules", "bower_components", "site-packages", ".yarn", "__pycache__")


class _Disk(Struct, frozen=True, kw_only=True):
    """All that a review reads outside the editor."""

    commit_id: str | None
    base: Snapshot
    head: Snapshot
    policy: Snapshot
    """Rules and settings count once they are saved, since half of one is always broken."""
    links: Links
    environment: Environment
    fingerprint: object
    """Equal for two readings when nothing has changed between them."""
    changed: frozenset[str]
    """The ids of the contents that are not committed."""


class Project:
    """A git repository, whose working change is reviewed; or a plain folder, whose open files are scanned."""

    def __init__(self, root: Path, home: Home) -> None:
        self.root = root
        self._home = home
        self._repository = Repository(root) if is_repository(root) else None
        self._memory = Memory(home.cache_directory)
        self._overlays: dict[Path, Overlay] = {}
        self._disk: _Disk | None = None
        self._is_outdated = True
        self._in_use: set[str] = set()
        self._last: tuple[object, list[Problem]] = (None, [])

    @property
    def is_repository(self) -> bool:
        return self._repository is not None

    def reread(self) -> None:
        """Has the next review look at the disk again."""
        self._is_outdated = True
        for overlay in self._overlays.values():
            overlay.reread()

    def read(self, buffers: Sequence[Buffer]) -> None:
        """Looks at the disk if it may have changed. That is so after every commit or checkout."""
        commit_id = self._repository.head() if self._repository else None
        if self._disk is None or self._is_outdated or commit_id != self._disk.commit_id:
            self._disk = self._read(commit_id, buffers)
            self._is_outdated = False

    def review(self, buffers: Sequence[Buffer], progress: Progress) -> list[Problem]:
        """Of the disk as it was last read, with the unsaved buffers laid over it."""
        disk = self._disk
        assert disk
        unsaved = self._overlay(self.root).entries(buffers, disk.head, disk.base)
        linked = {
            prefix: self._overlay((self.root / prefix).resolve()).entries(buffers, side, side)
            for prefix, side in disk.links.snapshots.items()
        }
        scanned = [] if self._repository else self._open_files(buffers)
        contents = [_content_ids(entries) for entries in (unsaved, *linked.values())]
        fingerprint = (disk.fingerprint, contents, scanned)
        if fingerprint == self._last[0]:
            return self._last[1]
        self._keep_only(disk, {content_id for each in contents for content_id in each.values()})
        sides = {prefix: side.updated(linked[prefix]) for prefix, side in disk.links.snapshots.items()}
        environment = replace(
            disk.environment, memory=self._memory, links=lambda _: replace(disk.links, snapshots=sides)
        )
        change = self._change(disk, disk.head.updated(unsaved), scanned)
        session = Session(
            ReviewRequest(change=change, no_model=True, with_overview=False, progress=progress), environment
        )
        self._last = fingerprint, problems_of(self.root, session.prepared, session.report())
        return self._last[1]

    def _change(self, disk: _Disk, head: Snapshot, scanned: list[Path]) -> Change:
        if self._repository:
            return working_change(disk.base, head, disk.policy)
        paths = [path for file in scanned if (path := relative_path(self.root, file)) in head]
        return replace(
            whole_files(head, paths, title="open files", policy=disk.policy), origin="working tree"
        )

    def _read(self, commit_id: str | None, buffers: Sequence[Buffer]) -> _Disk:
        earlier, settings = self._disk, load_operator_settings(self._home)
        if self._repository is None:
            base = head = working_snapshot(self.root, self._open_files(buffers), _INSTALLED)
        else:
            if earlier and earlier.commit_id == commit_id:
                base = earlier.base
            else:
                base, self._memory = self._repository.snapshot(commit_id), Memory(self._home.cache_directory)
            head = base.updated(self._repository.working_changes())
        policy = with_ignored_settings(self.root, head)
        encodings = load_repository_settings(policy).encodings
        base, head, policy = (side.decoded_as(encodings) for side in (base, head, policy))
        caller = reviewing_caller(self.root)
        environment = review_environment(self._home, settings, caller, "lsp", checkout=self.root)
        links = environment.links(policy)
        sides = {"": policy, **links.snapshots}
        contents = {prefix: _content_ids(side.entries) for prefix, side in sides.items()}
        committed = {entry.content_id for entry in base.entries.values()} if self._repository else set()
        return _Disk(
            commit_id=commit_id,
            base=base,
            head=head,
            policy=policy,
            links=links,
            environment=environment,
            fingerprint=(commit_id, settings, contents),
            changed=frozenset(
                content_id
                for each in contents.values()
                for content_id in each.values()
                if content_id not in committed
            ),
        )

    def _keep_only(self, disk: _Disk, unsaved: set[str]) -> None:
        """Frees the versions of files that edits have replaced."""
        in_use = unsaved | disk.changed
        self._memory.forget(self._in_use - in_use)
        disk.head.forget(self._in_use - in_use)
        self._memory.unsaved, self._in_use = unsaved, in_use

    def _overlay(self, root: Path) -> Overlay:
        return self._overlays.setdefault(root, Overlay(root))

    def _open_files(self, buffers: Sequence[Buffer]) -> list[Path]:
        return sorted(buffer.file for buffer in buffers if is_own_file(self.root, buffer.file))


def _content_ids(entries: Mapping[str, Entry]) -> dict[str, str]:
    return {path: entry.content_id for path, entry in entries.items()}
