"""What a caller's tools act on: a commit of a mirror, with the linked repositories that they may see."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from redline.config.home import Home
from redline.errors import RedlineError
from redline.git.change import Change
from redline.git.repository import Repository
from redline.git.snapshot import Snapshot
from redline.i18n import translatable
from redline.review.links import Links, LinkSource
from redline.server.mirrors import Mirrors, tenant_cache
from redline.server.principal import Principal
from redline.server.repositories import RegisteredRepository, Repositories
from redline.tools.workspace import CommitWorkspace, Workspace

_LINKS_LEFT_OUT = translatable("Linked repositories that the caller's role does not grant were left out.")
_LINK_PREFIX = "../"
_KEPT_WORKSPACES = 16


class _Link(NamedTuple):
    name: str
    root: Path
    commit: str


class _Linked(NamedTuple):
    granted: tuple[_Link, ...]
    is_whole: bool


class NoFiles(Workspace):
    """For calls that concern no repository."""

    def __init__(self, cache_directory: Path) -> None:
        super().__init__(cache_directory / "no-repository", cache_directory, None)

    def snapshot(self) -> Snapshot:
        return Snapshot({})

    def policy(self) -> Snapshot:
        return Snapshot({})

    def change(self) -> Change:
        raise RedlineError("name a `repository`")


def linked_names(prefixes: Iterable[str]) -> list[str]:
    """The registered names of a workspace's links."""
    return [prefix.removeprefix(_LINK_PREFIX) for prefix in prefixes]


class Workspaces:
    def __init__(self, home: Home, repositories: Repositories, mirrors: Mirrors) -> None:
        self._home = home
        self._repositories = repositories
        self._mirrors = mirrors

    def open(
        self,
        principal: Principal,
        repository: RegisteredRepository,
        revision: str | None,
        base: str | None,
        max_age: float,
    ) -> Workspace:
        revision = "HEAD" if revision is None else revision
        named = [revision] if base is None else [revision, base]
        mirror = self._mirrors.open(repository, named, max_age=max_age)
        links = self._linked(principal, repository, max_age)
        cache = tenant_cache(self._home, principal.tenant)
        return _at_commit(mirror.root, mirror.resolve(revision), base and mirror.resolve(base), cache, links)

    def links(self, principal: Principal, repository: RegisteredRepository) -> LinkSource:
        return _source_of(self._linked(principal, repository, max_age=0))

    def _linked(self, principal: Principal, repository: RegisteredRepository, max_age: float) -> _Linked:
        mirrors = {
            name: self._mirrors.open(self._repositories.choose(principal, name), max_age=max_age)
            for name in repository.links
            if principal.may_see(name)
        }
        granted = tuple(_Link(name, mirror.root, mirror.resolve("HEAD")) for name, mirror in mirrors.items())
        return _Linked(granted, is_whole=len(granted) == len(repository.links))


def _source_of(linked: _Linked) -> LinkSource:
    """On a server the administrator registers the links, and a repository's own settings name none."""
    snapshots = {
        _LINK_PREFIX + link.name: Repository(link.root).snapshot(link.commit) for link in linked.granted
    }
    links = Links(snapshots, () if linked.is_whole else (_LINKS_LEFT_OUT,))
    return lambda policy: links


@lru_cache(_KEPT_WORKSPACES)
def _at_commit(root: Path, commit: str, base: str | None, cache: Path, linked: _Linked) -> Workspace:
    """Kept for its index and its masked texts. `root` and `cache` lie in one tenant's directory."""
    return CommitWorkspace(root, commit, cache, base=base, links=_source_of(linked))
