"""Each tenant's own bare copies of its repositories. They are caches: every machine makes its own."""

import logging
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import BaseFileLock, FileLock

from redline.cache import digest
from redline.config.home import Home
from redline.errors import RedlineError
from redline.forges.git_login import REDIRECTED, as_environment, login_settings, was_redirected
from redline.forges.github_app import NotInstalledError, installation_token
from redline.forges.sites import Site, project_of
from redline.git.process import GitError, run_git
from redline.git.repository import Repository
from redline.secrets import mask
from redline.server.errors import UnavailableError
from redline.server.repositories import RegisteredRepository

REVISION_PATTERN = r"^[^-^:\s\x00-\x1f][^:\s\x00-\x1f]*$"
MAX_REVISION_LENGTH = 250

_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_BRANCHES_SHOWN = 10
_COMMIT_ID = re.compile(r"[0-9a-f]{40}")
_NO_SITES: Mapping[str, Site] = {}

_log = logging.getLogger(__name__)


def check_revision(revision: str) -> None:
    """A caller's revision is never an option, a path or a search."""
    if len(revision) > MAX_REVISION_LENGTH or not re.fullmatch(REVISION_PATTERN, revision):
        raise RedlineError(f"{revision[:100]!r} is not the name of a branch, a tag or a commit")


def tenant_cache(home: Home, tenant: str) -> Path:
    return home.cache_directory / "tenants" / tenant


def remove_tree(directory: Path) -> None:
    """Git's objects are read-only, and Windows deletes no such file."""
    if directory.exists():
        for file in directory.glob("**/objects/**/*"):
            if file.is_file():
                file.chmod(stat.S_IREAD | stat.S_IWRITE)
        shutil.rmtree(directory)


def default_branch_of(
    repository: RegisteredRepository, timeout: float, sites: Mapping[str, Site] = _NO_SITES
) -> str:
    """The branch that was named, or else the source's current or only one. The source must have it."""
    source, named = repository.source, repository.default_branch
    arguments = ("ls-remote", "--symref", "--", source, "HEAD", "refs/heads/*")
    try:
        output = run_git(Path("/"), *arguments, environment=_credentials(repository, sites), timeout=timeout)
    except GitError as error:
        reason = REDIRECTED if was_redirected(error) else error.message.partition("\n")[0]
        raise RedlineError(f"{source} cannot be read as a git repository: {reason}") from error
    listing = output.decode(errors="replace")
    branches: list[str] = re.findall(r"(?m)^\w+\trefs/heads/(.+)$", listing)
    if not branches:
        raise RedlineError(f"{source} has no branch with a commit")
    current = re.findall(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing)
    candidates = [named] if named else current or branches
    if len(candidates) == 1 and candidates[0] in branches:
        return candidates[0]
    lack = f"no branch `{named}`" if named else "no current branch"
    shown = ", ".join(branches[:_BRANCHES_SHOWN]) + (", ..." if len(branches) > _BRANCHES_SHOWN else "")
    raise RedlineError(f"{source} has {lack}; choose a --branch: {shown}")


def check_can_be_mirrored(repository: RegisteredRepository, timeout: float) -> None:
    """A clone on this machine may list its branches and yet lack their objects. Only a fetch shows that."""
    source = repository.source
    if not (os.path.isabs(source) or source.startswith("file://")):
        return
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _fetch(repository, Path(scratch) / "trial.git", is_first=True, timeout=timeout, sites=_NO_SITES)
        except GitError as error:
            lines = [line.removeprefix("remote: ").strip() for line in error.message.splitlines()]
            reason = next((line for line in lines if not line.startswith("warning:")), error.message)
            raise RedlineError(
                f"{source} cannot be fetched from: {reason}\n"
                "A partial or damaged clone lacks some of its history. Register a full clone, or its URL."
            ) from error


