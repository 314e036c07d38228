"""The values of the secrets that files hold, by which they are masked elsewhere."""

import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from redline.cache import Cache, code_version, digest
from redline.errors import AnalysisError
from redline.git.change import Change
from redline.git.snapshot import Snapshot, has_binary_name
from redline.parallel import map_on_cores
from redline.secrets import KnownSecrets, Secret, recurring_values

_FILES_PER_CORE = 200
_SETTINGS_FILE = r"""(?ix) \.(?:ya?ml|properties|ini|cfg|conf|cnf|toml|tfvars|env) $
    | (?:^|/) (?: \.env | [^/]*(?:settings|secrets|credentials)[^/]*$ | config\.\w+$ )"""


class SecretsSeen:
    """Those of all the snapshots that it has been shown. Safe to use from several threads."""

    def __init__(self) -> None:
        self.known: KnownSecrets | None = None
        self._files: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def learn(self, snapshot: Snapshot, cache_directory: Path | None) -> KnownSecrets:
        with self._lock:
            files = {(path, entry.content_id) for path, entry in snapshot.entries.items()} - self._files
            values = values_in_files(snapshot, [path for path, _ in files], cache_directory)
            self._files |= files
            if self.known is None or not values <= self.known.values:
                self.known = KnownSecrets(values.union(self.known.values if self.known else ()))
            return self.known


def secrets_of_change(
    change: Change, cache_directory: Path | None = None, *, with_settings: bool = False
) -> KnownSecrets:
    """Those in both sides of the changed files, private ones too, and in what the author wrote.

    `with_settings` adds the repository's other settings files, at a cost that does not follow the change.
    """
    paths = {file.path for file in change.files}
    if with_settings:
        paths.update(filter(re.compile(_SETTINGS_FILE).search, change.head.entries))
    return KnownSecrets(
        values_in_files(change.head, paths, cache_directory)
        | values_in_files(
            change.base, [file.old_path for file in change.files if file.old_path], cache_directory
        )
        | recurring_values(change.description)
    )


def values_in_files(
    snapshot: Snapshot, paths: Iterable[str], cache_directory: Path | None = None
) -> set[str]:
    """A file that cannot be read adds none: it is shown to nobody, and whatever needs it reports why."""
    files = [path for path in paths if path in snapshot and not has_binary_name(path)]
    values = set()
    for path, secrets in _secrets_by_path(snapshot, files, Cache(cache_directory, "secret-places")).items():
        if secrets:
            with suppress(AnalysisError):
                values |= recurring_values(snapshot.text(path) or "", secrets)
    return values


def _secrets_by_path(snapshot: Snapshot, paths: list[str], cache: Cache) -> dict[str, list[Secret]]:
    """Searches on all cores. The cache holds only offsets and kinds, and no text of any file."""
    version = digest(code_version("secrets"), *snapshot.encodings)
    files = {path: (path, snapshot.entries[path].content_id) for path in paths}
    found = {path: snapshot.searched[file] for path, file in files.items() if file in snapshot.searched}
    keys = {path: digest(version, *file) for path, file in files.items() if path not in found}
    stored = cache.get_many(keys.values())
    for path, key in keys.items():
        if key in stored:
            found[path] = msgspec.json.decode(stored[key], type=list[Secret])
            # A report needs the names of the secrets, which are not stored.
            if not found[path]:
                snapshot.searched[files[path]] = []

    def search(path: str) -> list[Secret] | None:
        with suppress(AnalysisError):
            return snapshot.secrets(path)
        return None

    missing = [path for path in keys if path not in found]
    for path, secrets in zip(missing, map_on_cores(search, missing, _FILES_PER_CORE), strict=True):
        if secrets is not None:
            found[path] = snapshot.searched[files[path]] = secrets
    cache.put_many({keys[path]: _without_names(found[path]) for path in missing if path in found})
    return found


def _without_names(secrets: list[Secret]) -> bytes:
    """Which values recur depends on whether a secret has a name, but not on the name."""
    return msgspec.json.encode([replace(each, name="named" if each.name else "") for each in secrets])
