"""The files of a repository at one moment, wherever they come from."""

import io
import os
import posixpath
import re
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from hashlib import sha1
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

from redline.errors import AnalysisError, UnreadableError
from redline.i18n import tr
from redline.regexes import lazy_regex
from redline.secrets import Secret, find_secrets
from redline.text import DEFAULT_ENCODINGS, MAX_FILE_BYTES, Document, decode

EntryKind = Literal["file", "symlink", "submodule", "directory"]
"""A directory has an entry only when it cannot be listed."""

_MAX_SYMLINK_HOPS = 40
_SAMPLE_BYTES = 8000
_BINARY_NAME = lazy_regex(
    r"\.(?:a?png|jpe?g|gif|webp|avif|bmp|ico|icns|tiff?|psd|mp[34]|m4[av]|mov|avi|mkv|webm|wav|ogg|flac|pdf"
    r"|docx?|xlsx?|pptx?|zip|gz|tgz|bz2|xz|zst|7z|rar|tar|[jwea]ar|apk|dmg|whl|class|pyc|so|dll|dylib|exe|wasm"
    r"|bin|woff2?|[to]tf|ttc|eot|onnx|gguf|safetensors|pt|npy|parquet|db|sqlite3?|mmdb|xdb)$",
    re.IGNORECASE,
)


class Entry(Struct, frozen=True, gc=False):
    kind: EntryKind
    content_id: str
    """Git's hash of the content, so equal files share their cached facts."""
    load: Callable[[str], bytes]
    """From `content_id` to the bytes, cut one byte past the size limit."""
    is_executable: bool = False
    open: Callable[[str], AbstractContextManager[IO[bytes]]] | None = None
    """From `content_id` to all the bytes. None where `load` gives them all."""


