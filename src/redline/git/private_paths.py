"""The files of a snapshot that hold credentials, and are never shown."""

from collections.abc import Iterable

from redline import globs
from redline.git.snapshot import Snapshot
from redline.secrets.private_files import is_private_file


class PrivatePaths:
    """The paths that hold credentials by their nature, or match one of the operator's `unreadable`."""

    def __init__(self, snapshot: Snapshot, unreadable: Iterable[str] = ()) -> None:
        self._snapshot = snapshot
        self._unreadable = tuple(pattern.lower() for pattern in unreadable)
        links = [path for path, entry in snapshot.entries.items() if entry.kind == "symlink"]
        # With `.env -> settings/local`, the latter is the real `.env`.
        targets = (snapshot.resolve(link) for link in links if self._is_named_private(link))
        self._targets = tuple(f"{target}/" for target in targets if target)

    def __contains__(self, path: str) -> bool:
        return self._is_named_private(path) or f"{path}/".startswith(self._targets)

    def removed(self) -> Snapshot:
        """The snapshot without them."""
        return self._snapshot.updated({path: None for path in self._snapshot.entries if path in self})

    def _is_named_private(self, path: str) -> bool:
        return is_private_file(path) or globs.matches(path.lower(), self._unreadable)
