"""Getting a pull request with git, into a bare repository in the cache. Nothing is checked out."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.forges.client import ForgeError
from redline.forges.forge import Forge, PullRequest
from redline.forges.git_login import (
    REDIRECTED,
    as_environment,
    basic_credential,
    login_settings,
    was_redirected,
)
from redline.forges.kinds import connect
from redline.forges.sites import Address
from redline.git.author_text import author_text, commit_messages
from redline.git.change import Change
from redline.git.process import GitError, run_git
from redline.git.repository import Repository
from redline.git.sources import compare
from redline.git.titles import PULL_REQUEST
from redline.secrets import MASK, mask

_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.5
_FETCH_SECONDS = 1800
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class Fetched(Struct, frozen=True):
    pull: PullRequest
    change: Change
    repository: Repository
    fork_point: str
    target: str
    """The commit whose rules and settings hold."""


def pull_request_change(address: Address, cache_directory: Path) -> Change:
    """What the pull request adds, under the rules of its target branch."""
    with connect(address) as forge:
        return fetch(forge, forge.pull_request(), cache_directory).change


def fetch(forge: Forge, pull: PullRequest, cache_directory: Path) -> Fetched:
    address = forge.address
    repository = _mirror(cache_directory, address.site.clone_url(address.project))
    pull = _download(forge, pull, repository)
    target = repository.resolve(f"refs/redline/{address.number}/target")
    fork_point = repository.merge_base(target, pull.head)
    if fork_point == pull.head:
        # It has been merged, and the branch now holds both its code and its rules.
        target = pull.base if holds(repository, pull.base) else pull.head
        fork_point = repository.merge_base(target, pull.head)
        if fork_point == pull.head and not pull.is_open:
            raise ForgeError(f"{address.label} is part of {pull.target_branch}, and its base is unknown")
    change = compare(
        repository.snapshot(fork_point),
        repository.snapshot(pull.head),
        title=PULL_REQUEST.format(name=address.label, commit=pull.head[:10]),
        policy=None if target == fork_point else repository.snapshot(target),
        description=author_text(
            [pull.title, pull.description, *commit_messages(repository, target, pull.head)]
        ),
    )
    change = replace(change, origin="pull request", commit=pull.head)
    return Fetched(pull, change, repository, fork_point, target)


def _mirror(cache_directory: Path, url: str) -> Repository:
    directory = cache_directory / "pull-requests" / f"{digest(url)}.git"
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            run_git(Path(scratch), "init", "--quiet", "--bare", "--template=", "new.git")
            # Another review may have been quicker.
            with suppress(OSError):
                Path(scratch, "new.git").rename(directory)
    return Repository(directory)


def _download(forge: Forge, pull: PullRequest, repository: Repository) -> PullRequest:
    """A forge updates its pull ref a moment after a push, and a further push may come meanwhile."""
    number = forge.address.number
    for attempt in range(_ATTEMPTS):
        if attempt:
            time.sleep(_FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
            pull = forge.pull_request()
        try:
            _run_fetch(
                forge,
                repository,
                f"+refs/heads/{pull.target_branch}:refs/redline/{number}/target",
                f"+{forge.pull_ref.format(number=number)}:refs/redline/{number}/head",
            )
        except ForgeError as error:
            is_early = f"find remote ref {forge.pull_ref.format(number=number)}" in error.message
            is_contended = "lock" in error.message
            if attempt + 1 == _ATTEMPTS or not (is_early or is_contended):
                raise
        else:
            if holds(repository, pull.head):
                return pull
    raise ForgeError(
        f"the forge names {pull.head[:10]} as the head of {forge.address.label}, but git lacks it"
    )


def _run_fetch(forge: Forge, repository: Repository, *refspecs: str) -> None:
    url = forge.address.site.clone_url(forge.address.project)
    settings = {f"http.{url}.followRedirects": "false", "credential.helper": "", "gc.autoDetach": "false"}
    token = forge.token
    login = f"{forge.git_user()}:{token}"
    environment = as_environment(settings | login_settings(url, login) if token else settings)
    try:
        run_git(repository.root, *_FETCH, url, *refspecs, environment=environment, timeout=_FETCH_SECONDS)
    except GitError as error:
        complaint = error.message.replace(basic_credential(login), MASK).replace(token or MASK, MASK)
        if "could not read Username" in complaint:
            complaint = "the token may not read the code" if token else "it needs a token"
        elif was_redirected(error):
            complaint = REDIRECTED
        raise ForgeError(f"git could not fetch {url}: {mask(complaint)}") from None


def holds(repository: Repository, commit_id: str) -> bool:
    arguments = ("rev-parse", "--verify", "--quiet", f"{commit_id}^{{commit}}")
    return bool(commit_id and repository.git(*arguments, accepted=(0, 1, 128)))
