"""The copy that goes into a sandbox, and the reports that come out, as tar streams."""

import io
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from redline.errors import UnreadableError
from redline.git.private_paths import PrivatePaths
from redline.git.process import run_git
from redline.git.snapshot import Snapshot, disk_entry, has_binary_name
from redline.secrets.private_files import is_key_content
from redline.text import MAX_FILE_BYTES

# Old enough that a report which came with the repository is never taken for a new one.
_MODIFIED_AT = 946_684_800


def write_copy(
    stream: IO[bytes],
    snapshot: Snapshot,
    links: Mapping[str, str],
    mounted: Sequence[str],
    checkout: Path | None,
) -> list[str]:
    """Writes all but the private files and those under `mounted`. Returns notes on what else is missing."""
    notes = []
    private = PrivatePaths(snapshot)
    hidden = tuple(f"{path}/" for path in [*mounted, *links])
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for path, entry in snapshot.entries.items():
            if path in private or f"{path}/".startswith(hidden):
                continue
            if entry.kind == "submodule":
                notes.append(f"the submodule {path} is not in the sandbox's copy")
            elif entry.kind == "symlink":
                _add_link(archive, path, snapshot.read(path).decode(errors="surrogateescape"))
            elif has_binary_name(path) and not _is_readable(snapshot, path):
                notes.append(f"{path} cannot be read, and is not in the sandbox's copy")
            elif (data := _whole_content(snapshot, path, checkout)) is None:
                notes.append(f"{path} is too large for the sandbox's copy")
            elif not is_key_content(data):
                member = _member(path)
                member.size = len(data)
                member.mode = 0o755 if entry.is_executable else 0o644
                archive.addfile(member, io.BytesIO(data))
        for path, target in links.items():
            _add_link(archive, path, target)
    return notes


def read_reports(data: bytes) -> tuple[bytes, ...]:
    """The files in a tar that the sandbox wrote. Raises tarfile.TarError if it is damaged."""
    if not data.strip(b"\0"):
        return ()
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        files = [member for member in archive if member.isfile() and not member.issparse()]
        return tuple(data[member.offset_data : member.offset_data + member.size] for member in files)


def _is_readable(snapshot: Snapshot, path: str) -> bool:
    try:
        snapshot.read(path)
    except UnreadableError:
        return False
    return True


def _whole_content(snapshot: Snapshot, path: str, checkout: Path | None) -> bytes | None:
    """A snapshot cuts large files short, but a test needs its fixtures whole."""
    data = snapshot.read(path)
    if len(data) <= MAX_FILE_BYTES:
        return data
    if checkout is None:
        return None
    content_id = snapshot.entries[path].content_id
    on_disk = disk_entry(checkout / path)
    if on_disk and on_disk.content_id == content_id:
        return (checkout / path).read_bytes()
    return run_git(checkout, "cat-file", "blob", content_id, accepted=(0, 128)) or None


def _member(path: str) -> tarfile.TarInfo:
    member = tarfile.TarInfo(path)
    member.mtime = _MODIFIED_AT
    return member


def _add_link(archive: tarfile.TarFile, path: str, target: str) -> None:
    member = _member(path)
    member.type = tarfile.SYMTYPE
    member.linkname = target
    archive.addfile(member)
