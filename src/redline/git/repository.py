"""A git repository: its commits, its index and its working tree, each as a snapshot."""

import os
import re
from pathlib import Path

from redline.errors import RedlineError, did_you_mean
from redline.git.process import BlobReader, GitError, display_path, run_git, run_git_with_warnings
from redline.git.snapshot import Entry, EntryKind, Snapshot, blob_id, disk_entry, unreadable_entry
from redline.regexes import lazy_regex

_KINDS: dict[bytes, EntryKind] = {b"120000": "symlink", b"160000": "submodule"}
# Git cuts a long line off before its reason.
_UNLISTED_DIRECTORY = lazy_regex(rb"(?m)^warning: could not open directory '(.+?)/?(?:': (.+))?$")
_UNSEEN_FILE = lazy_regex(rb"^(?!warning: )(.+): [^:\n]+$", re.MULTILINE)
_RAW_DIFF = ("--raw", "-z", "--no-renames", "--no-abbrev")
_OTHER_TRUNK = {"main": "master", "master": "main"}
_FETCH_HISTORY = "Run `git fetch --unshallow`, or check out with full history (`fetch-depth: 0` in CI)."


class Repository:
    """Reads only: nothing here writes to the index, the object store or the files."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._blobs = BlobReader(root)

    @classmethod
    def containing(cls, directory: Path) -> "Repository | None":
        """The repository whose working tree holds `directory`."""
        if not any((place / ".git").exists() for place in (directory, *directory.resolve().parents)):
            return None
        try:
            root = run_git(directory, "rev-parse", "--show-toplevel")
        except GitError as error:
            if "not a git repository" in error.message:
                return None
            raise
        return cls(Path(os.fsdecode(root.removesuffix(b"\n"))))

    def git(self, *arguments: str, accepted: tuple[int, ...] = (0,)) -> bytes:
        return run_git(self.root, *arguments, accepted=accepted)

    def head(self) -> str | None:
        """None before the first commit."""
        if commit := self._find("HEAD"):
            return commit
        is_unborn = self.git("symbolic-ref", "--quiet", "HEAD", accepted=(0, 1, 128))
        if not is_unborn or self.git("rev-parse", "--verify", "--quiet", "HEAD", accepted=(0, 1, 128)):
            raise RedlineError("HEAD names a commit that cannot be read; `git fsck` tells what is damaged")
        return None

    def resolve(self, revision: str) -> str:
        if commit := self._find(revision):
            return commit
        raise RedlineError(f"`{revision}` names no commit in this repository.{self._advice_on(revision)}")

    def merge_base(self, base: str, head: str) -> str:
        found = self.git("merge-base", self.resolve(base), self.resolve(head), accepted=(0, 1))
        if found:
            return found.decode().strip()
        if self._is_shallow():
            raise RedlineError(
                f"this shallow clone lacks the merge base of {base} and {head}. {_FETCH_HISTORY}"
            )
        raise RedlineError(f"{base} and {head} have no history in common")

    def first_parent(self, commit_id: str) -> str | None:
        # The raw object, because in a shallow clone git shows the oldest commit as having no parents.
        header = self.git("cat-file", "commit", commit_id).partition(b"\n\n")[0]
        parents = [line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]
        if parents and not self._find(parents[0]):
            raise RedlineError(f"this shallow clone lacks the parent of {commit_id[:10]}. {_FETCH_HISTORY}")
        return parents[0] if parents else None

    def snapshot(self, commit_id: str | None) -> Snapshot:
        """The files of a commit; of None, no files."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit_id) if commit_id else b""
        entries = {}
        for record in listing.split(b"\0")[:-1]:
            description, _, name = record.partition(b"\t")
            mode, _, content_id = description.split()
            entries[display_path(name)] = self._entry(mode, content_id)
        return Snapshot(entries)

    def snapshots(self, base_id: str | None, head_id: str) -> tuple[Snapshot, Snapshot]:
        """Those of two commits that share most of their files, which are listed only once."""
        base = self.snapshot(base_id)
        if base_id is None:
            return base, self.snapshot(head_id)
        listing = self.git("diff-tree", "-r", *_RAW_DIFF, "--ignore-submodules=none", base_id, head_id, "--")
        entries = base.updated(self._changes(listing)).entries
        return base, Snapshot({path: entries[path] for path in sorted(entries)})

    def index_changes(self, commit_id: str | None, environment: dict[str, str]) -> dict[str, Entry | None]:
        """How the index that `environment` selects differs from a commit."""
        tree = commit_id or run_git(self.root, "hash-object", "-t", "tree", "--stdin").decode().strip()
        options = ("--cached", *_RAW_DIFF, "--ita-invisible-in-index")
        return self._changes(run_git(self.root, "diff-index", *options, tree, "--", environment=environment))

    def _changes(self, listing: bytes) -> dict[str, Entry | None]:
        fields = listing.split(b"\0")[:-1]
        changes: dict[str, Entry | None] = {}
        for description, name in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, content_id, status = description.split()
            if status == b"U":
                raise RedlineError("has a merge conflict; resolve it and `git add` it", display_path(name))
            changes[display_path(name)] = None if status == b"D" else self._entry(mode, content_id)
        return changes

    def working_changes(self) -> dict[str, Entry | None]:
        """How the files on disk differ from HEAD, untracked files included and ignored ones not."""
        options = (
            "--porcelain=v1",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        )
        changes: dict[str, Entry | None] = {}
        listing, warnings = run_git_with_warnings(self.root, "status", *options)
        # Untracked files come last, so one that was removed from the index alone ends up present.
        for record in listing.split(b"\0")[:-1]:
            status, name = record[:2], record[3:].removesuffix(b"/")
            file = self.root / os.fsdecode(name)
            if status in (b"D ", b" D", b"AD", b"MD"):
                changes[display_path(name)] = None
            elif not file.is_symlink() and os.path.exists(file / ".git"):
                changes[display_path(name)] = Entry("submodule", blob_id(name), self._blobs.read)
            else:
                changes[display_path(name)] = disk_entry(file)
        return changes | self._passed_over(warnings)

    def ignores(self, path: str) -> bool:
        """Whether an untracked file at this path would be left out of the working changes."""
        names = os.fsencode(f"./{path}") + b"\0"
        return bool(run_git(self.root, "check-ignore", "-z", "--stdin", stdin=names, accepted=(0, 1)))

    def _passed_over(self, warnings: bytes) -> dict[str, Entry]:
        """Git takes what it cannot look at for unchanged, and succeeds."""
        entries = {
            display_path(name): unreadable_entry(display_path(reason) or "its path is too long", "directory")
            for name, reason in _UNLISTED_DIRECTORY.findall(warnings)
        }
        for name in _UNSEEN_FILE.findall(warnings):
            # Filters write to the same stream, so a line need not name a file.
            is_tracked = self.git("ls-files", "--", f":(literal){os.fsdecode(name)}", accepted=(0, 128))
            if is_tracked and (entry := disk_entry(self.root / os.fsdecode(name))):
                entries[display_path(name)] = entry
        return entries

    def _entry(self, mode: bytes, content_id: bytes) -> Entry:
        kind, blobs = _KINDS.get(mode, "file"), self._blobs
        return Entry(kind, content_id.decode(), blobs.read, mode == b"100755", blobs.open)

    def _find(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self.git(*arguments, accepted=(0, 1, 128)).decode().split()
        # For a range, git prints both ends before it refuses.
        return found[0] if len(found) == 1 else None

    def _advice_on(self, revision: str) -> str:
        """The likeliest reason why a revision names nothing."""
        if self._find(f"origin/{revision}"):
            return f" Did you mean `origin/{revision}`?"
        if ".." in revision:
            return " For a range, give its two ends as --base and --head."
        if self._is_shallow():
            return f" This clone is shallow. {_FETCH_HISTORY}"
        names = self.git("for-each-ref", "--format=%(refname:short)").decode(errors="replace").split()
        if not names and self.head() is None:
            return " It has no commits yet; `redline review` alone takes every file."
        remote, slash, branch = revision.rpartition("/")
        if branch in _OTHER_TRUNK and (other := remote + slash + _OTHER_TRUNK[branch]) in names:
            return f" Did you mean `{other}`?"
        return did_you_mean(revision, names)

    def _is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == b"true"
