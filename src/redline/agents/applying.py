"""Handing an agent's change to the user: into their files, or onto a new branch."""

import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from stat import S_IMODE
from tempfile import TemporaryDirectory

from redline.errors import RedlineError
from redline.git.change import Change, FileChange
from redline.git.process import GitError, run_git
from redline.git.repository import Repository
from redline.git.snapshot import Entry
from redline.git.writing import write_file
from redline.secrets import mask
from redline.secrets.private_files import is_key_content, is_private_file
from redline.text import MAX_FILE_BYTES
from redline.tools.disk import bytes_for_disk, remove

_SUBJECT_LENGTH = 72
_SLUG_WORDS = 5


def apply_change(root: Path, change: Change) -> None:
    """Writes every file or, if one is no longer as the agent found it, none: a part was never tested."""
    contents, conflicts = {}, []
    for file in change.files:
        try:
            contents[file.path] = _checked_content(root, file, change)
        except RedlineError as error:
            conflicts.append(str(error))
    if conflicts:
        raise RedlineError(f"nothing was applied. {'; '.join(conflicts)}")
    for file in change.files:
        if entry := change.head.entries.get(file.path):
            new_mode = 0o777 if entry.is_executable else 0o666
            mode = S_IMODE((root / file.old_path).stat().st_mode) if file.old_path else new_mode
            write_file(root, file.path, contents[file.path], mode)
    # Removing comes last, so that a move which fails half-way loses nothing.
    for file in change.files:
        if file.old_path and file.old_path not in change.head:
            remove(root, file.old_path)


def _checked_content(root: Path, file: FileChange, change: Change) -> bytes:
    """Saved as the file is on disk now, also if it moves. Raises RedlineError if it must not be touched."""
    data = (change.base if file.status == "deleted" else change.head).read(file.path)
    if file.status == "renamed":
        bytes_for_disk(root, file.path, data, change.base)
    return bytes_for_disk(root, file.old_path or file.path, data, change.base)


def _new_entries(change: Change) -> dict[str, Entry | None]:
    """None for a path that the change deletes, or moves a file away from."""
    paths = [path for file in change.files for path in (file.old_path, file.path) if path]
    return {path: change.head.entries.get(path) for path in paths}


class BranchWriter:
    """Commits without touching the files, the index or HEAD. Make it before the agent starts."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._head = repository.head()
        self._uncommitted = repository.working_changes()

    def check(self, name: str | None) -> None:
        """Raises now what would otherwise be raised after all the work."""
        try:
            self._repository.git("var", "GIT_COMMITTER_IDENT")
        except GitError as error:
            raise RedlineError("a commit needs git's `user.name` and `user.email` to be set") from error
        if name is None:
            return
        is_valid = not name.startswith("-") and name != "HEAD" and name.isprintable()
        ref = f"refs/heads/{name}"
        if not is_valid or self._git("check-ref-format", "--normalize", ref, accepted=(0, 1)) != ref:
            raise RedlineError(f"`{name}` cannot be the name of a branch")
        if self._is_taken(name):
            raise RedlineError(f"the branch `{name}` exists already, or clashes with one that does")

    def commit(self, change: Change, message: str, name: str | None = None) -> str:
        """Returns the branch. Uncommitted work, on which the change builds, gets its own commit first."""
        text = mask(message).strip()
        title = " ".join(text.partition("\n")[0].split())
        subject = title if len(title) <= _SUBJECT_LENGTH else f"{title[: _SUBJECT_LENGTH - 3]}..."
        body = "" if subject == message.strip() else f"\n\n{text.removeprefix(subject).strip()}"
        with TemporaryDirectory(prefix="redline-") as directory:
            index = {"GIT_INDEX_FILE": str(Path(directory, "index"))}
            self._git("read-tree", self._head or "--empty", environment=index)
            parent = self._commit_on(self._head, self._uncommitted, "Record uncommitted work", index)
            commit = self._commit_on(parent, _new_entries(change), subject + body, index)
        name = name or self._free_name(subject)
        # With an empty old value git refuses to move a branch that exists.
        self._git("update-ref", f"refs/heads/{name}", commit or "", "")
        return name

    def _commit_on(
        self, parent: str | None, entries: Mapping[str, Entry | None], message: str, index: Mapping[str, str]
    ) -> str | None:
        records = [record for path, entry in entries.items() if (record := self._index_record(path, entry))]
        if not records:
            return parent
        listing = b"".join(os.fsencode(record) + b"\0" for record in records)
        options = ("--add", "--replace", "-z", "--index-info")
        self._git("-c", "core.splitIndex=false", "update-index", *options, stdin=listing, environment=index)
        tree = self._git("write-tree", environment=index)
        parents = ("-p", parent) if parent else ()
        return self._git("commit-tree", tree, *parents, stdin=f"{message}\n".encode(errors="replace"))

    def _index_record(self, path: str, entry: Entry | None) -> str | None:
        """None for what stays as HEAD has it."""
        if entry is None:
            return f"0 {'0' * len(self._head)}\t{path}" if self._head else None
        if entry.kind == "submodule" or is_private_file(path):
            return None
        data = entry.load(entry.content_id)
        if is_key_content(data):
            return None
        if entry.kind == "symlink":
            return f"120000 {self._git('hash-object', '-w', '--stdin', stdin=data)}\t{path}"
        # A snapshot holds only the start of a very large file.
        source = ("--", path) if len(data) > MAX_FILE_BYTES else ("--stdin", f"--path={path}")
        blob = self._git("hash-object", "-w", *source, stdin=data)
        return f"{'100755' if entry.is_executable else '100644'} {blob}\t{path}"

    def _free_name(self, subject: str) -> str:
        slug = "-".join(re.findall(r"[^\W_]{1,12}", subject.lower())[:_SLUG_WORDS]) or "change"
        stem = f"redline-{slug}" if "redline" in self._branches() else f"redline/{slug}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not self._is_taken(name))

    def _is_taken(self, name: str) -> bool:
        return any(
            f"{branch}/".startswith(f"{name}/") or name.startswith(f"{branch}/")
            for branch in self._branches()
        )

    def _branches(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def _git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
        accepted: tuple[int, ...] = (0,),
    ) -> str:
        root = self._repository.root
        output = run_git(root, *arguments, stdin=stdin, environment=environment, accepted=accepted)
        return os.fsdecode(output).strip()
