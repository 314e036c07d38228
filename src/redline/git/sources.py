"""Each kind of change that can be reviewed."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from redline.errors import RedlineError
from redline.git.author_text import author_text, commit_messages, messages_of_commit, messages_of_patch
from redline.git.change import Change
from redline.git.diff import changed_files, whole_file
from redline.git.directory import paths_below, relative_path, with_ignored_settings, working_snapshot
from redline.git.policy import load_repository_settings
from redline.git.repository import Repository
from redline.git.snapshot import Snapshot
from redline.git.titles import COMMIT, PATCH, SCAN, STAGED_CHANGES, UNCOMMITTED_WORK


def compare(
    base: Snapshot, head: Snapshot, *, title: str, policy: Snapshot | None = None, description: str = ""
) -> Change:
    """The change between any two snapshots. Rules and settings come from `policy`, by default the base."""
    policy = base if policy is None else policy
    encodings = load_repository_settings(policy).encodings
    base, head, policy = (side.decoded_as(encodings) for side in (base, head, policy))
    files = changed_files(base, head)
    return Change(title=title, base=base, head=head, policy=policy, files=files, description=description)


def whole_files(
    snapshot: Snapshot, paths: Iterable[str] | None = None, *, title: str, policy: Snapshot | None = None
) -> Change:
    """A scan of `paths`, by default of every file."""
    policy = snapshot if policy is None else policy
    encodings = load_repository_settings(policy).encodings
    head, policy = snapshot.decoded_as(encodings), policy.decoded_as(encodings)
    files = tuple(whole_file(head, path) for path in sorted(set(head.entries if paths is None else paths)))
    return Change(title=title, base=Snapshot({}), head=head, policy=policy, files=files, is_scan=True)


def uncommitted_change(repository: Repository) -> Change:
    # In a large repository, git takes as long to look at every file as we do to list the commit.
    with ThreadPoolExecutor(1) as pool:
        changes = pool.submit(repository.working_changes)
        base = repository.snapshot(repository.head())
    head = base.updated(changes.result())
    return working_change(base, head, with_ignored_settings(repository.root, head))


def working_change(base: Snapshot, head: Snapshot, policy: Snapshot) -> Change:
    return replace(compare(base, head, title=UNCOMMITTED_WORK, policy=policy), origin="working tree")


def staged_change(repository: Repository) -> Change:
    commit_id = repository.head()
    base = repository.snapshot(commit_id)
    # During `git commit -a`, a hook is given a temporary index.
    chosen_index = os.environ.get("GIT_INDEX_FILE")
    environment = {"GIT_INDEX_FILE": os.path.abspath(chosen_index)} if chosen_index else {}
    head = base.updated(repository.index_changes(commit_id, environment))
    policy = with_ignored_settings(repository.root, base.updated(repository.working_changes()))
    return replace(compare(base, head, title=STAGED_CHANGES, policy=policy), origin="working tree")


def range_change(repository: Repository, base: str, head: str = "HEAD") -> Change:
    """What `head` adds since the merge base, under the rules that `base` has now."""
    fork_point = repository.merge_base(base, head)
    base_id, head_id = repository.resolve(base), repository.resolve(head)
    change = compare(
        *repository.snapshots(fork_point, head_id),
        title=f"{base}...{head}",
        policy=None if base_id == fork_point else repository.snapshot(base_id),
        description=author_text(commit_messages(repository, base_id, head_id)),
    )
    return replace(change, commit=head_id)


def commit_change(repository: Repository, revision: str) -> Change:
    """A commit against its first parent, which for a merge is all that the merge brought in."""
    commit_id = repository.resolve(revision)
    change = compare(
        *repository.snapshots(repository.first_parent(commit_id), commit_id),
        title=COMMIT.format(name=commit_id[:10]),
        description=author_text(messages_of_commit(repository, commit_id)),
    )
    return replace(change, commit=commit_id)


def patch_change(repository: Repository, patch: bytes, name: str) -> Change:
    from redline.git.patch import patched_entries
    from redline.git.patch_text import readings

    commit_id = repository.head()
    base = repository.snapshot(commit_id)
    return compare(
        base,
        base.updated(patched_entries(repository, commit_id, patch, name)),
        title=PATCH.format(name=name),
        description=author_text(messages_of_patch(readings(patch)[0])),
    )


def scan_change(root: Path, places: Sequence[Path]) -> Change:
    """Every file at or below `places`, which are absolute and lie in `root`."""
    for place in places:
        if not place.is_relative_to(root):
            raise RedlineError(f"lies outside {root}; scan it alone, or add it with --link", str(place))
    snapshot = working_snapshot(root, places)
    names = [relative_path(root, place) for place in places]
    paths = [path for name in names for path in paths_below(snapshot, name)]
    shown = ", ".join(root.name if name == "." else name for name in names[:3])
    title = SCAN.format(name=shown + (", ..." if len(names) > 3 else ""))
    return replace(whole_files(snapshot, paths, title=title), origin="working tree")
