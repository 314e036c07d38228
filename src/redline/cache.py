"""A disposable store of computed values. Any trouble with it is a miss, never a wrong answer."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

MAX_CACHE_BYTES = 1024**3
_KEYS_PER_QUERY = 900
# A journal on disk would be made and deleted for each write, and rows have checksums anyway.
_SETTINGS = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA auto_vacuum=FULL"
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, checksum INTEGER, value BLOB)"
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class Cache:
    """Bytes by key, in one SQLite file. Without a directory it remembers nothing."""

    def __init__(self, directory: Path | None, name: str) -> None:
        self._path = directory / f"{name}.sqlite" if directory else None
        self._connections: dict[int, sqlite3.Connection] = {}
        self._lock = threading.Lock()

    @property
    def is_on(self) -> bool:
        return self._path is not None

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        wanted = list(keys)
        found: dict[str, bytes] = {}
        if self._path is None or not wanted:
            return found
        with self._forgiving(self._path):
            connection = self._connect(self._path)
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                batch = wanted[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(batch))
                query = f"SELECT key, checksum, value FROM entries WHERE key IN ({marks})"
                for key, checksum, value in connection.execute(query, batch):
                    if isinstance(value, bytes) and _checksum(key, value) == checksum:
                        found[key] = value
        return found

    def put_many(self, values: Mapping[str, bytes]) -> None:
        if self._path is None or not values:
            return
        rows = [(key, _checksum(key, value), value) for key, value in values.items()]
        with self._forgiving(self._path), self._connect(self._path) as connection:
            if self._path.stat().st_size > MAX_CACHE_BYTES:
                connection.execute("DELETE FROM entries WHERE rowid < (SELECT avg(rowid) FROM entries)")
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def _connect(self, path: Path) -> sqlite3.Connection:
        # A connection must not cross a fork.
        if os.getpid() not in self._connections:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            connection = sqlite3.connect(path, timeout=5, check_same_thread=False)
            connection.executescript(f"{_SETTINGS}; {_SCHEMA}")
            self._connections[os.getpid()] = connection
        return self._connections[os.getpid()]

    @contextmanager
    def _forgiving(self, path: Path) -> Iterator[None]:
        with self._lock, suppress(OSError):
            try:
                yield
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGED:
                    self._connections.pop(os.getpid(), None)
                    path.unlink()


def digest(*parts: str | bytes) -> str:
    """A short key for these parts, in this order."""
    state = blake2b(digest_size=16)
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        state.update(b"%d:%b" % (len(data), data))
    return state.hexdigest()


def code_version(*packages: str) -> str:
    """Part of a key, so that what these packages of ours computed is forgotten when they change."""
    root = os.path.dirname(__file__)
    return digest(*(_stamp(os.path.join(root, *package.split("/"))) for package in packages))[:12]


@cache
def _stamp(directory: str) -> str:
    stamps = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(directory) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if not entry.is_dir():
                    stamps.append(f"{entry.name} {entry.stat().st_size} {entry.stat().st_mtime_ns}")
                elif entry.name != "__pycache__":
                    stamps.append(_stamp(entry.path))
    return digest("\n".join(sorted(stamps)))


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
