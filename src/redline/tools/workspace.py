"""What tools act on: a directory, a commit, or a scratch copy of either."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from redline.config.repository import RepositorySettings
from redline.errors import RedlineError
from redline.git.change import Change
from redline.git.directory import working_snapshot
from redline.git.policy import load_repository_settings, with_own_encodings
from redline.git.repository import Repository
from redline.git.secret_values import SecretsSeen
from redline.git.snapshot import Snapshot, memory_entry
from redline.git.sources import commit_change, compare, range_change, uncommitted_change
from redline.git.writing import write_file
from redline.review.links import LinkSource
from redline.secrets import KnownSecrets
from redline.tools.disk import bytes_for_disk

if TYPE_CHECKING:
    from redline.program.index import Index
    from redline.rules.ruleset import RuleSet

_REPOSITORIES_KEPT_MASKED = 16


class MaskedText(NamedTuple):
    version: tuple[object, ...]
    text: str | None


@lru_cache(_REPOSITORIES_KEPT_MASKED)
def _masked_texts_of(repository: Path) -> dict[str, MaskedText]:
    """Shared by all commits of a repository, since most files are the same in the next one."""
    return {}


@lru_cache(_REPOSITORIES_KEPT_MASKED)
def _secrets_seen_at(repository: Path, commit: str) -> SecretsSeen:
    """A server makes a workspace for each call."""
    return SecretsSeen()


class Workspace(ABC):
    is_writable = False
    head = "HEAD"
    """The commit that the files are, or are based on."""

    def __init__(self, root: Path, cache_directory: Path | None, links: LinkSource | None) -> None:
        self.root = root
        self.cache_directory = cache_directory
        """It belongs to one tenant."""
        self.links = links
        """Other repositories of the same system, for reviews. None stands for those of the checkout."""
        self.masked_texts: dict[str, MaskedText] = {}
        """By path, as last read: reading and masking every file is most of what a search costs."""
        self.masking_lock = threading.Lock()
        """Agents that search at the same time mask each file once between them."""
        self.secrets_seen = SecretsSeen()
        self.edit_lock = threading.Lock()
        self._index: Index | None = None
        self._index_lock = threading.Lock()

    @property
    def checkout(self) -> Path | None:
        """The user's own directory, whose installed dependencies tests may use."""
        return None

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """The files now. Private files are among them, and secrets are not masked."""

    @abstractmethod
    def policy(self) -> Snapshot:
        """Where rules, settings and test commands come from."""

    @abstractmethod
    def change(self) -> Change:
        """The change that is meant when the caller names none."""

    def write(self, path: str, data: bytes, seen: Snapshot) -> None:
        """Replaces or creates a file, as an edit of the snapshot `seen`."""
        raise RedlineError("this workspace is read-only")

    def known_secrets(self, snapshot: Snapshot | None = None) -> KnownSecrets:
        """The secrets of the files so far, and of `snapshot`. A tool's result shows none of them anywhere."""
        if snapshot is None and self.secrets_seen.known:
            return self.secrets_seen.known
        return self.secrets_seen.learn(
            self.snapshot() if snapshot is None else snapshot, self.cache_directory
        )

    def repository_settings(self) -> RepositorySettings:
        return load_repository_settings(self.policy())

    def rules(self) -> "RuleSet":
        from redline.checks.program import check_names
        from redline.rules.loading import load_rules

        policy = self.policy()
        return load_rules(policy, load_repository_settings(policy), check_names(), (), self.cache_directory)

    def repository(self) -> Repository:
        # Asked in a plain directory, git would answer for whichever repository lies above it.
        if not (self.root / ".git").exists() and not (self.root / "objects").is_dir():
            raise RedlineError("this directory is not a git repository, so it has no changes or commits")
        return Repository(self.root)

    @contextmanager
    def index_of(self, snapshot: Snapshot) -> Iterator["Index"]:
        """An index that knows what earlier calls found out. One thread has it at a time."""
        from redline.program.index import Index

        with self._index_lock:
            self._index = (
                self._index.of(snapshot)
                if self._index
                else Index(snapshot, self.cache_directory, self.known_secrets(snapshot))
            )
            yield self._index


class DirectoryWorkspace(Workspace):
    """Files on disk, with or without git, read afresh for every call. Ignored files are left out."""

    def __init__(
        self,
        root: Path,
        cache_directory: Path | None,
        *,
        is_writable: bool = False,
        links: LinkSource | None = None,
    ) -> None:
        super().__init__(root.resolve(), cache_directory, links)
        self.is_writable = is_writable

    @property
    def checkout(self) -> Path:
        return self.root

    def snapshot(self) -> Snapshot:
        return with_own_encodings(working_snapshot(self.root))

    def policy(self) -> Snapshot:
        return self.snapshot()

    def change(self) -> Change:
        return uncommitted_change(self.repository())

    def write(self, path: str, data: bytes, seen: Snapshot) -> None:
        if not self.is_writable:
            super().write(path, data, seen)
        write_file(self.root, path, bytes_for_disk(self.root, path, data, seen))


class CommitWorkspace(Workspace):
    """One commit of a repository, which may be bare. With a `base`, that commit's rules are in force."""

    def __init__(
        self,
        root: Path,
        revision: str,
        cache_directory: Path | None,
        *,
        base: str | None = None,
        links: LinkSource | None = None,
    ) -> None:
        super().__init__(root, cache_directory, links)
        self.masked_texts = _masked_texts_of(root)
        repository = self.repository()
        self.head = repository.resolve(revision)
        self.secrets_seen = _secrets_seen_at(root, self.head)
        self._base = repository.resolve(base) if base else None
        files = repository.snapshot(self.head)
        policy = repository.snapshot(self._base) if self._base else files
        encodings = load_repository_settings(policy).encodings
        self._files, self._policy = files.decoded_as(encodings), policy.decoded_as(encodings)

    def snapshot(self) -> Snapshot:
        return self._files

    def policy(self) -> Snapshot:
        return self._policy

    def change(self) -> Change:
        if self._base:
            return range_change(self.repository(), self._base, self.head)
        return commit_change(self.repository(), self.head)


class ScratchWorkspace(Workspace):
    """Edits on top of another workspace, held in memory: nothing reaches its files or its repository."""

    is_writable = True

    def __init__(self, origin: Workspace) -> None:
        super().__init__(origin.root, origin.cache_directory, origin.links)
        self.origin = origin
        self.secrets_seen = origin.secrets_seen
        self.head = origin.head
        self.start = origin.snapshot()
        self._policy = origin.policy()
        self._files = self.start

    @property
    def checkout(self) -> Path | None:
        return self.origin.checkout

    def snapshot(self) -> Snapshot:
        return self._files

    def policy(self) -> Snapshot:
        """As it was at the start, so that no edit changes what judges it."""
        return self._policy

    def change(self) -> Change:
        return compare(self.start, self._files, title="the agent's change", policy=self._policy)

    def write(self, path: str, data: bytes, seen: Snapshot) -> None:
        old = self._files.entries.get(path)
        entry = memory_entry(data, is_executable=bool(old and old.is_executable))
        self._files = self._files.updated({path: entry})

    def reset_to(self, snapshot: Snapshot) -> None:
        self._files = snapshot