class Mirrors:
    def __init__(self, home: Home, timeout: float, sites: Mapping[str, Site] = _NO_SITES) -> None:
        self._sites = sites
        self._home = home
        self._timeout = timeout

    def open(
        self, repository: RegisteredRepository, revisions: Sequence[str] = (), max_age: float = 0.0
    ) -> Repository:
        """The mirror, at most `max_age` seconds behind its source, unless it lacks one of `revisions`."""
        for revision in revisions:
            check_revision(revision)
        directory = self._directory(repository)
        stamp = directory / "fetched"
        asked = time.time()
        mirror = Repository(directory)
        if stamp.exists():
            is_pinned = bool(revisions) and all(_COMMIT_ID.fullmatch(revision) for revision in revisions)
            if (is_pinned or asked - stamp.stat().st_mtime < max_age) and _has(mirror, revisions):
                return mirror
        with _locked(directory):
            # A fetch that began while this one waited for the lock serves both.
            if not stamp.exists() or stamp.stat().st_mtime < asked:
                began = time.time()
                self._update(repository, directory, is_first=not stamp.exists())
                stamp.touch()
                os.utime(stamp, (began, began))
        return mirror

    def remove(self, repository: RegisteredRepository) -> None:
        directory = self._directory(repository)
        with _locked(directory):
            remove_tree(directory)

    def _directory(self, repository: RegisteredRepository) -> Path:
        # A name that is given to another source must not keep the old one's commits.
        version = digest(repository.source, repository.default_branch)[:12]
        return tenant_cache(self._home, repository.tenant) / "mirrors" / f"{repository.name}-{version}.git"

    def _update(self, repository: RegisteredRepository, directory: Path, is_first: bool) -> None:
        try:
            _fetch(repository, directory, is_first, self._timeout, self._sites)
        except RedlineError as error:
            # Git's message names the source, which callers are not told.
            _log.error("%s/%s cannot be fetched: %s", repository.tenant, repository.name, mask(str(error)))
            message = f"the repository `{repository.name}` cannot be fetched; the server's log says why"
            raise UnavailableError(message) from error


def _fetch(
    repository: RegisteredRepository,
    directory: Path,
    is_first: bool,
    timeout: float,
    sites: Mapping[str, Site],
) -> None:
    if is_first:
        remove_tree(directory)
        branch = f"--initial-branch={repository.default_branch}"
        run_git(directory.parent, "init", "--quiet", "--bare", "--template=", branch, directory.name)
    # Only a fetch that was killed can have left these, and they would block every later one.
    for leftover in (*directory.glob("*.lock"), *directory.glob("refs/**/*.lock")):
        leftover.unlink(missing_ok=True)
    options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-shallow")
    run_git(
        directory,
        *("-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"),
        *("fetch", *options, "--", repository.source, *_BRANCHES_AND_TAGS),
        environment=_credentials(repository, sites),
        timeout=timeout,
    )


def _has(mirror: Repository, revisions: Sequence[str]) -> bool:
    try:
        for revision in revisions:
            mirror.resolve(revision)
    except RedlineError:
        return False
    return True


def _locked(directory: Path) -> BaseFileLock:
    directory.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return FileLock(directory.with_suffix(".lock"))


def _credentials(repository: RegisteredRepository, sites: Mapping[str, Site]) -> dict[str, str]:
    """In the environment, where neither a process listing nor the mirror's files show the token."""
    if not repository.token_env:
        return _credentials_of_app(repository.source, sites)
    token = os.environ.get(repository.token_env, "").strip()
    if not token:
        raise RedlineError(f"{repository.token_env} is not set")
    return as_environment(login_settings(repository.source, token if ":" in token else f"oauth2:{token}"))


def _credentials_of_app(source: str, sites: Mapping[str, Site]) -> dict[str, str]:
    project = project_of(source, sites) if source.startswith(("https://", "http://")) else None
    if project is None or not project.site.settings.app_id:
        return {}
    try:
        token = installation_token(project.site, project.name)
    except NotInstalledError:
        # It may be public.
        return {}
    return as_environment(login_settings(source, f"x-access-token:{token}"))
