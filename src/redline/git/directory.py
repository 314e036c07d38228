"""A project as it lies on disk, with or without git."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from redline.git.process import display_path
from redline.git.repository import Repository
from redline.git.snapshot import Entry, Snapshot, disk_entry, unreadable_entry

_VERSION_CONTROL = {".git", ".hg", ".svn"}
_PROJECT_SIGNS = (
    *(".redline", "AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules", ".atomcode/rules", ".github"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "package.json", "pyproject.toml", "go.mod", "src"),
)


def find_root(place: Path) -> Path:
    """The directory that paths are relative to: the repository's, or else the project's."""
    place = place.resolve()
    directory = place if place.is_dir() else place.parent
    if repository := Repository.containing(directory):
        return repository.root
    for candidate in (directory, *directory.parents):
        if (candidate / ".redline").is_dir() and candidate != Path.home():
            return candidate
    current = Path.cwd()
    return current if directory.is_relative_to(current) and current.parent != current else directory


def working_snapshot(root: Path, named: Sequence[Path] = (), unwalked: Collection[str] = ()) -> Snapshot:
    """The files under `root` now. Ignored files are left out, unless they are among the `named` places.

    Without git, nothing is ignored but the directories whose names are in `unwalked`.
    """
    if (root / ".git").exists() and (repository := Repository.containing(root)):
        snapshot = repository.snapshot(repository.head()).updated(repository.working_changes())
        snapshot = with_ignored_settings(root, snapshot)
    elif not named or any((root / sign).exists() for sign in _PROJECT_SIGNS):
        snapshot = Snapshot(_walk(root, root, {*_VERSION_CONTROL, *unwalked}))
    else:
        # The file may lie in a directory that is no project at all, such as the user's home.
        snapshot = Snapshot({})
    for place in named:
        # Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`.
        if place.is_file() or not paths_below(snapshot, relative_path(root, place)):
            snapshot = snapshot.updated(_walk(root, place))
    return snapshot


def with_ignored_settings(root: Path, snapshot: Snapshot) -> Snapshot:
    """One's own `.redline` counts even while git ignores it."""
    directory = root / ".redline"
    own = _walk(root, directory) if directory.is_dir() and not directory.is_symlink() else {}
    return snapshot.updated(own) if own.keys() - snapshot.entries.keys() else snapshot


def relative_path(root: Path, place: Path) -> str:
    return display_path(os.fsencode(place.relative_to(root).as_posix()))


def paths_below(snapshot: Snapshot, place: str) -> list[str]:
    """The file `place`, or the files in that directory."""
    if place in snapshot:
        return [place]
    prefix = "" if place == "." else f"{place}/"
    return [path for path in snapshot.entries if path.startswith(prefix)]


def _walk(root: Path, start: Path, unwalked: Collection[str] = _VERSION_CONTROL) -> dict[str, Entry]:
    entries = {}
    pending = [start]
    while pending:
        place = pending.pop()
        try:
            if os.path.isdir(place) and not place.is_symlink():
                pending += [child for child in place.iterdir() if child.name not in unwalked]
            elif entry := disk_entry(place):
                entries[relative_path(root, place)] = entry
        except OSError as error:
            entries[relative_path(root, place)] = unreadable_entry(error.strerror, "directory")
    return entries