class Snapshot:
    """Files by path. It never follows a symbolic link out of itself."""

    def __init__(self, entries: Mapping[str, Entry], encodings: tuple[str, ...] = DEFAULT_ENCODINGS) -> None:
        self.entries = entries
        self.encodings = encodings
        self.searched: dict[tuple[str, str], list[Secret]] = {}
        """The secrets of each file that has been searched, by path and content id."""
        self.hidden: frozenset[str] = frozenset()
        """Paths that exist but were taken out, so that nobody concludes that they are missing."""
        self._documents: dict[str, Document | None] = {}

    @classmethod
    def of(cls, files: Mapping[str, str | bytes]) -> "Snapshot":
        """A snapshot held in memory, such as a rule's example or a snippet."""
        return cls({path: memory_entry(content) for path, content in files.items()})

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def read(self, path: str) -> bytes:
        """A file's bytes or a link's target, cut one byte past the size limit."""
        entry = self.entries[path]
        try:
            return b"" if entry.kind == "submodule" else entry.load(entry.content_id)
        except UnreadableError as error:
            raise UnreadableError(error.message, path) from error

    def document(self, path: str) -> Document | None:
        """None for a file that is absent or not text. Raises AnalysisError if too large or unreadable."""
        entry = self.entries.get(path)
        if entry is None or entry.kind in ("symlink", "submodule"):
            return None
        if entry.content_id not in self._documents:
            data = self.read(path)
            # Trying each encoding on all of an image takes long, and its start tells as much.
            is_media = has_binary_name(path) and self._starts_as_binary(data)
            self._documents[entry.content_id] = None if is_media else self._decode(data)
        return self._documents[entry.content_id]

    def text(self, path: str) -> str | None:
        """As `document`, for the text alone. Secrets are not masked."""
        document = self.document(path)
        return document.text if document else None

    def lines(self, path: str) -> Iterator[str]:
        """With their ends, also of a file that is too large or has bytes that are no text, as a dump may.

        Raises UnreadableError.
        """
        entry = self.entries[path]
        with suppress(AnalysisError):
            if (text := self.text(path)) is not None or entry.kind != "file":
                yield from io.StringIO(text)
                return
        data = self.read(path)
        start = decode(data[: data.rfind(b"\n", 0, MAX_FILE_BYTES // 8)], self.encodings)
        try:
            with entry.open(entry.content_id) if entry.open else io.BytesIO(data) as stream:
                yield from io.TextIOWrapper(stream, start.encoding if start else "utf_8", "replace", "\n")
        except OSError as error:
            raise UnreadableError(tr("cannot be read: {reason}", reason=error.strerror), path) from error

    def start_of(self, path: str) -> str:
        """The first lines, also of a file that is too large. Empty if they are not text."""
        document = self._decode(self.read(path)[:_SAMPLE_BYTES])
        return document.text if document else ""

    def secrets(self, path: str) -> list[Secret]:
        """Those in a file's text. Raises as `document` does."""
        if path not in self.entries:
            return []
        key = (path, self.entries[path].content_id)
        if key not in self.searched:
            self.searched[key] = find_secrets(self.text(path) or "", path)
        return self.searched[key]

    def resolve(self, path: str) -> str | None:
        """`path` with its symbolic links followed; None if it leaves the snapshot or loops."""
        resolved = ""
        pending = path.split("/")
        hops = 0
        while pending:
            resolved = posixpath.normpath(posixpath.join(resolved, pending.pop(0)))
            if resolved.partition("/")[0] == ".." or path.startswith("/"):
                return None
            entry = self.entries.get(resolved)
            if entry and entry.kind == "symlink":
                target = self.read(resolved).decode(errors="backslashreplace")
                hops += 1
                if target.startswith("/") or hops > _MAX_SYMLINK_HOPS:
                    return None
                resolved = posixpath.dirname(resolved)
                pending[:0] = target.split("/")
        return resolved

    def updated(self, changes: Mapping[str, Entry | None]) -> "Snapshot":
        """A copy with these entries put in, or taken out where they are None."""
        entries = dict(self.entries)
        for path, entry in changes.items():
            if entry is None:
                entries.pop(path, None)
            else:
                entries[path] = entry
        copy = Snapshot(entries, self.encodings)
        copy._documents, copy.searched = self._documents, self.searched
        copy.hidden = self.hidden
        return copy

    def hiding(self, paths: Collection[str]) -> "Snapshot":
        copy = self.updated(dict.fromkeys(paths))
        copy.hidden |= self.entries.keys() & paths
        return copy

    def forget(self, content_ids: Collection[str]) -> None:
        """Frees what this snapshot and its copies remember of contents that will not be read again."""
        for content_id in content_ids:
            self._documents.pop(content_id, None)
        for key in [key for key in self.searched if key[1] in content_ids]:
            del self.searched[key]

    def decoded_as(self, encodings: tuple[str, ...]) -> "Snapshot":
        return self if encodings == self.encodings else Snapshot(self.entries, encodings)

    def _starts_as_binary(self, data: bytes) -> bool:
        return b"\0" in data[:_SAMPLE_BYTES] and self._decode(data[:_SAMPLE_BYTES]) is None

    def _decode(self, data: bytes) -> Document | None:
        if len(data) > MAX_FILE_BYTES:
            if self._starts_as_binary(data):
                return None
            raise AnalysisError(tr("larger than the limit of {size} MiB", size=MAX_FILE_BYTES // 1024**2))
        document = decode(data, self.encodings)
        return None if document is None or _is_binary(document.text) else document


def has_binary_name(path: str) -> bool:
    """For a file whose content cannot be looked at."""
    return _BINARY_NAME.search(path) is not None


def _is_binary(text: str) -> bool:
    # One NUL in a comment makes git call a file binary, and must not hide it from review.
    return "\0" in text and text.count("\0") > max(2, len(text) // 500)


def memory_entry(content: str | bytes, kind: EntryKind = "file", is_executable: bool = False) -> Entry:
    data = content.encode() if isinstance(content, str) else content
    whole = (lambda _: io.BytesIO(data)) if len(data) > MAX_FILE_BYTES else None
    return Entry(kind, blob_id(data), lambda _: data[: MAX_FILE_BYTES + 1], is_executable, whole)


def disk_entry(file: Path) -> Entry | None:
    """The entry for a file as it is now; None if no file or link is there."""
    try:
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            return memory_entry(os.fsencode(os.readlink(file)), "symlink")
        if not stat.S_ISREG(status.st_mode):
            return None
        data = _read_start(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return unreadable_entry(error.strerror)
    is_executable = bool(status.st_mode & stat.S_IXUSR)
    if len(data) > MAX_FILE_BYTES or b"\0" in data:
        # Media can add up to more than the memory, so it is read again when asked for.
        content_id = blob_id(data if len(data) <= MAX_FILE_BYTES else repr(status).encode())
        return Entry(
            "file", content_id, lambda _: _read_again(file), is_executable, lambda _: file.open("rb")
        )
    return memory_entry(data, "file", is_executable)


def unreadable_entry(reason: str | None, kind: EntryKind = "file") -> Entry:
    def refuse(_: str) -> bytes:
        raise UnreadableError(tr("cannot be read: {reason}", reason=reason))

    return Entry(kind, blob_id(os.urandom(16)), refuse)


def blob_id(data: bytes) -> str:
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _read_start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FILE_BYTES) + 1)


def _read_again(file: Path) -> bytes:
    try:
        return _read_start(file)
    except OSError as error:
        raise UnreadableError(tr("cannot be read: {reason}", reason=error.strerror)) from error
