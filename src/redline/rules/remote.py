"""Reading a pack from a git repository. Nothing is checked out, so nothing in it can run."""

import re
import tempfile
from pathlib import Path

from msgspec import Struct

from redline.errors import RedlineError
from redline.git.process import GitError, run_git
from redline.git.repository import Repository
from redline.git.snapshot import Snapshot
from redline.secrets import mask
from redline.text import MAX_FILE_BYTES

MAX_PACK_FILES = 2000
MAX_PACK_BYTES = 32 * 1024**2

_FETCH_SECONDS = 300
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
_AUTHORITY = re.compile(r"(?:https?|ssh|git|file)://[^/]*|(?:[\w.-]+@)?\w[\w.-]*:(?![:/]/?/)(?!:)")
_NOT_RULES = re.compile(r"(?i)(readme|changelog|contributing|licen[sc]e|code.of.conduct|agents|claude)\b")


class Source(Struct, frozen=True):
    url: str
    ref: str = "HEAD"

    def __post_init__(self) -> None:
        if not _AUTHORITY.match(self.url) and not Path(self.url).is_absolute():
            raise RedlineError(f"`{self.url}` is neither an https, ssh, git or file URL nor a directory")
        # A directory needs none, and a generated name, such as a temporary directory's, would pass for one.
        is_local = self.url.startswith("file:///") or Path(self.url).is_absolute()
        if not is_local and (re.match(r"\w+://[^/@]*:[^/@]*@", self.url) or mask(self.url) != self.url):
            raise RedlineError(
                "the URL holds a credential, which would be committed. Use git's credential helper."
            )
        if not re.fullmatch(r"\w[\w./+-]*", self.ref):
            raise RedlineError(f"`{self.ref}` is not the name of a branch, tag or commit")


class Fetched(Struct, frozen=True):
    commit: str
    files: dict[str, bytes]
    """By their paths in the installed pack, below `rules/` and `skills/`."""
    left_out: list[str]
    """Links and submodules."""


def parse_source(text: str) -> Source:
    """`URL[@REF]`, where the URL may hold an `@` of its own."""
    authority = _AUTHORITY.match(text)
    separator = text.rfind("@", authority.end() if authority else 0)
    has_ref = separator >= 0 and not Path(text).is_dir()
    url, ref = (text[:separator], text[separator + 1 :]) if has_ref else (text, "HEAD")
    return Source(str(Path(url).resolve()) if url and Path(url).is_dir() else url, ref)


def fetch_pack(source: Source) -> Fetched:
    # Windows cannot delete it while the git process that reads it still runs.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        directory = Path(scratch)
        run_git(directory, "init", "--quiet", "--bare", "--template=")
        try:
            revision = _fetch(directory, source)
            repository = Repository(directory)
            commit = repository.resolve(revision)
        except RedlineError as error:
            reason = error.message.partition("\n")[0]
            raise RedlineError(f"cannot fetch {source.ref} of {source.url}: {reason}") from error
        return _contents(repository.snapshot(commit), commit, source)


def _fetch(directory: Path, source: Source) -> str:
    def fetch(*arguments: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        run_git(directory, "fetch", *options, *arguments, environment=_ENVIRONMENT, timeout=_FETCH_SECONDS)

    try:
        fetch("--depth=1", "--", source.url, source.ref)
    except GitError:
        if not re.fullmatch("[0-9a-f]{7,64}", source.ref):
            raise
        # Servers do not know abbreviated commits, and some refuse to send a commit by its id.
        fetch("--", source.url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        return source.ref
    return "FETCH_HEAD"


def _contents(snapshot: Snapshot, commit: str, source: Source) -> Fetched:
    paths = [path.removeprefix(".redline/") for path in snapshot.entries]
    has_rules_directory = any(path.startswith("rules/") for path in paths)
    fetched = Fetched(commit, {}, [])
    size = 0
    for original, path in zip(snapshot.entries, paths, strict=True):
        if not has_rules_directory and "/" not in path and not _NOT_RULES.match(path):
            path = f"rules/{path}"
        # Hidden names include `..`, and the files by which git would treat the others differently.
        is_plain = not re.search(r"(^|/)\.|[\\:\x00-\x1f]", path)
        if not is_plain or not re.fullmatch(r"rules/.+\.md|skills/.+/.+", path):
            continue
        if snapshot.entries[original].kind != "file":
            fetched.left_out.append(original)
            continue
        data = fetched.files[path] = snapshot.read(original)
        size += len(data)
        if len(data) > MAX_FILE_BYTES or size > MAX_PACK_BYTES or len(fetched.files) > MAX_PACK_FILES:
            limits = f"{MAX_PACK_FILES} files, {MAX_PACK_BYTES >> 20} MiB, {MAX_FILE_BYTES >> 20} MiB a file"
            raise RedlineError(f"{source.url} is past a pack's limits of {limits}")
    if not fetched.files:
        raise RedlineError(f"{source.url} holds no pack: it has no rules/*.md and no skills/*/SKILL.md")
    return fetched
